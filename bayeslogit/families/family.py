"""What every family owns, and the outcomes that it reads.

The samplers' methods take ``eta`` as points by rows, and those for predictions take it as rows by draws.
``cuts`` is always points (or draws) by thresholds, and is empty for a family that has none.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayeslogit.arrays import Floats, Ints
from bayeslogit.families.links import LINKS, Link


@dataclass(frozen=True)
class Response:
    """``counts`` is rows by categories, from the lowest up, and each row is repeated by its weight."""

    counts: Floats
    weights: Floats

    @cached_property
    def trials(self) -> Floats:
        """How many outcomes each row holds."""
        return self.counts.sum(axis=1)

    @property
    def people(self) -> Floats:
        """How many outcomes each row stands for."""
        return self.trials * self.weights

    @property
    def tallies(self) -> Floats:
        """How many of them are in each category."""
        return self.counts * self.weights[:, None]

    @property
    def successes(self) -> Floats:
        """Each row's count of the second of two categories."""
        _, successes = self.counts.T
        return successes

    @property
    def events(self) -> Floats:
        """The successes that each row stands for."""
        return self.successes * self.weights

    @cached_property
    def log_arrangements(self) -> Floats:
        """The log of the multinomial coefficient, which is zero for one trial."""
        return gammaln(self.trials + 1) - gammaln(self.counts + 1).sum(axis=1)

    def log_likelihood(self, rows: slice | Ints, cost: Floats) -> Floats:
        """Rows by draws, from the ``cost`` of those rows, times their weights."""
        return (self.log_arrangements[rows, None] - cost) * self.weights[rows, None]

    def reweighted(self, factors: Floats | float) -> Response:
        """The same rows, each counting for a multiple of what it did."""
        return Response(self.counts, self.weights * factors)


@dataclass(frozen=True)
class Outcome(ABC):
    """The outcome column, and what its values mean."""

    name: str

    @property
    @abstractmethod
    def categories(self) -> list[str]:
        """Each category as a bar is labelled, from the lowest up."""

    def as_numbers(self, upper: Floats, trials: Floats) -> Floats:
        """Rows by draws, from the people in each category but the lowest."""
        lowest, *others = self.numbers
        return lowest * trials[:, None] + np.einsum("c,crd->rd", np.array(others) - lowest, upper)

    @property
    def numbers(self) -> Floats:
        """The number that stands for each category in a simulated outcome."""
        return np.arange(len(self.categories), dtype=float)

    @property
    @abstractmethod
    def phrase(self) -> str:
        """Its name in a sentence. For a yes/no outcome, the words to follow "the chance of"."""

    @abstractmethod
    def counts(self, column: pd.Series, trials: Floats) -> Floats:
        """Rows by categories, from a column with nothing missing."""

    @abstractmethod
    def cleaned(self, column: pd.Series) -> pd.Series:
        """The column as a fit keeps it."""

    @abstractmethod
    def account(self, totals: Floats) -> tuple[str, str]:
        """The summary's heading and line, given the people in each category."""


@dataclass(frozen=True, repr=False)
class Family(ABC):
    """The kind of outcome and its link. Make it with `bernoulli`, `binomial` or `cumulative`."""

    name: str
    link: str
    has_thresholds: ClassVar[bool] = False

    def __repr__(self) -> str:
        return f"{self.name}(link={self.link!r})"

    @property
    def curve(self) -> Link:
        """The link's functions."""
        return LINKS[self.link]

    def thresholds(self, outcome: Outcome) -> int:
        """How many it needs for an outcome."""
        return len(outcome.categories) - 1 if self.has_thresholds else 0

    @abstractmethod
    def find_outcome(self, column: pd.Series, success: object, has_trials: bool) -> Outcome:
        """Decide what a column's values mean, or refuse it."""

    @abstractmethod
    def coded(self, categories: Ints, size: int) -> Floats:
        """Each row's category out of ``size``, in the form that `surprise` and `score` are quickest with."""

    @abstractmethod
    def surprise(self, eta: Floats, cuts: Floats, coded: Floats) -> Floats:
        """Minus the log probability of each row's category: points by rows."""

    def total_surprise(self, eta: Floats, cuts: Floats, coded: Floats) -> Floats:
        """Its sum over rows."""
        return self.surprise(eta, cuts, coded).sum(axis=1)

    @abstractmethod
    def score(self, eta: Floats, cuts: Floats, coded: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
        """The gradients of the log likelihood for ``eta`` and for ``cuts``, with rows repeated by counts."""

    @abstractmethod
    def information(self, eta: Floats, cuts: Floats) -> Floats:
        """The expected curvature of one outcome's log probability in ``eta``: points by rows."""

    def cut_information(self, eta: Floats, cuts: Floats) -> Floats:
        """The same in the thresholds, at one point: rows by thresholds by thresholds."""
        return np.zeros((eta.shape[1], 0, 0))

    @abstractmethod
    def cost(self, eta: Floats, cuts: Floats, counts: Floats) -> Floats:
        """Minus the log probability of each row's counts, in one arrangement: rows by draws."""

    def chance_of(self, eta: Floats, cuts: Floats, counts: Floats) -> Floats:
        """That probability itself."""
        return np.exp(-self.cost(eta, cuts, counts))

    @abstractmethod
    def exceeding(self, eta: Floats, cuts: Floats) -> Floats:
        """The chance of being above each category but the highest: those by rows by draws."""

    @abstractmethod
    def rank_slope(self, eta: Floats, cuts: Floats) -> Floats:
        """The multiple of a row's rank residual that best matches its score: 1 under the logit link.

        That residual is the chance of a lower category than the one seen, less the chance of a higher one.
        """

    @abstractmethod
    def expectation(self, eta: Floats, cuts: Floats, trials: Floats) -> Floats:
        """What ``posterior_epred`` gives, with rows first and draws last."""

    @abstractmethod
    def simulate(self, eta: Floats, cuts: Floats, people: Floats, rng: np.random.Generator) -> Floats:
        """How many of each row's people fall in each category but the lowest: those by rows by draws.

        A fraction of a person counts for that fraction.
        """


def rank_noise(above: Floats) -> Floats:
    """Each threshold's part of the variance of a rank residual, from the chances of being above each."""
    noise = above * (1 - above)
    if len(above) > 1:
        noise *= np.concatenate([np.ones_like(above[:1]), above[:-1]]) - np.concatenate(
            [above[1:], 0 * above[:1]]
        )
    return noise
