"""Plain coefficients: one for each column, the same for everybody."""

from dataclasses import dataclass
from functools import cached_property

from bayeslogit.arrays import Floats
from bayeslogit.model.columns import Column
from bayeslogit.model.parts.part import Draws, Evidence, Inputs, Parameter, Part, Role, Values
from bayeslogit.priors.matching import Target


@dataclass(frozen=True, eq=False)
class Fixed(Part):
    """``centred`` says that even a stated prior on the intercept holds at average predictors."""

    columns: tuple[Column, ...]
    centred: bool = False

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [Parameter(f"b_{c.name}", Role.COEFFICIENT, c.name, product=c.product) for c in self.columns]

    @property
    def scalars(self) -> list[str]:
        return [item.name for item in self.parameters]

    def targets(self, evidence: Evidence) -> list[Target]:
        targets = []
        for name, column in zip(self.scalars, self.columns, strict=True):
            includes, unit, where = evidence.centred(column)
            if column.product:
                class_, coef, aliases = "b", column.name, evidence.spellings(column)
            else:
                class_, coef, aliases = "Intercept", "", () if self.centred else ("Intercept",)
            targets.append(
                Target(
                    name,
                    column.name,
                    class_,
                    coef,
                    aliases=aliases,
                    unit=unit,
                    column=column.name,
                    includes=includes,
                    where=where,
                )
            )
        return targets

    def inputs(self, values: Values) -> Inputs:
        return Inputs(values.scalars)

    def pull_back(self, values: Values, by: Inputs) -> Values:
        return Values(by.slopes)

    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        return Draws(self._named(slopes), {})

    def slopes(self, draws: Draws) -> Floats:
        return draws.of(self.parameters)
