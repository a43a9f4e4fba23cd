"""Maximum likelihood, as R's ``glm(..., family = binomial)`` reports it."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, xlogy

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.binomial import BERNOULLI
from bayeslogit.families.family import Family
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import as_fit
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.newton import find_mode
from bayeslogit.inference.parameters import Parameters
from bayeslogit.model.building import build_model
from bayeslogit.model.centring import Centring
from bayeslogit.model.columns import Column
from bayeslogit.model.identifiability import collinear_columns, separating_columns
from bayeslogit.model.linear import Predictors
from bayeslogit.model.model import Model
from bayeslogit.model.parts.fixed import Fixed
from bayeslogit.model.rows import Reading
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.matching import Assignment
from bayeslogit.results import html_block, html_table
from bayeslogit.work import one_blas_thread


@dataclass(frozen=True, eq=False, repr=False)
class GlmFit:
    """A result of `glm`, with ``table``, ``null_deviance``, ``deviance``, ``aic`` and their degrees of
    freedom.
    """

    model: Model
    coefficients: Floats
    root: Floats  # of the covariance of the coefficients
    null_deviance: float
    deviance: float
    aic: float
    df_null: int
    df_residual: int

    @property
    def table(self) -> pd.DataFrame:
        """Estimate, Std. Error, z value and Pr(>|z|)."""
        errors = np.linalg.norm(self.root, axis=1)
        z = self.coefficients / errors
        columns = {
            "Estimate": self.coefficients,
            "Std. Error": errors,
            "z value": z,
            "Pr(>|z|)": 2 * ndtr(-np.abs(z)),
        }
        return pd.DataFrame(columns, index=[column.name for column in self.model.design.columns])

    def wald_table(self, contrasts: Floats, offset: Any, index: Any, width: float) -> pd.DataFrame:
        """Estimates, standard errors and confidence intervals of weighted sums of the coefficients."""
        columns = [name.replace("Q", "CI") for name in Estimates.of(width).columns]
        centre, error = contrasts @ self.coefficients + offset, np.linalg.norm(contrasts @ self.root, axis=1)
        margin = ndtri((1 + width) / 2) * error
        return pd.DataFrame(
            np.column_stack([centre, error, centre - margin, centre + margin]), index=index, columns=columns
        )

    def _lines(self) -> tuple[str, str]:
        model = self.model
        return (
            f"Maximum likelihood, {model.family.link} link\nFormula: {model.formula.text}\n"
            f"Success: {model.yes_no().definition}",
            f"    Null deviance: {self.null_deviance:.2f} on {self.df_null} degrees of freedom\n"
            f"Residual deviance: {self.deviance:.2f} on {self.df_residual} degrees of freedom\n"
            f"AIC: {self.aic:.2f}",
        )

    def __repr__(self) -> str:
        above, below = self._lines()
        return f"{above}\n\n{self.table.to_string(float_format=lambda value: f'{value:.6g}')}\n\n{below}"

    def _repr_html_(self) -> str:
        above, below = map(escape, self._lines())
        return html_block(f"<pre>{above}</pre>{html_table(self.table, None)}<pre>{below}</pre>")


def require_plain(summary: bool, probs: Any, robust: bool) -> None:
    """Refuse what needs draws."""
    if not summary or probs is not None or robust:
        raise BayesLogitError("glm() has no draws, so it takes width= and no summary=, probs= or robust=.")


def model_of(fit: Any) -> Model:
    """The model of a result of `glm` or of `brm`."""
    return (fit if isinstance(fit, GlmFit) else as_fit(fit)).model


def glm(formula: str, data: Any, family: Family = BERNOULLI, success: Any = None) -> GlmFit:
    """Fit by maximum likelihood. `fixef`, `odds_ratios` and `fitted` take the result.

    >>> round(bl.glm("promoted ~ customer_rate", people).aic, 1)
    432.5
    """
    model = build_model(formula, data, family, success, how=Reading(person=None))
    if model.family.has_thresholds:
        raise BayesLogitError("glm() has no cumulative(). Use brm() for an ordered outcome.")
    if model.formula.is_survey:
        raise BayesLogitError("glm() has no survey_weights(). Use brm(), whose intervals allow for them.")
    if (
        special := [*model.formula.special, *(term[0] for term in model.formula.stepped)]
    ) or model.design.groups:
        lacking = f"{special[0].value}()" if special else "group terms"
        raise BayesLogitError(f"glm() has no {lacking}. Use brm() for this formula.")
    predictors, response, columns = model.predictors, model.response, model.design.columns
    centring, names = model.centring(), np.array([column.name for column in columns])
    centred = centring.centre(predictors.matrix.copy())
    if (collinear := collinear_columns(centred[:, response.people > 0])).any():
        raise BayesLogitError(
            f"There is exact collinearity among {listed(names[collinear])}. Remove one, or use brm()."
        )
    if (separating := separating_columns(centred, response)).any():
        raise BayesLogitError(
            f"There is separation: {listed(names[separating])} can predict some outcomes perfectly, so no "
            "maximum-likelihood estimate exists. Use brm(), whose priors keep the answer finite."
        )
    del centred
    with one_blas_thread():
        coefficients, root, best = _maximise(model, columns, predictors, centring)
        ones = Predictors(
            np.full((1, len(predictors)), float(model.formula.intercept)), predictors.offset, ()
        )
        null = _maximise(model, columns[:1], ones, None)[2]
    coefficients, root = centring.reported(coefficients[None])[0], centring.reported(root.T).T
    rate = response.successes / np.maximum(response.trials, 1)
    saturated = float(
        (xlogy(response.events, rate) + xlogy(response.people - response.events, 1 - rate)).sum()
    )
    rows = int((response.people > 0).sum())
    aic = 2 * len(names) - 2 * (best + response.weights @ response.log_arrangements)
    return GlmFit(
        model,
        coefficients,
        root,
        2 * (saturated - null),
        2 * (saturated - best),
        float(aic),
        rows - model.formula.intercept,
        rows - len(names),
    )


def _maximise(
    model: Model, columns: tuple[Column, ...], predictors: Predictors, centring: Centring | None
) -> tuple[Floats, Floats, float]:
    parts = (Fixed(columns),)
    flat = Parameters(parts, [Assignment(target, Distribution("flat")) for target in model.targets])
    likelihood = Likelihood(parts, predictors, model.response, model.family, centring)
    mode = find_mode(likelihood, flat, flat.start(), tolerance=1e-14)
    if not mode.converged:
        raise BayesLogitError(
            "The likelihood has no clear maximum; predictors may be nearly collinear. Use brm()."
        )
    return mode.free.copy(), mode.root, mode.log_density
