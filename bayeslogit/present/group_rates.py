"""Which teams really differ? Raw against partially pooled rates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import mean_and_interval, slices
from bayeslogit.claims.gate import Number, doubts_about, refuse_any, require_sound
from bayeslogit.errors import BayesLogitError, did_you_mean
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import gather_population
from bayeslogit.estimands.raw_rates import raw_counts
from bayeslogit.estimands.selection import ranks_of
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import group_label, whom
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.equity import raw_note
from bayeslogit.present.wording import Wording, prose, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.words import counted, decimals_for, joined, level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class GroupRates(Result):
    """From the highest pooled rate down: ``n``, ``events``, ``raw``, ``pooled`` with ``.lower`` and
    ``.upper``, ``rank`` (1 is highest) with its interval, and ``p_above``, the chance of being above
    the overall rate. A group whose rate the model can't give comes last, blank, with
    the reason in ``note``.
    """

    overall: float
    withheld: int
    title: str
    note: str

    _in_percent = ("raw", "pooled", ".lower", ".upper")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Raw and pooled rates."""
        from bayeslogit.plots.forest import forest

        table = self._table
        labels = [
            f"{name} (n = {size:,.0f})"
            for name, size in zip(_names(self.vocabulary, table.index), table["n"], strict=True)
        ]
        pooled = (
            table[["pooled", ".lower", ".upper"]]
            .set_axis(INTERVAL, axis=1)
            .assign(label=labels, series="Allowing for chance")
        )
        raw = pd.DataFrame({"label": labels, "estimate": table["raw"], "series": "Raw rate"})
        return forest(
            pd.concat([pooled.dropna(), raw]),
            ax,
            title=self.title,
            note=self.note,
            xlabel="Rate",
            scale="percent",
            marks={"Overall": self.overall},
        )


def group_rates(
    fit: Fit,
    group: str,
    min_n: int = MIN_N,
    *,
    at: Mapping[str, Any] | None = None,
    width: float = 0.95,
    outcome: str | None = None,
    period: str | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> GroupRates:
    """Each group's raw rate beside its partially pooled rate, with the uncertainty of its rank.

    ``group`` is a grouping factor of the model. Rates are for each group's own people, unless ``at`` sets
    their predictors. Groups of fewer than ``min_n`` people are withheld, because a team of one is a person.

    >>> bl.group_rates(multilevel, "manager_id").table.columns[:4].tolist()
    ['n', 'events', 'raw', 'pooled']
    """
    model, width, privacy = as_fit(fit).model, proportion("width", width), Privacy(fit.model, min_n)
    groupings = model.design.groupings
    grouping = (
        groupings.get(group) or next((g for g in groupings.values() if g.factors[-1] == group), None)
        if isinstance(group, str)
        else None
    )
    if grouping is None:
        raise BayesLogitError(
            f"{group!r} is not a group in this model.{did_you_mean(group, groupings)} Rates are pooled by a "
            "term such as (1 | team)."
        )
    population = gather_population(Request(fit, **options), at, list(grouping.factors))
    if all(chosen.term.grouping is not grouping for chosen in population.request.terms):
        raise BayesLogitError(
            f"re_formula leaves out the effects of {group!r}, which are what group_rates() shows."
        )
    if len(population.scenarios) > 1:
        raise BayesLogitError("group_rates() takes one value for each variable in at.")
    sizes, flaw = population.sizes, require_sound(population.request, force, observed_rates=True)
    if not len(shown := np.flatnonzero(~population.withheld(privacy)[:, 0])):
        raise BayesLogitError(f"Every group has fewer than min_n={min_n} people, so all are withheld.")
    codes = population.fitted_codes
    rates = average(population.safe_beside_counts(privacy, (codes >= 0) & ~np.isin(codes, shown)))[:, 0]
    overall = sizes @ rates / sizes.sum()
    index = pd.Index(grouping.values, name=grouping.name)[grouping.codes(population.subgroups)]
    observed = _observed(model, grouping)
    everyone, hidden = observed.loc[index[shown]], int((~privacy.enough(observed["n"])).sum())
    unmodelled = (
        observed[privacy.enough(observed["n"])]
        .drop(everyone.index)
        .assign(note="Too few have complete records.")
    )
    unit, withheld = group_label(model, grouping.factors[-1]), privacy.note(hidden)
    numbers = [Number(f"the rate for {unit} {index[row]}", "chance", rates[row]) for row in shown.tolist()]
    doubts = doubts_about(
        fit, numbers, lambda other: average(population.under(other))[shown, 0], grouping.factors
    )
    if doubts and (force or len(doubts) == len(shown)):
        flaw += refuse_any(doubts, force)
    everyone["note"] = [str(doubts.get(row, "")) for row in range(len(shown))]
    refused = [] if force else list(doubts)
    blank = pd.concat([everyone.iloc[refused], unmodelled])
    # A blank group still has its place among the others.
    ranks = np.delete(ranks_of(rates, shown), refused, axis=0)
    table, shown = everyone.drop(everyone.index[refused]), np.delete(shown, refused)
    parts = [
        np.column_stack(
            [
                mean_and_interval(rates[shown[span]], width),
                np.quantile(ranks[span], [0.5, (1 - width) / 2, (1 + width) / 2], axis=1, method="nearest").T,
                (rates[shown[span]] > overall).mean(axis=1),
            ]
        )
        for span in slices(len(shown), 500)
    ]
    table = table.join(
        pd.DataFrame(
            np.vstack(parts),
            table.index,
            ["pooled", ".lower", ".upper", "rank", "rank.lower", "rank.upper", "p_above"],
        )
    )
    table = table.astype(dict.fromkeys(["rank", "rank.lower", "rank.upper"], int))
    table = table.iloc[np.argsort(-table["pooled"].to_numpy(), kind="stable")]

    event = Wording(model, outcome, period=period).event
    above, below = (
        _names(model.words, table.index[side])
        for side in (table["p_above"] > (1 + width) / 2, table["p_above"] < (1 - width) / 2)
    )
    counts = [
        f"{len(found):,} {'is' if len(found) == 1 else 'are'} clearly {side} that ({joined(found)})"
        if found
        else f"none is clearly {side} that"
        for side, found in (("above", above), ("below", below[::-1]))
    ]
    ends = table["pooled"].min(), table["pooled"].max(), overall.mean()
    low, high, middle = (percent(rate, decimals_for(*ends)) for rate in ends)
    top, conditions = table.iloc[0], conditions_of(population)
    text = (
        f"Allowing for chance, the rate of {event} runs from {low} to "
        f"{high} by {unit}, around {middle} "
        f"overall. Of "
        f"{len(table):,} groups, {counts[0]} and {counts[1]}. The highest, "
        f"{_names(model.words, table.index)[0]}, could rank "
        f"anywhere from {top['rank.lower']:.0f} to {top['rank.upper']:.0f} ({level_name(width)} interval)."
    )
    own = (
        "Groups can differ because their people do."
        if any(not model.is_only_a_group(name) for name in population.own.columns)
        else ""
    )
    caveats = [raw_note(model), *fit_caveats(model)]
    left_out = (
        f"The model can't give the rate for {counted(len(blank), 'group')} "
        f"({joined(_names(model.words, blank.index))}), "
        "which could be higher or lower than all the rest."
        if len(blank)
        else ""
    )
    note = prose(
        sentence(whom(model)),
        f"Bars are the {level_name(width)} interval.",
        withheld,
        left_out,
        flaw,
        *caveats,
    )
    text = prose(
        left_out,
        text,
        conditions and f"Rates are {conditions}.",
        own,
        withheld,
        *blank["note"][:1],
        flaw,
        *caveats,
    )
    table = pd.concat([table, blank]) if len(blank) else table
    table["note"] = table.pop("note")
    return GroupRates(
        text, table, float(overall.mean()), hidden, f"Rate of {event} by {unit}", note, vocabulary=model.words
    )


def _names(words: Vocabulary, groups: pd.Index) -> list[str]:
    return [words.level(groups.name, group) or str(group) for group in groups]


def _observed(model: Model, grouping: Grouping) -> pd.DataFrame:
    """Everybody's counts, under the names that tables give the groups. Some have only dropped rows."""
    counts = raw_counts(model, grouping.factors)
    members = counts.index.to_frame(index=False)
    known = grouping.values
    names = [
        known[code] if code >= 0 else member[0] if len(member) == 1 else "_".join(map(str, member))
        for code, member in zip(grouping.codes(members), members.itertuples(index=False), strict=True)
    ]
    return (
        counts[["n", *["outcomes"] * bool(model.rows.persons), "events"]]
        .assign(raw=counts["rate"])
        .set_axis(pd.Index(names, name=grouping.name))
    )
