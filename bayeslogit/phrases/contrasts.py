"""What each coefficient compares, in what units, and where that holds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arguments import finite_number, mapping
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.atoms import Atom
from bayeslogit.model.layout import Product
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import (
    group_label,
    is_standardised,
    level_label,
    people_label,
    value_label,
    variable_label,
)
from bayeslogit.words import amount, joined


class Contrast(NamedTuple):
    """What a coefficient compares. Times ``factor`` it is that log odds ratio; NaN if it is none."""

    label: str
    factor: float
    note: str = ""
    # Each variable in it, with its own comparison or unit.
    parts: tuple[tuple[str, str], ...] = ()
    where: str = ""

    @property
    def is_ratio_of_ratios(self) -> bool:
        """Whether it is an interaction's."""
        return len(self.parts) > 1


def describe_coefficients(model: Model, per: Any = None, doubles: bool = False) -> dict[str, Contrast]:
    """A contrast for each coefficient but the intercept. With ``doubles``, a ``log(x)`` is per doubling."""
    design = model.design
    per = {
        model.predictor(name): finite_number("per", unit)
        for name, unit in mapping("per", per, "{'income': 10_000}").items()
    }
    describer = _Describer(model, per, doubles)
    for name, unit in per.items():
        if unit == 0 or not any(atom.variables == [name] and describer.slope(atom) for atom in design.atoms):
            raise BayesLogitError(
                "per= needs a unit other than zero, and a predictor that enters as a straight line; "
                f"{name!r} does not. Use headline() to compare two of its values."
            )
    return {item.label: describer.describe(item.product) for item in design.coefficients if item.product}


class _Describer:
    def __init__(self, model: Model, per: dict[str, float], doubles: bool) -> None:
        self.doubles = doubles
        self.model, self.per, self.atoms = model, per, model.design.atoms
        products = [item.product for item in model.design.coefficients]
        self.terms = list(dict.fromkeys(tuple(atom for atom, _ in product) for product in products))
        # A factor that has a column for its first level marks where a term holds, and contrasts nothing.
        self.markers = {
            (tuple(atom for atom, _ in product), atom)
            for product in products
            for atom, part in product
            if self.atoms[atom].kind == "factor" and part == 0
        }
        self.used = [self.atoms[atom] for atom in sorted({atom for term in self.terms for atom in term})]

    def slope(self, atom: Atom) -> float:
        """How much the atom rises with each raw unit of its one variable; zero if it is not a straight
        line.
        """
        if atom.kind != "number" or len(atom.variables) > 1 or self.model.levels_of(atom.variables[0]):
            return 0.0
        if atom.node.kind == "name":
            return 1.0
        column = self.model.data[atom.variables[0]]
        low, high = float(column.min()), float(column.max())
        try:
            values = atom.values(
                pd.DataFrame({column.name: np.linspace(low, high, 50)}), self.model.design.learned
            )[:, 0]
        except BayesLogitError:
            return 0.0
        steps = np.diff(values)
        return float(steps.sum() / (high - low)) if np.allclose(steps, steps[0], rtol=1e-6, atol=0) else 0.0

    def describe(self, product: Product) -> Contrast:
        term = tuple(atom for atom, _ in product)
        places = [
            f"{self._name(self.atoms[a])} is {self._level(self.atoms[a], p)}"
            for a, p in product
            if (term, a) in self.markers
        ]
        parts = [self._part(self.atoms[a], p) for a, p in product if (term, a) not in self.markers]
        if not parts:
            return Contrast(joined(places), np.nan, "a baseline, not a comparison, so it has no odds ratio")
        factor, where = (
            float(np.prod([factor for *_, factor in parts])),
            f", where {joined(places)}" * bool(places),
        )
        label = (
            " × ".join(f"{name}{' ' if np.isnan(f) else ': '}{how}".strip() for name, how, f in parts) + where
        )
        named = tuple((name, how) for name, how, _ in parts)
        if np.isnan(factor):
            note = "part of a curve, so it has no odds ratio of its own; see plot_probability"
            return Contrast(label, factor, note, named, where)
        wider = [other for other in self.terms if set(other) > set(term)]
        partners = dict.fromkeys(atom for other in wider for atom in other if atom not in term)
        notes = ["a ratio of two odds ratios"] if len(parts) > 1 else []
        notes += ["the average of steps that differ in size"] * (self.atoms[term[0]].kind == "steps")
        curves = [self.atoms[atom] for atom in partners if self.atoms[atom].node.is_call("s")]
        if plain := [self.atoms[atom] for atom in partners if self.atoms[atom] not in curves]:
            notes.append(f"holds only where {joined(list(map(self._reference, plain)))}")
        if curves:
            along = joined([variable_label(self.model, atom.variables[0]) for atom in curves])
            notes.append(f"an average over {along}, along which it varies")
        own = {name for atom in term for name in self.atoms[atom].variables}
        elsewhere = [
            atom.node
            for index, atom in enumerate(self.atoms)
            if index not in term and atom.kind != "group_mean" and own & set(atom.variables)
        ]
        if elsewhere := [
            *elsewhere,
            *(node for node in self.model.formula.offsets if own & set(node.names())),
        ]:
            notes.append(f"only part of the effect: it leaves out {joined(list(map(str, elsewhere)))}")
        varying = [
            t.grouping.name for t in self.model.design.groups if product in [c.product for c in t.varying]
        ]
        notes.extend(f"for a typical {group_label(self.model, name)}" for name in varying)
        return Contrast(label, factor, "; ".join(notes), named, where)

    def _name(self, atom: Atom) -> str:
        if atom.is_a_column:
            return variable_label(self.model, atom.variables[0])
        node = atom.node
        return str(node.children[0] if node.is_call("I", "scale", "factor", "cut") else node)

    def _level(self, atom: Atom, part: int) -> str:
        value = atom.levels.values[part]
        return level_label(self.model, atom.variables[0], value) if atom.is_a_column else value_label(value)

    def _part(self, atom: Atom, part: int) -> tuple[str, str, float]:
        name, model = self._name(atom), self.model
        if atom.kind == "factor":
            return name, f"{self._level(atom, part)} vs {self._level(atom, 0)}", 1.0
        if atom.kind == "steps":
            return variable_label(model, atom.variables[0]), "per step", 1.0
        if atom.kind == "group_mean":
            variable, *_, group = atom.node.names()
            whose = f"{group_label(self.model, group)}'s"
            if suffix := atom.suffixes[part]:
                who = model.words.level(variable, suffix) or people_label(model, {variable: suffix}, "people")
                return f"{whose} share of {who}", "all vs none", 1.0
            return f"{whose} average {variable_label(model, variable)}", "per 1", 1.0
        shared = any(
            other is not atom
            and other.kind in ("number", "basis")
            and set(other.variables) & set(atom.variables)
            for other in self.used
        )
        power = any("^" in node.operators for node in atom.node.walk())
        if atom.kind == "basis" or shared or power:
            return name, atom.suffixes[part], np.nan
        variable = atom.variables[0]
        if atom.node.is_call("log") and [c.kind for c in atom.node.children] == ["name"] and self.doubles:
            return variable_label(model, variable), "per doubling", float(np.log(2))
        if not (slope := self.slope(atom)):
            return name, f"per {'standard deviation' if atom.node.is_call('scale') else '1'}", 1.0
        name, unit = variable_label(model, variable), self.per.get(variable, 1 / slope)
        if is_standardised(model, variable):
            words = "standard deviation" if np.isclose(unit, 1) else f"{amount(unit)} standard deviations"
        elif atom.node.is_call("scale") and variable not in self.per:
            words = f"standard deviation ({amount(unit)})"
        else:
            words = amount(float(f"{unit:.10g}"))
        return name, f"per {words}", unit * slope

    def _reference(self, atom: Atom) -> str:
        if atom.kind == "factor":
            return f"{self._name(atom)} is {self._level(atom, 0)} (the reference)"
        if atom.kind == "steps":
            return f"{variable_label(self.model, atom.variables[0])} is at its lowest"
        if atom.node.typed and atom.node.is_call("I"):
            return f"{atom.node} is 0"
        centred = atom.node.is_call("scale") or (
            atom.node.kind == "name" and is_standardised(self.model, atom.node.value)
        )
        return f"{self._name(atom)} is {'at its average' if centred else '0'}"
