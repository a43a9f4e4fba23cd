"""Where default priors hold, so that they don't depend on where a number's zero lies.

Each column that holds a number loses the part that its lower-order columns explain: ``g:year`` becomes ``g``
times the distance from the average year. Default priors are independent on the coefficients of those columns.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product as combinations

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslogit.arrays import Floats, slices, weighted_sd
from bayeslogit.model.columns import Column
from bayeslogit.model.design import Design
from bayeslogit.model.layout import Product
from bayeslogit.priors.matching import Assignment, Includes
from bayeslogit.words import joined


class Centring:
    """The slopes that priors hold for, set against those reported.

    Each of the first is its own reported slope plus the multiples of others that it includes.
    """

    def __init__(self, design: Design, priors: Iterable[Assignment]) -> None:
        places = {column.name: index for index, column in enumerate(design.unpenalised)}
        includes = {item.target.column: item.includes for item in priors}
        rows = [[(places[other], share) for other, share in includes.get(name, ())] for name in places]
        self._undo = _inverse_offsets(_as_sparse(rows))
        self._width = self._undo.shape[0]

    def centre(self, matrix: Floats) -> Floats:
        """Turn a design matrix, in place, into the one that the priors' coefficients multiply."""
        transposed = self._undo.T.tocsr()
        for rows in slices(matrix.shape[1], 8192):
            matrix[: self._width, rows] += transposed @ matrix[: self._width, rows]
        return matrix

    def reported(self, centred: Floats) -> Floats:
        """The reported coefficients, for draws along the first axis."""
        result = centred.copy()
        result[:, : self._width] += (self._undo @ centred[:, : self._width].T).T
        return result


def _as_sparse(rows: Sequence[Sequence[tuple[int, float]]]) -> sparse.csr_array:
    entries = np.array([(row, *entry) for row, own in enumerate(rows) for entry in own]).reshape(-1, 3)
    places = entries[:, :2].astype(int)
    return sparse.csr_array((entries[:, 2], tuple(places.T)), shape=(places.max(initial=0) + 1,) * 2)


def _inverse_offsets(offsets: sparse.csr_array) -> sparse.csr_array:
    """``inverse(I + offsets) - I``. No column includes itself, however indirectly, so the series ends."""
    total = power = -offsets
    while (power := power @ -offsets).nnz:
        total = total + power
    return total


def unit_of(values: Floats, people: Floats) -> float:
    """The step of a column with two values, such as an indicator; otherwise its standard deviation."""
    present = values if people.all() else values[people > 0]
    low, high = present.min(), present.max()
    if ((present == low) | (present == high)).all():
        return float(high - low or abs(high) or 1.0)
    return weighted_sd(values, people)


class DefaultScales:
    """What the parts' default priors learn from the fitted rows."""

    def __init__(self, design: Design, data: pd.DataFrame, matrix: Floats, people: Floats) -> None:
        self.design, self.data, self.people = design, data, people
        columns, names = _Columns(design, data, matrix, people), [column.name for column in design.columns]
        found = [columns.centred(index) for index in range(len(names))]
        offsets = _inverse_offsets(-_as_sparse([explained for explained, _ in found]).T.tocsr()).tolil()
        self.units = {name: unit for name, (_, unit) in zip(names, found, strict=True)}
        self.products = {column.name: column.product for column in design.columns}
        self.includes: dict[str, Includes] = {
            names[row]: tuple((names[other], share) for other, share in zip(*entries, strict=True))
            for row, entries in enumerate(zip(offsets.rows, offsets.data, strict=True))
            if names
        }
        if design.formula.centred:
            self.includes["Intercept"] = at_means(design, matrix[: len(names)] @ people / people.sum())

    def unit(self, *products: Product) -> float:
        """A typical change in the sum of some products of atoms."""
        return unit_of(self.design.fill(products, self.data).sum(axis=0), self.people)

    def centred(self, column: Column) -> tuple[Includes, float, str]:
        """What a plain column's default prior includes, its unit, and where that is in words."""
        includes = self.includes.get(column.name, ())
        if not column.product:
            where = "at average predictors" if self.design.formula.centred else "at average numbers"
            return includes, 1.0, where
        parts = {part for name, _ in includes for part in self.products[name]}
        atoms = [self.design.atoms[atom] for atom, _ in sorted(parts - set(column.product))]
        names = dict.fromkeys(atom.node.names()[0] for atom in atoms if atom.kind != "factor")
        return includes, self.units[column.name], f"averaged over {joined(list(names))}"

    def spellings(self, column: Column) -> tuple[str, ...]:
        """The other ways to name a column in ``coef=``."""
        term = ":".join(str(self.design.atoms[atom].node) for atom, _ in column.product)
        spellings = (column.typed, term, f"b_{column.name}")
        return (*spellings, *(spelling.replace("`", "") for spelling in spellings[:2]))


def at_means(design: Design, means: Floats) -> Includes:
    """What the intercept includes when its prior holds where each plain column is at its mean."""
    return tuple((c.name, mean) for c, mean in zip(design.columns, means.tolist(), strict=True) if c.product)


class _Columns:
    def __init__(self, design: Design, data: pd.DataFrame, matrix: Floats, people: Floats) -> None:
        self.design, self.data, self.matrix, self.people = design, data, matrix, people
        self.places = {column.product: index for index, column in enumerate(design.columns)}
        self.families: dict[Product, dict[Product, int]] = defaultdict(dict)
        for product, index in self.places.items():
            factors, numbers = self.split(product)
            self.families[numbers][factors] = index
        self.orders = {product: self.order(product) for product in [(), *self.places, *self.families]}
        # Each is asked the same thing for every level of a factor.
        self.lower, self.regression = cache(self._lower), cache(self._regression)
        self.part_unit, self.span = cache(self._part_unit), cache(self._span)

    def centred(self, index: int) -> tuple[tuple[tuple[int, float], ...], float]:
        """The multiples of lower-order columns that one column loses, and its unit."""
        factors, numbers = self.split(product := self.design.columns[index].product)
        if not numbers:
            return (), 1.0
        recipes = {
            lower: recipe
            for lower in self.lower(numbers)
            if (recipe := self.recipe(tuple(sorted({*factors, *lower}))))
        }
        explained: dict[int, float] = defaultdict(float)
        for recipe, slope in zip(recipes.values(), self.regression(numbers, tuple(recipes)), strict=True):
            for column, share in recipe.items():
                explained[column] += float(slope * share)
        unit = math.prod(map(self.part_unit, numbers))
        if len(product) > 1:
            # Without its lower-order terms, a product can vary far more than its parts do.
            left = self.matrix[index] - np.array(list(explained.values())) @ self.matrix[list(explained)]
            unit = max(unit, weighted_sd(left, self.people))
        return tuple(explained.items()), unit

    def split(self, product: Product) -> tuple[Product, Product]:
        factors = tuple(part for part in product if self.design.atoms[part[0]].kind == "factor")
        return factors, tuple(part for part in product if part not in factors)

    def order(self, product: Product) -> tuple[float, set[str]]:
        atoms = [(self.design.atoms[atom], part) for atom, part in product]
        names = {name for atom, _ in atoms for name in atom.node.names()}
        return sum(atom.degree(part) for atom, part in atoms), names

    def values(self, product: Product) -> Floats:
        if product in self.places:
            return self.matrix[self.places[product]]
        return self.design.fill([product], self.data)[0]

    def _lower(self, numbers: Product) -> list[Product]:
        degree, names = self.order(numbers)
        return [other for other, (its, reads) in self.orders.items() if its < degree and reads <= names]

    def _regression(self, numbers: Product, lower: tuple[Product, ...]) -> Floats:
        share = self.people / self.people.sum()
        if lower in ((), ((),)):
            return np.full(len(lower), self.values(numbers) @ share)
        columns = np.array([self.values(product) for product in (*lower, numbers)])
        means = columns @ share * (lower[0] == ())
        means[0] = 0
        columns = (columns - means[:, None]) * np.sqrt(share)
        lengths = np.linalg.norm(columns[:-1], axis=1) + 1e-300
        slopes = np.linalg.lstsq(columns[:-1].T / lengths, columns[-1], rcond=1e-13)[0] / lengths
        slopes[0] += means[-1] - slopes @ means[:-1]
        return slopes

    def _part_unit(self, part: tuple[int, int]) -> float:
        values = self.values((part,))
        lower = tuple(other for other in self.lower((part,)) if not other or self.recipe(other))
        if len(lower) > 1:
            left = values - self.regression((part,), lower) @ np.array([self.values(one) for one in lower])
            # A column that the others explain in full keeps its own unit.
            if (spread := weighted_sd(left, self.people)) > 1e-13 * np.abs(values).max():
                return spread
        return unit_of(values, self.people)

    def recipe(self, product: Product) -> dict[int, float]:
        """A product as a sum of the design's columns, as ``1`` is of a factor's levels; empty if it isn't."""
        if product in self.places:
            return {self.places[product]: 1.0}
        factors, numbers = self.split(product)
        if numbers not in self.families or len(dict(factors)) < len(factors):
            return {}
        cells, coding, inverse = self.span(numbers)
        if not (wanted := self.contrasts(factors)).keys() <= cells.keys():
            return {}
        target = np.zeros(len(cells))
        target[[cells[cell] for cell in wanted]] = list(wanted.values())
        shares = np.round(inverse @ target, 8)
        found = zip(self.families[numbers].values(), shares, strict=True)
        return (
            {index: share for index, share in found if share} if np.allclose(coding @ shares, target) else {}
        )

    def _span(self, numbers: Product) -> tuple[dict[Product, int], Floats, Floats]:
        spelt = [self.contrasts(factors) for factors in self.families[numbers]]
        cells = {cell: row for row, cell in enumerate(dict.fromkeys(c for one in spelt for c in one))}
        coding = np.zeros((len(cells), len(spelt)))
        for column, one in enumerate(spelt):
            coding[[cells[cell] for cell in one], column] = list(one.values())
        return cells, coding, np.linalg.pinv(coding)

    def contrasts(self, factors: Product) -> dict[Product, float]:
        """A product of indicators without first levels, each of which is one less all the other levels."""

        def spelt(atom: int, level: int) -> Iterable[tuple[Product, int]]:
            others = range(1, len(self.design.atoms[atom].levels))
            return [(((atom, level),), 1)] if level else [((), 1), *((((atom, i),), -1) for i in others)]

        return {
            tuple(part for parts, _ in choice for part in parts): math.prod(sign for _, sign in choice)
            for choice in combinations(*(spelt(*part) for part in factors))
        }
