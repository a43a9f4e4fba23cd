"""The people that an average is over: what ``at`` sets for them, and how ``by`` splits them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import Floats, Ints, number_rows
from bayeslogit.data.cleaning import as_factor, without_blanks
from bayeslogit.data.frames import as_frame, as_series, expand_grid, find_column, take_column
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.estimands.derived import refuse_derived
from bayeslogit.fitting.fit import Fit
from bayeslogit.model.model import Model
from bayeslogit.model.people import read_trials
from bayeslogit.model.rows import read_new_data, require_complete
from bayeslogit.predictions.prediction import Request, trial_columns, warn_if_outside, weights_in


@dataclass(frozen=True, eq=False)
class Population:
    """``own`` has the values that people keep, ``scenarios`` those that are set, and ``codes`` each
    one's subgroup. ``is_fitted`` says that these are the fitted rows, even if they came as new data.
    """

    request: Request
    own: pd.DataFrame
    people: Floats
    scenarios: pd.DataFrame
    at_mean: frozenset[str]
    subgroups: pd.DataFrame
    codes: Ints
    is_fitted: bool

    @property
    def model(self) -> Model:
        """The fitted model."""
        return self.request.fit.model

    def under(self, fit: Fit) -> "Population":
        """The same people and settings, for all the draws of another fit to the same columns."""
        return (
            self
            if fit is self.request.fit
            else replace(self, request=replace(self.request, fit=fit, ndraws=None))
        )

    @property
    def sizes(self) -> Floats:
        """The people in each subgroup."""
        return np.bincount(self.codes, self.people, len(self.subgroups))

    @property
    def grid(self) -> pd.DataFrame:
        """One row for each subgroup and scenario, with scenarios changing fastest."""
        return crossed(self.subgroups, self.scenarios)


def crossed(slow: pd.DataFrame, fast: pd.DataFrame) -> pd.DataFrame:
    """Each row of one frame beside each row of another."""
    first, second = np.divmod(np.arange(len(slow) * len(fast)), len(fast))
    return pd.concat(
        [slow.iloc[first].reset_index(drop=True), fast.iloc[second].reset_index(drop=True)], axis=1
    )


def gather_population(
    request: Request, at: Any = None, by: Any = None, newdata: Any = None, one_exposure: bool = False
) -> Population:
    """Check ``at``, ``by`` and ``newdata`` against the model.

    ``one_exposure`` makes ``at`` set every offset.
    """
    model, at = request.fit.model, mapping("at", at, "{'tenure': 5}")
    model.yes_no()
    at_mean, settings = set(), {}
    for name, values in at.items():
        column = _settings(model, model.predictor(name), as_list(values))
        settings[name] = read_new_data(pd.DataFrame({name: column}), model.data, [name], "at")[name]
        if isinstance(values, str) and values == "mean" and not model.levels_of(name):
            at_mean.add(name)
    scenarios = expand_grid(**settings)
    exposures = [name for name in model.formula.exposures if name not in at]
    if one_exposure and exposures:
        raise BayesLogitError(
            f"The model has an offset, so a probability depends on the length of exposure. Choose one with "
            f"at={{{exposures[0]!r}: ...}}."
        )
    refuse_derived(model, at, [name for name, column in settings.items() if column.nunique() > 1])
    for grouping in {chosen.term.grouping for chosen in request.terms}:
        crossed_fully = len(grouping) == np.prod([len(levels) for levels in grouping.levels])
        if not crossed_fully and 0 < len(at.keys() & grouping.factors) < len(grouping.factors):
            raise BayesLogitError(
                f"Setting only part of {grouping.name!r} would put people in groups that don't exist. Set "
                f"{listed(grouping.factors)} together, or leave that term out with re_formula."
            )

    given = model.data if newdata is None else as_frame(newdata, "newdata")
    needed = request.columns(pd.DataFrame(columns=list(dict.fromkeys([*given.columns, *at]))))
    if idle := [name for name in at if name not in needed]:
        raise BayesLogitError(
            f"re_formula leaves out the effects of {listed(idle)}, so setting it would do nothing."
        )
    names = [name for name in needed if name not in at]
    own = given[names] if newdata is None else read_new_data(given, model.data, names)
    warn_if_outside(model, scenarios, *([] if newdata is None else [own]))
    people = weights_in(model, given)
    if model.formula.trials and all(find_column(given, name) for name in model.formula.trials.names()):
        people = people * read_trials(model.formula, trial_columns(model, given))
    subgroups, codes = split(model, by, None if newdata is None else given)
    if both := [name for name in subgroups if name in at]:
        raise BayesLogitError(
            f"{listed(both)} can't be both set and used in by=: at sets it for everybody, by splits on it."
        )
    if not people.all():
        if not people.any():
            raise BayesLogitError(
                "Every row has zero trials or zero weight, so there is nobody to average over."
            )
        present, codes = np.unique(codes[people > 0], return_inverse=True)
        own, people, subgroups = (
            own[people > 0],
            people[people > 0],
            subgroups.iloc[present].reset_index(drop=True),
        )
    is_fitted = newdata is None or _are_the_fitted_rows(model, given)
    return Population(
        request,
        own.reset_index(drop=True),
        people,
        scenarios,
        frozenset(at_mean),
        subgroups,
        codes,
        is_fitted,
    )


def _are_the_fitted_rows(model: Model, frame: pd.DataFrame) -> bool:
    names = [*model.settable, *model.formula.counts]
    if len(frame) != len(model.data) or not names or not all(find_column(frame, name) for name in names):
        return False
    try:
        read = read_new_data(frame, model.data, names)
    except BayesLogitError:
        return False  # a column that at sets may have gaps
    return all(np.array_equal(read[name], model.data[name]) for name in names)


def _settings(model: Model, name: str, values: list[Any]) -> pd.Series:
    levels = model.levels_of(name)
    if not values:
        raise BayesLogitError(f"at gives no value for {name!r}.")
    if levels and "mean" not in levels.labels and any(isinstance(v, str) and v == "mean" for v in values):
        raise BayesLogitError(
            f"{name!r} is a factor, so it has no mean. Choose one of {listed(levels.values)}, or leave it "
            "out of at to average over people's own levels."
        )
    if not levels:
        mean = np.average(model.data[name], weights=model.response.people)
        values = [mean if isinstance(value, str) and value == "mean" else value for value in values]
    return pd.Series(values, dtype=object if levels else None)


def split(
    model: Model, by: Any, newdata: pd.DataFrame | None, argument: str = "by"
) -> tuple[pd.DataFrame, Ints]:
    """The sorted subgroups and each row's.

    ``by`` is a name, a Series from outside the model, or a list of them.
    """
    frame = model.data if newdata is None else newdata
    is_column = hasattr(by, "dtype") or (
        isinstance(by, list) and len(by) > 8 and len(by) in (len(frame), len(model.rows.kept))
    )
    columns = {}
    for item in [by] if is_column else as_list(by):
        if not isinstance(item, str):
            column = (
                model.rows.align(item, argument)
                if newdata is None
                else without_blanks(as_series(item, argument))
            )
            if len(column) != len(frame):
                raise BayesLogitError(
                    f"{argument} has {len(column):,} values, but newdata has {len(frame):,} rows."
                )
        elif newdata is None and item not in frame.columns:
            raise BayesLogitError(
                f"The fit holds only the model's own columns, and {item!r} is not "
                f"one.{did_you_mean(item, frame.columns)} Pass the column itself, as in "
                f"{argument}=data[{item!r}]."
            )
        elif model.levels_of(item):
            columns[item] = read_new_data(frame, model.data, [item])[item].reset_index(drop=True)
            continue
        else:
            column = take_column(frame, item, "newdata")
        name = str(column.name) if column.name not in (None, "") else "group"
        if name in columns:
            raise BayesLogitError(f"{argument} has two columns called {name!r}. Rename one.")
        columns[name] = as_factor(require_complete(column.rename(name).reset_index(drop=True), argument))
    table = pd.DataFrame(columns, index=range(len(frame)))
    numbers, first = number_rows((column.cat.codes for column in columns.values()), len(frame))
    order = (
        np.lexsort([column.cat.codes.to_numpy()[first] for column in columns.values()][::-1])
        if columns
        else np.arange(1)
    )
    return table.iloc[first[order]].reset_index(drop=True), np.argsort(order)[numbers]
