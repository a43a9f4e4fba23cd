"""The chance of each category of an ordered outcome, averaged over people."""

from dataclasses import replace

import numpy as np

from bayeslogit.arrays import Floats
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import Population
from bayeslogit.fitting.event import at_each_threshold


def at_thresholds(population: Population) -> list[Population]:
    """From a population under any event of an ordered fit, the same under each threshold's."""
    request = population.request
    return [
        replace(population, request=replace(request, fit=one)) for one in at_each_threshold(request.fit.basis)
    ]


def average_shares(population: Population, binned: bool = False) -> Floats:
    """Subgroups by scenarios by categories by draws."""
    above = np.stack([average(one, binned) for one in at_thresholds(population)], axis=2)
    return np.abs(np.diff(above, axis=2, prepend=1, append=0))
