"""The functions and operators that an expression may use."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayeslogit.arrays import Floats, weighted_quantiles, weighted_sd

POINTWISE: dict[str, Callable[[Any], Any]] = {
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
    "floor": np.floor,
    "ceiling": np.ceil,
    "trunc": np.trunc,
    "sign": np.sign,
    "sin": np.sin,
    "cos": np.cos,
    "as.numeric": np.asarray,
    "plogis": expit,
    "qlogis": logit,
}
# Each takes its arguments in order, and then any setting.
SEVERAL: dict[str, Callable[..., Any]] = {
    "pmin": lambda *columns: np.min(np.broadcast_arrays(*columns), axis=0),
    "pmax": lambda *columns: np.max(np.broadcast_arrays(*columns), axis=0),
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "round": lambda x, digits=0: np.round(x, int(np.clip(digits, -300, 300))),
}
# Each takes the values and the people in each row.
STATISTICS: dict[str, Callable[[Floats, Floats], Any]] = {
    "mean": lambda x, people: np.average(x, weights=people),
    "median": lambda x, people: weighted_quantiles(x, people, 0.5),
    "sd": weighted_sd,
    "np.std": lambda x, people: np.sqrt(np.cov(x, aweights=people, ddof=0)),
    "rms": lambda x, people: np.sqrt(people @ x**2 / (people.sum() - 1)),
    "min": lambda x, _: x.min(),
    "max": lambda x, _: x.max(),
}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
