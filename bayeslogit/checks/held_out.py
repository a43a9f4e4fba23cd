"""Leave-one-out predictions from the fit's own draws, by importance sampling."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints, slices
from bayeslogit.families.family import Response
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.imputation.new_rows import impute_new
from bayeslogit.model.model import Model
from bayeslogit.predictions.prediction import Prediction, Request
from bayeslogit.predictions.rows import Rows
from bayeslogit.work import progress

# A row whose largest weight is under this share of their sum gains nothing from smoothing.
_UNEVEN = 0.01
_ALWAYS_SMOOTHED = 100
# With fewer draws there is no tail to fit.
_FEWEST_TO_SMOOTH = 25
HIGH_K = 0.7
_DRAWS_FOR_SPREAD = 200


@dataclass(frozen=True)
class Units:
    """What is left out, one at a time: each of ``observed``, which comes from one of ``rows``.

    ``share`` is how much of one observation's likelihood goes with it.
    """

    rows: Ints
    observed: Response
    share: Floats

    @property
    def count(self) -> Floats:
        """How many copies there are of each."""
        return self.observed.weights

    @classmethod
    def of(cls, model: Model, people: bool) -> Units:
        """A row with trials is one unit, as in brms, unless ``people`` asks for each trial."""
        response = model.response
        if not people or (response.trials == 1).all():
            rows = np.flatnonzero(response.people > 0)
            observed = Response(response.counts[rows], response.weights[rows])
        else:
            rows, categories = np.nonzero((tallies := response.tallies) > 0)
            observed = Response(np.eye(tallies.shape[1])[categories], tallies[rows, categories])
        weights = observed.weights
        # A survey's row goes whole. Its draws were widened by about the design effect, which a shift must not
        # be.
        share = (
            weights * weights.sum() / (weights @ weights)
            if model.formula.is_survey
            else np.minimum(weights, 1)
        )
        return cls(rows, observed, share)

    def cost(self, prediction: Prediction, chosen: Ints | slice) -> Floats:
        """Minus the log probability of one copy of some units: those by draws."""
        return prediction.cost(self.rows[chosen], self.observed.counts[chosen])


@dataclass(frozen=True)
class HeldOut:
    """For one copy of each unit, the log probability of its outcome when left out and when not.

    ``pareto_k`` is NaN where the weights were too even to need smoothing. ``spread`` is the posterior SD of
    the linear predictor.
    """

    units: Units
    left_out: Floats
    in_sample: Floats
    pareto_k: Floats
    spread: Floats

    @property
    def chance(self) -> Floats:
        """For units of one trial, the chance of success that the other rows give."""
        return np.where(self.units.observed.successes == 1, np.exp(self.left_out), -np.expm1(self.left_out))


def held_out(fit: Fit, people: bool = False) -> HeldOut:
    """Computed once for a fit. Only the rows with the most uneven weights go through ArviZ's PSIS."""
    return _held_out(fit, people and fit.model.formula.trials is not None)


@once_per_fit
def _held_out(fit: Fit, people: bool) -> HeldOut:
    units, prediction = Units.of(fit.model, people), blind(fit)
    whole = _whole(fit)
    left_out, in_sample, largest, spread = prediction.stacked(
        lambda span: _unsmoothed(prediction, whole, units, span), len(units.rows)
    ).T.copy()
    uneven = np.argsort(-largest)[: max(_ALWAYS_SMOOTHED, int((largest > _UNEVEN).sum()))]
    pareto_k = np.full(len(largest), np.nan)
    left_out[uneven], pareto_k[uneven] = smoothed(prediction, units, uneven)
    return HeldOut(units, left_out, in_sample, pareto_k, spread)


@once_per_fit
def blind(fit: Fit) -> Prediction:
    """For the fitted rows, with values imputed afresh where they were imputed with the outcome's help."""
    model, request, imputed = fit.model, Request(fit), fit.model.rows.imputed
    if imputed is None:
        return request.on()
    missing = pd.DataFrame(
        {name: ~model.known(name) for name in imputed.missing.columns if name in model.measures}
    )
    fresh = impute_new(model, model.data, missing, fit.generator("blind", None)) if missing.size else imputed
    return request.of_rows(replace(Rows.fitted(model), imputed=fresh), model.data, model.design)


def _whole(fit: Fit) -> Prediction | None:
    """What a row told the fit, where that is not the prediction being judged.

    For an `event` it is the ordered fit's, with all that the category said. An imputed value is at its mean.
    """
    if fit.model.rows.imputed:
        return blind(fit.basis).at_mean_of_versions()
    return Request(fit.ordered).on() if fit.ordered else None


def _removed(whole: Prediction | None, units: Units, chosen: Ints | slice, cost: Floats) -> Floats:
    """The log of the importance weights."""
    rows = units.rows[chosen]
    return units.share[chosen][:, None] * (whole.cost(rows, whole.response.counts[rows]) if whole else cost)


def _unsmoothed(prediction: Prediction, whole: Prediction | None, units: Units, span: slice) -> Floats:
    eta = prediction.eta(units.rows[span])
    family, cuts, counts = prediction.model.family, prediction.request.cuts, units.observed.counts[span]
    spread = eta[:, :: max(eta.shape[1] // _DRAWS_FOR_SPREAD, 1)].std(axis=1)
    if not whole and (units.share[span] == 1).all():
        chances = family.chance_of(eta, cuts, counts)
        if (least := chances.min(axis=1)).min() > 1e-260:
            mean, total = chances.mean(axis=1), np.divide(1, chances, out=chances).sum(axis=1)
            return np.column_stack([np.log(eta.shape[1] / total), np.log(mean), 1 / least / total, spread])
    cost = family.cost(eta, cuts, counts)
    removed = _removed(whole, units, span, cost)
    log_total, in_sample = _log_sums(removed), _log_sums(-cost) - np.log(eta.shape[1])
    return np.column_stack(
        [_log_sums(removed - cost) - log_total, in_sample, np.exp(removed.max(axis=1) - log_total), spread]
    )


def _log_sums(logs: Floats) -> Floats:
    """Along rows. SciPy's logsumexp is several times slower."""
    top = logs.max(axis=1)
    return np.log(np.exp(logs - top[:, None]).sum(axis=1)) + top


def smoothed(prediction: Prediction, units: Units, chosen: Ints) -> tuple[Floats, Floats]:
    """The left-out log probability and Pareto k of some units, from ArviZ."""
    from arviz_stats.base import array_stats

    whole, (left_out, pareto_k) = _whole(prediction.request.fit), np.empty((2, len(chosen)))
    with progress("Smoothing weights", len(chosen)) as bar:
        for span in slices(len(chosen), 64):
            mine = chosen[span]
            log_lik = -units.cost(prediction, mine)
            removed = -_removed(whole, units, mine, -log_lik)
            log_weights = -removed - _log_sums(-removed)[:, None]
            even, shapes = log_weights.max(axis=1) <= np.log(_UNEVEN), np.zeros(len(mine))
            # ArviZ refuses weights that are all equal, as for an outcome that is certain.
            varies = np.ptp(removed, axis=1) > 1e-9
            if log_lik.shape[1] < _FEWEST_TO_SMOOTH:
                shapes[varies] = np.inf
            elif varies.any():
                with np.errstate(all="ignore"):
                    log_weights[varies], shapes[varies] = array_stats.psislw(removed[varies])
            left_out[span] = _log_sums(log_weights + log_lik)
            # k is the shape of the tail, whatever its size. Where no draw has real weight it does no harm.
            shapes[~np.isfinite(shapes)] = np.inf
            pareto_k[span] = np.where(even & (shapes > HIGH_K), 0, shapes)
            bar.update(len(mine))
    return left_out, pareto_k
