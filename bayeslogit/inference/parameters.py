"""All parameters but the effects: their map from unconstrained space, and their log prior."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.bounds import Bounds, Resolution, selector
from bayeslogit.model.parts.part import NOTHING, Constraint, Inputs, Part, Values
from bayeslogit.priors.distributions import SCALAR_FAMILIES
from bayeslogit.priors.matching import Assignment, by_name


class Point(NamedTuple):
    """A batch of constrained values. ``values`` has each part's, and ``scales`` each varying part's scale.

    ``common`` is what all rows share: the slopes, then any thresholds.
    """

    free: Floats
    scalars: Floats
    values: list[Values]
    common: Floats
    scales: list[Floats]


class _Slot(NamedTuple):
    """Where one part's numbers lie: the first two in the vector, and the next two in ``common``."""

    part: Part
    scalars: slice
    shaped: slice
    slopes: slice
    cuts: slice
    constraint: Constraint | None
    varies: bool


def _runs(lengths: Sequence[int], start: int = 0) -> list[slice]:
    ends = np.cumsum([start, *lengths]).tolist()
    return list(map(slice, ends[:-1], ends[1:], strict=True))


class Parameters:
    """The vector holds every part's scalars, so that their priors are worked out together, then the rest.

    Only this class knows that order. Points run along the first axis.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        priors: Sequence[Assignment],
        resolution: Mapping[str, Resolution] | None = None,
    ) -> None:
        self.parts, self.priors, self.resolution = tuple(parts), tuple(priors), resolution or {}
        named = by_name(priors)
        self.scalar_priors = [named[name] for part in parts for name in part.scalars]
        laws = [item.distribution for item in self.scalar_priors]
        self._families = []
        for name, family in SCALAR_FAMILIES.items():
            if (where := selector([law.name == name for law in laws])) is not None:
                arguments = np.array([law.parameters for law in laws if law.name == name], dtype=float)
                self._families.append((family, where, tuple(arguments.T.copy())))
        self.bounds = Bounds(self.scalar_priors, self.resolution)

        constraints = [part.constraint(named) for part in parts]
        shaped = _runs([constraint.size if constraint else 0 for constraint in constraints], len(laws))
        slopes = _runs([len(part.columns) for part in parts])
        self._slots = list(
            map(
                _Slot,
                parts,
                _runs([len(part.scalars) for part in parts]),
                shaped,
                slopes,
                _runs([part.cut_count for part in parts], slopes[-1].stop),
                constraints,
                [part.effects_shape is not None for part in parts],
                strict=False,
            )
        )
        self.size = shaped[-1].stop
        self.is_spread, self.is_transformed = np.zeros(self.size, dtype=bool), np.ones(self.size, dtype=bool)
        self.is_spread[: len(laws)] = [item.target.is_spread for item in self.scalar_priors]
        self.is_transformed[: len(laws)] = self.bounds.bounded
        for slot in self._slots:
            self.is_spread[slot.shaped] = slot.varies

    def under(self, changed: Sequence[Assignment]) -> Parameters:
        """The same parameters, with some priors replaced."""
        return Parameters(self.parts, list(by_name([*self.priors, *changed]).values()), self.resolution)

    def constrain(self, free: Floats) -> Point:
        """The values that unconstrained points stand for."""
        scalars = self.bounds.constrain(free[:, : len(self.scalar_priors)])
        values, slopes, cuts, scales = [], [], [], []
        for slot in self._slots:
            shaped = slot.constraint.constrain(free[:, slot.shaped]) if slot.constraint else NOTHING
            values.append(Values(scalars[:, slot.scalars], shaped))
            inputs = slot.part.inputs(values[-1])
            slopes += [inputs.slopes] if inputs.slopes.size else []
            cuts += [inputs.cuts] if inputs.cuts.size else []
            scales += [inputs.scale] if slot.varies else []
        common = slopes + cuts
        return Point(free, scalars, values, common[0] if len(common) == 1 else np.hstack(common), scales)

    def start(self) -> Floats:
        """A point with no effects, apart from those whose prior could hold a mode at its own centre."""
        free = np.zeros(self.size)
        for index, item in enumerate(self.scalar_priors):
            centre = item.distribution.centre if item.distribution.convexity else 0.0
            modest = min(0.5 / item.target.unit, item.distribution.spread)
            free[index] = self.bounds.unconstrained(index, modest if item.target.is_spread else centre)
        for slot in self._slots:
            if slot.constraint:
                free[slot.shaped] = slot.constraint.start()
        return free

    def log_prior(self, point: Point) -> Floats:
        """The log prior in unconstrained space, up to a constant."""
        total = np.zeros(len(point.free))
        for family, where, arguments in self._families:
            total += family.log_density(point.scalars[:, where], *arguments).sum(axis=1)
        total += self.bounds.log_jacobian(point.free)
        for slot, values in zip(self._slots, point.values, strict=True):
            if slot.constraint:
                total += slot.constraint.log_prior(point.free[:, slot.shaped], values.shaped)
        return total

    def gradient(self, point: Point, by_common: Floats, by_scale: Sequence[Floats] = ()) -> Floats:
        """The gradient in unconstrained space of the log prior plus a function with the given gradients."""
        result = np.zeros(point.free.shape)
        for family, where, arguments in self._families:
            result[:, where] = family.gradient(point.scalars[:, where], *arguments)
        by_scales = iter(by_scale or map(np.zeros_like, point.scales))
        for slot, values in zip(self._slots, point.values, strict=True):
            by = Inputs(
                by_common[:, slot.slopes],
                next(by_scales) if slot.varies else NOTHING,
                by_common[:, slot.cuts],
            )
            by_scalars, by_shaped = slot.part.pull_back(values, by)
            if by_scalars.size:
                result[:, slot.scalars] += by_scalars
            if slot.constraint:
                free = point.free[:, slot.shaped]
                result[:, slot.shaped] = slot.constraint.pull_back(free, values.shaped, by_shaped)
        self.bounds.pull_back(point.free, result)
        return result

    def jacobian(self, free: Floats) -> Floats:
        """How what is common moves with each unconstrained number, at one point: the first by the second."""
        if not self.is_transformed.any():
            return np.eye(self.size)
        count = self.constrain(free[None]).common.size
        pulled = self.gradient(self.constrain(np.tile(free, (count + 1, 1))), np.eye(count + 1, count))
        return pulled[:-1] - pulled[-1]

    def curvature(self, free: Floats, information: Floats) -> Floats:
        """A positive definite stand-in for the curvature at one point, given that for what is common."""
        point, jacobian = self.constrain(free[None]), self.jacobian(free)
        diagonal = self.is_transformed.astype(float)
        stretch = self.constrain(free[None] + 1e-6).scalars[0] - point.scalars[0]
        for index, item in enumerate(self.scalar_priors):
            law = item.distribution
            if law.name in SCALAR_FAMILIES:
                # The slope of the chord to the centre is positive even in a heavy tail or at a cusp.
                distance = np.float64(max(abs(point.scalars[0, index] - law.centre), 0.1 * law.spread))
                chord = -SCALAR_FAMILIES[law.name].gradient(law.centre + distance, *law.parameters) / distance
                diagonal[index] += max(float(chord), 0) * (
                    (stretch[index] / 1e-6) ** 2 if self.is_transformed[index] else 1
                )
        for slot in self._slots:
            if slot.constraint:
                diagonal[slot.shaped] = slot.constraint.curvature()
        return jacobian.T @ information @ jacobian + np.diag(diagonal)

    def shortened(self, free: Floats, step: Floats, most: float) -> float:
        """The share of a step to take, so that no transformed parameter changes beyond recognition."""
        allowed = most * np.where(np.arange(self.size) < len(self.scalar_priors), np.maximum(free / 2, 1), 1)
        return 1 / max(1, np.abs(step / allowed)[self.is_transformed].max(initial=0))
