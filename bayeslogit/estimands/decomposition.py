"""The gap between two groups as they are, split into what each other variable accounts for, and the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.gaps import find_gap
from bayeslogit.estimands.population import Population, gather_population
from bayeslogit.estimands.shapley import ORDERS, Players, adding_up
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request
from bayeslogit.work import in_parallel

# A few pairs are followed through every draw, and many through a few, which corrects the first's centre.
_FEW_PAIRS, _MANY_PAIRS, _FEW_DRAWS = 1500, 60_000, 40


class Parts(NamedTuple):
    """``shares`` is ``names`` by draws. The rest are the groups' chances, and the first's as the second."""

    names: list[str]
    shares: Floats
    level: Floats
    versus: Floats
    relabelled: Floats

    @property
    def rows(self) -> Floats:
        """The shares, then what is explained, what is not, and the total."""
        explained, unexplained = self.relabelled - self.versus, self.level - self.relabelled
        return np.vstack([self.shares, explained, unexplained, self.level - self.versus])


@dataclass(frozen=True, eq=False)
class Decomposition:
    """``population`` has everybody's own value of ``variable``, and ``values`` are the two compared."""

    population: Population
    variable: str
    values: list[Any]
    is_rough: bool = False

    def under(self, fit: Fit) -> Decomposition:
        """The same question, put to another fit. Every fit gets the same few pairs, whose errors cancel."""
        return replace(self, population=self.population.under(fit), is_rough=True)

    def members(self, frame: pd.DataFrame) -> list[Ints]:
        """The rows of each group."""
        return [np.flatnonzero(frame[self.variable] == value) for value in self.values]

    @cached_property
    def parts(self) -> Parts:
        """Each version of any imputed values is split with its own draws."""
        population, request = self.population, self.population.request
        if population.imputed is None:
            return self._split(request, population.own, 1)
        versions = request.by_version(population.imputed.count)
        found = [
            self._split(request.only(draws), population.imputed.into(population.own, version), len(versions))
            for version, draws in versions.items()
        ]
        order = np.argsort(np.concatenate(list(versions.values())))
        arrays = (np.concatenate(same, axis=-1)[..., order] for same in list(zip(*found, strict=True))[1:])
        return Parts(found[0].names, *arrays)

    def _split(self, request: Request, frame: pd.DataFrame, versions: int) -> Parts:
        people, (ours, theirs) = self.population.people, self.members(frame)
        relabelled = frame.assign(
            **{self.variable: frame[self.variable].array.take(theirs[:1].repeat(len(frame)))}
        )
        chances = [
            average(
                replace(
                    self.population,
                    request=request,
                    own=own.iloc[rows],
                    people=people[rows],
                    codes=0 * rows,
                    imputed=None,
                )
            )[0, 0]
            for own, rows in ((frame, ours), (frame, theirs), (relabelled, ours))
        ]
        players = Players(request, request.fit.model.design, relabelled, [self.variable])
        if not players.names:
            return Parts([], np.empty((0, len(request.chosen))), *chances)
        rng = request.fit.generator("pairs", request.seed)
        orders = players.orders(rng)

        def shares(count: int, draws: Ints | slice, size: int) -> Floats:
            pairs = [_evenly(rows, people[rows], count, rng) for rows in (ours, theirs)]

            def of_order(turn: int) -> Floats:
                result, (new, old) = (
                    np.zeros((len(players.names), size)),
                    (rows[turn::ORDERS] for rows in pairs),
                )
                for player, rise in players.moves(new, old, orders[turn], draws):
                    result[player] = rise.sum(axis=0, dtype=float)
                return result

            return sum(in_parallel(of_order, range(ORDERS), request.fit.cores), np.zeros(1)) / count

        total = len(request.chosen)
        few = np.linspace(0, total - 1, min(max(_FEW_DRAWS // versions, 4), total)).astype(int)
        many = max(_MANY_PAIRS // versions, 2 * max(len(ours), len(theirs)))
        found = shares(_FEW_PAIRS, slice(None), total)
        if not self.is_rough:
            found += (shares(many, few, len(few)) - found[:, few]).mean(axis=1, keepdims=True)
        found = adding_up(found, chances[2] - chances[1], np.abs(found).mean(axis=1, keepdims=True))
        return Parts(players.names, found, *chances)


def _evenly(rows: Ints, people: Floats, count: int, rng: np.random.Generator) -> Ints:
    """So many of the rows in random order, each as often as its weight calls for."""
    order = rng.permutation(len(rows))
    ends = np.cumsum(people[order])
    chosen = np.searchsorted(ends, (np.arange(count) + rng.random()) * ends[-1] / count)
    return rng.permutation(rows[order[np.minimum(chosen, len(rows) - 1)]])


def find_decomposition(
    request: Request, variable: str, level: Any, versus: Any, newdata: Any, weights: Any, privacy: Privacy
) -> Decomposition:
    """Check the arguments that name the two groups."""
    model = request.fit.model
    if not privacy.is_discrete(model.predictor(variable)) or model.is_only_a_group(variable):
        raise BayesLogitError(
            f"explain_gap() compares two levels of a factor, and {variable!r} is not one. Band it, or use "
            "headline()."
        )
    exposures = dict.fromkeys(model.formula.exposures, "mean")
    values = find_gap(request, variable, level, versus, exposures, None, newdata, privacy, weights).values
    found = Decomposition(gather_population(request, None, None, newdata, weights=weights), variable, values)
    for value, rows in zip(values, found.members(found.population.own), strict=True):
        if not len(rows):
            raise BayesLogitError(
                f"Nobody in newdata has {variable} {value!r}, so there is no gap to explain."
            )
        are_counts = weights is not None or model.formula.counts
        if not privacy.enough(float(found.population.people[rows].sum()) if are_counts else len(rows)):
            raise privacy.refusal("This comparison")
    return found
