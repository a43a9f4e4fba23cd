import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.model.thin_plate import at_values, learn_spline
from benchmarks.claims import flip
from tests.references import DATA


def test_the_wiggles_have_mgcvs_prior_covariance():
    theirs = pd.read_csv(DATA / "mgcv_basis.csv").to_numpy()
    x, theirs = theirs[:, 0], theirs[:, 1:]
    line, *ours = at_values(learn_spline(x, np.ones(len(x)), 7, "x"), x).T
    assert line == pytest.approx((x - x.mean()) / x.std())
    theirs = theirs - np.outer(line, line @ theirs / len(x))
    np.testing.assert_allclose(np.transpose(ours) @ ours, theirs @ theirs.T, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_the_basis_ignores_units_order_and_counting(seed):
    rng = np.random.default_rng(seed)
    x, people = rng.lognormal(size=(size := int(rng.integers(20, 600)))), rng.integers(1, 4, size)
    counted = at_values(learn_spline(x, people.astype(float), 8, "x"), x)
    rows = rng.permutation(2019 + 1000 * x.repeat(people))
    np.testing.assert_allclose(
        at_values(learn_spline(rows, np.ones(len(rows)), 8, "x"), 2019 + 1000 * x), counted, atol=1e-5
    )


@pytest.fixture(scope="module")
def curved():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.uniform(22, 62, 2000), "g": rng.choice(["m", "w"], 2000)})
    data["y"] = flip(rng, np.where(data.g == "w", 1.2 * np.sin((data.age - 22) / 6), 0))
    return bl.brm("y ~ g + s(age, by = g)", data, seed=1, refresh=0)


def test_each_level_gets_its_own_curve_under_brms_names(curved):
    assert bl.fixef(curved).index.tolist() == ["Intercept", "gw", "sage:gm_1", "sage:gw_1"]
    assert {"bs_sage:gw_1", "sds_sagegw_1", "s_sagegw_1[8]"} < set(bl.as_draws_df(curved))
    straight, bent = bl.summary(curved).splines["Estimate"]
    assert bent > 3 * straight
    for age in (31, 50):
        _, lower, upper = bl.headline(curved, "g", "w", "m", at={"age": age}).table.loc["gap"]
        assert lower < bl.plogis(1.2 * np.sin((age - 22) / 6)) - 0.5 < upper < lower + 0.25
    assert "average over age" in bl.odds_ratios(curved).loc["gw", "note"]


def test_the_basis_is_frozen_and_straight_beyond_the_data(curved, tmp_path):
    bl.save(curved, tmp_path / "fit.nc")
    rows = curved.data.head(3)
    np.testing.assert_allclose(
        bl.posterior_epred(bl.load(tmp_path / "fit.nc"), rows), bl.posterior_epred(curved)[:, :3]
    )
    with pytest.warns(bl.BayesLogitWarning, match="extrapolation"):
        beyond = bl.posterior_linpred(curved, {"age": [70, 80, 90], "g": "w"})
    assert np.abs(np.diff(beyond, 2)).max() < 1e-9


def test_a_stated_prior_reaches_the_smooth(mixed):
    stiff = bl.prior("normal(0, 0.001)", "sds", "s(x)")
    assert bl.get_prior("y ~ s(x) + s(z)", mixed, prior=stiff)["source"].tolist()[-2:] == ["user", "default"]
    smooth, line = (
        bl.brm(*model, seed=1) for model in [("y ~ s(x)", mixed, "bernoulli", stiff), ("y ~ x", mixed)]
    )
    assert (bl.fitted(smooth)["Estimate"] - bl.fitted(line)["Estimate"]).abs().max() < 0.005


@pytest.mark.parametrize(
    ("right", "named"),
    [
        ("s(x, z)", "one number"),
        ('s(x, bs = "cr")', "thin-plate"),
        ("s(x, k = 2)", "from 3 to 50"),
        ("s(k, k = 6)", "Lower k to 4"),
        ("s(x, by = z)", r"by = factor\(z\)"),
        ("s(x, by = id)", "looks like an id"),
        ("s(x) * f", r"g \+ s\(x, by = g\)"),
        ("(s(x) | g)", "can't vary by group"),
        ("s(f)", "should hold numbers"),
        ("s(typo)", "typing error"),
        ("s(x) + s(x, k = 5) + s(x, by = x)", "by takes a factor"),
    ],
)
def test_what_is_not_a_smooth_is_refused(mixed, right, named):
    data = mixed.assign(id=mixed.index, typo=mixed.z.mask(mixed.index == 0, 1e9))
    with pytest.raises(bl.BayesLogitError, match=named):
        bl.get_prior(f"y ~ {right}", data)


def test_a_report_names_no_curve_of_a_small_level(mixed):
    data = mixed.assign(site=mixed.h.mask(mixed.index < 3, "Tinyville"))
    fit = bl.brm("y ~ f + site + s(x, by = site, k = 4)", data, seed=1, refresh=0)
    assert "Tinyville" not in bl.report(fit, "f", "b", "a").html


def test_curves_without_their_factor_give_no_gap_to_report(curved):
    with pytest.raises(bl.BayesLogitError, match=r"mend\(fit\)"):
        bl.headline(bl.update(curved, ". ~ . - g", refresh=0), "g", "w", "m")


def test_a_curve_that_an_outlier_and_a_prior_flatten_is_refused():
    rng = np.random.default_rng(0)
    age = np.r_[999, rng.integers(20, 66, 1499)]
    data = {"age": age, "y": flip(rng, 1.2 * np.sin((np.minimum(age, 65) - 20) / 6) - 1)}
    fit = bl.brm("y ~ s(age)", data, prior=bl.prior("normal(0, 2.5)", "sds"), seed=1, refresh=0)
    with pytest.raises(bl.BayesLogitError, match=r"With s\(log\(age"):
        bl.headline(fit, "age", 30, 48)
