"""Sums of many people's probabilities under every draw, without a pass over rows by draws.

With many rows the posterior is narrow, and such a sum is all but quadratic in the slopes.
"""

import numpy as np

from bayeslogit.arrays import Floats, Ints, slices
from bayeslogit.families.links import Link

FEWEST_ROWS, FEWEST_DRAWS = 4000, 400
_CHECKED = 12
# In posterior SDs.
_LARGEST_ERROR = 0.02
_NUDGE = 1e-5


def quadratic_totals(link: Link, matrix: Floats, offset: Floats, weights: Floats, slopes: Floats) -> Floats:
    """Each draw's weighted sum, from its first two derivatives at the mean of the slopes."""
    mean = slopes.mean(axis=1)
    moves, eta = slopes - mean[:, None], mean @ matrix + offset
    chance, next_chance = link.probability(eta), link.probability(eta + _NUDGE)
    rise, further = chance * link.score(eta, 1.0), next_chance * link.score(eta + _NUDGE, 1.0)
    bends, curvature = weights * (further - rise) / _NUDGE, np.zeros((len(matrix),) * 2)
    for rows in slices(len(eta), 4096):
        curvature += (matrix[:, rows] * bends[rows]) @ matrix[:, rows].T
    return (
        chance @ weights + (matrix @ (weights * rise)) @ moves + np.vecdot(moves.T, moves.T @ curvature) / 2
    )


def draws_to_check(slopes: Floats) -> Ints:
    """Those furthest from the mean, where a quadratic errs most."""
    scores = (slopes - slopes.mean(axis=1, keepdims=True)) / (slopes.std(axis=1, keepdims=True) + 1e-300)
    return np.argsort(-np.square(scores).sum(axis=0))[:_CHECKED]


def is_close(totals: Floats, checked: Ints, exact: Floats) -> bool:
    """Whether scenarios by draws, and the gaps from each scenario to the next, match some exact draws."""
    errors = totals[:, checked] - exact
    pairs = [(totals, errors), (np.diff(totals, axis=0), np.diff(errors, axis=0))]
    return all(
        (np.abs(own).max(axis=1, initial=0) <= _LARGEST_ERROR * whole.std(axis=1) + 1e-9).all()
        for whole, own in pairs
    )
