"""The report: one sentence and one chart for a manager, and an appendix for the analyst."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from bayeslogit.arguments import as_list, mapping
from bayeslogit.checks.overall import Check, check
from bayeslogit.documents.blocks import Block, Bullets, Document, Heading, Paragraph, Picture
from bayeslogit.documents.saving import OutputFile
from bayeslogit.documents.tables import as_text
from bayeslogit.documents.web import page
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.curves import find_curves
from bayeslogit.estimands.gaps import find_gap
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import variable_label
from bayeslogit.predictions.prediction import Request
from bayeslogit.present.appendix import appendix
from bayeslogit.present.charts import Chart, chart_of, named_values
from bayeslogit.present.explanation import explain_gap
from bayeslogit.present.headline import Headline, HeadlineOptions, headline
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, labels_by_column, pair_as_labels, prose
from bayeslogit.results import ENDINGS, Verdict
from bayeslogit.words import capitalised, level_name, plainly

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ENDINGS = (".html", ".docx", ".pptx")
_MOST_LINES = 6
_NO_CAUSE = "This describes a pattern in the data. It doesn't show what would follow from changing anything."
_IN_PLAIN_WORDS = {
    "convergence": "The calculation did not settle, so its figures may be wrong.",
    "influential rows": "It leans heavily on a few records.",
    "separation": "Some outcomes are all alike, so the data can't say how large a difference is.",
}
_MISSES = "The records show a pattern that it misses."


@dataclass(frozen=True, eq=False, repr=False)
class Report(Verdict):
    """The page is ``html``. ``ok`` says whether the fit passed its checks, and ``path`` where it was
    written.
    """

    headline: Headline
    check: Check | None
    path: Path | None
    _document: Document
    _draw: Callable[[Axes | None], Axes]

    @cached_property
    def html(self) -> str:
        """The page."""
        return page(self._document)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The page's chart."""
        return self._draw(ax)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as ``.html``, ``.docx`` or ``.pptx``, or else its headline's table."""
        target = OutputFile(path, list(dict.fromkeys([*_ENDINGS, *ENDINGS])))
        target.write(self._document if Path(path).suffix.lower() in _ENDINGS else self.document())

    def document(self) -> Document:
        return replace(self.headline, brief=(*self._document.alerts, *self.headline.brief)).document()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width:100%;height:52rem;border:1px solid #ccc;background:#fff"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def report(
    fit: Fit,
    variable: str,
    level: Any,
    versus: Any,
    *,
    at: Mapping[str, Any] | None = None,
    x: str | None = None,
    caveats: str | Sequence[str] = (),
    path: str | os.PathLike[str] | None = None,
    x_units: Any = None,
    title: str | None = None,
    explain: bool = True,
    min_n: int = MIN_N,
    **arguments: Unpack[HeadlineOptions],
) -> Report:
    """The sentence, the chart and the caveats in a manager's words, and an appendix for the analyst.

    A failed check stands at the top. It holds no row of the data, and withholds levels with fewer than
    ``min_n`` people.

    Parameters
    ----------
    path
        Ending in ``.html`` for a page that stands alone, ``.docx`` for Word, or ``.pptx`` for one slide. Only
        a file that bayeslogit wrote is replaced.
    x, x_units
        The chart's horizontal axis, ``variable`` by default. Subgroups get a table and a chart of their own.
    explain
        For two levels of a factor, without ``at`` or ``by``: their sizes, the raw gap and its split.
    at, caveats, min_n, arguments
        As in `headline`.

    Examples
    --------
    >>> bl.report(fit, "performance", 4, 2, x="customer_rate", path=folder / "promotion.html").ok
    True
    """
    model, at = as_fit(fit).model, mapping("at", at, "{'tenure': 5}")
    target = None if path is None else OutputFile(path, _ENDINGS)
    privacy = Privacy(model, min_n)
    found = headline(fit, variable, level, versus, at=at, caveats=caveats, min_n=min_n, **arguments)
    verdict = None if fit.settings.prior_only else check(fit)
    if arguments.get("newdata") is not None and arguments.get("weights") is None:
        # A page that is handed on takes new rows to be real people.
        request = Request.picked(fit, arguments)
        people = find_gap(
            request, variable, level, versus, at, arguments.get("by"), arguments["newdata"], privacy
        ).population
        if privacy.too_few(people.sizes).any():
            raise privacy.refusal("This comparison")
    summary, said = found.summary, list(dict.fromkeys(map(plainly, found.caveats)))
    asked = _Asked(fit, variable, level, versus, at, privacy, arguments)
    subject = f"chance of {summary.event} by {variable_label(model, variable)}"

    first, *more = map(plainly, found.brief)
    body: list[Block] = [Paragraph(first, "sentence"), *[Paragraph(" ".join(more))] * bool(more)]
    if has_strata := len(summary.labels) > 1:
        heading = f"{capitalised(subject)}, split by {summary.heading}"
        gaps = (f"{label}: {summary.beside(row)}." for row, label in enumerate(summary.labels))
        alt = prose(f"Dot chart of the {subject}, split by {summary.heading}. The gaps are these.", *gaps)
        body += [Picture(partial(summary.paired, title=heading, note=""), alt), found.gap_table()]
        draw = partial(summary.paired, title=heading, note=prose(found.conditions, *found.caveats))
    if not has_strata or x not in (None, variable):
        x = model.predictor(variable if x is None else x)
        chart, kind = _chart(asked, x, x_units, found), "Dot" if model.levels_of(x) else "Line"
        alt = f"{kind} chart, with intervals. {chart.settings['title']}. {first}"
        curves = Picture(partial(chart.draw, said=said), alt)
        if 2 * len(summary.labels) > _MOST_LINES:
            body.append(curves)
        else:
            body.insert(1 + bool(more), curves)
            draw = partial(chart.draw)
    why, advice = _explained(asked, said) if explain and not at else ([], [])
    meaning = f"A {level_name(found.width)} interval is the range in which the true figure probably lies."
    body += [*why, Heading("Caveats"), Bullets([*said, _NO_CAUSE, meaning])]

    advice = [
        *(text for text in (found.brief[0], *found.caveats) if text != plainly(text)),
        *found.details,
        *advice,
    ]
    details, alerts = appendix(fit, verdict, privacy, advice, found.width), _alerts(verdict)
    document = Document(title or f"The {subject}", body, details, alerts)
    lines = [prose(*found.brief), *[as_text(found.gap_table())] * has_strata, *found.caveats]
    text = "\n".join([*alerts, *(verdict.failures if verdict else ()), *lines])
    result = Report(
        text, found.table, not alerts, found, verdict, target.path if target else None, document, draw
    )
    if target:
        target.write(document)
    return result


class _Asked(NamedTuple):
    fit: Fit
    variable: str
    level: Any
    versus: Any
    at: dict[str, Any]
    privacy: Privacy
    arguments: HeadlineOptions


def _alerts(verdict: Check | None) -> list[str]:
    if verdict is None:
        return ["This shows assumptions only, not the data."]
    failed = verdict.table.query("not ok")["check"]
    reasons = dict.fromkeys(_IN_PLAIN_WORDS.get(name, _MISSES) for name in failed)
    return ["Treat this result with caution: the analysis failed a check.", *reasons] * (not verdict.ok)


def _chart(asked: _Asked, x: str, x_units: Any, found: Headline) -> Chart:
    """The chance along ``x``. Subgroups get lines of their own only if those can be told apart."""
    fit, variable, level, versus, at, privacy, arguments = asked
    model, by = fit.model, arguments.get("by")
    if 2 * len(found.summary.labels) > _MOST_LINES:
        by, at = None, {name: value for name, value in at.items() if len(as_list(value)) == 1}
    settings = {name: value for name, value in at.items() if name != x}
    if model.levels_of(x):
        shown = privacy.shown_levels(x)
        settings[x] = shown if len(shown) <= 20 or x != variable else [versus, level]
    if x != variable:
        everyone = (
            privacy.shown_levels(variable)
            if model.levels_of(variable) and len(found.summary.labels) == 1 and by is None
            else []
        )
        settings[variable] = everyone if 2 <= len(everyone) <= _MOST_LINES else [versus, level]
    request = Request.picked(fit, arguments)
    compare = None if x == variable else variable
    curves = find_curves(
        request,
        x,
        compare,
        settings,
        by,
        arguments.get("newdata"),
        privacy,
        arguments.get("weights"),
    )
    # The compared values are among the columns even where the chart has no place for their labels.
    columns = named_values(curves)
    columns[variable] = [*columns.get(variable, []), *as_list(level), *as_list(versus)]
    labels = labels_by_column(pair_as_labels(arguments.get("labels"), [level, versus]), columns, variable)
    words = Wording(model, arguments.get("outcome"), arguments.get("who"), labels, arguments.get("period"))
    return chart_of(curves, Units.of(model, x, x_units), words, found.width)


def _explained(asked: _Asked, said: list[str]) -> tuple[list[Block], list[str]]:
    """The section on why there is a gap, and what the analyst should also know of it."""
    fit, variable, level, versus, _, privacy, arguments = asked
    is_factor = privacy.is_discrete(variable) and not fit.model.is_only_a_group(variable)
    if not (is_factor and len(fit.model.settable) > 1) or arguments.get("by") is not None:
        return [], []
    own: Any = {name: value for name, value in arguments.items() if name not in ("by", "threshold", "swings")}
    try:
        split = explain_gap(fit, variable, level, versus, min_n=privacy.min_n, **own)
    except BayesLogitError:
        return [], [
            "The model can't carry a split of the gap between the groups as they are: see explain_gap()."
        ]
    steps = (f"{label}: {text}." for label, text in split.steps[["label", "text"]].to_numpy())
    caveats = [plainly(caveat) for caveat in split.caveats]
    return [
        Heading("The two groups as they are"),
        *(Paragraph(plainly(text)) for text in split.opening),
        Picture(partial(split.plot, said=caveats), prose("Waterfall chart, in percentage points.", *steps)),
        *(Paragraph(caveat) for caveat in caveats if caveat not in said),
    ], [text for text in split.opening if plainly(text) != text]
