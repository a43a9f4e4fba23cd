"""Bayesian R squared."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.errors import warn
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.predictions.prediction import Options, Request


def bayes_R2(
    fit: Fit,
    newdata: Any = None,
    *,
    summary: bool = True,
    width: float = 0.95,
    probs: Any = None,
    robust: bool = False,
    **options: Unpack[Options],
) -> pd.DataFrame | Floats:
    """For each draw, var(p) / (var(p) + var(y - p)), as in brms. ``summary=False`` gives the draws.

    Rows count by their weights, and with ``trials()`` p and y are counts.

    >>> bl.bayes_R2(fit)["Estimate"].round(1).tolist()
    [0.1]
    """
    as_fit(fit).model.yes_no()
    prediction = Request(fit, **options).on(newdata, needed=[fit.model.outcome.name])
    prediction.rows.require_some()
    if prediction.rows.left_out:
        warn(prediction.rows.left_out)
    response = prediction.response
    share = response.weights / response.weights.sum()
    observed = response.successes - share @ response.successes

    def moments(rows: slice) -> Floats:
        expected = prediction.probability(rows)
        if fit.model.formula.trials:
            expected *= response.trials[rows, None]
        linear = np.array([share[rows], share[rows] * observed[rows]]) @ expected
        return np.vstack([linear, share[rows] @ np.square(expected, out=expected)])

    mean, covariance, square = sum((part for _, part in prediction.stream(moments)), np.zeros((3, 1)))
    explained = np.maximum(square - mean**2, 0)
    draws = explained / np.maximum(2 * explained + share @ observed**2 - 2 * covariance, 1e-300)
    return Estimates.of(width, probs, robust).table(draws[None], ["R2"]) if summary else draws
