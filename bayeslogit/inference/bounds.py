"""Maps from the whole line to a bounded scalar, such as a standard deviation."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from bayeslogit.arrays import Floats
from bayeslogit.priors.matching import Assignment


def selector(chosen: Any) -> Any:
    """Indexes as a slice where they are consecutive, which is faster; None if there are none."""
    indexes = np.flatnonzero(chosen)
    if not len(indexes):
        return None
    return slice(indexes[0], indexes[-1] + 1) if np.ptp(indexes) + 1 == len(indexes) else indexes


class Resolution(NamedTuple):
    """The ``reach`` and ``rate`` that suit one scalar."""

    reach: float
    rate: float


class Bounds:
    """With one bound, a value is ``reach * sinh(rate * softplus(x))`` away from it.

    That is a logarithm near the bound and far from it, and a straight line between. A plain logarithm would
    turn a posterior that touches the bound, as an SD's often does, into a long tail beside a steep wall.
    A scalar that ``resolution`` doesn't name goes by its prior.
    """

    def __init__(self, priors: Sequence[Assignment], resolution: Mapping[str, Resolution]) -> None:
        self._low, self._high = np.reshape(
            [(p.distribution.low, p.distribution.high) for p in priors], (-1, 2)
        ).T
        sides = np.isfinite(self._low).astype(int) + np.isfinite(self._high)
        self.bounded = sides > 0
        self._one, self._two = selector(sides == 1), selector(sides == 2)
        self._bound = np.where(np.isfinite(self._low), self._low, self._high)
        self._modest = np.array([min(0.5 / p.target.unit, p.distribution.spread) for p in priors])
        self._side = np.where(np.isfinite(self._low), 1, -1)
        chosen = [
            resolution.get(p.target.name, (2 * modest, 0.3))
            for p, modest in zip(priors, self._modest, strict=True)
        ]
        reach, rate = np.reshape(chosen, (-1, 2)).T
        self._reach, self._rate = self._side * reach, np.minimum(rate, self._modest / reach)

    def constrain(self, free: Floats) -> Floats:
        """The values, for points along the first axis."""
        values = free.copy()
        if (one := self._one) is not None:
            values[:, one] = self._bound[one] + self._reach[one] * np.sinh(
                self._rate[one] * np.logaddexp(0, free[:, one])
            )
        if (two := self._two) is not None:
            values[:, two] = self._low[two] + (self._high - self._low)[two] * expit(free[:, two])
        return values

    def slopes(self, free: Floats, places: list[int]) -> Floats:
        """How fast some scalars with one bound move with their points."""
        rate, own = self._rate[places], free[:, places]
        return self._reach[places] * rate * np.cosh(rate * np.logaddexp(0, own)) * expit(own)

    def log_jacobian(self, free: Floats) -> Any:
        """The log of the map's slope, summed over scalars, up to a constant."""
        total: Any = 0.0
        if (one := self._one) is not None:
            soft = np.logaddexp(0, free[:, one])
            total += (np.log(np.cosh(self._rate[one] * soft)) + free[:, one] - soft).sum(axis=1)
        if (two := self._two) is not None:
            total += (free[:, two] - 2 * np.logaddexp(0, free[:, two])).sum(axis=1)
        return total

    def pull_back(self, free: Floats, gradient: Floats) -> None:
        """Turn a gradient for the values into one for the points, with the Jacobian's, in place."""
        if (one := self._one) is not None:
            share, inner = expit(free[:, one]), self._rate[one] * np.logaddexp(0, free[:, one])
            outer = gradient[:, one] * self._reach[one] * np.cosh(inner) + np.tanh(inner)
            gradient[:, one] = (outer * self._rate[one] - 1) * share + 1
        if (two := self._two) is not None:
            share = expit(free[:, two])
            gradient[:, two] = (
                gradient[:, two] * (self._high - self._low)[two] * share * (1 - share) + 1 - 2 * share
            )

    def unconstrained(self, index: int, value: float) -> float:
        """The point at which one scalar takes a value, or is a modest step inside a bound that is in the
        way.
        """
        low, high = self._low[index], self._high[index]
        if np.isfinite(high - low):
            return float(logit(np.clip((value - low) / (high - low), 0.02, 0.98)))
        if not self.bounded[index]:
            return value
        distance = (value - self._bound[index]) * self._side[index]
        soft = (
            np.arcsinh((distance if distance > 0 else self._modest[index]) / abs(self._reach[index]))
            / self._rate[index]
        )
        return float(soft + np.log(-np.expm1(-soft)))
