"""The levels that ``factor``, ``relevel`` and ``cut`` make."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.data.levels import Levels, label_of
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.calls import usage
from bayeslogit.formula.constants import setting
from bayeslogit.formula.syntax import Node


def arranged(call: Node, found: Levels) -> tuple[Levels, list[str]]:
    """A column's levels in the order that a ``factor()`` asks for, with their labels."""
    values, labels = (
        setting(call, "levels") or list(found.values),
        list(map(label_of, setting(call, "labels"))),
    )
    places = [found.position(value) for value in values]
    if strays := [value for place, value in enumerate(found.values) if place not in places]:
        raise BayesLogitError(f"{call} leaves out {listed(strays)}. Add them, or drop those rows first.")
    if labels and not len(set(labels)) == len(labels) == len(values):
        raise usage(call)
    named = {
        place: labels[at] if labels else found.labels[place] for at, place in enumerate(places) if place >= 0
    }
    order = list(named)
    for reference in setting(call, "ref"):
        if isinstance(reference, str | bool):
            subject = str(call.children[0])
            first = order[Levels(tuple(named.values())).known_codes(pd.Series([reference]), subject)[0]]
        elif reference in range(1, len(places) + 1) and places[int(reference) - 1] >= 0:
            first = places[int(reference) - 1]
        else:
            raise BayesLogitError(
                f'In {call}, a number is a position among the levels. For a value, write "{reference}".'
            )
        order.sort(key=lambda place: place != first)
    return Levels(tuple(found.values[place] for place in order)), [named[place] for place in order]


def learn_breaks(call: Node, x: Floats) -> list[float]:
    """Those given, or else that many equal bands, a little wider than the values as in R."""
    breaks = setting(call, "breaks")
    if not breaks or any(isinstance(value, str) for value in breaks) or len(set(breaks)) < len(breaks):
        raise usage(call)
    if len(breaks) > 1:
        return sorted(map(float, breaks))
    if breaks[0] not in range(2, limits.DESIGN_COLUMNS):
        raise usage(call)
    edges = np.linspace(x.min(), x.max(), int(breaks[0]) + 1)
    edges[[0, -1]] += np.ptp(x) / 1000 * np.array([-1, 1])
    return edges.tolist()


def bands(call: Node, x: Floats, breaks: Floats) -> pd.Categorical:
    """Each value's band, under R's label for it."""
    right, closed = all(setting(call, "right")), any(setting(call, "include.lowest"))
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    if closed:
        codes[x == breaks[0 if right else -1]] = 0 if right else len(breaks) - 2
    if (outside := (codes < 0) | (codes >= len(breaks) - 1)).any():
        raise BayesLogitError(
            f"{call} has no band for {outside.sum():,} of the rows or settings. Start at -Inf and end "
            f"at Inf, add "
            "include.lowest = TRUE for a value on the outer break, or drop those rows."
        )
    labels: list[Any] = setting(call, "labels") or _labels(breaks, right, closed)
    if not len(set(labels)) == len(labels) == len(breaks) - 1:
        raise usage(call)
    return pd.Categorical.from_codes(codes, pd.Index(labels), ordered=True)


def _labels(breaks: Floats, right: bool, closed: bool) -> list[str]:
    spellings = ([f"{edge:.{figures}g}".replace("inf", "Inf") for edge in breaks] for figures in range(3, 18))
    edges = next(spelt for spelt in spellings if len(set(spelt)) == len(spelt))
    labels = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in itertools.pairwise(edges)]
    if closed:
        labels[0 if right else -1] = f"[{labels[0 if right else -1][1:-1]}]"
    return labels
