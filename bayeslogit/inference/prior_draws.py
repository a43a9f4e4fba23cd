"""Independent draws straight from the priors."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import NOTHING, Draws, Part, Values
from bayeslogit.model.reporting import reported_draws, scaled_effects
from bayeslogit.priors.matching import Assignment, by_name


def draw_from_priors(
    model: Model,
    priors: Sequence[Assignment],
    count: int,
    rng: np.random.Generator,
    sizes: Mapping[Part, int] | None = None,
) -> Draws:
    """Every parameter, as a fit reports it. ``sizes`` draws fewer of a term's groups."""
    for item in priors:
        if not item.distribution.is_proper:
            raise BayesLogitError(
                f"The flat prior on {item.label} can't be drawn from. Give it a proper prior."
            )
    parts, named = model.design.parts, by_name(priors)
    scalars = [[named[name].distribution.quantile(rng.random(count)) for name in p.scalars] for p in parts]
    values = [
        Values(np.reshape(own, (-1, count)).T, constraint.draw(count, rng) if constraint else NOTHING)
        for own, constraint in zip(scalars, (part.constraint(named) for part in parts), strict=True)
    ]
    effects = []
    for part, own in zip(parts, values, strict=True):
        if part.effects_shape:
            width, size = part.effects_shape
            noise = rng.standard_normal(((sizes or {}).get(part, size), width, count), dtype=np.float32)
            effects.append(scaled_effects(part.inputs(own).scale, noise))
    return reported_draws(model.design, model.centring(priors), values, effects)
