import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from tests.references import REFERENCES, assert_agrees, reference_fit

OTHER_ENGINES = [
    *((name, "nuts") for name in ("promotion", "separation", "cbpp_trials")),
    *((name, "pymc") for name in ("cbpp_trials", "ratings")),
]


@pytest.mark.parametrize(
    ("name", "engine"),
    [
        *((name, "auto") for name in REFERENCES),
        OTHER_ENGINES[0],
        *(pytest.param(*case, marks=pytest.mark.slow) for case in OTHER_ENGINES[1:]),
    ],
)
def test_posterior_agrees_with_brms(name, engine):
    fit, spec = reference_fit(name, engine), REFERENCES[name]
    draws, slack = bl.as_draws_df(fit), 2 if name == "separation" else 1
    assert bl.nobs(fit) == spec["rows_used"]
    assert engine != "auto" or (fit.diagnostics.sampler != "NUTS" and not fit.diagnostics.divergences)
    for parameter, expected in spec["parameters"].items():
        assert_agrees(
            draws[parameter],
            expected,
            slack,
            400 if parameter.startswith(("sd_", "sds_", "cor_", "simo_")) else 1000,
        )
    first = np.ravel(spec["epred_first_rows"])
    for (_, row), expected in zip(bl.fitted(fit).head(len(first)).iterrows(), first, strict=True):
        assert abs(row["Estimate"] - expected["mean"]) < 4 * np.hypot(
            expected["sd"] / 1000**0.5, expected["mcse_mean"]
        )


@pytest.mark.parametrize(
    "name", [name for name, spec in REFERENCES.items() if spec["loo"]["max_pareto_k"] < 0.7]
)
def test_loo_agrees_with_brms(name):
    fit, expected = reference_fit(name), REFERENCES[name]["loo"]
    # With hundreds of effects, the usual number of draws leaves a Monte Carlo error of a half.
    found = bl.loo(bl.update(fit, iter=5000, warmup=1000, refresh=0) if expected["p_loo"] > 100 else fit)
    assert found.elpd_loo == pytest.approx(expected["elpd_loo"], abs=1)
    assert found.p_loo == pytest.approx(expected["p_loo"], abs=1)
    assert found.se == pytest.approx(expected["se"], rel=0.05)


@pytest.mark.parametrize("name", [name for name, spec in REFERENCES.items() if "grid" in spec])
def test_curves_agree_with_brms(name):
    found = bl.fitted(reference_fit(name), pd.DataFrame(REFERENCES[name]["grid"]))
    expected = pd.DataFrame(REFERENCES[name]["epred_grid"])
    assert ((found["Estimate"] - expected["mean"]).abs() < expected["sd"] / 4).all()
    assert (found["Est.Error"] / expected["sd"]).between(0.8, 1.2).all()


def test_promotion_quantities_agree_with_brms():
    fit, expected = reference_fit("promotion"), REFERENCES["promotion"]["quantities"]
    draws = bl.add_epred_draws(bl.expand_grid(customer_rate_s=[0], performance_f=[4, 2]), fit)
    averaged = bl.average_epred_draws(fit, at={"performance_f": [4, 2]})
    found = {
        "p_tier4_at_average_rating": draws.loc[draws.performance_f == 4, ".epred"],
        "p_tier2_at_average_rating": draws.loc[draws.performance_f == 2, ".epred"],
        "gap_4_minus_2_at_average_rating": bl.compare_levels(draws, ".epred", "performance_f", [(4, 2)])[
            ".epred"
        ],
        "gap_4_minus_2_averaged_over_rows": bl.compare_levels(averaged, ".epred", "performance_f", [(4, 2)])[
            ".epred"
        ],
        "bayes_R2": bl.bayes_R2(fit, summary=False),
        "predicted_promotions": bl.posterior_predict(fit).sum(axis=1),
    }
    assert found.keys() == expected.keys()
    for name, values in found.items():
        assert_agrees(values, expected[name])
