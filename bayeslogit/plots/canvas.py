"""The look that all charts share. matplotlib's own settings are left as they were."""

import functools
import itertools
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from bayeslogit.arrays import Floats

INK, GREY, PALE, ACCENT = "#14395c", "#666666", "#b9cfe3", "#c44e00"
# Okabe and Ito's colours, ordered so that neighbours also differ in lightness.
_DISTINCT = ("#0072b2", "#e69f00", "#000000", "#cc79a7", "#009e73", "#56b4e9", "#d55e00", "#999999")
DASHES: tuple[Any, ...] = (
    "-",
    (0, (5, 1.5)),
    (0, (1, 1.2)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (2.5, 2.5)),
    (0, (8, 1, 1, 1, 1, 1)),
)
FAINT = 0.3
# In inches: the width of a figure, and the height of a line of labels.
WIDTH, _LINE = 7.6, 0.17
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


class Sheet(Figure):
    """A figure of our own, which grows to hold its chart's rows and words. ``squash`` flattens the plot."""

    squash = 1.0


def chart[**P](draw: Callable[P, Axes]) -> Callable[P, Axes]:
    """Make every label that ``draw`` creates plain text, so that ``$10k-$20k`` is not read as mathematics."""

    @functools.wraps(draw)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> Axes:
        if not any(isinstance(value, Axes) for value in (*args, *kwargs.values())):
            from matplotlib import pyplot

            # A notebook's backend changes settings as it starts, and rc_context would undo that.
            pyplot.draw_if_interactive()
        with mpl.rc_context({"text.parse_math": False, "text.usetex": False}):
            ax = draw(*args, **kwargs)
        # Axes that the caller made bring their own titles and axis labels.
        for text in ax.findobj(Text):
            text.set(parse_math=False, usetex=False)
        return ax

    return wrapped


def axes(ax: Axes | None, height: float = 3.7) -> Axes:
    """The given axes or new ones, without a box. ``height`` leaves out the caption, legend and `rows`."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained", FigureClass=Sheet)[1]
    if isinstance(ax.figure, Sheet):
        ax.figure.set_figheight(height * ax.figure.squash)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    return ax


def colours(count: int, ordered: bool = False) -> list[Any]:
    """A light-to-dark ramp for ordered levels, and otherwise colours that colour-blind readers can tell
    apart.
    """
    if count == 1:
        return [INK]
    if ordered:
        return list(mpl.colormaps["Blues"](np.linspace(0.42, 1, count)))
    return [_DISTINCT[index % len(_DISTINCT)] for index in range(count)]


def _grow(ax: Axes, inches: float) -> None:
    if isinstance(ax.figure, Sheet):
        ax.figure.set_figheight(ax.figure.get_figheight() + inches)


def _size(artist: Artist) -> tuple[float, float]:
    """Width and height, in inches."""
    box, figure = artist.get_tightbbox(), artist.get_figure(root=True)
    return (box.width / figure.dpi, box.height / figure.dpi) if box and figure else (0, 0)


def _room(ax: Axes) -> tuple[float, float]:
    """How far left of the axes words can start, and how wide they can then be, in inches."""
    figure, labels = ax.figure, _size(ax.yaxis)[0]
    if isinstance(figure, Sheet):
        return labels, figure.get_figwidth() - 0.3
    return 0, max(ax.bbox.width / figure.dpi - max(labels - 0.7, 0) * bool(figure.get_layout_engine()), 2)


def _wrap(text: Text, inches: float) -> float:
    """Break a text into lines no longer than this, and give their depth."""
    whole, upright = " ".join(text.get_text().split()), text.get_rotation() == 90
    text.set(text=whole, parse_math=False)
    characters = len(whole)
    while (size := _size(text))[upright] > inches and characters > 8:
        characters = max(min(int(characters * inches / size[upright]), characters - 1), 8)
        text.set_text(textwrap.fill(whole, characters))
    return size[not upright] if whole else 0


def caption(ax: Axes, title: str, note: str = "") -> None:
    """A title at the left, above a smaller note. Call it once the ticks and axis labels are set."""
    _wrap(ax.yaxis.label, 3 * ax.figure.squash if isinstance(ax.figure, Sheet) else 3)
    indent, room = _room(ax)
    _grow(ax, max(_wrap(ax.xaxis.label, max(room - indent - 0.5, 2)) - _LINE, 0))
    depth = 0.0
    if note:
        small = ax.annotate(
            note,
            (0, 1),
            (-72 * indent, 6),
            xycoords="axes fraction",
            textcoords="offset points",
            va="bottom",
            fontsize=9,
            color="#444444",
        )
        depth = _wrap(small, room)
    heading = ax.set_title(title, loc="left", fontsize=12.5, fontweight="bold", pad=13 + 72 * depth)
    heading.set_transform(heading.get_transform() + ScaledTranslation(-indent, 0, ax.figure.dpi_scale_trans))
    _grow(ax, depth + _wrap(heading, room) + 0.2)


def percent_axis(axis: Any) -> None:
    """Show proportions as percentages."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 8) + 0.0:g}%"))


def number_axis(axis: Any) -> None:
    """Show numbers in full, never as an offset or a power of ten."""
    axis.set_major_formatter(
        FuncFormatter(lambda v, _: f"{v:,.0f}" if abs(v) >= 10_000 else f"{round(v, 12) + 0.0:g}")
    )


def log_axis(ax: Axes) -> None:
    """Make the horizontal axis logarithmic, with a few round ticks."""
    ax.set_xscale("log")
    decades = np.ptp(np.log10(ax.get_xlim()))
    steps = (1,) if decades > 2.5 else (1, 2, 5) if decades > 0.9 else (1, 1.25, 1.5, 2, 3, 4, 5, 6.5, 8)
    ax.xaxis.set_major_locator(LogLocator(subs=steps))
    ax.xaxis.set_minor_formatter(NullFormatter())


def rows(ax: Axes, labels: Sequence[str], least: float = 0.3) -> Floats:
    """Label rows from the top down, and give their places. A row of ``least`` inches has a height of 1."""
    wrapped = [textwrap.fill(str(label), 38) for label in labels]
    heights = np.maximum([(label.count("\n") + 1) * _LINE + 0.06 for label in wrapped], least) / least
    places, needed = heights.cumsum() - (heights + 1) / 2, least * heights.sum()
    _grow(ax, needed)
    ax.set_yticks(places, wrapped, parse_math=False)
    ax.set_ylim(heights.sum() - 0.4, -0.6)
    lines = len(wrapped) + sum(label.count("\n") for label in wrapped)
    if not isinstance(ax.figure, Sheet) and (fits := 0.7 * ax.bbox.height / ax.figure.dpi * 72 / lines) < 10:
        ax.tick_params("y", labelsize=fits)
    return places


def columns(ax: Axes, labels: Sequence[str]) -> None:
    """Label places 0, 1, ... along the bottom: wrapped if they fit, and otherwise turned upright."""
    slot = (ax.bbox.width / ax.figure.dpi) / max(len(labels), 1)
    labels, across = list(map(str, labels)), int(slot / 0.088)
    wrapped = [textwrap.fill(label, max(across, 1), break_long_words=False) for label in labels]
    lines = [label.split("\n") for label in wrapped]
    style: dict[str, Any] = {}
    if any(len(own) > 6 or max(map(len, own)) > across for own in lines):
        most = max(int(slot / _LINE), 1)
        wrapped = [textwrap.fill(label, max(len(label) // most + 12 * (most > 1), 24)) for label in labels]
        depth = max(label.count("\n") for label in wrapped) + 1
        style = {"rotation": 90, "fontsize": min(10, 58 * slot / depth)}
    ax.set_xticks(range(len(labels)), wrapped, parse_math=False, **style)
    _grow(ax, max(_size(ax.xaxis)[1] - _LINE, 0))


def mark(ax: Axes, marks: Mapping[str, float]) -> list[tuple[Any, str]]:
    """Upright lines, and their entries for a legend."""
    styles = itertools.cycle([(GREY, "--"), (ACCENT, ":")])
    return [
        (ax.axvline(value, color=colour, linestyle=dashes, linewidth=1.4, zorder=1.5), label)
        for (label, value), (colour, dashes) in zip(marks.items(), styles, strict=False)
    ]


def figures_beside(ax: Axes, places: Floats, texts: Iterable[str]) -> None:
    """A text for each row, to the right of the axes."""
    for place, text in zip(places, texts, strict=True):
        ax.annotate(
            text,
            (1, place),
            (6, 0),
            xycoords=ax.get_yaxis_transform(),
            textcoords="offset points",
            va="center",
        )


def legend(
    ax: Axes, entries: Sequence[tuple[Any, str]], title: str | None = None, across: bool = False
) -> None:
    """A legend under the axes, where it hides nothing. With ``across`` it is read a row at a time."""
    (indent, room), handles = _room(ax), [handle for handle, _ in entries]
    labels = [textwrap.fill(label, int(11 * room)) for _, label in entries]
    gap = 0.22 if title else 0.12
    below = ax.transAxes + ScaledTranslation(
        -indent / 2, -_size(ax.xaxis)[1] - gap, ax.figure.dpi_scale_trans
    )
    for count in range(min(len(labels), 5), 0, -1):
        order = np.argsort(np.arange(len(labels)) % count * across, kind="stable")
        box = ax.legend(
            [handles[place] for place in order],
            [labels[place] for place in order],
            title=title and textwrap.fill(title, int(11 * room)),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=count,
            frameon=False,
            fontsize=9.5,
            title_fontproperties={"size": 9.5, "weight": "bold"},
            handlelength=2.8,
            borderaxespad=0,
        )
        if _size(box)[0] <= 0.92 * room:
            break
    _grow(ax, _size(box)[1] + gap)
