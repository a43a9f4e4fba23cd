"""The look that all charts share. matplotlib's own settings are left as they were."""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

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
_LINE = 0.16  # inches
MARKERS = ("o", "s", "^", "D", "v", "P", "X")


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


def axes(ax: Axes | None, height: float = 4.6, note: str = "") -> Axes:
    """The given axes or new ones, without a box, and taller for a long note."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(
            figsize=(7.6, height + _LINE * max(len(note) // 80 - 1, 0)), layout="constrained"
        )[1]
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


def _characters(ax: Axes, per_inch: float) -> int:
    return max(int(ax.figure.bbox.width / ax.figure.dpi * ax.get_position().width * per_inch), 30)


def caption(ax: Axes, title: str, note: str = "", indent: float = 0) -> None:
    """A title at the left, above a smaller note. ``indent`` is the share of the width that labels take."""
    note = textwrap.fill(note, int(_characters(ax, 16) * (1 - indent)))
    lines = note.count("\n") + 1 if note else 0
    title = textwrap.fill(title, int(_characters(ax, 10.5) * (1 - indent)))
    ax.set_title(title, loc="left", fontsize=12.5, fontweight="bold", pad=11 + 11.5 * lines)
    if note:
        ax.annotate(
            note,
            (0, 1),
            (0, 6),
            xycoords="axes fraction",
            textcoords="offset points",
            va="bottom",
            fontsize=9,
            color="#444444",
        )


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


def name_ticks(axis: Any, labels: Sequence[str], width: int) -> None:
    """One tick for each label, wrapped."""
    axis.set_ticks(
        range(len(labels)), [textwrap.fill(str(label), width) for label in labels], parse_math=False
    )
    if (
        axis.axis_name == "x"
        and len(labels) * (min(max(len(str(label)) for label in labels), width) + 1) > 85
    ):
        for text in axis.get_ticklabels():
            text.set(rotation=40, ha="right", rotation_mode="anchor")


def legend(
    ax: Axes,
    entries: Sequence[tuple[Any, str]],
    title: str | None = None,
    indent: float = 0,
    across: bool = False,
) -> None:
    """A legend under the axes, where it hides nothing. With ``across`` it is read a row at a time."""
    handles, labels = zip(*entries, strict=True)
    ticks = ax.get_xticklabels()
    longest = max((len(line) for text in ticks for line in text.get_text().split("\n")), default=0)
    lines = max((text.get_text().count("\n") for text in ticks), default=0)
    drop = (
        0.3
        + 0.2 * bool(ax.get_xlabel())
        + (0.055 * longest if ticks and ticks[0].get_rotation() else 0.16 * lines)
    )
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    columns = int(np.clip(_characters(ax, 16) * (1 - indent) // (max(map(len, labels)) + 8), 1, 5))
    order = np.argsort(np.arange(len(labels)) % columns * across, kind="stable")
    ax.legend(
        [handles[place] for place in order],
        [labels[place] for place in order],
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=columns,
        frameon=False,
        fontsize=9.5,
        handlelength=2.8,
        borderaxespad=0,
    )


def as_svg(draw: Callable[[Axes], object], height: float = 4.4) -> bytes:
    """A chart as SVG, without opening a window. Its text stays text, so a browser can show any script."""
    figure, buffer = Figure(figsize=(6.6, height), layout="constrained"), io.BytesIO()
    draw(ax := figure.add_subplot())
    figure.set_figheight(height + _LINE * max(sum(text.get_text().count("\n") for text in ax.texts) - 1, 0))
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayeslogit"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return buffer.getvalue()
