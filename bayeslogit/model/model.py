"""A model: a formula, a family and data, ready to be given priors."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeslogit.arrays import Bools, Floats, Ints, number_rows
from bayeslogit.data.frames import named_columns
from bayeslogit.data.guesses import are_row_numbers
from bayeslogit.data.levels import Levels
from bayeslogit.errors import BayesLogitError, did_you_mean, listed
from bayeslogit.families.family import Family, Outcome, Response
from bayeslogit.families.ordered import Ordered
from bayeslogit.families.yes_no import YesNo
from bayeslogit.formula.formula import Formula
from bayeslogit.model.bands import is_only_banded, splits_of
from bayeslogit.model.centring import Centring, DefaultScales
from bayeslogit.model.design import Design
from bayeslogit.model.dropped import RowsUsed
from bayeslogit.model.grouping import Grouping
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.linear import Predictors
from bayeslogit.model.people import Heads, read_people, read_response, read_trials, read_weights
from bayeslogit.model.persons import Clock
from bayeslogit.model.rows import entries_in
from bayeslogit.priors.matching import Assignment, Target, assign_priors
from bayeslogit.priors.stated import CLASSES
from bayeslogit.vocabulary import Vocabulary
from bayeslogit.work import one_blas_thread

# Below this many rows, merging saves nothing that matters.
_WORTH_MERGING = 100_000
_FEW_VALUES = 60


class Repeats(NamedTuple):
    """How many alike periods each row of a merged model stands for, and how many of those are `entries`."""

    rows: Floats
    entries: Floats
    clock: Clock


@dataclass(frozen=True, eq=False)
class Model:
    """``data`` holds only the model's own columns, cleaned, in the rows used.

    Where values are imputed, it has the first version of each.
    """

    design: Design
    family: Family
    outcome: Outcome
    data: pd.DataFrame
    rows: RowsUsed
    repeats: Repeats | None = None
    words: Vocabulary = field(default_factory=Vocabulary)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Leaves the cached arrays out of a pickle.
        return Model, (
            self.design,
            self.family,
            self.outcome,
            self.data.set_axis(self.anonymous_index),
            self.rows,
            self.repeats,
            self.words,
        )

    @property
    def data_as_given(self) -> pd.DataFrame:
        """The data for another formula: a number that this one read as a factor or a group is a number
        again.
        """
        return self.data.astype(
            {name: self.data[name].cat.categories.dtype for name in self.rows.made_factors}
        )

    def completed(self, version: int) -> Model:
        """The model of one imputed data set, as if nothing had been missing."""
        if (imputed := self.rows.imputed) is None:
            return self
        data = imputed.into(self.data, version)
        design = self.design.with_means_from([data], self.entries)
        return replace(self, design=design, data=data, rows=replace(self.rows, imputed=None))

    def with_imputed(self, imputed: Imputed) -> Model:
        """The model with these versions of its missing values."""
        versions = (imputed.into(self.data, version) for version in range(imputed.count))
        design, rows = (
            self.design.with_means_from(versions, self.entries),
            replace(self.rows, imputed=imputed),
        )
        return replace(self, design=design, data=imputed.into(self.data, 0), rows=rows)

    def known(self, *names: str) -> Bools:
        """The rows in which none of these columns is imputed."""
        imputed, size = self.rows.imputed, len(self.data)
        return ~np.any(
            [np.zeros(size, dtype=bool), *(imputed.unknown(n, size) for n in names if imputed)], axis=0
        )

    @property
    def observed(self) -> pd.DataFrame:
        """A copy of the data, in which what was imputed is missing."""
        data = self.data.copy()
        for name in self.rows.imputed.missing.columns if self.rows.imputed else ():
            data[name] = data[name].where(self.known(name)).array
        return data

    @property
    def clock(self) -> Clock | None:
        """What counts the periods, if rows are people's periods at risk."""
        source = self.repeats or self.rows.persons
        return source.clock if source else None

    @cached_property
    def entries(self) -> Floats:
        """The weights for a group's mix of people."""
        return (
            self.repeats.entries if self.repeats else entries_in(self.formula, self.data, self.rows.persons)
        )

    @cached_property
    def merged(self) -> Model:
        """For long histories, the model with alike periods in one row. Its likelihood is the same."""
        if (
            not self.clock
            or self.repeats
            or self.formula.counts
            or self.rows.imputed
            or len(self.data) < _WORTH_MERGING
        ):
            return self
        numbers, first = number_rows(named_columns(self.data).values(), len(self.data))
        if len(first) > len(numbers) / 2:
            return self
        repeats = Repeats(np.bincount(numbers).astype(float), np.bincount(numbers, self.entries), self.clock)
        kept = np.bincount(np.flatnonzero(self.rows.kept)[first], minlength=len(self.rows.kept)) > 0
        rows = replace(self.rows, kept=kept, persons=None)
        return replace(self, data=self.data.iloc[first], rows=rows, repeats=repeats)

    @property
    def anonymous_index(self) -> pd.Index:
        """The index for files and pickles. Row numbers stay, but labels could be names or staff ids."""
        if are_row_numbers(self.data.index, len(self.rows.kept)) and not self.rows.persons:
            return self.data.index
        return pd.Index(np.flatnonzero(self.rows.kept))

    @property
    def formula(self) -> Formula:
        """The parsed formula."""
        return self.design.formula

    def yes_no(self) -> YesNo:
        """The outcome, for work that needs a success. An ordered one is refused."""
        if not isinstance(self.outcome, YesNo):
            assert isinstance(self.outcome, Ordered)
            raise BayesLogitError(
                f"This needs a yes/no outcome, and {self.outcome.name!r} has ordered categories. Say which "
                "count "
                f"as yes, as in event(fit, at_least={self.outcome.values[-1]!r}), and pass that."
            )
        return self.outcome

    @cached_property
    def settable(self) -> list[str]:
        """The columns that a prediction reads."""
        names = [name for atom in self.design.atoms for name in atom.variables]
        names += self.formula.exposures
        return list(
            dict.fromkeys([*names, *(name for group in self.formula.groups for name in group.factors)])
        )

    @cached_property
    def measures(self) -> list[str]:
        """Those that are more than an id that effects vary by."""
        atoms = [atom for atom in self.design.atoms if atom.kind != "group_mean"]
        names = {*(name for atom in atoms for name in atom.variables), *self.formula.exposures}
        return [name for name in self.settable if name in names]

    def predictor(self, name: object) -> str:
        """The name, if the model reads such a column."""
        if not isinstance(name, str) or name not in self.settable:
            inner = [known for known in self.settable if f"({known}" in str(name)]
            hint = f" Name the column itself: {inner[0]!r}." if inner else did_you_mean(name, self.settable)
            raise BayesLogitError(
                f"{name!r} is not a predictor in this model.{hint} Its predictors are "
                f"{listed(self.settable, 12)}."
            )
        return name

    def is_only_a_group(self, name: str) -> bool:
        """Whether a predictor is such an id, and nothing else."""
        return name in self.settable and name not in self.measures

    @cached_property
    def moderators(self) -> dict[str, set[str]]:
        """For each column, the others with which the model lets its effect differ."""
        design = self.design
        terms = [design.variables_of(column) for column in design.matrix_columns]
        terms += [
            [*design.variables_of(column), *term.grouping.factors]
            for term in design.groups
            for column in term.varying
        ]
        found: dict[str, set[str]] = {name: set() for name in self.settable}
        for names in terms:
            for name in names:
                found[name].update(set(names) - {name})
        return found

    def has_mean_of(self, name: str, grouping: Grouping) -> bool:
        """Whether the model holds a column's mean within each of these groups."""
        return any(
            atom.node.names()[0] == name
            and len(atom.grouping) == len(grouping)
            and set(atom.grouping.factors) <= set(grouping.factors)
            for atom in self.design.atoms
            if atom.grouping
        )

    def was_a_number(self, name: str) -> bool:
        """Whether a factor's column held numbers, and is a factor only because this formula says so."""
        return name in self.rows.made_factors and self.data[name].cat.categories.dtype.kind in "iuf"

    def has_steps_in(self, name: str) -> bool:
        """Whether a number is also a factor, ``mo()`` or a group, and so exists only at the values seen.

        So does one with a few values that the formula only looks up, as in ``x %in% c(4, 5)``.
        """
        is_looked_up = any(node.is_chain("==", "!=", "%in%") for node in splits_of(self.design, name))
        if is_looked_up and is_only_banded(self.design, name) and self.data[name].nunique() <= _FEW_VALUES:
            return True
        return any(name in group.factors for group in self.formula.groups) or any(
            atom.node.is_call("factor", "mo")
            and name in atom.variables
            and not atom.node.children[0].is_call("cut", "ifelse")
            for atom in self.design.atoms
        )

    def levels_of(self, name: str) -> Levels | None:
        """A column's levels, or None if it is numeric."""
        return self._levels.get(name)

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        return {
            str(name): Levels.of(column)
            for name, column in self.data.items()
            if isinstance(column.dtype, pd.CategoricalDtype)
        }

    @cached_property
    def predictors(self) -> Predictors:
        """The arrays of the fitted rows."""
        return self.design.predictors(self.data)

    @cached_property
    def response(self) -> Response:
        """The outcomes of the fitted rows."""
        response = read_response(self.formula, self.outcome, self.data)
        return response.reweighted(self.repeats.rows) if self.repeats else response

    @cached_property
    def people(self) -> Floats:
        """How much each fitted row counts for in an average. It doesn't need the outcome."""
        return self.repeats.rows if self.repeats else read_people(self.formula, self.data)

    @property
    def clusters(self) -> list[Ints]:
        """Each row's person, if that is known, and its group in each grouping."""
        persons, groupings = self.rows.persons, self.design.groupings
        own = [persons.codes] if persons and persons.column not in groupings else []
        return [*own, *(grouping.codes(self.data) for grouping in groupings.values())]

    @property
    def has_fractions(self) -> bool:
        """Whether ``weights()`` has fractions, other than one share for every row, as copies get."""
        weights = self.response.weights
        return not self.formula.is_survey and bool((weights % 1).any() and np.ptp(weights[weights > 0]))

    @property
    def tallied(self) -> Response:
        """The outcomes as they are counted in words, where a survey's row is one."""
        response = self.response
        return replace(response, weights=np.sign(response.weights)) if self.formula.is_survey else response

    @cached_property
    def heads(self) -> Heads:
        """Who the fitted rows are."""
        formula, persons = self.formula, self.rows.persons
        if self.repeats:
            return Heads(self.repeats.rows)
        trials, weights = read_trials(formula, self.data), read_weights(formula, self.data)
        return Heads.of(formula, trials, weights, persons.codes if persons else None)

    @cached_property
    def targets(self) -> list[Target]:
        """What needs a prior, as tables list it."""
        with one_blas_thread():
            few = self.merged
            scales = DefaultScales(self.design, few.data, few.predictors.matrix, few.people)
        targets = [target for part in self.design.parts for target in part.targets(scales)]
        return sorted(targets, key=lambda target: list(CLASSES).index(target.class_))

    def centring(self, priors: Iterable[Assignment] | None = None) -> Centring:
        """Where some priors hold, or else the defaults."""
        return Centring(self.design, assign_priors(self.targets, ()) if priors is None else priors)
