"""The design: a frozen recipe that turns any frame into the arrays of the linear predictor."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.expressions import Learned, evaluate, require_finite
from bayeslogit.formula.formula import Formula
from bayeslogit.formula.syntax import Node
from bayeslogit.model.atoms import Atom, learn_atom, with_own_mix
from bayeslogit.model.columns import Column, Workshop
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.layout import Product, lay_out
from bayeslogit.model.linear import GroupRows, Predictors
from bayeslogit.model.parts.fixed import Fixed
from bayeslogit.model.parts.group import GroupTerm
from bayeslogit.model.parts.monotonic import Monotonic
from bayeslogit.model.parts.part import Draws, Parameter, Part, Role
from bayeslogit.model.parts.smooth import Smooth
from bayeslogit.model.parts.thresholds import Thresholds
from bayeslogit.model.people import read_people

# The parts that each of the formula's special calls makes.
_SPECIAL: dict[str, Callable[[Node, Workshop], list[Part]]] = {"mo": Monotonic.of, "s": Smooth.of}


@dataclass(frozen=True, eq=False)
class Design:
    """``layouts`` has the products of the plain terms, then those of each group term in the formula, and then
    of any interactions with ``mo()``.

    ``columns`` are the plain terms', and come first among the ``matrix_columns``.
    """

    formula: Formula
    atoms: tuple[Atom, ...]
    learned: Learned
    layouts: tuple[tuple[Product, ...], ...]
    columns: tuple[Column, ...]
    parts: tuple[Part, ...]

    @cached_property
    def groups(self) -> list[GroupTerm]:
        """The group terms."""
        return [part for part in self.parts if isinstance(part, GroupTerm)]

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        """Each grouping, by name."""
        return {term.grouping.name: term.grouping for term in self.groups}

    @cached_property
    def unpenalised(self) -> list[Column]:
        """The columns whose slopes are not effects."""
        return [column for part in self.parts for column in part.columns]

    @cached_property
    def matrix_columns(self) -> list[Column]:
        """What each row of `matrix` is."""
        return [*self.unpenalised, *(column for part in self.parts for column in part.penalised)]

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Every parameter but the effects of groups, as tables list them."""
        return sorted((item for part in self.parts for item in part.parameters), key=lambda item: item.role)

    @cached_property
    def coefficients(self) -> list[Parameter]:
        """The rows of ``fixef``."""
        return [item for item in self.parameters if item.role == Role.COEFFICIENT]

    def named(self, draws: Draws) -> dict[str, Floats]:
        """The draws of `parameters`, in their order."""
        return {item.name: draws.values[item.name] for item in self.parameters}

    def named_coefficients(self, draws: Draws) -> dict[str, Floats]:
        """The draws of `coefficients`, under their labels."""
        return {item.label: draws.values[item.name] for item in self.coefficients}

    def named_effects(self, draws: Draws, most: int | None = None) -> dict[str, Floats]:
        """The draws of the groups' effects; with ``most``, of an even sample of each term's."""
        return {name: row for term in self.groups for name, row in term.named_effects(draws, most).items()}

    def slopes(self, draws: Draws) -> Floats:
        """What multiplies each row of `matrix`: columns by draws."""
        halves = [np.split(part.slopes(draws).T, [len(part.columns)]) for part in self.parts]
        return np.vstack([*(own for own, _ in halves), *(penalised for _, penalised in halves)])

    def cuts(self, draws: Draws) -> Floats:
        """Draws by thresholds."""
        return np.hstack([part.cuts(draws) for part in self.parts])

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
        columns = self.matrix_columns if only is None else [self.matrix_columns[index] for index in only]
        if len(columns) * len(frame) > limits.DESIGN_CELLS:
            raise BayesLogitError(
                f"{len(frame):,} rows by {len(columns):,} design columns is past the limit of "
                f"{limits.DESIGN_CELLS:,} cells. Count repeated rows with trials(), or make a factor with "
                "many levels a group: (1 | g)."
            )
        return self.fill([column.product for column in columns], frame, allow_new_levels)

    def for_cohort(self, fitted: pd.DataFrame, cohort: pd.DataFrame, people: Floats) -> Design:
        """The design for real people in new groups, whose own mix is there to be read."""
        atoms, learned = list(self.atoms), dict(self.learned)
        for index, atom in enumerate(atoms):
            if atom.grouping and set(atom.node.names()) <= set(cohort.columns):
                atoms[index], learned[str(atom.node)] = with_own_mix(atom, learned, fitted, cohort, people)
        return replace(self, atoms=tuple(atoms), learned=learned)

    def with_means_from(self, frames: Iterable[pd.DataFrame], entries: Floats) -> Design:
        """The design with each ``group_mean()`` learnt afresh, and averaged over versions of the data."""
        nodes = [atom.node for atom in self.atoms if atom.grouping]
        found: list[Learned] = []
        for frame in frames if nodes else ():
            found.append({})
            for node in nodes:
                learn_atom(node, frame, found[-1], entries, entries)
        means = {str(node): np.mean([one[str(node)] for one in found], axis=0).tolist() for node in nodes}
        return replace(self, learned={**self.learned, **means}) if nodes else self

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
        values = None if term.is_intercept else self.fill([c.product for c in term.varying], frame, True)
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
                row *= self.atoms[atom].column(values[atom], part)
        return matrix


def build_design(
    formula: Formula,
    data: pd.DataFrame,
    thresholds: int,
    learned: Learned | None = None,
    layouts: Sequence[Sequence[Product]] | None = None,
    entries: Floats | None = None,
) -> Design:
    """Freeze a design on cleaned data. A saved fit brings its own ``learned`` and ``layouts``."""
    people = read_people(formula, data)
    workshop = Workshop(data, people, dict(learned or {}), people if entries is None else entries)
    if not workshop.people.any():
        raise BayesLogitError("Every row has zero trials or zero weight, so there is nothing to fit.")
    sides = [(formula.terms, formula.intercept), *((g.terms, g.intercept) for g in formula.groups)]
    numbered = [([sorted(map(workshop.number, term)) for term in terms], one) for terms, one in sides]
    if layouts is None:
        layouts = [lay_out(terms, workshop.atoms, one) for terms, one in numbered]
    for node in formula.offsets:
        evaluate(node, data, workshop.learned, workshop.people)  # freezes any transform inside it
    columns, *varying = map(workshop.columns, layouts[: len(sides)])
    workshop.taken += [column.name for column in columns]
    if thresholds and not formula.centred:
        raise BayesLogitError("The thresholds of cumulative() are its intercepts. Remove the '0 +' or '- 1'.")
    parts: list[Part] = [Thresholds(columns[:1], thresholds)] if thresholds else []
    parts += [Fixed(plain, formula.centred)] if (plain := columns[len(parts) :]) else []
    parts += [part for node in formula.special for part in _SPECIAL[node.value](node, workshop)]
    if formula.stepped:
        products = Monotonic.lay_out(formula, workshop)
        layouts = [*layouts, products][: len(sides) + 1]
        parts += [Monotonic.times(product, workshop) for product in layouts[-1]]
    parts += GroupTerm.all_of(formula.groups, data, varying)
    names = Counter(item.name for part in parts for item in part.parameters)
    if twice := [name for name, count in names.items() if count > 1]:
        raise BayesLogitError(
            f"Two parameters would be called {twice[0]}. Remove a term, or rename a column."
        )
    return Design(
        formula, tuple(workshop.atoms), workshop.learned, tuple(map(tuple, layouts)), columns, tuple(parts)
    )
