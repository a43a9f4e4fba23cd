"""Split Hamiltonian Monte Carlo (Casas, Sanz-Serna and Shaw, 2022), with many walkers in one batch.

Under a standard normal the dynamics are an exact rotation, and a quarter turn gives an independent draw.
The remainder of the density enters as kicks between rotations, and a Metropolis step corrects the error.
"""

import cmath
import math
import time
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats, slices
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run
from bayeslogit.inference.walls import Walls, walls_of

_QUARTER_TURN = math.pi / 2
# A team's arrays should be about this large. Below the second size, threads only get in each other's way.
_CELLS_IN_TEAM, _CELLS_FOR_THREADS = 250_000, 120_000
_STUCK = 4
DIVERGENT_ERROR = 1000.0
_LARGE_ERROR = 10.0


class Trace(NamedTuple):
    """A run, with two signs of places that the step is too long for, and how many walkers made it."""

    run: Run
    large_error_share: float
    longest_stall: int
    walkers: int


class _Team:
    """Walkers that are evaluated together."""

    def __init__(self, density: Density, walkers: int, rng: np.random.Generator) -> None:
        self.rng, self.stalls = rng, np.zeros(walkers, dtype=int)
        self.place(density, None, rng.standard_normal((walkers, density.size)))

    def place(self, density: Density, walls: Walls | None, z: Floats) -> None:
        self.density, self.walls, self.z = density, walls, z
        self.log_density, _, self.free, self.effects = density.evaluate(z)
        self.log_density[np.isnan(self.log_density)] = -np.inf

    def regroup(self) -> None:
        """In warm-up, a walker that is stuck where it started joins the one with the middle density."""
        stuck, middle = self.stalls >= _STUCK, np.argsort(self.log_density)[len(self.z) // 2]
        for array in (self.z, self.log_density, self.free, self.effects):
            if array is not None:
                array[stuck] = array[middle]

    def drift(self, state: Any, angle: float, steps: int) -> None:
        """Rotate. Where there are walls, that is done in short steps, with their kicks between."""
        if self.walls is None:
            state *= cmath.exp(-1j * angle)
            return
        top, half = len(self.walls.slopes), cmath.exp(-0.5j * angle / steps)
        state[:, top:] *= cmath.exp(-1j * angle)
        own = state[:, :top] * half
        for step in range(steps, 0, -1):
            own.imag += self.walls.force(own.real.copy()) * (angle / steps)
            own *= half * half if step > 1 else half
        state[:, :top] = own

    def advance(self, mean_steps: float) -> Floats:
        """One transition of each walker. Returns the errors in energy."""
        jitter, rounding = self.rng.random(2)
        steps, walls = int(mean_steps + rounding), self.walls
        angle = _QUARTER_TURN * (0.85 + 0.3 * jitter) / steps
        inner = math.ceil(walls.steps / (2 * steps)) if walls else 0
        momentum = self.rng.standard_normal(self.z.shape)
        # Position and momentum are one complex number, so a rotation is a product.
        state = np.empty(self.z.shape, dtype=complex)
        state.real, state.imag = self.z, momentum
        with np.errstate(all="ignore"):
            for step in range(steps):
                self.drift(state, angle if step else angle / 2, 2 * inner if step else inner)
                z = state.real.copy()
                force = self.density.evaluate(z, value=False, gradient=True, rough=True).gradient
                force += z
                if walls:
                    force[:, : len(walls.slopes)] -= walls.force(z[:, : len(walls.slopes)])
                force *= angle
                state.imag += force
            self.drift(state, angle / 2, inner)
            z = state.real.copy()
            end = self.density.evaluate(z)
            kinetic = 0.5 * (np.vecdot(state.imag, state.imag) - np.vecdot(momentum, momentum))
            error = self.log_density - end.log_density + kinetic
        error[~np.isfinite(end.log_density + kinetic)] = np.inf
        rejected = ~(error < self.rng.standard_exponential(len(z)))
        self.stalls = (self.stalls + 1) * rejected
        old = (self.z, self.log_density, self.free, self.effects)
        new = self.z, self.log_density, self.free, self.effects = z, end.log_density, end.free, end.effects
        if rejected.any():
            for kept, proposed in zip(old, new, strict=True):
                if kept is not None:
                    proposed[rejected] = kept[rejected]
        return error


def _plan(density: Density, job: Job) -> tuple[int, int]:
    """How many walkers make a chain, and a team. That goes by the data alone, and so do the draws."""
    rows, columns = len(density.likelihood), len(density.likelihood.predictors.matrix)
    team: int = 2 ** int(np.clip(np.log2(_CELLS_IN_TEAM / (rows + 4 * density.size)), 1, 4))
    # A product with a wide matrix costs little more for eight points than for two.
    team = max(team, 8) if columns > 30 else team
    each = next(
        n
        for n in (8, 4, 2, 1)
        if n == 1 or (n * job.chains <= 2 * team and job.draws % n == 0 and job.draws >= 25 * n)
    )
    return each, team


class SplitSampler:
    """Walkers that keep their place and their tuning from one call to the next.

    Each chain is several walkers' draws, one after another.
    """

    free: Floats
    effects: Floats

    def __init__(self, density: Density, job: Job, most_steps: int) -> None:
        self.most_steps = most_steps
        self.density, self.job, (self.each, size) = density, job, _plan(density, job)
        self.walkers = job.chains * self.each
        cells = min(size, self.walkers // 2) * (len(density.likelihood) + 4 * density.size)
        is_large = cells > _CELLS_FOR_THREADS
        self.spans = slices(self.walkers, min(size, max(self.walkers // 2, 1)) if is_large else self.walkers)
        generators = job.rng.spawn(len(self.spans))
        self.teams = [
            _Team(density, span.stop - span.start, rng)
            for span, rng in zip(self.spans, generators, strict=True)
        ]
        self.map: Any = job.map if is_large else map
        self.steps, self.care, self.thin = 2.0, 1.0, 0

    def shorten(self) -> None:
        """Take shorter steps from now on."""
        self.steps, self.care = 1.5 * self.steps, 1.5 * self.care

    def _find_walls(self) -> None:
        self.walls = walls_of(self.density, self.care, self.job.rng)
        for team in self.teams:
            team.place(self.density, self.walls, team.z)

    def warm_up(self, acceptance: float) -> bool:
        """Tune the number of steps, and widen directions that prove wide.

        False if no step is short enough.
        """
        top, window = len(self.density.centre), max(15, min(240, self.job.total // 2) // self.walkers)
        self.job.begin("Warming up", 12 + window)
        self.thin = 0
        self._find_walls()
        self._tune(acceptance, 12)
        for _ in range(4):
            z = self._tune(acceptance, window)
            values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(z.T)))
            # Noise alone spreads a sample covariance's eigenvalues up to this edge.
            wide = values > 1.15 * (1 + math.sqrt(2 * top / len(z))) ** 2
            if not wide.any() or self.steps >= self.most_steps:
                break
            stretch = (vectors * np.where(wide, np.sqrt(np.abs(values)), 1)) @ vectors.T
            shift = vectors[:, wide] @ (z.mean(axis=0) @ vectors[:, wide])
            self.density = self.density.moved(shift, stretch)
            for team in self.teams:
                team.z[:, :top] = np.linalg.solve(stretch, (team.z[:, :top] - shift).T).T
            self._find_walls()
            self.job.bar.total += window
        return self.steps < self.most_steps

    def _tune(self, acceptance: float, iterations: int) -> Floats:
        top, tried = len(self.density.centre), []
        visited: list[Floats] = []
        gain = min(0.03 * math.sqrt(self.walkers), 0.15)
        for _ in range(iterations):
            errors = np.concatenate(list(self.map(lambda team: team.advance(self.steps), self.teams)))
            for team in self.teams:
                team.regroup()
            self.job.bar.update()
            rejection = 1 - np.exp(-np.maximum(errors, 0)).mean()
            change = min(gain * (rejection / (1 - acceptance) - 1), 0.3)
            self.steps = min(max(self.steps * math.exp(change), 1.0), 1.5 * self.most_steps)
            tried.append(self.steps)
            visited.extend(team.z[:, :top].copy() for team in self.teams)
        self.steps = float(np.mean(tried[iterations // 2 :]))
        return np.vstack(visited)

    def sample(self, thin: int = 1) -> Trace:
        """Keep every ``thin``-th transition. A run that was thinned by a factor of that is carried on."""
        top, length = len(self.density.centre), self.job.draws // self.each
        done = 0
        if self.thin and thin % self.thin == 0:
            every = thin // self.thin
            done = length // every
            kept = slice(length - 1 - every * (done - 1), None, every)
            self.free[:, :done], self.effects[:, :, :done] = self.free[:, kept], self.effects[:, :, kept]
        else:
            self.free = np.empty((self.walkers, length, top))
            self.effects = np.empty((self.density.size - top, self.walkers, length), dtype=np.float32)
            self.diverging = np.zeros((self.walkers, length), dtype=bool)
            self.tallies = np.zeros((len(self.teams), 3), dtype=int)
            for team in self.teams:
                team.stalls[:] = 0
        self.thin = thin
        self.job.begin("Sampling", length - done)

        def walk(place: int, draws: range) -> None:
            team, span, tally = self.teams[place], self.spans[place], self.tallies[place]
            for draw in draws:
                for _ in range(thin):
                    errors = team.advance(self.steps)
                    self.diverging[span, draw] |= errors > DIVERGENT_ERROR
                    tally[:] = (
                        tally[0] + len(errors),
                        tally[1] + (errors > _LARGE_ERROR).sum(),
                        max(tally[2], team.stalls.max()),
                    )
                self.free[span, draw] = team.free
                if team.effects is not None:
                    self.effects[:, span, draw] = team.effects.T

        stride = 1
        while done < length:
            draws, start = range(done, done := min(done + stride, length)), time.perf_counter()
            list(self.map(partial(walk, draws=draws), range(len(self.teams))))
            self.job.bar.update(len(draws))
            # Teams meet about five times a second, for the bar and for Ctrl-C.
            stride = int(np.clip(0.2 * len(draws) / (time.perf_counter() - start), 1, 4 * stride))
        effects = self.effects.reshape(-1, self.job.total) if len(self.effects) else None
        run = Run(self.free.reshape(-1, top), effects, self.diverging.ravel())
        return Trace(
            run, self.tallies[:, 1].sum() / self.tallies[:, 0].sum(), self.tallies[:, 2].max(), self.walkers
        )
