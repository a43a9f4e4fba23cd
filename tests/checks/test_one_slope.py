import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayeslogit as bl
from bayeslogit.checks.one_slope import thresholds_of
from benchmarks.ratings import reviews
from benchmarks.refusals import following


def test_a_gap_at_the_top_alone_is_refused_and_mended(capsys):
    data = reviews(np.random.default_rng(0), 2000, top_only=1.0)
    fit = bl.brm("rating ~ gender + x", data, bl.cumulative(), seed=1)
    assert any("gender at every step of rating" in failure for failure in bl.check(fit).failures)
    assert "contradict" in " ".join(bl.plot_probability(fit, "gender").texts[-1].get_text().split())
    assert "contradict" in " ".join(bl.plot_odds_ratios(fit).texts[-1].get_text().split())
    assert bl.mend(fit) is fit and "mend(event(" in capsys.readouterr().out
    for below, event in ((3, bl.event(fit, at_least=4)), (2, bl.event(fit, at_most=2))):
        with pytest.raises(bl.BayesLogitError, match=r"every step of rating.*mend\(fit\)"):
            bl.headline(event, "gender", "Woman", "Man")
        mended = bl.mend(event)
        theirs = smf.logit("y ~ gender + x", data.assign(y=1 * (data.rating > below))).fit(disp=False)
        women, men = (theirs.predict(data.assign(gender=gender)) for gender in ("Woman", "Man"))
        gap = bl.headline(mended, "gender", "Woman", "Man").draws[""] * (1 if below == 3 else -1)
        assert gap.mean() == pytest.approx((women - men).mean(), abs=0.1 * gap.std())


def test_raters_who_avoid_both_ends_are_found():
    data = reviews(np.random.default_rng(0), 1500, team=15, spread=0.5)
    fit = bl.brm("rating ~ gender + x + (1 | manager_id)", data, bl.cumulative(), seed=1, refresh=0)
    assert any("manager at every step" in failure for failure in bl.check(fit).failures)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_its_p_values_are_not_too_small_when_one_slope_is_right(link):
    found = []
    for seed in range(15):
        data = reviews(np.random.default_rng(seed), 600, link=link)
        fit = bl.brm("rating ~ gender + x", data, bl.cumulative(link), seed=1, iter=600)
        found += [
            test[:2] for at in thresholds_of(fit) for name in ("gender", "x") for test in at.along(name)
        ]
    statistic, freedom = pd.DataFrame(found).sum()
    assert len(found) > 60 and 0.5 < statistic / freedom < 1.4


def refusal(claim, fit):
    with pytest.raises(bl.BayesLogitError, match="at every step") as error:
        claim(fit)
    return error.value


@pytest.mark.parametrize(
    "counts",
    [
        [60, 300, 900, 440, 300, 1, 2, 7, 30, 0],
        [20, 60, 150, 60, 10, 10, 40, 140, 110, 0],
        [41, 152, 447, 263, 97, 38, 149, 451, 322, 43],
    ],
)
def test_a_group_that_is_kept_from_the_top_in_a_table_of_counts(counts):
    table = bl.expand_grid(g=["M", "W"], y=range(1, 6)).assign(n=counts)
    top = bl.event(bl.brm("y | weights(n) ~ g", table, bl.cumulative(), seed=1), at_least=5)
    refusal(lambda fit: bl.headline(fit, "g", "W", "M"), top)
    _, lower, upper = bl.headline(bl.mend(top), "g", "W", "M").table.loc["gap"]
    assert lower < counts[9] / sum(counts[5:]) - counts[4] / sum(counts[:5]) < upper < 0


@pytest.mark.parametrize("right", ["gender * site + x", "gender + site + x", "gender + x"])
def test_opposite_gaps_at_the_top_in_two_sites(right):
    rng = np.random.default_rng(0)
    sites = [reviews(rng, 1500, top_only).assign(site=site) for site, top_only in (("A", 0.8), ("B", -0.8))]
    data = pd.concat(sites, ignore_index=True)
    top = bl.event(bl.brm(f"rating ~ {right}", data, bl.cumulative(), seed=1), at_least=4)

    def claim(fit):
        return bl.headline(fit, "gender", "Woman", "Man", by="site" if "site" in fit.data else data.site)

    gaps = claim(following(refusal(claim, top), top, data)).table.xs("gap", level=1)["estimate"]
    rates = (data.rating == 4).groupby([data.site, data.gender]).mean().unstack()
    assert gaps.tolist() == pytest.approx((rates.Woman - rates.Man).tolist(), abs=0.02)


def test_ratings_that_spread_out_at_both_ends_of_a_number():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 2000)
    data = {"x": x, "rating": np.digitize(rng.logistic(size=2000) * (0.7 + 0.4 * x**2), [-2, 0, 2])}
    fit = bl.brm("rating ~ x", data, bl.cumulative(), seed=1)
    assert "differs by threshold" in bl.odds_ratios(fit).loc["x", "note"]
    refusal(lambda one: bl.headline(one, "x", 1.8, 0), top := bl.event(fit, 3))
    gap = bl.headline(bl.mend(top, refresh=0), "x", 1.8, 0).draws[""]
    assert abs(gap.mean() - bl.plogis(-2 / (0.7 + 0.4 * 1.8**2)) + bl.plogis(-2 / 0.7)) < 4 * gap.std() < 0.12
