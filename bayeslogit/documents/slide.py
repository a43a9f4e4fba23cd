"""One PowerPoint slide: the sentence as its title, a chart, caveats below, and the rest in the notes."""

import io
import math
from collections.abc import Sequence
from typing import Any, cast

import pptx
from pptx.dml.color import RGBColor
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Inches, Pt

from bayeslogit.documents.blocks import Bullets, Document, Picture, lines_of, printable
from bayeslogit.documents.office import GREY, INK, RED, finished
from bayeslogit.plots.export import rendered

# In inches.
_WIDTH, _HEIGHT, _MARGIN = 13.333, 7.5, 0.4
_ROOM = _WIDTH - 2 * _MARGIN
_TITLE_ONLY = 5


def content(document: Document) -> bytes:
    """The file."""
    deck: Any = pptx.Presentation()
    _widen(deck)
    slide, body = deck.slides.add_slide(deck.slide_layouts[_TITLE_ONLY]), document.body
    first = next(place for place, block in enumerate(body) if isinstance(block, Picture))
    (sentence, *more), picture = lines_of(body[:first]), cast("Picture", body[first])
    footer = list(lines_of([block for block in body if isinstance(block, Bullets)]))

    top = _MARGIN + _write(slide.shapes.title, [sentence], 24, INK, 1.35, bold=True)
    slide.shapes.title.top = Inches(_MARGIN)
    if more:
        top += _write(slide.shapes.add_textbox(0, Inches(top), 0, 0), [" ".join(more)], 16, INK, 0.7)
    if document.alerts:
        box = slide.shapes.add_textbox(0, Inches(top), 0, 0)
        top += _write(box, [" ".join(document.alerts)], 16, RED, 0.7, bold=True)
    box = slide.shapes.add_textbox(0, 0, 0, 0)
    box.name, bottom = "Caveats", _HEIGHT - _MARGIN / 2 - _write(box, footer, 12, GREY, 1.4)
    box.top = Inches(bottom)

    image = rendered(picture.draw, "png", 9.6, 0.7)
    scale = min(_ROOM / image.width, (bottom - top) / image.height)
    width, height = scale * image.width, scale * image.height
    place = (_WIDTH - width) / 2, (top + bottom - height) / 2, width, height
    shape = slide.shapes.add_picture(io.BytesIO(image.content), *map(Inches, place))
    shape.name = "Chart"
    shape._element.nvPicPr.cNvPr.set("descr", printable(picture.alt))  # python-pptx has no property for it
    rest = [line for line in lines_of(body[first:]) if line not in (*footer, "Caveats")]
    slide.notes_slide.notes_text_frame.text = "\n".join([*rest, *lines_of(document.appendix)])
    return finished(deck, document.title)


def _widen(deck: Any) -> None:
    """The template is 4:3. Its layouts are stretched too, so that a slide added later looks right."""
    stretch = Inches(_WIDTH) / deck.slide_width
    shapes = [shape for owner in (deck.slide_master, *deck.slide_layouts) for shape in owner.placeholders]
    for shape, (left, top, width, height) in [(s, (s.left, s.top, s.width, s.height)) for s in shapes]:
        shape.left, shape.top, shape.width, shape.height = (
            int(left * stretch),
            top,
            int(width * stretch),
            height,
        )
    deck.slide_width, deck.slide_height = Inches(_WIDTH), Inches(_HEIGHT)


def _write(
    shape: Any, lines: Sequence[str], size: int, colour: str, most: float, bold: bool = False
) -> float:
    """Fill a shape across the slide, in the largest size that fits in ``most`` inches. Gives its height."""

    def height(points: int) -> float:
        # Half an em is a little over Calibri's average letter, and Asian scripts take a whole one.
        ems = (sum(0.5 if ord(letter) < 0x2E80 else 1 for letter in line) for line in lines)
        return sum(math.ceil(em * points / 72 / (_ROOM - 0.2)) for em in ems) * points * 1.22 / 72 + 0.12

    size = next((points for points in range(size, 7, -1) if height(points) <= most), 7)
    shape.left, shape.width, shape.height = Inches(_MARGIN), Inches(_ROOM), Inches(height(size))
    frame = shape.text_frame
    frame.text = "\n".join(" ".join(printable(line).split()) for line in lines)
    frame.word_wrap, frame.vertical_anchor = True, MSO_ANCHOR.TOP
    for paragraph in frame.paragraphs:
        paragraph.alignment = PP_ALIGN.LEFT
        for run in paragraph.runs:
            run.font.size, run.font.bold, run.font.color.rgb = Pt(size), bold, RGBColor.from_string(colour)
    return height(size)
