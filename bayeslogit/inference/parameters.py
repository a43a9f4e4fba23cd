"""All parameters but the group effects: their map from unconstrained space, and their log prior."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.bounds import Bounds, selector
from bayeslogit.model.linear import spread_over_steps
from bayeslogit.priors.distributions import SCALAR_FAMILIES
from bayeslogit.priors.matching import Assignment


class Point(NamedTuple):
    """A batch of constrained values. ``scales`` has each group term's sd, or a root of its covariance."""

    free: Floats
    scalars: Floats
    simplexes: list[Floats]
    roots: list[Floats]
    slopes: Floats
    scales: list[Floats]


class Parameters:
    """The vector runs: coefficients, standard deviations, simplexes, correlations.

    ``widths`` is the number of effects in each group term, and ``resolution`` is `Bounds`' for each of their
    standard deviations. Points run along the first axis.
    """

    def __init__(
        self,
        priors: Sequence[Assignment],
        widths: Sequence[int],
        resolution: Sequence[tuple[float, float]] = (),
    ) -> None:
        self.priors, self.widths, self.resolution = tuple(priors), tuple(widths), resolution
        self.scalar_priors = [p for p in priors if p.target.class_ in ("Intercept", "b", "sd")]
        laws = [p.distribution for p in self.scalar_priors]
        self.n_scalars = len(laws)
        self.n_coefficients = self.n_scalars - sum(widths)
        self._families = []
        for name, family in SCALAR_FAMILIES.items():
            if (where := selector([law.name == name for law in laws])) is not None:
                arguments = np.array([law.parameters for law in laws if law.name == name], dtype=float)
                self._families.append((family, where, tuple(arguments.T.copy())))

        self.bounds = Bounds(
            self.scalar_priors, np.array([*[(np.nan, np.nan)] * self.n_coefficients, *resolution])
        )
        self.bounded = self.bounds.bounded

        self.size = self.n_scalars
        self._simplexes: list[tuple[slice, Floats]] = []
        self._correlations: list[tuple[slice, int, float]] = []
        for item in priors[self.n_scalars :]:
            size, given = item.target.size, item.distribution.parameters
            free = size - 1 if item.target.class_ == "simo" else size * (size - 1) // 2
            where = slice(self.size, self.size + free)
            self.size += free
            if item.target.class_ == "simo":
                self._simplexes.append((where, np.zeros(size) + given))
            else:
                self._correlations.append((where, size, given[0]))
        self._below = {size: np.tril_indices(size, -1) for size in widths}
        self._sd_starts = (self.n_coefficients + np.cumsum([0, *widths]))[:-1].tolist()
        self.is_spread = np.zeros(self.size, dtype=bool)
        self.is_spread[self.n_coefficients : self.n_scalars] = True
        for where, _, _ in self._correlations:
            self.is_spread[where] = True
        self.is_transformed = np.concatenate([self.bounded, np.ones(self.size - self.n_scalars, dtype=bool)])

    def constrain(self, free: Floats) -> Point:
        """The values that unconstrained points stand for."""
        scalars = self.bounds.constrain(free[:, : self.n_scalars])
        simplexes = [_simplex(free[:, where]) for where, _ in self._simplexes]
        roots = [self._correlation_root(free[:, where], size) for where, size, _ in self._correlations]
        remaining = iter(roots)
        scales = [
            scalars[:, start : start + 1]
            if width == 1
            else scalars[:, start : start + width, None] * next(remaining)
            for start, width in zip(self._sd_starts, self.widths, strict=True)
        ]
        slopes = spread_over_steps(scalars[:, : self.n_coefficients], simplexes)
        return Point(free, scalars, simplexes, roots, slopes, scales)

    def start(self) -> Floats:
        """A point with no effects, apart from those whose prior could hold a mode of its own at its
        centre.
        """
        free = np.zeros(self.size)
        for index, item in enumerate(self.scalar_priors):
            centre = item.distribution.centre if item.distribution.convexity else 0.0
            modest = min(0.5 / item.target.unit, item.distribution.spread)
            free[index] = self.bounds.unconstrained(index, centre if index < self.n_coefficients else modest)
        return free

    def log_prior(self, point: Point) -> Floats:
        """The log prior in unconstrained space, up to a constant."""
        total = np.zeros(len(point.free))
        for family, where, arguments in self._families:
            total += family.log_density(point.scalars[:, where], *arguments).sum(axis=1)
        total += self.bounds.log_jacobian(point.free)
        for (_, alpha), simplex in zip(self._simplexes, point.simplexes, strict=True):
            total += np.log(simplex) @ alpha
        for (where, size, eta), root in zip(self._correlations, point.roots, strict=True):
            total += (size + 2 * eta - 1) * np.log(np.einsum("bii->bi", root)).sum(axis=1)
            total += np.logaddexp(point.free[:, where], -point.free[:, where]).sum(axis=1)
        return total

    def gradient(self, point: Point, by_slope: Floats, by_scale: Sequence[Floats] = ()) -> Floats:
        """The gradient in unconstrained space of the log prior plus a function with the given gradients."""
        result = np.zeros(point.free.shape)
        for family, where, arguments in self._families:
            result[:, where] = family.gradient(point.scalars[:, where], *arguments)
        plain = start = self.n_coefficients - len(self._simplexes)
        result[:, :plain] += by_slope[:, :plain]
        for index, ((where, alpha), simplex) in enumerate(zip(self._simplexes, point.simplexes, strict=True)):
            by_step = by_slope[:, start : start + len(alpha)] * len(alpha) * simplex
            start += len(alpha)
            result[:, plain + index] += by_step.sum(axis=1)
            by_log_share = by_step * point.scalars[:, [plain + index]] + alpha
            result[:, where] = (by_log_share - simplex * by_log_share.sum(axis=1, keepdims=True))[:, :-1]
        correlated = zip(self._correlations, point.roots, strict=True)
        for start, width, given in zip(self._sd_starts, self.widths, by_scale, strict=False):
            if width == 1:
                result[:, start] += given
                continue
            (where, _, eta), root = next(correlated)
            result[:, start : start + width] += (given * root).sum(axis=2)
            by_root = given * point.scalars[:, start : start + width, None]
            along = (by_root * root).sum(axis=2, keepdims=True) + (width + 2 * eta - 1)
            by_row = (by_root - along * root) * np.einsum("bii->bi", root)[:, :, None]
            free = point.free[:, where]
            result[:, where] = by_row[:, *self._below[width]] * np.cosh(free) + np.tanh(free)
        self.bounds.pull_back(point.free, result)
        return result

    def curvature(self, free: Floats, information: Floats) -> Floats:
        """A positive definite stand-in for the curvature at one point, given that for the slopes."""
        count = len(information)
        point = self.constrain(np.tile(free, (count + 1, 1)))
        pulled = self.gradient(point, np.eye(count + 1, count)) if self.is_transformed.any() else None
        jacobian = np.eye(count) if pulled is None else pulled[:-1] - pulled[-1]
        diagonal = self.is_transformed.astype(float)
        stretch = self.constrain(free[None] + 1e-6).scalars[0] - point.scalars[0]
        for index, item in enumerate(self.scalar_priors):
            law = item.distribution
            if law.name in SCALAR_FAMILIES:
                # The slope of the chord to the centre is positive even in a heavy tail or at a cusp.
                distance = np.float64(max(abs(point.scalars[0, index] - law.centre), 0.1 * law.spread))
                chord = -SCALAR_FAMILIES[law.name].gradient(law.centre + distance, *law.parameters) / distance
                diagonal[index] += max(float(chord), 0) * (
                    (stretch[index] / 1e-6) ** 2 if self.bounded[index] else 1
                )
        for where, alpha in self._simplexes:
            diagonal[where] = max(alpha.mean(), 1)
        return jacobian.T @ information @ jacobian + np.diag(diagonal)

    def shortened(self, free: Floats, step: Floats, most: float) -> float:
        """The share of a step to take, so that no transformed parameter changes beyond recognition."""
        allowed = most * np.where(np.arange(self.size) < self.n_scalars, np.maximum(free / 2, 1), 1)
        return 1 / max(1, np.abs(step / allowed)[self.is_transformed].max(initial=0))

    def _correlation_root(self, free: Floats, size: int) -> Floats:
        # Each row is a direction. sinh gives light tails, and for two effects the correlation is tanh.
        rows = np.zeros((len(free), size, size)) + np.eye(size)
        rows[:, *self._below[size]] = np.sinh(free)
        return rows / np.sqrt((rows**2).sum(axis=2, keepdims=True))


def _simplex(free: Floats) -> Floats:
    shares = np.ones((len(free), free.shape[1] + 1))
    shares[:, :-1] = np.exp(free)
    return shares / shares.sum(axis=1, keepdims=True)
