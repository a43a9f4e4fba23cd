"""What the other predictors, and the other people in a group, say about one column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayeslogit.arrays import Floats, Ints
from bayeslogit.data.frames import codes_or_numbers
from bayeslogit.imputation.splits import Tree
from bayeslogit.model.model import Model

_SHARES_OF_LEVELS = 10
_MOST_PAIRS, _PEOPLE_FOR_PAIR = 15, 60
_BANDS, _BANDS_IN_NOISE, _PEOPLE_IN_BAND = (16, 64), 10, 20
# A group's mean counts this many average people beside its own.
_PSEUDO_PEOPLE = 2
# Prior SDs of a split's slopes. With an order, one trend serves all splits, and each departs a little.
_INTERCEPT, _WITHOUT_ORDER, _TREND, _DEPARTURE = 5.0, 1.5, 2.0, 0.3


class Slopes(NamedTuple):
    """One draw of a `Covariate`'s parameters."""

    centre: Floats
    trend: Floats
    splits: Floats


class Covariate:
    """The model for one column. It keeps the scales of the others, so features mean the same in new data."""

    def __init__(self, model: Model, name: str, rows: Ints) -> None:
        """``rows`` has one row for each independent value that the column is known to have."""
        self.model, self.name, design = model, name, model.design
        self.sorted = {n: np.sort(codes_or_numbers(model.data[n])[model.known(n)]) for n in model.measures}
        levels, observed = model.levels_of(name), codes_or_numbers(model.data[name])[rows]
        self.commonest = pd.Series(observed).value_counts().index[1 : 1 + _SHARES_OF_LEVELS].to_numpy()
        self.has_order = (not levels or levels.ordered or model.was_a_number(name)) and len(
            self.commonest
        ) > 1
        # Ranks and levels stand for each column alone, so the design adds amounts and interactions.
        self.products = [
            column.product
            for column in design.columns
            if name not in design.variables_of(column)
            and (kinds := [design.atoms[atom].kind for atom, _ in column.product])
            and "group_mean" not in kinds
            and kinds != ["factor"]
        ]
        frame = model.data.iloc[rows]
        fitted = design.fill(self.products, frame)
        self.middle, self.unit = (
            fitted.mean(axis=1),
            fitted.std(axis=1) + 1e-9 * np.abs(fitted).max(axis=1) + 1e-300,
        )
        self.centre = (plain := self._plain(frame)).mean(axis=0)
        self.pairs, noise = _strongest_pairs(plain - self.centre, self._summaries(observed))
        # The more the others say about a number, the finer its bands must be not to blur that.
        most = int(np.clip(_BANDS_IN_NOISE / max(noise, 1e-3), *_BANDS))
        self.tree = Tree(
            observed, None if levels else int(np.clip(len(observed) // _PEOPLE_IN_BAND, 4, most))
        )

    def _summaries(self, values: Floats) -> Floats:
        """The column as a few numbers: those by rows."""
        return (
            self.scores(self.name, values)[None]
            if self.has_order
            else 3.0 * (values == self.commonest[:, None])
        )

    def scores(self, name: str, values: Floats) -> Floats:
        """Normal scores of a column's ranks among its observed values."""
        known, (distinct, codes) = self.sorted[name], np.unique(values, return_inverse=True)
        ranks = np.searchsorted(known, distinct, "left") + np.searchsorted(known, distinct, "right")
        return ndtri((ranks / 2 + 0.5) / (len(known) + 1))[codes]

    def features(self, frame: pd.DataFrame) -> Floats:
        """Rows by what the other predictors offer."""
        centred = self._plain(frame) - self.centre
        return np.hstack([centred, centred[:, self.pairs[0]] * centred[:, self.pairs[1]]])

    def _plain(self, frame: pd.DataFrame) -> Floats:
        design = self.model.design
        columns = list(np.clip((design.fill(self.products, frame).T - self.middle) / self.unit, -5, 5).T)
        for name in self.model.measures:
            if name == self.name:
                continue
            values = codes_or_numbers(frame[name])
            if levels := self.model.levels_of(name):
                columns += [values == code for code in range(len(levels) == 2, len(levels))]
            else:
                columns.append(self.scores(name, values))
        return np.array(columns, dtype=float).reshape(-1, len(frame)).T

    def neighbours(self, values: Floats, weights: Floats, clusters: Sequence[Ints]) -> Floats:
        """Rows by the mean of the others in each cluster. A row of no weight only looks on."""
        own, columns = self._summaries(values), []
        for codes in (codes + 1 for codes in clusters):
            others = np.bincount(codes, weights)[codes] - np.minimum(weights, 1) + _PSEUDO_PEOPLE
            for column in own:
                centred = column - np.average(column, weights=weights)
                totals = np.bincount(codes, weights * centred)[codes] - np.minimum(weights, 1) * centred
                columns.append(totals / others)
        return np.reshape(columns, (-1, len(values))).T

    def draw(self, features: Floats, values: Floats, weights: Floats, rng: np.random.Generator) -> Slopes:
        """Parameters, given completed data."""
        centre, size = weights @ features / weights.sum(), features.shape[1]
        trend, sds = (
            np.zeros(size),
            [_INTERCEPT, _TREND, *[_DEPARTURE if self.has_order else _WITHOUT_ORDER] * size],
        )
        if self.has_order:
            centred, scores = features - centre, self.scores(self.name, values)
            scores = scores - np.average(scores, weights=weights)
            root = np.linalg.cholesky((centred.T * weights) @ centred + np.eye(size))
            whitened = np.linalg.solve(root, (weights * scores) @ centred)
            freedom = np.maximum(weights.sum() - size, weights.sum() / 2)
            noise = np.sqrt(max(weights @ scores**2 - whitened @ whitened, 1e-6) / freedom)
            trend = np.linalg.solve(root.T, whitened / noise + rng.standard_normal(size))
        inputs = _inputs(features, centre, trend)
        return Slopes(centre, trend, self.tree.draw_slopes(inputs, values, weights, 1 / np.square(sds), rng))

    def log_chances(self, features: Floats, slopes: Slopes) -> Floats:
        """Rows by the tree's leaves."""
        return self.tree.log_chances(_inputs(features, slopes.centre, slopes.trend), slopes.splits)


def _strongest_pairs(features: Floats, targets: Floats) -> tuple[Ints, float]:
    """The products of two features that most explain what the features leave, and the SD of what is left.

    An interaction among predictors need not be in the outcome's model, and missing it would bias the slopes.
    """
    targets = targets - targets.mean(axis=1, keepdims=True)
    residuals = targets - np.linalg.lstsq(features, targets.T)[0].T @ features.T
    squares, evidence = features**2, np.zeros((features.shape[1],) * 2)
    for own in residuals:
        evidence += ((features.T * own) @ features) ** 2 / ((squares.T * own**2) @ squares + 1e-9)
    first, second = np.triu_indices(len(evidence))
    chosen = np.argsort(-evidence[first, second])[
        : int(np.clip(len(features) // _PEOPLE_FOR_PAIR, 1, _MOST_PAIRS))
    ]
    chosen = chosen[evidence[first, second][chosen] > 1e-6]
    return np.array([first[chosen], second[chosen]]), float(residuals.std()) if residuals.size else 1.0


def _inputs(features: Floats, centre: Floats, trend: Floats) -> Floats:
    centred = features - centre
    return np.column_stack([np.ones(len(centred)), centred @ trend, centred])
