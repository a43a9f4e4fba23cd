"""Independence Metropolis-Hastings, for posteriors that a t distribution covers well."""

from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, logsumexp

from bayeslogit.arrays import Floats, slices
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run

_PILOT = 256
_FEWEST_PROPOSALS = 4000
_WARMUP = 25
# The largest importance weight that passes, over their mean.
_HEAVIEST = 5
_CHEAP_ROWS = 1000
# Most proposals come from a t that is almost normal. The rest probe the tails, so that the gate sees them.
_PROBE_SHARE, _PROBE_DF, _PROBE_SCALE = 0.1, 3.0, 1.3


def passes_gate(log_weights: Floats) -> bool:
    """Whether importance weights are so even that no part of the posterior is under-proposed."""
    if not np.isfinite(log_weights).all():
        return False
    weights = np.exp(log_weights - log_weights.max())
    return bool(weights.mean() > 1 / _HEAVIEST and weights.mean() ** 2 > 0.5 * (weights**2).mean())


def is_wasteful(density: Density, job: Job) -> bool:
    """Whether the gate would need far more proposals than draws, on rows enough for that to tell."""
    return 8 * job.total <= _FEWEST_PROPOSALS and len(density.likelihood) > _CHEAP_ROWS


def sample_independently(modes: Sequence[Density], shares: Floats, job: Job) -> Run | None:
    """Draws from a proposal with a part at each mode, or None if it fails the gate."""
    proposal = _Proposal(modes, shares)
    pilot = proposal.draw(_PILOT, job)[1]
    if not passes_gate(pilot):
        return None
    # Where proposals are cheap, several for each draw make the draws nearly independent.
    thin = int(np.clip(3_000_000 // (len(modes[0].likelihood) * job.total), 1, 3))
    length = max(_WARMUP + thin * job.draws, -(-_FEWEST_PROPOSALS // job.chains))
    # The pilot's mean weight is known to a tenth or so, which is enough to tell a lost cause early.
    hopeless = logsumexp(pilot) + np.log(1.3 * _HEAVIEST / _PILOT)
    free, log_weights = proposal.draw(job.chains * length, job, hopeless)
    if not passes_gate(np.concatenate([pilot, log_weights])):
        return None
    weights, thresholds = log_weights.tolist(), (log_weights + job.rng.exponential(size=len(free))).tolist()
    states, current = [], 0
    for index, threshold in enumerate(thresholds):
        if index % length == 0 or threshold > weights[current]:
            current = index
        states.append(current)
    kept = np.reshape(states, (job.chains, length))[:, length - 1 - thin * (job.draws - 1) :: thin]
    return Run(free[kept.ravel()], None, np.zeros(job.total, dtype=bool))


class _Proposal:
    def __init__(self, modes: Sequence[Density], shares: Floats) -> None:
        self.modes, self.size = modes, modes[0].size
        # A light mode still gets enough proposals for the gate to test it.
        shares = np.maximum(shares, 0.05) / np.maximum(shares, 0.05).sum()
        shapes = [(1 - _PROBE_SHARE, 20.0 + 10 * self.size, 1.0), (_PROBE_SHARE, _PROBE_DF, _PROBE_SCALE)]
        self.parts = [
            (mode, share * part, df, scale)
            for mode, share in zip(modes, shares, strict=True)
            for part, df, scale in shapes
        ]

    def draw(self, count: int, job: Job, hopeless: float = np.inf) -> tuple[Floats, Floats]:
        """Unconstrained parameters, and the log of the posterior's density over the proposal's.

        After one of those above ``hopeless``, the rest are left as NaN.
        """
        first, size = self.modes[0], self.size
        chosen = job.rng.choice(len(self.parts), count, p=[part[1] for part in self.parts])
        z = job.rng.standard_normal((count, size))
        # Everything is held in the first mode's coordinates.
        frames = [
            np.linalg.solve(first.root, np.column_stack([mode.centre - first.centre, mode.root]))
            for mode, *_ in self.parts
        ]
        for index, ((_, _, df, scale), frame) in enumerate(zip(self.parts, frames, strict=True)):
            mine = chosen == index
            radius = scale * np.sqrt(df / job.rng.chisquare(df, mine.sum()))
            z[mine] = frame[:, 0] + (z[mine] * radius[:, None]) @ frame[:, 1:].T
        logs = []
        for (_, share, df, scale), frame in zip(self.parts, frames, strict=True):
            squares = (((z - frame[:, 0]) @ np.linalg.inv(scale * frame[:, 1:]).T) ** 2).sum(axis=1)
            constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df)
            volume = np.linalg.slogdet(scale * frame[:, 1:])[1]
            logs.append(np.log(share) + constant - volume - (df + size) / 2 * np.log1p(squares / df))

        rows = len(first.likelihood)
        batches = slices(count, 128 if rows > 5000 else 256)
        job.begin("Sampling", len(batches))
        proposed, log_weights = logsumexp(logs, axis=0), np.full(count, np.nan)
        mapper = job.map if rows * count > 2_000_000 else map
        for batch, found in zip(batches, mapper(lambda at: first.evaluate(z[at]), batches), strict=True):
            log_weights[batch] = found.log_density - proposed[batch]
            job.bar.update()
            if log_weights[batch].max() > hopeless:
                break
        return first.centre + z @ first.root.T, log_weights
