"""Each row's chance and outcome, for judging a model on people whom it has not seen."""

from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.checks.folds import FOLDS, chances_for_unseen_people, has_repeats
from bayeslogit.checks.held_out import HIGH_K, held_out
from bayeslogit.checks.standing import standings, steadied
from bayeslogit.families.family import Response
from bayeslogit.model.people import Heads
from bayeslogit.predictions.prediction import Prediction, Request, mean_chances
from bayeslogit.words import counted


class Judged(NamedTuple):
    """``score`` sorts the rows. ``steady`` is their ``chance``, for setting against a threshold."""

    score: Floats
    steady: Floats
    chance: Floats
    response: Response
    heads: Heads
    source: str
    note: str = ""


def judged(request: Request, newdata: Any, who: str) -> Judged:
    """On new data, or else with each row or each person held out."""
    fit, model = request.fit, request.fit.model
    if newdata is not None or request.re_formula is not None:
        prediction = request.on(newdata, as_cohort=True, needed=[model.outcome.name])
        prediction.rows.require_some()
        chance, response, note = mean_chances(prediction), prediction.response, prediction.rows.left_out
        is_seen = newdata is None or _are_the_fitted_rows(prediction)
        source = "on the fitted rows, which flatters the model" if is_seen else "on new data"
        return Judged(chance, chance, chance, response, prediction.heads, source, note)
    source = f"on {who} that the model had not seen"
    if has_repeats(fit):
        chance = chances_for_unseen_people(fit, request.seed)
        return Judged(chance, chance, chance, model.response, model.heads, f"{source} ({FOLDS} folds)")
    found = held_out(fit, people=True)
    units, shaky = found.units, int((found.pareto_k > HIGH_K).sum())
    note = (
        f"The leave-one-out prediction is shaky for {counted(shaky, 'row')}, so this may be a little hopeful."
    )
    heads = model.heads.take(units.rows) if not model.heads.are_independent else Heads(units.count)
    score, chance = (steadied(values, fit, found) for values in (standings(fit, found), found.chance))
    source += " (leave-one-out)"
    return Judged(score, chance, found.chance, units.observed, heads, source, note * bool(shaky))


def _are_the_fitted_rows(prediction: Prediction) -> bool:
    model, present = prediction.model, ~prediction.rows.blank
    if present.sum() != len(model.data) or model.rows.imputed:
        return False
    # These sums don't depend on the rows' order.
    sums = prediction.predictors.matrix @ prediction.response.events
    return bool(np.allclose(sums, model.predictors.matrix @ model.response.events, rtol=1e-9))
