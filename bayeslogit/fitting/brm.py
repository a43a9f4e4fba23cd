"""Fitting a formula, and reading its priors."""

import os
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from bayeslogit.arguments import whole_number
from bayeslogit.errors import BayesLogitError, warn
from bayeslogit.families.binomial import BERNOULLI
from bayeslogit.families.family import Family
from bayeslogit.families.yes_no import YesNo
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.pooling import pooled_sample, with_imputations
from bayeslogit.fitting.settings import ForStan, Settings, check_settings
from bayeslogit.fitting.storage import reusable, save
from bayeslogit.model.building import build_model
from bayeslogit.model.earlier import checksum, priors_of
from bayeslogit.model.model import Model
from bayeslogit.model.rows import Reading
from bayeslogit.priors.carried import carried_in, frozen_by
from bayeslogit.priors.matching import prior_table
from bayeslogit.priors.stated import Prior, Priors, as_priors


def brm(
    formula: str,
    data: Any,
    family: Family = BERNOULLI,
    prior: Priors = None,
    *,
    chains: int = 4,
    iter: int = 2000,
    warmup: int | None = None,
    thin: int = 1,
    seed: int | None = None,
    success: Any = None,
    person: Any = None,
    missing: str = "drop",
    imputations: int = 20,
    sample_prior: str | bool = "no",
    engine: str = "auto",
    cores: int | None = None,
    refresh: int | None = None,
    file: str | os.PathLike[str] | None = None,
    **for_stan: Unpack[ForStan],
) -> Fit:
    """Fit a Bayesian regression for a yes/no or ordered outcome.

    Parameters
    ----------
    formula
        As in brms: ``"promoted ~ scale(rating) + factor(tier) + (1 | manager)"``.
    data
        A pandas or polars frame.
    family
        `bernoulli`, `binomial` or `cumulative`, with a link.
    prior
        One `prior`, a list that may hold a `prior_from_fit`, or bambi's dict.
        `get_prior` shows the defaults.
    chains, iter, warmup, thin
        The fit keeps ``chains * (iter - warmup) / thin`` draws; ``warmup`` defaults to ``iter // 2``. The
        default engine spends only the warm-up that it needs.
    seed
        One seed gives the same draws, whatever ``cores`` is.
    success
        The value of the outcome to model. Needed unless the column is 0/1, true/false or yes/no.
    person
        The column of ids, if people have several rows. The fit keeps anonymous codes for it. It isn't needed
        for rows from `person_periods`, or for a group such as ``(1 | employee_id)``; False overrules those.
    missing, imputations
        ``"drop"`` drops incomplete rows, with a warning. ``"impute"`` imputes missing predictors that many
        times and pools the draws. Rows without an outcome or a group are still dropped.
    sample_prior
        ``"only"`` ignores the outcome and draws from the priors. `prior_draws` works with or without
        ``"yes"``.
    engine
        ``"auto"`` picks the cheapest exact sampler that passes its checks, ``"nuts"`` forces nutpie's
        NUTS, and ``"pymc"`` gives the model to bambi.
    cores
        Threads to use, for this fit and for everything that is later done with it.
    refresh
        ``0`` hides the progress bar.
    file
        Reuse the fit saved here if formula, data, priors and settings all match; otherwise fit and save.
    for_stan
        ``control``, ``backend``, ``init``, ``threads``, ``silent`` and ``save_pars`` are accepted, and have
        no effect.

    Examples
    --------
    >>> fit = bl.brm("promoted ~ scale(customer_rate) + factor(performance)", people, seed=1)
    >>> bl.nobs(fit)
    350
    """
    settings = check_settings(
        chains, iter, warmup, seed, sample_prior, engine, missing, imputations, thin, **for_stan
    )
    if not settings.imputes and imputations != 20:
        raise BayesLogitError("imputations= goes with missing='impute'. Add that, or leave it out.")
    if isinstance(data, list | tuple) and data and hasattr(data[0], "columns"):
        raise BayesLogitError("data is a list of frames. For imputed data sets, use brm_multiple().")
    model = build_model(
        formula, data, family, success, how=Reading(person, settings.imputes, frozen_by(as_priors(prior)))
    )
    return fit_or_reuse(model, prior, settings, seed is None, cores, refresh, file)


def fit_or_reuse(
    model: Model,
    prior: Priors,
    settings: Settings,
    any_seed: bool,
    cores: int | None,
    refresh: int | None,
    file: str | os.PathLike[str] | None,
) -> Fit:
    """The fit in ``file`` if it is of this model, and otherwise a new one, which is saved there."""
    stated, cores = as_priors(prior), None if cores is None else whole_number("cores", cores, 1)
    if file is not None and (saved := reusable(file, model, stated, settings, any_seed)):
        _warn_about(saved)
        return replace(saved, cores=cores)
    fit = fit_model(model, stated, settings, cores, refresh)
    if file is not None:
        try:
            save(fit, file)
        except BayesLogitError as error:
            warn(f"The fit is complete but was not saved. {error}")
    return fit


def fit_model(
    model: Model,
    stated: tuple[Prior, ...],
    settings: Settings,
    cores: int | None = None,
    refresh: int | None = None,
) -> Fit:
    """Sample a built model, and warn if the result needs care."""
    priors = priors_of(model, stated)
    if (carried := carried_in(stated)) and carried.rows == checksum(model) and not settings.prior_only:
        raise BayesLogitError(
            "The earlier fit has seen these rows, so they would count twice. Pass new ones."
        )
    model = with_imputations(model, priors, settings, refresh != 0)
    fit = Fit(
        model, stated, priors, settings, *pooled_sample(model, priors, settings, cores, refresh != 0), cores
    )
    _warn_about(fit)
    return fit


def _warn_about(fit: Fit) -> None:
    failures, *_, successes = fit.model.response.tallies.sum(axis=0)
    if isinstance(fit.model.outcome, YesNo) and not (fit.settings.prior_only or (failures and successes)):
        warn(
            f"{'Every' if successes else 'No'} row has {fit.model.outcome.definition}, so the outcome "
            "never varies and the slopes come from the prior. Check the filters, and success=."
        )
    if (weights := fit.model.formula.weights) and fit.model.has_fractions:
        warn(
            "weights() means counts of people, and these have fractions, so the intervals are wrong and "
            f"sentences will be refused. For a survey, write survey_weights({weights.children[0]})."
        )
    if not fit.diagnostics.ok:
        warn(str(fit.diagnostics))


def get_prior(formula: str, data: Any, family: Family = BERNOULLI, prior: Priors = None) -> pd.DataFrame:
    """Each parameter of a model with the prior that it would get, without fitting.

    ``holds`` says where a prior applies if not to the coefficient as reported: the default for ``gender`` in
    ``gender * year`` is about the gap averaged over the years in the data, not the gap in year 0.

    >>> bl.get_prior("promoted ~ factor(performance)", people)["coef"].tolist()
    ['', 'factorperformance2', 'factorperformance3', 'factorperformance4']
    """
    model = build_model(
        formula, data, family, with_outcome=False, how=Reading(frozen=frozen_by(as_priors(prior)))
    )
    return prior_table(priors_of(model, as_priors(prior)))


def prior_summary(fit: Fit) -> pd.DataFrame:
    """Each parameter of a fit with the prior that it had, and whether that was the user's or a default.

    >>> bl.prior_summary(fit).loc[0, "prior"]
    'student_t(3, 0, 2.5)'
    """
    return prior_table(as_fit(fit).priors)
