"""How well a model predicts rows that it has not seen: leave-one-out and K-fold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayeslogit.arguments import one_of, whole_number
from bayeslogit.arrays import Floats, Ints
from bayeslogit.checks.folds import has_repeats
from bayeslogit.checks.held_out import HIGH_K, Units, blind, held_out, smoothed
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.splitting import split
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.fitting.pooling import refit
from bayeslogit.model.model import Model
from bayeslogit.results import Verdict
from bayeslogit.words import counted
from bayeslogit.work import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Verdict):
    """``pointwise`` is each row's part of the expected log predictive density, weights included."""

    fit: Fit
    elpd: float
    se: float
    effective_parameters: float
    pointwise: Floats
    method: ClassVar[str]

    def plot(self, ax: Axes | None = None) -> Axes:
        """How well each row was predicted."""
        from bayeslogit.plots.curves import by_row

        note = "Lower points were predicted worse when they were held out."
        return by_row(
            pd.Series(self.pointwise),
            ax,
            title="How well each row is predicted",
            note=note,
            ylabel="Log probability of the outcome",
        )


@dataclass(frozen=True, eq=False, repr=False)
class Loo(CrossValidation):
    """A result of `loo`. ``refitted`` are the positions of the rows that were left out exactly."""

    refitted: Ints
    method = "loo"

    @property
    def elpd_loo(self) -> float:
        """The expected log predictive density; higher is better."""
        return self.elpd

    @property
    def p_loo(self) -> float:
        """The effective number of parameters."""
        return self.effective_parameters

    @cached_property
    def pareto_k(self) -> Floats:
        """Each row's Pareto k, before any refit. Rows that needed no smoothing get theirs on first use.

        A high k means nothing where no draw has over 1% of the weight, so there it is given as 0.
        """
        found, result = held_out(self.fit), np.zeros(len(self.pointwise))
        shapes = found.pareto_k.copy()
        missing = np.flatnonzero(np.isnan(shapes))
        shapes[missing] = smoothed(blind(self.fit), found.units, missing)[1]
        result[found.units.rows] = shapes
        return result

    def plot(self, ax: Axes | None = None) -> Axes:
        """How much each row sways the fit."""
        from bayeslogit.plots.curves import by_row

        note = "Above the line, leaving the row out changes the fit so much that it needs a refit."
        return by_row(
            pd.Series(self.pareto_k),
            ax,
            title="How much each row sways the fit",
            note=note,
            ylabel="Pareto k",
            limit=HIGH_K,
        )


@dataclass(frozen=True, eq=False, repr=False)
class KFold(CrossValidation):
    """A result of `kfold`. ``shares`` is folds by rows: how much of each row each fold held out."""

    shares: Floats
    method = "kfold"

    @property
    def elpd_kfold(self) -> float:
        """The expected log predictive density; higher is better."""
        return self.elpd

    @property
    def folds(self) -> Ints:
        """The fold, from 1, that held out most of each row."""
        return self.shares.argmax(axis=0) + 1


def total_and_error(pointwise: Floats, model: Model) -> tuple[float, float]:
    """A sum over rows and its standard error, where a row of weight w is w observations."""
    weights, heads = model.response.weights, model.heads
    used = weights > 0
    count, each = weights.sum(), pointwise[used] / weights[used]
    squares = weights[used] @ (each - pointwise.sum() / count) ** 2
    if heads.is_survey:
        squares = heads.squares(pointwise - weights * pointwise.sum() / count, np.zeros(len(weights), int))[0]
    return float(pointwise.sum()), float(np.sqrt(squares * (count / (count - 1) if count > 2 else 1)))


def loo(fit: Fit, *, max_refits: int = 20, seed: int | None = None) -> Loo:
    """Leave-one-out cross-validation by Pareto-smoothed importance sampling.

    Rows with a Pareto k above 0.7 are refitted exactly, worst first, up to ``max_refits``. With ``trials()``
    a row is left out whole. With ``weights()`` one of a row's people is left out at a time.

    >>> round(bl.loo(fit).p_loo)
    5
    """
    found = held_out(as_posterior(fit, "loo()"))
    units, left_out = found.units, found.left_out.copy()
    high = np.flatnonzero(found.pareto_k > HIGH_K)
    worst = high[np.argsort(-found.pareto_k[high])][: whole_number("max_refits", max_refits, 0)]
    rng, unsettled = fit.generator("loo", seed), int(not fit.diagnostics.ok)
    with progress("Refitting", len(worst)) as bar:
        for unit in worst:
            kept = np.ones(len(fit.model.data))
            kept[units.rows[unit]] = 0 if fit.model.formula.is_survey else max(1 - 1 / units.count[unit], 0)
            other = refit(fit, rng, kept=kept)
            left_out[unit] = _log_predictive(other, units, np.array([unit]))[0]
            unsettled += not other.diagnostics.ok
            bar.update()
    notes = (
        [f"{counted(len(worst), 'row')} with a high Pareto k needed an exact refit."] if len(worst) else []
    )
    if has_repeats(fit):
        notes.append("Each person's other rows stay in. kfold() holds out whole people.")
    if len(high) > len(worst):
        notes.append(
            f"That leaves {counted(len(high) - len(worst), 'row')} with a Pareto k above {HIGH_K}, so the "
            "estimate is too hopeful. Raise max_refits, or use kfold()."
        )
    text, table, elpd, se, parameters, pointwise = summary_of(fit, units, left_out, "loo", notes, unsettled)
    return Loo(
        text,
        table,
        len(high) == len(worst) and not unsettled,
        fit,
        elpd,
        se,
        parameters,
        pointwise,
        units.rows[worst],
    )


def kfold(
    fit: Fit, K: int = 10, *, folds: str | None = None, group: Any = None, seed: int | None = None
) -> KFold:
    """K-fold cross-validation, with ``K`` exact refits.

    With ``group``, a column or a Series, each group is held out whole, which tests prediction for new groups.
    Otherwise each person is, and a weighted row's people are dealt over the folds. To compare models, give
    them one ``seed``. ``folds="loo"`` makes each group a fold, as brms does for ``group`` alone.

    >>> bl.kfold(fit, K=5).elpd_kfold < -200
    True
    """
    response, rng = as_posterior(fit, "kfold()").model.response, fit.generator("folds", seed)
    units, heads = Units.of(fit.model, people=False), fit.model.heads
    codes: Ints = (
        np.arange(len(response.weights)) if heads.persons is None else pd.factorize(heads.persons)[0]
    )
    codes = codes if group is None else split(fit.model, group, None, "group")[1]
    if codes.max() < 1:
        raise BayesLogitError("Cross-validation needs at least two rows or groups.")
    if folds is not None and one_of("folds", folds, ("grouped", "loo")) == "loo":
        K = whole_number("The number of folds", int(codes.max()) + 1, 2, 1000)
    elif folds and group is None:
        raise BayesLogitError("folds='grouped' needs group=.")
    count = min(whole_number("K", K, 2, 1000), int(codes.max()) + 1)
    shares = (np.arange(count)[:, None] == (rng.permutation(codes.max() + 1) % count)[codes]).astype(
        np.float32
    )
    if group is None and heads.are_independent and (several := response.weights > 1).any():
        weights = response.weights[several]
        dealt = rng.multinomial(weights.astype(np.int64), np.full(count, 1 / count)).T
        shares[:, several] = (dealt + shares[:, several] * (weights % 1)) / weights
    left_out, unsettled = np.zeros(len(units.rows)), 0
    with progress("Refitting", count) as bar:
        for share in shares:
            if len(held := np.flatnonzero(share[units.rows])):
                other = refit(fit, rng, kept=1 - share.astype(float))
                left_out[held] += share[units.rows[held]] * _log_predictive(other, units, held)
                unsettled += not other.diagnostics.ok
            bar.update()
    whole = " of whole groups" if group is not None else " of whole people" * (heads.persons is not None)
    notes = [f"It comes from {count} folds{whole}."]
    text, table, elpd, se, parameters, pointwise = summary_of(fit, units, left_out, "kfold", notes, unsettled)
    return KFold(text, table, not unsettled, fit, elpd, se, parameters, pointwise, shares)


def _log_predictive(fit: Fit, units: Units, chosen: Ints) -> Floats:
    prediction = blind(fit)

    def block(span: slice) -> Floats:
        cost = units.cost(prediction, chosen[span])
        return logsumexp(-cost, axis=1) - np.log(cost.shape[1])

    return prediction.stacked(block, len(chosen))


def summary_of(
    fit: Fit, units: Units, left_out: Floats, method: str, notes: list[str], unsettled: int
) -> tuple[Any, ...]:
    """The text, the table, and the figures of a `CrossValidation`."""
    response = fit.model.response
    pointwise, optimism = np.zeros((2, len(response.weights)))
    pointwise[units.rows] = units.count * (left_out + response.log_arrangements[units.rows])
    optimism[units.rows] = units.count * (held_out(fit).in_sample - left_out)
    (elpd, se), parameters = (
        total_and_error(pointwise, fit.model),
        total_and_error(optimism, fit.model),
    )
    table = pd.DataFrame(
        [(elpd, se), parameters, (-2 * elpd, 2 * se)],
        [f"elpd_{method}", f"p_{method}", f"{method.removesuffix('ic')}ic"],
        ["Estimate", "SE"],
    )
    text = (
        f"On rows that it has not seen, the model scores elpd_{method} = {elpd:,.1f} (SE {se:.1f}), with "
        f"about {parameters[0]:.1f} effective parameters. Higher is better; loo_compare() sets it against "
        "another model."
    )
    if unsettled:
        notes = [*notes, f"{counted(unsettled, 'fit')} did not converge, so don't rely on it."]
    return " ".join([text, *notes]), table, elpd, se, parameters[0], pointwise
