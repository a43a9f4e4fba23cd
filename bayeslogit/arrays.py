"""Array types, and the array helpers that several layers share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Single and double precision mix freely, so precision is left open.
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def number_rows(columns: Iterable[Any], size: int) -> tuple[Ints, Ints]:
    """Give equal rows one number, in order of appearance. Returns the numbers and each one's first row."""
    numbers = np.zeros(size, dtype=np.intp)
    for column in columns:
        codes, values = pd.factorize(column, use_na_sentinel=False)
        if len(values) == size:
            return np.arange(size), np.arange(size)
        if len(values) > 1:
            numbers = pd.factorize(numbers * len(values) + codes)[0]
    # Numbers rise by one at each first appearance.
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def single(array: Any) -> Any:
    """A dense or sparse array in single precision. None stays None."""
    return None if array is None else array.astype(np.float32)


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into runs of at most ``step``."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def mean_and_interval(draws: Floats, width: float = 0.95) -> Floats:
    """The mean and the ends of the central interval, in place of the last axis."""
    ends = sorted_quantiles(np.sort(draws, axis=-1), [(1 - width) / 2, (1 + width) / 2])
    return np.concatenate([draws.mean(axis=-1, dtype=float, keepdims=True), ends], axis=-1)


def median_and_interval(draws: Floats, width: float = 0.95) -> Floats:
    """As `mean_and_interval`, with the median."""
    return sorted_quantiles(np.sort(draws, axis=-1), [0.5, (1 - width) / 2, (1 + width) / 2])


def sorted_quantiles(ordered: Floats, levels: Any) -> Floats:
    """Type-7 quantiles along a sorted last axis. Sorting first is several times faster than np.quantile."""
    places = (ordered.shape[-1] - 1) * np.asarray(levels)
    below, above = (ordered[..., end(places).astype(int)].astype(float) for end in (np.floor, np.ceil))
    with np.errstate(invalid="ignore"):
        return np.where(below == above, below, below + (above - below) * (places % 1))


def as_counts(weights: Floats) -> Floats:
    """Whole numbers as they are. Fractions can't be counts, so they are scaled to a mean of one."""
    return weights / weights[weights > 0].mean() if (weights % 1).any() else weights


def weighted_sd(values: Floats, weights: Floats) -> float:
    """The sample standard deviation of the data with each value repeated by its weight."""
    counts = as_counts(weights)
    centred = values - np.average(values, weights=counts)
    return float(np.sqrt(counts @ centred**2 / max(float(counts.sum()) - 1, 1)))


def weighted_quantiles(values: Floats, weights: Floats, levels: Any) -> Floats:
    """Type-7 quantiles of the data with each value repeated by its weight."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    counts = weights[order] / min(1.0, float(weights[order].min()))
    ends = np.cumsum(counts)
    positions = np.column_stack([ends - counts, ends - 1]).ravel()
    return np.interp(np.asarray(levels) * (ends[-1] - 1), positions, np.repeat(values[order], 2))
