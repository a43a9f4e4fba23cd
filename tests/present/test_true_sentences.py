"""Sentences and charts that were once false on ordinary data. All data are simulated."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayeslogit as bl
from bayeslogit.estimands.selection import chance_below_four_fifths
from bayeslogit.present.wording import decimals_to_add_up, side_by_side
from benchmarks.claims import WOMEN, flip, staff

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")


def note_of(ax):
    return " ".join(ax.texts[-1].get_text().split())


def selections(**groups):
    rows = [(name, chosen, size) for name, (chosen, size) in groups.items()]
    return bl.brm(
        "y | trials(n) ~ group", pd.DataFrame(rows, columns=["group", "y", "n"]), bl.binomial(), seed=1
    )


@pytest.fixture(scope="module")
def deals():
    rng = np.random.default_rng(0)
    deal = np.exp(rng.normal(9, 1.5, 1500))
    return bl.brm("y ~ log(deal)", {"deal": deal, "y": flip(rng, -0.8 * (np.log(deal) - 8))}, seed=1)


@pytest.mark.parametrize("chance", [0.05, 0.5, 0.8])
def test_a_crossing_under_log(deals, chance):
    draws = bl.as_draws_df(deals)
    exact = np.exp((bl.qlogis(chance) - draws["b_Intercept"]) / draws["b_logdeal"]).quantile(
        [0.5, 0.025, 0.975]
    )
    assert bl.crossover(deals, "deal", chance).table.iloc[0, :3].tolist() == pytest.approx(
        exact.tolist(), rel=0.005
    )


def test_the_line_is_the_models_at_every_person(deals):
    ax = bl.plot_probability(deals, "deal", min_n=1)
    assert np.interp(deals.data["deal"], *ax.lines[0].get_data()) == pytest.approx(
        bl.fitted(deals)["Estimate"].to_numpy(), abs=0.001
    )
    assert ax.get_xscale() == "log"


def test_a_jump_is_drawn_and_crossed_where_it_is(mixed):
    fit = bl.brm(
        "y ~ I(z > 4.321)",
        mixed.assign(y=flip(np.random.default_rng(0), 4.0 * (mixed.z > 4.321) - 2)),
        seed=1,
    )
    assert bl.crossover(fit, "z").table.iloc[0, :3].tolist() == pytest.approx([4.321] * 3, abs=1e-4)


def test_a_line_fades_where_four_people_are():
    rng = np.random.default_rng(0)
    tenure = np.r_[rng.uniform(0, 10, 400), 31, 34, 36, 40]
    ax = bl.plot_probability(
        bl.brm("y ~ tenure", {"tenure": tenure, "y": flip(rng, 0.15 * tenure - 2)}, seed=1), "tenure", min_n=1
    )
    solid = (
        ax.transData.inverted()
        .transform_path(ax.patches[0].get_clip_path().get_fully_transformed_path())
        .vertices[:4, 0]
    )
    assert ax.lines[0].get_alpha() < 0.5 and "fade where few people are" in note_of(ax)
    assert [solid.min(), solid.max()] == pytest.approx(np.sort(tenure)[[4, -5]])


def test_noise_does_not_matter_most():
    first, covered = 0, 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        data = staff(rng, 1500).assign(site=rng.choice([f"S{i}" for i in range(30)], 1500))
        fit = bl.brm(
            "y ~ site + x", data.assign(y=flip(rng, -1 + 0.25 * data.x)), seed=1, iter=1200, refresh=0
        )
        table = bl.factor_swings(fit, force=True).table
        first, covered = first + (table.index[0] == "site"), covered + (table.loc["site", ".lower"] < 0)
    assert first <= 1 and covered >= 7


def test_swings_find_a_middle_level_and_a_u_shape():
    rng = np.random.default_rng(0)
    data = staff(rng, 3000).assign(dept=rng.integers(1, 6, 3000), age=rng.normal(42, 9, 3000).round())
    log_odds = -2.5 + 2 * (data.dept == 3) + 0.8 * ((data.age - 42) / 9) ** 2 + 0.2 * data.x
    fit = bl.brm("y ~ factor(dept) + poly(age, 2) + x", data.assign(y=flip(rng, log_odds)), seed=1)
    table = bl.factor_swings(fit).table
    assert table.index.tolist() == ["dept", "age", "x"] and table.loc["dept", "high"] == 3
    low, high = table.loc["age", ["low", "high"]]
    assert abs(low - 42) <= 2 and table.loc["age", "estimate"] == pytest.approx(
        bl.headline(fit, "age", high, low).draws[""].mean()
    )


@pytest.fixture(scope="module")
def on_leave():
    """People on leave have no rating and are seldom promoted. One whole group has none."""
    rng = np.random.default_rng(0)
    data = staff(rng, 1500).assign(team=rng.integers(8, size=1500))
    data.loc[:39, "gender"] = "Undisclosed"
    away = rng.random(1500) < data.gender.map({"Woman": 0.3, "Man": 0.02, "Undisclosed": 1})
    data = data.assign(y=flip(rng, np.where(away, -4, -1 + 0.5 * data.x)), x=data.x.mask(away))
    return data, bl.brm("y ~ gender + x + (1 | team)", data, seed=1, refresh=0)


def test_raw_rates_count_everybody(on_leave, tmp_path):
    data, fit = on_leave
    bl.save(fit, tmp_path / "fit.nc")
    for one, wanted in (
        (bl.load(tmp_path / "fit.nc"), data.y),
        (bl.update(fit, ". ~ gender", success=False), ~data.y),
    ):
        table = bl.impact_ratio(one, "gender", favourable=one.model.outcome.success).table
        assert table["raw_rate"].to_dict() == pytest.approx(wanted.groupby(data.gender).mean().to_dict())
        assert table["adjusted_rate"].isna().to_dict() == {"Man": False, "Woman": False, "Undisclosed": True}
    assert bl.group_rates(fit, "team").table["raw"].to_dict() == pytest.approx(
        data.groupby("team").y.mean().to_dict()
    )


def test_every_sentence_and_chart_says_whom_it_is_about(on_leave):
    data, fit = on_leave
    whom = f"the {data.x.count():,} of 1,500 with complete records"
    for result in (
        bl.headline(fit, *WOMEN),
        bl.impact_ratio(fit, "gender", favourable=True),
        bl.factor_swings(fit),
        bl.crossover(fit, "x", 0.3),
        bl.group_rates(fit, "team"),
        bl.predict_count(fit, data.dropna()),
        bl.classification(fit),
        bl.report(fit, *WOMEN, x="x"),
    ):
        for text in (str(result), note_of(result.plot())):
            assert whom in text and "dropped unevenly" in text
    assert whom in note_of(bl.plot_odds_ratios(fit))


@pytest.mark.parametrize(("blanks", "empty_rows", "said"), [(12, 0, False), (13, 0, True), (0, 100, False)])
def test_only_over_two_percent_is_said_and_empty_rows_are_nobody(mixed, blanks, empty_rows, said):
    data = mixed.assign(x=mixed.x.mask(mixed.index < blanks)).reindex(range(600 + empty_rows))
    assert ("complete records" in bl.headline(bl.brm("y ~ x", data, seed=1), "x", 1, 0).text) == said


@pytest.mark.parametrize(
    ("groups", "standard"),
    [
        ({"A": (4, 5), "B": (500, 1000), "C": (190, 500)}, "B"),
        ({"A": (24, 25), "B": (500, 1000)}, "A"),
        ({"A": (25, 40), "B": (5000, 10_000)}, "B"),
        ({"A": (8, 10), "B": (6, 12)}, "A"),
    ],
)
def test_who_sets_the_standard(groups, standard):
    assert bl.impact_ratio(selections(**groups), "group", favourable=True).reference == standard


def test_four_fifths_ignores_the_reference():
    fit = selections(A=(300, 500), B=(250, 500), C=(215, 500))
    audits = [bl.impact_ratio(fit, "group", favourable=True, reference=name) for name in "ABC"]
    for audit in audits:
        assert audit.table["below_four_fifths"].tolist() == [False, False, True]
        assert audit.table["share_of_highest"].tolist() == pytest.approx([1, 250 / 300, 215 / 300])
    assert audits[1].plot().lines[-1].get_xdata()[0] == pytest.approx(0.8 * 300 / 250)


def test_the_chance_below_four_fifths_agrees_with_importance_sampling():
    rng, counts, sizes, count = (
        np.random.default_rng(0),
        np.array([20, 9, 1]),
        np.array([40, 35, 6]),
        1_000_000,
    )
    law, eligible = stats.beta(0.5, 0.5), np.array([True, True, False])
    top, lower = (
        law.rvs((count, 1), rng),
        rng.random((count, 3)) < rng.random((count, 1)) ** [1 / 3, 1 / 3, 1],
    )
    rates = np.where(lower, np.sin(rng.random((count, 3)) * np.arcsin(top**0.5)) ** 2, top)
    weights = (rates**counts * (1 - rates) ** (sizes - counts)).prod(axis=1) * ~lower[:, eligible].all(axis=1)
    assert chance_below_four_fifths(counts, sizes, eligible) == pytest.approx(
        weights @ (rates < 0.8 * top) / weights.sum(), abs=0.02
    )


def test_four_fifths_seldom_cries_wolf_and_sees_a_real_gap():
    def flagged(rates, sizes):
        rng, sizes = np.random.default_rng(0), np.array(sizes)
        return np.mean(
            [
                chance_below_four_fifths(rng.binomial(sizes, rates), sizes, sizes >= 30).max() >= 0.9
                for _ in range(400)
            ]
        )

    assert flagged(0.35, [600, 6]) <= 0.05
    assert flagged(0.3, [600, 200, 60, 20, 10, 6]) <= 0.05 and flagged([0.4, 0.6], [300, 300]) >= 0.8


@given(st.floats(0.001, 0.999), st.floats(0.001, 0.999), st.floats(0.001, 0.2))
def test_printed_figures_add_up(first, second, margin):
    chances, gap = np.array([first, second]), first - second + np.array([0, -margin, margin])
    one, other, words = side_by_side(chances, gap, decimals_to_add_up(chances[None], gap[None]), 0.95)
    size = float(re.search(r"[\d.]+", words)[0])
    assert (
        size == pytest.approx(abs(float(one[:-1]) - float(other[:-1])))
        and abs(size - 100 * abs(gap[0])) <= 0.501
    )


def test_a_larger_negative_gap_is_wider_and_the_threshold_is_signed():
    cells = bl.expand_grid(dept=["A", "B"], gender=["Man", "Woman"]).assign(y=[500, 450, 500, 300], n=1000)
    fit = bl.brm("y | trials(n) ~ gender * dept", cells, bl.binomial(), seed=1)
    for pair in (("Woman", "Man"), ("Man", "Woman")):
        assert re.search(
            r"The gap is 15(\.\d)? percentage points wider for those in B",
            bl.headline(fit, "gender", *pair, by="dept").text,
        )
    for threshold, words in (
        (0.05, "more than 5 points higher"),
        (0, "it is higher for women."),
        (-0.12, "less than 12 points lower"),
    ):
        found = bl.headline(fit, *WOMEN, threshold=threshold)
        assert found.exceeds == (np.mean(found.draws[""] > threshold),) and words in found.text
    assert found.plot().lines[-1].get_xdata()[0] == -12


def test_labels_stay_with_their_own_variable(mixed):
    fit = bl.brm(
        "y ~ remote * part_time + x", mixed.assign(remote=mixed.h == "u", part_time=mixed.k > 2), seed=1
    )
    asked = {"by": "part_time", "labels": ("remote staff", "office staff")}
    ax = bl.report(fit, "remote", True, False, **asked).plot()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Remote staff", "Office staff"]
    assert [text.get_text() for text in ax.get_yticklabels()] == [
        "Not marked “part time”",
        "Marked “part time”",
    ]
    assert (
        "no, remote staff"
        in bl.report(fit, "remote", True, False, x="x", **asked).plot().get_legend().get_texts()[1].get_text()
    )
    with pytest.raises(bl.BayesLogitError, match="whose label"):
        bl.plot_probability(fit, "remote", by="part_time", labels={True: "remote staff"})
    ax = bl.plot_probability(fit, "remote", by="part_time", labels={"part_time": {True: "part-timers"}})
    assert ax.get_legend().get_texts()[1].get_text() == "part-timers"


def test_the_odds_ratio_plot_keeps_every_term():
    levels = [f"L{i:02}" for i in range(57)]
    fit = bl.glm(
        "y | trials(n) ~ site",
        {"site": levels, "y": np.where(np.arange(57) == 28, 90, 40), "n": 100},
        bl.binomial(),
    )
    assert len(bl.plot_odds_ratios(fit).get_yticklabels()) == 56


def test_users_names_clash_with_nothing(mixed):
    data = mixed.rename(columns={"x": "effect", "h": "estimate", "z": "pay in $k (5%) or $M"})
    fit = bl.brm("y ~ effect + estimate + `pay in $k (5%) or $M`", data, seed=1)
    assert {"effect__1", "estimate__1"} < set(bl.conditional_effects(fit).table)
    assert bl.crossover(fit, "effect", by="estimate").table["estimate__1"].tolist() == ["u", "v"]
    page = bl.report(
        fit, "estimate", "u", "v", x="pay in $k (5%) or $M", outcome="a raise of $5k (5%) to $10k"
    )
    assert "$5k (5%) to $10k" in html.unescape(page.html)
    maximum = bl.glm("y ~ effect", data)
    assert bl.fitted(maximum, seed=1).equals(bl.fitted(maximum))


def test_a_low_observed_rate_is_said_even_when_it_is_unsettled():
    audit = bl.impact_ratio(selections(A=(6, 40), B=(14, 40)), "group", favourable=True)
    assert (
        "As observed it is below four fifths" in str(audit)
        and 0.8 < audit.table.loc["A", "p_below_four_fifths"] < 0.9
    )


def test_a_team_without_complete_records_keeps_its_raw_rate(mixed):
    data = mixed.assign(x=mixed.x.mask((mixed.g == 3) | ((mixed.g == 4) & (mixed.index > 40)))).rename(
        columns={"g": "pooled"}
    )
    found = bl.group_rates(bl.brm("y ~ x + (1 | pooled)", data, seed=1), "pooled")
    assert found.table["raw"].to_dict() == pytest.approx(data.groupby("pooled").y.mean().to_dict())
    assert set(found.table.index[found.table["pooled"].isna()]) == {3, 4} and not found.withheld


def test_a_crossing_far_from_zero_keeps_its_decimals(mixed):
    found = bl.crossover(bl.brm("y ~ year", mixed.assign(year=mixed.x + 2020), seed=1), "year")
    printed = re.search(r"year (\S+) \(95% interval (\S+) to (\S+)\)", str(found)).groups()
    assert list(map(float, printed)) == pytest.approx(found.table.iloc[0, :3].tolist(), abs=0.005)


def test_what_was_never_seen_or_tested_is_said(mixed):
    fit = bl.brm("y | weights(w) ~ f", mixed.assign(w=(mixed.f != "c") * 1), seed=1)
    assert "few events" in str(bl.headline(fit, "f", "c", "a"))
    assert "knows nothing of h" in str(bl.headline(fit, "f", "b", "a", newdata=mixed[mixed.h == "u"], by="h"))
    with pytest.raises(bl.BayesLogitError, match="ndraws must be at least 40"):
        bl.headline(fit, "f", "b", "a", ndraws=1)
