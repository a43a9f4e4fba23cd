"""A chart as a picture for a file, drawn without a window."""

import io
import warnings
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes

from bayeslogit.plots.canvas import WIDTH, Sheet

# What Windows, macOS and Linux come with, for the scripts that matplotlib's own font lacks.
_OTHER_SCRIPTS = (
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    *("Arial Unicode MS", "Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai"),
)


class Image(NamedTuple):
    """A file's content, and its size in inches."""

    content: bytes
    width: float
    height: float


def rendered(
    draw: Callable[[Axes], object], kind: Literal["svg", "png"], width: float = WIDTH, squash: float = 1
) -> Image:
    """In an SVG text stays text, so a browser can show any script."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = [*mpl.rcParams["font.family"], *(name for name in _OTHER_SCRIPTS if name in installed)]
    figure, buffer = Sheet(figsize=(width, 4), layout="constrained"), io.BytesIO()
    figure.squash = squash
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "bayeslogit", "font.family": fonts}
    unsaid = ["Date", "Creator", "Format", "Type"] if kind == "svg" else ["Software"]
    with mpl.rc_context(settings), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw(figure.add_subplot())
        figure.savefig(buffer, format=kind, dpi=170, metadata=dict.fromkeys(unsaid))
    return Image(buffer.getvalue(), width, figure.get_figheight())
