"""What becomes of a person's predictors as periods pass."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.data.frames import codes_or_numbers, column_like, named_columns
from bayeslogit.errors import BayesLogitError
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.model.model import Model
from bayeslogit.model.persons import Clock, in_order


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


def drifted(frame: pd.DataFrame, drifts: Mapping[str, float], steps: Floats | float) -> pd.DataFrame:
    """The frame with some columns raised by so many steps."""
    return frame.assign(
        **{name: frame[name] + step * steps for name, step in drifts.items() if name in frame}
    )


@dataclass(frozen=True, eq=False)
class Passing:
    """Some columns are the same for everybody in a period: ``following`` has those, indexed by period.

    Others rise by one of the ``drifts`` from each person's own start, as age does. The rest of those that
    change in the data are ``held``.
    """

    model: Model
    following: pd.DataFrame
    drifts: dict[str, float]
    held: list[str]

    def at(self, periods: Floats) -> pd.DataFrame:
        """The columns that follow the period. Only a straight one goes on past the data."""
        known, columns = self.following.index.to_numpy(float), {}
        for name, values in named_columns(self.following).items():
            found = values.reindex(periods).to_numpy()
            if np.isnan(found).any():
                line = np.polynomial.Polynomial.fit(known, values, 1)
                if (
                    self.model.levels_of(name)
                    or self.model.has_steps_in(name)
                    or not np.allclose(line(known), values)
                ):
                    raise BayesLogitError(
                        f"That goes past the periods in the data, and {name!r} says nothing of others. Ask "
                        "for "
                        "fewer periods, leave out the people who would get there, or refit with a smooth "
                        "such "
                        "as s(period)."
                    )
                found = np.where(np.isnan(found), line(periods).round(9), found)
            columns[name] = column_like(found, self.model.data[name])
        return pd.DataFrame(columns, index=range(len(periods)))


@once_per_fit
def passing_of(fit: Fit) -> Passing:
    """Learnt from the fitted rows."""
    model, persons = fit.model, fit.model.rows.persons
    assert persons is not None and persons.periods is not None
    order = in_order(persons.spells, persons.periods)
    goes_on, elapsed = np.diff(persons.spells[order]) == 0, np.diff(persons.periods[order])
    codes, periods = pd.factorize(persons.periods, sort=True)
    following, drifts, held = {}, {}, []
    for name in model.settable:
        values, known = codes_or_numbers(model.data[name]), model.known(name)
        seen = goes_on & known[order][1:] & known[order][:-1]
        if not (steps := np.diff(values[order])[seen] / elapsed[seen]).any():
            continue
        table = np.full(len(periods), np.nan)
        table[codes[known]] = values[known]
        if (table[codes] == values)[known].all():
            following[name] = table
        elif not (model.levels_of(name) or model.has_steps_in(name)) and np.allclose(
            steps, steps[0], rtol=1e-3
        ):
            drifts[name] = float(steps.mean())
        else:
            held.append(name)
    return Passing(model, pd.DataFrame(following, index=periods.astype(float)), drifts, held)
