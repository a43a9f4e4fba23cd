"""Caveats that a comparison gets unasked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr

from bayeslogit.arrays import Floats
from bayeslogit.checks.remedies import group_column
from bayeslogit.claims.subgroups import outside_columns
from bayeslogit.draws.labels import group_label, setting_label, variable_label
from bayeslogit.draws.population import Population
from bayeslogit.draws.prediction import outside_range
from bayeslogit.model.model import Model
from bayeslogit.model.syntax import quote_name
from bayeslogit.words import counted, joined, percent, readable

_FEW_EVENTS = 10


def fit_caveats(model: Model) -> list[str]:
    """Those that hold for anything said from this fit."""
    return [*_few_events(model, {}), *_uneven_drops(model), *_about_weights(model)]


def automatic_caveats(population: Population, *variables: str, along: str | None = None) -> list[str]:
    """For a population in which ``variables`` are set to the values being compared.

    A curve ``along`` a number shows by fading where it has few people.
    """
    model, scenarios = population.request.fit.model, population.scenarios
    compared = {name: scenarios[name].drop_duplicates().tolist() for name in variables}
    beyond = outside_range(model, scenarios)
    return [
        *_few_events(model, compared),
        *_uneven_drops(model),
        *_about_weights(model),
        *_new_groups(population),
        *_untested_subgroups(population),
        *(f"This is an extrapolation: {phrase}." for phrase in beyond),
        *([] if beyond else _unseen_combinations(population, along)),
        *(text for name in variables[:1] for text in _uneven_spread(model, name, compared[name])),
    ]


def _few_events(model: Model, compared: dict[str, list[Any]]) -> Iterator[str]:
    response, parts = model.response, {"": np.ones(len(model.data), dtype=bool)}
    for name, values in compared.items():
        if model.levels_of(name) or model.data[name].nunique() == 2:
            parts |= {
                f" with {setting_label(model, name, v)}": (model.data[name] == v).to_numpy() for v in values
            }
    found = []
    for whom, rows in parts.items():
        events, people = response.events[rows].sum(), response.people[rows].sum()
        if rows.any() and min(events, people - events) < _FEW_EVENTS * (1 if whom else 2):
            # A bound, not the count, which could give away the outcome of a few people.
            kind = "cases of" if events <= people / 2 else "cases other than"
            found.append(
                f"fewer than {_FEW_EVENTS * (1 if whom else 2)} {kind} "
                f"{model.outcome.phrase}{' among those' * bool(whom)}{whom}"
            )
            if not whom:
                break
    if found:
        yield (
            f"There are few events to go on ({joined(found, 4)}), so the result leans on the priors and "
            "could move with more data."
        )


def _uneven_drops(model: Model) -> Iterator[str]:
    """A caveat if rows with one outcome were dropped more often than rows with the other."""
    rows, response = model.rows, model.response
    lost = np.array([rows.dropped_events, rows.dropped_others])
    before = lost + np.array([response.events.sum(), (response.people - response.events).sum()])
    if lost.sum() < 3 or not before.all():
        return
    shares, overall = lost / before, lost.sum() / before.sum()
    error = np.sqrt(overall * (1 - overall) * (1 / before).sum())
    if 2 * ndtr(-np.ptp(shares) / error) < 0.05 and np.ptp(shares) > 0.01:
        first, second = (percent(share) if 0 < share < 1 else "all" if share else "none" for share in shares)
        yield (
            f"Rows were dropped unevenly for missing values: {first} of those with {model.outcome.phrase} "
            f"and {second} of the rest. The chances shown may be too high or too low."
        )


def _about_weights(model: Model) -> Iterator[str]:
    weights = model.response.weights
    if (weights % 1).any():
        yield "The weights are not counts of people, so intervals are approximate and totals are weighted."
    elif (
        weights.max() > 1
        and not model.formula.trials
        and len(weights) > 20 * len(model.predictors.distinct_rows()[1])
    ):
        # A table of counts rarely has so many alike rows, and here survey weights could pass the test.
        yield "The weights are read as counts of people. With survey weights, intervals are too narrow."


def _untested_subgroups(population: Population) -> Iterator[str]:
    if not population.is_fitted and (outside := outside_columns(population)):
        yield (
            f"The model knows nothing of {joined(list(map(readable, outside)))}, so this applies the overall "
            "pattern to these people, and nothing has tested that it holds for them."
        )


def _new_groups(population: Population) -> Iterator[str]:
    for atom in population.request.fit.model.design.atoms:
        frames = (population.own, population.scenarios)
        if atom.grouping and any(
            set(atom.variables) <= set(f.columns) and atom.grouping.codes(f).min() < 0 for f in frames
        ):
            mix = variable_label(population.request.fit.model, atom.node.names()[0])
            yield f"Each new {group_label(atom.variables[-1])} is taken to have the usual mix of {mix}."


def _unseen_combinations(population: Population, along: str | None) -> Iterator[str]:
    model = population.request.fit.model
    scenarios = population.scenarios.drop(columns=along or []).drop_duplicates().head(24)
    chosen = [name for name in scenarios if not model.is_only_a_group(name)]
    present = model.response.people > 0
    data = {
        name: _numbers(model.data[name])[present]
        for name in model.measures
        if name in population.own or name in scenarios
    }
    own = {name: _numbers(population.own[name]) for name in population.own if name in data}
    found: dict[str, None] = {}
    for name in chosen:
        for value, number in dict(zip(scenarios[name], _numbers(scenarios[name]), strict=True)).items():
            for other in data:
                if other == name or (other in chosen and chosen.index(other) > chosen.index(name)):
                    continue
                theirs = own[other] if other in own else np.unique(_numbers(scenarios[other]))
                weights = population.people if other in own else None
                discrete = [model.levels_of(n) is not None or _is_two_valued(data[n]) for n in (name, other)]
                unseen = np.average(
                    _never_seen(data[name], data[other], number, theirs, *discrete), weights=weights
                )
                if unseen > (0.01 if all(discrete) else 0.25):
                    whom = "everyone's" if unseen > 0.995 else f"{percent(unseen)} of people's"
                    found[
                        f"{setting_label(model, name, value)} with {whom if other in own else 'the chosen'} "
                        f"{variable_label(model, other)}"
                    ] = None
    if found:
        yield (
            f"The comparison uses combinations that the data never show ({joined(list(found), 3)}), so it "
            "rests on the model's shape there."
        )


def _numbers(column: pd.Series) -> Floats:
    return (column.cat.codes if isinstance(column.dtype, pd.CategoricalDtype) else column).to_numpy(float)


def _is_two_valued(values: Floats) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())


def _never_seen(
    a: Floats, b: Floats, value: float, theirs: Floats, a_is_discrete: bool, b_is_discrete: bool
) -> Any:
    """Which of ``theirs``, values of b, the data never show together with a at ``value``."""
    if a_is_discrete and (seen := b[a == value]).size:
        slack = 0.05 * np.ptp(b)
        return (
            ~np.isin(theirs, seen)
            if b_is_discrete
            else (theirs < seen.min() - slack) | (theirs > seen.max() + slack)
        )
    if b_is_discrete:
        ranges = pd.Series(a).groupby(b).agg(["min", "max"]).reindex(theirs)
        return (
            (value < ranges["min"] - 0.05 * np.ptp(a)) | (value > ranges["max"] + 0.05 * np.ptp(a))
        ).to_numpy()
    slope = np.mean((a - a.mean()) * (b - b.mean())) / max(a.var(), 1e-300)
    seen, asked = b - slope * a, theirs - slope * value
    return (asked < seen.min()) | (asked > seen.max())


def _uneven_spread(model: Model, variable: str, values: list[Any]) -> Iterator[str]:
    """A varying intercept is not a comparison within groups if the groups differ in their mix."""
    if model.is_only_a_group(variable):
        return
    column, people = model.data[variable], model.response.people
    mixes = (
        [(column == value).to_numpy(float) for value in values]
        if model.levels_of(variable)
        else [column.to_numpy(float)]
    )
    for name, grouping in model.design.groupings.items():
        group = grouping.factors[-1]
        if any(
            atom.kind == "group_mean"
            and atom.node.names()[0] == variable
            and atom.variables[0] in grouping.factors
            for atom in model.design.atoms
        ):
            continue
        codes = grouping.codes(model.data)
        sizes = np.bincount(codes, people, len(grouping))
        between_df, within_df = (sizes > 0).sum() - 1, people.sum() - (sizes > 0).sum()
        if between_df < 1 or within_df < 1:
            continue
        ratios = []
        for mix in mixes:
            centred = mix - np.average(mix, weights=people)
            between = (
                np.bincount(codes, people * centred, len(grouping)) ** 2 / np.maximum(sizes, 1e-300)
            ).sum()
            ratios.append(
                between
                / between_df
                / max((people @ centred**2 - between) / within_df, 1e-12 * between + 1e-300)
            )
        label, unit = variable_label(model, variable), group_label(group)
        if min(ratios) > 1e9:
            yield (
                f"Each {unit} has only one value of {label}, so this compares "
                f"{counted(between_df + 1, 'group')} with each other, not people within one."
            )
        elif fdtrc(between_df, within_df, max(ratios)) < 0.005:
            yield (
                f"The mix of {label} is uneven from one {unit} to another, so this gap blends differences "
                f"between them with differences within them. Add group_mean({quote_name(variable)}, "
                f"{group_column(model, grouping.factors)}) to the formula to compare within "
                f"{'each ' + unit if name == group else name}."
            )
