"""What matters most: how far each predictor moves the probability."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, mapping, proportion
from bayeslogit.arrays import Floats, mean_and_interval, weighted_quantiles
from bayeslogit.draws.averaging import average
from bayeslogit.draws.labels import is_standardised, value_label, variable_label
from bayeslogit.draws.population import gather_population
from bayeslogit.draws.prediction import Request
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit
from bayeslogit.present.wording import INTERVAL, Wording, gap_words, gate, sentence
from bayeslogit.results import Result
from bayeslogit.words import capitalised, decimals_for, level_name, share
from bayeslogit.work import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLEAR = 0.95
_FEWEST = 5


@dataclass(frozen=True, eq=False, repr=False)
class Swings(Result):
    """The table runs from the largest swing down, in proportions, with the ``low`` and ``high`` values used.

    ``p_above_next`` is the chance that a swing is larger in size than the one below it.
    """

    clause: str
    draws: dict[str, Floats]
    labels: tuple[str, ...]
    title: str
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each swing with its interval."""
        from bayeslogit.plots.forest import forest

        rows = (100 * self._table[INTERVAL]).assign(label=list(map(capitalised, self.labels)))
        return forest(
            rows,
            ax,
            title=self.title,
            note=self.note,
            xlabel="Change in percentage points",
            marks={"No change": 0},
        )


def factor_swings(
    fit: Fit,
    span: tuple[float, float] = (0.1, 0.9),
    *,
    at: Mapping[str, Any] | None = None,
    newdata: Any = None,
    width: float = 0.95,
    outcome: str | None = None,
    period: str | None = None,
    force: bool = False,
    **options: Any,
) -> Swings:
    """Rank predictors by the change in probability from a low to a high value, with the rest held equal.

    A number goes between the quantiles in ``span``. An ordered or numbered factor goes from its lowest level
    to its highest, and any other from its least to its most likely. The ranking can depend on those values.

    >>> bl.factor_swings(fit).table[["low", "high"]].loc["performance"].tolist()
    [1, 4]
    """
    request, width, ends = (
        Request(fit, **options),
        proportion("width", width),
        [finite_number("span", end) for end in as_list(span)],
    )
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= 1:
        raise BayesLogitError(f"span must be two rising proportions, such as (0.1, 0.9), not {span!r}.")
    model, at, flaw = fit.model, mapping("at", at, "{'tenure': 5}"), gate(fit, force)
    names = [
        name
        for name in model.settable
        if name not in (*at, *model.formula.exposures) and not model.is_only_a_group(name)
    ]
    if not names or any(len(as_list(value)) != 1 for value in at.values()):
        raise BayesLogitError(
            "factor_swings() needs a predictor that at leaves free, and one value for each in at."
        )
    used, draws, rates = {}, {}, []
    with progress("Computing", len(names)) as bar:
        for name in names:
            values, by_chance = _candidates(fit, name, ends)
            population = gather_population(request, at | {name: values}, None, newdata, one_exposure=True)
            chances = average(population)[0]
            low, high = (
                (chances.mean(axis=1).argmin(), chances.mean(axis=1).argmax()) if by_chance else (0, 1)
            )
            used[name], draws[name] = (values[low], values[high]), chances[high] - chances[low]
            rates.extend(chances.mean(axis=1))
            bar.update()
    names.sort(key=lambda name: -abs(draws[name].mean()))
    swings = np.array([draws[name] for name in names])
    table = pd.DataFrame(
        [used[name] for name in names], pd.Index(names, name="variable"), ["low", "high"], dtype=object
    )
    table[INTERVAL] = summary = mean_and_interval(swings, width)
    table["p_above_next"] = [*(np.abs(swings[:-1]) > np.abs(swings[1:])).mean(axis=1), np.nan]
    labels = [
        f"{variable_label(model, name)} from {value_label(used[name][0])} to {value_label(used[name][1])}"
        + " standard deviations" * is_standardised(model, name)
        for name in names
    ]
    event, decimals = Wording(model, outcome, period=period).event, decimals_for(*rates)
    clause = _ranking(labels, swings)
    fixed = sentence(population.conditions(*names))
    lines = [
        f"{capitalised(label)}: {gap_words(row, decimals, width, 'rise')}."
        for label, row in zip(labels, summary, strict=True)
    ]
    intro = f"How far the chance of {event} moves with each predictor, holding the others equal."
    text = "\n".join(
        [
            clause + flaw,
            f"{intro} {fixed}".strip(),
            *lines,
            "Other low and high values could give another ranking.",
        ]
    )
    note = f"The others are held equal. Bars are the {level_name(width)} interval.{flaw}"
    return Swings(
        text,
        table,
        clause,
        {name: draws[name] for name in names},
        tuple(labels),
        f"What moves the chance of {event} most",
        note,
    )


def _candidates(fit: Fit, name: str, span: list[float]) -> tuple[list[Any], bool]:
    """The values to try, and whether the two ends are to be picked from them by their probability."""
    model = fit.model
    if levels := model.levels_of(name):
        sizes = np.bincount(model.data[name].cat.codes, model.response.people, len(levels))
        # A level of a few people would win the ranking by noise, and naming it would single them out.
        values = [value for value, size in zip(levels.values, sizes, strict=True) if size >= _FEWEST]
        values = values if len(values) > 1 else list(levels.values)
        if not isinstance(values[0], str):
            return [min(values), max(values)], False
        return ([values[0], values[-1]], False) if levels.ordered else (values, True)
    column = model.data[name].to_numpy(float)
    low, high = weighted_quantiles(column, model.response.people, span)
    two_valued = len(np.unique(column)) == 2
    return ([column.min(), column.max()] if low == high or two_valued else [low, high]), False


def _ranking(labels: list[str], swings: Floats) -> str:
    if len(labels) == 1:
        return f"The only predictor to rank is {labels[0]}."
    sizes = np.abs(swings)
    chance = float(np.mean(sizes[0] > sizes[1]))
    if chance < _CLEAR:
        return (
            f"The data don't settle whether {labels[0]} or {labels[1]} matters more (the chance that the "
            f"first does is {share(chance)})."
        )
    return f"{capitalised(labels[0])} matters more than {labels[1]} (the chance of that is {share(chance)})."
