"""What every check and decision returns: a table, some sentences and a plot."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from bayeslogit.documents.blocks import Block, Document, Paragraph, Picture, Table
from bayeslogit.documents.saving import OutputFile
from bayeslogit.documents.tables import table_of
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.words import capitalised, readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INTERVAL = ["estimate", ".lower", ".upper"]
ENDINGS = (".html", ".docx", ".xlsx", ".csv", ".tex")


def html_table(table: pd.DataFrame, max_rows: int | None = 60) -> str:
    """A table as HTML, with its text escaped. Rows are labelled only if the index has meaning."""
    return table.to_html(
        index=not isinstance(table.index, pd.RangeIndex),
        float_format=lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}",
        na_rep="",
        border=0,
        max_rows=max_rows,
    )


def html_block(body: str) -> str:
    """Wrap HTML so that a notebook doesn't typeset ``$10k-$20k`` as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """An answer with ``.text``, ``.table``, ``.plot(ax=None)`` and ``.save(path)``."""

    text: str
    _table: pd.DataFrame
    vocabulary: Vocabulary = field(default_factory=Vocabulary, kw_only=True)
    # The columns of proportions, and of their differences.
    _in_percent: ClassVar[Sequence[str]] = ()
    _in_points: ClassVar[Sequence[str]] = ()

    @property
    def table(self) -> pd.DataFrame:
        """The numbers behind the text. Changing this frame leaves the result as it was."""
        return self._table.copy()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Its chart."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text and the table as ``.html``, ``.docx``, ``.xlsx``, ``.csv`` or ``.tex``.

        The first two also have the chart. Only a file that bayeslogit wrote is replaced.
        """
        target = OutputFile(path, ENDINGS)
        target.require_room(self._table.size)
        target.write(self.document())

    def document(self) -> Document:
        """What `save` writes."""
        data, (first, *rest) = self.vocabulary.relabelled(self._table), self._lines()
        title = getattr(self, "title", "") or capitalised(readable(type(self).__name__).lower())
        body: list[Block] = [
            Paragraph(first, "sentence"),
            *map(Paragraph, rest),
            *self._pictures(f"Chart of the table below. {title}. {first}"),
            self._shown(data),
        ]
        return Document(title, body, data=data)

    def _lines(self) -> list[str]:
        return list(filter(None, str(self).splitlines()))

    def _pictures(self, alt: str) -> list[Picture]:
        return [Picture(self.plot, alt)]

    def _shown(self, data: pd.DataFrame) -> Table:
        return table_of(data, self._in_percent, self._in_points)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in str(self).splitlines() if line)
        return html_block(paragraphs + html_table(self._table))


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Result):
    """A result that can fail."""

    ok: bool
