"""The table for an appendix: one fit, or several side by side."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, mapping, one_of, proportion
from bayeslogit.checks.assumptions import about_lumps, assumption
from bayeslogit.checks.misfit import misfit_of
from bayeslogit.claims.gate import flaw_in
from bayeslogit.documents.blocks import Block, Document, Paragraph, Table
from bayeslogit.documents.tables import as_text
from bayeslogit.documents.web import table_html
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.glm import GlmFit, model_of
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import MIN_N, RESTS_ON_FEW, Privacy
from bayeslogit.phrases.labels import group_label, outcome_label, rows_noun, whom
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.model_layout import side_by_side_table
from bayeslogit.present.model_terms import REFERENCE, Term, coefficient_terms, point_terms, units_for
from bayeslogit.present.wording import Wording, prose, sentence
from bayeslogit.results import INTERVAL, Result, html_block
from bayeslogit.words import capitalised, joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCALES = {"odds ratio": "Odds ratio", "points": "Change in points", "log-odds": "Log-odds"}
_MEANINGS = {
    "odds ratio": "An odds ratio multiplies the odds, not the chance, with the other terms held equal.",
    "points": "Each figure is how far the average chance moves, in percentage points, if everybody makes "
    "that change and the rest is held equal.",
    "log-odds": "Each figure adds to the log-odds, with the other terms held equal.",
}
_NO_EVENTS = "Events are withheld, since a small group's could be worked out from them."
_MOST_FITS, _MOST_DRAWN = 6, 200


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable(Result):
    """One row for each ``model``, ``term`` and ``level``: its ``people`` and ``events``, ``estimate``,
    ``.lower``, ``.upper`` and ``note``.
    """

    title: str
    scale: str
    note: str
    layout: Table
    footnotes: tuple[str, ...]
    letters: dict[str, str]

    def document(self) -> Document:
        return Document(self.title, self.blocks, data=self._table)

    @property
    def blocks(self) -> list[Block]:
        """The table, and then its footnotes."""
        return [self.layout, *(Paragraph(note, "note") for note in self.footnotes)]

    def _repr_html_(self) -> str:
        notes = "<br>".join(map(escape, self.footnotes))
        return html_block(
            f"<p><b>{escape(self.title)}</b></p>{table_html(self.layout)}<small>{notes}</small>"
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each estimate with its interval, and the fits side by side."""
        from bayeslogit.plots.forest import forest

        table, is_ratio = self._table, self.scale == "odds ratio"
        starts = table[table["note"] == REFERENCE].set_index(["model", "term"])["level"].to_dict()
        labels = [
            term + f": {level}" * bool(level) + f" vs {starts.get((model, term))}" * ((model, term) in starts)
            for model, term, level in table[["model", "term", "level"]].to_numpy()
        ]
        marks = table["note"].map(self.letters).fillna("")
        rows = table.assign(mark=marks, label=labels, series=table["model"]).dropna(subset="estimate")
        # A note is one fit's, so with several its letter follows that fit's name.
        if table["model"].nunique() > 1:
            rows["mark"] = [mark and f"{model} {mark}" for model, mark in rows[["model", "mark"]].to_numpy()]
        rows["text"] = rows.groupby("label")["mark"].transform(lambda own: "\n".join(filter(None, own)))
        if rows.empty:
            raise BayesLogitError("This table has no figures to draw. Use plot_probability() for a curve.")
        return forest(
            rows,
            ax,
            title=self.title,
            note=self.note,
            xlabel=_SCALES[self.scale],
            scale="log" if is_ratio else "number",
            marks={"No difference": float(is_ratio)},
            most=_MOST_DRAWN,
        )


def model_table(
    *fits: Fit | GlmFit,
    scale: str = "odds ratio",
    names: Sequence[str] | None = None,
    per: Any = None,
    width: float = 0.95,
    min_n: int = MIN_N,
    force: bool = False,
) -> ModelTable:
    """Labelled terms, reference levels, the people and events in each level, and estimates with intervals.

    Parameters
    ----------
    fits, names
        Results of `brm` or `glm`, which stand side by side, and a heading for each.
    scale
        ``"odds ratio"`` as in `odds_ratios`, ``"points"`` as in `avg_comparisons`, or ``"log-odds"``.
    per
        Units for numbers, such as ``{"income": 10_000}``. Each row says which it has.
    min_n, force
        As in `headline`.

    Examples
    --------
    >>> bl.model_table(fit).table["events"].dropna().tolist()
    [10.0, 25.0, 48.0, 30.0]
    """
    return table_of_fits(
        fits, one_of("scale", scale, _SCALES), names, per, proportion("width", width), min_n, force
    )


def table_of_fits(
    fits: Sequence[Fit | GlmFit],
    scale: str,
    names: Any,
    per: Any,
    width: float,
    min_n: int,
    force: bool,
    has_events: bool = True,
) -> ModelTable:
    """`model_table`, for a page that may have its own reason to withhold events."""
    if not 1 <= len(fits) <= _MOST_FITS:
        raise BayesLogitError(
            f"model_table() takes 1 to {_MOST_FITS} fits, as in model_table(first, second)."
        )
    models = list(map(model_of, fits))
    outcomes = [_outcome(model) for model in models]
    names = _names(names, outcomes)
    per = mapping("per", per, "{'income': 10_000}")
    for name in per:
        next((model for model in models if name in model.settable), models[0]).predictor(name)
    columns, remarks = [], []
    for fit in fits:
        own = {name: finite_number("per", unit) for name, unit in per.items() if name in fit.model.settable}
        terms, said = _column(fit, scale, own, width, Privacy(fit.model, min_n), force)
        columns.append(terms)
        remarks.append(said)
    totals = [_totals(model, min_n) for model in models]
    if not has_events or _give_away_outcomes(models, columns, min_n):
        columns = [[term._replace(events=math.nan) for term in terms] for terms in columns]
        totals = [{name: count for name, count in own.items() if name != "Events"} for own in totals]
        counts = _NO_EVENTS
    else:
        cases = [
            outcome_label(m) if m.clock else Wording(m).event for m in models if not m.family.has_thresholds
        ]
        counts = f"Events are cases of {' or of '.join(dict.fromkeys(cases))}." * bool(cases)
    counts = prose(counts, "Counts are not weighted." * any(model.formula.is_survey for model in models))
    about = _attributed(remarks, names)
    kinds = ["confidence interval" if isinstance(fit, GlmFit) else "interval" for fit in fits]
    intervals = [f"{level_name(width)} {kind}" for kind in kinds]
    layout, letters = side_by_side_table(columns, totals, names, _SCALES[scale], intervals)
    subject = {
        "odds ratio": "Odds ratios for",
        "points": "Changes in the chance of",
        "log-odds": "Log-odds of",
    }
    title = f"{subject[scale]} {joined(list(dict.fromkeys(outcomes)))}"
    notes = [f"{letter} {note}" for note, letter in letters.items()]
    footnotes = (*notes, _MEANINGS[scale], *filter(None, [counts]), *about)
    rows = [
        (name, term.name, term.level, term.people, term.events, *term.figures, term.note or term.word)
        for name, terms in zip(names, columns, strict=True)
        for term in terms
    ]
    return ModelTable(
        "\n".join([title, as_text(layout), *footnotes]),
        pd.DataFrame(rows, columns=["model", "term", "level", "people", "events", *INTERVAL, "note"]),
        title,
        scale,
        prose(
            _MEANINGS[scale],
            f"Bars are the {joined(list(dict.fromkeys(intervals)), by='or')}.",
            *notes,
            *about,
        ),
        layout,
        footnotes,
        letters,
    )


def _outcome(model: Model) -> str:
    return outcome_label(model) if model.family.has_thresholds else Wording(model).event


def _names(given: Any, outcomes: list[str]) -> list[str]:
    if given is None:
        differ = len(set(outcomes)) > 1
        return [f"Model {place}" + f" ({outcome})" * differ for place, outcome in enumerate(outcomes, 1)]
    if len(names := list(dict.fromkeys(map(str, as_list(given))))) != len(outcomes):
        raise BayesLogitError(f"names takes a different heading for each of the {len(outcomes)} fits.")
    return names


def _column(
    fit: Fit | GlmFit, scale: str, per: dict[str, float], width: float, privacy: Privacy, force: bool
) -> tuple[list[Term], list[str]]:
    """A fit's rows, and what must be said of them."""
    model = fit.model
    said = [flaw.raise_unless(force).strip()] if isinstance(fit, Fit) and (flaw := flaw_in(fit)) else []
    if scale == "points":
        if isinstance(fit, GlmFit):
            raise BayesLogitError("scale='points' needs draws, and glm() has none. Fit it with brm().")
        terms, found = point_terms(fit, per, width, privacy, force)
        return terms, [*said, sentence(found.conditions), *found.caveats]
    if model.family.link != "logit":
        raise BayesLogitError(
            f"Under the {model.family.link} link a coefficient is not in log-odds. Use scale='points'."
        )
    found_terms = coefficient_terms(fit, scale == "odds ratio", units_for(model, per), width, privacy)
    every = list({(term.name, term.level): term for term in found_terms}.values())
    terms = [term for term in every if term.word != "withheld"]
    if not terms:
        raise (
            privacy.refusal("Every term")
            if every
            else BayesLogitError(
                "This model has only an intercept, so it has no odds ratio. Use scale='log-odds'."
            )
        )
    said += [sentence(whom(model)), RESTS_ON_FEW * (len(terms) < len(every))]
    if isinstance(fit, Fit):
        failed = [] if fit.settings.prior_only else misfit_of(fit).failures
        if wrong := [assumption(fit.basis.model, item) for item in failed if item.names]:
            said.append(f"The model assumes {joined(wrong, 3)}, and the data contradict that.")
        if not fit.settings.prior_only and (lumps := misfit_of(fit).lumps):
            said.append(about_lumps(fit.model, lumps)[0])
        levels = {name: privacy.shown_levels(name) for name in model.measures if privacy.is_discrete(name)}
        said += fit_caveats(at_its_middle(fit).model, levels)
    return terms, said


def _totals(model: Model, min_n: int) -> dict[str, float]:
    totals = {"People": model.heads.total}
    # With the rows of those shown, the count would say how long the others stayed.
    if model.rows.persons and Privacy(model, min_n).allows_totals():
        totals[capitalised(rows_noun(model))] = float(model.tallied.people.sum())
    if not model.family.has_thresholds:
        totals["Events"] = float(model.tallied.events.sum())
    groupings = model.design.groupings.items()
    return totals | {f"Groups by {group_label(model, name)}": len(grouping) for name, grouping in groupings}


def _give_away_outcomes(models: list[Model], columns: list[list[Term]], min_n: int) -> bool:
    """Whether a few people's events would follow by subtraction, within a fit or between two."""
    counts = [
        {(term.name, term.level): term.people for term in terms} | {("", ""): model.heads.total}
        for model, terms in zip(models, columns, strict=True)
    ]
    gaps = [
        abs(one[key] - other[key])
        for one, other in itertools.combinations(counts, 2)
        for key in one.keys() & other
    ]
    for model in (model for model in models if not model.family.has_thresholds):
        privacy = Privacy(model, min_n)
        alike = [other for other in models if np.array_equal(other.rows.kept, model.rows.kept)]
        tabled = {
            name: other.data[name]
            for other in alike
            for name in other.measures
            if Privacy(other).is_discrete(name)
        }
        if not privacy.allows_totals(by_numbers=False) or privacy.too_few(np.array(gaps)).any():
            return True
        if len(tabled) > 1 and privacy.isolates_a_few(list(tabled.values())):
            return True
    return False


def _attributed(remarks: list[list[str]], names: list[str]) -> list[str]:
    """Each remark once, after the names of its fits unless it holds for all."""
    owners = {
        remark: [name for name, said in zip(names, remarks, strict=True) if remark in said]
        for remark in filter(None, itertools.chain(*remarks))
    }
    return [remark if own == names else f"{joined(own)}: {remark}" for remark, own in owners.items()]
