"""Array types, and the array helpers that several layers share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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


def slices(size: int, step: int) -> list[slice]:
    """Cut ``range(size)`` into runs of at most ``step``."""
    step = max(step, 1)
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def central_interval(draws: Floats, width: float = 0.95, axis: int = 0) -> tuple[Floats, Floats]:
    """The ends of the central interval, from type-7 quantiles."""
    lower, upper = np.quantile(draws, [(1 - width) / 2, (1 + width) / 2], axis=axis)
    return lower, upper


def weighted_quantiles(values: Floats, weights: Floats, levels: Any) -> Floats:
    """Type-7 quantiles of the data with each value repeated by its weight."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    counts = weights[order] / min(1.0, weights[order].min())
    ends = np.cumsum(counts)
    positions = np.column_stack([ends - counts, ends - 1]).ravel()
    return np.interp(np.asarray(levels) * (ends[-1] - 1), positions, np.repeat(values[order], 2))
