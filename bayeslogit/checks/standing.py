"""Where each person would stand among the rest, to a model that had not seen their outcome."""

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.checks.held_out import HeldOut
from bayeslogit.fitting.fit import Fit
from bayeslogit.predictions.prediction import Request, mean_chances

_OTHERS, _DRAWS = 400, 200
_LARGE_CELL = 0.3


def standings(fit: Fit, found: HeldOut) -> Floats:
    """The share of people whose chance is below each unit's, with that unit left out of all those chances.

    Leaving a case out lowers its own chance and those of people like it. Sorting on the first alone would
    put cases last among their like, and averaging them would let the outcome back in.
    """
    prediction = Request(fit, ndraws=min(_DRAWS, len(fit.draws))).on()
    means, rows = mean_chances(prediction), found.units.rows
    order = np.argsort(means, kind="stable")
    ends = np.cumsum(fit.model.people[order])
    chosen = order[np.searchsorted(ends, (np.arange(_OTHERS) + 0.5) * ends[-1] / _OTHERS)]
    chosen, copies = np.unique(chosen, return_counts=True)
    others = prediction.probability(chosen) - means[chosen, None]
    sign = np.where(found.units.observed.successes == 1, 1, -1)
    shifts = sign * (np.exp(found.left_out) - np.exp(found.in_sample))

    def block(span: slice) -> Floats:
        own = prediction.probability(rows[span]) - means[rows[span], None]
        # Each other chance moves by its regression on this one, over the draws.
        slopes = own @ others.T / np.maximum(np.vecdot(own, own), 1e-300)[:, None]
        lead = means[rows[span], None] - means[chosen] + shifts[span, None] * (1 - slopes)
        return (np.sign(lead.round(12)) + 1) @ copies / (2 * _OTHERS)

    return prediction.stacked(block, len(rows))


def steadied(values: Floats, fit: Fit, found: HeldOut) -> Floats:
    """Equal within any set of alike people that is so large that a near tie would swing the whole result."""
    # Rows with an imputed value are alike only in one version.
    own = np.where(fit.model.known(*fit.model.measures), -1, np.arange(len(fit.model.data)))
    cells, count = fit.model.predictors.distinct_rows(own)[0][found.units.rows], found.units.count
    sizes = np.bincount(cells, count)
    means = np.bincount(cells, count * values) / np.maximum(sizes, 1e-300)
    return np.where(sizes[cells] >= _LARGE_CELL * count.sum(), means[cells], values)
