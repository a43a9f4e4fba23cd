"""Reading a column as people really save it: numbers, levels, or a mistake to name."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.data import guesses
from bayeslogit.data.dressed_numbers import numbers_in
from bayeslogit.data.levels import (
    STATED,
    Level,
    Levels,
    distinct,
    key_of,
    label_of,
    number_in,
    plain_value,
    used_values,
)
from bayeslogit.errors import BayesLogitError, listed, warn
from bayeslogit.words import quote_name


def _is_number_dtype(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column) and column.dtype.kind in "iuf"


def _native_numbers(column: pd.Series) -> pd.Series:
    if column.dtype == np.float64:
        return column
    if is_integer_dtype(column) and not column.hasnans and column.abs().max() < 2**63:
        return column.astype(np.int64)
    return pd.Series(column.to_numpy(float, na_value=np.nan), index=column.index, name=column.name)


def without_blanks(column: pd.Series) -> pd.Series:
    """The column with blank text, and NaN inside nullable floats, made missing."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy(), index=column.index, name=column.name)
    if _is_number_dtype(column):
        return _native_numbers(column) if column.dtype.kind == "f" else column
    codes, values = distinct(column)
    blank = [index for index, value in enumerate(values) if isinstance(value, str) and not plain_value(value)]
    return column.mask(np.isin(codes, blank)) if blank else column


def as_numbers(column: pd.Series) -> pd.Series:
    """A column of numbers. Text converts only where it can mean just one number."""
    if _is_number_dtype(column):
        return _native_numbers(column)
    codes, values = used_values(column)
    if guesses.are_dates(values):
        raise _holds_dates(column)
    if (numbers := numbers_in(values)) is None:
        strays = [value for value in values if number_in(value) is None]
        raise BayesLogitError(_not_numbers(column.name, strays, len(strays) == len(values)))
    return pd.Series(np.array([*numbers, np.nan])[codes], index=column.index, name=column.name)


def numbers_or_missing(column: pd.Series) -> pd.Series:
    """A column of floats, with NaN for whatever is not a number."""
    if _is_number_dtype(column):
        return _native_numbers(column).astype(float)
    codes, values = distinct(column)
    return pd.Series(np.array([*(numbers_in(values) or map(number_in, values)), None], dtype=float)[codes])


def _not_numbers(name: Any, strays: list[Any], is_all: bool = False) -> str:
    texts = [label_of(value) for value in strays]
    # Beside dressed numbers, it is the words that are in the way.
    texts = [text for text in texts if not guesses.is_dressed_number(text)] or texts
    if any(map(guesses.is_dressed_number, texts)):
        fix = (
            "Separators and signs can be read more than one way, so remove them first: "
            "pd.read_csv(..., thousands=',') or decimal=',', or .str.replace('[$%]', '', regex=True)."
        )
    elif is_all:
        fix = (
            f"Give numbers; or if these are levels, test for one, as in I({quote_name(str(name))} == "
            f"{texts[0]!r})."
        )
    else:
        fix = f"Correct them, or make them missing with pd.to_numeric(data[{name!r}], errors='coerce')."
    return f"Column {name!r} should hold numbers, but has text such as {listed(texts, 4)}. {fix}"


def _holds_dates(column: pd.Series) -> BayesLogitError:
    return BayesLogitError(
        f"Column {column.name!r} holds dates or times, such as {label_of(used_values(column)[1][0])!r}. Make "
        "a number "
        "from it first, such as years since hire: (cutoff - pd.to_datetime(column)).dt.days / 365.25. "
        f"For a few periods, write factor({quote_name(str(column.name))})."
    )


def require_amounts(values: Floats, what: str, whole: bool) -> None:
    """Refuse counts or weights that are negative, missing or infinite."""
    bad = ~np.isfinite(values) | (values < 0) | (whole & (values != np.round(values)))
    if bad.any():
        raise BayesLogitError(
            f"{what} must be {'a whole number, ' if whole else ''}zero or more in every row, but "
            f"{bad.sum():,} of them have values such as {listed(np.unique(values[bad]), 3)}. Correct or "
            "drop those rows."
        )


def as_factor(column: pd.Series) -> pd.Series:
    """A categorical column with used levels only, in which spellings of one level are merged.

    Levels that the user listed are never merged.
    """
    codes, values = used_values(column)
    if guesses.has_listed_levels(column):
        own = Levels(tuple(dict.fromkeys(map(plain_value, values))), bool(column.cat.ordered))
        if own.has_lookalikes:
            if column.cat.categories.name != STATED and not own.ordered:
                warn(
                    f"Column {column.name!r} lists categories that differ only in spelling, and they were "
                    "kept apart. To merge them, use astype(str)."
                )
            return pd.Series(own.categorical(own.codes(column)), index=column.index, name=column.name)
    counts = np.bincount(codes[codes >= 0], minlength=len(values)).tolist()
    keys = [key_of(value) for value in values]
    spellings: dict[str, dict[Level, int]] = defaultdict(lambda: defaultdict(int))
    for key, value, count in zip(keys, values, counts, strict=True):
        spellings[key][plain_value(value)] += count
    chosen = _retyped({key: _commonest(column.name, found) for key, found in spellings.items()})
    if merged := [list(found) for found in spellings.values() if sum(isinstance(s, str) for s in found) > 1]:
        examples = "; ".join(" = ".join(map(repr, group)) for group in merged[:3])
        warn(
            f"In column {column.name!r}, different spellings were read as one level: {examples}. "
            "To keep them apart, list them with bl.factor(column, levels=[...])."
        )
    order = list(chosen)
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if not is_categorical:
        order.sort(key=lambda key: key if isinstance(chosen[key], str) else chosen[key])
    levels = Levels(tuple(chosen[key] for key in order), is_categorical and bool(column.cat.ordered))
    position = {key: index for index, key in enumerate(order)}
    recoded = np.array([*(position[key] for key in keys), -1])[codes]
    return pd.Series(levels.categorical(recoded), index=column.index, name=column.name)


def _commonest(name: Any, spellings: dict[Level, int]) -> Level:
    if len(spellings) > 1 and guesses.are_generated_ids(spellings):
        raise BayesLogitError(
            f"Column {name!r} has ids that differ only in case: {listed(spellings)}. If they are the same, "
            "use .str.upper(); if not, number them with pd.factorize(column)[0]."
        )
    # On a tie prefer "Sales" to "SALES" and "sales", whatever the order of the rows.
    return min(spellings, key=lambda s: (-spellings[s], str(s) != str(s).title(), str(s)))


def _retyped(levels: dict[str, Level]) -> dict[str, Level]:
    """Levels of one type, so that text such as "4" or "true" acts as the clean value would."""
    if levels.keys() <= {"true", "false"}:
        return {key: key == "true" for key in levels}
    numbers: dict[str, Level] = {}
    for key in levels:
        number = number_in(key)
        exact = int(key) if re.fullmatch(r"-?[0-9]{1,18}", key) else number
        if exact is None or label_of(exact) != key:
            return {key: label_of(value) for key, value in levels.items()}
        numbers[key] = exact
    return numbers


def as_steps(column: pd.Series) -> pd.Series:
    """An ordered factor for ``mo()``. Whole numbers get a level for each step, as in brms."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        steps = as_factor(column)
    else:
        codes, values = used_values(column)
        numbers = np.array([number_in(value) for value in values], dtype=float)
        if not np.isfinite(numbers).all() or (numbers % 1).any():
            raise BayesLogitError(
                f"mo() needs whole numbers or an ordered factor, and {column.name!r} has "
                f"{listed(values, 4)}. Give the order with factor(column, levels=[...], ordered=True)."
            )
        low, high = int(numbers.min()), int(numbers.max())
        levels = Levels(tuple(range(low, min(high, low + limits.MONOTONIC_STEPS + 1) + 1)), ordered=True)
        positions = np.minimum(numbers - low, len(levels) - 1).astype(int)
        steps = pd.Series(levels.categorical(positions[codes]), index=column.index, name=column.name)
    if len(steps.cat.categories) > limits.MONOTONIC_STEPS + 1:
        raise BayesLogitError(
            f"mo({column.name}) has more than {limits.MONOTONIC_STEPS} steps. Band the values, or use s()."
        )
    return steps


def as_found(column: pd.Series) -> pd.Series:
    """Numbers or a factor, for a column that the formula names without saying which."""
    if _is_number_dtype(column):
        return _native_numbers(column)
    name, values = quote_name(str(column.name)), used_values(column)[1]
    match guesses.kind_of_text(column):
        case "labels":
            return as_factor(column)
        case "numbers":
            return as_numbers(column)
        case "dates":
            raise _holds_dates(column)
        case "codes or numbers":
            raise BayesLogitError(
                f"Column {column.name!r} holds numbers as text ({listed(values, 4)}), which could be "
                f"amounts or labels. Write factor({name}) for labels, or use pd.to_numeric for amounts."
            )
        case "numbers with strays":
            strays = [value for value in values if number_in(value) is None]
            raise BayesLogitError(
                f"{_not_numbers(column.name, strays)} If they are labels, write factor({name})."
            )


def refuse_identifier(column: pd.Series, people: float) -> None:
    """Stop an id or a name from entering the model as a slope or as one coefficient a person."""
    if not guesses.is_identifier(column, people):
        return
    name = quote_name(str(column.name))
    if isinstance(column.dtype, pd.CategoricalDtype):
        raise BayesLogitError(
            f"Column {column.name!r} has {len(column.cat.categories):,} different values for {people:,.0f} "
            "people, such as "
            f"{listed(column.cat.categories[:3])}, so it looks like an id or a name. Leave it out, or "
            f"use it as a group: (1 | {name}). If each really needs a coefficient, write factor({name})."
        )
    raise BayesLogitError(
        f"Column {column.name!r} looks like an id ({listed(column.unique()[:3])}, ...), and a slope on "
        f"an id means nothing. Leave it out, or write (1 | {name}) or factor({name}). If it really is "
        f"an amount, write I({name})."
    )
