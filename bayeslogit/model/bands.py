"""The bands that a formula cuts a number into, by ``cut()``, a comparison, or a cap."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeslogit.arrays import Ints, number_rows
from bayeslogit.formula.expressions import evaluate
from bayeslogit.formula.syntax import COMPARISONS, Node
from bayeslogit.model.design import Design


def _is_a_test(node: Node) -> bool:
    return node.is_call("cut") or node.is_chain(*COMPARISONS, "%in%")


def _nodes(design: Design, name: str) -> list[Node]:
    return [atom.node for atom in design.atoms if name in atom.variables]


def splits_of(design: Design, name: str) -> list[Node]:
    """The expressions of that number alone which sort people into sides."""
    parts = dict.fromkeys(
        part for node in _nodes(design, name) for part in node.walk() if part.names() == [name]
    )
    caps = [part for part in parts if part.is_call("pmin", "pmax")]
    bites = [
        Node("chain", "", (cap, own), ("==",)) for cap in caps for own in cap.children if not own.names()
    ]
    return [*filter(_is_a_test, parts), *bites]


def bands_of(design: Design, values: pd.Series) -> Ints:
    """One code for each set of a number's values that no split tells apart."""
    frame = values.to_frame()
    sides = (evaluate(node, frame, design.learned) for node in splits_of(design, str(values.name)))
    return number_rows((pd.factorize(np.asarray(side))[0] for side in sides), len(values))[0]


def is_only_banded(design: Design, name: str) -> bool:
    """Whether the model knows nothing of a number but its band."""

    def bare(node: Node) -> Iterator[Node]:
        if node.kind == "name" and node.value == name:
            yield node
        elif not (_is_a_test(node) and node.names() == [name]):
            yield from (found for child in node.children for found in bare(child))

    nodes = _nodes(design, name)
    return bool(nodes) and not any(any(bare(node)) for node in (*nodes, *design.formula.offsets))
