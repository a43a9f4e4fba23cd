"""Computing a formula's expressions, with what they learn frozen at the fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, as_counts, weighted_sd
from bayeslogit.data.levels import Level, Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.bases import basis_columns, learn_basis
from bayeslogit.formula.constants import constants, numbers
from bayeslogit.formula.factors import bands, learn_breaks
from bayeslogit.formula.operations import OPERATORS, POINTWISE, SEVERAL, STATISTICS
from bayeslogit.formula.syntax import COMPARISONS, Node

# What each call has learnt from the fitted data, under the call's text.
type Learned = dict[str, list[float]]


def degree_of(node: Node) -> float:
    """The power of the data in an expression. A function such as ``log`` counts as a variable of its own."""
    if not node.names() or node.is_call(*STATISTICS):
        return 0
    if node.kind in ("brackets", "sign") or node.is_call("I", "scale"):
        return degree_of(node.children[0])
    degrees = [degree_of(child) for child in node.children]
    if node.is_chain("+", "-"):
        return max(degrees)
    if node.is_chain("*", "/"):
        signs = ("*", *node.operators)
        return max(sum(degree for sign, degree in zip(signs, degrees, strict=True) if sign == "*"), 1)
    if node.is_chain("^") and node.children[1].kind == "number":
        return degrees[0] * max(float(node.children[1].value), 1)
    return 1


def evaluate(
    node: Node, frame: pd.DataFrame | Mapping[str, Any], learned: Learned, people: Floats | None = None
) -> Any:
    """Compute an expression. A call that ``learned`` doesn't hold yet learns from the frame's ``people``."""
    with np.errstate(all="ignore"):
        return _value(node, frame, learned, people)


def _value(node: Node, frame: Any, learned: Learned, people: Floats | None) -> Any:
    if node.kind == "number":
        return np.float64(node.value)
    if node.kind == "name":
        return _numbers(frame[node.value], node)
    if node.kind == "text":
        raise BayesLogitError(f'The text {node} can only be compared with a factor, as in I(g == "a").')
    if node.kind == "chain":
        return _chain(node, frame, learned, people)
    if node.is_call("ifelse"):
        return _choice(node, frame, learned, people)
    inner = _value(node.children[0], frame, learned, people)
    if node.kind == "brackets" or node.is_call("I", "factor"):
        return inner
    x = _as_numbers(inner, node)
    if node.kind == "sign":
        return _truth(x, node) == 0 if node.value == "!" else -x if node.value == "-" else x
    if node.value in SEVERAL:
        others = (
            numbers(c.children[0])[0]
            if c.kind == "keyword"
            else _as_numbers(_value(c, frame, learned, people), node)
            for c in node.children[1:]
        )
        return SEVERAL[node.value](x, *others)
    if node.value in POINTWISE:
        return POINTWISE[node.value](x)
    if node.value == "offset":
        return x
    require_finite(x, node.children[0])
    if (key := str(node)) not in learned:
        values, counts = np.broadcast_arrays(np.atleast_1d(x), 1.0 if people is None else as_counts(people))
        learned[key] = [float(value) for value in _learn(node, values[counts > 0], counts[counts > 0])]
    return _apply(node, x, np.array(learned[key]))


def _numbers(column: Any, node: Node) -> Floats:
    if isinstance(column.dtype, pd.CategoricalDtype) and not Levels.of(column).is_boolean:
        raise BayesLogitError(
            f"{node} is a factor ({listed(column.cat.categories, 4)}), so the formula can't do arithmetic "
            "on it. Use it as a term of its own, or make it a number first."
        )
    return np.asarray(column, dtype=float)


def _as_numbers(values: Any, node: Node) -> Floats:
    if np.asarray(values).dtype.kind in "OU":
        raise BayesLogitError(f"{node} does arithmetic on text. Give ifelse() numbers to choose from.")
    return np.asarray(values, dtype=float)


def _truth(values: Floats, node: Node) -> Floats:
    """A test would turn an undefined value into a quiet False."""
    require_finite(values, node)
    return values


def _choice(call: Node, frame: Any, learned: Learned, people: Floats | None) -> Any:
    test, yes, no = (
        np.asarray(child.value if child.kind == "text" else _value(child, frame, learned, people))
        for child in call.children
    )
    if (yes.dtype.kind == "U") != (no.dtype.kind == "U"):
        raise BayesLogitError(f"{call} chooses between text and a number. Make both text, or both numbers.")
    return np.where(_truth(_as_numbers(test, call), call) != 0, yes, no)


def _chain(node: Node, frame: Any, learned: Learned, people: Floats | None) -> Any:
    operator = node.operators[0]
    if (level := compared_levels(node)) and isinstance(frame[level[0]].dtype, pd.CategoricalDtype):
        column = frame[level[0]]
        levels, codes = Levels.of(column), column.cat.codes.to_numpy()
        wanted = [levels.position(value) for value in level[1]]
        if operator in ("==", "!=", "%in%"):
            return np.isin(codes, wanted) != (operator == "!=")
        if levels.ordered and wanted[0] >= 0:
            return OPERATORS[operator](codes, wanted[0])
    result = _value(node.children[0], frame, learned, people)
    if operator == "%in%":
        return np.isin(_truth(_as_numbers(result, node), node), numbers(node.children[1]))
    for operator, child in zip(node.operators, node.children[1:], strict=True):
        operands = [_as_numbers(part, node) for part in (result, _value(child, frame, learned, people))]
        if operator in (*COMPARISONS, "&", "|"):
            _truth(operands[0] + operands[1], node)
        result = OPERATORS[operator](*operands)
    return result


def compared_levels(node: Node) -> tuple[str, list[Level]] | None:
    """The column and the values in ``g == "a"``, ``g >= 2`` or ``g %in% c("a", "b")``."""
    if len(node.operators) == 1 and node.is_chain(*COMPARISONS, "%in%"):
        column, value = node.children
        if column.kind == "name" and (value.kind in ("text", "number") or node.is_chain("%in%")):
            return column.value, constants(value)
    return None


def asks_for_a_level(node: Node) -> tuple[str, list[Level]] | None:
    """The same, unless it could only be about a number's size."""
    found = compared_levels(node)
    return found if found and (node.is_chain("==", "!=", "%in%") or isinstance(found[1][0], str)) else None


def require_finite(values: Floats, node: Node) -> None:
    """Refuse an expression that is undefined in some rows."""
    if not (finite := np.isfinite(values)).all():
        rows = np.sum(~finite.all(axis=1) if finite.ndim == 2 else ~finite)
        hint = " log() needs values above zero; log1p() allows zero." if "log(" in str(node) else ""
        raise BayesLogitError(
            f"{node} is infinite or undefined in {rows:,} of the rows.{hint} Correct or drop those rows."
        )


def _learn(call: Node, x: Floats, people: Floats) -> Any:
    if call.value in STATISTICS:
        return [STATISTICS[call.value](x, people)]
    if np.ptp(x) == 0:
        raise BayesLogitError(f"{call.children[0]} is constant, so {call} is undefined. Remove the term.")
    if call.value == "scale":
        return [np.average(x, weights=people), weighted_sd(x, people)]
    return learn_breaks(call, x) if call.value == "cut" else learn_basis(call, x, people)


def _apply(call: Node, x: Floats, state: Floats) -> Any:
    if call.value in STATISTICS:
        return state[0]
    if call.value == "scale":
        return (x - state[0]) / state[1]
    return (bands if call.value == "cut" else basis_columns)(call, x, state)
