"""How well a score sorts cases from the rest, each measure with its interval."""

import numpy as np
from scipy.special import betaincinv, ndtri

from bayeslogit.arrays import Floats


def hit_rate(hits: float, misses: float, width: float) -> list[float]:
    """With Jeffreys' interval."""
    if not hits + misses:
        return [np.nan] * 3
    rate, (low, high) = (
        hits / (hits + misses),
        betaincinv(hits + 0.5, misses + 0.5, [(1 - width) / 2, (1 + width) / 2]),
    )
    return [rate, min(low, rate), max(high, rate)]


def _normal_interval(estimate: float, variance: float, width: float) -> list[float]:
    margin = ndtri((1 + width) / 2) * np.sqrt(variance)
    return [estimate, max(estimate - margin, 0), min(estimate + margin, 1)]


def area_under_curve(chance: Floats, yes: Floats, no: Floats, width: float) -> list[float]:
    """With DeLong's interval."""
    if not (yes.sum() and no.sum()):
        return [np.nan] * 3
    codes = np.unique(chance, return_inverse=True)[1]
    cases, others = np.bincount(codes, yes) / yes.sum(), np.bincount(codes, no) / no.sum()
    beats, beaten = np.cumsum(others) - others / 2, 1 - np.cumsum(cases) + cases / 2
    auc = float(cases @ beats)
    variance = cases @ (beats - auc) ** 2 / yes.sum() + others @ (beaten - auc) ** 2 / no.sum()
    return _normal_interval(auc, float(variance), width)


def brier_score(chance: Floats, yes: Floats, no: Floats, width: float) -> list[float]:
    """The mean squared error of the chances."""
    errors, weights = np.concatenate([(1 - chance) ** 2, chance**2]), np.concatenate([yes, no])
    score = float(np.average(errors, weights=weights))
    return _normal_interval(score, np.average((errors - score) ** 2, weights=weights) / weights.sum(), width)
