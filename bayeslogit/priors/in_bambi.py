"""Priors in bambi's spelling."""

from typing import Any

import numpy as np

from bayeslogit.errors import BayesLogitError

# PyMC's name for each distribution, and for its parameters.
IN_PYMC = {
    "normal": ("Normal", "mu", "sigma"),
    "student_t": ("StudentT", "nu", "mu", "sigma"),
    "cauchy": ("Cauchy", "alpha", "beta"),
    "logistic": ("Logistic", "mu", "s"),
    "double_exponential": ("Laplace", "mu", "b"),
    "exponential": ("Exponential", "lam"),
    "gamma": ("Gamma", "alpha", "beta"),
    "uniform": ("Uniform", "lower", "upper"),
    "flat": ("Flat",),
}
_DEFAULTS = {"mu": 0, "sigma": 1, "s": 1, "lam": 1, "lower": 0, "upper": 1}


def is_bambis(item: object) -> bool:
    """Whether it is a ``bambi.Prior``."""
    return type(item).__module__.startswith("bambi.") and type(item).__name__ == "Prior"


def translated(law: Any, place: int | None = None) -> tuple[str, float | None, float | None]:
    """Its text and bounds. ``place`` picks one coefficient's, where the arguments are vectors."""
    whole, arguments = law.name.removeprefix("Half").removeprefix("Truncated"), dict(law.args)
    arguments.pop("transform", None)
    bounds = [
        arguments.pop(end, None) if law.name == "TruncatedNormal" else None for end in ("lower", "upper")
    ]
    if law.name.startswith("Half"):
        bounds[0], arguments = 0, {"alpha" if whole == "Cauchy" else "mu": 0} | arguments
    name, (_, *parameters) = next((item for item in IN_PYMC.items() if item[1][0] == whole), ("", ("",)))
    given = _DEFAULTS | arguments
    if not name or law.dist or not set(law.args) & set(arguments) <= set(parameters) <= set(given):
        known = ", ".join(f"{pymc}({', '.join(own)})" for pymc, *own in IN_PYMC.values())
        raise BayesLogitError(f"bambi's prior {law} has no equal here. These do, and their halves: {known}.")

    def number(value: Any) -> float:
        if is_bambis(value):
            raise BayesLogitError(
                f"The prior {law} has a prior inside it. Give the inner one, for class_='sd'."
            )
        values = np.ravel(value)
        if place is None and np.ptp(values):
            raise BayesLogitError(
                f"The prior {law} differs by coefficient. State each on its own, with coef=."
            )
        return float(values[place or 0] if len(values) > 1 else values[0])

    low, high = (None if bound is None else number(bound) for bound in bounds)
    return f"{name}({', '.join(repr(number(given[parameter])) for parameter in parameters)})", low, high


def spread_of(law: Any) -> Any:
    """The prior on the SD of a group term's effects."""
    if (
        law.name != "Normal"
        or not is_bambis(law.args.get("sigma"))
        or is_bambis(mean := law.args.get("mu", 0))
        or np.any(mean)
    ):
        raise BayesLogitError(f"A group's effects are normal around zero, with a prior on sigma; got {law}.")
    return law.args["sigma"]
