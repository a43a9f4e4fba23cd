"""Whether a model lets an effect differ between subgroups, and whether the data say that it does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslogit.arrays import number_rows
from bayeslogit.checks.misfit import Finding, finding_for, patterns_of
from bayeslogit.checks.remedies import Draft
from bayeslogit.draws.population import Population
from bayeslogit.model.model import Model
from bayeslogit.words import kept_apart

# A claim about subgroups gets one more test, of exactly those, at this level.
_FALSE_ALARMS = 0.01


def moderators(model: Model, variable: str) -> set[str]:
    """The columns with which the model lets the effect of ``variable`` differ."""
    design = model.design
    terms = [design.variables_of(column) for column in design.columns]
    terms += [
        [*design.variables_of(column), *term.grouping.factors]
        for term in design.groups
        for column in term.columns
    ]
    return {name for names in terms if variable in names for name in names} - {variable}


def outside_columns(population: Population) -> list[str]:
    """The columns of ``by`` that the model lacks, even if one has the name of a column that it has."""
    model = population.request.fit.model

    def is_own(name: str) -> bool:
        if name not in model.settable or not population.is_fitted:
            return name in model.settable
        mine, theirs = (
            population.subgroups[name].cat.codes.to_numpy()[population.codes],
            model.data[name][model.people > 0],
        )
        return len(number_rows([mine, theirs], len(mine))[1]) == theirs.nunique() == len(np.unique(mine))

    return [name for name in population.subgroups if not is_own(name)]


@dataclass(frozen=True, eq=False)
class Subgroups:
    """Subgroups that the data say differ. ``outside`` has those of their columns that the model lacks."""

    finding: Finding
    names: tuple[str, ...]
    variable: str | None
    outside: dict[str, Any]

    def relax(self, draft: Draft) -> Draft:
        """With a term for each subgroup, and for the variable within it."""
        return draft.crossing(*filter(None, [self.variable]), *self.names, as_factors=self.names)

    def given(self, population: Population) -> Population:
        """The population, with the columns from outside."""
        present = population.request.fit.model.people > 0
        return replace(
            population, own=population.own.assign(**{n: c[present] for n, c in self.outside.items()})
        )


def differing_subgroups(population: Population, variable: str | None) -> Subgroups | None:
    """Test the fitted rows' subgroups, and the effect of ``variable`` within them. None if they pass."""
    fit = population.request.fit
    if not population.is_fitted or len(population.subgroups) < 2:
        return None
    model, patterns = fit.model, patterns_of(fit)
    codes = np.zeros(len(model.data), dtype=np.intp)
    codes[model.people > 0] = population.codes
    if variable is None or model.is_only_a_group(variable):
        variable, candidates = None, [patterns.cells(codes)]
    elif variable in patterns.discrete:
        candidates = [patterns.cells(number_rows([codes, patterns.codes(variable)], len(codes))[0])]
    else:
        candidates = [
            patterns.cells(codes),
            None
            if set(population.subgroups) <= moderators(model, variable)
            else patterns.slopes(codes, variable),
        ]
    outside = outside_columns(population)
    renamed = dict(zip(outside, kept_apart(outside, model.data.columns), strict=True))
    names = tuple(renamed.get(name, name) for name in population.subgroups)
    about = (*filter(None, [variable]), *population.subgroups)
    for pattern in candidates:
        finding = finding_for(fit, "pair", about, pattern)
        if finding and finding.p_value < _FALSE_ALARMS / len(candidates):
            columns = {new: population.subgroups[old].array[codes] for old, new in renamed.items()}
            return Subgroups(finding, names, variable, columns)
    return None
