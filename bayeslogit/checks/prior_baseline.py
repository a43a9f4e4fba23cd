"""The baseline rates that an intercept's prior allows. Needs no data and no fit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import as_list, one_of, whole_number
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.families.links import LINKS, OFFERED
from bayeslogit.priors.stated import Prior, as_priors
from bayeslogit.priors.stated import prior as state_prior
from bayeslogit.results import Verdict
from bayeslogit.words import percent, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AT_AVERAGE = "That is the rate for someone at average predictors, which can be far from the overall rate."


@dataclass(frozen=True, eq=False, repr=False)
class PriorBaseline(Verdict):
    """The table has one row for each prior: quantiles, ``below_5`` and ``above_95``.

    ``draws`` are probabilities, with one row for each prior if there are several.
    """

    draws: Floats
    _in_percent = ("Q2.5", "Q25", "Q50", "Q75", "Q97.5", "below_5", "above_95")

    def plot(self, ax: Axes | None = None) -> Axes:
        """The rates that each prior allows."""
        from bayeslogit.plots.histograms import histograms

        named = dict(zip(self._table.index, np.atleast_2d(self.draws), strict=True))
        title = f"Rates allowed by {next(iter(named)) if len(named) == 1 else 'each prior'}"
        note = "Before any data. This is the rate at average predictors, not the overall rate."
        return histograms(
            named, "Rate at average predictors", ax, title=title, note=note, percent=True, span=(0, 1)
        )


def piles_up(chances: Floats) -> bool:
    """Whether probabilities heap at 0 and 1. One modest heap can be meant, for a rare outcome."""
    low, high = np.mean(chances < 0.01), np.mean(chances > 0.99)
    return bool(
        (low + high > 1 / 3 and min(low, high) > 0.1)
        or np.mean(np.minimum(chances, 1 - chances) < 1e-5) > 0.5
    )


def prior_baseline(
    prior: Any, ndraws: int = 4000, *, seed: int | None = None, link: str = "logit"
) -> PriorBaseline:
    """The rates at average predictors that an intercept's prior allows.

    ``prior`` is a prior, its text, or a list, of which those of class ``"Intercept"`` are used. Several of
    those, or a dict of named candidates, are compared in one table and one figure.

    >>> bl.prior_baseline(["normal(0, 1.5)", "normal(0, 10)"]).table["below_5"].round(2).tolist()
    [0.02, 0.38]
    """
    count = whole_number("ndraws", ndraws, 10, limits.DRAWS)
    rng = np.random.default_rng(0 if seed is None else whole_number("seed", seed, 0))
    # One draw from each of equal slices, so the picture is smooth and the shares are nearly exact.
    levels = (rng.permutation(count) + rng.random(count)) / count
    draws, lines = {}, []
    for name, stated in _candidates(prior).items():
        if not stated.distribution.is_proper:
            raise BayesLogitError("A flat prior puts all its mass at 0% and 100%. Try 'normal(0, 1.5)'.")
        draws[name] = rates = LINKS[one_of("link", link, OFFERED)].probability(
            stated.distribution.quantile(levels)
        )
        lower, middle, upper = np.quantile(rates, [0.025, 0.5, 0.975])
        lines.append(
            f"Under {name}, the baseline rate is centred on {percent(middle)} and has a 95% chance of lying "
            f"between {percent(lower)} and {percent(upper)}; {share(np.mean(rates < 0.05))} of the prior is "
            f"below 5% and {share(np.mean(rates > 0.95))} is above 95%."
            + (" It piles up at the extremes, so narrow it." if piles_up(rates) else "")
        )
    values = np.array(list(draws.values()))
    table = pd.DataFrame(
        np.quantile(values, [0.025, 0.25, 0.5, 0.75, 0.975], axis=1).T,
        list(draws),
        ["Q2.5", "Q25", "Q50", "Q75", "Q97.5"],
    )
    table = table.assign(
        below_5=(values < 0.05).mean(axis=1), above_95=(values > 0.95).mean(axis=1)
    ).rename_axis("prior")
    return PriorBaseline(
        "\n".join([*lines, AT_AVERAGE]),
        table,
        not any(map(piles_up, values)),
        values if len(values) > 1 else values[0],
    )


def _candidates(given: Any) -> dict[str, Prior]:
    def intercepts(part: Any) -> list[Prior]:
        priors = as_priors(
            [state_prior(item, "Intercept") if isinstance(item, str) else item for item in as_list(part)]
        )
        if not (
            found := [
                item
                for item in priors
                if item.class_ == "Intercept" or (item.class_, item.coef) == ("b", "Intercept")
            ]
        ):
            raise BayesLogitError(
                "There is no prior for the intercept here. Add prior(..., class_='Intercept')."
            )
        return found

    def label(item: Prior) -> str:
        return item.text + "".join(
            f", {side} = {bound:g}" for side, bound in (("lb", item.lb), ("ub", item.ub)) if bound is not None
        )

    if isinstance(given, Mapping) and given:
        named = {str(name): intercepts(part) for name, part in given.items()}
        return {
            name if len(found) == 1 else f"{name}: {label(item)}": item
            for name, found in named.items()
            for item in found
        }
    return {label(item): item for item in intercepts(given)}
