"""A Word document, with text that can be edited and real tables."""

import io
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from bayeslogit.documents.blocks import (
    Block,
    Bullets,
    Document,
    Heading,
    Paragraph,
    Picture,
    Table,
    printable,
    text_of,
)
from bayeslogit.documents.office import GREY, INK, RED, finished
from bayeslogit.plots.export import rendered

_MARGIN = Inches(0.9)
# Each style's size, colour, boldness and space after.
_STYLES = {
    "Normal": (10.5, "1C1C1C", False, 5),
    "Title": (18, INK, True, 8),
    "Heading 1": (13, INK, True, 3),
    "Heading 2": (11, INK, True, 3),
    "Sentence": (12.5, "1C1C1C", False, 6),
    "Alert": (11, RED, True, 4),
    "Note": (8.5, GREY, False, 2),
    "Cell": (9, "1C1C1C", False, 1),
}
_ROLES = {"text": "Normal", "sentence": "Sentence", "note": "Note"}
_MOST_UPRIGHT = 92  # characters across a table
_CHARACTER = 0.067  # inches, in a table


def content(document: Document) -> bytes:
    """The file. Its appendix starts a page."""
    file = docx.Document()
    for name, (size, colour, bold, after) in _STYLES.items():
        style: Any = file.styles[name] if name in file.styles else file.styles.add_style(name, 1)
        style.font.name, style.font.size, style.font.bold = "Calibri", Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(colour)
        style.paragraph_format.space_after, style.paragraph_format.line_spacing = Pt(after), 1.05
    page: Any = file.sections[0]
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    if any(isinstance(block, Table) and sum(block.widths(0)) > _MOST_UPRIGHT for block in document.body):
        page.orientation = WD_ORIENT.LANDSCAPE
        page.page_width, page.page_height = page.page_height, page.page_width
    room = ((page.page_width - 2 * _MARGIN) / Inches(1), (page.page_height - 2 * _MARGIN) / Inches(1) - 0.2)
    for alert in document.alerts:
        file.add_paragraph(printable(alert), "Alert")
    file.add_paragraph(printable(document.title), "Title")
    for block in document.body:
        _add(file, block, room)
    first = len(file.paragraphs)
    for block in document.appendix:
        _add(file, block, room)
    if document.appendix:
        file.paragraphs[first].paragraph_format.page_break_before = True
    return finished(file, document.title)


def _add(file: Any, block: Block, room: tuple[float, float]) -> None:
    match block:
        case Heading(text, level):
            file.add_heading(printable(text), level - 1)
        case Paragraph(text, role):
            file.add_paragraph(printable(text), _ROLES[role])
        case Bullets(items):
            for item in items:
                file.add_paragraph(printable(item), "List Bullet")
        case Picture(draw, alt):
            image = rendered(draw, "png", squash=0.85)
            scale = min(0.88, room[0] / image.width, room[1] / image.height)
            shape = file.add_picture(io.BytesIO(image.content), Inches(scale * image.width))
            file.paragraphs[-1].paragraph_format.space_before = Pt(8)
            shape._inline.docPr.set("descr", printable(alt))  # python-docx has no property for it
        case Table():
            _add_table(file, block, room[0])


def _add_table(file: Any, block: Table, room: float) -> None:
    table, style = file.add_table(0, len(block.headings)), file.styles["Cell"].style_id
    table.autofit, numeric = False, block.numeric
    widths = block.widths(room / _CHARACTER)
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width * min(room / sum(widths), 0.11))

    def fill(cell: Any, text: str, bold: bool, alignment: WD_ALIGN_PARAGRAPH) -> Any:
        paragraph = cell.paragraphs[0]
        paragraph._p.style, paragraph.alignment = style, alignment  # by id, since a lookup by name is slow
        paragraph.add_run(printable(text)).bold = bold or None
        return paragraph

    sides = [WD_ALIGN_PARAGRAPH.RIGHT if right else WD_ALIGN_PARAGRAPH.LEFT for right in numeric]
    if block.spans:
        cells = _new_row(table, True)
        for text, count in block.spans:
            fill(cells[0].merge(cells[count - 1]), text, True, WD_ALIGN_PARAGRAPH.CENTER)
            cells = cells[count:]
    if any(block.headings):
        for cell, text, side in zip(_new_row(table, True), block.headings, sides, strict=True):
            fill(cell, text, True, side).paragraph_format.keep_with_next = True
    for row in block.rows:
        first, *_ = (
            fill(cell, text_of(value), row.kind == "heading" and not place, side)
            for place, (cell, value, side) in enumerate(zip(_new_row(table), row.cells, sides, strict=True))
        )
        first.paragraph_format.left_indent = Pt(10) if row.kind == "under" else None
    _rule(table)
    file.add_paragraph(style="Note")


def _new_row(table: Any, repeats: bool = False) -> tuple[Any, ...]:
    """A row that no page break splits. One that ``repeats`` heads each page."""
    row = table.add_row()
    row._tr.get_or_add_trPr().extend(map(OxmlElement, ["w:cantSplit", *["w:tblHeader"] * repeats]))
    return tuple(row.cells)


def _rule(table: Any) -> None:
    """Lines between rows, and none between columns."""
    borders = OxmlElement("w:tblBorders")
    for side, colour in (("top", INK), ("bottom", INK), ("insideH", "DDDDDD")):
        values = {"val": "single", "sz": "4", "color": colour}
        borders.append(OxmlElement(f"w:{side}", {qn(f"w:{name}"): value for name, value in values.items()}))
    table._tbl.tblPr.insert_element_before(borders, "w:tblLayout", "w:tblLook")
