"""Reading a long frame of draws as groups of rows, whatever filtering or sorting it has been through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Ints, number_rows
from bayeslogit.data.frames import as_frame
from bayeslogit.errors import BayesLogitError, did_you_mean


def checked_frame(draws: Any, values: list[Any], others: list[Any]) -> pd.DataFrame:
    """The frame, if it has the named columns and ``values`` are numbers.

    A ``.row`` may lack all of its values, as one with a missing predictor does, but not just some.
    """
    frame = as_frame(draws, "draws")
    for name in (*values, *others):
        if not isinstance(name, str) or name not in frame.columns:
            raise BayesLogitError(f"draws has no column called {name!r}.{did_you_mean(name, frame.columns)}")
    if frame.columns.has_duplicates or not len(frame) or not values:
        raise BayesLogitError(
            "draws needs at least one row, a column of values, and no repeated column names."
        )
    for name in values:
        if not pd.api.types.is_numeric_dtype(frame[name]) or _is_patchy(frame, name):
            raise BayesLogitError(
                f"Column {name!r} must hold numbers with none missing. Drop or fill those rows."
            )
    return frame


def _is_patchy(frame: pd.DataFrame, name: str) -> bool:
    if not (gaps := frame[name].isna()).any():
        return False
    return ".row" not in frame.columns or bool(frame.loc[~gaps, ".row"].isin(frame.loc[gaps, ".row"]).any())


def comparable(column: pd.Series) -> Any:
    """A column as an array that compares quickly, with missing values equal to each other."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf" and not column.hasnans:
        return column.to_numpy()
    try:
        return pd.factorize(column)[0]
    except TypeError, NotImplementedError:
        return np.arange(len(column))  # lists and the like never count as constant


@dataclass(frozen=True)
class LongGroups:
    """Rows in ``order`` (None if they already are) fall into groups that begin at ``starts``.

    Within a group they run by ``.draw``, and no draw is there twice.
    """

    frame: pd.DataFrame
    order: Ints | None
    starts: Ints

    @classmethod
    def of(cls, frame: pd.DataFrame, by: list[str]) -> LongGroups:
        """Group by some columns, in their sorted order."""
        codes = np.zeros(len(frame), dtype=np.int64)
        for name in by:
            if by == [".row"] and frame[name].dtype == np.int64:
                codes = frame[name].to_numpy()
                break
            ranks, values = pd.factorize(frame[name], sort=True, use_na_sentinel=False)
            codes = pd.factorize(codes * len(values) + ranks, sort=True)[0] if name != by[0] else ranks
        draw = frame[".draw"].to_numpy() if ".draw" in frame.columns else np.arange(len(frame))
        steps, order = np.diff(codes), None
        if (steps < 0).any() or ((steps == 0) & (draw[1:] <= draw[:-1])).any():
            order = np.lexsort((draw, codes))
            steps, draw = np.diff(codes[order]), draw[order]
            if ((steps == 0) & (draw[1:] == draw[:-1])).any():
                raise BayesLogitError(
                    "A .draw occurs more than once in a group, so rows would be pooled and the interval "
                    "would be wrong. Name the columns that tell them apart in by=, or use "
                    "average_epred_draws to average over people within each draw."
                )
        return cls(frame, order, np.concatenate([[0], np.flatnonzero(steps) + 1]))

    @property
    def sizes(self) -> Ints:
        """The rows in each group."""
        return np.diff(self.starts, append=len(self.frame))

    def ordered(self, values: Any) -> Any:
        """An array with the groups together."""
        return values if self.order is None else values[self.order]

    def heads(self, skipping: list[str]) -> pd.DataFrame:
        """One row for each group, in the columns that are constant within every group."""
        ends = np.concatenate([self.starts, self.starts + self.sizes - 1])
        glance = self.frame.iloc[ends if self.order is None else self.order[ends]]
        constant = []
        for name in self.frame.columns:
            # A glance at two rows of each group rules out most columns without reading them.
            if name not in skipping and np.array_equal(*np.split(comparable(glance[name]), 2)):
                values = self.ordered(comparable(self.frame[name]))
                changes = values[1:] != values[:-1]
                changes[self.starts[1:] - 1] = False
                if not changes.any():
                    constant.append(name)
        return glance.iloc[: len(self.starts)][constant].reset_index(drop=True)


def combinations(frame: pd.DataFrame, names: list[str]) -> tuple[Ints, Ints]:
    """Number the combinations of some columns. Returns the numbers and each one's first row."""
    return number_rows((comparable(frame[name]) for name in names), len(frame))
