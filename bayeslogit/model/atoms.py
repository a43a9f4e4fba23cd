"""Atoms, the things that a term multiplies: a number, a factor, a basis, steps or a group's mean."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, Ints
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.expressions import Learned, degree_of, evaluate, require_finite
from bayeslogit.formula.factors import arranged
from bayeslogit.formula.syntax import Node
from bayeslogit.model.grouping import Grouping

_SIGNS = str.maketrans({"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"})

_FEWEST_FOR_A_MIX = 5

type Kind = Literal["number", "factor", "basis", "steps", "group_mean"]


def brms_name(text: str) -> str:
    """A term as brms spells it: ``I(age^2)`` is ``IageE2``."""
    return re.sub(r"""[\s()\[\],"'?`]""", "", text).translate(_SIGNS)


@dataclass(frozen=True)
class Atom:
    """``suffixes`` name its levels or columns. Only a group mean has a ``grouping``."""

    node: Node
    kind: Kind
    suffixes: tuple[str, ...] = ("",)
    levels: Levels = field(default_factory=lambda: Levels(()))
    grouping: Grouping | None = None

    @property
    def variables(self) -> list[str]:
        """The columns that it reads at prediction. A group's mean is frozen, so it reads only the group."""
        return list(self.grouping.factors) if self.grouping else self.node.names()

    @property
    def is_a_column(self) -> bool:
        """Whether it is one column as it stands, but for its type or its units."""
        inner = self.node.children[0] if self.node.is_call("factor", "scale", "I") else self.node
        return inner.kind == "name"

    def degree(self, part: int) -> float:
        """The power of the data in one of its columns: 2 for ``I(x^2)``, and 1 for ``x`` or ``log(x)``."""
        if self.node.is_call("poly"):
            return (part + 1) * degree_of(self.node.children[0])
        return degree_of(self.node) if self.kind == "number" else 1

    def values(self, frame: pd.DataFrame, learned: Learned, allow_new_levels: bool = False) -> Floats | Ints:
        """Level codes for a factor or steps; otherwise numbers, with one column for each suffix."""
        if self.kind in ("factor", "steps"):
            return self.levels.known_codes(_factor_column(self.node, frame, learned), _subject(self.node))
        if grouping := self.grouping:
            means = np.reshape(learned[str(self.node)], (-1, len(self.suffixes)))
            if not set(grouping.factors) <= set(frame.columns):
                return means[np.full(len(frame), -1)]
            if ((codes := grouping.codes(frame)) < 0).any() and not allow_new_levels:
                raise grouping.unseen_error(frame[codes < 0])
            return means[codes]
        values = np.asarray(evaluate(self.node, frame, learned), dtype=float)
        require_finite(values, self.node)
        return np.broadcast_to(values.reshape(-1, len(self.suffixes)), (len(frame), len(self.suffixes)))

    def column(self, values: Floats | Ints, part: int) -> Floats | Ints | Bools:
        """One of its columns, from its `values`."""
        if self.kind in ("factor", "steps"):
            return values == part if self.kind == "factor" else values >= part
        return values[:, part]


def _inner(node: Node) -> Node:
    return node.children[0] if node.is_call("factor", "mo") else node


def _subject(node: Node) -> str:
    inner = _inner(node)
    return inner.value if inner.kind == "name" else str(node)


def _factor_column(node: Node, frame: pd.DataFrame, learned: Learned) -> pd.Series:
    if (inner := _inner(node)).kind == "name":
        return frame[inner.value]
    return computed_column(inner, frame, learned)


def computed_column(node: Node, frame: pd.DataFrame, learned: Learned) -> pd.Series:
    """An expression's values, which may be bands or text."""
    if isinstance(values := evaluate(node, frame, learned), pd.Categorical):
        return pd.Series(values).cat.remove_unused_categories()
    values = np.broadcast_to(values, len(frame))
    if values.dtype.kind == "U":
        return pd.Series(pd.Categorical(values, sorted(np.unique(values), key=str.casefold)))
    require_finite(values, node)
    return pd.Series(values)


def with_own_mix(
    atom: Atom, learned: Learned, fitted: pd.DataFrame, cohort: pd.DataFrame, people: Floats
) -> tuple[Atom, list[float]]:
    """A group mean and its values for a cohort, in which each new group of five or more has its own."""
    assert atom.grouping is not None
    groups, name = Grouping.of(cohort, atom.variables), atom.node.names()[0]
    means = np.reshape(learned[str(atom.node)], (-1, len(atom.suffixes)))
    codes, known = groups.codes(cohort), atom.grouping.codes(cohort)
    result = np.tile(means[-1], (len(groups) + 1, 1))
    sizes = np.bincount(codes, people, len(groups) + 1)
    for index, part in enumerate(_parts(cohort[name], fitted[name])):
        own = np.bincount(codes, people * part, len(groups) + 1) / np.maximum(sizes, 1e-300)
        result[:, index] = np.where(sizes >= _FEWEST_FOR_A_MIX, own, result[:, index])
    result[codes[known >= 0]] = means[known[known >= 0]]
    return replace(atom, grouping=groups), result.ravel().tolist()


def _parts(column: pd.Series, fitted: pd.Series) -> list[Floats]:
    """What a group mean averages: a number, or an indicator of each level but the first."""
    if not isinstance(fitted.dtype, pd.CategoricalDtype):
        return [column.to_numpy(float)]
    codes = Levels.of(fitted).codes(column)
    return [codes == level for level in range(1, len(fitted.cat.categories))]


def learn_atom(node: Node, data: pd.DataFrame, learned: Learned, people: Floats, entries: Floats) -> Atom:
    """Find what kind of atom an expression is in the fitted data, and freeze what it learns.

    A group's mean counts rows by ``entries``, and all else by ``people``.
    """
    if node.is_call("group_mean"):
        return _group_mean(node, data, learned, entries)
    if _inner(node).kind != "name":
        values = np.asarray(evaluate(node, data, learned, people))
        if values.ndim == 2:
            return Atom(node, "basis", tuple(str(index + 1) for index in range(values.shape[1])))
        if values.dtype.kind == "f" and not node.is_call("factor", "cut"):
            return Atom(node, "number")
    elif node.kind == "name" and not isinstance(data[node.value].dtype, pd.CategoricalDtype):
        return Atom(node, "number")
    return atom_of_levels(node, "factor", _factor_column(node, data, learned))


def atom_of_levels(node: Node, kind: Kind, column: pd.Series) -> Atom:
    """A factor or steps, with the levels of a cleaned column."""
    if len(levels := Levels.of(column)) == 1:
        raise BayesLogitError(
            f"{_subject(node)!r} is constant: it is {levels.values[0]!r} in every row used. Remove it."
        )
    levels, labels = arranged(node, levels) if node.is_call("factor") else (levels, levels.labels)
    return Atom(node, kind, tuple(labels), levels)


def _group_mean(node: Node, data: pd.DataFrame, learned: Learned, people: Floats) -> Atom:
    column, groups = data[node.children[0].value], Grouping.of(data, node.children[1].names())
    suffixes: tuple[str, ...] = ("",)
    if isinstance(column.dtype, pd.CategoricalDtype):
        suffixes = tuple(Levels.of(column).labels[1:])
    if not suffixes:
        raise BayesLogitError(f"{column.name!r} is constant, so {node} is too. Remove it.")
    if str(node) not in learned:
        codes = groups.codes(data)
        # The last row, for new groups and empty ones, is the mean over everybody.
        sizes = np.bincount(codes, people, len(groups) + 1)[:, None]
        totals = np.column_stack(
            [np.bincount(codes, people * part, len(groups) + 1) for part in _parts(column, column)]
        )
        means = np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1), totals.sum(axis=0) / sizes.sum())
        learned[str(node)] = means.ravel().tolist()
    return Atom(node, "group_mean", suffixes, grouping=groups)
