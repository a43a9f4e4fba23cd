"""An Excel workbook: the table with its numbers as numbers, and what is said of it underneath."""

import functools
import io
import math
from typing import Any

import xlsxwriter

from bayeslogit.documents.blocks import MAKER, Document, Numeral, Table, printable, text_of, words_of


def content(document: Document) -> bytes:
    """The file. Text is only ever written as text, so no cell is a formula or a link."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"title": printable(document.title), "author": MAKER})
        table = next(block for block in document.body if isinstance(block, Table))
        _fill(book, table, document.title, words_of(document))
    return buffer.getvalue()


def _fill(book: Any, table: Table, title: str, notes: list[str]) -> None:
    sheet, style = book.add_worksheet("Table"), functools.cache(lambda **settings: book.add_format(settings))
    sides, widths = ["right" if right else "left" for right in table.numeric], table.widths()
    for place, width in enumerate(widths):
        sheet.set_column(place, place, max(width, 11))

    def across(row: int, first: int, count: int, text: str, **settings: Any) -> None:
        look = style(text_wrap=True, valign="top", **settings)
        if count > 1:
            sheet.merge_range(row, first, row, first + count - 1, "", look)
        sheet.write_string(row, first, printable(text), look)

    def paragraph(row: int, text: str, **settings: Any) -> None:
        count = min(len(widths), 8)
        across(row, 0, count, text, **settings)
        # Excel doesn't fit a row's height to a merged cell.
        sheet.set_row(row, 15.5 * math.ceil(len(text) / sum(max(width, 11) for width in widths[:count])) + 2)

    paragraph(0, title, bold=True)
    first, top = 0, 1 + bool(table.spans)
    for text, count in table.spans:
        across(1, first, count, text, bold=True, align="center", bottom=int(bool(text)))
        first += count
    for place, heading in enumerate(table.headings):
        across(top, place, 1, heading, bold=True, align=sides[place], bottom=1)
    for number, row in enumerate(table.rows, top + 1):
        lines = max(
            math.ceil(len(text_of(cell)) / (width - 3)) for cell, width in zip(row.cells, widths, strict=True)
        )
        if lines > 1:
            sheet.set_row(number, 15.5 * (lines + (lines > 2)))
        for place, cell in enumerate(row.cells):
            if isinstance(cell, Numeral) and cell.value is not None and math.isfinite(cell.value):
                sheet.write_number(
                    number, place, cell.value, style(num_format=_pattern(cell.text), valign="top")
                )
            elif text := text_of(cell):
                look = {} if place else {"bold": row.kind == "heading", "indent": int(row.kind == "under")}
                across(number, place, 1, text, align=sides[place], **look)
    for number, note in enumerate(notes, top + len(table.rows) + 2):
        paragraph(number, note, font_color="#444444")
    sheet.freeze_panes(top + 1, 0)
    sheet.fit_to_pages(1, 0)


def _pattern(text: str) -> str:
    """The number format that shows a value as this text does."""
    if "e" in text:
        return "General"
    decimals = len(text.rstrip("%").partition(".")[2])
    return (
        ("#,##0" if "," in text else "0") + f".{'0' * decimals}" * bool(decimals) + "%" * text.endswith("%")
    )
