"""Claims about parameters, as in brms's ``hypothesis``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayeslogit.arguments import as_list, proportion
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.fitting.printout import estimates
from bayeslogit.model.expressions import OPERATORS, POINTWISE
from bayeslogit.model.linear import named_effects, named_parameters
from bayeslogit.model.syntax import NAME_CHARACTER, Node, parse, require_text
from bayeslogit.results import Result
from bayeslogit.words import level_name, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FUNCTIONS = POINTWISE | {"plogis": expit, "inv_logit": expit, "qlogis": logit, "logit": logit}
_SIDES = {">": 1, ">=": 1, "<": -1, "<=": -1, "=": 0, "==": 0}


@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis(Result):
    """``draws`` has each claim's left side minus its right side, one row for each claim."""

    draws: Floats

    def plot(self, ax: Axes | None = None) -> Axes:
        """The posterior of each left side minus its right side."""
        from bayeslogit.plots.histograms import histograms

        named = dict(zip(self._table["Hypothesis"], self.draws, strict=True))
        return histograms(
            named, "Left side minus right side", ax, title="; ".join(named), marks={"No difference": 0.0}
        )


def hypothesis(fit: Fit, hypothesis: str | Sequence[str], alpha: float = 0.05) -> Hypothesis:
    """Weigh claims such as ``"x > 0"`` or ``"exp(a - b) = 1"``.

    Names are those of `fixef` or of `as_draws_df`. As in brms, the estimate is of the left side minus the
    right, and a one-sided claim gets a 90% interval. A claim of equality has no evidence ratio.

    >>> bl.hypothesis(fit, "factorperformance4 > factorperformance2").table.loc[0, "Star"]
    '*'
    """
    claims, alpha = as_list(hypothesis), proportion("alpha", alpha)
    if not claims or alpha >= 0.5:
        raise BayesLogitError("Give at least one claim, such as 'x > 0', and an alpha below 0.5.")
    rows, lines, differences = [], [], []
    for claim in claims:
        side, difference = _difference(as_fit(fit), claim)
        width = 1 - alpha * (2 if side else 1)
        estimate, error, lower, upper = estimates(difference, width)
        chance = float(np.mean(side * difference > 0)) if side else np.nan
        clear = chance > 1 - alpha if side else lower > 0 or upper < 0
        odds = np.inf if chance == 1 else chance / (1 - chance)
        rows.append([claim.strip(), estimate, error, lower, upper, odds, chance, "*" if clear else ""])
        verdict = (
            f"its probability is {share(chance)}"
            if side
            else f"the interval {'excludes' if clear else 'includes'} equality"
        )
        lines.append(
            f"{claim.strip()}: {verdict}. Left minus right is {estimate:.3g} "
            f"({level_name(width)} interval {lower:.3g} to {upper:.3g})."
        )
        differences.append(difference)
    columns = [
        "Hypothesis",
        "Estimate",
        "Est.Error",
        "CI.Lower",
        "CI.Upper",
        "Evid.Ratio",
        "Post.Prob",
        "Star",
    ]
    return Hypothesis("\n".join(lines), pd.DataFrame(rows, columns=columns), np.array(differences))


def _difference(fit: Fit, claim: str) -> tuple[int, Floats]:
    require_text(claim, "hypothesis")
    design = fit.model.design
    known = named_effects(design, fit.draws) if "r_" in claim and "[" in claim else {}
    known |= named_parameters(design, fit.draws)
    for spellings in ([column.typed for column in design.columns], design.coefficient_names):
        known |= dict(zip(spellings, fit.draws.coefficients.T, strict=False))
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
    if node.kind in ("brackets", "sign"):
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
