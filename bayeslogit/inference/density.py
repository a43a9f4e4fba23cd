"""The one log posterior that every sampler uses, in coordinates where it is nearly standard normal."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats, single, slices
from bayeslogit.inference.effects import CorrelatedEffects, ScalarEffects
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.parameters import Parameters
from bayeslogit.inference.swelling import Swelling


class Fading(NamedTuple):
    """A group whose outcomes are all alike pins no value, so its quadratic fades as the spreads grow.

    Its scale and the moving part of its pull are multiplied by the root of ``at_fit / variance``, where the
    variance is the link's noise plus ``shares`` (terms by groups) of the square of each of ``terms``' scales.
    """

    terms: list[int]
    shares: Floats
    noise: float
    at_fit: Floats


@dataclass(frozen=True)
class Block:
    """One varying part's quadratic likelihood, given what is common and the effects of the blocks before it.

    Its pull is ``pull + common @ by_common``, plus ``matrix @ effects[where]`` for each coupling. With a
    ``rotation``, all of this is along its rows.
    """

    term: int
    where: slice
    curvature: Floats
    pull: Floats
    by_common: Floats
    couplings: tuple[tuple[slice, Any, Any], ...]  # where, the matrix, its transpose
    fading: Fading | None
    rotation: Floats | None

    def in_single_precision(self) -> Block:
        """The same arrays, for work that needn't be exact."""
        fading = self.fading and self.fading._replace(
            shares=single(self.fading.shares), at_fit=single(self.fading.at_fit)
        )
        couplings = tuple((where, single(one), single(other)) for where, one, other in self.couplings)
        own = {name: single(getattr(self, name)) for name in ("curvature", "pull", "by_common", "rotation")}
        return replace(self, couplings=couplings, fading=fading, **own)


class Evaluation(NamedTuple):
    """What was asked of `Density.evaluate`, with the unconstrained parameters and the group effects."""

    log_density: Any
    gradient: Any
    free: Any
    effects: Any


@dataclass(frozen=True, eq=False)
class Density:
    """A point is ``z``, with parameters ``centre + root @ z``, followed by the noise of the group effects."""

    likelihood: Likelihood
    parameters: Parameters
    centre: Floats
    root: Floats
    blocks: tuple[Block, ...] = ()
    swelling: Swelling | None = None

    @cached_property
    def size(self) -> int:
        """The number of coordinates."""
        return len(self.centre) + sum(len(block.pull) for block in self.blocks)

    @cached_property
    def _rough_blocks(self) -> tuple[Block, ...]:
        """None of them if any has correlated effects, whose Cholesky factors need every digit."""
        is_scalar = all(len(block.curvature) == 1 for block in self.blocks)
        return tuple(block.in_single_precision() for block in self.blocks if is_scalar)

    @property
    def batch(self) -> int:
        """How many points to evaluate at once. It depends on the data alone, and so do the draws."""
        return 64 if not self.likelihood.varying else 4 if len(self.likelihood) < 15_000 else 2

    def moved(self, shift: Floats, stretch: Floats) -> Density:
        """The same posterior in coordinates ``new`` such that ``z = shift + stretch @ new``."""
        return replace(self, centre=self.centre + self.root @ shift, root=self.root @ stretch)

    def evaluate(
        self, z: Floats, value: bool = True, gradient: bool = False, rough: bool = False
    ) -> Evaluation:
        """The log density of a batch of points, its gradient, or both. Far-out points give inf or NaN."""
        with np.errstate(all="ignore"):
            return self._evaluate(z, value, gradient, rough)

    def evaluate_many(self, z: Floats, value: bool = True, gradient: bool = False) -> Evaluation:
        """As `evaluate`, a batch at a time."""
        parts = [self.evaluate(z[rows], value, gradient) for rows in slices(len(z), self.batch)]
        return Evaluation(
            *(None if part[0] is None else np.concatenate(part) for part in zip(*parts, strict=True))
        )

    def _evaluate(self, z: Floats, value: bool, gradient: bool, rough: bool) -> Evaluation:
        top = len(self.centre)
        free, bounds = self.centre + z[:, :top] @ self.root.T, self.parameters.bounds
        width: Any = self.swelling.apply(free, bounds.constrain(free)) if self.swelling else 1.0
        point = self.parameters.constrain(free)
        blocks, common, spreads, noise = self.blocks, point.common, point.scales, z[:, top:]
        if rough and self._rough_blocks:
            blocks, spreads = self._rough_blocks, list(map(single, spreads))
            common, noise = single(common), single(noise)
        effects: Any = np.empty_like(noise) if blocks else None
        states: list[Any] = []
        faded: dict[int, Any] = {}
        for block in blocks:
            moving = common @ block.by_common
            for where, matrix, _ in block.couplings:
                moving += (matrix @ effects[:, where].T).T
            scale, own = spreads[block.term], noise[:, block.where]
            if fading := block.fading:
                scales = np.hstack([spreads[term] for term in fading.terms])
                variance = fading.noise + np.dot(scales * scales, fading.shares)
                fade = np.sqrt(fading.at_fit / variance)
                faded[block.term] = fading, moving, scales, fade / variance
                states.append(ScalarEffects(block.curvature, scale, block.pull + fade * moving, own, fade))
            else:
                kind = ScalarEffects if len(block.curvature) == 1 else CorrelatedEffects
                states.append(kind(block.curvature, scale, block.pull + moving, own))
            values = states[-1].values
            effects[:, block.where] = values if block.rotation is None else values @ block.rotation
        if not (value or gradient):
            return Evaluation(None, None, point.free, effects)

        total, by_common, by_effect = self.likelihood.evaluate(common, effects, value, gradient, rough)
        log_density = result = None
        if value:
            log_density = (
                total + self.parameters.log_prior(point) + sum(state.log_density() for state in states)
            )
            log_density += np.log(width)
        if gradient:
            result = np.empty(z.shape)
            by_scale = [np.zeros(scale.shape) for scale in point.scales]
            for block, state in zip(blocks[::-1], states[::-1], strict=True):
                by_value = by_effect[:, block.where]
                by_own, by_pull, by_noise = state.gradients(
                    by_value if block.rotation is None else by_value @ block.rotation.T
                )
                by_scale[block.term] += by_own
                if block.term in faded:
                    fading, moving, scales, slope = faded[block.term]
                    by_scales = ((state.by_fade + by_pull * moving) * slope) @ fading.shares.T * scales
                    for term, part in zip(fading.terms, by_scales.T, strict=True):
                        by_scale[term][:, 0] -= part
                    by_pull *= state.fade
                result[:, top:][:, block.where] = by_noise
                by_common = by_common + by_pull @ block.by_common.T
                for where, _, transposed in block.couplings:
                    by_effect[:, where] += (transposed @ by_pull.T).T
            by_free = self.parameters.gradient(point, by_common, by_scale)
            if swelling := self.swelling:
                by_sds = swelling.pull_back(point.scalars, width, by_free)
                by_free[:, swelling.sds] += by_sds * bounds.slopes(free, swelling.sds)
            result[:, :top] = by_free @ self.root
        return Evaluation(log_density, result, point.free, effects)
