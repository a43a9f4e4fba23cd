"""R-hat and effective sample sizes (Vehtari and others, 2021), for many parameters at once.

ArviZ gives the same numbers, but one parameter at a time, and importing it takes longer than most fits.
Arrays are parameters by chains by draws.
"""

import numpy as np
from scipy.special import ndtri

from bayeslogit.arrays import Floats, Ints, slices, sorted_quantiles

_FEWEST_DRAWS = 4
_CELLS_IN_CACHE = 32_000


def rhat(draws: Floats) -> Floats:
    """The plain R-hat of two or more chains."""
    length = draws.shape[2]
    between, within = draws.mean(axis=2).var(axis=1, ddof=1), draws.var(axis=2, ddof=1).mean(axis=1)
    with np.errstate(all="ignore"):
        return np.sqrt(between / within + (length - 1) / length)


def rank_normalised(draws: Floats) -> Floats:
    """Parameters by R-hat, bulk ESS and tail ESS. NaN where no chain moved, or chains are too short."""
    half, result = draws.shape[2] // 2, np.full((len(draws), 3), np.nan)
    if half < _FEWEST_DRAWS:
        return result
    size = 2 * half * draws.shape[1]
    scores = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    moved = np.flatnonzero(np.ptp(draws, axis=(1, 2)) > 0)
    for span in slices(len(moved), _CELLS_IN_CACHE // size):
        some = draws[moved[span]]
        halves = np.concatenate([some[..., :half], some[..., -half:]], axis=1)
        flat = halves.reshape(len(some), size)
        order = np.argsort(flat) + size * np.arange(len(some))[:, None]
        ordered = flat.take(order)
        bulk = _by_rank(ordered, order, scores).reshape(halves.shape)
        # Distances from the median fall and then rise, so a merging sort has little to do.
        distances = np.abs(ordered - ordered[:, size // 2 - 1 : size // 2 + 1].mean(axis=1, keepdims=True))
        nearest = np.argsort(distances, kind="stable") + size * np.arange(len(some))[:, None]
        folded = _by_rank(distances.take(nearest), order.take(nearest), scores).reshape(halves.shape)
        ends = sorted_quantiles(np.sort(some.reshape(len(some), -1)), [0.05, 0.95]).T[..., None, None]
        low, high = (_ess((halves <= end).astype(float)) for end in ends)
        result[moved[span]] = np.column_stack(
            [np.fmax(rhat(bulk), rhat(folded)), _ess(bulk), np.minimum(low, high)]
        )
    return result


def _by_rank(ordered: Floats, places: Ints, scores: Floats) -> Floats:
    """The scores of sorted rows, put back in their flat places. ``scores`` go by half ranks, for ties."""
    is_new = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
    edges, result = np.append(np.flatnonzero(is_new), is_new.size), np.empty(is_new.size)
    ranks = (edges[:-1] + edges[1:] - 1) % (2 * ordered.shape[1])
    result[places.ravel()] = scores.take(ranks).repeat(np.diff(edges))
    return result


def _ess(draws: Floats) -> Floats:
    """By Geyer's initial monotone sequence. A constant counts as independent draws."""
    count, chains, length = draws.shape
    means = draws.mean(axis=2, keepdims=True)
    spectrum = np.fft.rfft(draws - means, 2 * length).swapaxes(1, 2)
    power = np.vecdot(spectrum, spectrum).real
    covariance = np.fft.irfft(power)[:, : (length - 1) // 2 * 2] / (chains * length)
    variance = covariance[:, :1] + means.var(axis=1, ddof=1)
    with np.errstate(all="ignore"):
        correlation = 1 - (covariance[:, :1] * length / (length - 1) - covariance) / variance
    correlation[:, 0] = 1
    pairs = correlation[:, ::2] + correlation[:, 1::2]
    counted = np.logical_and.accumulate(pairs > 0, axis=1)
    counted[:, -1] = False
    stop = np.arange(count), counted.sum(axis=1)
    even = correlation[:, ::2][stop]
    time = 2 * np.minimum.accumulate(pairs, axis=1).sum(axis=1, where=counted) - 1
    time += np.where((even > 0) | (pairs[stop] >= 0), even, 0)
    size = chains * length
    return np.where(variance[:, 0] > 0, size / np.maximum(time, 1 / np.log10(size)), size)
