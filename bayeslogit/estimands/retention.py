"""The share of people still here after each period."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import mapping, whole_number
from bayeslogit.arrays import Bools, Floats
from bayeslogit.data.frames import as_frame, named_columns
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.curves import few_values, lines_of, require_shown
from bayeslogit.estimands.passing import Passing, passing_of, require_periods
from bayeslogit.estimands.population import STEPS, Population, crossed, gather_population, outside_columns
from bayeslogit.estimands.raw_rates import everybody
from bayeslogit.estimands.splitting import names_in
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request
from bayeslogit.predictions.rows import persons_among

_MOST_LINES = 12
_ENOUGH_STARTERS = 30


@dataclass(frozen=True, eq=False)
class Courses:
    """``population`` has one row for each person, and its scenarios leave the period out.

    ``lines`` has the columns that tell apart those ``shown``. ``at_risk`` and ``unadjusted``, Kaplan and
    Meier's estimate, are those lines by ``periods``, and NaN where the fitted rows have no such line.
    ``starters`` counts the people, if those who came late were left out, and ``has_late`` says that some stay
    in.
    """

    population: Population
    periods: list[int]
    lines: pd.DataFrame
    shown: Bools
    at_risk: Floats
    unadjusted: Floats
    withheld: int
    passing: Passing
    starters: float
    has_late: bool

    @cached_property
    def draws(self) -> Floats:
        """Lines by periods by draws."""
        over_time = _over_time(self.population, self.passing, self.periods)
        staying = average(over_time, binned=True, periods=len(self.periods))
        return staying.reshape(len(self.shown), len(self.periods), -1)[self.shown]

    def under(self, fit: Fit) -> Courses:
        """The same question, put to another fit."""
        return replace(self, population=self.population.under(fit))


def _over_time(population: Population, passing: Passing, periods: list[int]) -> Population:
    course = passing.at(np.array(periods, dtype=float)).assign(**{STEPS: np.arange(len(periods))})
    return replace(population, scenarios=crossed(population.scenarios, course), drifts=passing.drifts)


def _people(
    request: Request, at: dict[str, Any], by: Any, newdata: Any, weights: Any, start: int
) -> tuple[Population, float, bool]:
    """Each one's first row, with how many are starters if only those are taken, and whether any came late.

    Those first seen later have already stayed, so they are likelier to stay than a new starter is.
    """
    model, passing = request.fit.model, passing_of(request.fit)
    persons = model.rows.persons if newdata is None else persons_among(model, as_frame(newdata, "newdata"))
    rows = persons.ends()[0] if persons else None
    timed = {
        name: column.tolist() for name, column in named_columns(passing.at(np.array([float(start)]))).items()
    }
    if newdata is not None and not persons:
        # A gap in their other values is then imputed as for a starter.
        newdata = as_frame(newdata, "newdata").assign(**{name: values[0] for name, values in timed.items()})
    population = gather_population(request, at | timed, by, newdata, True, weights, rows)
    population = replace(population, scenarios=population.scenarios.drop(columns=list(timed)))
    if not persons or persons.periods is None or not (late := persons.periods[population.rows] > start).any():
        return population, 0, False
    if np.bincount(population.codes[~late], minlength=len(population.subgroups)).min() < _ENOUGH_STARTERS:
        return population, 0, True
    return population.take(np.flatnonzero(~late)), float((~late).sum()), False


def find_courses(
    request: Request,
    compare: str | None,
    at: Any,
    by: Any,
    periods: Any,
    newdata: Any,
    weights: Any,
    privacy: Privacy,
) -> Courses:
    """Without ``periods``, it goes on for as long as every line has enough people."""
    model, at = request.fit.model, mapping("at", at, "{'level': 'Senior'}")
    name, persons = require_periods(model, "retention()").column, model.rows.persons
    assert persons is not None and persons.periods is not None
    passing = passing_of(request.fit)
    if timed := {name, *passing.following.columns} & {compare, *at, *names_in(by, len(model.data), model)}:
        raise BayesLogitError(f"retention() runs along {timed.pop()!r} itself. Choose how far with periods=.")
    in_all = np.bincount(persons.periods - (start := int(persons.periods.min())), model.heads.counts)
    if not len(peopled := np.flatnonzero(privacy.enough(in_all))):
        raise privacy.refusal("Every period")
    withheld = 0
    if compare is not None and model.predictor(compare) not in at:
        at[compare] = few_values(privacy, compare)
        withheld = int(privacy.small_levels(compare).sum()) if privacy.is_discrete(compare) else 0
    population, starters, has_late = _people(request, at, by, newdata, weights, start + peopled[0])
    lines = lines_of(population, name, compare, 1)
    compared = [column for column in lines.columns if column in population.scenarios]
    shown = ~population.withheld(privacy, *compared).ravel()
    require_shown(population, privacy, shown)
    if shown.sum() > _MOST_LINES:
        raise BayesLogitError(
            f"That makes {shown.sum():,} lines, and more than {_MOST_LINES} can't be told apart. Choose some "
            "with at=, or band the variable in by=."
        )

    at_risk, hazards = _observed(population, privacy, start, len(in_all))[:, shown, peopled[0] :]
    reach = [np.flatnonzero(privacy.enough(line)) for line in at_risk if not np.isnan(line).all()]
    length = min([peopled[-1] - peopled[0], *(own[-1] for own in reach if len(own))]) + 1
    length = length if periods is None else whole_number("periods", periods, 1, limits.PERIODS)
    chosen = (start + peopled[0] + np.arange(length)).tolist()
    if _over_time(population, passing, chosen).withheld(privacy).reshape(len(lines), -1)[shown].any():
        raise privacy.refusal("A period this far on")
    at_risk, hazards = (
        np.pad(v[:, :length], [(0, 0), (0, max(length - v.shape[1], 0))]) for v in (at_risk, hazards)
    )
    # The steps of a few people would show when each of them left.
    unadjusted = np.cumprod(np.where(privacy.enough(at_risk), 1 - hazards, np.nan), axis=1)
    lines, withheld = lines[shown].reset_index(drop=True), withheld + int((~shown).sum())
    return Courses(
        population, chosen, lines, shown, at_risk, unadjusted, withheld, passing, starters, has_late
    )


def _observed(population: Population, privacy: Privacy, start: int, size: int) -> Floats:
    """The people at risk, and the share of them who left: those two by lines by periods.

    Both are NaN where a line's settings pick out no fitted people, and the share is for other people's too.
    """
    model, lines = population.model, population.grid
    result, persons, outside = (
        np.zeros((2, len(lines), size)),
        model.rows.persons,
        outside_columns(population),
    )
    assert persons is not None and persons.periods is not None
    names = [name for name in lines.columns if name not in outside and privacy.is_discrete(name)]
    by_code = [name for name in population.subgroups.columns if name not in names]
    if len(names) + len(by_code) < len(lines.columns) or (by_code and not population.is_fitted):
        return result * np.nan
    rows, subgroups = everybody(model, names), None
    assert rows.periods is not None
    if by_code:
        # A spell's rows go with the subgroup of its first, and dropped rows with none.
        of_spell = np.full(persons.spells.max() + 1, -1)
        of_spell[persons.spells[population.rows]] = population.codes
        subgroups = np.pad(
            of_spell[persons.spells], (0, len(rows.periods) - len(model.data)), constant_values=-1
        )
    for line in range(len(lines)):
        mine = (start <= rows.periods) & (rows.periods < start + size)
        for name, levels, codes in zip(names, rows.levels, rows.codes, strict=True):
            mine &= codes == levels.position(lines[name].iloc[line])
        if subgroups is not None:
            mine &= subgroups == line // len(population.scenarios)
        places, weights = rows.periods[mine] - start, rows.weights[mine]
        result[0, line] = np.bincount(places, rows.heads.counts[mine], size)
        result[1, line] = np.bincount(places, weights * rows.successes[mine], size)
        result[1, line] /= (
            np.maximum(np.bincount(places, weights, size), 1e-300) if population.is_fitted else np.nan
        )
    return result
