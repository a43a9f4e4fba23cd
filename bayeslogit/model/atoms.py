"""Atoms, the things that a term multiplies: a number, a factor, a basis, steps or a group's mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.model.cleaning import as_steps
from bayeslogit.model.expressions import Learned, evaluate, require_finite
from bayeslogit.model.levels import Levels
from bayeslogit.model.syntax import Node

_SIGNS = str.maketrans({"+": "P", "-": "M", "*": "MU", "/": "D", "^": "E", "=": "EQ"})


def brms_name(text: str) -> str:
    """A term as brms spells it: ``I(age^2)`` is ``IageE2``."""
    return re.sub(r"""[\s()\[\],"'?`]""", "", text).translate(_SIGNS)


def kept_apart(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with ``__1``, ``__2``, ... after any that would repeat."""
    names, used, result = list(names), set(taken), []
    wanted = set(names)
    for name in names:
        unique, copy = name, 0
        while unique in used or (copy and unique in wanted):
            copy += 1
            unique = f"{name}__{copy}"
        used.add(unique)
        result.append(unique)
    return result


@dataclass(frozen=True)
class Atom:
    """``suffixes`` name its levels or columns. A group mean's ``levels`` are the groups."""

    node: Node
    kind: Literal["number", "factor", "basis", "steps", "group_mean"]
    suffixes: tuple[str, ...] = ("",)
    levels: Levels = field(default_factory=lambda: Levels(()))

    @property
    def variables(self) -> list[str]:
        """The columns that it reads at prediction. A group's mean is frozen, so it reads only the group."""
        return self.node.names()[-1:] if self.kind == "group_mean" else self.node.names()

    def values(self, frame: pd.DataFrame, learned: Learned, allow_new_levels: bool = False) -> Floats | Ints:
        """Level codes for a factor or steps; otherwise numbers, with one column for each suffix."""
        if self.kind in ("factor", "steps"):
            return self.levels.known_codes(_factor_column(self.node, frame, learned), _subject(self.node))
        if self.kind == "group_mean":
            (group,) = self.variables
            means = np.reshape(learned[str(self.node)], (-1, len(self.suffixes)))
            codes = self.levels.codes(frame[group]) if group in frame else np.full(len(frame), -1)
            if group in frame and not allow_new_levels and (codes < 0).any():
                raise new_level_error(group, frame[group][codes < 0].unique())
            return means[codes]
        values = np.asarray(evaluate(self.node, frame, learned), dtype=float)
        require_finite(values, self.node)
        return np.broadcast_to(values.reshape(-1, len(self.suffixes)), (len(frame), len(self.suffixes)))


def new_level_error(group: str, levels: Iterable[object]) -> BayesLogitError:
    """The error for groups that the fit never saw."""
    return BayesLogitError(
        f"{group!r} has levels that are not in the fitted data: {listed(levels)}. Pass "
        "allow_new_levels=True to treat them as new groups, or re_formula='NA' for a typical group."
    )


def _subject(node: Node) -> str:
    inner = node.children[0] if node.is_call("factor", "mo") else node
    return inner.value if inner.kind == "name" else str(node)


def _factor_column(node: Node, frame: pd.DataFrame, learned: Learned) -> pd.Series:
    inner = node.children[0] if node.is_call("factor", "mo") else node
    if inner.kind == "name":
        return frame[inner.value]
    values = np.broadcast_to(evaluate(inner, frame, learned), len(frame))
    require_finite(values, node)
    return pd.Series(values)


def learn_atom(node: Node, data: pd.DataFrame, learned: Learned, people: Floats) -> Atom:
    """Find what kind of atom an expression is in the fitted data, and freeze what it learns."""
    if node.is_call("group_mean"):
        return _group_mean(node, data, learned, people)
    is_factor = node.kind == "name" and isinstance(data[node.value].dtype, pd.CategoricalDtype)
    if not (is_factor or node.is_call("factor", "mo")):
        values = np.asarray(evaluate(node, data, learned))
        if values.ndim == 2:
            return Atom(node, "basis", tuple(str(index + 1) for index in range(values.shape[1])))
        if values.dtype != bool:
            return Atom(node, "number")
    column = _factor_column(node, data, learned)
    levels = Levels.of(as_steps(column) if node.is_call("mo") else column)
    if len(levels) == 1:
        raise BayesLogitError(
            f"{_subject(node)!r} is constant: it is {levels.values[0]!r} in every row used. Remove it."
        )
    return Atom(node, "steps" if node.is_call("mo") else "factor", tuple(levels.labels), levels)


def _group_mean(node: Node, data: pd.DataFrame, learned: Learned, people: Floats) -> Atom:
    column, group = (data[child.value] for child in node.children)
    groups = Levels.of(group)
    suffixes: tuple[str, ...] = ("",)
    parts = [column]
    if isinstance(column.dtype, pd.CategoricalDtype):
        suffixes = tuple(Levels.of(column).labels[1:])
        parts = [column.cat.codes == index + 1 for index in range(len(suffixes))]
    if not suffixes:
        raise BayesLogitError(f"{column.name!r} is constant, so {node} is too. Remove it.")
    if str(node) not in learned:
        codes = groups.codes(group)
        # The last row, for new groups and empty ones, is the mean over everybody.
        sizes = np.bincount(codes, people, len(groups) + 1)[:, None]
        totals = np.column_stack(
            [np.bincount(codes, people * p.to_numpy(float), len(groups) + 1) for p in parts]
        )
        means = np.where(sizes > 0, totals / np.where(sizes > 0, sizes, 1), totals.sum(axis=0) / sizes.sum())
        learned[str(node)] = means.ravel().tolist()
    return Atom(node, "group_mean", suffixes, groups)
