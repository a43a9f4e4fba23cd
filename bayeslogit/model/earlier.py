"""Giving a model its priors, where one of them may be an earlier fit."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.data.levels import key_of
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.formula import Formula, parse_formula
from bayeslogit.model.centring import at_means
from bayeslogit.model.columns import Column
from bayeslogit.model.design import Design
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model
from bayeslogit.priors.carried import Carried, carried_in
from bayeslogit.priors.distributions import Distribution
from bayeslogit.priors.matching import Assignment, assign_priors
from bayeslogit.priors.stated import Prior

# With more than this share of groups in common, the groups are not a fresh sample.
_COME_AGAIN = 0.1
# A new predictor or group term stretches all the other slopes, by a share that the earlier fit can't tell.
_STRETCH = 0.3


def fingerprints(grouping: Grouping) -> tuple[int, ...]:
    """A number for each group's name, to tell whether it comes again."""
    return tuple(sorted(zlib.crc32(key_of(label).encode()) for label in grouping.labels))


def checksum(model: Model) -> int:
    """A number for the rows as a whole, in any order."""
    names = sorted(model.data.columns)
    return int(pd.util.hash_pandas_object(model.data[names], index=False).to_numpy().sum()) % 2**32


def coded_in_full(design: Design) -> tuple[tuple[str, ...], ...]:
    """Each factor with a column for its first level, followed by the term in which it has one."""
    found = {
        (str(design.atoms[atom].node), *_term_of(design, column))
        for column in design.unpenalised
        for atom, part in column.product
        if design.atoms[atom].kind == "factor" and part == 0
    }
    return tuple(sorted(found))


def references_of(design: Design) -> dict[str, str]:
    """What each factor is measured against: its first level, or for ``mo()`` all its steps."""
    return {
        str(atom.node): ", ".join(map(str, atom.levels.values[: 1 if atom.kind == "factor" else None]))
        for atom in design.atoms
        if atom.kind in ("factor", "steps")
    }


def terms_of(design: Design) -> tuple[tuple[str, ...], ...]:
    """The population-level terms, each as its sorted factors."""
    formula = design.formula
    terms = [*formula.common_terms, *((node,) for node in formula.offsets)]
    return (*[("1",)] * formula.intercept, *(tuple(sorted(map(str, term))) for term in terms))


def priors_of(model: Model, stated: Sequence[Prior]) -> tuple[Assignment, ...]:
    """Each parameter's prior. An earlier fit's beats one for a whole class, but not one for a coefficient."""
    own = assign_priors(model.targets, [item for item in stated if not isinstance(item, Carried)])
    plain = tuple(_held_as_asked(model, item) for item in own)
    if (carried := carried_in(stated)) is None:
        return plain
    given, carried = carried, _in_these_names(model, carried)
    _require_the_same_meaning(model, carried)
    again = [
        name
        for name, known in carried.groups
        if name in model.design.groupings
        and np.isin(fingerprints(model.design.groupings[name]), known).mean() > _COME_AGAIN
    ]
    afresh = {column for name, columns in carried.between if name in again for column in columns}
    new = _new_columns(model, carried)
    if _adds_a_variable(model, carried):
        # Nothing says how the new variable stood last time, so the old baseline says nothing of this one.
        afresh |= {"Intercept", *(c.name for c in model.design.unpenalised if _is_a_baseline(model, c))}
        carried = _loosened(carried)
    free = [
        item
        for item in plain
        if not (item.stated and (item.stated.coef or item.target.class_ == "Intercept"))
    ]
    result = {item.target.name: item for item in plain}
    for item in free:
        if (text := dict(carried.others).get(item.target.name)) and item.target.group not in again:
            law = Prior(text, item.target.class_).distribution
            result[item.target.name] = Assignment(item.target, law, given)
    taken = [item for item in free if item.target.column in set(carried.columns) - afresh]
    for item in plain:
        if item.target.column in new:
            # The priors of the old columns hold the new ones, so it can't also be the other way round.
            result[item.target.name] = replace(
                item, includes=tuple(one for one in item.includes if one[0] in new)
            )
    for item in _jointly(model, carried, taken, new):
        result[item.target.name] = replace(item, stated=given)
    return tuple(result.values())


def _held_as_asked(model: Model, item: Assignment) -> Assignment:
    if item.stated is None or item.stated.holds is None:
        return item
    means = model.predictors.matrix[: len(model.design.columns)].mean(axis=1)
    return replace(item, includes=at_means(model.design, means) if item.stated.holds == "rows" else ())


def _in_these_names(model: Model, carried: Carried) -> Carried:
    """``a:b`` is ``b:a``."""
    names = {tuple(sorted(column.name.split(":"))): column.name for column in model.design.unpenalised}

    def renamed(columns: Sequence[str]) -> tuple[str, ...]:
        return tuple(names.get(tuple(sorted(name.split(":"))), name) for name in columns)

    between = tuple((name, renamed(columns)) for name, columns in carried.between)
    return replace(carried, columns=renamed(carried.columns), between=between)


def _adds_a_variable(model: Model, carried: Carried) -> bool:
    old = parse_formula(carried.text)
    return bool(
        set(model.formula.predictors) - set(old.predictors) or _varying(model.formula) - _varying(old)
    )


def _varying(formula: Formula) -> set[str]:
    return {":".join(sorted(group.factors)) for group in formula.groups}


def _is_a_baseline(model: Model, column: Column) -> bool:
    """Whether it is a level's own log-odds, in a model without an intercept."""
    design = model.design
    term, whole = _term_of(design, column), coded_in_full(design)
    return all((factor, *term) in whole for factor in term)


def _loosened(carried: Carried) -> Carried:
    means, covariance = np.array(carried.means), np.array(carried.covariance)
    return replace(
        carried, covariance=tuple(map(tuple, 2 * covariance + _STRETCH**2 * np.outer(means, means)))
    )


def _new_columns(model: Model, carried: Carried) -> list[str]:
    """Those of terms that the earlier model lacked. A new level of an old factor is not one."""
    design, old = model.design, set(carried.terms)
    return [
        column.name
        for column in design.unpenalised
        if column.product and not _is_in(design, column, old) and column.name not in carried.columns
    ]


def _is_in(design: Design, column: Column, terms: set[tuple[str, ...]]) -> bool:
    return _term_of(design, column) in terms


def _term_of(design: Design, column: Column) -> tuple[str, ...]:
    return tuple(sorted(str(design.atoms[atom].node) for atom, _ in column.product))


def _jointly(model: Model, carried: Carried, taken: list[Assignment], new: list[str]) -> list[Assignment]:
    """The joint normal as a chain: each coefficient given the steps of ``mo()`` and those after it.

    Without a new term, an old coefficient held its own effect and the part of the new one's that goes with
    it.
    """
    rows = {column.name: index for index, column in enumerate(model.design.unpenalised)}
    own = {target.column for target in model.targets}
    given = [name for name in carried.columns if name in rows and name not in own]
    order = [*given, *(item.target.column for item in taken[::-1])]
    places = [carried.columns.index(name) for name in order]
    if not taken:
        return []
    means, covariance = np.array(carried.means)[places], np.array(carried.covariance)[np.ix_(places, places)]
    sds = np.sqrt(covariance.diagonal())
    root = np.linalg.cholesky(covariance / np.outer(sds, sds) + 1e-12 * np.eye(len(sds)))
    # Row j of this turns the coefficients into the j-th less what the earlier ones say of it.
    chain = np.linalg.inv(root / root.diagonal()) * np.outer(sds, 1 / sds)
    shares = np.hstack([np.tril(chain, -1), chain @ _absorbed(model, order, new)])
    centres, spreads = chain @ means, root.diagonal() * sds
    return [
        Assignment(
            item.target,
            Distribution("normal", (float(centres[row]), float(spreads[row]))),
            carried,
            tuple(
                (name, share)
                for name, share in zip([*order, *new], shares[row].tolist(), strict=True)
                if share
            ),
        )
        for row, item in enumerate(taken[::-1], len(given))
    ]


def _absorbed(model: Model, old: list[str], new: list[str]) -> Floats:
    """Old by new columns: the slopes of each new one on all those that are not."""
    names = [column.name for column in model.design.unpenalised]
    others = [name for name in names if name not in new]
    matrix = model.merged.predictors.matrix[: len(names)] * np.sqrt(model.merged.people)
    known, added = (matrix[[names.index(name) for name in some]].T for some in (others, new))
    lengths = np.linalg.norm(known, axis=0) + 1e-300
    slopes = (
        np.linalg.lstsq(known / lengths, added)[0] / lengths[:, None] if new else np.empty((len(others), 0))
    )
    return slopes[[others.index(name) for name in old]]


def _require_the_same_meaning(model: Model, carried: Carried) -> None:
    def refusal(fact: str, step: str) -> BayesLogitError:
        return BayesLogitError(
            f"The earlier fit's coefficients would mean something else here: {fact}. {step}."
        )

    if model.family.link != carried.link:
        raise refusal(f"its link is {carried.link}", "Use the same link")
    if model.outcome.phrase != carried.outcome:
        raise refusal(
            f"it was a model of {carried.outcome}, and this is one of {model.outcome.phrase}",
            "Give the outcome its earlier name and values, with the same family and success=",
        )
    if gone := _varying(parse_formula(carried.text)) - _varying(model.formula):
        raise refusal(f"it also had groups by {listed(sorted(gone))}", "Keep them, or refit it without")
    whole = {item for item in coded_in_full(model.design) if item[1:] in carried.terms}
    if lacking := [":".join(term) for term in carried.terms if term not in terms_of(model.design)]:
        raise refusal(
            f"it also had {listed(lacking)}", "Keep every term as it was written, or refit it without"
        )
    old = {item for item in carried.whole if item[1:] in carried.terms}
    if whole != old or (model.formula.intercept and ("1",) not in carried.terms):
        raise refusal(
            "an intercept, a lower-order term or the order of terms changes what its columns measure",
            "Write the earlier terms as they were, or refit it with this formula",
        )
    references = references_of(model.design)
    for factor, level in carried.references:
        if key_of(references.get(factor, level)) != key_of(level):
            raise refusal(
                f"{factor} was measured against {level!r}, and now against {references[factor]!r}",
                "Use factor(column, levels=[...]) to start both with a level that both years have",
            )
    slopes = {
        c.name for c in model.design.columns if c.product and _is_in(model.design, c, set(carried.terms))
    }
    for term in {c.typed for c in model.design.columns if c.name in slopes - set(carried.columns)}:
        if (term,) in carried.terms:
            raise refusal(f"{term} was a factor, and is a number now", "Give the column its earlier type")
    for factor in references.keys() - dict(carried.references).keys():
        if (factor,) in carried.terms:
            raise refusal(f"{factor} was a number, and is a factor now", "Give the column its earlier type")
