"""Where a curve passes a height, draw by draw."""

import itertools
from typing import Any

import numpy as np

from bayeslogit.arrays import Floats


def outwards(x: Floats, low: float, high: float) -> tuple[float, float]:
    """An interval's ends, moved out to the points of the grid. NaN stays."""
    below, above = x.take(np.searchsorted(x, [low, high]) - np.array([1, 0]), mode="clip")
    return float(np.minimum(low, below)), float(np.maximum(high, above))


def crossings(x: Floats, heights: Floats, width: float) -> list[tuple[float, float, float, str, float]]:
    """Follow each crossing of the median curve through the draws. ``heights`` is points by draws."""
    typical = np.median(heights, axis=1)
    steps = np.flatnonzero((typical[:-1] > 0) != (typical[1:] > 0))
    # Each crossing owns the stretch up to where the median curve is furthest from the threshold.
    turns: list[Any] = [
        0,
        *(a + 1 + np.abs(typical[a + 1 : b + 1]).argmax() for a, b in itertools.pairwise(steps)),
        len(x) - 1,
    ]
    found = []
    for step, start, end in zip(steps, turns, turns[1:], strict=False):
        rising = typical[step + 1] > 0
        part = heights[start : end + 1] * (1 if rising else -1)
        passes = (part[:-1] <= 0) & (part[1:] > 0)
        distance = np.abs(np.arange(start, end) - step)[:, None]
        nearest, draw = np.where(passes, distance, len(x)).argmin(axis=0), np.arange(part.shape[1])
        before, after, crossed = part[nearest, draw], part[nearest + 1, draw], passes.any(axis=0)
        places = x[start + nearest] + np.diff(x)[start + nearest] * before / np.where(
            crossed, before - after, 1
        )
        # A draw that never passes here did so before this stretch, or will after it.
        early, late = (x[start] if start else -np.inf), (x[end] if end < len(x) - 1 else np.inf)
        places = np.where(crossed, places, np.where(part[step - start] > 0, early, late))
        middle, low, high = np.quantile(places, [0.5, (1 - width) / 2, (1 + width) / 2], method="nearest")
        low, high = (value if np.isfinite(value) else np.nan for value in (low, high))
        found.append(
            (
                float(np.clip(middle, x[0], x[-1])),
                low,
                high,
                "rises" if rising else "falls",
                float(crossed.mean()),
            )
        )
    return found
