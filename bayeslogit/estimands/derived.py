"""Noticing a predictor that is plainly computed from another, so that one can't be set without the other."""

import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.data.frames import codes_or_numbers
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.calls import smooth_settings
from bayeslogit.model.model import Model
from bayeslogit.words import quote_name

# A pattern counts only if chance would give it less than once in e**14, about a million, tries.
_EVIDENCE = 14
_FEW_VALUES = 12


class DerivedError(BayesLogitError):
    """Tables catch this, to leave one row blank."""


class _Tie(NamedTuple):
    moved: str
    held: str
    fact: str
    forms: str


def refuse_derived(model: Model, chosen: Collection[str], varying: Collection[str]) -> None:
    """Raise if a ``chosen`` variable is tied to one that is not, or a ``varying`` one to one that is held."""
    if ties := list(_ties(model, chosen, varying)):
        formula, held = model.formula, {tie.held for tie in ties}
        terms = formula.common_terms
        by = {node: smooth_settings(node)[1] for node in formula.special if node.is_call("s")}
        gone = [
            ":".join(map(str, term))
            for term in terms
            if any(held & {*atom.names(), *(by.get(atom) or atom).names()} for atom in term)
        ]
        moved, other, fact, forms = ties[0]
        raise DerivedError(
            f"Can't set {moved!r} while {other!r} stays put, because {fact}. Write it in the formula "
            f"instead, as in {forms}, so that the two move together."
            + (f" Or leave it out with update(fit, {' - '.join(['. ~ .', *gone])!r})." if gone else "")
        )


def _ties(model: Model, chosen: Collection[str], varying: Collection[str]) -> Iterator[_Tie]:
    names = model.measures
    movement = {name: (name in chosen) + (name in varying) for name in names}
    if len(set(movement.values())) < 2:
        return
    is_factor = {name: model.levels_of(name) is not None for name in names}
    values = {name: codes_or_numbers(model.data[name]) for name in names}
    glance = {name: column[:: max(len(column) // 300, 1)] for name, column in values.items()}
    for one, other in itertools.permutations(names, 2):
        for source, result in ((one, other), (other, one)) if movement[one] > movement[other] else ():
            kinds = is_factor[source], is_factor[result]
            if _evidence(glance[source], glance[result], *kinds) < 0:
                continue
            rows = _independent_rows(model, values[source], values[result])
            if _evidence(values[source][rows], values[result][rows], *kinds) > _EVIDENCE:
                x = quote_name(source)
                forms = f"I({x}^2), log({x}) or I({x} > 2)" if not is_factor[source] else f'I({x} == "a")'
                yield _Tie(one, other, f"{result!r} is derived from {source!r}", forms)
    if len(model.data) >= 20:
        yield from _products(
            {name: v for name, v in values.items() if not is_factor[name] or v.max() == 1}, movement
        )


def _independent_rows(model: Model, one: Floats, other: Floats) -> Ints:
    """Two facts about a team or a person pair off in all its rows, so they count once for each."""
    rows: Ints = np.arange(len(one))
    for codes in model.clusters:
        if len(first := number_rows([codes, one, other], len(one))[1]) <= min(codes.max() + 1, len(rows)):
            rows = first
    return rows


def _products(values: dict[str, Floats], movement: dict[str, int]) -> Iterator[_Tie]:
    """A column that is the product of two others, in any units."""
    names = list(values)
    if len(names) < 3:
        return
    rows = np.array([column[:: max(len(column) // 100, 1)] for column in values.values()])
    count = rows.shape[1]
    spreads = (rows**2 @ (rows**2).T - (rows @ rows.T) ** 2 / count) * (1 - 1e-7)
    for index, result in enumerate(names):
        centred = rows[index] - rows[index].mean()
        matched = ((rows * centred) @ rows.T) ** 2 > spreads * (centred @ centred)
        for a, b in np.argwhere(np.triu(matched & (spreads > 0), 1)):
            three = sorted([names[a], names[b], result], key=lambda name: -movement[name])
            if index in (a, b) or movement[three[0]] == movement[three[2]]:
                continue
            if abs(np.corrcoef(values[names[a]] * values[names[b]], values[result])[0, 1]) > 1 - 1e-7:
                fact = f"{result!r} is derived from {names[a]!r} times {names[b]!r}"
                yield _Tie(three[0], three[2], fact, f"{quote_name(names[a])} * {quote_name(names[b])}")


def _evidence(source: Floats, result: Floats, source_is_factor: bool, result_is_factor: bool) -> float:
    """Roughly minus the log chance of ``result`` following ``source`` by luck, or -1 if it doesn't follow."""
    order = np.argsort(source)
    source, result = source[order], result[order]
    repeats = source[1:] == source[:-1]
    if (result[1:] != result[:-1])[repeats].any():
        return -1
    path = result[np.concatenate([[True], ~repeats])]
    if source_is_factor or len(path) <= _FEW_VALUES:
        _, which, counts = np.unique(result, return_inverse=True, return_counts=True)
        return float(-np.log(counts[which[1:][repeats]] / len(result)).sum())
    # Two facts about one team also pair off, so with many values the pairing must be a plain curve or bands.
    counts = np.unique(path, return_counts=True)[1]
    moves = np.sign(np.diff(path))
    moves = moves[moves != 0]
    turns = int((moves[1:] != moves[:-1]).sum())
    if len(moves) >= len(counts) if result_is_factor else turns > 2:
        return -1
    freedom = gammaln(len(counts) + 1) if result_is_factor else turns * len(moves) * np.log(2)
    return max(float(gammaln(len(path) + 1) - gammaln(counts + 1).sum() - freedom), 0)
