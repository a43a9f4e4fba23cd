"""Is there an equity problem? Raw and adjusted rates side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping, proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.claims.gate import Number, doubts_about, require_sound
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.derived import DerivedError
from bayeslogit.estimands.population import gather_population
from bayeslogit.estimands.raw_rates import raw_counts
from bayeslogit.estimands.selection import (
    FOUR_FIFTHS,
    can_set_the_standard,
    chance_below_four_fifths,
    raw_rate_draws,
)
from bayeslogit.families.yes_no import YesNo
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import MIN_N, MOST_GROUPS, Privacy
from bayeslogit.phrases.labels import level_label, one_period, outcome_label, value_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import automatic_caveats, fit_caveats
from bayeslogit.present.equity_sentences import group_sentences, with_ends
from bayeslogit.present.wording import prose, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PROBABLY = 0.9
_NO_VERDICT = (
    "Adjusting for something that is itself unfair, such as a biased rating, hides a gap. This is a "
    "description, not a legal verdict."
)


def _figures(name: str) -> tuple[str, ...]:
    return tuple(f"{kind}_{name}{end}" for kind in ("raw", "adjusted") for end in ("", ".lower", ".upper"))


@dataclass(frozen=True, eq=False, repr=False)
class ImpactRatio(Result):
    """One row for each group shown: ``n`` people, their ``favourable`` outcomes, and for each of ``raw``
    and ``adjusted`` a
    ``_rate``, ``_gap`` and ``_ratio`` with ``.lower`` and ``.upper``, against ``reference``.

    Where people have several rows, ``outcomes`` counts those. ``share_of_highest`` is the raw rate over that
    of the ``standard`` group. ``below_four_fifths`` is true where ``p_below_four_fifths`` is at least 0.9.
    Adjusted figures that the model can't give are blank, with the reason in ``note``.
    """

    reference: Any
    standard: Any
    withheld: int
    caveats: tuple[str, ...]
    note: str

    _in_percent = (*_figures("rate"), "share_of_highest")
    _in_points = _figures("gap")

    def _named(self, group: Any) -> str:
        return self.vocabulary.level(self._table.index.name, group) or value_label(group)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each group's raw and adjusted ratio."""
        from bayeslogit.plots.forest import forest

        table = self._table.drop(index=[self.reference])
        labels = [f"{self._named(group)} (n = {size:,.0f})" for group, size in table["n"].items()]
        rows = [
            table[with_ends(f"{kind}_ratio")]
            .set_axis(INTERVAL, axis=1)
            .assign(label=labels, series=kind.title())
            for kind in ("raw", "adjusted")
        ]
        line = FOUR_FIFTHS * self._table.loc[self.standard, "raw_ratio"]
        marks = {"Equal rates": 1.0} | (
            {"Four fifths of the highest raw rate": line} if np.isfinite(line) else {}
        )
        title = f"Favourable rate as a share of that for {self._named(self.reference)}"
        return forest(
            pd.concat([rows[0], rows[1].dropna()]),
            ax,
            title=title,
            note=self.note,
            xlabel="Ratio of rates",
            marks=marks,
        )


def raw_note(model: Model) -> str:
    """Whom raw rates count, where that is not whom the model was fitted to."""
    if model.rows.incomplete is None:
        return (
            "Raw rates are of complete records, since this file kept no others." if model.rows.dropped else ""
        )
    lost = sum(model.rows.lost) or model.rows.imputed
    return "Raw rates count everybody whose group and outcome are known." if lost else ""


def impact_ratio(
    fit: Fit,
    variable: str,
    *,
    favourable: Any,
    reference: Any = None,
    min_n: int = MIN_N,
    at: Mapping[str, Any] | None = None,
    width: float = 0.95,
    force: bool = False,
    **options: Unpack[Options],
) -> ImpactRatio:
    """Each group's rate of the favourable outcome against a reference group's, raw and adjusted.

    Raw rates are the observed ones, of everybody whose group and outcome are known, with intervals from a
    Jeffreys prior. Adjusted rates set everybody to each group in turn. Four fifths is a rule of thumb about
    raw rates, always against the highest, and none of this is a legal verdict.

    Parameters
    ----------
    favourable
        The value of the outcome that people want, such as ``1`` or ``"Stayed"``. With ``trials()``, True for
        the counted outcome and False for the rest.
    reference
        The default is the group that sets the standard: the highest raw rate among groups of at least 30
        people and 2% of the whole. A smaller one sets it only if there is no such group, or with a 99% chance
        of beating them all.
    min_n
        Smaller groups are withheld.

    Examples
    --------
    >>> bl.impact_ratio(multilevel, "gender", favourable=1).reference
    'Man'
    """
    request, width, privacy = (
        Request(fit, **options),
        proportion("width", width),
        Privacy(fit.model, min_n),
    )
    model, at = fit.model, mapping("at", at, "{'tenure': 5}")
    if model.predictor(variable) in at or any(len(as_list(value)) != 1 for value in at.values()):
        raise BayesLogitError(
            f"at takes one value for each variable, and not {variable!r}, which is being compared."
        )
    wanted = _is_success(model.yes_no(), favourable)
    everyone = raw_counts(model, [variable])
    groups = everyone[privacy.enough(everyone["n"])]
    if not 2 <= len(groups) <= len(everyone) <= MOST_GROUPS:
        raise BayesLogitError(
            f"{variable!r} has {len(everyone):,} values, of which {len(groups):,} have {min_n} or more "
            f"people; it needs 2 to {MOST_GROUPS} such groups. Band it, or use group_rates() for teams."
        )
    values, sizes = groups.index.tolist(), groups["worth"].to_numpy()
    rates = groups["rate"].to_numpy() if wanted else 1 - groups["rate"].to_numpy()
    counts = np.round(rates * sizes, 9).clip(0, sizes)
    raw = raw_rate_draws(counts, sizes, fit.generator("raw rates", request.seed))
    eligible = can_set_the_standard(groups["n"].to_numpy(), everyone["n"].sum(), raw)
    standard = int(np.where(eligible, rates, -1).argmax())
    base = standard if reference is None else Levels(tuple(values)).position(reference)
    if base < 0:
        raise BayesLogitError(
            f"reference={reference!r} is not a group of {min_n} or more people. Choose from {listed(values)}."
        )
    flaw = require_sound(request, force, observed_rates=True)
    adjusted = _adjusted(
        request, at, pd.Series(privacy.enough(groups["complete"]), groups.index), base, wanted, privacy, force
    )
    below = chance_below_four_fifths(counts, sizes, eligible)
    columns = {"n": groups["n"].to_numpy()} | (
        {"outcomes": groups["outcomes"].to_numpy()} if model.rows.persons else {}
    )
    columns["favourable"] = (groups["events"] if wanted else groups["outcomes"] - groups["events"]).to_numpy()
    columns |= _compared("raw", raw, base, width, rates)
    columns |= {
        "share_of_highest": rates / (rates[standard] or np.nan),
        "p_below_four_fifths": below,
        "below_four_fifths": below >= _PROBABLY,
    }
    table = pd.DataFrame(columns | _compared("adjusted", adjusted.rates, base, width), groups.index)
    table["note"] = adjusted.notes

    hidden = len(everyone) - len(groups)
    withheld, caveats = privacy.note(hidden), list(adjusted.caveats)
    if model.formula.offsets:
        caveats.append("The raw rates mix different lengths of exposure; the adjusted ones do not.")
    if model.clock:
        caveats.append(
            f"These are rates in a given {one_period(model.clock)}. Gaps build up, as retention() shows."
        )
    caveats.append(_NO_VERDICT)
    good = outcome_label(model) if wanted else f"anything but {outcome_label(model)}"
    highest = "the highest rate" + (
        " of the groups large enough to set the standard" if rates.max() > rates[standard] else ""
    )
    names = [level_label(model, variable, value) for value in values]
    opening = prose(
        f"The favourable outcome is {good}, and the reference group is {names[base]}.",
        f"Four fifths is measured against {names[standard]}, with {highest}.",
        raw_note(model),
        withheld,
        flaw,
    )
    lines = [opening, *group_sentences(model, table, base, standard, adjusted.conditions, width)]
    troubled = [name for name, note in zip(names, adjusted.notes, strict=True) if note]
    note = prose(
        sentence(adjusted.conditions and f"adjusted: {adjusted.conditions}"),
        f"Bars are the {level_name(width)} interval.",
        raw_note(model),
        withheld,
        f"The model can't carry an adjusted figure for {joined(troubled)}." if troubled else "",
        flaw,
        *caveats,
    )
    return ImpactRatio(
        "\n".join([*lines, *caveats]),
        table,
        values[base],
        values[standard],
        hidden,
        tuple(caveats),
        note,
        vocabulary=model.words,
    )


class _Adjusted(NamedTuple):
    """``rates`` is groups by draws, and NaN where a group is left blank."""

    rates: Floats
    notes: list[str]
    conditions: str
    caveats: list[str]


def _adjusted(
    request: Request,
    at: dict[str, Any],
    modelled: pd.Series,
    base: int,
    wanted: bool,
    privacy: Privacy,
    force: bool,
) -> _Adjusted:
    fit, variable, rows = request.fit, str(modelled.index.name), np.flatnonzero(modelled)
    rates = np.full((len(modelled), len(request.chosen)), np.nan)
    notes = ["" if known else "Too few have complete records." for known in modelled]
    if len(rows) < 2:
        return _Adjusted(rates, [max(notes)] * len(notes), "", fit_caveats(fit.model))
    if not modelled.iloc[base]:
        notes = [note or "Too few in the reference group have complete records." for note in notes]
        base = int(rows[0])  # only to put the rates through the gate
    try:
        population = gather_population(
            request, at | {variable: modelled.index[rows].tolist()}, one_exposure=True
        )
    except DerivedError as error:
        return _Adjusted(rates, [str(error)] * len(notes), "", fit_caveats(fit.model))

    if population.withheld(privacy).any():
        return _Adjusted(
            rates, [str(privacy.refusal("This setting"))] * len(notes), "", fit_caveats(fit.model)
        )

    unshown = fit.model.known(variable) & ~fit.model.data[variable].isin(modelled.index[rows]).to_numpy()

    def gaps_and_rates(one: Fit) -> Floats:
        chances = average(
            population.safe_beside_counts(privacy, unshown) if one is fit else population.under(one)
        )[0]
        chances = chances if wanted else 1 - chances
        return np.vstack([chances - chances[rows == base], chances])

    gaps, rates[rows] = np.split(gaps_and_rates(fit), 2)
    names = [level_label(fit.model, variable, value) for value in modelled.index]
    numbers = [
        Number(f"the gap for {names[row]}", "gap", gap, rates[[int(row), base]].mean())
        for row, gap in zip(rows, gaps, strict=True)
    ]
    numbers += [Number(f"the adjusted rate for {names[row]}", "chance", rates[row]) for row in rows]
    doubts = doubts_about(fit, numbers, gaps_and_rates, [variable], differing_subgroups(population, variable))
    # Every comparison quotes the reference's rate too.
    shared = doubts.get(len(rows) + int(np.flatnonzero(rows == base)[0]))
    for place, row in enumerate(rows):
        if doubt := doubts.get(place) or doubts.get(len(rows) + place) or shared:
            notes[row] = doubt.warning if force else str(doubt)
            rates[row] = rates[row] if force else np.nan
    return _Adjusted(
        rates, notes, conditions_of(population, variable), automatic_caveats(population, privacy, variable)
    )


def _is_success(outcome: YesNo, favourable: object) -> bool:
    if (meaning := outcome.meaning(favourable)) is None:
        raise BayesLogitError(
            f"favourable must be the outcome that people want, one of {listed(outcome.choices)}; got "
            f"{favourable!r}."
        )
    return meaning


def _compared(
    kind: str, rates: Floats, base: int, width: float, observed: Floats | None = None
) -> dict[str, Floats]:
    def views(values: Floats) -> dict[str, Floats]:
        with np.errstate(all="ignore"):
            return {"rate": values, "gap": values - values[base], "ratio": values / values[base]}

    columns: dict[str, Floats] = {}
    for name, draws in views(rates).items():
        summary = mean_and_interval(draws, width)
        if observed is not None:
            summary[:, 0] = seen = views(observed)[name]
            summary[:, 1:] = np.column_stack([np.fmin(summary[:, 1], seen), np.fmax(summary[:, 2], seen)])
        elif name == "ratio":
            summary[:, 0] = views(rates.mean(axis=1))[name]
        columns.update(zip(with_ends(f"{kind}_{name}"), summary.T, strict=True))
    return columns
