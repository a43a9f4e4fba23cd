"""Validators for arguments. Each names what is allowed and what it got."""

import functools
import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from bayeslogit.errors import ArgumentError, BayesLogitError, did_you_mean, listed

# What brms, tidybayes and bambi call an argument, and ours for the same thing.
_OUR_NAMES = {
    **dict.fromkeys(["nsamples", "n"], "ndraws"),
    **dict.fromkeys(["re.form", "re_form"], "re_formula"),
    **dict.fromkeys([".width", "prob", "ci_prob"], "width"),
    "class": "class_",
    "priors": "prior",
    "random_seed": "seed",
    "tune": "warmup",
    "data": "newdata",
}
_ADVICE = {
    "draws": " For that many in each chain, set iter to warmup plus it.",
    "weights": " Weights go in the formula: y | weights(w) ~ x.",
    "subset": " Filter the frame first.",
    "algorithm": " Draws always come from the exact posterior, so leave it out.",
    "file_refit": " A saved fit is reused only if everything matches, as under 'on_change'. Leave it out.",
    **dict.fromkeys(["moment_match", "reloo"], " loo() refits such rows exactly, so leave it out."),
    "link": " The link goes in the family, as in bernoulli('probit').",
}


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


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    """Raise on an argument that a function doesn't take."""
    for name in (name for name in names if name not in known):
        ours = [own for own in _OUR_NAMES.get(name, "").split() if own in known]
        hint = (
            f" Write {ours[0]}= in its place."
            if ours
            else _ADVICE.get(name) or did_you_mean(name, known, 0.75)
        )
        raise ArgumentError(f"This function has no argument called {name!r}.{hint} See its help.")


def naming_bad_arguments[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Give our own error for a call that doesn't fit a public function's signature."""

    @functools.wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except TypeError:
            signature = inspect.signature(function)
            if all(one.kind != one.VAR_KEYWORD for one in signature.parameters.values()):
                refuse_unknown(kwargs, signature.parameters)
            try:
                signature.bind(*args, **kwargs)
            except TypeError as error:
                takes = [
                    one.name for one in signature.parameters.values() if one.kind == one.POSITIONAL_OR_KEYWORD
                ]
                raise ArgumentError(
                    f"{function.__name__}() can't take this call: {error}. It starts with "
                    f"{', '.join(takes) or 'no argument'}, "
                    "and the rest go by name."
                ) from None
            raise

    # A function is pickled by where it can be found.
    checked.__module__ = __package__
    return checked


def matching(
    pattern: str, names: Iterable[str], match: Callable[[str, str], object] = re.search
) -> list[str]:
    """The names that a regular expression finds."""
    try:
        return [name for name in names if match(pattern, name)]
    except re.error as error:
        raise BayesLogitError(f"{pattern!r} is not a regular expression: {error}.") from None
