"""What the data can't pin down: constant or repeated columns, collinearity and separation."""

import numpy as np

from bayeslogit.arrays import Bools, Floats, Ints, slices
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.family import Response
from bayeslogit.model.design import Design

_ROWS_PER_ROUND = 300


def _correlations(matrix: Floats, centre: bool) -> Floats:
    means = matrix.mean(axis=1, keepdims=True) if centre else 0.0
    blocks = (matrix[:, rows] - means for rows in slices(matrix.shape[1], 20_000))
    products = sum((block @ block.T for block in blocks), np.zeros((len(matrix),) * 2))
    lengths = np.sqrt(np.diag(products))
    lengths[lengths == 0] = 1
    return products / np.outer(lengths, lengths)


def refuse_redundant_columns(design: Design, matrix: Floats) -> None:
    """Refuse a predictor that is constant, or that repeats another.

    An interaction may do either, since a cell can be empty by chance; its prior then stands alone.
    """
    single = [index for index, column in enumerate(design.columns) if len(column.product) == 1]
    if not single:
        return
    values = matrix[single[0] : single[-1] + 1]
    names = [design.columns[index].typed for index in single]
    low, high = values.min(axis=1), values.max(axis=1)
    for index in np.flatnonzero(high - low <= 1e-13 * np.abs(high)):
        raise BayesLogitError(
            f"{names[index]!r} is constant: it is {high[index]:g} in every row used. Remove it."
        )
    for index in np.flatnonzero((np.maximum(-low, high) > 1e25) | (high - low < 1e-25)):
        raise BayesLogitError(f"{names[index]!r} has values too extreme to work with. Rescale it.")
    atoms = [design.columns[index].product[0][0] for index in single]
    alike = np.abs(_correlations(values, centre=design.formula.intercept)) > 1 - 1e-12
    for first, second in np.argwhere(np.triu(alike, 1)):
        # Factors with many levels may share one by chance, as when one department fills one site.
        shared = alike[np.ix_(np.equal(atoms, atoms[first]), np.equal(atoms, atoms[second]))]
        if atoms[first] != atoms[second] and shared.sum() >= min(shared.shape):
            raise BayesLogitError(
                f"{names[second]!r} is a duplicate of {names[first]!r}: one is a rescaled copy of the "
                "other, so the data can't tell them apart. Remove one."
            )


def collinear_columns(matrix: Floats) -> Bools:
    """Which columns take part in an exact linear dependence."""
    values, vectors = np.linalg.eigh(_correlations(matrix, centre=False))
    return (np.abs(vectors[:, values < 1e-13 * max(len(matrix), 10)]) > 1e-4).any(axis=1)


def separating_columns(
    matrix: Floats, response: Response, can_fall: Bools | None = None, can_rise: Bools | None = None
) -> Bools:
    """Which coefficients can run off to infinity while the likelihood only rises. All False if none can."""
    return separation(matrix, response, can_fall, can_rise)[0]


def separation(
    matrix: Floats, response: Response, can_fall: Bools | None = None, can_rise: Bools | None = None
) -> tuple[Bools, Ints]:
    """Those coefficients, and the rows that they predict perfectly.

    A linear program looks for such a direction on a few rows, and adds the rows that refute its answer.
    """
    from scipy.optimize import linprog

    # Each outcome is above the threshold under it, and below the one over it.
    rows, categories = np.nonzero(response.tallies > 0)
    above, below = categories > 0, categories < response.counts.shape[1] - 1
    rows, cuts = np.r_[rows[above], rows[below]], np.r_[categories[above] - 1, categories[below]]
    signs, width, others = np.repeat([1.0, -1.0], [above.sum(), below.sum()]), len(matrix), cuts.max()
    sizes = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-300)
    gain = np.r_[matrix @ np.bincount(rows, signs, matrix.shape[1]) / sizes, np.bincount(cuts, signs)[1:]]
    # The intercept moves the first threshold, and the others are free.
    bounds = np.tile([-1.0, 1.0], (len(gain), 1))
    bounds[:width] *= np.column_stack(
        [np.ones(width) if way is None else way for way in (can_fall, can_rise)]
    )
    active = np.unique(np.linspace(0, len(rows) - 1, _ROWS_PER_ROUND + 4 * len(matrix)).astype(int))
    while True:
        own = cuts[active, None] == np.arange(1, others + 1)
        margins = np.hstack([matrix[:, rows[active]].T / sizes, own]) * signs[active, None]
        direction = linprog(-gain, A_ub=-margins, b_ub=np.zeros(len(active)), bounds=bounds.tolist()).x
        if direction is None:
            return np.zeros(len(matrix), dtype=bool), rows[:0]
        direction, moves = direction[:width], np.r_[0, direction[width:]]
        everyone = (((direction / sizes) @ matrix)[rows] + moves[cuts]) * signs
        refuting = np.setdiff1d(np.flatnonzero(everyone < -1e-9), active)
        if not len(refuting):
            return (np.abs(direction) > 1e-6) & (everyone.max() > 1e-6), rows[everyone > 1e-6]
        active = np.union1d(active, refuting[np.argsort(everyone[refuting])[:_ROWS_PER_ROUND]])
