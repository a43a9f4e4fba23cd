"""The thin-plate regression spline of one number (Wood, 2003), with the penalty on mgcv's scale."""

import numpy as np
from scipy import linalg

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError

# With more distinct values than this, each knot stands for those nearest to it.
_MOST_KNOTS = 240


def learn_spline(x: Floats, people: Floats, k: int, subject: str) -> Floats:
    """Knots by ``k`` columns: the knot, then the height there of the straight part and of each wiggle.

    Every column averages zero over the people. The straight part has an SD of one, the wiggles are
    uncorrelated with it, and their penalty is the sum of their squared coefficients.
    """
    values, places = np.unique(x, return_inverse=True)
    shares = np.bincount(places, people) / people.sum()
    mean = shares @ values
    sd = np.sqrt(shares @ (values - mean) ** 2)
    knots, sizes = _knots(values)
    line, roots = (knots - mean) / sd, np.sqrt(sizes)
    kernel = np.abs(line[:, None] - line) ** 3 * np.outer(roots, roots)
    energies, vectors = np.linalg.eigh(kernel)
    kept = np.sort(np.argsort(-np.abs(energies))[:k])[::-1]
    energies, vectors = energies[kept], vectors[:, kept] if k < len(knots) else np.eye(k)
    if np.abs(energies).min() < 1e-14 * np.abs(energies).max():
        raise BayesLogitError(
            f"The values of {subject} are too unevenly spread for a curve: most are crowded together, and "
            f"they run from {values[0]:g} to {values[-1]:g}. Look for a typing error, or take the logarithm."
        )
    # A curve that is straight beyond its knots has no part along the constant or the line.
    allowed = vectors @ linalg.rq(np.array([line * roots, roots]) @ vectors)[1][:-2].T
    heights, penalty = kernel @ allowed / roots[:, None], allowed.T @ kernel @ allowed
    seen = at_values(np.column_stack([knots, line, heights]), values)
    sizes = np.sqrt(shares @ seen[:, 1:] ** 2)
    heights, wiggles, penalty = heights / sizes, seen[:, 1:] / sizes, penalty / np.outer(sizes, sizes)
    # mgcv sets the penalty's 1-norm to the square of the largest row sum, so brms's prior on sds assumes it.
    largest = (np.abs(wiggles).sum(axis=1) + 1 + np.abs(seen[:, 0])).max()
    stiffness, shapes = np.linalg.eigh(penalty * largest**2 / np.linalg.norm(penalty, 1))
    heights = heights - shares @ wiggles - np.outer(line, shares * seen[:, 0] @ wiggles)
    shapes = heights @ shapes / np.sqrt(np.maximum(stiffness, 1e-15 * stiffness[-1]))
    return np.column_stack([knots, line, shapes * np.where(shapes[-1] < 0, -1, 1)])


def _knots(values: Floats) -> tuple[Floats, Floats]:
    """Some of the sorted distinct values, even by rank and by size, and how many each stands for."""
    if len(values) <= _MOST_KNOTS:
        return values, np.ones(len(values))
    by_rank = np.linspace(0, len(values) - 1, 2 * _MOST_KNOTS // 3).round().astype(int)
    by_size = np.searchsorted(values, np.linspace(values[0], values[-1], _MOST_KNOTS // 3)[:-1])
    knots = values[np.union1d(by_rank, by_size)]
    return knots, np.bincount(np.searchsorted((knots[1:] + knots[:-1]) / 2, values)).astype(float)


def at_values(spline: Floats, x: Floats) -> Floats:
    """Rows by columns. Each is a natural cubic spline, so it goes on straight beyond the knots."""
    from scipy.interpolate import CubicSpline

    knots = spline[:, 0]
    curves, inside = CubicSpline(knots, spline[:, 1:], bc_type="natural"), np.clip(x, knots[0], knots[-1])
    heights = curves(inside)
    if (beyond := x != inside).any():
        heights[beyond] += curves(inside[beyond], 1) * (x - inside)[beyond, None]
    return heights
