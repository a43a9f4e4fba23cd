"""The words of a sentence for a manager, and the gate that a fit must pass to get one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list
from bayeslogit.arrays import Floats
from bayeslogit.checks.pp_check import pp_check
from bayeslogit.draws.labels import setting_label, value_label
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.model.levels import key_of
from bayeslogit.model.model import Model
from bayeslogit.words import capitalised, level_name, points

INTERVAL = ["estimate", ".lower", ".upper"]


@dataclass(frozen=True)
class Wording:
    """The user's words, where given, and otherwise words made from the columns' names."""

    model: Model
    outcome: str | None = None
    who: str = "people"
    labels: Any = None
    period: str | None = None

    @property
    def event(self) -> str:
        """What follows "the chance of"."""
        return " ".join(
            filter(None, [str(self.outcome or self.model.outcome.phrase), self.period and str(self.period)])
        )

    def name_of(self, value: Any) -> str | None:
        """The user's name for a level, if there is one."""
        if self.labels is None:
            return None
        if not hasattr(self.labels, "items"):
            raise BayesLogitError(
                f"labels must be a dict such as {{4: 'top performers'}}, not {self.labels!r}."
            )
        return next(
            (str(name) for level, name in self.labels.items() if key_of(level) == key_of(value)), None
        )

    def level(self, value: Any) -> str:
        """A level on an axis or in a legend."""
        return self.name_of(value) or value_label(value)

    def people_with(self, variable: str, value: Any) -> str:
        """``people with performance 4``, or the user's name for them."""
        return self.name_of(value) or f"{self.who} with {setting_label(self.model, variable, value)}"


def sentence(*clauses: str) -> str:
    """Clauses joined by commas, with a capital and a full stop."""
    text = ", ".join(filter(None, clauses))
    return f"{capitalised(text)}." if text else ""


def gap_words(summary: Floats, decimals: int, width: float, noun: str = "gap") -> str:
    """A difference in points with its interval. Below zero it says "lower", which a minus sign can hide."""
    estimate, lower, upper = summary
    decimals = max(decimals, int(np.clip(np.ceil(-np.log10(max(100 * (upper - lower), 1e-9) / 3)), 0, 3)))
    size, low, high = (points(abs(value), decimals) for value in summary)
    unit, interval = f"percentage point{'' if size == '1' else 's'}", f"{level_name(width)} interval"
    if lower > 0:
        return f"a {noun} of {size} {unit} ({interval} {low} to {high})"
    if upper < 0:
        return f"{size} {unit} lower ({interval} {high} to {low} points lower)"
    return (
        f"{size} {unit} {'higher' if estimate >= 0 else 'lower'} ({interval} {low} lower to {high} higher), "
        "so the data don't settle the direction"
    )


def flaw_in(fit: Fit) -> str:
    """Why nothing from this fit should be handed on, or nothing."""
    if as_fit(fit).settings.prior_only:
        return "This comes from the prior only, not from the data."
    if not fit.diagnostics.ok:
        return str(fit.diagnostics)
    bars = pp_check(fit) if len(fit.draws) >= 10 else None
    return "" if bars is None or bars.ok else f"The fit fails the bars check. {bars}"


def gate(fit: Fit, force: bool) -> str:
    """Refuse a flawed fit; with ``force``, return the warning that its sentence must carry."""
    if (flaw := flaw_in(fit)) and not force:
        raise BayesLogitError(
            f"{flaw} Fix that first, or pass force=True to get the result with this caveat in it."
        )
    return flaw and f" Don't rely on this. {flaw}"


def row_labels(groups: pd.DataFrame, wording: Wording) -> list[str]:
    """Each subgroup's name."""
    return [
        ", ".join(wording.level(column.iloc[row]) for _, column in groups.items())
        for row in range(len(groups))
    ]


def own_caveats(caveats: Any) -> list[str]:
    """The user's caveats, as sentences."""
    texts = [str(text).strip() for text in as_list(caveats)]
    return [text if text.endswith((".", "!", "?", "。")) else f"{text}." for text in texts if text]
