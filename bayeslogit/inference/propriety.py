"""Refusing flat priors that leave no posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.model.identifiability import collinear_columns, separating_columns
from bayeslogit.model.model import Model
from bayeslogit.priors.matching import Assignment


def require_a_posterior(model: Model, priors: Sequence[Assignment], kept: Any = None) -> None:
    """Raise if some mix of the coefficients with flat priors can grow for ever at no cost in fit."""
    flat = [index for index, item in enumerate(priors) if not item.distribution.is_proper]
    for index in flat:
        if index >= len(model.design.columns):
            raise BayesLogitError(
                f"A flat prior on {priors[index].label} can leave no posterior. Give it a proper one, such "
                f"as prior('normal(0, 1)', class_={priors[index].target.class_!r}, "
                f"coef={priors[index].target.coef!r})."
            )
    if not flat:
        return
    response = model.response if kept is None else model.response.reweighted(kept)
    matrix = model.predictors.matrix[flat] - model.column_means[flat, None]
    names = np.array([priors[index].label for index in flat])
    fix = "A flat prior then leaves no posterior. Use a proper one, such as prior('normal(0, 2.5)'), or the default."
    if (collinear := collinear_columns(matrix[:, response.people > 0])).any():
        raise BayesLogitError(f"There is exact collinearity among {listed(names[collinear])}. {fix}")
    low, high = np.array(
        [(priors[index].distribution.low, priors[index].distribution.high) for index in flat]
    ).T
    if (separating := separating_columns(matrix, response, np.isinf(low), np.isinf(high))).any():
        raise BayesLogitError(
            f"There is separation: {listed(names[separating])} can predict some outcomes perfectly. {fix}"
        )
