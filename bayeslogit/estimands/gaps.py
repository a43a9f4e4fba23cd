"""The gap between two values of one variable, for the same people."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import Bools, Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import Population, gather_population
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request

_MOST_STRATA = 50


@dataclass(frozen=True, eq=False)
class Gap:
    """A stratum is a subgroup of ``by`` at one combination of any lists in ``at``, if that is ``shown``."""

    population: Population
    variable: str
    shown: Bools

    @property
    def values(self) -> list[Any]:
        """The two values compared."""
        return self.population.scenarios[self.variable].iloc[:2].tolist()

    @cached_property
    def settings(self) -> pd.DataFrame:
        """One row for each stratum, in the columns that tell strata apart."""
        grid = self.population.grid.iloc[::2]
        return grid[[name for name in grid if name in self.population.subgroups or grid[name].nunique() > 1]][
            self.shown
        ]

    @cached_property
    def chances(self) -> Floats:
        """Strata by the two values by draws."""
        averages = average(self.population)
        return averages.reshape(-1, 2, averages.shape[2])[self.shown]

    @property
    def differences(self) -> Floats:
        """The first minus the second: strata by draws."""
        return self.chances[:, 0] - self.chances[:, 1]

    @property
    def sizes(self) -> Floats:
        """The people in each stratum's subgroup."""
        return self.population.sizes.repeat(len(self.population.scenarios) // 2)[self.shown]

    @property
    def together(self) -> Floats | None:
        """The two chances over all the subgroups shown, unless some strata are settings of ``at``."""
        is_split = len(self.population.scenarios) == 2
        return np.average(self.chances, axis=0, weights=self.sizes) if is_split else None

    def under(self, fit: Fit) -> Gap:
        """The same question, put to another fit."""
        return replace(self, population=self.population.under(fit))


def find_gap(
    request: Request,
    variable: str,
    level: Any,
    versus: Any,
    at: Any,
    by: Any,
    newdata: Any,
    privacy: Privacy,
    weights: Any = None,
) -> Gap:
    """Check the arguments that name a gap."""
    at = mapping("at", at, "{'tenure': 5}")
    if request.fit.model.predictor(variable) in at:
        raise BayesLogitError(f"{variable!r} is the variable being compared, so leave it out of at.")
    if len(as_list(level)) != 1 or len(as_list(versus)) != 1:
        raise BayesLogitError(
            f"Give one value of {variable!r} for level and one for versus, as in (fit, 'tier', 4, 2)."
        )
    population = gather_population(
        request,
        at | {variable: [*as_list(level), *as_list(versus)]},
        by,
        newdata,
        one_exposure=True,
        weights=weights,
    )
    gap = Gap(population, variable, ~population.withheld(privacy, variable).reshape(-1, 2).any(axis=1))
    if gap.values[0] == gap.values[1]:
        raise BayesLogitError(f"level and versus are both {gap.values[0]!r}, so there is no gap to measure.")
    if (count := np.prod([len(population.subgroups), len(population.scenarios) // 2])) > _MOST_STRATA:
        raise BayesLogitError(
            f"That makes {count:,} separate gaps, too many to put in words. Band the variable in by=, or use "
            "average_epred_draws and compare_levels."
        )
    if not gap.shown.any():
        raise privacy.refusal("This comparison")
    return gap


def beyond_luck(gaps: Floats, width: float) -> bool:
    """Whether zero is outside the joint region of some gaps, which are rows of draws."""
    scaled = gaps / np.maximum(gaps.std(axis=1, keepdims=True), 1e-300)
    spreads, directions = np.linalg.eigh(np.atleast_2d(np.cov(scaled)))
    # Gaps that follow from a few coefficients vary in only that many directions.
    kept = spreads > 0.05
    distance = ((directions[:, kept].T @ scaled.mean(axis=1)) ** 2 / spreads[kept]).sum()
    return bool(chdtrc(kept.sum(), distance) < 1 - width)
