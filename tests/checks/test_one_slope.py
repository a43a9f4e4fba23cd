import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import bayeslogit as bl
from bayeslogit.checks.one_slope import departures
from benchmarks.ratings import reviews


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
        found += [(item.statistic, item.freedom) for item in departures(fit)]
    statistic, freedom = pd.DataFrame(found).sum()
    assert len(found) > 60 and 0.5 < statistic / freedom < 1.4
