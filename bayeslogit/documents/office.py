"""What Word and PowerPoint files share."""

import datetime
import io
from typing import Any

from bayeslogit.documents.blocks import MAKER, printable

INK, GREY, RED = "14395C", "555555", "A52A00"


def finished(file: Any, title: str) -> bytes:
    """A document's or a deck's content, with the template's author and dates replaced."""
    properties = file.core_properties
    properties.author = properties.last_modified_by = MAKER
    properties.title, properties.comments = printable(title)[:255], ""
    properties.created = properties.modified = datetime.datetime.now(datetime.UTC)
    file.save(buffer := io.BytesIO())
    return buffer.getvalue()
