"""The log likelihood and its gradient, for a batch of points at once."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayeslogit.arrays import Floats, single, slices
from bayeslogit.families.family import Family, Response
from bayeslogit.inference.bounds import Resolution
from bayeslogit.model.centring import Centring
from bayeslogit.model.linear import GroupRows, Predictors, linear_predictor
from bayeslogit.model.parts.part import Part

_CELLS_IN_CACHE = 60_000
# Rows that each count once are quicker, so a few repeats are left as they are.
_WORTH_MERGING = 1.25


class Varying(NamedTuple):
    """A part with effects, and ``where`` they lie among all. ``members`` is rows by those effects.

    A group term has ``rows``. Penalised columns have none, and count as one group with many effects.
    """

    part: Part
    where: slice
    members: Any
    rows: GroupRows | None

    @property
    def size(self) -> int:
        """How many groups."""
        return self.rows.size if self.rows else 1


class _Rows(NamedTuple):
    predictors: Predictors
    coded: Floats
    counts: Floats


class Likelihood:
    """Equal rows are merged, so each row here is one category with a count.

    Points run along the first axis. ``common`` has the unpenalised slopes, then any thresholds. ``effects``
    has the penalised slopes, then each group term's, effect after effect.
    """

    def __init__(
        self,
        parts: tuple[Part, ...],
        predictors: Predictors,
        response: Response,
        family: Family,
        centring: Centring | None,
    ) -> None:
        numbers, first = predictors.distinct_rows()
        totals = np.column_stack([np.bincount(numbers, column) for column in response.tallies.T[::-1]])
        merged, below_top = np.nonzero(totals > 0)
        counts = totals[merged, below_top]
        if not (counts % 1).any() and counts.sum() < _WORTH_MERGING * len(counts):
            merged, below_top = (places.repeat(counts.astype(int)) for places in (merged, below_top))
            counts = np.ones(len(merged))
        self.predictors, self.family = predictors.take(first[merged]), family
        if centring:
            centring.centre(self.predictors.matrix)
        self.counts, self._size = counts, totals.shape[1]
        self.categories = self._size - 1 - below_top
        self.coded = family.coded(self.categories, self._size)
        self._plain = sum(len(part.columns) for part in parts)
        self._penalised = len(self.predictors.matrix) - self._plain
        self.varying: list[Varying] = []
        groups, start = iter(self.predictors.groups), 0
        for part in parts:
            if part.effects_shape:
                where = slice(start, start := start + int(np.prod(part.effects_shape)))
                rows = None if part.penalised else next(groups)
                members = membership_matrix(rows) if rows else self.predictors.matrix[self._plain :][where].T
                self.varying.append(Varying(part, where, members, rows))
        self._groups = [(term.where, term.rows.width) for term in self.varying if term.rows]
        self._all_single = bool((self.counts == 1).all())
        self._scatters: dict[tuple[int, Any], Any] = {}

    def __len__(self) -> int:
        return len(self.counts)

    def evaluate(
        self, common: Floats, effects: Floats | None, value: bool, gradient: bool, rough: bool = False
    ) -> tuple[Any, Any, Any]:
        """The log likelihood and its gradients for ``common`` and ``effects``; zero for what isn't asked.

        ``rough`` works in single precision. It may steer a proposal but never decides on one.
        """
        rows = self._rough if rough else _Rows(self.predictors, self.coded, self.counts)
        slopes, cuts, by_group = self._split(common, effects, rows.counts.dtype)
        total: Any = 0.0
        by_slope: Any = 0.0
        by_cut: Any = 0.0
        by_effect: list[Floats] = []
        for predictors, coded, counts in self._tiles(rows, len(slopes), bool(by_group)):
            eta = linear_predictor(predictors, slopes, by_group, axis=1)
            if value and self._all_single:
                total = total - self.family.total_surprise(eta, cuts, coded)
            elif value:
                total = total - self.family.surprise(eta, cuts, coded) @ counts
            if gradient:
                score, own = self.family.score(eta, cuts, coded, None if self._all_single else counts)
                by_slope = by_slope + score @ predictors.matrix.T
                by_cut = by_cut + own if cuts.size else own
                if by_group:
                    by_effect = [
                        (self._scatter(len(score), score.dtype) @ score.ravel()).reshape(len(score), -1)
                    ]
        if not gradient:
            return total, 0.0, 0.0
        by_common, by_penalised = by_slope[:, : self._plain], by_slope[:, self._plain :]
        return (
            total,
            np.hstack([by_common, by_cut]) if cuts.size else by_common,
            0.0
            if effects is None
            else np.concatenate([by_penalised, *by_effect], axis=1, dtype=effects.dtype),
        )

    def eta(self, common: Floats, effects: Floats | None) -> Floats:
        """The linear predictor, points by rows."""
        slopes, _, by_group = self._split(common, effects, np.dtype(float))
        return linear_predictor(self.predictors, slopes, by_group, axis=1)

    def cuts(self, common: Floats) -> Floats:
        """The thresholds, points by thresholds."""
        return common[:, self._plain :]

    def information(self, common: Floats) -> Floats:
        """The expected curvature for what is common, at one point and without effects."""
        total, eta, cuts = np.zeros((len(common),) * 2), self.eta(common[None], None), self.cuts(common[None])
        plain, rest = slice(self._plain), slice(self._plain, None)
        for rows in slices(len(self), 4096):
            matrix, counts = self.predictors.matrix[plain, rows], self.counts[rows]
            scaled = matrix * np.sqrt(counts * self.family.information(eta[:, rows], cuts)[0])
            among = self.family.cut_information(eta[:, rows], cuts) * counts[:, None, None]
            total[plain, plain] += scaled @ scaled.T
            total[plain, rest] -= matrix @ among.sum(axis=2)
            total[rest, rest] += among.sum(axis=0)
        total[rest, plain] = total[plain, rest].T
        return total

    def leverage(self, eta: Floats, cuts: Floats) -> Floats:
        """How far each common parameter acts as a move in each row's ``eta``: those by rows."""
        shares = [
            self.family.cut_information(eta[:, rows], cuts).sum(axis=2) for rows in slices(len(self), 4096)
        ]
        by_cut = np.vstack(shares).T
        return np.vstack([self.predictors.matrix[: self._plain], -by_cut / (by_cut.sum(axis=0) + 1e-300)])

    @property
    def extremes(self) -> Floats:
        """1 for a row in the highest category, -1 for one in the lowest, and otherwise 0."""
        return (self.categories == self._size - 1).astype(float) - (self.categories == 0)

    def resolution(self) -> Mapping[str, Resolution]:
        """For the SD of each varying effect, a typical standard error of one, and how finely the SD shows."""
        rates = (np.bincount(self.categories, self.counts, self._size) + 1) / (self.counts.sum() + self._size)
        each, found = (1 - (rates**3).sum()) / 3, {}
        for part, _, members, rows in self.varying:
            if rows:
                values = [1.0] if rows.values is None else list(rows.values)
                sizes = [np.bincount(rows.codes, self.counts * one**2, rows.size) for one in values]
            else:
                sizes = [np.abs(np.linalg.eigvalsh((members.T * self.counts) @ members))]
            for name, size in zip(part.scales, sizes, strict=True):
                information = size * each + 1e-12
                typical = (information**2).sum() / information.sum()
                found[name] = Resolution(typical**-0.5, 0.2 * (2 * typical / information.sum()) ** 0.25)
        return found

    def _split(
        self, common: Floats, effects: Floats | None, dtype: np.dtype[Any]
    ) -> tuple[Floats, Floats, list[Floats]]:
        """The slopes of the whole matrix, the thresholds, and each group term's effects, points, groups."""
        common = common.astype(dtype, copy=False)
        slopes, cuts = common[:, : self._plain], common[:, self._plain :]
        if effects is None:
            return np.pad(slopes, [(0, 0), (0, self._penalised)]) if self._penalised else slopes, cuts, []
        effects = effects.astype(dtype, copy=False)
        if self._penalised:
            slopes = np.concatenate([slopes, effects[:, : self._penalised]], axis=1)
        by_group = [
            effects[:, where].reshape(len(effects), width, -1).swapaxes(0, 1) for where, width in self._groups
        ]
        return slopes, cuts, by_group

    def _tiles(self, rows: _Rows, points: int, grouped: bool) -> list[_Rows]:
        if grouped or len(self) <= (step := max(_CELLS_IN_CACHE // max(points, 8), 128)):
            return [rows]
        return [
            _Rows(rows.predictors.take(s), rows.coded[s], rows.counts[s]) for s in slices(len(self), step)
        ]

    def _scatter(self, points: int, dtype: np.dtype[Any]) -> Any:
        # One block for each point makes a single sparse product serve the whole batch.
        if (points, dtype) not in self._scatters:
            one = sparse.hstack(
                [term.members for term in self.varying if term.rows], format="csr", dtype=dtype
            )
            self._scatters[points, dtype] = sparse.block_diag([one.T] * points, format="csr")
        return self._scatters[points, dtype]

    @cached_property
    def _rough(self) -> _Rows:
        return _Rows(self.predictors.in_single_precision(), single(self.coded), single(self.counts))


def membership_matrix(group: GroupRows) -> sparse.csr_array:
    """Rows by effects: what each effect of each group is multiplied by."""
    size = len(group.codes)
    values = np.ones((1, size)) if group.values is None else group.values
    columns = (group.codes + group.size * np.arange(group.width)[:, None]).astype(np.int32)
    rows = np.tile(np.arange(size, dtype=np.int32), group.width)
    matrix = sparse.csr_array((values.ravel(), (rows, columns.ravel())), (size, group.width * group.size))
    matrix.eliminate_zeros()
    return matrix
