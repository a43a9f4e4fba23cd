"""``(1 + x | g)``: effects that vary over one grouping. If there are several, they are correlated."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.formula import GroupFormula
from bayeslogit.model.columns import Column
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.parts.part import Constraint, Draws, Evidence, Inputs, Parameter, Part, Role, Values
from bayeslogit.priors.matching import Assignment, Target
from bayeslogit.words import kept_apart


@dataclass(frozen=True, eq=False)
class GroupTerm(Part):
    """``varying`` are the columns whose effects vary. They are no part of the design matrix."""

    grouping: Grouping
    varying: tuple[Column, ...]
    columns = ()

    @classmethod
    def all_of(
        cls, groups: Sequence[GroupFormula], data: pd.DataFrame, columns: Sequence[tuple[Column, ...]]
    ) -> list[GroupTerm]:
        """A formula's terms. Those over the same factors share one `Grouping`."""
        groupings: dict[frozenset[str], Grouping] = {}
        terms: list[GroupTerm] = []
        for group, effects in zip(groups, columns, strict=True):
            if (key := frozenset(group.factors)) not in groupings:
                groupings[key] = Grouping.of(data, group.factors)
            grouping = groupings[key]
            earlier = [name for term in terms if term.grouping is grouping for name in term.effects]
            if twice := [column.typed for column in effects if column.name in earlier]:
                raise BayesLogitError(
                    f"{twice[0]} varies by {grouping.name!r} in two terms. Join them, as in (1 + x | g), or "
                    "leave the intercept out of the second with (0 + x | g)."
                )
            if group.correlated and len(effects) > limits.CORRELATED_EFFECTS:
                raise BayesLogitError(
                    f"{len(effects)} correlated effects vary by {grouping.name!r}, and the limit is "
                    f"{limits.CORRELATED_EFFECTS}. Use || for uncorrelated ones, or a term such as (1 | g:f)."
                )
            blocks = [effects] if group.correlated else [(column,) for column in effects]
            terms.extend(cls(grouping, block) for block in blocks)
        return terms

    @property
    def effects(self) -> list[str]:
        """The name of each effect that a group has."""
        return [column.name for column in self.varying]

    @property
    def name(self) -> str:
        """What its effects are kept under."""
        return f"({' + '.join(self.effects)} | {self.grouping.name})"

    @property
    def is_intercept(self) -> bool:
        """Whether this is a varying intercept alone."""
        return [column.product for column in self.varying] == [()]

    @cached_property
    def sds(self) -> list[Parameter]:
        """The standard deviation of each effect."""
        group = self.grouping.name
        return [
            Parameter(f"sd_{group}__{e}", Role.GROUP_SPREAD, f"sd({e})", group=group) for e in self.effects
        ]

    @cached_property
    def correlations(self) -> list[Parameter]:
        """The correlation of each pair, row by row above the diagonal."""
        group = self.grouping.name
        return [
            Parameter(f"cor_{group}__{a}__{b}", Role.GROUP_SPREAD, f"cor({a},{b})", group=group)
            for a, b in itertools.combinations(self.effects, 2)
        ]

    @property
    def parameters(self) -> list[Parameter]:
        return [*self.sds, *self.correlations]

    @property
    def scalars(self) -> list[str]:
        return [item.name for item in self.sds]

    @property
    def scales(self) -> list[str]:
        return self.scalars

    @property
    def effects_shape(self) -> tuple[int, int]:
        return len(self.varying), len(self.grouping)

    def targets(self, evidence: Evidence) -> list[Target]:
        group = self.grouping.name
        targets = [
            Target(name, name, "sd", c.name, group, evidence.spellings(c), evidence.unit(c.product))
            for name, c in zip(self.scalars, self.varying, strict=True)
        ]
        if self.correlations:
            targets.append(Target(self.name, f"cor_{group}", "cor", "", group, size=len(self.varying)))
        return targets

    def constraint(self, priors: Mapping[str, Assignment]) -> Constraint | None:
        if not self.correlations:
            return None
        return _CorrelationRoot(len(self.varying), *priors[self.name].distribution.parameters)

    def shaped_log_prior(self, draws: Draws, priors: Mapping[str, Assignment]) -> Floats | float:
        if not self.correlations:
            return 0.0
        return (priors[self.name].distribution.parameters[0] - 1) * np.linalg.slogdet(self.spreads(draws)[1])[
            1
        ]

    def inputs(self, values: Values) -> Inputs:
        return Inputs(
            scale=values.scalars[:, :, None] * values.shaped if self.correlations else values.scalars
        )

    def pull_back(self, values: Values, by: Inputs) -> Values:
        if not self.correlations:
            return Values(by.scale)
        return Values((by.scale * values.shaped).sum(axis=2), by.scale * values.scalars[:, :, None])

    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        blocks = [values.scalars]
        if self.correlations:
            matrices = values.shaped @ values.shaped.swapaxes(1, 2)
            blocks.append(matrices[:, *np.triu_indices(len(self.varying), 1)])
        return Draws(self._named(*blocks), {self.name: effects})

    def spreads(self, draws: Draws) -> tuple[Floats, Floats]:
        """Each draw's standard deviations and correlation matrix."""
        first, second = np.triu_indices(width := len(self.varying), 1)
        matrices = np.ones((len(draws), width, width))
        matrices[:, first, second] = matrices[:, second, first] = draws.of(self.correlations)
        return draws.of(self.sds), matrices

    def named_effects(self, draws: Draws, most: int | None = None) -> dict[str, Floats]:
        """``r_g[level,term]``, with spaces as dots, as in brms; with ``most``, an even sample of them."""
        labels = kept_apart(re.sub(r"\s", ".", label) for label in self.grouping.labels)
        names = [f"r_{self.grouping.name}[{label},{effect}]" for effect in self.effects for label in labels]
        rows = draws.effects[self.name].reshape(-1, len(draws))
        chosen = np.linspace(0, len(names) - 1, min(most or len(names), len(names))).round().astype(int)
        return {names[index]: rows[index] for index in chosen}


class _CorrelationRoot(Constraint):
    """The Cholesky factor of a correlation matrix with an LKJ prior.

    Each row is a direction. sinh gives light tails, and for two effects the correlation is tanh.
    """

    def __init__(self, width: int, eta: float) -> None:
        self.width, self.eta, self.below = width, eta, np.tril_indices(width, -1)
        self.size, self.power = width * (width - 1) // 2, width + 2 * eta - 1

    def constrain(self, free: Floats) -> Floats:
        rows = np.zeros((len(free), self.width, self.width)) + np.eye(self.width)
        rows[:, *self.below] = np.sinh(free)
        return rows / np.sqrt((rows**2).sum(axis=2, keepdims=True))

    def log_prior(self, free: Floats, shaped: Floats) -> Floats:
        diagonal = np.einsum("bii->bi", shaped)
        return self.power * np.log(diagonal).sum(axis=1) + np.logaddexp(free, -free).sum(axis=1)

    def pull_back(self, free: Floats, shaped: Floats, by_shaped: Floats) -> Floats:
        along = (by_shaped * shaped).sum(axis=2, keepdims=True) + self.power
        by_row = (by_shaped - along * shaped) * np.einsum("bii->bi", shaped)[:, :, None]
        return by_row[:, *self.below] * np.cosh(free) + np.tanh(free)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        # Each row is the direction of some normal noise and one chi variate.
        rows, index = np.tril(rng.standard_normal((count, self.width, self.width)), -1), np.arange(self.width)
        rows[:, index, index] = np.sqrt(rng.chisquare(self.power - index, (count, self.width))) + 1e-300
        return rows / np.linalg.norm(rows, axis=2, keepdims=True)
