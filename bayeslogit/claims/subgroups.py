"""Whether a model lets an effect differ between subgroups, and whether the data say that it does."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslogit.arrays import number_rows
from bayeslogit.checks.misfit import Finding, finding_for, own_threshold, patterns_of, threshold_finding
from bayeslogit.checks.remedies import Draft
from bayeslogit.estimands.population import Population, outside_columns
from bayeslogit.fitting.fit import with_merged_rows
from bayeslogit.words import kept_apart

# A claim about subgroups gets one more test, of exactly those, at this level.
OWN_FALSE_ALARMS = 0.01
_MOST_CROSSED = 2


@dataclass(frozen=True, eq=False)
class Subgroups:
    """Subgroups that the data say differ. ``outside`` has those of their columns that the model lacks."""

    finding: Finding
    names: tuple[str, ...]
    variable: str | None
    outside: dict[str, Any]

    def relax(self, draft: Draft) -> Draft:
        """With a term for each subgroup, and for the variable within it."""
        draft = replace(draft, alone=True) if self.finding.kind == "thresholds" else draft
        return draft.crossing(*filter(None, [self.variable]), *self.names, as_factors=self.names)

    def given(self, population: Population) -> Population:
        """The population, with the columns from outside. Only the fitted rows can have any."""
        outside = {name: column[population.rows] for name, column in self.outside.items()}
        return replace(population, own=population.own.assign(**outside))


def differing_subgroups(
    population: Population, variable: str | None, at_threshold: bool = True
) -> Subgroups | None:
    """Test the subgroups that ``by`` and ``at`` pick out, and the effect of ``variable`` within them.

    An `event` has them tested ``at_threshold`` too. None if they pass. The test is on the fitted rows, which
    can't show a subgroup that only new data has.
    """
    fit, outside = population.request.fit, outside_columns(population)
    fit = fit if outside and population.is_fitted else with_merged_rows(fit)
    model, patterns = fit.model, patterns_of(fit)
    variable = variable if variable in model.measures else None
    own = [name for name in population.subgroups.columns if name not in outside]
    chosen = [name for name in population.scenarios.columns if name != variable and name in patterns.discrete]
    outside = outside if population.is_fitted else []
    own += chosen if len(own) + len(outside) + len(chosen) <= _MOST_CROSSED else []
    places = np.maximum(population.fitted_codes, 0) if outside else np.zeros(len(model.data), dtype=np.intp)
    renamed = kept_apart(
        [f"{name}_group" if name in model.data else name for name in outside], model.data.columns
    )
    columns = {
        new: population.subgroups[old].array[places] for old, new in zip(outside, renamed, strict=True)
    }
    if not (own or columns):
        return None
    codes = number_rows(
        [*map(patterns.codes, own), *(column.codes for column in columns.values())], len(places)
    )[0]
    if variable is None or variable in patterns.discrete:
        candidates = [patterns.cells(codes, *([patterns.codes(variable)] if variable else []))]
    else:
        is_free = len(own) == 1 and not columns and own[0] in model.moderators[variable]
        candidates = [patterns.cells(codes), *([] if is_free else [patterns.slopes(codes, variable)])]
    names = (*filter(None, [variable]), *own, *columns)
    findings = [finding_for(fit, "pair", names, pattern) for pattern in candidates]
    for threshold in own_threshold(fit) if at_threshold else ():
        cells = number_rows([codes, *([threshold.bands(variable, 3)] if variable else [])], len(codes))[0]
        findings.insert(0, threshold_finding(fit, names, threshold.within(cells, "pair")))
    for finding in findings:
        if finding and finding.p_value < OWN_FALSE_ALARMS / len(findings):
            return Subgroups(finding, (*own, *columns), variable, columns)
    return None
