"""A LaTeX fragment, for ``\\input``: the table, and what is said of it underneath."""

from bayeslogit.documents.blocks import MAKER, Document, Row, Table, printable, text_of, words_of

SIGNATURE = f"% Written by {MAKER}. It needs the packages array, booktabs and longtable.".encode()
_ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "#$%&_{}"}
    # A row that starts with [ or * would be read as an argument of the line break before it.
    | {sign: f"{{{sign}}}" for sign in "[]*-"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"_": r"\_\allowbreak{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "≥": r"$\geq$", "≤": r"$\leq$", "−": "$-$"}
)
_LINE = 88  # characters of small type


def _escaped(text: str) -> str:
    return " ".join(printable(text).split()).translate(_ESCAPES)


def _row(row: Row) -> str:
    first, *rest = (_escaped(text_of(cell)) for cell in row.cells)
    first = {"plain": first, "heading": rf"\textbf{{{first}}}", "under": rf"\quad {first}"}[row.kind]
    return " & ".join([first, *rest]) + r" \\"


def content(document: Document) -> bytes:
    """The file. Columns share the line's width, and a wide table gets smaller type."""
    table = next(block for block in document.body if isinstance(block, Table))
    total = sum(widths := table.widths(_LINE))
    shares = [width / max(total, _LINE * 0.85) for width in widths]
    columns = "".join(
        rf">{{\ragged{'left' if right else 'right'}\arraybackslash}}p{{\dimexpr{share:.3f}\linewidth-4pt}}"
        for share, right in zip(shares, table.numeric, strict=True)
    )
    spans, first = [], 0
    for text, count in table.spans:
        width = rf"\dimexpr{sum(shares[first : first + count]):.3f}\linewidth-4pt"
        spans.append(
            rf"\multicolumn{{{count}}}{{>{{\centering\arraybackslash}}p{{{width}}}}}{{{_escaped(text)}}}"
        )
        first += count
    size = "small" if total < _LINE + 1 else "scriptsize" if total <= 1.25 * _LINE else "tiny"
    heads = [r"\toprule", *[" & ".join(spans) + r" \\"] * bool(spans), _row(Row(table.headings)), r"\midrule"]
    lines = [
        SIGNATURE.decode(),
        rf"{{\{size}\setlength{{\tabcolsep}}{{2pt}}",
        rf"\begin{{longtable}}{{{columns}}}",
        rf"\caption{{{_escaped(document.title)}}} \\",
        *heads,
        r"\endfirsthead",
        *heads,
        r"\endhead",
        *map(_row, table.rows),
        r"\bottomrule",
        r"\end{longtable}}",
        *(rf"{{\footnotesize\noindent {_escaped(note)}\par}}" for note in words_of(document)),
    ]
    return "\n".join([*lines, ""]).encode()
