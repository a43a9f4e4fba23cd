"""How far one predictor moves the average chance, between a low value and a high one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, weighted_quantiles
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import Population, gather_population
from bayeslogit.estimands.selection import allowing_for_chance
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request

_POINTS = 9


@dataclass(frozen=True, eq=False)
class Swing:
    """``population`` is set to each candidate value in turn, and ``ends`` are the two chosen.

    ``pooled`` says that the draws were pulled together, to allow for choosing the ends by their chances.
    """

    population: Population
    name: str
    ends: tuple[int, int]
    draws: Floats
    rate: float
    pooled: bool

    @property
    def values(self) -> list[Any]:
        """The low value and the high one."""
        return self.population.scenarios[self.name].iloc[list(self.ends)].tolist()

    def under(self, fit: Fit) -> Floats:
        """Under another fit: the swing between these two values, and the size of that fit's own swing."""
        population = self.population.under(fit)
        own = _chosen(population, self.name)
        pair = replace(population, scenarios=population.scenarios.iloc[list(self.ends)])
        same = own.draws if own.ends == self.ends or self.pooled else np.diff(average(pair)[0], axis=0)[0]
        return np.array([same, own.draws * np.sign(own.draws.mean())])


def find_swing(
    request: Request, name: str, span: list[float], at: dict[str, Any], newdata: Any, privacy: Privacy
) -> Swing:
    """One predictor's swing, with the others as they are."""
    values = _candidates(privacy, name, span)
    population = gather_population(request, at | {name: values}, None, newdata, one_exposure=True)
    if (shown := ~population.withheld(privacy)[0]).sum() < 2:
        raise privacy.refusal(f"Any swing in {name!r}")
    return _chosen(replace(population, scenarios=population.scenarios[shown]), name)


def _candidates(privacy: Privacy, name: str, span: list[float]) -> list[Any]:
    model = privacy.model
    if levels := model.levels_of(name):
        values: list[Any] = list(levels.values)
        return values if isinstance(values[0], str) else sorted(values)
    column = model.data[name].to_numpy(float)
    seen = np.unique(column[model.people > 0])
    if len(seen) == 2:
        return seen.tolist()
    shown = privacy.span(name)
    wanted = np.clip(weighted_quantiles(column, model.people, np.linspace(span[0], span[1], _POINTS)), *shown)
    if wanted[0] == wanted[-1]:
        return list(shown)
    nearest = seen[np.minimum(np.searchsorted(seen, wanted), len(seen) - 1)]
    ends = nearest if model.has_steps_in(name) else wanted
    return np.unique(np.clip([ends[0], *nearest[1:-1], ends[-1]], ends[0], ends[-1])).tolist()


def _chosen(population: Population, name: str) -> Swing:
    """The first and last candidates, unless they have no order or the chance clearly turns between them."""
    model, scenarios = population.model, population.scenarios
    levels, last = model.levels_of(name), len(scenarios) - 1
    tried = [0, last] if _is_one_way(model, scenarios[[name]]) else list(range(last + 1))
    chances = average(replace(population, scenarios=scenarios.iloc[tried]))[0]
    rate, ends = float(chances.mean()), chances[-1] - chances[0]
    pooled = allowing_for_chance(chances) if levels and len(tried) > 2 else chances
    low, high = int(pooled.mean(axis=1).argmin()), int(pooled.mean(axis=1).argmax())
    widest, plain = pooled[high] - pooled[low], chances[high] - chances[low]
    has_order = not levels or levels.ordered or not isinstance(levels.values[0], str)
    if low == high or (has_order and widest.mean() < abs(ends.mean()) + widest.std()):
        return Swing(population, name, (0, last), ends, rate, False)
    is_pooled = bool(plain.mean() - widest.mean() > plain.std() / 2)
    return Swing(population, name, (tried[low], tried[high]), widest if is_pooled else plain, rate, is_pooled)


def _is_one_way(model: Model, values: pd.DataFrame) -> bool:
    """Whether the model only ever rises, or only falls, along a column, so that its ends are enough."""
    (name,) = values.columns
    atoms = [atom for atom in model.design.atoms if name in atom.variables and atom.kind != "group_mean"]
    if len(atoms) != 1 or atoms[0].variables != [name] or atoms[0].kind not in ("number", "steps"):
        return False
    steps = np.diff(atoms[0].values(values, model.design.learned).ravel())
    return bool((steps >= 0).all() or (steps <= 0).all())
