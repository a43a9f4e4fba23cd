"""Several guesses at each missing value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Ints
from bayeslogit.data.frames import codes_or_numbers, column_like


@dataclass(frozen=True, eq=False)
class Imputed:
    """``missing`` marks the unknown cells of some ``rows``, and ``values`` has those rows in each version.

    Iteration t of every chain goes with version t, counting round.
    """

    rows: Ints
    missing: pd.DataFrame
    values: pd.DataFrame

    @classmethod
    def of(cls, missing: pd.DataFrame, versions: list[pd.DataFrame]) -> Imputed | None:
        """From whole frames. None if nothing is missing."""
        missing = missing.loc[:, missing.any()]
        if not len(rows := np.flatnonzero(missing.any(axis=1))):
            return None
        values = pd.concat([frame[missing.columns].iloc[rows] for frame in versions], ignore_index=True)
        return cls(rows, missing.iloc[rows].reset_index(drop=True), values)

    @property
    def count(self) -> int:
        """How many versions there are."""
        return len(self.values) // len(self.rows)

    def unknown(self, name: str, size: int) -> Bools:
        """Which of all rows lack a column's value."""
        result = np.zeros(size, dtype=bool)
        result[self.rows] = self.missing.get(name, False)
        return result

    def into(self, frame: pd.DataFrame, version: int) -> pd.DataFrame:
        """The frame with one version in its gaps."""
        result, own = frame.copy(deep=False), self.values.iloc[version * len(self.rows) :][: len(self.rows)]
        for name in own.columns.intersection(frame.columns):
            values = codes_or_numbers(frame[name]).copy()
            values[self.rows] = codes_or_numbers(own[name])
            result[name] = column_like(values, own[name])
        return result

    def stacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame's incomplete rows, version after version."""
        result = frame.iloc[np.tile(self.rows, self.count)].reset_index(drop=True)
        for name in self.values.columns.intersection(frame.columns):
            result[name] = self.values[name]
        return result

    def within(self, chosen: Ints | None, names: pd.Index) -> Imputed | None:
        """For a frame of the ``chosen`` rows, or all, and these columns. None if it has no gap."""
        missing = self.missing[self.missing.columns.intersection(names)]
        places = (
            np.arange(len(self.rows)) if chosen is None else pd.Index(self.rows).get_indexer(pd.Index(chosen))
        )
        rows = np.flatnonzero((places >= 0) & missing.any(axis=1).to_numpy()[places])
        if not len(rows):
            return None
        repeated = (np.arange(self.count)[:, None] * len(self.rows) + places[rows]).ravel()
        return Imputed(
            self.rows[rows] if chosen is None else rows,
            missing.iloc[places[rows]].reset_index(drop=True),
            self.values[missing.columns].iloc[repeated].reset_index(drop=True),
        )
