"""Predictions for people whom the model has not seen, where each has several rows."""

from dataclasses import replace

import numpy as np

from bayeslogit.arrays import Bools, Floats
from bayeslogit.checks.held_out import blind
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.fitting.pooling import refit
from bayeslogit.predictions.prediction import mean_chances
from bayeslogit.work import progress

FOLDS = 5
# Only each row's mean chance is wanted.
_DRAWS_IN_CHAIN = 100


def has_repeats(fit: Fit) -> bool:
    """Whether leaving out a row would leave the rest of that person in."""
    persons = fit.model.heads.persons
    return persons is not None and bool(np.bincount(persons).max() > 1)


def _with_strangers_alike(fit: Fit, kept: Bools) -> Fit:
    """Groups with no row kept share one group's draws, so that chance doesn't sort them."""
    effects = dict(fit.draws.effects)
    for term, rows in zip(fit.model.design.groups, fit.model.predictors.groups, strict=True):
        places = np.arange(rows.size)
        is_unseen = np.bincount(rows.codes, kept, rows.size) == 0
        effects[term.name] = effects[term.name][:, np.where(is_unseen, is_unseen.argmax(), places)]
    return replace(fit, draws=replace(fit.draws, effects=effects))


@once_per_fit
def chances_for_unseen_people(fit: Fit, seed: int | None) -> Floats:
    """Each row's chance, from a refit without any row of that person's fold."""
    model, rng = fit.model, fit.generator("folds of people", seed)
    assert model.heads.persons is not None
    codes = np.unique(model.heads.persons, return_inverse=True)[1]
    if codes.max() + 1 < FOLDS:
        raise BayesLogitError(f"Holding out whole people needs at least {FOLDS} of them.")
    # Folds get alike rates, or each one's chances would lean against its own outcomes.
    rates = np.bincount(codes, model.response.events) / np.maximum(np.bincount(codes, model.people), 1e-300)
    folds = (np.argsort(np.lexsort((rng.random(len(rates)), rates))) % FOLDS)[codes]
    chances, draws = (
        np.empty(len(codes)),
        max(_DRAWS_IN_CHAIN, model.rows.imputed.count if model.rows.imputed else 0),
    )
    with progress("Refitting", FOLDS) as bar:
        for fold in range(FOLDS):
            held = np.flatnonzero(folds == fold)
            other = refit(fit, rng, kept=1.0 * (folds != fold), draws=draws)
            chances[held] = mean_chances(blind(_with_strangers_alike(other, folds != fold)), held)
            bar.update()
    return chances
