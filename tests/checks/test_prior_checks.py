import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl

FORMULA = "promoted ~ scale(customer_rate) + factor(performance)"
SANE = [bl.prior("normal(0, 1.5)", "Intercept"), bl.prior("normal(0, 1)")]


def test_baseline_matches_the_normal_distribution():
    found = bl.prior_baseline(SANE)
    assert found.table.iloc[0]["below_5"] == pytest.approx(stats.norm.cdf(bl.qlogis(0.05), 0, 1.5), abs=0.001)
    assert found.table.iloc[0]["Q75"] == pytest.approx(bl.plogis(stats.norm.ppf(0.75, 0, 1.5)), abs=0.001)
    assert "average predictors" in str(found)
    legend = bl.prior_baseline({"sane": SANE, "wide": "normal(0, 10)"}).plot().get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["sane", "wide"]


def test_prior_predictive_names_the_term_at_fault(people, workforce):
    assert bl.prior_predictive(FORMULA, people, SANE).ok
    assert bl.prior_predictive(
        FORMULA, people, [bl.prior("normal(0, 10)", "Intercept"), SANE[1]]
    ).culprits == ("Intercept",)
    found = bl.prior_predictive("promoted ~ salary + gender + (1 | manager_id)", workforce, SANE)
    assert not found.ok and "normal(0, 1) on salary" in str(found)
    assert any("manager" in quantity for quantity, _ in found.table.index)


def test_prior_predictive_never_looks_at_the_outcome(people):
    table = bl.prior_predictive(FORMULA, people, SANE).table
    pd.testing.assert_frame_equal(
        table, bl.prior_predictive(FORMULA, people.drop(columns="promoted"), SANE).table
    )
    assert np.log(table.loc[("performance: 4 vs 1", "odds ratio"), ".upper"]) == pytest.approx(1.96, abs=0.2)


def test_sensitivity_sees_a_conclusion_change(fit):
    assert bl.prior_sensitivity(fit, "performance", 4, 2).ok
    found = bl.prior_sensitivity(fit, "performance", 4, 2, priors={"sceptic": bl.prior("normal(0, 0.05)")})
    assert not found.ok and "from above zero to unsettled under “sceptic”" in str(found)
    assert found.table.loc[0, "estimate"] == pytest.approx(
        bl.headline(fit, "performance", 4, 2).table.loc["gap", "estimate"]
    )
