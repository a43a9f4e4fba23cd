"""R's, bambi's and NumPy's many ways to write a term, each restated as one of a few.

A restated node keeps the user's spelling, which its coefficients are named after.
"""

from dataclasses import replace

from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.constants import TRUTHS, constants, setting
from bayeslogit.formula.operations import POINTWISE, STATISTICS
from bayeslogit.formula.syntax import COMPARISONS, Node, parse

SYNONYMS = {
    **dict.fromkeys(["as.factor", "as_factor", "ordered", "as.ordered"], "factor"),
    **dict.fromkeys(["if_else", "np.where"], "ifelse"),
    **dict.fromkeys(["as.double", "float"], "as.numeric"),
    **dict.fromkeys(["inv_logit", "inv_logit_scaled"], "plogis"),
    **{f"np.{name}": name for name in (*POINTWISE, "log", "round", "mean", "median", "min", "max")},
    "standardize": "scale",
    "as.integer": "trunc",
    "logit": "qlogis",
    "np.ceil": "ceiling",
    "np.minimum": "pmin",
    "np.maximum": "pmax",
}
# What follows each call's first argument, in the order in which they may go unnamed.
SETTINGS = {
    "log": ("base",),
    "round": ("digits",),
    "scale": ("center", "scale"),
    "factor": ("levels", "labels", "ordered", "ref"),
    "relevel": ("ref",),
    "C": ("contrast", "levels"),
    "T": ("ref", "levels"),
    "cut": ("breaks", "labels", "include.lowest", "right", "ordered_result"),
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree", "Boundary.knots"),
    "ns": ("df", "knots", "Boundary.knots"),
    **dict.fromkeys(STATISTICS, ("na.rm",)),
}


def read(text: str) -> Node:
    """The tree of a formula or a term, restated."""
    return _restated(parse(text), False)


def _restated(node: Node, is_inside: bool) -> Node:
    if is_inside and node.kind == "name" and node.value in TRUTHS:
        return Node("number", str(int(TRUTHS[node.value])), typed=node.value)
    if not is_inside and node.kind == "brackets" and _is_a_test(node.children[0]):
        return replace(_restated(_call("I", node.children[0]), True), typed=str(node))
    if not node.children:
        return node
    if node.kind != "call":
        return replace(node, children=tuple(_restated(child, is_inside) for child in node.children))
    name = node.value.rpartition("::")[2]
    call = _with_keywords(replace(node, value=SYNONYMS.get(name, name)), node)
    call = _in_other_terms(replace(call, children=tuple(_restated(child, True) for child in call.children)))
    return call if str(call) == str(node) else replace(call, typed=str(node))


def _is_a_test(node: Node) -> bool:
    if node.kind == "brackets":
        return _is_a_test(node.children[0])
    is_member = node.is_chain("%in%") and node.children[1].is_call("c")
    return is_member or node.is_chain(*COMPARISONS, "&") or (node.kind, node.value) == ("sign", "!")


def _with_keywords(call: Node, typed: Node) -> Node:
    if (names := SETTINGS.get(call.value)) is None:
        return call
    first, *rest = call.children
    given = {child.value: child.children[0] for child in rest if child.kind == "keyword"}
    unnamed = [child for child in rest if child.kind != "keyword"]
    given |= zip((name for name in names if name not in list(given)), unnamed, strict=False)
    is_clear = first.kind != "keyword" and len(given) == len(rest) and given.keys() <= set(names)
    if not is_clear or (unnamed and call.value in STATISTICS):
        raise BayesLogitError(
            f"Can't read {typed}. After one column, {typed.value}() takes {', '.join(names)}, once each."
            + (f" For each row's {call.value}imum, write p{call.value}()." * (call.value in ("min", "max")))
        )
    # Missing values never reach a formula, and ordered factors are coded as any other.
    kept = [name for name in names if name in given and name not in ("na.rm", "ordered", "ordered_result")]
    return replace(call, children=(first, *(Node("keyword", name, (given[name],)) for name in kept)))


def _call(name: str, *children: Node) -> Node:
    return Node("call", name, children)


def _chain(left: Node, operator: str, right: Node) -> Node:
    return Node("chain", "", (Node("brackets", "", (left,)), right), (operator,))


def _in_other_terms(call: Node) -> Node:
    x, *rest = call.children
    match call.value, len(rest):
        case "center", 0:
            return _call("I", _chain(x, "-", _call("mean", x)))
        case "np.square", 0:
            return _call("I", _chain(x, "^", Node("number", "2")))
        case "np.power", 1:
            return _call("I", _chain(x, "^", rest[0]))
        case "np.clip", 2:
            return _call("pmin", _call("pmax", x, rest[0]), rest[1])
        case "scale", 1 | 2:
            return _rescaled(call)
        case "C" | "T", _:
            return _as_factor(x, list(map(_as_reference, rest)))
        case "factor" | "relevel", _:
            return _as_factor(x, rest)
    return call


def _rescaled(call: Node) -> Node:
    """As in R, a column that isn't centred at its mean is scaled by its root mean square."""
    x = call.children[0]
    given = {child.value: child.children[0] for child in call.children[1:]}

    def amount(name: str, statistic: str) -> Node | None:
        node = given.get(name)
        if node is not None and str(node) not in (*TRUTHS, "T", "F"):
            return Node("brackets", "", (node,))
        return _call(statistic, x) if node is None or all(setting(call, name)) else None

    centre = amount("center", "mean")
    is_plain = centre is not None and centre.is_call("mean")
    x = x if centre is None else _chain(x, "-", centre)
    if (unit := amount("scale", "rms")) is None:
        return _call("I", x)
    return (
        _call("scale", call.children[0])
        if is_plain and unit.is_call("rms")
        else _call("I", _chain(x, "/", unit))
    )


def _as_reference(keyword: Node) -> Node:
    """bambi's reference is always a value, where a number in R's is a position."""
    if keyword.value == "levels":
        return keyword
    value = keyword.children[0]
    if keyword.value == "contrast":
        if not (value.is_call("Treatment") and len(value.children) == 1):
            raise BayesLogitError(
                f"Factors get treatment contrasts, not {value}. To choose the reference, write "
                'relevel(x, ref = "a"). Other contrasts change the coefficients, but not the fitted chances.'
            )
        value = value.children[0].children[0] if value.children[0].kind == "keyword" else value.children[0]
    return Node("keyword", "ref", (Node("text", "".join(map(str, constants(value)))),))


def _as_factor(x: Node, keywords: list[Node]) -> Node:
    if x.is_call("factor") and not (keywords and x.children[1:] and keywords[0].value != "ref"):
        inner, *own = x.children
        given = {keyword.value for keyword in keywords}
        return _call("factor", inner, *(keyword for keyword in own if keyword.value not in given), *keywords)
    return x if x.is_call("cut") and not keywords else _call("factor", x, *keywords)
