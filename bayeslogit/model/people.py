"""How many people each row stands for, and their outcomes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, Ints, number_rows
from bayeslogit.data.cleaning import require_amounts
from bayeslogit.families.family import Outcome, Response
from bayeslogit.formula.expressions import evaluate
from bayeslogit.formula.formula import Formula
from bayeslogit.formula.syntax import Node


@dataclass(frozen=True, eq=False)
class Heads:
    """Head counts. Each row is ``counts`` people, and rows with one code in ``persons`` are the same ones.

    Outcomes are independent unless they are one person's or have survey weights.
    """

    counts: Floats
    persons: Ints | None = None
    is_survey: bool = False

    @classmethod
    def of(cls, formula: Formula, trials: Floats, weights: Floats, persons: Ints | None) -> Heads:
        """A row whose weight is no count is one person, and so are all the trials of a known person's row."""
        counts = np.sign(weights) if formula.is_survey or (weights % 1).any() else weights
        return cls(counts * (trials if persons is None else np.sign(trials)), persons, formula.is_survey)

    def take(self, rows: Ints | Bools) -> Heads:
        """Those of some rows."""
        return Heads(self.counts[rows], None if self.persons is None else self.persons[rows], self.is_survey)

    @cached_property
    def total(self) -> float:
        """How many people there are."""
        return float(self.highest(np.zeros(len(self.counts)))[1].sum())

    def highest(self, values: Floats) -> tuple[Floats, Floats]:
        """Each person's highest value, and how many people that one stands for."""
        present = self.counts > 0
        if self.persons is None:
            return values[present], self.counts[present]
        top, sizes = np.full((2, self.persons.max(initial=0) + 1), -np.inf)
        np.maximum.at(top, self.persons, np.where(present, values, -np.inf))
        np.maximum.at(sizes, self.persons, self.counts)
        return top[sizes > 0], sizes[sizes > 0]

    def within(self, codes: Ints, size: int = 0) -> Floats:
        """How many people have a row in each cell. A negative code is in none."""
        rows = np.flatnonzero((codes >= 0) & (self.counts > 0))
        if self.persons is not None and len(rows):
            pairs = codes[rows].astype(np.int64) * (self.persons.max() + 1) + self.persons[rows]
            fresh = np.diff(pairs, prepend=-1) != 0
            rows = rows[fresh][~pd.Index(pairs[fresh]).duplicated()]
        return np.bincount(codes[rows], self.counts[rows], size).astype(float)

    @property
    def are_independent(self) -> bool:
        """Whether outcomes can be counted as they stand."""
        return self.persons is None and not self.is_survey

    def squares(self, totals: Floats, codes: Ints) -> Floats:
        """The variance of each cell's sum, from each row's part of it less what was expected."""
        scaled = totals / np.sqrt(np.maximum(self.counts, 1))
        if self.persons is not None:
            numbers, first = number_rows([self.persons, codes], len(codes))
            scaled, codes = np.bincount(numbers, scaled), codes[first]
        return np.bincount(codes, scaled**2)

    def design_effects(self, people: Floats, totals: Floats, as_counts: Floats, codes: Ints) -> Floats:
        """How many times over each cell's ``people`` would count their information, if read as counts.

        ``totals`` is as for `squares`, and ``as_counts`` each row's variance if they were counts. With no
        variation to go by, a person's rows are taken to be all alike. No cell is worth more than its rows.
        """
        if self.are_independent:
            return np.ones(codes.max() + 1)
        sizes, plain, rows = (np.bincount(codes, v) + 1e-300 for v in (people, as_counts, np.sign(people)))
        found = np.where(
            plain > 1e-12, self.squares(totals, codes) / plain, self.squares(people, codes) / sizes
        )
        return np.maximum(found, sizes / rows if self.is_survey else 1)

    def worth(self, hits: Floats, misses: Floats, codes: Ints) -> tuple[Floats, Floats]:
        """Each cell's rate of hits, and how many independent people would pin it down as well."""
        sizes = np.bincount(codes, people := hits + misses)
        rates = np.bincount(codes, hits) / np.maximum(sizes, 1e-300)
        totals, as_counts = hits - people * rates[codes], people * (rates * (1 - rates))[codes]
        return rates, sizes / self.design_effects(people, totals, as_counts, codes)


def once_each(people: Floats, persons: Ints | None, codes: Ints) -> Floats:
    """Weights in which a person counts once in each cell."""
    if persons is None:
        return people
    return people * np.bincount(number_rows([persons, codes], len(codes))[1], minlength=len(codes))


def read_trials(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's number of trials: one, without ``trials()``."""
    return _amounts(formula.trials, frame, "trials")


def given_weights(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's weight as the frame has it: one, if the formula has none."""
    return _amounts(formula.weights, frame, "survey_weights" if formula.is_survey else "weights")


def read_weights(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's weight in the likelihood. Survey weights are scaled to a mean of one."""
    weights = given_weights(formula, frame)
    return weights / weights[weights > 0].mean() if formula.is_survey and weights.any() else weights


def read_people(formula: Formula, frame: pd.DataFrame) -> Floats:
    """How much each row counts for in an average."""
    return read_trials(formula, frame) * read_weights(formula, frame)


def _amounts(node: Node | None, frame: pd.DataFrame, role: str) -> Floats:
    if node is None:
        return np.ones(len(frame))
    values = np.zeros(len(frame)) + evaluate(node, frame, {})
    require_amounts(values, f"{role}({node.children[0]})", whole=role == "trials")
    return values


def read_response(formula: Formula, outcome: Outcome, frame: pd.DataFrame) -> Response:
    """The checked outcomes and weights of a frame."""
    counts = outcome.counts(frame[outcome.name], read_trials(formula, frame))
    return Response(counts, read_weights(formula, frame))
