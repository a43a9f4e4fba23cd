"""The outcome: what counts as success, and how many people each row stands for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.model.cleaning import as_numbers
from bayeslogit.model.expressions import evaluate
from bayeslogit.model.formula import Formula
from bayeslogit.model.levels import Level, distinct, key_of, plain_value
from bayeslogit.model.syntax import Node
from bayeslogit.words import readable

_PAIRS = (("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"))
_MEANING = {key: key == yes for yes, no in _PAIRS for key in (yes, no)}


@dataclass(frozen=True)
class Outcome:
    """The outcome column. ``success`` is None for counts; either value is None if no row showed it."""

    name: str
    success: Level | None = None
    failure: Level | None = None

    @property
    def is_count(self) -> bool:
        """Whether the column counts successes out of trials."""
        return self.success is None and self.failure is None

    @property
    def definition(self) -> str:
        """What counts as success, exactly."""
        if self.is_count:
            return f"each one counted in {self.name}"
        return (
            f"{self.name} = {self.success}" if self.success is not None else f"{self.name} ≠ {self.failure}"
        )

    @property
    def phrase(self) -> str:
        """Words to follow "the chance of"."""
        meaning = True if self.is_count else _MEANING.get(key_of(self.success))
        if meaning is None or (self.failure is not None and key_of(self.failure) not in _MEANING):
            return f"“{readable(self.name)} = {self.success}”"
        return f"“{readable(self.name)}”" if meaning else f"“{readable(self.name)} = {self.success}”"

    def successes(self, column: pd.Series) -> Floats:
        """The column as numbers, with NaN where it is missing."""
        if self.is_count:
            return as_numbers(column).to_numpy(float)
        codes, values = distinct(column)
        meanings = [self.meaning(value) for value in values]
        used = set(codes.tolist()) if None in meanings else set()
        if strays := [value for i, value in enumerate(values) if meanings[i] is None and i in used]:
            raise BayesLogitError(
                f"The outcome {self.name!r} has {listed(strays)}, but the fit knows only "
                f"{listed([self.success, self.failure])}. Recode it to match."
            )
        return np.array([*meanings, None], dtype=float)[codes]

    def meaning(self, value: Any) -> bool | None:
        """Whether a value is the success, the failure, or neither (None)."""
        key, success, failure = key_of(value), key_of(self.success), key_of(self.failure)
        if key in (success, failure):
            return key == success
        if key in _MEANING and success in _MEANING and (self.failure is None or failure in _MEANING):
            return _MEANING[key] == _MEANING[success]
        return None


def find_outcome(column: pd.Series, success: Any) -> Outcome:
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
            f"{', ...' if len(found) > 8 else ''}. Recode it or drop the other rows. For counts, write "
            f"'{name} | trials(n)' with family=binomial()."
        )
    pair = next((pair for pair in _PAIRS if found.keys() <= set(pair)), None)
    if success is None and pair is None:
        raise BayesLogitError(
            f"The outcome {name!r} has the values {listed(found.values())}. Say which one to model, "
            f"as in success={next(iter(found.values()))!r}."
        )
    if pair and (success is None or key_of(success) in _MEANING):
        chosen, other = pair if success is None or _MEANING[key_of(success)] else pair[::-1]
        return Outcome(name, found.get(chosen, chosen), found.get(other, other))
    chosen = key_of(success)
    others = [value for key, value in found.items() if key != chosen]
    if len(others) > 1 or (pair and chosen not in found and not str(chosen).isdigit()):
        raise BayesLogitError(f"success={success!r} is not a value of {name!r}: {listed(found.values())}.")
    return Outcome(name, found.get(chosen, plain_value(success)), others[0] if others else None)


@dataclass(frozen=True)
class Response:
    """Each row's successes, out of its trials, repeated by its weight."""

    successes: Floats
    trials: Floats
    weights: Floats

    @property
    def people(self) -> Floats:
        """How many yes/no outcomes each row stands for."""
        return self.trials * self.weights

    @property
    def events(self) -> Floats:
        """How many of them are successes."""
        return self.successes * self.weights

    @property
    def log_arrangements(self) -> Floats:
        """The log of the binomial coefficient, which is zero for one trial."""
        return (
            gammaln(self.trials + 1) - gammaln(self.successes + 1) - gammaln(self.trials - self.successes + 1)
        )

    def reweighted(self, factors: Any) -> "Response":
        """The same rows, each counting for a multiple of what it did."""
        return Response(self.successes, self.trials, self.weights * factors)


def read_trials(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's number of trials: one, without ``trials()``."""
    return _amounts(formula.trials, frame, "trials")


def read_weights(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's weight: one, without ``weights()``."""
    return _amounts(formula.weights, frame, "weights")


def read_people(formula: Formula, frame: pd.DataFrame) -> Floats:
    """How many yes/no outcomes each row stands for."""
    return read_trials(formula, frame) * read_weights(formula, frame)


def _amounts(node: Node | None, frame: pd.DataFrame, role: str) -> Floats:
    if node is None:
        return np.ones(len(frame))
    values = np.zeros(len(frame)) + evaluate(node, frame, {})
    _require_amounts(values, f"{role}({node.children[0]})", whole=role == "trials")
    return values


def _require_amounts(values: Floats, what: str, whole: bool) -> None:
    bad = ~np.isfinite(values) | (values < 0) | (whole & (values != np.round(values)))
    if bad.any():
        raise BayesLogitError(
            f"{what} must be {'a whole number, ' if whole else ''}zero or more in every row, but "
            f"{bad.sum():,} of them have values such as {listed(np.unique(values[bad]), 3)}. Correct or "
            "drop those rows."
        )


def read_response(formula: Formula, outcome: Outcome, frame: pd.DataFrame) -> Response:
    """The checked outcome, trials and weights of a frame."""
    successes, trials = outcome.successes(frame[outcome.name]), read_trials(formula, frame)
    _require_amounts(successes, f"The count {outcome.name!r}", whole=True)
    if (over := successes > trials).any():
        first = over.argmax()
        raise BayesLogitError(
            f"{outcome.name!r} is above its trials in {over.sum():,} of the rows, such as "
            f"{successes[first]:g} out of {trials[first]:g}. trials() takes the total, not the failures."
        )
    return Response(successes, trials, read_weights(formula, frame))
