"""Choosing the rows and columns that a model uses, from the fitted frame and from new data."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools
from bayeslogit.data import cleaning, guesses
from bayeslogit.data.frames import take_column
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed, warn
from bayeslogit.families.family import Family, Outcome
from bayeslogit.families.yes_no import Counted
from bayeslogit.formula.expressions import compared_level
from bayeslogit.formula.formula import Formula
from bayeslogit.model.dropped import RowsUsed, incomplete_rows
from bayeslogit.model.people import read_trials
from bayeslogit.words import counted


def read_data(
    formula: Formula, frame: pd.DataFrame, family: Family, success: object, with_outcome: bool
) -> tuple[pd.DataFrame, Outcome, RowsUsed]:
    """The model's own columns, cleaned, in the complete rows. Without the outcome it is never looked at."""
    for name in formula.removed:
        take_column(frame, name)
    names = [*([formula.outcome] if with_outcome else []), *formula.counts, *formula.predictors]
    raw = {name: take_column(frame, name) for name in names}
    gaps = {name: column.isna().to_numpy() for name, column in raw.items()}
    kept = ~np.any([np.zeros(len(frame), dtype=bool), *gaps.values()], axis=0)
    missing = {name: int(gap.sum()) for name, gap in gaps.items() if gap.any()}
    by_column = ", ".join(f"{name}: {count:,}" for name, count in missing.items())
    if not kept.any():
        cause = f"every row has a missing value ({by_column})" if missing else "the frame is empty"
        raise BayesLogitError(f"No rows are left to fit: {cause}. Check the filters, or drop such columns.")
    _require_weights(formula, gaps)

    outcome = success if isinstance(success, Outcome) else Counted(formula.outcome)
    # Even without its values, an ordered outcome's categories say how many thresholds there are.
    if (with_outcome or family.has_thresholds) and outcome is not success:
        column = raw[formula.outcome] if with_outcome else take_column(frame, formula.outcome)
        outcome = family.find_outcome(column, success, formula.trials is not None)
    roles = _roles(formula)
    columns = {name: column if kept.all() else column[kept] for name, column in raw.items()}
    clean = {name: _clean(columns[name], roles[name]) for name in names if name != formula.outcome}
    if with_outcome:
        clean = {outcome.name: outcome.cleaned(columns[outcome.name])} | clean
    # A copy, so that later edits to the caller's frame can't reach the fit.
    data = pd.DataFrame(
        {name: column.array.copy() for name, column in clean.items()}, index=frame.index[kept], copy=False
    )
    _check_predictors(formula, data, roles, raw)

    if missing:
        warn(f"Dropped {counted((~kept).sum(), 'row')} of {len(kept):,} for missing values ({by_column}).")
        for name in formula.counts:
            cleaning.as_numbers(raw[name])  # dropped people are counted too
    made = [name for name in data.columns if data[name].dtype == "category" and raw[name].dtype != "category"]
    incomplete = incomplete_rows(frame, raw, kept, data, outcome) if missing else pd.DataFrame()
    return data, outcome, RowsUsed(kept, missing, (), made, incomplete).totalled(formula, outcome)


def _require_weights(formula: Formula, gaps: dict[str, Bools]) -> None:
    for name in formula.weights.names() if formula.weights else ():
        lacking = gaps[name] & ~np.any([gap for other, gap in gaps.items() if other != name], axis=0)
        if lacking.any():
            raise BayesLogitError(
                f"The weight {name!r} is missing in {counted(lacking.sum(), 'row')}. Fill it in, or drop "
                "those rows."
            )


def _roles(formula: Formula) -> dict[str, set[str]]:
    """How the formula uses each column: as found, as a number, as levels, as steps or as a group."""
    roles: dict[str, set[str]] = defaultdict(set)
    for node in (*formula.atoms, *formula.offsets, *filter(None, [formula.trials, formula.weights])):
        if node.kind == "name":
            roles[node.value].add("found")
        elif node.is_call("factor", "mo") and node.children[0].kind == "name":
            roles[node.children[0].value].add("levels" if node.value == "factor" else "steps")
        elif node.is_call("group_mean"):
            roles[node.children[0].value].add("found")
            for name in node.children[1].names():
                roles[name].add("group")
        else:
            compared = {level[0] for part in node.walk() if (level := compared_level(part))}
            for name in node.names():
                roles[name].add("compared" if name in compared else "number")
    for group in formula.groups:
        for name in group.factors:
            roles[name].add("group")
    return roles


def _clean(column: pd.Series, roles: set[str]) -> pd.Series:
    is_factor = isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(column)
    if "number" in roles and not is_factor:
        clean = cleaning.as_numbers(column)
    elif roles & {"found", "compared", "number"}:
        clean = cleaning.as_found(column)
    else:
        clean = cleaning.as_steps(column) if "steps" in roles else cleaning.as_factor(column)
    if not isinstance(clean.dtype, pd.CategoricalDtype):
        _require_finite(clean, "data")
    return clean


def _check_predictors(
    formula: Formula, data: pd.DataFrame, roles: dict[str, set[str]], raw: dict[str, pd.Series]
) -> None:
    people = float(read_trials(formula, data).sum()) if not formula.weights else np.inf
    for atom in formula.atoms:
        inner = atom.children[0] if atom.is_call("scale", "s") else atom
        if inner.kind == "name" and not guesses.has_listed_levels(raw[inner.value]):
            cleaning.refuse_identifier(data[inner.value], people)
        for name, value in filter(None, map(compared_level, atom.walk())):
            if isinstance(data[name].dtype, pd.CategoricalDtype):
                Levels.of(data[name]).known_codes(pd.Series([value]), name)
    for name in (name for name, role in roles.items() if "group" in role):
        values = Levels.of(data[name]).values
        if len(values) == 1:
            raise BayesLogitError(f"The group {name!r} has one level, {values[0]!r}. Remove its term.")
        if raw[name].dtype != "category" and guesses.are_measurements(values):
            raise BayesLogitError(
                f"The group {name!r} looks continuous ({listed(values, 3)}). A group is an id or a name. "
                f"For a slope, write + {name}; if these really are ids, make the column categorical."
            )


def _require_finite(column: pd.Series, argument: str) -> None:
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
            _require_finite(column, argument)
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
