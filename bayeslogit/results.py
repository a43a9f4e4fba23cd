"""What every check and decision returns: a table, some sentences and a plot."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape

import pandas as pd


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
    """An answer with ``.text``, ``.table`` and, in each subclass, ``.plot(ax=None)``."""

    text: str
    _table: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """The numbers behind the text. Changing this frame leaves the result as it was."""
        return self._table.copy()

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
