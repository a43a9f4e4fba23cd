"""One sentence with the gap and its interval."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.draws.gaps import Gap, find_gap
from bayeslogit.draws.prediction import Request
from bayeslogit.fitting.fit import Fit
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.swings import factor_swings
from bayeslogit.present.wording import INTERVAL, Wording, gap_words, gate, own_caveats, sentence
from bayeslogit.results import Result, html_block
from bayeslogit.words import amount, capitalised, decimals_for, level_name, percent, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALL_PAIRS_UP_TO = 3


@dataclass(frozen=True, eq=False, repr=False)
class Headline(Result):
    """``text``, ``caveats``, and a table of the first probability, the second and the gap, as proportions.

    With ``by``, those three rows come for each stratum, then the differences between gaps. ``draws`` has
    each stratum's gap, and ``exceeds`` its chance of passing the threshold.
    """

    caveats: tuple[str, ...]
    draws: dict[str, Floats]
    exceeds: tuple[float, ...]
    title: str
    conditions: str
    width: float
    threshold: float | None

    def __str__(self) -> str:
        return "\n".join([self.text, *self.caveats])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(caveat)}</li>" for caveat in self.caveats)
        return html_block(f"<p><b>{escape(self.text)}</b></p>" + (items and f"<ul>{items}</ul>"))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The posterior of the gap, or each stratum's gap with its interval."""
        from bayeslogit.plots.forest import forest
        from bayeslogit.plots.histograms import histograms

        gaps = 100 * np.array(list(self.draws.values()))
        summary, marks = mean_and_interval(gaps, self.width), {"No gap": 0.0}
        if self.threshold:
            marks[f"A gap of {amount(round(100 * self.threshold, 6))} points"] = 100 * np.copysign(
                self.threshold, gaps.mean()
            )
        xlabel, interval = "Gap in percentage points", f"{level_name(self.width)} interval"
        if len(gaps) > 1:
            rows = pd.DataFrame(summary, columns=INTERVAL).assign(label=list(map(capitalised, self.draws)))
            return forest(
                rows,
                ax,
                title=self.title,
                note=f"{self.conditions} Bars are the {interval}.".strip(),
                xlabel=xlabel,
                marks=marks,
            )
        note = f"{self.conditions} The darker bars are the {interval}.".strip()
        return histograms(
            {"": gaps[0]},
            xlabel,
            ax,
            title=self.title,
            note=note,
            marks=marks,
            interval=tuple(summary[0, 1:]),
        )


def headline(
    fit: Fit,
    variable: str,
    level: Any,
    versus: Any,
    *,
    at: Mapping[str, Any] | None = None,
    by: Any = None,
    newdata: Any = None,
    re_formula: str | None = None,
    width: float = 0.95,
    threshold: float | None = None,
    outcome: str | None = None,
    who: str = "people",
    labels: Mapping[Any, str] | Sequence[str] | None = None,
    period: str | None = None,
    caveats: str | Sequence[str] = (),
    swings: bool = False,
    force: bool = False,
    **options: Any,
) -> Headline:
    """Both probabilities, the gap between them and its interval, from one set of draws.

    Everybody is set to ``level`` of ``variable`` and then to ``versus``, and probabilities are averaged.

    Parameters
    ----------
    at, by, newdata, re_formula, options
        As in `average_epred_draws`. ``by`` gives a gap in each stratum, and the differences between those.
    threshold
        A gap that matters, as a proportion: 0.05 adds the chance that it is more than 5 points.
    outcome, who, labels, period
        Words: ``"promotion"``, ``"salespeople"``, ``{4: "top performers"}``, ``"in a given month"``.
    caveats
        Your own, which come before those added unasked.
    swings
        Add `factor_swings`' clause on what matters most.
    force
        A fit that hasn't converged, has prior draws only or fails the bars check is refused. This gives the
        sentence anyway, with that caveat in it.

    Examples
    --------
    >>> bl.headline(fit, "performance", 4, 2).table.columns.tolist()
    ['estimate', '.lower', '.upper']
    """
    gap = find_gap(Request(fit, re_formula, **options), variable, level, versus, at, by, newdata)
    width, threshold = (
        proportion("width", width),
        None if threshold is None else proportion("threshold", threshold),
    )
    flaw = gate(fit, force)
    if isinstance(labels, list | tuple) and len(labels) == 2:
        labels = dict(zip(gap.values, labels, strict=True))
    words = Wording(fit.model, outcome, who, labels, period)
    first, second = (words.people_with(variable, value) for value in gap.values)
    conditions = gap.population.conditions(variable)
    chances, gaps = mean_and_interval(gap.chances, width), mean_and_interval(gap.differences, width)
    decimals = decimals_for(*chances[:, :, 0].ravel())

    sentences, exceeds = [], []
    for index, stratum in enumerate(gap.strata):
        one, other = (percent(chance, decimals) for chance in chances[index, :, 0])
        claim = f"{one} for {first} against {other} for {second}: {gap_words(gaps[index], decimals, width)}"
        among = stratum and f"for those with {stratum}"
        sentences.append(
            sentence(among, f"it is {claim}")
            if index
            else sentence(conditions, among, f"the chance of {words.event} is {claim}")
        )
        if threshold is not None:
            sign = 1 if gaps[index, 0] >= 0 else -1
            exceeds.append(float(np.mean(sign * gap.differences[index] > threshold)))
            sentences.append(_threshold_sentence(exceeds[-1], threshold, sign, gaps[index, 1] > 0))
    table, contrasts = _table(gap, chances, gaps, width)
    sentences += [
        f"The gap for {a} against that for {b}: {gap_words(summary, decimals, width, 'difference')}."
        for a, b, summary in contrasts
    ]
    if swings:
        fixed = {name: value for name, value in (at or {}).items() if name in fit.model.formula.exposures}
        sentences.append(
            factor_swings(fit, at=fixed, newdata=newdata, re_formula=re_formula, force=True, **options).clause
        )
    notes = (*own_caveats(caveats), *automatic_caveats(gap.population, variable))
    title = f"Chance of {words.event}: {first} minus {second}"
    draws = dict(zip(gap.strata, gap.differences, strict=True))
    return Headline(
        " ".join(sentences) + flaw,
        table,
        notes,
        draws,
        tuple(exceeds),
        title,
        sentence(conditions) + flaw,
        width,
        threshold,
    )


def _threshold_sentence(chance: float, threshold: float, sign: int, clearly_positive: bool) -> str:
    size, odds = amount(round(100 * threshold, 6)), share(chance)
    article = "an" if odds.startswith(("8", "11%", "18%", "over", "under")) else "a"
    distance = f"more than {size} point{'' if size == '1' else 's'}"
    claim = (
        f"the gap is {distance}"
        if clearly_positive
        else f"the first is {distance} {'higher' if sign > 0 else 'lower'}"
    )
    return f"There is {article} {odds} chance that {claim}."


def _table(
    gap: Gap, chances: Floats, gaps: Floats, width: float
) -> tuple[pd.DataFrame, list[tuple[str, str, Floats]]]:
    rows, names = np.concatenate([chances, gaps[:, None]], axis=1).reshape(-1, 3), [*gap.sides, "gap"]
    if gap.strata == [""]:
        return pd.DataFrame(rows, names, INTERVAL), []
    count = len(gap.strata)
    pairs = (
        itertools.combinations(range(count), 2)
        if count <= _ALL_PAIRS_UP_TO
        else ((0, other) for other in range(1, count))
    )
    contrasts = [
        (gap.strata[b], gap.strata[a], mean_and_interval(gap.differences[b] - gap.differences[a], width))
        for a, b in pairs
    ]
    index = [
        *itertools.product(gap.strata, names),
        *((f"{a} - {b}", "difference of gaps") for a, b, _ in contrasts),
    ]
    values = np.vstack([rows, *(summary for _, _, summary in contrasts)])
    return pd.DataFrame(
        values, pd.MultiIndex.from_tuples(index, names=["stratum", "quantity"]), INTERVAL
    ), contrasts


def plot_gap(fit: Fit | Headline, *comparison: Any, ax: Axes | None = None, **arguments: Any) -> Axes:
    """The posterior of a gap. Takes `headline`'s arguments, or its result.

    >>> bl.plot_gap(fit, "performance", 4, 2, threshold=0.05).get_xlabel()
    'Gap in percentage points'
    """
    return (fit if isinstance(fit, Headline) else headline(fit, *comparison, **arguments)).plot(ax)
