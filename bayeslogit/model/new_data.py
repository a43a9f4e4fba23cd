"""Reading new data as the kinds of column that a model was fitted to."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslogit.data import cleaning
from bayeslogit.data.frames import take_column
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError
from bayeslogit.words import counted


def require_finite_column(column: pd.Series, argument: str) -> None:
    if column.dtype.kind == "f" and (infinite := np.isinf(column.to_numpy())).any():
        raise BayesLogitError(
            f"In {argument}, column {column.name!r} is infinite in {counted(infinite.sum(), 'row')}. "
            "Correct or drop them."
        )


def require_complete(column: pd.Series, argument: str) -> pd.Series:
    """The column, if nothing in it is missing."""
    if column.hasnans:
        raise BayesLogitError(
            f"In {argument}, column {column.name!r} is missing in {counted(column.isna().sum(), 'row')}. "
            "Fill them in or drop them."
        )
    return column


def read_new_data(
    frame: pd.DataFrame, fitted: pd.DataFrame, names: Iterable[str], argument: str = "newdata"
) -> pd.DataFrame:
    """Columns of new data, as the kind that each was in the fitted data. None may be missing."""
    if not len(frame):
        raise BayesLogitError(f"{argument} has no rows. Check the filter that made it.")
    columns = {}
    for name in names:
        column = require_complete(take_column(frame, name, argument), argument)
        if isinstance(fitted[name].dtype, pd.CategoricalDtype):
            column = _as_levels(column, Levels.of(fitted[name]))
        else:
            column = cleaning.as_numbers(column)
            require_finite_column(column, argument)
        columns[name] = column.array
    return pd.DataFrame(columns, index=frame.index, copy=False)


def _as_levels(column: pd.Series, levels: Levels) -> pd.Series:
    codes = levels.codes(column)
    if (new := codes < 0).any():
        # Whether a new level is allowed depends on the term, so it is kept, after the known ones.
        extra = cleaning.as_factor(column[new].astype(object))
        codes = codes.copy()
        codes[new] = len(levels) + extra.cat.codes.to_numpy().astype(int)
        levels = Levels(levels.values + Levels.of(extra).values, levels.ordered)
    return pd.Series(levels.categorical(codes))
