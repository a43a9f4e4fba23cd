"""Which group effects a prediction uses, and effects for groups that the fit never saw."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats, number_rows
from bayeslogit.data.levels import key_of
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.formula import parse_formula
from bayeslogit.model.design import Design
from bayeslogit.model.linear import GroupRows
from bayeslogit.model.parts.group import GroupTerm
from bayeslogit.model.parts.part import Draws
from bayeslogit.model.reporting import scaled_effects


class ChosenTerm(NamedTuple):
    """Some or all ``columns`` of a ``whole`` group term, as a ``term`` of their own."""

    whole: GroupTerm
    columns: list[int]
    term: GroupTerm


def choose_terms(design: Design, re_formula: str | None) -> list[ChosenTerm]:
    """All terms for None, none for ``"NA"``, or those that a formula such as ``"~ (1 | g)"`` names."""
    if re_formula is None:
        return [ChosenTerm(term, list(range(len(term.varying))), term) for term in design.groups]
    if not isinstance(re_formula, str):
        raise BayesLogitError(f"re_formula is None, 'NA' or text such as '~ (1 | g)', not {re_formula!r}.")
    text = re_formula.strip().removeprefix("~").strip()
    if text.upper() in ("NA", "0"):
        return []
    partial = parse_formula(f"` ` ~ {text}")
    if partial.common_terms or partial.offsets:
        raise BayesLogitError(f"re_formula holds only group terms, as in '~ (1 | g)'; got {re_formula!r}.")
    wanted = {
        (frozenset(group.factors), frozenset(term))
        for group in partial.groups
        for term in (*([()] if group.intercept else []), *group.terms)
    }
    chosen, found = [], set()
    for term in design.groups:
        keys = [
            (frozenset(term.grouping.factors), frozenset(design.atoms[atom].node for atom, _ in c.product))
            for c in term.varying
        ]
        found.update(keys)
        if columns := [index for index, key in enumerate(keys) if key in wanted]:
            chosen.append(
                ChosenTerm(term, columns, replace(term, varying=tuple(term.varying[i] for i in columns)))
            )
    if wanted - found:
        raise BayesLogitError(
            f"re_formula={re_formula!r} names an effect that the model lacks. Its groups are "
            f"{listed(design.groupings) or 'none'}; see the formula {design.formula.text!r}."
        )
    return chosen


def with_new_groups(
    design: Design,
    draws: Draws,
    chosen: ChosenTerm,
    frame: pd.DataFrame,
    method: str | None,
    generator: Callable[[str], np.random.Generator],
) -> tuple[GroupRows, Floats]:
    """A term's rows and effects. Each new group gets draws of its own, unless ``method`` is None."""
    grouping, rows = chosen.term.grouping, design.group_rows(chosen.term, frame)
    effects = draws.effects[chosen.whole.name]
    if len(chosen.columns) < len(effects):
        effects = effects[chosen.columns]
    if not (is_new := rows.codes < 0).any():
        return rows, effects
    unseen = frame.loc[is_new, list(grouping.factors)]
    numbers, first = number_rows((unseen[name] for name in grouping.factors), len(unseen))
    members = list(unseen.iloc[first].itertuples(index=False, name=None))
    if method is None:
        raise grouping.unseen_error(unseen)
    if len(members) * effects[:, 0].size > limits.ARRAY_CELLS:
        raise BayesLogitError(
            f"{len(members):,} new groups need too much memory. Predict in parts, or set ndraws=."
        )

    sds, correlations = chosen.whole.spreads(draws)
    known, places = np.unique(rows.codes[~is_new], return_inverse=True)
    result = np.empty((len(effects), len(known) + len(members), len(draws)), dtype=effects.dtype)
    result[:, : len(known)] = effects[:, known]
    # Seeding by the group's name gives it the same draws whatever else is in the frame.
    purposes = [repr((grouping.name, *map(key_of, member))) for member in members]
    if method == "gaussian":
        generators = (generator(f"{purpose} {design.groups.index(chosen.whole)}") for purpose in purposes)
        noise = np.array([rng.standard_normal(sds.T.shape, dtype=np.float32) for rng in generators])
        roots = sds[:, :, None] * np.linalg.cholesky(correlations + 1e-12 * np.eye(sds.shape[1]))
        result[:, len(known) :] = scaled_effects(roots, noise)[chosen.columns]
    else:
        for place, purpose in enumerate(purposes, len(known)):
            result[:, place] = effects[
                :, generator(purpose).integers(len(grouping), size=len(draws)), np.arange(len(draws))
            ]
    codes = np.empty(len(frame), dtype=np.intp)
    codes[~is_new], codes[is_new] = places, len(known) + numbers
    return GroupRows(codes, rows.values, result.shape[1]), result
