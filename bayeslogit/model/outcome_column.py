"""An outcome that the formula computes, or that only the data can settle."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslogit.data import cleaning, guesses
from bayeslogit.data.frames import factor, find_column, take_column
from bayeslogit.data.levels import Levels, key_of, label_of
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.families.family import Family, Outcome
from bayeslogit.formula.expressions import asks_for_a_level, evaluate
from bayeslogit.formula.formula import Formula, parse_formula
from bayeslogit.formula.spellings import read
from bayeslogit.formula.syntax import Node
from bayeslogit.model.atoms import computed_column


def with_computed_outcome(frame: pd.DataFrame, formula: Formula, is_fitting: bool = False) -> pd.DataFrame:
    """The frame with its computed outcome as a column. New data that can't give it is left as it is."""
    node, name = formula.left.outcome, formula.outcome
    if find_column(frame, name) or node.kind == "name":
        return frame
    if not is_fitting and not all(find_column(frame, source) for source in node.names()):
        return frame
    tests = list(filter(None, map(asks_for_a_level, node.walk())))
    raw = {source: take_column(frame, source) for source in node.names()}
    known = np.all([column.notna() for column in raw.values()], axis=0)
    clean = pd.DataFrame(
        {source: _read(column[known], source in dict(tests)) for source, column in raw.items()}
    )
    for source, wanted in tests if is_fitting else ():
        if clean[source].dtype == "category":
            Levels.of(clean[source]).known_codes(pd.Series(wanted), source)
    values = computed_column(node, clean, {}).set_axis(clean.index)
    if values.dtype.kind == "f":
        values = values.round(9)  # so that 0.07 * 100 is a whole number
    return frame.assign(**{name: values.reindex(range(len(frame))).array})


def _read(column: pd.Series, is_tested: bool) -> pd.Series:
    if column.dtype == "category" and column.cat.ordered:
        return column
    if column.dtype.kind in "iuf":
        return column
    are_levels = column.dtype.kind == "b" or (is_tested and guesses.kind_of_text(column) != "numbers")
    return cleaning.as_factor(column) if are_levels else cleaning.as_numbers(column)


def find_outcome(formula: Formula, column: pd.Series, family: Family, success: object) -> Outcome:
    """What a column's values mean, given any levels that the formula lists."""
    levels = formula.left.levels
    if family.has_thresholds and len(levels) > 1:
        column = factor(column, levels, ordered=True)
    elif levels:
        if len(levels) > 2 or (success is not None and key_of(success) != key_of(levels[-1])):
            raise BayesLogitError(
                f"The formula lists {listed(levels)} for {formula.outcome!r}. A yes/no outcome lists "
                f"two, whose "
                "second is the success, and needs no success=. For ordered levels, pass family=cumulative()."
            )
        success = levels[-1]
    return family.find_outcome(column, success, formula.trials is not None)


def settled(formula: Formula, frame: pd.DataFrame, family: Family) -> tuple[Formula, Family]:
    """Restate a proportion as its count, and one level of many as a yes or no."""
    if formula.left.spells_counts and family.name == "bernoulli":
        family = replace(family, name="binomial")
    node, levels, left = formula.left.outcome, formula.left.levels, ""
    if not all(find_column(frame, name) for name in node.names()):
        return formula, family
    counts = formula.trials or (
        formula.weights if family.name == "binomial" and not formula.is_survey else None
    )
    if len(levels) == 1 and node.kind == "name":
        values = take_column(frame, node.value).dropna().unique()
        if len(set(map(key_of, values))) > 2:
            left = f"I({node} == {Node('text', label_of(levels[0]))}){_additions(formula)}"
    elif (
        counts is not None
        and (node.kind == "name" or node.is_chain("/"))
        and _is_a_share(frame, node, counts)
    ):
        total = (
            counts.children[0] if not counts.children[0].children else Node("brackets", "", counts.children)
        )
        weights = f" + weights({formula.weights.children[0]})" if formula.trials and formula.weights else ""
        left = f"round({node} * {total}) | trials({counts.children[0]}){weights}"
    if not left:
        return formula, family
    return replace(
        parse_formula(f"{left} ~ {read(formula.text).children[1]}"), removed=formula.removed
    ), family


def _additions(formula: Formula) -> str:
    left = read(formula.text).children[0]
    return "".join(f" | {child}" for child in left.children[1:]) if left.is_chain("|") else ""


def _is_a_share(frame: pd.DataFrame, outcome: Node, counts: Node) -> bool:
    """Whether the outcome is a proportion. However it was rounded, it must then be of just one count."""
    names = [*outcome.names(), *counts.names()]
    rows = pd.DataFrame(
        {name: cleaning.numbers_or_missing(take_column(frame, name)) for name in names}
    ).dropna()
    shares = evaluate(outcome, rows, {})
    if not ((shares % 1).any() and shares.min() >= 0 and shares.max() <= 1):
        return False
    totals = np.zeros(len(rows)) + evaluate(counts, rows, {})
    unit = next(
        (10.0**-places for places in range(1, 7) if np.allclose(shares.round(places), shares, 0, 1e-12)), 1e-6
    )
    misses = np.abs(shares * totals - np.round(shares * totals))
    if (unclear := (misses > totals * unit / 2 + 1e-6) | ((totals * unit > 1) & (misses.max() > 1e-6))).any():
        raise BayesLogitError(
            f"{str(outcome)!r} is a proportion, but times {counts.children[0]} it gives no one whole count "
            f"in {unclear.sum():,} of the rows. Use the counts themselves: successes | trials(n)."
        )
    return True
