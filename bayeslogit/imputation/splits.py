"""A column's distribution given some features, as a tree of yes/no splits with a logistic model at each.

A leaf is a level, or a band of a number's observed values. So skew, heaps and whole numbers need no rule of
their own, and every imputed value is one that somebody has.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bayeslogit.arrays import Floats, Ints
from bayeslogit.families.links import LINKS

_NEWTON_STEPS = 25


class Split(NamedTuple):
    """It sends leaves ``low`` to ``middle`` one way, and ``middle`` to ``high`` the other."""

    low: int
    middle: int
    high: int


class Tree:
    """The leaves and splits for some observed values. Each fit starts from the one before."""

    def __init__(self, observed: Floats, bands: int | None) -> None:
        self.observed = np.sort(observed)
        edges = np.unique(self.observed)
        if bands and len(edges) > bands:
            # A heap is a band of its own.
            lows = self.observed[np.arange(bands) * len(observed) // bands]
            after_heaps = np.searchsorted(edges, lows[1:][np.diff(lows) == 0]) + 1
            edges = np.union1d(lows, edges[after_heaps[after_heaps < len(edges)]])
        self.edges, self.starts = edges, np.append(np.searchsorted(self.observed, edges), len(observed))
        self.splits = self._splits(0, len(edges))
        self._modes: dict[Split, Floats] = {}

    def _splits(self, low: int, high: int) -> list[Split]:
        if high - low < 2:
            return []
        half = (self.starts[low] + self.starts[high]) / 2
        middle = low + 1 + int(np.abs(self.starts[low + 1 : high] - half).argmin())
        return [Split(low, middle, high), *self._splits(low, middle), *self._splits(middle, high)]

    def leaves_of(self, values: Floats) -> Ints:
        """Each value's leaf."""
        return np.maximum(np.searchsorted(self.edges, values, "right") - 1, 0)

    def draw_slopes(
        self, features: Floats, values: Floats, weights: Floats, precision: Floats, rng: np.random.Generator
    ) -> Floats:
        """Splits by features, from the normal approximation of each split's posterior."""
        leaves = self.leaves_of(values)
        order = np.argsort(leaves.astype(np.int16), kind="stable")
        starts = np.searchsorted(leaves[order], np.arange(len(self.edges) + 1))
        features, weights, drawn = features.take(order, axis=0), weights[order], []
        for split in self.splits:
            rows = slice(starts[split.low], starts[split.high])
            upper = np.arange(rows.start, rows.stop) >= starts[split.middle]
            start = self._modes.get(split, np.zeros(len(precision)))
            self._modes[split], root = _logistic(features[rows], upper, weights[rows], precision, start)
            drawn.append(self._modes[split] + np.linalg.solve(root.T, rng.standard_normal(len(precision))))
        return np.reshape(drawn, (-1, len(precision)))

    def log_chances(self, features: Floats, slopes: Floats) -> Floats:
        """Rows by leaves."""
        result = np.zeros((len(self.edges), len(features)))
        for (low, middle, high), eta in zip(self.splits, slopes @ features.T, strict=True):
            upper = -LINKS["logit"].surprise(eta, 1.0)
            result[low:middle] += upper - eta
            result[middle:high] += upper
        return np.ascontiguousarray(result.T)

    def candidates(self, rows: int, rng: np.random.Generator) -> Floats:
        """Rows by leaves: an observed value from each."""
        sizes = np.diff(self.starts)
        return self.observed[self.starts[:-1] + (rng.random((rows, len(sizes))) * sizes).astype(int)]


def _logistic(
    features: Floats, upper: Floats, weights: Floats, precision: Floats, slopes: Floats
) -> tuple[Floats, Floats]:
    """The posterior mode, and the Cholesky factor of the curvature."""
    for _ in range(_NEWTON_STEPS):
        chance = expit(features @ slopes)
        scaled = features * np.sqrt(weights * chance * (1 - chance))[:, None]
        curvature = scaled.T @ scaled + np.diag(precision)
        gradient = (weights * (upper - chance)) @ features - precision * slopes
        step = np.linalg.solve(curvature, gradient)
        # A long step can overshoot where one side is nearly empty.
        slopes = slopes + step / max(np.linalg.norm(features @ step) / np.sqrt(len(features) + 1) / 2, 1)
        if step @ gradient < len(slopes):
            break
    return slopes, np.linalg.cholesky(curvature)


def choose(log_weights: Floats, candidates: Floats, rng: np.random.Generator) -> Floats:
    """One of each row's candidates."""
    chosen = (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=1)
    return candidates[np.arange(len(candidates)), chosen]
