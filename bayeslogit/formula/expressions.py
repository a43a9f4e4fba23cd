"""Computing a formula's expressions, with what they learn frozen at the fit."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, as_counts, weighted_quantiles, weighted_sd
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.calls import basis_settings
from bayeslogit.formula.operations import OPERATORS, POINTWISE, STATISTICS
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
    inner = _value(node.children[0], frame, learned, people)
    if node.kind == "brackets" or node.is_call("I", "factor"):
        return inner
    x = np.asarray(inner, dtype=float)
    if node.kind == "sign":
        return -x if node.value == "-" else x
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


def _chain(node: Node, frame: Any, learned: Learned, people: Floats | None) -> Any:
    if (level := compared_level(node)) and isinstance(frame[level[0]].dtype, pd.CategoricalDtype):
        column = frame[level[0]]
        wanted = Levels.of(column).position(level[1])
        return (column.cat.codes.to_numpy() == wanted) == (node.operators[0] == "==")
    result = _value(node.children[0], frame, learned, people)
    for operator, child in zip(node.operators, node.children[1:], strict=True):
        operands = [np.asarray(part, dtype=float) for part in (result, _value(child, frame, learned, people))]
        if operator in (*COMPARISONS, "&", "|"):
            # A comparison would turn an undefined value into a quiet False.
            require_finite(operands[0] + operands[1], node)
        result = OPERATORS[operator](*operands)
    return result


def compared_level(node: Node) -> tuple[str, str] | None:
    """The column and the value in ``g == "a"`` or ``g != 2``."""
    if node.operators in (("==",), ("!=",)):
        column, value = node.children
        if column.kind == "name" and value.kind in ("text", "number"):
            return column.value, value.value
    return None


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
    width, degree, raw = basis_settings(call)
    if len(np.unique(x)) <= width:
        raise BayesLogitError(f"{call} needs more than {width} different values. Lower it, or use factor().")
    if call.value == "bs":
        levels = np.linspace(0, 1, width - degree + 2)[1:-1]
        inner = weighted_quantiles(x, people, levels)
        if len(np.unique([x.min(), *inner, x.max()])) < len(inner) + 2:
            # A heap of tied values, such as zeros, would put knots on top of each other.
            inner = np.quantile(np.unique(x), levels)
        return [x.min()] * (degree + 1) + list(inner) + [x.max()] * (degree + 1)
    recurrence: list[float] = []
    if not raw:
        _orthogonal_powers(x, degree, recurrence, people)
    return recurrence


def _apply(call: Node, x: Floats, state: Floats) -> Any:
    if call.value in STATISTICS:
        return state[0]
    if call.value == "scale":
        return (x - state[0]) / state[1]
    width, degree, raw = basis_settings(call)
    if call.value == "bs":
        from scipy.interpolate import BSpline

        return BSpline(state, np.eye(width + 1)[:, 1:], degree)(x)
    return x[:, None] ** np.arange(1, degree + 1) if raw else _orthogonal_powers(x, degree, state.tolist())


def _orthogonal_powers(
    x: Floats, degree: int, recurrence: list[float], people: Floats | None = None
) -> Floats:
    """R's ``poly``, by the three-term recurrence. Given ``people``, it fills the empty ``recurrence``."""
    if people is not None:
        recurrence.append(np.sqrt(people.sum()))
    powers = [np.zeros_like(x), np.full_like(x, 1 / recurrence[0])]
    for step in range(degree):
        if people is not None:
            recurrence.append(float((people * x) @ powers[-1] ** 2))
        following = (x - recurrence[2 * step + 1]) * powers[-1] - recurrence[2 * step] * powers[-2]
        if people is not None:
            recurrence.append(float(np.sqrt(people @ following**2)))
        powers.append(following / recurrence[2 * step + 2])
    return np.column_stack(powers[2:])
