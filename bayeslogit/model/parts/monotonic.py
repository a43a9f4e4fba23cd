"""``mo(x)``: steps of one sign. Its coefficient is the average step, and a simplex shares out the total."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import xlogy

from bayeslogit.arrays import Floats
from bayeslogit.data.cleaning import as_steps
from bayeslogit.formula.formula import Formula
from bayeslogit.formula.syntax import Node
from bayeslogit.model.atoms import Atom, atom_of_levels, brms_name
from bayeslogit.model.columns import Column, Workshop
from bayeslogit.model.layout import Product, lay_out
from bayeslogit.model.parts.part import Constraint, Draws, Evidence, Inputs, Parameter, Part, Role, Values
from bayeslogit.priors.matching import Assignment, Target


@dataclass(frozen=True, eq=False)
class Monotonic(Part):
    """Each column says whether a row has reached one step."""

    columns: tuple[Column, ...]
    name: str

    @classmethod
    def of(cls, node: Node, workshop: Workshop) -> list[Part]:
        """The part for one call."""
        return [cls.times(((_steps(node, workshop), 0),), workshop)]

    @classmethod
    def times(cls, product: Product, workshop: Workshop) -> Part:
        """The part for a product that starts with a call. As in brms, each has steps of its own."""
        (number, _), *others = product
        atom = workshop.atoms[number]
        typed = ":".join(
            [str(atom.node), *(column.typed for column in workshop.columns([tuple(others)]) if others)]
        )
        name, steps = workshop.claim(brms_name(typed)), range(1, len(atom.levels))
        return cls(tuple(Column(((number, step), *others), f"{name}[{step}]", typed) for step in steps), name)

    @staticmethod
    def lay_out(formula: Formula, workshop: Workshop) -> list[Product]:
        """The products of a formula's interactions, whose factors are coded as if each call were a number."""
        terms = [[_steps(first, workshop), *map(workshop.number, rest)] for first, *rest in formula.stepped]
        terms += [[_steps(node, workshop)] for node in formula.special if node.is_call("mo")]
        atoms = [Atom(atom.node, "number") if atom.kind == "steps" else atom for atom in workshop.atoms]
        products = (p for p in lay_out(list(map(sorted, terms)), atoms, False) if len(p) > 1)
        return [tuple(sorted(p, key=lambda part: workshop.atoms[part[0]].kind != "steps")) for p in products]

    @cached_property
    def parameters(self) -> list[Parameter]:
        name, steps = self.name, len(self.columns)
        return [
            Parameter(f"bsp_{name}", Role.COEFFICIENT, name, product=self.columns[0].product),
            *(
                Parameter(f"simo_{name}1", Role.SHARE, f"{name}1[{step}]", step, varies=steps > 1)
                for step in range(1, steps + 1)
            ),
        ]

    @property
    def scalars(self) -> list[str]:
        return [f"bsp_{self.name}"]

    @property
    def simplex(self) -> str:
        """The name of the shares' prior."""
        return f"simo_{self.name}1"

    def targets(self, evidence: Evidence) -> list[Target]:
        name, typed, (slope,) = self.name, self.columns[0].typed, self.scalars
        unit = evidence.unit(*(column.product for column in self.columns))
        return [
            Target(slope, name, "b", name, aliases=(typed, slope), unit=unit),
            Target(
                self.simplex,
                self.simplex,
                "simo",
                f"{name}1",
                aliases=(typed, name),
                size=len(self.columns),
            ),
        ]

    def constraint(self, priors: Mapping[str, Assignment]) -> Constraint:
        return _Simplex(np.zeros(len(self.columns)) + priors[self.simplex].distribution.parameters)

    def shaped_log_prior(self, draws: Draws, priors: Mapping[str, Assignment]) -> Floats:
        alpha = np.array(priors[self.simplex].distribution.parameters)
        return xlogy(alpha - 1, draws.of(self.parameters[1:])).sum(axis=1)

    def inputs(self, values: Values) -> Inputs:
        return Inputs(values.scalars * len(self.columns) * values.shaped)

    def pull_back(self, values: Values, by: Inputs) -> Values:
        by_step = by.slopes * len(self.columns)
        return Values((by_step * values.shaped).sum(axis=1, keepdims=True), by_step * values.scalars)

    def reported(self, values: Values, slopes: Floats, effects: Floats) -> Draws:
        return Draws(self._named(*values), {})

    def slopes(self, draws: Draws) -> Floats:
        slope, *shares = self.parameters
        return self.inputs(Values(draws.of([slope]), draws.of(shares))).slopes


def _steps(call: Node, workshop: Workshop) -> int:
    if call not in (nodes := [atom.node for atom in workshop.atoms]):
        return workshop.add(atom_of_levels(call, "steps", as_steps(workshop.data[call.children[0].value])))
    return nodes.index(call)


class _Simplex(Constraint):
    """Shares with a Dirichlet prior, from the log of each over the last."""

    def __init__(self, alpha: Floats) -> None:
        self.alpha, self.size = alpha, len(alpha) - 1

    def constrain(self, free: Floats) -> Floats:
        shares = np.ones((len(free), self.size + 1))
        shares[:, :-1] = np.exp(free)
        return shares / shares.sum(axis=1, keepdims=True)

    def log_prior(self, free: Floats, shaped: Floats) -> Floats:
        return np.log(shaped) @ self.alpha

    def pull_back(self, free: Floats, shaped: Floats, by_shaped: Floats) -> Floats:
        by_log_share = by_shaped * shaped + self.alpha
        return (by_log_share - shaped * by_log_share.sum(axis=1, keepdims=True))[:, :-1]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.dirichlet(self.alpha, count)

    def curvature(self) -> float:
        return max(float(self.alpha.mean()), 1)
