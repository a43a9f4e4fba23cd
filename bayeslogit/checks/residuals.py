"""Score tests of whether a fit's residuals follow a pattern.

The part of a pattern that the model's own columns and group effects could absorb is taken out first.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayeslogit.arrays import Floats
from bayeslogit.draws.prediction import Request
from bayeslogit.fitting.fit import Fit
from bayeslogit.inference.likelihood import membership_matrix
from bayeslogit.inference.newton import inverse_root
from bayeslogit.model.centring import Centring

_DRAWS = 400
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
    """Each row's posterior mean ``chance``, its residual ``values``, their ``variance``, and its leverage."""

    def __init__(self, fit: Fit) -> None:
        model, people = fit.model, fit.model.response.people
        prediction = Request(fit, ndraws=min(_DRAWS, len(fit.draws))).on()

        def moments(rows: slice) -> Floats:
            chance = model.link.probability(eta := prediction.eta(rows))
            noise = (chance * (1 - chance)).mean(axis=1)
            return np.column_stack([eta.mean(axis=1), eta.var(axis=1), chance.mean(axis=1), noise])

        eta, uncertainty, self.chance, noise = prediction.stacked(moments).T.copy()
        self.variance, self.values = people * noise, model.response.events - people * self.chance
        # The model's score for a coefficient is its column times this, times the residual.
        slope = model.link.score(eta, 1.0) - model.link.score(eta, -1.0)
        self._weights, self._scores = self.variance * slope**2, self.values * slope
        self.leverage = self._weights * uncertainty

        columns = Centring(model.targets).centre(model.predictors.matrix.copy())
        self._groups = None
        if model.design.groups:
            self._groups = _Groups(fit, prediction.effects, self._weights)
            self._scores = self._scores - self._groups.pull(self._scores)
        weighted = (columns * self._weights).T
        if self._groups:
            weighted = weighted - self._groups.absorbed(weighted)
        root = inverse_root(columns @ weighted, floor=1e-11)
        self._overlaps = np.ascontiguousarray(weighted @ root)
        self._scores = self._scores - self._overlaps @ (columns @ self._scores @ root)

    def test(self, pattern: Pattern) -> Score | None:
        """None if the model already absorbs the whole pattern."""
        basis = pattern.basis
        if sparse.issparse(basis):
            full = np.diag(np.bincount(basis.indices, basis.data**2 * self._weights, basis.shape[0]))
        else:
            full = (basis * self._weights) @ basis.T
        overlap = basis @ self._overlaps
        left = full - overlap @ overlap.T - (self._groups.overlap(basis) if self._groups else 0)
        contrasts = np.eye(len(full))
        if pattern.differences:
            contrasts = (contrasts - np.diag(full) / max(np.trace(full), 1e-300))[:, 1:]
        root = contrasts @ inverse_root(contrasts.T @ full @ contrasts, floor=1e-9)
        shares, directions = np.linalg.eigh(root.T @ left @ root)
        if not (free := shares > _ABSORBED).any():
            return None
        scores = basis @ self._scores @ root @ directions[:, free]
        return Score(float((scores**2 / shares[free]).sum()), int(free.sum()))


class _Groups:
    """What group effects absorb, with their covariance held at its posterior mean."""

    def __init__(self, fit: Fit, effects: list[Floats], weights: Floats) -> None:
        terms = fit.model.predictors.groups
        self.members = sparse.hstack(list(map(membership_matrix, terms)), format="csr")
        self.weighted = sparse.csr_array(self.members * weights[:, None])
        priors = []
        for rows, (sds, correlations) in zip(terms, fit.draws.spreads(), strict=True):
            covariance = np.einsum("si,sij,sj->ij", sds, correlations, sds) / len(sds)
            priors.append(sparse.kron(np.linalg.inv(covariance), sparse.eye_array(rows.size)))
        prior = sparse.block_diag(priors, format="csc")
        self.prior_pull = prior @ np.concatenate([term.mean(axis=2, dtype=float).ravel() for term in effects])
        precision = sparse.csc_array(self.members.T @ self.weighted + prior)
        self.solve = splu(precision, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve

    def pull(self, scores: Floats) -> Floats:
        """How much of each row's score one more Newton step for the effects would take."""
        return self.weighted @ self.solve(self.members.T @ scores - self.prior_pull)

    def absorbed(self, weighted: Floats) -> Floats:
        return self.weighted @ self.solve(self.members.T @ weighted)

    def overlap(self, basis: Any) -> Floats:
        sums = basis @ self.weighted
        sums = sums.toarray() if sparse.issparse(sums) else sums
        return sums @ self.solve(sums.T)


def residuals_of(fit: Fit) -> Residuals:
    """Computed once for a fit."""
    return fit.remember("residuals", lambda: Residuals(fit))
