import numpy as np
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.families.links import OFFERED

NO_CUTS = np.zeros((1, 0))
CURVES = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}


@pytest.mark.parametrize("link", OFFERED)
@pytest.mark.parametrize("most", [1, 3, 8, 40])
def test_the_chance_of_some_counts_is_a_product_of_powers(link, most):
    rng = np.random.default_rng(most)
    eta, trials = rng.normal(0, 1, (50, 7)), rng.integers(1, most + 1, 50)
    successes = rng.binomial(trials, 0.4)
    counts = np.column_stack([trials - successes, successes]).astype(float)
    expected = CURVES[link].cdf(eta) ** counts[:, 1:] * CURVES[link].sf(eta) ** counts[:, :1]
    assert bl.binomial(link).chance_of(eta, NO_CUTS, counts) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("link", OFFERED)
def test_simulated_counts_are_binomial_for_few_trials_and_for_many(link):
    people, draws = np.array([0, 1, 2, 8, 9, 300, 2.25, 8.5]), 40_000
    eta = np.linspace(-1.5, 0.5, len(people))[:, None].repeat(draws, axis=1)
    (simulated,) = bl.binomial(link).simulate(eta, NO_CUTS, people, np.random.default_rng(0))
    for own, size, chance in zip(simulated, people, CURVES[link].cdf(eta[:, 0]), strict=True):
        values = np.arange(int(size) + 1)
        shares = (np.floor(own)[:, None] <= values).mean(axis=0)
        assert shares == pytest.approx(stats.binom.cdf(values, int(size), chance), abs=2 / np.sqrt(draws))
        assert (own % 1).mean() == pytest.approx(size % 1 * chance, abs=1 / np.sqrt(draws))
