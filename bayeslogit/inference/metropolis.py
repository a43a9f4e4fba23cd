"""Random-walk Metropolis with hundreds of walkers, for a few parameters with very long tails.

Separated data under a Student-t or Cauchy prior leave a wedge that widens without end. No one step length
suits it, so steps have every length, and some multiply the parameters rather than add to them.
"""

from collections.abc import Iterator

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run

_MOST_PARAMETERS, _MOST_ROWS = 4, 2000
_WALKERS_IN_CHAIN = 50
_THINNING = (30, 30, 120)
_SHORTEST, _LONGEST = 0.1, 10.0


def suits(density: Density) -> bool:
    """Whether there are long tails, and so little else that blind steps will do."""
    is_small = density.size <= _MOST_PARAMETERS and len(density.likelihood) <= _MOST_ROWS
    has_long_tails = any(item.distribution.convexity for item in density.parameters.scalar_priors)
    return is_small and has_long_tails and not density.blocks


def sample_by_metropolis(density: Density, job: Job) -> Iterator[Run]:
    """Runs with more and more thinning. Each starts where the last ended, and the first is only a warm-up."""
    each = min(_WALKERS_IN_CHAIN, job.draws // 8)
    rng, walkers, length = job.rng, each * job.chains, -(-job.draws // each)
    whitening = np.linalg.inv(density.root).T

    def heights(free: Floats) -> Floats:
        return np.nan_to_num(density.evaluate((free - density.centre) @ whitening).log_density, nan=-np.inf)

    free = density.centre + rng.standard_normal((walkers, density.size)) @ density.root.T
    height = heights(free)

    def step() -> None:
        kind, log_ratio = rng.integers(4), np.zeros(walkers)
        if kind < 2:
            sizes = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random((walkers, 1))
            proposed = free + sizes * rng.standard_normal(free.shape) @ density.root.T
        else:
            moves = np.eye(density.size)[rng.integers(density.size)] if kind == 2 else np.ones(density.size)
            logs = rng.standard_normal((walkers, 1)) * moves
            proposed, log_ratio = free * np.exp(logs), logs.sum(axis=1)
        there = heights(proposed)
        accepted = there + log_ratio + rng.standard_exponential(walkers) > height
        free[accepted], height[accepted] = proposed[accepted], there[accepted]

    for stage, thin in enumerate(_THINNING):
        job.begin("Sampling" if stage else "Warming up", length)
        kept = np.empty((length, *free.shape))
        for row in kept:
            for _ in range(thin):
                step()
            row[:] = free
            job.bar.update()
        if stage:
            chains = kept.swapaxes(0, 1).reshape(job.chains, -1, density.size)[:, : job.draws]
            yield Run(chains.reshape(job.total, -1), None, np.zeros(job.total, dtype=bool))
