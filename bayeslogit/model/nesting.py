"""Contrasts that only a few people settle, as when one team is at one site but for two of its members."""

from collections.abc import Collection

import numpy as np
from scipy import sparse

from bayeslogit.arrays import Bools, Floats, number_rows
from bayeslogit.model.model import Model

_FLAT = 1e-6


def stand_out(marks: Floats, heads: Floats, min_n: int) -> Bools:
    """Which cells could be among under ``min_n`` people whom some sum of the columns picks out.

    Each member of such a set has a leverage of at least one over its size.
    """
    sizes, axes = np.linalg.eigh((marks.T * heads) @ marks)
    known = sizes > max(_FLAT, 1e-12 * sizes.max(initial=0))
    leverage = np.square(marks @ axes[:, known]) @ (1 / sizes[known])
    return (leverage * (min_n - 1) > 1 - _FLAT) & (heads > 0)


class Nesting:
    """How far a model's two-valued columns, its ``products``, fall short of repeating each other."""

    def __init__(self, model: Model, names: Collection[str], min_n: int) -> None:
        """Only columns that read nothing but ``names`` count."""
        self._model, self._min_n, design = model, min_n, model.design
        products = [c.product for c in design.columns if set(design.variables_of(c)) <= set(names)]
        rows, distinct = number_rows((model.data[name] for name in names), len(model.data))
        own = zip(products, design.fill(products, model.data.iloc[distinct]), strict=True)
        found = {product: x for product, x in own if ((x == x.min()) | (x == x.max())).all() and x.any()}
        self.products = list(found)
        cells, first = number_rows(found.values(), len(distinct))
        self._cells = cells[rows]
        self._units = np.array([np.abs(values).max() for values in found.values()])
        marks = np.reshape([values[first] for values in found.values()], (-1, len(first))).T / self._units
        heads = model.heads.within(self._cells)
        suspects = stand_out(marks, heads, min_n)
        others = marks[~suspects & (heads > 0)]
        sizes, axes = np.linalg.eigh(others.T @ others)
        # Without the suspects, nothing would fix the coefficients along these axes.
        self._free, self._suspects = axes[:, sizes < _FLAT], np.flatnonzero(suspects)
        self._moves, self._heads = marks[suspects] @ self._free, heads[suspects]

    def rests_on_a_few(self, contrast: Floats) -> bool:
        """Whether, but for a few people, the data would say nothing of a sum of those coefficients."""
        along = contrast / self._units @ self._free
        if not len(self._suspects) or np.abs(along).max(initial=0) < _FLAT:
            return False
        from scipy.optimize import linprog

        # Of the ways to move that sum by one, the one that moves the fewest people.
        count, size = self._moves.shape
        slack = sparse.eye_array(count)
        found = linprog(
            np.concatenate([np.zeros(size), self._heads, self._heads]),
            A_eq=sparse.block_array([[self._moves, -slack, slack], [along[None], None, None]]),
            b_eq=np.append(np.zeros(count), 1),
            bounds=[(None, None)] * size + [(0, None)] * (2 * count),
        )
        assert found.x is not None
        moved = self._suspects[np.abs(self._moves @ found.x[:size]) > _FLAT]
        return bool(0 < self._model.heads.take(np.isin(self._cells, moved)).total < self._min_n)
