"""One set of draws from several imputed data sets, and refits that allow for those."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.engines import require_room_for, run_engine
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.fitting.settings import Settings
from bayeslogit.imputation.chain import impute, sweeps_for
from bayeslogit.inference.ladder import Sample, assess
from bayeslogit.inference.propriety import require_a_posterior
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.priors.matching import Assignment
from bayeslogit.work import one_blas_thread, progress

# Fewer draws in a chain than this can't show whether a sampler is good enough.
_FEWEST_DRAWS = 50


def with_imputations(
    model: Model, priors: Sequence[Assignment], settings: Settings, shown: bool, kept: Floats | float = 1
) -> Model:
    """The model with fresh versions of its missing values, if those are ours to impute."""
    if not (model.rows.imputed and settings.imputes):
        return model
    _require_enough_draws(settings, settings.imputations)
    require_room_for(model, priors, settings)
    if settings.prior_only:
        return model
    require_a_posterior(model, priors, kept)
    rng = np.random.default_rng([settings.seed, 1])
    with one_blas_thread(), progress("Imputing", sweeps_for(settings.imputations), shown) as bar:
        return impute(model, priors, settings.imputations, rng, kept, bar.update)


def _require_enough_draws(settings: Settings, count: int) -> None:
    if settings.draws < count:
        raise BayesLogitError(
            f"Each chain keeps {settings.draws} draws, fewer than the {count} imputed data sets. Raise iter."
        )


def pooled_sample(
    model: Model,
    priors: Sequence[Assignment],
    settings: Settings,
    cores: int | None,
    shown: bool,
    kept: Floats | float = 1,
) -> Sample:
    """Draws and their verdict. With imputed values, the data sets take turns along each chain."""
    if model.rows.imputed is None or settings.prior_only:
        return run_engine(model, priors, settings, cores, shown, kept)
    count, chains = model.rows.imputed.count, settings.chains
    _require_enough_draws(settings, count)
    require_room_for(model, priors, settings)
    each, samples = max(math.ceil(settings.draws / count), _FEWEST_DRAWS), []
    with progress("Sampling", count, shown) as bar:
        for version, seed in enumerate(np.random.default_rng([settings.seed, 2]).integers(2**31, size=count)):
            own = replace(settings.keeping(each), seed=int(seed))
            samples.append(run_engine(model.completed(version), priors, own, cores, False, kept))
            bar.update()

    def in_turn(arrays: list[Any]) -> Any:
        together = np.stack(arrays, axis=-1).reshape(*arrays[0].shape[:-1], chains, -1)
        return together[..., : settings.draws].reshape(*arrays[0].shape[:-1], -1)

    def one_after_another(arrays: list[Floats]) -> Floats:
        # The data sets rightly differ, so each is standardised before chains are compared.
        runs = np.stack(arrays, axis=-2).reshape(*arrays[0].shape[:-1], count, chains, each)
        runs = runs[..., : math.ceil(settings.draws / count)]
        runs = runs - runs.mean(axis=(-2, -1), keepdims=True)
        runs /= runs.std(axis=(-2, -1), keepdims=True) + 1e-30
        return runs.swapaxes(-3, -2).reshape(*arrays[0].shape[:-1], -1)

    def combined(join: Callable[[list[Floats]], Floats]) -> Draws:
        first = samples[0].draws
        return Draws(
            {name: join([one.draws.values[name] for one in samples]) for name in first.values},
            {name: join([one.draws.effects[name] for one in samples]) for name in first.effects},
        )

    diverging = in_turn([one.diverging for one in samples])
    samplers = " and ".join(dict.fromkeys(one.diagnostics.sampler for one in samples))
    doubt = max((one.diagnostics.doubt for one in samples), key=len)
    verdict = assess(
        model.design, combined(one_after_another), diverging, chains, samplers, doubt
    ).diagnostics
    return Sample(combined(in_turn), diverging, verdict)


def refit(
    fit: Fit,
    rng: np.random.Generator,
    priors: tuple[Assignment, ...] | None = None,
    kept: Floats | None = None,
    draws: int | None = None,
) -> Fit:
    """The same design under other priors or on part of the rows, always on the default engine.

    Outcomes that are not ``kept`` have no say in the imputations either. ``draws`` is a limit for each chain.
    """
    basis, priors, settings = fit.basis, priors or fit.priors, fit.settings
    settings = replace(settings, seed=int(rng.integers(2**31)), engine="auto")
    settings = settings.keeping(min(draws or settings.draws, settings.draws))
    model = basis.model if kept is None else with_imputations(basis.model, priors, settings, False, kept)
    sample = pooled_sample(model, priors, settings, fit.cores, kept is None, 1 if kept is None else kept)
    return fit.viewing(Fit(model, basis.stated_priors, priors, settings, *sample, fit.cores))


def without_outcomes_of(fit: Fit, rows: Bools) -> Fit:
    """A refit in which some rows' outcomes have no say."""
    return _without(fit, np.flatnonzero(rows).tobytes())


@once_per_fit
def _without(fit: Fit, rows: bytes) -> Fit:
    kept = np.bincount(np.frombuffer(rows, dtype=np.intp), minlength=len(fit.model.data)) == 0
    return refit(fit, fit.generator("withheld", None), kept=kept.astype(float))


@once_per_fit
def first_version(fit: Fit) -> Fit:
    """The data set that ``model.data`` holds, with its own draws. Tests that read the data need this."""
    if (imputed := fit.model.rows.imputed) is None:
        return fit
    chosen = np.flatnonzero(fit.versions_of(np.arange(len(fit.draws)), imputed.count) == 0)
    model = replace(fit.model, rows=replace(fit.model.rows, imputed=None))
    ordered = fit.ordered and first_version(fit.ordered)
    return replace(fit, model=model, draws=fit.draws.take(chosen), ordered=ordered)
