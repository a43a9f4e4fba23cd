"""The people that an average is over: what ``at`` sets for them, and how ``by`` splits them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import as_list, mapping
from bayeslogit.arrays import Bools, Floats, Ints, number_rows
from bayeslogit.data.cleaning import as_numbers, require_amounts
from bayeslogit.data.frames import as_frame, as_series, expand_grid, find_column, take_column
from bayeslogit.errors import BayesLogitError, listed
from bayeslogit.estimands.derived import refuse_derived
from bayeslogit.estimands.splitting import SUBGROUP, names_in, subgroups_of
from bayeslogit.fitting.fit import Fit
from bayeslogit.fitting.pooling import without_outcomes_of
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.model import Model
from bayeslogit.model.new_data import read_new_data
from bayeslogit.model.privacy import Privacy
from bayeslogit.predictions.prediction import Request
from bayeslogit.predictions.rows import Rows, read_rows, trials_in, warn_if_outside, weights_in
from bayeslogit.words import percent

STEPS = ".steps"


@dataclass(frozen=True, eq=False)
class Population:
    """``own`` has the values that people keep, ``scenarios`` those that are set, and ``codes`` each
    one's subgroup. ``is_fitted`` says that these are the fitted rows, even if they came as new data.

    ``rows`` are their places in the frame that they came from.
    ``imputed`` has the versions of any imputed values in ``own``, and of ``codes`` in a column ``SUBGROUP``.
    ``notes`` say who was left out, and ``weighted_by`` is the column that the user weighs people by. With
    ``drifts``, everybody's own values rise by those amounts, as many times as the scenario's ``STEPS``.
    """

    request: Request
    own: pd.DataFrame
    people: Floats
    scenarios: pd.DataFrame
    at_mean: frozenset[str]
    subgroups: pd.DataFrame
    codes: Ints
    is_fitted: bool
    rows: Ints
    imputed: Imputed | None = None
    notes: tuple[str, ...] = ()
    weighted_by: str | None = None
    drifts: Mapping[str, float] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        """The fitted model."""
        return self.request.fit.model

    def under(self, fit: Fit) -> Population:
        """The same people and settings, for all the draws of another fit to the same columns."""
        return (
            self
            if fit is self.request.fit
            else replace(self, request=replace(self.request, fit=fit, ndraws=None))
        )

    def take(self, chosen: Ints) -> Population:
        """Some of the rows, in the same subgroups."""
        imputed = self.imputed and self.imputed.within(chosen, self.imputed.missing.columns)
        own = self.own.iloc[chosen].reset_index(drop=True)
        return replace(
            self,
            own=own,
            people=self.people[chosen],
            codes=self.codes[chosen],
            rows=self.rows[chosen],
            imputed=imputed,
        )

    def in_version(self, version: int, draws: Ints) -> Population:
        """The rows with imputed values, as one version has them, for that version's draws."""
        assert self.imputed is not None
        rows = self.imputed.rows
        filled = self.imputed.into(self.own.assign(**{SUBGROUP: self.codes}), version).iloc[rows]
        codes, own = filled[SUBGROUP].to_numpy(), filled.drop(columns=SUBGROUP)
        request = self.request.only(draws)
        return replace(self, request=request, own=own, people=self.people[rows], codes=codes, imputed=None)

    @property
    def sizes(self) -> Floats:
        """The people in each subgroup."""
        return np.bincount(self.codes, self.people, len(self.subgroups))

    def safe_beside_counts(self, privacy: Privacy, withheld: Bools) -> Population:
        """For a table of counts and model rates, from which the ``withheld`` fitted rows are left out.

        A model's rates add up to about its events. So if those rows are a few people's, whose events would
        follow by subtraction, the rates come from a refit without their outcomes.
        """
        fit = self.request.fit
        if fit.settings.prior_only or not privacy.too_few(self.model.heads.take(withheld).total):
            return self
        return replace(self, request=replace(self.request, fit=without_outcomes_of(fit, withheld)))

    @property
    def fitted_codes(self) -> Ints:
        """If these are the fitted rows, the subgroup of each of those, or -1."""
        codes = np.full(len(self.model.data), -1)
        codes[self.rows] = self.codes
        return codes

    def withheld(self, privacy: Privacy, *compared: str) -> Bools:
        """Subgroups by scenarios: whether a figure would single out a few of the fitted people.

        That goes by the subgroup, by the ``compared`` columns within it, and by each of the model's terms.
        Scenarios that only a few people tell apart are refused.
        """
        model, outside = self.model, outside_columns(self)
        grid, design = self.grid.drop(columns=outside), self.model.design
        own = [name for name in self.subgroups.columns if name not in outside]
        wanted = np.arange(len(self.subgroups)).repeat(len(self.scenarios))
        subgroups = (self.fitted_codes, wanted) if self.is_fitted and len(self.subgroups.columns) else None
        heads = [
            privacy.heads_with(grid[[*own, *names]], subgroups)
            for names in {(), compared}
            if names or own or subgroups
        ]
        terms = [[name] for name in grid.columns] + [design.variables_of(c) for c in design.matrix_columns]
        terms += [
            [*term.grouping.factors, *design.variables_of(c)] for term in design.groups for c in term.varying
        ]
        cells = {
            frozenset(
                n
                for n in term
                if n in grid and n in model.data and (privacy.is_discrete(n) or privacy.is_banded(n))
            )
            for term in terms
        }
        heads += [privacy.heads_with(grid[list(names)]) for names in cells if names]
        found = np.any([np.zeros(len(grid), dtype=bool), *map(privacy.too_few, heads)], axis=0)
        found = found.reshape(len(self.subgroups), -1)
        privacy.refuse_nearly_nested(self.scenarios[~found.all(axis=0)])
        return found

    @property
    def grid(self) -> pd.DataFrame:
        """One row for each subgroup and scenario, with scenarios changing fastest."""
        return crossed(self.subgroups, self.scenarios)


def outside_columns(population: Population) -> list[str]:
    """The columns of ``by`` that the model lacks, even if one has the name of a column that it has."""
    model = population.model

    def is_own(name: str) -> bool:
        if name not in model.settable or not population.is_fitted:
            return name in model.settable
        mine = population.subgroups[name].cat.codes.to_numpy()[population.codes]
        theirs = model.data[name].iloc[population.rows]
        return len(number_rows([mine, theirs], len(mine))[1]) == theirs.nunique() == len(np.unique(mine))

    return [name for name in population.subgroups.columns if not is_own(name)]


def crossed(slow: pd.DataFrame, fast: pd.DataFrame) -> pd.DataFrame:
    """Each row of one frame beside each row of another."""
    first, second = np.divmod(np.arange(len(slow) * len(fast)), len(fast))
    return pd.concat(
        [slow.iloc[first].reset_index(drop=True), fast.iloc[second].reset_index(drop=True)], axis=1
    )


def gather_population(
    request: Request,
    at: Any = None,
    by: Any = None,
    newdata: Any = None,
    one_exposure: bool = False,
    weights: Any = None,
    rows: Ints | None = None,
) -> Population:
    """Check ``at``, ``by`` and ``newdata`` against the model.

    ``one_exposure`` makes ``at`` set every offset. ``weights`` is a column that says how many people each
    row stands for. With ``rows``, the others are left out.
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
    found = _own_rows(request, given, names, by)
    warn_if_outside(model, scenarios, *([] if newdata is None else [found.frame[names]]))
    people = weights_in(model, given) if weights is None else _weights_from(model, weights, given)
    counts = model.formula.trials.names() if model.formula.trials and weights is None else None
    if counts is not None and all(find_column(given, name) for name in counts):
        people = people * trials_in(model, given)
    found.require_some()
    lost = float(people @ found.blank) / max(float(people.sum()), 1e-300)
    notes = [
        found.left_out + f" They stand for {percent(lost)} of the people." * bool(lost and np.ptp(people))
    ]
    people = people * ~found.blank * (1 if rows is None else np.bincount(rows, minlength=len(people)))
    if not people.any():
        raise BayesLogitError("Every row has zero trials or zero weight, so there is nobody to average over.")
    subgroups, codes, imputed = subgroups_of(model, by, None if newdata is None else given, found, people > 0)
    if both := [name for name in subgroups if name in at]:
        raise BayesLogitError(
            f"{listed(both)} can't be both set and used in by=: at sets it for everybody, by splits on it."
        )
    is_fitted = weights is None and (newdata is None or _are_the_fitted_rows(model, given))
    population = Population(
        request,
        found.frame[names].reset_index(drop=True),
        people,
        scenarios,
        frozenset(at_mean),
        subgroups,
        codes,
        is_fitted,
        np.arange(len(people)),
        imputed,
        tuple(filter(None, notes)),
        None
        if weights is None
        else str(weights if isinstance(weights, str) else getattr(weights, "name", "") or "weight"),
    )
    return population if people.all() else population.take(np.flatnonzero(people))


def _own_rows(request: Request, given: pd.DataFrame, names: list[str], by: Any) -> Rows:
    """With the model's columns that ``by`` names. A new row that lacks another that it names is blank."""
    model = request.fit.model
    named = names_in(by, len(given), model)
    both = list(dict.fromkeys([*names, *(name for name in named if name in model.settable)]))
    if given is model.data:
        return Rows.fitted(model).take(None, both)
    counts = model.formula.trials.names() if model.formula.trials else []
    needed = [name for name in named if name not in both] + [
        name for name in counts if find_column(given, name)
    ]
    return read_rows(request.fit, given, both, request.seed, needed)


def _weights_from(model: Model, weights: Any, given: pd.DataFrame) -> Floats:
    if not isinstance(weights, str):
        column = (
            model.rows.align(weights, "weights") if given is model.data else as_series(weights, "weights")
        )
        if len(column) != len(given):
            raise BayesLogitError(f"weights has {len(column):,} values, but newdata has {len(given):,} rows.")
    elif given is model.data and weights not in given:
        raise BayesLogitError(
            f"weights names a column of newdata, and the fit holds no {weights!r}. Pass the frame as "
            "newdata=."
        )
    else:
        column = take_column(given, weights, "newdata")
    values = as_numbers(column).to_numpy(float)
    require_amounts(values, "weights", whole=False)
    return values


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
        mean = np.average(model.data[name], weights=model.people)
        values = [mean if isinstance(value, str) and value == "mean" else value for value in values]
    return pd.Series(values, dtype=object if levels else None)
