"""What every kind of term owns. Points, and draws, run along the first axis of every array here."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np

from bayeslogit.arrays import Floats, Ints
from bayeslogit.model.columns import Column
from bayeslogit.model.layout import Product
from bayeslogit.priors.matching import Assignment, Includes, Target

# Stands for whatever a part doesn't have.
NOTHING: Floats = np.empty((0, 0))


class Role(IntEnum):
    """What a parameter does, in the order that tables list them."""

    COEFFICIENT = 0
    GROUP_SPREAD = 1
    SMOOTHNESS = 2
    SHARE = 3
    EFFECT = 4


class Parameter(NamedTuple):
    """One number. ``label`` is its row in a summary, and ``product`` what a coefficient multiplies."""

    variable: str
    role: Role
    label: str
    place: int | None = None  # from 1, in a variable that is a vector
    product: Product = ()
    group: str = ""
    varies: bool = True

    @property
    def name(self) -> str:
        """Its name in brms."""
        return self.variable if self.place is None else f"{self.variable}[{self.place}]"


@dataclass(frozen=True, eq=False)
class Draws:
    """``values`` has each parameter's draws under its name, chain after chain.

    ``effects`` has each group term's under the term's name: effects by groups by draws, in single precision.
    """

    values: Mapping[str, Floats]
    effects: Mapping[str, Floats]

    def __post_init__(self) -> None:
        for array in (*self.values.values(), *self.effects.values()):
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def of(self, parameters: Sequence[Parameter]) -> Floats:
        """Draws by parameters."""
        return np.reshape([self.values[item.name] for item in parameters], (-1, len(self))).T

    def take(self, chosen: Ints) -> Draws:
        """Some of the draws."""
        return Draws(
            {name: values[chosen] for name, values in self.values.items()},
            {name: effects.take(chosen, axis=2) for name, effects in self.effects.items()},
        )


class Values(NamedTuple):
    """A part's unknowns, or a gradient for them: its scalars, and what its constraint shapes."""

    scalars: Floats = NOTHING
    shaped: Floats = NOTHING


class Inputs(NamedTuple):
    """What a part gives the likelihood, or a gradient for that.

    ``slopes`` multiply its columns. ``scale`` is the SD of its effects, or a root of their covariance.
    """

    slopes: Floats = NOTHING
    scale: Floats = NOTHING
    cuts: Floats = NOTHING


class Constraint(ABC):
    """A map from ``size`` unconstrained numbers to a vector or matrix, with that one's prior."""

    size: int

    @abstractmethod
    def constrain(self, free: Floats) -> Floats:
        """The shaped values."""

    @abstractmethod
    def log_prior(self, free: Floats, shaped: Floats) -> Floats:
        """With the map's Jacobian, up to a constant."""

    @abstractmethod
    def pull_back(self, free: Floats, shaped: Floats, by_shaped: Floats) -> Floats:
        """The gradient for ``free`` of the log prior plus a function with the given gradient."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Shaped values from the prior."""

    def start(self) -> Floats:
        """Where the search for the mode begins."""
        return np.zeros(self.size)

    def curvature(self) -> float:
        """Roughly the log prior's, in each unconstrained number."""
        return 1.0


class Evidence(Protocol):
    """What default priors learn from the fitted rows."""

    def unit(self, *products: Product) -> float:
        """A typical change in the sum of some products of atoms."""

    def centred(self, column: Column) -> tuple[Includes, float, str]:
        """What a plain column's default prior includes, its unit, and where that is in words."""

    def spellings(self, column: Column) -> tuple[str, ...]:
        """The other ways to name a column in ``coef=``."""


class Part(ABC):
    """A piece of the linear predictor.

    ``columns`` are its rows of the design matrix whose slopes it gives. ``penalised`` are those whose
    slopes are its effects, which are normal with its scale.
    """

    columns: tuple[Column, ...]
    penalised: tuple[Column, ...] = ()

    @property
    @abstractmethod
    def parameters(self) -> list[Parameter]:
        """Its numbers, apart from the effects of groups. Files and tidy frames hold them by name."""

    @property
    @abstractmethod
    def scalars(self) -> list[str]:
        """The parameters that each have a prior of their own, and no constraint but that prior's bounds."""

    @property
    def effects_shape(self) -> tuple[int, int] | None:
        """How many effects it has in each group, and how many groups."""
        return None

    @property
    def scales(self) -> list[str]:
        """Those of its scalars that are the SD of an effect."""
        return []

    @property
    def cut_count(self) -> int:
        """How many thresholds it has."""
        return 0

    @abstractmethod
    def targets(self, evidence: Evidence) -> list[Target]:
        """What needs a prior."""

    def constraint(self, priors: Mapping[str, Assignment]) -> Constraint | None:
        """What shapes the rest of its parameters, given each target's prior by name."""
        return None

    def shaped_log_prior(self, draws: Draws, priors: Mapping[str, Assignment]) -> Floats | float:
        """Up to a constant, that of any vector or matrix that has a prior as a whole."""
        return 0.0

    @abstractmethod
    def inputs(self, values: Values) -> Inputs:
        """What it gives the likelihood."""

    @abstractmethod
    def pull_back(self, values: Values, by: Inputs) -> Values:
        """The gradient for its values, given that for its inputs."""

    @abstractmethod
    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        """Its draws, given its columns' slopes once centring is undone, and its effects."""

    def slopes(self, draws: Draws) -> Floats:
        """What multiplies its ``columns`` and then its ``penalised`` ones, in each draw."""
        return np.empty((len(draws), 0))

    def cuts(self, draws: Draws) -> Floats:
        """Its thresholds in each draw."""
        return np.empty((len(draws), 0))

    def _named(self, *blocks: Floats) -> dict[str, Floats]:
        """Its parameters' draws, from arrays that hold them side by side."""
        rows = np.ascontiguousarray(np.hstack(blocks).T, dtype=float)
        return dict(zip((item.name for item in self.parameters), rows, strict=True))
