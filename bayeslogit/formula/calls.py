"""Which calls a formula may make, and their arguments. These are checked before any data is read."""

from typing import NamedTuple

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.formula.constants import constants, numbers
from bayeslogit.formula.operations import OPERATORS, POINTWISE, SEVERAL, STATISTICS
from bayeslogit.formula.spellings import SETTINGS, SYNONYMS
from bayeslogit.formula.syntax import Node

SPECIAL = ("mo", "s")
BASES = ("poly", "bs", "ns")
_INNER = ("I", "scale", "ifelse", *SEVERAL, *POINTWISE, *STATISTICS)
_OUTER = ("factor", "cut", *BASES, *SPECIAL, "offset", "group_mean")
_USAGE = {
    "poly": "poly(x, 2) or poly(x, 2, raw = TRUE)",
    "bs": "bs(x, df = 4) or bs(x, knots = c(2, 5), degree = 2)",
    "ns": "ns(x, df = 3) or ns(x, knots = c(2, 5))",
    "cut": "cut(x, c(0, 2, 5, Inf)), with a label for each band if you give any",
    "factor": 'factor(x, levels = c("a", "b")), with a different label for each level if you give any',
    "ifelse": "ifelse(x > 2, 1, 0)",
    "pmin": "pmin(x, 10)",
    "pmax": "pmax(x, 0)",
    "group_mean": "group_mean(x, g) or group_mean(x, a:b), with plain columns",
    "mo": "mo(x), with one column. To order its values, make it with bl.factor(x, levels, ordered=True)",
    "s": "s(x), s(x, k = 5) or s(x, by = g), with one number. Only thin-plate curves are offered",
}
_NO_LIKE = "It has no equal here: "
_ADVICE = {
    **dict.fromkeys(["te", "t2", "ti"], _NO_LIKE + "a curve takes one number, as in s(x) or s(x, by = g)."),
    **dict.fromkeys(["gp", "hsgp"], _NO_LIKE + "s(x) is a curve with another prior."),
    **dict.fromkeys(["me", "mi"], _NO_LIKE + "missing='impute' fills gaps, and values are taken as exact."),
    "cs": _NO_LIKE + "for an effect at one threshold, fit that yes/no outcome, as in I(y >= 3) ~ x.",
    "S": _NO_LIKE + "factor(x) gives the same fitted chances, with other coefficients.",
    "interaction": "Write a:b for the same cells.",
    "quantile": "Write its value out, from data[column].quantile().",
    "is.na": "Make it a column first, as in data.assign(gap=data['x'].isna()).",
}


def check_expression(node: Node, needs_column: bool = True) -> None:
    """Refuse anything but the listed functions and plain arithmetic, before data is read."""
    _check(node, node, True)
    if needs_column and not node.names():
        raise BayesLogitError(f"{node} uses no column. Put a column's name in it.")


def _check(part: Node, whole: Node, stands_alone: bool) -> None:
    children = [child for child in part.children if child.kind != "keyword"]
    if part.kind == "call":
        _check_call(part, stands_alone)
    if part.operators == ("%in%",):
        constants(children.pop())
    elif part.kind in ("dot", "index") or any(operator not in OPERATORS for operator in part.operators):
        raise BayesLogitError(f"Can't compute {part} in {whole}. Use + - * / ^ and comparisons such as ==.")
    for child in () if part.is_call("group_mean") else children:
        _check(child, whole, part.is_call("factor") and child.is_call("cut", "factor"))


def _check_call(call: Node, stands_alone: bool) -> None:
    name = call.value
    if name not in (*_INNER, *_OUTER):
        known = [*_OUTER, "relevel", "center", *_INNER]
        advice = _ADVICE.get(name) or (
            f"{did_you_mean(name, [*known, *SYNONYMS], 0.85)} It can call {listed(known, 50)}. Compute "
            "anything else as a column first.".strip()
        )
        raise BayesLogitError(f"A formula can't call {name!r}. {advice}")
    if name in _OUTER and not stands_alone:
        raise BayesLogitError(f"{call} must be a term of its own, not inside another call.")
    plain = [child for child in call.children if child.kind != "keyword"]
    count = {"ifelse": 3, "group_mean": 2}.get(name, max(len(plain), 2) if name in ("pmin", "pmax") else 1)
    if len(plain) != count or (plain != list(call.children) and name not in (*SETTINGS, "s")):
        raise usage(call)
    if name in BASES:
        basis_settings(call)
    elif name == "s":
        smooth_settings(call)
    elif name in ("log", "round") and [len(numbers(c.children[0])) for c in call.children[1:]] not in (
        [],
        [1],
    ):
        raise usage(call)
    columns = [plain[0], *(plain[-1].children if plain[-1].is_chain(":") else plain[1:])]
    if name in ("mo", "group_mean") and {column.kind for column in columns} != {"name"}:
        raise usage(call)


def usage(call: Node) -> BayesLogitError:
    """The error for arguments that don't suit a call."""
    return BayesLogitError(f"Can't read {call}. Write {_USAGE.get(call.value, f'{call.value}(x)')}.")


class Basis(NamedTuple):
    """``knots`` and ``ends`` are empty where the data are to decide."""

    width: int
    degree: int
    raw: bool
    knots: list[float]
    ends: list[float]


def basis_settings(call: Node) -> Basis:
    """The settings of ``poly()``, ``bs()`` or ``ns()``."""
    given = {child.value: numbers(child.children[0]) for child in call.children[1:]}
    knots, ends = (sorted(given.pop(name, [])) for name in ("knots", "Boundary.knots"))
    if any(len(values) != 1 or not values[0].is_integer() for values in given.values()) or len(ends) not in (
        0,
        2,
    ):
        raise usage(call)
    degree = int(given.get("degree", [1 if call.value == "poly" else 3])[0])
    least = 1 if call.value == "ns" else degree
    width = least + len(knots) if knots else int(given.get("df", [least])[0])
    if not 1 <= least <= width <= limits.BASIS_COLUMNS:
        raise BayesLogitError(
            f"{call} needs a degree of at least 1, df no lower than the degree, and at most "
            f"{limits.BASIS_COLUMNS} columns."
        )
    return Basis(width, degree, any(given.get("raw", [])), knots, ends)


def smooth_settings(call: Node) -> tuple[int | None, Node | None]:
    """``k`` and ``by`` of an ``s()``, where they are given."""
    given = {argument.value: argument.children[0] for argument in call.children if argument.kind == "keyword"}
    k, by = given.get("k"), given.get("by")
    unknown = given.keys() - {"k", "by"} - ({"bs"} if str(given.get("bs")) == '"tp"' else set())
    if unknown or len(given) != len(call.children) - 1 or (by and by.is_call(*SPECIAL, "offset")):
        raise usage(call)
    if k and not (k.kind == "number" and float(k.value) in range(3, limits.BASIS_COLUMNS + 1)):
        raise BayesLogitError(f"In {call}, k must be a whole number from 3 to {limits.BASIS_COLUMNS}.")
    return None if k is None else int(float(k.value)), by
