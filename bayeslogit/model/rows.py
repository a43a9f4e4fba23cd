"""Choosing the rows and columns that a model uses."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, number_rows
from bayeslogit.data import cleaning, guesses
from bayeslogit.data.frames import codes_or_numbers, take_column
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed, warn
from bayeslogit.families.family import Family, Outcome
from bayeslogit.families.yes_no import Counted, TwoValues
from bayeslogit.formula.expressions import Learned, asks_for_a_level
from bayeslogit.formula.formula import Formula
from bayeslogit.model.dropped import RowsUsed, dropped_rows, incomplete_rows
from bayeslogit.model.finding_persons import find_persons, require_persons
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.new_data import require_finite_column
from bayeslogit.model.outcome_column import find_outcome, with_computed_outcome
from bayeslogit.model.people import once_each, read_people, read_trials
from bayeslogit.model.persons import Persons
from bayeslogit.words import counted

_FEWEST_TO_IMPUTE_FROM = 10


class Reading(NamedTuple):
    """`brm`'s arguments about the rows, and the scales that an earlier fit has ``frozen``."""

    person: Any = False
    impute: bool = False
    frozen: Learned | None = None


def read_data(
    formula: Formula, frame: pd.DataFrame, family: Family, success: object, with_outcome: bool, how: Reading
) -> tuple[pd.DataFrame, Outcome, RowsUsed]:
    """The model's own columns, cleaned, in the rows used. Without the outcome it is never looked at.

    Gaps that are to be imputed hold stand-ins for now.
    """
    if with_outcome or family.has_thresholds:
        frame = with_computed_outcome(frame, formula, is_fitting=True)
    for name in formula.removed:
        take_column(frame, name)
    names = [*([formula.outcome] if with_outcome else []), *formula.counts, *formula.predictors]
    raw, roles = {name: take_column(frame, name) for name in names}, _roles(formula)
    gaps = {name: column.isna().to_numpy() for name, column in raw.items()}
    if len(frame) and (absent := [name for name, gap in gaps.items() if gap.all()]):
        raise BayesLogitError(
            f"No rows are left to fit: {listed(absent)} is missing in every row. Check the export, or leave "
            "it out of the formula."
        )
    # Nothing in a row says whose team it is in, or for how long it was watched.
    needed = {
        formula.outcome,
        *formula.counts,
        *formula.exposures,
        *(n for n in roles if "group" in roles[n]),
    }
    to_fill = {name: gaps.pop(name) for name in list(gaps) if how.impute and name not in needed}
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
        outcome = find_outcome(formula, column, family, success)
    columns = {name: column if kept.all() else column[kept] for name, column in raw.items()}
    clean = {
        name: _filled(columns[name], roles[name])
        for name in names
        if not with_outcome or name != formula.outcome
    }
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
    dropped = dropped_rows(frame, raw, kept) if missing else np.arange(0)
    incomplete = incomplete_rows(raw, dropped, data, outcome) if missing else pd.DataFrame()
    persons = persons_in(formula, frame, how.person, outcome) if with_outcome else None
    imputed = Imputed.of(pd.DataFrame({name: gap[kept] for name, gap in to_fill.items()}), [data])
    person = how.person if isinstance(how.person, str | bool) else None
    rows = RowsUsed(
        kept, missing, (), made, incomplete, person, persons and persons.used(kept, dropped), imputed
    )
    return data, outcome, rows.totalled(formula, outcome)


def persons_in(formula: Formula, frame: pd.DataFrame, person: Any, outcome: Outcome) -> Persons | None:
    """Which rows of a frame are one person's, given `brm`'s ``person``."""
    ended = None
    if isinstance(outcome, TwoValues) and person is not False:
        ended = outcome.successes(take_column(frame, outcome.name))
    persons = find_persons(frame, person, formula, ended)
    if ended is not None and not (persons or formula.has_counts):
        require_persons(frame, ended)
    return persons


def _filled(column: pd.Series, roles: set[str]) -> pd.Series:
    """The cleaned column, with an even spread of its own values in any gaps."""
    if not (gaps := column.isna().to_numpy()).any():
        return _clean(column, roles)
    if (known := int((~gaps).sum())) < _FEWEST_TO_IMPUTE_FROM:
        raise BayesLogitError(
            f"Column {column.name!r} has {counted(known, 'value')} in the rows used, too few to impute the "
            "rest from. Leave it out of the formula."
        )
    clean, places = _clean(column[~gaps], roles), np.cumsum(~gaps) - 1
    spread = (np.random.default_rng(0).permutation(int(gaps.sum())) + 0.5) * known / gaps.sum()
    places[gaps] = np.argsort(codes_or_numbers(clean), kind="stable")[spread.astype(int)]
    return clean.iloc[places]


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
            compared = {level[0] for part in node.walk() if (level := asks_for_a_level(part))}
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
        require_finite_column(clean, "data")
    return clean


def _check_predictors(
    formula: Formula, data: pd.DataFrame, roles: dict[str, set[str]], raw: dict[str, pd.Series]
) -> None:
    people = np.inf if formula.weights and not formula.is_survey else float(read_trials(formula, data).sum())
    for atom in formula.atoms:
        inner = atom.children[0] if atom.is_call("scale", "s") else atom
        if inner.kind == "name" and not guesses.has_listed_levels(raw[inner.value]):
            cleaning.refuse_identifier(data[inner.value], people)
        for name, values in filter(None, map(asks_for_a_level, atom.walk())):
            if isinstance(data[name].dtype, pd.CategoricalDtype):
                Levels.of(data[name]).known_codes(pd.Series(values), name)
    for name in (name for name, role in roles.items() if "group" in role):
        values = list(Levels.of(data[name]).values)
        if len(values) == 1:
            raise BayesLogitError(f"The group {name!r} has one level, {values[0]!r}. Remove its term.")
        if raw[name].dtype != "category" and guesses.are_measurements(values):
            raise BayesLogitError(
                f"The group {name!r} looks continuous ({listed(values, 3)}). A group is an id or a name. "
                f"For a slope, write + {name}; if these really are ids, make the column categorical."
            )


def entries_in(formula: Formula, data: pd.DataFrame, persons: Persons | None) -> Floats:
    """Each row's people. Stayers have more periods than leavers, so only the first in each group counts."""
    people = read_people(formula, data)
    if not (persons and persons.clock):
        return people
    groups = [data[name] for name, roles in _roles(formula).items() if "group" in roles]
    return once_each(people, persons.codes, number_rows(groups, len(data))[0])
