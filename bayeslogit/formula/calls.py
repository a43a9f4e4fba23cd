"""Which calls a formula may make, and their arguments. These are checked before any data is read."""

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.formula.operations import OPERATORS, POINTWISE, STATISTICS
from bayeslogit.formula.syntax import Node

_INNER = ("I", "scale", *POINTWISE, *STATISTICS)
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
