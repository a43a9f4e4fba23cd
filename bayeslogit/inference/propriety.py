"""Refusing flat priors that leave no posterior."""

from collections.abc import Sequence

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.model.identifiability import collinear_columns, separating_columns
from bayeslogit.model.model import Model
from bayeslogit.priors.matching import Assignment


def require_a_posterior(model: Model, priors: Sequence[Assignment], kept: Floats | float = 1) -> None:
    """Raise if some mix of the coefficients with flat priors can grow for ever at no cost in fit."""
    improper = [item for item in priors if not item.distribution.is_proper]
    for item in improper:
        if not item.target.column:
            raise BayesLogitError(
                f"A flat prior on {item.label} can leave no posterior. Give it a proper one, such "
                f"as prior('normal(0, 1)', class_={item.target.class_!r}, coef={item.target.coef!r})."
            )
    if not (flat := {item.target.column: item for item in improper}):
        return
    response, rows = model.response.reweighted(kept), [column.name for column in model.design.matrix_columns]
    centred = model.centring(priors).centre(model.predictors.matrix.copy())
    matrix, names = centred[list(map(rows.index, flat))], np.array([item.label for item in flat.values()])
    fix = (
        "A flat prior then leaves no posterior. Use a proper one, such as prior('normal(0, 2.5)'), or the "
        "default."
    )
    if (collinear := collinear_columns(matrix[:, response.people > 0])).any():
        raise BayesLogitError(f"There is exact collinearity among {listed(names[collinear])}. {fix}")
    # A proper prior on the centred intercept keeps a separated posterior finite only by accident, at a size
    # that means nothing, so the intercept counts as free.
    ranges = [(item.distribution.low, item.distribution.high) for item in flat.values()]
    if model.formula.centred and "Intercept" not in flat:
        matrix, ranges = np.vstack([matrix, np.ones(matrix.shape[1])]), [*ranges, (-np.inf, np.inf)]
    if (separating := separating_columns(matrix, response, *np.isinf(ranges).T)[: len(flat)]).any():
        raise BayesLogitError(
            f"There is separation: {listed(names[separating])} can predict some outcomes perfectly. {fix}"
        )
