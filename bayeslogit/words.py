"""Numbers and names as they appear in sentences and on charts."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import SupportsFloat

# Any letter of any script, with its combining marks, plus digits, "_" and ".".
NAME_CHARACTER = r"[^\s!-\-/:-@\[-^`{-~]"
_PLAIN_NAME = re.compile(rf"(?!\.?[0-9]|\.$){NAME_CHARACTER}+")


def decimals_for(*probabilities: float) -> int:
    """Decimals of a percentage: none for ordinary rates, more where all are near 0% or 100%."""
    room = max(min(p, 1 - p) for p in probabilities)
    return 0 if room >= 0.095 else 1 if room >= 0.0095 else 2 if room >= 0.00095 else 3


def decimals_to_separate(lower: float, upper: float) -> int:
    """Decimals of a percentage at which an interval's ends clearly differ."""
    return min(max(math.ceil(-math.log10(max(100 * (upper - lower), 1e-9) / 3)), 0), 3)


def percent(probability: float, decimals: int | None = None) -> str:
    """A probability in percent, never rounded to 0% or 100%."""
    if decimals is None:
        decimals = decimals_for(probability)
    for places in range(decimals, max(decimals, 2) + 1):
        if 0 < round(100 * probability, places) < 100:
            return f"{100 * probability:.{places}f}%"
    smallest = 10.0**-places
    return f"under {smallest:.{places}f}%" if probability < 0.5 else f"over {100 - smallest:.{places}f}%"


def share(fraction: float) -> str:
    """A share of posterior draws, which can't be told apart beyond 1% and 99%."""
    return "under 1%" if fraction < 0.01 else "over 99%" if fraction > 0.99 else f"{fraction:.0%}"


def points(difference: float, decimals: int = 0) -> str:
    """A difference of probabilities in percentage points, with decimals added so that it keeps its sign."""
    for places in range(decimals, max(decimals, 3) + 1):
        if round(100 * difference, places) != 0:
            return f"{100 * difference:.{places}f}"
    return "0"


def amount(value: float) -> str:
    """A value in business units: whole numbers in full, others to three or four figures."""
    if float(value).is_integer() or abs(value) >= 1000:
        return f"{value + 0.0:,.0f}" if abs(value) >= 10_000 else f"{value + 0.0:.0f}"
    if float(f"{value:.5g}") == value:
        return f"{value:.5g}"
    places = max(2 - math.floor(math.log10(abs(value))), 0)
    return f"{value:.{places}f}" if places <= 6 else f"{value:.3g}"


def amount_within(value: float, span: float) -> str:
    """A value with as many decimals as tell apart the ends of an interval of this length."""
    if not span > 1e-5 * abs(value):
        return amount(float(f"{value:.6g}"))
    places = max(1 - math.floor(math.log10(span)), 0)
    return f"{value + 0.0:,.{places}f}" if abs(value) >= 10_000 else f"{value + 0.0:.{places}f}"


def level_name(percentage: float) -> str:
    """An interval's width, such as ``95%``."""
    return f"{100 * percentage:g}%"


def counted(count: SupportsFloat, singular: str, plural: str | None = None) -> str:
    """``1 row`` or ``1,200 rows``."""
    return f"{float(count):,.0f} {singular if round(float(count)) == 1 else plural or singular + 's'}"


def joined(items: Sequence[str], most: int = 6, by: str = "and") -> str:
    """``a, b and c``, with a count in place of a long tail."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} others"]
    return f" {by} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def kept_apart(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with ``__1``, ``__2``, ... after any that would repeat."""
    names, used, result = list(names), set(taken), []
    wanted = set(names)
    for name in names:
        unique, copy = name, 0
        while unique in used or (copy and unique in wanted):
            copy += 1
            unique = f"{name}__{copy}"
        used.add(unique)
        result.append(unique)
    return result


def quote_name(name: str) -> str:
    """A column's name as a formula must spell it."""
    return name if _PLAIN_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def readable(column: str) -> str:
    """A column's name as words: ``customer_rate`` and ``CustomerRate`` give ``customer rate``."""
    if re.fullmatch(r"(?:[A-Z][a-z]+){2,}", column):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()
    return column.replace("_", " ").strip() or column


def capitalised(text: str) -> str:
    """The text with its first letter in upper case and the rest untouched."""
    return text[:1].upper() + text[1:]


class Twofold(str):
    """Text for the analyst, which also has a ``plain`` form for a manager: no code and no statistics."""

    plain: str

    def __new__(cls, text: str, plain: str = "") -> Twofold:
        self = super().__new__(cls, text)
        self.plain = plain
        return self

    def __add__(self, other: str) -> Twofold:
        return Twofold(f"{self}{other}", self.plain + plainly(other))

    def __radd__(self, other: str) -> Twofold:
        return Twofold(other, other) + self


def plainly(text: str) -> str:
    """What a manager gets of some text."""
    return text.plain if isinstance(text, Twofold) else text
