"""How many will it be?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import proportion, whole_number
from bayeslogit.arrays import Floats, Ints, mean_and_interval
from bayeslogit.claims.gate import Doubt, Number, doubts_about, require_sound
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import as_frame, named_columns
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.leavers import Cohort, changing_columns, require_periods, simulate_leavers
from bayeslogit.estimands.population import gather_population, outside_columns
from bayeslogit.estimands.splitting import names_in, split
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import group_label, length_of, variable_label, whom
from bayeslogit.predictions.prediction import Options, Prediction, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.wording import (
    INTERVAL,
    Wording,
    beside,
    labels_by_column,
    prose,
    row_labels,
    sentence,
)
from bayeslogit.results import Result
from bayeslogit.words import capitalised, joined, level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SENTENCES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Count(Result):
    """One row for each group: ``n``, the mean ``estimate``, ``.lower`` and ``.upper``.

    A group whose count the model can't give is blank, with the reason in ``note``. ``draws`` is groups by
    draws.
    """

    draws: Floats
    labels: tuple[str, ...]
    title: str
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """The distribution of the count, or each group's with its interval."""
        from bayeslogit.plots.forest import forest
        from bayeslogit.plots.histograms import histograms

        rows = self._table[INTERVAL].assign(label=self.labels).dropna()
        if self.labels != ("",):
            return forest(rows, ax, title=self.title, note=f"Bars are the {self.note}", xlabel="Count")
        interval = tuple(rows[INTERVAL[1:]].iloc[0])
        return histograms(
            {"": self.draws[0]},
            "Count",
            ax,
            title=self.title,
            note=f"The darker bars are the {self.note}",
            interval=interval,
        )


def predict_count(
    fit: Fit,
    newdata: Any = None,
    by: Any = None,
    *,
    periods: int | None = None,
    width: float = 0.95,
    outcome: str | None = None,
    who: str = "people",
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Count:
    """The number of successes to expect in a cohort, overall or by group.

    The interval holds both the model's uncertainty and the luck of each person's outcome. Groups of
    fewer than ``min_n`` people are withheld, and left out of the total if it would give theirs away.

    For a fit to `person_periods`, it counts those who leave within so many ``periods``. Each row of
    ``newdata`` is then a person, whose ``period`` is the first of those. Without it, they are the people
    still here.

    >>> bl.predict_count(fit, people).table["estimate"].round(-1).tolist()
    [110.0]
    """
    request, width, privacy = Request(fit, **options), proportion("width", width), Privacy(fit.model, min_n)
    flaw, model = require_sound(request, force), fit.model
    named = names_in(by, len(model.data if newdata is None else as_frame(newdata, "newdata")), model)
    prediction = request.on(newdata, as_cohort=True, needed=named)
    prediction.rows.require_some()
    forecast = _Forecast.of(prediction, periods)
    groups, codes, withheld = _shown_groups(prediction, forecast, by, named, privacy)
    if forecast.cohort and model.clock and period is None:
        period = f"in the next {length_of(model.clock, forecast.periods)}"
    words = Wording(model, outcome, who, labels_by_column(labels, named_columns(groups)), period)
    names, everything = row_labels(groups, words), forecast.totals(prediction, codes, len(groups) + 2)
    # After the groups come the withheld people who count in the total, and those who don't.
    draws, all_draws = everything[:-2], everything[:-1].sum(axis=0)
    sizes = np.bincount(codes, forecast.outcomes, len(groups) + 2)
    size, sizes = sizes[:-1].sum(), sizes[:-2]
    doubts, outside = _doubts(prediction, forecast, by, codes, names, everything)
    if total_doubt := doubts.pop(len(groups), None):
        flaw += total_doubt.raise_unless(force)
    summary = mean_and_interval(draws, width)
    summary[[] if force else list(doubts)] = np.nan
    table = beside(
        groups, pd.DataFrame(np.column_stack([sizes, summary]), columns=["n", *INTERVAL]), ["note"]
    )
    if len(groups.columns):
        table["note"] = [str(doubts.get(row, "")) for row in range(len(groups))]

    def claim(row: Floats) -> str:
        size = "under 0.1" if row[0] < 0.1 else f"about {row[0]:,.{int(row[0] < 3)}f}"
        return f"{size}{{}} ({level_name(width)} interval {np.floor(row[1]):,.0f} to {np.ceil(row[2]):,.0f})"

    used = [chosen.term.grouping.name for chosen in prediction.request.terms]
    typical = [f"a typical {group_label(name)}" for name in fit.model.design.groupings if name not in used]
    total = claim(mean_and_interval(all_draws, width)).format(f" cases of {words.event}")
    cohort = "for this one case" if size == 1 else f"among these {size:,.0f} {who}"
    if forecast.cohort and forecast.cohort.ahead:
        cohort = f"among the {size:,.0f} {who} still here"
    elif model.rows.persons and not forecast.cohort and size > 1:
        heads = prediction.heads.take(codes <= len(groups))
        whose = "" if heads.persons is None else f" of {heads.total:,.0f} {who}"
        cohort = cohort if heads.total == size and whose else f"among these {size:,.0f} records{whose}"
    scope = whom(fit.model, newdata is None)
    if (
        scope
        and newdata is None
        and who == "people"
        and size == model.tallied.people.sum()
        and not model.rows.persons
    ):
        cohort, scope = scope, ""
    lines = [
        sentence(scope, f"{cohort}{' under ' + joined(typical) if typical else ''}", f"expect {total}") + flaw
    ]
    for row in range(len(groups)) if len(groups.columns) and len(groups) <= _MOST_SENTENCES else ():
        given = (
            "left blank"
            if row in doubts and not force
            else claim(summary[row]).format(f" of {sizes[row]:,.0f}")
        )
        why = "" if row not in doubts else doubts[row].warning if force else str(doubts[row])
        lines += [prose(f"{capitalised(names[row])}: {given}.", why)] if sizes[row] else []
    caveats = [
        *filter(None, [prediction.rows.left_out, withheld]),
        *forecast.caveats(prediction),
        *fit_caveats(model),
    ]
    if model.formula.is_survey:
        caveats.append("The count is for these respondents themselves, not for those they stand for.")
    if doubts and len(groups.columns):
        listed = joined([names[row] for row in doubts])
        caveats.append(
            f"Don't rely on the count for {listed}."
            if force
            else f"The model can't give the count for {listed}."
        )
    if outside:
        caveats.append(
            f"The model doesn't use {joined([variable_label(fit.model, name) for name in outside])}, so "
            "these groups differ only as far as their other predictors do."
        )
    note = prose(f"{level_name(width)} interval.", sentence(whom(fit.model, newdata is None)), flaw, *caveats)
    return Count(
        "\n".join([*lines, *caveats]), table, draws, tuple(names), f"Expected cases of {words.event}", note
    )


@dataclass(frozen=True, eq=False)
class _Forecast:
    """``outcomes`` says how many each row has to come. With a ``cohort``, they are over some ``periods``."""

    outcomes: Floats
    cohort: Cohort | None = None
    periods: int = 1

    @classmethod
    def of(cls, prediction: Prediction, periods: int | None) -> _Forecast:
        model = prediction.model
        if periods is None and not model.clock:
            return cls(np.sign(prediction.people) if model.formula.is_survey else prediction.people)
        name, count = (
            require_periods(model, "predict_count()").column,
            1 if periods is None else whole_number("periods", periods, 1, limits.PERIODS),
        )
        cohort = Cohort.of(prediction, periods is not None)
        if not len(cohort.rows):
            raise BayesLogitError("Nobody is still here. Pass the people to count as newdata.")
        reached = cohort.periods_reached(prediction, count)
        if (
            len(reached)
            and model.has_steps_in(name)
            and reached.max() > model.data[name].to_numpy(float).max()
        ):
            raise BayesLogitError(
                f"Some of these people would go past the last {name} in the data, and a factor says nothing "
                f"of later ones. Ask for fewer periods, leave those people out, or refit with s({name})."
            )
        return cls(
            prediction.heads.counts * np.bincount(cohort.rows, minlength=prediction.shape[0]), cohort, count
        )

    def totals(self, prediction: Prediction, codes: Ints, size: int) -> Floats:
        if self.cohort:
            return simulate_leavers(prediction, self.cohort, self.periods, codes, size)
        return prediction.simulated_totals(codes, size, weighted=False)[-1]

    def caveats(self, prediction: Prediction) -> Iterator[str]:
        model = prediction.model
        if not (self.cohort and model.clock):
            return
        if len(reached := self.cohort.periods_reached(prediction, self.periods)) and (
            beyond := np.mean(reached > model.data[model.clock.column].to_numpy(float).max())
        ):
            yield (
                f"This is an extrapolation for {percent(beyond) if beyond < 1 else 'all'} of them, who "
                "would go "
                "past the longest service in the data."
            )
        if self.periods > 1 and (changing := changing_columns(model)):
            yield (
                f"Each person's {joined([variable_label(model, name) for name in changing])} is taken to "
                "stay as it is."
            )


def _shown_groups(
    prediction: Prediction, forecast: _Forecast, by: Any, named: list[str], privacy: Privacy
) -> tuple[pd.DataFrame, Ints, str]:
    """The groups to show, each row's, and a note on the rest.

    The next code is for the rest who count in the total, and the one after for those who can't.
    """
    model, given = prediction.model, prediction.given
    groups, codes = split(model, by, None if given is model.data else given, found=prediction.rows)
    if not len(groups.columns):
        return groups, codes, ""
    if given is model.data:
        codes = np.where(model.known(*named), codes, -1)
    present = forecast.outcomes > 0
    heads = prediction.heads.within(np.where(present, codes, -1), len(groups))
    small = privacy.too_few(heads)
    if own := [name for name in named if name in model.settable and privacy.is_discrete(name)]:
        small |= privacy.too_few(privacy.heads_with(groups[own])) & (heads > 0)
    if not (shown := ~small & (heads > 0)).any():
        raise privacy.refusal("Every group")
    rest = present & ~np.append(shown, False)[codes]
    counts = bool(privacy.enough(prediction.heads.take(rest).total)) and (
        small.sum() != 1 or (codes < 0).any()
    )
    places = np.append(np.where(shown, np.cumsum(shown) - 1, -1), -1)[codes]
    note = prose(
        privacy.note(int(small.sum())),
        "Those whose group was imputed are in no group." * bool((codes[present] < 0).any()),
        "The total leaves them out." * bool(rest.any() and not counts),
    )
    return (
        groups[shown].reset_index(drop=True),
        np.where(places < 0, shown.sum() + (not counts), places),
        note,
    )


def _doubts(
    prediction: Prediction, forecast: _Forecast, by: Any, codes: Ints, names: list[str], draws: Floats
) -> tuple[dict[int, Doubt], list[str]]:
    """Doubts about each group's count and then the total, and the columns of ``by`` that the model lacks."""
    request, given = prediction.request, prediction.given
    is_fitted = given is prediction.model.data
    subgroups, outside = None, []
    if by is not None:
        population = gather_population(request, None, by, None if is_fitted else given)
        subgroups, outside = differing_subgroups(population, None), outside_columns(population)
        is_fitted = population.is_fitted

    def again(fit: Fit) -> Floats:
        other = replace(request, fit=fit, ndraws=None).on(None if is_fitted else given, as_cohort=True)
        totals = forecast.totals(other, codes, len(draws))
        return np.vstack([totals[:-2], totals[:-1].sum(axis=0)])

    numbers = [
        Number(f"the count for {name}", "count", row) for name, row in zip(names, draws[:-2], strict=True)
    ]
    numbers.append(Number("the count", "count", draws[:-1].sum(axis=0)))
    return doubts_about(request.fit, numbers, again, subgroups=subgroups), outside
