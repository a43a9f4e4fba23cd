"""Draws from a likelihood with survey weights, rescaled to the spread that the sample really allows.

The target is the sandwich H⁻¹(J + P)H⁻¹ (after Williams and Savitsky, 2021), where P is the prior's
precision, H the curvature with P, and J sums scores by person. No direction ends up narrower than for the
same rows without weights. Parameters move in unconstrained space, so bounds and orders still hold.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayeslogit.arrays import Floats, number_rows, slices
from bayeslogit.inference.likelihood import membership_matrix
from bayeslogit.inference.newton import inverse_root
from bayeslogit.inference.parameters import Parameters
from bayeslogit.inference.run import Run
from bayeslogit.model.model import Model

_MOST_LEVERAGE = 0.75
_DRAWS_FOR_LEVERAGE = 100


def likelihood_weights(model: Model) -> Floats:
    """The survey weights, apart from two things that rescaling the draws could not put right.

    Uneven weights make groups differ more by luck, which their SD would take for real. So where there are
    effects, all weights are divided by the design effect. And a cell with one outcome throughout is held only
    by its prior, so it counts for its effective size, or heavy weights would push it to 0% or 100%.
    """
    weights, heads, design = model.response.weights, model.heads, model.design
    if any(part.effects_shape for part in design.parts):
        if model.rows.persons and model.rows.persons.column in design.groupings:
            heads = replace(heads, persons=None)
        values = model.response.counts @ model.outcome.numbers
        errors = values - np.average(values, weights=weights)
        effects = heads.design_effects(
            weights, weights * errors, weights * errors**2, np.zeros(len(weights), int)
        )
        weights = weights / effects[0]
    terms = {tuple(design.variables_of(column)) for column in design.columns if column.product}
    for names in sorted(term for term in terms if all(model.levels_of(name) for name in term)):
        cells = number_rows((model.data[name] for name in names), len(weights))[0]
        sizes, squares = (np.bincount(cells, weights**power) + 1e-300 for power in (1, 2))
        ends = (np.bincount(cells, weights * (1 - model.response.counts[:, end])) == 0 for end in (0, -1))
        weights = weights * np.where(np.logical_or(*ends), sizes / squares, 1)[cells]
    return weights


def rescaled(model: Model, parameters: Parameters, run: Run) -> Run:
    """What all rows share gets the sandwich's own covariance, and the effects of groups follow it.

    What is left of each effect is then scaled by its own entry of the sandwich.
    """
    rows, weights = _Rows(model, parameters, run), likelihood_weights(model)
    weighted, plain = rows.curvature(weights), rows.curvature(np.sign(weights))
    (precision, follows), (plain_precision, _) = rows.without_groups(weighted), rows.without_groups(plain)
    root = inverse_root(precision)
    common_scores, group_scores = rows.scores_by_person(weights)
    scores = (common_scores + group_scores @ follows) @ root
    prior = rows.prior + follows.T @ (rows.group_prior @ follows)
    # In the coordinates of root, the draws have unit covariance.
    floor = _power(root.T @ plain_precision @ root, -0.5)
    to_floor = np.linalg.inv(floor)
    sandwich = to_floor @ (scores.T @ scores + root.T @ prior @ root) @ to_floor
    stretch = _power(floor @ _power(sandwich, 1, least=1) @ floor, 0.5)

    before = rows.common_draws - rows.common_draws.mean(axis=0)
    after = np.linalg.solve(root, before.T).T @ stretch @ root.T
    free, count = run.free.copy(), int(rows.moving.sum())
    free[:, rows.moving] += (after - before)[:, :count]
    if run.effects is None:
        return run._replace(free=free)
    effects, wiggles = run.effects.copy(), before.shape[1] - count
    effects[:wiggles] += (after - before)[:, count:].T
    own, level = weighted[2].diagonal(), plain[2].diagonal()
    spread = (group_scores**2).sum(axis=0) + rows.group_prior.diagonal()
    factors = np.sqrt(np.maximum(spread / own, own / level))[:, None]
    for span in slices(len(factors), 2000):
        block = effects[wiggles:][span]
        left = block - block.mean(axis=1, keepdims=True) - follows[span] @ before.T
        block += (factors[span] - 1) * left + follows[span] @ (after - before).T
    return run._replace(free=free, effects=effects)


def _power(matrix: Floats, power: float, least: float = 1e-12) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, least) ** power) @ vectors.T


class _Rows:
    """Each row's scores at the posterior mean. What is common is the ``moving`` parameters, then wiggles."""

    def __init__(self, model: Model, parameters: Parameters, run: Run) -> None:
        self.model, self.moving = model, ~parameters.is_spread
        predictors, plain = model.predictors, len(model.design.unpenalised)
        self.matrix = model.centring(parameters.priors).centre(predictors.matrix.copy())
        self.members = sparse.hstack(
            [sparse.csr_array((len(predictors), 0)), *map(membership_matrix, predictors.groups)], format="csr"
        )
        wiggles, centre = len(self.matrix) - plain, run.free.mean(axis=0)
        effects = np.empty((0, len(run.free))) if run.effects is None else run.effects
        self.common_draws = np.hstack([run.free[:, self.moving], effects[:wiggles].T])
        self.jacobian = parameters.jacobian(centre)[:, self.moving]
        point = parameters.constrain(run.free)
        self.cuts = point.common[:, plain:].mean(axis=0)

        def eta(rows: slice, common: Floats, own: Floats) -> Floats:
            slopes = np.vstack([common[:, :plain].T, own[:wiggles]])
            offset = 0 if predictors.offset is None else predictors.offset[rows, None]
            return self.matrix[:, rows].T @ slopes + self.members[rows] @ own[wiggles:] + offset

        self.eta = eta(slice(None), point.common.mean(axis=0)[None], effects.mean(axis=1, keepdims=True))
        some = slice(None, None, max(len(run.free) // _DRAWS_FOR_LEVERAGE, 1))
        few = point.common[some], np.ascontiguousarray(effects[:, some])
        self.variance = np.concatenate(
            [eta(rows, *few).var(axis=1) for rows in slices(len(predictors), 4096)]
        )

        precisions: list[Any] = []
        varying = (part for part in model.design.parts if part.effects_shape)
        for part, scale in zip(varying, point.scales, strict=True):
            assert part.effects_shape is not None
            roots = scale.reshape(len(scale), part.effects_shape[0], -1)
            inverse = np.linalg.inv(np.einsum("sij,skj->ik", roots, roots) / len(roots))
            precisions.append(sparse.kron(inverse, sparse.eye_array(part.effects_shape[1])))
        among = sparse.csr_array(sparse.block_diag([sparse.csr_array((0, 0)), *precisions]))
        own = parameters.curvature(centre, np.zeros((point.common.shape[1],) * 2)).diagonal()[self.moving]
        self.prior = np.diag(np.concatenate([own, among.diagonal()[:wiggles]]))
        self.group_prior = among[wiggles:, wiggles:]

    def _each_category(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each row's chance of it, and its score there for the linear predictor and for what is common."""
        family, size = self.model.family, self.model.response.counts.shape[1]
        plain, cuts = len(self.model.design.unpenalised), np.tile(self.cuts, (len(self.eta), 1))
        for category in range(size):
            # Rows stand as points here, so that the thresholds' score is not summed over them.
            coded = family.coded(np.array([category]), size)
            by_eta, by_cut = family.score(self.eta, cuts, coded, None)
            by_slope = self.matrix.T * by_eta
            common = np.hstack(
                [np.hstack([by_slope[:, :plain], by_cut]) @ self.jacobian, by_slope[:, plain:]]
            )
            yield np.exp(-family.surprise(self.eta, cuts, coded))[:, 0], by_eta[:, 0], common

    def curvature(self, weights: Floats) -> tuple[Floats, Floats, Any]:
        """With the prior's: for what is common, between the effects of groups and that, and among effects."""
        common, cross = self.prior.copy(), np.zeros((self.members.shape[1], len(self.prior)))
        each = np.zeros(len(weights))
        for chance, by_eta, by_common in self._each_category():
            scaled = by_common * (weights * chance)[:, None]
            common += by_common.T @ scaled
            cross += self.members.T @ (scaled * by_eta[:, None])
            each += weights * chance * by_eta**2
        return common, cross, self.members.T @ (self.members * each[:, None]) + self.group_prior

    @staticmethod
    def without_groups(curvature: tuple[Floats, Floats, Any]) -> tuple[Floats, Floats]:
        """The precision of what is common, and how far each effect moves with it."""
        common, cross, groups = curvature
        follows = -splu(sparse.csc_array(groups), "MMD_AT_PLUS_A").solve(cross) if len(cross) else cross
        return common + cross.T @ follows, follows

    def scores_by_person(self, weights: Floats) -> tuple[Floats, Any]:
        """For what is common and for the effects. A residual is raised by as much as the fit shrank it."""
        response, persons = self.model.response, self.model.heads.persons
        information = self.model.family.information(self.eta.T, self.cuts[None])[0]
        leverage = np.minimum(weights * information * self.variance, _MOST_LEVERAGE)
        weights = weights / np.sqrt(1 - leverage)
        common, by_row = np.zeros((len(weights), len(self.prior))), np.zeros(len(weights))
        for seen, (_, by_eta, by_common) in zip(response.counts.T, self._each_category(), strict=True):
            common += by_common * (weights * seen)[:, None]
            by_row += by_eta * weights * seen
        rows = np.arange(len(weights))
        owners = sparse.csr_array((np.ones(len(rows)), (rows if persons is None else persons, rows)))
        return owners @ common, owners @ (self.members * by_row[:, None])
