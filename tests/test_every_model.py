"""Every function that takes a fit, on every kind of model, without side effects."""

import inspect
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
    "weights": ("y | weights(w) ~ x * h + mo(k)", bl.bernoulli()),
    "slopes and nesting": ("y ~ x + h + group_mean(x, g) + (1 + h | g) + (1 | g:f)", bl.bernoulli()),
    "no centring": ("y ~ 0 + Intercept + bs(x, df = 3) + h", bl.bernoulli("cloglog")),
    "smooths": ("s | trials(w) ~ h + s(x, by = h, k = 5) + (1 | g)", bl.binomial()),
    "survey weights": ("y | survey_weights(z) ~ s(x, k = 5) + h + (1 | g)", bl.bernoulli()),
    "imputed": ("y ~ x * h + f", bl.bernoulli()),
    "an imputed event from a survey": ("r | survey_weights(z) ~ x + h", bl.cumulative()),
    "periods": ("y ~ x + h + period", bl.bernoulli("cloglog")),
    "an event": ("r ~ s(x) + h + mo(k) + (1 | g)", bl.cumulative("cloglog")),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_result_has_a_table_a_sentence_and_a_plot(mixed, name, tmp_path):
    (formula, family), data = MODELS[name], mixed.copy()
    if "imputed" in name:
        data = data.assign(x=data.x.mask(data.index % 7 == 0), h=data.h.mask(data.index % 11 == 0))
    elif name == "weights":
        data = (
            data.assign(x=data.x.round(), g=data.g % 3).groupby(list("yxhkfg")).size().reset_index(name="w")
        )
    elif name == "periods":
        data = bl.person_periods(data, "k", "y")
    given, gaps = data.copy(), {"missing": "impute", "imputations": 3} if "imputed" in name else {}
    fit = bl.brm(formula, data, family, **gaps, seed=1, iter=1000, refresh=0)
    fit = bl.event(fit, at_least=2) if "event" in name else fit
    fit = bl.with_labels(fit, outcome="an offer", variables={"x": "skill"}, levels={"h": {"u": "juniors"}})
    bl.pp_check(fit).plot()  # lets pyplot pick its backend
    before = (
        dict(matplotlib.rcParams),
        list(warnings.filters),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )
    results = [
        fit.diagnostics,
        bl.prior_predictive(formula, data.dropna(), family=family),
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
        bl.predict_count(fit, data, by="f", force=True, periods=2 if name == "periods" else None),
        *([bl.retention(fit, "h", force=True)] if name == "periods" else []),
        bl.crossover(fit, "x"),
        bl.classification(fit),
        bl.avg_comparisons(fit, force=True),
        bl.explain_gap(fit, "h", "v", "u", force=True, ndraws=200),
        bl.reasons(fit, data.head(5), force=True),
        bl.gains(fit),
        bl.model_table(fit, fit, scale="points", force=True),
        *([bl.model_table(fit)] if family.link == "logit" else []),
        bl.report(fit, "h", "v", "u", x="x"),
    ]
    assert "earlier fit" in set(
        bl.get_prior(formula, data.dropna(), family, bl.prior_from_fit(fit.basis))["source"]
    )
    # The outcome also depends on columns that these models lack, so mend may well add a term.
    results.append(bl.headline(bl.mend(fit, refresh=0), "h", "v", "u"))
    for result in results:
        assert len(result.table) and str(result).endswith(".") and "nan" not in str(result).split()
        assert isinstance(result.plot(), Axes) and result._repr_html_()
        matplotlib.pyplot.close("all")
        result.save(tmp_path / "result.tex")
    assert "an offer" in results[-1].text and "juniors" in results[-1].text and "skill" in results[-1].text
    assert before == (
        dict(matplotlib.rcParams),
        list(warnings.filters),
        random.getstate(),
        np.random.get_state()[1].tolist(),
    )
    pd.testing.assert_frame_equal(data, given)


ON_ORDERED = {
    "add_epred_draws": lambda fit: bl.add_epred_draws(fit.data.head(2), fit),
    "add_linpred_draws": lambda fit: bl.add_linpred_draws(fit.data.head(2), fit),
    "add_predicted_draws": lambda fit: bl.add_predicted_draws(fit.data.head(2), fit),
    "event": lambda fit: bl.event(fit, 2),
    "gather_draws": lambda fit: bl.gather_draws(fit, "b_Intercept[k]"),
    "hypothesis": lambda fit: bl.hypothesis(fit, "Intercept[2] > Intercept[1]"),
    "kfold": lambda fit: bl.kfold(fit, 2),
    "plot_probability": lambda fit: bl.plot_probability(fit, "x", compare="h"),
    "prior_sensitivity": lambda fit: bl.prior_sensitivity(fit, scales=[2]),
    "save": lambda fit: bl.save(fit, "fit.nc"),
    "spread_draws": lambda fit: bl.spread_draws(fit, "b_Intercept[k]"),
}
NEEDS_AN_EVENT = {
    "avg_comparisons": (),
    "bayes_R2": (),
    "explain_gap": ("h", "u", "v"),
    "gains": (),
    "residuals": (),
    "reasons": ({"x": 0, "h": "u", "f": "a", "g": 1},),
    "calibration": (),
    "classification": (),
    "crossover": ("x",),
    "factor_swings": (),
    "group_rates": ("g",),
    "headline": ("h", "u", "v"),
    "impact_ratio": ("h",),
    "plot_gap": ("h", "u", "v"),
    "predict_count": (),
    "report": ("h", "u", "v"),
    "retention": (),
}


def test_every_function_of_a_fit_takes_an_ordered_one_or_points_to_event(mixed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = bl.brm("r ~ x + h + f + (1 | g)", mixed, bl.cumulative(), seed=1, refresh=0)
    functions = [name for name in bl.__all__ if inspect.isfunction(getattr(bl, name))]
    takers = [name for name in functions if "fit" in inspect.signature(getattr(bl, name)).parameters]
    assert {*NEEDS_AN_EVENT, *ON_ORDERED} < set(takers)
    for name in takers:
        function = getattr(bl, name)
        if name in NEEDS_AN_EVENT:
            with pytest.raises(bl.BayesLogitError, match=r"event\(fit, at_least=3\)"):
                function(fit, *NEEDS_AN_EVENT[name], **{"favourable": 3} if name == "impact_ratio" else {})
        else:
            assert "nan" not in str(ON_ORDERED.get(name, function)(fit)).split()
