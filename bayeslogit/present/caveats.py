"""Caveats that a comparison gets unasked."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayeslogit.checks.remedies import group_column
from bayeslogit.estimands.balance import mix_over, uneven_drops, unseen_combinations
from bayeslogit.estimands.population import Population, outside_columns
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import group_label, outcome_label, people_label, setting_label, variable_label
from bayeslogit.predictions.rows import outside_range
from bayeslogit.priors.carried import carried_in
from bayeslogit.words import Twofold, counted, joined, percent, quote_name

_FEW_EVENTS = 10
_BEYOND = "This goes beyond the range of the data, which can't confirm it."


def fit_caveats(model: Model, compared: dict[str, list[Any]] | None = None) -> list[str]:
    """Those that hold for anything said from this fit, or of the ``compared`` levels."""
    return [*_few_events(model, compared or {}), *_about_rows(model)]


def automatic_caveats(
    population: Population, privacy: Privacy, *variables: str, along: str | None = None
) -> list[str]:
    """For a population in which ``variables`` are set to the values being compared.

    A curve ``along`` a number shows by fading where it has few people.
    """
    # No caveat may name a setting that is withheld.
    shown = ~population.withheld(privacy).all(axis=0)
    population = replace(population, scenarios=population.scenarios[shown])
    model, scenarios, fit = population.model, population.scenarios, population.request.fit
    compared = {name: scenarios[name].drop_duplicates().tolist() for name in variables}
    beyond = outside_range(model, scenarios)
    return [
        *_few_events(model, compared, fit.ordered is not None),
        *population.notes,
        *["This also rests on the records of an earlier fit."] * bool(carried_in(fit.basis.stated_priors)),
        *_about_rows(model),
        *_new_groups(population),
        *_untested_subgroups(population),
        *(Twofold(f"This is an extrapolation: {phrase}.", _BEYOND) for phrase in beyond),
        *([] if beyond else _unseen_combinations(population, along)),
        *(text for name in variables[:1] for text in _uneven_spread(model, name, compared[name])),
    ]


def _few_events(model: Model, compared: dict[str, list[Any]], borrows: bool = False) -> Iterator[str]:
    response, parts = model.tallied, {"": np.ones(len(model.data), dtype=bool)}
    for name, values in compared.items():
        if model.levels_of(name) or model.data[name].nunique() == 2:
            parts |= {
                f" among {people_label(model, {name: v})}": (model.data[name] == v).to_numpy()
                & model.known(name)
                for v in values
            }
    found = []
    for whom, rows in parts.items():
        events, people = response.events[rows].sum(), response.people[rows].sum()
        if rows.any() and min(events, people - events) < _FEW_EVENTS * (1 if whom else 2):
            # A bound, not the count, which could give away the outcome of a few people.
            kind = "cases of" if events <= people / 2 else "cases other than"
            found.append(f"fewer than {_FEW_EVENTS * (1 if whom else 2)} {kind} {outcome_label(model)}{whom}")
            if not whom:
                break
    if found:
        basis = (
            "on the other categories. It assumes one effect at every step, which so few can hardly test"
            if borrows
            else "on the priors and could move with more data"
        )
        yield Twofold(
            f"There are few events to go on ({joined(found, 4)}), so the result leans {basis}.",
            f"There is little to go on ({joined(found, 4)}), so this could move with more data.",
        )


def _about_rows(model: Model) -> list[str]:
    return [*_uneven_drops(model), *_imputed_values(model), *_about_weights(model)]


def _imputed_values(model: Model) -> Iterator[str]:
    if imputed := model.rows.imputed:
        names = joined([variable_label(model, name) for name in imputed.missing.columns], 4)
        share = percent(len(imputed.rows) / len(model.data))
        assumption = "That assumes that what is known explains why they are missing."
        yield Twofold(
            f"Missing values of {names} were imputed for the fit, in {share} of records. {assumption}",
            f"Missing values of {names} were estimated, in {share} of records. {assumption}",
        )


def _uneven_drops(model: Model) -> Iterator[str]:
    """A caveat if rows with one outcome were dropped more often than rows with the other."""
    if (shares := uneven_drops(model)) is not None:
        second, first = (percent(share) if 0 < share < 1 else "all" if share else "none" for share in shares)
        yield (
            f"Rows were dropped unevenly for missing values: {first} of those with {outcome_label(model)} "
            f"and {second} of the rest. The chances shown may be too high or too low."
        )


def _about_weights(model: Model) -> Iterator[str]:
    weights = model.response.weights
    if model.formula.is_survey:
        yield Twofold(
            "The model was fitted with survey weights. Intervals are approximate, and ignore strata and "
            "sampling clusters.",
            "These are weighted survey answers, so the intervals are approximate.",
        )
    elif (weights % 1).any():
        yield "The weights are not counts of people, so intervals are approximate and totals are weighted."
    elif (
        weights.max() > 1
        and not model.formula.trials
        and len(weights) > 20 * len(model.predictors.distinct_rows()[1])
    ):
        # A table of counts rarely has so many alike rows, and here survey weights could pass the test.
        yield Twofold(
            "The weights are read as counts of people. If they are survey weights, the intervals are too "
            "narrow: use survey_weights().",
            "Each record's weight is taken to be a count of people.",
        )


def _untested_subgroups(population: Population) -> Iterator[str]:
    if not population.is_fitted and (outside := outside_columns(population)):
        yield (
            f"The model knows nothing of "
            f"{joined([variable_label(population.model, name) for name in outside])}, so this applies "
            f"the overall "
            "pattern to these people, and nothing has tested that it holds for them."
        )


def _new_groups(population: Population) -> Iterator[str]:
    for atom in population.model.design.atoms:
        frames = (population.own, population.scenarios)
        if atom.grouping and any(
            set(atom.variables) <= set(f.columns) and atom.grouping.codes(f).min() < 0 for f in frames
        ):
            mix = variable_label(population.model, atom.node.names()[0])
            yield (
                f"Each new {group_label(population.model, atom.variables[-1])} is taken to have the usual "
                f"mix of {mix}."
            )


def _unseen_combinations(population: Population, along: str | None) -> Iterator[str]:
    model, found = population.model, []
    for name, value, other, share in unseen_combinations(population, along):
        whose = "everyone's" if share > 0.995 else f"{percent(share)} of people's"
        found.append(
            f"{setting_label(model, name, value)} with {whose if other in population.own else 'the chosen'} "
            f"{variable_label(model, other)}"
        )
    if found:
        yield (
            f"The comparison uses combinations that the data never show ({joined(found, 3)}), so it "
            "rests on the model's shape there."
        )


def _uneven_spread(model: Model, variable: str, values: list[Any]) -> Iterator[str]:
    """A varying intercept is not a comparison within groups if the groups differ in their mix."""
    for name, grouping in () if model.is_only_a_group(variable) else model.design.groupings.items():
        # A mean within an inner group also holds the outer group's mix.
        inner = (g for g in model.design.groupings.values() if set(g.factors) >= set(grouping.factors))
        if any(model.has_mean_of(variable, other) for other in inner):
            continue
        mix, group = mix_over(model, grouping, variable, values), grouping.factors[-1]
        label, unit = variable_label(model, variable), group_label(model, group)
        if mix.only_between:
            yield (
                f"Each {unit} has only one value of {label}, so this compares "
                f"{counted(mix.groups, 'group')} with each other, not people within one."
            )
        elif mix.is_uneven:
            fact = (
                f"The mix of {label} is uneven from one {unit} to another, so this gap blends differences "
                "between them with differences within them."
            )
            term = f"group_mean({quote_name(variable)}, {group_column(model, grouping.factors)})"
            within = f"each {unit}" if name == group else name
            yield Twofold(f"{fact} Add {term} to the formula to compare within {within}.", fact)
