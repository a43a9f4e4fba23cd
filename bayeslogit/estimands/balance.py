"""How evenly the data cover what a comparison needs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from bayeslogit.arrays import Floats
from bayeslogit.data.frames import codes_or_numbers
from bayeslogit.estimands.population import Population
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model
from bayeslogit.model.people import once_each
from bayeslogit.model.privacy import MIN_N

_OFTEN_UNSEEN = 0.25


class Unseen(NamedTuple):
    """The ``share`` of people whose value of ``other`` the data never show with ``name`` at ``value``."""

    name: str
    value: Any
    other: str
    share: float


def uneven_drops(model: Model) -> Floats | None:
    """The share of each category's people that was dropped, if those shares clearly differ."""
    lost = np.array(model.rows.lost)
    before = lost + model.tallied.tallies.sum(axis=0)
    if lost.sum() < MIN_N or (present := before > 0).sum() < 2:
        return None
    shares, overall = lost / np.maximum(before, 1e-300), lost.sum() / before.sum()
    statistic = before @ (shares - overall) ** 2 / (overall * (1 - overall))
    return shares if chdtrc(present.sum() - 1, statistic) < 0.05 and np.ptp(shares[present]) > 0.01 else None


class Mix(NamedTuple):
    """How a column varies over some ``groups``: ``only_between`` them, or more between than by chance."""

    groups: int
    only_between: bool
    is_uneven: bool


def mix_over(model: Model, grouping: Grouping, variable: str, values: list[Any]) -> Mix:
    """An F test for a number, or for each of a factor's ``values``."""
    column, people, codes = model.data[variable], model.tallied.people, grouping.codes(model.data)
    people = once_each(people, model.heads.persons, codes)
    sizes = np.bincount(codes, people, len(grouping))
    groups = int((sizes > 0).sum())
    if groups < 2 or (within := people.sum() - groups) < 1:
        return Mix(groups, False, False)
    ratios = []
    for mix in [column == value for value in values] if model.levels_of(variable) else [column]:
        centred = mix.to_numpy(float) - np.average(mix.to_numpy(float), weights=people)
        between = (np.bincount(codes, people * centred, len(grouping)) ** 2 / np.maximum(sizes, 1e-300)).sum()
        noise = max((people @ centred**2 - between) / within, 1e-12 * between + 1e-300)
        ratios.append(between / (groups - 1) / noise)
    return Mix(groups, min(ratios) > 1e9, bool(fdtrc(groups - 1, within, max(ratios)) < 0.005))


def unseen_combinations(population: Population, along: str | None) -> Iterator[Unseen]:
    """The settings that give many people a pair of values that nobody has. ``along`` is left out."""
    model = population.model
    scenarios = population.scenarios.drop(columns=along or []).drop_duplicates().head(24)
    chosen = [name for name in scenarios.columns if not model.is_only_a_group(name)]
    data = {
        name: codes_or_numbers(model.data[name])[model.people > 0]
        for name in model.measures
        if name in population.own or name in scenarios
    }
    own = {name: codes_or_numbers(population.own[name]) for name in population.own.columns if name in data}
    for name in chosen:
        for value, number in dict(
            zip(scenarios[name], codes_or_numbers(scenarios[name]), strict=True)
        ).items():
            for other in data:
                if other == name or (other in chosen and chosen.index(other) > chosen.index(name)):
                    continue
                theirs = own[other] if other in own else np.unique(codes_or_numbers(scenarios[other]))
                weights = population.people if other in own else None
                discrete = [model.levels_of(n) is not None or _is_two_valued(data[n]) for n in (name, other)]
                never = _never_seen(data[name], data[other], number, theirs, *discrete)
                if (share := np.average(never, weights=weights)) > (0.01 if all(discrete) else _OFTEN_UNSEEN):
                    yield Unseen(name, value, other, float(share))


def _is_two_valued(values: Floats) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())


def _never_seen(
    a: Floats, b: Floats, value: float, theirs: Floats, a_is_discrete: bool, b_is_discrete: bool
) -> Any:
    """Which of ``theirs``, values of b, the data never show together with a at ``value``."""
    if a_is_discrete and (seen := b[a == value]).size:
        slack = 0.05 * float(np.ptp(b))
        return (
            ~np.isin(theirs, seen)
            if b_is_discrete
            else (theirs < seen.min() - slack) | (theirs > seen.max() + slack)
        )
    if b_is_discrete:
        slack = 0.05 * float(np.ptp(a))
        ranges = pd.Series(a).groupby(b).agg(["min", "max"]).reindex(theirs)
        return ((value < ranges["min"] - slack) | (value > ranges["max"] + slack)).to_numpy()
    slope = np.mean((a - a.mean()) * (b - b.mean())) / max(float(a.var()), 1e-300)
    seen, asked = b - slope * a, theirs - slope * value
    return (asked < seen.min()) | (asked > seen.max())
