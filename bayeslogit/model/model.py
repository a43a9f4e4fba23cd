"""A model: a formula, a family and data, checked and ready to be given priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError
from bayeslogit.model.design import Column, Design, Predictors, build_design
from bayeslogit.model.formula import Formula, parse_formula
from bayeslogit.model.frames import as_frame
from bayeslogit.model.identifiability import refuse_redundant_columns
from bayeslogit.model.levels import Levels
from bayeslogit.model.links import LINKS, Family, Link, as_family
from bayeslogit.model.outcome import Outcome, Response, read_response
from bayeslogit.model.rows import RowsUsed, read_data
from bayeslogit.priors.matching import Target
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
    def column_means(self) -> Floats:
        """Where the intercept's prior holds. As in brms, means are unweighted and steps are not centred."""
        means = np.zeros(len(self.predictors.matrix))
        if self.formula.centred:
            width = len(self.design.columns)
            means[1:width] = self.predictors.matrix[1:width].mean(axis=1)
        return means

    @cached_property
    def targets(self) -> list[Target]:
        """What needs a prior, in the order of the parameters: coefficients, sd, simplexes, correlations."""
        design, matrix = self.design, self.predictors.matrix
        coefficients = [
            Target("b", column.name, "", self._aliases(column), _unit(values))
            if column.product
            else Target("Intercept", aliases=() if self.formula.centred else ("Intercept",))
            for column, values in zip(design.columns, matrix, strict=False)
        ]
        simplexes = []
        for atom, name in zip(design.monotonic, design.coefficient_names[len(coefficients) :], strict=True):
            unit = _unit(atom.values(self.data, design.learned).astype(float))
            coefficients.append(Target("b", name, "", (str(atom.node), f"bsp_{name}"), unit))
            simplexes.append(
                Target("simo", f"{name}1", "", (str(atom.node), name), size=len(atom.levels) - 1)
            )
        sds, correlations = [], []
        for term, rows in zip(design.groups, self.predictors.groups, strict=True):
            for index, column in enumerate(term.columns):
                unit = 1.0 if rows.values is None else _unit(rows.values[index])
                sds.append(Target("sd", column.name, term.grouping.name, self._aliases(column), unit))
            if rows.width > 1:
                names = tuple(column.name for column in term.columns)
                correlations.append(Target("cor", "", term.grouping.name, names, size=rows.width))
        return [*coefficients, *sds, *simplexes, *correlations]

    def _aliases(self, column: Column) -> tuple[str, ...]:
        term = ":".join(str(self.design.atoms[atom].node) for atom, _ in column.product)
        spellings = (column.typed, term, f"b_{column.name}")
        return (*spellings, *(spelling.replace("`", "") for spelling in spellings[:2]))


def _unit(values: Floats) -> float:
    """The step of a column with two values, such as an indicator; otherwise its standard deviation."""
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return float(high - low or abs(high) or 1.0)
    return float(values.std(ddof=1))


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
