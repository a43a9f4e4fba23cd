"""The stacked chart of an ordered outcome's categories."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import mean_and_interval
from bayeslogit.claims.gate import worst
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.curves import Curves, few_values, find_curves
from bayeslogit.estimands.shares import at_thresholds
from bayeslogit.families.ordered import Ordered
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import group_label, setting_label, value_label, variable_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.charts import chart_warning, curve_doubts, is_skewed, named_values
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, labels_by_column, prose, row_labels, sentence
from bayeslogit.words import amount, capitalised, joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 60


def stacks_along(
    request: Request,
    x: str,
    compare: str | None,
    at: Mapping[str, Any] | None,
    by: object,
    newdata: object,
    privacy: Privacy,
    weights: object = None,
) -> Curves:
    """Curves under any event of an ordered fit. Areas can't overlap, so several lines get a few bars."""
    at = mapping("at", at, "{'tenure': 5}")
    if (
        x not in at
        and not privacy.model.levels_of(x)
        and (compare or by is not None or any(len(as_list(value)) > 1 for value in at.values()))
    ):
        at[x] = few_values(privacy, x)
    curves = find_curves(request, x, compare, at, by, newdata, privacy, weights)
    if (bars := len(curves.lines) * len(curves.values)) > _MOST_BARS and not _as_areas(curves):
        raise BayesLogitError(
            f"That makes {bars:,} bars, and the limit is {_MOST_BARS}. Choose some with at=."
        )
    return curves


def _as_areas(curves: Curves) -> bool:
    return curves.is_numeric and len(curves.lines) == 1 and len(curves.values) > 10


def stacked_chart(
    curves: Curves,
    units: Units,
    width: float,
    outcome: str | None,
    labels: object,
    title: str | None,
    ax: Axes | None,
) -> Axes:
    """Each category's share, with an interval on every boundary between two."""
    from bayeslogit.plots.stacks import stacked_areas, stacked_bars

    population, x, areas = curves.population, curves.x, _as_areas(curves)
    model, scale = population.model, population.request.fit.basis.model.outcome
    assert isinstance(scale, Ordered)
    columns = named_values(curves) | {scale.name: list(scale.values)}
    words = Wording(model, labels=labels_by_column(labels, columns))
    each = [
        replace(curves, population=one, draws=average(one, binned=True).reshape(curves.draws.shape))
        for one in at_thresholds(population)
    ]
    edges = np.stack([mean_and_interval(1 - one.draws, width).reshape(-1, 3) for one in each], axis=1)
    names, faint = row_labels(curves.lines, words), (~curves.peopled.ravel()).tolist()
    warning = chart_warning(population.request.fit.basis)
    doubts = (
        worst(curve_doubts(one, units, names, lambda *_: curves.peopled.ravel(), False)) for one in each
    )
    if not warning and (doubt := worst(dict(enumerate(filter(None, doubts))))):
        warning = doubt.warning
    compared = [name for name in (*curves.lines.columns, x) if name in population.scenarios]
    note = prose(
        warning,
        sentence(conditions_of(population, x, *curves.lines.columns)),
        f"Orange lines are the {level_name(width)} interval of each boundary.",
        "Colours fade where few people are." if any(faint) else "",
        curves.privacy.note(curves.withheld),
        *automatic_caveats(population, curves.privacy, *compared, along=x if areas else None),
    )
    subject = capitalised(outcome or variable_label(model, scale.name))
    along = group_label(model, x) if model.is_only_a_group(x) else units.label.partition(" (standard")[0]
    title = (
        title
        or f"{subject} by {joined([along, *(variable_label(model, name) for name in curves.lines.columns)])}"
    )
    categories = [
        words.name_of(scale.name, value) or f"{subject} " * scale.is_numeric + value_label(value)
        for value in scale.values
    ]
    if areas:
        order = np.argsort(curves.values)
        order = order[curves.shown[0, order]]
        return stacked_areas(
            units.shown(np.array(curves.values, dtype=float))[order],
            edges[order],
            [faint[place] for place in order],
            categories,
            ax,
            title=title,
            note=note,
            xlabel=capitalised(units.label),
            log=is_skewed(curves, units),
        )

    def named(variable: str, value: object) -> str:
        if own := words.name_of(variable, value):
            return own
        if variable == x and not model.levels_of(x):
            return f"{units.label} {amount(units.shown(value))}"
        return value if isinstance(value, str) else setting_label(model, variable, value)

    lines = [
        [named(name, curves.lines[name].iloc[row]) for name in curves.lines.columns]
        for row in range(len(names))
    ]
    bars = [capitalised(", ".join([named(x, value), *line])) for line in lines for value in curves.values]
    # What is compared stands side by side.
    order = np.arange(len(bars)).reshape(len(lines), -1).T.ravel()
    order = order[curves.shown.ravel()[order]]
    return stacked_bars(
        [bars[place] for place in order],
        edges[order],
        [faint[place] for place in order],
        categories,
        ax,
        title=title,
        note=note,
    )
