"""Where does it tip?"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from bayeslogit.arguments import proportion
from bayeslogit.arrays import Bools, Floats
from bayeslogit.claims.gate import refuse_any, require_sound
from bayeslogit.data.frames import named_columns
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.crossings import crossings, outwards
from bayeslogit.estimands.curves import Curves, find_curves
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import MIN_N, Privacy
from bayeslogit.phrases.labels import people_label
from bayeslogit.phrases.settings import conditions_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.present.caveats import automatic_caveats
from bayeslogit.present.charts import chart_of, curve_doubts
from bayeslogit.present.units import Units
from bayeslogit.present.wording import Wording, beside, row_labels, sentence
from bayeslogit.results import INTERVAL, Result
from bayeslogit.words import amount, amount_within, level_name, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LESS_SURE = 0.2


@dataclass(frozen=True, eq=False, repr=False)
class Crossover(Result):
    """One row for each crossing: the median ``estimate``, ``.lower``, ``.upper``, its ``direction``, and
    ``p_within``, the chance that it is in the observed range. A value beyond that range is NaN.
    """

    probability: float
    curves: Curves
    units: Units
    words: Wording
    width: float

    def plot(self, ax: Axes | None = None) -> Axes:
        """The curve, with the threshold and where it is passed."""
        from bayeslogit.plots.curves import mark_crossings

        ax = chart_of(self.curves, self.units, self.words, self.width).draw(ax)
        return mark_crossings(ax, self.probability, self._table[INTERVAL].to_numpy(float))


def crossover(
    fit: Fit,
    variable: str,
    probability: float = 0.5,
    at: Mapping[str, Any] | None = None,
    *,
    by: Any = None,
    newdata: Any = None,
    x_units: Any = None,
    width: float = 0.95,
    outcome: str | None = None,
    period: str | None = None,
    min_n: int = MIN_N,
    force: bool = False,
    **options: Unpack[Options],
) -> Crossover:
    """The value of a numeric predictor at which the average probability passes a threshold.

    It looks only within the observed range, which ends at the ``min_n``-th most extreme person. A curve that
    passes more than once gets a row for each time.

    >>> bl.crossover(fit, "customer_rate", 0.3).table["direction"].tolist()
    ['rises']
    """
    request, probability, width = (
        Request(fit, **options),
        proportion("probability", probability),
        proportion("width", width),
    )
    model = fit.model
    if model.levels_of(model.predictor(variable)) or variable in (at or {}):
        raise BayesLogitError(
            f"crossover() needs a numeric predictor that is not in at, and {variable!r} is not one. For "
            "levels, use headline()."
        )
    units, words, flaw = (
        Units.of(model, variable, x_units),
        Wording(model, outcome, period=period),
        require_sound(request, force),
    )
    curves = find_curves(request, variable, None, at, by, newdata, Privacy(model, min_n))
    x, target = units.shown(np.array(curves.values, dtype=float)), f"{100 * probability:g}%"
    jumps = any(atom.kind == "factor" and variable in atom.variables for atom in model.design.atoms)
    rows, owners, lines, nearest = [], [], [], np.zeros(curves.draws.shape[:2], dtype=bool)
    if not (shown := np.flatnonzero(curves.shown.all(axis=1)).tolist()):
        raise curves.privacy.refusal("This curve")
    for index, draws in zip(shown, curves.draws[shown], strict=True):
        keys = {name: column.iloc[index] for name, column in named_columns(curves.lines).items()}
        with np.errstate(divide="ignore"):
            # Log-odds are close to straight between grid points, where probabilities are not.
            heights = np.clip(np.log(draws) - np.log1p(-draws), -40, 40) - np.log(
                probability / (1 - probability)
            )
        found, claims = crossings(x, heights, width), []
        if jumps:
            # A jump is known only to lie between two points of the grid.
            found = [
                (middle, *outwards(x, low, high), way, within) for middle, low, high, way, within in found
            ]
        nearest[index, [np.abs(x - middle).argmin() for middle, *_ in found]] = True
        for middle, low, high, direction, within in found:
            if np.isnan(low) and np.isnan(high):
                claims.append(
                    f"stays so near {target} that the data don't locate a crossing within the observed "
                    f"range of {units.label}"
                )
                continue
            span = np.nanmax([high, middle]) - np.nanmin([low, middle])
            ends = [
                amount_within(end, span) if np.isfinite(end) else f"{side} the observed range"
                for end, side in ((low, "below"), (high, "beyond"))
            ]
            claims.append(
                f"{direction} past {target} at {units.label} {amount_within(middle, span)} "
                f"({level_name(width)} interval {ends[0]} to {ends[1]}"
                + (")" if within >= width else f"; the chance that it does so at all is {share(within)})")
            )
        if not found:
            within = float(((heights.min(axis=0) < 0) & (heights.max(axis=0) > 0)).mean())
            found = [
                (
                    np.nan,
                    np.nan,
                    np.nan,
                    "stays above" if np.median(heights[0]) > 0 else "stays below",
                    within,
                )
            ]
            where = f"{target} within the observed range of {units.label}, {amount(x[0])} to {amount(x[-1])}"
            claims = [
                f"does not pass {where}: it {found[0][3]} (the chance that it does pass is {share(within)})"
                if within <= _LESS_SURE
                else f"may or may not pass {where} (the chance that it does is {share(within)})"
            ]
        among = people_label(model, keys)
        lines.append(
            sentence(
                conditions_of(curves.population, variable),
                among and f"for {among}",
                f"the chance of {words.event} {', then '.join(claims)}",
            )
        )
        rows += found
        owners += [index] * len(found)

    def is_claimed(before: Floats, after: Floats) -> Bools:
        # The sentence says where the chance passes, and so how sure its side is wherever people are.
        was, now = ((draws > probability).mean(axis=1) for draws in (before, after))
        return nearest.ravel() | ((np.abs(now - was) > _LESS_SURE) & curves.peopled.ravel())

    flaw += refuse_any(curve_doubts(curves, units, row_labels(curves.lines, words), is_claimed), force)
    table = beside(
        curves.lines.iloc[owners], pd.DataFrame(rows, columns=[*INTERVAL, "direction", "p_within"])
    )
    caveats = automatic_caveats(curves.population, curves.privacy, variable, along=variable)
    caveats += filter(None, [curves.privacy.note(curves.withheld)])
    if (nearest & ~curves.peopled).any():
        caveats.append("Few people are near a crossing, so it rests on the model's shape there.")
    return Crossover(
        "\n".join(["\n".join(lines) + flaw, *caveats]),
        table,
        probability,
        curves,
        units,
        words,
        width,
        vocabulary=model.words,
    )
