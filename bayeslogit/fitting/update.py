"""Refitting with something changed."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from bayeslogit.arguments import refuse_unknown, whole_number
from bayeslogit.errors import BayesLogitError, listed, warn
from bayeslogit.families.choice import as_family
from bayeslogit.families.family import Family
from bayeslogit.families.ordered import Event, Ordered
from bayeslogit.families.yes_no import TwoValues
from bayeslogit.fitting.brm import fit_model
from bayeslogit.fitting.fit import Fit, as_fit, seen_as
from bayeslogit.fitting.multiple import model_of_several
from bayeslogit.fitting.settings import Changes, check_settings
from bayeslogit.formula.formula import parse_formula, updated_formula
from bayeslogit.model.building import build_model, on_the_same_rows
from bayeslogit.model.model import Model
from bayeslogit.model.rows import Reading
from bayeslogit.priors.carried import carried_in, frozen_by
from bayeslogit.priors.matching import carried_over
from bayeslogit.priors.stated import Priors, as_priors


def update(
    fit: Fit,
    formula: str | None = None,
    newdata: Any = None,
    prior: Priors = None,
    *,
    family: Family | str | None = None,
    success: Any = None,
    person: Any = None,
    cores: int | None = None,
    refresh: int | None = None,
    **settings: Unpack[Changes],
) -> Fit:
    """Refit with a changed formula, data, priors or settings; everything else carries over.

    In ``formula``, ``.`` stands for that side of the old one. A column that the fit doesn't hold needs
    ``newdata``. A new prior replaces the old one for the same target. ``settings`` are `brm`'s ``chains``,
    ``iter``, ``warmup``, ``seed``, ``sample_prior``, ``engine``, ``missing`` and ``imputations``.
    A list of frames as ``newdata`` is fitted as by `brm_multiple`.

    >>> bl.update(fit, ". ~ . + scale(sales)", newdata=people).formula
    'promoted ~ scale(customer_rate) + factor(performance) + scale(sales)'
    """
    before = vars(as_fit(fit).settings)
    refuse_unknown(settings, [*Changes.__annotations__, "newdata", "prior"])
    chosen = check_settings(**before | ({"warmup": None} if "iter" in settings else {}) | settings)
    cores = fit.cores if cores is None else whole_number("cores", cores, 1)
    # An event is refitted as its ordered model, unless it is given a yes/no family.
    old = fit if family and not as_family(family).has_thresholds else fit.basis
    keeps_family = family is None or (old.ordered is not None and family == old.family.name)
    if newdata is None and (person is not None or chosen.imputes != fit.settings.imputes):
        raise BayesLogitError("To change person= or missing=, pass the frame again as newdata=.")
    if isinstance(newdata, list | tuple):
        chosen = replace(chosen, missing="drop")
    frozen = frozen_by(as_priors(prior) if carried_in(as_priors(prior)) else old.stated_priors)
    how = Reading(old.model.rows.person if person is None else person, chosen.imputes, frozen)
    model = _changed(
        old.model, formula, newdata, old.family if keeps_family else as_family(family), success, how
    )
    words = replace(fit.model.words, levels={**model.words.levels, **fit.model.words.levels})
    if model.outcome.phrase not in (old.model.outcome.phrase, fit.model.outcome.phrase):
        words = replace(words, outcome=None)
    model = replace(model, words=replace(words, outcome=None) if model.family.has_thresholds else words)
    new = as_priors(prior) if old is fit else fit.on_the_basis(as_priors(prior))
    stated, event, scale = (
        carried_over(old.stated_priors, new, model.targets),
        fit.model.outcome,
        model.outcome,
    )
    if isinstance(event, Event) and isinstance(scale, Ordered) and scale.name == event.name:
        # New data may have other categories, so the event is found again by its value.
        event = scale.split(*event.bounds)
        return seen_as(fit_model(model, stated, chosen, cores, refresh), event, words.outcome)
    return fit_model(model, stated, chosen, cores, refresh)


def _changed(
    old: Model, formula: str | None, newdata: Any, family: Family, success: object, how: Reading
) -> Model:
    text = old.formula.text if formula is None else updated_formula(old.formula.text, formula)
    parsed, outcome = parse_formula(text), old.outcome
    sources = [parsed.outcome] if parsed.outcome in old.data else parsed.left.outcome.names()
    needed = [*sources, *parsed.counts, *parsed.predictors]
    if newdata is None and (absent := [name for name in needed if name not in old.data]):
        raise BayesLogitError(
            f"A fit holds only its own columns, and {listed(absent)} is not one. Pass the frame as newdata=."
        )
    is_same = parsed.outcome == outcome.name and not parsed.left.levels
    if success is None and is_same and not (parsed.trials or family.has_thresholds):
        if isinstance(outcome, TwoValues):
            success = outcome.success
        elif isinstance(outcome, Event):
            success = outcome
    if newdata is None:
        return on_the_same_rows(old, text, family, success, frozen=how.frozen)
    if isinstance(newdata, list | tuple):
        model = model_of_several(text, newdata, family, success, how)
    else:
        model = build_model(text, newdata, family, success, how=how)
    if (
        old.rows.persons
        and not model.rows.persons
        and how.person is not False
        and len(model.data) == len(old.data)
    ):
        raise BayesLogitError(
            "The fit knew which rows are one person's, and newdata doesn't show that. Pass person=, as the "
            "ids' column or False."
        )
    if formula is not None and not (
        len(model.data) == len(old.data)
        and (len(model.rows.kept) != len(old.rows.kept) or np.array_equal(model.rows.kept, old.rows.kept))
    ):
        warn(
            f"The rows used have changed: {len(old.data):,} before and {len(model.data):,} now. To compare "
            "the two fits, refit both on the same rows."
        )
    return model
