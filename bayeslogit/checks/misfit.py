"""The tests of a model's assumptions, which `check` and the gate on claims share."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from operator import methodcaller

import numpy as np
from scipy.special import chdtrc, fdtrc

from bayeslogit.arrays import Ints
from bayeslogit.checks.calibration import binomial_p_values
from bayeslogit.checks.lumps import Lumps, count_tests
from bayeslogit.checks.one_slope import Departure, Threshold, thresholds_of
from bayeslogit.checks.patterns import Patterns
from bayeslogit.checks.residuals import Pattern, residuals_of
from bayeslogit.families.ordered import Event
from bayeslogit.fitting.fit import Fit, once_per_fit, with_merged_rows
from bayeslogit.model.model import Model
from bayeslogit.model.privacy import Privacy
from bayeslogit.phrases.labels import value_label
from bayeslogit.words import percent

FALSE_ALARMS = 0.02
# How the false alarms are shared out. Kinds that a correct model almost never trips need little.
_SHARES = {
    "curve": 4,
    "heap": 1,
    "levels": 0.5,
    "pair": 3,
    "slope": 3,
    "bend": 1.5,
    "shape": 1.5,
    "mix": 4,
    "varies": 2,
    "thresholds": 4,
    "spread": 2,
    "weights": 0.25,
    "copies": 0.25,
    "persons": 2,
}
_FOR_CALIBRATION = 1
_FEWEST_FREEDOM = 3


@dataclass(frozen=True)
class Finding:
    """One test on some columns. ``p_value`` allows for the number of tests, and is NaN if it couldn't run.

    ``strength`` is a z score, to rank findings whose p-values are all but zero.
    """

    kind: str
    names: tuple[str, ...]
    p_value: float
    strength: float = 0.0
    detail: str = ""
    shape: str = ""  # at a threshold, the kind of finding that the event alone would have

    @property
    def failed(self) -> bool:
        """Whether the data contradict the model here."""
        return self.p_value < FALSE_ALARMS


@dataclass(frozen=True)
class Misfit:
    """``lumps`` is the failed test that rows are counts of people, if there is one."""

    findings: list[Finding]
    lumps: Lumps | None
    calibration_share: float

    @property
    def failures(self) -> list[Finding]:
        """The findings that failed, strongest first."""
        return sorted((item for item in self.findings if item.failed), key=lambda item: -item.strength)


@once_per_fit
def patterns_of(fit: Fit) -> Patterns:
    """Patterns for this fit's rows, in which weights count for no more than they are worth."""
    fit = fit.basis
    lumps = _suspect_lumps(fit)
    return Patterns(
        fit.model, residuals_of(fit).variance / (1 if lumps and lumps.kind == "spread" else _inflation(fit))
    )


def _inflation(fit: Fit) -> float:
    """How many times over the rows count their information."""
    residuals, lumps = residuals_of(fit), _suspect_lumps(fit)
    if residuals.design_effects is not None:
        return float(np.average(residuals.design_effects, weights=residuals.variance))
    return lumps.inflation if lumps else 1


@once_per_fit
def _count_tests(fit: Fit) -> list[Lumps]:
    return count_tests(fit.model, residuals_of(fit))


def _suspect_lumps(fit: Fit) -> Lumps | None:
    suspects = [item for item in _count_tests(fit) if item.p_value < FALSE_ALARMS]
    return max(suspects, key=lambda item: item.inflation, default=None)


def finding_for(fit: Fit, kind: str, names: tuple[str, ...], pattern: Pattern | None) -> Finding | None:
    """One test on its own, or None if the model already holds the pattern."""
    if pattern is None:
        return Finding(kind, names, np.nan)
    if (score := residuals_of(fit := fit.basis).test(pattern)) is None:
        return None
    (statistic, freedom), lumps = score, _suspect_lumps(fit)
    p_value = chdtrc(freedom, statistic)
    # Lumpy rows would fail every other test, so those are judged against the lumps that they leave.
    if lumps and np.isinf(lumps.freedom):
        p_value = chdtrc(freedom, statistic := statistic / lumps.inflation)
    elif lumps and (left := lumps.freedom - freedom) >= _FEWEST_FREEDOM:
        statistic /= max((lumps.inflation * lumps.freedom - statistic) / left, 1)
        p_value = fdtrc(freedom, left, statistic / freedom)
    return Finding(kind, names, float(p_value), _strength(statistic, freedom))


def _strength(statistic: float, freedom: float) -> float:
    """Roughly a z score. Far out in the tail, a cube root would favour the test with more freedom."""
    excess = max(statistic, freedom) / freedom
    return float(np.sqrt(freedom * (excess - 1 - np.log(excess))))


def threshold_finding(fit: Fit, names: tuple[str, ...], departures: Iterable[Departure]) -> Finding:
    """The strongest of some tests at an ordered fit's thresholds, allowing for their number."""
    inflation = _inflation(fit.basis)
    if not (own := list(departures)):
        return Finding("thresholds", names, np.nan)
    worst = min(own, key=lambda item: item.p_value(inflation))
    p_value, strength = (
        worst.p_value(inflation) * len(own),
        _strength(worst.statistic / inflation, worst.freedom),
    )
    return Finding("thresholds", names, min(p_value, 1), strength, shape=worst.shape)


def threshold_findings(fit: Fit, thresholds: list[Threshold], crossed: Collection[str] = ()) -> list[Finding]:
    """For each predictor, interaction and grouping, whether it acts alike at some thresholds.

    The columns in ``crossed`` are tested with every other, whether or not the model has that interaction.
    """
    model = fit.model
    tests = {(name,): methodcaller("along", name) for name in model.measures} | {
        (a, b): methodcaller("crossing", a, b)
        for a, b in itertools.combinations(model.measures, 2)
        if a in model.moderators[b] or a in crossed or b in crossed
    }
    named = [
        *tests.items(),
        *((g.factors, methodcaller("among", g)) for g in model.design.groupings.values()),
    ]
    return [
        threshold_finding(fit, names, itertools.chain(*map(test, thresholds)))
        for names, test in named
        if thresholds
    ]


def own_threshold(fit: Fit) -> list[Threshold]:
    """The one threshold of an `event`, if its ordered fit has others; otherwise none."""
    event = fit.model.outcome
    return (
        thresholds_of(fit.ordered)[event.below - 1 : event.below]
        if fit.ordered and isinstance(event, Event)
        else []
    )


@once_per_fit
def misfit_of(fit: Fit) -> Misfit:
    """Every test that this model and data allow. An `event` has those of its ordered fit."""
    if fit.ordered:
        return misfit_of(fit.ordered)
    if (merged := with_merged_rows(fit)) is not fit:
        return misfit_of(merged)
    patterns, lumps = patterns_of(fit), _suspect_lumps(fit)
    findings = [_within_levels(fit, name, patterns.codes(name)) for name in patterns.discrete]
    findings += threshold_findings(fit, thresholds_of(fit))
    findings += filter(None, (finding_for(fit, *candidate) for candidate in patterns.all()))
    findings += [Finding(item.kind, (), item.p_value) for item in _count_tests(fit)]
    counts = Counter(item.kind for item in findings if not np.isnan(item.p_value))
    total = _FOR_CALIBRATION + sum(_SHARES[kind] for kind in counts)
    findings = [
        replace(
            item, p_value=float(np.minimum(item.p_value * counts[item.kind] * total / _SHARES[item.kind], 1))
        )
        for item in findings
    ]
    failed = lumps and any(item.failed and item.kind == lumps.kind for item in findings)
    return Misfit(findings, lumps if failed else None, _FOR_CALIBRATION / total)


def _only_splits_a_smooth(model: Model, name: str) -> bool:
    """Whether a factor is the ``by`` of a smooth, and nothing gives its levels a height of their own."""
    design = model.design
    own = any(set(design.variables_of(column)) == {name} for column in design.unpenalised)
    splits = any(name in design.variables_of(column) for part in design.parts for column in part.penalised)
    return splits and not (own or name in design.groupings)


def _within_levels(fit: Fit, name: str, codes: Ints) -> Finding:
    """A factor in the model fits its own levels unless a prior or a constraint holds it back."""
    if _only_splits_a_smooth(fit.model, name):
        return Finding(
            "levels", (name,), 0.0, np.inf, "Each level's curve averages zero, so no gap can show."
        )
    response, is_ordered = fit.model.response, fit.family.has_thresholds
    # The counts below are too coarse for ordered categories, so a score test goes first.
    if (
        is_ordered
        and (finding := finding_for(fit, "levels", (name,), patterns_of(fit).cells(codes)))
        and finding.p_value < FALSE_ALARMS
    ):
        return finding
    heights = np.linspace(0, 1, response.counts.shape[1])
    chance = residuals_of(fit).chances @ heights
    people, events, expected = (
        np.bincount(codes, v) for v in (response.people, response.tallies @ heights, response.people * chance)
    )
    rates, residuals = expected / np.maximum(people, 1e-300), residuals_of(fit)
    effects = _inflation(fit) if residuals.design_effects is None else residuals.design_effects
    worth = (people + 1e-300) / (np.bincount(codes, response.people * effects) + 1e-300)
    each = np.where(people > 0, binomial_p_values(events * worth, people * worth, rates), 1)
    worst = each.argmin()
    level = value_label(fit.model.data[name].iloc[(codes == worst).argmax()])
    detail = (
        f"Level {level} has {events[worst]:,.0f} of {people[worst]:,.0f} where {percent(rates[worst])} is "
        "predicted."
    )
    is_plain = not (is_ordered or fit.model.formula.is_survey or fit.model.rows.imputed or fit.model.repeats)
    strength = abs(events - expected)[worst] * np.sqrt(worth[worst] / max((expected * (1 - rates))[worst], 1))
    return Finding(
        "levels",
        (name,),
        float(min(each.min() * len(each), 1)),
        float(strength),
        detail
        if is_plain and Privacy(fit.model).enough(fit.model.heads.within(codes, len(each))[worst])
        else "",
    )
