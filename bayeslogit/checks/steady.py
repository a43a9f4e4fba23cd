"""Whether the rate is the same in every period, where the model has no term for the period."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from bayeslogit.arrays import weighted_quantiles
from bayeslogit.checks.patterns import LEAST_VARIANCE
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.predictions.prediction import Request, mean_chances
from bayeslogit.words import quote_name, readable

_FALSE_ALARMS = 0.005
_MOST_BANDS = 8
_DRAWS = 40


class Unsteady(NamedTuple):
    """``size`` is the furthest that events so far stray from those expected, as a share of all events."""

    p_value: float
    size: float
    fact: str
    step: str

    @property
    def failed(self) -> bool:
        """Whether the data contradict one rate."""
        return self.p_value < _FALSE_ALARMS


@once_per_fit
def steadiness_of(fit: Fit) -> Unsteady | None:
    """Events seen against those expected, in bands of periods. None if there is nothing to test."""
    model, persons = fit.model, fit.model.rows.persons
    if not (persons and persons.clock) or persons.periods is None or persons.clock.column in model.settable:
        return None
    chance, periods = mean_chances(Request(fit, ndraws=min(_DRAWS, len(fit.draws))).on()), persons.periods
    variance = model.people * chance * (1 - chance)
    if (count := int(min(variance.sum() / (2 * LEAST_VARIANCE), _MOST_BANDS))) < 2:
        return None
    values, places = np.unique(periods, return_inverse=True)
    edges = weighted_quantiles(
        values.astype(float), np.bincount(places, variance) + 1e-9, np.arange(1, count) / count
    )
    bands = np.unique(np.searchsorted(edges, values), return_inverse=True)[1][places]
    excess = np.bincount(bands, model.response.events - model.people * chance)
    noise = np.bincount(bands, variance * (model.response.weights if model.formula.is_survey else 1))
    excess -= noise * excess.sum() / noise.sum()
    name = persons.clock.column
    term = f"{'s' if len(values) > 12 else 'factor'}({quote_name(name)})"
    return Unsteady(
        float(chdtrc(max(len(excess) - 1, 1), (excess**2 / noise).sum())),
        float(np.abs(excess.cumsum()).max() / variance.sum()),
        f"The model has no term for {readable(name)}, and the data show that the rate changes with it.",
        f"Refit with update(fit, {f'. ~ . + {term}'!r}, data)",
    )
