"""Whether one slope serves every threshold of an ordered outcome.

At each threshold, a row's residual is whether it is above, less its chance of that. The part that a change
in the linear predictor would explain is taken out, so no missing term, smooth or group effect can trip it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayeslogit.arrays import Floats, Ints
from bayeslogit.checks.patterns import LEAST_VARIANCE, Patterns
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.predictions.prediction import Request

_DRAWS = 100


class Departure(NamedTuple):
    """A test that ``names`` act at the threshold with ``below`` categories under it as at the others."""

    names: tuple[str, ...]
    below: int
    statistic: float
    freedom: float

    def p_value(self, inflation: float = 1) -> float:
        """Given how many times over the rows count their information."""
        return float(chdtrc(self.freedom, self.statistic / inflation))


@once_per_fit
def departures(fit: Fit) -> list[Departure]:
    """Each predictor and grouping at each threshold, where enough people are near it."""
    model = fit.model
    if len(model.outcome.categories) < 3:
        return []
    prediction, family, counts = (
        Request(fit, ndraws=min(_DRAWS, len(fit.draws))).on(),
        model.family,
        model.response.counts,
    )
    cuts, seen = prediction.request.cuts, 1 - np.cumsum(counts, axis=1)[:, :-1].T

    def moments(rows: slice) -> Floats:
        eta = prediction.eta(rows)
        above, density = family.exceeding(eta, cuts), np.exp(family.curve.log_density(cuts.T[:, None] - eta))
        score = family.score(eta.T, cuts, counts[rows], None)[0].T
        follows = density / (family.information(eta.T, cuts).T + 1e-300)
        residual, variance = (
            seen[:, rows, None] - above - follows * score,
            above * (1 - above) - follows * density,
        )
        return np.array([residual.mean(axis=2), np.maximum(variance.mean(axis=2), 1e-12)]).T

    residuals, variances = prediction.stacked(moments).T * model.people
    return [
        Departure(names, below, *found)
        for below, (residual, variance) in enumerate(zip(residuals, variances, strict=True), 1)
        for names, found in _tests(Patterns(model, variance), residual)
    ]


def _tests(patterns: Patterns, residual: Floats) -> Iterator[tuple[tuple[str, ...], tuple[float, float]]]:
    model, variance = patterns.model, patterns.variance
    residual = residual - variance * residual.sum() / variance.sum()
    for name in model.measures:
        pattern = patterns.cells(patterns.codes(name)) if name in patterns.discrete else patterns.trend(name)
        if pattern:
            each = (pattern.basis @ residual) ** 2 / (pattern.basis**2 @ variance)
            yield (name,), (float(each.sum()), max(len(each) - 1, 1))
    for grouping in model.design.groupings.values():
        if found := _agreement(grouping.codes(model.data), residual, variance, np.maximum(model.people, 1)):
            yield grouping.factors, found


def _agreement(
    groups: Ints, residual: Floats, variance: Floats, people: Floats
) -> tuple[float, float] | None:
    """Whether people in one group share their residuals, as under a rater who avoids both ends.

    Small groups count too, since only products of two people's residuals are added up.
    """
    totals = np.bincount(groups, variance)
    if totals @ totals - variance**2 @ (1 / people) < 2 * LEAST_VARIANCE:
        return None
    products = (np.bincount(groups, residual) ** 2).sum() - residual**2 @ (1 / people)
    scale = totals.sum() / (totals @ totals)  # Satterthwaite's match to a chi-squared
    return max(float((products + variance @ (1 / people)) * scale), 0.0), float(totals.sum() * scale)
