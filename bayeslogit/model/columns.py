"""The columns of a design, and the atoms that they multiply."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.formula.expressions import Learned
from bayeslogit.formula.syntax import Node
from bayeslogit.model.atoms import Atom, brms_name, learn_atom
from bayeslogit.model.layout import Product
from bayeslogit.words import kept_apart


@dataclass(frozen=True)
class Column:
    """A design column: its factors, its name as brms spells it, and the term as the user typed it."""

    product: Product
    name: str
    typed: str


@dataclass
class Workshop:
    """A design in the making: the fitted rows, with the atoms and the names found so far."""

    data: pd.DataFrame
    people: Floats
    learned: Learned
    entries: Floats
    atoms: list[Atom] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)
    _numbers: dict[Node, int] = field(default_factory=dict)

    def add(self, atom: Atom) -> int:
        """Keep an atom, and give its number."""
        self._numbers[atom.node] = len(self.atoms)
        self.atoms.append(atom)
        return self._numbers[atom.node]

    def number(self, node: Node) -> int:
        """The number of a plain expression's atom, which is learnt if it is new."""
        if node in self._numbers:
            return self._numbers[node]
        return self.add(learn_atom(node, self.data, self.learned, self.people, self.entries))

    def claim(self, name: str) -> str:
        """A coefficient's name, changed if it would repeat another."""
        self.taken += kept_apart([name], self.taken)
        return self.taken[-1]

    def columns(self, products: Sequence[Product]) -> tuple[Column, ...]:
        """Products under their names."""
        typed = [
            ":".join(f"{self.atoms[atom].node}{self.atoms[atom].suffixes[part]}" for atom, part in product)
            or "Intercept"
            for product in products
        ]
        return tuple(
            map(Column, products, kept_apart(brms_name(text) or "x" for text in typed), typed, strict=True)
        )
