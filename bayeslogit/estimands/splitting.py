"""Splitting people into the subgroups that ``by`` names."""

from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list
from bayeslogit.arrays import Bools, Ints, number_rows
from bayeslogit.data.cleaning import as_factor, without_blanks
from bayeslogit.data.frames import as_series, named_columns, take_column
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, did_you_mean
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data, require_complete
from bayeslogit.predictions.rows import Rows

SUBGROUP = ".subgroup"


def split(
    model: Model, by: Any, newdata: pd.DataFrame | None, argument: str = "by", found: Rows | None = None
) -> tuple[pd.DataFrame, Ints]:
    """The sorted subgroups and each row's.

    ``by`` is a name, a Series from outside the model, or a list of them. With the rows as they were
    ``found``, blank ones are put in the first subgroup, and make none of their own.
    """
    size = len(model.data if newdata is None else newdata)
    table = pd.DataFrame(_by_columns(model, by, newdata, argument, found), index=range(size))
    return _numbered(table, np.ones(size, dtype=bool) if found is None else ~found.blank)


def _is_column(by: Any, rows: int, model: Model) -> bool:
    return hasattr(by, "dtype") or (
        isinstance(by, list) and len(by) > 8 and len(by) in (rows, len(model.rows.kept))
    )


def _by_columns(
    model: Model, by: Any, newdata: pd.DataFrame | None, argument: str, found: Rows | None
) -> dict[str, pd.Series]:
    frame, columns = model.data if newdata is None else newdata, {}
    for item in [by] if _is_column(by, len(frame), model) else as_list(by):
        if not isinstance(item, str):
            column = (
                model.rows.align(item, argument)
                if newdata is None
                else without_blanks(as_series(item, argument))
            )
            if len(column) != len(frame):
                raise BayesLogitError(
                    f"{argument} has {len(column):,} values, but newdata has {len(frame):,} rows."
                )
        elif newdata is None and item not in frame.columns:
            raise BayesLogitError(
                f"The fit holds only the model's own columns, and {item!r} is not "
                f"one.{did_you_mean(item, frame.columns)} Pass the column itself, as in "
                f"{argument}=data[{item!r}]."
            )
        elif found and item in found.frame:
            column = found.frame[item]
        else:
            column = take_column(frame, item, "newdata")
        name = str(column.name) if column.name not in (None, "") else "group"
        if name in columns:
            raise BayesLogitError(f"{argument} has two columns called {name!r}. Rename one.")
        column = column.rename(name).reset_index(drop=True)
        if found and column.hasnans and not column[~found.blank].hasnans:
            column = column.ffill().bfill()
        if isinstance(item, str) and model.levels_of(item):
            columns[name] = read_new_data(column.to_frame(), model.data, [name])[name]
        else:
            columns[name] = as_factor(require_complete(column, argument))
    return columns


def _numbered(table: pd.DataFrame, present: Bools) -> tuple[pd.DataFrame, Ints]:
    table, codes = table[present], np.zeros(len(present), dtype=np.intp)
    columns = [column.cat.codes.to_numpy() for column in named_columns(table).values()]
    numbers, first = number_rows(columns, len(table))
    order = np.lexsort([column[first] for column in columns][::-1]) if columns else np.arange(1)
    codes[present] = np.argsort(order)[numbers]
    return table.iloc[first[order]].reset_index(drop=True), codes


def subgroups_of(
    model: Model, by: Any, newdata: pd.DataFrame | None, found: Rows, present: Bools
) -> tuple[pd.DataFrame, Ints, Imputed | None]:
    """Those that have anybody, each row's, and the imputed values with each version's subgroup."""
    imputed, columns = found.imputed, _by_columns(model, by, newdata, "by", found)
    table = pd.DataFrame(columns, index=range(len(present)))
    named = names_in(by, len(present), model)
    if not (imputed and (moving := [name for name in imputed.missing.columns if name in named])):
        subgroups, codes = _numbered(table, present)
        return subgroups, codes, imputed
    versions = table.iloc[np.tile(imputed.rows, imputed.count)].reset_index(drop=True)
    for name in moving:
        levels = Levels.of(table[name])
        versions[name] = levels.categorical(levels.codes(imputed.values[name]))
    # Somebody whose subgroup is imputed moves between those that exist, or else stays put.
    subgroups, codes = _numbered(table, present)
    theirs = pd.MultiIndex.from_frame(subgroups).get_indexer(pd.MultiIndex.from_frame(versions))
    theirs = np.where(theirs < 0, np.tile(codes[imputed.rows], imputed.count), theirs)
    missing = imputed.missing.assign(**{SUBGROUP: imputed.missing[moving].any(axis=1)})
    return subgroups, codes, Imputed(imputed.rows, missing, imputed.values.assign(**{SUBGROUP: theirs}))


def names_in(by: Any, rows: int, model: Model) -> list[str]:
    """The columns that ``by`` gives by name."""
    return [] if _is_column(by, rows, model) else [item for item in as_list(by) if isinstance(item, str)]
