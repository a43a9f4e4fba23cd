"""Each row's chance and outcome, for judging a model on people whom it has not seen."""

from typing import Any, NamedTuple

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.checks.folds import FOLDS, chances_for_unseen_people, has_repeats
from bayeslogit.checks.held_out import HIGH_K, HeldOut, held_out
from bayeslogit.families.family import Response
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.people import Heads
from bayeslogit.predictions.prediction import Request, mean_chances
from bayeslogit.words import counted

_MANY_ALIKE = 10


class Judged(NamedTuple):
    """``score`` sorts the rows, whose predicted ``chance`` it may differ from in breaking no ties."""

    score: Floats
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
        source = "on the fitted rows, which flatters the model" if newdata is None else "on new data"
        chance = mean_chances(prediction)
        return Judged(chance, chance, prediction.response, prediction.heads, source, prediction.rows.left_out)
    source = f"on {who} that the model had not seen"
    if has_repeats(fit):
        chance = chances_for_unseen_people(fit, request.seed)
        return Judged(chance, chance, model.response, model.heads, f"{source} ({FOLDS} folds)")
    found = held_out(fit, people=True)
    units, shaky = found.units, int((found.pareto_k > HIGH_K).sum())
    note = (
        f"The leave-one-out prediction is shaky for {counted(shaky, 'row')}, so this may be a little hopeful."
    )
    heads = model.heads.take(units.rows) if not model.heads.are_independent else Heads(units.count)
    score = _tied_within_cells(fit, found)
    return Judged(score, found.chance, units.observed, heads, f"{source} (leave-one-out)", note * bool(shaky))


def _tied_within_cells(fit: Fit, found: HeldOut) -> Floats:
    """Leave-one-out chances, made equal among many identical people.

    Leaving a success out lowers its own chance, which would break every such tie the wrong way.
    """
    # Rows with an imputed value are alike only in one version.
    own = np.where(fit.model.known(*fit.model.measures), -1, np.arange(len(fit.model.data)))
    cells = fit.model.predictors.distinct_rows(own)[0][found.units.rows]
    sizes = np.bincount(cells, found.units.count)
    means = np.bincount(cells, found.units.count * found.chance) / np.maximum(sizes, 1e-300)
    return np.where(sizes[cells] >= _MANY_ALIKE, means[cells], found.chance)
