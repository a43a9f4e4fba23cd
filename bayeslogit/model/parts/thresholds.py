"""The thresholds of an ordered outcome, which take the place of the intercept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.columns import Column
from bayeslogit.model.parts.part import Constraint, Draws, Evidence, Inputs, Parameter, Part, Role, Values
from bayeslogit.priors.distributions import SCALAR_FAMILIES, Distribution
from bayeslogit.priors.matching import Assignment, Target


@dataclass(frozen=True, eq=False)
class Thresholds(Part):
    """``columns`` has the intercept's. Its slope is zero, so whatever centring adds to it moves them all."""

    columns: tuple[Column, ...]
    count: int

    @cached_property
    def parameters(self) -> list[Parameter]:
        places = range(1, self.count + 1)
        return [Parameter("b_Intercept", Role.COEFFICIENT, f"Intercept[{place}]", place) for place in places]

    @property
    def scalars(self) -> list[str]:
        return []

    @property
    def cut_count(self) -> int:
        return self.count

    def targets(self, evidence: Evidence) -> list[Target]:
        (column,) = self.columns
        includes, _, where = evidence.centred(column)
        return [
            Target(
                p.name, p.label, "Intercept", str(p.place), column=column.name, includes=includes, where=where
            )
            for p in self.parameters
        ]

    def constraint(self, priors: Mapping[str, Assignment]) -> Constraint:
        laws = [priors[item.name].distribution for item in self.parameters]
        if not all(law.name in SCALAR_FAMILIES and np.isinf([law.low, law.high]).all() for law in laws):
            raise BayesLogitError(
                "The thresholds of cumulative() need a proper prior without bounds, such as "
                "prior('normal(0, 2.5)', class_='Intercept')."
            )
        return _Rising(laws)

    def inputs(self, values: Values) -> Inputs:
        return Inputs(np.zeros((len(values.shaped), 1)), cuts=values.shaped)

    def pull_back(self, values: Values, by: Inputs) -> Values:
        return Values(shaped=by.cuts)

    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        return Draws(self._named(values.shaped - slopes), {})

    def slopes(self, draws: Draws) -> Floats:
        return np.zeros((len(draws), 1))

    def cuts(self, draws: Draws) -> Floats:
        return draws.of(self.parameters)


class _Rising(Constraint):
    """Numbers in rising order, each with its own prior: the middle one, and the log of each gap.

    The data say most about the middle, and a rare end category then loosens only its own gap.
    """

    def __init__(self, laws: Sequence[Distribution]) -> None:
        self.laws, self.size = laws, len(laws)
        self.alike = [(law, np.flatnonzero([other == law for other in laws])) for law in dict.fromkeys(laws)]
        places, self.middle = np.arange(self.size), (self.size - 1) // 2
        step, value = places[:, None], places
        self.sums = 1.0 * ((self.middle < step) & (step <= value)) - ((value <= step) & (step < self.middle))
        self.sums[self.middle], self.is_gap = 1, 1.0 * (places != self.middle)

    def constrain(self, free: Floats) -> Floats:
        return np.where(self.is_gap, np.exp(free), free) @ self.sums

    def log_prior(self, free: Floats, shaped: Floats) -> Floats:
        total = free @ self.is_gap
        for law, places in self.alike:
            total += SCALAR_FAMILIES[law.name].log_density(shaped[:, places], *law.parameters).sum(axis=1)
        return total

    def pull_back(self, free: Floats, shaped: Floats, by_shaped: Floats) -> Floats:
        total = by_shaped.astype(float)
        for law, places in self.alike:
            total[:, places] += SCALAR_FAMILIES[law.name].gradient(shaped[:, places], *law.parameters)
        return total @ self.sums.T * np.exp(free * self.is_gap) + self.is_gap

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        kept = np.empty((0, self.size))
        for _ in range(200):
            drawn = np.column_stack([law.quantile(rng.random(count)) for law in self.laws])
            for _, places in self.alike:
                drawn[:, places] = np.sort(drawn[:, places])  # alike priors make every order as likely
            if len(kept := np.vstack([kept, drawn[(np.diff(drawn) > 0).all(axis=1)]])) >= count:
                return kept[:count]
        raise BayesLogitError(
            "The thresholds' priors almost never put them in order. Make their centres rise."
        )

    def start(self) -> Floats:
        return self.is_gap * np.log(2 / self.size)
