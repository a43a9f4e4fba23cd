"""Posterior predictive checks: the data beside data that the model simulates."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, one_of, proportion
from bayeslogit.arrays import Floats, Ints, weighted_quantiles
from bayeslogit.checks.calibration import Calibration, binned_errors
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.estimands.splitting import names_in, split
from bayeslogit.fitting.fit import Fit, once_per_fit, with_merged_rows
from bayeslogit.fitting.pooling import first_version
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import category_labels, level_label, variable_label
from bayeslogit.predictions.posterior import simulated, whole_array
from bayeslogit.predictions.prediction import Request
from bayeslogit.results import Verdict
from bayeslogit.words import amount, amount_within, capitalised, joined, kept_apart, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TYPES = ("bars", "bars_grouped", "stat", "stat_grouped", "error_binned")
_STATISTICS: dict[str, Callable[[Any], Any]] = {
    "sd": lambda y: np.std(y, ddof=1) if len(y) > 1 else 0.0,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "zeros": lambda y: np.mean(y == 0),
}
_MOST_SIMULATED = 20_000_000
_ALONG = ("intervals", "ribbon", "error_scatter_avg_vs_x")
_MOST_BANDS = 10
_MOST_BARS = 12
_MOST_FOR_BARS = 40_000_000
_SUMMARY = ["observed", "predicted", ".lower", ".upper"]


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck(Verdict):
    """The table has ``observed``, the ``predicted`` median, ``.lower``, ``.upper`` and ``inside``.

    ``replicates`` has the simulated successes, or the statistic, for each group (and category) and draw.
    """

    type: str
    prob: float
    quantity: str
    replicates: Floats

    def plot(self, ax: Axes | None = None) -> Axes:
        """Observed against simulated."""
        from bayeslogit.plots import bars, forest, histograms

        table, width = self.table, level_name(self.prob)
        title = f"The model {'reproduces' if self.ok else 'misses'} the observed {self.quantity}"
        if self.type == "stat":
            marks = {"Observed": table["observed"].iloc[0]}
            return histograms.histograms(
                {"": self.replicates[0]},
                f"Simulated {self.quantity}",
                ax,
                title=title,
                percent=self.quantity == "rate",
                marks=marks,
            )
        if self.type.startswith("bars") and len(table) <= _MOST_BARS:
            return bars.count_bars(table.assign(label=_labels(table)), ax, width, title)
        rows = table.iloc[1::2] if len(table) > len(self.replicates) else table
        rows = (
            rows.loc[(rows["observed"] - rows["predicted"]).sort_values().index] if len(rows) > 40 else rows
        )
        predicted = rows.assign(
            label=_labels(rows), estimate=rows["predicted"], series=f"Predicted median and {width} interval"
        )
        observed = pd.DataFrame({"label": _labels(rows), "estimate": rows["observed"], "series": "Observed"})
        xlabel = f"Count: {rows['outcome'].iloc[0]}" if len(rows) < len(table) else capitalised(self.quantity)
        scale: Any = "percent" if self.quantity == "rate" else "number"
        return forest.forest(
            pd.concat([predicted, observed]), ax, title=title, note="", xlabel=xlabel, scale=scale
        )


def pp_check(
    fit: Fit,
    type: str = "bars",
    ndraws: int | None = None,
    prob: float = 0.9,
    group: Any = None,
    labels: Sequence[str] | None = None,
    *,
    stat: str | Callable[[Any], float] = "mean",
    x: Any = None,
    min_n: int = MIN_N,
    seed: int | None = None,
) -> PredictiveCheck | Calibration:
    """Compare the observed outcomes with outcomes that the model simulates.

    A model with an intercept nearly always passes ``"bars"``; `check` runs the checks that can fail.

    Parameters
    ----------
    type
        ``"bars"``, ``"bars_grouped"``, ``"stat"``, ``"stat_grouped"`` or ``"error_binned"``.
    prob
        The width of the intervals. The verdict allows for the number of groups or bins.
    group
        A column of the model, or any Series of the frame given to `brm`.
    labels
        Words for failure and success, or for each ordered category, from the lowest up.
    stat
        ``"mean"`` (the rate), ``"sd"``, ``"median"``, ``"min"``, ``"max"``, ``"zeros"`` or a function of
        the rows' outcomes.
    x
        A number, given as ``group`` is. Whatever the ``type``, this compares rates in bands of it.
    min_n
        Groups of fewer people are withheld.

    Examples
    --------
    >>> bl.pp_check(fit, labels=("Not promoted", "Promoted")).table["observed"].tolist()
    [237.0, 113.0]
    """
    request, prob = Request(fit, ndraws=ndraws, seed=seed), proportion("prob", prob)
    privacy = Privacy(fit.model, min_n)
    if x is not None:
        if group is not None or type not in (*_TYPES, *_ALONG):
            raise BayesLogitError(
                f"x= goes without group=, and with a type such as {listed(['error_binned', *_ALONG])}."
            )
        type, group = "stat_grouped", _bands(fit, x, privacy)
    if one_of("type", type, _TYPES).endswith("grouped") != (group is not None):
        raise BayesLogitError("group= goes with type='bars_grouped' or 'stat_grouped', and those need it.")
    if type == "error_binned":
        return binned_errors(fit, prob, seed, privacy)
    if ndraws is not None and len(request.chosen) < 10:
        raise BayesLogitError(f"ndraws must be at least 10 to give an interval, not {ndraws}.")
    outcome, response = fit.model.outcome, fit.model.response
    words = [str(word) for word in as_list(labels)] or category_labels(fit.model)
    if len(words) != len(outcome.categories):
        raise BayesLogitError(
            f"labels takes a word for each of {listed(outcome.categories, 12)}, in that order; got "
            f"{labels!r}."
        )
    groups, codes = split(fit.model, group, None, "group")
    by_name = names_in(group, len(codes), fit.model)
    if not fit.model.known(*by_name).all():
        request = Request(first_version(fit), seed=seed)
    heads = fit.model.heads.within(np.where(fit.model.known(*by_name), codes, -1), len(groups))
    if not (shown := privacy.enough(heads) | (group is None)).any():
        raise privacy.refusal("Every group")
    names = (
        [
            ", ".join(
                level_label(fit.model, str(name), value) for name, value in zip(groups, row, strict=True)
            )
            for row in groups.itertuples(index=False)
        ]
        if group is not None
        else [""]
    )
    people, is_bars = np.bincount(codes, response.people), type.startswith("bars")
    if is_bars or stat == "mean":
        seen = np.array([np.bincount(codes, column) for column in response.tallies.T])
        upper = (
            _overall_counts(fit, ndraws, seed)
            if group is None
            else request.on().simulated_totals(codes, len(names))
        )
        drawn = np.concatenate([people[:, None] - upper.sum(axis=0, keepdims=True), upper])
    if is_bars:
        quantity, observed, replicates = "counts", seen.T.ravel(), drawn.swapaxes(0, 1).reshape(seen.size, -1)
    elif stat == "mean":
        quantity, sizes = "mean" if fit.family.has_thresholds else "rate", np.maximum(people, 1e-300)
        observed, replicates = (
            outcome.numbers @ seen / sizes,
            np.tensordot(outcome.numbers, drawn, 1) / sizes[:, None],
        )
    else:
        quantity, (observed, replicates) = (
            getattr(stat, "__name__", str(stat)),
            _statistic(request, stat, codes),
        )
    ends = np.quantile(replicates, [0.5, (1 - prob) / 2, (1 + prob) / 2], axis=1)
    table = pd.DataFrame(np.vstack([observed, ends]).T, columns=_SUMMARY)
    table["inside"] = table["observed"].between(*(ends[1:] + 1e-9 * np.abs(ends[1:]) * [[-1], [1]]))
    if is_bars:
        table.insert(0, "outcome", words * len(names))
    if group is not None:
        table.insert(0, "group", np.repeat(names, len(table) // len(names)))
    own = shown.repeat(len(table) // len(names))
    table, replicates = table[own].reset_index(drop=True), replicates[own]
    # Of two outcomes, the failures only mirror the successes.
    judged = table.iloc[1::2] if is_bars and len(words) == 2 else table
    replicates, what = (
        replicates[judged.index],
        quantity if not is_bars else f"count of “{words[1]}”" if len(words) == 2 else "count",
    )
    ok, text = _verdict(judged, replicates, prob, what)
    text = f"{text} {privacy.note(int((~shown).sum()))}".strip()
    return PredictiveCheck(text, table, ok, type, prob, quantity, replicates)


def _bands(fit: Fit, x: Any, privacy: Privacy) -> Any:
    """A column for ``group``, with about as many people in each band, which is named after its mean."""
    model = fit.model
    values, codes = split(model, x, None, "x")
    column = values.iloc[:, 0]
    if values.shape[1] > 1 or len(values) <= _MOST_BANDS or np.asarray(column).dtype.kind not in "iuf":
        return x
    numbers, people = np.asarray(column, dtype=float)[codes], model.people
    count = int(np.clip(model.heads.total // (4 * privacy.min_n), 1, _MOST_BANDS))
    edges = np.unique(weighted_quantiles(numbers, people, np.arange(1, count) / count))
    bands = pd.factorize(np.searchsorted(edges, numbers), sort=True)[0]
    means = np.bincount(bands, numbers * people) / np.maximum(np.bincount(bands, people), 1e-300)
    name = f"{variable_label(model, x)} " if isinstance(x, str) else ""
    labels = kept_apart(
        capitalised(f"{name}around {amount_within(mean, 2 * np.ptp(means) / count)}") for mean in means
    )
    given = np.full(len(model.rows.kept), -1)
    given[model.rows.kept] = bands
    return pd.Series(pd.Categorical.from_codes(given, pd.Index(labels)))


def _labels(table: pd.DataFrame) -> pd.Series:
    """Each row's group and outcome, where those tell rows apart."""
    return table[
        [
            name
            for name in ("group", "outcome")
            if name in table and (name == "group" or table[name].nunique() > 1)
        ]
    ].agg(": ".join, axis=1)


@once_per_fit
def _overall_counts(fit: Fit, ndraws: int | None, seed: int | None) -> Floats:
    """`headline`, `check` and `report` all ask for these."""
    fit = with_merged_rows(fit)
    everybody = np.zeros(len(fit.model.data), dtype=np.intp)
    if ndraws is None and len(everybody) * len(fit.draws) > _MOST_FOR_BARS:
        ndraws = min(max(_MOST_FOR_BARS // len(everybody), 100), len(fit.draws))
    return Request(fit, ndraws=ndraws, seed=seed).on().simulated_totals(everybody, 1)


def _statistic(request: Request, stat: Any, codes: Ints) -> tuple[Floats, Floats]:
    function, fit = (
        stat if callable(stat) else _STATISTICS[one_of("stat", stat, ["mean", *_STATISTICS])],
        request.fit,
    )
    if fit.model.formula.weights:
        raise BayesLogitError("With weights a row stands for many people, so only stat='mean' is defined.")
    if request.ndraws is None:
        most = max(_MOST_SIMULATED // max(len(codes), 50 * (codes.max() + 1)), 50)
        request = Request(fit, ndraws=min(len(fit.draws), most), seed=request.seed)
    outcomes, seen = (
        whole_array(simulated, request, None),
        fit.model.response.counts @ fit.model.outcome.numbers,
    )
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    observed = np.array([function(seen[rows]) for rows in members], dtype=float)
    return observed, np.array(
        [[function(draw) for draw in outcomes[rows].T] for rows in members], dtype=float
    )


def _verdict(table: pd.DataFrame, replicates: Floats, prob: float, what: str) -> tuple[bool, str]:
    width = level_name(prob)
    if len(table) == 1:
        observed, middle, lower, upper = (
            amount(round(v) if what.startswith("count") else v) for v in table[_SUMMARY].iloc[0]
        )
        ok = bool(table["inside"].iloc[0])
        advice = (
            "" if ok else " Look for a prior at odds with the data, or a missing intercept or group term."
        )
        return (
            ok,
            f"The model {'reproduces' if ok else 'misses'} the {what}: observed {observed}, predicted "
            f"{middle} ({width} interval {lower} to {upper}).{advice}",
        )
    # The worst group in the data is set against the worst group in each simulation.
    centre, spread = replicates.mean(axis=1), np.maximum(replicates.std(axis=1), 1e-9)
    distances, worst = np.abs(table["observed"].to_numpy() - centre) / spread, np.zeros(replicates.shape[1])
    for values, mean, sd in zip(replicates, centre, spread, strict=True):
        np.maximum(worst, np.abs(values - mean) / sd, out=worst)
    names, unit = _labels(table).tolist(), "bar" if what == "count" else "group"
    limit, outside = np.quantile(worst, prob), int((~table["inside"]).sum())
    start = f"The observed {what} is outside its {width} interval in {outside:,} of {len(table):,} {unit}s"
    if distances.max() <= limit:
        return True, f"{start}, and no {unit} is further off than chance allows."
    missed = [names[index] for index in np.argsort(-distances) if distances[index] > limit]
    advice = (
        "Try adding that variable to the model."
        if "group" in table
        else "Look for a prior at odds with the data."
    )
    return False, f"{start}, and further off than chance allows for {joined(missed)}. {advice}"
