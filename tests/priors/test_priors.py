import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayeslogit as bl
from bayeslogit.priors.distributions import SCALAR_FAMILIES, parse_distribution

LAWS = {
    "normal(1, 2)": stats.norm(1, 2),
    "student_t(4, 1, 2)": stats.t(4, 1, 2),
    "cauchy(1, 2)": stats.cauchy(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "double_exponential(1, 2)": stats.laplace(1, 2),
    "exponential(2)": stats.expon(scale=0.5),
    "gamma(3, 2)": stats.gamma(3, scale=0.5),
}


@pytest.mark.parametrize("text", LAWS)
def test_densities_and_quantiles_agree_with_scipy(text):
    law, x = parse_distribution(text), np.array([0.2, 1.5, 7.0])
    assert np.ptp(SCALAR_FAMILIES[law.name].log_density(x, *law.parameters) - LAWS[text].logpdf(x)) < 1e-12
    assert law.quantile(x / 10) == pytest.approx(LAWS[text].ppf(x / 10))


def test_defaults_and_precedence(mixed):
    priors = [
        bl.prior("normal(0, 3)", coef="I(x ^ 2)"),
        bl.prior("exponential(1)", "sd"),
        bl.prior("exponential(2)", "sd", group="g"),
        bl.prior("exponential(3)", "sd", group="g", coef="x"),
    ]
    table = bl.get_prior("y ~ z + I(x^2) + h + (1 + x | g) + (1 | k)", mixed, prior=priors)
    assert table["prior"].tolist() == [
        "student_t(3, 0, 2.5)", f"normal(0, {2.5 / mixed.z.std():.6g})", "normal(0, 3)", "normal(0, 2.5)",
        "exponential(2)", "exponential(3)", "exponential(1)", "lkj(1)",
    ]  # fmt: skip
    uncentred = bl.get_prior("y ~ 0 + Intercept + x", mixed, prior=bl.prior("normal(0, 1)"))
    assert uncentred["source"].tolist() == ["default", "user"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bl.prior("normall(0, 1)"), "Did you mean 'normal'"),
        (lambda: bl.prior("normal(0)"), r"normal\(mu, sigma\)"),
        (lambda: bl.prior("normal(0, -1)"), "sigma must be positive"),
        (lambda: bl.prior("lkj(2)"), "cor"),
        (lambda: bl.prior("normal(0, 1)", lb=1, ub=0), "no value"),
        (lambda: bl.prior("normal(0, 1)", coef="fd"), "No coefficient is called 'fd'"),
        (lambda: bl.prior("normal(0, 1)", coef="xx"), "Did you mean 'x'"),
        (lambda: bl.prior("exponential(1)", "sd"), "matches nothing"),
        (lambda: bl.prior("normal(0, 1)") + bl.prior("normal(0, 2)"), "same target"),
        (lambda: "normal(0, 1)", r"prior\("),
    ],
)
def test_bad_priors_name_the_cause(mixed, make, message):
    with pytest.raises(bl.BayesLogitError, match=message):
        bl.brm("y ~ x + f", mixed, prior=make())


@given(
    st.text(max_size=15)
    | st.builds(
        "{}({})".format,
        st.sampled_from([*SCALAR_FAMILIES, "lkj", "flat"]),
        st.lists(st.floats().map(str) | st.text(max_size=2), max_size=4).map(",".join),
    )
)
def test_any_text_is_a_prior_or_our_error(text):
    try:
        assert np.isfinite(bl.prior(text).distribution.parameters).all()
    except bl.BayesLogitError as error:
        assert str(error)


def test_prior_draws_are_uncentred_and_bounded(mixed):
    priors = [
        bl.prior("normal(1, 0.5)", "Intercept"),
        bl.prior("normal(0, 1)", lb=0),
        bl.prior("lkj(2)", "cor"),
    ]
    draws = bl.as_draws_df(
        bl.brm("y ~ z + (1 + x + h | g)", mixed, prior=priors, sample_prior="only", seed=1)
    )
    assert (
        stats.kstest(draws["b_Intercept"] + draws["b_z"] * mixed.z.mean(), stats.norm(1, 0.5).cdf).pvalue
        > 0.001
    )
    assert stats.kstest(draws["b_z"], stats.halfnorm.cdf).pvalue > 0.001
    for name in ("cor_g__Intercept__x", "cor_g__x__hv"):
        assert stats.kstest((draws[name] + 1) / 2, stats.beta(2.5, 2.5).cdf).pvalue > 0.001
    assert stats.kstest(draws["r_g[3,x]"] / draws["sd_g__x"], stats.norm.cdf).pvalue > 0.001


def test_flat_priors_that_leave_no_posterior_are_refused(mixed):
    flat = bl.prior("flat")
    with pytest.raises(bl.BayesLogitError, match="separation: .*'fc'"):
        bl.brm("y ~ x + f", mixed.assign(y=mixed.y.mask(mixed.f == "c", 0)), prior=flat)
    with pytest.raises(bl.BayesLogitError, match="collinearity"):
        bl.brm("y ~ x + z + I(x + z)", mixed, prior=flat)


def test_elicited_priors_hold_the_stated_mass():
    rate, ratio = bl.prior_from_rate(0.1, 0.4), bl.prior_from_odds_ratio(0.5, 2, mass=0.8)
    assert bl.plogis(stats.norm(*rate.distribution.parameters).ppf([0.025, 0.975])) == pytest.approx(
        [0.1, 0.4], abs=1e-5
    )
    assert np.exp(stats.norm(*ratio.distribution.parameters).ppf([0.1, 0.9])) == pytest.approx(
        [0.5, 2], abs=1e-5
    )
