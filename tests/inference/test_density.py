import numpy as np
import pytest
from scipy import stats

import bayeslogit as bl
from bayeslogit.families.links import LINKS
from bayeslogit.inference.ladder import locate
from bayeslogit.inference.whitening import with_swelling
from bayeslogit.model.building import build_model
from bayeslogit.priors.matching import assign_priors

BOUNDED = [
    bl.prior("gamma(2, 1)", coef="x"),
    bl.prior("logistic(0, 1)", coef="z", lb=-1, ub=2),
    bl.prior("cauchy(0, 1)", coef="fb", ub=3),
]
MODELS = {
    "plain": ("y ~ x * f", bl.bernoulli(), []),
    "bounded": ("y ~ x + z + f", bl.bernoulli("probit"), BOUNDED),
    "counts": ("s | trials(w) + weights(k) ~ x + offset(log(z))", bl.binomial("cloglog"), []),
    "monotonic": ("y ~ mo(k) + mo(w) + x", bl.bernoulli(), [bl.prior("dirichlet(2)", "simo")]),
    "correlated and crossed": (
        "y ~ x + (1 + x + h | g) + (z || k)",
        bl.bernoulli(),
        [bl.prior("lkj(2)", "cor")],
    ),
    "smooths and groups": ("y ~ h + s(z, by = h) + s(x, k = 5) + (1 + x | g)", bl.bernoulli(), []),
    "ordered": ("k ~ x + mo(w)", bl.cumulative(), [bl.prior("normal(1, 2)", "Intercept", "3")]),
    "ordered with effects": ("k | weights(w) ~ s(x) + (1 | g)", bl.cumulative("probit"), []),
    "ordered with an offset": ("k ~ f + offset(log(z))", bl.cumulative("cloglog"), []),
    "few groups": ("y ~ x + (1 | f) + (1 | k)", bl.bernoulli(), []),
    "nested in tiny groups": ("y ~ x + (1 | g/f/k/w)", bl.bernoulli(), []),
}


def sampled_density(name, data):
    formula, family, priors = MODELS[name]
    model, rng = build_model(formula, data, family), np.random.default_rng(0)
    density = with_swelling(locate(model, assign_priors(model.targets, priors), rng).densities[0], rng)
    assert density.swelling or name != "few groups"
    return model, density, rng


@pytest.mark.parametrize("name", MODELS)
def test_gradient_agrees_with_finite_differences(mixed, name):
    _, density, rng = sampled_density(name, mixed)
    z = rng.standard_normal((1, density.size))
    directions = np.vstack(
        [np.eye(len(density.centre), density.size), rng.standard_normal((6, density.size))]
    )
    ahead, behind = (density.evaluate_many(z + step * directions).log_density for step in (1e-5, -1e-5))
    gradient = density.evaluate(z, gradient=True).gradient[0]
    assert directions @ gradient == pytest.approx((ahead - behind) / 2e-5, rel=1e-5, abs=1e-5)
    assert density.evaluate(z, gradient=True, rough=True).gradient[0] == pytest.approx(gradient, abs=0.01)


@pytest.mark.parametrize("name", ["correlated and crossed", "nested in tiny groups", "few groups"])
def test_density_is_the_model_times_the_jacobian(mixed, name):
    """The model is written out with SciPy, and the Jacobian is numerical."""
    model, density, rng = sampled_density(name, mixed.head(60))

    def natural(z):
        found = density.evaluate_many(z, value=False)
        point = density.parameters.constrain(found.free)
        roots = [values.shaped for values in point.values if values.shaped.size]
        correlations = [(root @ root.swapaxes(1, 2))[:, *np.tril_indices(3, -1)] for root in roots]
        return np.hstack([point.scalars, *correlations, found.effects])

    def by_hand(z):
        values, steps = natural(z[None])[0], 1e-6 * np.eye(len(z))
        total = np.linalg.slogdet((natural(z + steps) - natural(z - steps)) / 2e-6)[1]
        total += stats.t.logpdf(values[0], 3, 0, 2.5) + stats.norm.logpdf(
            values[1], 0, 2.5 / model.data.x.std()
        )
        eta, sd_at, effect_at = (
            values[0] + values[1] * (model.data.x - model.data.x.mean()),
            2,
            len(density.centre),
        )
        for rows in model.predictors.groups:
            sds, matrix = values[sd_at : sd_at + rows.width], np.eye(rows.width)
            if rows.width > 1:
                matrix[np.tril_indices(3, -1)] = matrix[np.triu_indices(3, 1)] = values[
                    len(density.centre) - 3 : len(density.centre)
                ]
                total += np.linalg.slogdet(matrix)[1]
            effects = values[effect_at : effect_at + rows.width * rows.size].reshape(rows.width, -1)
            total += (
                stats.t.logpdf(sds, 3, 0, 2.5).sum()
                + stats.multivariate_normal(cov=matrix).logpdf(effects.T / sds).sum()
                - rows.size * np.log(sds).sum()
            )
            eta = eta + (effects[:, rows.codes] * (1 if rows.values is None else rows.values)).sum(axis=0)
            sd_at, effect_at = sd_at + rows.width, effect_at + effects.size
        return total + stats.bernoulli.logpmf(model.response.successes, bl.plogis(eta)).sum()

    points = 0.7 * rng.standard_normal((3, density.size))
    assert np.ptp(density.evaluate_many(points).log_density - [by_hand(z) for z in points]) < 1e-4


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("logit", stats.logistic),
        ("probit", stats.norm),
        ("cloglog", stats.gumbel_l),
        ("loglog", stats.gumbel_r),
    ],
)
def test_links_agree_with_scipy_and_are_stable(name, law):
    link, eta, extreme = (
        LINKS[name],
        np.linspace(-6, 2.5, 12) * (-1 if name == "loglog" else 1),
        np.array([-700.0, 700.0]),
    )
    assert link.probability(eta) == pytest.approx(law.cdf(eta))
    assert -link.surprise(eta, 1.0) == pytest.approx(law.logcdf(eta))
    assert -link.surprise(eta, -1.0) == pytest.approx(law.logsf(eta))
    assert link.log_density(eta) == pytest.approx(law.logpdf(eta))
    assert link.surprise_between(eta, eta + 0.3) == pytest.approx(-np.log(law.cdf(eta + 0.3) - law.cdf(eta)))
    assert link.surprise_between(eta, eta + 1e10) == pytest.approx(-law.logsf(eta))
    assert all(
        np.isfinite(method(extreme, sign)).all()
        for method in (link.surprise, link.score)
        for sign in (1.0, -1.0)
    )


@pytest.mark.parametrize(("rows", "spread"), [(1, 1), (7, 3), (1003, 5), (1003, 300)])
def test_the_total_surprise_is_the_sum_of_the_rows(rows, spread):
    rng = np.random.default_rng(0)
    eta, sign = rng.normal(0, spread, (3, rows)), rng.choice([-1.0, 1.0], rows)
    assert LINKS["logit"].total_surprise(eta, sign) == pytest.approx(np.logaddexp(0, -sign * eta).sum(axis=1))
