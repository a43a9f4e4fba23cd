"""Whether one slope serves every threshold of an ordered outcome.

At each threshold, a row's residual is whether it is above, less its chance of that. The part that a change
in the linear predictor would explain is taken out, so no missing term, smooth or group effect can trip it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, rel_entr

from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.checks.patterns import LEAST_VARIANCE, Patterns
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.fitting.pooling import first_version
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model
from bayeslogit.predictions.prediction import Request

_DRAWS = 100
_MOST_COUNTED_CELLS = 20
# A deviance runs this far above its chi-squared where only one or two are expected.
_SMALL_COUNT_EXCESS = 1.15


class Departure(NamedTuple):
    """A chi-squared test. ``shape`` is the kind of term, if any, that the event alone would need."""

    statistic: float
    freedom: float
    shape: str = ""

    def p_value(self, inflation: float = 1) -> float:
        """Given how many times over the rows count their information."""
        return float(chdtrc(self.freedom, self.statistic / inflation))


class Threshold:
    """The tests at one threshold. Each gives nothing where too few people are near it."""

    def __init__(
        self, model: Model, seen: Floats, expected: Floats, residual: Floats, variance: Floats
    ) -> None:
        self.model, self.seen, self.expected, self.variance = model, seen, expected, variance
        self.residual = residual - variance * residual.sum() / variance.sum()
        if model.formula.is_survey:
            # The design effect is allowed for later, but not how it differs from row to row.
            weights = model.response.weights
            self.variance = variance * weights * variance.sum() / (weights @ variance)
        self.patterns = Patterns(model, variance)

    def along(self, name: str) -> Iterator[Departure]:
        """One predictor: its levels, or a trend and a bend."""
        if name not in self.patterns.discrete and (trend := self.patterns.trend(name)):
            (values,) = trend.basis
            yield Departure(float((values @ self.residual) ** 2 / (values**2 @ self.variance)), 1)
        yield from self.within(self.bands(name, 5), "" if name in self.patterns.discrete else "curve")

    def crossing(self, *names: str) -> Iterator[Departure]:
        """Several predictors together."""
        codes = number_rows([self.bands(name, 3) for name in names], len(self.variance))[0]
        return self.within(codes, "pair")

    def bands(self, name: str, count: int) -> Ints:
        """A factor's levels, or a number in bands that hold alike information."""
        if name in self.patterns.discrete:
            return self.patterns.codes(name)
        return ((self.patterns.ranks(name) + 0.5) * count).astype(np.intp)

    def within(self, codes: Ints, shape: str) -> Iterator[Departure]:
        """Any cells. Where some are too thin for residuals, the counts themselves are tested too."""
        tested = 0
        if pattern := self.patterns.cells(codes):
            each = (pattern.basis @ self.residual) ** 2 / (pattern.basis**2 @ self.variance)
            yield Departure(float(each.sum()), (tested := len(each)) - 1, shape)
        people, seen, expected = (
            np.bincount(codes, v) for v in (self.model.people, self.seen, self.expected)
        )
        if max(tested, 1) < (cells := int((people > 0).sum())) <= _MOST_COUNTED_CELLS:
            pairs = np.maximum([[seen, people - seen], [expected, people - expected]], 1e-9)
            yield Departure(float(2 * rel_entr(*pairs).sum() / _SMALL_COUNT_EXCESS), cells - 1, shape)

    def among(self, grouping: Grouping) -> Iterator[Departure]:
        """Whether people in one group share their residuals, as under a rater who avoids both ends.

        Small groups count too, since only products of two people's residuals are added up.
        """
        groups, each = grouping.codes(self.model.data), 1 / np.maximum(self.model.people, 1)
        totals = np.bincount(groups, self.variance)
        if totals @ totals - self.variance**2 @ each >= 2 * LEAST_VARIANCE:
            products = (np.bincount(groups, self.residual) ** 2).sum() - self.residual**2 @ each
            scale = totals.sum() / (totals @ totals)  # Satterthwaite's match to a chi-squared
            statistic = float((products + self.variance @ each) * scale)
            yield Departure(max(statistic, 0.0), float(totals.sum() * scale))


@once_per_fit
def thresholds_of(fit: Fit) -> list[Threshold]:
    """An ordered fit's, from the lowest up; none if it has only one."""
    model, family, counts = fit.model, fit.family, fit.model.response.counts
    if counts.shape[1] < 3:
        return []
    prediction = Request(own := first_version(fit), ndraws=min(_DRAWS, len(own.draws))).on()
    cuts, seen = prediction.request.cuts, 1 - np.cumsum(counts, axis=1)[:, :-1].T

    def moments(rows: slice) -> Floats:
        eta = prediction.eta(rows)
        above, density = family.exceeding(eta, cuts), np.exp(family.curve.log_density(cuts.T[:, None] - eta))
        score = family.score(eta.T, cuts, counts[rows], None)[0].T
        follows = density / (family.information(eta.T, cuts).T + 1e-300)
        residual = seen[:, rows, None] - above - follows * score
        variance = np.maximum((above * (1 - above) - follows * density).mean(axis=2), 1e-12)
        return np.array([seen[:, rows], above.mean(axis=2), residual.mean(axis=2), variance]).T

    return [Threshold(model, *one) for one in prediction.stacked(moments).transpose(1, 2, 0) * model.people]
