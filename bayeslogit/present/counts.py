"""How many will it be?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Floats, Ints, mean_and_interval
from bayeslogit.claims.gate import Doubt, Number, doubts_about, require_sound
from bayeslogit.claims.subgroups import differing_subgroups, outside_columns
from bayeslogit.data.frames import named_columns
from bayeslogit.estimands.population import gather_population, split
from bayeslogit.fitting.fit import Fit
from bayeslogit.phrases.labels import group_label, variable_label, whom
from bayeslogit.predictions.prediction import Options, Prediction, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.wording import (
    INTERVAL,
    Wording,
    beside,
    labels_by_column,
    prose,
    row_labels,
    sentence,
)
from bayeslogit.results import Result
from bayeslogit.words import capitalised, joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SENTENCES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Count(Result):
    """One row for each group: ``n``, the mean ``estimate``, ``.lower`` and ``.upper``.

    A group whose count the model can't give is blank, with the reason in ``note``. ``draws`` is groups by
    draws.
    """

    draws: Floats
    labels: tuple[str, ...]
    title: str
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """The distribution of the count, or each group's with its interval."""
        from bayeslogit.plots.forest import forest
        from bayeslogit.plots.histograms import histograms

        rows = self._table[INTERVAL].assign(label=self.labels).dropna()
        if self.labels != ("",):
            return forest(rows, ax, title=self.title, note=f"Bars are the {self.note}", xlabel="Count")
        interval = tuple(rows[INTERVAL[1:]].iloc[0])
        return histograms(
            {"": self.draws[0]},
            "Count",
            ax,
            title=self.title,
            note=f"The darker bars are the {self.note}",
            interval=interval,
        )


def predict_count(
    fit: Fit,
    newdata: Any = None,
    by: Any = None,
    *,
    width: float = 0.95,
    outcome: str | None = None,
    who: str = "people",
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Count:
    """The number of successes to expect in a cohort, overall or by group.

    The interval holds both the model's uncertainty and the luck of each person's outcome.

    >>> bl.predict_count(fit, people).table["estimate"].round(-1).tolist()
    [110.0]
    """
    prediction, width = Request(fit, **options).on(newdata, as_cohort=True), proportion("width", width)
    groups, codes = split(fit.model, by, None if newdata is None else prediction.given)
    words = Wording(fit.model, outcome, who, labels_by_column(labels, named_columns(groups)), period)
    flaw, names = require_sound(prediction.request, force), row_labels(groups, words)
    draws, sizes = prediction.simulated_totals(codes, len(groups))[-1], np.bincount(codes, prediction.people)
    doubts, outside = _doubts(prediction, by, codes, names, draws)
    if total_doubt := doubts.pop(len(groups), None):
        flaw += total_doubt.raise_unless(force)
    summary = mean_and_interval(draws, width)
    summary[[] if force else list(doubts)] = np.nan
    table = beside(
        groups, pd.DataFrame(np.column_stack([sizes, summary]), columns=["n", *INTERVAL]), ["note"]
    )
    if len(groups.columns):
        table["note"] = [str(doubts.get(row, "")) for row in range(len(groups))]

    def claim(row: Floats) -> str:
        size = "under 0.1" if row[0] < 0.1 else f"about {row[0]:,.{int(row[0] < 3)}f}"
        return f"{size}{{}} ({level_name(width)} interval {np.floor(row[1]):,.0f} to {np.ceil(row[2]):,.0f})"

    used = [chosen.term.grouping.name for chosen in prediction.request.terms]
    typical = [f"a typical {group_label(name)}" for name in fit.model.design.groupings if name not in used]
    total = claim(mean_and_interval(draws.sum(axis=0), width)).format(f" cases of {words.event}")
    cohort = "for this one case" if sizes.sum() == 1 else f"among these {sizes.sum():,.0f} {who}"
    scope = whom(fit.model, newdata is None)
    if scope and newdata is None and who == "people":
        cohort, scope = scope, ""
    lines = [
        sentence(scope, f"{cohort}{' under ' + joined(typical) if typical else ''}", f"expect {total}") + flaw
    ]
    for row in range(len(groups)) if len(groups.columns) and len(groups) <= _MOST_SENTENCES else ():
        given = (
            "left blank"
            if row in doubts and not force
            else claim(summary[row]).format(f" of {sizes[row]:,.0f}")
        )
        why = "" if row not in doubts else doubts[row].warning if force else str(doubts[row])
        lines += [prose(f"{capitalised(names[row])}: {given}.", why)] if sizes[row] else []
    caveats = fit_caveats(fit.model)
    if doubts and len(groups.columns):
        listed = joined([names[row] for row in doubts])
        caveats.append(
            f"Don't rely on the count for {listed}."
            if force
            else f"The model can't give the count for {listed}."
        )
    if outside:
        caveats.append(
            f"The model doesn't use {joined([variable_label(fit.model, name) for name in outside])}, so "
            "these groups differ only as far as their other predictors do."
        )
    note = prose(f"{level_name(width)} interval.", sentence(whom(fit.model, newdata is None)), flaw, *caveats)
    return Count(
        "\n".join([*lines, *caveats]), table, draws, tuple(names), f"Expected cases of {words.event}", note
    )


def _doubts(
    prediction: Prediction, by: Any, codes: Ints, names: list[str], draws: Floats
) -> tuple[dict[int, Doubt], list[str]]:
    """Doubts about each group's count and then the total, and the columns of ``by`` that the model lacks."""
    request, given = prediction.request, prediction.given
    is_fitted = given is prediction.model.data
    subgroups, outside = None, []
    if by is not None:
        population = gather_population(request, None, by, None if is_fitted else given)
        subgroups, outside = differing_subgroups(population, None), outside_columns(population)
        is_fitted = population.is_fitted

    def again(fit: Fit) -> Floats:
        other = replace(request, fit=fit, ndraws=None).on(None if is_fitted else given, as_cohort=True)
        totals = other.simulated_totals(codes, len(names))[-1]
        return np.vstack([totals, totals.sum(axis=0)])

    numbers = [Number(f"the count for {name}", "count", row) for name, row in zip(names, draws, strict=True)]
    numbers.append(Number("the count", "count", draws.sum(axis=0)))
    return doubts_about(request.fit, numbers, again, subgroups=subgroups), outside
