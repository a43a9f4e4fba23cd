"""Carrying one year into the next, against one fit of both. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl


@pytest.fixture(scope="module")
def years():
    """The second year has other managers, and higher pay."""
    staff = bl.datasets.simulated_workforce(3000, seed=3)
    return staff.iloc[:1500], staff.iloc[1500:].assign(salary=lambda d: 1.2 * d.salary)


def carried(formula, years, later=None, **settings):
    first = bl.brm(formula, years[0], seed=1, refresh=0, **settings)
    return bl.brm(later or formula, years[1], prior=bl.prior_from_fit(first), seed=2, refresh=0, **settings)


def agree(one, other, spread=0.1):
    assert (abs(one["Estimate"] - other["Estimate"]) < 0.35 * other["Est.Error"]).all()
    assert one["Est.Error"].tolist() == pytest.approx(other["Est.Error"].tolist(), rel=spread)


@pytest.mark.parametrize(
    "formula",
    [
        "promoted ~ gender * scale(salary) + factor(performance) + poly(tenure, 2)",
        "promoted ~ gender + tenure + department + (1 | manager_id)",
    ],
)
def test_it_agrees_with_fitting_both_years(years, formula):
    fit, both = carried(formula, years), bl.brm(formula, pd.concat(years), seed=3, refresh=0)
    people = years[1].query("tenure < 10 and 60_000 < salary < 100_000").head(30)
    agree(*(bl.fitted(one, people, re_formula="NA") for one in (fit, both)))
    assert set(bl.prior_summary(fit)["source"]) == {"earlier fit"}


def test_steps_err_on_the_wide_side(years):
    """Their size and their shares get separate priors, which can't hold the correlation."""
    formula = "promoted ~ gender * salary + mo(performance)"
    fit, both = carried(formula, years), bl.brm(formula, pd.concat(years), seed=3, refresh=0)
    one, other = (bl.fitted(each, years[1].query("salary < 100_000").head(30)) for each in (fit, both))
    assert (abs(one["Estimate"] - other["Estimate"]) < 0.5 * other["Est.Error"]).all()
    assert (one["Est.Error"] / other["Est.Error"]).between(0.9, 1.25).all()


def test_the_prior_is_the_posterior_with_its_correlations(years):
    first = bl.brm("promoted ~ gender + scale(salary) + I(tenure + 2000)", years[0], seed=1)
    for widen in (1, 3):
        prior = bl.brm(
            first.formula, years[1], prior=bl.prior_from_fit(first, widen), sample_prior="only", seed=2
        )
        old, new = (bl.as_draws_df(fit).filter(like="b_") for fit in (first, prior))
        assert (abs(new.mean() - old.mean()) < 0.07 * widen * old.std()).all()
        assert new.std().tolist() == pytest.approx(widen * old.std(), rel=0.05)
        assert new.corr().to_numpy() == pytest.approx(old.corr().to_numpy(), abs=0.06)
    rate = bl.prior_predictive(first.formula, years[0], bl.prior_from_fit(first)).table.loc["Overall rate"]
    assert rate["median"].item() == pytest.approx(years[0].promoted.mean(), abs=0.005)


def test_what_is_new_is_named_and_does_not_move_the_rate(years):
    later = years[1].assign(department=years[1].department.mask(years[1].index % 9 == 0, "Tax"))
    fit = carried("promoted ~ department", (years[0], later), "promoted ~ department + tenure")
    assert "learnt afresh: Intercept, departmentTax and tenure" in str(fit)
    rates = bl.average_epred_draws(fit)[".epred"]
    assert rates.mean() == pytest.approx(later.promoted.mean(), abs=rates.std() / 2)


def test_the_same_managers_do_not_count_twice(years):
    staff, formula = years[0], "promoted ~ gender + department + (1 | manager_id)"
    fit = carried(formula, (staff.iloc[::2], staff.iloc[1::2]))
    errors, both = (
        bl.fixef(fit)["Est.Error"],
        bl.fixef(bl.brm(formula, staff, seed=1, refresh=0))["Est.Error"],
    )
    assert (errors > 0.9 * both).all() and errors["genderWoman"] < 1.1 * both["genderWoman"]
    assert "afresh: Intercept, departmentFinance" in str(fit)


def test_an_ordered_fit_carries_its_slopes(years):
    fit = carried("performance ~ gender + tenure", years, family=bl.cumulative())
    both = bl.brm(fit.formula, pd.concat(years), bl.cumulative(), seed=1)
    agree(bl.fixef(fit).iloc[3:], bl.fixef(both).iloc[3:])
    assert "afresh: Intercept[1]" in str(fit)


def test_it_survives_files_updates_and_mending(years, tmp_path):
    bent = [year.assign(promoted=year.promoted | (year.tenure < 1.2)) for year in years]
    fit = carried("promoted ~ gender + scale(tenure)", bent)
    bl.save(fit, tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(bl.fixef(bl.update(bl.load(tmp_path / "fit.nc"))), bl.fixef(fit))
    mended = bl.mend(fit, refresh=0)
    assert "s(" in mended.formula and "carried from" in str(mended)
    assert (
        bl.fixef(mended).loc["genderWoman", "Est.Error"] < 1.1 * bl.fixef(fit).loc["genderWoman", "Est.Error"]
    )
    assert len(bl.prior_sensitivity(fit, scales=[3]).table) == 6


def test_coefficients_that_would_mean_something_else_are_refused(years):
    first, later = bl.brm("promoted ~ department + tenure", years[0], seed=1), years[1]
    earlier = bl.prior_from_fit(first)
    for formula, data, settings, message in [
        ("promoted ~ department", later, {}, "also had 'tenure'"),
        (first.formula, years[0][::-1], {}, "count twice"),
        (
            "stayed ~ department + tenure",
            later.assign(stayed=1 - later.promoted),
            {},
            "a model of “promoted”",
        ),
        (first.formula, later.query("department != 'Engineering'"), {}, "measured against 'Engineering'"),
        (first.formula, later, {"family": bl.bernoulli("probit")}, "its link is logit"),
        (first.formula, later, {"success": 0}, "success="),
        (first.formula, later.assign(tenure=np.where(later.tenure > 4, "long", "short")), {}, "was a number"),
    ]:
        with pytest.raises(bl.BayesLogitError, match=message):
            bl.brm(formula, data, prior=earlier, **settings)
    with pytest.raises(bl.BayesLogitError, match="widen"):
        bl.prior_from_fit(first, 0)


@pytest.mark.parametrize(
    "earlier, later",
    [
        ("0 + department + tenure", "department + tenure"),
        ("0 + department + gender", "0 + gender + department"),
        ("gender + gender:tenure", "gender * tenure"),
        ("gender + (1 | department)", "gender"),
    ],
)
def test_another_coding_is_refused(years, earlier, later):
    with pytest.raises(bl.BayesLogitError, match="mean something else"):
        carried(f"promoted ~ {earlier}", years, f"promoted ~ {later}")


def test_an_interaction_is_found_in_either_order(years):
    fit = carried("promoted ~ gender * tenure", years, "promoted ~ tenure * gender")
    assert set(bl.prior_summary(fit)["source"]) == {"earlier fit"}


def test_a_strong_new_variable_that_has_shifted_leaves_the_intervals_true():
    def year(seed, size, shift):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"z": rng.normal(size=size), "x": rng.normal(shift, size=size)})
        return frame.assign(y=rng.random(size) < bl.plogis(-2 + frame.z + 1.5 * frame.x))

    covered = []
    for seed in range(12):
        table = bl.fixef(carried("y ~ z", (year(seed, 4000, 0), year(100 + seed, 500, 0.5)), "y ~ z + x"))
        covered.append((table["Q2.5"] < [-2, 1, 1.5]) & (table["Q97.5"] > [-2, 1, 1.5]))
    assert (np.mean(covered, axis=0) >= 0.8).all()
