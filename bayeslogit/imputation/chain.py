"""The chain that imputes a model's own rows.

A gap's value is drawn in proportion to its chance given the other predictors, times the chance that the model
then gives to the outcome (Bartlett and others, 2015). So the imputations hold the model's own interactions,
curves and groups. The outcome's parameters are redrawn in each sweep, from a normal approximation.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayeslogit.arrays import Floats, Ints, number_rows, slices
from bayeslogit.data.frames import codes_or_numbers, column_like
from bayeslogit.errors import BayesLogitError
from bayeslogit.formula.syntax import parse
from bayeslogit.imputation.covariates import Covariate
from bayeslogit.imputation.splits import choose
from bayeslogit.inference.ladder import locate, one_approximate_draw
from bayeslogit.model.building import on_the_same_rows
from bayeslogit.model.imputed import Imputed
from bayeslogit.model.linear import linear_predictor
from bayeslogit.model.model import Model
from bayeslogit.model.parts.part import Draws
from bayeslogit.priors.matching import Assignment, assign_priors
from bayeslogit.words import counted, kept_apart, quote_name

_BURN_IN, _SPACING = 10, 3
# Values are a group's own only if chance would make them so alike less than once in e**10 tries.
_EVIDENCE = 10
_CANDIDATES_AT_ONCE = 50_000


def sweeps_for(count: int) -> int:
    """How many sweeps give so many versions."""
    return _BURN_IN + _SPACING * (count - 1) + 1


def impute(
    model: Model,
    priors: Sequence[Assignment],
    count: int,
    rng: np.random.Generator,
    kept: Floats | float = 1,
    tick: Callable[[], object] = lambda: None,
) -> Model:
    """The model with ``count`` versions of its missing values. Only ``kept`` outcomes have a say."""
    imputed = model.rows.imputed
    assert imputed is not None
    if several := int((model.heads.counts[imputed.rows] > 1).sum()):
        raise BayesLogitError(
            f"missing='impute' needs one person in each incomplete row, and {counted(several, 'row')} with "
            "a gap count several through weights() or trials(). Write those rows out, or use missing='drop'."
        )
    working = _without_survey_weights(model) if model.formula.is_survey else model
    priors = priors if working is model else assign_priors(working.targets, ())
    columns = [_Gaps(working, name) for name in imputed.missing.columns]
    frame, versions = working.data.copy(deep=False), []
    for column in columns:
        column.copy_within_units(frame)
    for sweep in range(-_BURN_IN, sweeps_for(count) - _BURN_IN):
        current = replace(
            working,
            design=working.design.with_means_from([frame], working.entries),
            data=frame,
        )
        draw = one_approximate_draw(current, locate(current, priors, rng, kept), rng)
        for column in columns:
            column.redraw(current, draw, kept, rng)
        if sweep >= 0 and sweep % _SPACING == 0:
            versions.append(frame[imputed.missing.columns].iloc[imputed.rows])
        tick()
    return model.with_imputed(Imputed(imputed.rows, imputed.missing, pd.concat(versions, ignore_index=True)))


def _without_survey_weights(model: Model) -> Model:
    """The sample's own model, in which the weight is one more predictor."""
    weights, (name,) = model.response.weights, kept_apart(["log_weight"], model.data.columns)
    logs = np.log(np.where(weights > 0, weights, 1))
    text = f"{quote_name(model.outcome.name)} ~ {parse(model.formula.text).children[1]}"
    text += f" + {name}" * bool(logs.std() > 1e-9 and not _is_explained(model, logs))
    return on_the_same_rows(model, text, model.family, model.outcome, {name: logs})


def _is_explained(model: Model, values: Floats) -> bool:
    columns = model.predictors.matrix[: len(model.design.columns)].T
    return bool((values - columns @ np.linalg.lstsq(columns, values)[0]).std() < 1e-6 * values.std())


def _units(model: Model, name: str) -> Ints:
    """What one value belongs to: the largest cluster within which it never differs, or else a row."""
    known, values = model.known(name), codes_or_numbers(model.data[name])
    codes = pd.factorize(values[known])[0]
    surprise, units = -np.log(np.bincount(codes) / len(codes))[codes], np.arange(len(values))
    for cluster in model.clusters:
        cluster = pd.factorize(cluster)[0]
        numbers, first = number_rows([cluster[known]], len(codes))
        is_person = model.rows.persons and cluster.max() == len(np.unique(model.rows.persons.codes)) - 1
        is_plain = surprise.sum() - surprise[first].sum() > (0 if is_person else _EVIDENCE)
        if is_plain and (codes == codes[first][numbers]).all() and cluster.max() < units.max():
            units = cluster
    return units


class _Gaps:
    """One column's missing values. Each unit has one value, and ``open`` are those that no row shows."""

    def __init__(self, model: Model, name: str) -> None:
        self.name, self.units, known = name, _units(model, name), model.known(name)
        self.first = number_rows([self.units], len(known))[1]
        self.shown_by = np.full(len(self.first), -1)
        self.shown_by[self.units[known]] = np.flatnonzero(known)
        self.open = np.flatnonzero(self.shown_by < 0)
        self.rows = np.flatnonzero(self.shown_by[self.units] < 0)
        self.places = np.searchsorted(self.open, self.units[self.rows])
        self.covariate = Covariate(model, name, self.shown_by[self.shown_by >= 0])
        self.clusters = [
            codes[self.first]
            for codes in model.clusters
            if (codes == codes[self.first][self.units]).all() and len(np.unique(codes)) < len(self.first)
        ]
        self.weights = np.maximum(model.heads.counts[self.first], 1)
        self.averaging = None
        # The mean of a leaver's rows would give the outcome away, so periods go by the first.
        if model.rows.persons and model.clock and len(self.first) < len(known):
            starts = model.rows.persons.ends()[0]
            sizes = np.bincount(self.units[starts], minlength=len(self.first))
            self.averaging = _means(self.units[starts], starts, sizes, len(known))
        elif len(self.first) < len(known):
            self.averaging = _means(self.units, np.arange(len(known)), np.bincount(self.units), len(known))

    def copy_within_units(self, frame: pd.DataFrame) -> None:
        """Give all of a unit's rows one value: its own, if any of them has it."""
        source = np.where(self.shown_by < 0, self.first, self.shown_by)[self.units]
        frame[self.name] = frame[self.name].array.take(source)

    def redraw(self, model: Model, draw: Draws, kept: Floats | float, rng: np.random.Generator) -> None:
        """Draw the open values again, in the model's own frame."""
        if not len(self.open):
            return
        frame, covariate = model.data, self.covariate
        values, features = codes_or_numbers(frame[self.name])[self.first], covariate.features(frame)
        features = features if self.averaging is None else self.averaging @ features
        features = np.hstack([features, covariate.neighbours(values, self.weights, self.clusters)])
        logs = covariate.log_chances(features[self.open], covariate.draw(features, values, self.weights, rng))
        candidates = covariate.tree.candidates(len(self.open), rng)
        # Keeping the current value as its own leaf's candidate makes the choice an exact Gibbs step.
        candidates[np.arange(len(self.open)), covariate.tree.leaves_of(values[self.open])] = values[self.open]
        tallies = model.response.reweighted(kept).tallies
        for span in slices(len(self.rows), _CANDIDATES_AT_ONCE // candidates.shape[1]):
            rows, places = self.rows[span], self.places[span]
            costs = _costs(model, draw, self.name, rows.repeat(logs.shape[1]), candidates[places].ravel())
            np.subtract.at(logs, places, costs.reshape(len(rows), -1) * tallies[rows].any(axis=1)[:, None])
        values[self.open] = choose(logs, candidates, rng)
        frame[self.name] = column_like(values[self.units], frame[self.name])


def _means(units: Ints, rows: Ints, sizes: Ints, width: int) -> sparse.csr_array:
    return sparse.csr_array((1 / sizes[units], (units, rows)), (len(sizes), width))


def _costs(model: Model, draw: Draws, name: str, rows: Ints, values: Floats) -> Floats:
    """Minus the log probability of some rows' outcomes, had they these values."""
    design, frame = model.design, model.data[model.settable].take(rows)
    frame[name] = column_like(values, frame[name])
    effects = [draw.effects[term.name] for term in design.groups]
    eta = linear_predictor(design.predictors(frame), design.slopes(draw), effects)
    return model.family.cost(eta, design.cuts(draw), model.response.counts[rows])
