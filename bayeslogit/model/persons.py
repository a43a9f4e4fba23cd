"""Which rows are one person, and whether they are that person's periods at risk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, Ints
from bayeslogit.data import guesses
from bayeslogit.data.cleaning import as_factor, without_blanks
from bayeslogit.data.frames import are_empty, as_series, find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.periods import MADE_OF_PERIODS, PERIOD
from bayeslogit.words import counted

_GLANCE = 2000


@dataclass(frozen=True)
class Clock:
    """The ``column`` that counts a person's periods, each of which is ``every`` of some ``unit``."""

    column: str
    unit: str = PERIOD
    every: float = 1


@dataclass(frozen=True, eq=False)
class Persons:
    """``codes`` number people in order of appearance, and say nothing of their ids.

    ``source`` says how they were told apart, and ``column`` names it if that was a column. ``periods`` has
    each row's, if rows are periods that stop at the outcome. The last two fields are for dropped rows.
    """

    codes: Ints
    source: str
    column: str | None = None
    clock: Clock | None = None
    periods: Ints | None = None
    dropped: Ints | None = None
    dropped_periods: Ints | None = None

    def used(self, kept: Bools, dropped: Ints) -> "Persons":
        """Those of a model's rows."""
        used = replace(self, codes=self.codes[kept], dropped=self.codes[dropped])
        if self.periods is None:
            return used
        return replace(used, periods=self.periods[kept], dropped_periods=self.periods[dropped])

    def ends(self) -> tuple[Ints, Ints]:
        """Each person's first row and last row."""
        return _ends(self.codes, self.periods)


def _ends(codes: Ints, periods: Ints | Floats | None) -> tuple[Ints, Ints]:
    order = _in_order(codes, periods)
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return order[starts], order[np.append(starts[1:], len(order)) - 1]


def _in_order(codes: Ints, periods: Ints | Floats | None) -> Ints:
    if periods is None:
        return np.argsort(codes, kind="stable")
    steps = np.diff(codes)
    is_sorted = (steps >= 0).all() and (np.diff(periods)[steps == 0] >= 0).all()
    return np.arange(len(codes)) if is_sorted else np.lexsort((periods, codes))


def find_persons(
    frame: pd.DataFrame, person: Any, groups: Sequence[str], outcome: Floats | None, lenient: bool = False
) -> Persons | None:
    """The people that the user names, or else those that the frame plainly shows.

    ``groups`` are the model's. ``outcome`` has each row's successes, with NaN for unknown, or is None if rows
    can't be periods. If ``lenient``, a row without an id is somebody of its own.
    """
    if person is False:
        return None
    if person is None:
        person = next((name for name in groups if guesses.is_person_id(name)), None)
        found = None if person is None else _named(frame, person, f"the group {person}")
        if found is None or found.codes.max() == len(frame) - 1:
            return _guessed(frame, outcome)
    else:
        found = _named(frame, person, person if lenient else None)
    return _with_periods(found, frame, outcome, strict=False) or found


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


def _guessed(frame: pd.DataFrame, outcome: Floats | None) -> Persons | None:
    if outcome is None:
        return None
    is_ours = MADE_OF_PERIODS in frame.attrs and len(find_column(frame, PERIOD)) == 1
    for candidate in _candidates(frame, is_ours, bool((outcome == 1).any())):
        if found := _with_periods(candidate, frame, outcome, strict=not is_ours):
            return found
    return None


def _candidates(frame: pd.DataFrame, is_ours: bool, has_events: bool) -> Iterator[Persons]:
    labels = None if frame.index.is_unique else frame.index.factorize(use_na_sentinel=False)[0]
    if labels is not None:
        yield Persons(labels, "the repeated index labels")
    if len(find_column(frame, PERIOD)) != 1 or (period := take_column(frame, PERIOD)).dtype.kind not in "iuf":
        return
    for name in filter(guesses.is_person_id, frame.columns):
        if (named := _named(frame, str(name), str(name))).codes.max() < len(frame) - 1:
            yield named
    goes_on = np.diff(period.to_numpy(float)) == 1
    if labels is not None:
        goes_on &= np.diff(labels) == 0
    if is_ours and find_column(frame, duration := frame.attrs[MADE_OF_PERIODS]["duration"]):
        goes_on &= np.diff(pd.factorize(take_column(frame, duration))[0]) == 0
    # Runs alone prove little, unless events then end them.
    if (is_ours or has_events) and goes_on.sum() > len(frame) / 4:
        yield Persons(np.append(0, np.cumsum(~goes_on)), f"the runs of {PERIOD}")


def require_persons(frame: pd.DataFrame) -> None:
    """Refuse rows from `person_periods` in which nobody could be told apart."""
    if (
        MADE_OF_PERIODS in frame.attrs
        and find_column(frame, PERIOD)
        and take_column(frame, PERIOD).nunique() > 1
    ):
        raise BayesLogitError(
            "These rows come from person_periods(), but they no longer show which are one person's, or the "
            "outcome is not its event. Name the id with person=, or pass person=False if each row is "
            "somebody else."
        )


def _with_periods(
    found: Persons, frame: pd.DataFrame, outcome: Floats | None, strict: bool
) -> Persons | None:
    """With the column that counts up by one in each person's rows, if one outcome only ever ends them.

    Unless ``strict``, a few periods may be missing.
    """
    if outcome is None or found.codes.max() == len(frame) - 1:
        return None
    names = sorted(map(str, frame.columns[~frame.columns.duplicated(keep=False)]), key=lambda n: n != PERIOD)
    glance = np.flatnonzero(found.codes < _GLANCE)
    counters = {}
    for name in names:
        column = frame.iloc[:, find_column(frame, name)[0]]
        if column.dtype.kind in "iuf" and _counts_up(
            column.iloc[glance].to_numpy(float, na_value=np.nan), found.codes[glance], strict
        ):
            values = column.to_numpy(float, na_value=np.nan)
            if not (values % 1).any() and _counts_up(values, found.codes, strict):
                counters[name] = values
    if not counters:
        return None
    # Of service, age and the calendar, service starts lowest.
    name = PERIOD if PERIOD in counters else min(counters, key=lambda name: counters[name].min())
    is_last = np.zeros(len(frame), dtype=bool)
    is_last[_ends(found.codes, counters[name])[1]] = True
    if (outcome[~is_last] == 1).any() and (outcome[~is_last] == 0).any():
        return None
    made = frame.attrs.get(MADE_OF_PERIODS) if name == PERIOD else None
    unit = guesses.unit_of_time(made["duration"] if made else name)
    clock = Clock(name, unit, made["every"] if made else 1) if unit else Clock(name)
    return replace(found, clock=clock, periods=counters[name].astype(np.int32))


def _counts_up(values: Floats, codes: Ints, strict: bool) -> bool:
    order = _in_order(codes, values)
    steps = np.diff(values[order])[np.diff(codes[order]) == 0]
    return bool((steps > 0).all() and (steps == 1).sum() >= len(steps) * (1 if strict else 0.5))
