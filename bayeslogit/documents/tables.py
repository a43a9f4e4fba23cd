"""A frame of results as a table for a reader."""

import math
import re
from collections.abc import Collection
from typing import Any, Literal

import pandas as pd

from bayeslogit.documents.blocks import Cell, Numeral, Row, Table, text_of
from bayeslogit.words import amount, capitalised, decimals_for, readable, share

type Unit = Literal["percent", "points"]

_HEADINGS = {
    "n": "Number",
    "ok": "Passed",
    "auc": "AUC",
    "p_value": "p-value",
    "p_positive": "Chance of a rise",
    "p_above": "Chance of being above",
    "p_within": "Chance that it is in range",
    "p_above_next": "Chance of beating the next",
    "p_below_four_fifths": "Chance of being below four fifths",
}
_MOST_COLUMNS = 11


def table_of(frame: pd.DataFrame, in_percent: Collection[str], in_points: Collection[str]) -> Table:
    """Blank columns are left out, and a table that is much wider than long is turned on its side."""
    headings, columns = [], []
    for name, column in frame.items():
        unit: Unit | None = "percent" if name in in_percent else "points" if name in in_points else None
        if _HEADINGS.get(str(name), "").startswith("Chance"):
            cells: list[Cell] = ["" if math.isnan(chance) else _chance(chance) for chance in column]
        else:
            cells = _cells(column, unit)
        if any(cells):
            headings.append(_heading(str(name)) + ", in points" * (unit == "points"))
            columns.append(cells)
    if len(columns) > _MOST_COLUMNS and len(frame) < _MOST_COLUMNS:
        lines = [[heading, *cells] for heading, cells in zip(headings, columns, strict=True)]
        return Table(list(map(text_of, lines[0])), list(map(Row, lines[1:])))
    return Table(headings, list(map(Row, zip(*columns, strict=True))))


def _chance(chance: float) -> Numeral:
    return Numeral(text := share(chance), chance if text[0].isdigit() else None)


def _heading(name: str) -> str:
    if end := re.fullmatch(r"(.*)\.(lower|upper)", name):
        return capitalised(", ".join(filter(None, [end[1] and readable(end[1]), f"{end[2]} end"])))
    return _HEADINGS.get(name) or capitalised(readable(name))


def _cells(column: pd.Series, unit: Unit | None) -> list[Cell]:
    if column.dtype.kind not in "fiu":
        return list(map(_word, column))
    values = (column.astype(float) * (100 if unit == "points" else 1)).tolist()
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    largest, pattern = max(sizes, default=1), "," * (max(sizes, default=0) >= 10_000)
    if unit == "percent":
        pattern = f".{max(decimals_for(min(largest, 0.5)), 1)}%"
    elif all(size.is_integer() for size in sizes):
        pattern += ".0f"
    elif unit is None and min(sizes) < largest / 100:
        return ["" if math.isnan(value) else Numeral(_word(value), value) for value in values]
    else:
        pattern += f".{min(max(2 - math.floor(math.log10(largest)) - (unit == 'points'), 1), 8)}f"
    return ["" if math.isnan(value) else Numeral(format(value, f"z{pattern}"), value) for value in values]


def _word(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return amount(value) if isinstance(value, float) and math.isfinite(value) else str(value)


def as_text(table: Table) -> str:
    """For a terminal."""
    above = [part for text, count in table.spans for part in [text, *[""] * (count - 1)]]
    lines = [*[above] * bool(above), table.headings]
    lines += [
        ["  " * (row.kind == "under") + text_of(row.cells[0]), *map(text_of, row.cells[1:])]
        for row in table.rows
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [str.rjust if right else str.ljust for right in table.numeric]
    return "\n".join(
        "  ".join(side(text, width) for side, text, width in zip(sides, line, widths, strict=True)).rstrip()
        for line in lines
    )
