"""Bayesian logistic regression with the workflow of brms and tidybayes."""

import inspect as _inspect

from bayeslogit import datasets
from bayeslogit.arguments import naming_bad_arguments as _naming_bad_arguments
from bayeslogit.checks.calibration import calibration
from bayeslogit.checks.loo import kfold, loo
from bayeslogit.checks.loo_compare import loo_compare
from bayeslogit.checks.overall import check
from bayeslogit.checks.pp_check import pp_check
from bayeslogit.checks.prior_baseline import prior_baseline
from bayeslogit.checks.prior_predictive import prior_predictive
from bayeslogit.checks.r_squared import bayes_R2
from bayeslogit.checks.sensitivity import prior_sensitivity
from bayeslogit.checks.waic import waic
from bayeslogit.claims.mend import mend
from bayeslogit.data.frames import expand_grid, factor, scale
from bayeslogit.errors import BayesLogitError, BayesLogitWarning
from bayeslogit.families.binomial import bernoulli, binomial
from bayeslogit.families.cumulative import cumulative
from bayeslogit.fitting.brm import brm, get_prior, prior_summary
from bayeslogit.fitting.carrying import prior_from_fit
from bayeslogit.fitting.coefficients import VarCorr, coef, fixef, nobs, ranef, summary
from bayeslogit.fitting.event import event
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.from_bambi import from_bambi
from bayeslogit.fitting.glm import glm
from bayeslogit.fitting.labelling import with_labels
from bayeslogit.fitting.multiple import brm_multiple
from bayeslogit.fitting.storage import load, save
from bayeslogit.fitting.to_bambi import to_bambi
from bayeslogit.fitting.update import update
from bayeslogit.model.periods import person_periods
from bayeslogit.predictions.posterior import (
    fitted,
    log_lik,
    posterior_epred,
    posterior_linpred,
    posterior_predict,
    predict,
    residuals,
)
from bayeslogit.present.classification import classification
from bayeslogit.present.comparisons import avg_comparisons
from bayeslogit.present.conditional_effects import conditional_effects
from bayeslogit.present.counts import predict_count
from bayeslogit.present.crossover import crossover
from bayeslogit.present.equity import impact_ratio
from bayeslogit.present.explanation import explain_gap
from bayeslogit.present.gains import gains
from bayeslogit.present.group_rates import group_rates
from bayeslogit.present.headline import Headline, headline, plot_gap
from bayeslogit.present.hypothesis import hypothesis
from bayeslogit.present.model_table import model_table
from bayeslogit.present.odds_ratios import odds_ratios, plot_odds_ratios
from bayeslogit.present.probability import plot_probability
from bayeslogit.present.reasons import reasons
from bayeslogit.present.report import report
from bayeslogit.present.retention import retention
from bayeslogit.present.swings import factor_swings
from bayeslogit.priors.elicitation import prior_from_odds_ratio, prior_from_rate
from bayeslogit.priors.stated import Prior, prior
from bayeslogit.scales import apply_odds_ratio, odds, plogis, qlogis
from bayeslogit.tidy.averages import average_epred_draws
from bayeslogit.tidy.comparisons import compare_levels
from bayeslogit.tidy.draws import (
    add_epred_draws,
    add_linpred_draws,
    add_predicted_draws,
    as_draws_df,
    gather_draws,
    posterior_summary,
    prior_draws,
    spread_draws,
)
from bayeslogit.tidy.intervals import mean_qi, median_hdi, median_qi

__version__ = "0.1.0"

__all__ = [
    "BayesLogitError",
    "BayesLogitWarning",
    "Fit",
    "Headline",
    "Prior",
    "VarCorr",
    "add_epred_draws",
    "add_linpred_draws",
    "add_predicted_draws",
    "apply_odds_ratio",
    "as_draws_df",
    "average_epred_draws",
    "avg_comparisons",
    "bayes_R2",
    "bernoulli",
    "binomial",
    "brm",
    "brm_multiple",
    "calibration",
    "check",
    "classification",
    "coef",
    "compare_levels",
    "conditional_effects",
    "crossover",
    "cumulative",
    "datasets",
    "event",
    "expand_grid",
    "explain_gap",
    "factor",
    "factor_swings",
    "fitted",
    "fixef",
    "from_bambi",
    "gains",
    "gather_draws",
    "get_prior",
    "glm",
    "group_rates",
    "headline",
    "hypothesis",
    "impact_ratio",
    "kfold",
    "load",
    "log_lik",
    "loo",
    "loo_compare",
    "mean_qi",
    "median_hdi",
    "median_qi",
    "mend",
    "model_table",
    "nobs",
    "odds",
    "odds_ratios",
    "person_periods",
    "plogis",
    "plot_gap",
    "plot_odds_ratios",
    "plot_probability",
    "posterior_epred",
    "posterior_linpred",
    "posterior_predict",
    "posterior_summary",
    "pp_check",
    "predict",
    "predict_count",
    "prior",
    "prior_baseline",
    "prior_draws",
    "prior_from_fit",
    "prior_from_odds_ratio",
    "prior_from_rate",
    "prior_predictive",
    "prior_sensitivity",
    "prior_summary",
    "qlogis",
    "ranef",
    "reasons",
    "report",
    "residuals",
    "retention",
    "save",
    "scale",
    "spread_draws",
    "summary",
    "to_bambi",
    "update",
    "waic",
    "with_labels",
]

globals().update(
    {name: _naming_bad_arguments(globals()[name]) for name in __all__ if _inspect.isfunction(globals()[name])}
)
