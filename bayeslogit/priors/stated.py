"""Priors as the user states them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from bayeslogit.arguments import as_list, finite_number, one_of
from bayeslogit.errors import BayesLogitError
from bayeslogit.priors.distributions import Distribution, parse_distribution
from bayeslogit.priors.in_bambi import is_bambis, spread_of, translated


@dataclass(frozen=True)
class PriorClass:
    """A kind of parameter. Without a ``default``, it gets a normal that is scaled to its column.

    ``shaped`` is for a vector or matrix, which takes its default's distribution and no other. A ``spread``
    says how far effects differ.
    """

    default: Distribution | None = None
    takes: tuple[str, ...] = ("coef",)
    shaped: bool = False
    spread: bool = False


_WEAK = Distribution("student_t", (3, 0, 2.5))
# In the order that tables list them.
CLASSES = {
    "Intercept": PriorClass(_WEAK),
    "b": PriorClass(),
    "sd": PriorClass(replace(_WEAK, low=0.0), takes=("coef", "group"), spread=True),
    "sds": PriorClass(replace(_WEAK, low=0.0), spread=True),
    "simo": PriorClass(Distribution("dirichlet", (1,)), shaped=True),
    "cor": PriorClass(Distribution("lkj", (1,)), takes=("group",), shaped=True, spread=True),
}

type Priors = Prior | Iterable[Prior] | Mapping[str, Any] | None


@dataclass(frozen=True, repr=False)
class Prior:
    """One stated prior. Make it with `prior`; combine several in a list or with ``+``."""

    text: str
    class_: str = "b"
    coef: str | None = None
    group: str | None = None
    lb: float | None = None
    ub: float | None = None
    # bambi's intercept has its prior at the mean of rows, or at zero, and ours at the mean of people.
    holds: Literal["rows", "zero"] | None = None

    @property
    def distribution(self) -> Distribution:
        """The distribution, cut to the bounds and to what its class can be."""
        whole = parse_distribution(self.text)
        default = CLASSES[self.class_].default
        floors = [whole.low, *as_list(self.lb), *([default.low] if default else [])]
        return replace(whole, low=max(floors), high=min([whole.high, *as_list(self.ub)]))

    def mirrored(self) -> Prior | None:
        """The same belief about minus the parameter; None for a distribution that has no mirror image."""
        law, text = parse_distribution(self.text), self.text
        if law.name == "flat":
            own = self.distribution
            low, high = (None if abs(end) == float("inf") else 0.0 - end for end in (own.high, own.low))
            return replace(self, text="flat", lb=low, ub=high)
        if law.low == 0:
            return None
        if law.centre:
            *shape, centre, spread = law.parameters
            text = replace(law, parameters=(*shape, -centre, spread)).spell(15)
        lb, ub = (None if bound is None else 0.0 - bound for bound in (self.ub, self.lb))
        return replace(self, text=text, lb=lb, ub=ub)

    def __add__(self, other: Priors) -> list[Prior]:
        return [self, *as_priors(other)]

    def __radd__(self, other: Priors) -> list[Prior]:
        return [*as_priors(other), self]

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in list(vars(self).items())[1:] if value is not None]
        return f"prior({self.text!r}, {', '.join(given)})"


def prior(
    text: Any,
    class_: str = "b",
    coef: str | None = None,
    group: str | None = None,
    lb: float | None = None,
    ub: float | None = None,
) -> Prior:
    """State a prior. It is used as written, and never rescaled.

    Parameters
    ----------
    text
        A distribution in Stan's spelling: ``normal``, ``student_t``, ``cauchy``, ``logistic``,
        ``double_exponential``, ``exponential``, ``gamma``, ``lkj``, ``dirichlet``, ``uniform``,
        ``std_normal`` or ``flat``. Its numbers can be arithmetic. A ``bambi.Prior`` will do too.
    class_
        ``"b"`` (slopes), ``"Intercept"`` (the log-odds at average predictors), ``"sd"``, ``"cor"``,
        ``"sds"`` (how far an ``s()`` bends) or ``"simo"`` (the steps of ``mo()``).
    coef, group
        Narrow the prior to one coefficient or threshold, or to one grouping factor. `get_prior` lists the
        names.
    lb, ub
        Lower and upper bounds.

    Examples
    --------
    >>> bl.prior("normal(0, 1.5)", class_="Intercept")
    prior('normal(0, 1.5)', class_='Intercept')
    """
    if is_bambis(text):
        text, low, high = translated(text)
        lb, ub = low if lb is None else lb, high if ub is None else ub
    if not isinstance(text, str):
        raise BayesLogitError(f"Can't read the prior {str(text)[:80]!r}. Write it like 'normal(0, 1.5)'.")
    name, class_ = parse_distribution(text).name, "cor" if class_ == "L" else class_
    own = CLASSES[one_of("class_", class_, CLASSES)]
    for owner, kind in CLASSES.items():
        if kind.shaped and kind.default and (class_ == owner) != (name == kind.default.name):
            raise BayesLogitError(
                f"class_={owner!r} and {kind.default.name}() go only with each other, not {text!r} with "
                f"class_={class_!r}."
            )
    for argument, value in (("coef", coef), ("group", group)):
        if value is not None and not isinstance(value, str):
            raise BayesLogitError(f"{argument} must be one name, not {value!r}. State one prior for each.")
        if value and argument not in own.takes:
            takers = [repr(owner) for owner, kind in CLASSES.items() if argument in kind.takes]
            raise BayesLogitError(f"{argument}= goes with class_={' or '.join(takers)}, not {class_!r}.")
    if own.shaped and (lb is not None or ub is not None):
        raise BayesLogitError(f"A prior of class {class_!r} takes no bounds. Remove lb= and ub=.")
    stated = Prior(
        text.strip(),
        class_,
        coef or None,
        group or None,
        None if lb is None or lb == float("-inf") else finite_number("lb", lb),
        None if ub is None or ub == float("inf") else finite_number("ub", ub),
    )
    bounded = stated.distribution
    if bounded.low >= bounded.high:
        raise BayesLogitError(f"{stated!r} allows no value: ub must be above {bounded.low:g}.")
    return stated


def as_priors(given: Any) -> tuple[Prior, ...]:
    """Whatever was passed as ``prior=``, as a tuple."""
    if isinstance(given, Mapping):
        # In bambi, the intercept is one of the common terms.
        named = {"Intercept": given["common"], **given} if "common" in given else given
        return tuple(_for_term(str(term), law) for term, law in named.items())
    priors = tuple(item for part in as_list(given) for item in as_list(part))
    for item in priors:
        if not isinstance(item, Prior):
            raise BayesLogitError(
                f"prior= takes priors made by prior(), alone or in a list, not {item!r}. "
                "Write, for example, prior('normal(0, 1)', class_='b')."
            )
    return priors


def _for_term(term: str, law: Any) -> Prior:
    """One entry of bambi's dict of priors."""
    effect, bar, group = (part.strip() for part in term.partition("|"))
    if bar or term == "group_specific":
        coef = None if not bar else "Intercept" if effect == "1" else effect
        return prior(spread_of(law) if is_bambis(law) else law, "sd", coef, group)
    return (
        prior(law, "Intercept")
        if term == "Intercept"
        else prior(law, "b", None if term == "common" else term)
    )
