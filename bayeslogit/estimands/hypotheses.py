"""The draws of a claim about parameters, such as ``exp(a - b) > 1``."""

import re
from typing import Any

import numpy as np
from scipy.special import expit, logit

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.fitting.fit import Fit
from bayeslogit.formula.operations import OPERATORS, POINTWISE
from bayeslogit.formula.syntax import Node, parse, require_text
from bayeslogit.words import NAME_CHARACTER

_FUNCTIONS = POINTWISE | {"log": np.log, "inv_logit": expit, "inv_logit_scaled": expit, "logit": logit}
_SIDES = {">": 1, ">=": 1, "<": -1, "<=": -1, "=": 0, "==": 0}


def left_minus_right(fit: Fit, claim: str) -> tuple[int, Floats]:
    """The side that the claim takes (1, -1, or 0 for equality), and the draws of that difference."""
    require_text(claim, "hypothesis")
    design = fit.model.design
    known = design.named_effects(fit.draws) if "[" in claim else {}
    typed = {column.name: column.typed for column in design.columns}
    known |= design.named(fit.draws)
    known |= {typed[name]: draws for name, draws in fit.coefficients.items() if name in typed}
    known |= fit.coefficients
    # Names such as x:gB and r_g[a,Intercept] hold signs, so they go in backticks before parsing.
    odd = sorted(
        (name for name in known if name in claim and not re.fullmatch(f"{NAME_CHARACTER}+", name)),
        key=len,
        reverse=True,
    )
    pattern = rf"`[^`]*`|(?<!{NAME_CHARACTER})({'|'.join(map(re.escape, odd)) or '(?!)'})(?!{NAME_CHARACTER})"
    tree = parse(
        re.sub(pattern, lambda m: f"`{m[1].replace('`', '``')}`" if m[1] else m[0], claim), "hypothesis"
    )
    if len(tree.operators) != 1 or tree.operators[0] not in _SIDES:
        raise BayesLogitError(f"A hypothesis has one <, > or =, as in 'x > 0'; got {claim!r}.")
    with np.errstate(all="ignore"):
        difference = _value(tree.children[0], known) - _value(tree.children[1], known)
    if np.ndim(difference) == 0 or not np.isfinite(difference).all() or np.abs(difference).max() > 1e150:
        raise BayesLogitError(f"The hypothesis {claim!r} must name a parameter and be finite in every draw.")
    return _SIDES[tree.operators[0]], difference


def _value(node: Node, known: dict[str, Floats]) -> Any:
    if node.kind == "number":
        return np.float64(node.value)
    if node.kind == "name":
        if node.value not in known:
            raise BayesLogitError(
                f"No parameter is called {node.value!r}.{did_you_mean(node.value, known)} fixef(fit) lists "
                "them."
            )
        return known[node.value].astype(float)
    parts = [_value(child, known) for child in node.children]
    if node.kind in ("brackets", "sign") and node.value != "!":
        return -parts[0] if node.value == "-" else parts[0]
    if node.is_call(*_FUNCTIONS) and len(parts) == 1:
        return _FUNCTIONS[node.value](parts[0])
    if not node.is_chain("+", "-", "*", "/", "^"):
        raise BayesLogitError(
            f"A hypothesis can't use {node}. It can use parameters, + - * / ^ and {listed(_FUNCTIONS, 20)}."
        )
    result = parts[0]
    for operator, part in zip(node.operators, parts[1:], strict=True):
        result = OPERATORS[operator](result, part)
    return result
