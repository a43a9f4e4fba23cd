"""How many will it be?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Floats, Ints, mean_and_interval
from bayeslogit.claims.gate import (
    Doubt,
    Number,
    doubts_about,
    refuse_any,
    require_a_steady_rate,
    require_sound,
)
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import as_frame, named_columns
from bayeslogit.estimands.population import gather_population, outside_columns
from bayeslogit.estimands.splitting import names_in
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import group_label, length_of, variable_label, whom
from bayeslogit.predictions.prediction import Options, Prediction, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.forecasts import Forecast, shown_groups
from bayeslogit.present.wording import (
    Wording,
    beside,
    labels_by_column,
    prose,
    row_labels,
    sentence,
)
from bayeslogit.results import INTERVAL, Result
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
    periods: int | None = None,
    width: float = 0.95,
    outcome: str | None = None,
    who: str | None = None,
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Count:
    """The number of successes to expect in a cohort, overall or by group.

    The interval holds both the model's uncertainty and the luck of each person's outcome. Groups of
    fewer than ``min_n`` people are withheld, and left out of the total if it would give theirs away.

    For a fit to `person_periods`, it counts those who leave within so many ``periods``. Each row of
    ``newdata`` is then a person, whose ``period`` is the first of those. Without it, they are the people
    still here.

    >>> bl.predict_count(fit, people).table["estimate"].round(-1).tolist()
    [110.0]
    """
    request, width, privacy = Request(fit, **options), proportion("width", width), Privacy(fit.model, min_n)
    flaw, model, who = require_sound(request, force), fit.model, fit.model.words.people(who)
    named = names_in(by, len(model.data if newdata is None else as_frame(newdata, "newdata")), model)
    prediction = request.on(newdata, as_cohort=True, needed=named)
    prediction.rows.require_some()
    forecast = Forecast.of(prediction, periods)
    groups, codes, withheld = shown_groups(prediction, forecast, by, named, privacy)
    if forecast.cohort and (clock := model.clock):
        length = length_of(clock, forecast.periods)
        # The fit's own word for a period is for one of them.
        period = f"{period} ({length})" if period else f"in the next {length.removeprefix('1 ')}"
        flaw = flaw or require_a_steady_rate(fit, force)
    words = Wording(model, outcome, who, labels_by_column(labels, named_columns(groups)), period)
    names, everything = row_labels(groups, words), forecast.totals(prediction, codes, len(groups) + 2)
    # After the groups come the withheld people who count in the total, and those who don't.
    draws, all_draws = everything[:-2], everything[:-1].sum(axis=0)
    sizes = np.bincount(codes, forecast.outcomes, len(groups) + 2)
    size, sizes = sizes[:-1].sum(), sizes[:-2]
    doubts, outside = _doubts(prediction, forecast, by, codes, names, everything)
    if total_doubt := doubts.pop(len(groups), None):
        flaw += total_doubt.raise_unless(force)
    elif len(doubts) == len(groups):
        flaw += refuse_any(doubts, force)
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
    typical = [
        f"a typical {group_label(model, name)}" for name in fit.model.design.groupings if name not in used
    ]
    total = claim(mean_and_interval(all_draws, width)).format(f" cases of {words.event}")
    cohort = "for this one case" if size == 1 else f"among these {size:,.0f} {who}"
    if forecast.cohort and forecast.cohort.ahead:
        cohort = f"among the {size:,.0f} {who} who were still here in their last row"
    elif model.rows.persons and not forecast.cohort and size > 1:
        heads = prediction.heads.take(codes <= len(groups))
        whose = "" if heads.persons is None else f" of {heads.total:,.0f} {who}"
        cohort = cohort if heads.total == size and whose else f"among these {size:,.0f} records{whose}"
    scope = whom(fit.model, newdata is None)
    if (
        scope
        and newdata is None
        and who == "people"
        and size == model.tallied.people.sum()
        and not model.rows.persons
    ):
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
    caveats = [
        *filter(None, [prediction.rows.left_out, withheld]),
        *forecast.caveats(prediction),
        *fit_caveats(model),
    ]
    if model.formula.is_survey:
        caveats.append("The count is for these respondents themselves, not for those they stand for.")
    if doubts and len(groups.columns):
        listed = joined([names[row] for row in doubts])
        caveats.append(
            f"Don't rely on the count for {listed}."
            if force
            else f"The model can't give the count for {listed}."
        )
    if outside := [name for name in outside if name not in model.settable]:
        caveats.append(
            f"The model doesn't use {joined([variable_label(fit.model, name) for name in outside])}, so "
            "these groups differ only as far as their other predictors do."
        )
    note = prose(f"{level_name(width)} interval.", sentence(whom(fit.model, newdata is None)), flaw, *caveats)
    return Count(
        "\n".join([*lines, *caveats]),
        table,
        draws,
        tuple(names),
        f"Expected cases of {words.event}",
        note,
        vocabulary=fit.model.words,
    )


def _doubts(
    prediction: Prediction, forecast: Forecast, by: Any, codes: Ints, names: list[str], draws: Floats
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
        totals = forecast.totals(other, codes, len(draws))
        return np.vstack([totals[:-2], totals[:-1].sum(axis=0)])

    numbers = [
        Number(f"the count for {name}", "count", row) for name, row in zip(names, draws[:-2], strict=True)
    ]
    numbers.append(Number("the count", "count", draws[:-1].sum(axis=0)))
    return doubts_about(request.fit, numbers, again, subgroups=subgroups), outside
