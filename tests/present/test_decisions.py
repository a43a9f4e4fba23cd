import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl


def averaged(fit, data, **settings):
    return bl.posterior_epred(fit, data.assign(**settings)).mean(axis=1)


def interval(draws):
    return pytest.approx([draws.mean(), *np.quantile(draws, [0.025, 0.975])])


def test_swings(fit, people):
    low, high = people["customer_rate"].quantile([0.1, 0.9])
    rating = averaged(fit, people, customer_rate=high) - averaged(fit, people, customer_rate=low)
    tier = averaged(fit, people, performance=4) - averaged(fit, people, performance=1)
    found = bl.factor_swings(fit)
    assert found.table.loc["customer_rate", ["low", "high"]].tolist() == pytest.approx([low, high])
    assert found.table.loc["customer_rate", ["estimate", ".lower", ".upper"]].tolist() == interval(rating)
    assert found.table.loc["performance", "p_above_next"] == pytest.approx(np.mean(abs(tier) > abs(rating)))
    assert (
        "don't settle whether" in found.clause
        and found.clause in bl.headline(fit, "performance", 4, 2, swings=True).text
    )


def test_impact_ratio_for_an_outcome_that_nobody_wants(workforce):
    staff = workforce.assign(gender=workforce["gender"].mask(workforce.index < 3, "Undisclosed"))
    fit = bl.brm("left ~ gender + tenure", staff, seed=1)
    found = bl.impact_ratio(fit, "gender", favourable=0)
    stayed = (1 - staff["left"]).groupby(staff["gender"]).agg(["sum", "size", "mean"]).drop("Undisclosed")
    other = stayed["mean"].idxmin()
    row = found.table.loc[other]
    assert found.reference == stayed["mean"].idxmax() and row["raw_ratio"] == pytest.approx(
        stayed["mean"].min() / stayed["mean"].max()
    )
    assert row["raw_rate.lower"] == pytest.approx(
        stats.beta.ppf(0.025, row["favourable"] + 0.5, row["n"] - row["favourable"] + 0.5), abs=0.002
    )
    gap = averaged(fit, staff, gender=found.reference) - averaged(fit, staff, gender=other)
    # With nobody withheld, the adjusted figures come from the fit's own draws.
    row = bl.impact_ratio(fit, "gender", favourable=0, min_n=3).table.loc[other]
    assert row[["adjusted_gap", "adjusted_gap.lower", "adjusted_gap.upper"]].tolist() == interval(gap)
    assert (
        "Undisclosed" not in str(found) + found._repr_html_()
        and "withheld" in str(found)
        and "not a legal verdict" in str(found)
    )


def test_four_fifths_is_about_raw_rates():
    fit = bl.brm(
        "y | trials(n) ~ g", {"g": ["a", "b"], "y": [500, 400], "n": [1000, 1000]}, bl.binomial(), seed=1
    )
    assert bl.impact_ratio(fit, "g", favourable=True).table.loc["b", "p_below_four_fifths"] == pytest.approx(
        0.5, abs=0.03
    )


def test_group_rates(multilevel, workforce):
    found, sizes = bl.group_rates(multilevel, "manager_id"), workforce.groupby("manager_id").size()
    rates = pd.DataFrame(bl.posterior_epred(multilevel).T).groupby(workforce["manager_id"]).mean()[sizes >= 5]
    assert set(found.table.index) == set(rates.index) and found.withheld == (sizes < 5).sum() > 0
    top = found.table.iloc[0]
    assert top[["pooled", ".lower", ".upper"]].tolist() == interval(rates.loc[top.name])
    assert top["raw"] == workforce.loc[workforce["manager_id"] == top.name, "promoted"].mean()
    assert top["rank.upper"] == rates.rank(ascending=False).loc[top.name].quantile(
        0.975, interpolation="nearest"
    )


def test_predict_count(multilevel, workforce):
    table, outcomes = (
        bl.predict_count(multilevel, workforce, by="department").table,
        bl.posterior_predict(multilevel, workforce),
    )
    assert table.set_index("department").loc["Sales", ["estimate", ".lower", ".upper"]].tolist() == interval(
        outcomes[:, workforce["department"] == "Sales"].sum(axis=1)
    )


def test_crossover():
    fit = bl.brm("churned ~ tenure", bl.datasets.churn(), seed=1)
    draws = bl.as_draws_df(fit)
    exact = (bl.qlogis(0.3) - draws["b_Intercept"]) / draws["b_tenure"]
    found = bl.crossover(fit, "tenure", 0.3)
    assert found.table.iloc[0, :3].tolist() == pytest.approx(
        exact.quantile([0.5, 0.025, 0.975]).tolist(), abs=0.05
    )
    assert "falls past 30%" in str(found) and "does not pass 99%" in str(bl.crossover(fit, "tenure", 0.99))


def test_a_curve_can_cross_twice(mixed):
    data = mixed.assign(y=np.random.default_rng(0).random(600) < bl.plogis(2 * mixed.x**2 - 2))
    table = bl.crossover(bl.brm("y ~ poly(x, 2)", data, seed=1), "x").table
    assert table["direction"].tolist() == ["falls", "rises"] and table["estimate"].tolist() == pytest.approx(
        [-1, 1], abs=0.15
    )


def test_classification_on_new_data(fit, people):
    chance, happened = bl.posterior_epred(fit).mean(axis=0), people["promoted"].to_numpy() == 1
    found, flagged = bl.classification(fit, costs=(1, 3), newdata=people), chance >= 0.25
    auc = (
        stats.mannwhitneyu(chance[happened], chance[~happened]).statistic / happened.sum() / (~happened).sum()
    )
    expected = [
        flagged[happened].mean(),
        1 - flagged[~happened].mean(),
        happened[flagged].mean(),
        (flagged == happened).mean(),
        237 / 350,
        auc,
        np.mean((chance - happened) ** 2),
    ]
    assert found.table["estimate"].tolist() == pytest.approx(expected, abs=1e-4)
    assert np.array_equal(found.confusion, pd.crosstab(happened, flagged))


def test_classification_is_out_of_sample_by_default(multilevel, workforce, people):
    brier = np.mean((1 - np.exp(bl.loo(multilevel).pointwise)) ** 2)
    assert bl.classification(multilevel, seed=3).table.loc["brier", "estimate"] == pytest.approx(brier)
    assert brier > bl.classification(multilevel, newdata=workforce).table.loc["brier", "estimate"]
    tiers = bl.brm("promoted ~ factor(performance)", people, seed=1)
    assert bl.classification(tiers).table.loc["auc", "estimate"] == pytest.approx(0.658, abs=0.01)
