"""nutpie's NUTS on our density. ``from_pyfunc`` is outside nutpie's manual, so only this file uses it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.density import Density
from bayeslogit.inference.run import Job, Run

_MOST_UNTHINNED_VALUES = 80_000_000


def sample_nuts(density: Density, job: Job, tune: int, acceptance: float, thin: int = 1) -> Run:
    """Run all chains to the end, or raise."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    top = len(density.centre)
    thin = min(thin, max(_MOST_UNTHINNED_VALUES // (density.size * job.total), 1))
    outputs = {"free": (np.float64, top)} | (
        {"effects": (np.float32, density.size - top)} if density.blocks else {}
    )
    finished = [0]

    def log_density(z: Floats) -> tuple[float, Floats]:
        result = density.evaluate(z[None], gradient=True)
        return float(result.log_density[0]), result.gradient[0]

    def expand(z: Floats) -> dict[str, Any]:
        result = density.evaluate(z[None], value=False)
        finished[0] += 1
        return {name: getattr(result, name)[0].astype(dtype) for name, (dtype, _) in outputs.items()}

    model = from_pyfunc(
        density.size,
        lambda: log_density,
        lambda *_: expand,
        [np.dtype(dtype) for dtype, _ in outputs.values()],
        [(size,) for _, size in outputs.values()],
        list(outputs),
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(density.size),
    )
    job.begin("Sampling (NUTS)", job.chains * (tune + job.draws * thin))
    sampler = nutpie.sample(
        model,
        draws=job.draws * thin,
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
        trace = _wait(sampler, lambda: job.bar.update(min(finished[0], job.bar.total) - job.bar.n))
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    kept = {name: trace["posterior"][name].to_numpy()[:, ::thin] for name in outputs}
    if kept["free"].shape[:2] != (job.chains, job.draws) or np.isnan(kept["free"]).any():
        raise RuntimeError("nutpie returned fewer draws than were asked for.")
    diverging = trace["sample_stats"]["diverging"].to_numpy().reshape(job.total, thin).any(axis=1)
    effects = np.ascontiguousarray(kept["effects"].reshape(job.total, -1).T) if density.blocks else None
    return Run(kept["free"].reshape(job.total, top), effects, diverging)


def _wait(sampler: Any, tick: Callable[[], object]) -> Any:
    while True:
        try:
            return sampler.wait(timeout=0.1)
        except TimeoutError:
            tick()
