"""Default priors don't depend on where a number's zero lies, or on whether people come as rows or counts."""

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl


def prior_draws(formula, data, at):
    return bl.posterior_linpred(bl.brm(formula, data, sample_prior="only", iter=200, seed=1), at)


@pytest.mark.filterwarnings("ignore:This is an extrapolation")
@pytest.mark.parametrize(
    "right",
    [
        "h * z",
        "z + I(z^2)",
        "I(z^2) + z + I(z^3)",
        "poly(z, 3, raw = TRUE)",
        "f * h * z",
        "f * (z + I(z^2))",
        "x * z",
        "x + z + I(x * z)",
        "h/z",
        "0 + f + z",
        "0 + f + f:z",
        "0 + Intercept + z",
        "h * bs(z, df = 4)",
        'h + z + I((h == "v") * z)',
        "z + group_mean(z, g) * h + (1 | g)",
    ],
)
def test_a_shift_changes_no_prior_probability(mixed, right):
    """One cell is empty, and is predicted for too."""
    data = mixed[(mixed.f != "c") | (mixed.h != "v")]
    near, far = (
        prior_draws(f"y ~ {right}", data.assign(z=data.z + c), mixed.assign(z=mixed.z + c)) for c in (0, 2020)
    )
    assert far == pytest.approx(near, abs=1e-3)


@pytest.mark.parametrize("right", ["h * log(z)", "log(z) + I(log(z)^2)", "x * log10(z)"])
def test_rescaling_under_log_changes_no_prior_probability(mixed, right):
    dollars = mixed.assign(z=mixed.z * 1e5)
    assert prior_draws(f"y ~ {right}", dollars, dollars) == pytest.approx(
        prior_draws(f"y ~ {right}", mixed, mixed), abs=1e-6
    )


@pytest.fixture(scope="module")
def years():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"gender": rng.choice(["Man", "Woman"], 6000), "year": rng.integers(2018, 2025, 6000)}
    )
    log_odds = (
        -1 + (data.gender == "Woman") * (0.1 - 0.2 * (2024 - data.year)) + 0.06 * (data.year - 2021) ** 2
    )
    return data.assign(y=(rng.random(6000) < bl.plogis(log_odds)).astype(int))


@pytest.mark.parametrize("engine", ["auto", "pymc"])
def test_raw_years_agree_with_maximum_likelihood(years, engine):
    import statsmodels.formula.api as smf

    counts = years.groupby(["gender", "year"], as_index=False).y.agg(y="sum", n="size")
    formula = "y | trials(n) ~ gender * year + I(year^2)"
    fit = bl.brm(formula, counts, bl.binomial(), seed=1, engine=engine, cores=1, refresh=0)
    theirs = smf.logit("y ~ gender * t + I(t**2)", years.assign(t=years.year - 2021)).fit(disp=0)
    ours = bl.fitted(fit, counts.assign(n=1))
    assert (
        abs(ours["Estimate"] - theirs.predict(counts.assign(t=counts.year - 2021))) < 0.15 * ours["Est.Error"]
    ).all()
    assert bl.fixef(bl.glm(formula, counts, bl.binomial())).loc["IyearE2", "Estimate"] == pytest.approx(
        theirs.params["I(t ** 2)"], rel=1e-5
    )


def test_a_chart_of_raw_powers_keeps_its_precision(years):
    fit = bl.brm("y ~ gender * (year + I(year^2) + I(year^3))", years, seed=1)
    x, drawn = bl.plot_probability(fit, "year", compare="gender").lines[1].get_data()
    assert drawn == pytest.approx(
        bl.fitted(fit, {"gender": "Woman", "year": x})["Estimate"].to_numpy(), abs=0.001
    )


def test_get_prior_and_prior_predictive_say_where_the_default_holds(years):
    table = bl.get_prior("y ~ gender * year", years).set_index("coef")
    assert table.loc["genderWoman", ["prior", "holds"]].tolist() == ["normal(0, 2.5)", "averaged over year"]
    assert table.loc["genderWoman:year", "prior"] == f"normal(0, {2.5 / years.year.std():.6g})"
    found = bl.prior_predictive("y ~ gender * year", years)
    upper = found.table.loc[("gender: Woman vs Man, averaged over year", "odds ratio"), ".upper"]
    assert found.ok and np.log(upper) == pytest.approx(1.96 * 2.5, rel=0.1)


def test_a_stated_prior_is_on_the_coefficient_as_reported(years):
    stated = bl.prior("normal(3, 0.5)", coef="genderWoman")
    draws = bl.as_draws_df(bl.brm("y ~ gender * year", years, prior=stated, sample_prior="only", seed=1))
    assert draws["b_genderWoman"].agg(["mean", "std"]).tolist() == pytest.approx([3, 0.5], abs=0.03)


@pytest.mark.parametrize(
    "right",
    [
        "scale(t) * h",
        "I(t - median(t)) + I((t/sd(t))^2)",
        "poly(t, 2)",
        "bs(t, df = 5)",
        "mo(t) + h",
        "factor(t > mean(t)) + offset(scale(t))",
    ],
)
def test_rows_and_counts_of_the_same_people_agree(right):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"t": rng.geometric(0.3, 900), "h": rng.choice(["u", "v"], 900), "y": rng.integers(2, size=900)}
    )
    weighted = rows.groupby(["t", "h", "y"]).size().reset_index(name="n")
    trials = rows.groupby(["t", "h"], as_index=False).y.agg(y="sum", n="size")
    expected = bl.brm(f"y ~ {right}", rows, sample_prior="only", iter=200, seed=1)
    for left, data in (("weights(n)", weighted), ("trials(n)", trials)):
        fit = bl.brm(f"y | {left} ~ {right}", data, bl.binomial(), sample_prior="only", iter=200, seed=1)
        assert bl.fixef(fit).to_numpy() == pytest.approx(bl.fixef(expected).to_numpy(), rel=1e-7)
        assert bl.posterior_linpred(fit, trials) == pytest.approx(
            bl.posterior_linpred(expected, trials), abs=1e-7
        )
