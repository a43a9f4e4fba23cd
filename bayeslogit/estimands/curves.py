"""The probability along one predictor: the numbers behind the chart."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import Bools, Floats, Ints, weighted_quantiles
from bayeslogit.data.frames import named_columns
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import Population, crossed, gather_population
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.people import Heads
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request

_MOST_LEVELS = 60
_FEW_VALUES = 6
_FEW_PEOPLE = 5
_FIRST_POINTS = 17
_MOST_POINTS = 300
# How far a straight segment may stray from the curve at a chance of a half; less near 0 and 1.
_STRAY = 0.0005


def sweep(privacy: Privacy, name: str) -> list[Any]:
    """A factor's levels, or steps over the observed range: even ones, and more where the people are."""
    model = privacy.model
    if privacy.is_discrete(model.predictor(name)):
        if len(values := privacy.shown_levels(name)) > _MOST_LEVELS and model.levels_of(name):
            raise BayesLogitError(
                f"{name!r} has {len(values):,} levels, too many to draw. Choose some with at=, or use "
                "group_rates()."
            )
        if not values:
            raise privacy.refusal(f"Every level of {name!r}")
        return values
    ends, shares = privacy.span(name), np.linspace(0, 1, _FIRST_POINTS)
    crowded = weighted_quantiles(model.data[name].to_numpy(float), model.people, shares[1:-1])
    return np.union1d(np.linspace(*ends, _FIRST_POINTS), np.clip(crowded, *ends)).tolist()


def _along(population: Population, x: str, values: Floats) -> Population:
    """The same lines, at other values of ``x``."""
    scenarios = population.scenarios
    others = scenarios.drop(columns=x).iloc[:: scenarios[x].nunique()]
    return replace(population, scenarios=crossed(others, pd.DataFrame({x: values})))


def _refined(population: Population, x: str, values: Floats) -> Floats:
    """Halve each step in which a few draws and people show a bend, which also closes in on any jump."""
    request, codes = population.request, population.codes
    few = np.flatnonzero(
        pd.Series(codes).groupby(codes).cumcount() % (1 + np.bincount(codes) // 200)[codes] == 0
    )
    rough = replace(
        population.take(few), request=replace(request, ndraws=min(len(request.chosen), 16)), imputed=None
    )
    low, high = values[:-1], values[1:]
    for _ in range(24):
        middle = (low + high) / 2
        chances = average(_along(rough, x, np.concatenate([low, middle, high])))
        left, centre, right = chances.reshape(-1, 3, len(middle), chances.shape[2]).swapaxes(0, 1)
        room = np.maximum(4 * (centre * (1 - centre)).mean(axis=2), 0.02)
        stray = (np.abs(centre - (left + right) / 2).mean(axis=2) / room).max(axis=0) / _STRAY
        worst = np.argsort(-stray)[: min(_MOST_POINTS - len(values), (stray > 1).sum())]
        values = np.union1d(values, middle[worst])
        # Halving a step quarters its error.
        if not len(bent := worst[stray[worst] > 4]):
            break
        low, high = np.r_[low[bent], middle[bent]], np.r_[middle[bent], high[bent]]
    return values


def few_values(privacy: Privacy, name: str) -> list[Any]:
    """A factor's levels, or a low, a middle and a high value."""
    model = privacy.model
    if model.levels_of(model.predictor(name)):
        return sweep(privacy, name)
    values = np.unique(column := model.data[name].to_numpy(float))
    if len(values) <= _FEW_VALUES:
        return privacy.shown_levels(name)
    wanted = np.clip(weighted_quantiles(column, model.people, [0.1, 0.5, 0.9]), *privacy.span(name))
    return np.unique(values[np.abs(values[:, None] - wanted).argmin(axis=0)]).tolist()


@dataclass(frozen=True, eq=False)
class Curves:
    """``draws`` is lines by values of ``x`` by draws, and ``lines`` has the columns that tell lines apart.

    Only the points that are ``shown`` may be drawn or printed, and ``withheld`` counts the groups left out.
    """

    population: Population
    x: str
    values: list[Any]
    lines: pd.DataFrame
    draws: Floats
    privacy: Privacy
    shown: Bools
    withheld: int

    @property
    def is_numeric(self) -> bool:
        """Whether these are lines, and not a dot at each value."""
        return not self.population.model.levels_of(self.x) and len(self.values) > 2

    def under(self, fit: Fit) -> Floats:
        """The same curves from another fit, with lines and values along one axis."""
        return average(self.population.under(fit), binned=True).reshape(
            len(self.lines) * len(self.values), -1
        )

    def members(self, line: int) -> Bools:
        """Which fitted rows a line is about. A row goes with the nearest value of a number that is set."""
        population, model = self.population, self.population.model
        mine = model.people > 0
        if population.is_fitted:
            mine &= population.fitted_codes == line // (len(self.lines) // len(population.subgroups))
        for name, column in named_columns(self.lines).items():
            if name not in model.data or (population.is_fitted and name not in population.scenarios):
                continue
            if levels := model.levels_of(name):
                mine &= model.data[name].cat.codes.to_numpy() == levels.position(column.iloc[line])
                continue
            values, options = model.data[name].to_numpy(float), np.array(column.unique(), dtype=float)
            if model.data[name].nunique() > _FEW_VALUES or not np.isin(options, values).all():
                values = options[np.abs(values[:, None] - options).argmin(axis=1)]
            mine &= values == column.iloc[line]
        return mine

    @cached_property
    def stretches(self) -> list[Floats]:
        """For each line along a number, the starts and ends of the stretches that enough people are in."""
        model, found = self.population.model, []
        for line in range(len(self.lines)):
            mine = self.members(line)
            values, places = np.unique(model.data[self.x].to_numpy(float)[mine], return_inverse=True)
            people = _heads_along(model.heads.take(mine), places)
            fewest = np.clip(people[1:].max(initial=0) / 100, _FEW_PEOPLE, 10 * _FEW_PEOPLE)
            inner = people[1:].min(axis=0) >= fewest
            values, people = values[inner], people[0, inner]
            gaps = np.flatnonzero(self._is_empty_between(line, values)) + 1
            parts = zip(np.split(values, gaps), np.split(people, gaps), strict=True)
            enough = min(_FEW_PEOPLE, float(people.sum()))
            found.append(
                np.array([part[[0, -1]] for part, own in parts if own.sum() >= enough > 0]).reshape(-1, 2)
            )
        return found

    def _is_empty_between(self, line: int, values: Floats) -> Bools:
        """Whether each gap between people is wide, or one in which the line strays and comes back."""
        if len(values) <= 2 * _FEW_VALUES:
            return np.zeros(max(len(values) - 1, 0), dtype=bool)  # a number that only comes in steps
        empty, order = np.diff(values) > np.ptp(self.values) / 5, np.argsort(self.values)
        x, heights = np.array(self.values, dtype=float)[order], self.draws[line].mean(axis=1)[order]
        gap = np.clip(np.searchsorted(values, x) - 1, 0, len(values) - 2)
        ends = np.interp([values[gap], values[gap + 1]], x, heights)
        strays = np.abs(heights - np.clip(heights, *np.sort(ends, axis=0))) > 0.02
        empty[gap[strays & (values[0] < x) & (x < values[-1])]] = True
        return empty

    @cached_property
    def peopled(self) -> Bools:
        """Lines by values: whether enough people are there."""
        if self.is_numeric:
            x = np.array(self.values, dtype=float)[:, None]
            return self.shown & [
                ((ends[:, 0] <= x) & (x <= ends[:, 1])).any(axis=1) for ends in self.stretches
            ]
        model = self.population.model
        if not self.privacy.is_discrete(self.x):
            return self.shown
        places = pd.Index(self.values).get_indexer(model.data[self.x].tolist())
        sizes = [
            model.heads.within(np.where(self.members(line), places, -1), len(self.values))
            for line in range(len(self.lines))
        ]
        return self.shown & (np.array(sizes) >= _FEW_PEOPLE)


def _heads_along(heads: Heads, places: Ints) -> Floats:
    """At each of some sorted values, the people who are there, those at or below it, and at or above it."""
    here = heads.within(places)
    (tops, sizes), (bottoms, _) = heads.highest(places.astype(float)), heads.highest(-places.astype(float))
    below, above = (np.bincount(np.abs(ends).astype(int), sizes, len(here)) for ends in (bottoms, tops))
    return np.array([here, below.cumsum(), above[::-1].cumsum()[::-1]])


def find_curves(
    request: Request,
    x: str,
    compare: str | None,
    at: Any,
    by: Any,
    newdata: Any,
    privacy: Privacy,
    weights: Any = None,
    most_lines: int = 12,
) -> Curves:
    """``at`` may give the values of ``x`` and ``compare`` too."""
    model, at = request.fit.model, mapping("at", at, "{'tenure': 5}")
    if compare == x:
        raise BayesLogitError(f"x and compare are both {x!r}. Choose another variable for the lines.")
    chosen = model.predictor(x) in at
    along = as_list(at.pop(x)) if chosen else sweep(privacy, x)
    swept = [x] * (not chosen)
    if compare is not None and model.predictor(compare) not in at:
        at[compare] = few_values(privacy, compare)
        swept.append(compare)
    population = gather_population(request, at | {x: along}, by, newdata, one_exposure=True, weights=weights)
    if (count := len(population.subgroups) * len(population.scenarios) // len(along)) > most_lines:
        raise BayesLogitError(
            f"That makes {count:,} lines, and more than {most_lines} can't be told apart. Choose some with "
            "at=, or band the variable in by=."
        )
    if not (chosen or privacy.is_discrete(x)):
        along = _refined(population, x, np.array(along)).tolist()
        population = _along(population, x, np.array(along))
    lines, values = (
        lines_of(population, x, compare, len(along)),
        population.scenarios[x].iloc[: len(along)].tolist(),
    )
    as_dots = bool(model.levels_of(x)) or len(along) <= 2
    compared = [name for name in lines.columns if name in population.scenarios] + [x] * as_dots
    shown = ~population.withheld(privacy, *compared).reshape(len(lines), -1)
    require_shown(population, privacy, shown)
    withheld = sum(int(privacy.small_levels(name).sum()) for name in swept if privacy.is_discrete(name))
    withheld += int((~shown).sum() if as_dots else (~shown).any(axis=1).sum())
    draws = average(population, binned=True).reshape(len(lines), len(along), -1)
    return Curves(population, x, values, lines, draws, privacy, shown, withheld)


def lines_of(population: Population, x: str, compare: str | None, points: int) -> pd.DataFrame:
    """One row for each line along ``x``, which changes fastest, in the columns that tell lines apart."""
    grid = population.grid.iloc[::points].reset_index(drop=True)
    return grid[
        [n for n in grid if n != x and (n == compare or n in population.subgroups or grid[n].nunique() > 1)]
    ]


def require_shown(population: Population, privacy: Privacy, shown: Bools) -> None:
    """Refuse a chart with nothing to show, or one that was asked for a small level by name."""
    scenarios = population.scenarios
    named = (
        privacy.heads_with(scenarios[[name]])
        for name in scenarios.columns
        if population.model.levels_of(name)
    )
    if not shown.any() or any(privacy.too_few(heads).any() for heads in named):
        raise privacy.refusal("This chart")
