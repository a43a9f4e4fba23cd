"""Which rows are one person, and whether they are that person's periods at risk."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.arrays import Bools, Floats, Ints
from bayeslogit.model.periods import PERIOD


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
    each row's, if rows are periods that stop at the outcome. ``rehired`` numbers the spells, if somebody has
    several. The last two fields are for dropped rows.
    """

    codes: Ints
    source: str
    column: str | None = None
    clock: Clock | None = None
    periods: Ints | None = None
    rehired: Ints | None = None
    dropped: Ints | None = None
    dropped_periods: Ints | None = None

    def used(self, kept: Bools, dropped: Ints) -> Persons:
        """Those of a model's rows."""
        used = replace(self, codes=self.codes[kept], dropped=self.codes[dropped])
        if self.periods is None:
            return used
        used = replace(used, rehired=None if self.rehired is None else self.rehired[kept])
        return replace(used, periods=self.periods[kept], dropped_periods=self.periods[dropped])

    @property
    def spells(self) -> Ints:
        """Each row's spell of service."""
        return self.codes if self.rehired is None else self.rehired

    def ends(self) -> tuple[Ints, Ints]:
        """Each spell's first row and last row."""
        return ends_of(self.spells, self.periods)


def ends_of(codes: Ints, periods: Ints | Floats | None) -> tuple[Ints, Ints]:
    """The first row with each code, and the last."""
    order = in_order(codes, periods)
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    return order[starts], order[np.append(starts[1:], len(order)) - 1]


def in_order(codes: Ints, periods: Ints | Floats | None) -> Ints:
    """The rows by code, and then by period."""
    if periods is None:
        return np.argsort(codes, kind="stable")
    steps = np.diff(codes)
    is_sorted = (steps >= 0).all() and (np.diff(periods)[steps == 0] >= 0).all()
    return np.arange(len(codes)) if is_sorted else np.lexsort((periods, codes))
