"""Differences and ratios between levels, draw by draw."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, one_of
from bayeslogit.data.cleaning import as_factor
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.formula.operations import OPERATORS
from bayeslogit.predictions.posterior import CATEGORY
from bayeslogit.tidy.draws import DRAW_COLUMNS, PREDICTORS, require_room
from bayeslogit.tidy.long_groups import LongGroups, checked_frame, combinations


def compare_levels(
    draws: Any, value: str, by: str, comparison: str | Sequence[tuple[Any, Any]] = "default", fun: str = "-"
) -> pd.DataFrame:
    """Subtract levels of ``by`` draw by draw, within each combination of the other predictors.

    Parameters
    ----------
    comparison
        Pairs such as ``[(4, 2)]`` for 4 minus 2; ``"pairwise"``; ``"ordered"`` for neighbours;
        ``"control"`` for each against the first; or ``"default"``, which is ordered for an ordered factor
        and pairwise otherwise.
    fun
        ``"-"`` for differences or ``"/"`` for ratios.

    Examples
    --------
    >>> draws = bl.add_epred_draws(bl.expand_grid(customer_rate=[3.6], performance=[4, 2]), fit)
    >>> bl.compare_levels(draws, ".epred", by="performance", comparison=[(4, 2)])["performance"][0]
    '4 - 2'
    """
    frame = checked_frame(draws, [value], [by, ".draw"])
    one_of("fun", fun, ("-", "/"))
    if by == value or by in DRAW_COLUMNS or frame[by].hasnans:
        raise BayesLogitError(f"by must be a column of levels with none missing, and {by!r} is not.")
    groups, heads = _cells(frame, value, by)
    column = as_factor(heads[by])
    levels, codes = Levels.of(column), column.cat.codes.to_numpy()
    pairs = _pairs(levels, comparison, by, len(frame) // len(levels))
    compared = np.isin(codes, pairs)
    keys = _keys(heads[compared], by, frame.attrs.get(PREDICTORS))
    places, first = combinations(heads, keys)
    cells = np.full((len(first), len(levels)), -1)
    cells[places, codes] = np.arange(len(heads))
    if (cells[places, codes] != np.arange(len(heads)))[compared].any():
        raise BayesLogitError(
            f"Several rows share a level of {by!r} and all other columns, so they can't be paired. Add a "
            "column that tells them apart, or use average_epred_draws to average over people."
        )

    draw = groups.ordered(frame[".draw"].to_numpy())
    starts, ends, positions = (
        groups.starts,
        groups.starts + groups.sizes,
        groups.ordered(np.arange(len(frame))),
    )
    lefts, rights, labels, owners = [], [], [], []
    for label, (a, b) in enumerate(pairs):
        for one, other in cells[:, [a, b]][(cells[:, [a, b]] >= 0).any(axis=1)]:
            if min(one, other) < 0:
                raise _no_partner(heads.iloc[max(one, other)], keys, by, levels.labels[a if one < 0 else b])
            left, right = slice(starts[one], ends[one]), slice(starts[other], ends[other])
            if not np.array_equal(draw[left], draw[right]):
                raise BayesLogitError(
                    f"Levels {levels.labels[a]!r} and {levels.labels[b]!r} have different draws, so some "
                    "have no partner. Filter on .draw alike for all levels, and never on the value."
                )
            lefts.append(positions[left])
            rights.append(positions[right])
            labels.append(label)
            owners.append(one)

    sizes, left_rows, values = groups.sizes[owners], np.concatenate(lefts), frame[value].to_numpy(float)
    names = pd.Series([f"{levels.labels[a]} {fun} {levels.labels[b]}" for a, b in pairs])
    result: dict[str, Any] = {by: pd.Categorical(names, categories=names.unique())[labels].repeat(sizes)}
    result |= {name: heads[name].array[owners].repeat(sizes) for name in keys}
    if by != ".row":
        result[".row"] = np.repeat(np.arange(1, len(owners) + 1), sizes)
    result |= {name: frame[name].to_numpy()[left_rows] for name in DRAW_COLUMNS if name in frame.columns}
    with np.errstate(divide="ignore", invalid="ignore"):
        result[value] = OPERATORS[fun](values[left_rows], values[np.concatenate(rights)])
    compared_frame = pd.DataFrame(result, copy=False)
    compared_frame.attrs.update(frame.attrs)
    return compared_frame


def _cells(frame: pd.DataFrame, value: str, by: str) -> tuple[LongGroups, pd.DataFrame]:
    """Groups of rows that are one level at one combination of the other columns, and those columns."""
    skipping = [name for name in (value, ".row", *DRAW_COLUMNS) if name != by]
    if ".row" in frame.columns:
        # Stacked frames reuse row numbers, and then the other columns must do.
        with suppress(BayesLogitError):
            groups = LongGroups.of(frame, [name for name in (".row", CATEGORY) if name in frame.columns])
            if by in (heads := groups.heads(skipping)).columns:
                return groups, heads
    most = len(frame) / frame[".draw"].nunique()
    fixed = [
        name
        for name in frame.columns
        if name not in (*skipping, by, ".prediction") and frame[name].nunique() <= most
    ]
    groups = LongGroups.of(frame, [by, *fixed])
    return groups, groups.heads(skipping)


def _keys(heads: pd.DataFrame, by: str, predictors: list[str] | None) -> list[str]:
    """The columns that partners share: the predictors, and any others that leave every row a partner."""

    def count(names: list[str]) -> int:
        return len(combinations(heads, names)[1])

    others = [name for name in heads.columns if name != by]
    if predictors is None or not set(predictors) <= set(heads.columns):
        return others
    keys = [name for name in others if name in predictors]
    if by not in predictors:
        # ``by`` may be a label for one predictor, which is then what is being compared.
        following = [name for name in keys if count([by, name]) == count([by]) and count([name]) > 1]
        keys = [name for name in keys if [name] != following]
    for name in others:
        if name not in predictors and count([*keys, name, by]) == count([*keys, name]) * count([by]):
            keys.append(name)
    return [name for name in others if name in keys]


def _pairs(levels: Levels, comparison: Any, by: str, rows: int) -> list[tuple[int, int]]:
    count = len(levels)
    if count < 2:
        raise BayesLogitError(
            f"{by!r} has only the level {levels.labels[0]!r}, so there is nothing to compare."
        )
    if isinstance(comparison, str):
        one_of("comparison", comparison, ("default", "pairwise", "ordered", "control"))
        if comparison == "control":
            return [(level, 0) for level in range(1, count)]
        if comparison == "ordered" or (comparison == "default" and levels.ordered):
            return [(level, level - 1) for level in range(1, count)]
        require_room(count * (count - 1) // 2, rows, 2)
        return [(b, a) for a, b in itertools.combinations(range(count), 2)]
    given = [as_list(pair) for pair in as_list(comparison)]
    if not given or any(len(pair) != 2 for pair in given):
        raise BayesLogitError(
            f"comparison is a word or a list of pairs such as [(4, 2)], not {comparison!r}."
        )
    named = pd.Series([level for pair in given for level in pair], dtype=object)
    if ((codes := levels.codes(named)) < 0).any():
        raise BayesLogitError(
            f"{by!r} has no level {listed(named[codes < 0])} in draws. It has {listed(levels.values)}."
        )
    return [(int(a), int(b)) for a, b in codes.reshape(-1, 2)]


def _no_partner(row: pd.Series, keys: list[str], by: str, lacking: str) -> BayesLogitError:
    where = ", ".join(f"{name} = {row[name]}" for name in keys)
    return BayesLogitError(
        f"The row with {by} = {row[by]}, {where} has no partner with {by} = {lacking}. Rows that differ in a "
        "second predictor can't be compared: build the rows with expand_grid, or use average_epred_draws. "
        f"If a column only relabels {by!r}, drop it first."
    )
