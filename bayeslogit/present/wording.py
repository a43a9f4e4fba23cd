"""The words of a sentence for a manager."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list
from bayeslogit.arrays import Floats
from bayeslogit.data.frames import named_columns
from bayeslogit.data.levels import Levels, plain_value
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.phrases.labels import (
    one_period,
    outcome_label,
    people_label,
    says_yes,
    value_label,
    variable_label,
)
from bayeslogit.words import (
    Twofold,
    capitalised,
    decimals_for,
    decimals_to_separate,
    joined,
    kept_apart,
    level_name,
    percent,
    plainly,
    points,
)

# For each column, the user's names for its levels.
type Labels = dict[str, dict[Any, str]]


@dataclass(frozen=True)
class Wording:
    """The user's words, where given, and otherwise words made from the columns' names."""

    model: Model
    outcome: str | None = None
    people: str | None = None
    labels: Labels = field(default_factory=dict)
    period: str | None = None

    @property
    def who(self) -> str:
        """What to call the people."""
        return self.model.words.people(self.people)

    @property
    def event(self) -> str:
        """What follows "the chance of"."""
        clock, period = self.model.clock, self.model.words.period if self.period is None else self.period
        period = f"in a given {one_period(clock)}" if clock and period is None else period
        return " ".join(
            filter(None, [str(self.outcome or outcome_label(self.model)), period and str(period)])
        )

    def name_of(self, variable: str, value: Any) -> str | None:
        """The user's name for a level, if there is one."""
        plain = plain_value(value)
        return self.labels.get(variable, {}).get(plain) or self.model.words.level(variable, plain)

    def level(self, variable: str, value: Any) -> str:
        """A level on an axis or in a legend."""
        return self.name_of(variable, value) or value_label(value)

    def people_with(self, variable: str, value: Any) -> str:
        """``people with performance 4``, or the user's name for them."""
        return self.name_of(variable, value) or people_label(self.model, {variable: value}, self.who)

    def among(self, settings: Mapping[str, Any]) -> str:
        """The people in one subgroup."""
        own = {name: self.labels.get(name, {}).get(plain_value(value)) for name, value in settings.items()}
        rest = people_label(self.model, {name: value for name, value in settings.items() if not own[name]})
        return joined(list(filter(None, [*own.values(), rest])))

    def subgroup(self, settings: Mapping[str, Any]) -> str:
        """Its name on a row under the columns' names: ``Sales``, or ``Tenure 4``."""
        plain = {name: plain_value(value) for name, value in settings.items()}
        if all(
            self.name_of(name, value)
            or (isinstance(value, str) and says_yes(self.model, name, value) is None)
            for name, value in plain.items()
        ):
            return ", ".join(self.level(name, value) for name, value in plain.items())
        return capitalised(
            self.among(settings)
            .removeprefix("those ")
            .removeprefix(
                "with "
                * all(isinstance(value, Real) and not isinstance(value, bool) for value in plain.values())
            )
        )

    def split_by(self, names: Sequence[str]) -> str:
        """What follows a chart's title: ``, split by gender`` or ``, with and without overtime``."""
        model, labels = self.model, [variable_label(self.model, name) for name in names]
        if len(names) == 1 and says_yes(model, names[0], "yes"):
            return (
                f", with and without {labels[0] if names[0] in model.words.variables else f'“{labels[0]}”'}"
            )
        return f", split by {joined(labels)}" if names else ""


def labels_by_column(labels: Any, columns: Mapping[str, Iterable[Any]], main: str | None = None) -> Labels:
    """Give each of the user's labels to the column that has that value, or to ``main`` if several do."""
    if labels is not None and not hasattr(labels, "items"):
        raise BayesLogitError(f"labels must be a dict such as {{4: 'top performers'}}, not {labels!r}.")
    levels = {name: Levels(tuple(dict.fromkeys(map(plain_value, own)))) for name, own in columns.items()}
    found: Labels = {name: {} for name in columns}
    for key, label in () if labels is None else labels.items():
        if hasattr(label, "items"):
            found.get(key, {}).update(labels_by_column(label, {key: columns.get(key, ())})[key])
            continue
        owners = [name for name, own in levels.items() if own.position(key) >= 0]
        if len(owners) > 1 and main not in owners:
            raise BayesLogitError(
                f"{key!r} is a value of both {owners[0]!r} and {owners[1]!r}, so say whose label it is, as "
                f"in labels={{{owners[0]!r}: {{{key!r}: {label!r}}}}}."
            )
        for name in [main] if main in owners else owners:
            found[name][levels[name].values[levels[name].position(key)]] = str(label)
    return found


def pair_as_labels(labels: Any, values: list[Any]) -> Any:
    """Two labels in a row are for the two values compared."""
    return (
        dict(zip(values, labels, strict=True))
        if isinstance(labels, list | tuple) and len(labels) == 2
        else labels
    )


def beside(own: pd.DataFrame, ours: pd.DataFrame, taken: Iterable[str] = ()) -> pd.DataFrame:
    """The user's columns, then ours. One of theirs with a name of ours gets ``__1`` after it."""
    names = kept_apart(own.columns, [*ours.columns, *taken])
    return pd.concat([own.set_axis(names, axis=1).reset_index(drop=True), ours], axis=1)


def sentence(*clauses: str) -> str:
    """Clauses joined by commas, with a capital and a full stop."""
    text = ", ".join(filter(None, clauses))
    return f"{capitalised(text)}." if text else ""


def _decimals_of(summary: Floats, decimals: int) -> int:
    return max(decimals, decimals_to_separate(*summary[1:]))


def decimals_to_add_up(chances: Floats, gaps: Floats) -> int:
    """Decimals for pairs of chances and the summaries of their gaps: one more, if rounding would give 26 less
    20 as 5.
    """
    decimals = max(_decimals_of(gap, decimals_for(*chances.ravel())) for gap in gaps)
    while decimals < 2 and not all(
        0 < round(100 * chance, decimals) < 100 for chance in chances.ravel().tolist()
    ):
        decimals += 1
    return decimals + any(
        not 0 != as_printed(first, second, decimals) == round(100 * gap, decimals)
        for (first, second), gap in zip(chances.tolist(), gaps[:, 0].tolist(), strict=True)
    )


def as_printed(first: float, second: float, decimals: int) -> float:
    """The difference of two chances in points, from their rounded figures."""
    return round(round(100 * first, decimals) - round(100 * second, decimals), decimals)


def side_by_side(
    chances: Floats, gap: Floats, decimals: int, width: float, noun: str = "gap"
) -> tuple[str, str, str]:
    """Two chances and their gap, in figures that add up as printed."""
    first, second = chances.tolist()
    adding_up = np.array([as_printed(first, second, decimals) / 100, *gap[1:]])
    return percent(first, decimals), percent(second, decimals), gap_words(adding_up, decimals, width, noun)


def _figures(summary: Floats, decimals: int, width: float) -> tuple[str, str, str, str, str]:
    """A difference and its ends in points, without signs; its unit; and the name of its interval."""
    size, low, high = (points(abs(value), _decimals_of(summary, decimals)) for value in summary)
    return size, low, high, f"percentage point{'' if size == '1' else 's'}", f"{level_name(width)} interval"


def gap_words(summary: Floats, decimals: int, width: float, noun: str = "gap") -> str:
    """A difference in points with its interval. Below zero it says "lower", which a minus sign can hide."""
    estimate, lower, upper = summary
    size, low, high, unit, interval = _figures(summary, decimals, width)
    if lower > 0:
        return f"a {noun} of {size} {unit} ({interval} {low} to {high})"
    if upper < 0:
        return f"{size} {unit} lower ({interval} {high} to {low} points lower)"
    return (
        f"{size} {unit} {'higher' if estimate >= 0 else 'lower'} ({interval} {low} lower to {high} higher), "
        "so the data don't settle the direction"
    )


def between_gaps(
    names: tuple[str, str], gaps: tuple[float, float], summary: Floats, decimals: int, width: float
) -> str:
    """How two gaps differ, given the first less the second. The wider one is further from zero."""
    same_way = gaps[0] * gaps[1] > 0
    if summary[0] < 0:
        summary = -summary[[0, 2, 1]]
    size, low, high, unit, interval = _figures(summary, decimals, width)
    if same_way:
        wide, narrow = names if abs(gaps[0]) > abs(gaps[1]) else names[::-1]
        claim, unsettled = (
            f"The gap is {size} {unit} wider for {wide} than for {narrow}",
            f"{low} narrower to {high} wider",
        )
    else:
        claim, unsettled = (
            f"The gaps for {names[0]} and for {names[1]} are {size} {unit} apart",
            f"{low} the other way to {high}",
        )
    if summary[1] > 0:
        return f"{claim} ({interval} {low} to {high})."
    return f"{claim} ({interval} {unsettled}), so the data don't settle whether they differ."


def row_labels(groups: pd.DataFrame, wording: Wording) -> list[str]:
    """Each subgroup's name."""
    return [
        ", ".join(wording.level(name, column.iloc[row]) for name, column in named_columns(groups).items())
        for row in range(len(groups))
    ]


def prose(*sentences: str) -> str:
    """Sentences in a row, without the empty ones."""
    full, plain = (
        " ".join(filter(None, map(str.strip, way))) for way in (sentences, map(plainly, sentences))
    )
    return full if full == plain else Twofold(full, plain)


def own_caveats(caveats: Any) -> list[str]:
    """The user's caveats, as sentences."""
    texts = [str(text).strip() for text in as_list(caveats)]
    return [text if text.endswith((".", "!", "?", "。")) else f"{text}." for text in texts if text]
