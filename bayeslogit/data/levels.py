"""The levels of a factor, and finding a level however it is spelt or typed."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Ints
from bayeslogit.errors import BayesLogitError, did_you_mean, listed

type Level = bool | int | float | str

# The name of categories that look alike but were listed apart. It travels with the column.
STATED = "stated levels"
_INVISIBLE = str.maketrans("", "", "\0\ufeff\u200b")
_NUMBER = re.compile(r"[-+−]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE_WITH_POINT = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
_FINAL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_TRUTH = {"true": "1", "false": "0", "1": "true", "0": "false"}


def plain_value(value: Any) -> Level:
    """A cell as a Python value: whole floats as integers, and text without stray spaces."""
    if isinstance(value, str):
        return " ".join(unicodedata.normalize("NFC", value.translate(_INVISIBLE)).split())
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        # Fifteen figures, as R prints, so that 0.1 + 0.2 finds the level 0.3.
        number = float(value)
        return int(number) if number.is_integer() else float(f"{number:.15g}")
    return plain_value(str(value))


def label_of(value: Any) -> str:
    """A level as names spell it."""
    plain = plain_value(value)
    return str(plain).upper() if isinstance(plain, bool) else str(plain)


def key_of(value: Any) -> str:
    """What two spellings of one level have in common."""
    label = _FINAL_STOP.sub("", unicodedata.normalize("NFKC", label_of(value)).casefold())
    whole = _WHOLE_WITH_POINT.fullmatch(label)
    return whole[1] if whole else label


def distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Codes (-1 where missing) and the values they stand for."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy().astype(np.intp), column.cat.categories.tolist()
    try:
        codes, values = pd.factorize(column)
    except TypeError, NotImplementedError:
        raise BayesLogitError(
            f"Column {column.name!r} holds lists or other containers. Give each cell one value."
        ) from None
    return codes, values.tolist()


def used_values(column: pd.Series) -> tuple[Ints, list[Any]]:
    """As `distinct`, without categories that no row has."""
    codes, values = distinct(column)
    used = np.flatnonzero(np.bincount(codes + 1, minlength=len(values) + 1)[1:])
    places = np.full(len(values) + 1, -1)
    places[used] = np.arange(len(used))
    return places[codes], [values[index] for index in used]


def number_in(value: Any) -> float | None:
    """A cell as a number, if it can mean just one."""
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value)
    text = str(plain_value(value))
    return float(text.replace("−", "-")) if _NUMBER.fullmatch(text) else None


@dataclass(frozen=True)
class Levels:
    """A factor's levels in order. The first is the reference."""

    values: tuple[Level, ...]
    ordered: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> Levels:
        """The levels of a cleaned column: its categories, or else its sorted values."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            return cls(tuple(map(plain_value, column.cat.categories.tolist())), bool(column.cat.ordered))
        return cls(tuple(dict.fromkeys(map(plain_value, np.unique(column).tolist()))))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def labels(self) -> list[str]:
        """Each level as names spell it."""
        return [label_of(value) for value in self.values]

    @property
    def is_boolean(self) -> bool:
        """Whether the levels are false and true."""
        return all(isinstance(value, bool) for value in self.values)

    @cached_property
    def has_lookalikes(self) -> bool:
        """Whether two levels differ only as spellings do, which only a user's own list allows."""
        return len(set(map(key_of, self.values))) < len(self)

    def position(self, value: Any) -> int:
        """A value's position among the levels, or -1 if it is none of them or could be two."""
        if self.has_lookalikes and (label := label_of(value)) in self.labels:
            return self.labels.index(label)
        return self._positions.get(key_of(value), -1)

    @cached_property
    def _positions(self) -> dict[str, int]:
        positions: dict[str, int] = {}
        for index, key in enumerate(map(key_of, self.values)):
            positions[key] = -1 if key in positions else index
        if positions.keys() <= _TRUTH.keys():
            return {_TRUTH[key]: index for key, index in positions.items()} | positions
        return positions

    def codes(self, column: pd.Series) -> Ints:
        """Each cell's position among the levels, or -1 if it is none of them."""
        codes, values = distinct(column)
        if tuple(values) == self.values:
            return codes
        return np.array([*map(self.position, values), -1])[codes]

    def known_codes(self, column: pd.Series, name: str) -> Ints:
        """As `codes`, but a value that is no level is an error."""
        codes = self.codes(column)
        if (codes < 0).any():
            unknown = [plain_value(value) for value in column[codes < 0].unique()]
            raise BayesLogitError(
                f"{name!r} has no level {listed(unknown)} in the fitted data."
                f"{did_you_mean(unknown[0], self.labels)} Its levels are {listed(self.values, 12)}."
            )
        return codes

    def categorical(self, codes: Any) -> pd.Categorical:
        """A column with these levels."""
        categories: pd.Index = pd.Index(list(self.values), name=STATED if self.has_lookalikes else None)
        return pd.Categorical.from_codes(codes, categories=categories, ordered=self.ordered)
