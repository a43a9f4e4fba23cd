"""Values that are written out, such as ``c(1, 2.5)``, ``"a"``, ``TRUE`` or ``log(0.5)``."""

import math
from typing import Any

import numpy as np

from bayeslogit import limits
from bayeslogit.data.levels import Level, plain_value
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.operations import OPERATORS, POINTWISE, SEVERAL
from bayeslogit.formula.syntax import Node

TRUTHS = {"TRUE": True, "True": True, "FALSE": False, "False": False}
# Outside a setting, these could be columns.
_NAMED = TRUTHS | {"T": True, "F": False, "true": True, "false": False, "pi": np.pi}
_NAMED |= dict.fromkeys(["Inf", "np.inf"], np.inf)


def constants(node: Node) -> list[Level]:
    """One value or several."""
    with np.errstate(all="ignore"):
        values = _values(node)
    if len(values) > limits.DESIGN_COLUMNS:
        raise _too_long(node)
    return [plain_value(value) for value in values]


def setting(call: Node, name: str) -> list[Level]:
    """The values of one of a call's keywords; none if it isn't given."""
    given = (child for child in call.children if child.kind == "keyword" and child.value == name)
    return [value for child in given for value in constants(child.children[0])]


def numbers(node: Node) -> list[float]:
    """The same, where only numbers will do."""
    if any(isinstance(value, str) or math.isnan(value) for value in constants(node)):
        raise BayesLogitError(f"{node} must be a number, or numbers.")
    return list(map(float, constants(node)))


def _values(node: Node) -> list[Any]:
    if node.kind in ("number", "text"):
        return [float(node.value) if node.kind == "number" else node.value]
    if node.kind == "name" and node.value in _NAMED:
        return [_NAMED[node.value]]
    if node.is_call("c") or node.kind == "brackets":
        return [value for child in node.children for value in constants(child)]
    if node.kind == "name" or not node.children:
        raise _not_constant(node)
    keywords = [child.value for child in node.children if child.kind == "keyword"]
    parts = [np.array(numbers(c.children[0] if c.kind == "keyword" else c)) for c in node.children]
    sizes = {len(part) for part in parts}
    is_seq = node.is_call("seq") and len(parts) in (2, 3) and keywords in ([], ["by"], ["from", "to", "by"])
    if (is_seq or node.operators == (":",)) and sizes == {1}:
        start, end, step = [*np.concatenate(parts), 1.0 if parts[1] >= parts[0] else -1.0][:3]
        if not 0 <= (end - start) / step <= limits.DESIGN_COLUMNS:
            raise _too_long(node)
        return list(start + step * np.arange(np.floor((end - start) / step + 1e-10) + 1))
    if node.is_call("rep") and len(parts) == 2 and len(parts[1]) == 1 and not keywords:
        return list(np.tile(parts[0], int(np.clip(parts[1][0], 0, limits.DESIGN_COLUMNS + 1))))
    if node.kind == "sign" and node.value != "!":
        return list(-parts[0] if node.value == "-" else parts[0])
    if node.is_call(*POINTWISE) and len(parts) == 1:
        return list(POINTWISE[node.value](parts[0]))
    if node.is_call("log") and len(parts) <= 2 and len(sizes - {1}) < 2:
        return list(SEVERAL["log"](*parts))
    if node.kind != "chain" or not set(node.operators) <= set("+-*/^") or len(sizes - {1}) > 1:
        raise _not_constant(node)
    result = parts[0]
    for operator, part in zip(node.operators, parts[1:], strict=True):
        result = OPERATORS[operator](result, part)
    return list(result)


def _not_constant(node: Node) -> BayesLogitError:
    return BayesLogitError(
        f'Can\'t work out {node}: only values that are written out can stand there, as in c(2, 5), "a" or '
        "log(0.5). Put text in quotes, and fill in a variable's value with an f-string."
    )


def _too_long(node: Node) -> BayesLogitError:
    return BayesLogitError(f"{str(node)[:80]} must give 1 to {limits.DESIGN_COLUMNS:,} values.")
