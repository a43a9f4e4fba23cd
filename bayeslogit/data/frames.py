"""Taking columns from the user's frame, and the helpers that make columns and grids."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import as_list
from bayeslogit.arrays import Bools, Floats
from bayeslogit.data.cleaning import as_factor, as_numbers, without_blanks
from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.errors import BayesLogitError, did_you_mean, listed


def _is_polars(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] == "polars"


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """A pandas frame from a pandas or polars frame, or from a dict of columns."""
    if isinstance(data, pd.DataFrame):
        if isinstance(data.columns, pd.MultiIndex):
            raise BayesLogitError(
                f"{argument} has several header rows. Give each column one name, as with "
                "data.columns = ['_'.join(names) for names in data.columns]."
            )
        return data
    if _is_polars(data) and hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: as_series(column) for column in data.get_columns()})
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data, index=None if any(map(np.ndim, data.values())) else [0])
        except ValueError as error:
            raise BayesLogitError(f"{argument} doesn't make a table: {error}.") from None
    raise BayesLogitError(
        f"{argument} must be a pandas or polars DataFrame, not {type(data).__name__}. Check the order "
        "of the arguments, and collect() a lazy frame."
    )


def as_series(values: Any, argument: str = "x") -> pd.Series:
    """A pandas Series from any one-dimensional column."""
    if _is_polars(values) and hasattr(values, "dtype"):
        if "Int128" in str(values.dtype):  # Arrow has no such type
            return pd.Series(values.to_list(), name=values.name)
        # Only an Enum has a chosen order. A polars Categorical is text in order of arrival.
        values = values.cast(str) if str(values.dtype).startswith("Categorical") else values
        exact = values.dtype.is_integer() and values.null_count() > 0
        return values.to_pandas(use_pyarrow_extension_array=exact)
    if isinstance(values, range):
        return pd.Series(values)
    if isinstance(values, str | Mapping) or np.ndim(values) != 1:
        raise BayesLogitError(f"{argument} must be one column of values, not {type(values).__name__}.")
    return values if isinstance(values, pd.Series) else pd.Series(values)


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns of one of our own frames, whose names are text."""
    return {name: frame[name] for name in frame.columns}


def codes_or_numbers(column: pd.Series) -> Floats:
    """A cleaned column as floats: a factor's codes, or its numbers."""
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    return np.asarray(column.cat.codes if is_factor else column, dtype=float)


def column_like(values: Floats, like: pd.Series) -> Any:
    """The reverse of `codes_or_numbers`, as an array of the kind that ``like`` is."""
    if isinstance(like.dtype, pd.CategoricalDtype):
        return pd.Categorical.from_codes(values.astype(int), dtype=like.dtype)
    return values.astype(like.to_numpy().dtype)


def find_column(frame: pd.DataFrame, name: str) -> list[int]:
    """Where a column stands. Stray spaces in a header don't hide it."""
    headers = frame.columns.tolist()
    return [index for index, header in enumerate(headers) if str(header) == name] or [
        index for index, header in enumerate(headers) if plain_value(str(header)) == plain_value(name)
    ]


def take_column(frame: pd.DataFrame, name: str, argument: str = "data") -> pd.Series:
    """One column by position, with blank text made missing."""
    found = find_column(frame, name)
    if len(found) > 1:
        raise BayesLogitError(f"{argument} has {len(found)} columns called {name!r}. Rename or drop one.")
    if not found:
        hint = did_you_mean(name, frame.columns) or f" Its columns are {listed(frame.columns, 12)}."
        if name in frame.index.names:
            hint = " It is in the index: call reset_index() first."
        raise BayesLogitError(f"{argument} has no column called {name!r}.{_misread(frame, name) or hint}")
    return without_blanks(frame.iloc[:, found[0]].reset_index(drop=True).rename(name))


def _misread(frame: pd.DataFrame, name: str) -> str:
    """How a file was read wrongly, if that is why a column is missing."""
    headers = [str(header) for header in frame.columns]
    for header, mark in itertools.product(headers[:3], ";\t|,"):
        if name in [plain_value(part.strip('"')) for part in header.split(mark)]:
            return (
                f" Its columns ran together, as {header[:60]!r}: the file's separator is {mark!r}. Read it "
                f"with pd.read_csv(..., sep={mark!r})."
            )
    if any(re.match(r"Unnamed: \d|__UNNAMED__|_duplicated_", header) for header in headers):
        for place, cells in enumerate(frame.head(30).itertuples(index=False), 1):
            if name in map(plain_value, cells):
                return f" Its header row is further down, under a title. Read the file with header={place}."
    return ""


def are_empty(rows: pd.DataFrame) -> Bools:
    """Which rows have nothing in any cell."""
    cells = rows.astype(object)
    blank = cells.isna() | cells.map(lambda value: isinstance(value, str) and not value.strip())
    return blank.all(axis=1).to_numpy()


def scale(x: Any) -> pd.Series:
    """Subtract the mean and divide by the sample standard deviation, skipping missing values.

    Prefer ``scale(x)`` inside the formula, which remembers both for new data.

    >>> bl.scale([1, 2, 3]).tolist()
    [-1.0, 0.0, 1.0]
    """
    column = as_numbers(without_blanks(as_series(x))).astype(float)
    if not 0 < column.std() < np.inf:
        raise BayesLogitError("scale() needs finite values that are not all the same.")
    return (column - column.mean()) / column.std()


def factor(x: Any, levels: Iterable[Any] | None = None, ordered: bool = False) -> pd.Series:
    """Make a categorical column, whose first level is the reference.

    Without ``levels``, numbers sort by size and text by letter, ignoring case. A value that is not among
    the given ``levels`` is an error, and those are kept apart even if they differ only in case.

    >>> bl.factor([4.0, 2.0, 4.0]).cat.categories.tolist()
    [2, 4]
    """
    column = without_blanks(as_series(x))
    if levels is None:
        result = as_factor(column)
        return result.cat.as_ordered() if ordered else result
    chosen = Levels(tuple(map(plain_value, as_list(levels))), ordered)
    if len(set(chosen.labels)) < len(chosen):
        raise BayesLogitError(f"levels names a level twice: {listed(chosen.values)}.")
    codes = chosen.codes(column)
    if len(strays := column[(codes < 0) & column.notna().to_numpy()].unique()):
        raise BayesLogitError(f"levels leaves out {listed(strays)}. Add them, or drop those rows first.")
    return pd.Series(chosen.categorical(codes), index=column.index, name=column.name)


def expand_grid(**columns: object) -> pd.DataFrame:
    """Every combination of the given values, with the last column changing fastest.

    >>> bl.expand_grid(rating=[3, 4], tier=["a", "b"]).shape
    (4, 2)
    """
    choices = {name: _choices(values, name) for name, values in columns.items()}
    shape = [len(values) for values in choices.values()]
    if not 0 < (size := math.prod(shape)) <= limits.GRID_ROWS:
        rows = f"over {limits.GRID_ROWS:,}" if size else "no"
        raise BayesLogitError(f"The grid would have {rows} rows; it can have 1 to {limits.GRID_ROWS:,}.")
    series = {
        name: as_series(values) if hasattr(values, "dtype") else pd.Series(values)
        for name, values in choices.items()
    }
    positions = np.unravel_index(np.arange(size), shape) if shape else ()
    taken = zip(series.items(), positions, strict=True)
    return pd.DataFrame({name: values.array.take(rows) for (name, values), rows in taken}, index=range(size))


def _choices(values: Any, name: str) -> Any:
    """One column of a grid, read no further than is needed to refuse it."""
    if isinstance(values, range):
        return values[: limits.GRID_ROWS + 1]
    if hasattr(values, "dtype") and np.ndim(values):
        return as_series(values, name)
    return as_list(itertools.islice(values, limits.GRID_ROWS + 1) if isinstance(values, Iterator) else values)
