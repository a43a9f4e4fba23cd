"""The rows to predict for, with what is to be done about their gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, Ints
from bayeslogit.data.frames import are_empty, find_column, take_column
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, warn
from bayeslogit.fitting.fit import Fit
from bayeslogit.imputation.new_rows import impute_new
from bayeslogit.model.finding_persons import find_persons
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.outcome_column import with_computed_outcome
from bayeslogit.model.people import read_trials, read_weights
from bayeslogit.model.persons import Persons
from bayeslogit.words import amount, counted, joined
from bayeslogit.work import one_blas_thread


@dataclass(frozen=True, eq=False)
class Rows:
    """``frame`` is cleaned and has no gaps. ``imputed`` has the versions of any that were filled.

    A ``blank`` row lacks one of the ``lacking`` columns. It holds stand-ins, and gets no prediction.
    """

    frame: pd.DataFrame
    blank: Bools
    lacking: tuple[str, ...] = ()
    imputed: Imputed | None = None

    @classmethod
    def fitted(cls, model: Model) -> Rows:
        """The fitted rows."""
        return cls(model.data, np.zeros(len(model.data), dtype=bool), (), model.rows.imputed)

    def take(self, chosen: Ints | None, names: Sequence[str] | None = None) -> Rows:
        """Some rows, or some columns."""
        frame = self.frame if names is None else self.frame[list(names)]
        imputed = self.imputed and self.imputed.within(chosen, frame.columns)
        if chosen is None:
            return replace(self, frame=frame, imputed=imputed)
        return replace(self, frame=frame.iloc[chosen], blank=self.blank[chosen], imputed=imputed)

    @property
    def left_out(self) -> str:
        """The sentence on blank rows, for a result that adds up the others."""
        count = int(self.blank.sum())
        return f"This leaves out {counted(count, 'row')} with a missing {joined(self.lacking, by='or')}." * (
            count > 0
        )

    def require_some(self) -> None:
        """Refuse to add up nothing."""
        if self.blank.all():
            raise BayesLogitError(
                f"Every row of newdata is missing {joined(self.lacking, by='or')}. Fill them in."
            )


def read_rows(
    fit: Fit, given: pd.DataFrame, names: Sequence[str], seed: int | None, needed: Sequence[str] = ()
) -> Rows:
    """The columns ``names`` of new data. A row is also blank if it lacks one that is ``needed``."""
    model = fit.model
    fillable = [
        name for name in model.measures if fit.settings.imputes and name not in model.formula.exposures
    ]
    fillable = [name for name in fillable if not any(name in g.factors for g in model.formula.groups)]
    # Whatever else the frame knows helps to fill a gap.
    helpers = [name for name in model.settable if fillable and name not in names and find_column(given, name)]
    columns = {name: take_column(given, name, "newdata") for name in dict.fromkeys([*names, *needed])}
    if not any(columns[name].hasnans for name in set(names) & set(fillable)):
        helpers = fillable = []
    columns |= {name: take_column(given, name, "newdata") for name in helpers}
    gaps = pd.DataFrame({name: column.isna() for name, column in columns.items()}, index=range(len(given)))
    lacking = [name for name in columns if gaps[name].any() and name not in {*fillable, *helpers} - {*needed}]
    blank = gaps[lacking].any(axis=1).to_numpy()
    if fillable and (bare := gaps[list(names)].all(axis=1).to_numpy() & ~blank).any():
        blank = blank.copy()
        blank[bare] = are_empty(given[bare])
        lacking += list(names) * bool(blank[bare].any() and not lacking)
    frame = read_with_stand_ins(given, model, {name: columns[name] for name in (*names, *helpers)})
    missing = gaps[[name for name in frame.columns if name in fillable]] & ~blank[:, None]
    imputed = None
    if missing.filter(list(names)).any(axis=None):
        for name in (name for name in missing.columns if model.levels_of(name)):
            Levels.of(model.data[name]).known_codes(frame[name], name)
        with one_blas_thread():
            imputed = impute_new(model, frame, missing, fit.generator("imputation", seed))
        frame = imputed.into(frame, 0)
    return Rows(frame, blank, tuple(lacking), imputed).take(None, names)


def read_with_stand_ins(given: pd.DataFrame, model: Model, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Some of the given columns, cleaned, with the first fitted row's values in their gaps."""
    filled = {
        name: column.astype(object).where(column.notna(), model.data[name].iloc[0]).infer_objects()
        if column.hasnans
        else column
        for name, column in columns.items()
    }
    frame = pd.DataFrame(filled, index=range(len(given)), copy=False)
    return read_new_data(frame, model.data, columns).set_axis(given.index)


def trials_in(model: Model, given: pd.DataFrame) -> Floats:
    """Each row's trials, which new data must give if the model has them."""
    names = model.formula.trials.names() if model.formula.trials else []
    columns = {name: take_column(given, name, "newdata") for name in names}
    return read_trials(model.formula, read_with_stand_ins(given, model, columns))


def weights_in(model: Model, frame: pd.DataFrame) -> Floats:
    """Each row's weight, or one if the frame has no such column."""
    names = model.formula.weights.names() if model.formula.weights else []
    if not all(find_column(frame, name) for name in names):
        return np.ones(len(frame))
    return read_weights(model.formula, read_new_data(frame, model.data, names))


def persons_among(model: Model, given: pd.DataFrame) -> Persons | None:
    """Which rows of new data are one person's, as far as it shows."""
    if given is model.data or not (persons := model.rows.persons):
        return model.rows.persons
    is_named = persons.column and (find_column(given, persons.column) or persons.column in given.index.names)
    outcome = np.full(len(given), np.nan) if persons.clock else None
    if persons.clock and find_column(
        given := with_computed_outcome(given, model.formula), model.outcome.name
    ):
        outcome = model.yes_no().successes(take_column(given, model.outcome.name, "newdata"))
    return find_persons(given, persons.column if is_named else None, model.formula, outcome, lenient=True)


def outside_range(model: Model, frame: pd.DataFrame) -> list[str]:
    """A phrase for each numeric column that goes beyond what the fit saw, whose ends are somebody's own."""
    found = []
    for name in frame.columns:
        if not model.levels_of(name) and not model.is_only_a_group(name):
            low, high = model.data[name].min(), model.data[name].max()
            slack, lowest, highest = 1e-9 * (high - low), frame[name].min(), frame[name].max()
            if lowest < low - slack or highest > high + slack:
                reach = lowest if lowest < low - slack else highest
                found.append(f"{name} reaches {amount(reach)}, outside the observed range")
    return found


def warn_if_outside(model: Model, *frames: pd.DataFrame) -> None:
    """One warning for all columns that go beyond what the fit saw."""
    if found := [phrase for frame in frames for phrase in outside_range(model, frame)]:
        warn(f"This is an extrapolation: {'; '.join(found)}. The data can't confirm predictions there.")
