"""How many of some people will leave in the periods to come."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats, Ints, number_rows, slices
from bayeslogit.data.frames import codes_or_numbers, find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.persons import Clock
from bayeslogit.predictions.prediction import Prediction, membership
from bayeslogit.predictions.rows import persons_among
from bayeslogit.work import in_parallel

_ROWS_AT_ONCE = 128


def require_periods(model: Model, job: str) -> Clock:
    """What counts the periods, if the model is of leaving in each."""
    persons = model.rows.persons
    if not (persons and persons.clock):
        raise BayesLogitError(
            f"{job} needs a fit with one row for each period in which a person could have left. Make those "
            "with person_periods(), or name the id in your own with brm(person=)."
        )
    if np.delete(model.response.successes, persons.ends()[1]).any():
        raise BayesLogitError(
            f"{job} needs leaving as the outcome, and this fit models staying. Refit with the other success=."
        )
    return persons.clock


def changing_columns(model: Model) -> list[str]:
    """The predictors, other than the period, that change in somebody's rows."""
    persons = model.rows.persons
    assert persons is not None and persons.clock is not None
    first, _ = persons.ends()
    origin = first[np.searchsorted(persons.codes[first], persons.codes)]
    values = ((name, codes_or_numbers(model.data[name])) for name in model.settable)
    return [name for name, own in values if name != persons.clock.column and (own != own[origin]).any()]


@dataclass(frozen=True, eq=False)
class Cohort:
    """The ``rows`` of some people who are still here. Their next period is ``ahead`` of that row's own."""

    rows: Ints
    ahead: int

    @classmethod
    def of(cls, prediction: Prediction, is_asked: bool) -> "Cohort":
        """Each row, in its own period; or from rows of periods, each stayer after their last."""
        model, given, present = prediction.model, prediction.given, prediction.people > 0
        persons = persons_among(model, given)
        if persons is None or (given is not model.data and np.bincount(persons.codes).max() == 1):
            return cls(np.flatnonzero(present), 0)
        if not is_asked:
            raise BayesLogitError(
                "These rows are periods, not people, and each person can leave only once. Pass periods=12 "
                "for the leavers in the next 12 among those still here, or newdata with one row a person."
            )
        if persons.periods is None or not find_column(given, model.outcome.name):
            raise BayesLogitError(
                "newdata has several rows for one person, but not their periods and outcomes. Give each "
                "person one row, with the period that they are in now."
            )
        last, outcome = persons.ends()[1], take_column(given, model.outcome.name, "newdata")
        # Somebody with a dropped row may have left in it.
        is_whole = ~np.isin(persons.codes[last], [] if persons.dropped is None else persons.dropped)
        return cls(last[(model.yes_no().successes(outcome)[last] == 0) & present[last] & is_whole], 1)

    def periods_reached(self, prediction: Prediction, periods: int) -> Floats:
        """Each one's last period to come, if the model reads the period."""
        clock, frame = prediction.model.clock, prediction.rows.frame
        if not (clock and clock.column in frame):
            return np.empty(0)
        return frame[clock.column].to_numpy(float)[self.rows] + self.ahead + periods - 1


def simulate_leavers(prediction: Prediction, cohort: Cohort, periods: int, codes: Ints, size: int) -> Floats:
    """Subgroups by draws. Everything but the period stays as it is."""
    request, model, rows = prediction.request, prediction.model, prediction.rows.take(cohort.rows)
    name, apart = require_periods(model, "periods=").column, np.full(len(cohort.rows), -1)
    if rows.imputed:
        apart[rows.imputed.rows] = rows.imputed.rows
    codes = codes[cohort.rows]
    numbers, first = number_rows([*(rows.frame[n] for n in rows.frame.columns), codes, apart], len(codes))
    people = np.bincount(numbers, prediction.heads.counts[cohort.rows]).round().astype(np.int64)
    entropy = int(request.fit.generator("leavers", request.seed).integers(2**62))

    def totals(span: slice) -> tuple[Ints, Floats]:
        part, staying = rows.take(first[span]), np.ones(1)
        for step in range(cohort.ahead, cohort.ahead + periods):
            frame = part.frame.copy(deep=False)
            if name in frame:
                later = pd.DataFrame({name: frame[name].to_numpy(float) + step})
                frame[name] = read_new_data(later, model.data, [name])[name].array
            moved = request.of_rows(replace(part, frame=frame), frame, prediction.design)
            staying = staying * (1 - moved.probability(slice(None)))
        present, members = membership(codes[first[span]])
        rng = np.random.default_rng([entropy, span.start])
        return present, members @ rng.binomial(people[span, None], 1 - staying)

    result = np.zeros((size, len(request.chosen)))
    for present, sums in in_parallel(totals, slices(len(first), _ROWS_AT_ONCE), request.fit.cores):
        result[present] += sums
    return result
