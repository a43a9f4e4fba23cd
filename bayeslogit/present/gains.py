"""What would acting on the top tenth catch?"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion, whole_number
from bayeslogit.claims.gate import require_sound
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.sorting import hit_rate, in_bands, in_the_top
from bayeslogit.fitting.fit import Fit, as_posterior
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import rows_noun, whom
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import fit_caveats
from bayeslogit.present.judged import judged
from bayeslogit.present.wording import Wording, prose
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import decimals_for, level_name, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Gains(Result):
    """One row for each top ``share`` of people: their number ``n``, the share of all cases among them as
    ``estimate``, ``.lower`` and ``.upper``, its ``lift`` over choosing at random, and their ``rate``.
    """

    title: str
    note: str
    unit: str

    _in_percent = (*INTERVAL, "share", "rate")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The share of cases caught against the share chosen."""
        from bayeslogit.plots.curves import gains_chart

        return gains_chart(
            self._table, ax, self.title, self.note, f"Share of {self.unit} chosen, highest chance first"
        )


def gains(
    fit: Fit,
    newdata: Any = None,
    *,
    bins: int = 10,
    width: float = 0.95,
    outcome: str | None = None,
    who: str | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Gains:
    """What share of the cases is among those with the highest chances, on people held out or on ``newdata``.

    The steps are tenths, or ``bins``, and fewer if one would hold under ``min_n`` people.

    >>> bl.gains(fit).table["share"].tolist()[:2]
    [0.1, 0.2]
    """
    request, width = Request(as_posterior(fit, "gains()"), **options), proportion("width", width)
    flaw, model, privacy = (
        require_sound(request, force, observed_rates=True),
        fit.model,
        Privacy(fit.model, min_n),
    )
    who = model.words.people(who)
    score, _, _, response, heads, source, remark = judged(request, newdata, who)
    people, events = response.people, response.events
    if not 0 < events.sum() < people.sum():
        raise BayesLogitError("gains() needs rows with the outcome and rows without it. Check the filters.")
    # A tie that spans two steps would give away the few people beside it.
    score = in_bands(score, heads, privacy.min_n)
    for count in range(min(whole_number("bins", bins, 2, 100), int(heads.total // privacy.min_n)), 1, -1):
        shares = np.arange(1, count + 1) / count
        chosen = np.array([in_the_top(score, people, share) for share in shares])
        steps = np.diff(chosen, axis=0, prepend=0) > 0
        if all(privacy.enough(heads.take(step).total) for step in steps):
            break
    else:
        raise privacy.refusal("Any top share")
    caught = np.array([hit_rate(events * top, events * (1 - top), heads, width) for top in chosen])
    caught[-1] = 1
    table = pd.DataFrame({"share": shares, "n": shares * people.sum()}).assign(
        **dict(zip(INTERVAL, caught.T, strict=True))
    )
    table = table.assign(lift=table["estimate"] / shares, rate=chosen @ events / table["n"])

    event, unit = (
        Wording(model, outcome, period=period).event,
        who if heads.persons is None else rows_noun(model),
    )
    source, top = ", ".join(filter(None, [source, whom(model, newdata is None)])), table.iloc[0]
    middle, low, high, rate, usual = (
        percent(value, decimals_for(value)) if 0 < value < 1 else f"{value:.0%}"
        for value in (*caught[0], top["rate"], float(events.sum() / people.sum()))
    )
    against = (
        f"That is {top['lift']:.1f} times what choosing at random would catch"
        if top[".lower"] > top["share"]
        else "That is not clearly better than choosing at random"
    )
    caveats = [flaw, remark, *fit_caveats(model)]
    text = prose(
        f"Judged {source}, the {100 * top['share']:.3g}% of {unit} with the highest chance of {event} hold "
        f"{middle} of "
        f"the cases ({level_name(width)} interval {low} to {high}). {against}. Their rate is {rate}, against "
        f"{usual} overall.",
        *caveats,
    )
    note = prose(f"Judged {source}. Shading is the {level_name(width)} interval.", *caveats)
    return Gains(text, table, f"Cases of {event} caught by acting on the highest chances", note, unit)
