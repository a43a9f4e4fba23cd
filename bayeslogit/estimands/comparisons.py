"""For one predictor, the average chance with everybody changed, against the average without the change."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number
from bayeslogit.arrays import Bools, Floats, weighted_sd
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.derived import refuse_derived
from bayeslogit.estimands.population import STEPS, Population, crossed, gather_population
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.bands import bands_of, is_only_banded
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request

_MOST_LEVELS = 100


class Among(NamedTuple):
    """The arguments that say whom to average over."""

    at: dict[str, Any]
    by: Any
    newdata: Any
    weights: Any


@dataclass(frozen=True, eq=False)
class Change:
    """The first of ``values`` is the start, and each other is set against it.

    With a ``step`` they are 0 and 1, for everybody's own value and that raised by the step. ``shown`` is
    subgroups by the other values.
    """

    population: Population
    name: str
    values: list[Any]
    step: float | None
    shown: Bools
    withheld: int = 0

    @cached_property
    def chances(self) -> tuple[Floats, Floats]:
        """After the change and before it, each those shown by draws."""
        found = average(self.population)
        return found[:, 1:][self.shown], np.broadcast_to(found[:, :1], found[:, 1:].shape)[self.shown]

    def under(self, fit: Fit) -> Change:
        """The same question, put to another fit."""
        return replace(self, population=self.population.under(fit))

    @property
    def beyond(self) -> float:
        """The share of people whom the step takes past everybody in the data."""
        if self.step is None:
            return 0.0
        population, seen = self.population, self.population.model.data[self.name]
        raised = population.own[self.name] + self.step
        return float(np.average(~raised.between(seen.min(), seen.max()), weights=population.people))


def find_change(request: Request, name: str, how: Any, among: Among, privacy: Privacy) -> Change:
    """``how`` is None, a number's step, a factor's reference, or values with the start first."""
    model, given = request.fit.model, as_list(how)
    if not given and not privacy.is_discrete(name) and is_only_banded(model.design, name):
        given = middles_of_bands(privacy, name)
        if len(given) < 2:
            raise privacy.refusal(f"Any comparison of {name!r}")
    if len(given) < 2 and not privacy.is_discrete(name):
        column = model.data[name].to_numpy(float)[known := model.known(name)]
        step = (
            finite_number(f"The step for {name!r}", given[0])
            if given
            else weighted_sd(column, model.people[known])
        )
        if not step:
            raise BayesLogitError(f"The step for {name!r} is zero, so nothing would change.")
        refuse_derived(model, [name], [name])
        population = gather_population(request, among.at, among.by, among.newdata, True, among.weights)
        shown = ~population.withheld(privacy)
        scenarios = crossed(population.scenarios, pd.DataFrame({STEPS: [0, 1]}))
        change = Change(
            replace(population, scenarios=scenarios, drifts={name: step}), name, [0, 1], step, shown
        )
        return _if_shown(change, privacy)
    values, withheld = given, 0
    if len(given) < 2:
        values, withheld = privacy.shown_levels(name), int(privacy.small_levels(name).sum())
        levels = Levels.of(model.data[name])
        if given and levels.position(given[0]) < 0:
            raise BayesLogitError(
                f"{name!r} has the values {listed(levels.values)}, so it takes a reference or a pair of "
                "those, "
                f"and {given[0]!r} is neither."
            )
        values = list(dict.fromkeys([*(levels.values[levels.position(value)] for value in given), *values]))
    if len(values) < 2:
        raise privacy.refusal(f"Any comparison of {name!r}")
    if len(values) > _MOST_LEVELS:
        raise BayesLogitError(
            f"{name!r} has {len(values):,} levels. Choose some, as in {{{name!r}: [a, b]}}."
        )
    population = gather_population(
        request, among.at | {name: values}, among.by, among.newdata, True, among.weights
    )
    if population.scenarios[name].duplicated().any():
        raise BayesLogitError(f"variables gives one value of {name!r} twice, so there is nothing to compare.")
    hidden = population.withheld(privacy, name)
    values = population.scenarios[name].tolist()
    return _if_shown(
        Change(population, name, values, None, ~(hidden[:, 1:] | hidden[:, :1]), withheld), privacy
    )


def middles_of_bands(privacy: Privacy, name: str) -> list[Any]:
    """A typical value from each band of a number that has enough people."""
    model = privacy.model
    column, codes = model.data[name], bands_of(model.design, model.data[name])
    heads = model.heads.within(np.where(model.known(name), codes, -1), codes.max() + 1)
    middles = column.groupby(codes).quantile(0.5, interpolation="lower")
    return sorted(middles[privacy.enough(heads)].tolist())


def _if_shown(change: Change, privacy: Privacy) -> Change:
    if not change.shown.any():
        raise privacy.refusal(f"This comparison of {change.name!r}")
    return replace(change, withheld=change.withheld + int((~change.shown).sum()))
