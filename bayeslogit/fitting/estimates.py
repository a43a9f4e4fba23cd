"""Summaries of draws, in brms's columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, finite_number, proportion
from bayeslogit.arrays import Floats, sorted_quantiles
from bayeslogit.errors import BayesLogitError

_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Estimates:
    """A mean and an SD, or if ``robust`` a median and a scaled median distance from it; then quantiles."""

    probs: tuple[float, ...]
    robust: bool = False

    @classmethod
    def of(cls, width: float, probs: Any = None, robust: bool = False) -> Estimates:
        """From a function's arguments. ``probs`` takes the place of ``width``."""
        width = proportion("width", width)
        given = [finite_number("probs", level) for level in as_list(probs)]
        if not all(0 <= level <= 1 for level in given):
            raise BayesLogitError(f"probs are proportions, such as (0.055, 0.945), not {probs!r}.")
        return cls(tuple(given) or ((1 - width) / 2, (1 + width) / 2), bool(robust))

    @property
    def columns(self) -> list[str]:
        """Their names."""
        return ["Estimate", "Est.Error", *(f"Q{100 * level:g}" for level in self.probs)]

    def __call__(self, draws: Floats) -> Floats:
        """Those numbers, in place of the last axis."""
        ends = sorted_quantiles(np.sort(draws, axis=-1), list(self.probs))
        if self.robust:
            centre = np.median(draws, axis=-1, keepdims=True)
            error = _MAD_TO_SD * np.median(np.abs(draws - centre), axis=-1)
        else:
            centred = draws - (centre := draws.mean(axis=-1, dtype=float, keepdims=True))
            error = np.sqrt(np.vecdot(centred, centred) / max(draws.shape[-1] - 1, 1))
        return np.concatenate([centre, error[..., None], ends], axis=-1)

    def table(self, draws: Floats, index: Any, summary: bool = True) -> pd.DataFrame:
        """A row for each row of draws; or without ``summary``, those draws as columns."""
        return (
            pd.DataFrame(self(draws), index, self.columns)
            if summary
            else pd.DataFrame(draws.T, columns=index, copy=True)
        )
