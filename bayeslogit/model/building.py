"""Checking a formula against a frame, to make a model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.data.frames import as_frame, codes_or_numbers
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.choice import as_family
from bayeslogit.families.family import Family
from bayeslogit.formula.constants import setting
from bayeslogit.formula.expressions import Learned
from bayeslogit.formula.formula import parse_formula
from bayeslogit.model.design import build_design
from bayeslogit.model.dropped import RowsUsed
from bayeslogit.model.identifiability import refuse_redundant_columns
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.outcome_column import settled
from bayeslogit.model.people import read_response
from bayeslogit.model.rows import Reading, entries_in, read_data
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.work import one_blas_thread


def build_model(
    formula: str,
    data: object,
    family: object,
    success: object = None,
    with_outcome: bool = True,
    how: Reading | None = None,
    like: RowsUsed | None = None,
) -> Model:
    """Check a formula against a frame. Everything that can be refused without priors is refused here.

    ``success`` may be the whole `Outcome` of an earlier fit, and ``like`` its rows, if these are the same.
    """
    if not isinstance(formula, str):
        raise BayesLogitError(
            f"The formula comes first, as text such as 'y ~ x'; got {type(formula).__name__}."
        )
    frame, chosen, how = as_frame(data), as_family(family), how or Reading()
    parsed = parse_formula(
        formula, [str(n) for n in frame.columns if not isinstance(how.person, str) or n != how.person]
    )
    parsed, chosen = settled(parsed, frame, chosen)
    clean, outcome, rows = read_data(parsed, frame, chosen, success, with_outcome, how)
    if with_outcome:
        read_response(parsed, outcome, clean)
    rows = replace(rows, persons=like.persons) if like else rows
    design = build_design(
        parsed, clean, chosen.thresholds(outcome), how.frozen, entries=entries_in(parsed, clean, rows.persons)
    )
    labelled = [atom for atom in design.atoms if atom.is_a_column and setting(atom.node, "labels")]
    levels = {
        atom.variables[0]: dict(zip(atom.levels.values, atom.suffixes, strict=True)) for atom in labelled
    }
    model = Model(design, chosen, outcome, clean, rows, words=Vocabulary(levels=levels))
    with one_blas_thread():
        refuse_redundant_columns(model.design, model.merged.predictors.matrix)
    _refuse_the_duration(model)
    return model


def _refuse_the_duration(model: Model) -> None:
    """A predictor that rises with each person's last period tells the model when they left."""
    if not (persons := model.rows.persons) or persons.periods is None:
        return
    first, last = persons.ends()
    for name in model.measures:
        values = codes_or_numbers(model.data[name])
        ends = pd.DataFrame({"value": values[last], "last": persons.periods[last]}).drop_duplicates()
        in_order = ends.sort_values(["value", "last"])["last"].to_numpy()
        # A leaver's part of a period counts and a stayer's doesn't, so the order may be out by one.
        follows = ends["value"].nunique() > 4 and np.ptp(in_order) > 3 and np.diff(in_order).min() >= -1
        if follows and np.array_equal(values[first], values[last]):
            raise BayesLogitError(
                f"{name!r} says how long each person stayed, which gives the outcome away. Leave it out: "
                "service so far is the period."
            )


def on_the_same_rows(
    model: Model,
    formula: str,
    family: Family,
    success: object,
    outside: Mapping[str, Any] | None = None,
    frozen: Learned | None = None,
) -> Model:
    """Another model of its rows, and any columns from outside, which remembers all else about them."""
    other = build_model(
        formula,
        model.data_as_given.assign(**(outside or {})),
        family,
        success,
        how=Reading(frozen=frozen),
        like=model.rows,
    )
    rows = replace(model.rows, made_factors=other.rows.made_factors)
    if rows.incomplete is not None:
        rows = replace(rows, incomplete=rows.incomplete.filter(list(other.data.columns)))
    if imputed := rows.imputed and rows.imputed.within(None, other.data.columns):
        imputed = replace(imputed, values=read_new_data(imputed.values, other.data, imputed.values.columns))
    rows = replace(rows, imputed=imputed)
    if rows.incomplete is not None or other.outcome != model.outcome:
        rows = rows.totalled(other.formula, other.outcome)
    return replace(other, rows=rows)
