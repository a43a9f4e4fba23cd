"""Whether rows are independent counts of people, or survey weights, copies, or counts that vary too much."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from bayeslogit.arrays import Bools, Floats, Ints, number_rows
from bayeslogit.checks.residuals import Residuals
from bayeslogit.families.family import Response
from bayeslogit.families.ordered import Event, Ordered
from bayeslogit.model.model import Model
from bayeslogit.model.people import read_response

# Shares that overstate the information by less than this are near enough to counts.
_HARMLESS = 1.25
# With less than this share of the information left, the priors take over.
_STARVED = 0.25
# On very many rows, the approximate leverages alone can show this much extra spread.
_NEGLIGIBLE = 1.05
# A variable missing from the model can make a few cells all alike, so only far more than that counts.
_FAR_TOO_LUMPY = 1e-6


class Lumps(NamedTuple):
    """``inflation`` is how many times over the model counts its information, if the test is failed.

    ``freedom`` is that of the estimate, for counts with trials.
    """

    kind: str
    p_value: float
    inflation: float
    freedom: float = np.inf


def count_tests(model: Model, residuals: Residuals) -> list[Lumps]:
    """The tests that this model's rows allow."""
    if model.formula.is_survey or model.repeats:
        return []
    found = [_spread(model, residuals)] if model.formula.trials else []
    found.append(_persons(model, residuals))
    if not np.isin(model.response.weights, (0, 1)).all():
        found.append(_weights(model, residuals))
    elif not model.formula.trials:
        found.append(_copies(model, residuals))
    return [item for item in found if item]


def _persons(model: Model, residuals: Residuals) -> Lumps | None:
    """Whether a person's rows share more than the model allows. Periods need no term for the person."""
    persons = model.heads.persons
    if persons is None or model.clock:
        return None
    count = len(np.unique(persons))
    if any(
        len(g) >= count and len(number_rows([persons, g.codes(model.data)], len(persons))[1]) == len(g)
        for g in model.design.groupings.values()
    ):
        return None
    values, totals = residuals.values, np.bincount(persons, residuals.variance)
    if (noise := 2 * (totals @ totals - residuals.variance @ residuals.variance)) < 1:
        return None
    together = float(np.square(np.bincount(persons, values)).sum())
    # Satterthwaite's match to a chi-squared, for the products of two of a person's residuals.
    scale = 2 * totals.sum() / noise
    p_value = chdtrc(totals.sum() * scale, max(together - values @ values + totals.sum(), 0) * scale)
    return Lumps("persons", float(p_value), max(together / (values @ values), 1))


def _spread(model: Model, residuals: Residuals) -> Lumps | None:
    response, variance = model.response, residuals.variance
    large = (response.trials > 1) & (variance >= response.weights) & (response.weights > 0)
    if large.sum() < 3:
        return None
    weights = response.weights[large]
    pearson = (residuals.values[large] ** 2 / variance[large]).sum()
    freedom = weights @ np.clip(1 - residuals.leverage[large] / weights, 0.25, 1)
    # Small counts have heavier tails than the chi-squared, so it is matched on its variance too.
    stretch = 1 + np.mean(0.5 * weights / variance[large])
    p_value = chdtrc(freedom / stretch, pearson / stretch) if pearson > _NEGLIGIBLE * freedom else 1
    return Lumps("spread", float(p_value), pearson / freedom, freedom)


def _weights(model: Model, residuals: Residuals) -> Lumps | None:
    response, variance = model.response, residuals.variance
    # The design effect: Kish's, or more where the weights follow the outcome.
    kish = float(response.weights @ variance / variance.sum())
    inflation = max(kish, float(residuals.values @ residuals.values / variance.sum()))
    if model.has_fractions:
        return Lumps("weights", 0.0, inflation)
    if (response.weights % 1).any():
        # Copies that share one person's weight between them are not short of it.
        together = (
            np.bincount(model.predictors.distinct_rows()[0], residuals.values) ** 2
        ).sum() / variance.sum()
        if max(kish, together) < _STARVED:
            return Lumps("weights", 0.0, kish)
        return Lumps("weights", 0.0 if inflation > _HARMLESS else 1.0, inflation)
    if model.formula.trials:
        return None
    # In a table of counts, each row has partner rows with the other outcomes, unless its cell is small.
    # Rows with the same predictors are paired off by size, which leaves the smallest without one.
    patterns = model.predictors.distinct_rows()[0]
    table, outcome = response, model.outcome
    if isinstance(outcome, Event):  # its table has a row for each category, not just for yes and no
        table = read_response(model.formula, Ordered(outcome.name, outcome.values), model.data)
    categories = table.counts.argmax(axis=1)
    order = np.lexsort((-response.weights, categories, patterns))
    runs, starts = number_rows([patterns[order], categories[order]], len(order))
    ranks = np.empty(len(order), dtype=np.intp)
    ranks[order] = np.arange(len(order)) - starts[runs]
    cells = number_rows([patterns, ranks], len(ranks))[0]
    # Where the same predictors have several outcomes, their own rates say how odd a lone row is.
    tallies = _totals(patterns, response.tallies)[patterns]
    both = (tallies > 0).sum(axis=1) > 1
    own = tallies / np.maximum(tallies.sum(axis=1, keepdims=True), 1)
    chance = np.where(both[:, None], own, residuals.chances)
    # Elsewhere the model's rate could be at fault, so lone rows count only if they are most of the table.
    lone = np.bincount(cells)[cells] == 1
    if not lone[response.weights > 1].mean() > 0.5:
        lone &= both
    p_value = min(_too_alike(cells, response.people, chance, lone), _too_even(patterns, table))
    return Lumps("weights", p_value, inflation)


def _totals(cells: Ints, values: Floats) -> Floats:
    """Cells by categories, from rows by categories."""
    return np.column_stack([np.bincount(cells, column) for column in values.T])


def _too_even(patterns: Ints, response: Response) -> float:
    """In a table of counts the rarer outcome has the smaller counts, where survey weights are alike for both.

    It compares how many others share a person's row, even allowing people in one cell a correlation of 0.4.
    """
    rarest, *_, commonest = np.argsort(np.where((sizes := response.tallies.sum(axis=0)) > 0, sizes, np.inf))[
        : max((sizes > 0).sum(), 2)
    ]
    keys = 2 * patterns + response.counts[:, rarest].astype(int)
    weights = response.tallies[:, [rarest, commonest]].sum(axis=1)

    def totals(values: Floats) -> Floats:
        return np.bincount(keys, values, 2 * patterns.max() + 2).reshape(-1, 2)

    rows, people = totals(np.sign(weights)), totals(weights)
    others = totals(weights * (weights - 1)) / np.maximum(people, 1)
    noise = totals((weights * (weights - 1 - others.ravel()[keys])) ** 2)
    if not (used := ((rows >= 5) & (others > 0)).all(axis=1)).any():
        return 1.0
    people, others, shares = people[used], others[used], rows[used].min(axis=1)
    rates = people / people.sum(axis=1, keepdims=True)
    excess = np.log(others / (rates + 0.4 * (1 - rates))) @ [1, -1] * np.sign(rates @ [-1, 1])
    error = np.sqrt(shares**2 @ (noise[used] / (people * others) ** 2).sum(axis=1)) + 1e-9
    p_value = float(ndtr(-(shares @ excess) / error))
    return p_value if p_value < _FAR_TOO_LUMPY else 1.0


def _copies(model: Model, residuals: Residuals) -> Lumps | None:
    cells = model.predictors.distinct_rows(model.people)[0]
    sizes, squares = np.bincount(cells), np.bincount(cells, residuals.values**2)
    if sizes.max() < 2:
        return None
    tallies = _totals(cells, model.response.tallies).astype(int)
    is_mixed = (tallies > 0).sum(axis=1) > 1
    # Copies of people who are alike leave every count a multiple of one number.
    copies = int(np.gcd.reduce([*tallies.ravel(), *sizes]))
    if copies > 1 and (mixed := int(is_mixed.sum())) >= 20:
        return Lumps("copies", 0.5**mixed, copies)
    together = (np.bincount(cells, residuals.values) ** 2).sum()
    # Alike people who share an outcome a little show a missing term. Copies share it entirely.
    are_copies = together - squares.sum() > 0.5 * (sizes - 1) @ squares
    alike = ~is_mixed[cells]
    p_value = _too_alike(cells, model.response.people, residuals.chances, alike) if are_copies else 1.0
    return Lumps("copies", p_value, together / squares.sum())


def _too_alike(cells: Ints, people: Floats, chance: Floats, alike: Bools) -> float:
    """Chernoff's bound on the chance that so many cells have one outcome throughout, from their rows."""
    sizes, rates = np.bincount(cells, people), _totals(cells, chance) / np.bincount(cells)[:, None]
    rates, several = np.clip(rates, 1e-12, 1 - 1e-12), sizes > 1
    expected: Floats = np.logaddexp.reduce(sizes[:, None] * np.log(rates), axis=1)[several]
    surprise = -expected[np.bincount(cells, alike)[several] > 0].sum()
    bound = min(
        np.log1p(np.exp((1 - tilt) * expected) - np.exp(expected)).sum() - tilt * surprise
        for tilt in (0.03, 0.1, 0.3, 0.6, 1)
    )
    return float(np.exp(bound)) if bound < np.log(_FAR_TOO_LUMPY) else 1.0
