"""What a model's priors say about people, before the outcome is seen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslogit.arguments import whole_number
from bayeslogit.arrays import Floats, slices
from bayeslogit.checks.prior_baseline import piles_up
from bayeslogit.families.binomial import BERNOULLI
from bayeslogit.families.family import Family
from bayeslogit.inference.prior_draws import draw_from_priors
from bayeslogit.model.building import build_model
from bayeslogit.model.earlier import priors_of
from bayeslogit.model.events import events_of, threshold_of, yes_no_draws, yes_no_model
from bayeslogit.model.linear import GroupRows, Predictors, linear_predictor
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.model.rows import Reading
from bayeslogit.phrases.contrasts import describe_coefficients
from bayeslogit.phrases.labels import group_label, outcome_label
from bayeslogit.priors.carried import frozen_by
from bayeslogit.priors.matching import Assignment, by_name
from bayeslogit.priors.stated import Priors, as_priors
from bayeslogit.results import Verdict
from bayeslogit.words import amount, joined, percent, share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS = 1500


@dataclass(frozen=True, eq=False, repr=False)
class PriorPredictive(Verdict):
    """``draws`` has the three kinds of probability; ``culprits`` are the terms at fault if the check
    fails.
    """

    draws: dict[str, Floats]
    culprits: tuple[str, ...]

    def plot(self, ax: Axes | None = None) -> Axes:
        """The rates and individual probabilities that the priors allow."""
        from bayeslogit.plots.histograms import histograms

        title = "The priors allow a sensible range" if self.ok else "The priors pile up at 0% and 100%"
        return histograms(
            self.draws,
            "Probability",
            ax,
            title=title,
            note="Before the outcome is seen.",
            percent=True,
            span=(0, 1),
        )


def prior_predictive(
    formula: str,
    data: Any,
    prior: Priors = None,
    *,
    family: Family = BERNOULLI,
    ndraws: int = 2000,
    seed: int | None = None,
) -> PriorPredictive:
    """Draw from the priors, without looking at the outcome, and judge the probabilities that they imply.

    The table has the median and 95% interval of the rate at average predictors, the overall rate,
    individual probabilities, each coefficient's odds ratio and change in points from the median baseline,
    and the spread between groups. It fails if over a third of probabilities lie beyond 1% and 99%,
    heaped at both ends. Under `cumulative` those are for the middle threshold, and only the outcome's
    categories are read.

    >>> wide = [bl.prior("normal(0, 1.5)", class_="Intercept"), bl.prior("normal(0, 1)")]
    >>> bl.prior_predictive("promoted ~ sales", people, wide).culprits
    ('sales',)
    """
    model = build_model(
        formula, data, family, with_outcome=False, how=Reading(frozen=frozen_by(as_priors(prior)))
    )
    priors = priors_of(model, as_priors(prior))
    rng = np.random.default_rng(0 if seed is None else whole_number("seed", seed, 0))
    people = model.people
    rows = (
        np.arange(len(people))
        if len(people) <= _ROWS and not np.ptp(people)
        else rng.choice(len(people), _ROWS, p=people / people.sum())
    )
    predictors = _with_present_groups(model.predictors.take(rows))
    count = whole_number("ndraws", ndraws, 100, 20_000)
    sizes = {term: rows.size for term, rows in zip(model.design.groups, predictors.groups, strict=True)}
    draws = draw_from_priors(model, priors, count, rng, dict(sizes.items()))

    effects, shares, about = [draws.effects[term.name] for term in model.design.groups], {}, ""
    if model.family.has_thresholds:
        shares = _shares(model, draws, linear_predictor(predictors, model.design.slopes(draws), effects))
        model, priors, draws = _at_middle_threshold(model, priors, draws)
        about = f" These are chances of {outcome_label(model)}; the table has each category's share."
    link, slopes = model.family.curve, model.design.slopes(draws)
    chances = link.probability(linear_predictor(predictors, slopes, effects))
    middle = model.predictors.matrix @ people / people.sum()
    baseline = middle @ slopes + (0 if predictors.offset is None else predictors.offset.mean())
    rates = {
        "Rate at average predictors": link.probability(baseline),
        "Overall rate": chances.mean(axis=0),
        "Individual probabilities": chances.ravel()[rng.integers(chances.size, size=100_000)],
    }
    table = _table(model, priors, draws, rates | shares, np.median(baseline, keepdims=True))
    ok = not piles_up(chances)
    ranges = [
        f"{percent(low)} to {percent(high)}" for low, high in table[[".lower", ".upper"]].to_numpy()[:2]
    ]
    extreme = share(np.mean((chances < 0.01) | (chances > 0.99)))
    text = (
        f"The priors {'pass' if ok else 'fail'}: {extreme} of individual probabilities are below 1% or "
        f"above 99%. They allow a rate of {ranges[0]} at average predictors, and an overall rate of "
        f"{ranges[1]} (95% intervals).{about}"
    )
    if ok and np.mean((chances < 0.01) | (chances > 0.99)) > 1 / 3:
        text += (
            " They heap at one end only, which is right only if you expect an outcome that rare or that "
            "common."
        )
    culprits = [] if ok else _culprits(model, priors, draws)
    if culprits:
        text += f"\nAt fault: {joined([_blame(item) for item in culprits], 4)}. {_advice(culprits[0])}"
    return PriorPredictive(text, table, ok, rates, tuple(item.label for item in culprits))


def _shares(model: Model, draws: Draws, eta: Floats) -> dict[str, Floats]:
    """Each category's overall share."""
    cuts = model.design.cuts(draws)
    totals = sum(
        model.family.expectation(eta[rows], cuts, eta[rows, 0]).sum(axis=0) for rows in slices(len(eta), 64)
    )
    return {
        f"Share with {name}": row
        for name, row in zip(model.outcome.categories, np.divide(totals, len(eta)), strict=True)
    }


def _at_middle_threshold(
    model: Model, priors: tuple[Assignment, ...], draws: Draws
) -> tuple[Model, tuple[Assignment, ...], Draws]:
    """The end categories are rare by design, so the priors are judged on the scale's upper half."""
    events = events_of(model)
    event = events[len(events) // 2]
    own = by_name(priors)[threshold_of(model, event).name]
    intercept = replace(own, target=replace(own.target, name="b_Intercept", label="Intercept"))
    others = (item for item in priors if item.target.class_ != "Intercept")
    return yes_no_model(model, event), (intercept, *others), yes_no_draws(model, draws, event)


def _with_present_groups(predictors: Predictors) -> Predictors:
    groups = []
    for group in predictors.groups:
        present, codes = np.unique(group.codes, return_inverse=True)
        groups.append(GroupRows(codes, group.values, len(present)))
    return Predictors(predictors.matrix, predictors.offset, tuple(groups))


def _table(
    model: Model, priors: tuple[Assignment, ...], draws: Draws, rates: dict[str, Floats], start: Floats
) -> pd.DataFrame:
    link, named = model.family.curve, by_name(priors)

    def points(low: Floats, high: Floats) -> Floats:
        return 100 * (link.probability(start + high) - link.probability(start + low))

    rows = [(name, "probability", values) for name, values in rates.items()]
    centred, contrasts = _as_priors_see_them(model, priors, draws), describe_coefficients(model)
    for item in model.design.coefficients:
        if (contrast := contrasts.get(item.label)) and np.isfinite(contrast.factor):
            change = centred[item.name] * contrast.factor
            label = ", ".join(filter(None, [contrast.label, named[item.name].where]))
            if model.family.link == "logit":
                rows.append((label, "odds ratio", np.exp(np.clip(change, -700, 700))))
            rows.append((label, "change in points", points(0 * change, change)))
    for target in (item.target for item in priors if item.target.class_ == "sd"):
        sds = draws.values[target.name] * target.unit
        what = "" if target.coef == "Intercept" else f" in the effect of {target.coef}"
        rows.append(
            (
                f"{group_label(model, target.group)}: one SD above vs one below{what}",
                "change in points",
                points(-sds, sds),
            )
        )
    ends = [np.quantile(values, [0.5, 0.025, 0.975]) for _, _, values in rows]
    index = pd.MultiIndex.from_tuples([row[:2] for row in rows], names=["quantity", "scale"])
    return pd.DataFrame(ends, index, ["median", ".lower", ".upper"])


def _as_priors_see_them(model: Model, priors: tuple[Assignment, ...], draws: Draws) -> dict[str, Floats]:
    """Each parameter, with a plain column's slope taken where its prior holds."""
    slopes = model.design.named_coefficients(draws)
    return {
        item.target.name: draws.values[item.target.name]
        + sum(share * slopes[column] for column, share in item.includes)
        for item in priors
        if item.target.name in draws.values
    }


def _culprits(model: Model, priors: tuple[Assignment, ...], draws: Draws) -> list[Assignment]:
    """The priors that move the linear predictor most."""
    named, names = by_name(priors), [column.name for column in model.design.columns]
    matrix = model.centring(priors).centre(model.predictors.matrix[: len(names)].copy())
    spreads = dict(zip(names, np.sqrt(matrix**2 @ model.people / model.people.sum()), strict=True))
    sizes = {
        name: np.median(np.abs(values)) * spreads.get(named[name].target.column, named[name].target.unit)
        for name, values in _as_priors_see_them(model, priors, draws).items()
    }
    most = max(sizes.values())
    return [named[name] for name in sorted(sizes, key=lambda name: -sizes[name]) if sizes[name] >= 0.6 * most]


def _blame(item: Assignment) -> str:
    return f"{'' if item.stated else 'the default '}{item.distribution.spell(3)} on {item.label}"


def _advice(item: Assignment) -> str:
    if item.target.class_ == "Intercept":
        return "Narrow it, to normal(0, 1.5) say, or use prior_from_rate()."
    if item.target.unit > 5 and item.stated:
        return (
            f"That prior is for one unit of {item.target.coef}, which typically varies by "
            f"{amount(item.target.unit)}. Use scale() in the formula, or a prior in those units."
        )
    return "Their effects add up, so narrow them; prior_from_odds_ratio() helps."
