"""The functions and arithmetic that a formula may use, with what they learn frozen at the fit."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats, as_counts, weighted_quantiles, weighted_sd
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.formula.syntax import COMPARISONS, Node

# What each call has learnt from the fitted data, under the call's text.
type Learned = dict[str, list[float]]

POINTWISE: dict[str, Callable[[Any], Any]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "abs": np.abs,
}
# Each takes the values and the people in each row.
_STATISTICS: dict[str, Callable[[Floats, Floats], Any]] = {
    "mean": lambda x, people: np.average(x, weights=people),
    "median": lambda x, people: weighted_quantiles(x, people, 0.5),
    "sd": weighted_sd,
    "min": lambda x, _: x.min(),
    "max": lambda x, _: x.max(),
}
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
_INNER = ("I", "scale", *POINTWISE, *_STATISTICS)
SPECIAL = ("mo", "s")
_OUTER = ("factor", "poly", "bs", *SPECIAL, "offset", "group_mean")
_USAGE = {
    "poly": "poly(x, 2) or poly(x, 2, raw = TRUE)",
    "bs": "bs(x, df = 4) or bs(x, df = 4, degree = 2)",
    "group_mean": "group_mean(x, g) or group_mean(x, a:b), with plain columns",
    "mo": "mo(x), with one column",
    "s": "s(x), s(x, k = 5) or s(x, by = g), with one number. Only thin-plate curves are offered",
}
_SETTINGS = {"poly": ("degree", "raw"), "bs": ("df", "degree")}
_OTHER_SPELLINGS = {
    "C": "factor",
    "as.factor": "factor",
    "standardize": "scale",
    "ns": "s",
    "te": "s",
    "t2": "s",
    "gp": "s",
}


def check_expression(node: Node, needs_column: bool = True) -> None:
    """Refuse anything but the listed functions and plain arithmetic, before data is read."""
    for part in (node, *node.children[0].walk()) if node.is_call("s") else node.walk():
        if part.kind == "call":
            _check_call(part, is_whole=part is node)
        if part.is_call("group_mean"):
            break  # it holds only names
        if part.kind == "dot" or any(operator not in OPERATORS for operator in part.operators):
            raise BayesLogitError(
                f"Can't compute {part} in {node}. Use + - * / ^ and comparisons such as ==."
            )
    if needs_column and not node.names():
        raise BayesLogitError(f"{node} uses no column. Put a column's name in it.")


def _check_call(call: Node, is_whole: bool) -> None:
    name = call.value
    if name not in (*_INNER, *_OUTER):
        hint = did_you_mean(_OTHER_SPELLINGS.get(name, name.rpartition(".")[2]), [*_INNER, *_OUTER])
        raise BayesLogitError(
            f"A formula can't call {name!r}.{hint} It can call {listed([*_OUTER, *_INNER], 30)}. "
            "Compute anything else as a column first."
        )
    if name in _OUTER and not is_whole:
        raise BayesLogitError(f"{call} must be a term of its own, not inside another call.")
    first, *rest = call.children
    if name in _SETTINGS:
        basis_settings(call)
    elif name == "s":
        smooth_settings(call)
    elif len(rest) != (name == "group_mean") or any(child.kind == "keyword" for child in call.children):
        raise _usage(call)
    columns = [first, *(rest[0].children if rest and rest[0].is_chain(":") else rest)]
    if first.kind == "keyword" or (name in ("mo", "group_mean") and {c.kind for c in columns} != {"name"}):
        raise _usage(call)


def _usage(call: Node) -> BayesLogitError:
    hint = (
        " For another level order, make the column with bl.factor(x, levels)."
        if call.value == "factor"
        else ""
    )
    return BayesLogitError(f"Can't read {call}. Write {_USAGE.get(call.value, f'{call.value}(x)')}.{hint}")


def basis_settings(call: Node) -> tuple[int, int, bool]:
    """The number of columns, the degree, and whether powers are raw, for ``poly()`` and ``bs()``."""
    given: dict[str, int] = {}
    for index, argument in enumerate(call.children[1:]):
        is_named = argument.kind == "keyword"
        name, value = (
            (argument.value, argument.children[0]) if is_named else (_SETTINGS[call.value][0], argument)
        )
        text = (
            {"true": "1", "false": "0"}.get(value.value.lower(), value.value)
            if name == "raw"
            else value.value
        )
        is_count = not value.children and text.isascii() and text.isdigit() and len(text) < 9
        if name not in _SETTINGS[call.value] or name in given or (index and not is_named) or not is_count:
            raise _usage(call)
        given[name] = int(text)
    degree = given.get("degree", 1 if call.value == "poly" else 3)
    width = given.get("df", degree)
    if not 1 <= degree <= width <= limits.BASIS_COLUMNS:
        raise BayesLogitError(
            f"{call} needs a degree of at least 1, df no lower than the degree, and at most "
            f"{limits.BASIS_COLUMNS} columns."
        )
    return width, degree, bool(given.get("raw"))


def smooth_settings(call: Node) -> tuple[int | None, Node | None]:
    """``k`` and ``by`` of an ``s()``, where they are given."""
    given = {argument.value: argument.children[0] for argument in call.children if argument.kind == "keyword"}
    k, by = given.get("k"), given.get("by")
    unknown = given.keys() - {"k", "by"} - ({"bs"} if str(given.get("bs")) == '"tp"' else set())
    if unknown or len(given) != len(call.children) - 1 or (by and by.is_call(*SPECIAL, "offset")):
        raise _usage(call)
    if k and not (k.kind == "number" and float(k.value) in range(3, limits.BASIS_COLUMNS + 1)):
        raise BayesLogitError(f"In {call}, k must be a whole number from 3 to {limits.BASIS_COLUMNS}.")
    return None if k is None else int(float(k.value)), by


def degree_of(node: Node) -> float:
    """The power of the data in an expression. A function such as ``log`` counts as a variable of its own."""
    if not node.names() or node.is_call(*_STATISTICS):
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
    if call.value in _STATISTICS:
        return [_STATISTICS[call.value](x, people)]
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
    if call.value in _STATISTICS:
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
