"""Score tests of whether a fit's residuals follow a pattern.

The part of a pattern that the model's own columns, smooths and group effects could absorb is taken out first.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayeslogit.arrays import Floats
from bayeslogit.families.family import rank_noise
from bayeslogit.fitting.fit import Fit, once_per_fit
from bayeslogit.fitting.pooling import first_version
from bayeslogit.inference.likelihood import membership_matrix
from bayeslogit.inference.newton import inverse_root
from bayeslogit.predictions.prediction import Prediction, Request

_DRAWS = 400
_MOST_CELLS = 10_000_000
# A direction that the model absorbs all but this share of is left untested.
_ABSORBED = 0.002


class Pattern(NamedTuple):
    """``basis`` is columns by rows: dense, or sparse with each row in one column.

    With ``differences``, only how the columns differ from each other is tested.
    """

    basis: Any
    differences: bool = False


class Score(NamedTuple):
    """A chi-squared statistic and its degrees of freedom."""

    statistic: float
    freedom: int


class Residuals:
    """Each row's posterior mean ``chances``, its rank residual ``values``, their ``variance``, its leverage.

    For a yes/no outcome the rank residual is the successes seen less those expected. With survey weights,
    ``design_effects`` says how many times ``variance`` each row's noise really is.
    """

    def __init__(self, fit: Fit) -> None:
        model, people = fit.model, fit.model.people
        draws = np.clip(_MOST_CELLS // len(people), _DRAWS // 10, _DRAWS)
        prediction = Request(fit, ndraws=min(int(draws), len(fit.draws))).on()
        family, cuts = model.family, prediction.request.cuts

        def moments(rows: slice) -> Floats:
            above = family.exceeding(eta := prediction.eta(rows), cuts)
            noise = rank_noise(above)
            return np.column_stack(
                [eta.mean(axis=1), eta.var(axis=1), noise.mean(axis=2).sum(axis=0), *above.mean(axis=2)]
            )

        eta, uncertainty, noise, *above = prediction.stacked(moments).T.copy()
        at_least, over = np.array([np.ones(len(eta)), *above]).T, np.array([*above, np.zeros(len(eta))]).T
        self.chances, self.variance = at_least - over, people * noise
        self.values = (model.response.tallies * (1 - at_least - over)).sum(axis=1)
        # The model's score for a coefficient is its column times this, times the residual.
        slope = family.rank_slope(eta[:, None], cuts.mean(axis=0, keepdims=True))[:, 0]
        self._weights, self._scores = self.variance * slope**2, self.values * slope
        self.leverage = self._weights * uncertainty
        self.design_effects = None
        if model.formula.is_survey:
            # Each row's weight, times whatever more the residuals show: weights may follow the outcome.
            weights, together = (
                model.response.weights,
                model.heads.squares(self.values, np.zeros(len(eta), int)),
            )
            self.design_effects = weights * float(together[0] / (weights @ self.variance))

        columns, wiggles = np.split(
            model.centring().centre(model.predictors.matrix.copy()), [len(model.design.unpenalised)]
        )
        self._effects = None
        if model.design.groups or len(wiggles):
            self._effects = _Effects(prediction, wiggles, self._weights)
            self._scores = self._scores - self._effects.pull(self._scores)
        weighted = (columns * self._weights).T
        if self._effects:
            weighted = weighted - self._effects.absorbed(weighted)
        root = inverse_root(columns @ weighted, floor=1e-11)
        self._overlaps = np.ascontiguousarray(weighted @ root)
        self._scores = self._scores - self._overlaps @ (columns @ self._scores @ root)

    def test(self, pattern: Pattern) -> Score | None:
        """None if the model already absorbs the whole pattern."""
        basis = pattern.basis
        full = _crossed(basis, self._weights)
        overlap = basis @ self._overlaps
        left = full - overlap @ overlap.T - (self._effects.overlap(basis) if self._effects else 0)
        contrasts = np.eye(len(full))
        if pattern.differences:
            contrasts = (contrasts - np.diag(full) / max(np.trace(full), 1e-300))[:, 1:]
        root = contrasts @ inverse_root(contrasts.T @ full @ contrasts, floor=1e-9)
        shares, directions = np.linalg.eigh(root.T @ left @ root)
        if not (free := shares > _ABSORBED).any():
            return None
        axes = root @ directions[:, free]
        scores = basis @ self._scores @ axes / np.sqrt(shares[free])
        if self.design_effects is not None:
            noise = axes.T @ _crossed(basis, self._weights * self.design_effects) @ axes
            scores = scores @ inverse_root(noise)
        return Score(float(scores @ scores), int(free.sum()))


def _crossed(basis: Any, weights: Floats) -> Floats:
    return np.diag(basis**2 @ weights) if isinstance(basis, sparse.csc_array) else (basis * weights) @ basis.T


class _Effects:
    """What the wiggles of smooths and the effects of groups absorb, at their posterior mean covariance."""

    def __init__(self, prediction: Prediction, wiggles: Floats, weights: Floats) -> None:
        model, draws = prediction.model, prediction.request.fit.draws
        design, terms = model.design, model.predictors.groups
        self.members = sparse.hstack(
            [sparse.csr_array(wiggles.T), *map(membership_matrix, terms)], format="csr"
        )
        self.weighted = sparse.csr_array(self.members * weights[:, None])
        priors: list[Any] = [
            sparse.eye_array(len(part.penalised)) / np.mean(draws.values[name] ** 2)
            for part in design.parts
            if part.penalised
            for name in part.scales
        ]
        for rows, term in zip(terms, design.groups, strict=True):
            sds, correlations = term.spreads(draws)
            covariance = np.einsum("si,sij,sj->ij", sds, correlations, sds) / len(sds)
            priors.append(sparse.kron(np.linalg.inv(covariance), sparse.eye_array(rows.size)))
        prior = sparse.block_diag(priors, format="csc")
        effects = [prediction.request.slopes[len(design.unpenalised) :], *prediction.effects]
        self.prior_pull = prior @ np.concatenate([own.mean(axis=-1, dtype=float).ravel() for own in effects])
        precision = sparse.csc_array(self.members.T @ self.weighted + prior)
        self.solve = splu(precision, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve

    def pull(self, scores: Floats) -> Floats:
        """How much of each row's score one more Newton step for the effects would take."""
        return self.weighted @ self.solve(self.members.T @ scores - self.prior_pull)

    def absorbed(self, weighted: Floats) -> Floats:
        return self.weighted @ self.solve(self.members.T @ weighted)

    def overlap(self, basis: Any) -> Floats:
        sums = basis @ self.weighted
        sums = sums.toarray() if isinstance(sums, sparse.csr_array | sparse.csc_array) else sums
        return sums @ self.solve(sums.T)


@once_per_fit
def residuals_of(fit: Fit) -> Residuals:
    """Computed once for a fit."""
    return Residuals(first_version(fit))
