"""Finding coordinates in which the posterior is close to standard normal."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.blocks import build_blocks
from bayeslogit.inference.density import Density
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.newton import Mode
from bayeslogit.inference.parameters import Parameters
from bayeslogit.inference.swelling import Swelling
from bayeslogit.model.parts.fixed import Fixed

_LARGEST_ROW_MOVE = 1.5
_FEW_GROUPS = 30


def at_mode(likelihood: Likelihood, parameters: Parameters, mode: Mode) -> Density:
    """The density whitened by the curvature at the mode, with a cautious first scale for group spreads."""
    return Density(
        likelihood, parameters, mode.free, mode.root * np.where(parameters.is_spread, 0.1, 1)[:, None]
    )


def whiten(density: Density, rng: np.random.Generator, tick: Callable[[], object]) -> Density:
    """Move the coordinates from the mode to where the mass is.

    Each round is a Newton step on the log density averaged over fixed standard normal points, so skew, cusps
    and the uncertainty of group effects all count. With groups it alternates with refitting their blocks.
    """
    top, rows = len(density.centre), len(density.likelihood)
    pairs = int(np.clip(200_000 // rows, 8, 32))
    groups = _GroupFit(density, rng, pairs) if density.likelihood.varying else None
    points, directions = _probes(top, groups.size if groups else 0, pairs, rng)
    for _ in range(20 if groups else 5):
        tick()
        if groups:
            density = groups.refit(density)
        density, settled = _newton_step(density, points, directions)
        if settled:
            break
    return groups.refit(density) if groups else density


def with_swelling(density: Density, rng: np.random.Generator) -> Density:
    """A whitened density, with a `Swelling` if that would pay for itself."""
    parameters, top = density.parameters, len(density.centre)
    first, priors = parameters.parts[0], parameters.scalar_priors
    sizes = {
        term.part.scales[0]: term.size
        for term in density.likelihood.varying
        if term.rows and term.rows.values is None and term.size <= _FEW_GROUPS
    }
    sds = [
        at for at, item in enumerate(priors) if item.target.name in sizes and item.distribution.high == np.inf
    ]
    if not (sds and isinstance(first, Fixed)) or first.columns[0].product or parameters.is_transformed[0]:
        return density
    squares = np.square(parameters.bounds.constrain(density.centre[None])[0, sds])
    shares = 1 / np.array([sizes[priors[at].target.name] for at in sds]) / np.square(density.root[0]).sum()
    if shares @ squares < 0.2:
        return density
    shares *= min(1, 0.95 / (shares @ squares))
    density = replace(density, swelling=Swelling(sds, shares, 1 - shares @ squares, density.centre[0]))
    points, directions = _probes(top, density.size - top, 16, rng)
    for _ in range(4):
        density, settled = _newton_step(density, points, directions)
        if settled:
            break
    return density


def _probes(top: int, effects: int, pairs: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Mirrored pairs of points with the spread of a standard normal, and the direction of each pair."""
    frames = [np.linalg.qr(rng.standard_normal((top, top)))[0] for _ in range(-(-pairs // top))]
    directions = np.vstack(frames) * np.sqrt(top)
    noise = rng.standard_normal((len(directions), effects))
    noise[1::2] = -noise[:-1:2]
    return np.block([[directions, noise], [-directions, noise]]), directions


def _newton_step(density: Density, points: Floats, directions: Floats) -> tuple[Density, bool]:
    top = len(density.centre)
    here = density.evaluate_many(points, gradient=True)
    if not (np.isfinite(here.log_density).all() and np.isfinite(here.gradient).all()):
        return density.moved(np.zeros(top), 0.3 * np.eye(top)), False
    forward, backward = np.split(here.gradient[:, :top], 2)
    curvature = directions.T @ (backward - forward) / (2 * len(directions))
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    # One point against a steep wall would otherwise shrink the coordinates to nothing.
    values = np.clip(np.abs(values), 0.1, 100)
    step = vectors @ (here.gradient[:, :top].mean(axis=0) @ vectors / values)
    stretch = (vectors / np.sqrt(values)) @ vectors.T
    if np.linalg.norm(step) < 0.15 * np.sqrt(top) and np.abs(np.log(values)).max() < 0.5:
        return density.moved(step, stretch), True
    step *= density.parameters.shortened(density.centre, density.root @ step, 1)
    for _ in range(8):
        if (
            density.moved(step, np.eye(top)).evaluate_many(points).log_density.mean()
            > here.log_density.mean()
        ):
            break
        step /= 2
    else:
        step *= 0
    return density.moved(step, stretch), False


class _GroupFit:
    """Working weights averaged over the uncertainty in each row's group effect, which a mode ignores."""

    def __init__(self, density: Density, rng: np.random.Generator, pairs: int) -> None:
        self.size = density.likelihood.varying[-1].where.stop
        noise = rng.standard_normal((2 * (pairs // 4), self.size))
        self.points = np.hstack([np.zeros((2 * len(noise), len(density.centre))), np.vstack([noise, -noise])])
        self.etas = density.likelihood.eta(density.parameters.constrain(density.centre[None]).common, None)

    def refit(self, density: Density) -> Density:
        likelihood, family = density.likelihood, density.likelihood.family
        point = density.parameters.constrain(density.centre[None])
        base, cuts = likelihood.eta(point.common, None)[0], likelihood.cuts(point.common)
        for refits in range(12):
            if density.blocks and self._follow(density, point.common) and refits:
                break
            mean = self.etas.mean(axis=0)
            weights = likelihood.counts * family.information(self.etas, cuts).mean(axis=0)
            pulls = likelihood.counts * family.score(self.etas, cuts, likelihood.coded, None)[0].mean(axis=0)
            pulls += weights * (mean - base)
            leverage, scales = likelihood.leverage(mean[None], cuts), [scale[0] for scale in point.scales]
            blocks = build_blocks(likelihood, weights, pulls, leverage, point.common[0], scales)
            density = replace(density, blocks=blocks)
        return density

    def _follow(self, density: Density, common: Floats) -> bool:
        """Move the rows towards the blocks' fit, in steps short enough to trust. True if they got there."""
        effects = density.evaluate_many(self.points, value=False).effects
        etas = density.likelihood.eta(common.repeat(len(effects), axis=0), effects)
        move = etas.mean(axis=0) - self.etas.mean(axis=0)
        self.etas = etas + (np.clip(move, -_LARGEST_ROW_MOVE, _LARGEST_ROW_MOVE) - move)
        return bool(np.quantile(np.abs(move), 0.999) < 0.5)
