"""Which of several models predicts best, and whether the difference is more than noise."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, one_of
from bayeslogit.arrays import number_rows
from bayeslogit.checks.loo import CrossValidation, KFold, loo, total_and_error
from bayeslogit.checks.waic import waic
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.model import Model
from bayeslogit.results import Result
from bayeslogit.words import joined, kept_apart

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Below this the standard error of a difference is itself unreliable.
_SMALLEST_CLEAR = 4


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The table runs from the ``best`` model down. ``clear`` says whether it clearly beats the next."""

    best: str
    clear: bool

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each model's distance from the best."""
        from bayeslogit.plots.forest import forest

        gap, margin = self._table["elpd_diff"], 2 * self._table["se_diff"]
        rows = pd.DataFrame(
            {"label": gap.index, "estimate": gap, ".lower": gap - margin, ".upper": gap + margin}
        )
        note = "Bars reach two standard errors each way. A bar that crosses the line is not clearly worse."
        return forest(
            rows,
            ax,
            title="Which model predicts best",
            note=note,
            xlabel="Difference in elpd",
            marks={"Best model": 0},
        )


def loo_compare(*models: object, criterion: str = "loo", **named: Fit | CrossValidation) -> Comparison:
    """Compare fits, or results of `loo`, `waic` or `kfold`, given in order, in a dict, or by name.

    Fits get the ``criterion``, ``"loo"`` or ``"waic"``. A difference is clear
    if it is over 4 and over twice its standard error.

    >>> with_sales = bl.update(fit, ". ~ . + scale(sales)", newdata=people)
    >>> bl.loo_compare(base=fit, sales=with_sales).best
    'sales'
    """
    given: list[tuple[Any, Any]] = []
    for part in (*models, named):
        given.extend(part.items() if isinstance(part, Mapping) else ((None, item) for item in as_list(part)))
    if len(given) < 2:
        raise BayesLogitError("loo_compare() needs at least two fits.")
    fits = [item.fit if isinstance(item, CrossValidation) else as_fit(item) for _, item in given]
    for other in fits[1:]:
        _require_same_rows(fits[0].model, other.model)
    folded = [item for _, item in given if isinstance(item, KFold)]
    if folded and (
        len(folded) < len(given) or not all(np.array_equal(item.shares, folded[0].shares) for item in folded)
    ):
        raise BayesLogitError(
            "K-fold results compare only with others on the same folds. Give each kfold() the same K, "
            "group and seed."
        )
    judge = waic if one_of("criterion", criterion, ("loo", "waic")) == "waic" else loo
    results = [item if isinstance(item, CrossValidation) else judge(item) for _, item in given]
    if len({result.method for result in results}) > 1:
        raise BayesLogitError(
            "Compare waic() only with waic(): pass results of one kind, or fits and criterion=."
        )
    names = kept_apart(
        fit.formula if name is None else str(name) for (name, _), fit in zip(given, fits, strict=True)
    )
    order = np.argsort([-result.elpd for result in results], kind="stable")
    best, method = results[order[0]], results[0].method
    rows = [
        (
            *total_and_error(results[i].pointwise - best.pointwise, best.fit.model),
            results[i].elpd,
            results[i].se,
            results[i].effective_parameters,
        )
        for i in order
    ]
    table = pd.DataFrame(
        rows, [names[i] for i in order], ["elpd_diff", "se_diff", f"elpd_{method}", "se", f"p_{method}"]
    )
    clear = -table["elpd_diff"] > np.maximum(2 * table["se_diff"], _SMALLEST_CLEAR)
    lines = [
        _sentence(table.index[0], best.fit, names[i], fits[i], -row[0], row[1], is_clear)
        for i, row, is_clear in list(zip(order, rows, clear, strict=True))[1:]
    ]
    lines += [f"For “{name}”: {result}" for name, result in zip(names, results, strict=True) if not result.ok]
    return Comparison("\n".join(lines), table, table.index[0], bool(clear.iloc[1]))


def _require_same_rows(one: Model, other: Model) -> None:
    if len(one.outcome.categories) != len(other.outcome.categories):
        raise BayesLogitError(
            "These fits' outcomes have different numbers of categories, so their scores can't be compared. "
            "To set an ordered fit against a yes/no one, pass its event()."
        )
    same = np.array_equal(one.response.counts, other.response.counts)
    same = same and np.array_equal(one.response.weights, other.response.weights)
    if same and len(one.rows.kept) == len(other.rows.kept):
        same = np.array_equal(one.rows.kept, other.rows.kept)
    for name in set(one.settable) & set(other.settable) if same else ():
        # One column may be the other in new units or coarser, but no value may pair with two both ways.
        known = one.known(name) & other.known(name)
        columns = [one.data[name][known], other.data[name][known]]
        same = same and len(number_rows(columns, int(known.sum()))[1]) == max(
            column.nunique() for column in columns
        )
    if not same:
        raise BayesLogitError(
            f"These fits have different rows or outcomes ({len(one.data):,} and {len(other.data):,} rows), "
            "so their scores can't be compared. Drop the rows that either model lacks, keep one order, and "
            "refit."
        )


def _terms(model: Model) -> dict[frozenset[str], str]:
    formula = model.formula
    spelt = [list(map(str, term)) for term in (*formula.common_terms, *((node,) for node in formula.offsets))]
    spelt += [["an intercept"]] if formula.intercept else []
    for group in formula.groups:
        parts = [*(["1"] if group.intercept else []), *(":".join(map(str, term)) for term in group.terms)]
        spelt += [[f"({part} | {':'.join(group.factors)})"] for part in parts]
    return {frozenset(term): ":".join(term) for term in spelt}


def _sentence(
    best_name: str, best: Fit, name: str, other: Fit, gain: float, error: float, clear: bool
) -> str:
    mine, theirs, size = _terms(best.model), _terms(other.model), f"{gain:.1f} in elpd (SE {error:.1f})"
    # A term gets the credit only if nothing else differs.
    priors = {item.label: item.distribution for item in best.priors}
    alike = best.family.link == other.family.link and all(
        priors.get(item.label, item.distribution) == item.distribution for item in other.priors
    )
    if alike and mine.keys() > theirs.keys():
        extra = joined([text for key, text in mine.items() if key not in theirs])
        if clear:
            return f"Adding {extra} earns its place: it improves prediction by {size}."
        return f"Adding {extra} does not earn its place: the gain of {size} is too small to tell from noise."
    if alike and mine.keys() < theirs.keys():
        extra = joined([text for key, text in theirs.items() if key not in mine])
        return (
            f"Adding {extra} does not earn its place: the simpler model predicts "
            f"{'better' if clear else 'about as well'}, ahead by {size}."
        )
    if clear:
        return f"“{best_name}” predicts better than “{name}”, by {size}."
    return f"“{best_name}” and “{name}” predict about equally well: they differ by {size}."
