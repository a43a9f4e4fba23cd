"""What an average was taken over, in words."""

from bayeslogit.estimands.gaps import Gap
from bayeslogit.estimands.population import Population
from bayeslogit.phrases.labels import group_label, setting_label, variable_label, whom
from bayeslogit.words import joined, readable


def conditions_of(population: Population, *varying: str) -> str:
    """Whom it is about, what was held equal and which groups were used, as a phrase; maybe empty."""
    model, scenarios = population.model, population.scenarios
    single = [name for name in scenarios.columns if name not in varying and scenarios[name].nunique() == 1]
    settings = [
        f"average {variable_label(model, name)}"
        if name in population.at_mean
        else setting_label(model, name, scenarios[name].iloc[0])
        for name in single
        if not model.is_only_a_group(name)
    ]
    kept = [
        variable_label(model, name)
        for name in population.own.columns
        if not model.is_only_a_group(name) and name not in (*population.subgroups, *varying)
    ]
    phrases = [whom(model, population.is_fitted), f"at {joined(settings, 12)}" if settings else ""]
    if population.weighted_by:
        phrases.insert(1, f"weighted by {readable(population.weighted_by)}")
    if kept:
        phrases.append(f"with {joined(kept)} {'held equal' if varying else 'as observed'}")
    used = {chosen.term.grouping.name for chosen in population.request.terms}
    for name, grouping in model.design.groupings.items():
        last = grouping.factors[-1]
        if name not in used:
            phrases.append(f"for a typical {group_label(model, last)}")
        elif last in single:
            phrases.append(f"for {setting_label(model, last, scenarios[last].iloc[0])}")
        elif last in population.own and population.own[last].nunique() == 1:
            phrases.append(f"for {setting_label(model, last, population.own[last].iloc[0])}")
        elif last not in scenarios and last not in population.subgroups:
            phrases.append(f"averaged over every {group_label(model, last)}")
    return ", ".join(dict.fromkeys(filter(None, phrases)))


def sides_of(gap: Gap) -> list[str]:
    """The two values compared."""
    return [setting_label(gap.population.model, gap.variable, value) for value in gap.values]


def strata_of(gap: Gap) -> list[str]:
    """Each stratum; one empty phrase if there is no split."""
    model, settings = gap.population.model, gap.settings
    return [
        joined([setting_label(model, name, settings[name].iloc[row]) for name in settings.columns])
        for row in range(len(settings))
    ]
