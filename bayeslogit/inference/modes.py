"""Looking for a second mode, which a heavy-tailed prior at odds with the data can make."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayeslogit.arrays import Floats
from bayeslogit.inference.density import Density
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.newton import find_mode
from bayeslogit.inference.parameters import Parameters
from bayeslogit.inference.whitening import at_mode, whiten
from bayeslogit.priors.distributions import Distribution

_MOST_SUSPECTS = 12
_NEGLIGIBLE = 1e-7


class Modes(NamedTuple):
    """Densities whitened at each mode, heaviest first; their shares of the mass; the priors at fault.

    ``found`` also counts modes too light to keep.
    """

    densities: list[Density]
    shares: Floats
    culprits: list[int]
    found: int


def find_modes(
    likelihood: Likelihood, parameters: Parameters, rng: np.random.Generator, tick: Callable[[], object]
) -> Modes:
    """Search from the priors' centres and, where another mode is possible, from fits under weaker priors."""

    def settled(start: Floats) -> Density:
        density = at_mode(likelihood, parameters, find_mode(likelihood, parameters, start))
        return whiten(density, rng, tick) if likelihood.varying else density

    found = [settled(parameters.start())]
    suspects = _suspects(found[0])
    for density in map(settled, _other_starts(likelihood, parameters, suspects)):
        if all(_apart(density, other) for other in found):
            found.append(density)
    if len(found) == 1:
        return Modes(found, np.ones(1), [], 1)
    shares = softmax([_log_mass(density, rng) for density in found])
    order = [index for index in np.argsort(-shares) if shares[index] > _NEGLIGIBLE]
    centres = np.array([found[index].centre for index in order])
    narrowest = np.min([np.linalg.norm(found[index].root, axis=1) for index in order], axis=0)
    culprits = [index for index in suspects if np.ptp(centres[:, index]) > narrowest[index]]
    return Modes([found[index] for index in order], shares[order], culprits or suspects, len(found))


def _suspects(density: Density) -> list[int]:
    """Scalars whose prior can curve upwards about as much as the likelihood curves down."""
    parameters = density.parameters
    heavy = {
        index: item for index, item in enumerate(parameters.scalar_priors) if item.distribution.convexity
    }
    slopes = {index: item.distribution for index, item in heavy.items() if not item.target.is_spread}
    suspects = [
        index
        for index, item in heavy.items()
        if index not in slopes and item.distribution.spread * item.target.unit < 0.2
    ]
    if not slopes:
        return suspects
    # The likelihood's precision for each coefficient: the posterior's, less its own prior's.
    common = parameters.constrain(density.centre[None]).common.size
    from_prior = np.diag(parameters.curvature(density.centre, np.zeros((common, common))))
    precision = 1 / (density.root**2).sum(axis=1) - from_prior
    return suspects + [
        index
        for index, law in slopes.items()
        if parameters.is_transformed[index] or precision[index] < max(4 * law.convexity, from_prior[index])
    ]


def _other_starts(likelihood: Likelihood, parameters: Parameters, suspects: list[int]) -> list[Floats]:
    if not suspects:
        return []

    def fit_with(loose: list[int], pinned: list[int]) -> tuple[Floats, Floats]:
        priors = list(parameters.scalar_priors)
        for index in [*loose, *pinned]:
            law, unit = priors[index].distribution, priors[index].target.unit
            spread = law.spread if index in pinned else max(10 / unit, 10 * law.spread, abs(law.centre))
            priors[index] = replace(
                priors[index], distribution=Distribution("normal", (law.centre, spread), law.low, law.high)
            )
        other = parameters.under(priors)
        mode = find_mode(likelihood, other, other.start())
        values = other.constrain(mode.free[None]).scalars[0]
        start = mode.free.copy()
        start[: len(values)] = [
            parameters.bounds.unconstrained(index, value) for index, value in enumerate(values)
        ]
        return start, np.linalg.norm(mode.root, axis=1)

    weak, errors = fit_with(suspects, [])
    conflict = np.abs(weak - parameters.start()) / errors
    single = (
        sorted(suspects, key=lambda index: -conflict[index])[:_MOST_SUSPECTS] if len(suspects) > 1 else []
    )
    alone = [fit_with([index], [])[0] for index in single]
    without = [fit_with([other for other in suspects if other != index], [index])[0] for index in single]
    return [weak, *alone, *without]


def _apart(one: Density, other: Density) -> bool:
    gap = one.centre - other.centre
    distance = max(np.linalg.norm(np.linalg.solve(density.root, gap)) for density in (one, other))
    return bool(distance > (3 + np.sqrt(len(gap)) if one.blocks else 1))


def _log_mass(density: Density, rng: np.random.Generator) -> float:
    """Laplace's estimate, averaged over the noise of any group effects."""
    z = np.zeros((64 if density.blocks else 1, density.size))
    noise = z[:, len(density.centre) :]
    noise[:] = rng.standard_normal(noise.shape)
    heights = density.evaluate_many(z).log_density + 0.5 * (noise**2).sum(axis=1)
    return float(heights.mean() + np.linalg.slogdet(density.root)[1])
