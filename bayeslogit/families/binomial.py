"""Yes/no outcomes, one in each row or counted out of trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arguments import one_of
from bayeslogit.arrays import Floats, Ints
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Family
from bayeslogit.families.links import MIRRORS, OFFERED
from bayeslogit.families.yes_no import Counted, YesNo, find_success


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
        if MIRRORS.get(self.link) == self.link and (counts.sum(axis=1) == 1).all():
            return self.curve.probability(eta * np.diff(counts))
        return super().chance_of(eta, cuts, counts)

    def exceeding(self, eta: Floats, cuts: Floats) -> Floats:
        return self.curve.probability(eta)[None]

    def rank_slope(self, eta: Floats, cuts: Floats) -> Floats:
        return self.curve.score(eta, 1.0) - self.curve.score(eta, -1.0)

    def expectation(self, eta: Floats, cuts: Floats, trials: Floats) -> Floats:
        chance = self.curve.probability(eta)
        return chance if (trials == 1).all() else chance * trials[:, None]

    def simulate(self, eta: Floats, cuts: Floats, people: Floats, rng: np.random.Generator) -> Floats:
        chance, people = self.curve.probability(eta), people[:, None]
        if (people == 1).all():
            return np.less(rng.random(chance.shape, dtype=np.float32), chance, out=chance)[None]
        successes = rng.binomial(people.astype(np.int64), chance).astype(float)
        if (people % 1).any():
            successes += people % 1 * (rng.random(chance.shape) < chance)
        return successes[None]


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
