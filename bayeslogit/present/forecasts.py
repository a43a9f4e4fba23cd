"""Who is counted by `predict_count`, over how long, and in which groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit import limits
from bayeslogit.arguments import whole_number
from bayeslogit.arrays import Floats, Ints
from bayeslogit.data.frames import find_column, take_column
from bayeslogit.errors import BayesLogitError
from bayeslogit.estimands.leavers import Cohort, simulate_leavers
from bayeslogit.estimands.passing import passing_of, require_periods
from bayeslogit.estimands.splitting import split
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import variable_label
from bayeslogit.predictions.prediction import Prediction
from bayeslogit.present.wording import prose
from bayeslogit.words import joined, percent


@dataclass(frozen=True, eq=False)
class Forecast:
    """``outcomes`` says how many each row has to come. With a ``cohort``, they are over some ``periods``."""

    outcomes: Floats
    cohort: Cohort | None = None
    periods: int = 1

    @classmethod
    def of(cls, prediction: Prediction, periods: int | None) -> Forecast:
        """Of each row's own outcome, unless the fit is of periods."""
        model = prediction.model
        if periods is None and not model.clock:
            return cls(np.sign(prediction.people) if model.formula.is_survey else prediction.people)
        require_periods(model, "predict_count()")
        count = 1 if periods is None else whole_number("periods", periods, 1, limits.PERIODS)
        cohort = Cohort.of(prediction, periods is not None)
        if not len(cohort.rows):
            raise BayesLogitError("Nobody is still here. Pass the people to count as newdata.")
        return cls(
            prediction.heads.counts * np.bincount(cohort.rows, minlength=prediction.shape[0]), cohort, count
        )

    def totals(self, prediction: Prediction, codes: Ints, size: int) -> Floats:
        """Simulated counts: groups by draws."""
        if self.cohort:
            return simulate_leavers(prediction, self.cohort, self.periods, codes, size)
        return prediction.simulated_totals(codes, size, weighted=False)[-1]

    def caveats(self, prediction: Prediction) -> Iterator[str]:
        """What a look ahead assumes."""
        model = prediction.model
        if not (self.cohort and model.clock):
            return
        cohort, passing, name = self.cohort, passing_of(prediction.request.fit), model.outcome.name
        if cohort.periods is not None and (
            beyond := np.mean(cohort.periods + cohort.ahead + self.periods - 1 > passing.following.index[-1])
        ):
            yield (
                f"This is an extrapolation for {percent(beyond) if beyond < 1 else 'all'} of them, who "
                "would go "
                "past the longest service in the data."
            )
        if self.periods + cohort.ahead > 1 and passing.held:
            yield (
                f"This holds each person's {joined([variable_label(model, name) for name in passing.held])} "
                "as it is now."
            )
        if cohort.ahead or not find_column(prediction.given, name):
            return
        if model.yes_no().successes(take_column(prediction.given, name))[cohort.rows].any():
            yield f"Everybody in newdata is counted as still here, whatever its column {name!r} says."


def shown_groups(
    prediction: Prediction, forecast: Forecast, by: Any, named: list[str], privacy: Privacy
) -> tuple[pd.DataFrame, Ints, str]:
    """The groups to show, each row's, and a note on the rest.

    The next code is for the rest who count in the total, and the one after for those who can't.
    """
    model, given = prediction.model, prediction.given
    groups, codes = split(model, by, None if given is model.data else given, found=prediction.rows)
    if not len(groups.columns):
        return groups, codes, ""
    if given is model.data:
        codes = np.where(model.known(*named), codes, -1)
    present = forecast.outcomes > 0
    heads = prediction.heads.within(np.where(present, codes, -1), len(groups))
    small = privacy.too_few(heads)
    if own := [name for name in named if name in model.settable and privacy.is_discrete(name)]:
        small |= privacy.too_few(privacy.heads_with(groups[own])) & (heads > 0)
    if not (shown := ~small & (heads > 0)).any():
        raise privacy.refusal("Every group")
    rest = present & ~np.append(shown, False)[codes]
    counts = bool(privacy.enough(prediction.heads.take(rest).total)) and (
        small.sum() != 1 or (codes < 0).any()
    )
    places = np.append(np.where(shown, np.cumsum(shown) - 1, -1), -1)[codes]
    note = prose(
        privacy.note(int(small.sum())),
        "Those whose group was imputed are in no group." * bool((codes[present] < 0).any()),
        "The total leaves them out." * bool(rest.any() and not counts),
    )
    return (
        groups[shown].reset_index(drop=True),
        np.where(places < 0, shown.sum() + (not counts), places),
        note,
    )
