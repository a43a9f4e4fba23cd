"""bambi both ways, ArviZ, and brms's arguments."""

import inspect
import pickle
import tracemalloc

import arviz as az
import bambi
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats

import bayeslogit as bl
from bayeslogit.model.reporting import log_priors

OURS = {
    "transforms": ("y ~ scale(z) * relevel(f, 'b') + ns(x, 3) + I(k > 2) + offset(log(w))", "bernoulli"),
    "groups": ("s | trials(w) ~ x + h + group_mean(x, g) + (1 + f || g) + (1 | g:k)", "binomial"),
    "ordered": ("r ~ z * h + factor(k)", "cumulative"),
}


@pytest.mark.parametrize("name", OURS)
def test_bambi_predicts_what_we_do_from_our_draws(mixed, name):
    formula, family = OURS[name]
    fit = bl.brm(formula, mixed, family, seed=1, iter=1200, refresh=0)
    model, idata = bl.to_bambi(fit, draws=True)
    model.predict(idata, data=(few := mixed.head(40)).assign(trials=few.w))
    theirs = idata.posterior["p"].to_numpy()
    ours = bl.posterior_epred(fit, few.assign(w=1) if family == "binomial" else few)
    assert theirs.reshape(ours.shape) == pytest.approx(ours, abs=1e-5)


def test_bambis_interpret_reproduces_our_gap(fit):
    model, idata = bl.to_bambi(fit, draws=True)
    theirs = bambi.interpret.comparisons(model, idata, {"performance": [2, 4]}, average_by="all")
    ours = bl.headline(fit, "performance", 4, 2).table.loc["gap", "estimate"]
    assert getattr(theirs, "summary", theirs)["estimate"].item() == pytest.approx(ours, abs=1e-6)


def test_the_bambi_model_has_our_priors(mixed):
    fit = bl.brm("s | trials(w) ~ year * f", mixed.assign(year=2000 + mixed.z), bl.binomial(), seed=1)
    model, idata = bl.to_bambi(fit, draws=True)
    density = model.backend.model.compile_logp(mode="FAST_COMPILE")
    points = [{name: own.to_numpy()[0, draw] for name, own in idata.posterior.items()} for draw in range(5)]
    ours = log_priors(fit.model.design, fit.priors, fit.draws)[:5] + bl.log_lik(fit)[:5].sum(axis=1)
    assert np.diff([density(point) for point in points]) == pytest.approx(np.diff(ours), abs=1e-4)


THEIRS = {
    "first level": ("h ~ scale(z) * f + np.log(z) + C(k)", "bernoulli", {}),
    "counts": (
        "p(s, w) ~ z + f",
        "binomial",
        {"priors": {"Intercept": bambi.Prior("Normal", mu=1, sigma=0.05)}},
    ),
    "uncentred": ("h['v'] ~ z", "bernoulli", {"center_predictors": False, "link": "probit"}),
    "ordered": ("rank ~ x + f", "cumulative", {}),
}


@pytest.mark.filterwarnings("ignore:The intercept is omitted")
@pytest.mark.parametrize("name", THEIRS)
def test_a_bambi_model_has_the_same_density_here(mixed, name):
    formula, family, more = THEIRS[name]
    data = mixed.assign(f=pd.Categorical(mixed.f, list("cab")), rank=pd.Categorical(mixed.r, ordered=True))
    (model := bambi.Model(formula, data, family, **more)).build()
    fit, terms = bl.from_bambi(model, seed=1), model.parameters["p"]
    design = np.column_stack([term.data for term in terms.common_terms.values()])
    ones = np.column_stack([np.ones(len(data)), design - design.mean(axis=0) * model.center_predictors])
    density, found = model.backend.model.compile_logp(jacobian=False, mode="FAST_COMPILE"), []
    cuts = fit.model.design.cuts(fit.draws)
    for eta, cut in zip(bl.posterior_linpred(fit)[:5], cuts, strict=False):
        intercept, *slopes = np.linalg.lstsq(
            ones if not len(cut) else np.column_stack([ones[:, 0], design]), eta
        )[0]
        point = (
            {"threshold_ordered__": np.append(cut[:1], np.log(np.diff(cut)))}
            if len(cut)
            else {"Intercept": intercept}
        )
        for key, term in terms.common_terms.items():
            count = term.data.size // len(data)
            point[key], slopes = np.reshape(slopes[:count], [count] * bool(term.coords)), slopes[count:]
        found.append(density(point))
    ours = log_priors(fit.model.design, fit.priors, fit.draws)[:5] + bl.log_lik(fit)[:5].sum(axis=1)
    assert np.diff(found) == pytest.approx(np.diff(ours), abs=1e-4)


def test_bambis_groups_and_priors(mixed):
    spread = bambi.Prior("Normal", mu=0, sigma=bambi.Prior("Exponential", lam=2))
    priors = {"common": bambi.Prior("StudentT", nu=4, mu=0, sigma=2), "x|g": spread}
    model = bambi.Model("y ~ x + (x|g)", mixed, "bernoulli", priors)
    table = bl.prior_summary(bl.from_bambi(model, seed=1, refresh=0))
    half = model.parameters["p"].terms["1|g"].prior.args["sigma"].args["sigma"]
    assert table["prior"].tolist() == [
        *["student_t(4, 0, 2)"] * 2,
        f"normal(0, {half:.6g})",
        "exponential(2)",
    ]
    assert (
        bl.get_prior("y ~ x + (x || g)", mixed, prior=priors)["prior"].tolist()[::3]
        == table["prior"].tolist()[::3]
    )


def test_each_refuses_by_name_what_the_other_lacks(mixed):
    with pytest.raises(bl.BayesLogitError, match=r"mo\(\)"):
        bl.to_bambi(bl.brm("y ~ mo(k)", mixed, seed=1))
    for model, words in [
        (bambi.Model("x ~ z", mixed), "gaussian"),
        (bambi.Model("y ~ x", mixed, "bernoulli", {"x": bambi.Prior("Beta", alpha=2, beta=2)}), "Beta"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=words):
            bl.from_bambi(model)


def test_arviz_works_on_idata(fit, people):
    other = bl.update(fit, ". ~ 1")
    assert az.loo(fit.idata).elpd == pytest.approx(bl.loo(fit).elpd, abs=0.05)
    assert az.compare({"ours": fit.idata, "none": other.idata}).index[0] == "ours"
    tight = bl.update(fit, prior=bl.prior("normal(0, 0.2)"))
    loose, held = (az.psense_summary(one.idata).loc["b_factorperformance4", "prior"] for one in (fit, tight))
    assert loose < 0.1 < held
    az.plot_ppc_pava(fit.idata)
    az.plot_prior_posterior(fit.idata, var_names=["b_Intercept"])
    drawn = fit.idata["posterior_predictive"]["successes"]
    assert drawn.isel(row=[300, 2]).equals(drawn.load().isel(row=[300, 2]))
    assert drawn.mean().item() == pytest.approx(people.promoted.mean(), abs=0.01)


def test_idata_has_every_kind_of_fit_and_holds_no_rows_by_draws(mixed):
    data = mixed.assign(x=mixed.x.mask(mixed.index % 9 == 0))
    fit = bl.brm("r ~ x + (1 | g)", data, bl.cumulative(), missing="impute", imputations=3, seed=1, refresh=0)
    assert bl.with_labels(fit).idata  # so that imports aren't counted
    for one in (fit, bl.event(fit, at_most=1)):
        tracemalloc.start()
        tree = one.idata
        peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
        assert peak < 4000 * 600 * 8 / 4
        (values,) = tree["log_likelihood"].data_vars.values()
        assert values.to_numpy().reshape(4000, -1) == pytest.approx(bl.log_lik(one), abs=1e-5)
        assert (
            set(tree["prior"].data_vars) <= set(tree["posterior"].data_vars)
            and tree["prior"].to_dataset().load()
        )


def test_psislw_takes_the_log_likelihood_and_not_its_negative():
    log_lik = np.random.default_rng(0).normal(size=(1, 1000))
    weights = array_stats.psislw(log_lik)[0]
    assert weights.argmax() == log_lik.argmin()


def test_stans_arguments_change_nothing_and_thin_keeps_fewer(fit, people, tmp_path):
    stan = {"control": {"adapt_delta": 0.99}, "backend": "cmdstanr", "init": 0, "threads": 2, "silent": 2}
    same = bl.brm(fit.formula, people, seed=1, sample_prior="yes", save_pars={"all": True}, **stan)
    pd.testing.assert_frame_equal(bl.as_draws_df(same), bl.as_draws_df(fit))
    bl.save(bl.update(fit, thin=4, **stan), tmp_path / "thin.nc")
    thin = bl.as_draws_df(bl.load(tmp_path / "thin.nc"))
    assert thin["b_Intercept"].tolist() == bl.as_draws_df(fit)["b_Intercept"][::4].tolist()


def test_prior_draws(people):
    priors = bl.prior("normal(1, 2)", "Intercept") + bl.prior("uniform(0, 3)")
    draws = bl.prior_draws(bl.brm("promoted ~ customer_rate", people, prior=priors, seed=1))
    assert stats.kstest(draws["Intercept"], stats.norm(1, 2).cdf).pvalue > 0.001
    assert stats.kstest(draws["b"], stats.uniform(0, 3).cdf).pvalue > 0.001
    assert draws["Intercept"].to_numpy() == pytest.approx(
        draws["b_Intercept"] + people.customer_rate.mean() * draws["b"]
    )


def test_summaries_agree_with_their_draws(multilevel):
    few = multilevel.data.head(4)
    for find in [
        bl.fixef,
        lambda fit, **how: bl.ranef(fit, **how)["manager_id"],
        lambda fit, **how: bl.coef(fit, **how)["manager_id"],
        lambda fit, **how: bl.VarCorr(fit, **how)["manager_id"]["sd"],
        lambda fit, **how: bl.fitted(fit, few, scale="linear", **how),
        lambda fit, **how: bl.residuals(fit, few, method="posterior_epred", **how),
    ]:
        draws, table = (
            np.asarray(find(multilevel, summary=False)),
            find(multilevel, probs=[0.055, 0.9], robust=True),
        )
        expected = [
            np.median(draws, 0),
            stats.median_abs_deviation(draws, scale="normal"),
            *np.quantile(draws, [0.055, 0.9], 0),
        ]
        assert list(table) == ["Estimate", "Est.Error", "Q5.5", "Q90"]
        assert table.to_numpy() == pytest.approx(np.transpose(expected), abs=1e-5)
    chances = bl.posterior_epred(multilevel, few)
    assert bl.posterior_linpred(multilevel, few, transform=True) == pytest.approx(chances)
    errors = few["promoted"].to_numpy() - bl.posterior_predict(multilevel, few)
    assert bl.residuals(multilevel, few)["Estimate"].tolist() == pytest.approx(errors.mean(axis=0))


def test_waic_is_the_usual_formula(fit):
    logs = bl.log_lik(fit)
    assert bl.waic(fit).elpd_waic == pytest.approx(np.sum(np.log(np.exp(logs).mean(0)) - logs.var(0, ddof=1)))
    assert "elpd_waic" in bl.loo_compare(fit, bl.update(fit, ". ~ 1"), criterion="waic").table


def test_patterns_and_wide_terms(mixed):
    fit = bl.brm("y ~ f + (1 + x || g)", mixed, seed=1, refresh=0)
    every = bl.as_draws_df(fit)
    assert bl.gather_draws(fit, "b_f[bc]", regex=True)[".variable"].unique().tolist() == ["b_fb", "b_fc"]
    wide = bl.spread_draws(fit, "b_I.*", "r_.[g, term] | term", regex=True)
    assert wide.query("g == 3")[["Intercept", "x", "b_Intercept"]].to_numpy() == pytest.approx(
        every[["r_g[3,Intercept]", "r_g[3,x]", "b_Intercept"]].to_numpy()
    )
    assert (
        fit.plot().shape == (5, 2)
        and fit.plot("sd_", regex=True)[1, 1].lines[2].get_ydata()[0] == every["sd_g__x"][2000]
    )
    assert len(bl.kfold(bl.update(fit, ". ~ f"), group="f", folds="loo", K=2).shares) == 3


def test_a_check_along_x_sees_a_bend(mixed):
    data = mixed.assign(bent=mixed.y.mask(mixed.x < -1, 1))
    good, bad = (
        bl.pp_check(bl.brm(f"{y} ~ x", data, seed=1), "error_binned", prob=0.99, x="x") for y in ("y", "bent")
    )
    assert good.ok and not bad.ok
    assert good.table["observed"].tolist() == pytest.approx(
        data.groupby(pd.qcut(data.x, 10)).y.mean().tolist()
    )


def test_no_call_ends_in_a_bare_type_error(fit, people):
    for name in (name for name in bl.__all__ if inspect.isfunction(getattr(bl, name))):
        function = pickle.loads(pickle.dumps(getattr(bl, name)))
        if name not in ("expand_grid", "loo_compare"):
            with pytest.raises(bl.BayesLogitError):
                function(no_such_argument=1)
    for call, advice in [
        (lambda: bl.brm(fit.formula, people, priors=None), "Write prior="),
        (lambda: bl.fitted(fit, nsamples=10), "Write ndraws="),
        (lambda: bl.prior("normal(0, 1)", **{"class": "b"}), "Write class_="),
        (lambda: bl.headline(fit, "performance"), "starts with fit, variable, level, versus"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=advice):
            call()
