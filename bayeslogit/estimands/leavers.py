"""How many of some people will leave in the periods to come."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslogit.arrays import Floats, Ints, number_rows, slices
from bayeslogit.data.cleaning import as_numbers
from bayeslogit.data.frames import find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.passing import drifted, passing_of, require_periods
from bayeslogit.model.new_data import require_complete
from bayeslogit.predictions.prediction import Prediction, membership
from bayeslogit.predictions.rows import persons_among
from bayeslogit.work import in_parallel

_ROWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Cohort:
    """The ``rows`` of some people who are still here. Their next period is ``ahead`` of that row's own.

    ``periods`` has each row's own, if the model depends on it.
    """

    rows: Ints
    ahead: int
    periods: Floats | None

    @classmethod
    def of(cls, prediction: Prediction, is_asked: bool) -> Cohort:
        """Each row, in its own period; or from rows of periods, each stayer after their last."""
        model, given, present = prediction.model, prediction.given, prediction.people > 0
        persons = persons_among(model, given)
        if persons is None or (given is not model.data and np.bincount(persons.codes).max() == 1):
            rows, periods = np.flatnonzero(present), None
            if len(passing_of(prediction.request.fit).following.columns):
                column = take_column(given, require_periods(model, "periods=").column, "newdata")
                periods = as_numbers(require_complete(column.iloc[rows], "newdata")).to_numpy(float)
            return cls(rows, 0, periods)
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
        rows = last[(model.yes_no().successes(outcome)[last] == 0) & present[last] & is_whole]
        is_timed = len(passing_of(prediction.request.fit).following.columns)
        return cls(rows, 1, persons.periods[rows].astype(float) if is_timed else None)


def simulate_leavers(prediction: Prediction, cohort: Cohort, periods: int, codes: Ints, size: int) -> Floats:
    """Subgroups by draws. Predictors move as `Passing` says."""
    request, rows, apart = (
        prediction.request,
        prediction.rows.take(cohort.rows),
        np.full(len(cohort.rows), -1),
    )
    passing, starts = (
        passing_of(request.fit),
        np.zeros(len(apart)) if cohort.periods is None else cohort.periods,
    )
    if rows.imputed:
        apart[rows.imputed.rows] = rows.imputed.rows
    codes = codes[cohort.rows]
    numbers, first = number_rows(
        [*(rows.frame[n] for n in rows.frame.columns), codes, apart, starts], len(codes)
    )
    people = np.bincount(numbers, prediction.heads.counts[cohort.rows]).round().astype(np.int64)
    entropy = int(request.fit.generator("leavers", request.seed).integers(2**62))

    def totals(span: slice) -> tuple[Ints, Floats]:
        part, staying = rows.take(first[span]), np.ones(1)
        for step in range(cohort.ahead, cohort.ahead + periods):
            frame = drifted(part.frame, passing.drifts, step)
            for name, column in passing.at(starts[first[span]] + step).items():
                frame[name] = column.array
            moved = request.of_rows(replace(part, frame=frame), frame, prediction.design)
            staying = staying * (1 - moved.probability(slice(None)))
        present, members = membership(codes[first[span]])
        rng = np.random.default_rng([entropy, span.start])
        return present, members @ rng.binomial(people[span, None], 1 - staying)

    result = np.zeros((size, len(request.chosen)))
    for present, sums in in_parallel(totals, slices(len(first), _ROWS_AT_ONCE), request.fit.cores):
        result[present] += sums
    return result
