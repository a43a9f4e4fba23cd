"""A headline's figures as a table, as charts and, for many subgroups, in brief."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.documents.blocks import Numeral, Row, Table
from bayeslogit.present.wording import as_printed, prose, sentence
from bayeslogit.results import INTERVAL
from bayeslogit.words import capitalised, joined, level_name, percent, points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED, _MOST_DRAWN = 3, 14


@dataclass(frozen=True, eq=False)
class GapSummary:
    """``chances`` is strata by ``sides`` by estimate and ends, and ``gaps`` is strata by those three.

    A stratum is a ``label`` under the ``heading``. Without strata there is one label, which is empty.
    """

    event: str
    sides: tuple[str, str]
    heading: str
    labels: list[str]
    sizes: Floats
    chances: Floats
    gaps: Floats
    decimals: int
    width: float

    def figures(self, row: int) -> tuple[Numeral, str]:
        """A gap in points, as its two chances add up in print, and its interval."""
        first, second = self.chances[row, :, 0].tolist()
        gap, ends = as_printed(first, second, self.decimals), self.gaps[row, 1:]
        low, high = ("+" * bool(end > 0) + points(end, self.decimals) for end in ends)
        return Numeral(f"{gap:+z.{self.decimals}f}", 100 * self.gaps[row, 0]), f"{low} to {high}"

    def beside(self, row: int) -> str:
        """Those as one text."""
        gap, interval = self.figures(row)
        return f"{gap.text} points ({interval})"

    def table(self, more: Mapping[str, list[str]]) -> Table:
        """A row for each stratum, with any ``more`` columns."""
        rows = []
        for row, label in enumerate(self.labels):
            gap, interval = self.figures(row)
            chances = (percent(chance, self.decimals) for chance in self.chances[row, :, 0])
            cells = [
                Numeral(text, chance if text[0].isdigit() else None)
                for text, chance in zip(chances, self.chances[row, :, 0], strict=True)
            ]
            others = [Numeral(column[row]) for column in more.values()]
            rows.append(Row([label or f"Chance of {self.event}", *cells, gap, Numeral(interval), *others]))
        names = [self.heading, *self.sides, "gap in points", f"{level_name(self.width)} interval", *more]
        return Table(list(map(capitalised, names)), rows)

    def paired(self, ax: Axes | None, title: str, note: str) -> Axes:
        """The two sides next to each other in each stratum, with its gap at the right."""
        from bayeslogit.plots.forest import forest

        rows = pd.DataFrame(self.chances.reshape(-1, 3), columns=INTERVAL).assign(
            label=np.repeat(self.labels, 2),
            series=list(map(capitalised, self.sides)) * len(self.labels),
            text=np.repeat([self.beside(row) for row in range(len(self.labels))], 2),
        )
        largest = np.argsort(-self.sizes, kind="stable")[:_MOST_DRAWN]
        rows = rows[np.isin(rows.index // 2, largest)]
        note = prose(f"Only the largest {_MOST_DRAWN} are drawn." * (len(self.labels) > _MOST_DRAWN), note)
        key = (
            f"Bars are {level_name(self.width)} intervals. At the right is each gap, {self.sides[0]} less "
            f"{self.sides[1]}, with its own."
        )
        xlabel = f"Chance of {self.event}"
        return forest(rows, ax, title=title, note=prose(key, note), xlabel=xlabel, scale="percent")

    def in_brief(self, conditions: str, strata: list[str], is_luck: bool) -> list[str]:
        """Which way the gap runs, and among which of the ``strata``.

        Among many, an interval or two leave out zero by luck alone, and with ``is_luck`` none is singled out.
        """
        (first, second), count = self.sides, len(strata)
        ways = {"higher": np.flatnonzero(self.gaps[:, 1] > 0), "lower": np.flatnonzero(self.gaps[:, 2] < 0)}
        rest = count - sum(map(len, ways.values()))
        if rest == count or (is_luck and rest):
            question = f"whether the chance of {self.event} is higher for {first} or for {second}"
            together = f"taking the {count} subgroups together"
            scope, where = ("", " in any subgroup") if rest == count else (together, "")
            return [sentence(conditions, scope, f"the data don't settle {question}{where}")]
        claims: list[str] = []
        for way, rows in sorted(ways.items(), key=lambda item: -len(item[1])):
            if len(rows) == count:
                where = "in both subgroups" if count == 2 else f"in all {count} subgroups"
            elif len(rows) > _MOST_NAMED:
                where = f"in {len(rows)} of the {count} subgroups"
            else:
                where = f"among {joined([strata[row] for row in rows])}"
            if sizes := sorted({self.figures(row)[0].text[1:] for row in rows.tolist()}, key=float):
                size = f"by about {sizes[0]}" if len(sizes) == 1 else f"by between {sizes[0]} and {sizes[-1]}"
                whom = "" if claims else f" for {first} than for {second}"
                claims.append(f"{way}{whom} {where}, {size} percentage point{'s' * (sizes != ['1'])}")
        others = f"In the other{f' {rest}' * (rest > 1)}, the data don't settle the direction." * bool(rest)
        return [sentence(conditions, f"the chance of {self.event} is {', and '.join(claims)}"), others]
