"""How well a score sorts cases from the rest, each measure with its interval.

``yes`` and ``no`` say how many of each row were cases and how many were not.
"""

import numpy as np
from scipy.special import betaincinv, ndtri

from bayeslogit.arrays import Floats
from bayeslogit.model.people import Heads


def hit_rate(hits: Floats, misses: Floats, heads: Heads, width: float) -> list[float]:
    """With Jeffreys' interval."""
    if not (hits + misses).any():
        return [np.nan] * 3
    (rate,), (worth,) = heads.worth(hits, misses, np.zeros(len(hits), dtype=np.intp))
    low, high = betaincinv(rate * worth + 0.5, (1 - rate) * worth + 0.5, [(1 - width) / 2, (1 + width) / 2])
    return [rate, min(low, rate), max(high, rate)]


def _normal_interval(
    estimate: float, yes: Floats, no: Floats, pulls: tuple[Floats, Floats], heads: Heads, width: float
) -> list[float]:
    """``pulls`` are how far one case in each row moves the estimate, and how far one of the rest does."""
    totals, squares = (yes * pulls[0] ** power + no * pulls[1] ** power for power in (1, 2))
    variance = squares.sum()
    if not heads.are_independent:
        clustered = heads.squares(totals, np.zeros(len(yes), dtype=np.intp))[0]
        variance = clustered if heads.is_survey else max(variance, clustered)
    margin = ndtri((1 + width) / 2) * np.sqrt(variance)
    return [estimate, max(estimate - margin, 0), min(estimate + margin, 1)]


def area_under_curve(chance: Floats, yes: Floats, no: Floats, heads: Heads, width: float) -> list[float]:
    """With DeLong's interval."""
    if not (yes.sum() and no.sum()):
        return [np.nan] * 3
    codes = np.unique(chance, return_inverse=True)[1]
    cases, others = np.bincount(codes, yes) / yes.sum(), np.bincount(codes, no) / no.sum()
    beats, beaten = np.cumsum(others) - others / 2, 1 - np.cumsum(cases) + cases / 2
    auc = float(cases @ beats)
    pulls = (beats - auc)[codes] / yes.sum(), (beaten - auc)[codes] / no.sum()
    return _normal_interval(auc, yes, no, pulls, heads, width)


def brier_score(chance: Floats, yes: Floats, no: Floats, heads: Heads, width: float) -> list[float]:
    """The mean squared error of the chances."""
    total = yes.sum() + no.sum()
    score = float((yes @ (1 - chance) ** 2 + no @ chance**2) / total)
    return _normal_interval(
        score, yes, no, (((1 - chance) ** 2 - score) / total, (chance**2 - score) / total), heads, width
    )


def in_the_top(score: Floats, people: Floats, share: float) -> Floats:
    """How much of each row is among that share of people with the highest scores. Ties are shared out."""
    codes = np.unique(-score, return_inverse=True)[1]
    sizes = np.bincount(codes, people)
    room = share * people.sum() - (np.cumsum(sizes) - sizes)
    return np.clip(room / np.maximum(sizes, 1e-300), 0, 1)[codes]


def in_bands(score: Floats, heads: Heads, fewest: int) -> Floats:
    """A score with the same order, in which neighbours are tied until each value has ``fewest`` people."""
    codes = np.unique(-score, return_inverse=True)[1]
    bands, band, size = [], 0, 0.0
    for count in heads.within(codes).tolist():
        bands.append(band)
        if (size := size + count) >= fewest:
            band, size = band + 1, 0.0
    return -np.minimum(bands, band - 1)[codes].astype(float)
