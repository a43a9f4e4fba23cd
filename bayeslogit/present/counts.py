"""How many will it be?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Floats, mean_and_interval
from bayeslogit.draws.labels import group_label
from bayeslogit.draws.population import split
from bayeslogit.draws.prediction import Request
from bayeslogit.fitting.fit import Fit
from bayeslogit.present.wording import INTERVAL, Wording, gate, row_labels
from bayeslogit.results import Result
from bayeslogit.words import capitalised, joined, kept_apart, level_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SENTENCES = 12


@dataclass(frozen=True, eq=False, repr=False)
class Count(Result):
    """One row for each group: ``n``, the mean ``estimate``, ``.lower`` and ``.upper``.

    ``draws`` is groups by draws.
    """

    draws: Floats
    labels: tuple[str, ...]
    title: str
    note: str

    def plot(self, ax: Axes | None = None) -> Axes:
        """The distribution of the count, or each group's with its interval."""
        from bayeslogit.plots.forest import forest
        from bayeslogit.plots.histograms import histograms

        rows = self._table[INTERVAL].assign(label=self.labels)
        if self.labels != ("",):
            return forest(rows, ax, title=self.title, note=f"Bars are the {self.note}", xlabel="Count")
        interval = tuple(rows[INTERVAL[1:]].iloc[0])
        return histograms(
            {"": self.draws[0]},
            "Count",
            ax,
            title=self.title,
            note=f"The darker bars are the {self.note}",
            interval=interval,
        )


def predict_count(
    fit: Fit,
    newdata: Any = None,
    by: Any = None,
    *,
    width: float = 0.95,
    outcome: str | None = None,
    who: str = "people",
    labels: Mapping[Any, str] | None = None,
    period: str | None = None,
    force: bool = False,
    **options: Any,
) -> Count:
    """The number of successes to expect in a cohort, overall or by group.

    The interval holds both the model's uncertainty and the luck of each person's outcome.

    >>> bl.predict_count(fit, people).table["estimate"].round(-1).tolist()
    [110.0]
    """
    prediction, width = Request(fit, **options).on(newdata), proportion("width", width)
    groups, codes = split(fit.model, by, None if newdata is None else prediction.given)
    words, flaw = Wording(fit.model, outcome, who, labels, period), gate(fit, force)
    draws, sizes = prediction.simulated_totals(codes, len(groups)), np.bincount(codes, prediction.people)
    summary, names = mean_and_interval(draws, width), row_labels(groups, words)
    groups = groups.set_axis(kept_apart(groups.columns, ["n", *INTERVAL]), axis=1)
    table = pd.concat(
        [groups, pd.DataFrame(np.column_stack([sizes, summary]), columns=["n", *INTERVAL])], axis=1
    )

    def claim(row: Floats) -> str:
        size = "under 0.1" if row[0] < 0.1 else f"about {row[0]:,.{int(row[0] < 3)}f}"
        return f"{size}{{}} ({level_name(width)} interval {np.floor(row[1]):,.0f} to {np.ceil(row[2]):,.0f})"

    used = [chosen.term.grouping.name for chosen in prediction.request.terms]
    typical = [f"a typical {group_label(name)}" for name in fit.model.design.groupings if name not in used]
    total = claim(mean_and_interval(draws.sum(axis=0), width)).format(f" cases of {words.event}")
    cohort = "For this one case" if sizes.sum() == 1 else f"Among these {sizes.sum():,.0f} {who}"
    lines = [f"{cohort}{' under ' + joined(typical) if typical else ''}, expect {total}.{flaw}"]
    if len(groups.columns) and len(groups) <= _MOST_SENTENCES:
        lines += [
            f"{capitalised(label)}: {claim(row).format(f' of {size:,.0f}')}."
            for label, size, row in zip(names, sizes, summary, strict=True)
        ]
    return Count(
        "\n".join(lines),
        table,
        draws,
        tuple(names),
        f"Expected cases of {words.event}",
        f"{level_name(width)} interval.{flaw}",
    )
