"""Imputation, pooling, and gaps in new data. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from benchmarks import records


def imputed(formula, data, **settings):
    return bl.brm(formula, data, missing="impute", seed=1, refresh=0, **settings)


def versions(fit):
    return [fit.model.completed(version).data for version in range(fit.model.rows.imputed.count)]


@pytest.fixture(scope="module")
def gappy(mixed):
    rng = np.random.default_rng(0)
    return mixed.assign(x=mixed.x.mask(rng.random(600) < 0.3), f=mixed.f.mask(rng.random(600) < 0.2, " "))


@pytest.fixture(scope="module")
def pooled(gappy):
    return imputed("y ~ x + f + h", gappy)


def test_it_finds_the_truth_where_dropping_rows_does_not():
    people = records.workforce(rng := np.random.default_rng(0), 8000)
    gone = rng.random((2, 8000)) < np.where((people.gender == "Woman") & people.y, 0.5, 0.1)
    data, formula = (
        people.assign(x=people.x.mask(gone[0]), site=people.site.mask(gone[1])),
        "y ~ gender * x + site",
    )
    whole, found = bl.fixef(bl.brm(formula, people, seed=1)), bl.fixef(imputed(formula, data, imputations=10))
    with pytest.warns(bl.BayesLogitWarning, match="Dropped"):
        dropped = bl.fixef(bl.brm(formula, data, seed=1))
    assert (abs(found - whole)["Estimate"] < 2 * found["Est.Error"]).all()
    assert abs(dropped - whole).loc["genderWoman", "Estimate"] > 8 * dropped.loc["genderWoman", "Est.Error"]


def test_a_curve_is_not_flattened():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-2, 2, 3000)})
    data = data.assign(y=rng.random(3000) < bl.plogis(data.x**2 - 1), x=data.x.mask(rng.random(3000) < 0.5))
    row = bl.fixef(imputed("y ~ x + I(x^2)", data, imputations=10)).loc["IxE2"]
    assert abs(row["Estimate"] - 1) < 3 * row["Est.Error"] < 0.25


def test_an_interaction_among_predictors_invents_no_gap():
    """Women are rated lower in one department, where most ratings are missing. Only the rating counts."""
    rng, n = np.random.default_rng(0), 12_000
    data = pd.DataFrame({"woman": rng.random(n) < 0.5, "sales": rng.random(n) < 0.5})
    x = rng.normal(size=n) - 1.5 * (data.woman & data.sales)
    data = data.assign(
        y=rng.random(n) < bl.plogis(x), x=x.mask(rng.random(n) < np.where(data.sales, 0.6, 0.05))
    )
    row = bl.fixef(imputed("y ~ woman + sales + x", data, imputations=5)).loc["womanTRUE"]
    assert abs(row["Estimate"]) < 3 * row["Est.Error"] < 0.16


def test_pooling_follows_rubins_rules(pooled):
    frames = versions(pooled)
    fits = [bl.fixef(bl.glm("y ~ x + f + h", frame)) for frame in frames]
    means, errors = (np.array([fit[name] for fit in fits]) for name in ("Estimate", "Est.Error"))
    within, total = (errors**2).mean(axis=0), (errors**2).mean(axis=0) + means.var(axis=0)
    for fit in (pooled, bl.brm_multiple("y ~ x + f + h", frames, seed=1)):
        table = bl.summary(fit).fixed
        assert (abs(table["Estimate"] - means.mean(axis=0)) < 0.15 * total**0.5).all()
        assert table["Est.Error"].tolist() == pytest.approx(total**0.5, rel=0.06)
        assert table["Imputed"].tolist() == pytest.approx(1 - (within / total) ** 0.5, abs=0.03)
        assert fit.diagnostics.ok and len(fit.draws) == 4000 and "in 20 data sets" in str(fit)


def test_data_sets_that_disagree_are_no_failure_to_converge(mixed):
    fit = bl.brm_multiple("y ~ x", [mixed, mixed.assign(x=-mixed.x)], seed=1)
    assert fit.diagnostics.ok and bl.summary(fit).fixed.loc["x", "Imputed"] > 0.8


def test_each_draw_goes_with_its_own_data_set(pooled):
    found, turn = bl.posterior_epred(pooled), np.arange(4000) % 1000 % 20
    averages = bl.average_epred_draws(pooled, at={"h": "u"}, by="f")[".epred"].to_numpy().reshape(3, -1)
    for version, frame in list(enumerate(versions(pooled)))[::7]:
        assert found[turn == version] == pytest.approx(bl.posterior_epred(pooled, frame)[turn == version])
        chances = bl.posterior_epred(pooled, frame.assign(h="u"))[turn == version]
        assert averages[1, turn == version] == pytest.approx(chances[:, frame.f == "b"].mean(axis=1))


def test_raw_rates_use_no_imputed_value(pooled, gappy):
    found, known = bl.impact_ratio(pooled, "f", favourable=1), gappy.query("f != ' '").groupby("f").y
    assert found.table["n"].tolist() == known.size().tolist()
    assert found.table["raw_rate"].tolist() == pytest.approx(known.mean().tolist())
    assert "were imputed" in str(found) and pooled.data.x.isna().equals(gappy.x.isna())


def test_a_persons_or_a_teams_own_value_is_imputed_once():
    rng = np.random.default_rng(0)
    staff = pd.DataFrame(
        {"x": rng.normal(size=300), "team": np.arange(300) // 10, "months": rng.integers(2, 9, 300)}
    )
    staff = staff.assign(left=rng.random(300) < 0.4, site=np.array(["N", "S", "E"])[staff.team % 3])
    gaps = staff.assign(
        x=staff.x.mask(staff.index % 4 == 0), site=staff.site.mask((staff.index % 5 == 0) | (staff.team == 0))
    )
    fit = imputed(
        "left ~ x + site + (1 | team)", bl.person_periods(gaps, "months", "left"), imputations=3, iter=1000
    )
    for frame in versions(fit):
        assert frame.groupby(level=0).x.nunique().max() == frame.groupby("team").site.nunique().max() == 1
        assert (frame.site == staff.site.loc[frame.index]).loc[10:].all()
    assert len({frame.x.iloc[0] for frame in versions(fit)}) > 1


def test_imputations_follow_the_other_predictors_and_the_group():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"z": rng.normal(size=1000), "g": np.arange(1000) // 20, "y": rng.random(1000) < 0.4})
    x = np.exp(data.z + rng.normal(size=50)[data.g] + rng.normal(0, 0.5, 1000))
    fit = imputed(
        "y ~ log(x) + z + (1 | g)", data.assign(x=x.mask(data.index % 3 == 0)), imputations=3, iter=1000
    )
    for frame in versions(fit):
        # Two independent values for one row correlate at 0.89; without the group it would be 0.44.
        assert np.corrcoef(np.log(frame.x[::3]), np.log(x[::3]))[0, 1] > 0.8
        assert frame.x.isin(x[data.index % 3 > 0]).all()


def test_a_gap_in_new_data_widens_the_interval(pooled, gappy):
    new = pd.DataFrame({"x": [0, np.nan], "f": "a", "h": "u"})
    found = bl.fitted(pooled, new)
    by_hand = bl.posterior_epred(pooled, gappy.dropna().assign(f="a", h="u"))
    assert found["Est.Error"][1] > 3 * found["Est.Error"][0]
    assert found.iloc[1, :2].tolist() == pytest.approx([by_hand.mean(), by_hand.std()], abs=0.04)


def test_one_blank_cell_gives_one_blank_row(fit, people):
    new = people.head(40).assign(performance=lambda d: d.performance.mask(d.index == 3))
    blank = (new.index == 3).tolist()
    for call in [
        lambda: bl.fitted(fit, new)["Estimate"],
        lambda: bl.predict(fit, new)["Estimate"],
        lambda: bl.posterior_predict(fit, new)[0],
        lambda: bl.log_lik(fit, new)[0],
        lambda: bl.mean_qi(bl.add_epred_draws(new, fit), ".epred")[".lower"],
        lambda: bl.fitted(bl.glm(fit.formula, people), new)["Estimate"],
    ]:
        with pytest.warns(
            bl.BayesLogitWarning, match="NaN for 1 row of newdata with a missing performance"
        ) as caught:
            assert np.isnan(call()).tolist() == blank
        assert len(caught) == 1
    for ask in [
        lambda rows: bl.headline(fit, "customer_rate", 4, 3, newdata=rows),
        lambda rows: bl.classification(fit, 0.3, newdata=rows),
        lambda rows: bl.predict_count(fit, rows),
    ]:
        assert "leaves out 1 row with a missing performance" in str(found := ask(new))
        assert found.table["estimate"].tolist() == pytest.approx(
            ask(new.dropna()).table["estimate"].tolist(), rel=0.02
        )


def test_a_pooled_fit_is_saved_reused_and_updated(pooled, gappy, tmp_path):
    bl.save(pooled, path := tmp_path / "fit.nc")
    for other in (bl.load(path), imputed("y ~ x + f + h", gappy, file=path)):
        assert str(other) == str(pooled)
        pd.testing.assert_frame_equal(bl.fitted(other), bl.fitted(pooled))
        pd.testing.assert_frame_equal(bl.fitted(other, gappy.head(9)), bl.fitted(pooled, gappy.head(9)))
    smaller = bl.update(bl.load(path), ". ~ . - f", imputations=4)
    assert f"Imputed: {gappy.x.isna().sum()} rows (x: {gappy.x.isna().sum()}), in 4 data sets" in str(smaller)


def test_held_out_outcomes_have_no_say_in_the_imputations():
    """Imputed from the outcome, a mostly missing predictor would seem to foretell it."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    data = pd.DataFrame(
        {"y": rng.random(400) < bl.plogis(3 * x), "x": np.where(np.arange(400) < 200, np.nan, x)}
    )
    fit = imputed("y ~ x", data)
    for pooled in (fit, bl.brm_multiple("y ~ x", versions(fit), seed=1)):
        for found in (bl.kfold(pooled, 2), bl.loo(pooled, max_refits=0)):
            assert found.pointwise[:200].mean() == pytest.approx(np.log(0.5), abs=0.03)


def test_bad_input(mixed, gappy):
    for call, message in [
        (lambda: imputed("y ~ x + z", mixed.assign(z=np.nan)), "'z' is missing in every row"),
        (lambda: imputed("y ~ z", mixed.assign(z=mixed.z.head(3))), "too few to impute"),
        (lambda: imputed("y | weights(w) ~ x", gappy), "one person in each incomplete row"),
        (lambda: imputed("y ~ x", gappy, imputations=1), "imputations must be"),
        (lambda: bl.brm("y ~ x", gappy, missing="mean"), "missing must be one of"),
        (lambda: bl.brm("y ~ x", [mixed, mixed]), "brm_multiple"),
        (lambda: bl.brm_multiple("y ~ x", mixed), "list of imputed data sets"),
        (lambda: bl.brm_multiple("y ~ x", [mixed, mixed.drop(columns="z")]), "columns.*'z'"),
        (lambda: bl.brm_multiple("y ~ x", [mixed, mixed.head(9)]), "its rows"),
        (lambda: bl.brm_multiple("y ~ x", [mixed, mixed[::-1]]), "in one order"),
        (lambda: bl.brm_multiple("y ~ f", [mixed, mixed.replace({"f": {"c": "d"}})]), "levels of 'f'"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            call()
