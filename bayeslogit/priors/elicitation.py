"""Priors from ranges that people can judge."""

import math

from scipy.special import logit, ndtri

from bayeslogit.arguments import finite_number, proportion
from bayeslogit.errors import BayesLogitError
from bayeslogit.priors.stated import Prior, prior


def prior_from_rate(low: float, high: float, mass: float = 0.95) -> Prior:
    """The intercept prior that puts ``mass`` on rates from ``low`` to ``high``, under the logit link.

    The rate is that of someone at average predictors, which can be far from the overall rate.

    >>> bl.prior_from_rate(0.10, 0.40)
    prior('normal(-1.30134, 0.45709)', class_='Intercept')
    """
    low, high = proportion("low", low), proportion("high", high)
    return prior(_normal_between(logit(low), logit(high), mass), class_="Intercept")


def prior_from_odds_ratio(low: float, high: float, coef: str | None = None, mass: float = 0.95) -> Prior:
    """The slope prior that puts ``mass`` on odds ratios from ``low`` to ``high``.

    The odds ratio is for one unit of the term: one standard deviation under ``scale()``.

    >>> bl.prior_from_odds_ratio(0.5, 2)
    prior('normal(0, 0.353653)', class_='b')
    """
    if min(finite_number("low", low), finite_number("high", high)) <= 0:
        raise BayesLogitError(f"Odds ratios are above zero, and 1 means no difference; got {low} and {high}.")
    return prior(_normal_between(math.log(low), math.log(high), mass), coef=coef)


def _normal_between(low: float, high: float, mass: float) -> str:
    if low >= high:
        raise BayesLogitError("low must be below high.")
    sigma = (high - low) / (2 * ndtri((1 + proportion("mass", mass)) / 2))
    return f"normal({round((low + high) / 2, 12) + 0.0:.6g}, {sigma:.6g})"
