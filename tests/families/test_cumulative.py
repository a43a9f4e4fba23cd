import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import bayeslogit as bl

LAWS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
WORDS = ["Poor", "Fair", "Good", "Top"]


@pytest.fixture(scope="module")
def plain(mixed):
    return bl.brm("r ~ x + f", mixed, bl.cumulative(), seed=1)


@pytest.mark.parametrize("link", LAWS)
def test_it_agrees_with_statsmodels_and_with_the_formula_by_hand(mixed, link):
    fit = bl.brm("r ~ x + z", mixed, bl.cumulative(link), seed=1)
    theirs = OrderedModel(mixed.r, mixed[["x", "z"]], distr=LAWS[link]).fit(method="bfgs", disp=False)
    expected = [*theirs.model.transform_threshold_params(theirs.params)[1:-1], *theirs.params[:2]]
    table, draws = bl.fixef(fit), bl.as_draws_df(fit)
    assert ((table["Estimate"] - expected).abs() < 0.2 * table["Est.Error"]).all()
    assert table["Est.Error"].iloc[3:].tolist() == pytest.approx(theirs.bse[:2].tolist(), rel=0.07)

    rows = mixed.head(20)
    eta = draws[["b_x", "b_z"]].to_numpy() @ rows[["x", "z"]].to_numpy().T
    below = LAWS[link].cdf(draws.filter(like="Intercept").to_numpy()[:, None] - eta[:, :, None])
    chances = np.diff(below, prepend=0, append=1)
    np.testing.assert_allclose(bl.posterior_linpred(fit, rows), eta, atol=1e-12)
    np.testing.assert_allclose(bl.posterior_epred(fit, rows), chances, atol=1e-12)
    np.testing.assert_allclose(bl.log_lik(fit, rows), np.log(chances[:, range(20), rows.r]), atol=1e-8)
    simulated = (bl.posterior_predict(fit, rows)[:, :, None] == range(4)).mean(axis=0)
    assert np.abs(simulated - chances.mean(axis=0)).max() < 4 * 0.5 / 4000**0.5
    for event, chance in ((bl.event(fit, at_least=2), 1 - below), (bl.event(fit, at_most=1), below)):
        np.testing.assert_allclose(bl.posterior_epred(event, rows), chance[:, :, 1], atol=1e-12)


def test_counts_give_what_the_rows_give(mixed):
    table = mixed.value_counts(["r", "f", "h"]).reset_index()
    rows, counts = (
        bl.brm(f"{left} ~ f + h", data, bl.cumulative(), seed=1)
        for left, data in (("r", mixed), ("r | weights(count)", table))
    )
    one, other = bl.fixef(rows), bl.fixef(counts)
    assert ((one["Estimate"] - other["Estimate"]).abs() < 0.1 * one["Est.Error"]).all()
    assert bl.loo(counts).elpd_loo == pytest.approx(bl.loo(rows).elpd_loo, abs=0.5)
    bars = [bl.pp_check(fit).table for fit in (rows, counts)]
    assert bars[1]["observed"].tolist() == np.bincount(mixed.r).tolist()
    assert (bars[0][[".lower", ".upper"]] - bars[1][[".lower", ".upper"]]).abs().max().max() < 4
    assert bl.check(counts).table.set_index("check").loc["weights as counts", "ok"]


def test_tidy_draws_keep_categories_apart(plain, mixed):
    grid = bl.expand_grid(x=[0], f=["a", "b"])
    draws, array = bl.add_epred_draws(grid, plain), bl.posterior_epred(plain, grid)
    assert bl.mean_qi(draws, ".epred")[".epred"].tolist() == pytest.approx(array.mean(axis=0).ravel())
    assert bl.mean_qi(draws, ".epred", by="f")[".category"].tolist() == [0, 1, 2, 3] * 2
    gaps = bl.mean_qi(bl.compare_levels(draws, ".epred", "f"), ".epred")
    assert gaps[".epred"].tolist() == pytest.approx((array[:, 1] - array[:, 0]).mean(axis=0))
    averaged = bl.mean_qi(bl.average_epred_draws(plain, at={"f": "b"}), ".epred")
    everybody = bl.posterior_epred(plain, mixed.assign(f="b")).mean(axis=(0, 1))
    assert averaged[".epred"].tolist() == pytest.approx(everybody)
    assert bl.predict(plain, grid).to_numpy() == pytest.approx(array.mean(axis=0))
    assert bl.fitted(plain, grid).loc[(1, 3), "Estimate"] == pytest.approx(array[:, 1, 3].mean())


def test_the_stacked_chart_shows_the_averages(plain):
    shares = bl.mean_qi(bl.average_epred_draws(plain, at={"f": ["a", "b", "c"]}), ".epred")[".epred"]
    widths = [[bar.get_width() for bar in bars] for bars in bl.plot_probability(plain, "f").containers]
    assert np.transpose(widths).ravel() == pytest.approx(shares.to_numpy(), abs=0.001)
    x, lowest = bl.plot_probability(plain, "x").lines[0].get_data()
    exact = bl.mean_qi(bl.average_epred_draws(plain, at={"x": x[5]}), ".epred")[".epred"][0]
    assert lowest[5] == pytest.approx(exact, abs=0.001)


def test_words_as_people_type_them_give_the_same_fit(plain, mixed):
    typed = mixed.r.map(dict(enumerate(WORDS))).mask(
        mixed.index % 3 == 0, lambda words: words.str.upper() + " "
    )
    words = bl.brm("r ~ x + f", mixed.assign(r=bl.factor(typed, WORDS, True)), bl.cumulative(), seed=1)
    text = bl.brm("r ~ x + f", mixed.assign(r=mixed.r.astype(str)), bl.cumulative(), seed=1)
    for other in (words, text):
        pd.testing.assert_frame_equal(bl.as_draws_df(other), bl.as_draws_df(plain))
    assert set(bl.add_predicted_draws(mixed.head(1), words)[".prediction"]) == set(WORDS)
    assert np.array_equal(
        bl.posterior_epred(bl.event(words, "good")), bl.posterior_epred(bl.event(plain, 1.5))
    )


@pytest.mark.parametrize(
    ("change", "formula", "named"),
    [
        (lambda r: r.map(dict(enumerate(WORDS))), "r ~ x", "ordered=True"),
        (lambda r: r.map(dict(enumerate(WORDS))).astype("category"), "r ~ x", "ordered=True"),
        (lambda r: r.astype(object).mask(r == 0, "n/a"), "r ~ x", "non-answer"),
        (lambda r: r.replace(0, 99), "r ~ x", "jumps from 3 to 99"),
        (lambda r: (r + 2).mask(r.index < 20, 7), "r ~ x", "jumps from 5 to 7"),
        (lambda r: (r + 1).mask(r.index < 20, -1), "r ~ x", "jumps from -1 to 1"),
        (lambda r: bl.factor(r.map(dict(enumerate(WORDS))), ordered=True), "r ~ x", "Good < Poor < Top"),
        (lambda r: r / 2, "r ~ x", "whole numbers"),
        (lambda r: r.index, "r ~ x", "amounts are not supported"),
        (lambda r: 0 * r, "r ~ x", "2 to 30 categories"),
        (lambda r: r, "r ~ 0 + f", "Remove the '0 +"),
        (lambda r: r, "r | trials(w) ~ x", "weights"),
    ],
)
def test_what_is_not_an_ordered_outcome_is_refused(mixed, change, formula, named):
    with pytest.raises(bl.BayesLogitError, match=named):
        bl.brm(formula, mixed.assign(r=change(mixed.r)), bl.cumulative())


def test_other_mistakes_point_somewhere(mixed, plain, fit):
    for call, named in [
        (lambda: bl.brm("r ~ x", mixed), r"cumulative\(\).*not supported"),
        (lambda: bl.glm("r ~ x", mixed, bl.cumulative()), "Use brm"),
        (lambda: bl.brm("r ~ x", mixed, bl.cumulative(), success=3), "event"),
        (lambda: bl.update(plain, prior=bl.prior("normal(0, 1)", "Intercept", lb=0)), "without bounds"),
        (lambda: bl.event(fit, 1), "already yes or no"),
        (lambda: bl.event(plain, 0), "everybody"),
        (lambda: bl.event(plain, at_most=-1), "nobody"),
        (lambda: bl.event(plain, 1, 2), "one of"),
        (lambda: bl.event(plain, [1, 2]), "one of"),
        (lambda: bl.loo_compare(plain, bl.event(plain, 2)), "numbers of categories"),
        # 1 is both a yes and a rating that is not the event.
        (lambda: bl.impact_ratio(bl.event(plain, 3), "f", favourable=1), "True, False"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=named):
            call()
    scrambled = bl.factor(mixed.f.map({"a": "Low", "b": "Medium", "c": "High"}), ordered=True)
    with pytest.raises(bl.BayesLogitError, match="High < Low < Medium"):
        bl.get_prior("r ~ x", mixed.assign(r=scrambled), bl.cumulative())


def test_an_empty_category_and_separation(mixed):
    fit = bl.brm("r ~ x", mixed.assign(r=mixed.r.replace(2, 1)), bl.cumulative(), seed=1)
    assert fit.diagnostics.ok and 0 < bl.predict(fit)["P(Y = 2)"].mean() < 0.01
    with pytest.raises(bl.BayesLogitError, match="separation"):
        bl.brm("r ~ x + top", mixed.assign(top=mixed.r >= 2), bl.cumulative(), bl.prior("flat"))
    assert bl.brm("r ~ x + f", mixed, bl.cumulative(), bl.prior("flat"), seed=1).diagnostics.ok


def test_the_thresholds_prior_holds_at_average_predictors(mixed):
    prior = [bl.prior("normal(0, 1)", "Intercept"), bl.prior("normal(0, 1)")]
    draws = bl.as_draws_df(bl.brm("r ~ z", mixed, bl.cumulative(), prior, sample_prior="only", seed=1))
    at_average = draws.filter(like="Intercept").sub(draws["b_z"] * mixed.z.mean(), axis=0)
    assert (at_average.diff(axis=1).iloc[:, 1:] > 0).all().all()
    assert stats.kstest(stats.norm.cdf(at_average.iloc[:, 2]) ** 3, "uniform").pvalue > 0.001
    table = bl.prior_predictive("r ~ z", mixed, prior, family=bl.cumulative()).table
    assert table.index.get_level_values(0).str.startswith("Share with").sum() == 4


def test_an_event_is_a_fit_of_its_own_in_every_way(mixed, tmp_path):
    with pytest.warns(bl.BayesLogitWarning, match="Dropped"):
        fit = bl.brm("r ~ x + f", mixed.assign(x=mixed.x.mask(mixed.index < 60)), bl.cumulative(), seed=1)
    low = bl.event(fit, at_most=1)
    assert bl.odds_ratios(low)["odds_ratio"].tolist() == pytest.approx(
        1 / bl.odds_ratios(fit)["odds_ratio"], rel=1e-6
    )
    table = bl.impact_ratio(low, "f", favourable=False).table
    assert table["favourable"].tolist() == (mixed.r > 1).groupby(mixed.f).sum().tolist()
    bl.save(low, tmp_path / "low.nc")
    for again in (bl.load(tmp_path / "low.nc"), bl.update(low)):
        assert str(bl.headline(again, "f", "b", "a")) == str(bl.headline(low, "f", "b", "a"))
    alone = bl.update(low, family=bl.bernoulli())
    recoded = bl.brm("r ~ x + f", fit.data.assign(r=fit.data.r <= 1), seed=1)
    pd.testing.assert_frame_equal(bl.as_draws_df(alone), bl.as_draws_df(recoded))


@pytest.mark.filterwarnings("ignore:This is an extrapolation")
def test_an_events_loo_leaves_out_the_whole_rating(mixed):
    data = mixed.head(30)
    event = bl.event(bl.brm("r ~ x + z", data, bl.cumulative(), seed=1, iter=8000), 2)
    chance, weights = bl.posterior_epred(event), np.exp(-bl.log_lik(bl.update(event.ordered)))
    expected = np.average(np.where(data.r >= 2, chance, 1 - chance), 0, weights)
    # Where one draw has much of the weight, only a refit gives the right value.
    for row in np.flatnonzero(weights.max(axis=0) > 0.05 * weights.sum(axis=0)):
        without = bl.update(event.ordered, newdata=data.drop(index=row))
        alone = bl.posterior_epred(bl.event(without, 2), data.iloc[[row]]).mean()
        expected[row] = alone if data.r[row] >= 2 else 1 - alone
    assert bl.loo(event).pointwise == pytest.approx(np.log(expected), abs=0.02)


def test_a_scale_on_which_one_is_best_and_a_level_that_nobody_has(plain, mixed):
    best_is_one = mixed.assign(r=bl.factor(4 - mixed.r, [4, 3, 2, 1], ordered=True))
    good = bl.event(bl.brm("r ~ x + f", best_is_one, bl.cumulative(), seed=1), at_least=2)
    assert np.array_equal(bl.posterior_epred(good), bl.posterior_epred(bl.event(plain, 2)))
    assert "“r = 2 or 1”" in str(bl.headline(good, "f", "b", "a"))
    words = bl.factor(mixed.r.map({0: "Poor", 1: "Fair", 2: "Fair", 3: "Top"}), WORDS, ordered=True)
    fit = bl.brm("r ~ x", mixed.assign(r=words), bl.cumulative(), seed=1)
    assert bl.fitted(bl.event(fit, "Good"))["Estimate"].mean() == pytest.approx(
        (mixed.r == 3).mean(), abs=0.01
    )


def test_a_prior_is_on_the_coefficient_that_the_event_shows(plain):
    low = bl.update(bl.event(plain, at_most=1), prior=bl.prior("normal(1, 0.01)", coef="x", lb=0.5))
    for fit in (low, bl.update(low, family="bernoulli")):
        assert bl.fixef(fit).loc["x", "Estimate"] == pytest.approx(1, abs=0.05)
