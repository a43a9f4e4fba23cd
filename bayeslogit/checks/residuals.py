"""Tests of whether the residuals follow a predictor, a factor or a pair of factors.

Each is a score test. The part of a pattern that the model's own columns could absorb is taken out first.
With group effects, the variance that they absorb is the pattern's posterior variance.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from bayeslogit.arrays import Floats, Ints, number_rows, weighted_quantiles
from bayeslogit.checks.calibration import binomial_p_values
from bayeslogit.checks.held_out import held_out
from bayeslogit.draws.labels import value_label, variable_label
from bayeslogit.draws.prediction import Request
from bayeslogit.fitting.fit import Fit
from bayeslogit.inference.newton import inverse_root
from bayeslogit.model.centring import Centring
from bayeslogit.model.syntax import quote_name
from bayeslogit.words import percent

# Below this binomial variance in a cell, the chi-squared tail is too light to trust.
_LEAST_VARIANCE = 4.0
_MOST_CELLS = 400
_FEW_VALUES = 5
_DRAWS = 400
_MOST_PAIRS = 1000
_CELLS_AT_ONCE = 2_000_000


class Finding(NamedTuple):
    """One test. ``advice`` is what to try if it fails, and ``p_value`` is NaN if it could not be run."""

    kind: str
    subject: str
    p_value: float
    advice: str


class _Pattern(NamedTuple):
    kind: str
    subject: str
    advice: str
    basis: Any  # sparse, cells by rows


def residual_tests(fit: Fit) -> list[Finding]:
    """Every test that this model and data allow."""
    residuals, levels = _Residuals(fit), _discrete_predictors(fit)
    findings = [_within_levels(fit, name, codes, residuals.chance) for name, codes in levels.items()]
    patterns = _patterns(fit, levels, residuals.variance)
    for batch in itertools.batched(patterns, max(_CELLS_AT_ONCE // len(residuals.chance), 1)):
        findings.extend(residuals.test(batch))
    if (pairs := len(levels) * (len(levels) - 1) // 2) > _MOST_PAIRS:
        findings.append(Finding("pair", f"{pairs - _MOST_PAIRS:,} more pairs", np.nan, ""))
    return [*findings, *_overdispersion(fit, residuals.values, residuals.variance)]


class _Residuals:
    def __init__(self, fit: Fit) -> None:
        model, self.people = fit.model, fit.model.response.people
        self.prediction = prediction = Request(fit, ndraws=min(_DRAWS, len(fit.draws))).on()

        def moments(rows: slice) -> Floats:
            chance = model.link.probability(eta := prediction.eta(rows))
            return np.column_stack(
                [eta.mean(axis=1), chance.mean(axis=1), (chance * (1 - chance)).mean(axis=1)]
            )

        eta, self.chance, spread = prediction.stacked(moments).T
        self.variance, self.values = self.people * spread, model.response.events - self.people * self.chance
        # The model's score for a coefficient is its column times this, times the residual.
        columns = Centring(model.targets).centre(model.predictors.matrix.copy())
        columns *= model.link.score(eta, 1.0) - model.link.score(eta, -1.0)
        self.absorbed = inverse_root((columns * self.variance) @ columns.T, floor=1e-11).T @ columns

    def test(self, patterns: Sequence[_Pattern]) -> Iterator[Finding]:
        stacked = sparse.vstack([pattern.basis for pattern in patterns], format="csc")
        overlap = stacked @ (self.absorbed * self.variance).T
        scores = stacked @ self.values - overlap @ (self.absorbed @ self.values)
        by_draw: Floats = np.zeros((len(scores), 2))

        def projected(rows: slice) -> Floats:
            expected = self.prediction.probability(rows) * self.people[rows, None]
            return stacked[:, rows] @ expected - overlap @ (self.absorbed[:, rows] @ expected)

        if self.prediction.effects:
            by_draw = sum((part for _, part in self.prediction.stream(projected)), by_draw[:, :1])
        end = 0
        for kind, subject, advice, basis in patterns:
            own = slice(end, end := end + basis.shape[0])
            if basis.shape[0] < 2:
                yield Finding(kind, subject, np.nan, advice)
                continue
            full = ((basis * self.variance) @ basis.T).toarray()
            if (p_value := _score_test(scores[own], full, overlap[own], by_draw[own])) is not None:
                yield Finding(kind, subject, p_value, advice)


def _score_test(scores: Floats, full: Floats, overlap: Floats, by_draw: Floats) -> float | None:
    root = inverse_root(full, floor=1e-9)
    shares, directions = np.linalg.eigh(root.T @ (full - overlap @ overlap.T) @ root)
    if not (free := shares > 0.002).any():
        return None
    whiten = root @ directions[:, free] / np.sqrt(shares[free])
    left, directions = np.linalg.eigh(np.eye(free.sum()) - np.atleast_2d(np.cov(whiten.T @ by_draw)))
    # The floor keeps noise in the draws from inflating a direction that group effects nearly absorb.
    floor = 0.15 + 2 * np.sqrt(len(left) / by_draw.shape[1]) * (1 - left.min())
    return float(
        chdtrc(len(left), ((scores @ whiten @ directions) ** 2 / np.maximum(left, min(floor, 1))).sum())
    )


def _discrete_predictors(fit: Fit) -> dict[str, Ints]:
    model = fit.model
    return {
        name: model.data[name].factorize()[0]
        for name in model.measures
        if model.levels_of(name) or model.data[name].nunique() <= 2
    }


def _patterns(fit: Fit, levels: dict[str, Ints], variance: Floats) -> Iterator[_Pattern]:
    model = fit.model
    for name in (name for name in model.measures if name not in levels):
        (codes, values), x, subject = (
            model.data[name].factorize(),
            quote_name(name),
            variable_label(model, name),
        )
        if len(values) <= _FEW_VALUES:
            yield _Pattern("curve", subject, f"Try factor({x}) or mo({x}).", _cells(codes, variance))
        else:
            yield _Pattern(
                "curve",
                subject,
                f"Try bs({x}, df = 4) or poly({x}, 2).",
                _hats(model.data[name].to_numpy(float), variance),
            )
    for (a, first), (b, second) in itertools.islice(itertools.combinations(levels.items(), 2), _MOST_PAIRS):
        subject = f"{variable_label(model, a)} and {variable_label(model, b)}"
        cells = _cells(number_rows([first, second], len(first))[0], variance)
        yield _Pattern("pair", subject, f"Try the interaction {quote_name(a)}:{quote_name(b)}.", cells)


def _cells(codes: Ints, variance: Floats) -> Any:
    """Indicators of the cells that hold enough, and of all the others together."""
    sizes = np.bincount(codes, variance)
    kept = np.argsort(-sizes)[: min(int((sizes >= _LEAST_VARIANCE).sum()), _MOST_CELLS)]
    place = np.full(
        len(sizes), len(kept) if sizes.sum() - sizes[kept].sum() >= _LEAST_VARIANCE else max(len(kept) - 1, 0)
    )
    place[kept] = np.arange(len(kept))
    return sparse.csr_array((np.ones(len(codes)), (place[codes], np.arange(len(codes)))))


def _hats(x: Floats, variance: Floats) -> Any:
    """A broken line, with enough events near each knot. It is flat beyond them, so no one row can decide."""
    count = int(np.clip(variance.sum() // _LEAST_VARIANCE, 0, 5))
    weights = variance / variance.mean()
    knots: Any = (
        np.unique(weighted_quantiles(x, np.maximum(weights, 1e-6), np.linspace(0.02, 0.98, count)))
        if count > 2
        else []
    )
    if len(knots) < 2:
        return sparse.csr_array((0, len(x)))
    line = np.interp(x, knots, np.arange(len(knots)))
    hats = np.maximum(1 - np.abs(line - np.arange(len(knots))[:, None]), 0)
    return sparse.csr_array(hats)


def _within_levels(fit: Fit, name: str, codes: Ints, chance: Floats) -> Finding:
    """A factor in the model fits its own levels unless a prior or a constraint holds it back."""
    response, model = fit.model.response, fit.model
    people, events, expected = (
        np.bincount(codes, v) for v in (response.people, response.events, response.people * chance)
    )
    rates = expected / np.maximum(people, 1e-300)
    each = np.where(people > 0, binomial_p_values(events, people, rates), 1)
    worst = each.argmin()
    level = value_label(model.data[name].iloc[(codes == worst).argmax()])
    advice = (
        f"Level {level} has {events[worst]:,.0f} of {people[worst]:,.0f} where {percent(rates[worst])} is "
        f"predicted. Widen its prior, or add factor({quote_name(name)}) as a term of its own."
    )
    return Finding("levels", variable_label(model, name), float(min(each.min() * len(each), 1)), advice)


def _overdispersion(fit: Fit, residuals: Floats, variance: Floats) -> Iterator[Finding]:
    response = fit.model.response
    large = (response.trials > 1) & (variance >= response.weights) & (response.weights > 0)
    if large.sum() >= 3:
        each = variance[large] / response.weights[large]
        pearson = (residuals[large] ** 2 / variance[large]).sum()
        leverage = np.zeros(len(variance))
        leverage[held_out(fit).units.rows] = held_out(fit).spread ** 2
        freedom = response.weights[large] @ np.clip(1 - leverage[large] * each, 0.25, 1)
        # Small counts have heavier tails than the chi-squared, so it is matched on its variance too.
        stretch = 1 + np.mean(0.5 / each)
        advice = (
            "The counts vary more than binomial chance allows. Add a group term with one level for each row."
        )
        yield Finding("spread", "the counts", float(chdtrc(freedom / stretch, pearson / stretch)), advice)
