"""Links: the chance of a yes, and its log probability, given the linear predictor."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.arrays import Floats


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

    def information(self, eta: Floats) -> Floats:
        """The expected curvature of one trial's log probability."""
        return -self.score(eta, 1.0) * self.score(eta, -1.0)


class _Logit(Link):
    # These are the inner loops of every fit, so they work in place and avoid SciPy's slower expit.
    def probability(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            result = np.negative(eta)
            np.exp(result, out=result)
        result += 1
        return np.reciprocal(result, out=result)

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        against = eta * -sign
        if not against.max() < 700:
            return np.logaddexp(0, against)
        return np.log1p(np.exp(against, out=against), out=against)

    def score(self, eta: Floats, sign: Any) -> Floats:
        result = eta * 0.5
        np.subtract(sign, np.tanh(result, out=result), out=result)
        result *= 0.5
        return result

    def information(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2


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


class _Cloglog(Link):
    def probability(self, eta: Floats) -> Floats:
        return -np.expm1(-np.exp(np.minimum(eta, 80)))

    def surprise(self, eta: Floats, sign: Any) -> Floats:
        hazard = np.exp(np.clip(eta, -80, 700))
        return np.where(sign > 0, np.maximum(-80 - eta, 0) - np.log(-np.expm1(-hazard)), hazard)

    def score(self, eta: Floats, sign: Any) -> Floats:
        hazard = np.exp(np.clip(eta, -80, 80))
        return np.where(sign > 0, hazard * np.exp(-hazard) / -np.expm1(-hazard), -hazard)


LINKS: dict[str, Link] = {"logit": _Logit(), "probit": _Probit(), "cloglog": _Cloglog()}
OFFERED = ("logit", "probit", "cloglog")
