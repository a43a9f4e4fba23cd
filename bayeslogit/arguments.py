"""Validators for arguments. Each names what is allowed and what it got."""

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from bayeslogit.errors import BayesLogitError, did_you_mean, listed


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """An integer from ``low`` to ``high``."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise BayesLogitError(f"{name} must be a whole number {allowed}, not {value!r}.")
    return int(value)


def finite_number(name: str, value: Any) -> float:
    """A real number that is neither missing nor infinite."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise BayesLogitError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def proportion(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    number = finite_number(name, value)
    if not 0 < number < 1:
        hint = f" For {number:g}%, write {number / 100:g}." if 1 < number < 100 else ""
        raise BayesLogitError(f"{name} must be a proportion between 0 and 1, not {value!r}.{hint}")
    return number


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise BayesLogitError(
            f"{name} must be one of {listed(choices, 20)}, not {value!r}.{did_you_mean(value, choices)}"
        )
    return value


def mapping(name: str, value: Any, example: str) -> dict[Any, Any]:
    """A dict, where ``None`` stands for an empty one."""
    if value is not None and not isinstance(value, Mapping):
        raise BayesLogitError(f"{name} must be a dict such as {example}, not {value!r}.")
    return dict(value or {})


def as_list(value: Any) -> list[Any]:
    """A list from one value, several values or ``None``."""
    if value is None:
        return []
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if several and getattr(value, "ndim", None) != 0 else [value]
