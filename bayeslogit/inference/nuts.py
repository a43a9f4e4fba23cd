"""nutpie's NUTS on our density. ``from_pyfunc`` is outside nutpie's manual, so only this file uses it."""

from typing import Any

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run


def sample_nuts(density: Density, job: Job, tune: int, acceptance: float, thin: int = 1) -> Run:
    """Run all chains to the end, or raise."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    top, length = len(density.centre), job.draws * thin
    free = np.full((job.chains, job.draws, top), np.nan)
    effects = np.empty((density.size - top, job.chains, job.draws), dtype=np.float32)
    seen = [0] * job.chains

    def log_density(z: Floats) -> tuple[float, Floats]:
        result = density.evaluate(z[None], gradient=True)
        return float(result.log_density[0]), result.gradient[0]

    def recorder(_seed: int, _other_seed: int, chain: int) -> Any:
        # Draws go straight to their final place. Through nutpie's trace, group effects would be held thrice.
        def record(z: Floats) -> dict[str, Any]:
            draw, skipped = divmod(seen[chain] - tune, thin)
            seen[chain] += 1
            if draw >= 0 and not skipped:
                result = density.evaluate(z[None], value=False)
                free[chain, draw] = result.free[0]
                if result.effects is not None:
                    effects[:, chain, draw] = result.effects[0]
            return {"first": z[:1].copy()}

        return record

    model = from_pyfunc(
        density.size,
        lambda: log_density,
        recorder,
        [np.dtype(float)],
        [(1,)],
        ["first"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(density.size),
    )
    job.begin("Sampling (NUTS)", job.chains * (tune + length))
    sampler = nutpie.sample(
        model,
        draws=length,
        tune=tune,
        chains=job.chains,
        # The density holds the interpreter's lock unless its arrays are large.
        cores=job.cores if len(density.likelihood) > 15_000 else 1,
        seed=int(job.rng.integers(2**62)),
        target_accept=acceptance,
        save_warmup=False,
        progress_bar=False,
        # A blocking call would swallow Ctrl-C and return a partial trace.
        blocking=False,
    )
    try:
        trace = _wait(sampler, lambda: job.bar.update(sum(seen) - job.bar.n))
    except BaseException:
        sampler.cancel()
        raise
    if seen != [tune + length] * job.chains:
        raise RuntimeError(f"nutpie stopped after {seen} of {tune + length} iterations in each chain.")
    diverging = trace["sample_stats"]["diverging"].to_numpy().reshape(job.total, thin).any(axis=1)
    return Run(free.reshape(-1, top), effects.reshape(-1, job.total) if len(effects) else None, diverging)


def _wait(sampler: Any, tick: Any) -> Any:
    while True:
        try:
            return sampler.wait(timeout=0.1)
        except TimeoutError:
            tick()
