"""A fit's model with more terms, under its priors, and a quick approximation of that posterior."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit import limits
from bayeslogit.claims.pressed import WIDENING
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit
from bayeslogit.inference.ladder import approximate_draws, locate
from bayeslogit.inference.propriety import require_a_posterior
from bayeslogit.model.building import on_the_same_rows
from bayeslogit.model.earlier import priors_of
from bayeslogit.model.model import Model
from bayeslogit.priors.carried import Carried, carried_in, frozen_by
from bayeslogit.priors.matching import Target, assign_priors, matches
from bayeslogit.priors.stated import Prior
from bayeslogit.work import one_blas_thread

_PAIRS_OF_DRAWS = 200


def extended(fit: Fit, formula: str, alone: bool, outside: Mapping[str, Any] | None = None) -> Model | None:
    """A wider formula on the fit's rows, with any columns from ``outside`` the model.

    An `event` gets its ordered model, unless it is to be fitted ``alone``. None if a new term would repeat
    another, or there would be too many new columns to try.
    """
    old = (fit if alone else fit.basis).model
    try:
        model = on_the_same_rows(old, formula, old.family, old.outcome, outside, frozen_by(fit.stated_priors))
        if carried := carried_in(fit.stated_priors):
            priors_of(model, [carried])
    except BayesLogitError:
        return None
    model = replace(model, words=old.words)
    added = len(model.design.matrix_columns) - len(old.design.matrix_columns)
    return model if added <= limits.RELAXED_COLUMNS else None


def priors_for(fit: Fit, model: Model) -> tuple[Prior, ...]:
    """The fit's stated priors, for a model that extends it.

    A prior on all slopes was chosen for the units of the old ones, so new ones get the default's scale.
    """
    old = _meanings(fit.model)
    new = {meaning: name for name, meaning in _meanings(model).items()}
    names = {item.label for item in model.design.coefficients}
    renamed = {name: name if name in names else new.get(meaning) for name, meaning in old.items()}
    priors = []
    for stated in fit.stated_priors:
        if isinstance(stated, Carried) or _reaches(stated, model.targets):
            priors.append(stated)
        elif stated.class_ == "b" and stated.coef:
            mine = [renamed[item.target.coef] for item in fit.priors if item.stated == stated]
            priors += [replace(stated, coef=name) for name in mine if name]
    if any(stated.class_ == "b" and not stated.coef for stated in priors):
        carried = set(renamed.values())
        priors += [
            Prior(default.distribution.spell(3), coef=item.target.coef)
            for item, default in zip(priors_of(model, priors), assign_priors(model.targets, ()), strict=True)
            if item.target.class_ == "b"
            and item.target.coef not in carried
            and item.source == "user"
            and item.stated
            and not item.stated.coef
        ]
    return tuple(priors)


def _meanings(model: Model) -> dict[str, object]:
    """What each coefficient is about, in a form that centring a number leaves as it was."""
    design = model.design
    return {item.label: item.label for item in design.coefficients} | {
        column.name: frozenset(
            (
                atom.kind,
                tuple(atom.variables),
                atom.degree(part),
                atom.suffixes[part],
                atom.kind == "basis" and atom.node,
            )
            for atom, part in ((design.atoms[index], part) for index, part in column.product)
        )
        for column in design.columns
    }


def _reaches(stated: Prior, targets: list[Target]) -> bool:
    try:
        return bool(matches(stated, targets))
    except BayesLogitError:
        return False


def approximate(
    fit: Fit, model: Model | None = None, inflation: float = 1, loose: tuple[str, ...] = ()
) -> Fit:
    """A few draws from a normal approximation, with each row counted for ``1 / inflation`` of what it was.

    The coefficients in ``loose`` get wider priors. The draws only ever decide whether to hold a claim back,
    or which term to add. No result is made from them.
    """
    view, fit = fit, fit.basis if model is None or model.family.has_thresholds else fit
    stated = fit.stated_priors if model is None else priors_for(fit, model)
    priors = fit.priors if model is None else priors_of(model, stated)
    priors = tuple(
        replace(i, distribution=i.distribution.widened(WIDENING)) if i.target.name in loose else i
        for i in priors
    )
    model, rng = model or fit.model, fit.generator("approximation", None)
    with one_blas_thread():
        require_a_posterior(model, priors)
        draws = approximate_draws(model, locate(model, priors, rng, 1 / inflation), _PAIRS_OF_DRAWS, fit.seed)
    diverging = np.zeros(len(draws), dtype=bool)
    return view.viewing(
        Fit(model, stated, priors, fit.settings, draws, diverging, fit.diagnostics, fit.cores)
    )
