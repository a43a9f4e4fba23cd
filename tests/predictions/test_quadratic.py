import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl
from bayeslogit.estimands import averaging


@pytest.mark.parametrize(
    ("events", "link", "is_used"), [(0, "logit", True), (0, "cloglog", True), (-6, "logit", False)]
)
def test_averages_over_many_rows_match_those_by_hand(monkeypatch, events, link, is_used):
    """With few events the posterior is wide, so the quadratic must be turned down."""
    rng, n, verdicts, is_close = np.random.default_rng(0), 6000, [], averaging.is_close
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.uniform(0, 2, n), "w": rng.integers(1, 4, n)})
    data["y"] = 1 * (rng.random(n) < bl.plogis(events + 0.4 * data.x - 0.3 * data.z))
    fit = bl.brm("y | weights(w) ~ x * z", data, bl.bernoulli(link), iter=1000, seed=1, refresh=0)
    monkeypatch.setattr(
        averaging, "is_close", lambda *given: verdicts.append(is_close(*given)) or verdicts[-1]
    )
    found = bl.average_epred_draws(fit, at={"x": [0, 1]})
    assert verdicts[-1] == is_used
    for x, draws in found.groupby("x"):
        exact = np.average(bl.posterior_epred(fit, data.assign(x=x)), axis=1, weights=data.w)
        assert np.abs(draws[".epred"] - exact).max() < 0.03 * exact.std()
