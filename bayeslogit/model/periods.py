"""One row for each period in which a person could have left."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import finite_number
from bayeslogit.arrays import Bools, Floats
from bayeslogit.data.cleaning import as_numbers
from bayeslogit.data.frames import are_empty, as_frame, find_column, take_column
from bayeslogit.data.guesses import yes_no_pair
from bayeslogit.data.levels import key_of, used_values
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.yes_no import find_success
from bayeslogit.words import counted

PERIOD = "period"
_FEW_LEAVERS = 3
# The key in DataFrame.attrs under which the rows remember their ``duration`` column, ``every``, and whether
# some came ``late``.
MADE_OF_PERIODS = "bayeslogit_periods"


def person_periods(
    data: Any,
    duration: str,
    event: str,
    every: float = 1,
    entry: str | None = None,
    *,
    success: object = None,
) -> pd.DataFrame:
    """From one row for each person, one for each period in which they could have left.

    It adds ``period``, from 1, and makes ``event`` true in a leaver's last row only. A person's rows share
    their index label. A period that began before the records did is left out. So is one that a stayer has
    only begun, unless that would overstate leaving: then a matching share of those are kept.

    Parameters
    ----------
    duration
        The column of whole service, from hire to leaving or to the end of the records.
    event, success
        The yes/no column of who left, and its value for leaving if that is not yes, true or 1.
    every
        The length of a period, in the units of ``duration``.
    entry
        The column of service that people already had when the records began.

    Examples
    --------
    >>> staff = {"months": [2, 3], "left": [True, False]}
    >>> bl.person_periods(staff, "months", "left")["left"].tolist()
    [False, True, False, False, False]
    """
    frame = as_frame(data)
    if finite_number("every", every) <= 0:
        raise BayesLogitError(f"every is the length of a period, so it must be above zero, not {every!r}.")
    if find_column(frame, PERIOD):
        raise BayesLogitError(f"data already has a column called {PERIOD!r}. Rename it first.")
    if not (isinstance(duration, str) and isinstance(event, str) and isinstance(entry, str | None)):
        raise BayesLogitError("duration, event and entry are the names of columns, such as 'months'.")
    if (unknown := take_column(frame, duration).isna().to_numpy()).any():
        unknown = unknown.copy()
        unknown[unknown] = are_empty(frame[unknown])
        frame = frame[~unknown]
    service, left = _times(frame, duration), _leavers(frame, event, success)
    before = np.zeros(len(frame)) if entry is None else _times(frame, entry)
    _require(service > 0, service, f"The duration {duration!r} must be above zero", _AT_ONCE)
    _require(before >= 0, before, f"The entry {entry!r} must be zero or more", "Correct or drop them.")
    _require(before <= service, before, f"The entry {entry!r} can't be past the duration", _WHOLE_SERVICE)

    # Rounding keeps 0.3 / 0.1 from being just short of 3.
    ends, first = np.round(service / every, 6), np.ceil(np.round(before / every, 6)) + 1
    last = np.where(left, np.maximum(np.ceil(ends), 1), np.floor(ends))
    last += _kept_unfinished(np.where(left | (last + 1 < first), 0, ends % 1), first, last, left)
    lengths = np.maximum(last - first + 1, 0)
    if not 0 < lengths.sum() <= limits.PERIOD_ROWS:
        raise BayesLogitError(
            f"That makes {lengths.sum():,.0f} rows, and it needs 1 to {limits.PERIOD_ROWS:,}. Choose "
            f"{'longer' if lengths.any() else 'shorter'} periods with every=."
        )
    owner = np.repeat(np.arange(len(frame)), lengths.astype(int))
    period = np.arange(len(owner)) + (last - np.cumsum(lengths) + 1).astype(int)[owner]
    rows = (frame if frame.index.is_unique else frame.reset_index(drop=True)).take(owner)
    rows.isetitem(find_column(frame, event)[0], left[owner] & (period == last[owner]))
    rows[PERIOD] = period
    rows.attrs = {
        **frame.attrs,
        MADE_OF_PERIODS: {"duration": duration, "every": float(every), "late": entry is not None},
    }
    return rows


_AT_ONCE = "Give those who left at once a short duration, such as 0.5, and drop those not yet started."
_WHOLE_SERVICE = "The duration is the whole service, so add the entry to it if it counts from the records."


def _kept_unfinished(served: Floats, first: Floats, last: Floats, left: Bools) -> Bools:
    """Which stayers keep the period of which they have ``served`` only a part.

    Those who left in such a part are counted, so without any of the stayers leaving is overstated. Where that
    is by over a quarter of a standard error, a stayer a third of the way through is kept one time in three.
    """
    seen, periods = last >= first, np.unique(last[served > 0] + 1)
    unseen = np.bincount(np.searchsorted(periods, last[served > 0] + 1), served[served > 0])
    at_risk = np.searchsorted(np.sort(first[seen]), periods, "right") - np.searchsorted(
        np.sort(last[seen]), periods
    )
    exits = np.sort(last[seen & left])
    events = np.searchsorted(exits, periods, "right") - np.searchsorted(exits, periods)
    excess = events * unseen / (at_risk + unseen)
    if excess.sum() < _FEW_LEAVERS or (
        excess.sum() < np.sqrt(len(exits)) / 4 and (excess < np.sqrt(events + 1) / 2).all()
    ):
        return np.zeros(len(last), dtype=bool)
    # Steps of the golden ratio spread the choice evenly over the table, and need no seed.
    return np.cumsum(served > 0) * (np.sqrt(5) - 1) / 2 % 1 < served


def _require(holds: Bools, values: Floats, rule: str, step: str) -> None:
    if not holds.all():
        raise BayesLogitError(
            f"{rule}, but it has {listed(np.unique(values[~holds]), 3)} in {counted((~holds).sum(), 'row')}. "
            f"{step}"
        )


def _complete(frame: pd.DataFrame, name: str) -> pd.Series:
    if (column := take_column(frame, name)).hasnans:
        raise BayesLogitError(
            f"Column {name!r} is missing in {counted(column.isna().sum(), 'row')}. Fill it in for people who "
            "are still here, with their service so far and a no, and drop the others."
        )
    return column


def _times(frame: pd.DataFrame, name: str) -> Floats:
    values = as_numbers(_complete(frame, name)).to_numpy(float)
    _require(np.isfinite(values), values, f"Column {name!r} must be finite", "Correct or drop them.")
    return values


def _leavers(frame: pd.DataFrame, name: str, success: object) -> Bools:
    values = used_values(column := _complete(frame, name))[1]
    if len(keys := set(map(key_of, values))) > 2 or (success is None and not yes_no_pair(keys)):
        raise BayesLogitError(
            f"The event {name!r} must be yes or no, but has {listed(values)}. Recode it, or for two other "
            "values say which is leaving with success=."
        )
    return find_success(column, success).successes(column) == 1
