"""Which rows of the given frame a model uses, and what is known of the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Ints
from bayeslogit.data import cleaning
from bayeslogit.data.frames import are_empty, as_series, named_columns
from bayeslogit.data.levels import Levels, distinct, key_of, plain_value
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Outcome, Response
from bayeslogit.families.yes_no import Counted
from bayeslogit.formula.formula import Formula
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.people import read_response
from bayeslogit.model.persons import Persons


@dataclass(frozen=True)
class RowsUsed:
    """``incomplete`` has the model's columns in the dropped rows, apart from rows that were wholly empty.

    It is None in a fit from file format 1, which kept only ``lost``: their people in each category.
    ``person`` is what the user said of them: a column's name, False, or nothing.
    """

    kept: Bools
    missing: dict[str, int]
    lost: Sequence[float]
    made_factors: Sequence[str] = ()  # columns that became categorical only because of the formula
    incomplete: pd.DataFrame | None = None
    person: str | bool | None = None
    persons: Persons | None = None
    imputed: Imputed | None = None

    @property
    def dropped(self) -> int:
        """How many rows were dropped."""
        return int((~self.kept).sum())

    def align(self, values: Any, argument: str) -> pd.Series:
        """A column from outside the model, matched by position, without the dropped rows."""
        column = as_series(values, argument)
        if len(column) != len(self.kept):
            raise BayesLogitError(
                f"{argument} has {len(column):,} values, but the frame given to brm had {len(self.kept):,} "
                "rows. Pass a column of that frame; rows that the fit dropped are dropped from it too."
            )
        return cleaning.without_blanks(column.iloc[self.kept].reset_index(drop=True))

    def with_known_outcome(self, formula: Formula, outcome: Outcome) -> tuple[pd.DataFrame, Response]:
        """The dropped rows whose outcome is known, and those outcomes."""
        needed = [outcome.name, *formula.counts]
        if self.incomplete is None or outcome.name not in self.incomplete:
            return pd.DataFrame(), Response(np.empty((0, len(outcome.categories))), np.empty(0))
        rows = self.incomplete.dropna(subset=needed)
        response = read_response(formula, outcome, rows)
        # A survey's rows are counted here, not weighed.
        return rows, replace(response, weights=np.sign(response.weights)) if formula.is_survey else response

    def totalled(self, formula: Formula, outcome: Outcome) -> RowsUsed:
        """With the dropped rows' outcomes counted."""
        return replace(self, lost=self.with_known_outcome(formula, outcome)[1].tallies.sum(axis=0).tolist())


def dropped_rows(frame: pd.DataFrame, raw: Mapping[str, pd.Series], kept: Bools) -> Ints:
    """Where the dropped rows are, apart from those that are wholly empty."""
    rows = np.flatnonzero(~kept)
    empty = np.all([column.iloc[rows].isna() for column in raw.values()], axis=0)
    if empty.any():
        empty[empty] = are_empty(frame.iloc[rows[empty]])
    return rows[~empty]


def incomplete_rows(
    raw: Mapping[str, pd.Series], rows: Ints, data: pd.DataFrame, outcome: Outcome
) -> pd.DataFrame:
    """The dropped rows, in the kinds of column that ``data`` has. A value that can't be read is missing."""
    columns: dict[str, pd.Series | pd.Categorical] = {}
    for name, fitted in named_columns(data).items():
        column = raw[name].iloc[rows].reset_index(drop=True)
        if name == outcome.name and not isinstance(outcome, Counted):
            columns[name] = _as_levels(column, Levels(()))
        elif isinstance(fitted.dtype, pd.CategoricalDtype):
            columns[name] = _as_levels(column, Levels.of(fitted))
        else:
            columns[name] = cleaning.numbers_or_missing(raw[name]).iloc[rows].reset_index(drop=True)
    return pd.DataFrame(columns)


def _as_levels(column: pd.Series, levels: Levels) -> pd.Categorical:
    """A level that only dropped rows have comes after the known ones."""
    codes, values = distinct(column)
    used = [values[code] for code in np.unique(codes[codes >= 0])]
    extra = {key_of(value): plain_value(value) for value in used[::-1] if levels.position(value) < 0}
    everything = Levels((*levels.values, *list(extra.values())[::-1]))
    return everything.categorical(everything.codes(column))
