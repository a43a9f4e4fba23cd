"""From the values that an engine moves to the draws that a fit reports."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.model.centring import Centring
from bayeslogit.model.design import Design
from bayeslogit.model.parts.part import NOTHING, Draws, Values
from bayeslogit.priors.distributions import SCALAR_FAMILIES
from bayeslogit.priors.matching import Assignment, by_name


def reported_draws(
    design: Design, centring: Centring, values: Sequence[Values], effects: Sequence[Floats]
) -> Draws:
    """Undo the centring and name everything.

    There are ``values`` for each part, and ``effects`` for each that has them: effects by groups by draws.
    """
    centred = [
        part.inputs(own).slopes for part, own in zip(design.parts, values, strict=True) if part.columns
    ]
    ends = np.cumsum([len(part.columns) for part in design.parts])
    slopes = np.split(centring.reported(np.hstack(centred)), ends[:-1], axis=1)
    owned = dict(zip((part for part in design.parts if part.effects_shape), effects, strict=True))
    found = [
        part.reported(own, mine, owned.get(part, NOTHING))
        for part, own, mine in zip(design.parts, values, slopes, strict=True)
    ]
    return Draws(
        {name: row for draws in found for name, row in draws.values.items()},
        {name: block for draws in found for name, block in draws.effects.items()},
    )


def where_priors_hold(design: Design, priors: Sequence[Assignment], draws: Draws) -> dict[str, Floats]:
    """For each prior on one number, the draws of what it is a prior on: the centring done again."""
    slopes = dict(zip((column.name for column in design.matrix_columns), design.slopes(draws), strict=True))
    cuts = {item.name for part in design.parts if part.cut_count for item in part.parameters}
    return {
        name: draws.values[name]
        + (-1 if name in cuts else 1) * sum(share * slopes[other] for other, share in item.includes)
        for item in priors
        if (name := item.target.name) in draws.values
    }


def log_priors(design: Design, priors: Sequence[Assignment], draws: Draws) -> Floats:
    """Each draw's log density under all the priors, up to a constant, without the effects of groups."""
    named, total = by_name(priors), np.zeros(len(draws))
    for name, values in where_priors_hold(design, priors, draws).items():
        if family := SCALAR_FAMILIES.get((law := named[name].distribution).name):
            total += family.log_density(values, *law.parameters)
    return total + sum(part.shaped_log_prior(draws, named) for part in design.parts)


def scaled_effects(scale: Floats, noise: Floats) -> Floats:
    """Effects by groups by draws, from a part's scale and normal noise that is groups by effects by draws."""
    roots = scale.reshape(len(scale), noise.shape[1], -1).astype(np.float32)
    return np.einsum("sij,gjs->igs", roots, noise, order="C")
