"""Deciding what a column is, as people really save it: numbers, levels, or a mistake to name."""

import datetime
import re
from collections import defaultdict
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype, is_numeric_dtype

from bayeslogit import limits
from bayeslogit.errors import BayesLogitError, listed, warn
from bayeslogit.model.levels import STATED, Level, Levels, distinct, key_of, label_of, plain_value
from bayeslogit.model.syntax import quote_name

# More distinct whole numbers than this are a measurement, not a set of codes.
_FEW_LEVELS = 20
_NUMBER = re.compile(r"[-+−]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_DRESSED_NUMBER = re.compile(rf"\(?[-+−]?{_CURRENCY}? ?[-+−]?[\d.,][\d.,' ]*(?:%|[kK]|{_CURRENCY})?\)?")
_NUMBER_WITH_UNIT = re.compile(rf"(?:[A-Z]{{3}} |{_CURRENCY})?[-+]?\d[\d.,'’: ]*(?:/?[^\W\d]{{1,8}}\.?)?")
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}|\d\d?[- ][^\W\d]{3,9}[- ]\d{2,4}"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    r"|\d{0,2}(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[- ]?\d{2,4}"
    r"|[^\W\d]{3,9}\.? \d\d?,? \d{4})(?:[ T].*)?"
)
_NO_VALUE = re.compile(r"n/?a|n\.a\.|nan|null|none|nil|missing|unknown|tbd|#.*|[-–—.?]+", re.IGNORECASE)
_GENERATED_ID = re.compile(r"(?=.*\d)[A-Za-z0-9]{12,}")
_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uuid)|(?:empl?|employee|staff|person|manager|badge)[ _.-]?(?:id|no|num|number|#)"
    r"|rownames|index|unnamed: \d+)|.*[a-z](?:ID|Id)"
)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)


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
        column = column.sparse.to_dense()
    if _is_number_dtype(column):
        return _native_numbers(column) if column.dtype.kind == "f" else column
    codes, values = distinct(column)
    blank = [index for index, value in enumerate(values) if isinstance(value, str) and not plain_value(value)]
    return column.mask(np.isin(codes, blank)) if blank else column


def _number_in(value: Any) -> float | None:
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    text = str(plain_value(value))
    return float(text.replace("−", "-")) if _NUMBER.fullmatch(text) else None


def as_numbers(column: pd.Series) -> pd.Series:
    """A column of numbers. Text converts only where it can mean just one number."""
    if _is_number_dtype(column):
        return _native_numbers(column)
    codes, values = _used(column)
    _refuse_dates(column, values)
    numbers = [_number_in(value) for value in values]
    if strays := [value for value, number in zip(values, numbers, strict=True) if number is None]:
        raise BayesLogitError(_not_numbers(column.name, strays))
    return pd.Series(np.array([*numbers, np.nan])[codes], index=column.index, name=column.name)


def numbers_or_missing(column: pd.Series) -> pd.Series:
    """A column of floats, with NaN for whatever is not a number."""
    if _is_number_dtype(column):
        return _native_numbers(column).astype(float)
    codes, values = distinct(column)
    return pd.Series(np.array([*map(_number_in, values), None], dtype=float)[codes])


def _not_numbers(name: Any, strays: list[Any]) -> str:
    texts = [label_of(value) for value in strays]
    if any(_DRESSED_NUMBER.fullmatch(text) and re.search(r"\d", text) for text in texts):
        fix = (
            "Separators and signs can be read more than one way, so remove them first: "
            "pd.read_csv(..., thousands=',') or decimal=',', or .str.replace('[$%]', '', regex=True)."
        )
    else:
        fix = f"Correct them, or make them missing with pd.to_numeric(data[{name!r}], errors='coerce')."
    return f"Column {name!r} should hold numbers, but has text such as {listed(texts, 4)}. {fix}"


def _used(column: pd.Series) -> tuple[Any, list[Any]]:
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    return distinct(column.cat.remove_unused_categories() if is_categorical else column)


def _refuse_dates(column: pd.Series, values: list[Any]) -> None:
    dated = sum(isinstance(v, _TIMES) or bool(_DATE.fullmatch(label_of(v))) for v in values[:200])
    if dated > len(values[:200]) / 2:
        raise BayesLogitError(
            f"Column {column.name!r} holds dates or times, such as {label_of(values[0])!r}. Make a number "
            "from it first, such as years since hire: (cutoff - pd.to_datetime(column)).dt.days / 365.25. "
            f"For a few periods, write factor({quote_name(str(column.name))})."
        )


def as_factor(column: pd.Series) -> pd.Series:
    """A categorical column with used levels only, in which spellings of one level are merged.

    Levels that the user listed are never merged.
    """
    codes, values = _used(column)
    if _is_listed(column):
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


def _is_listed(column: pd.Series) -> bool:
    """Whether somebody chose the categories. Libraries give them sorted, or in order of appearance."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    categories, codes = column.cat.categories, column.cat.codes
    automatic = (
        categories.is_monotonic_increasing or pd.Index(codes[codes >= 0].unique()).is_monotonic_increasing
    )
    return bool(categories.name == STATED or column.cat.ordered or not automatic)


def _commonest(name: Any, spellings: dict[Level, int]) -> Level:
    if len(spellings) > 1 and all(_GENERATED_ID.fullmatch(str(spelling)) for spelling in spellings):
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
        number = _number_in(key)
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
        codes, values = _used(column)
        numbers = np.array([_number_in(value) for value in values], dtype=float)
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
            f"mo({column.name}) has more than {limits.MONOTONIC_STEPS} steps. Band the values, or use bs()."
        )
    return steps


def as_found(column: pd.Series) -> pd.Series:
    """Numbers or a factor, for a column that the formula names without saying which."""
    if _is_number_dtype(column):
        return _native_numbers(column)
    values = _used(column)[1]
    # A categorical is taken at its word, unless it looks like a whole export passed through astype().
    if isinstance(column.dtype, pd.CategoricalDtype) and (
        column.cat.ordered or len(values) <= _FEW_LEVELS or all(_number_in(v) is not None for v in values)
    ):
        return as_factor(column)
    if all(isinstance(value, bool | np.bool_) for value in values):
        return as_factor(column)
    _refuse_dates(column, values)
    name = quote_name(str(column.name))
    numbers = [_number_in(value) for value in values]
    texts = [label_of(value) for value, number in zip(values, numbers, strict=True) if number is None]
    if not texts:
        kinds = set(numbers)
        codes = (
            kinds != {0, 1} and len(kinds) <= _FEW_LEVELS and all(n is not None and n % 1 == 0 for n in kinds)
        )
        padded = any(re.match(r"0[0-9]", label_of(value)) for value in values)
        if padded or (codes and any(isinstance(value, str) for value in values)):
            raise BayesLogitError(
                f"Column {column.name!r} holds numbers as text ({listed(values, 4)}), which could be "
                f"amounts or labels. Write factor({name}) for labels, or use pd.to_numeric for amounts."
            )
        return as_numbers(column)
    many = len(values) > _FEW_LEVELS
    words = [
        t for t in texts if not (_DRESSED_NUMBER.fullmatch(t) or (many and _NUMBER_WITH_UNIT.fullmatch(t)))
    ]
    others = [word for word in words if not _NO_VALUE.fullmatch(word)]
    numeric = len(values) - len(words)
    has_digits = any(re.search(r"\d", label_of(value)) for value in values)
    # "0", "1", "2", "3+" are levels, but 1 to 5 beside "Not rated" are numbers with a gap.
    mostly = numeric > len(values) / 2 and (many or (numeric >= 3 and not re.search(r"\d", "".join(others))))
    if has_digits and numeric and (not others or mostly):
        raise BayesLogitError(f"{_not_numbers(column.name, texts)} If they are labels, write factor({name}).")
    return as_factor(column)


def refuse_identifier(column: pd.Series, people: float) -> None:
    """Stop an id or a name from entering the model as a slope or as one coefficient a person."""
    name = quote_name(str(column.name))
    if isinstance(column.dtype, pd.CategoricalDtype):
        count = len(column.cat.categories)
        if count > _FEW_LEVELS and count > people / (2 if count <= 100 else 5):
            raise BayesLogitError(
                f"Column {column.name!r} has {count:,} different values for {people:,.0f} people, such as "
                f"{listed(column.cat.categories[:3])}, so it looks like an id or a name. Leave it out, or "
                f"use it as a group: (1 | {name})."
            )
    elif _ID_NAME.fullmatch(str(column.name)) and not (column % 1).any() and column.nunique() > 2:
        raise BayesLogitError(
            f"Column {column.name!r} looks like an id ({listed(column.unique()[:3])}, ...), and a slope on "
            f"an id means nothing. Leave it out, or write (1 | {name}) or factor({name}). If it really is "
            f"an amount, write I({name})."
        )
