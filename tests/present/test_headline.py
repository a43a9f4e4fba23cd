import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

import bayeslogit as bl


def two_groups(first, second, n=4000):
    data = pd.DataFrame({"team": ["a", "b"], "y": [round(first * n), round(second * n)], "n": n})
    return bl.brm("y | trials(n) ~ team", data, bl.binomial(), seed=1)


def test_numbers_match_posterior_epred(multilevel, workforce):
    staff = workforce.head(200)
    high, low = (bl.posterior_epred(multilevel, staff.assign(tenure=years)).mean(axis=1) for years in (10, 2))
    found = bl.headline(multilevel, "tenure", 10, 2, newdata=staff, threshold=0.1, period="in a given year")
    expected = [[draws.mean(), *np.quantile(draws, [0.025, 0.975])] for draws in (high, low, high - low)]
    assert found.table.to_numpy() == pytest.approx(np.array(expected))
    assert f"{np.mean(high - low > 0.1):.0%} chance" in found.text and "in a given year" in found.text


def test_by_gives_each_gap_and_their_difference(multilevel, workforce):
    fit = bl.update(multilevel, ". ~ . + factor(performance):gender + group_mean(performance, manager_id)")

    def gap(gender):
        rows = workforce[workforce.gender == gender]
        return np.subtract(
            *(bl.posterior_epred(fit, rows.assign(performance=tier)).mean(axis=1) for tier in (4, 2))
        )

    table, difference = (
        bl.headline(fit, "performance", 4, 2, by="gender").table,
        gap("Woman") - gap("Man"),
    )
    assert table.iloc[-1].tolist() == pytest.approx(
        [difference.mean(), *np.quantile(difference, [0.025, 0.975])]
    )


@pytest.mark.parametrize(
    ("first", "second", "pattern"),
    [
        (
            0.5,
            0.2,
            r"is 50% for a against 20% for b: a gap of 30 percentage points \(95% interval 28 to 32\)\.$",
        ),
        (
            0.2,
            0.5,
            r"is 20% for a against 50% for b: 30 percentage points lower "
            r"\(95% interval 28 to 32 points lower\)\.$",
        ),
        (
            0.41,
            0.4,
            r"1 percentage point higher \(95% interval 1 lower to 3 higher\), "
            r"so the data don't settle the direction\.$",
        ),
        (0.005, 0.001, r"is 0\.[45]\d% for a against 0\.1\d% for b: a gap of 0\.[34]\d percentage points"),
        (0.999, 0.99, r"is 99\.[89]% for a against 99\.0% for b: a gap of 0\.9 percentage points"),
    ],
)
def test_sentences(first, second, pattern):
    assert re.search(
        pattern, bl.headline(two_groups(first, second), "team", "a", "b", labels=("a", "b")).text
    )


def test_the_sentence_says_which_groups_and_what_was_held(multilevel):
    def text(**arguments):
        return bl.headline(multilevel, "performance", 4, 2, force=True, **arguments).text

    assert text().startswith(
        "With gender and tenure held equal, averaged over every manager, the chance of promotion is"
    )
    assert "for a typical manager" in text(re_formula="NA")
    assert text(at={"manager_id": "M03", "tenure": 5}).startswith(
        "At tenure 5, with gender held equal, for manager M03"
    )


@pytest.mark.filterwarnings("ignore:The fit has not converged")
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"iter": 40}, "not converged"),
        ({"sample_prior": "only"}, "prior only"),
        ({"prior": bl.prior("normal(2, 0.01)", "Intercept")}, "bars check"),
    ],
)
def test_a_flawed_fit_is_refused_unless_forced(mixed, arguments, reason):
    fit = bl.brm("y ~ h", mixed, seed=1, **arguments)
    with pytest.raises(bl.BayesLogitError, match=f"{reason}.*force=True"):
        bl.headline(fit, "h", "u", "v")
    assert reason in bl.headline(fit, "h", "u", "v", force=True).text


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize(
    ("change", "caveat"),
    [
        (lambda d: d, None),
        (lambda d: d.assign(y=d.y.mask((d.h == "u") & (d.index > 20), 0)), "few events"),
        (lambda d: d.assign(x=d.x.mask((d.y == 1) & (d.index < 200))), "dropped unevenly"),
        (lambda d: d[(d.h == "u") | (d.f != "c")], "never show"),
    ],
)
def test_caveats_come_unasked(mixed, change, caveat):
    found = bl.headline(bl.brm("y ~ h + f + x", change(mixed), seed=1), "h", "u", "v").caveats
    assert [caveat in text for text in found] == [True] * bool(caveat)


def test_group_mean_removes_a_gap_that_no_team_has():
    rng = np.random.default_rng(0)
    level, manager = rng.normal(size=400), np.repeat(range(400), 8)
    woman = rng.random(3200) < bl.plogis(-2 * level[manager])
    data = pd.DataFrame(
        {
            "manager": manager,
            "gender": np.where(woman, "W", "M"),
            "y": rng.random(3200) < bl.plogis(-0.5 + level[manager]),
        }
    )
    fit = bl.brm("y ~ gender + (1 | manager)", data, seed=1)
    blended = bl.headline(fit, "gender", "W", "M", force=True)
    within = bl.headline(bl.update(fit, ". ~ . + group_mean(gender, manager)"), "gender", "W", "M")
    assert blended.table.loc["gap", ".upper"] < -0.05 and "group_mean(gender, manager)" in blended.caveats[0]
    assert within.table.loc["gap", ".lower"] < 0 < within.table.loc["gap", ".upper"] and not within.caveats


def test_an_offset_needs_one_exposure(mixed):
    fit = bl.brm("y ~ x + offset(log(w))", mixed.assign(y=mixed.s > 0), bl.bernoulli("cloglog"), seed=1)
    for call in (
        lambda **k: bl.headline(fit, "x", 1, 0, **k),
        lambda **k: bl.plot_probability(fit, "x", **k),
    ):
        with pytest.raises(bl.BayesLogitError, match="at={'w'"):
            call()
        assert call(at={"w": 2})


@pytest.mark.parametrize(
    ("formula", "link"),
    [
        ("y ~ x * h + z + (1 | g)", "logit"),
        ("y | weights(w) ~ x + h + z", "cloglog"),
        ("y ~ x * z + h", "probit"),
    ],
)
def test_the_chart_is_within_a_tenth_of_a_point_of_the_exact_average(mixed, formula, link):
    fit = bl.brm(formula, mixed, bl.bernoulli(link), seed=1)
    ax = bl.plot_probability(fit, "x", compare="h")
    x, drawn = ax.lines[1].get_data()
    exact = bl.mean_qi(bl.average_epred_draws(fit, at={"h": "v", "x": x}), ".epred")
    assert (
        (x[0], x[-1])
        == ax.get_xlim()
        == tuple(np.sort(mixed.x.repeat(mixed.w if "weights" in formula else 1))[[4, -5]])
    )
    assert np.abs(drawn - exact[".epred"]).max() < 0.001
    assert ax.collections[1].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        exact[".upper"].max(), abs=0.001
    )


def test_the_chart_uses_business_units_and_a_ramp(people):
    data = people.assign(rate_s=bl.scale(people["customer_rate"]))
    fit = bl.brm("promoted ~ rate_s + factor(performance)", data, seed=1)
    ax = bl.plot_probability(fit, "rate_s", compare="performance", x_units=people["customer_rate"])
    assert ax.get_xlim() == pytest.approx(np.sort(people["customer_rate"])[[4, -5]])
    assert ax.yaxis.get_major_formatter()(0.25, 0) == "25%"
    assert (np.diff([sum(to_rgb(line.get_color())) for line in ax.lines]) < 0).all()
    with pytest.raises(bl.BayesLogitError, match="not the raw column"):
        bl.plot_probability(fit, "rate_s", x_units=people["sales"])
    points = bl.plot_probability(fit, "performance", observed=True).collections[-1].get_offsets()
    assert list(points[:, 1]) == pytest.approx(people.groupby("performance")["promoted"].mean().tolist())
