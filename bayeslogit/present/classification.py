"""Should we act on it? How a threshold on the probability sorts people."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, proportion
from bayeslogit.arrays import Floats
from bayeslogit.checks.held_out import HIGH_K, HeldOut, held_out
from bayeslogit.claims.gate import require_sound
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.sorting import area_under_curve, brier_score, hit_rate
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.phrases.labels import whom
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.wording import INTERVAL, Wording, prose
from bayeslogit.results import Result
from bayeslogit.words import counted, decimals_for, level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MANY_ALIKE = 10
_MISTAKES = ("false_positive", "false_negative")


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """The table has ``sensitivity``, ``specificity``, ``precision``, ``accuracy``,
    ``baseline_accuracy``, ``auc`` and ``brier``. ``confusion`` has what happened in rows (no, yes)
    and the flag in columns (no, yes).
    """

    threshold: float
    _confusion: pd.DataFrame
    source: str
    caveats: tuple[str, ...]

    @property
    def confusion(self) -> pd.DataFrame:
        """The counts of each kind of hit and miss."""
        return self._confusion.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The confusion table."""
        from bayeslogit.plots.bars import confusion

        return confusion(
            self._confusion,
            ax,
            f"Flagging at a chance of {percent(self.threshold)} or more",
            prose(f"Judged {self.source}.", *self.caveats),
        )


def classification(
    fit: Fit,
    threshold: float | None = None,
    costs: Mapping[str, float] | tuple[float, float] | None = None,
    newdata: Any = None,
    *,
    width: float = 0.95,
    outcome: str | None = None,
    who: str = "people",
    force: bool = False,
    **options: Unpack[Options],
) -> Classification:
    """How well flagging people at a threshold works, by leave-one-out or on ``newdata``.

    ``costs`` is ``{"false_positive": a, "false_negative": b}``, or that pair, and gives the threshold
    ``a / (a + b)``, which has the lowest expected cost. With neither, the threshold is a half.

    >>> bl.classification(fit, costs={"false_positive": 1, "false_negative": 3}).threshold
    0.25
    """
    cut, width = _threshold(threshold, costs), proportion("width", width)
    request = Request(as_posterior(fit, "classification()"), **options)
    # These rates describe the model as it is, so they hold even if its shape is wrong.
    flaw = require_sound(request, force, observed_rates=True)
    if newdata is None and request.re_formula is None:
        found, source = held_out(fit, people=True), f"on {who} that the model had not seen (leave-one-out)"
        chance, (no, yes) = found.chance, found.units.observed.tallies.T
        score = _tied_within_cells(fit, found)
        if shaky := int((found.pareto_k > HIGH_K).sum()):
            flaw += (
                f" The leave-one-out prediction is shaky for {counted(shaky, 'row')}, so this may be a "
                "little hopeful."
            )
    else:
        prediction, source = (
            request.on(newdata, as_cohort=True),
            "on the fitted rows, which flatters the model" if newdata is None else "on new data",
        )
        score = chance = prediction.stacked(lambda rows: prediction.probability(rows).mean(axis=1))
        no, yes = prediction.response.tallies.T
    flagged, source = score >= cut, ", ".join(filter(None, [source, whom(fit.model, newdata is None)]))
    (passed, false_alarms), (missed, caught) = counts = np.array(
        [[side[~flagged].sum(), side[flagged].sum()] for side in (no, yes)]
    )
    total = counts.sum()
    rates = {
        "sensitivity": (caught, missed),
        "specificity": (passed, false_alarms),
        "precision": (caught, false_alarms),
        "accuracy": (caught + passed, missed + false_alarms),
        "baseline_accuracy": (max(yes.sum(), no.sum()), min(yes.sum(), no.sum())),
    }
    rows = {name: hit_rate(hits, misses, width) for name, (hits, misses) in rates.items()}
    rows |= {"auc": area_under_curve(score, yes, no, width), "brier": brier_score(chance, yes, no, width)}
    event = Wording(fit.model, outcome).event

    def stated(name: str) -> str:
        estimate, low, high = rows[name]
        places = decimals_for(estimate) if 0 < estimate < 1 else 0
        size = percent(estimate, places) if 0 < estimate < 1 else "all" if estimate else "none"
        if name == "baseline_accuracy":
            return size
        ends = (
            f"{percent(low, places)} to {percent(high, places)}"
            if 0 < estimate < 1
            else f"down to {percent(low)}"
            if estimate
            else f"up to {percent(high)}"
        )
        return f"{size} ({level_name(width)} interval {ends})"

    parts = [
        f"Judged {source}, flagging those whose chance of {event} is {percent(cut)} or more flags "
        f"{caught + false_alarms:,.0f} of {total:,.0f}."
    ]
    parts += [f"It catches {stated('sensitivity')} of the real cases."] if yes.sum() else []
    parts += [f"Of those flagged, {stated('precision')} are real cases."] if caught + false_alarms else []
    parts.append(
        f"It is right for {stated('accuracy')} of the {who}, against {stated('baseline_accuracy')} from "
        "always guessing the commoner outcome."
    )
    if costs is not None:
        each, missing = _costs(costs)
        parts.append(
            f"Its mistakes cost {each * false_alarms + missing * missed:,.0f}, against "
            f"{missing * yes.sum():,.0f} for flagging nobody and {each * no.sum():,.0f} for flagging "
            "everybody."
        )
    confusion = pd.DataFrame(counts, ["Did not happen", "Happened"], ["Not flagged", "Flagged"])
    caveats = tuple(filter(None, [flaw.strip(), *fit_caveats(fit.model)]))
    return Classification(
        prose(*parts, *caveats), pd.DataFrame(rows, INTERVAL).T, cut, confusion, source, caveats
    )


def _tied_within_cells(fit: Fit, found: HeldOut) -> Floats:
    """Leave-one-out chances, made equal among many identical people.

    Leaving a success out lowers its own chance, which would break every such tie the wrong way.
    """
    cells = fit.model.predictors.distinct_rows()[0][found.units.rows]
    sizes = np.bincount(cells, found.units.count)
    means = np.bincount(cells, found.units.count * found.chance) / np.maximum(sizes, 1e-300)
    return np.where(sizes[cells] >= _MANY_ALIKE, means[cells], found.chance)


def _costs(costs: Any) -> list[float]:
    given = (
        [costs[name] for name in _MISTAKES]
        if isinstance(costs, Mapping) and set(costs) == set(_MISTAKES)
        else as_list(costs)
    )
    if (
        len(given) != 2
        or any(isinstance(cost, str) for cost in given)
        or min(finite_number("costs", cost) for cost in given) <= 0
    ):
        raise BayesLogitError(
            f"costs must be two positive numbers, as {{'false_positive': 1, 'false_negative': 5}}, not "
            f"{costs!r}."
        )
    return [float(cost) for cost in given]


def _threshold(threshold: Any, costs: Any) -> float:
    if costs is None:
        return 0.5 if threshold is None else proportion("threshold", threshold)
    if threshold is not None:
        raise BayesLogitError("Give a threshold or costs, not both: the costs decide the threshold.")
    false_positive, false_negative = _costs(costs)
    return false_positive / (false_positive + false_negative)
