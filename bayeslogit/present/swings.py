"""What matters most: how far each predictor moves the probability."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, mapping, proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.claims.gate import Doubt, Number, doubts_about, require_sound, worst
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.derived import DerivedError
from bayeslogit.estimands.swings import Swing, find_swing
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import MIN_N, Privacy, WithheldError
from bayeslogit.phrases.labels import is_standardised, level_label, variable_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.wording import Wording, gap_words, prose, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import capitalised, decimals_for, joined, level_name, share
from bayeslogit.work import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLEAR = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class Swings(Result):
    """The table runs from the largest swing down, in proportions, with the ``low`` and ``high`` values used.

    ``p_above_next`` is the chance that a swing is larger in size than the one below it. A predictor
    whose swing the model can't give comes last, blank, with the reason in ``note``.
    """

    clause: str
    draws: dict[str, Floats]
    labels: tuple[str, ...]
    title: str
    note: str

    _in_points = INTERVAL

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each swing with its interval."""
        from bayeslogit.plots.forest import forest

        rows = (100 * self._table[INTERVAL]).assign(label=list(map(capitalised, self.labels)))
        return forest(
            rows,
            ax,
            title=self.title,
            note=self.note,
            xlabel="Change in percentage points",
            marks={"No change": 0},
        )


def factor_swings(
    fit: Fit,
    span: tuple[float, float] = (0.1, 0.9),
    *,
    at: Mapping[str, Any] | None = None,
    newdata: Any = None,
    width: float = 0.95,
    outcome: str | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Swings:
    """Rank predictors by the change in probability from a low to a high value, with the rest held equal.

    A number goes between the quantiles in ``span``, and an ordered or numbered factor from its lowest level
    to its highest. Where the chance clearly turns between those, and for any other factor, it goes from the
    least likely value to the most. The extremes of many levels are partly luck, so they are pulled together
    by as much as luck explains, and ``note`` says so. The ranking can depend on the values used. Levels of
    fewer than ``min_n`` people are passed over.

    >>> bl.factor_swings(fit).table[["low", "high"]].loc["performance"].tolist()
    [1, 4]
    """
    request, width, ends = (
        Request(fit, **options),
        proportion("width", width),
        [finite_number("span", end) for end in as_list(span)],
    )
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= 1:
        raise BayesLogitError(f"span must be two rising proportions, such as (0.1, 0.9), not {span!r}.")
    model, at, flaw = fit.model, mapping("at", at, "{'tenure': 5}"), require_sound(request, force)
    names = [
        name
        for name in model.settable
        if name not in (*at, *model.formula.exposures) and not model.is_only_a_group(name)
    ]
    if not names or any(len(as_list(value)) != 1 for value in at.values()):
        raise BayesLogitError(
            "factor_swings() needs a predictor that at leaves free, and one value for each in at."
        )
    found, blank, privacy = [], {}, Privacy(model, min_n)
    with progress("Computing", len(names)) as bar:
        for name in names:
            try:
                found.append(find_swing(request, name, ends, at, newdata, privacy))
            except (DerivedError, WithheldError) as error:
                blank[name] = str(error)
            bar.update()
    notes = {swing.name: "allowing for chance" * swing.pooled for swing in found}
    doubts = {swing.name: doubt for swing in found if (doubt := _doubt(fit, swing))}
    if force:
        notes |= {name: prose(sentence(notes[name]), doubt.warning) for name, doubt in doubts.items()}
    else:
        blank |= {name: str(doubt) for name, doubt in doubts.items()}
    if not (found := [swing for swing in found if swing.name not in blank]):
        raise BayesLogitError(next(iter(blank.values())))
    found.sort(key=lambda swing: -abs(swing.draws.mean()))

    swings = np.array([swing.draws for swing in found])
    table = pd.DataFrame(
        [swing.values for swing in found], [swing.name for swing in found], ["low", "high"], dtype=object
    )
    table[INTERVAL] = summary = mean_and_interval(swings, width)
    table["p_above_next"] = [*(np.abs(swings[:-1]) > np.abs(swings[1:])).mean(axis=1), np.nan]
    table = table.reindex(pd.Index([*table.index, *blank], name="variable")).assign(
        note=pd.Series(notes | blank)
    )
    labels = list(map(_label, found))
    event = Wording(model, outcome, period=period).event
    decimals = decimals_for(*(swing.rate for swing in found))
    unranked, forced = (
        [variable_label(model, name) for name in some] for some in (blank, doubts if force else ())
    )
    aside = prose(
        f"The model can't rank {joined(unranked)}, which could matter more than the rest." if blank else "",
        f"Don't rely on the figure for {joined(forced)}." if forced else "",
    )
    clause, fixed = (
        prose(aside, _ranking(labels, swings)),
        sentence(conditions_of(found[0].population, *names)),
    )
    lines = [
        prose(
            f"{capitalised(label)}: {gap_words(row, decimals, width, 'rise')}.",
            doubts[swing.name].fact if swing.name in doubts else "",
        )
        for swing, label, row in zip(found, labels, summary, strict=True)
    ]
    lines += [
        f"{capitalised(variable_label(model, name))} is left blank. {why}" for name, why in blank.items()
    ]
    intro = f"How far the chance of {event} moves with each predictor, holding the others equal."
    caveats = [*found[0].population.notes, *fit_caveats(model)]
    text = [
        clause + flaw,
        prose(intro, fixed),
        *lines,
        "Other low and high values could give another ranking.",
        *caveats,
    ]
    note = prose(
        fixed, f"The others are held equal. Bars are the {level_name(width)} interval.", aside, flaw, *caveats
    )
    return Swings(
        "\n".join(text),
        table,
        clause,
        {swing.name: swing.draws for swing in found},
        (*labels, *(f"{label} (left blank: could be the largest)" for label in unranked)),
        f"What moves the chance of {event} most",
        note,
        vocabulary=model.words,
    )


def _label(swing: Swing) -> str:
    model = swing.population.model
    low, high = (level_label(model, swing.name, value) for value in swing.values)
    return (
        f"{variable_label(model, swing.name)} from {low} to {high}"
        + " standard deviations" * is_standardised(model, swing.name)
        + " (allowing for chance)" * swing.pooled
    )


def _doubt(fit: Fit, swing: Swing) -> Doubt | None:
    """A swing must hold between its own two values, and no other two may give a far larger one."""
    size = swing.draws * np.sign(swing.draws.mean())
    numbers = [
        Number(f"the change with {_label(swing)}", "gap", swing.draws, swing.rate),
        Number(f"the swing for {variable_label(fit.model, swing.name)}", "gap", size, swing.rate),
    ]
    return worst(doubts_about(fit, numbers, swing.under, [swing.name]))


def _ranking(labels: list[str], swings: Floats) -> str:
    if len(labels) == 1:
        return f"The only predictor to rank is {labels[0]}."
    sizes = np.abs(swings)
    chance = float(np.mean(sizes[0] > sizes[1]))
    if chance < _CLEAR:
        return (
            f"The data don't settle whether {labels[0]} or {labels[1]} matters more (the chance that the "
            f"first does is {share(chance)})."
        )
    return f"{capitalised(labels[0])} matters more than {labels[1]} (the chance of that is {share(chance)})."
