"""Running one sampler on its own, which `brm` has no argument for."""

import numpy as np

from bayeslogit.inference.ladder import locate, sample_posterior
from bayeslogit.inference.run import Job
from bayeslogit.model.building import build_model
from bayeslogit.priors.matching import assign_priors
from bayeslogit.work import progress, workers


def sample_with(samplers, formula, data, priors, seed, chains=4, draws=1000, family="bernoulli", repeats=1):
    """The model, and the sample from the first of ``samplers`` to pass its gate, or None.

    ``repeats`` counts each row that often, to break it.
    """
    model, rng = build_model(formula, data, family), np.random.default_rng(seed)
    with workers(1) as mapper:
        modes = locate(model, assign_priors(model.targets, priors), rng, repeats)
        return model, sample_posterior(
            model, modes, Job(chains, draws, rng, mapper, 1, progress("", 1, shown=False)), samplers
        )
