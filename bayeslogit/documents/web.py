"""One HTML page that loads nothing."""

import base64

import jinja2

from bayeslogit.documents.blocks import MAKER, Document, Picture, Table, printable, text_of

SIGNATURE = f'<meta name="generator" content="{MAKER}">'.encode()
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("bayeslogit.documents", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _source(picture: Picture) -> str:
    from bayeslogit.plots.export import rendered

    drawing = printable(rendered(picture.draw, "svg", 7.0).content.decode())
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"


_PAGES.filters.update(kind=lambda block: type(block).__name__, source=_source, text=text_of)


def page(document: Document) -> str:
    """The whole page."""
    return printable(_PAGES.get_template("page.html").render(document=document))


def table_html(table: Table) -> str:
    """A table alone, for a notebook."""
    return _PAGES.get_template("table.html").render(block=table)


def content(document: Document) -> bytes:
    """The file."""
    return page(document).encode()
