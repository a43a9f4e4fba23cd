import numpy as np
import pytest

import bayeslogit as bl

STATED = [bl.prior("normal(0, 2)", "Intercept"), bl.prior("normal(0, 1)")]


@pytest.fixture(params=range(4))
def data(mixed, request):
    return mixed.sample(150, random_state=request.param)


def chances(fit, data):
    return bl.fitted(fit, data).to_numpy()


def assert_alike(one, other):
    """Two runs of at least 1,200 effective draws, within five Monte Carlo errors in every row."""
    assert (np.abs(one[:, 0] - other[:, 0]) < 5 * one[:, 1] * np.sqrt(2 / 1200)).all()
    assert one[:, 1] == pytest.approx(other[:, 1], rel=0.15)


def test_row_order(data):
    fits = [bl.brm("y ~ x + f", frame, seed=1) for frame in (data, data[::-1])]
    assert_alike(*(chances(fit, data) for fit in fits))


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_units(data, factor):
    other = data.assign(z=data.z * factor)
    assert chances(bl.brm("y ~ z * h", data, seed=1), data) == pytest.approx(
        chances(bl.brm("y ~ z * h", other, seed=1), other), abs=1e-6
    )


def test_flipping_the_outcome(data):
    flipped = chances(bl.brm("y ~ x + f", data, success=0, seed=2), data) * [-1, 1, 1, 1] + [1, 0, 0, 0]
    assert_alike(chances(bl.brm("y ~ x + f", data, seed=1), data), flipped)


def test_level_names(data):
    other = data.assign(f=bl.factor(data.f.map({"a": "z/1", "b": "$b$", "c": "<c>"}), ["z/1", "$b$", "<c>"]))
    assert np.array_equal(
        chances(bl.brm("y ~ f", data, seed=1), data), chances(bl.brm("y ~ f", other, seed=1), other)
    )


def test_rows_against_trials_and_weights(data):
    right, grid = "0 + Intercept + f + h", data.assign(n=1)
    trials = data.groupby(["f", "h"]).y.agg(y="sum", n="size").reset_index()
    weights = data.groupby(["f", "h", "y"]).size().reset_index(name="n")
    rows = chances(bl.brm(f"y ~ {right}", data, prior=STATED, seed=1), grid)
    assert_alike(
        rows, chances(bl.brm(f"y | trials(n) ~ {right}", trials, bl.binomial(), STATED, seed=2), grid)
    )
    assert_alike(rows, chances(bl.brm(f"y | weights(n) ~ {right}", weights, prior=STATED, seed=3), grid))
