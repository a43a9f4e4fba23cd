"""Bringing the record in an older file up to the current format. docs/files.md says what each lacks."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit.model.centring import at_means
from bayeslogit.model.model import Model
from bayeslogit.model.rows import persons_in


def upgrade_record(record: dict[str, Any], version: int) -> None:
    """Change, in place, what is needed to build the model."""
    if version < 3:
        outcome, rows = record["outcome"], record["rows"]
        is_count = outcome["success"] is None
        record["outcome"] = (
            {"kind": "counted", "name": outcome["name"]} if is_count else {"kind": "two values", **outcome}
        )
        rows["lost"] = [rows.pop("dropped_others"), rows.pop("dropped_events")]
        rows.setdefault("incomplete", None)
        record["event"] = None
        record["settings"] |= {"missing": "drop", "imputations": 20}


def upgrade_model(model: Model, version: int) -> Model:
    """With whatever people the saved index and columns still show."""
    if version >= 3:
        return model
    persons, incomplete = persons_in(model.formula, model.data, None, model.outcome), model.rows.incomplete
    if persons:
        lost = 0 if incomplete is None else len(incomplete)
        persons = replace(persons, dropped=persons.codes.max() + 1 + np.arange(lost))
    return replace(model, rows=replace(model.rows, persons=persons))


def upgrade_priors(record: dict[str, Any], version: int, model: Model) -> None:
    """Change, in place, the priors, which were once listed in order and not by name."""
    if version < 3:
        columns, priors = model.design.columns, record["priors"]
        for saved in priors:
            saved["includes"] = [(columns[place].name, share) for place, share in saved.get("includes", ())]
        if version == 1 and model.formula.centred:
            # Only the intercept's prior was centred, on the mean of rows rather than of people.
            priors[0]["includes"] = at_means(
                model.design, model.predictors.matrix[: len(columns)].mean(axis=1)
            )
        record["priors"] = {target.name: saved for target, saved in zip(model.targets, priors, strict=True)}
