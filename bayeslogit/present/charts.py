"""The charts that go to a manager."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping, proportion
from bayeslogit.arrays import mean_and_interval
from bayeslogit.draws.labels import setting_label, variable_label
from bayeslogit.draws.odds_ratios import odds_ratios
from bayeslogit.draws.population import require_predictor
from bayeslogit.draws.prediction import Request
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.glm import GlmFit
from bayeslogit.present.curves import Curves, Units, find_curves
from bayeslogit.present.wording import INTERVAL, Wording, row_labels, sentence
from bayeslogit.results import Result
from bayeslogit.words import capitalised, joined, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_IN_BIN = 5


def plot_probability(
    fit: Fit,
    x: str,
    *,
    compare: str | None = None,
    at: Mapping[str, Any] | None = None,
    by: Any = None,
    x_units: Any = None,
    observed: bool = False,
    newdata: Any = None,
    width: float = 0.95,
    outcome: str | None = None,
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    title: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The chance of success along ``x``, over its observed range, with a line for each level of ``compare``.

    Parameters
    ----------
    at, by, newdata, options
        As in `average_epred_draws`, so the chart agrees with `headline`. ``at`` can also choose the values of
        ``x`` and ``compare``, and ``by`` gives a line for each subgroup.
    x_units
        The raw column behind a standardised ``x``, for the axis.
    observed
        Add the observed rates, in bins of at least five people.
    outcome, labels, period, title
        Words, as in `headline`.

    Examples
    --------
    >>> bl.plot_probability(fit, "customer_rate", compare="performance").get_xlabel()
    'Customer rate'
    """
    request, width = Request(fit, **options), proportion("width", width)
    units = Units.of(fit.model, require_predictor(fit.model, x), x_units)
    if observed and newdata is not None:
        raise BayesLogitError(
            "observed=True shows the fitted rows, so it can't go with newdata. Use calibration(fit, newdata)."
        )
    curves = find_curves(request, x, compare, at, by, newdata)
    return draw_curves(
        curves, units, Wording(fit.model, outcome, labels=labels, period=period), width, ax, title, observed
    )


def draw_curves(
    curves: Curves,
    units: Units,
    words: Wording,
    width: float,
    ax: Axes | None,
    title: str | None = None,
    observed: bool = False,
) -> Axes:
    """Put curves into words and draw them."""
    from bayeslogit.plots.curves import probability_chart

    population, model = curves.population, words.model
    numeric = not model.levels_of(curves.x) and len(curves.values) > 2
    plain = words if not len(curves.lines.columns) else replace(words, labels=None)
    places = (
        units.shown(np.array(curves.values, dtype=float))
        if numeric
        else [plain.level(v if model.levels_of(curves.x) else units.shown(v)) for v in curves.values]
    )
    names = row_labels(curves.lines, words)
    table = pd.DataFrame(mean_and_interval(curves.draws, width).reshape(-1, 3), columns=INTERVAL)
    table = table.assign(line=np.repeat(names, len(places)), x=list(places) * len(names))
    subjects = [variable_label(model, name) for name in curves.lines]
    note = [
        sentence(population.conditions(curves.x, *curves.lines)),
        f"{'Shading is' if numeric else 'Bars are'} the {level_name(width)} interval.",
    ]
    if observed:
        note.append("Hollow points are observed rates, with nothing held equal.")
    return probability_chart(
        table.sort_values("x", kind="stable") if numeric else table,
        ax,
        title=title
        or f"Chance of {words.event} by {joined([units.label.partition(' (standard')[0], *subjects])}",
        note=" ".join(filter(None, [*note, _warning(population.request.fit)])),
        xlabel=capitalised(units.label),
        ylabel=f"Chance of {words.event}",
        legend_title=capitalised(joined(subjects)),
        ordered=len(subjects) == 1 and _is_ordered(curves.lines.iloc[:, 0]),
        observed=_observed(curves, units, names, None if numeric else places) if observed else None,
    )


def _warning(fit: Fit) -> str:
    if fit.settings.prior_only:
        return "THIS SHOWS THE PRIOR ONLY, NOT THE DATA."
    return "" if fit.diagnostics.ok else "DON'T RELY ON THIS: THE FIT HAS NOT CONVERGED."


def _is_ordered(column: pd.Series) -> bool:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return bool(column.is_monotonic_increasing)
    numbered = column.cat.categories.dtype.kind in "if" and column.astype(float).is_monotonic_increasing
    return bool(numbered or (column.cat.ordered and column.is_monotonic_increasing))


def _observed(curves: Curves, units: Units, names: list[str], places: Any) -> pd.DataFrame:
    population, model = curves.population, curves.population.request.fit.model
    present = model.response.people > 0
    data, people, events = model.data[present], model.response.people[present], model.response.events[present]
    rows = []
    for index, name in enumerate(names):
        mine = population.codes == index // (len(names) // len(population.subgroups))
        for column in (column for column in curves.lines if column in population.scenarios):
            value, options = curves.lines[column].iloc[index], curves.lines[column].unique()
            if model.levels_of(column) or data[column].nunique() <= 6:
                mine &= (data[column] == value).to_numpy()
            else:
                mine &= options[np.abs(data[column].to_numpy()[:, None] - options).argmin(axis=1)] == value
        x, weights = data[curves.x][mine], people[mine]
        if places is None:
            order = np.argsort(x.to_numpy(), kind="stable")
            below = np.append(0, np.cumsum(weights[order]))[np.searchsorted(x.to_numpy()[order], x)]
            bins = (below / max(weights.sum(), 1e-300) * np.clip(weights.sum() // 20, 1, 8)).astype(int)
        else:
            bins = pd.Index(curves.values).get_indexer(x.tolist())
        for code in np.unique(bins[bins >= 0]):
            if (size := weights[bins == code].sum()) >= _FEWEST_IN_BIN:
                place = (
                    units.shown(np.average(x[bins == code], weights=weights[bins == code]))
                    if places is None
                    else places[code]
                )
                rows.append((name, place, events[mine][bins == code].sum() / size))
    return pd.DataFrame(rows, columns=["line", "x", "rate"]).astype({"rate": float})


@dataclass(frozen=True, eq=False, repr=False)
class ConditionalEffects(Result):
    """The table stacks every effect; ``result["x"]`` is one effect's."""

    curves: dict[str, Curves]
    width: float

    def __getitem__(self, effect: str) -> pd.DataFrame:
        return self.curves[effect].table(self.width)

    def plot(self, ax: Axes | None = None, effect: str | None = None) -> Axes:
        """One effect. With neither argument, each gets a figure, and the first one's axes are returned."""
        drawn = []
        for name in [effect] if effect else list(self.curves)[: None if ax is None else 1]:
            curves = self.curves[name]
            model = curves.population.request.fit.model
            drawn.append(draw_curves(curves, Units.of(model, curves.x, None), Wording(model), self.width, ax))
        return drawn[0]


def conditional_effects(
    fit: Fit,
    effects: str | list[str] | None = None,
    *,
    conditions: Mapping[str, Any] | None = None,
    width: float = 0.95,
) -> ConditionalEffects:
    """Each predictor's curve as brms draws it: numerics at their mean, factors at their first level, no
    group effects.

    ``effects`` are names or pairs such as ``"x:g"``; ``conditions`` sets other values. That one reference
    person may be unlike anybody, so prefer `plot_probability` for a manager.

    >>> bl.conditional_effects(fit)["performance"].shape
    (4, 5)
    """
    model, width = as_fit(fit).model, proportion("width", width)
    names = Request(fit, "NA").columns(pd.DataFrame())
    terms = [list(dict.fromkeys(model.design.variables_of(column))) for column in model.design.columns]
    wanted = [[name] for name in names if name not in model.formula.exposures]
    wanted += [
        sorted(term, key=lambda name: model.levels_of(name) is not None)
        for term in terms
        if len(term) == 2 and set(term) <= set(names)
    ]
    if effects is not None:
        wanted = [[effect] if effect in names else str(effect).split(":") for effect in as_list(effects)]
    if not wanted or max(map(len, wanted)) > 2:
        raise BayesLogitError("conditional_effects() needs a predictor, or a pair such as 'x:g'.")
    usual = {name: levels.values[0] if (levels := model.levels_of(name)) else "mean" for name in names}
    given = mapping("conditions", conditions, "{'tenure': 5}")
    curves = {}
    for x, *other in wanted:
        at = {name: value for name, value in usual.items() if name not in (x, *other)} | given
        if other and other[0] not in at and not model.levels_of(require_predictor(model, other[0])):
            column = model.data[other[0]]
            at[other[0]] = np.unique(
                np.clip(column.mean() + column.std() * np.array([-1, 0, 1]), column.min(), column.max())
            )
        curves[":".join([x, *other])] = find_curves(
            Request(fit, "NA"), x, other[0] if other else None, at, None, None, 100, 60
        )
    table = pd.concat({name: found.table(width) for name, found in curves.items()}, names=["effect", None])
    held = [
        setting_label(model, name, value) if value != "mean" else f"average {variable_label(model, name)}"
        for name, value in usual.items()
        if name not in given
    ]
    text = (
        f"Probabilities along {joined(list(curves))}. Apart from the one shown, predictors stand at "
        f"{joined([*held, *(['the given conditions'] if given else [])])}."
    )
    return ConditionalEffects(
        text + (" Group effects are left out." if model.design.groups else ""),
        table.reset_index("effect").reset_index(drop=True),
        curves,
        width,
    )


def plot_odds_ratios(
    fit: Fit | GlmFit, per: Any = None, *, width: float = 0.95, ax: Axes | None = None
) -> Axes:
    """A forest plot of `odds_ratios`, on a log axis.

    >>> bl.plot_odds_ratios(fit).get_xscale()
    'log'
    """
    from bayeslogit.plots.forest import forest

    table = odds_ratios(fit, per=per, width=width).dropna()
    if table.empty:
        raise BayesLogitError("This model has no odds ratios to draw. Use plot_probability() for a curve.")
    rows = table.iloc[:, 1:4].set_axis(INTERVAL, axis=1)
    rows["label"] = [
        capitalised(term) + (f" ({note})" if note else "")
        for term, note in zip(table["term"], table["note"], strict=True)
    ]
    kind, warning = ("confidence interval", "") if isinstance(fit, GlmFit) else ("interval", _warning(fit))
    note = f"These multiply the odds, not the chance. Bars are the {level_name(width)} {kind}. {warning}"
    return forest(
        rows,
        ax,
        title=f"Odds ratios for {fit.model.outcome.phrase}",
        note=note,
        xlabel="Odds ratio",
        scale="log",
        marks={"No difference": 1},
    )
