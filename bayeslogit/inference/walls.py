"""Rows that act as walls: their linear predictor ranges widely, and their likelihood turns sharply within it.

A few such rows would force short steps on all. Their force, made linear in the coordinates up to the link,
is cheap enough to get short steps of its own. It only steers proposals, so it needn't be exact. But a
wall in the wrong place would keep chains out of part of the posterior, so it must be close.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslogit.arrays import Floats, Ints, slices
from bayeslogit.families.family import Family
from bayeslogit.inference.density import Density

# The posterior variance of a row's linear predictor above which it is a wall.
_STIFF = 2.0
# Unless some wall's SD is above this, the steps for the other rows are short enough.
_STEEP = 3.0
_FEW, _MOST_WALLS, _MOST_STEPS = 16, 600, 300
_OUT_OF_REACH, _NUDGE = 7.0, 1e-4
_PROBES, _PROBE_SPREAD = 32, 1.5
# The log likelihood that a misplaced wall may put in a chain's way.
_FALSE_BARRIER = 3.0


@dataclass(frozen=True, eq=False)
class Walls:
    """Each one's linear predictor is about ``start + z @ slopes``. ``steps`` are for one transition."""

    family: Family
    start: Floats
    slopes: Floats
    cuts: Floats
    coded: Floats
    counts: Floats
    steps: float

    def force(self, z: Floats) -> Floats:
        """The gradient of their log likelihood."""
        eta = z @ self.slopes
        eta += self.start
        return self.family.score(eta, self.cuts, self.coded, self.counts)[0] @ self.slopes.T


class _Reach:
    """How each row's linear predictor moves around a density's centre."""

    def __init__(self, density: Density) -> None:
        self.density, likelihood = density, density.likelihood
        self.start = self._eta(np.zeros((1, density.size)))[0]
        self.cuts = likelihood.cuts(density.parameters.constrain(density.centre[None]).common)
        variances = sum((np.square(part).sum(axis=0) for part in self.slopes(slice(None))), 0 * self.start)
        distances = np.abs(self.start[:, None] - (self.cuts if self.cuts.size else 0)).min(axis=1)
        # A row that never comes near where its likelihood turns is no wall.
        self.variances = variances * (distances < _OUT_OF_REACH * np.sqrt(variances + _STIFF))

    def _eta(self, z: Floats) -> Floats:
        density, found = self.density, self.density.evaluate(z, value=False)
        return density.likelihood.eta(density.parameters.constrain(found.free).common, found.effects)

    def slopes(self, rows: Any) -> Iterator[Floats]:
        for span in slices(len(self.density.centre), min(2_000_000 // len(self.start), 32)):
            nudges = _NUDGE * np.eye(span.stop - span.start, self.density.size, span.start)
            yield (self._eta(nudges)[:, rows] - self.start[rows]) / _NUDGE

    def errors(self, rows: Ints, slopes: Floats, rng: np.random.Generator) -> Floats:
        """How far from linear some rows' predictors get, over and beyond the posterior's bulk."""
        z = rng.standard_normal((_PROBES, self.density.size))
        z[:, : len(slopes)] *= _PROBE_SPREAD
        with np.errstate(all="ignore"):
            return np.abs(self._eta(z)[:, rows] - self.start[rows] - z[:, : len(slopes)] @ slopes).max(axis=0)


def steepest(density: Density) -> float:
    """The largest posterior SD of any wall's linear predictor."""
    return float(np.sqrt(_Reach(density).variances.max()))


def walls_of(density: Density, care: float, rng: np.random.Generator) -> Walls | None:
    """Those of a density, if they are steep enough to matter and few enough to be cheap.

    ``care`` multiplies their steps.
    """
    reach, likelihood = _Reach(density), density.likelihood
    chosen, steep = np.flatnonzero(reach.variances > _STIFF), float(np.sqrt(reach.variances.max()))
    if steep < _STEEP or len(chosen) > np.clip(len(likelihood) / 8, _FEW, _MOST_WALLS):
        return None
    slopes = np.vstack(list(reach.slopes(chosen)))
    is_true = reach.errors(chosen, slopes, rng) * likelihood.counts[chosen] < _FALSE_BARRIER
    chosen, slopes = chosen[is_true], slopes[:, is_true]
    if (steep := float(np.sqrt(reach.variances[chosen].max(initial=0)))) < _STEEP:
        return None
    counts = likelihood.counts[chosen]
    steps = min(care * steep * (1 + (counts.max() > 2)), _MOST_STEPS)
    return Walls(
        likelihood.family, reach.start[chosen], slopes, reach.cuts, likelihood.coded[chosen], counts, steps
    )
