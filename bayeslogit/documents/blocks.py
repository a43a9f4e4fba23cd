"""The content of a document. Its text is never markup."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Every file is signed with this, and only a file that still is may be replaced.
MAKER = "bayeslogit"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without the control characters that XML can't hold."""
    return _NOT_IN_XML.sub(" ", text)


class Numeral(NamedTuple):
    """A cell that is set to the right. A workbook holds its ``value``, if it has one."""

    text: str
    value: float | None = None


type Cell = str | Numeral


def text_of(cell: Cell) -> str:
    """What a cell shows."""
    return printable(cell if isinstance(cell, str) else cell.text)


class Row(NamedTuple):
    """A ``"heading"`` stands above the rows that are ``"under"`` it."""

    cells: Sequence[Cell]
    kind: Literal["plain", "heading", "under"] = "plain"


@dataclass(frozen=True)
class Table:
    """``spans`` is a row above the ``headings``: each text, with the number of columns that it covers."""

    headings: Sequence[str]
    rows: Sequence[Row]
    spans: Sequence[tuple[str, int]] = ()

    @property
    def numeric(self) -> list[bool]:
        """Which columns are set to the right."""
        places = range(len(self.headings))
        return [any(isinstance(row.cells[place], Numeral) for row in self.rows) for place in places]

    def widths(self, room: float = math.inf) -> list[float]:
        """Each column's characters. To fit the ``room``, those of text give way, as far as they can."""
        wanted = [
            min(max(4, *map(len, heading.split()), *(len(text_of(r.cells[place])) for r in self.rows)), 44)
            + 3
            for place, heading in enumerate(self.headings)
        ]
        spare = [
            0 if right else max(width - 22, 0) for width, right in zip(wanted, self.numeric, strict=True)
        ]
        share = min(max(sum(wanted) - room, 0) / max(sum(spare), 1), 1)
        return [width - share * own for width, own in zip(wanted, spare, strict=True)]


@dataclass(frozen=True)
class Heading:
    """Level 2 is under the document's title."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """The ``"sentence"`` is the one that a reader should take away, and a ``"note"`` is small print."""

    text: str
    role: Literal["text", "sentence", "note"] = "text"


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Picture:
    """A chart, and what it shows for somebody who can't see it."""

    draw: Callable[[Axes], object]
    alt: str


type Block = Heading | Paragraph | Bullets | Table | Picture


@dataclass(frozen=True, eq=False)
class Document:
    """``alerts`` stand above everything. ``data`` has the numbers in full, for a format that is data."""

    title: str
    body: Sequence[Block]
    appendix: Sequence[Block] = ()
    alerts: Sequence[str] = ()
    data: pd.DataFrame | None = None


def lines_of(blocks: Sequence[Block]) -> Iterator[str]:
    """The words of some blocks, a line for each paragraph, item and row."""
    for block in blocks:
        if isinstance(block, Table):
            for cells in filter(any, [block.headings, *(row.cells for row in block.rows)]):
                yield " | ".join(filter(None, map(text_of, cells)))
        elif not isinstance(block, Picture):
            yield from map(printable, block.items if isinstance(block, Bullets) else [block.text])


def words_of(document: Document) -> list[str]:
    """All that is said around its tables."""
    return list(lines_of([block for block in document.body if not isinstance(block, Table)]))
