import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayeslogit as bl
from tests.references import reference_fit

STATED = [bl.prior("normal(0, 2)", "Intercept"), bl.prior("normal(0, 2)")]


def test_loo_agrees_with_arviz_on_every_row(multilevel):
    from arviz_stats.base import array_stats

    log_lik, found = bl.log_lik(multilevel).T, bl.loo(multilevel)
    log_weights, pareto_k = array_stats.psislw(log_lik)
    assert found.pointwise == pytest.approx(logsumexp(log_weights + log_lik, axis=1), abs=0.01)
    assert found.elpd_loo == pytest.approx(logsumexp(log_weights + log_lik, axis=1).sum(), abs=0.1)
    assert found.pareto_k == pytest.approx(pareto_k, abs=1e-6)


def test_loo_agrees_with_brute_force_and_refits_an_outlier():
    x = np.r_[np.linspace(-1, 1, 24), 9]
    data = pd.DataFrame({"x": x, "y": np.r_[np.arange(24) % 12 + 8 * x[:24] > 6, False]})
    formula = "y ~ 0 + Intercept + x"
    exact = [
        logsumexp(bl.log_lik(bl.brm(formula, data.drop(i), prior=STATED, seed=i), data.loc[[i]]))
        - np.log(4000)
        for i in range(1, 23)
    ]
    fit = bl.brm(formula, data, prior=STATED, seed=1)
    found = bl.loo(fit)
    assert found.pointwise[1:23] == pytest.approx(exact, abs=0.05)
    assert found.refitted.tolist() == [24] and found.pointwise[24] < bl.loo(fit, max_refits=0).pointwise[24]
    assert found.ok and not bl.loo(fit, max_refits=0).ok


def test_weights_count_as_people():
    weighted = reference_fit("admissions_weights")
    people = weighted.data.loc[weighted.data.index.repeat(weighted.data["Freq"])]
    expanded = bl.loo(bl.brm("admitted ~ Gender + Dept", people, prior=list(weighted.stated_priors), seed=1))
    found = bl.loo(weighted)
    assert [found.elpd_loo, found.se, found.p_loo] == pytest.approx(
        [expanded.elpd_loo, expanded.se, expanded.p_loo], abs=0.7
    )
    assert bl.kfold(weighted).elpd_kfold == pytest.approx(found.elpd_loo, abs=5)


def test_kfold_by_group_holds_groups_out_whole(mixed):
    fit = bl.brm("y ~ x + (1 | g)", mixed, seed=1)
    by_row, by_group = bl.kfold(fit, 5), bl.kfold(fit, 5, group="g")
    assert (mixed.assign(fold=by_group.folds).groupby("g")["fold"].nunique() == 1).all()
    assert by_group.elpd_kfold < by_row.elpd_kfold - 5
    assert by_row.elpd_kfold == pytest.approx(bl.loo(fit).elpd_loo, abs=6)


def test_comparison_says_whether_a_term_earns_its_place(mixed):
    none, useful, noise = (bl.brm(formula, mixed, seed=1) for formula in ("y ~ 1", "y ~ x", "y ~ x + z"))
    found = bl.loo_compare(none, useful)
    gaps = bl.loo(none).pointwise - bl.loo(useful).pointwise
    assert found.table.iloc[1, :2].tolist() == pytest.approx([gaps.sum(), np.sqrt(600) * gaps.std(ddof=1)])
    assert "x earns its place" in str(found) and "z does not earn" in str(bl.loo_compare(useful, noise))
    assert "earn" not in str(bl.loo_compare(bl.update(useful, prior=bl.prior("normal(0, 0.01)")), noise))
    with pytest.raises(bl.BayesLogitError, match="different rows"):
        bl.loo_compare(useful, bl.brm("y ~ x", mixed.iloc[1:], seed=1))


def test_the_verdict_agrees_with_its_own_pareto_k(people):
    """Many rows here are predicted almost surely. Their weights have a long tail, but are all but equal."""
    fit = bl.brm("promoted ~ sales", people, bl.bernoulli("probit"), seed=1)
    found = bl.loo(fit)
    assert found.ok and set(np.flatnonzero(found.pareto_k > 0.7)) == set(found.refitted)
    sure = np.argsort(-found.pointwise)[:50]
    assert found.pointwise[sure] == pytest.approx(0, abs=1e-4)


@pytest.mark.filterwarnings("ignore:The fit has not converged")
@pytest.mark.parametrize("draws", [8, 20, 24, 25, 30])
def test_very_few_draws_give_a_verdict(mixed, draws):
    fit = bl.brm("y ~ x", mixed, chains=1, iter=2 * draws, seed=1)
    assert not bl.loo(fit, max_refits=1).ok and not bl.check(fit).ok
