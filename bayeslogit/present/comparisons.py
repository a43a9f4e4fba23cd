"""By how much, for each predictor?"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, mapping, one_of, proportion
from bayeslogit.arrays import Floats, mean_and_interval, median_and_interval
from bayeslogit.claims.gate import Doubt, Number, doubts_about, require_sound
from bayeslogit.claims.subgroups import differing_subgroups
from bayeslogit.data.frames import named_columns
from bayeslogit.documents.blocks import Table
from bayeslogit.documents.tables import table_of
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.estimands.comparisons import Among, Change, find_change
from bayeslogit.estimands.derived import DerivedError
from bayeslogit.estimands.population import STEPS
from bayeslogit.estimands.splitting import names_in
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import MIN_N, Privacy, WithheldError
from bayeslogit.phrases.labels import level_label, variable_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.wording import (
    Wording,
    beside,
    decimals_to_add_up,
    labels_by_column,
    prose,
    sentence,
    side_by_side,
)
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import amount, capitalised, decimals_for, joined, kept_apart, level_name, percent, share
from bayeslogit.work import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OFTEN_BEYOND = 0.1
_MOST_DRAWN = 200


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons(Result):
    """One row for each ``term``, ``contrast`` and subgroup, with ``estimate``, ``.lower``, ``.upper``, and
    the chances ``before`` and ``after``.

    ``p_positive`` is the chance of a rise. A row that the model can't give is blank, with the reason in
    ``note``. ``draws`` is rows by draws.
    """

    draws: Floats
    labels: tuple[str, ...]
    is_ratio: bool
    title: str
    note: str
    conditions: str
    caveats: tuple[str, ...]

    def _shown(self, data: pd.DataFrame) -> Table:
        return table_of(data, ("before", "after"), () if self.is_ratio else INTERVAL)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each change with its interval."""
        from bayeslogit.plots.forest import forest

        rows = (self._table[INTERVAL] * (1 if self.is_ratio else 100)).assign(label=self.labels)
        return forest(
            rows,
            ax,
            title=self.title,
            note=self.note,
            xlabel="Times as likely" if self.is_ratio else "Change in percentage points",
            scale="log" if self.is_ratio else "number",
            marks={"No change": float(self.is_ratio)},
            most=_MOST_DRAWN,
        )


class _Row(NamedTuple):
    """A blank one has no ``after`` and ``before``, and says why in ``note``."""

    term: str
    contrast: str
    label: str
    subgroup: dict[str, Any]
    after: Floats | None = None
    before: Floats | None = None
    note: str = ""


def avg_comparisons(
    fit: Fit,
    variables: str | Sequence[str] | Mapping[str, Any] | None = None,
    *,
    by: Any = None,
    at: Mapping[str, Any] | None = None,
    newdata: Any = None,
    comparison: str = "difference",
    weights: Any = None,
    threshold: float | None = None,
    width: float = 0.95,
    outcome: str | None = None,
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Comparisons:
    """How far each predictor moves the average chance, with the others as they are.

    Each level of a factor is set against the first, and each number is raised for everybody by one SD. A
    number that enters only by its bands, as in ``cut(x)`` or ``I(x > 2)``, is set to a value from each.

    Parameters
    ----------
    variables
        The predictors, if not all. A dict also gives a number's step, as in ``{"sales": 50}``, a factor's
        reference, or values with the start first, as in ``{"sales": [400, 600]}``.
    comparison
        ``"difference"`` gives posterior means, as proportions. ``"ratio"`` gives medians of the ratio of the
        two average chances, which is how many times as likely.
    threshold
        Adds ``p_above``, the chance of a difference or ratio above this. For "no more than 2 points worse",
        it is -0.02.
    at, by, newdata, weights, options
        As in `average_epred_draws`. A variable in ``at`` or ``by`` is not compared.
    outcome, labels, period, min_n, force
        As in `headline`.

    Examples
    --------
    >>> bl.avg_comparisons(fit, {"customer_rate": 1, "performance": [2, 4]}).table["contrast"].tolist()
    ['+1', '4 - 2']
    """
    request, width, privacy = Request(fit, **options), proportion("width", width), Privacy(fit.model, min_n)
    is_ratio, model = one_of("comparison", comparison, ("difference", "ratio")) == "ratio", fit.model
    if threshold is not None and not (
        finite_number("threshold", threshold) > 0
        if is_ratio
        else abs(finite_number("threshold", threshold)) < 1
    ):
        raise BayesLogitError(
            "threshold is a ratio above zero, or else a proportion, such as -0.02 for 2 points."
        )
    among = Among(mapping("at", at, "{'tenure': 5}"), by, newdata, weights)
    wanted, flaw = _wanted(model, variables, among), require_sound(request, force)
    changes: dict[str, Change | BayesLogitError] = {}
    for name, how in wanted.items():
        try:
            changes[name] = find_change(request, name, how, among, privacy)
        except (DerivedError, WithheldError) as error:
            changes[name] = error
    found = [change for change in changes.values() if isinstance(change, Change)]
    named = {change.name: change.values for change in found if change.step is None}
    subgroups = found[0].population.subgroups if found else pd.DataFrame()
    words = Wording(
        model, outcome, labels=labels_by_column(labels, named | named_columns(subgroups)), period=period
    )
    rows: list[_Row] = []
    with progress("Computing", len(changes)) as bar:
        for name, change in changes.items():
            if isinstance(change, Change):
                rows += _rows(change, words, wanted[name] is None, is_ratio, force)
            else:
                rows.append(_Row(name, "", capitalised(variable_label(model, name)), {}, note=str(change)))
            bar.update()
    if all(row.after is None for row in rows):
        raise BayesLogitError(rows[0].note)

    blank = np.full(len(request.chosen), np.nan)
    after, before = (
        np.array([blank if own is None else own for own in side])
        for side in zip(*((r.after, r.before) for r in rows), strict=True)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        draws = after / before if is_ratio else after - before
    summary, given = (
        (median_and_interval if is_ratio else mean_and_interval)(draws, width),
        ~np.isnan(after[:, 0]),
    )
    ours = pd.DataFrame(summary, columns=INTERVAL).assign(
        p_positive=np.where(given, (after > before).mean(axis=1), np.nan)
    )
    if threshold is not None:
        ours["p_above"] = np.where(given, (draws > threshold).mean(axis=1), np.nan)
    ours = ours.assign(before=before.mean(axis=1), after=after.mean(axis=1), note=[row.note for row in rows])
    table = beside(
        pd.DataFrame([row.subgroup for row in rows], columns=subgroups.columns), ours, ["term", "contrast"]
    )
    table.insert(0, "term", [row.term for row in rows])
    table.insert(1, "contrast", [row.contrast for row in rows])

    lines = [_line(row.label, ours.iloc[place], is_ratio, threshold, width) for place, row in enumerate(rows)]
    first = found[0].population
    conditions = conditions_of(
        replace(first, own=first.own.drop(columns=model.measures, errors="ignore")), found[0].name, STEPS
    )
    intro = sentence(
        conditions,
        f"how far the chance of {words.event} moves if everybody makes each change, holding the rest equal",
    )
    caveats = _caveats(found, words, privacy)
    unsure = [row.label for row in rows if row.note and row.after is not None]
    note = prose(
        sentence(conditions),
        f"The rest is held equal. Bars are the {level_name(width)} interval.",
        f"Don't rely on: {joined(unsure)}." if unsure else "",
        "A change is left blank if the model can't carry it, or it is about a few people."
        * (not given.all()),
        flaw,
        *caveats,
    )
    return Comparisons(
        "\n".join([intro + flaw, *lines, *caveats]),
        table,
        draws,
        tuple(kept_apart(row.label + " (left blank)" * (row.after is None) for row in rows)),
        is_ratio,
        f"How far the chance of {words.event} moves",
        note,
        conditions,
        tuple(caveats),
        vocabulary=model.words,
    )


def _wanted(model: Model, variables: Any, among: Among) -> dict[str, Any]:
    if any(len(as_list(value)) != 1 for value in among.at.values()):
        raise BayesLogitError(
            "at takes one value for each variable here. For several, call it once for each."
        )
    fixed = {*among.at, *names_in(among.by, len(model.data), model)}
    if variables is None:
        fixed |= {*model.formula.exposures, *([model.clock.column] if model.clock else [])}
        variables = [name for name in model.measures if name not in fixed]
    wanted = (
        dict(variables)
        if isinstance(variables, Mapping)
        else dict.fromkeys(map(model.predictor, as_list(variables)))
    )
    if both := [name for name in wanted if model.predictor(name) in fixed]:
        raise BayesLogitError(f"{listed(both)} can't be both compared and in at or by. Leave it out of one.")
    if not wanted:
        raise BayesLogitError("avg_comparisons() needs a predictor that at and by leave free.")
    return wanted


def _rows(change: Change, words: Wording, is_default: bool, is_ratio: bool, force: bool) -> Iterator[_Row]:
    population, name, model = change.population, change.name, words.model
    subject, (start, *others) = capitalised(variable_label(model, name)), change.values
    if change.step is None:
        contrasts = [
            f"{level_label(model, name, v)} {'/' if is_ratio else '-'} {level_label(model, name, start)}"
            for v in others
        ]
        texts = [f"{subject} from {words.level(name, start)} to {words.level(name, v)}" for v in others]
    else:
        # An exact SD could give an outlier away.
        size = amount(float(f"{abs(change.step):.2g}") if is_default else abs(change.step))
        contrasts = ["+1 SD" if is_default else f"{'+' if change.step > 0 else '-'}{size}"]
        size = f"one SD (about {size})" if is_default else size
        texts = [f"{subject} {'up' if change.step > 0 else 'down'} by {size}"]
    groups, rows = population.subgroups, []
    for (group, place), after, before in zip(
        np.argwhere(change.shown).tolist(), *change.chances, strict=True
    ):
        keys = {column: groups[column].iloc[group] for column in groups.columns}
        among = words.among(keys)
        rows.append(
            _Row(name, contrasts[place], texts[place] + (among and f", for {among}"), keys, after, before)
        )
    doubts = _doubts(change)
    for place, row in enumerate(rows):
        if doubt := doubts.get(place):
            row = (
                row._replace(note=doubt.warning)
                if force
                else row._replace(after=None, before=None, note=str(doubt))
            )
        yield row


def _doubts(change: Change) -> dict[int, Doubt]:
    population, (after, before) = change.population, change.chances
    numbers = [
        Number("the change", "gap", one - other, float(one.mean() + other.mean()) / 2)
        for one, other in zip(after, before, strict=True)
    ]
    subgroups = differing_subgroups(
        replace(population, scenarios=population.scenarios.drop(columns=STEPS, errors="ignore")), change.name
    )
    asked = replace(change, population=subgroups.given(population)) if subgroups else change
    about = [change.name, *population.subgroups.columns]
    return doubts_about(
        population.request.fit, numbers, lambda fit: np.subtract(*asked.under(fit).chances), about, subgroups
    )


def _line(label: str, row: pd.Series, is_ratio: bool, threshold: float | None, width: float) -> str:
    if np.isnan(row["before"]):
        return f"{label} is left blank. {row['note']}"
    chances, summary = row[["after", "before"]].to_numpy(float), row[INTERVAL].to_numpy(float)
    if is_ratio:
        after, before = (percent(chance, decimals_for(*chances)) for chance in chances)
        middle, low, high = (f"{value:.2f}" if value >= 0.1 else f"{value:.2g}" for value in summary)
        size = f"{middle} times as likely ({level_name(width)} interval {low} to {high})"
        size += ", so the data don't settle the direction" * bool(summary[1] <= 1 <= summary[2])
    else:
        after, before, size = side_by_side(
            chances, summary, decimals_to_add_up(chances[None], summary[None]), width, "rise"
        )
    bar = (
        ""
        if threshold is None
        else f"{threshold:g} times as likely"
        if is_ratio
        else f"{amount(round(100 * threshold, 6))} points"
    )
    above = bar and f"The chance that it is above {bar} is {share(row['p_above'])}."
    return prose(f"{label}: from {before} to {after}, {size}.", above, row["note"])


def _caveats(changes: list[Change], words: Wording, privacy: Privacy) -> list[str]:
    model, found = words.model, [privacy.note(sum(change.withheld for change in changes))]
    for change in changes:
        population, label = change.population, variable_label(model, change.name)
        if change.step is None:
            found += automatic_caveats(population, privacy, change.name)
            continue
        found += automatic_caveats(
            replace(population, scenarios=population.scenarios.drop(columns=STEPS)[:1]), privacy
        )
        if change.beyond > _OFTEN_BEYOND:
            found.append(
                f"The step in {label} takes {share(change.beyond)} of people past anybody in the data."
            )
    if with_means := [
        c.name for c in changes if any(a.grouping and a.node.names()[0] == c.name for a in model.design.atoms)
    ]:
        found.append(
            f"Each group's mix of {joined([variable_label(model, name) for name in with_means])} is held as "
            "it is."
        )
    if assumed := [
        c.name
        for c in changes
        if len(c.population.subgroups) > 1 and not model.moderators[c.name] & set(c.population.subgroups)
    ]:
        found.append(
            "The model has no term for how the effect of "
            f"{joined([variable_label(model, name) for name in assumed])} "
            "differs between these subgroups, so don't compare them."
        )
    return list(dict.fromkeys(filter(None, found)))
