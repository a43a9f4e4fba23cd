"""Telling from a frame which rows are one person's. docs/people.md has the rules."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.data import guesses
from bayeslogit.data.cleaning import as_factor, without_blanks
from bayeslogit.data.frames import are_empty, as_series, find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.formula import Formula
from bayeslogit.model.periods import MADE_OF_PERIODS, PERIOD
from bayeslogit.model.persons import Clock, Persons, ends_of, in_order
from bayeslogit.words import counted

_GLANCE = 2000
# A group called just "id" with more rows than this in each is a team or a site.
_ROWS_OF_ONE_PERSON = 50


def find_persons(
    frame: pd.DataFrame, person: Any, formula: Formula, outcome: Floats | None, lenient: bool = False
) -> Persons | None:
    """The people that the user names, or else those that the frame plainly shows.

    ``outcome`` has each row's successes, with NaN for unknown, or is None if rows can't be periods. If
    ``lenient``, a row without an id is somebody of its own.
    """
    if person is False:
        return None
    if person is True or (isinstance(person, str) and person == formula.outcome):
        raise BayesLogitError("person is the name of the id column, or False if each row is somebody else.")
    found = _a_group(frame, formula) if person is None else _named(frame, person, person if lenient else None)
    if outcome is None:
        return found
    if found and (timed := _with_periods(found, frame, formula, outcome, strict=False)):
        return timed
    is_ours = MADE_OF_PERIODS in frame.attrs and _numbers(frame, PERIOD) is not None
    for candidate in _candidates(frame, is_ours, bool((outcome == 1).any())):
        if spells := _with_periods(candidate, frame, formula, outcome, strict=not is_ours):
            if found is None:
                return spells
            if len(number_rows([spells.codes, found.codes], len(frame))[1]) == spells.codes.max() + 1:
                return replace(found, clock=spells.clock, periods=spells.periods, rehired=spells.codes)
    return found


def _a_group(frame: pd.DataFrame, formula: Formula) -> Persons | None:
    for name in (name for group in formula.groups for name in group.factors):
        if guesses.is_person_id(name) and find_column(frame, name):
            found = _named(frame, name, f"the group {name}")
            size = len(frame) / (found.codes.max() + 1)
            # In a table of counts, a bare id is that of a row.
            if size > 1 and (name.lower() != "id" or not (formula.has_counts or size > _ROWS_OF_ONE_PERSON)):
                return found
    return None


def _named(frame: pd.DataFrame, person: Any, guessed_as: str | None) -> Persons:
    name = person if isinstance(person, str) else None
    if name is None:
        column = without_blanks(as_series(person, "person").reset_index(drop=True))
        if len(column) != len(frame):
            raise BayesLogitError(f"person has {len(column):,} values, but data has {len(frame):,} rows.")
    elif name in frame.index.names and not find_column(frame, name):
        column = pd.Series(frame.index.get_level_values(name), name=name)
    else:
        column = take_column(frame, name)
    codes = pd.factorize(column if column.dtype.kind in "iuf" else as_factor(column))[0]
    unknown = np.flatnonzero(codes < 0)
    if len(unknown) and not guessed_as and (lacking := int((~are_empty(frame.iloc[unknown])).sum())):
        raise BayesLogitError(
            f"person is missing in {counted(lacking, 'row')}. Fill it in, or drop those rows."
        )
    codes[unknown] = codes.max() + 1 + np.arange(len(unknown))
    return Persons(codes, guessed_as or name or "the person= given", name)


def _numbers(frame: pd.DataFrame, name: str, rows: Ints | slice = slice(None)) -> Floats | None:
    """A column of numbers, even if they are categories."""
    if len(places := find_column(frame, name)) != 1:
        return None
    column = frame.iloc[rows, places[0]]
    kind = column.cat.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    return column.to_numpy(float, na_value=np.nan) if kind.kind in "iuf" else None


def _candidates(frame: pd.DataFrame, is_ours: bool, has_events: bool) -> Iterator[Persons]:
    labels = None if frame.index.is_unique else frame.index.factorize(use_na_sentinel=False)[0]
    if labels is not None:
        yield Persons(labels, "the repeated index labels")
    if (period := _numbers(frame, PERIOD)) is None:
        return
    for name in filter(guesses.is_person_id, frame.columns):
        yield _named(frame, str(name), str(name))
    goes_on = np.diff(period) == 1
    if labels is not None:
        goes_on &= np.diff(labels) == 0
    made = frame.attrs[MADE_OF_PERIODS] if is_ours else None
    if (service := made and _numbers(frame, made["duration"])) is not None:
        goes_on &= np.diff(service) == 0
    # A run that sorting or a filter has cut in two starts too late, or ends too soon.
    is_whole = (period[np.append(True, ~goes_on)] == period.min()).all()
    if made and made["late"] and service is not None:
        is_whole = (np.abs(period - service / made["every"])[np.append(~goes_on, True)] < 1).all()
    if is_whole and (is_ours or has_events) and goes_on.sum() > len(frame) / 4:
        yield Persons(np.append(0, np.cumsum(~goes_on)), f"the runs of {PERIOD}")


def require_persons(frame: pd.DataFrame, outcome: Floats) -> None:
    """Refuse rows of periods in which nobody could be told apart."""
    period = _numbers(frame, PERIOD)
    if period is None or not np.ptp(period) > 0:
        return
    if MADE_OF_PERIODS in frame.attrs or guesses.are_periods_at_risk(period, outcome):
        raise BayesLogitError(
            "These rows look like people's periods, but they no longer show which are one person's, or the "
            "outcome is not the event that ends them. Keep the index that person_periods() gave, name the id "
            "with person=, or pass person=False if each row is somebody else."
        )


def _with_periods(
    found: Persons, frame: pd.DataFrame, formula: Formula, outcome: Floats, strict: bool
) -> Persons | None:
    """With the column that counts up by one in each person's rows, if one outcome only ever ends them.

    Unless ``strict``, a few periods may be missing.
    """
    if found.codes.max() == len(frame) - 1:
        return None
    glance, counters = np.flatnonzero(found.codes < _GLANCE), {}
    for name in map(str, frame.columns):
        if (some := _numbers(frame, name, glance)) is not None and _counts_up(
            some, found.codes[glance], strict
        ):
            values = _numbers(frame, name)
            assert values is not None
            # Two values may just tell apart two frames that were stacked.
            is_long = name == PERIOD or np.ptp(values) > 1
            if is_long and not (values % 1).any() and _counts_up(values, found.codes, strict):
                counters[name] = values
    if not counters:
        return None
    # Of service, age and the calendar, service starts lowest.
    name = min(
        counters, key=lambda name: (name != PERIOD, name not in formula.predictors, counters[name].min())
    )
    last = ends_of(found.codes, counters[name])[1]
    if ((earlier := np.delete(outcome, last)) == 1).any() and (earlier == 0).any():
        return None
    return replace(
        found, clock=_clock(frame, name, counters[name], last), periods=counters[name].astype(np.int32)
    )


def _clock(frame: pd.DataFrame, name: str, periods: Floats, last: Ints) -> Clock:
    """Its unit is in the duration's header, or its own."""
    if made := name == PERIOD and frame.attrs.get(MADE_OF_PERIODS):
        unit = guesses.unit_of_time(made["duration"])
        return Clock(name, unit, made["every"]) if unit else Clock(name)
    for other in (name, *map(str, frame.columns)):
        values = _numbers(frame, other, last) if (unit := guesses.unit_of_time(other)) else None
        if unit and values is not None and (np.abs(values - periods[last]) < 1).all():
            return Clock(name, unit)
    return Clock(name)


def _counts_up(values: Floats, codes: Ints, strict: bool) -> bool:
    order = in_order(codes, values)
    steps = np.diff(values[order])[np.diff(codes[order]) == 0]
    return bool((steps > 0).all() and (steps == 1).sum() >= len(steps) * (1 if strict else 0.5))
