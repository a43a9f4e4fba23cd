"""Nothing that is shown is about a few people. The data are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslogit as bl


def workforce(seed, loners=1):
    rng, n = np.random.default_rng(seed), 240
    frame = pd.DataFrame(
        {
            "gender": rng.choice(["Man", "Woman"], n),
            "team": rng.choice(list("ABCDEF"), n),
            "pay": rng.normal(60_000, 9000, n).round(),
            "y": rng.random(n) < 0.3,
        }
    )
    frame.loc[: loners - 1, ["gender", "team"]] = ["Nonbinary", "Solo"]
    return frame


def words_on(ax):
    return " ".join(text.get_text() for text in ax.findobj(lambda item: hasattr(item, "get_text")))


@settings(max_examples=4)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_flipping_a_withheld_outcome_changes_no_count(seed, loners):
    def published(outcome):
        data = workforce(seed, loners)
        data.loc[0, "y"] = outcome
        fit = bl.brm("y ~ gender + (1 | team)", data, seed=1, iter=1000, refresh=0)
        rates, ratio = (
            bl.group_rates(fit, "team", force=True),
            bl.impact_ratio(fit, "gender", favourable=True, force=True),
        )
        page = re.sub(r"base64,[^\"]+", "", bl.report(fit, "gender", "Woman", "Man", force=True).html)
        bars = bl.pp_check(fit, "bars_grouped", group="team").table
        assert "Nonbinary" not in page + str(ratio) and "Solo" not in str(rates) + str(bars)
        counts = re.findall(r"[\d,]+ of [\d,]+(?! checks)\b", page + str(ratio))
        # The models' rates beside the counts must not move either, since they add up to about the events.
        tables = rates.table.drop(columns="note"), ratio.table.drop(columns="note")
        return counts, bars["observed"].tolist(), rates.overall, *(table.to_dict("list") for table in tables)

    assert published(False) == published(True)


@pytest.fixture(scope="module")
def crossed():
    """One woman is in team A. One person is the only one of their gender, and is paid by far the most."""
    data = workforce(1).assign(team=lambda d: d.team.replace({"Solo": "B", "D": "B", "E": "C", "F": "C"}))
    data.loc[data.team == "A", "gender"] = "Man"
    data.loc[1, ["gender", "team", "y"]] = ["Woman", "A", True]
    data.loc[0, "pay"] = 412_345
    return bl.brm("y ~ gender * team + log(pay)", data, seed=1)


def test_no_result_names_a_small_level_or_prints_the_top_pay(crossed):
    results = [
        bl.headline(crossed, "team", "B", "C", by="gender"),
        bl.factor_swings(crossed, (0, 1)),
        bl.conditional_effects(crossed),
        bl.crossover(crossed, "pay", 0.99, by="gender"),
        bl.predict_count(crossed, by="gender"),
        bl.impact_ratio(crossed, "gender", favourable=True),
        bl.pp_check(crossed, "stat_grouped", group="gender"),
        bl.prior_sensitivity(crossed, scales=[2]),
        bl.report(crossed, "gender", "Woman", "Man", x="pay"),
    ]
    texts = [f"{result} {result.table.to_csv()} {words_on(result.plot())}" for result in results]
    texts += [
        words_on(bl.plot_odds_ratios(crossed)),
        words_on(bl.plot_probability(crossed, "team", compare="gender")),
    ]
    for text in texts:
        assert not re.search("Nonbinary|412,?345", text)
    assert bl.plot_probability(crossed, "pay").get_xlim() == tuple(np.sort(crossed.data.pay)[[4, -5]])
    assert "Nonbinary" in words_on(bl.plot_probability(crossed, "gender", min_n=1))


def test_a_small_cell_is_not_drawn_or_stated(crossed):
    ax = bl.plot_probability(crossed, "team", compare="gender")
    assert [len(line.get_xdata()) for line in ax.lines] == [3, 2] and "withheld" in words_on(ax)
    found = bl.headline(crossed, "gender", "Woman", "Man", by="team")
    assert list(found.draws) == ["team “B”", "team “C”"] and "1 group of fewer than 5 people" in str(found)
    ratios = bl.odds_ratios(crossed)["odds_ratio"]
    assert (
        ratios[["genderWoman", "genderNonbinary", "genderWoman:teamB"]].isna().all() and ratios["logpay"] > 0
    )
    for ask in [
        lambda: bl.headline(crossed, "gender", "Nonbinary", "Man"),
        lambda: bl.headline(crossed, "gender", "Woman", "Man", at={"team": "A"}),
        lambda: bl.plot_probability(crossed, "pay", at={"gender": "Nonbinary"}),
    ]:
        with pytest.raises(bl.BayesLogitError, match="min_n=5"):
            ask()


def test_a_total_leaves_out_whom_it_would_give_away(crossed):
    found = bl.predict_count(crossed, by="gender")
    assert "these 239 people" in str(found) and "The total leaves them out" in str(found)


def test_a_few_flagged_people_keep_their_outcomes(crossed):
    chances = np.sort(bl.fitted(crossed)["Estimate"])
    found = bl.classification(crossed, (chances[-2] + chances[-3]) / 2, newdata=crossed.data)
    assert found.confusion.isna().all(axis=None) and found.table["estimate"].count() == 2
    assert "flags fewer than 5 people" in str(found)


def test_min_n_counts_people_not_rows():
    staff = workforce(2).assign(months=np.random.default_rng(0).integers(6, 13, 240))
    fit = bl.brm("y ~ gender + period", bl.person_periods(staff, "months", "y"), seed=1)
    assert "Nonbinary" not in bl.impact_ratio(fit, "gender", favourable=False, force=True).table.index
    found = bl.retention(fit, "gender", force=True)
    assert set(found.table["gender"]) == {"Man", "Woman"} and "1 group of fewer than 5 people" in str(found)


def test_survey_weights_make_no_more_people():
    data = workforce(3, loners=2).assign(w=lambda d: np.where(d.team == "Solo", 50, 1))
    with pytest.raises(bl.BayesLogitError, match="min_n=5"):
        bl.headline(bl.brm("y | survey_weights(w) ~ gender", data, seed=1), "gender", "Nonbinary", "Man")


def test_a_report_gives_away_no_numbered_grade_and_no_outlier():
    data = workforce(4).assign(grade=lambda d: np.where(d.index == 0, 9, d.index % 4))
    data.loc[0, "pay"] = 987_654
    page = bl.report(bl.brm("y ~ grade + pay", data, seed=1), "grade", 2, 1, force=True).html
    assert "the count is withheld" in page and "normal(0, 2.5) for a typical step" in page


def test_calibration_on_unseen_people_can_fail():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(150, 25))).add_prefix("x")
    rows = noise.assign(who=noise.index, own=rng.normal(0, 2, 150)).loc[noise.index.repeat(10)]
    rows = rows.assign(y=rng.random(1500) < bl.plogis(rows.own))
    assert not bl.calibration(bl.brm("y ~ . - own", rows, person="who", seed=1)).ok


@pytest.mark.parametrize(("apart", "withheld"), [(2, True), (4, True), (5, False), (30, False)])
def test_an_odds_ratio_is_withheld_if_only_a_few_people_separate_two_levels(apart, withheld):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"team": rng.choice(list("ABC"), 400), "remote": rng.random(400) < 0.5})
    data["site"] = np.where(data["team"] == "C", "York", "Leeds")
    data.loc[data.index[data["team"] == "A"][:apart], "site"] = "York"
    data["y"] = rng.random(400) < 0.4
    ratios = bl.odds_ratios(bl.brm("y ~ team + site + remote", data, seed=1))["odds_ratio"]
    assert set(ratios.index[ratios.isna()]) == ({"teamC", "siteYork"} if withheld else set())


def test_other_small_cells_do_not_hide_that_one_person_separates_two_levels():
    cells = {"Ap": 100, "Bp": 100, "Cz": 100, "Az": 1, "Cq": 2, "Cr": 2}
    data = pd.DataFrame([list(cell) for cell, n in cells.items() for _ in range(n)], columns=["site", "team"])
    fit = bl.brm("y ~ site + team", data.assign(y=np.arange(len(data)) % 3 == 0), seed=1)
    assert bl.odds_ratios(fit)["odds_ratio"].dropna().index.tolist() == ["siteB"]
    assert "B" in str(bl.headline(fit, "site", "B", "A"))
    for ask in (bl.headline, bl.report, bl.explain_gap):
        with pytest.raises(bl.BayesLogitError, match="people separate some values of 'site'"):
            ask(fit, "site", "C", "A")
    assert "C" in str(bl.headline(fit, "site", "C", "A", min_n=1, force=True))


@pytest.mark.parametrize("term", ["I(age > 50)", "cut(age, c(0, 30, 50, 99))"])
def test_a_band_that_all_but_repeats_a_flag_is_withheld_everywhere(term):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"age": rng.uniform(20, 65, 300), "y": rng.random(300) < 0.4, "x": rng.normal(size=300)}
    )
    fit = bl.brm(f"y ~ {term} + senior + x", data.assign(senior=(data.age > 50) ^ (data.index == 0)), seed=1)
    assert bl.odds_ratios(fit)["odds_ratio"].isna().sum() == 2
    assert str(bl.model_table(fit, scale="points")).count("left blank") == 2
    for result in (bl.avg_comparisons(fit), bl.factor_swings(fit)):
        assert result.table["estimate"].notna().sum() == 1
    with pytest.raises(bl.BayesLogitError, match="people separate"):
        bl.plot_probability(fit, "x", compare="senior")
