"""Split Hamiltonian Monte Carlo (Casas, Sanz-Serna and Shaw, 2022), with all chains in one batch.

Under a standard normal the dynamics are an exact rotation, and a quarter turn gives an independent draw.
The remainder of the density enters as kicks between rotations, and a Metropolis step corrects the error.
"""

import cmath
import math
from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats, slices
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run

_QUARTER_TURN = math.pi / 2
_MOST_STEPS = 64
DIVERGENT_ERROR = 1000.0
_LARGE_ERROR = 10.0


class Trace(NamedTuple):
    """A run, with two signs of places that the step is too long for."""

    run: Run
    large_error_share: float
    longest_stall: int


class _Team:
    """Chains that are evaluated together."""

    def __init__(self, density: Density, chains: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.place(density, rng.standard_normal((chains, density.size)))

    def place(self, density: Density, z: Floats) -> None:
        self.density, self.z = density, z
        self.log_density, _, self.free, self.effects = density.evaluate(z)
        self.log_density[np.isnan(self.log_density)] = -np.inf

    def advance(self, mean_steps: float) -> Floats:
        """One transition of each chain. Returns the errors in energy."""
        jitter, rounding = self.rng.random(2)
        steps = int(mean_steps + rounding)
        angle = _QUARTER_TURN * (0.85 + 0.3 * jitter) / steps
        half = cmath.exp(-0.5j * angle)
        momentum = self.rng.standard_normal(self.z.shape)
        # Position and momentum are one complex number, so a rotation is a product.
        state = np.empty(self.z.shape, dtype=complex)
        state.real, state.imag = self.z, momentum
        with np.errstate(all="ignore"):
            for step in range(steps):
                state *= half * half if step else half
                z = state.real.copy()
                z += self.density.evaluate(z, value=False, gradient=True, rough=True).gradient
                state.imag += angle * z
            state *= half
            z = state.real.copy()
            end = self.density.evaluate(z)
            kinetic = 0.5 * (np.vecdot(state.imag, state.imag) - np.vecdot(momentum, momentum))
            error = self.log_density - end.log_density + kinetic
        error[~np.isfinite(end.log_density + kinetic)] = np.inf
        self.accepted = error < self.rng.standard_exponential(len(z))
        rejected = ~self.accepted
        old = (self.z, self.log_density, self.free, self.effects)
        new = self.z, self.log_density, self.free, self.effects = z, end.log_density, end.free, end.effects
        if rejected.any():
            for kept, proposed in zip(old, new, strict=True):
                if kept is not None:
                    proposed[rejected] = kept[rejected]
        return error


class SplitSampler:
    """Chains that keep their place and their tuning from one call to the next."""

    def __init__(self, density: Density, job: Job) -> None:
        self.density, self.job = density, job
        work = len(density.likelihood) * (1 if density.blocks else len(density.centre) / 20)
        self.spans = slices(job.chains, 4 if work < 15_000 else 2)
        generators = job.rng.spawn(len(self.spans))
        self.teams = [
            _Team(density, span.stop - span.start, rng)
            for span, rng in zip(self.spans, generators, strict=True)
        ]
        self.map: Any = job.map if work >= 15_000 else map
        self.steps = 2.0

    def _advance(self) -> Floats:
        errors = list(self.map(lambda team: team.advance(self.steps), self.teams))
        self.job.bar.update()
        return errors[0] if len(errors) == 1 else np.concatenate(errors)

    def warm_up(self, acceptance: float) -> bool:
        """Tune the number of steps, and widen directions that prove wide.

        False if no step is short enough.
        """
        top, window = len(self.density.centre), max(60, 240 // self.job.chains)
        self.job.begin("Warming up", 20 + window)
        self._tune(acceptance, 20)
        for _ in range(4):
            z = self._tune(acceptance, window)
            values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(z.T)))
            # Noise alone spreads a sample covariance's eigenvalues up to this edge.
            wide = values > 1.15 * (1 + math.sqrt(2 * top / len(z))) ** 2
            if not wide.any() or self.steps >= _MOST_STEPS:
                break
            stretch = (vectors * np.where(wide, np.sqrt(np.abs(values)), 1)) @ vectors.T
            shift = vectors[:, wide] @ (z.mean(axis=0) @ vectors[:, wide])
            self.density = self.density.moved(shift, stretch)
            for team in self.teams:
                team.z[:, :top] = np.linalg.solve(stretch, (team.z[:, :top] - shift).T).T
                team.place(self.density, team.z)
            self.job.bar.total += window
        return self.steps < _MOST_STEPS

    def _tune(self, acceptance: float, iterations: int) -> Floats:
        top, tried = len(self.density.centre), []
        visited: list[Floats] = []
        for _ in range(iterations):
            rejection = 1 - np.exp(-np.maximum(self._advance(), 0)).mean()
            change = min(0.06 * (rejection / (1 - acceptance) - 1), 0.3)
            self.steps = min(max(self.steps * math.exp(change), 1.0), 1.5 * _MOST_STEPS)
            tried.append(self.steps)
            visited.extend(team.z[:, :top].copy() for team in self.teams)
        self.steps = float(np.mean(tried[iterations // 2 :]))
        return np.vstack(visited)

    def sample(self, thin: int = 1) -> Trace:
        """Keep every ``thin``-th of the next transitions."""
        chains, draws, top = self.job.chains, self.job.draws, len(self.density.centre)
        free = np.empty((chains, draws, top))
        effects = np.empty((self.density.size - top, chains, draws), dtype=np.float32)
        errors = np.empty((draws, thin, chains))
        accepted = np.empty((draws, thin, chains), dtype=bool)
        self.job.begin("Sampling", draws * thin)
        for draw in range(draws):
            for step in range(thin):
                errors[draw, step] = self._advance()
                for span, team in zip(self.spans, self.teams, strict=True):
                    accepted[draw, step, span] = team.accepted
            for span, team in zip(self.spans, self.teams, strict=True):
                free[span, draw] = team.free
                if team.effects is not None:
                    effects[:, span, draw] = team.effects.T
        diverging = (errors > DIVERGENT_ERROR).any(axis=1).T.ravel()
        moves = [np.flatnonzero(np.r_[True, chain, True]) for chain in accepted.reshape(-1, chains).T]
        run = Run(
            free.reshape(-1, top), effects.reshape(-1, chains * draws) if len(effects) else None, diverging
        )
        return Trace(
            run, float((errors > _LARGE_ERROR).mean()), max(int(np.diff(m).max()) - 1 for m in moves)
        )
