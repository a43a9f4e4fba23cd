"""Probabilities averaged over people within each draw."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arrays import Floats, Ints, number_rows, slices
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.passing import drifted
from bayeslogit.estimands.population import STEPS, Population, crossed
from bayeslogit.estimands.quadratic import (
    FEWEST_DRAWS,
    FEWEST_ROWS,
    draws_to_check,
    is_close,
    quadratic_totals,
)
from bayeslogit.model.linear import Predictors, linear_predictor
from bayeslogit.predictions.group_effects import ChosenTerm
from bayeslogit.predictions.prediction import membership, stream_blocks
from bayeslogit.work import in_parallel

# Replacing a bin by its mean errs by at most width**2 / 8 times a link's curvature: under 0.07 points.
_BIN_WIDTH = 0.125
_SATURATED = 12.0
_MOST_BINS = 2000
_FEWEST_TO_BIN = 150
_CELLS_OF_SETTINGS = 2_000_000


def average(population: Population, binned: bool = False, periods: int = 0) -> Floats:
    """Subgroups by scenarios by draws. ``binned`` is for curves, and is within 0.1 of a percentage point.

    With ``periods``, each run of that many scenarios is a course of time, and what is averaged is the chance
    of no success up to and including each.
    """
    shape = len(population.subgroups), len(population.scenarios), len(population.request.chosen)
    if np.prod(shape) > limits.ARRAY_CELLS:
        raise BayesLogitError(
            f"{shape[0]:,} subgroups by {shape[1]:,} settings is too many to hold. Ask for fewer."
        )
    imputed, whole = population.imputed, population
    if imputed:
        whole = population.take(np.delete(np.arange(len(population.own)), imputed.rows))
    result, sizes = _totals(whole, binned, periods), whole.sizes[:, None] + np.zeros(shape[2])
    for version, draws in population.request.by_version(imputed.count).items() if imputed else ():
        part = population.in_version(version, draws)
        result[:, :, draws] += _totals(part, binned, periods)
        sizes[:, draws] += part.sizes[:, None]
    if not sizes.all():
        # A subgroup of imputed people alone can be empty in some versions.
        stayed = average(replace(population, imputed=None), binned, periods)
        result, sizes = np.where(sizes[:, None] > 0, result, stayed), np.where(sizes > 0, sizes, 1)
    result /= sizes[:, None]
    return np.clip(result, 0, 1, out=result)


def _totals(population: Population, binned: bool, periods: int) -> Floats:
    result = np.zeros((len(population.subgroups), len(population.scenarios), len(population.request.chosen)))
    if len(population.own):
        averager, run = _Averager(population, binned, periods), periods or 1
        step = min(_CELLS_OF_SETTINGS // (len(averager.partners) * (len(averager.moving) + 2)), 256)
        for scenarios in slices(result.shape[1], max(step // run, 1) * run):
            averager.add(population.scenarios.iloc[scenarios], result[:, scenarios])
    return result


class _Averager:
    """The linear predictor is a part that no scenario changes plus a shift, which a stratum of people
    shares.
    """

    def __init__(self, population: Population, binned: bool, periods: int) -> None:
        self.request = request = population.request
        self.design = design = request.fit.model.design
        self.link, self.binned, self.periods = request.fit.model.family.curve, binned, periods
        self.precision = np.float32 if binned else float
        own, chosen = population.own, set(population.scenarios.columns)
        self.drifts = population.drifts
        chosen.update(self.drifts)
        reads = [set(design.variables_of(column)) for column in design.matrix_columns]
        term_reads = [
            {
                *c.term.grouping.factors,
                *(name for column in c.term.varying for name in design.variables_of(column)),
            }
            for c in request.terms
        ]
        offset_reads = set(design.formula.exposures)
        self.moving = [index for index, names in enumerate(reads) if names & chosen]
        self.moving_terms = [
            term for term, names in zip(request.terms, term_reads, strict=True) if names & chosen
        ]
        self.offset_moves = bool(offset_reads & chosen)
        touched = set().union(*(names for names in (*reads, *term_reads, offset_reads) if names & chosen))
        partners = [name for name in own if name in touched]
        strata, first = number_rows((own[name] for name in partners), len(own))
        self.partners = own[partners].iloc[first]

        still = [index for index, names in enumerate(reads) if not names & chosen]
        still_terms = [
            term for term, names in zip(request.terms, term_reads, strict=True) if not names & chosen
        ]
        base, self.effects = self._predictors(own, still, still_terms, not self.offset_moves)
        numbers, first = base.distinct_rows(strata, population.codes)
        order = np.lexsort((strata[first], population.codes[first]))
        self.weights = np.bincount(numbers, population.people)[order]
        self.base, self.strata, self.codes = (
            base.take(first[order]),
            strata[first[order]],
            population.codes[first[order]],
        )
        self.still_slopes, self.moving_slopes = request.slopes[still], request.slopes[self.moving]

    def _predictors(
        self, frame: pd.DataFrame, columns: list[int], terms: list[ChosenTerm], offset: bool
    ) -> tuple[Predictors, list[Floats]]:
        matrix = self.design.matrix(frame, columns, self.request.tolerates_new_groups)
        groups, effects = self.request.group_part(frame, terms)
        return Predictors(matrix, self.design.offset(frame) if offset else None, groups), effects

    def add(self, scenarios: pd.DataFrame, totals: Floats) -> None:
        """Add everybody's probability under each scenario to their subgroup's total."""
        count, strata = len(scenarios), len(self.partners)
        frame = crossed(scenarios, self.partners)
        frame = drifted(frame, self.drifts, frame[STEPS].to_numpy()) if self.drifts else frame
        moving, effects = self._predictors(frame, self.moving, self.moving_terms, self.offset_moves)

        def shifts(rows: Ints) -> Floats:
            return linear_predictor(moving.take(rows), self.moving_slopes, effects)

        remaining = np.ones(len(self.base), dtype=bool)
        has_many_draws = totals.shape[2] >= FEWEST_DRAWS and not (self.periods or self.request.terms)
        for code in np.flatnonzero(np.bincount(self.codes) >= FEWEST_ROWS) if has_many_draws else ():
            rows = slice(*np.searchsorted(self.codes, [code, code + 1]))
            if (found := self._quadratic_totals(rows, moving, count)) is not None:
                totals[code] += found
                remaining[rows] = False
        edges = np.flatnonzero(np.diff(self.codes * strata + self.strata, prepend=-1, append=-1))
        for cell in np.flatnonzero(np.diff(edges) >= _FEWEST_TO_BIN) if self.binned and count > 4 else ():
            rows = slice(edges[cell], edges[cell + 1])
            shift = shifts(np.arange(count) * strata + self.strata[rows.start])
            if remaining[rows.start] and np.ptp(shift, axis=0).max() < _MOST_BINS * _BIN_WIDTH:
                totals[self.codes[rows.start]] += self._binned_totals(rows, shift)
                remaining[rows] = False

        left, dtype = np.flatnonzero(remaining), self.precision
        shared = shifts(np.arange(count)) if strata == 1 else None

        def block_totals(span: slice) -> tuple[Ints, Floats]:
            rows = left[span]
            base = linear_predictor(self.base.take(rows), self.still_slopes, self.effects)
            present, members = membership(self.codes[rows])
            members = (members * self.weights[rows]).astype(dtype)
            sums = np.empty((len(present), count, base.shape[1]), dtype=dtype)
            staying: Any = 1.0
            for index in range(count):
                shift = shifts(index * strata + self.strata[rows]) if shared is None else shared[index]
                # In raw units the two parts can be huge and cancel, so they are added before rounding.
                chance = self.link.probability((base + shift).astype(dtype, copy=False))
                if self.periods:
                    chance = staying = (1 - chance) * (staying if index % self.periods else 1)
                sums[:, index] = members @ chance
            return present, sums

        for _, (present, sums) in stream_blocks(
            block_totals, len(left), totals.shape[2], self.request.fit.cores, count
        ):
            totals[present] += sums

    def _quadratic_totals(self, rows: slice, moving: Predictors, count: int) -> Floats | None:
        """Scenarios by draws, or None if exact sums for some draws show that these would be off."""
        base, weights = self.base.take(rows), self.weights[rows]
        slopes = np.vstack([self.still_slopes, self.moving_slopes])
        checked = draws_to_check(slopes)

        def both_ways(index: int) -> tuple[Floats, Floats]:
            own = moving.take(index * len(self.partners) + self.strata[rows])
            matrix = np.vstack([base.matrix, own.matrix])
            offset = sum(
                (part.offset for part in (base, own) if part.offset is not None), np.zeros(len(base))
            )
            eta = (slopes[:, checked].T @ matrix + offset).astype(self.precision, copy=False)
            exact = self.link.probability(eta) @ weights
            return quadratic_totals(self.link, matrix, offset, weights, slopes), exact

        first = both_ways(0)
        if not is_close(first[0][None], checked, first[1][None]):
            return None
        rest = in_parallel(both_ways, range(1, count), self.request.fit.cores)
        found, exact = map(np.array, zip(first, *rest, strict=True))
        return found if is_close(found, checked, exact) else None

    def _binned_totals(self, rows: slice, shift: Floats) -> Floats:
        base, weights = self.base.take(rows), self.weights[rows]
        unweighted = bool((weights == 1).all())
        level = shift.mean(axis=0)
        shift = shift - level
        # Beyond these ends every scenario's probability is 0 or 1 to five places.
        low, high = -_SATURATED - shift.max(), _SATURATED - shift.min()
        bins = int((high - low) / _BIN_WIDTH) + 2

        def for_draws(draws: slice) -> Floats:
            slopes = self.still_slopes[:, draws]
            effects = [np.ascontiguousarray(term[:, :, draws]) for term in self.effects]
            size = slopes.shape[1]
            starts = np.arange(size) * bins - low / _BIN_WIDTH + 1e-6
            people, moment = np.zeros((2, size * bins))
            for block in slices(len(base), 768):
                eta = linear_predictor(base.take(block), slopes, effects)
                eta += level[draws]
                np.clip(eta, low, high, out=eta)
                places = eta * (1 / _BIN_WIDTH)
                places += starts
                index = places.astype(np.intp).ravel()
                people += np.bincount(index, None if unweighted else weights[block].repeat(size), size * bins)
                moment += np.bincount(
                    index, (eta if unweighted else eta * weights[block, None]).ravel(), size * bins
                )
            people, moment = people.reshape(size, bins), moment.reshape(size, bins)
            used = people.any(axis=0)
            means = (moment[:, used] / np.maximum(people[:, used], 1e-300)).astype(np.float32, order="C")
            chances = self.link.probability(
                means[:, None] + shift[:, draws].T[:, :, None].astype(np.float32, order="C")
            )
            if self.periods:
                courses = (1 - chances).reshape(size, -1, self.periods, chances.shape[2])
                chances = courses.cumprod(axis=2).reshape(chances.shape)
            return (chances @ people[:, used, None].astype(np.float32))[:, :, 0].T

        return np.hstack(list(in_parallel(for_draws, slices(shift.shape[1], 64), self.request.fit.cores)))
