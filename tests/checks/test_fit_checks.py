import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.checks.residuals import Pattern, residuals_of
from benchmarks.check_rates import check_fails, tier_gap
from tests.references import reference_fit


def test_bars_match_posterior_predict(fit):
    found, counts = bl.pp_check(fit, labels=("No", "Yes")), bl.posterior_predict(fit).sum(axis=1)
    assert found.table.set_index("outcome").loc["Yes"].tolist() == [
        113,
        *np.quantile(counts, [0.5, 0.05, 0.95]),
        True,
    ]
    assert [text.get_text() for text in found.plot().get_legend().get_texts()] == [
        "Observed count",
        "Predicted median",
        "Predicted 90% interval",
    ]


@pytest.mark.parametrize("kind", ["bars_grouped", "stat_grouped"])
def test_a_group_outside_the_model_can_fail(fit, people, kind):
    assert bl.pp_check(fit, kind, group="performance").ok
    assert not bl.pp_check(fit, kind, group=people["sales"] > 600).ok
    with pytest.raises(bl.BayesLogitError, match="350 rows"):
        bl.pp_check(fit, kind, group=people["sales"].head(9))


def test_an_outside_series_loses_the_dropped_rows():
    raw = bl.datasets.salespeople()
    with pytest.warns(bl.BayesLogitWarning, match="Dropped 1 row"):
        fit = bl.brm("promoted ~ customer_rate", raw, seed=1)
    table = bl.pp_check(fit, "stat_grouped", group=raw["performance"]).table
    assert table["observed"].tolist() == pytest.approx(
        raw.dropna().groupby("performance")["promoted"].mean().tolist()
    )


def test_counts_that_vary_too_much_fail():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"n": 50, "x": rng.normal(size=60), "row": range(60)})
    data["y"] = rng.binomial(50, bl.plogis(rng.normal(0, 0.7, 60)))
    fit = bl.brm("y | trials(n) ~ x", data, bl.binomial(), seed=1)
    assert not bl.pp_check(fit, "stat", stat="sd").ok and "one level for each row" in str(bl.check(fit))
    assert bl.check(bl.update(fit, ". ~ . + (1 | row)", data)).ok


def test_calibration_sees_a_shift_in_new_data(multilevel, workforce):
    assert bl.calibration(multilevel).ok and bl.pp_check(multilevel, "error_binned").ok
    rng = np.random.default_rng(0)
    same, shifted = (
        workforce.assign(promoted=rng.random(1200) < bl.plogis(bl.qlogis(workforce.true_probability) + shift))
        for shift in (0, 1)
    )
    assert bl.calibration(multilevel, same).ok and not bl.calibration(multilevel, shifted).ok
    table = bl.calibration(multilevel, shifted).table
    assert table["people"] @ table["observed"] == pytest.approx(shifted["promoted"].sum())


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ f", "y ~ 1 + (1 | g)"])
def test_tied_predictions_are_not_miscalibrated(mixed, formula):
    assert bl.calibration(bl.brm(formula, mixed, seed=1)).ok


@pytest.mark.slow
def test_check_fails_few_correct_models_and_most_wrong_ones():
    assert sum(check_fails("correct", seed) for seed in range(40)) <= 3
    for case in ("omits a curve, 0.4 x²", "omits an interaction of 1.5 in one cell"):
        assert sum(check_fails(case, seed) for seed in range(10)) >= 9


@pytest.mark.slow
def test_gap_intervals_cover_the_truth():
    assert sum(tier_gap(seed) == "covers" for seed in range(20)) >= 16


def test_check_names_separation_and_an_outlier(mixed):
    assert "separation: x" in str(bl.check(reference_fit("separation")))
    typo = mixed.assign(x=mixed.x.mask(mixed.index == mixed.y.idxmin(), 40))
    assert f"position {mixed.y.idxmin()} " in str(bl.check(bl.brm("y ~ x", typo, seed=1)))


def test_conditional_effects_follow_brms(multilevel, workforce):
    table = bl.conditional_effects(multilevel)["gender"]
    grid = bl.expand_grid(gender=["Man", "Woman"], performance=[1], tenure=[workforce["tenure"].mean()])
    medians = np.median(bl.posterior_epred(multilevel, grid, re_formula="NA"), axis=0)
    assert table["estimate"].tolist() == pytest.approx(medians, abs=1e-5)


def test_conditional_effects_hold_mo_at_its_rounded_median(people):
    fit = bl.brm("promoted ~ scale(customer_rate) + mo(performance)", people, seed=1)
    curve = bl.conditional_effects(fit, "customer_rate").table
    held = {"customer_rate": curve["customer_rate"], "performance": round(people["performance"].median())}
    assert curve["estimate"].tolist() == pytest.approx(
        np.median(bl.posterior_epred(fit, held), axis=0), abs=1e-5
    )


def test_a_rare_level_with_no_events_is_not_a_failure():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"site": np.repeat(list("ABCD"), [300, 185, 10, 5]), "x": rng.normal(size=500)})
    data["y"] = (rng.random(500) < bl.plogis(-2 + 0.5 * data.x)) & (data.site < "C")
    assert bl.check(bl.brm("y ~ site + x", data, seed=1)).ok
    assert "separation: siteB" in str(
        bl.check(bl.brm("y ~ site + x", data.assign(y=data.y & (data.site == "A")), seed=1))
    )


def test_check_lists_every_failure():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(4000, 10)), columns=list("abcdefghij"))
    data["y"] = rng.random(4000) < bl.plogis(0.4 * (data**2 - 1).sum(axis=1))
    verdict = bl.check(bl.brm("y ~ .", data, seed=1, iter=1000, refresh=0))
    assert len(verdict.failures) >= 10 and str(verdict).splitlines()[1:] == verdict.failures


@pytest.mark.parametrize(
    ("missing", "advice"),
    [(lambda d: 0.9 * d.x * (d.h == "v"), "h:x"), (lambda d: 0.3 * d.x * (d.z - 5), "x:z")],
)
def test_check_finds_interactions_with_numbers(mixed, missing, advice):
    data = mixed.assign(y=np.random.default_rng(0).random(600) < bl.plogis(missing(mixed)))
    fit = bl.brm("y ~ h + x + z", data, seed=1)
    assert [text.endswith(f"Try {advice}.") for text in bl.check(fit).failures] == [True]
    assert bl.check(bl.update(fit, f". ~ . + {advice}")).ok


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_the_score_test_agrees_with_statsmodels(link):
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=3000), "h": rng.integers(2, size=3000)})
    data["y"] = (rng.random(3000) < bl.plogis(0.7 * data.x + 0.2 * data.x**2 + data.h)).astype(int)
    extra = np.array([data.x**2, data.x * data.h])
    family = sm.families.Binomial(getattr(sm.families.links, link.title())())
    theirs = (
        sm.GLM(data.y, sm.add_constant(data[["x", "h"]]), family)
        .fit()
        .score_test(exog_extra=extra.T, observed=False)
    )
    ours = residuals_of(bl.brm("y ~ x + h", data, bl.bernoulli(link), seed=1)).test(Pattern(extra))
    assert ours == pytest.approx((theirs[0].item(), 2), rel=0.03)


def test_the_ends_of_a_correct_spline_are_not_called_outliers():
    failures = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=500)
        fit = bl.brm("y ~ bs(x, df = 5)", {"x": x, "y": rng.random(500) < bl.plogis(x)}, seed=seed, iter=1000)
        failures += not bl.check(fit).table.set_index("check").loc["influential rows", "ok"]
    assert failures <= 1
