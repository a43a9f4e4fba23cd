"""Whether draws can be trusted: R-hat, effective sample sizes and divergences, in plain words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayeslogit.arrays import Floats, sorted_quantiles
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
    from arviz_stats.base import array_stats

    names = list(parameters)
    draws = np.array([parameters[name] for name in names], dtype=float).reshape(len(names), chains, -1)
    half = draws.shape[2] // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    ends = sorted_quantiles(np.sort(draws.reshape(len(names), -1)), [0.05, 0.95]).T[..., None, None]
    # Ranking is most of the cost of ArviZ's own "rank" and "bulk" methods, so it is done once, for all.
    bulk, tails = _normal_scores(halves), (halves <= ends).astype(float)
    with np.errstate(all="ignore"):
        columns = {
            "Rhat": array_stats.rhat(np.array([bulk, _normal_scores(folded)]), method="identity").max(axis=0),
            "Bulk_ESS": array_stats.ess(bulk, method="identity"),
            "Tail_ESS": array_stats.ess(tails, method="identity").min(axis=0),
        }
    # ArviZ counts a constant as independent draws, but here it means that no chain moved.
    return pd.DataFrame(columns, index=names).where(
        np.repeat(np.ptp(draws, axis=(1, 2))[:, None] > 0, 3, axis=1)
    )


def _normal_scores(draws: Floats) -> Floats:
    """Each parameter's draws replaced by the normal quantiles of their ranks, with ties averaged."""
    flat, size = draws.reshape(len(draws), -1), draws[0].size
    table = ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(flat.shape)
    for values, result in zip(flat, scores, strict=True):
        order = np.argsort(values)
        edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
        result[order] = np.repeat(table[edges[:-1] + edges[1:] - 1], np.diff(edges))
    return scores.reshape(draws.shape)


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
