"""Links: the chance of a yes, and its log probability, given the linear predictor."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.arrays import Floats

# One logarithm of a product of this many stands for as many logarithms.
_FACTORS = 16
# Log-odds past which adding one to the odds changes no digit.
_CERTAIN = 40


class Link(ABC):
    """In each method ``sign`` is 1 for a success and -1 for a failure, and broadcasts against ``eta``."""

    @abstractmethod
    def probability(self, eta: Floats) -> Floats:
        """The chance of success."""

    @abstractmethod
    def surprise(self, eta: Floats, sign: Any) -> Floats:
        """Minus the log probability of the outcome."""

    @abstractmethod
    def score(self, eta: Floats, sign: Any) -> Floats:
        """The derivative of the log probability of the outcome."""

    @abstractmethod
    def log_density(self, eta: Floats) -> Floats:
        """The log of the slope of `probability`."""

    @abstractmethod
    def surprise_between(self, low: Floats, high: Floats) -> Floats:
        """Minus the log of `probability`'s rise from ``low`` to ``high``."""

    def scores_between(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The derivatives of the log of that rise."""
        surprise = self.surprise_between(low, high)
        return -np.exp(self.log_density(low) + surprise), np.exp(self.log_density(high) + surprise)

    def total_surprise(self, eta: Floats, sign: Any) -> Floats:
        """Its sum over rows, for points by rows."""
        return self.surprise(eta, sign).sum(axis=1)

    def information(self, eta: Floats) -> Floats:
        """The expected curvature of one trial's log probability."""
        return -self.score(eta, 1.0) * self.score(eta, -1.0)


def _odds_against(eta: Floats, sign: Any) -> tuple[Floats, Floats | None]:
    """The odds against each outcome, capped so that products stay finite, and any log-odds past the cap."""
    logs, excess = eta * -sign, None
    if not logs.max() < _CERTAIN:
        excess = np.maximum(logs - _CERTAIN, 0)
        np.clip(logs, -_CERTAIN, _CERTAIN, out=logs)
    return np.exp(logs, out=logs), excess


class _Logit(Link):
    # These are the inner loops of every fit, so they work in place and avoid SciPy's slower expit.
    def probability(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            result = np.negative(eta)
            np.exp(result, out=result)
        result += 1
        return np.divide(1, result, out=result)

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        odds, excess = _odds_against(eta, sign)
        # log1p takes three times as long, for digits beyond the sixteenth decimal.
        odds += 1
        np.log(odds, out=odds)
        return odds if excess is None else odds + excess

    def total_surprise(self, eta: Floats, sign: Any) -> Floats:
        (odds, excess), whole = _odds_against(eta, sign), eta.shape[1] // _FACTORS * _FACTORS
        odds += 1
        products = odds[:, :whole].reshape(len(eta), _FACTORS, -1).prod(axis=1)
        total = np.log(products).sum(axis=1) + np.log(odds[:, whole:].prod(axis=1))
        return total if excess is None else total + excess.sum(axis=1)

    def score(self, eta: Floats, sign: Any) -> Floats:
        result = eta * sign
        with np.errstate(over="ignore"):
            np.exp(result, out=result)
        result += 1
        return np.divide(sign, result, out=result)

    def information(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    def log_density(self, eta: Floats) -> Floats:
        return -np.abs(eta) - 2 * np.log1p(np.exp(-np.abs(eta)))

    # The rise is P(high) * (1 - P(low)) * (1 - exp(low - high)).
    def surprise_between(self, low: Floats, high: Floats) -> Floats:
        if not max(float(low.max()), -float(high.min())) < 300:
            return np.logaddexp(0, low) + np.logaddexp(0, -high) - np.log(-np.expm1(low - high))
        # exp is many times slower where it underflows.
        odds, against, gap = (
            np.exp(np.maximum(low, -80)),
            np.exp(np.maximum(-high, -80)),
            np.maximum(low - high, -80),
        )
        return np.log((1 + odds) * (1 + against) / -np.expm1(gap))

    def scores_between(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        gap = 1 / np.expm1(np.minimum(high - low, 80))
        return self.score(low, -1.0) - gap, self.score(high, 1.0) + gap


class _Probit(Link):
    def probability(self, eta: Floats) -> Floats:
        return special.ndtr(eta)

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        towards = eta * sign
        return -(np.log(special.ndtr(towards)) if towards.min() > -30 else special.log_ndtr(towards))

    def score(self, eta: Floats, sign: Any) -> Floats:
        towards = eta * sign
        if towards.min() > -10:
            return np.exp(-0.5 * towards**2) / special.ndtr(towards) * (sign * (2 * np.pi) ** -0.5)
        return sign * (2 / np.pi) ** 0.5 / special.erfcx(towards * -(0.5**0.5))

    def log_density(self, eta: Floats) -> Floats:
        return -0.5 * eta**2 - 0.9189385332046727

    def surprise_between(self, low: Floats, high: Floats) -> Floats:
        # The lower tail keeps its precision, so a range in the upper one is mirrored.
        low, high = np.minimum(low, -high), np.minimum(high, -low)
        if high.min() > -10:
            return -np.log(special.ndtr(high) - special.ndtr(low))
        top = special.log_ndtr(high)
        return -top - np.log(-np.expm1(special.log_ndtr(low) - top))


class _Cloglog(Link):
    def probability(self, eta: Floats) -> Floats:
        return -np.expm1(-np.exp(np.minimum(eta, 80)))

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        hazard = np.exp(np.clip(eta, -80, 700))
        return np.where(sign > 0, np.maximum(-80 - eta, 0) - np.log(-np.expm1(-hazard)), hazard)

    def score(self, eta: Floats, sign: Any) -> Floats:
        hazard = np.exp(np.clip(eta, -80, 80))
        return np.where(sign > 0, hazard * np.exp(-hazard) / -np.expm1(-hazard), -hazard)

    def log_density(self, eta: Floats) -> Floats:
        return eta - np.exp(np.clip(eta, -80, 80))

    def surprise_between(self, low: Floats, high: Floats) -> Floats:
        hazard = np.exp(np.clip(low, -81, 79))
        return hazard - np.log(-np.expm1(hazard - np.exp(np.clip(high, -80, 80))))


class _Mirrored(Link):
    """Another link, with success and failure swapped."""

    def __init__(self, other: Link) -> None:
        self.other = other

    def probability(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(-self.surprise(eta, 1.0))

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        return self.other.surprise(-eta, -sign)

    def score(self, eta: Floats, sign: Any) -> Floats:
        return -self.other.score(-eta, -sign)

    def log_density(self, eta: Floats) -> Floats:
        return self.other.log_density(-eta)

    def surprise_between(self, low: Floats, high: Floats) -> Floats:
        return self.other.surprise_between(-high, -low)


LINKS: dict[str, Link] = {
    "logit": _Logit(),
    "probit": _Probit(),
    "cloglog": _Cloglog(),
    "loglog": _Mirrored(_Cloglog()),
}
# The link for being above a threshold, for each that users can choose.
MIRRORS = {"logit": "logit", "probit": "probit", "cloglog": "loglog"}
OFFERED = tuple(MIRRORS)
