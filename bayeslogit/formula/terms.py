"""R's algebra of model terms: ``+``, ``-``, ``:``, ``*``, ``/`` and ``^``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.syntax import Node

type Term = tuple[Node, ...]
type _Terms = dict[frozenset[int], None]  # an ordered set of products of numbered atoms

_MOST_PRODUCTS = 1_000_000


@dataclass(frozen=True)
class Expansion:
    """A right-hand side multiplied out: main effects first, as R orders them."""

    intercept: bool
    terms: tuple[Term, ...]
    mentioned: tuple[Node, ...]


def expand(tree: Node, dot: Sequence[str] = ()) -> Expansion:
    """Multiply out a right-hand side, in which ``.`` stands for the columns in ``dot``."""
    expander = _Expander(dot)
    products = sorted(expander.terms(tree, 1), key=len)
    atoms = tuple(expander.atoms)
    terms = tuple(tuple(atoms[index] for index in sorted(product)) for product in products)
    return Expansion(expander.intercept, terms, atoms)


def is_group_term(node: Node) -> bool:
    """Whether this is ``(... | g)`` or ``(... || g)``."""
    return node.kind == "brackets" and node.children[0].is_chain("|", "||")


class _Expander:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.atoms: dict[Node, int] = {}
        self.intercept = True
        self.products = 0

    def terms(self, node: Node, sign: int) -> _Terms:
        """``sign`` is 1 where terms are added, -1 where removed, and 0 inside a product."""
        if node.kind in ("name", "call") or is_group_term(node):
            return {frozenset([self.atoms.setdefault(node, len(self.atoms))]): None}
        if node.kind == "dot":
            return self.limited(term for name in self.dot for term in self.terms(Node("name", name), sign))
        if node.kind == "brackets":
            return self.terms(node.children[0], sign)
        if node.kind == "number" and float(node.value) in (0, 1) and sign:
            self.intercept = (float(node.value) == 1) == (sign > 0)
            return {}
        if node.kind == "sign":
            return self.total([node.value], node.children, sign)
        if node.is_chain("+", "-"):
            return self.total(["+", *node.operators], node.children, sign)
        if node.is_chain("*", "/", ":", "%in%"):
            return self.product(node)
        if node.is_chain("^"):
            return self.power(*node.children)
        if node.is_chain("|", "||"):
            raise BayesLogitError(
                f"A group term needs its own brackets, as in y ~ x + (1 | g); found {node}."
            )
        raise BayesLogitError(
            f"{node} (character {node.position + 1} of the formula) is not a term. Put arithmetic and "
            "comparisons inside I(), as in I(age / 10), and a column's name in backticks, not quotes."
        )

    def total(self, signs: Sequence[str], children: Sequence[Node], sign: int) -> _Terms:
        terms: _Terms = {}
        for operator, child in zip(signs, children, strict=True):
            if operator == "+":
                terms.update(self.terms(child, sign))
            else:
                for term in self.terms(child, -sign):
                    terms.pop(term, None)
        return self.limited(terms)

    def product(self, node: Node) -> _Terms:
        left = self.terms(node.children[0], 0)
        for operator, child in zip(node.operators, node.children[1:], strict=True):
            right = self.terms(child, 0)
            if operator == "/":
                left = left | self.crossed({frozenset().union(*left): None}, right)
            else:
                left = (left | right if operator == "*" else {}) | self.crossed(left, right)
        return self.limited(left)

    def power(self, base: Node, exponent: Node) -> _Terms:
        if exponent.kind != "number" or not float(exponent.value).is_integer() or float(exponent.value) < 1:
            raise BayesLogitError(f"After ^ comes a whole number, as in (a + b + c)^2, not {exponent}.")
        result = single = self.terms(base, 0)
        if len(single) == 1:
            raise BayesLogitError(
                f"In a formula ^ crosses terms, so {base}^{exponent} is just {base}. "
                f"For a power, write I({base}^{exponent})."
            )
        for _ in range(min(int(float(exponent.value)), len(single)) - 1):
            result = self.limited(result | self.crossed(result, single))
        return result

    def crossed(self, left: _Terms, right: _Terms) -> _Terms:
        return self.limited(a | b for a in left for b in right)

    def limited(self, terms: Iterable[frozenset[int]]) -> _Terms:
        kept: _Terms = {}
        for term in terms:
            kept[term] = None
            self.products += len(term)
            if len(kept) > limits.DESIGN_COLUMNS or self.products > _MOST_PRODUCTS:
                raise BayesLogitError(
                    f"The formula expands past the limit of {limits.DESIGN_COLUMNS:,} terms. "
                    "Cross fewer terms, or lower the power after ^."
                )
        return kept
