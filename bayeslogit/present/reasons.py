"""Who is at risk, and why?"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion, whole_number
from bayeslogit.arrays import Floats, mean_and_interval, slices
from bayeslogit.claims.gate import Doubt, Number, doubts_about, refuse_any, require_sound, worst
from bayeslogit.data.frames import as_frame
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.contributions import contributions
from bayeslogit.fitting.fit import Fit
from bayeslogit.phrases.labels import setting_label, variable_label, whom
from bayeslogit.predictions.prediction import Options, Prediction, Request, mean_chances
from bayeslogit.predictions.rows import Rows, outside_range
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.wording import Wording, prose, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import capitalised, counted, decimals_for, joined, level_name, percent, points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SENTENCES = 5
_MOST_STEPS = 8
_DRAWS_FOR_GATE = 200
_ROWS_FOR_GATE = 20_000
_MEANING = (
    "A reason is what goes with the outcome in this model, not a cause, and changing it may change nothing. "
    "These are about individuals, so treat them as personnel records."
)


@dataclass(frozen=True, eq=False, repr=False)
class Reasons(Result):
    """Under ``newdata``'s index: each row's ``estimate``, ``.lower``, ``.upper``, and ``reason_1`` on.

    ``contributions`` has a column for each variable and grouping, and adds up to the estimate less
    ``average``, the fitted people's chance. A row that can't be given is blank, with the reason in ``note``.
    """

    contributions: pd.DataFrame
    average: float
    describe: Callable[[int, int], str]
    event: str
    note: str

    _in_percent = INTERVAL

    def plot(self, ax: Axes | None = None, row: Any = None) -> Axes:
        """From the average to the chance of the ``row`` with that label, or else of the highest."""
        from bayeslogit.plots.waterfall import waterfall

        table = self._table
        given = np.flatnonzero(table["estimate"].notna() & (row is None or table.index.isin([row])))
        if not len(given):
            raise BayesLogitError(f"No row with a chance is labelled {row!r}. Choose one from .table.")
        place = int(given[table["estimate"].to_numpy()[given].argmax()])
        parts = self.contributions.iloc[place].to_numpy()
        order = np.argsort(-np.abs(parts)).tolist()
        steps = [(capitalised(self.describe(place, player)), parts[player]) for player in order[:_MOST_STEPS]]
        steps += [("All the rest", parts[order[_MOST_STEPS:]].sum())] * (len(order) > _MOST_STEPS)
        middle, low, high = table[INTERVAL].iloc[place]
        rows = [
            ("Average", "start", self.average, np.nan, np.nan, percent(self.average, 1)),
            *((label, "step", size, np.nan, np.nan, f"{100 * size:+.1f}") for label, size in steps),
            ("This row", "total", middle, low, high, percent(middle, 1)),
        ]
        frame = pd.DataFrame(rows, columns=["label", "kind", *INTERVAL, "text"])
        frame[INTERVAL] *= 100
        title = f"The chance of {self.event} for row {table.index[place]}"
        note = prose(table["note"].iloc[place], self.note)
        return waterfall(frame, ax, title=title, note=note, xlabel="Chance, in percent", marks={})


def reasons(
    fit: Fit,
    newdata: Any,
    top: int = 3,
    *,
    width: float = 0.95,
    outcome: str | None = None,
    period: str | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Reasons:
    """Each row's chance, with the ``top`` variables that move it furthest from the average, up or down.

    The contributions are Shapley shares against the fitted people. It is about individuals by design, so it
    withholds nothing. ``options`` are `posterior_epred`'s.

    >>> bl.reasons(fit, people.head(3), top=1).table.columns.tolist()
    ['estimate', '.lower', '.upper', 'reason_1', 'note']
    """
    request, width, top = (
        Request(fit, **options),
        proportion("width", width),
        whole_number("top", top, 1, 100),
    )
    flaw, model = require_sound(request, force), fit.model
    prediction = request.on(as_frame(newdata, "newdata"), as_cohort=True)
    rows, index = prediction.rows, prediction.given.index
    rows.require_some()
    if not len(rows.frame.columns):
        raise BayesLogitError("This model has no predictor, so everybody has the same chance.")
    summary = prediction.stacked(lambda span: mean_and_interval(prediction.probability(span), width))
    usual = float(np.average(mean_chances(request.on()), weights=model.people))
    names, parts = contributions(prediction, summary[:, 0], usual)
    doubts = _doubts(prediction)
    if len(doubts) == (~rows.blank).sum():
        flaw += refuse_any(doubts, force)
    notes = np.where(rows.blank, f"It lacks {joined(rows.lacking, by='or')}.", "").astype(object)
    for row, doubt in doubts.items():
        notes[row] = doubt.warning if force else str(doubt)
    blank = rows.blank | (notes != "") & (not force)
    summary[blank] = parts[blank] = np.nan

    describe, ranked = (
        _describer(prediction, names),
        np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :top],
    )
    table = pd.DataFrame(summary, index, INTERVAL)
    for rank, players in enumerate(ranked.T.tolist(), 1):
        table[f"reason_{rank}"] = [
            "" if blank[row] else f"{describe(row, player)} ({_signed(parts[row, player])})"
            for row, player in enumerate(players)
        ]
    table["note"] = notes
    event, highest = Wording(model, outcome, period=period).event, np.argsort(-summary[:, 0], kind="stable")
    lines = [
        sentence(whom(model, False), f"the average chance of {event} is {percent(usual)}")
        + f" The highest of these {len(table):,} rows:" * (len(table) > 1)
        + flaw
    ]
    for row in highest[: min(_MOST_SENTENCES, int((~blank).sum()))]:
        middle, low, high = (percent(value, decimals_for(summary[row, 0])) for value in summary[row])
        why = joined(table.iloc[row, 3:-1].tolist(), top)
        lines.append(
            prose(
                f"Row {index[row]}: {middle} ({level_name(width)} interval {low} to {high}), with {why}.",
                notes[row],
            )
        )
    beyond = [f"This is an extrapolation: {phrase}." for phrase in outside_range(model, rows.frame)]
    caveats = [rows.left_out, *beyond, *fit_caveats(model), _MEANING]
    if (example := worst(doubts)) and not force:
        left = (
            f"The model can't give the chance for {counted(len(doubts), 'row')}, which could be the highest."
        )
        caveats.insert(0, f"{left} For one of them: {example}")
    note = prose(
        f"The line is the {level_name(width)} interval.",
        flaw,
        f"The model can't give the chance for {counted(len(doubts), 'row')}." * bool(doubts and not force),
        *fit_caveats(model),
        _MEANING.partition(".")[0] + ".",
    )
    text = "\n".join([*lines, *filter(None, caveats)])
    return Reasons(text, table, pd.DataFrame(parts, index, names), usual, describe, event, note)


def _signed(share: float) -> str:
    return f"{'+' if share >= 0 else '-'}{points(abs(share), int(abs(share) < 0.095))} points"


def _describer(prediction: Prediction, names: list[str]) -> Callable[[int, int], str]:
    """Gives one row's value of one player, in words."""
    model, frame, imputed = prediction.model, prediction.rows.frame, prediction.rows.imputed
    columns = [name if name in frame else name.rpartition(":")[2] for name in names]
    values = [frame[name].tolist() for name in columns]
    unknown = [imputed.unknown(name, len(frame)) if imputed else None for name in columns]
    label = cache(lambda name, value: setting_label(model, name, value))

    def describe(row: int, player: int) -> str:
        if (gaps := unknown[player]) is not None and gaps[row]:
            return f"{variable_label(model, columns[player])} unknown"
        return label(columns[player], values[player][row])

    return describe


def _doubts(prediction: Prediction) -> dict[int, Doubt]:
    found: dict[int, Doubt] = {}
    request = prediction.request
    present = np.flatnonzero(~prediction.rows.blank)
    for span in slices(len(present), _ROWS_FOR_GATE):
        rows = prediction.rows.take(present[span])

        def chances(fit: Fit, rows: Rows = rows) -> Floats:
            own = replace(
                request, fit=fit, ndraws=min(_DRAWS_FOR_GATE, len(fit.draws)) if fit is request.fit else None
            )
            return own.of_rows(rows, rows.frame, fit.model.design).probability(slice(None))

        numbers = [Number("this chance", "chance", draws) for draws in chances(request.fit)]
        doubts = doubts_about(request.fit, numbers, chances)
        found |= {int(present[span][row]): doubt for row, doubt in doubts.items()}
    return found
