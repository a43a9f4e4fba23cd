"""The patterns that residuals would follow if a curve, an interaction or a group's mix were missing."""

import itertools
from collections.abc import Iterator
from functools import cache, reduce
from typing import Any

import numpy as np
from scipy import sparse

from bayeslogit.arrays import Bools, Floats, Ints, number_rows, weighted_quantiles
from bayeslogit.checks.residuals import Pattern
from bayeslogit.data import guesses
from bayeslogit.data.frames import codes_or_numbers
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.model import Model

FEW_VALUES = 5
MOST_PAIRS = 1000
# Below this binomial variance in a cell, the chi-squared tail is too light to trust.
LEAST_VARIANCE = 4.0
_MOST_CELLS = 400
_MOST_SHARES = 20
_KNOTS = 5
_KNOTS_BY_LEVEL = 9
_MOST_SHAPES = 8
_MOST_VARYING = 6

# The kind of test, its columns, and its pattern, which is None where there are too few events.
type Candidate = tuple[str, tuple[str, ...], Pattern | None]


class Patterns:
    """``variance`` is each row's binomial variance, which says where the data can show a pattern."""

    def __init__(self, model: Model, variance: Floats) -> None:
        self.model, self.variance = model, variance
        self.codes, self.ranks = cache(self._codes), cache(self._ranks)
        self.discrete = [
            name for name in model.measures if model.levels_of(name) or self.codes(name).max() < 2
        ]

    def all(self) -> Iterator[Candidate]:
        """Every test of the model's shape that its columns allow."""
        model = self.model
        for name in model.measures:
            if name not in self.discrete:
                yield "curve", (name,), self._curve(name)
                if (heap := heap_in(model, name)) is not None:
                    yield "heap", (name,), self.cells(np.asarray(model.data[name] == heap, dtype=np.intp))
        pairs = sorted(itertools.combinations(model.measures, 2), key=lambda pair: -self._factors_in(pair))
        atoms = model.design.atoms
        crossed_curves = {
            (other, name)
            for column in model.design.unpenalised
            for atom, _ in column.product
            if atoms[atom].kind == "basis"
            for name, other in itertools.product(atoms[atom].variables, model.design.variables_of(column))
        }
        for pair in pairs[:MOST_PAIRS]:
            a, b = sorted(pair, key=lambda name: name not in self.discrete)
            if b in self.discrete:
                yield "pair", pair, self.cells(self.codes(a), self.codes(b))
                continue
            if a not in model.moderators[b]:
                yield (
                    "slope",
                    (a, b),
                    self.slopes(self.codes(a), b) if a in self.discrete else self.trend(a, b),
                )
            untried = a in self.discrete and (a, b) not in crossed_curves
            if untried and (bends := self.slopes(self.codes(a), b, bent=True)):
                yield "bend", (a, b), bends
            if untried and (shapes := self._shapes(self.codes(a), b)):
                yield "shape", (a, b), shapes
        for grouping in model.design.groupings.values():
            groups = grouping.codes(model.data)
            if model.family.has_thresholds or not self._ends_with_its_outcome(groups):
                yield from self._within_groups(grouping, groups)

    def _factors_in(self, pair: tuple[str, str]) -> int:
        return sum(name in self.discrete for name in pair)

    def _codes(self, name: str) -> Ints:
        return np.unique(codes_or_numbers(self.model.data[name]), return_inverse=True)[1]

    def _ranks(self, name: str) -> Floats:
        """Centred ranks, so that neither a transform nor one far-out row can decide a test."""
        shares = np.bincount(codes := self.codes(name), self.variance) / self.variance.sum()
        return (np.cumsum(shares) - shares / 2 - 0.5)[codes]

    def _merged(self, codes: Ints) -> Ints:
        """The cells that hold enough, and all the others together."""
        sizes = np.bincount(codes, self.variance)
        kept = np.argsort(-sizes)[: min(int((sizes >= LEAST_VARIANCE).sum()), _MOST_CELLS)]
        rest_counts = sizes.sum() - sizes[kept].sum() >= LEAST_VARIANCE
        place = np.full(len(sizes), len(kept) if rest_counts else max(len(kept) - 1, 0))
        place[kept] = np.arange(len(kept))
        return place[codes]

    def cells(self, *columns: Ints) -> Pattern | None:
        """A rate of its own in each combination of some codes."""
        codes = self._merged(number_rows(columns, len(self.variance))[0])
        return _within(codes, np.ones(len(codes)), differences=False)

    def slopes(self, codes: Ints, name: str, bent: bool = False) -> Pattern | None:
        """A slope of its own in each cell, or if ``bent`` a hump of its own."""
        codes = self._merged(codes)

        def beyond(values: Floats, known: Floats) -> Floats:
            """What a multiple of ``known`` in each cell leaves of the values."""
            weighted = self.variance * known
            multiples = np.bincount(codes, weighted * values) / np.maximum(
                np.bincount(codes, weighted * known), 1e-300
            )
            return values - multiples[codes] * known

        ones = np.ones(len(codes))
        values = beyond(self.ranks(name), ones)
        if bent:
            values = beyond(beyond(values**2, ones), values)
        return _within(codes, values * self._is_broad(codes, values)[codes], differences=True)

    def _shapes(self, codes: Ints, name: str) -> Pattern | None:
        """How the levels differ near each of several knots, which can show a hump that only one has."""
        codes = self._merged(codes)
        count = min(int(np.bincount(codes, self.variance).min() // (2 * LEAST_VARIANCE)), _KNOTS_BY_LEVEL)
        if not 0 < codes.max() < _MOST_SHAPES or min(count, self.codes(name).max() + 1) < 4:
            return None
        hats = np.maximum(1 - np.abs((self.ranks(name) + 0.5) * (count - 1) - np.arange(count)[:, None]), 0)
        levels = np.equal.outer(np.arange(codes.max() + 1), codes)
        near = (levels * self.variance) @ hats.T
        # Each level is set against the local mix of levels, so a curve that all share leaves nothing.
        shares = near / np.maximum(near.sum(axis=0), 1e-300)
        broad = np.minimum(near, near.sum(axis=0) - near)[1:] >= LEAST_VARIANCE / 2
        contrasts = (levels - shares @ hats)[1:]
        # A level's own height and slope have their own tests.
        lines = np.vstack([contrasts, contrasts * self.ranks(name)])
        basis, weighted = (contrasts[:, None] * hats)[broad], lines * self.variance
        basis -= np.linalg.lstsq(weighted @ lines.T, weighted @ basis.T)[0].T @ lines
        return Pattern(basis) if len(basis) > len(lines) else None

    def trend(self, *names: str) -> Pattern | None:
        """A slope along a number, or along a product of numbers."""
        values = reduce(np.multiply, map(self.ranks, names))
        weighted = self.variance * (squares := values * values)
        return Pattern(values[None]) if _enough(weighted.sum(), weighted @ squares) else None

    def _is_broad(self, codes: Ints, values: Floats) -> Bools:
        """For each cell, whether the rows that carry the values hold enough events between them."""
        weighted = self.variance * (squares := values**2)
        return _enough(np.bincount(codes, weighted), np.bincount(codes, weighted * squares))

    def _curve(self, name: str) -> Pattern | None:
        """A broken line with enough events near each knot, flat beyond them so that no one row can decide."""
        if self.codes(name).max() < FEW_VALUES:
            return self.cells(self.codes(name))
        design, x = self.model.design, self.model.data[name].to_numpy(float)
        # An unpenalised curve absorbs some of the knots, so it is tested on more. A smooth absorbs less.
        curves = [atom for atom in design.atoms if atom.kind == "basis" and name in atom.variables]
        wanted = (
            len(a.suffixes) + 1 if a.node.is_call("s") else _KNOTS + 2 * (len(a.suffixes) - 1) for a in curves
        )
        count = min(int(self.variance.sum() // LEAST_VARIANCE), max([_KNOTS, *wanted]))
        if count < 3:
            return None
        weights = np.maximum(self.variance / self.variance.mean(), 1e-6)
        levels = np.linspace(0.02, 0.98, count)
        knots = np.unique(weighted_quantiles(x, weights, levels))
        if len(knots) < count and (rest := x != (heap := weighted_quantiles(x, weights, 0.5))).any():
            # Most people share one value, so the knots go among the others.
            count = int(min(self.variance[rest].sum() // LEAST_VARIANCE, count - 1))
            spread = weighted_quantiles(
                x[rest], weights[rest], np.linspace(0.02, 0.98, count) if count > 1 else [0.5] * count
            )
            knots = np.union1d(heap, spread)
        if len(knots) < 2:
            return None
        line = np.interp(x, knots, np.arange(len(knots)))
        return Pattern(np.maximum(1 - np.abs(line - np.arange(len(knots))[:, None]), 0))

    def _ends_with_its_outcome(self, groups: Ints) -> bool:
        """Whether a group's rows stop at the outcome, as a leaver's do, so that its mix gives it away."""
        model = self.model
        events, others = model.response.events, model.people - model.response.events
        if min(np.bincount(groups, counts).max() for counts in (events, others)) <= 1:
            return True
        # Some people come back. Then a column counts their periods, and events gather in the last.
        for name in () if model.clock else set(model.measures) - set(self.discrete):
            if guesses.counts_periods(self.codes(name), groups):
                order = np.lexsort((self.codes(name), groups))
                is_last = np.append(np.diff(groups[order]) != 0, True)
                last, earlier = (
                    events[rows].sum() / max(model.people[rows].sum(), 1)
                    for rows in (order[is_last], order[~is_last])
                )
                if max(last / max(earlier, 1e-9), (1 - last) / max(1 - earlier, 1e-9)) > 2:
                    return True
        return False

    def _within_groups(self, grouping: Grouping, groups: Ints) -> Iterator[Candidate]:
        """For each predictor that varies within groups: each group's mix of it, and its effect in each."""
        model = self.model
        _, first, places = np.unique(groups, return_index=True, return_inverse=True)
        has_large_groups = (np.bincount(groups, self.variance) >= LEAST_VARIANCE).sum() > 1
        for name in model.measures:
            codes, names = self.codes(name), (name, *grouping.factors)
            if (codes == codes[first][places]).all():
                continue
            # How far a group's periods run follows from who stayed.
            if not (model.has_mean_of(name, grouping) or (model.clock and name == model.clock.column)):
                yield "mix", names, self._mix(name, groups)
            if has_large_groups and not set(grouping.factors) <= model.moderators[name]:
                if name not in self.discrete or codes.max() == 1:
                    yield "varies", names, self.slopes(groups, name)
                else:
                    yield "varies", names, self.cells(groups, codes) if codes.max() < _MOST_VARYING else None

    def _mix(self, name: str, groups: Ints) -> Pattern | None:
        codes, people = self.codes(name), self.model.entries
        if self.variance.sum() < 2 * LEAST_VARIANCE or (name in self.discrete and codes.max() > _MOST_SHARES):
            return None
        if name in self.discrete:
            columns = np.equal.outer(np.arange(1, codes.max() + 1), codes)
        else:
            columns = self.model.data[name].to_numpy(float)[None]
        sizes = np.bincount(groups, people)
        means = np.array([np.bincount(groups, people * column) for column in columns]) / np.maximum(
            sizes, 1e-300
        )
        means -= (means @ sizes / sizes.sum())[:, None]
        # In a balanced design every group has the same mix, up to rounding.
        means[means[:, sizes > 0].std(axis=1) < 1e-9 * columns.std(axis=1)] = 0
        return Pattern(means[:, groups])


def _enough(second: Any, fourth: Any) -> Any:
    return second**2 > LEAST_VARIANCE * fourth + 1e-20


def heap_in(model: Model, name: str) -> float | None:
    """The lowest of a number's many values, if it is a fifth of the people's, as no overtime can be."""
    column = model.data[name].to_numpy(float)
    is_heap = model.people[column == column.min()].sum() >= model.people.sum() / 5
    return float(column.min()) if is_heap and len(np.unique(column)) > 4 * FEW_VALUES else None


def _within(codes: Ints, values: Floats, differences: bool) -> Pattern | None:
    if not codes.any():
        return None
    return Pattern(sparse.csc_array((values, codes, np.arange(len(codes) + 1))), differences)
