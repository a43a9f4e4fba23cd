"""The arrays of some rows, and the linear predictor that they give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bayeslogit.arrays import Floats, Ints, number_rows, single


@dataclass(frozen=True)
class GroupRows:
    """A group term in some rows. ``values`` is columns by rows, or None for an intercept alone."""

    codes: Ints
    values: Floats | None
    size: int

    @property
    def width(self) -> int:
        """How many effects each group has."""
        return 1 if self.values is None else len(self.values)

    def take(self, rows: Ints | slice) -> GroupRows:
        """The same term in fewer rows."""
        return GroupRows(self.codes[rows], None if self.values is None else self.values[:, rows], self.size)


@dataclass(frozen=True)
class Predictors:
    """What the linear predictor needs. ``matrix`` is the design's columns by rows."""

    matrix: Floats
    offset: Floats | None
    groups: tuple[GroupRows, ...]

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def take(self, rows: Ints | slice) -> Predictors:
        """The same arrays in fewer rows."""
        offset = None if self.offset is None else self.offset[rows]
        matrix = self.matrix[:, rows] if isinstance(rows, slice) else self.matrix.take(rows, axis=1)
        return Predictors(matrix, offset, tuple(group.take(rows) for group in self.groups))

    def in_single_precision(self) -> Predictors:
        """The same arrays, for work that needn't be exact."""
        groups = tuple(GroupRows(group.codes, single(group.values), group.size) for group in self.groups)
        return Predictors(single(self.matrix), single(self.offset), groups)

    def distinct_rows(self, *also: Floats | Ints) -> tuple[Ints, Ints]:
        """Number the rows, giving one number to those that are equal here and in ``also``."""
        columns: list[Floats | Ints] = [*self.matrix, *also, *([] if self.offset is None else [self.offset])]
        for group in self.groups:
            columns.extend([group.codes, *([] if group.values is None else group.values)])
        return number_rows(columns, len(self))


def linear_predictor(
    predictors: Predictors, slopes: Floats, effects: Sequence[Iterable[Floats]], axis: Literal[0, 1] = 0
) -> Floats:
    """Rows by draws, from columns by draws and each group term's effects by groups by draws.

    With ``axis=1`` the draws come first in each of those, which is quicker when there are only a few.
    Without ``effects`` the group terms are left out.
    """
    eta = slopes @ predictors.matrix if axis else predictors.matrix.T @ slopes
    along_rows = (1, -1) if axis else (-1, 1)
    if predictors.offset is not None:
        eta += predictors.offset.reshape(along_rows)
    for rows, term in zip(predictors.groups, effects, strict=True) if effects else ():
        for index, by_group in enumerate(term):
            own = by_group.take(rows.codes, axis)
            eta += own if rows.values is None else own * rows.values[index].reshape(along_rows)
    return eta
