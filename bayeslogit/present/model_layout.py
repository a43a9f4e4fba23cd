"""Several fits' terms, laid out side by side."""

import math
import string

from bayeslogit.documents.blocks import Cell, Numeral, Row, Table
from bayeslogit.present.model_terms import Term
from bayeslogit.words import capitalised

type Key = tuple[str, str]

_NO_TERM = Term("")


def side_by_side_table(
    columns: list[list[Term]],
    totals: list[dict[str, float]],
    names: list[str],
    unit: str,
    intervals: list[str],
) -> tuple[Table, dict[str, str]]:
    """The table, and the letter of each note. Counts stand once if every fit has the same."""
    fits = [{(term.name, term.level): term for term in terms} for terms in columns]
    keys = _in_order(fits)
    kinds = [
        kind
        for kind in ("people", "events")
        if any(_counts(fit, key, [kind])[0] for fit in fits for key in fit)
    ]
    seen = {key: {_counts(fit, key, kinds) for fit in fits if key in fit} for key in keys}
    shared = all(len(counts) == 1 for counts in seen.values())
    own_kinds = [] if shared else kinds
    letters: dict[str, str] = {}
    rows: list[Row] = []
    headings = ["Term", *map(capitalised, kinds * shared)]
    spans = [("", len(headings)), *((name, len(own_kinds) + 2) for name in names)]
    for interval in intervals:
        headings += [*map(capitalised, own_kinds), unit, interval]

    for place, key in enumerate(keys):
        name, level = key
        if level and (not place or keys[place - 1][0] != name or not keys[place - 1][1]):
            rows.append(Row([name, *[""] * (len(headings) - 1)], "heading"))
        cells: list[Cell] = [level or name, *(min(seen[key]) if shared else ())]
        for fit in fits:
            term = fit.get(key, _NO_TERM)
            mark = term.note and f" {letters.setdefault(term.note, _letter(len(letters)))}"
            cells += [*_counts(fit, key, own_kinds), *_figures(term, mark, unit)]
        rows.append(Row(cells, "under" if level else "heading"))
    for label in dict.fromkeys(label for own in totals for label in own):
        cells = [f"{label} in all" if label in ("People", "Events") else label, *[""] * (len(kinds) * shared)]
        for own in totals:
            cells += [*[""] * len(own_kinds), _count(own.get(label, math.nan)), ""]
        rows.append(Row(cells))
    table = Table(headings, rows, spans if len(fits) > 1 else ())
    return table, letters


def _in_order(fits: list[dict[Key, Term]]) -> list[Key]:
    """As they first come, with each term's levels together and the spreads of groups last."""
    keys = list(dict.fromkeys(key for fit in fits for key in fit))
    first = {name: place for place, name in enumerate(dict.fromkeys(name for name, _ in keys))}
    spreads = {key for fit in fits for key, term in fit.items() if term.is_a_spread}
    return sorted(keys, key=lambda key: (key in spreads, first[key[0]], bool(key[1])))


def _letter(place: int) -> str:
    return f"[{string.ascii_lowercase[place % 26] * (place // 26 + 1)}]"


def _count(value: float) -> Cell:
    return "" if math.isnan(value) else Numeral(f"{value:,.0f}", value)


def _counts(fit: dict[Key, Term], key: Key, kinds: list[str]) -> tuple[Cell, ...]:
    return tuple(_count(getattr(fit.get(key, _NO_TERM), kind)) for kind in kinds)


def _figures(term: Term, mark: str, unit: str) -> list[Cell]:
    """The estimate and its interval, with decimals that tell the ends apart, and each from no change."""
    estimate, lower, upper = term.figures
    if math.isnan(estimate):
        return [Numeral(term.word + mark), ""]
    is_ratio, usual = unit == "Odds ratio", 1 if "points" in unit else 2
    decimals = min(max(usual, 1 - math.floor(math.log10(max(upper - lower, 1e-9) / 0.5))), 6)

    def spelt(value: float, most: int = 4) -> str:
        if abs(value) >= 100:
            return f"{value:,.0f}" if abs(value) < 1e6 else f"{value:.1e}"
        places = next((p for p in range(decimals, most + 1) if round(value, p) != is_ratio), decimals)
        return f"{value:.2g}" if is_ratio and value < 0.1 else f"{value:z.{places}f}"

    return [Numeral(spelt(estimate, 0), estimate), Numeral(f"{spelt(lower)} to {spelt(upper)}{mark}")]
