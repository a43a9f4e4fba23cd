"""The probability along one predictor: the numbers behind the chart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import Floats, mean_and_interval, weighted_quantiles
from bayeslogit.draws.averaging import average
from bayeslogit.draws.labels import is_standardised, variable_label
from bayeslogit.draws.population import Population, gather_population, require_predictor
from bayeslogit.draws.prediction import Request
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.cleaning import as_numbers
from bayeslogit.model.model import Model
from bayeslogit.present.wording import INTERVAL
from bayeslogit.words import readable

_MOST_LEVELS = 60
_FEW_VALUES = 6


@dataclass(frozen=True)
class Units:
    """Business units for a predictor: ``shown = start + step * value``."""

    label: str
    start: float = 0.0
    step: float = 1.0

    @classmethod
    def of(cls, model: Model, name: str, raw: Any) -> "Units":
        """``raw`` is the column behind a standardised one, or None."""
        label = variable_label(model, name)
        if raw is None:
            return cls(
                f"{label} (standard deviations from average)" if is_standardised(model, name) else label
            )
        if model.levels_of(name):
            raise BayesLogitError(f"x_units is for a numeric predictor, and {name!r} is a factor.")
        column = as_numbers(model.rows.align(raw, "x_units"))
        shown, values = column.to_numpy(float), model.data[name].to_numpy(float)
        step = np.mean((values - values.mean()) * (shown - shown.mean())) / values.var()
        start = shown.mean() - step * values.mean()
        # The slack allows for a standardised column that was saved with two decimals.
        if not (step > 0 and np.abs(start + step * values - shown).max() <= 0.01 * shown.std()):
            raise BayesLogitError(
                f"x_units is not the raw column behind {name!r}: one is not a rescaled copy of the other, "
                "row for row. Pass the column that was standardised, in the order of the frame given to "
                "brm."
            )
        return cls(label if column.name is None else readable(str(column.name)), start, step)

    def shown(self, values: Any) -> Any:
        """Values of the predictor in these units."""
        return self.start + self.step * values


def sweep(model: Model, name: str, points: int = 41) -> list[Any]:
    """A factor's levels, or even steps over the observed range."""
    if levels := model.levels_of(require_predictor(model, name)):
        if len(levels) > _MOST_LEVELS:
            raise BayesLogitError(
                f"{name!r} has {len(levels):,} levels, too many to draw. Choose some with at=, or use "
                "group_rates()."
            )
        return list(levels.values)
    column, groups = model.data[name], [f for g in model.design.groupings.values() for f in g.factors]
    # A predictor that is also a factor or mo() exists only at the values seen.
    stepped = name in groups or any(
        atom.kind in ("factor", "steps") and atom.node.is_call("factor", "mo") and name in atom.variables
        for atom in model.design.atoms
    )
    return (
        np.unique(column).tolist()
        if stepped or column.nunique() == 2
        else np.linspace(column.min(), column.max(), points).tolist()
    )


def few_values(model: Model, name: str) -> list[Any]:
    """A factor's levels, or a low, a middle and a high value."""
    if model.levels_of(require_predictor(model, name)):
        return sweep(model, name)
    values = np.unique(column := model.data[name].to_numpy(float))
    if len(values) <= _FEW_VALUES:
        return values.tolist()
    wanted = weighted_quantiles(column, model.response.people, [0.1, 0.5, 0.9])
    return np.unique(values[np.abs(values[:, None] - wanted).argmin(axis=0)]).tolist()


@dataclass(frozen=True, eq=False)
class Curves:
    """``draws`` is lines by values of ``x`` by draws, and ``lines`` has the columns that tell lines apart."""

    population: Population
    x: str
    values: list[Any]
    lines: pd.DataFrame
    draws: Floats

    def table(self, width: float) -> pd.DataFrame:
        """The population's grid, with the mean and interval."""
        summary = mean_and_interval(self.draws, width).reshape(-1, 3)
        return pd.concat([self.population.grid, pd.DataFrame(summary, columns=INTERVAL)], axis=1)


def find_curves(
    request: Request,
    x: str,
    compare: str | None,
    at: Any,
    by: Any,
    newdata: Any,
    points: int = 41,
    most_lines: int = 12,
) -> Curves:
    """``at`` may give the values of ``x`` and ``compare`` too."""
    model, at = request.fit.model, mapping("at", at, "{'tenure': 5}")
    if compare == x:
        raise BayesLogitError(f"x and compare are both {x!r}. Choose another variable for the lines.")
    along = as_list(at.pop(x)) if require_predictor(model, x) in at else sweep(model, x, points)
    if compare is not None and require_predictor(model, compare) not in at:
        at[compare] = few_values(model, compare)
    population = gather_population(request, at | {x: along}, by, newdata, one_exposure=True)
    if (count := len(population.subgroups) * len(population.scenarios) // len(along)) > most_lines:
        raise BayesLogitError(
            f"That makes {count:,} lines, and more than {most_lines} can't be told apart. Choose some with "
            "at=, or band the variable in by=."
        )
    grid = population.grid.iloc[:: len(along)].reset_index(drop=True)
    lines = grid[
        [
            name
            for name in grid
            if name != x and (name == compare or name in population.subgroups or grid[name].nunique() > 1)
        ]
    ]
    draws = average(population, binned=True).reshape(len(lines), len(along), -1)
    return Curves(population, x, population.scenarios[x].iloc[: len(along)].tolist(), lines, draws)
