"""Each row of `impact_ratio`'s table, in words."""

import numpy as np
import pandas as pd

from bayeslogit.estimands.selection import FOUR_FIFTHS
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import level_label, rows_noun
from bayeslogit.present.wording import decimals_to_add_up, prose, sentence, side_by_side
from bayeslogit.words import capitalised, decimals_for, level_name, percent, share


def with_ends(name: str) -> list[str]:
    """The columns of one figure and its interval."""
    return [name, f"{name}.lower", f"{name}.upper"]


def group_sentences(
    model: Model, table: pd.DataFrame, base: int, standard: int, conditions: str, width: float
) -> list[str]:
    """A line for each group but the reference, which gets one only if another group sets the standard."""
    lines, reference, said = [], table.iloc[base], set()
    for place in range(len(table)):
        row, parts = table.iloc[place], []
        if place != base:
            decimals = decimals_for(row["raw_rate"], reference["raw_rate"])
            parts.append(
                f"the raw rate is {_raw(model, row, decimals)} against {_raw(model, reference, decimals)}, "
                f"{_ratio(row, 'raw', width)}."
            )
        if place != standard:
            measured = (
                f"its raw rate is {row['share_of_highest']:.2f} of the highest."
                if base != standard and np.isfinite(row["share_of_highest"])
                else ""
            )
            parts += [
                capitalised(measured) if parts else measured,
                _four_fifths(row),
            ]
        if place != base and np.isfinite(row["adjusted_gap"]):
            rates = np.array([row["adjusted_rate"], reference["adjusted_rate"]])
            summary = row[with_ends("adjusted_gap")].to_numpy(float)
            one, other, gap = side_by_side(
                rates, summary, decimals_to_add_up(rates[None], summary[None]), width
            )
            parts.append(
                sentence(
                    conditions,
                    f"the adjusted rate is {one} against {other}, {_ratio(row, 'adjusted', width)}: {gap}",
                )
            )
        elif place != base:
            parts.append("The adjusted rate is left blank.")
        if place != base and row["note"] not in said:
            said.add(row["note"])
            parts.append(row["note"])
        name = level_label(model, str(table.index.name), row.name)
        lines += (
            [
                f"{capitalised(name) if model.words.level(table.index.name, row.name) else name}: "
                f"{prose(*parts)}"
            ]
            if parts
            else []
        )
    return lines


def _four_fifths(row: pd.Series) -> str:
    chance = (
        "Allowing that groups may truly be level, and one highest only by luck, the chance that its true "
        f"rate is below four fifths of the highest is {share(row['p_below_four_fifths'])}."
    )
    if row["below_four_fifths"]:
        return f"It is probably below four fifths. {chance}"
    if row["share_of_highest"] < FOUR_FIFTHS:
        return f"As observed it is below four fifths, but these numbers don't settle it. {chance}"
    return chance


def _raw(model: Model, group: pd.Series, decimals: int) -> str:
    counts = f"{group['favourable']:,.0f} of {group.get('outcomes', group['n']):,.0f}"
    if "outcomes" in group:
        counts += f" {rows_noun(model)}, for {group['n']:,.0f} people"
    if not 0 < group["raw_rate"] < 1:
        return counts
    return f"{percent(group['raw_rate'], decimals)} ({'weighted, from ' * model.formula.is_survey}{counts})"


def _ratio(row: pd.Series, kind: str, width: float) -> str:
    middle, low, high = row[with_ends(f"{kind}_ratio")]
    if not np.isfinite(middle):
        return "so there is no ratio"
    return f"a ratio of {middle:.2f} ({level_name(width)} interval {low:.2f} to {high:.2f})"
