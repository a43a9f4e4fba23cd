"""Averages over people, as tidy draws."""

from typing import Any, Unpack

import pandas as pd

from bayeslogit.errors import warn
from bayeslogit.estimands.averaging import average
from bayeslogit.estimands.population import gather_population
from bayeslogit.estimands.shares import average_shares
from bayeslogit.fitting.event import at_its_middle
from bayeslogit.fitting.fit import Fit, as_fit
from bayeslogit.predictions.posterior import CATEGORY, categories_of
from bayeslogit.predictions.prediction import Options, Request
from bayeslogit.tidy.draws import PREDICTORS, draw_numbers, long_frame, require_room


def average_epred_draws(
    fit: Fit,
    at: Any = None,
    by: Any = None,
    newdata: Any = None,
    *,
    weights: Any = None,
    **options: Unpack[Options],
) -> pd.DataFrame:
    """Tidy draws of the probability averaged over people, by weights and trials where there are any.

    Under `cumulative` it is the probability of each ``.category``.

    Parameters
    ----------
    at
        Variables to *set* for everybody, each to a value, a list of values or ``"mean"``. The others keep
        each person's own value.
    by
        Columns that *split* the people into subgroups, changing nobody: names, or a Series of the frame.
    newdata
        The people. The default is the fitted rows.
    weights
        A column of ``newdata`` that says how many people each row stands for, as in a table of the whole
        workforce by department and level. This is post-stratification.
    options
        Those of `posterior_epred`.

    Examples
    --------
    >>> draws = bl.average_epred_draws(fit, at={"performance": [2, 4]})
    >>> bl.mean_qi(draws, ".epred")[".epred"].round(1).tolist()
    [0.2, 0.5]
    """
    population = gather_population(
        Request(at_its_middle(as_fit(fit)), **options), at, by, newdata, weights=weights
    )
    for note in population.notes:
        warn(note)
    chosen, grid, categories = population.request.chosen, population.grid, categories_of(fit)
    require_room(len(grid) * (1 if categories is None else len(categories)), len(chosen), grid.shape[1])
    values = average(population) if categories is None else average_shares(population)
    result = long_frame(grid, draw_numbers(fit, chosen), {".epred": values}, categories)
    result.attrs[PREDICTORS] = [*grid.columns, *([] if categories is None else [CATEGORY])]
    return result
