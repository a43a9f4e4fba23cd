"""Giving each parameter of a model exactly one prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.errors import BayesLogitError, did_you_mean, warn
from bayeslogit.priors.carried import Carried
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.stated import CLASSES, Prior

_SEE_TABLE = "get_prior(formula, data) lists them all."

# Other design columns, by name, and the multiple of each one's slope that is added before a prior applies.
type Includes = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Target:
    """A parameter that needs a prior. Its part knows it by ``name``, and messages by ``label``."""

    name: str
    label: str
    class_: str
    coef: str = ""
    group: str = ""
    aliases: tuple[str, ...] = ()  # other spellings that coef= accepts
    unit: float = 1.0  # a typical change in the column that the parameter multiplies
    size: int = 1  # the steps of a simplex, or the side of a correlation matrix
    column: str = ""  # the plain column whose centring it decides
    includes: Includes = ()  # under the default prior
    where: str = ""  # the same in words

    @property
    def is_spread(self) -> bool:
        """Whether it says how far effects differ."""
        return CLASSES[self.class_].spread

    @property
    def is_centred_intercept(self) -> bool:
        """Whether even a stated prior holds at average predictors."""
        return self.class_ == "Intercept" and not self.aliases


@dataclass(frozen=True)
class Assignment:
    """A parameter with its prior. ``stated`` is None for a default."""

    target: Target
    distribution: Distribution
    stated: Prior | None = None
    includes: Includes = ()

    @property
    def where(self) -> str:
        """Where the prior holds, if it is not on the coefficient as reported."""
        if isinstance(self.stated, Carried) and self.includes:
            return "given other coefficients"
        return self.target.where if self.includes else ""

    @property
    def source(self) -> str:
        """Who chose it."""
        return "earlier fit" if isinstance(self.stated, Carried) else "user" if self.stated else "default"

    @property
    def label(self) -> str:
        """The parameter as a message names it."""
        return self.target.label


def by_name(priors: Sequence[Assignment]) -> dict[str, Assignment]:
    """Each prior under its target's name."""
    return {item.target.name: item for item in priors}


def assign_priors(targets: Sequence[Target], priors: Sequence[Prior]) -> tuple[Assignment, ...]:
    """Pick the most specific stated prior for each target, or else its default."""
    chosen: dict[Target, dict[int, Prior]] = {target: {} for target in targets}
    for stated in priors:
        for target in matches(stated, targets):
            named = bool(stated.coef) or (target.class_ == "Intercept" and not target.coef)
            rank = 2 * named + bool(stated.group)
            if rank in chosen[target]:
                raise BayesLogitError(
                    f"Two priors have the same target: {chosen[target][rank]!r} and {stated!r}. Keep one."
                )
            chosen[target][rank] = stated
    return tuple(_assign(target, found[max(found)] if found else None) for target, found in chosen.items())


def _assign(target: Target, stated: Prior | None) -> Assignment:
    if stated is None:
        scaled = Distribution("normal", (0, 2.5 / target.unit))
        return Assignment(target, CLASSES[target.class_].default or scaled, None, target.includes)
    distribution = stated.distribution
    if target.class_ == "simo" and len(distribution.parameters) not in (1, target.size):
        raise BayesLogitError(
            f"{target.coef} has {target.size} steps, so its dirichlet() takes one number or {target.size}, "
            f"not {len(distribution.parameters)}."
        )
    return Assignment(target, distribution, stated, target.includes if target.is_centred_intercept else ())


def matches(stated: Prior, targets: Sequence[Target]) -> list[Target]:
    """The targets that a prior reaches. Reaching none is an error."""
    found = [
        target
        for target in targets
        # An uncentred intercept also answers to brms's class "b" with coef "Intercept".
        if target.class_ == stated.class_
        or (stated.class_ == "b" and stated.coef and target.class_ == "Intercept" and target.aliases)
    ]
    if not found:
        raise BayesLogitError(
            f"{stated!r} matches nothing: this model has no parameter of class {stated.class_!r}. "
            "Remove it. get_prior(formula, data) lists the parameters."
        )
    if stated.group:
        groups = [target.group for target in found]
        found = [target for target in found if target.group == stated.group]
        if not found:
            raise BayesLogitError(
                f"No group with a prior of class {stated.class_!r} is called {stated.group!r}."
                f"{did_you_mean(stated.group, groups)} {_SEE_TABLE}"
            )
    if not stated.coef:
        return found
    typed = "".join(stated.coef.split())
    named = [target for target in found if target.coef == stated.coef] or [
        target for target in found if typed in ("".join(alias.split()) for alias in target.aliases)
    ]
    if not named:
        hint = did_you_mean(stated.coef, [target.coef for target in found])
        if stated.coef == "Intercept" and stated.class_ == "b":
            hint = " The intercept's prior has class_='Intercept'."
        raise BayesLogitError(f"No coefficient is called {stated.coef!r}.{hint} {_SEE_TABLE}")
    return named


def prior_table(assignments: Sequence[Assignment]) -> pd.DataFrame:
    """One row for each parameter, with the prior that it really gets."""
    return pd.DataFrame(
        {
            "prior": str(item.distribution),
            "class": item.target.class_,
            "coef": item.target.coef,
            "group": item.target.group,
            "lb": item.distribution.low if np.isfinite(item.distribution.low) else np.nan,
            "ub": item.distribution.high if np.isfinite(item.distribution.high) else np.nan,
            "source": item.source,
            "holds": item.where,
        }
        for item in assignments
    )


def carried_over(old: Sequence[Prior], new: Sequence[Prior], targets: Sequence[Target]) -> tuple[Prior, ...]:
    """The new priors, after those old ones that still reach something and are not replaced."""

    def aim(stated: Prior) -> tuple[object, ...]:
        if isinstance(stated, Carried):
            return (Carried,)
        return bool(stated.coef), bool(stated.group), tuple(matches(stated, targets))

    replaced, kept = {aim(stated) for stated in new}, []
    for stated in old:
        try:
            if aim(stated) not in replaced:
                kept.append(stated)
        except BayesLogitError:
            if stated.coef or stated.group:
                warn(f"{stated!r} matches nothing in the new model, so it no longer applies.")
    return (*kept, *new)
