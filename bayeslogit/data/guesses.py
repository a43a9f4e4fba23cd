"""Every guess about what a column is. docs/data.md lists them, each with the way to overrule it.

These only answer. The caller first looks for what the user has stated, and words any error.
"""

import datetime
import itertools
import re
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints
from bayeslogit.data.dressed_numbers import CURRENCY, numbers_in
from bayeslogit.data.levels import STATED, Level, key_of, label_of, number_in, used_values

# More distinct whole numbers than this are a measurement, not a set of codes.
_FEW_LEVELS = 20
_MONTH = r"(?i:jan|f[eé][bv]|m[aä]r|a[pbv]r|ma[iy]|ju[nli]|a[uo][gû]|sep|o[ck]t|nov|d[eéi][cz])[^\W\d]{0,6}"
_DRESSED_NUMBER = re.compile(rf"\(?[-+−]?{CURRENCY}? ?[-+−]?[\d.,][\d.,' ]*(?:%|[kK]|{CURRENCY})?\)?")
_NUMBER_WITH_UNIT = re.compile(rf"(?:[A-Z]{{3}} |{CURRENCY})?[-+]?\d[\d.,'’: ]*(?:/?[^\W\d]{{1,8}}\.?)?")
_DATE = re.compile(
    r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?[- ]{_MONTH}[- ]\d{{2,4}}"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    r"|\d{0,2}(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[- ]?\d{2,4}"
    rf"|{_MONTH}\.? \d\d?,? \d{{4}})(?:[ T].*)?"
)
_NO_VALUE = re.compile(r"n/?a|n\.a\.|nan|null|none|nil|missing|unknown|tbd|#.*|[-–—.?]+", re.IGNORECASE)
_GENERATED_ID = re.compile(r"(?=.*\d)[A-Za-z0-9]{12,}")
_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uuid)|(?:empl?|employee|staff|person|manager|badge)[ _.-]?(?:id|no|num|number|#)"
    r"|rownames|index|unnamed: \d+)|.*[a-z](?:ID|Id)"
)
_PERSON_ID = re.compile(
    r"(?:empl?|employee|staff|person|worker|subject|participant|respondent|candidate|applicant|individual"
    r"|patient|student)[ _.-]?(?:id|no|num|number|code|key|#)?|p?id",
    re.IGNORECASE,
)
_UNIT_OF_TIME = re.compile(r"(?<![a-z])(day|week|month|quarter|year)s?(?![a-z])")
_STANDARDISED_SUFFIX = re.compile(r"_(?:s|z|std|scaled)$")
_EVENTS = {
    **{noun: noun for noun in ("admission", "attrition", "churn", "default", "promotion", "survival")},
    "promoted": "promotion",
    "admitted": "admission",
    "admit": "admission",
    "survived": "survival",
    "left": "leaving",
    "leaver": "leaving",
    "turnover": "leaving",
    "quit": "quitting",
    "stayed": "staying",
    "resigned": "resigning",
    "churned": "churn",
    "defaulted": "default",
    "accepted": "acceptance",
    **{done: f"being {done}" for done in ("hired", "fired", "dismissed", "retained", "selected", "approved")},
}
_SEXES = {
    **dict.fromkeys(["woman", "women", "female", "f"], "female"),
    **dict.fromkeys(["man", "men", "male", "m"], "male"),
}
_PLACE = re.compile(r"department|dept|division|team|region|office|site|location|country|city|field", re.I)
_RATING_WORDS = {
    word: rank
    for rank, words in enumerate(
        [
            "unsatisfactory unacceptable never terrible",
            "poor bad low bottom below needs disagree dissatisfied rarely unlikely worse",
            "fair medium middle moderate meets neutral neither average satisfactory sometimes ok same",
            "good high exceeds above agree satisfied often likely better",
            "great excellent outstanding exceptional top always",
        ],
        -2,
    )
    for word in words.split()
}
_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)
_PAIRS = (("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"))
AFFIRMS = {key: key == yes for yes, no in _PAIRS for key in (yes, no)}

type TextKind = Literal["labels", "numbers", "dates", "codes or numbers", "numbers with strays"]


def yes_no_pair(keys: Collection[str]) -> tuple[str, str] | None:
    """The yes and the no, if the values are a usual way to write them."""
    return next((pair for pair in _PAIRS if set(keys) <= set(pair)), None)


def are_dates(values: list[object]) -> bool:
    """Whether most of some distinct values are dates or times."""
    dated = sum(isinstance(v, _TIMES) or bool(_DATE.fullmatch(label_of(v))) for v in values[:200])
    return dated > len(values[:200]) / 2


def is_dressed_number(text: str) -> bool:
    """Whether text is a number with separators, a currency or a percent sign."""
    return bool(_DRESSED_NUMBER.fullmatch(text) and re.search(r"\d", text))


def are_generated_ids(spellings: Collection[Level]) -> bool:
    """Whether spellings that differ in case could be different people."""
    return all(_GENERATED_ID.fullmatch(str(spelling)) for spelling in spellings)


def has_listed_levels(column: pd.Series) -> bool:
    """Whether somebody chose the categories. Libraries give them sorted, or in order of appearance."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return False
    categories, codes = column.cat.categories, column.cat.codes
    automatic = (
        categories.is_monotonic_increasing or pd.Index(codes[codes >= 0].unique()).is_monotonic_increasing
    )
    return bool(categories.name == STATED or column.cat.ordered or not automatic)


def kind_of_text(column: pd.Series) -> TextKind:
    """What a column holds whose dtype is not a number's."""
    values = used_values(column)[1]
    numbers = [number_in(value) for value in values]
    # A categorical is taken at its word, unless it looks like a whole export passed through astype().
    if isinstance(column.dtype, pd.CategoricalDtype) and (
        has_listed_levels(column) or len(values) <= _FEW_LEVELS or None not in numbers
    ):
        return "labels"
    if all(isinstance(value, bool | np.bool_) for value in values):
        return "labels"
    if are_dates(values):
        return "dates"
    texts = [label_of(value) for value, number in zip(values, numbers, strict=True) if number is None]
    if not texts:
        kinds = set(numbers)
        codes = (
            kinds != {0, 1} and len(kinds) <= _FEW_LEVELS and all(n is not None and n % 1 == 0 for n in kinds)
        )
        padded = any(re.match(r"0[0-9]", label_of(value)) for value in values)
        unclear = padded or (codes and any(isinstance(value, str) for value in values))
        return "codes or numbers" if unclear else "numbers"
    if numbers_in(values):
        return "numbers"
    many = len(values) > _FEW_LEVELS
    words = [
        t for t in texts if not (_DRESSED_NUMBER.fullmatch(t) or (many and _NUMBER_WITH_UNIT.fullmatch(t)))
    ]
    others = [word for word in words if not _NO_VALUE.fullmatch(word)]
    numeric = len(values) - len(words)
    has_digits = any(re.search(r"\d", label_of(value)) for value in values)
    # "0", "1", "2", "3+" are levels, but 1 to 5 beside "Not rated" are numbers with a gap.
    mostly = numeric > len(values) / 2 and (many or (numeric >= 3 and not re.search(r"\d", "".join(others))))
    return "numbers with strays" if has_digits and numeric and (not others or mostly) else "labels"


def is_identifier(column: pd.Series, people: float) -> bool:
    """Whether a cleaned column is an id or a name: by its header for numbers, and its size for levels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        count = len(column.cat.categories)
        return count > _FEW_LEVELS and count > people / (2 if count <= 100 else 5)
    return bool(_ID_NAME.fullmatch(str(column.name))) and not (column % 1).any() and column.nunique() > 2


def is_person_id(name: object) -> bool:
    """Whether a header is that of a person's own id, and not a manager's or a team's."""
    return bool(_PERSON_ID.fullmatch(str(name).strip()))


def unit_of_time(name: str) -> str | None:
    """``month`` for a header such as ``tenure_months``."""
    found = _UNIT_OF_TIME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return found[1] if found else None


def event_behind(name: str) -> str | None:
    """``leaving`` for a yes/no column called ``left``."""
    return _EVENTS.get(name.strip().casefold())


def sex_behind(name: str, level: Level) -> str | None:
    """``female`` or ``male``, for such a level of a column of gender."""
    return _SEXES.get(key_of(level)) if name.strip().casefold() in ("gender", "sex") else None


def is_a_place(name: str) -> bool:
    """Whether people are *in* a column's values."""
    return bool(_PLACE.fullmatch(name.strip()))


def are_measurements(levels: Collection[Level]) -> bool:
    """Whether the levels of a would-be group are amounts."""
    return any(isinstance(value, float) for value in levels)


def looks_standardised(column: pd.Series) -> bool:
    """Whether a column of numbers was scaled before the fit, so that they mean nothing to a reader."""
    slack = 0.05 if _STANDARDISED_SUFFIX.search(str(column.name)) else 1e-4
    return bool(abs(column.mean()) < slack and abs(column.std() - 1) < max(slack, 1 / len(column)))


def name_behind(name: str, made_by: Literal["scale", "factor", "id"]) -> str:
    """A helper column's name without its suffix: ``rating`` for ``rating_z`` or ``rating_f``."""
    suffix = {"scale": _STANDARDISED_SUFFIX.pattern, "factor": "_f$", "id": "(?i) id$"}[made_by]
    return re.sub(suffix, "", name)


def are_row_numbers(index: pd.Index, rows: int) -> bool:
    """Whether an index only counts rows, and so holds no name or staff id."""
    return index.name is None and index.dtype.kind == "i" and index.max() < 10 * rows + 500


def counts_periods(codes: Ints, groups: Ints) -> bool:
    """Whether a column's ranks go up by one within groups of different lengths, as a person's periods do."""
    order = np.lexsort((codes, groups))
    steps: Floats = np.diff(codes[order])[np.diff(groups[order]) == 0]
    return bool(len(steps) and steps.all() and np.mean(steps == 1) > 0.8 and np.ptp(np.bincount(groups)))


def are_periods_at_risk(period: Floats, outcome: Floats) -> bool:
    """Whether rows thin out by at least each period's events, as those of people at risk do."""
    values, places, sizes = np.unique(period, return_inverse=True, return_counts=True)
    staying = sizes - np.bincount(places, outcome == 1)
    return bool(len(values) > 3 and values[0] == 1 and (sizes[1:] <= staying[:-1]).all() and outcome.any())


def gap_in_scale(values: list[int]) -> tuple[int, int] | None:
    """Neighbours among sorted ratings with a gap between them that suggests a code for no answer."""
    gaps = [(low, high) for low, high in itertools.pairwise(values) if high - low > 1]
    for low, high in gaps:
        # Codes for no answer stand alone, above a scale of five or more or below zero.
        if high - low > 3 or (high == values[-1] and high > 5) or (low == values[0] and low < 0 <= high):
            return low, high
    return None


def is_scrambled_scale(levels: Sequence[Level]) -> bool:
    """Whether the words of a rating scale were sorted by letter, against their usual meaning."""
    keys, ranks = [key_of(level) for level in levels], []
    for words in map(str.split, keys):
        if rank := [_RATING_WORDS[word] for word in words if word in _RATING_WORDS][:1]:
            ranks.append(rank[0] * (1.5 if words[0] in ("very", "strongly") else 1))
    return keys == sorted(keys) and ranks not in (sorted(ranks), sorted(ranks, reverse=True))
