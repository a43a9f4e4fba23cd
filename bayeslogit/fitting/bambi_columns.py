"""Which of our columns each of a ``bambi.Model``'s is, found from their values in the same rows."""

from typing import Any

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.model.parts.group import GroupTerm


def common_columns(model: Model, theirs: Any) -> dict[str, list[int]]:
    """For each of bambi's common terms, the places of its columns among our plain ones."""
    component, ours = theirs.parameters["p"], model.predictors.matrix[: len(model.design.columns)]
    terms = {"Intercept": component.intercept_term} if component.intercept_term else {}
    found = {name: _places(name, term.data, ours) for name, term in (terms | component.common_terms).items()}
    wanted = range(model.family.has_thresholds, len(ours))
    if sorted(place for places in found.values() for place in places) != list(wanted):
        raise _differ("the interactions")
    return found


def group_columns(model: Model, theirs: Any) -> dict[str, list[GroupTerm]]:
    """For each of bambi's group terms, ours for each of its columns."""
    found, pairs = {}, list(zip(model.design.groups, model.predictors.groups, strict=True))
    for name, term in theirs.parameters["p"].group_specific_terms.items():
        alike = [pair for pair in pairs if set(pair[0].grouping.factors) == set(term.term.factor.var_names)]
        ours = np.array(
            [np.ones(len(rows.codes)) if rows.values is None else rows.values[0] for _, rows in alike]
        )
        found[name] = [alike[place][0] for place in _places(name, term.predictor, ours)]
    if sum(map(len, found.values())) != len(pairs):
        raise _differ("the group terms")
    return found


def _places(name: str, data: Any, ours: Floats) -> list[int]:
    columns = np.asarray(data, dtype=float).reshape(len(data), -1).T
    ours, probe = ours.reshape(-1, len(data)), np.random.default_rng(0).standard_normal(len(data))
    # One sum tells columns apart, and only the likeliest is then compared in full.
    places = [int(np.abs(ours @ probe - total).argmin()) for total in columns @ probe] if len(ours) else []
    if not places or not np.allclose(ours[places], columns, rtol=1e-7, atol=1e-9):
        raise _differ(repr(name))
    return places


def _differ(what: str) -> BayesLogitError:
    return BayesLogitError(
        f"bambi and bayeslogit make different columns for {what}, so the models would differ. Give each "
        "interaction its main effects, or compute the term as a column first."
    )
