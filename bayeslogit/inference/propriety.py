"""Refusing flat priors that leave no posterior."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.model.centring import Centring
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
    matrix = Centring(priors).centre(model.predictors.matrix.copy())[flat]
    names = np.array([priors[index].label for index in flat])
    fix = (
        "A flat prior then leaves no posterior. Use a proper one, such as prior('normal(0, 2.5)'), or the "
        "default."
    )
    if (collinear := collinear_columns(matrix[:, response.people > 0])).any():
        raise BayesLogitError(f"There is exact collinearity among {listed(names[collinear])}. {fix}")
    # A proper prior on the centred intercept keeps a separated posterior finite only by accident, at a size
    # that means nothing, so the intercept counts as free.
    laws = [priors[index].distribution for index in flat]
    can_fall, can_rise = np.isinf([(law.low, law.high) for law in laws]).T
    if model.formula.centred and 0 not in flat:
        matrix, can_fall, can_rise = (
            np.vstack([matrix, model.predictors.matrix[0]]),
            np.r_[can_fall, True],
            np.r_[can_rise, True],
        )
    if (separating := separating_columns(matrix, response, can_fall, can_rise)[: len(flat)]).any():
        raise BayesLogitError(
            f"There is separation: {listed(names[separating])} can predict some outcomes perfectly. {fix}"
        )
