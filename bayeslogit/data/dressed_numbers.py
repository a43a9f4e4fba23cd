"""Numbers as a spreadsheet exports them, with separators, a currency or a percent sign."""

import re
from collections.abc import Sequence

from bayeslogit.data.levels import number_in, plain_value

CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_PARTS = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+−])?(?:(?P<before>{CURRENCY}) ?)?(?P<late>[-+−])?(?P<digits>[0-9.,'’ ]*[0-9])"
    rf" ?(?P<after>%|{CURRENCY})?(?(open)\))"
)
# The mark before the decimals, and what may then stand between thousands.
_CONVENTIONS = {".": ",'’ ", ",": ".'’ "}
_CHOICES = re.compile(r"(?:[1-9]|[12][0-9]|30)(?:,(?:[1-9]|[12][0-9]|30))*")


def numbers_in(values: Sequence[object]) -> list[float] | None:
    """A column's distinct values as numbers, if they allow just one reading. ``12%`` is 12."""
    plain = [number_in(value) for value in values]
    if None not in plain:
        return [number for number in plain if number is not None]
    found = [_PARTS.fullmatch(str(plain_value(value))) for value in values]
    parts = [match.groupdict("") for match in found if match]
    units = {part["before"] + part["after"] for part in parts if part["digits"].strip("0.,")}
    # An amount may go without its currency, but 0.12 beside 12% could be either.
    if len(parts) < len(values) or len(units - {""}) > 1 or {"", "%"} <= units or _are_choices(parts):
        return None
    is_text = [isinstance(value, str) for value in values]
    readings = {
        tuple(_read(part, mark if text else ".") for part, text in zip(parts, is_text, strict=True))
        for mark in _CONVENTIONS
    }
    whole = [
        [number for number in reading if number is not None] for reading in readings if None not in reading
    ]
    return whole[0] if len(whole) == 1 else None


def _are_choices(parts: list[dict[str, str]]) -> bool:
    """``1,3`` and ``2,4`` could be the boxes that somebody ticked."""
    texts = [part["digits"] for part in parts if not part["before"] + part["after"]]
    ticks = [text.split(",") for text in texts if _CHOICES.fullmatch(text)]
    return len(ticks) == len(parts) and all(len(own) == len(set(own)) for own in ticks)


def _read(part: dict[str, str], mark: str) -> float | None:
    whole, _, decimals = part["digits"].partition(mark)
    # The middle groups may be of two, as in India.
    grouped = (
        rf"[0-9]*|[1-9][0-9]{{0,2}}([{_CONVENTIONS[mark]}])(?:(?:[0-9]{{3}}\1)*|(?:[0-9]{{2}}\1)+)[0-9]{{3}}"
    )
    signs = part["open"] + part["sign"] + part["late"]
    if not re.fullmatch(grouped, whole) or not re.fullmatch("[0-9]*", decimals) or len(signs) > 1:
        return None
    return float(f"{'-' * (signs not in ('', '+'))}{re.sub('[^0-9]', '', whole)}.{decimals}")
