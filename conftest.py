"""Fixtures for the tests and for the examples in docstrings."""

import signal

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import bayeslogit as bl

matplotlib.use("Agg")
# A shell starts its background jobs with interrupts ignored, and two tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def people():
    return bl.datasets.salespeople().dropna()


@pytest.fixture(scope="session")
def fit(people):
    return bl.brm("promoted ~ scale(customer_rate) + factor(performance)", people, seed=1)


@pytest.fixture(scope="session")
def workforce():
    return bl.datasets.simulated_workforce(1200, seed=1)


@pytest.fixture(scope="session")
def multilevel(workforce):
    return bl.brm("promoted ~ factor(performance) + gender + tenure + (1 | manager_id)", workforce, seed=1)


@pytest.fixture(scope="session")
def ratings(workforce):
    return bl.brm("performance ~ gender + tenure + (1 | manager_id)", workforce, bl.cumulative(), seed=1)


@pytest.fixture(scope="session")
def mixed():
    """Simulated rows with a column of each kind."""
    rng, n = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "z": rng.uniform(1, 9, n),
            "f": rng.choice(["a", "b", "c"], n),
            "h": rng.choice(["u", "v"], n),
            "g": rng.integers(1, 16, n),
            "k": rng.integers(1, 5, n),
            "w": rng.integers(1, 4, n),
        }
    )
    chance = bl.plogis(-0.6 + 0.8 * frame.x + 0.7 * (frame.f == "b") + rng.normal(0, 0.7, 16)[frame.g])
    frame = frame.assign(y=(rng.random(n) < chance).astype(int), s=rng.binomial(frame.w, chance))
    return frame.assign(r=np.digitize(bl.qlogis(chance) + rng.logistic(size=n), [-1.5, 0, 1.5]))


@pytest.fixture(autouse=True)
def _examples_and_figures(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        names = {name: request.getfixturevalue(name) for name in ("people", "fit", "multilevel", "ratings")}
        doctest_namespace.update(names, bl=bl, folder=request.getfixturevalue("tmp_path"))
    yield
    from matplotlib import pyplot

    pyplot.close("all")
