"""Trying the samplers from the cheapest up, until one gives draws that pass its gate."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.families.family import Response
from bayeslogit.inference.density import Density
from bayeslogit.inference.diagnostics import RHAT_LIMIT, Diagnostics, judge, measure
from bayeslogit.inference.hopeless import unbounded
from bayeslogit.inference.independence import is_wasteful, sample_independently
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.metropolis import sample_by_metropolis, suits
from bayeslogit.inference.mixing import rhat
from bayeslogit.inference.modes import Modes, find_modes
from bayeslogit.inference.nuts import sample_nuts
from bayeslogit.inference.parameters import Parameters
from bayeslogit.inference.run import Job, Run
from bayeslogit.inference.sandwich import likelihood_weights, rescaled
from bayeslogit.inference.split_hmc import SplitSampler, Trace
from bayeslogit.inference.walls import steepest
from bayeslogit.inference.whitening import whiten, with_swelling
from bayeslogit.model.design import Design
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.model.reporting import reported_draws
from bayeslogit.priors.matching import Assignment

SAMPLERS = ("independence", "split HMC", "Metropolis", "NUTS")
_EFFECTS_CHECKED = 8
_FEWEST_TO_JUDGE = 50
_MOST_THINNING = 10
_TOO_STEEP = 20
_MOST_STEPS, _STEPS_IF_UNBOUNDED = 64, 24
# The largest shortfall that split HMC tries to make up by thinning.
_PATIENCE_IF_SMALL, _PATIENCE_IF_UNBOUNDED = 2, 4
_MINOR_MODE = 1e-3


class Sample(NamedTuple):
    """Draws with their verdict."""

    draws: Draws
    diverging: Bools
    diagnostics: Diagnostics


def assess(
    design: Design, draws: Draws, diverging: Bools, chains: int, sampler: str, doubt: str = ""
) -> Sample:
    """Diagnose the draws of any engine."""
    varying = {item.name: draws.values[item.name] for item in design.parameters if item.varies}
    table = measure(varying | design.named_effects(draws, _EFFECTS_CHECKED), chains)
    return Sample(draws, diverging, judge(table, chains, sampler, int(diverging.sum()), doubt))


def locate(
    model: Model,
    priors: Sequence[Assignment],
    rng: np.random.Generator,
    kept: Floats | float = 1,
    tick: Callable[[], object] = lambda: None,
) -> Modes:
    """The posterior's modes, given all rows, or given the share of each row that is ``kept``."""
    model = model if np.ndim(kept) else model.merged
    parts, response = model.design.parts, model.response
    response = Response(
        response.counts, likelihood_weights(model) if model.formula.is_survey else response.weights
    ).reweighted(kept)
    likelihood = Likelihood(parts, model.predictors, response, model.family, model.centring(priors))
    return find_modes(likelihood, Parameters(parts, priors, likelihood.resolution()), rng, tick)


def _draws_at(model: Model, density: Density, z: Floats) -> Draws:
    found = density.evaluate_many(z, value=False)
    effects = None if found.effects is None else found.effects.T.astype(np.float32, order="C")
    return _draws(model, density.parameters, Run(found.free, effects, np.zeros(len(z), dtype=bool)))


def one_approximate_draw(model: Model, modes: Modes, rng: np.random.Generator) -> Draws:
    """From the normal distribution at the mode."""
    density = modes.densities[0]
    return _draws_at(model, density, rng.standard_normal((1, density.size)))


def approximate_draws(model: Model, modes: Modes, pairs: int, seed: int) -> Draws:
    """Mirrored pairs of draws from the normal distribution that the samplers start from."""
    density = modes.densities[0]
    if not density.blocks:
        density = whiten(density, np.random.default_rng(seed), lambda: None)
    top = len(density.centre)
    # The parameters' noise has exactly the right spread, and the effects' is the same under any formula, so
    # little of either is left when two approximations are compared.
    left, _, right = np.linalg.svd(
        np.random.default_rng([seed, 0]).standard_normal((pairs, top)), full_matrices=False
    )
    noise = np.random.default_rng([seed, 1]).standard_normal((pairs, density.size - top))
    z = np.hstack([left @ right * np.sqrt(max(pairs, top)), noise])
    return _draws_at(model, density, np.vstack([z, -z]))


def doubt_about(modes: Modes, elsewhere: Draws | None = None) -> str:
    """Why draws from around one mode would mislead, or nothing.

    ``elsewhere`` are draws from an engine that chose its own start, and may have found a light mode.
    """
    main, strayed = modes.densities[0], False
    culprits = {index: main.parameters.scalar_priors[index] for index in modes.culprits}
    if elsewhere is not None and modes.found > 1:
        errors = np.linalg.norm(main.root, axis=1)
        ends = main.parameters.constrain(main.centre + np.outer([-3, 3], errors)).scalars
        inside = [
            ends[:, index].min() <= np.median(elsewhere.values[item.target.name]) <= ends[:, index].max()
            for index, item in culprits.items()
            if item.target.class_ != "Intercept"
        ]
        strayed = not (inside and all(inside))
    if modes.shares[1:].sum() < _MINOR_MODE and not strayed:
        return ""
    named = " and ".join(f"{item.distribution} on {item.label}" for item in list(culprits.values())[:3])
    # A smooth's prior is scaled to the whole range of its number, so one far-out value makes it far tighter.
    is_smooth = any(item.target.class_ == "sds" for item in culprits.values())
    return (
        f"the posterior has more than one peak, because the prior {named} is at odds with the data; widen "
        "that prior, or "
        f"{'put log() inside s() if a few values lie far out' if is_smooth else 'make it normal'}"
    )


def sample_posterior(
    model: Model, modes: Modes, job: Job, samplers: Sequence[str] = SAMPLERS
) -> Sample | None:
    """The first run that passes. NUTS always answers, so None means that it was not among ``samplers``."""
    density = modes.densities[0]
    if not density.blocks and len(modes.densities) == 1:
        density = whiten(density, job.rng, job.tick)
    elif density.blocks:
        density = with_swelling(density, job.rng)

    def finish(run: Run, sampler: str, doubt: str = "") -> Sample:
        return assess(
            model.design, _draws(model, density.parameters, run), run.diverging, job.chains, sampler, doubt
        )

    shortfall_of = partial(_shortfall, model.design, job)
    # Only the independence sampler can visit several modes.
    can_skip = "split HMC" in samplers and len(modes.densities) == 1
    if "independence" in samplers and not density.blocks and not (can_skip and is_wasteful(density, job)):
        run = sample_independently([density, *modes.densities[1:]], modes.shares, job)
        if run and shortfall_of(sample := finish(run, "independence")) <= 1:
            return sample
    doubt, cause = doubt_about(modes), unbounded(density)
    is_small = "Metropolis" in samplers and suits(density) and not doubt
    if "split HMC" in samplers and not (is_small and steepest(density) > _TOO_STEEP):
        sampler = SplitSampler(density, job, _STEPS_IF_UNBOUNDED if cause else _MOST_STEPS)
        patience = _PATIENCE_IF_SMALL if is_small else _PATIENCE_IF_UNBOUNDED if cause else math.inf
        if found := _by_split_hmc(
            sampler, lambda run: finish(run, "split HMC", doubt), shortfall_of, is_small, patience
        ):
            return found
        if cause and not is_small and "NUTS" in samplers:
            sampler.steps = min(sampler.steps, _STEPS_IF_UNBOUNDED / 3)
            return finish(sampler.sample().run, "split HMC", cause)
    for run in sample_by_metropolis(density, job) if is_small else ():
        if shortfall_of(sample := finish(run, "Metropolis")) <= 1:
            return sample
    if "NUTS" not in samplers:
        return None
    return _by_nuts(density, job, lambda run: finish(run, "NUTS", doubt), shortfall_of)


def _by_split_hmc(
    sampler: SplitSampler,
    finish: Callable[[Run], Sample],
    shortfall_of: Callable[[Sample], float],
    one_try: bool,
    patience: float,
) -> Sample | None:
    job, acceptances = sampler.job, iter([] if one_try else [0.97, 0.99])
    if not sampler.warm_up(0.92):
        return None
    thin = 1
    for _ in range(5):
        trace = sampler.sample(thin)
        if not _is_smooth(trace):
            del trace
            sampler.shorten()
            if not ((acceptance := next(acceptances, None)) and sampler.warm_up(acceptance)):
                return None
            continue
        sample = finish(trace.run)
        # At the most thinning, a run that has converged is as good as NUTS would give, and far quicker.
        shortfall = max(shortfall_of(sample), 0.0 if _walkers_agree(trace, job) else 1.5)
        verdict, is_thinnest = sample.diagnostics, 2 * thin > _MOST_THINNING
        # No more draws can cure a second peak.
        if shortfall <= 1 or verdict.doubt or (is_thinnest and verdict.ok):
            return sample
        del trace, sample
        if is_thinnest or shortfall > patience:
            return None
        thin *= min(math.ceil(1.15 * shortfall), _MOST_THINNING // thin)
    return None


def _walkers_agree(trace: Trace, job: Job) -> bool:
    """R-hat over every walker. Its distance from 1 goes with one over their length, and so does its limit."""
    if job.draws < _FEWEST_TO_JUDGE or trace.walkers == 1:
        return True
    by_walker = trace.run.free.T.reshape(-1, trace.walkers, job.total // trace.walkers)
    return bool(rhat(by_walker).max() <= 1 + _rhat_allowance(job) * trace.walkers / job.chains)


def _rhat_allowance(job: Job) -> float:
    """How far above 1 a gate lets R-hat be. A short run's is noisy however good the sampler is."""
    return max(RHAT_LIMIT - 1, 20 / job.total)


def _is_smooth(trace: Trace) -> bool:
    """A place that chains can't step into would be missing from the draws, with nothing else to show it."""
    return not trace.run.diverging.any() and trace.large_error_share <= 0.002 and trace.longest_stall <= 20


def _by_nuts(
    density: Density, job: Job, finish: Callable[[Run], Sample], shortfall_of: Callable[[Sample], float]
) -> Sample:
    settings, thin = [(250, 0.85), (600, 0.95), (1000, 0.995)], 1
    for attempt in range(2):
        sample = finish(sample_nuts(density, job, *settings[0], thin))
        shortfall = shortfall_of(sample)
        if (shortfall <= 1 and not sample.diverging.any()) or sample.diagnostics.doubt:
            return sample
        if sample.diverging.any() or attempt == 0:
            settings.pop(0)
        if shortfall > 1:
            thin = math.ceil(min(1.3 * thin * shortfall, 4))
        del sample
    return finish(sample_nuts(density, job, *settings[0], thin))


def _shortfall(design: Design, job: Job, sample: Sample) -> float:
    """How many times more effective draws are wanted: 3 in 10 for coefficients, 3 in 20 for the rest."""
    table = sample.diagnostics.table
    wanted = np.where(table.index.isin([item.name for item in design.coefficients]), 0.3, 0.15) * min(
        job.total, 8000
    )
    ess = np.nan_to_num(table[["Bulk_ESS", "Tail_ESS"]].to_numpy().min(axis=1), nan=1.0)
    agrees = sample.diagnostics.max_rhat <= 1 + _rhat_allowance(job)
    return max(float((wanted / ess).max()), 0.0 if agrees else 1.5) if job.draws >= _FEWEST_TO_JUDGE else 0.0


def _draws(model: Model, parameters: Parameters, run: Run) -> Draws:
    run = rescaled(model, parameters, run) if model.formula.is_survey else run
    effects = []
    if run.effects is not None:
        shapes = [part.effects_shape for part in model.design.parts if part.effects_shape]
        blocks = np.split(run.effects, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        effects = [block.reshape(*shape, -1) for block, shape in zip(blocks, shapes, strict=True)]
    values = parameters.constrain(run.free).values
    return reported_draws(model.design, model.centring(parameters.priors), values, effects)
