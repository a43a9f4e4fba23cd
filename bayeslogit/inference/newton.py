"""The posterior mode without group effects, by Newton's method. Under flat priors it is the MLE."""

from typing import NamedTuple

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.inference.likelihood import Likelihood
from bayeslogit.inference.parameters import Parameters


class Mode(NamedTuple):
    """``root @ root.T`` is the inverse of the curvature; ``information`` is the likelihood's part of it."""

    free: Floats
    root: Floats
    log_density: float
    information: Floats
    converged: bool


def inverse_root(curvature: Floats, floor: float | None = None) -> Floats:
    """A root of the inverse, whatever the units. With ``floor``, directions flatter than that are dropped."""
    units = np.sqrt(np.maximum(np.diag(curvature), 1e-200))
    values, vectors = np.linalg.eigh(curvature / np.outer(units, units))
    if floor is not None:
        return vectors[:, values > floor] / np.sqrt(values[values > floor]) / units[:, None]
    return (vectors / np.sqrt(np.maximum(values, 1e-15))) @ vectors.T / units[:, None]


def find_mode(likelihood: Likelihood, parameters: Parameters, start: Floats, tolerance: float = 1e-3) -> Mode:
    """Climb from ``start``. The standard deviations and correlations of groups stay where they start."""

    def height(free: Floats) -> tuple[float, Floats, Floats]:
        with np.errstate(all="ignore"):
            point = parameters.constrain(free[None])
            value, by_common, _ = likelihood.evaluate(point.common, None, value=True, gradient=True)
            gradient = parameters.gradient(point, by_common)[0] * ~parameters.is_spread
            return float((value + parameters.log_prior(point))[0]), gradient, point.common[0]

    free, (value, gradient, common) = start, height(start)
    for _ in range(200):
        information = likelihood.information(common)
        root = inverse_root(parameters.curvature(free, information))
        step = root @ (whitened := gradient @ root)
        if whitened @ whitened < tolerance:
            return Mode(free, root, value, information, True)
        step *= parameters.shortened(free, step, 2)
        for halving in range(120):
            trial = height(free + step)
            if trial[0] > value - 1e-13 * abs(value):
                break
            step /= 2 if halving < 20 else 100
        else:
            break
        free, (value, gradient, common) = free + step, trial
    return Mode(free, root, value, information, False)
