"""Should we act on it? How a threshold on the probability sorts people."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, proportion
from bayeslogit.claims.gate import require_sound
from bayeslogit.documents.blocks import Table
from bayeslogit.documents.tables import table_of
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.sorting import area_under_curve, brier_score, hit_rate
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import rows_noun, whom
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.judged import judged
from bayeslogit.present.wording import Wording, prose
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import decimals_for, level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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

    def _shown(self, data: pd.DataFrame) -> Table:
        rates, scores = (
            table_of(rows, INTERVAL * are_rates, ())
            for rows, are_rates in ((data[:-2], True), (data[-2:], False))
        )
        return (
            replace(rates, rows=[*rates.rows, *scores.rows])
            if scores.headings == rates.headings
            else table_of(data, (), ())
        )

    @property
    def confusion(self) -> pd.DataFrame:
        """The counts of each kind of hit and miss."""
        return self._confusion.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """The confusion table."""
        from bayeslogit.plots.bars import confusion

        if self._confusion.isna().any(axis=None):
            raise BayesLogitError(self.text)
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
    period: str | None = None,
    who: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Classification:
    """How well flagging people at a threshold works, on people who are held out or on ``newdata``.

    ``costs`` is ``{"false_positive": a, "false_negative": b}``, or that pair, and gives the threshold
    ``a / (a + b)``, which has the lowest expected cost. With neither, the threshold is a half. If
    fewer than ``min_n`` people are flagged, or not flagged, only ``auc`` and ``brier`` are given.

    >>> bl.classification(fit, costs={"false_positive": 1, "false_negative": 3}).threshold
    0.25
    """
    cut, width = _threshold(threshold, costs), proportion("width", width)
    request = Request(as_posterior(fit, "classification()"), **options)
    # These rates describe the model as it is, so they hold even if its shape is wrong.
    flaw = require_sound(request, force, observed_rates=True)
    model, privacy, who = fit.model, Privacy(fit.model, min_n), fit.model.words.people(who)
    score, steady, chance, response, heads, source, note = judged(request, newdata, who)
    if not privacy.enough(heads.total):
        raise privacy.refusal("This classification")
    (no, yes), flagged = response.tallies.T, steady >= cut
    source = ", ".join(filter(None, [source, whom(model, newdata is None)]))
    (passed, false_alarms), (missed, caught) = cells = np.array(
        [[v * ~flagged, v * flagged] for v in (no, yes)]
    )
    rates = {
        "sensitivity": (caught, missed),
        "specificity": (passed, false_alarms),
        "precision": (caught, false_alarms),
        "accuracy": (caught + passed, missed + false_alarms),
        "baseline_accuracy": (yes, no) if yes.sum() > no.sum() else (no, yes),
    }
    rows = {name: hit_rate(hits, misses, heads, width) for name, (hits, misses) in rates.items()}
    rows |= {
        "auc": area_under_curve(score, yes, no, heads, width),
        "brier": brier_score(chance, yes, no, heads, width),
    }
    (passed, false_alarms), (missed, caught) = counts = cells.sum(axis=2)
    event, total, sides = (
        Wording(model, outcome, period=period).event,
        counts.sum(),
        heads.within(flagged.astype(int), 2),
    )
    unit = who if heads.persons is None else rows_noun(model)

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

    parts = [f"Judged {source}, flagging those whose chance of {event} is {percent(cut)} or more flags "]
    caveats = tuple(filter(None, [flaw.strip(), note, *fit_caveats(model)]))
    confusion = pd.DataFrame(counts, ["Did not happen", "Happened"], ["Not flagged", "Flagged"])
    if privacy.too_few(sides).any():
        few = f"{'' if privacy.too_few(sides[1]) else 'all but '}fewer than {privacy.min_n} people"
        text = f"{parts[0]}{few}, so how well it does is withheld. Try another threshold."
        table = pd.DataFrame(rows | {name: [np.nan] * 3 for name in rates}, INTERVAL).T
        return Classification(prose(text, *caveats), table, cut, confusion * np.nan, source, caveats)
    weighted = ", weighted" if model.formula.is_survey and (response.weights % 1).any() else ""
    parts[0] += f"{caught + false_alarms:,.0f} of {total:,.0f}{f' {unit}' * (unit != who)}{weighted}."
    parts += [f"It catches {stated('sensitivity')} of the real cases."] if yes.sum() else []
    parts += [f"Of those flagged, {stated('precision')} are real cases."] if caught + false_alarms else []
    parts.append(
        f"It is right for {stated('accuracy')} of the {unit}, against {stated('baseline_accuracy')} from "
        "always guessing the commoner outcome."
    )
    if costs is not None:
        each, missing = _costs(costs)
        parts.append(
            f"Its mistakes cost {each * false_alarms + missing * missed:,.0f}, against "
            f"{missing * yes.sum():,.0f} for flagging nobody and {each * no.sum():,.0f} for flagging "
            "everybody."
        )
    return Classification(
        prose(*parts, *caveats), pd.DataFrame(rows, INTERVAL).T, cut, confusion, source, caveats
    )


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
