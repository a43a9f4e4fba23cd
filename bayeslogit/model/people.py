"""How many people each row stands for, their outcomes, and how few are too few to show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arguments import whole_number
from bayeslogit.arrays import Bools, Floats
from bayeslogit.data.cleaning import require_amounts
from bayeslogit.families.family import Outcome, Response
from bayeslogit.formula.expressions import evaluate
from bayeslogit.formula.formula import Formula
from bayeslogit.formula.syntax import Node

MIN_N = 5


@dataclass(frozen=True)
class SmallCells:
    """The rule that a figure about fewer than ``min_n`` people is not shown."""

    min_n: int = MIN_N

    def __post_init__(self) -> None:
        object.__setattr__(self, "min_n", whole_number("min_n", self.min_n, 1))

    def enough(self, people: Floats | pd.Series | float) -> Bools:
        """Which head counts are large enough."""
        return np.asarray(people) >= self.min_n

    def singles_out(self, people: Floats | float) -> bool:
        """Whether any of these cells has somebody in it, but too few."""
        return bool((~self.enough(people) & (np.asarray(people) > 0)).any())


def read_trials(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's number of trials: one, without ``trials()``."""
    return _amounts(formula.trials, frame, "trials")


def read_weights(formula: Formula, frame: pd.DataFrame) -> Floats:
    """Each row's weight: one, without ``weights()``."""
    return _amounts(formula.weights, frame, "weights")


def read_people(formula: Formula, frame: pd.DataFrame) -> Floats:
    """How many outcomes each row stands for."""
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
