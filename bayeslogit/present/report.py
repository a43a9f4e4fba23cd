"""The one-page report."""

from __future__ import annotations

import base64
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from bayeslogit.arguments import as_list, mapping
from bayeslogit.checks.overall import Check, check
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.curves import find_curves
from bayeslogit.estimands.population import Population
from bayeslogit.files import destination, has_content, write_atomically
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import variable_label
from bayeslogit.predictions.prediction import Request
from bayeslogit.present.appendix import appendix
from bayeslogit.present.charts import chart_of, named_values
from bayeslogit.present.explanation import explain_gap
from bayeslogit.present.headline import Headline, HeadlineOptions, headline
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, labels_by_column, pair_as_labels, prose
from bayeslogit.results import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGNATURE = b'<meta name="generator" content="bayeslogit">'
_MOST_LINES = 6


@dataclass(frozen=True, eq=False, repr=False)
class Report(Verdict):
    """The page is ``html``. ``ok`` says whether the fit passed its checks, and ``path`` where it was
    written.
    """

    html: str
    headline: Headline
    check: Check | None
    path: Path | None
    _draw: Callable[[Axes | None], Axes]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The page's chart."""
        return self._draw(ax)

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
    """One self-contained HTML page: the sentence, the chart, the caveats, and an appendix.

    A failed check stands at the top. The page holds no row of the data, and withholds levels with fewer than
    ``min_n`` people. ``x`` is the chart's horizontal axis, ``variable`` by default; ``path`` writes the page,
    replacing only an earlier report; ``arguments`` are `headline`'s. For two levels of a factor, without
    ``at`` or ``by``, the page also has their sizes, the raw gap and `explain_gap`'s split, unless ``explain``
    is false.

    >>> bl.report(fit, "performance", 4, 2, x="customer_rate", path=folder / "promotion.html").ok
    True
    """
    import jinja2

    from bayeslogit.plots.canvas import as_svg

    model, at = as_fit(fit).model, mapping("at", at, "{'tenure': 5}")
    target = None if path is None else _writable(path)
    privacy = Privacy(model, min_n)
    found = headline(fit, variable, level, versus, at=at, caveats=caveats, min_n=min_n, **arguments)
    verdict = None if fit.settings.prior_only else check(fit)

    x = model.predictor(variable if x is None else x)
    settings = {name: value for name, value in at.items() if name != x}
    if levels := model.levels_of(x):
        shown = privacy.shown_levels(x)
        settings[x] = shown if len(shown) <= 20 or x != variable else [versus, level]
    if x != variable:
        everyone = (
            privacy.shown_levels(variable)
            if model.levels_of(variable) and arguments.get("by") is None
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
        arguments.get("by"),
        arguments.get("newdata"),
        privacy,
        arguments.get("weights"),
    )
    if arguments.get("newdata") is not None and arguments.get("weights") is None:
        _require_enough_in_new_data(curves.population, privacy)
    # The compared values are among the columns even where the chart has no place for their labels.
    columns = named_values(curves)
    columns[variable] = [*columns.get(variable, []), *as_list(level), *as_list(versus)]
    labels = labels_by_column(pair_as_labels(arguments.get("labels"), [level, versus]), columns, variable)
    words = Wording(model, arguments.get("outcome"), labels=labels, period=arguments.get("period"))
    chart, event = chart_of(curves, Units.of(model, x, x_units), words, found.width), words.event
    lines = "" if x == variable else f", for each {variable_label(model, variable)}"
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("bayeslogit.present", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    details = appendix(fit, verdict, privacy)
    html = pages.get_template("report.html").render(
        title=title or f"The chance of {event}, by {variable_label(model, variable)}",
        sentence=found.text,
        caveats=found.caveats,
        chart=base64.b64encode(as_svg(lambda ax: chart.draw(ax, said=found.caveats))).decode(),
        alt=(
            f"{'Dot' if levels else 'Line'} chart of the chance of {event} by "
            f"{variable_label(model, x)}{lines}, with intervals. {found.text}"
        ),
        **_explained(fit, found, variable, level, versus, min_n, arguments, explain and not at),
        **details,
    )
    if target is not None:
        write_atomically(target, html.encode())
    text = "\n".join([*details["failures"], str(found)])
    return Report(text, found.table, not details["failures"], html, found, verdict, target, chart.draw)


def _explained(
    fit: Fit,
    found: Headline,
    variable: str,
    level: Any,
    versus: Any,
    min_n: int,
    arguments: HeadlineOptions,
    wanted: bool,
) -> dict[str, Any]:
    """The section on why there is a gap. If the model can't carry the split, it says so instead."""
    from bayeslogit.plots.canvas import as_svg

    model, nothing = fit.model, {"why": [], "waterfall": "", "waterfall_alt": ""}
    is_factor = Privacy(model).is_discrete(variable) and not model.is_only_a_group(variable)
    if not (wanted and is_factor and len(model.settable) > 1) or arguments.get("by") is not None:
        return nothing
    own: Any = {name: value for name, value in arguments.items() if name not in ("by", "threshold", "swings")}
    try:
        split = explain_gap(fit, variable, level, versus, min_n=min_n, **own)
    except BayesLogitError:
        return nothing | {"why": ["The model can't carry a split of the gap between the groups as they are."]}
    picture = as_svg(lambda ax: split.plot(ax, said=split.caveats), 2.4 + 0.3 * len(split.steps))
    return {
        "why": [*split.opening, *(caveat for caveat in split.caveats if caveat not in found.caveats)],
        "waterfall": base64.b64encode(picture).decode(),
        "waterfall_alt": prose(
            "Waterfall chart, in percentage points.",
            *(f"{a}: {b}." for a, b in split.steps[["label", "text"]].to_numpy()),
        ),
    }


def _require_enough_in_new_data(population: Population, privacy: Privacy) -> None:
    """A page that is handed on takes new rows to be real people."""
    if privacy.too_few(population.sizes).any():
        raise privacy.refusal("This comparison")


def _writable(path: Any) -> Path:
    if has_content(target := destination(path)):
        with target.open("rb") as existing:
            if _SIGNATURE not in existing.read(500):
                raise BayesLogitError(
                    f"{str(path)!r} is not a bayeslogit report, so it won't be overwritten. Choose another "
                    "name, or delete it."
                )
    return target
