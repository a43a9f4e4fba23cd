"""Whether draws can be trusted: R-hat, effective sample sizes and divergences, in plain words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.inference.mixing import rank_normalised
from bayeslogit.results import Verdict
from bayeslogit.words import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RHAT_LIMIT = 1.01
ESS_PER_CHAIN = 100


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Verdict):
    """The table has ``Rhat``, ``Bulk_ESS`` and ``Tail_ESS``, for a fixed sample of the group effects too.

    ``doubt`` is a reason to distrust the draws that those numbers can't show, or is empty.
    """

    sampler: str
    divergences: int
    doubt: str

    @property
    def max_rhat(self) -> float:
        """The largest rank-normalised R-hat."""
        return float(self._table["Rhat"].max(skipna=False))

    @property
    def min_ess_bulk(self) -> float:
        """The lowest effective sample size for the centre of a posterior."""
        return float(self._table["Bulk_ESS"].min(skipna=False))

    @property
    def min_ess_tail(self) -> float:
        """The lowest effective sample size for the ends of an interval."""
        return float(self._table["Tail_ESS"].min(skipna=False))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The effective draws of the parameters that have the fewest."""
        from bayeslogit.plots.bars import ranked_bars

        lowest = self._table[["Bulk_ESS", "Tail_ESS"]].min(axis=1).nsmallest(20)
        return ranked_bars(lowest, "Effective draws (the lower of bulk and tail)", ax)


def measure(parameters: Mapping[str, Floats], chains: int) -> pd.DataFrame:
    """R-hat and both sample sizes of each parameter."""
    draws = np.array(list(parameters.values()), dtype=float).reshape(len(parameters), chains, -1)
    return pd.DataFrame(rank_normalised(draws), list(parameters), ["Rhat", "Bulk_ESS", "Tail_ESS"])


def judge(table: pd.DataFrame, chains: int, sampler: str, divergences: int, doubt: str = "") -> Diagnostics:
    """The verdict on a table from `measure`."""
    rhat = table["Rhat"].fillna(np.inf)
    ess = table[["Bulk_ESS", "Tail_ESS"]].fillna(0).min(axis=1)
    problems = []
    if sampler != "prior" and rhat.max() > RHAT_LIMIT:
        problems.append(
            f"the chains disagree about {rhat.idxmax()} (R-hat {rhat.max():.3f}, above {RHAT_LIMIT})"
        )
    if sampler != "prior" and ess.min() < ESS_PER_CHAIN * chains:
        problems.append(
            f"{ess.idxmin()} has only {ess.min():.0f} effective draws ({ESS_PER_CHAIN * chains} are needed)"
        )
    advice = " Raise iter." if problems and not divergences else ""
    if divergences:
        problems.append(
            f"{counted(divergences, 'draw')} diverged, so part of the posterior may have been missed"
        )
        advice = " Use more informative priors, or a simpler model."
    if problems or doubt:
        text = f"The fit has not converged: {'; '.join([*filter(None, [doubt]), *problems])}.{advice}"
    else:
        text = (
            f"The fit converged: R-hat is at most {rhat.max():.3f}, each parameter checked has at least "
            f"{ess.min():,.0f} effective draws, and no draw diverged."
        )
    return Diagnostics(text, table, not (problems or doubt), sampler, divergences, doubt)
