"""Running the engine that the settings name."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.settings import Settings
from bayeslogit.inference.bambi_bridge import build_bridge, sample_with_bambi
from bayeslogit.inference.ladder import SAMPLERS, Sample, assess, doubt_about, locate, sample_posterior
from bayeslogit.inference.prior_draws import draw_from_priors
from bayeslogit.inference.propriety import require_a_posterior
from bayeslogit.inference.run import Job
from bayeslogit.model.model import Model
from bayeslogit.priors.matching import Assignment
from bayeslogit.work import default_cores, progress, workers


def require_room_for(model: Model, priors: Sequence[Assignment], settings: Settings) -> None:
    """Refuse more draws than can be held."""
    size = len(priors) + sum(
        math.prod(part.effects_shape) for part in model.design.parts if part.effects_shape
    )
    if size * (total := settings.chains * settings.draws) > limits.STORED_VALUES:
        raise BayesLogitError(
            f"{size:,} parameters by {total:,} draws is past the limit of {limits.STORED_VALUES:,} stored "
            "values. Lower iter or chains, or use fewer group effects."
        )


def run_engine(
    model: Model,
    priors: Sequence[Assignment],
    settings: Settings,
    cores: int | None = None,
    shown: bool = True,
    kept: Floats | float = 1,
) -> Sample:
    """Draws and their verdict. ``kept`` is the share of each row to fit, for cross-validation."""
    if settings.thin > 1:
        every = replace(settings.keeping(settings.draws), thin=1)
        draws, diverging, verdict = run_engine(model, priors, every, cores, shown, kept)
        chosen = np.arange(0, len(draws), settings.thin)
        # A divergence counts even if its own draw is thinned away.
        diverging = diverging.reshape(-1, settings.thin).any(axis=1)
        return assess(
            model.design, draws.take(chosen), diverging, settings.chains, verdict.sampler, verdict.doubt
        )
    total, rng = settings.chains * settings.draws, np.random.default_rng(settings.seed)
    require_room_for(model, priors, settings)
    if settings.prior_only:
        draws = draw_from_priors(model, priors, total, rng)
        return assess(model.design, draws, np.zeros(total, dtype=bool), settings.chains, "prior")
    require_a_posterior(model, priors, kept)
    bridge = build_bridge(model, priors) if settings.engine == "pymc" else None
    cores = cores or default_cores()
    with workers(cores) as mapper, progress("Preparing", 1, shown and not bridge) as bar:
        job = Job(settings.chains, settings.draws, rng, mapper, cores, bar)
        modes = locate(model, priors, rng, kept, job.tick)
        if bridge is None:
            sample = sample_posterior(model, modes, job, SAMPLERS if settings.engine == "auto" else ["NUTS"])
            assert sample is not None
            return sample
    draws, diverging = sample_with_bambi(model, bridge, job, settings.warmup, shown)
    return assess(model.design, draws, diverging, settings.chains, "PyMC", doubt_about(modes, draws))
