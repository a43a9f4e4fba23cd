"""Ordered outcomes. The chance of a category no higher than k is the link's curve at ``cuts[k] - eta``."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arguments import one_of
from bayeslogit.arrays import Floats, Ints
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Family, rank_noise
from bayeslogit.families.links import LINKS, MIRRORS, OFFERED
from bayeslogit.families.ordered import Ordered, find_order

# The end categories' outer thresholds. An infinity would turn products with zero into NaN.
_FAR = 1e10


@dataclass(frozen=True, repr=False)
class Cumulative(Family):
    """A row is coded as a 1 for its category among zeros."""

    has_thresholds = True

    def find_outcome(self, column: pd.Series, success: object, has_trials: bool) -> Ordered:
        if has_trials:
            raise BayesLogitError(
                "cumulative() takes no trials(). Give each category a row, with its count in weights()."
            )
        if success is not None:
            raise BayesLogitError(
                "cumulative() models every category, so it takes no success=. After the fit, "
                "event(fit, at_least=...) gives a yes/no outcome."
            )
        return find_order(column)

    def coded(self, categories: Ints, size: int) -> Floats:
        return np.eye(size)[categories]

    def surprise(self, eta: Floats, cuts: Floats, coded: Floats) -> Floats:
        return self.curve.surprise_between(*_ends(eta, cuts, coded))

    def score(self, eta: Floats, cuts: Floats, coded: Floats, counts: Floats | None) -> tuple[Floats, Floats]:
        by_low, by_high = self.curve.scores_between(*_ends(eta, cuts, coded))
        if counts is not None:
            by_low *= counts
            by_high *= counts
        return -(by_low + by_high), (by_low @ coded)[:, 1:] + (by_high @ coded)[:, :-1]

    def information(self, eta: Floats, cuts: Floats) -> Floats:
        density, chances = self._densities_and_chances(eta, cuts)
        return (np.diff(density, axis=0, prepend=0, append=0) ** 2 / chances).sum(axis=0)

    def cut_information(self, eta: Floats, cuts: Floats) -> Floats:
        density, chances = (values[:, 0].T for values in self._densities_and_chances(eta, cuts))
        result, own = np.zeros((*density.shape, density.shape[1])), np.arange(density.shape[1])
        result[:, own, own] = density**2 * (1 / chances[:, :-1] + 1 / chances[:, 1:])
        shared = -density[:, :-1] * density[:, 1:] / chances[:, 1:-1]
        result[:, own[:-1], own[1:]] = result[:, own[1:], own[:-1]] = shared
        return result

    def _densities_and_chances(self, eta: Floats, cuts: Floats) -> tuple[Floats, Floats]:
        """Thresholds, and categories, by points by rows. No chance is lower than rounding can show."""
        margins = cuts.T[:, :, None] - eta
        chances = np.diff(self.curve.probability(margins), axis=0, prepend=0, append=1)
        return np.exp(self.curve.log_density(margins)), np.maximum(chances, 1e-14)

    def cost(self, eta: Floats, cuts: Floats, counts: Floats) -> Floats:
        low, high = _outer(cuts)
        return self.curve.surprise_between(counts @ low.T - eta, counts @ high.T - eta)

    def exceeding(self, eta: Floats, cuts: Floats) -> Floats:
        return LINKS[MIRRORS[self.link]].probability(eta - cuts.T[:, None])

    def rank_slope(self, eta: Floats, cuts: Floats) -> Floats:
        margins, weights = cuts.T[:, None] - eta, rank_noise(self.exceeding(eta, cuts)) + 1e-300
        slopes = self.curve.score(margins, 1.0) - self.curve.score(margins, -1.0)
        return (slopes * weights).sum(axis=0) / weights.sum(axis=0)

    def expectation(self, eta: Floats, cuts: Floats, trials: Floats) -> Floats:
        return np.abs(np.diff(self.exceeding(eta, cuts), axis=0, prepend=1, append=0)).swapaxes(0, 1)

    def simulate(self, eta: Floats, cuts: Floats, people: Floats, rng: np.random.Generator) -> Floats:
        above, people = self.exceeding(eta, cuts), people[:, None]
        result = np.less(rng.random(eta.shape), above).astype(float)
        if (people != 1).any():
            result *= people % 1
            # Those above each threshold are drawn from those above the one before.
            left, before = people.astype(np.int64), np.ones(1)
            for count, chance in zip(result, above, strict=True):
                left = rng.binomial(left, np.minimum(chance / np.maximum(before, 1e-300), 1))
                count += left
                before = chance
        result[:-1] -= result[1:]
        return result


def _outer(cuts: Floats) -> tuple[Floats, Floats]:
    """The threshold below each category and the one above it: points by categories."""
    edges = np.empty((len(cuts), cuts.shape[1] + 2), dtype=cuts.dtype)
    edges[:, 0], edges[:, 1:-1], edges[:, -1] = -_FAR, cuts, _FAR
    return edges[:, :-1], edges[:, 1:]


def _ends(eta: Floats, cuts: Floats, coded: Floats) -> tuple[Floats, Floats]:
    low, high = _outer(cuts)
    return low @ coded.T - eta, high @ coded.T - eta


def cumulative(link: str = "logit") -> Family:
    """An ordered outcome, such as a rating: whole numbers, or a factor with ``ordered=True``.

    ``link`` is ``"logit"``, ``"probit"`` or ``"cloglog"``. A positive slope means higher categories. For a
    sentence or a decision, turn the fit into a yes/no outcome with `event`.

    >>> bl.fixef(bl.brm("performance ~ scale(sales)", people, bl.cumulative(), seed=1)).index.tolist()
    ['Intercept[1]', 'Intercept[2]', 'Intercept[3]', 'scalesales']
    """
    return Cumulative("cumulative", one_of("link", link, OFFERED))
