"""A CSV file: the numbers in full, and in a last column what is said of them."""

import csv
import re
from typing import Any

import pandas as pd

from bayeslogit.documents.blocks import MAKER, Document, printable, words_of

_NOTES = f"notes from {MAKER}"
SIGNATURE = f',"{_NOTES}"\r\n'.encode()
_RUNS = re.compile(r"\s*[=+\-@＝＋－＠]")


def _inert(value: Any) -> Any:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    return "'" * bool(_RUNS.match(value)) + printable(value) if isinstance(value, str) else value


def content(document: Document) -> bytes:
    """The file. Its byte-order mark tells Excel that it is UTF-8."""
    assert document.data is not None
    data = document.data.reset_index(drop=True)
    notes = pd.Series([" ".join(words_of(document))], name=_NOTES).reindex(data.index)
    table = pd.concat([data, notes], axis=1).astype(object).map(_inert).rename(columns=_inert)
    return table.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\r\n").encode("utf-8-sig")
