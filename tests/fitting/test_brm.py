import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import bayeslogit as bl


def test_summary_follows_brms(multilevel):
    text = str(multilevel)
    for part in (
        "Family: bernoulli",
        "Success: promoted = 1",
        "~manager_id (Number of levels: 80)",
        "sd(Intercept)",
        "l-95% CI",
        "Bulk_ESS",
        "draws = 4000",
    ):
        assert part in text
    assert "<table" in multilevel._repr_html_()


def test_tables_match_the_draws(mixed):
    fit = bl.brm("y ~ x + (1 + x | g)", mixed, seed=1)
    draws = bl.as_draws_df(fit)

    def by_hand(values):
        return pytest.approx([values.mean(), values.std(), *values.quantile([0.025, 0.975])], abs=1e-6)

    assert bl.fixef(fit).loc["x"].tolist() == by_hand(draws["b_x"])
    assert bl.ranef(fit)["g"].loc[(7, "x")].tolist() == by_hand(draws["r_g[7,x]"])
    assert bl.coef(fit)["g"].loc[(7, "x")].tolist() == by_hand(draws["r_g[7,x]"] + draws["b_x"])
    assert bl.VarCorr(fit)["g"]["cor"].loc[("Intercept", "x")].tolist() == by_hand(
        draws["cor_g__Intercept__x"]
    )
    assert draws.loc[1000, [".chain", ".iteration", ".draw"]].tolist() == [2, 1, 1001]


def test_idata_works_with_arviz(multilevel):
    import arviz as az

    table = az.summary(multilevel.idata, var_names=["b_tenure", "r_manager_id"], round_to="none")
    assert table.loc["b_tenure", "mean"] == pytest.approx(bl.fixef(multilevel).loc["tenure", "Estimate"])
    assert len(table) == 81 and az.plot_trace(multilevel.idata, var_names=["b_tenure"]) is not None


def test_update_keeps_priors_and_checks_its_rows(mixed):
    fit = bl.brm("y ~ x + factor(k)", mixed, prior=bl.prior("normal(0, 0.7)"), seed=1)
    with pytest.raises(bl.BayesLogitError, match="newdata="):
        bl.update(fit, ". ~ . + z")
    with pytest.warns(bl.BayesLogitWarning) as caught:
        wider = bl.update(fit, ". ~ . + z", mixed.assign(z=mixed.z.mask(mixed.index < 5)))
    assert "600 before and 595 now" in str(caught[-1].message)
    assert bl.prior_summary(wider)["prior"].iloc[-1] == "normal(0, 0.7)"
    assert bl.fixef(bl.update(fit, "y ~ k")).index.tolist() == ["Intercept", "k"]
    assert (
        bl.prior_summary(bl.update(fit, prior=bl.prior("normal(0, 2)")))["prior"].iloc[-1] == "normal(0, 2)"
    )


def test_an_unseeded_fit_records_its_seed(mixed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("secrets.randbits", lambda _: 12345)
        fit = bl.brm("y ~ x", mixed, chains=3, iter=1500, warmup=300)
    assert fit.seed == 12345 and len(bl.as_draws_df(fit)) == 3600
    pd.testing.assert_frame_equal(bl.as_draws_df(fit), bl.as_draws_df(bl.update(fit)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"iter": 10**9}, "limit"),
        ({"warmup": 2000}, "warm-up"),
        ({"engine": "stan"}, "one of"),
        ({"chains": 0}, "from 1"),
    ],
)
def test_bad_settings_are_refused(mixed, arguments, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.brm("y ~ x", mixed, **arguments)


def test_glm_gives_the_known_churn_values():
    fit = bl.glm("churned ~ tenure", bl.datasets.churn())
    assert fit.table.iloc[:, :2].to_numpy().ravel() == pytest.approx(
        [1.71988, 0.28971, -0.08459, 0.01018], abs=1e-5
    )
    assert [fit.null_deviance, fit.deviance, fit.aic] == pytest.approx([389.69, 288.15, 292.15], abs=0.005)
    assert bl.fitted(fit, {"tenure": [1, 12, 36, 60]})["Estimate"].tolist() == pytest.approx(
        [0.83689, 0.66926, 0.20995, 0.03372], abs=1e-5
    )
    assert "CI2.5" in bl.fixef(fit) and "ci_lower" in bl.odds_ratios(fit)


@pytest.mark.parametrize("link", ["Logit", "Probit", "CLogLog"])
def test_glm_agrees_with_statsmodels(mixed, link):
    ours = bl.glm("s | trials(w) ~ h + x + offset(z / 10)", mixed, bl.binomial(link.lower()))
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    theirs = smf.glm("s + I(w - s) ~ h + x", mixed, family=family, offset=mixed.z / 10).fit(tol=1e-12)
    assert ours.table.to_numpy() == pytest.approx(
        np.column_stack([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues]), rel=1e-4
    )
    assert [ours.deviance, ours.null_deviance, ours.aic] == pytest.approx(
        [theirs.deviance, theirs.null_deviance, theirs.aic]
    )


def test_glm_points_to_brm_under_separation(mixed):
    with pytest.raises(bl.BayesLogitError, match=r"separation.*brm\(\)"):
        bl.glm("y ~ x", mixed.assign(y=mixed.x > 0))
