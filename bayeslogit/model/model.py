"""A model: a formula, a family and data, checked and ready to be given priors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.centring import default_centring, unit_of
from bayeslogit.model.design import Column, Design, Predictors, build_design
from bayeslogit.model.dropped import RowsUsed
from bayeslogit.model.formula import Formula, parse_formula
from bayeslogit.model.frames import as_frame
from bayeslogit.model.identifiability import refuse_redundant_columns
from bayeslogit.model.levels import Levels
from bayeslogit.model.links import LINKS, Family, Link, as_family
from bayeslogit.model.outcome import Outcome, Response, read_people, read_response
from bayeslogit.model.rows import read_data
from bayeslogit.priors.matching import Includes, Target
from bayeslogit.words import joined
from bayeslogit.work import one_blas_thread


@dataclass(frozen=True, eq=False)
class Model:
    """``data`` holds only the model's own columns, cleaned, in the rows used."""

    design: Design
    family: Family
    outcome: Outcome
    data: pd.DataFrame
    rows: RowsUsed

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # Leaves the cached arrays out of a pickle.
        return Model, (
            self.design,
            self.family,
            self.outcome,
            self.data.set_axis(self.anonymous_index),
            self.rows,
        )

    @property
    def data_as_given(self) -> pd.DataFrame:
        """The data for another formula: a number that this one read as a factor or a group is a number
        again.
        """
        return self.data.astype(
            {name: self.data[name].cat.categories.dtype for name in self.rows.made_factors}
        )

    def on_the_same_rows(self, other: "Model") -> "Model":
        """Another model, built on `data_as_given`, made to remember the rows that this one dropped."""
        rows = replace(self.rows, made_factors=other.rows.made_factors)
        if rows.incomplete is not None:
            rows = replace(rows, incomplete=rows.incomplete.filter(list(other.data.columns)))
        if rows.incomplete is not None or other.outcome != self.outcome:
            rows = rows.totalled(other.formula, other.outcome)
        return replace(other, rows=rows)

    @property
    def anonymous_index(self) -> pd.Index:
        """The index for files and pickles. Row numbers stay, but labels could be names or staff ids."""
        index = self.data.index
        if index.name is None and index.dtype.kind == "i" and index.max() < 10 * len(self.rows.kept) + 500:
            return index
        return pd.Index(np.flatnonzero(self.rows.kept))

    @property
    def formula(self) -> Formula:
        """The parsed formula."""
        return self.design.formula

    @property
    def link(self) -> Link:
        """The link function."""
        return LINKS[self.family.link]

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

    def is_only_a_group(self, name: str) -> bool:
        """Whether a predictor is such an id, and nothing else."""
        return name in self.settable and name not in self.measures

    @cached_property
    def moderators(self) -> dict[str, set[str]]:
        """For each column, the others with which the model lets its effect differ."""
        design = self.design
        terms = [design.variables_of(column) for column in design.columns]
        terms += [
            [*design.variables_of(column), *term.grouping.factors]
            for term in design.groups
            for column in term.columns
        ]
        found: dict[str, set[str]] = {name: set() for name in self.settable}
        for names in terms:
            for name in names:
                found[name].update(set(names) - {name})
        return found

    def was_a_number(self, name: str) -> bool:
        """Whether a factor's column held numbers, and is a factor only because this formula says so."""
        return name in self.rows.made_factors and self.data[name].cat.categories.dtype.kind in "iuf"

    def has_steps_in(self, name: str) -> bool:
        """Whether a number is also a factor, ``mo()`` or a group, and so exists only at the values seen."""
        return any(name in group.factors for group in self.formula.groups) or any(
            atom.node.is_call("factor", "mo") and name in atom.variables for atom in self.design.atoms
        )

    def levels_of(self, name: str) -> Levels | None:
        """A column's levels, or None if it is numeric."""
        return self._levels.get(name)

    @cached_property
    def _levels(self) -> dict[str, Levels]:
        return {
            name: Levels.of(column)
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
        return read_response(self.formula, self.outcome, self.data)

    @cached_property
    def people(self) -> Floats:
        """How many people each fitted row stands for. It doesn't need the outcome."""
        return read_people(self.formula, self.data)

    @cached_property
    def targets(self) -> list[Target]:
        """What needs a prior, in the order of the parameters: coefficients, sd, simplexes, correlations."""
        design, people = self.design, self.people
        with one_blas_thread():
            centring = default_centring(design, self.data, self.predictors.matrix, people)
        coefficients = list(map(self._coefficient, design.columns, *centring))
        simplexes = []
        for atom, name in zip(design.monotonic, design.coefficient_names[len(coefficients) :], strict=True):
            unit = unit_of(atom.values(self.data, design.learned).astype(float), people)
            coefficients.append(Target("b", name, "", (str(atom.node), f"bsp_{name}"), unit))
            simplexes.append(
                Target("simo", f"{name}1", "", (str(atom.node), name), size=len(atom.levels) - 1)
            )
        sds, correlations = [], []
        for term, rows in zip(design.groups, self.predictors.groups, strict=True):
            for index, column in enumerate(term.columns):
                unit = 1.0 if rows.values is None else unit_of(rows.values[index], people)
                sds.append(Target("sd", column.name, term.grouping.name, self._aliases(column), unit))
            if rows.width > 1:
                names = tuple(column.name for column in term.columns)
                correlations.append(Target("cor", "", term.grouping.name, names, size=rows.width))
        return [*coefficients, *sds, *simplexes, *correlations]

    def _coefficient(self, column: Column, includes: Includes, unit: float) -> Target:
        if not column.product:
            aliases = () if self.formula.centred else ("Intercept",)
            where = "at average predictors" if self.formula.centred else "at average numbers"
            return Target("Intercept", aliases=aliases, includes=includes, where=where)
        parts = {part for index, _ in includes for part in self.design.columns[index].product}
        atoms = [self.design.atoms[atom] for atom, _ in sorted(parts - set(column.product))]
        names = dict.fromkeys(atom.node.names()[0] for atom in atoms if atom.kind != "factor")
        where = f"averaged over {joined(list(names))}"
        return Target("b", column.name, "", self._aliases(column), unit, includes=includes, where=where)

    def _aliases(self, column: Column) -> tuple[str, ...]:
        term = ":".join(str(self.design.atoms[atom].node) for atom, _ in column.product)
        spellings = (column.typed, term, f"b_{column.name}")
        return (*spellings, *(spelling.replace("`", "") for spelling in spellings[:2]))


def build_model(
    formula: str, data: Any, family: Any, success: Any = None, with_outcome: bool = True
) -> Model:
    """Check a formula against a frame. Everything that can be refused without priors is refused here."""
    if not isinstance(formula, str):
        raise BayesLogitError(
            f"The formula comes first, as text such as 'y ~ x'; got {type(formula).__name__}."
        )
    frame, family = as_frame(data), as_family(family)
    parsed = parse_formula(formula, [str(name) for name in frame.columns])
    if parsed.trials and family.name == "bernoulli" and with_outcome:
        raise BayesLogitError("trials() needs family=binomial(). Add it, or remove trials().")
    clean, outcome, rows = read_data(parsed, frame, success, with_outcome)
    if with_outcome:
        read_response(parsed, outcome, clean)
    model = Model(build_design(parsed, clean), family, outcome, clean, rows)
    with one_blas_thread():
        refuse_redundant_columns(model.design, model.predictors.matrix)
    return model
