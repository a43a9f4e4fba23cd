"""Every function that takes a fit, on every kind of model, without side effects."""

import random
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes

import bayeslogit as bl

MODELS = {
    "trials": ("s | trials(w) ~ x + h + (1 | g)", bl.binomial("probit")),
    "weights": ("y | weights(w / 2) ~ x * h + mo(k)", bl.bernoulli()),
    "slopes and nesting": ("y ~ x + h + group_mean(x, g) + (1 + h | g) + (1 | g:f)", bl.bernoulli()),
    "no centring": ("y ~ 0 + Intercept + bs(x, df = 3) + h", bl.bernoulli("cloglog")),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_result_has_a_table_a_sentence_and_a_plot(mixed, name):
    (formula, family), data = MODELS[name], mixed.copy()
    fit = bl.brm(formula, data, family, seed=1, refresh=0)
    bl.pp_check(fit).plot()  # lets pyplot pick its backend
    before = (
        dict(matplotlib.rcParams),
        list(warnings.filters),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )
    results = [
        fit.diagnostics,
        bl.prior_predictive(formula, data, family=family),
        bl.pp_check(fit, "stat"),
        bl.pp_check(fit, "bars_grouped", group=data["g"]),
        bl.pp_check(fit, "error_binned"),
        bl.calibration(fit, data),
        bl.check(fit),
        bl.loo(fit),
        bl.kfold(fit, 2),
        bl.prior_sensitivity(fit, scales=[2]),
        bl.hypothesis(fit, "hv > 0"),
        bl.conditional_effects(fit, "x:h"),
        bl.headline(fit, "h", "v", "u"),
        bl.headline(fit, "x", 1, 0, by="h"),
        bl.factor_swings(fit),
        bl.impact_ratio(fit, "h", favourable=True),
        bl.predict_count(fit, data, by="f"),
        bl.crossover(fit, "x"),
        bl.classification(fit),
        bl.report(fit, "h", "v", "u", x="x"),
    ]
    # The outcome also depends on columns that these models lack, so mend may well add a term.
    results.append(bl.headline(bl.mend(fit, refresh=0), "h", "v", "u"))
    for result in results:
        assert len(result.table) and str(result).endswith(".") and "nan" not in str(result).split()
        assert isinstance(result.plot(), Axes) and result._repr_html_()
        matplotlib.pyplot.close("all")
    assert before == (
        dict(matplotlib.rcParams),
        list(warnings.filters),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )
    pd.testing.assert_frame_equal(data, mixed)
