import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayeslogit as bl


@pytest.fixture
def long():
    rows = [
        (site, tier, draw, 10 * rank + (rank + 1) * draw + 100 * (site == "S"))
        for site in "NS"
        for rank, tier in enumerate("abc")
        for draw in (1, 2, 3)
    ]
    return pd.DataFrame(rows, columns=["site", "tier", ".draw", "v"]).assign(
        **{".row": np.repeat(range(1, 7), 3)}
    )


def test_mean_qi_builds_the_expected_frame(long):
    expected = pd.DataFrame(
        {
            "site": ["N"],
            "tier": "b",
            ".row": 2,
            "v": 14.0,
            ".lower": 13.0,
            ".upper": 15.0,
            ".width": 0.5,
            ".point": "mean",
            ".interval": "qi",
        }
    )
    shuffled = long.sample(frac=1, random_state=0).query("site == 'N' and tier == 'b'")
    pd.testing.assert_frame_equal(bl.mean_qi(shuffled, "v", width=0.5), expected)
    assert (
        bl.median_qi(long, "v", by=["site", "tier"], width=[0.5, 0.9])[".width"].tolist()
        == [0.5] * 6 + [0.9] * 6
    )


def test_hdi_is_the_shortest_interval():
    values = pd.DataFrame({"v": -np.log1p(-np.linspace(0, 0.9999, 5000))})
    assert bl.median_hdi(values, "v", width=0.9).loc[0, ["v", ".lower", ".upper"]].tolist() == pytest.approx(
        [np.log(2), 0, np.log(10)], abs=0.01
    )


def test_pooling_rows_is_an_error(long):
    with pytest.raises(bl.BayesLogitError, match="by=.*average_epred_draws"):
        bl.mean_qi(long, "v", by="tier")


@pytest.mark.parametrize(
    ("comparison", "ordered", "expected"),
    [
        ("pairwise", True, {"b - a": 12, "c - a": 24, "c - b": 12}),
        ("default", False, {"b - a": 12, "c - a": 24, "c - b": 12}),
        ("default", True, {"b - a": 12, "c - b": 12}),
        ("control", False, {"b - a": 12, "c - a": 24}),
        ([("a", "c")], False, {"a - c": -24}),
    ],
)
@pytest.mark.parametrize("columns", [slice(None), slice(-1)])
def test_compare_levels(long, comparison, ordered, expected, columns):
    draws = (
        long.assign(tier=bl.factor(long.tier, ordered=ordered))
        .sample(frac=1, random_state=1)
        .iloc[:, columns]
    )
    found = bl.mean_qi(bl.compare_levels(draws, "v", "tier", comparison), "v")
    assert {(row.site, row.tier): row.v for row in found.itertuples()} == {
        (site, name): gap for site in "NS" for name, gap in expected.items()
    }


def test_ratios_are_draw_by_draw(long):
    assert bl.compare_levels(long.query("site == 'N'"), "v", "tier", [("b", "a")], fun="/")["v"].tolist() == [
        12,
        7,
        16 / 3,
    ]


def test_rows_that_differ_in_a_second_predictor_have_no_partner(fit):
    draws = bl.add_epred_draws({"customer_rate": [2, 4], "performance": [1, 4]}, fit)
    for frame, by in [
        (draws, "performance"),
        (draws.assign(tier=draws.performance * 10), "tier"),
        (draws.rename(columns={"customer_rate": "rating"}), "performance"),
    ]:
        with pytest.raises(bl.BayesLogitError, match="no partner"):
            bl.compare_levels(frame, ".epred", by)


def test_labels_added_later_do_not_break_pairs(fit):
    draws = bl.add_epred_draws(bl.expand_grid(customer_rate=[2, 4], performance=[1, 4]), fit)
    wide = bl.posterior_epred(fit, bl.expand_grid(customer_rate=[2, 4], performance=[1, 4]))
    labelled = draws.assign(
        name=draws.performance.map({1: "low", 4: "high"}), points=100 * draws[".epred"]
    ).sort_values(".epred")
    assert bl.compare_levels(labelled, ".epred", "performance")[".epred"].to_numpy() == pytest.approx(
        (wide[:, 1::2] - wide[:, ::2]).T.ravel()
    )


def test_spread_and_gather(multilevel):
    wide = bl.as_draws_df(multilevel)
    spread = bl.spread_draws(multilevel, "b_tenure", "r_manager_id[manager, term]").query("manager == 'M07'")
    assert spread["r_manager_id"].tolist() == wide["r_manager_id[M07,Intercept]"].tolist()
    assert spread["b_tenure"].tolist() == wide["b_tenure"].tolist()
    gathered = bl.mean_qi(bl.gather_draws(multilevel, "b_tenure", "sd_manager_id__Intercept"), ".value")
    assert gathered[".value"].tolist() == pytest.approx(wide[gathered[".variable"]].mean().tolist())


def test_odds_ratios_use_raw_units_and_say_where_they_hold(mixed):
    fit = bl.brm("y ~ scale(z) + x * h + poly(w, 2)", mixed, seed=1)
    table, draws = bl.odds_ratios(fit, baseline=0.3, per={"z": 2}), bl.as_draws_df(fit)
    ratio = np.exp(np.quantile(draws["b_scalez"] * 2 / mixed.z.std(), [0.5, 0.025, 0.975]))
    assert table.loc["scalez", ["odds_ratio", ".lower", ".upper"]].tolist() == pytest.approx(ratio)
    assert table.loc["scalez", "points"] == pytest.approx(
        100 * (0.3 * ratio[0] / (0.7 + 0.3 * ratio[0]) - 0.3)
    )
    assert "only where h is u" in table.loc["x", "note"] and np.isnan(table.loc["x:hv", "probability"])
    assert table.loc[["polyw21", "polyw22"], "odds_ratio"].isna().all()
    with pytest.raises(bl.BayesLogitError, match="probit"):
        bl.odds_ratios(bl.update(fit, family=bl.bernoulli("probit")))


def test_hypothesis_follows_brms(mixed):
    fit = bl.brm("y ~ x * h", mixed, seed=1)
    draws = bl.as_draws_df(fit)
    one, two = bl.hypothesis(fit, ["x + x:hv > 0.8", "exp(hv) = 1"]).table.to_dict("records")
    difference = draws["b_x"] + draws["b_x:hv"] - 0.8
    assert [one["Estimate"], one["CI.Lower"], one["Post.Prob"]] == pytest.approx(
        [difference.mean(), difference.quantile(0.05), (difference > 0).mean()]
    )
    assert two["CI.Upper"] == pytest.approx((np.exp(draws["b_hv"]) - 1).quantile(0.975))


@given(
    st.lists(
        st.sampled_from(
            [
                "Intercept",
                "b_Intercept",
                "0",
                "9e999",
                "exp(",
                "log(",
                "__import__(",
                "`",
                "'",
                *"()+-*/^<>=:,.[",
            ]
        )
    ).map("".join)
)
def test_any_hypothesis_is_weighed_or_raises_our_error(fit, text):
    for claim in (text, f"Intercept + {text} > 0"):
        try:
            assert np.isfinite(bl.hypothesis(fit, claim).table["Estimate"]).all()
        except bl.BayesLogitError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("add", "array", "column"),
    [
        (bl.add_linpred_draws, bl.posterior_linpred, ".linpred"),
        (bl.add_predicted_draws, bl.posterior_predict, ".prediction"),
    ],
)
def test_long_draws_are_the_arrays_row_after_row(fit, people, add, array, column):
    assert np.array_equal(add(people.head(3), fit)[column], array(fit, people.head(3)).T.ravel())


def test_the_forest_plot_shows_the_odds_ratios(fit):
    points = bl.plot_odds_ratios(fit).lines[0].get_xdata()
    assert list(points) == pytest.approx(bl.odds_ratios(fit)["odds_ratio"].tolist())
