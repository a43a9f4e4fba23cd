"""The log likelihood and its gradient, for a batch of points at once."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslogit.arrays import Floats, slices
from bayeslogit.model.centring import Centring
from bayeslogit.model.design import GroupRows, Predictors
from bayeslogit.model.links import Link
from bayeslogit.model.outcome import Response

_CELLS_IN_CACHE = 60_000


class Likelihood:
    """Equal rows are merged, so each row here is one outcome (``sign``) with a count.

    Points run along the first axis. ``effects`` holds all group terms side by side, effect after effect.
    """

    def __init__(self, predictors: Predictors, response: Response, link: Link, centring: Centring) -> None:
        numbers, first = predictors.distinct_rows()
        totals = np.column_stack(
            [np.bincount(numbers, response.events), np.bincount(numbers, response.people - response.events)]
        )
        merged, failed = np.nonzero(totals > 0)
        rows = predictors.take(first[merged])
        self.link, self.offset, self.groups = link, rows.offset, rows.groups
        self.matrix = centring.centre(rows.matrix)
        self.sign = 1.0 - 2 * failed
        self.counts = totals[merged, failed]
        self.memberships = [membership_matrix(group) for group in self.groups]
        self._all_single = bool((self.counts == 1).all())
        self._stacked: dict[tuple[int, Any], tuple[Any, Any]] = {}

    def __len__(self) -> int:
        return len(self.sign)

    def evaluate(
        self, slopes: Floats, effects: Floats | None, value: bool, gradient: bool, rough: bool = False
    ) -> tuple[Any, Any, Any]:
        """The log likelihood and its gradients for slopes and for effects; zero for what isn't asked.

        ``rough`` works in single precision. It may steer a proposal but never decides on one.
        """
        matrix, sign, counts, offset = (
            self._rough if rough else (self.matrix, self.sign, self.counts, self.offset)
        )
        slopes = slopes.astype(matrix.dtype, copy=False)
        total: Any = 0.0
        by_slope: Any = 0.0
        by_effect: Any = 0.0
        for rows in self._tiles(len(slopes), effects is not None):
            eta = self._eta(slopes, effects, matrix, offset, rows)
            if value:
                total = total - self.link.surprise(eta, sign[rows]) @ counts[rows]
            if gradient:
                score = self.link.score(eta, sign[rows])
                if not self._all_single:
                    score *= counts[rows]
                by_slope = by_slope + score @ matrix[:, rows].T
                if effects is not None:
                    scatter = self._gather_and_scatter(len(slopes), matrix.dtype)[1]
                    by_effect = (scatter @ score.ravel()).reshape(effects.shape).astype(float)
        return total, by_slope, by_effect

    def eta(self, slopes: Floats, effects: Floats | None) -> Floats:
        """The linear predictor, points by rows."""
        return self._eta(slopes, effects, self.matrix, self.offset, slice(None))

    def information(self, slopes: Floats) -> Floats:
        """The expected curvature for the slopes at one point, without group effects."""
        total = np.zeros((len(self.matrix),) * 2)
        for rows in slices(len(self), 4096):
            eta = self._eta(slopes[None], None, self.matrix, self.offset, rows)[0]
            scaled = self.matrix[:, rows] * np.sqrt(self.counts[rows] * self.link.information(eta))
            total += scaled @ scaled.T
        return total

    def group_resolution(self) -> list[tuple[float, float]]:
        """For each varying effect, a typical group's standard error, and how finely their SD shows as a
        share of it.
        """
        rate = (self.counts @ (self.sign > 0) + 1) / (self.counts.sum() + 2)
        found: list[tuple[float, float]] = []
        for group in self.groups:
            for values in [1.0] if group.values is None else group.values:
                information = (
                    np.bincount(group.codes, self.counts * values**2, group.size) * rate * (1 - rate) + 1e-12
                )
                typical = (information**2).sum() / information.sum()
                found.append((typical**-0.5, 0.2 * (2 * typical / information.sum()) ** 0.25))
        return found

    def _eta(
        self, slopes: Floats, effects: Floats | None, matrix: Floats, offset: Any, rows: slice
    ) -> Floats:
        eta = slopes @ matrix[:, rows]
        if offset is not None:
            eta += offset[rows]
        if effects is not None:
            gather = self._gather_and_scatter(len(slopes), matrix.dtype)[0]
            eta += (gather @ effects.astype(matrix.dtype, copy=False).ravel()).reshape(eta.shape)
        return eta

    def _tiles(self, points: int, grouped: bool) -> Iterator[slice]:
        step = max(len(self), 1) if grouped else max(_CELLS_IN_CACHE // max(points, 8), 128)
        return (slice(start, start + step) for start in range(0, len(self), step))

    def _gather_and_scatter(self, points: int, dtype: Any) -> tuple[Any, Any]:
        # One block for each point makes a single sparse product serve the whole batch.
        if (points, dtype) not in self._stacked:
            one = sparse.hstack(self.memberships, format="csr", dtype=dtype)
            gather = sparse.block_diag([one] * points, format="csr")
            self._stacked[points, dtype] = gather, gather.T.tocsr()
        return self._stacked[points, dtype]

    @cached_property
    def _rough(self) -> tuple[Any, ...]:
        exact = (self.matrix, self.sign, self.counts, self.offset)
        return tuple(None if array is None else array.astype(np.float32) for array in exact)


def membership_matrix(group: GroupRows) -> sparse.csr_array:
    """Rows by effects: what each effect of each group is multiplied by."""
    size = len(group.codes)
    values = np.ones((1, size)) if group.values is None else group.values
    columns = (group.codes + group.size * np.arange(group.width)[:, None]).astype(np.int32)
    rows = np.tile(np.arange(size, dtype=np.int32), group.width)
    matrix = sparse.csr_array((values.ravel(), (rows, columns.ravel())), (size, group.width * group.size))
    matrix.eliminate_zeros()
    return matrix
