"""Estimates with intervals, one row each."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
from matplotlib.axes import Axes

from bayeslogit.plots import canvas


@canvas.chart
def forest(
    table: pd.DataFrame,
    ax: Axes | None,
    *,
    title: str,
    note: str,
    xlabel: str,
    scale: Literal["number", "percent", "log"] = "number",
    marks: Mapping[str, float] | None = None,
    most: int = 40,
) -> Axes:
    """``table`` has ``label``, ``estimate``, ``.lower``, ``.upper`` and maybe ``series`` and ``text``.

    A series without an interval is drawn hollow. Past ``most`` labels, those with the highest and lowest
    estimates are shown.
    """
    labels = list(table["label"].unique())
    if len(labels) > most:
        note = f"{note} Only the highest and lowest {most // 2} of {len(labels):,} are shown."
        ranked = table.drop_duplicates("label").sort_values("estimate")["label"].tolist()
        labels = [label for label in labels if label in ranked[: most // 2] + ranked[-most // 2 :]]
        table = table[table["label"].isin(labels)]
    table = table if "series" in table else table.assign(series="")
    series = list(table["series"].unique())
    ranged = list(table.loc[table[".lower"].notna(), "series"].unique())
    ax = canvas.axes(ax, 0.9)
    height = max(0.42 if len(labels) < 8 else 0.3 if len(labels) < 20 else 0.23, 0.17 * len(ranged))
    places = dict(zip(labels, canvas.rows(ax, labels, height), strict=True))
    entries: list[tuple[Any, str]] = []
    for index, (name, colour) in enumerate(zip(series, canvas.colours(len(series)), strict=True)):
        rows = table[table["series"] == name]
        y = rows["label"].map(places).to_numpy(float)
        if name in ranged:
            y = y + (ranged.index(name) - (len(ranged) - 1) / 2) * 0.55 / len(ranged)
            ax.hlines(y, rows[".lower"], rows[".upper"], color=colour, linewidth=2)
        face = colour if name in ranged else "none"
        (points,) = ax.plot(
            rows["estimate"],
            y,
            canvas.MARKERS[index % len(canvas.MARKERS)],
            color=colour,
            mfc=face,
            markersize=6,
        )
        if len(series) > 1:
            entries.append((points, name))
    entries += canvas.mark(ax, marks or {})
    if "text" in table:
        first = table.drop_duplicates("label")
        canvas.figures_beside(ax, first["label"].map(places).to_numpy(float), first["text"])
    if scale == "log":
        canvas.log_axis(ax)
    (canvas.percent_axis if scale == "percent" else canvas.number_axis)(ax.xaxis)
    ax.set_xlabel(xlabel)
    ax.grid(axis="x", color="#e6e6e6")
    canvas.caption(ax, title, note)
    if entries:
        canvas.legend(ax, entries)
    return ax
