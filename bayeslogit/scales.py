"""Moving between probabilities, odds and log-odds."""

from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayeslogit.errors import BayesLogitError


def plogis(log_odds: Any) -> Any:
    """Turn log-odds into a probability.

    >>> float(bl.plogis(0))
    0.5
    """
    return expit(_numbers("log_odds", log_odds))


def qlogis(probability: Any) -> Any:
    """Turn a probability into log-odds.

    >>> float(bl.qlogis(0.3).round(2))
    -0.85
    """
    return logit(_probabilities("probability", probability))


def odds(probability: Any) -> Any:
    """Turn a probability into odds.

    >>> float(bl.odds(0.75))
    3.0
    """
    probability = _probabilities("probability", probability)
    with np.errstate(divide="ignore"):
        return np.divide(probability, 1 - probability)


def apply_odds_ratio(odds_ratio: Any, baseline: Any) -> Any:
    """The probability that an odds ratio leads to from a baseline probability.

    >>> float(bl.apply_odds_ratio(3, 0.30).round(4))
    0.5625
    """
    odds_ratio = _numbers("odds_ratio", odds_ratio)
    if np.any(odds_ratio < 0):
        raise BayesLogitError("odds_ratio can't be negative. For a coefficient in log-odds, pass exp(b).")
    with np.errstate(divide="ignore"):
        return expit(logit(_probabilities("baseline", baseline)) + np.log(odds_ratio))


def _numbers(name: str, values: Any) -> Any:
    try:
        return values.astype(float) if hasattr(values, "astype") else np.asarray(values, dtype=float)
    except TypeError, ValueError:
        raise BayesLogitError(f"{name} must be a number or an array of numbers.") from None


def _probabilities(name: str, values: Any) -> Any:
    values = _numbers(name, values)
    flat = np.ravel(values)
    if len(outside := flat[(flat < 0) | (flat > 1)]):
        raise BayesLogitError(f"{name} must be from 0 to 1, not {outside[0]:g}. Write 30% as 0.30.")
    return values
