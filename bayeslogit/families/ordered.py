"""The categories of an ordered outcome, and the yes/no outcome that splitting them makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import as_list
from bayeslogit.arrays import Floats
from bayeslogit.data import guesses
from bayeslogit.data.levels import Level, Levels, key_of, label_of, number_in, used_values
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.family import Outcome
from bayeslogit.families.yes_no import YesNo
from bayeslogit.words import readable


@dataclass(frozen=True)
class _Scale(Outcome):
    """A column whose ``values`` run from low to high."""

    values: Sequence[Level]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(self.values))  # a file gives a list

    @cached_property
    def levels(self) -> Levels:
        """The values, as the levels of a factor."""
        return Levels(tuple(self.values), ordered=True)

    @property
    def runs_against_its_numbers(self) -> bool:
        """Whether the order is not that of the values, as when 1 is best, so that "higher" would mislead."""
        numbers = [value for value in self.values if not isinstance(value, str)]
        return numbers != sorted(numbers)

    def cleaned(self, column: pd.Series) -> pd.Series:
        return pd.Series(self.levels.categorical(self.levels.known_codes(column, self.name)))


@dataclass(frozen=True)
class Ordered(_Scale):
    """An outcome with a category for each value."""

    @property
    def categories(self) -> list[str]:
        return [f"{self.name} = {label}" for label in self.levels.labels]

    @property
    def is_numeric(self) -> bool:
        """Whether its values are whole numbers."""
        return all(type(value) is int for value in self.values)

    @property
    def numbers(self) -> Floats:
        return np.array(self.values if self.is_numeric else range(1, len(self.values) + 1), dtype=float)

    @property
    def phrase(self) -> str:
        if self.runs_against_its_numbers:
            return f"a “{readable(self.name)}” nearer {self.values[-1]}"
        return f"a higher “{readable(self.name)}”"

    def counts(self, column: pd.Series, trials: Floats) -> Floats:
        return np.eye(len(self.values))[self.levels.known_codes(column, self.name)]

    def account(self, totals: Floats) -> tuple[str, str]:
        counts = (f"{label} ({total:,.0f})" for label, total in zip(self.levels.labels, totals, strict=True))
        return "Outcome", f"{self.name}: {' < '.join(counts)}"

    def split(self, at_least: object, at_most: object) -> Event:
        """The event that a user names. Among numbers, the value needn't be one that anybody has."""
        if len(as_list(at_least)) + len(as_list(at_most)) != 1:
            raise BayesLogitError(
                f"Give one of at_least= and at_most=, from {listed(self.values, 12)}. For the chance of a "
                "category in the middle, use average_epred_draws(fit)."
            )
        upper, value = at_most is None, [*as_list(at_least), *as_list(at_most)][0]
        if self.is_numeric and not self.runs_against_its_numbers and (number := number_in(value)) is not None:
            below = int(np.searchsorted(self.numbers, number, "left" if upper else "right"))
        else:
            below = int(self.levels.known_codes(pd.Series([value]), self.name)[0]) + (not upper)
        if not 0 < below < len(self.values):
            raise BayesLogitError(
                f"at_{'least' if upper else 'most'}={value!r} is true of "
                f"{'everybody' if (below == 0) == upper else 'nobody'}, since {self.name!r} runs from "
                f"{self.values[0]!r} to {self.values[-1]!r}. Choose a value that splits them."
            )
        return Event(self.name, self.values, below, upper)


@dataclass(frozen=True)
class Event(_Scale, YesNo):
    """Success is the ``upper`` side, or the lower, of the threshold with ``below`` categories under it."""

    below: int
    upper: bool

    @property
    def bounds(self) -> tuple[Level | None, Level | None]:
        """The ``at_least`` and ``at_most`` that name it."""
        return (self.values[self.below], None) if self.upper else (None, self.values[self.below - 1])

    def _side(self, upper: bool, sign_of_several: str) -> str:
        side = self.levels.labels[self.below :] if upper else self.levels.labels[: self.below][::-1]
        return (
            f"= {' or '.join(side)}"
            if len(side) == 1 or self.runs_against_its_numbers
            else sign_of_several.format(side[0])
        )

    def _spelt(self, upper: bool) -> str:
        return f"{self.name} {self._side(upper, '≥ {}' if upper else '≤ {}')}"

    @property
    def definition(self) -> str:
        return self._spelt(self.upper)

    @property
    def categories(self) -> list[str]:
        return [self._spelt(not self.upper), self.definition]

    @property
    def phrase(self) -> str:
        return (
            f"“{readable(self.name)} "
            f"{self._side(self.upper, '= {} or ' + ('higher' if self.upper else 'lower'))}”"
        )

    @property
    def choices(self) -> list[Level | None]:
        return [True, False]

    def meaning(self, value: object) -> bool | None:
        # A 1 could be a yes or the lowest rating, so it counts only where those agree.
        place = -1 if isinstance(value, bool | np.bool_) else self.levels.position(value)
        readings = {
            guesses.AFFIRMS.get(key_of(value)),
            (place >= self.below) == self.upper if place >= 0 else None,
        }
        return next(iter(known)) if len(known := readings - {None}) == 1 else None

    def successes(self, column: pd.Series) -> Floats:
        return ((self.levels.known_codes(column, self.name) >= self.below) == self.upper).astype(float)


def find_order(column: pd.Series) -> Ordered:
    """An ordered factor's levels, or whole numbers, from the lowest that is seen to the highest."""
    name, seen = str(column.name), used_values(column)[1]
    order = f"data[{name!r}] = bl.factor(data[{name!r}], levels=[...], ordered=True)"
    values: Sequence[Level]
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        listed_levels = Levels.of(column)
        # Before any outcome is known, the listed levels are all that there is.
        places = listed_levels.codes(pd.Series(seen, dtype=object)) if seen else np.arange(len(listed_levels))
        values = listed_levels.values[min(places, default=0) : max(places, default=0) + 1]
        if guesses.is_scrambled_scale(values):
            raise BayesLogitError(
                f"The order of {name!r} is alphabetical, which scrambles it: "
                f"{' < '.join(map(label_of, values))}. "
                f"State it from lowest to highest: {order}."
            )
    else:
        numbers = [number_in(value) for value in seen]
        whole = sorted({int(n) for n in numbers if n is not None and n % 1 == 0})
        if strays := [value for value, n in zip(seen, numbers, strict=True) if n is None or n % 1 != 0]:
            advice = (
                "Make any non-answer missing, or state" if whole else "Sorting could scramble them, so state"
            )
            raise BayesLogitError(
                f"cumulative() needs whole numbers or an ordered factor, and {name!r} has "
                f"{listed(strays, 6)}. "
                f"{advice} the order from lowest to highest: {order}. Categories with no order, and "
                "amounts, are not supported."
            )
        if len(whole) <= limits.CATEGORIES and (gap := guesses.gap_in_scale(whole)):
            raise BayesLogitError(
                f"The outcome {name!r} jumps from {gap[0]} to {gap[1]}. If one of those is a code for no "
                f"answer, make it missing. Otherwise list the steps: {order}."
            )
        values = whole if not whole or len(whole) > limits.CATEGORIES else range(whole[0], whole[-1] + 1)
    if not 2 <= len(values) <= limits.CATEGORIES:
        raise BayesLogitError(
            f"cumulative() takes 2 to {limits.CATEGORIES} categories, and {name!r} has {len(values):,}. "
            + ("Check the filters." if len(values) < 2 else "Band it first: amounts are not supported.")
        )
    return Ordered(name, values)
