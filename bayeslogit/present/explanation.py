"""Why is there a gap?"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Bools, Floats, mean_and_interval
from bayeslogit.claims.gate import Number, doubts_about, refuse_any, require_sound
from bayeslogit.estimands.decomposition import Decomposition, find_decomposition
from bayeslogit.estimands.raw_rates import raw_counts
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import player_label, whom
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.charts import chart_note
from bayeslogit.present.equity import raw_note
from bayeslogit.present.wording import Wording, labels_by_column, pair_as_labels, prose, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import (
    capitalised,
    decimals_to_separate,
    joined,
    kept_apart,
    level_name,
    percent,
    points,
    readable,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TOTALS = ["explained", "unexplained", "total"]
_MOST_NAMED = 8
# A part that moves by less than this share of the rates changes nothing that a reader would see.
_SLIGHT = 0.02
_MEANING = (
    "Unexplained means only that these factors don't account for it. An explained part can itself be "
    "unfair, as a biased rating would be, and none of this shows a cause."
)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """One row for each other variable and grouping, largest first, then ``explained``, ``unexplained`` and
    ``total``, as proportions.

    ``draws`` has each row's. ``groups`` has each group's ``n`` and ``raw`` rate, where those are known.
    """

    draws: dict[str, Floats]
    groups: pd.DataFrame
    opening: tuple[str, ...]
    caveats: tuple[str, ...]
    steps: pd.DataFrame
    title: str
    note: str

    _in_points = INTERVAL

    @property
    def raw_gap(self) -> float:
        """The first group's observed rate less the second's, or NaN for new data."""
        return float(self.groups["raw"].iloc[0] - self.groups["raw"].iloc[1])

    def plot(self, ax: Axes | None = None, said: Collection[str] | None = None) -> Axes:
        """A waterfall, with the raw gap beside the total, and the caveats that have not been ``said``."""
        from bayeslogit.plots.waterfall import waterfall

        raw = (
            {}
            if np.isnan(self.raw_gap)
            else {f"Raw gap: {points(self.raw_gap, 1)} points": 100 * self.raw_gap}
        )
        note = chart_note(self.note, self.caveats, said)
        return waterfall(
            self.steps, ax, title=self.title, note=note, xlabel="Gap in percentage points", marks=raw
        )


def explain_gap(
    fit: Fit,
    variable: str,
    level: Any,
    versus: Any,
    *,
    newdata: Any = None,
    weights: Any = None,
    width: float = 0.95,
    outcome: str | None = None,
    who: str | None = None,
    labels: Mapping[Any, str] | Sequence[str] | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Explanation:
    """Split the gap between two groups, as they are, into what goes with each other predictor, and the rest.

    ``unexplained`` is the ``level`` group's average chance, less the same people's with ``variable`` set to
    ``versus``. What is explained is shared out by Shapley's rule, so the parts add up in every draw and don't
    depend on the formula's order. The intervals are for these people. The other arguments are `headline`'s.

    >>> bl.explain_gap(multilevel, "gender", "Woman", "Man", force=True).table.index[-3:].tolist()
    ['explained', 'unexplained', 'total']
    """
    request, width, privacy = Request(fit, **options), proportion("width", width), Privacy(fit.model, min_n)
    found = find_decomposition(request, variable, level, versus, newdata, weights, privacy)
    flaw, model, population = require_sound(request, force, observed_rates=True), fit.model, found.population
    names = labels_by_column(pair_as_labels(labels, found.values), {variable: found.values})
    words, parts = Wording(model, outcome, who, names, period), found.parts
    first, second = (words.people_with(variable, value) for value in found.values)
    subjects = [player_label(model, name) for name in parts.names]
    flaw += _gate(found, subjects, force)

    order = np.argsort(-np.abs(parts.shares.mean(axis=1)), kind="stable").tolist()
    draws = parts.rows[[*order, -3, -2, -1]]
    subjects, index = (
        [subjects[place] for place in order],
        kept_apart((parts.names[p] for p in order), TOTALS) + TOTALS,
    )
    groups, summary = _groups(found), mean_and_interval(draws, width)
    decimals = max(decimals_to_separate(*summary[-1, 1:]), 1)
    shown = _rounded(summary, decimals)

    def size(row: int) -> str:
        middle, low, high = (f"{value + 0.0:.{decimals}f}" for value in shown[row])
        return f"{middle} points ({level_name(width)} interval {low} to {high})"

    lines = []
    if groups["raw"].notna().all():
        raw, (one, other) = groups["raw"].to_numpy(), (f"{n:,.0f}" for n in groups["n"])
        ours, theirs = (
            percent(rate, decimals) if 0 < rate < 1 else "all" if rate else "none" for rate in raw
        )
        lines.append(
            f"As observed, the rate of {words.event} is {ours} for {first} ({one} in all) against "
            f"{theirs} for "
            f"{second} ({other} in all)."
        )
    scope = [
        whom(model, population.is_fitted),
        population.weighted_by and f"weighted by {readable(population.weighted_by)}",
    ]
    lines.append(
        prose(
            sentence(
                *filter(None, scope),
                f"the model puts the gap in the chance of {words.event}, {first} less {second}, at "
                f"{size(-1)}",
            ),
            f"Of that, {size(-3)} goes with differences in {joined(subjects, 3)}, and {size(-2)} is "
            "unexplained."
            if subjects
            else "The model allows for nothing else, so all of it is unexplained.",
        )
        + flaw
    )
    opening = tuple(lines)
    if len(subjects) > 1:
        lines += [
            f"{capitalised(subject)}: {size(row)}." for row, subject in enumerate(subjects[:_MOST_NAMED])
        ]
    compared = replace(
        population, scenarios=read_new_data(pd.DataFrame({variable: found.values}), model.data, [variable])
    )
    compared = replace(compared, own=population.own.drop(columns=variable))
    caveats = (
        *filter(None, [raw_note(model) * population.is_fitted]),
        *automatic_caveats(compared, privacy, variable),
        _MEANING,
    )
    sizes = joined([f"{n:,.0f}" for n in groups["n"]]) if groups["n"].notna().all() else ""
    note = prose(
        sentence(*filter(None, scope)),
        sizes and f"The groups have {sizes} {words.who}.",
        f"Lines are each step's {level_name(width)} interval.",
        flaw,
    )
    return Explanation(
        "\n".join([*lines, *caveats]),
        pd.DataFrame(summary, index, INTERVAL),
        dict(zip(index, draws, strict=True)),
        groups,
        opening,
        caveats,
        _steps(draws, subjects, shown[:, 0], decimals, width),
        f"The gap in {words.event}, in parts: {first} less {second}",
        note,
        vocabulary=model.words,
    )


def _gate(found: Decomposition, subjects: list[str], force: bool) -> str:
    """The parts add up, so they stand or fall as one."""
    parts = found.parts
    rate = float(parts.level.mean() + parts.versus.mean()) / 2
    labels = [
        *(f"the part that goes with {name}" for name in subjects),
        *(f"the {name} gap" for name in TOTALS),
    ]
    numbers = [Number(label, "gap", draws, rate) for label, draws in zip(labels, parts.rows, strict=True)]

    def again(fit: Fit) -> Floats:
        other = found.under(fit).parts
        named = dict(zip(other.names, other.shares, strict=True))
        return np.vstack([*(named.get(name, 0 * other.level) for name in parts.names), other.rows[-3:]])

    def matters(before: Floats, after: Floats) -> Bools:
        moves = np.abs([after.mean(axis=1) - before.mean(axis=1), after.std(axis=1) - before.std(axis=1)])
        return moves.max(axis=0) > _SLIGHT * min(rate, 1 - rate)

    return refuse_any(
        doubts_about(found.population.request.fit, numbers, again, [found.variable], None, matters), force
    )


def _groups(found: Decomposition) -> pd.DataFrame:
    """Observed rates are known only for the fitted people."""
    model, index = found.population.model, pd.Index(found.values, name=found.variable)
    if not found.population.is_fitted:
        return pd.DataFrame(np.nan, index, ["n", "raw"])
    counts = raw_counts(model, [found.variable])
    return pd.DataFrame(counts[["n", "rate"]].reindex(found.values).to_numpy(), index, ["n", "raw"])


def _rounded(summary: Floats, decimals: int) -> Floats:
    """In points, with the estimates rounded so that they add up as printed."""
    shown, unit = np.round(100 * summary, decimals), 10.0**-decimals
    shown[-3, 0] = round(shown[-1, 0] - shown[-2, 0], decimals)
    short = round((shown[-3, 0] - shown[:-3, 0].sum()) / unit)
    furthest = np.argsort(np.sign(short) * (shown[:-3, 0] - 100 * summary[:-3, 0]))[: abs(short)]
    shown[furthest, 0] += np.sign(short) * unit
    return np.round(shown, decimals)


def _steps(draws: Floats, subjects: list[str], shown: Floats, decimals: int, width: float) -> pd.DataFrame:
    named = len(subjects) if len(subjects) <= _MOST_NAMED + 1 else _MOST_NAMED
    rest = slice(named, len(subjects))
    rows = [(capitalised(subjects[row]), "step", draws[row], shown[row]) for row in range(named)]
    if subjects[rest]:
        rows.append((f"{len(subjects[rest])} others", "step", draws[rest].sum(axis=0), shown[rest].sum()))
    rows += [("Unexplained", "rest", draws[-2], shown[-2]), ("Total", "total", draws[-1], shown[-1])]
    labels, kinds, values, printed = zip(*rows, strict=True)
    table = pd.DataFrame(100 * mean_and_interval(np.array(values), width), columns=INTERVAL)
    return table.assign(
        label=labels, kind=kinds, text=[f"{round(value, decimals) + 0.0:+.{decimals}f}" for value in printed]
    )
