"""What counts as success in an outcome of two categories."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.data.cleaning import as_numbers, require_amounts
from bayeslogit.data.guesses import AFFIRMS, yes_no_pair
from bayeslogit.data.levels import Level, distinct, key_of, plain_value
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.family import Outcome
from bayeslogit.words import percent, readable


@dataclass(frozen=True)
class YesNo(Outcome):
    """An outcome whose categories are failure and success."""

    @property
    @abstractmethod
    def definition(self) -> str:
        """What counts as success, exactly."""

    @property
    @abstractmethod
    def choices(self) -> list[Level | None]:
        """The values that `meaning` knows."""

    @abstractmethod
    def meaning(self, value: object) -> bool | None:
        """Whether a value is a success, a failure, or neither (None)."""

    def successes(self, column: pd.Series) -> Floats:
        """The column as numbers, with NaN where it is missing."""
        codes, values = distinct(column)
        meanings = [self.meaning(value) for value in values]
        used = set(codes.tolist()) if None in meanings else set()
        if strays := [value for i, value in enumerate(values) if meanings[i] is None and i in used]:
            raise BayesLogitError(
                f"The outcome {self.name!r} has {listed(strays)}, but the fit knows only "
                f"{listed(self.choices)}. Recode it to match."
            )
        return np.array([*meanings, None], dtype=float)[codes]

    def counts(self, column: pd.Series, trials: Floats) -> Floats:
        successes = self.successes(column)
        require_amounts(successes, f"The count {self.name!r}", whole=True)
        if (over := successes > trials).any():
            first = over.argmax()
            raise BayesLogitError(
                f"{self.name!r} is above its trials in {over.sum():,} of the rows, such as "
                f"{successes[first]:g} out of {trials[first]:g}. trials() takes the total, not the failures."
            )
        return np.array([trials - successes, successes]).T

    def account(self, totals: Floats) -> tuple[str, str]:
        events, people = totals[1], totals.sum()
        rate = f", {percent(events / people)}" if 0 < events < people else ""
        return "Success", f"{self.definition} ({events:,.0f} of {people:,.0f}{rate})"


@dataclass(frozen=True)
class Counted(YesNo):
    """A column that counts successes out of trials."""

    @property
    def definition(self) -> str:
        return f"each one counted in {self.name}"

    @property
    def categories(self) -> list[str]:
        return ["The rest", self.name]

    @property
    def phrase(self) -> str:
        return f"“{readable(self.name)}”"

    @property
    def choices(self) -> list[Level | None]:
        return [True, False]

    def meaning(self, value: object) -> bool | None:
        return {"true": True, "1": True, "false": False, "0": False}.get(key_of(value))

    def successes(self, column: pd.Series) -> Floats:
        return as_numbers(column).to_numpy(float)

    def cleaned(self, column: pd.Series) -> pd.Series:
        return pd.Series(self.successes(column))


@dataclass(frozen=True)
class TwoValues(YesNo):
    """A column of two values. ``failure`` is None if no row showed it."""

    success: Level
    failure: Level | None

    @property
    def definition(self) -> str:
        return f"{self.name} = {self.success}"

    @property
    def categories(self) -> list[str]:
        failure = f"Not {self.definition}" if self.failure is None else f"{self.name} = {self.failure}"
        return [failure, self.definition]

    @property
    def phrase(self) -> str:
        is_plain = AFFIRMS.get(key_of(self.success)) and (
            self.failure is None or key_of(self.failure) in AFFIRMS
        )
        return f"“{readable(self.name)}”" if is_plain else f"“{readable(self.name)} = {self.success}”"

    @property
    def choices(self) -> list[Level | None]:
        return [self.success, self.failure]

    def meaning(self, value: object) -> bool | None:
        key, success, failure = key_of(value), key_of(self.success), key_of(self.failure)
        if key in (success, failure):
            return key == success
        if key in AFFIRMS and success in AFFIRMS and (self.failure is None or failure in AFFIRMS):
            return AFFIRMS[key] == AFFIRMS[success]
        return None

    def cleaned(self, column: pd.Series) -> pd.Series:
        successes = self.successes(column)
        if self.failure is None:
            return pd.Series([self.success] * len(column))
        return pd.Series([self.failure, self.success]).iloc[successes.astype(int)]


def find_success(column: pd.Series, success: object) -> TwoValues:
    """Decide what counts as success in a yes/no column. It is never guessed from the order of levels."""
    name = str(column.name)
    codes, values = distinct(column)
    found: dict[str, Level] = {}
    counts: dict[str, int] = {}
    for value, count in zip(values, np.bincount(codes[codes >= 0], minlength=len(values)), strict=True):
        if count:
            found.setdefault(key := key_of(value), plain_value(value))
            counts[key] = counts.get(key, 0) + int(count)
    if len(found) > 2:
        commonest = sorted(counts, key=lambda key: -counts[key])
        shown = ", ".join(f"{found[key]!r} ({counts[key]:,})" for key in commonest[:8])
        raise BayesLogitError(
            f"The outcome {name!r} must have two values, but has {len(found):,}: {shown}"
            f"{', ...' if len(found) > 8 else ''}. Recode it or drop the other rows. For ratings and other "
            f"ordered answers, pass family=cumulative(). For counts, write '{name} | trials(n)' with "
            "family=binomial(). Categories with no order, and amounts, are not supported."
        )
    pair = yes_no_pair(found)
    if success is None and pair is None:
        raise BayesLogitError(
            f"The outcome {name!r} has the values {listed(found.values())}. Say which one to model, "
            f"as in success={next(iter(found.values()))!r}."
        )
    if pair and (success is None or key_of(success) in AFFIRMS):
        chosen, other = pair if success is None or AFFIRMS[key_of(success)] else pair[::-1]
        return TwoValues(name, found.get(chosen, chosen), found.get(other, other))
    chosen = key_of(success)
    others = [value for key, value in found.items() if key != chosen]
    if len(others) > 1 or (pair and chosen not in found and not str(chosen).isdigit()):
        raise BayesLogitError(f"success={success!r} is not a value of {name!r}: {listed(found.values())}.")
    return TwoValues(name, found.get(chosen, plain_value(success)), others[0] if others else None)
