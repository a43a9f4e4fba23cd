"""Which design columns a list of terms gives. A ``bambi.Model`` decides the coding of each factor."""

import itertools
import math
import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.atoms import Atom

# One design column: the product of (atom, its level or column) pairs. The intercept is the empty product.
type Product = tuple[tuple[int, int], ...]

_MOST_CROSSED = 8


def lay_out(terms: Sequence[Sequence[int]], atoms: Sequence[Atom], intercept: bool) -> list[Product]:
    """The columns of the terms, in R's order.

    bambi sees a stand-in frame with plain names, in which each factor has two levels. That keeps the
    user's text out of its evaluator, and its answer (all levels, or all but the first) holds for any number.
    """
    codings = _codings(terms, [atom.kind == "factor" for atom in atoms], intercept) if terms else []
    choices = [[range(first, len(atoms[atom].suffixes)) for atom, first in coding] for coding in codings]
    if (width := sum(math.prod(map(len, ranges)) for ranges in choices)) > limits.DESIGN_COLUMNS:
        widest = max((atoms[atom] for term in terms for atom in term), key=lambda atom: len(atom.suffixes))
        raise BayesLogitError(
            f"The formula gives {width:,} design columns, and the limit is {limits.DESIGN_COLUMNS:,}. "
            f"{widest.node} has {len(widest.suffixes):,} levels or columns. Cross fewer terms, or make a "
            "factor with many levels a group: (1 | g)."
        )
    products: list[Product] = [()] if intercept else []
    for coding, ranges in zip(codings, choices, strict=True):
        for picked in itertools.product(*reversed(ranges)):
            products.append(tuple(zip((atom for atom, _ in coding), reversed(picked), strict=True)))
    return products


def _codings(terms: Sequence[Sequence[int]], is_factor: list[bool], intercept: bool) -> list[Product]:
    """For each block of columns, its atoms and the first level that each contributes."""
    if max(map(len, terms)) > _MOST_CROSSED:
        raise BayesLogitError(f"An interaction can join at most {_MOST_CROSSED} variables. Cross fewer.")
    # Terms that multiply different numbers never overlap, so each such family is coded on its own, with
    # the product of its numbers as the intercept. formulae gets some mixed interactions wrong otherwise.
    families: dict[tuple[int, ...], list[tuple[int, ...]]] = {(): [()] if intercept else []}
    for term in terms:
        numbers = tuple(atom for atom in term if not is_factor[atom])
        families.setdefault(numbers, []).append(tuple(atom for atom in term if is_factor[atom]))
    codings = [
        tuple(sorted((*coding, *((atom, 0) for atom in numbers))))
        for numbers, members in families.items()
        if members and (not numbers or any(members))
        for coding in _factor_codings(members)
    ] + [
        tuple((atom, 0) for atom in numbers)
        for numbers, members in families.items()
        if numbers and members == [()]
    ]
    order = {tuple(term): index for index, term in enumerate(terms)}

    def place(coding: Product) -> tuple[int, int]:
        return len(coding), order.get(tuple(atom for atom, _ in coding), len(order))

    return sorted(filter(None, codings), key=place)


def _factor_codings(terms: list[tuple[int, ...]]) -> list[Product]:
    """bambi's coding, if it spans each contrast among the terms exactly once.

    Where lower-order terms are left out it can lose or repeat some, so it then gets them all spelt out.
    """
    if () in terms and max(map(len, terms)) < 2:
        # Beside an intercept, a lone factor leaves nothing to decide, and bambi is slow to import.
        return [tuple((atom, 1) for atom in term) for term in terms]
    contrasts = list(dict.fromkeys(subset for term in terms for subset in _subsets(term)))
    hierarchy = [subset for subset in sorted(contrasts, key=len) if subset or () in terms]
    for asked in (terms, hierarchy):
        codings = _ask_bambi(asked)
        spanned = [
            tuple(sorted((*subset, *(atom for atom, first in coding if first))))
            for coding in codings
            for subset in _subsets([atom for atom, first in coding if not first])
        ]
        if sorted(spanned) == sorted(contrasts):
            return codings
    raise BayesLogitError("These interactions can't be coded. Add the intercept and their main effects.")


def _subsets(atoms: Sequence[int]) -> list[tuple[int, ...]]:
    return [subset for size in range(len(atoms) + 1) for subset in itertools.combinations(atoms, size)]


def _ask_bambi(terms: list[tuple[int, ...]]) -> list[Product]:
    # Importing PyMC adds warning filters, which would otherwise outlive this call.
    with warnings.catch_warnings():
        import bambi

    two_levels = pd.Categorical(["a", "b"], ordered=True)
    stand_in = pd.DataFrame({"y": np.arange(2)} | {f"v{atom}": two_levels for term in terms for atom in term})
    spelt = ["1" if () in terms else "0", *(":".join(f"v{atom}" for atom in term) for term in terms if term)]
    model = bambi.Model(f"y ~ {' + '.join(spelt)}", stand_in, family="bernoulli", auto_scale=False)
    codings = []
    for term in model.parameters["p"].design.common.terms.values():
        first_column = re.findall(r"v(\d+)\[([ab])\]", term.labels[0])
        codings.append(tuple((int(atom), "ab".index(level)) for atom, level in first_column))
    return codings
