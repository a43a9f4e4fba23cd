"""Predictions as arrays of draws by rows, and as one summary for each row."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import one_of
from bayeslogit.arrays import Bools, Floats
from bayeslogit.data.frames import as_frame, take_column
from bayeslogit.errors import BayesLogitError, warn
from bayeslogit.families.ordered import Ordered
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.glm import GlmFit, require_plain
from bayeslogit.predictions.prediction import (
    Options,
    Prediction,
    Request,
    refuse_unknown_options,
)
from bayeslogit.predictions.rows import read_with_stand_ins, trials_in, warn_if_outside
from bayeslogit.words import counted, joined

CATEGORY = ".category"

type Quantity = Callable[[Prediction], Callable[[slice], Floats]]


def linear(prediction: Prediction) -> Callable[[slice], Floats]:
    """The linear predictor of a block of rows."""
    return prediction.eta


def expected(prediction: Prediction) -> Callable[[slice], Floats]:
    """The expected successes of a block of rows, or the chance of each category: rows first, draws last."""
    family, cuts, trials = prediction.model.family, prediction.request.cuts, prediction.trials
    return lambda rows: family.expectation(prediction.eta(rows), cuts, trials[rows])


def simulated(prediction: Prediction) -> Callable[[slice], Floats]:
    """Simulated outcomes of a block of rows: successes, or the number of a category."""
    trials, outcome = prediction.trials, prediction.model.outcome
    return lambda rows: outcome.as_numbers(prediction.simulate(rows, trials), trials[rows])


def _log_likelihood(prediction: Prediction) -> Callable[[slice], Floats]:
    response = prediction.response
    return lambda rows: response.log_likelihood(rows, prediction.cost(rows, response.counts[rows]))


def _unexplained(prediction: Prediction) -> Callable[[slice], Floats]:
    seen, work = prediction.response.successes, expected(prediction)
    return lambda rows: seen[rows, None] - work(rows)


def _errors(prediction: Prediction) -> Callable[[slice], Floats]:
    seen, work = prediction.response.successes, simulated(prediction)
    return lambda rows: seen[rows, None] - work(rows)


def on_the_link(transform: bool) -> Quantity:
    """The linear predictor, or with ``transform`` that put through the inverse of the link."""
    return (
        (lambda prediction: lambda rows: prediction.model.family.curve.probability(prediction.eta(rows)))
        if transform
        else linear
    )


def categories_of(fit: Fit) -> pd.Categorical | None:
    """Each category of an ordered outcome once; None for a yes/no outcome."""
    outcome = fit.model.outcome
    return (
        outcome.levels.categorical(np.arange(len(outcome.values))) if isinstance(outcome, Ordered) else None
    )


def whole_array(quantity: Quantity, request: Request, newdata: Any) -> Floats:
    """Rows by draws, with any categories between, all at once."""
    rows = len(request.fit.model.data if newdata is None else as_frame(newdata, "newdata"))
    levels = categories_of(request.fit) if quantity is expected else None
    inner = () if levels is None else (len(levels),)
    if (cells := rows * (draws := len(request.chosen)) * math.prod(inner)) > limits.ARRAY_CELLS:
        raise BayesLogitError(
            f"{draws:,} draws by {rows:,} rows would take {cells / 2**27:.1f} GiB, past the limit of "
            f"{limits.ARRAY_CELLS:,} values. fitted(), predict(), average_epred_draws() and loo() summarise "
            "as they go; or set ndraws=."
        )
    prediction = _on(quantity, request, newdata)
    work, blank = quantity(prediction), prediction.rows.blank
    result = np.empty(
        (rows, *inner, draws), dtype=np.int64 if quantity is simulated and not blank.any() else float
    )
    for _ in prediction.stream(lambda block: np.copyto(result[block], work(block), casting="unsafe")):
        pass
    if blank.any():
        result[blank] = np.nan
    return result


def _on(quantity: Quantity, request: Request, newdata: Any) -> Prediction:
    prediction = request.on(
        newdata,
        needed=[request.fit.model.outcome.name] * (quantity in (_log_likelihood, _unexplained, _errors)),
    )
    _warn_of_blanks(prediction.rows.blank, prediction.rows.lacking)
    return prediction


def _warn_of_blanks(blank: Bools, lacking: Sequence[str]) -> None:
    if blank.any():
        warn(
            f"The prediction is NaN for {counted(blank.sum(), 'row')} of newdata with a missing "
            f"{joined(lacking, by='or')}. Only predictors are ever imputed, and only under missing='impute'."
        )


def posterior_epred(
    fit: Fit,
    newdata: Any = None,
    *,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = "uncertainty",
    ndraws: int | None = None,
    seed: int | None = None,
) -> Floats:
    """Draws by rows of the probability of success; with ``trials()``, of the expected count.

    Under `cumulative` it is draws by rows by categories. Every function that predicts shares these arguments.

    Parameters
    ----------
    newdata
        Rows to predict for. The default is the fitted rows. A row with a missing predictor gets NaN, or a
        wider interval if the fit was made with ``missing="impute"``.
    re_formula
        None uses all group effects, ``"NA"`` none, and ``"~ (1 | g)"`` those that it names.
    allow_new_levels, sample_new_levels
        Whether groups that the fit never saw are allowed. Each draw of a new group's effect comes from a
        random fitted group (``"uncertainty"``) or from the fitted normal distribution (``"gaussian"``).
    ndraws, seed
        Use a random subset of the draws. The seed defaults to one derived from the fit's.

    Examples
    --------
    >>> bl.posterior_epred(fit).shape
    (4000, 350)
    """
    request = Request(fit, re_formula, allow_new_levels, sample_new_levels, ndraws, seed)
    return np.moveaxis(whole_array(expected, request, newdata), -1, 0)


def posterior_linpred(
    fit: Fit,
    newdata: Any = None,
    *,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = "uncertainty",
    ndraws: int | None = None,
    seed: int | None = None,
    transform: bool = False,
) -> Floats:
    """Draws by rows of the linear predictor: log-odds under the logit link. See `posterior_epred`.

    With ``transform`` they are probabilities, of one trial.
    """
    request = Request(fit, re_formula, allow_new_levels, sample_new_levels, ndraws, seed)
    return whole_array(on_the_link(transform), request, newdata).T


def posterior_predict(
    fit: Fit,
    newdata: Any = None,
    *,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = "uncertainty",
    ndraws: int | None = None,
    seed: int | None = None,
) -> Floats:
    """Draws by rows of simulated outcomes: 1 for success, or a count. See `posterior_epred`.

    An ordered category is given as its own whole number, or else as its place from 1.
    """
    request = Request(fit, re_formula, allow_new_levels, sample_new_levels, ndraws, seed)
    return whole_array(simulated, request, newdata).T


def log_lik(
    fit: Fit,
    newdata: Any = None,
    *,
    re_formula: str | None = None,
    allow_new_levels: bool = False,
    sample_new_levels: str = "uncertainty",
    ndraws: int | None = None,
    seed: int | None = None,
) -> Floats:
    """Draws by rows of the log probability of each outcome, times its weight. See `posterior_epred`."""
    request = Request(fit, re_formula, allow_new_levels, sample_new_levels, ndraws, seed)
    return whole_array(_log_likelihood, request, newdata).T


def fitted(
    fit: Fit | GlmFit,
    newdata: Any = None,
    *,
    scale: str = "response",
    width: float = 0.95,
    summary: bool = True,
    probs: Any = None,
    robust: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Estimate, Est.Error, Q2.5 and Q97.5 of `posterior_epred`, whose ``options`` it takes, for each row.

    Under `cumulative` each row has one for each ``.category``. For a `glm` result the last two are ``CI2.5``
    and ``CI97.5``, a confidence interval. ``scale="linear"`` is for `posterior_linpred`, and the rest are as
    in `fixef`.

    >>> bl.fitted(fit, people.head(2)).shape
    (2, 4)
    """
    is_linear = one_of("scale", scale, ("response", "linear")) == "linear"
    if isinstance(fit, GlmFit):
        # A glm has no groups and no draws, so the options about those change nothing.
        refuse_unknown_options(options)
        require_plain(summary, probs, robust)
        return _fitted_by_glm(fit, newdata, width, is_linear)
    return _by_row(
        linear if is_linear else expected,
        Request(fit, **options),
        newdata,
        Estimates.of(width, probs, robust),
        summary,
    )


def predict(
    fit: Fit,
    newdata: Any = None,
    *,
    width: float = 0.95,
    summary: bool = True,
    probs: Any = None,
    robust: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The same summary of `posterior_predict`. For the interval of a probability, use `fitted`.

    Under `cumulative` it is the chance of each category, in columns such as ``P(Y = 1)``.
    """
    if (levels := categories_of(as_fit(fit))) is not None and summary:
        means = fitted(fit, newdata, **options)["Estimate"]
        rows = (fit.model.data if newdata is None else as_frame(newdata, "newdata")).index
        return pd.DataFrame(
            means.to_numpy().reshape(len(rows), -1), rows, [f"P(Y = {level})" for level in levels]
        )
    return _by_row(simulated, Request(fit, **options), newdata, Estimates.of(width, probs, robust), summary)


def residuals(
    fit: Fit,
    newdata: Any = None,
    *,
    method: str = "posterior_predict",
    width: float = 0.95,
    summary: bool = True,
    probs: Any = None,
    robust: bool = False,
    **options: Unpack[Options],
) -> Any:
    """The same summary of each outcome less `posterior_predict`, or with that ``method``, `posterior_epred`.

    >>> bl.residuals(fit, method="posterior_epred")["Estimate"].abs().max() < 1
    np.True_
    """
    as_fit(fit).model.yes_no()
    methods = {"posterior_predict": _errors, "posterior_epred": _unexplained}
    quantity = methods[one_of("method", method, methods)]
    return _by_row(quantity, Request(fit, **options), newdata, Estimates.of(width, probs, robust), summary)


def _by_row(quantity: Quantity, request: Request, newdata: Any, estimates: Estimates, summary: bool) -> Any:
    if not summary:
        return np.moveaxis(whole_array(quantity, request, newdata), -1, 0)
    columns, prediction = estimates.columns, _on(quantity, request, newdata)
    work = quantity(prediction)
    values = prediction.stacked(lambda rows: estimates(work(rows)))
    values[prediction.rows.blank] = np.nan
    index = prediction.given.index
    if (levels := categories_of(request.fit)) is not None and quantity is expected:
        own = [index.get_level_values(place).repeat(len(levels)) for place in range(index.nlevels)]
        index = pd.MultiIndex.from_arrays(
            [*own, pd.CategoricalIndex(levels.take(np.tile(levels.codes, len(index))), name=CATEGORY)]
        )
    return pd.DataFrame(values.reshape(-1, len(columns)), index=index, columns=columns)


def _fitted_by_glm(fit: GlmFit, newdata: Any, width: float, is_linear: bool) -> pd.DataFrame:
    model, link = fit.model, fit.model.family.curve
    given = frame = model.data if newdata is None else as_frame(newdata, "newdata")
    columns = {name: take_column(given, name, "newdata") for name in model.settable}
    blank = np.any(
        [np.zeros(len(given), dtype=bool), *(column.isna().to_numpy() for column in columns.values())], axis=0
    )
    _warn_of_blanks(blank, [name for name, column in columns.items() if column.hasnans])
    if newdata is not None:
        frame = read_with_stand_ins(given, model, columns)
        warn_if_outside(model, frame)
    predictors = model.design.predictors(frame)
    table = fit.wald_table(
        predictors.matrix.T, 0.0 if predictors.offset is None else predictors.offset, given.index, width
    )
    if is_linear:
        return table.mask(np.broadcast_to(blank[:, None], table.shape))
    eta = table.to_numpy()
    values = link.probability(eta)
    values[:, 1] = eta[:, 1] * values[:, 0] * link.score(eta[:, 0], 1.0)
    trials = np.where(blank, np.nan, trials_in(model, given))
    return pd.DataFrame(values * trials[:, None], index=given.index, columns=table.columns)
