"""Is there an equity problem? Raw and adjusted rates side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping, proportion, whole_number
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.draws.averaging import average
from bayeslogit.draws.labels import value_label
from bayeslogit.draws.population import gather_population, require_predictor, split
from bayeslogit.draws.prediction import Request
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.levels import Levels, key_of
from bayeslogit.model.outcome import Outcome
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.wording import INTERVAL, gap_words, gate, sentence
from bayeslogit.results import Result
from bayeslogit.words import counted, decimals_for, level_name, percent, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 60


@dataclass(frozen=True, eq=False, repr=False)
class ImpactRatio(Result):
    """One row for each group shown: ``n``, ``favourable``, ``p_below_four_fifths``, and for each of
    ``raw`` and ``adjusted`` a ``_rate``, ``_gap`` and ``_ratio`` with ``.lower`` and ``.upper``.
    """

    reference: Any
    withheld: int
    caveats: tuple[str, ...]
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each group's raw and adjusted ratio."""
        from bayeslogit.plots.forest import forest

        table = self._table.drop(index=[self.reference])
        labels = [f"{value_label(group)} (n = {size:,.0f})" for group, size in table["n"].items()]
        rows = [
            table[_columns(f"{kind}_ratio")]
            .set_axis(INTERVAL, axis=1)
            .assign(label=labels, series=kind.title())
            for kind in ("raw", "adjusted")
        ]
        marks = {"Equal rates": 1.0, "Four fifths (for raw rates)": 0.8}
        title = f"Favourable rate as a share of that for {value_label(self.reference)}"
        return forest(pd.concat(rows), ax, title=title, note=self.note, xlabel="Ratio of rates", marks=marks)


def _columns(name: str) -> list[str]:
    return [name, f"{name}.lower", f"{name}.upper"]


def withheld_note(count: int, min_n: int) -> str:
    """The note on groups too small to show."""
    return (
        f"{counted(count, 'group')} of fewer than {min_n} people {'is' if count == 1 else 'are'} withheld."
        if count
        else ""
    )


def impact_ratio(
    fit: Fit,
    variable: str,
    *,
    favourable: Any,
    reference: Any = None,
    min_n: int = 5,
    at: Mapping[str, Any] | None = None,
    width: float = 0.95,
    force: bool = False,
    **options: Any,
) -> ImpactRatio:
    """Each group's rate of the favourable outcome against a reference group's, raw and adjusted.

    Raw rates are the observed ones, with intervals from a Jeffreys prior. Adjusted rates set everybody to
    each group in turn. Four fifths is a rule of thumb about raw rates, and none of this is a legal verdict.

    Parameters
    ----------
    favourable
        The value of the outcome that people want, such as ``1`` or ``"Stayed"``. With ``trials()``, True for
        the counted outcome and False for the rest.
    reference
        The default is the group with the highest favourable rate.
    min_n
        Smaller groups are withheld.

    Examples
    --------
    >>> bl.impact_ratio(multilevel, "gender", favourable=1).reference
    'Man'
    """
    request, width, min_n = (
        Request(fit, **options),
        proportion("width", width),
        whole_number("min_n", min_n, 1),
    )
    model, at, response = fit.model, mapping("at", at, "{'tenure': 5}"), fit.model.response
    if require_predictor(model, variable) in at or any(len(as_list(value)) != 1 for value in at.values()):
        raise BayesLogitError(
            f"at takes one value for each variable, and not {variable!r}, which is being compared."
        )
    wanted = _is_success(model.outcome, favourable)
    groups, codes = split(model, variable, None)
    sizes = np.bincount(codes, response.people)
    counts = np.bincount(codes, response.events if wanted else response.people - response.events)
    shown = sizes >= min_n
    if not 2 <= shown.sum() <= len(sizes) <= _MOST_GROUPS:
        raise BayesLogitError(
            f"{variable!r} has {len(sizes):,} values, of which {shown.sum():,} have {min_n} or more people; "
            f"it needs 2 to {_MOST_GROUPS} such groups. Band it, or use group_rates() for teams."
        )
    values, sizes, counts = groups[variable][shown].tolist(), sizes[shown], counts[shown]
    base = (
        int((counts / sizes).argmax())
        if reference is None
        else int(Levels(tuple(values)).codes(pd.Series([reference]))[0])
    )
    if base < 0:
        raise BayesLogitError(
            f"reference={reference!r} is not a group of {min_n} or more people. Choose from {listed(values)}."
        )
    population = gather_population(request, at | {variable: values}, one_exposure=True)
    flaw = gate(fit, force)
    adjusted = average(population)[0]
    raw = fit.generator("raw rates", request.seed).beta(
        counts[:, None] + 0.5, (sizes - counts)[:, None] + 0.5, (len(sizes), 20_000)
    )
    columns = {"n": sizes, "favourable": counts} | _compared("raw", raw, base, width, counts / sizes)
    columns |= {"p_below_four_fifths": (raw < 0.8 * raw[base]).mean(axis=1)} | _compared(
        "adjusted", adjusted if wanted else 1 - adjusted, base, width
    )
    table = pd.DataFrame(columns, pd.Index(values, name=variable))

    conditions, withheld = population.conditions(variable), withheld_note(int((~shown).sum()), min_n)
    caveats = automatic_caveats(population, variable)
    if model.formula.offsets:
        caveats.append("The raw rates mix different lengths of exposure; the adjusted ones do not.")
    caveats.append(
        "Adjusting for something that is itself unfair, such as a biased rating, hides a gap. This is a "
        "description, not a legal verdict."
    )
    good = model.outcome.phrase if wanted else f"anything but {model.outcome.phrase}"
    lines = [
        (
            f"The favourable outcome is {good}, and the reference group is {value_label(values[base])}. "
            f"{withheld}"
        ).strip()
        + flaw
    ]
    lines += [
        _sentence(table.iloc[row], table.iloc[base], conditions, width)
        for row in range(len(table))
        if row != base
    ]
    note = (
        " ".join(
            filter(
                None,
                [
                    sentence(conditions and f"adjusted: {conditions}"),
                    f"Bars are the {level_name(width)} interval.",
                    withheld,
                ],
            )
        )
        + flaw
    )
    return ImpactRatio(
        "\n".join([*lines, *caveats]), table, values[base], int((~shown).sum()), tuple(caveats), note
    )


def _is_success(outcome: Outcome, favourable: Any) -> bool:
    meaning = (
        {"true": True, "1": True, "false": False, "0": False}.get(key_of(favourable))
        if outcome.is_count
        else outcome.meaning(favourable)
    )
    if meaning is None:
        choices = [True, False] if outcome.is_count else [outcome.success, outcome.failure]
        raise BayesLogitError(
            f"favourable must be the outcome that people want, one of {listed(choices)}; got {favourable!r}."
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
        columns.update(zip(_columns(f"{kind}_{name}"), summary.T, strict=True))
    return columns


def _sentence(row: pd.Series, base: pd.Series, conditions: str, width: float) -> str:
    decimals = decimals_for(row["adjusted_rate"], base["adjusted_rate"])

    def raw(group: pd.Series) -> str:
        counts = f"{group['favourable']:,.0f} of {group['n']:,.0f}"
        return f"{percent(group['raw_rate'], decimals)} ({counts})" if 0 < group["raw_rate"] < 1 else counts

    def ratio(kind: str) -> str:
        middle, low, high = row[_columns(f"{kind}_ratio")]
        return (
            f"a ratio of {middle:.2f} ({level_name(width)} interval {low:.2f} to {high:.2f})"
            if np.isfinite(middle)
            else "so there is no ratio"
        )

    gap = gap_words(row[_columns("adjusted_gap")].to_numpy(float), decimals, width)
    adjusted = f"{percent(row['adjusted_rate'], decimals)} against {percent(base['adjusted_rate'], decimals)}"
    return (
        f"{value_label(row.name)}: the raw rate is {raw(row)} against {raw(base)}, {ratio('raw')}; the "
        f"chance that it is below four fifths is {share(row['p_below_four_fifths'])}. "
        + sentence(conditions, f"the adjusted rate is {adjusted}, {ratio('adjusted')}: {gap}")
    )
