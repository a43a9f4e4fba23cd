"""Retention and leavers to come, against Kaplan-Meier and calculations by hand."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import bayeslogit as bl


@pytest.fixture(scope="module")
def jobs():
    return bl.datasets.job_retention()


@pytest.fixture(scope="module")
def leaving(jobs):
    return bl.brm(
        "left ~ gender + sentiment + factor(period)", bl.person_periods(jobs, "month", "left"), seed=1
    )


def staying(fit, people, periods, start=1):
    """Draws by people."""
    hazards = (bl.posterior_epred(fit, people.assign(period=start + step)) for step in range(periods))
    return np.prod([1 - hazard for hazard in hazards], axis=0)


def test_a_saturated_model_gives_kaplan_meier(jobs):
    rows = bl.person_periods(jobs, "month", "left")
    fit = bl.brm("left ~ gender * factor(period)", rows, prior=bl.prior("normal(0, 30)"), seed=1)
    found = bl.retention(fit, "gender")
    for gender, own in jobs.groupby("gender"):
        curve = SurvfuncRight(own.month, own.left)
        table = found.table[found.table["gender"] == gender]
        assert found.unadjusted["estimate"][table.index].tolist() == pytest.approx(curve.surv_prob)
        assert table["estimate"].tolist() == pytest.approx(curve.surv_prob, abs=0.002)
        widths = (table[".upper"] - table[".lower"]).tolist()
        assert widths == pytest.approx(2 * 1.96 * curve.surv_prob_se, rel=0.1)
    assert str(found).startswith("The share still here after 12 months is 62")


def test_each_person_counts_once(leaving, jobs):
    found = bl.retention(leaving, "gender", periods=6, ndraws=100)
    sentiment, shares = np.unique(jobs.sentiment, return_counts=True)
    for line, gender in enumerate("FM"):
        grid = pd.DataFrame({"gender": gender, "sentiment": sentiment})
        hazards = [bl.posterior_epred(leaving, grid.assign(period=p), ndraws=100) for p in range(1, 7)]
        expected = np.cumprod(1 - np.array(hazards), axis=0) @ shares / len(jobs)
        assert found.draws[line] == pytest.approx(expected, abs=1e-5)
    assert found.gaps.loc["M - F", "estimate"] == pytest.approx(np.diff(found.draws[:, -1], axis=0).mean())
    assert "Kaplan-Meier" in " ".join(text.get_text() for text in found.plot().texts).replace("\n", "")


def test_many_different_people_with_late_entry_and_quarters():
    """The true chance of leaving in a quarter depends on remote work and on ``x``."""
    rng, n = np.random.default_rng(0), 3000
    staff = pd.DataFrame(
        {"remote": rng.random(n) < 0.5, "x": rng.normal(size=n), "since": 3 * rng.integers(0, 3, n)}
    )
    months = 3 * rng.geometric(bl.plogis(-2 - 0.5 * staff.remote + staff.x)) - rng.random(n)
    staff = staff.assign(months=np.minimum(months, 19), left=months < 18).query("months > since")
    fit = bl.brm(
        "left ~ remote + x", bl.person_periods(staff, "months", "left", 3, "since"), seed=1, iter=1000
    )
    found = bl.retention(fit, "remote", periods=4)
    assert "after 12 months" in str(found)
    staff = staff.query("since == 0")
    assert f"people like the {len(staff):,} who were seen from the start" in str(found)
    for line, remote in enumerate([False, True]):
        by_hand = ((1 - bl.posterior_epred(fit, staff.assign(remote=remote))) ** 4).mean(axis=1)
        truth = ((1 - bl.plogis(-2 - 0.5 * remote + staff.x)) ** 4).mean()
        assert found.draws[line, -1] == pytest.approx(by_hand, abs=0.001)
        assert abs(by_hand.mean() - truth) < 4 * by_hand.std()


def test_subgroups_keep_their_own_people(leaving, jobs):
    found = bl.retention(leaving, by=jobs.level.repeat(jobs.month), periods=3, force=True)
    high = jobs.query("level == 'High'")
    assert found.draws[0, -1] == pytest.approx(staying(leaving, high, 3).mean(axis=1), abs=1e-5)
    assert found.unadjusted["estimate"][2] == pytest.approx(SurvfuncRight(high.month, high.left).surv_prob[2])


def test_each_person_leaves_once(leaving, jobs):
    people = jobs.head(100).assign(start=1 + jobs.index[:100] % 4)
    found = bl.predict_count(leaving, people.assign(period=people.start), periods=9)
    chances = 1 - staying(leaving, people, 9, people.start)
    variance = chances.sum(axis=1).var() + (chances * (1 - chances)).sum(axis=1).mean()
    assert found.draws.mean() == pytest.approx(chances.sum(axis=1).mean(), abs=4 * (variance / 4000) ** 0.5)
    assert found.draws.var() == pytest.approx(variance, rel=0.1)
    assert "these 100 people" in str(found) and "in the next 9 months" in str(found)


def test_those_still_here_go_on_from_their_last_period(leaving, jobs):
    early = jobs.assign(left=jobs.left * (jobs.month <= 5), month=jobs.month.clip(upper=5)).head(400)
    found = bl.predict_count(leaving, bl.person_periods(early, "month", "left"), periods=2)
    here = early.query("left == 0")
    assert found.table["n"].tolist() == [len(here)]
    expected = (1 - staying(leaving, here, 2, here.month + 1)).sum(axis=1)
    assert found.draws.mean() == pytest.approx(expected.mean(), abs=0.4)


def test_refusals(leaving, fit, jobs):
    staying_fit = bl.brm("left ~ gender", bl.person_periods(jobs, "month", "left"), success=False, seed=1)
    for ask, message in [
        (lambda: bl.predict_count(leaving), "periods, not people"),
        (lambda: bl.predict_count(leaving, periods=3), "past the periods in the data"),
        (lambda: bl.retention(leaving, periods=13), "past the periods in the data"),
        (lambda: bl.retention(leaving, "period"), "runs along 'period' itself"),
        (lambda: bl.retention(fit), "person_periods"),
        (lambda: bl.predict_count(fit, periods=2), "person_periods"),
        (lambda: bl.retention(staying_fit), "models staying"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            ask()


def test_a_rate_for_periods_says_so(leaving):
    assert "in a given month" in str(bl.headline(leaving, "gender", "F", "M"))
    found = bl.impact_ratio(leaving, "gender", favourable=False)
    assert found.table["n"].sum() == 3770 and "person-months, for 1,167 people" in str(found)


def test_a_flat_rate_is_refused_where_leaving_comes_early():
    rng = np.random.default_rng(0)
    months = np.where(rng.random(3000) < 0.3, 1, 1 + rng.geometric(0.02, 3000))
    staff = pd.DataFrame({"months": np.minimum(months, 12), "left": months <= 12})
    fit = bl.brm("left ~ period", bl.person_periods(staff, "months", "left"), seed=1)
    with pytest.raises(bl.BayesLogitError, match="straight line in period"):
        bl.retention(fit, periods=1)


@pytest.mark.parametrize("every", [1, 6, 12])
def test_unfinished_periods_invent_no_gap(every):
    """Everybody has 3% a month. Remote staff were hired lately, so more of their periods are unfinished."""
    rng, n = np.random.default_rng(0), 20_000
    remote, stays = rng.random(n) < 0.5, rng.exponential(1 / 0.03, n)
    followed = rng.uniform(0, np.where(remote, 26, 60))
    staff = pd.DataFrame({"remote": remote, "months": np.minimum(stays, followed), "left": stays < followed})
    fit = bl.brm("left ~ remote", bl.person_periods(staff, "months", "left", every), seed=1, iter=1000)
    found = bl.retention(fit, "remote", periods=24 // every, force=True)
    assert found.draws[:, -1].mean(axis=1) == pytest.approx([np.exp(-0.72)] * 2, abs=0.02)


@pytest.fixture(scope="module")
def settling():
    """The chance of leaving falls with service."""
    rng = np.random.default_rng(0)
    months = np.minimum(np.ceil(rng.weibull(0.5, 2000) * 40), 25)
    staff = pd.DataFrame(
        {"months": np.minimum(months, 24), "left": months < 25, "hired": rng.integers(20, 60, 2000)}
    )
    rows = bl.person_periods(staff, "months", "left")
    return rows.assign(
        band=pd.cut(rows.period, [0, 1, 3, 12, 24]).astype(str), age=rows.hired + rows.period / 12
    )


def test_columns_move_on_with_the_period(settling):
    fit = bl.brm("left ~ band + age", settling, seed=1, iter=600)
    people, bands = settling.query("period == 1"), settling.groupby("period").band.first()
    young = people.query("hired < 50")
    later = [young.assign(band=bands[p], age=young.hired + p / 12) for p in bands.index]
    by_hand = np.prod([1 - bl.posterior_epred(fit, frame) for frame in later], axis=0)
    assert bl.retention(fit, newdata=young, force=True).draws[0, -1] == pytest.approx(
        by_hand.mean(axis=1), abs=1e-4
    )
    count = bl.predict_count(fit, young, periods=24, force=True)
    assert count.draws.mean() == pytest.approx((1 - by_hand).sum(axis=1).mean(), abs=3)
    assert bl.retention(fit, newdata=young, force=True).unadjusted.empty


def test_a_model_without_the_period_is_tested_along_it(settling):
    fit = bl.brm("left ~ hired", settling, seed=1)
    for ask in (lambda: bl.retention(fit), lambda: bl.predict_count(fit, periods=12)):
        with pytest.raises(bl.BayesLogitError, match=r"no term for period.*s\(period\)"):
            ask()
    assert "no term for period" in str(bl.check(fit))
