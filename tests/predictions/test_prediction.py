import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslogit as bl


@pytest.fixture(scope="module")
def rich(mixed):
    return bl.brm(
        "s | trials(w) ~ x * h + mo(k) + offset(z / 10) + (1 + x | g) + (1 | f)",
        mixed,
        bl.binomial(),
        bl.prior("normal(0, 1)", "sd"),
        seed=1,
        refresh=0,
    )


def by_hand(fit, row, groups=("g1", "gx", "f")):
    d = bl.as_draws_df(fit)
    steps = sum(d[f"simo_mok1[{step}]"] for step in range(1, row.k))
    eta = (
        d.b_Intercept
        + d.b_x * row.x
        + (d.b_hv + d["b_x:hv"] * row.x) * (row.h == "v")
        + 3 * d.bsp_mok * steps
        + row.z / 10
    )
    effects = {
        "g1": d[f"r_g[{row.g},Intercept]"],
        "gx": d[f"r_g[{row.g},x]"] * row.x,
        "f": d[f"r_f[{row.f},Intercept]"],
    }
    return (eta + sum(effects[name] for name in groups)).to_numpy()


@pytest.mark.parametrize(
    ("re_formula", "groups"),
    [(None, ("g1", "gx", "f")), ("NA", ()), ("~ (1 | g)", ("g1",)), ("~ (0 + x | g) + (1 | f)", ("gx", "f"))],
)
def test_arrays_match_a_calculation_by_hand(rich, mixed, re_formula, groups):
    rows = mixed.head(4)
    eta = np.column_stack([by_hand(rich, row, groups) for row in rows.itertuples()])
    assert bl.posterior_linpred(rich, rows, re_formula=re_formula) == pytest.approx(eta, abs=1e-9)
    assert bl.posterior_epred(rich, rows, re_formula=re_formula) == pytest.approx(
        bl.plogis(eta) * rows.w.to_numpy()
    )
    assert bl.log_lik(rich, rows, re_formula=re_formula) == pytest.approx(
        stats.binom.logpmf(rows.s, rows.w, bl.plogis(eta))
    )


def test_simulated_outcomes_follow_the_probabilities_and_the_seed(rich, mixed):
    outcomes = bl.posterior_predict(rich)
    assert outcomes.mean(axis=0) == pytest.approx(bl.posterior_epred(rich).mean(axis=0), abs=0.07)
    assert np.array_equal(outcomes, bl.posterior_predict(rich)) and not np.array_equal(
        outcomes, bl.posterior_predict(rich, seed=5)
    )
    assert bl.predict(rich, mixed.set_axis(mixed.index + 50))["Estimate"].to_dict() == dict(
        enumerate(outcomes.mean(axis=0), 50)
    )


@pytest.mark.parametrize("method", ["uncertainty", "gaussian"])
def test_each_new_group_gets_its_own_draws(multilevel, method):
    new = bl.expand_grid(
        performance=[2], gender=["Man"], tenure=[3], manager_id=["new", "NEW ", "other", "M01"]
    )
    with pytest.raises(bl.BayesLogitError, match="allow_new_levels"):
        bl.posterior_linpred(multilevel, new.iloc[[0]])
    with pytest.warns(bl.BayesLogitWarning, match="spellings"):
        effects = bl.posterior_linpred(multilevel, new, allow_new_levels=True, sample_new_levels=method)
    effects -= bl.posterior_linpred(multilevel, new.drop(columns="manager_id"), re_formula="NA")
    draws = bl.as_draws_df(multilevel)
    assert (
        np.array_equal(effects[:, 0], effects[:, 1])
        and abs(np.corrcoef(effects[:, 0], effects[:, 2])[0, 1]) < 0.07
    )
    assert effects[:, 0].std() == pytest.approx(draws["sd_manager_id__Intercept"].mean(), rel=0.1)
    assert effects[:, 3] == pytest.approx(draws["r_manager_id[M01,Intercept]"], abs=1e-9)


@pytest.mark.parametrize("at", [{"x": [-1, 1]}, {"h": ["u", "v"], "z": "mean"}, {"g": [2, 3], "k": 4}, {}])
def test_averages_match_posterior_epred(rich, mixed, at):
    by = "f"
    found = bl.average_epred_draws(rich, at=at, by=by)
    for _, draws in found.groupby(".row"):
        rows = mixed[mixed[by] == draws[by].iloc[0]].assign(**{name: draws[name].iloc[0] for name in at})
        assert draws[".epred"].to_numpy() == pytest.approx(
            bl.posterior_epred(rich, rows).sum(axis=1) / rows.w.sum()
        )


def test_at_sets_and_by_splits(people):
    fit = bl.brm("promoted ~ scale(customer_rate) + factor(performance) + scale(sales)", people, seed=1)
    gaps = [
        bl.compare_levels(bl.average_epred_draws(fit, **how), ".epred", "performance", [(4, 2)])[
            ".epred"
        ].mean()
        for how in ({"at": {"performance": [2, 4]}}, {"by": "performance"})
    ]
    assert gaps == pytest.approx([0.02, 0.31], abs=0.02)
    with pytest.raises(bl.BayesLogitError, match="Did you mean 'sales'"):
        bl.average_epred_draws(fit, at={"sale": 1})


@pytest.mark.parametrize(
    "derive",
    [
        lambda d: d.z**2,
        lambda d: (d.z - 5) ** 2,
        lambda d: pd.cut(d.z, 3).astype(str),
        lambda d: np.log(d.z).round(1),
        lambda d: d.z * d.x,
        lambda d: d.z * (d.h == "v"),
    ],
)
def test_a_derived_predictor_cannot_be_left_behind(mixed, derive):
    fit = bl.brm("y ~ z + x + h + other", mixed.assign(other=derive(mixed)), seed=1)
    with pytest.raises(bl.BayesLogitError, match="derived from.*in the formula"):
        bl.average_epred_draws(fit, at={"z": [2, 4]})


def test_two_facts_about_a_team_are_not_derived(mixed):
    data = mixed.assign(team=mixed.g % 8).assign(
        size=lambda d: np.array([12, 7, 30, 9, 15, 22, 5, 18])[d.team], remote=lambda d: d.team % 3 == 0
    )
    fit = bl.brm("y ~ size + remote + (1 | team)", data, seed=1)
    assert len(bl.average_epred_draws(fit, at={"remote": [True, False]})) == 8000


def test_requests_too_large_to_hold_are_refused(fit):
    many = pd.DataFrame({"customer_rate": np.full(1_000_000, 3.0), "performance": 2})
    for call in (lambda: bl.add_epred_draws(many, fit), lambda: bl.posterior_epred(fit, many)):
        with pytest.raises(bl.BayesLogitError, match=r"GiB.*fitted\(\)"):
            call()
