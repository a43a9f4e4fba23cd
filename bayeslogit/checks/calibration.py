"""Whether predicted chances come true at the predicted rate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc, logit, ndtr

from bayeslogit.arguments import proportion, whole_number
from bayeslogit.arrays import Floats, Ints, weighted_quantiles
from bayeslogit.checks.folds import chances_for_unseen_people, has_repeats
from bayeslogit.checks.held_out import held_out
from bayeslogit.families.family import Response
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.model.people import Heads
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.predictions.prediction import Options, Prediction, Request, mean_chances
from bayeslogit.results import Verdict
from bayeslogit.words import level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FALSE_ALARMS = 0.02
_PEOPLE_IN_BIN = 25


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Verdict):
    """One row for each bin: ``people`` or ``records``, the ``predicted`` and ``observed`` rates, and the band
    around the first.
    """

    p_value: float
    note: str
    as_errors: bool

    _in_percent = ("predicted", "observed", ".lower", ".upper")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The reliability curve, or for ``"error_binned"`` its distance from the diagonal."""
        from bayeslogit.plots.curves import reliability

        title = "Predicted chances match what happened" if self.ok else "Predicted chances are off"
        return reliability(self._table, ax, title, self.note, self.as_errors)


def calibration(
    fit: Fit,
    newdata: Any = None,
    *,
    bins: int = 10,
    width: float = 0.95,
    min_n: int = MIN_N,
    **options: Unpack[Options],
) -> Calibration:
    """Sort people by predicted chance, and compare each bin's prediction with what happened.

    Predictions are leave-one-out, or for ``newdata`` such as next year's, with `posterior_epred`'s
    ``options``. Where people have several rows, each is held out whole. The band is the range that chance
    alone leaves; the verdict allows for the number of bins.

    >>> bl.calibration(fit).ok
    True
    """
    bins, width = whole_number("bins", bins, 1, 100), proportion("width", width)
    request = Request(as_posterior(fit, "calibration()"), **options)
    privacy, model = Privacy(fit.model, min_n), fit.model
    model.yes_no()
    if newdata is not None or request.re_formula is not None:
        prediction = request.on(newdata, as_cohort=True, needed=[model.outcome.name])
        prediction.rows.require_some()
        source = "predictions for the fitted rows" if newdata is None else "new data"
        found = _judged(_new_bins(prediction, bins, privacy), width, _FALSE_ALARMS, source, False)
        return replace(found, text=f"{found.text} {prediction.rows.left_out}".strip())
    if has_repeats(fit):
        chance = chances_for_unseen_people(fit, request.seed)
        # Alike people differ only by their fold's noise, which must not sort them.
        cells = model.predictors.distinct_rows()[0] if not model.design.groups else np.arange(len(chance))
        scores = (np.bincount(cells, chance) / np.bincount(cells))[cells]
        totals = _bins(scores, chance, model.response, model.heads, bins, privacy)[0]
        return _judged(totals, width, _FALSE_ALARMS, "people that it had not seen", False)
    return by_rows(fit, bins, width, request.seed, privacy)


def by_rows(fit: Fit, bins: int, width: float, seed: int | None, privacy: Privacy) -> Calibration:
    """Calibration with one row left out at a time."""
    return _judged(
        _left_out_bins(fit, bins, seed, privacy), width, _FALSE_ALARMS, "leave-one-out predictions", False
    )


def on_fitted_chances(fit: Fit) -> float:
    """The p-value without leaving anybody out, which many terms alone can't make small."""
    model, chance = fit.model, mean_chances(Request(fit, ndraws=min(len(fit.draws), 400)).on())
    bins = _bins(chance, chance, model.response, model.heads, 10, Privacy(model, 1))[0]
    return _judged(bins, 0.95, _FALSE_ALARMS, "", False).p_value


def binned_errors(fit: Fit, width: float, seed: int | None, privacy: Privacy) -> Calibration:
    """`pp_check`'s ``"error_binned"``: the same comparison in finer bins, shown as errors."""
    bins = int(np.clip(np.sqrt(as_posterior(fit, "error_binned").model.response.people.sum()), 1, 30))
    return _judged(
        _left_out_bins(fit, bins, seed, privacy), width, 1 - width, "leave-one-out predictions", True
    )


class _Bins(NamedTuple):
    """``totals`` is bins by people, expected events, events, and a variance's multiple of the binomial.

    Of that multiple, ``shared`` is common to all bins. ``lean_variance`` gives that of a weighted sum of the
    bins' errors, if rows are not independent.
    """

    totals: Floats
    shared: Floats | float = 1.0
    lean_variance: Callable[[Floats], float] = lambda _: 0.0
    counts: str = "people"


def _edges(scores: Floats, people: Floats, bins: int) -> Floats:
    count = int(np.clip(people.sum() // _PEOPLE_IN_BIN, 1, bins))
    return np.unique(weighted_quantiles(scores, people, np.arange(1, count) / count))


def _left_out_bins(fit: Fit, bins: int, seed: int | None, privacy: Privacy) -> _Bins:
    fit.model.yes_no()
    found = held_out(fit, people=True)
    units, chance = found.units, np.clip(found.chance, 1e-12, 1 - 1e-12)
    scores = logit(chance)
    # Leaving a success out lowers its prediction a little, so hard edges would sort alike people by their
    # outcome. Each person's place is blurred by the uncertainty of their own prediction instead.
    blur = np.maximum(found.spread, 1e-9) * (1.7 if fit.family.link == "probit" else 1)
    columns = units.count * np.array([np.ones(len(chance)), chance, units.observed.successes])
    # Predictions that differ by less than their own uncertainty can't fill several bins.
    spread = np.sqrt(np.cov(scores, aweights=units.count, ddof=0))
    bins = min(bins, int(1 + 4 * spread / np.average(blur, weights=units.count)))
    blurred = scores + blur * fit.generator("bins", seed).standard_normal(len(scores))
    heads = fit.model.heads.take(units.rows)
    if not heads.are_independent:
        return _bins(blurred, chance, units.observed, heads, bins, privacy)[0]
    bins = min(bins, max(int(heads.total // privacy.min_n) - 1, 1))
    # One person goes to one bin, by a draw; a row of many is shared out.
    below = [
        columns @ np.where(units.count > 1, ndtr((edge - scores) / blur), blurred < edge)
        for edge in _edges(blurred, units.count, bins)
    ]
    totals = np.diff([np.zeros(3), *below, columns.sum(axis=1)], axis=0)
    return _Bins(np.column_stack([totals, np.ones(len(totals))]))


def _bins(
    scores: Floats, chance: Floats, response: Response, heads: Heads, bins: int, privacy: Privacy
) -> tuple[_Bins, Ints]:
    """The bins and each row's. A bin of too few people joins the next."""
    people = response.people
    codes = np.searchsorted(edges := _edges(scores, people, bins), scores)
    while len(edges) and (small := privacy.too_few(heads.within(codes, len(edges) + 1))).any():
        codes = np.searchsorted(edges := np.delete(edges, min(int(small.argmax()), len(edges) - 1)), scores)
    if not privacy.enough(heads.total):
        raise privacy.refusal("This calibration")
    totals = [np.bincount(codes, values) for values in (people, people * chance, response.events)]
    # About each bin's own rate, or a miss would pass for noise.
    errors = response.events - people * (
        chance + ((totals[2] - totals[1]) / np.maximum(totals[0], 1e-300))[codes]
    )
    effects = heads.design_effects(people, errors, people * chance * (1 - chance), codes)

    def lean_variance(weights: Floats) -> float:
        return 0.0 if heads.are_independent else float(heads.squares(weights[codes] * errors, 0 * codes)[0])

    counts = "people" if heads.persons is None else "records"
    return _Bins(np.column_stack([*totals, np.maximum(effects, 1)]), 1.0, lean_variance, counts), codes


def _new_bins(prediction: Prediction, bins: int, privacy: Privacy) -> _Bins:
    chance, response = mean_chances(prediction), prediction.response
    found, codes = _bins(chance, chance, response, prediction.heads, bins, privacy)
    people, expected, _, inflation = found.totals.T
    # The coefficients are uncertain too, which widens the band beyond the binomial.
    binomial = np.maximum(expected * (1 - expected / np.maximum(people, 1e-300)), 1e-300)
    shared = np.maximum(prediction.simulated_totals(codes, len(people))[-1].var(axis=1) / binomial, 1)
    np.maximum(shared, inflation, out=inflation)
    return found._replace(shared=shared)


def binomial_p_values(events: Floats, people: Floats, rate: Floats) -> Floats:
    """Two-sided and exact, with fractional counts rounded towards the expected."""
    size, rate = np.maximum(np.round(people), 1).astype(np.int64), np.clip(rate, 0, 1)
    count = np.clip(events / np.maximum(people, 1e-300), 0, 1) * size
    low, high = bdtr(np.ceil(count - 1e-9), size, rate), bdtrc(np.floor(count + 1e-9) - 1, size, rate)
    return np.minimum(2 * np.minimum(low, high), 1)


def _judged(found: _Bins, width: float, alpha: float, source: str, as_errors: bool) -> Calibration:
    from scipy.stats import binom

    used = found.totals[:, 0] > 1e-6
    people, expected, events, inflation = found.totals[used].T
    predicted, observed = np.clip(expected / people, 0, 1), np.clip(events / people, 0, 1)
    size = np.maximum(np.round(people / inflation), 1)
    lower, upper = (binom.ppf(level, size, predicted) / size for level in ((1 - width) / 2, (1 + width) / 2))
    each = binomial_p_values(observed * size, size, predicted)
    # A small lean in every bin, or opposite leans at the two ends, can hide from each bin alone.
    shared, leans = np.broadcast_to(found.shared, used.shape)[used], []
    variance = people * shared * predicted * (1 - predicted)
    for weights in (1.0 * used, used * (np.cumsum(used) - (used.sum() + 1) / 2)):
        error = max(_lean_error(weights[used], variance, shared), found.lean_variance(weights) ** 0.5)
        leans.append(abs(weights[used] @ (events - expected)) / error)
    p_value = float(min(3 * min(each.min() * len(each), *(2 * ndtr(-lean) for lean in leans)), 1))
    table = pd.DataFrame(
        {found.counts: people, "predicted": predicted, "observed": observed, ".lower": lower, ".upper": upper}
    )
    table = table.sort_values("predicted", ignore_index=True)
    worst = each.argmin()
    gap = (
        f"people given {percent(predicted[worst])} had a rate of "
        f"{percent(observed[worst]) if 0 < observed[worst] < 1 else 'all' if observed[worst] else 'none'}"
    )
    if p_value >= alpha:
        text = f"The model is calibrated on {source}: its clearest miss, where {gap}, is within chance."
    else:
        advice = (
            "The process may have changed, so refit on recent data."
            if source == "new data"
            else "Look for a missing term, a prior that is too tight, or more terms than the data support."
        )
        text = f"The model is not calibrated on {source}: {gap}. {advice}"
    note = (
        f"From {source}. Each point is a bin of people; {level_name(width)} of points should fall in the "
        "band."
    )
    return Calibration(text, table, p_value >= alpha, p_value, note, as_errors)


def _lean_error(weights: Floats, variance: Floats, inflation: Floats) -> float:
    """The SD of a weighted sum of the bins' errors, if the part beyond the binomial is all shared."""
    own = variance / inflation
    return float(np.sqrt(weights**2 @ own + (np.abs(weights) @ np.sqrt(variance - own)) ** 2) + 0.5)
