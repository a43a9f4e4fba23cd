"""Which format a path asks for, and when a file may be replaced."""

import importlib
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from bayeslogit import limits
from bayeslogit.documents.blocks import MAKER, Document
from bayeslogit.errors import BayesLogitError
from bayeslogit.files import destination, has_content, write_atomically
from bayeslogit.words import joined


class Format(NamedTuple):
    """``module`` has ``content(document)``, and the ``SIGNATURE`` that its files start with."""

    module: str
    most_cells: int


_FORMATS = {
    ".html": Format("web", limits.SHEET_CELLS),
    ".docx": Format("word", limits.PAGE_CELLS),
    ".pptx": Format("slide", limits.PAGE_CELLS),
    ".xlsx": Format("workbook", limits.SHEET_CELLS),
    ".csv": Format("delimited", limits.SHEET_CELLS),
    ".tex": Format("latex", limits.PAGE_CELLS),
}


class OutputFile:
    """A file that can be written. It is checked here, before any work is done."""

    def __init__(self, path: Any, endings: Collection[str]) -> None:
        self.path = destination(path)
        if (ending := Path(path).suffix.lower()) not in endings:
            raise BayesLogitError(
                f"The file's ending says what to write, and {Path(path).name!r} has none that suits. Use "
                f"{joined(list(endings), by='or')}."
            )
        self.format = _FORMATS[ending]
        try:
            self.writer = importlib.import_module(f"bayeslogit.documents.{self.format.module}")
        except ModuleNotFoundError as error:
            raise BayesLogitError(
                f"A {ending} file needs the office extra. In your clone of bayeslogit, run: "
                'pip install ".[office]"'
            ) from error
        if has_content(self.path) and not self._is_ours():
            raise BayesLogitError(
                f"{str(path)!r} is not as bayeslogit wrote it, so it won't be overwritten. Choose another "
                "name, or delete it."
            )

    def _is_ours(self) -> bool:
        """An office program puts its user's name in place of ours when it saves."""
        try:
            if zipfile.is_zipfile(self.path):
                with zipfile.ZipFile(self.path) as parts, parts.open("docProps/core.xml") as part:
                    return f"lastModifiedBy>{MAKER}<".encode() in part.read(100_000)
            with self.path.open("rb") as file:
                return hasattr(self.writer, "SIGNATURE") and self.writer.SIGNATURE in file.read(100_000)
        except KeyError, OSError, zipfile.BadZipFile:
            return False

    def require_room(self, cells: int) -> None:
        """Refuse a table that is too large for this format."""
        if cells > self.format.most_cells:
            raise BayesLogitError(
                f"The table has {cells:,} cells, and this format takes {self.format.most_cells:,}. Save it "
                "as .xlsx or .csv, which take the most, or work on its .table."
            )

    def write(self, document: Document) -> None:
        """Write it whole, or leave what was there."""
        write_atomically(self.path, self.writer.content(document))
