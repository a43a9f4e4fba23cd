"""The distributions that a prior can name, in Stan's spelling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.formula.constants import numbers
from bayeslogit.formula.syntax import Node, parse


@dataclass(frozen=True)
class ScalarFamily:
    """A density on one number, up to a constant. Each function takes ``(x, *parameters)``."""

    parameters: tuple[str, ...]
    log_density: Callable[..., Floats]
    gradient: Callable[..., Floats]
    scipy_name: str
    scipy_arguments: Callable[..., tuple[float, ...]] = lambda *parameters: parameters
    positive: bool = False


def _t_log_density(x: Floats, nu: Any, mu: Any, sigma: Any) -> Floats:
    return np.log1p((x - mu) ** 2 / (nu * sigma**2)) * (-0.5 * (nu + 1))


def _t_gradient(x: Floats, nu: Any, mu: Any, sigma: Any) -> Floats:
    distance = mu - x
    return (nu + 1) * distance / (nu * sigma**2 + distance**2)


SCALAR_FAMILIES = {
    "normal": ScalarFamily(
        ("mu", "sigma"),
        lambda x, mu, sigma: -0.5 * ((x - mu) / sigma) ** 2,
        lambda x, mu, sigma: (mu - x) / sigma**2,
        "norm",
    ),
    "student_t": ScalarFamily(("nu", "mu", "sigma"), _t_log_density, _t_gradient, "t"),
    "cauchy": ScalarFamily(
        ("mu", "sigma"),
        lambda x, mu, sigma: _t_log_density(x, 1, mu, sigma),
        lambda x, mu, sigma: _t_gradient(x, 1, mu, sigma),
        "cauchy",
    ),
    "logistic": ScalarFamily(
        ("mu", "sigma"),
        lambda x, mu, sigma: (x - mu) / sigma - 2 * np.logaddexp(0, (x - mu) / sigma),
        lambda x, mu, sigma: np.tanh((mu - x) / (2 * sigma)) / sigma,
        "logistic",
    ),
    "double_exponential": ScalarFamily(
        ("mu", "sigma"),
        lambda x, mu, sigma: -np.abs(x - mu) / sigma,
        lambda x, mu, sigma: np.sign(mu - x) / sigma,
        "laplace",
    ),
    "exponential": ScalarFamily(
        ("rate",),
        lambda x, rate: -rate * x,
        lambda x, rate: np.zeros_like(x) - rate,
        "expon",
        lambda rate: (0, 1 / rate),
        positive=True,
    ),
    "gamma": ScalarFamily(
        ("shape", "rate"),
        lambda x, shape, rate: (shape - 1) * np.log(x) - rate * x,
        lambda x, shape, rate: (shape - 1) / x - rate,
        "gamma",
        lambda shape, rate: (shape, 0, 1 / rate),
        positive=True,
    ),
}
_PARAMETERS = {name: family.parameters for name, family in SCALAR_FAMILIES.items()} | {
    "lkj": ("eta",),
    "dirichlet": ("alpha",),
    "uniform": ("lower", "upper"),
    "flat": (),
}
_OTHER_NAMES = {"lkj_corr": "lkj", "lkj_corr_cholesky": "lkj", "laplace": "double_exponential"}
_EXTREME = 1e30


@dataclass(frozen=True)
class Distribution:
    """A named distribution with its parameters, cut to the range from ``low`` to ``high``."""

    name: str
    parameters: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf

    def __str__(self) -> str:
        return self.spell(6)

    def spell(self, figures: int) -> str:
        """The distribution as it is typed, without its bounds."""
        values = ", ".join(f"{value:.{figures}g}" for value in self.parameters)
        return f"{self.name}({values})" if values else self.name

    @property
    def centre(self) -> float:
        """The location, or the mean of a positive distribution, before any bounds."""
        named = self._named
        return named["mu"] if "mu" in named else named.get("shape", 1) / named.get("rate", np.inf)

    @property
    def spread(self) -> float:
        """The scale, before any bounds; infinite for a flat prior."""
        named = self._named
        return named.get("shape", 1) ** 0.5 / named["rate"] if "rate" in named else named.get("sigma", np.inf)

    @property
    def convexity(self) -> float:
        """The most that the log density curves upwards, which is what lets a second mode form."""
        if self.name not in ("student_t", "cauchy"):
            return 0.0
        nu = self._named.get("nu", 1)
        return (nu + 1) / (8 * nu * self.spread**2)

    @property
    def is_proper(self) -> bool:
        """Whether it has a finite total, and so can be drawn from."""
        return self.name != "flat" or bool(np.isfinite(self.high - self.low))

    def widened(self, factor: float) -> Distribution:
        """The same shape with its scale multiplied. Flat, LKJ and Dirichlet priors have no scale."""
        if not {"sigma", "rate"} & self._named.keys():
            return self
        last = self.parameters[-1] * (factor if "sigma" in self._named else 1 / factor)
        return replace(self, parameters=(*self.parameters[:-1], last))

    def quantile(self, levels: Floats) -> Floats:
        """Quantiles of a proper scalar distribution, within its bounds."""
        from scipy import stats

        if self.name == "flat":
            return self.low + levels * (self.high - self.low)
        family = SCALAR_FAMILIES[self.name]
        law = getattr(stats, family.scipy_name)(*family.scipy_arguments(*self.parameters))
        # Work from the nearer tail, where the probabilities keep their precision.
        forward, inverse = (law.sf, law.isf) if self.low > self.centre else (law.cdf, law.ppf)
        start, end = forward(self.low), forward(self.high)
        if start == end:
            raise BayesLogitError(f"The bounds leave {self} with no mass. Widen them or move the prior.")
        return inverse(start + levels * (end - start))

    @property
    def _named(self) -> dict[str, float]:
        return dict(zip(_PARAMETERS[self.name], self.parameters, strict=False))


@lru_cache(maxsize=1024)
def parse_distribution(text: str) -> Distribution:
    """Read text such as ``normal(log(0.5), 1/2)``."""
    try:
        call = parse(text.replace("−", "-"), "prior")
    except BayesLogitError:
        call = Node("dot")
    if call.kind not in ("call", "name"):
        raise BayesLogitError(f"Can't read the prior {text[:80]!r}. Write it like 'normal(0, 1.5)'.")
    name = _OTHER_NAMES.get(call.value.lower(), call.value.lower())
    if name == "std_normal" and not call.children:
        return Distribution("normal", (0.0, 1.0))
    if name not in _PARAMETERS:
        hint = " For a half distribution, give the whole one lb=0; an SD has that already." * ("half" in name)
        raise BayesLogitError(
            f"No distribution is called {call.value!r}.{hint or did_you_mean(name, _PARAMETERS, 0.85)} "
            f"Choose from {listed(_PARAMETERS, 20)}."
        )
    expected = _PARAMETERS[name]
    usage = f"{name}({', '.join(expected)})"
    named = {child.value: child.children[0] for child in call.children if child.kind == "keyword"}
    nodes = [child for child in call.children if child.kind != "keyword"]
    nodes += [named.pop(parameter) for parameter in expected[len(nodes) :] if parameter in named]
    try:
        values = tuple(value for node in nodes for value in numbers(node))
    except BayesLogitError as error:
        raise BayesLogitError(f"The prior {text!r} must hold numbers, as in {usage}. {error}") from None
    if name == "dirichlet":
        expected *= max(len(values), 1)
    if len(values) != len(expected) or named:
        raise BayesLogitError(f"The prior {text!r} has {len(values)} numbers. Write it as {usage}.")
    if name == "uniform":
        if not -_EXTREME <= values[0] < values[1] <= _EXTREME:
            raise BayesLogitError(f"In the prior {text!r}, the bounds must be finite, with the lower first.")
        return Distribution("flat", (), *values)
    for parameter, value in zip(expected, values, strict=True):
        if not (-_EXTREME if parameter == "mu" else 1 / _EXTREME) <= value <= _EXTREME:
            needed = "finite" if parameter == "mu" else "positive and finite"
            raise BayesLogitError(f"In the prior {text!r}, {parameter} must be {needed}, not {value:g}.")
    positive = name in SCALAR_FAMILIES and SCALAR_FAMILIES[name].positive
    return Distribution(name, values, low=0.0 if positive else -np.inf)
