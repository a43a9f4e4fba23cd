"""Curves in words, ready to draw."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, mean_and_interval, median_and_interval, weighted_quantiles
from bayeslogit.claims.gate import UNRELIABLE, Doubt, Number, doubts_about, flaw_in, worst
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import named_columns
from bayeslogit.estimands.curves import Curves
from bayeslogit.fitting.fit import Fit
from bayeslogit.phrases.labels import outcome_label, setting_label, variable_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, prose, row_labels, sentence
from bayeslogit.results import INTERVAL
from bayeslogit.words import Twofold, amount, capitalised, joined, level_name, plainly

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def named_values(curves: Curves) -> dict[str, list[Any]]:
    """The values that a chart names, in each of its variables."""
    along = {} if curves.is_numeric else {curves.x: curves.values}
    return {name: column.tolist() for name, column in named_columns(curves.lines).items()} | along


@dataclass(frozen=True, eq=False)
class Chart:
    """Curves in words, ready to draw. ``settings`` are the rest of `probability_chart`'s arguments."""

    table: pd.DataFrame
    note: str
    caveats: tuple[str, ...]
    settings: dict[str, Any]

    def draw(self, ax: Axes | None, said: Collection[str] | None = None) -> Axes:
        """Draw it with its caveats. On a page, those not yet ``said`` are given, in a manager's words."""
        from bayeslogit.plots.curves import probability_chart

        note = chart_note(self.note, self.caveats, said)
        return probability_chart(self.table, ax, note=note, **self.settings)


def chart_note(note: str, caveats: Sequence[str], said: Collection[str] | None) -> str:
    """A chart's note and caveats, as `Chart.draw` describes."""
    if said is None:
        return prose(note, *caveats)
    return plainly(prose(note, *(caveat for caveat in caveats if plainly(caveat) not in said)))


def chart_of(
    curves: Curves,
    units: Units,
    words: Wording,
    width: float,
    title: str | None = None,
    observed: bool = False,
    medians: bool = False,
) -> Chart:
    """Put curves into words."""
    population, model, x, numeric = curves.population, words.model, curves.x, curves.is_numeric
    places = (
        units.shown(np.array(curves.values, dtype=float))
        if numeric
        else [
            words.name_of(x, v) or words.level(x, v if model.levels_of(x) else units.shown(v))
            for v in curves.values
        ]
    )
    names, summary = row_labels(curves.lines, words), median_and_interval if medians else mean_and_interval
    table = pd.DataFrame(summary(curves.draws, width).reshape(-1, 3), columns=INTERVAL)
    table = table.assign(
        line=np.repeat(names, len(places)),
        x=list(places) * len(names),
        place=np.tile(np.arange(len(places)), len(names)),
        faint=~curves.peopled.ravel(),
    )[curves.shown.ravel()]
    subjects = [variable_label(model, name) for name in curves.lines.columns]
    note = prose(
        sentence(conditions_of(population, x, *curves.lines)),
        f"{'Shading is' if numeric else 'Bars are'} the {level_name(width)} interval.",
        f"{'Lines' if numeric else 'Points'} fade where few people are." if table["faint"].any() else "",
        "Hollow points are observed rates, with nothing held equal." if observed else "",
    )
    compared = [name for name in (*curves.lines, x) if name in population.scenarios]
    caveats = automatic_caveats(population, curves.privacy, *compared, along=x if numeric else None)
    settings = {
        "title": title
        or (
            f"Chance of {words.event} by "
            f"{units.label.partition(' (standard')[0]}{words.split_by(list(curves.lines.columns))}"
        ),
        "xlabel": capitalised(units.label),
        "ylabel": f"Chance of {words.event}",
        "legend_title": capitalised(joined(subjects)),
        "ordered": len(subjects) == 1 and _is_ordered(curves.lines.iloc[:, 0]),
        "observed": _observed(curves, units, names, None if numeric else places) if observed else None,
        "solid": dict(zip(names, map(units.shown, curves.stretches), strict=True)) if numeric else {},
        "log": numeric and is_skewed(curves, units),
    }
    warning = chart_warning(population.request.fit)
    if not warning and (
        doubt := worst(curve_doubts(curves, units, names, lambda *_: curves.peopled.ravel()))
    ):
        warning = doubt.warning
    return Chart(
        table.sort_values("x", kind="stable") if numeric else table,
        note,
        tuple(filter(None, [warning, curves.privacy.note(curves.withheld), *caveats])),
        settings,
    )


def curve_doubts(
    curves: Curves,
    units: Units,
    names: list[str],
    counts_only_if: Callable[[Floats, Floats], Bools],
    own_tests: bool = True,
) -> dict[int, Doubt]:
    """The gate's doubts about each point, numbered line after line.

    Without ``own_tests`` an event gets none beyond `check`'s, which already cover every threshold.
    """
    population, x = curves.population, curves.x
    model = population.model
    places = [
        f"at {units.label} {amount(units.shown(value))}"
        if curves.is_numeric
        else f"with {setting_label(model, x, value)}"
        for value in curves.values
    ]
    event = f" of {outcome_label(model)}" if population.request.fit.ordered else ""
    numbers = [
        Number(f"the chance{event} {place}{name and f' ({name})'}", "chance", draws)
        for name, line in zip(names, curves.draws, strict=True)
        for place, draws in zip(places, line, strict=True)
    ]
    subgroups = differing_subgroups(population, x, own_tests)
    asked = replace(curves, population=subgroups.given(population)) if subgroups else curves
    return doubts_about(
        population.request.fit,
        numbers,
        asked.under,
        [x, *curves.lines.columns] * own_tests,
        subgroups,
        counts_only_if,
    )


def chart_warning(fit: Fit) -> str:
    """What any chart from a flawed fit must say."""
    if fit.settings.prior_only:
        return Twofold(
            "THIS SHOWS THE PRIOR ONLY, NOT THE DATA.", "THIS SHOWS ASSUMPTIONS ONLY, NOT THE DATA."
        )
    if not fit.diagnostics.ok:
        return Twofold("DON'T RELY ON THIS: THE FIT HAS NOT CONVERGED.", UNRELIABLE)
    return flaw.warning if (flaw := flaw_in(fit)) else ""


def is_skewed(curves: Curves, units: Units) -> bool:
    """Whether nine people in ten would be squeezed into the first sixth of an even axis."""
    model = curves.population.model
    most = weighted_quantiles(model.data[curves.x].to_numpy(float), model.people, 0.9)
    low, most, high = units.shown(np.array([min(curves.values), most, max(curves.values)]))
    return bool(low > 0 and most - low < (high - low) / 6 and high > 20 * low)


def _is_ordered(column: pd.Series) -> bool:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return bool(column.is_monotonic_increasing)
    numbered = column.cat.categories.dtype.kind in "if" and column.astype(float).is_monotonic_increasing
    return bool(numbered or (column.cat.ordered and column.is_monotonic_increasing))


def _observed(curves: Curves, units: Units, names: list[str], places: Any) -> pd.DataFrame:
    model, rows = curves.population.model, []
    for index, name in enumerate(names):
        mine = curves.members(index) & model.known(curves.x, *curves.lines.columns)
        x, weights, events = model.data[curves.x][mine], model.people[mine], model.response.events[mine]
        if places is None:
            order = np.argsort(x.to_numpy(), kind="stable")
            below = np.append(0, np.cumsum(weights[order]))[np.searchsorted(x.to_numpy()[order], x)]
            bins = (below / max(weights.sum(), 1e-300) * np.clip(weights.sum() // 20, 1, 8)).astype(int)
        else:
            bins = pd.Index(curves.values).get_indexer(x.tolist())
        heads = model.heads.take(mine).within(bins)
        for code in np.unique(bins[bins >= 0]):
            if curves.privacy.enough(heads[code]) and curves.shown[index, 0 if places is None else code]:
                place = (
                    units.shown(np.average(x[bins == code], weights=weights[bins == code]))
                    if places is None
                    else places[code]
                )
                rows.append((name, place, events[bins == code].sum() / weights[bins == code].sum()))
    return pd.DataFrame(rows, columns=["line", "x", "rate"]).astype({"rate": float})
