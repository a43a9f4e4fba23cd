"""The design: a frozen recipe that turns any frame into the arrays of the linear predictor."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.atoms import Atom, brms_name, learn_atom, with_own_mix
from bayeslogit.model.expressions import Learned, evaluate, require_finite
from bayeslogit.model.formula import Formula
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.layout import Product, lay_out
from bayeslogit.model.outcome import read_people
from bayeslogit.words import kept_apart


@dataclass(frozen=True)
class Column:
    """A design column: its factors, its name as brms spells it, and the term as the user typed it."""

    product: Product
    name: str
    typed: str


@dataclass(frozen=True)
class GroupTerm:
    """Effects that vary over one grouping. If there are several, they are correlated."""

    grouping: Grouping
    columns: tuple[Column, ...]

    @property
    def is_intercept(self) -> bool:
        """Whether this is a varying intercept alone."""
        return [column.product for column in self.columns] == [()]


@dataclass(frozen=True)
class GroupRows:
    """A group term in some rows. ``values`` is columns by rows, or None for an intercept alone."""

    codes: Ints
    values: Floats | None
    size: int

    @property
    def width(self) -> int:
        """How many effects each group has."""
        return 1 if self.values is None else len(self.values)

    def take(self, rows: Ints | slice) -> "GroupRows":
        """The same term in fewer rows."""
        return GroupRows(self.codes[rows], None if self.values is None else self.values[:, rows], self.size)


@dataclass(frozen=True)
class Predictors:
    """What the linear predictor needs. ``matrix`` is columns by rows, with the steps of ``mo()`` last."""

    matrix: Floats
    offset: Floats | None
    groups: tuple[GroupRows, ...]

    def __len__(self) -> int:
        return self.matrix.shape[1]

    def take(self, rows: Ints | slice) -> "Predictors":
        """The same arrays in fewer rows."""
        offset = None if self.offset is None else self.offset[rows]
        matrix = self.matrix[:, rows] if isinstance(rows, slice) else self.matrix.take(rows, axis=1)
        return Predictors(matrix, offset, tuple(group.take(rows) for group in self.groups))

    def distinct_rows(self, *also: Floats | Ints) -> tuple[Ints, Ints]:
        """Number the rows, giving one number to those that are equal here and in ``also``."""
        columns: list[Floats | Ints] = [*self.matrix, *also, *([] if self.offset is None else [self.offset])]
        for group in self.groups:
            columns.extend([group.codes, *([] if group.values is None else group.values)])
        return number_rows(columns, len(self))


@dataclass(frozen=True, eq=False)
class Design:
    """``layouts`` has the products of the common terms, then those of each group term in the formula."""

    formula: Formula
    atoms: tuple[Atom, ...]
    learned: Learned
    layouts: tuple[tuple[Product, ...], ...]
    columns: tuple[Column, ...]
    groups: tuple[GroupTerm, ...]

    @cached_property
    def monotonic(self) -> list[Atom]:
        """The ``mo()`` terms."""
        return [atom for atom in self.atoms if atom.kind == "steps"]

    @cached_property
    def coefficient_names(self) -> list[str]:
        """The rows of ``fixef``: the columns, then one for each ``mo()``."""
        names = [column.name for column in self.columns]
        return names + kept_apart([brms_name(str(atom.node)) for atom in self.monotonic], names)

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        """Each grouping, by name."""
        return {term.grouping.name: term.grouping for term in self.groups}

    def variables_of(self, column: Column) -> list[str]:
        """The data columns that a design column reads."""
        return [name for atom, _ in column.product for name in self.atoms[atom].variables]

    def predictors(
        self, frame: pd.DataFrame, groups: Sequence[GroupTerm] | None = None, allow_new_levels: bool = False
    ) -> Predictors:
        """The arrays for a cleaned frame, with all group terms unless ``groups`` names some."""
        matrix = self.matrix(frame, allow_new_levels=allow_new_levels)
        terms = self.groups if groups is None else groups
        return Predictors(matrix, self.offset(frame), tuple(self.group_rows(term, frame) for term in terms))

    def matrix(
        self, frame: pd.DataFrame, only: Collection[int] | None = None, allow_new_levels: bool = False
    ) -> Floats:
        """Columns by rows, or just the columns numbered in ``only``."""
        products = self.products if only is None else [self.products[index] for index in only]
        if len(products) * len(frame) > limits.DESIGN_CELLS:
            raise BayesLogitError(
                f"{len(frame):,} rows by {len(products):,} design columns is past the limit of "
                f"{limits.DESIGN_CELLS:,} cells. Count repeated rows with trials(), or make a factor with "
                "many levels a group: (1 | g)."
            )
        return self.fill(products, frame, allow_new_levels)

    @cached_property
    def products(self) -> list[Product]:
        """What each row of `matrix` multiplies: the columns, then each step of each ``mo()``."""
        steps = [
            ((index, level),)
            for index, atom in enumerate(self.atoms)
            if atom.kind == "steps"
            for level in range(1, len(atom.levels))
        ]
        return [*(column.product for column in self.columns), *steps]

    def for_cohort(self, fitted: pd.DataFrame, cohort: pd.DataFrame, people: Floats) -> "Design":
        """The design for real people in new groups, whose own mix is there to be read."""
        atoms, learned = list(self.atoms), dict(self.learned)
        for index, atom in enumerate(atoms):
            if atom.grouping and set(atom.node.names()) <= set(cohort.columns):
                atoms[index], learned[str(atom.node)] = with_own_mix(atom, learned, fitted, cohort, people)
        return replace(self, atoms=tuple(atoms), learned=learned)

    def offset(self, frame: pd.DataFrame) -> Floats | None:
        """The sum of the ``offset()`` terms."""
        total = None
        for node in self.formula.offsets:
            values = np.zeros(len(frame)) + evaluate(node, frame, self.learned)
            require_finite(values, node)
            total = values if total is None else total + values
        return total

    def group_rows(self, term: GroupTerm, frame: pd.DataFrame) -> GroupRows:
        """One group term's codes and values."""
        values = None if term.is_intercept else self.fill([c.product for c in term.columns], frame, True)
        return GroupRows(term.grouping.codes(frame), values, len(term.grouping))

    def fill(
        self, products: Sequence[Product], frame: pd.DataFrame, allow_new_levels: bool = False
    ) -> Floats:
        """Any products of the atoms, by rows."""
        needed = sorted({atom for product in products for atom, _ in product})
        values = {atom: self.atoms[atom].values(frame, self.learned, allow_new_levels) for atom in needed}
        matrix = np.ones((len(products), len(frame)))
        for row, product in zip(matrix, products, strict=True):
            for atom, part in product:
                kind, found = self.atoms[atom].kind, values[atom]
                row *= (
                    found == part
                    if kind == "factor"
                    else found >= part
                    if kind == "steps"
                    else found[:, part]
                )
        return matrix


def build_design(
    formula: Formula,
    data: pd.DataFrame,
    learned: Learned | None = None,
    layouts: Sequence[Sequence[Product]] | None = None,
) -> Design:
    """Freeze a design on cleaned data. A saved fit brings its own ``learned`` and ``layouts``."""
    learned = dict(learned or {})
    people = read_people(formula, data)
    if not people.any():
        raise BayesLogitError("Every row has zero trials or zero weight, so there is nothing to fit.")
    number = {node: index for index, node in enumerate(formula.atoms)}
    atoms = tuple(learn_atom(node, data, learned, people) for node in number)
    if layouts is None:
        sides = [(formula.terms, formula.intercept), *((g.terms, g.intercept) for g in formula.groups)]
        layouts = [
            lay_out([sorted(number[a] for a in term) for term in terms], atoms, one) for terms, one in sides
        ]
    for node in formula.offsets:
        evaluate(node, data, learned, people)  # freezes any transform inside it
    return Design(
        formula,
        atoms,
        learned,
        tuple(map(tuple, layouts)),
        _named(layouts[0], atoms),
        _group_terms(formula, data, [_named(layout, atoms) for layout in layouts[1:]]),
    )


def _named(products: Sequence[Product], atoms: Sequence[Atom]) -> tuple[Column, ...]:
    typed = [
        ":".join(f"{atoms[atom].node}{atoms[atom].suffixes[part]}" for atom, part in product) or "Intercept"
        for product in products
    ]
    names = kept_apart(brms_name(text) or "x" for text in typed)
    return tuple(map(Column, products, names, typed))


def _group_terms(
    formula: Formula, data: pd.DataFrame, columns: list[tuple[Column, ...]]
) -> tuple[GroupTerm, ...]:
    groupings: dict[frozenset[str], Grouping] = {}
    terms: list[GroupTerm] = []
    for group, effects in zip(formula.groups, columns, strict=True):
        if (key := frozenset(group.factors)) not in groupings:
            groupings[key] = Grouping.of(data, group.factors)
        grouping = groupings[key]
        earlier = [column.name for term in terms if term.grouping is grouping for column in term.columns]
        if twice := [column.typed for column in effects if column.name in earlier]:
            raise BayesLogitError(
                f"{twice[0]} varies by {grouping.name!r} in two terms. Join them, as in (1 + x | g), or "
                "leave the intercept out of the second with (0 + x | g)."
            )
        if group.correlated and len(effects) > limits.CORRELATED_EFFECTS:
            raise BayesLogitError(
                f"{len(effects)} correlated effects vary by {grouping.name!r}, and the limit is "
                f"{limits.CORRELATED_EFFECTS}. Use || for uncorrelated ones, or a term such as (1 | g:f)."
            )
        blocks = [effects] if group.correlated else [(column,) for column in effects]
        terms.extend(GroupTerm(grouping, block) for block in blocks)
    return tuple(terms)
