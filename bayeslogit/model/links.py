"""Families and links: the probability and the likelihood of a row, given its linear predictor."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayeslogit.arguments import one_of
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError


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


@dataclass(frozen=True, repr=False)
class Family:
    """The kind of outcome and its link. Make it with `bernoulli` or `binomial`."""

    name: str
    link: str

    def __repr__(self) -> str:
        return f"{self.name}(link={self.link!r})"


def bernoulli(link: str = "logit") -> Family:
    """One yes or no in each row. ``link`` is ``"logit"``, ``"probit"`` or ``"cloglog"``.

    >>> bl.bernoulli("probit")
    bernoulli(link='probit')
    """
    return Family("bernoulli", one_of("link", link, LINKS))


def binomial(link: str = "logit") -> Family:
    """A count of successes in each row, written ``successes | trials(n)``.

    >>> bl.binomial()
    binomial(link='logit')
    """
    return Family("binomial", one_of("link", link, LINKS))


BERNOULLI = bernoulli()


def as_family(family: Any) -> Family:
    """Whatever was passed as ``family=``. As in R, the bare function or its name will do."""
    for maker in (bernoulli, binomial):
        if family is maker or (isinstance(family, str) and family == maker.__name__):
            return maker()
    if not isinstance(family, Family):
        raise BayesLogitError(
            f"family must be bernoulli() or binomial(), not {family!r}. Pass priors by name, as prior=."
        )
    return family
