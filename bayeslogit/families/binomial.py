"""Yes/no outcomes, one in each row or counted out of trials."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import one_of
from bayeslogit.arrays import Floats, Ints, single
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Family
from bayeslogit.families.links import MIRRORS, OFFERED
from bayeslogit.families.yes_no import Counted, YesNo, find_success

# Up to this many trials, taking them one by one is quicker than NumPy's binomial draws, or logarithms.
_FEW_TRIALS = 8


@dataclass(frozen=True, repr=False)
class Binomial(Family):
    """A row is coded 1 for a success and -1 for a failure."""

    def find_outcome(self, column: pd.Series, success: object, has_trials: bool) -> YesNo:
        if not has_trials:
            return find_success(column, success)
        if self.name == "bernoulli":
            raise BayesLogitError("trials() needs family=binomial(). Add it, or remove trials().")
        if success is not None:
            raise BayesLogitError(
                "success= is for a yes/no column. With trials(), the column counts successes."
            )
        return Counted(str(column.name))

    def coded(self, categories: Ints, size: int) -> Floats:
        return 2.0 * categories - 1

    def surprise(self, eta: Floats, cuts: Floats, coded: Floats) -> Floats:
        return self.curve.surprise(eta, coded)

    def total_surprise(self, eta: Floats, cuts: Floats, coded: Floats) -> Floats:
        return self.curve.total_surprise(eta, coded)

    def score(self, eta: Floats, cuts: Floats, coded: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
        score = self.curve.score(eta, coded)
        if counts is not None:
            score *= counts
        return score, cuts

    def information(self, eta: Floats, cuts: Floats) -> Floats:
        return self.curve.information(eta)

    def cost(self, eta: Floats, cuts: Floats, counts: Floats) -> Floats:
        failures, successes = counts.T[:, :, None]
        if (failures + successes == 1).all():
            return self.curve.surprise(eta, successes - failures)
        return successes * self.curve.surprise(eta, 1.0) + failures * self.curve.surprise(eta, -1.0)

    def chance_of(self, eta: Floats, cuts: Floats, counts: Floats) -> Floats:
        if MIRRORS.get(self.link) != self.link or counts.max() > _FEW_TRIALS or not counts.any(axis=1).all():
            return super().chance_of(eta, cuts, counts)
        sign = np.where(np.diff(counts) < 0, -1.0, 1.0)
        chance = _powers(self.curve.probability(eta * sign), counts.max(axis=1))
        if len(mixed := np.flatnonzero(fewer := counts.min(axis=1))):
            chance[mixed] *= _powers(self.curve.probability(eta[mixed] * -sign[mixed]), fewer[mixed])
        return chance

    def exceeding(self, eta: Floats, cuts: Floats) -> Floats:
        return self.curve.probability(eta)[None]

    def rank_slope(self, eta: Floats, cuts: Floats) -> Floats:
        return self.curve.score(eta, 1.0) - self.curve.score(eta, -1.0)

    def expectation(self, eta: Floats, cuts: Floats, trials: Floats) -> Floats:
        chance = self.curve.probability(eta)
        return chance if (trials == 1).all() else chance * trials[:, None]

    def simulate(self, eta: Floats, cuts: Floats, people: Floats, rng: np.random.Generator) -> Floats:
        # A uniform number in single precision can't tell chances apart any more finely.
        chance = self.curve.probability(single(eta))

        def one_each(chances: Floats, out: Floats | None = None) -> Any:
            return np.less(rng.random(chances.shape, dtype=np.float32), chances, out=out)

        if (people == 1).all():
            return one_each(chance, out=chance)[None]
        whole, many = people.astype(np.int64), people > _FEW_TRIALS
        few = np.zeros(chance.shape, dtype=np.int8)
        for trial in range(whole[~many].max(initial=0)):
            rows = (whole > trial) & ~many
            few[rows] += one_each(chance[rows])
        successes = few.astype(float)
        successes[many] = rng.binomial(whole[many, None], self.curve.probability(eta[many]))
        if (people % 1).any():
            successes += people[:, None] % 1 * one_each(chance)
        return successes[None]


def _powers(values: Floats, exponents: Floats) -> Floats:
    """Each row to its own small whole power of one or more, in place."""
    for exponent in range(2, int(exponents.max()) + 1):
        for row in np.flatnonzero(exponents == exponent):
            values[row] *= reduce(np.multiply, [values[row]] * (exponent - 1))
    return values


def bernoulli(link: str = "logit") -> Family:
    """One yes or no in each row. ``link`` is ``"logit"``, ``"probit"`` or ``"cloglog"``.

    >>> bl.bernoulli("probit")
    bernoulli(link='probit')
    """
    return Binomial("bernoulli", one_of("link", link, OFFERED))


def binomial(link: str = "logit") -> Family:
    """A count of successes in each row, written ``successes | trials(n)``.

    >>> bl.binomial()
    binomial(link='logit')
    """
    return Binomial("binomial", one_of("link", link, OFFERED))


BERNOULLI = bernoulli()
