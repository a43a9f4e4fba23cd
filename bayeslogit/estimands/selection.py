"""Comparisons that allow for having picked the highest or the lowest of several groups."""

import numpy as np
from scipy.special import betainc, betaincinv, betaln, expit, gammaincinv, logit, softmax, xlog1py, xlogy

from bayeslogit.arrays import Bools, Floats, Ints, slices

FOUR_FIFTHS = 0.8
STANDARD_PEOPLE = 30
_STANDARD_SHARE = 0.02
_CLEARLY_HIGHEST = 0.99
_JEFFREYS = 0.5


def raw_rate_draws(counts: Floats, sizes: Floats, rng: np.random.Generator) -> Floats:
    """Groups by draws, each from its own counts under a Jeffreys prior."""
    return rng.beta(counts[:, None] + _JEFFREYS, (sizes - counts)[:, None] + _JEFFREYS, (len(sizes), 20_000))


def can_set_the_standard(sizes: Floats, everybody: float, rates: Floats) -> Bools:
    """The large groups, and any small one that clearly beats them all. All can, if none is large."""
    large = (sizes >= STANDARD_PEOPLE) & (sizes >= _STANDARD_SHARE * everybody)
    if not large.any():
        return ~large
    return large | ((rates > rates[large].max(axis=0)).mean(axis=1) >= _CLEARLY_HIGHEST)


def chance_below_four_fifths(counts: Floats, sizes: Floats, eligible: Bools) -> Floats:
    """The chance that each group's true rate is under four fifths of the highest among the ``eligible``.

    The highest of several observed rates is partly luck, and so is the lowest. So each group either shares
    the highest true rate or has a lower one of its own, and the data say how many do which.
    """
    yes, no = counts + _JEFFREYS, sizes - counts + _JEFFREYS
    # Cells of the highest rate, fine wherever any group, or all of them together, could put it.
    levels = expit(np.linspace(-9, 9, 121))[:, None]
    shapes = (
        np.r_[yes, counts.sum() + _JEFFREYS, _JEFFREYS],
        np.r_[no, (sizes - counts).sum() + _JEFFREYS, _JEFFREYS],
    )
    edges = np.unique(np.clip(betaincinv(*shapes, levels), 1e-12, 1 - 1e-12).round(13))
    top, prior = (edges[1:] + edges[:-1])[:, None] / 2, betainc(_JEFFREYS, _JEFFREYS, edges)
    # Before the data, two large groups are level one time in seven. More groups, or small ones, more often
    # are.
    power = np.where(sizes >= STANDARD_PEOPLE, min(len(sizes) - 1, 6) / 6, 1)
    share_lower = np.linspace(0.025, 0.975, 20)[:, None, None] ** power
    below = betainc(yes, no, top)
    with np.errstate(divide="ignore"):
        at_top = np.log1p(-share_lower) + xlogy(counts, top) + xlog1py(sizes - counts, -top)
        lower = (
            np.log(share_lower * below / betainc(_JEFFREYS, _JEFFREYS, top)) + betaln(yes, no) - np.log(np.pi)
        )
        is_lower = np.maximum(-np.logaddexp(0, at_top - lower), -700)
        none_at_top = is_lower[..., eligible].sum(axis=2, keepdims=True)
        some_at_top = -np.expm1(none_at_top)
        weights = softmax(
            np.logaddexp(at_top, lower).sum(axis=2) + np.log(np.diff(prior) * some_at_top[..., 0])
        )
    another_at_top = -np.expm1(np.minimum(none_at_top - is_lower * eligible, 0))
    far_below = betainc(yes, no, FOUR_FIFTHS * top) / np.maximum(below, 1e-300)
    chances = np.exp(is_lower) * far_below * another_at_top / np.maximum(some_at_top, 1e-300)
    return np.clip(np.einsum("st,stg->g", weights, chances), 0, 1)


def allowing_for_chance(chances: Floats) -> Floats:
    """Levels by draws, pulled together by as much as luck explains their spread.

    The levels' log-odds get a Student-t distribution whose scale is learnt from them, so that one level that
    really stands out stays out.
    """
    odds = logit(np.clip(chances, 1e-12, 1 - 1e-12))
    noise = (odds - odds.mean(axis=0)).var(axis=1) + 1e-12
    centre = np.average(odds, axis=0, weights=1 / (noise + np.median(noise)))
    means, noise = (odds - centre).mean(axis=1), (odds - centre).var(axis=1) + 1e-12
    scales = np.geomspace(0.002, 10, 60)
    # The t distribution, with 3 degrees of freedom, as a mixture of normals.
    shares = expit(np.linspace(-9, 4, 27))
    variances = scales[:, None, None] ** 2 * (1.5 / gammaincinv(1.5, shares))[:, None]
    mixture = shares * (1 - shares) / (shares @ (1 - shares))
    logs = np.log(mixture)[:, None] - 0.5 * (np.log(variances + noise) + means**2 / (variances + noise))
    half_cauchy = np.log(scales / (1 + (scales / 0.5) ** 2))
    by_scale = softmax(np.logaddexp.reduce(logs, axis=1).sum(axis=1) + half_cauchy)
    weights, kept = by_scale[:, None, None] * softmax(logs, axis=1), variances / (variances + noise)
    mean_kept = (weights * kept).sum(axis=(0, 1))
    variance = mean_kept * noise + (weights * (kept - mean_kept) ** 2).sum(axis=(0, 1)) * means**2
    luck = (odds - centre - means[:, None]) * np.sqrt(variance / noise)[:, None]
    return expit(centre + (mean_kept * means)[:, None] + luck)


def ranks_of(rates: Floats, shown: Ints) -> Ints:
    """Each shown group's place in each draw, with 1 for the highest."""
    ranks = np.empty((len(shown), rates.shape[1]), dtype=np.int32)
    for draws in slices(rates.shape[1], 100):
        order = np.argsort(-np.ascontiguousarray(rates[shown, draws].T), axis=1)
        np.put_along_axis(ranks[:, draws].T, order, np.arange(1, len(shown) + 1), axis=1)
    return ranks
