"""Claims about parameters, as in brms's ``hypothesis``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, proportion
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.hypotheses import left_minus_right
from bayeslogit.fitting.estimates import Estimates
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.results import Result
from bayeslogit.words import level_name, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        side, difference = left_minus_right(as_fit(fit), claim)
        width = 1 - alpha * (2 if side else 1)
        estimate, error, lower, upper = Estimates.of(width)(difference)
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
