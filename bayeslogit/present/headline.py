"""One sentence with the gap and its interval."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import finite_number, proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.claims.gate import Number, doubts_about, refuse_any, require_sound
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import named_columns
from bayeslogit.documents.blocks import Table
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.gaps import Gap, beyond_luck, find_gap
from bayeslogit.estimands.population import outside_columns
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import variable_label
from bayeslogit.phrases.settings import conditions_of, sides_of, strata_of
from bayeslogit.predictions.prediction import DrawOptions, Options, Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.gap_summary import GapSummary
from bayeslogit.present.swings import factor_swings
from bayeslogit.present.wording import (
    Wording,
    between_gaps,
    decimals_to_add_up,
    labels_by_column,
    own_caveats,
    pair_as_labels,
    prose,
    sentence,
    side_by_side,
)
from bayeslogit.results import INTERVAL, Result, html_block
from bayeslogit.tidy.long_groups import combinations
from bayeslogit.words import amount, joined, kept_apart, level_name, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALL_PAIRS_UP_TO = 3


@dataclass(frozen=True, eq=False, repr=False)
class Headline(Result):
    """``text``, ``caveats``, and a table of the first probability, the second and the gap, as proportions.

    With ``by``, those three rows come for each stratum, then the differences between gaps that the model
    estimates. ``draws`` has each stratum's gap, and ``exceeds`` its chance of being above the threshold.
    ``brief`` is the text for a page, on which strata are a table, and ``details`` what that leaves out.
    """

    caveats: tuple[str, ...]
    draws: dict[str, Floats]
    exceeds: tuple[float, ...]
    title: str
    conditions: str
    width: float
    threshold: float | None
    summary: GapSummary
    brief: tuple[str, ...]
    details: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join([self.text, *self.caveats])

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(caveat)}</li>" for caveat in self.caveats)
        return html_block(f"<p><b>{escape(self.text)}</b></p>" + (items and f"<ul>{items}</ul>"))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The gap's whole posterior as a half-eye, or each stratum's gap with its interval."""
        from bayeslogit.plots.forest import forest
        from bayeslogit.plots.half_eye import half_eye

        summary, marks, xlabel = self.summary, {"No gap": 0.0}, "Gap in percentage points"
        if self.threshold:
            marks[f"A gap of {amount(round(100 * self.threshold, 6))} points"] = 100 * self.threshold
        if any(self.draws):
            rows = pd.DataFrame(100 * summary.gaps, columns=INTERVAL).assign(
                label=summary.labels, text=list(map(summary.beside, range(len(summary.labels))))
            )
            note = prose(self.conditions, f"Bars are the {level_name(self.width)} interval.", *self.caveats)
            return forest(rows, ax, title=self.title, note=note, xlabel=xlabel, marks=marks, most=100)
        return half_eye(
            100 * self.draws[""],
            ax,
            width=self.width,
            figures=summary.beside(0),
            title=self.title,
            note=prose(self.conditions, *self.caveats),
            xlabel=xlabel,
            marks=marks,
        )

    def gap_table(self) -> Table:
        """Both chances and the gap in each stratum, for a reader."""
        bar = f"chance of a gap above {amount(round(100 * (self.threshold or 0), 6))} points"
        return self.summary.table({bar: list(map(share, self.exceeds))} if self.exceeds else {})

    def _lines(self) -> list[str]:
        return [*self.brief, *self.details, *self.caveats]

    def _shown(self, data: pd.DataFrame) -> Table:
        return self.gap_table()


class HeadlineOptions(Options, total=False):
    """The keyword arguments of `headline` that `report` passes on."""

    by: object
    newdata: object
    weights: object
    width: float
    threshold: float | None
    outcome: str | None
    who: str | None
    labels: Mapping[Any, str] | Sequence[str] | None
    period: str | None
    swings: bool
    force: bool


class GapOptions(HeadlineOptions, total=False):
    """All of its arguments after the fit."""

    variable: str
    level: object
    versus: object
    at: Mapping[str, Any] | None
    caveats: str | Sequence[str]
    min_n: int


def headline(
    fit: Fit,
    variable: str,
    level: Any,
    versus: Any,
    *,
    at: Mapping[str, Any] | None = None,
    by: Any = None,
    newdata: Any = None,
    weights: Any = None,
    re_formula: str | None = None,
    width: float = 0.95,
    threshold: float | None = None,
    outcome: str | None = None,
    who: str | None = None,
    labels: Mapping[Any, str] | Sequence[str] | None = None,
    period: str | None = None,
    caveats: str | Sequence[str] = (),
    swings: bool = False,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[DrawOptions],
) -> Headline:
    """Both probabilities, the gap between them and its interval, from one set of draws.

    Everybody is set to ``level`` of ``variable`` and then to ``versus``, and probabilities are averaged.

    Parameters
    ----------
    at, by, newdata, weights, re_formula, options
        As in `average_epred_draws`. ``by`` gives a gap in each stratum, and the differences between those
        if the model has the interaction.
    threshold
        Adds the chance that the gap, first less second, is above this proportion: 0.05 for "over 5 points
        higher", 0 for "higher", or -0.02 for "not over 2 points lower".
    outcome, who, labels, period
        Words: ``"promotion"``, ``"salespeople"``, ``{4: "top performers"}``, ``"in a given month"``.
    caveats
        Your own, which come before those added unasked.
    swings
        Add `factor_swings`' clause on what matters most.
    min_n
        A comparison that singles out fewer people is refused, and such a stratum is withheld.
    force
        A fit that hasn't converged, has prior draws only or fails the bars check is refused, and so is a
        number that rests on an assumption that the data contradict. This gives the sentence anyway, with that
        fact in it.

    Examples
    --------
    >>> bl.headline(fit, "performance", 4, 2).table.columns.tolist()
    ['estimate', '.lower', '.upper']
    """
    request, privacy = Request(fit, re_formula, **options), Privacy(fit.model, min_n)
    gap = find_gap(request, variable, level, versus, at, by, newdata, privacy, weights)
    width = proportion("width", width)
    if threshold is not None and not -1 < (threshold := finite_number("threshold", threshold)) < 1:
        raise BayesLogitError(
            f"threshold is a proportion between -1 and 1. For {threshold:g} points, write "
            f"{threshold / 100:g}."
        )
    levels = fit.model.levels_of(variable)
    columns = named_columns(gap.settings) | {variable: [*gap.values, *(levels.values if levels else ())]}
    names = labels_by_column(pair_as_labels(labels, gap.values), columns, variable)
    flaw = require_sound(gap.population.request, force) + _gate(gap, force)
    words = Wording(fit.model, outcome, who, names, period)
    first, second = (words.people_with(variable, value) for value in gap.values)
    settings = [
        {name: gap.settings[name].iloc[row] for name in gap.settings.columns}
        for row in range(len(gap.settings))
    ]
    conditions, strata = conditions_of(gap.population, variable), list(map(words.among, settings))
    chances, gaps = mean_and_interval(gap.chances, width), mean_and_interval(gap.differences, width)
    decimals = decimals_to_add_up(chances[:, :, 0], gaps)

    sentences, exceeds = [], []
    for index, stratum in enumerate(strata):
        one, other, difference = side_by_side(chances[index, :, 0], gaps[index], decimals, width)
        claim = f"{one} for {first} against {other} for {second}: {difference}"
        among = stratum and f"for {stratum}"
        sentences.append(
            sentence(among, f"it is {claim}")
            if index
            else sentence(conditions, among, f"the chance of {words.event} is {claim}")
        )
        if threshold is not None:
            exceeds.append(float(np.mean(gap.differences[index] > threshold)))
            sentences.append(_threshold_sentence(exceeds[-1], threshold, gaps[index, 1] > 0, first))
    pairs, assumed = _estimated_pairs(gap)
    contrasts = {(a, b): mean_and_interval(gap.differences[a] - gap.differences[b], width) for a, b in pairs}
    details = [
        between_gaps((strata[a], strata[b]), (gaps[a, 0], gaps[b, 0]), summary, decimals, width)
        for (a, b), summary in contrasts.items()
    ]
    details += [_not_compared(fit.model, variable, assumed)] if assumed else []
    sentences += details
    heading = joined([variable_label(fit.model, name) for name in gap.settings.columns])
    labels = kept_apart(map(words.subgroup, settings))
    summary = GapSummary(
        words.event, (first, second), heading, labels, gap.sizes, chances, gaps, decimals, width
    )
    brief = list(sentences)
    if len(strata) > 1:
        brief = _in_brief(gap, summary, conditions, strata)
    if swings:
        if weights is not None:
            raise BayesLogitError("swings=True can't go with weights=. Call factor_swings() on its own.")
        fixed = {name: value for name, value in (at or {}).items() if name in fit.model.formula.exposures}
        ranking = factor_swings(
            fit, at=fixed, newdata=newdata, re_formula=re_formula, min_n=min_n, force=force, **options
        )
        sentences.append(ranking.clause)
        brief.append(ranking.clause)
    withheld = filter(None, [privacy.note(int((~gap.shown).sum()))])
    notes = (*own_caveats(caveats), *withheld, *automatic_caveats(gap.population, privacy, variable))
    title = f"Chance of {words.event}: {first} minus {second}{words.split_by(list(gap.settings.columns))}"
    draws = dict(zip(strata_of(gap), gap.differences, strict=True))
    return Headline(
        " ".join(sentences) + flaw,
        _table(gap, chances, gaps, contrasts),
        notes,
        draws,
        tuple(exceeds),
        title,
        sentence(conditions) + flaw,
        width,
        threshold,
        summary,
        (brief[0] + flaw, *filter(None, brief[1:])),
        tuple(details),
        vocabulary=fit.model.words,
    )


def _gate(gap: Gap, force: bool) -> str:
    """The sentence stands or falls as one, since a missing stratum could hide the very gap that matters."""
    population, places = (
        gap.population,
        [stratum and f" for those with {stratum}" for stratum in strata_of(gap)],
    )
    numbers = [
        Number(f"the gap{place}", "gap", draws, rate)
        for place, draws, rate in zip(places, gap.differences, gap.chances.mean(axis=(1, 2)), strict=True)
    ]
    numbers += [
        Number(f"the chance with {side}{place}", "chance", draws)
        for place, pair in zip(places, gap.chances, strict=True)
        for side, draws in zip(sides_of(gap), pair, strict=True)
    ]
    subgroups = differing_subgroups(population, gap.variable)
    asked = replace(gap, population=subgroups.given(population)) if subgroups else gap

    def again(fit: Fit) -> Floats:
        other = asked.under(fit)
        return np.vstack([other.differences, *other.chances])

    about = [gap.variable, *gap.settings]
    return refuse_any(doubts_about(population.request.fit, numbers, again, about, subgroups), force)


def _estimated_pairs(gap: Gap) -> tuple[list[tuple[int, int]], list[str]]:
    """The pairs of strata to compare, and the columns with which the model doesn't let the effect differ."""
    settings, model = gap.settings, gap.population.model
    free = model.moderators[gap.variable] - set(outside_columns(gap.population))
    assumed = [name for name in settings.columns if name not in free and settings[name].nunique() > 1]
    pairs: list[tuple[int, int]] = []
    alike = combinations(settings, assumed)[0]
    for members in (np.flatnonzero(alike == code).tolist() for code in np.unique(alike)):
        everyone = itertools.combinations(members, 2)
        pairs += [(b, a) for a, b in everyone if a == members[0] or len(members) <= _ALL_PAIRS_UP_TO]
    return pairs, assumed


def _in_brief(gap: Gap, summary: GapSummary, conditions: str, strata: list[str]) -> list[str]:
    """Subgroups are singled out only if their gaps differ. Otherwise the gap over all of them leads."""
    (pairs, assumed), width, (first, second) = _estimated_pairs(gap), summary.width, summary.sides
    differ = pairs and beyond_luck(
        np.array([gap.differences[a] - gap.differences[b] for a, b in pairs]), width
    )
    subject = "This analysis can't say" if assumed or not pairs else "The data don't settle"
    verdict = f"{subject} whether the gap differs between subgroups."
    if differ or gap.together is None:
        apart = summary.in_brief(conditions, strata, not beyond_luck(gap.differences, width))
        return [*apart, "The gap is not the same in every subgroup." if differ else verdict]
    chances, overall = gap.together.mean(axis=1), mean_and_interval(gap.together[0] - gap.together[1], width)
    one, other, difference = side_by_side(
        chances, overall, decimals_to_add_up(chances[None], overall[None]), width
    )
    claim = f"the chance of {summary.event} is {one} for {first} against {other} for {second}: {difference}"
    return [sentence(conditions, f"over the {len(strata)} subgroups together", claim), verdict]


def _not_compared(model: Model, variable: str, assumed: list[str]) -> str:
    effect, names = variable_label(model, variable), joined([variable_label(model, name) for name in assumed])
    if model.moderators[variable]:
        # The effect does differ with something, which these subgroups may well follow.
        return (
            f"The model has no term for how the effect of {effect} differs between these subgroups, so their "
            "gaps are not compared."
        )
    return (
        f"The model assumes one effect of {effect} whatever the {names}, so it can't say whether that effect "
        "differs."
    )


def _threshold_sentence(chance: float, threshold: float, clearly_positive: bool, first: str) -> str:
    size, odds = amount(round(100 * abs(threshold), 6)), share(chance)
    article = "an" if odds.startswith(("8", "11%", "18%", "over", "under")) else "a"
    distance = f"{size} point{'' if size == '1' else 's'}"
    if threshold > 0:
        claim = (
            f"the gap is more than {distance}"
            if clearly_positive
            else f"it is more than {distance} higher for {first}"
        )
    else:
        claim = f"it is higher for {first}" + f", or less than {distance} lower" * bool(threshold)
    return f"There is {article} {odds} chance that {claim}."


def _table(gap: Gap, chances: Floats, gaps: Floats, contrasts: dict[tuple[int, int], Floats]) -> pd.DataFrame:
    rows, names = np.concatenate([chances, gaps[:, None]], axis=1).reshape(-1, 3), [*sides_of(gap), "gap"]
    if (strata := strata_of(gap)) == [""]:
        return pd.DataFrame(rows, names, INTERVAL)
    index = [
        *itertools.product(strata, names),
        *((f"{strata[a]} - {strata[b]}", "difference of gaps") for a, b in contrasts),
    ]
    labelled = pd.MultiIndex.from_tuples(index, names=["stratum", "quantity"])
    return pd.DataFrame(np.vstack([rows, *contrasts.values()]), labelled, INTERVAL)


def plot_gap(
    fit: Fit | Headline, *comparison: Any, ax: Axes | None = None, **arguments: Unpack[GapOptions]
) -> Axes:
    """The posterior of a gap, as a half-eye. Takes `headline`'s arguments, or its result.

    >>> bl.plot_gap(fit, "performance", 4, 2, threshold=0.05).get_xlabel()
    'Gap in percentage points'
    """
    return (fit if isinstance(fit, Headline) else headline(fit, *comparison, **arguments)).plot(ax)
