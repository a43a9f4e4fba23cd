"""The functions and operators that an expression may use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayeslogit.arrays import Floats, weighted_quantiles, weighted_sd

POINTWISE: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
# Each takes the values and the people in each row.
STATISTICS: dict[str, Callable[[Floats, Floats], Any]] = {
    "mean": lambda x, people: np.average(x, weights=people),
    "median": lambda x, people: weighted_quantiles(x, people, 0.5),
    "sd": weighted_sd,
    "min": lambda x, _: x.min(),
    "max": lambda x, _: x.max(),
}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
