"""Noticing a predictor that is plainly computed from another, so that one can't be set without the other."""

import itertools
from collections.abc import Collection

import numpy as np
from scipy.special import gammaln

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.model.syntax import quote_name

# A pattern counts only if chance would give it less than once in e**14, about a million, tries.
_EVIDENCE = 14
_FEW_VALUES = 12


def refuse_derived(model: Model, chosen: Collection[str]) -> None:
    """Raise if a variable in ``chosen`` is tied to a predictor that is not."""
    names = [name for name in model.settable if not model.is_only_a_group(name)]
    set_here, others = (
        [name for name in names if name in chosen],
        [name for name in names if name not in chosen],
    )
    if not (set_here and others):
        return
    is_factor = {name: model.levels_of(name) is not None for name in names}
    values = {
        name: (model.data[name].cat.codes if is_factor[name] else model.data[name]).to_numpy(float)
        for name in names
    }
    glance = {name: column[:: max(len(column) // 300, 1)] for name, column in values.items()}
    for one, other in itertools.product(set_here, others):
        for source, result in ((one, other), (other, one)):
            kinds = is_factor[source], is_factor[result]
            if (
                _evidence(glance[source], glance[result], *kinds) >= 0
                and _evidence(values[source], values[result], *kinds) > _EVIDENCE
            ):
                x = quote_name(source)
                forms = f"I({x}^2), log({x}) or I({x} > 2)" if not is_factor[source] else f'I({x} == "a")'
                raise _error(one, other, f"{result!r} is derived from {source!r}", forms)
    numeric = [name for name in names if not is_factor[name]]
    if len(model.data) >= 20 and len(numeric) >= 3:
        _refuse_products(numeric, values, set(set_here))


def _refuse_products(names: list[str], values: dict[str, Floats], chosen: set[str]) -> None:
    # One weighted sum of some rows stands for each column, and for each product of two.
    rows = np.array([values[name][:: max(len(values[name]) // 50, 1)] for name in names])
    weights = np.sqrt(np.arange(2, rows.shape[1] + 2))
    products, singles = (rows * weights) @ rows.T, rows @ weights
    for index, result in enumerate(names):
        for a, b in np.argwhere(np.triu(np.abs(products - singles[index]) <= 1e-9 * abs(singles[index]), 1)):
            three = [names[a], names[b], result]
            partly_set = 0 < len(chosen.intersection(three)) < 3
            if (
                index not in (a, b)
                and partly_set
                and np.allclose(values[three[0]] * values[three[1]], values[result])
            ):
                one, other = (
                    next(name for name in three if (name in chosen) == wanted) for wanted in (True, False)
                )
                form = f"{quote_name(three[0])} * {quote_name(three[1])}"
                raise _error(one, other, f"{result!r} is derived from {three[0]!r} times {three[1]!r}", form)


def _error(one: str, other: str, fact: str, forms: str) -> BayesLogitError:
    return BayesLogitError(
        f"Can't set {one!r} while {other!r} stays put, because {fact}. Write it in the formula instead, as "
        f"in {forms}, so that the two move together; or set both."
    )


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
