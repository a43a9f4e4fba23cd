"""Turning a quadratic approximation of the likelihood into one block for each part with effects."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from bayeslogit.arrays import Floats
from bayeslogit.inference.density import Block, Fading
from bayeslogit.inference.likelihood import Likelihood

_DENSE_CELLS = 40_000


def build_blocks(
    likelihood: Likelihood,
    weights: Floats,
    pulls: Floats,
    leverage: Floats,
    common: Floats,
    scales: Sequence[Floats],
) -> tuple[Block, ...]:
    """Blocks for a log likelihood of ``pulls * r - weights * r**2 / 2`` in each row's total effect ``r``.

    That form holds at ``common``. The largest term is conditioned on all others and then integrated out,
    and so on down, so that nested and crossed effects don't each try to explain the same thing.
    """
    groups = likelihood.varying
    terms, members, where = range(len(groups)), [g.members for g in groups], [g.where for g in groups]
    order = sorted(terms, key=lambda term: groups[term].size)
    weighted = [(g.members.T * weights).tocsr() if g.rows else g.members.T * weights for g in groups]
    cross = {(a, b): sparse.csr_array(weighted[a] @ members[b]) for a in terms for b in terms}
    # Column 0 is the pull where it was fitted, and the rest say how it moves with each common parameter.
    targets = [np.column_stack([members[a].T @ pulls, -(weighted[a] @ leverage.T)]) for a in terms]
    roots = [
        np.atleast_2d(scale) if group.rows else scale * np.eye(group.members.shape[1])
        for group, scale in zip(groups, scales, strict=True)
    ]
    priors = [np.linalg.inv(root @ root.T)[:, :, None] for root in roots]
    joint = (
        _joint_solution(cross, priors, targets, [group.size for group in groups]) if len(order) > 1 else None
    )

    blocks: list[Block] = []
    while order:
        term = order.pop()
        curvature = _diagonal_blocks(cross[term, term], groups[term].size)
        target = targets[term]
        if joint is not None:
            precision = curvature + priors[term]
            # Whatever the dropped off-diagonal entries did, the mean follows the joint solution.
            target = _as_sparse(precision) @ joint[where[term]]
            target += sum(cross[term, other] @ joint[where[other]] for other in order)
            inverse = _as_sparse(_inverted(precision))
            for a in order:
                for b in order:
                    cross[a, b] = cross[a, b] - cross[a, term] @ inverse @ cross[term, b]
        pulled, rotation = {other: -cross[term, other] for other in order}, None
        if not groups[term].rows:
            # The effects share one SD, so along the curvature's own axes they are as independent as groups.
            values, vectors = np.linalg.eigh(curvature[:, :, 0])
            curvature, rotation = np.maximum(values, 0)[None, None], np.ascontiguousarray(vectors.T)
            target = rotation @ target
            pulled = {other: sparse.csr_array(rotation @ matrix) for other, matrix in pulled.items()}
        couplings = tuple(
            (where[other], *_both_ways(matrix)) for other, matrix in pulled.items() if matrix.nnz
        )
        by_common = np.ascontiguousarray(target[:, 1:].T)
        fading = _fading(likelihood, [term, *(block.term for block in blocks)], scales)
        pull = target[:, 0] - common @ by_common
        blocks.append(Block(term, where[term], curvature, pull, by_common, couplings, fading, rotation))
    return tuple(blocks[::-1])


def _fading(likelihood: Likelihood, terms: list[int], scales: Sequence[Floats]) -> Fading | None:
    """For the first of ``terms``, the rest being integrated out. None where it wouldn't pay for itself."""
    groups = {t: rows for t in terms if (rows := likelihood.varying[t].rows) and rows.values is None}
    if not (own := groups.get(terms[0])):
        return None
    counts, shares = likelihood.counts, []
    for group in groups.values():
        alike = np.abs(np.bincount(group.codes, likelihood.extremes, group.size)) == np.bincount(
            group.codes, minlength=group.size
        )
        shares.append(
            np.bincount(own.codes, counts * alike[group.codes], own.size)
            / (np.bincount(own.codes, counts, own.size) + 1e-300)
        )
    if np.mean(shares, axis=1).max() < 0.3:
        return None
    noise = 0.7 / float(likelihood.family.curve.information(np.zeros(1))[0])
    at_fit = noise + np.array([scales[term][0] ** 2 for term in groups]) @ np.array(shares)
    return Fading(list(groups), np.array(shares), noise, at_fit)


def _joint_solution(
    cross: dict[Any, Any], priors: Sequence[Floats], targets: Sequence[Floats], sizes: list[int]
) -> Floats:
    terms = range(len(sizes))
    system = sparse.block_array([[cross[a, b] for b in terms] for a in terms], format="csr")
    system += sparse.block_diag([_as_sparse(np.repeat(priors[a], sizes[a], axis=2)) for a in terms])
    own = [_as_sparse(_inverted(_diagonal_blocks(cross[a, a], sizes[a]) + priors[a])) for a in terms]
    target = np.vstack(targets)
    lengths = np.linalg.norm(target, axis=0) + 1e-300

    def for_all_columns(matrix: Any) -> LinearOperator:
        return LinearOperator(
            (target.size,) * 2, lambda x: (matrix @ x.reshape(target.shape)).ravel(), dtype=float
        )

    guide = for_all_columns(sparse.block_diag(own, format="csr"))
    solution = cg(for_all_columns(system), (target / lengths).ravel(), rtol=1e-7, maxiter=500, M=guide)[0]
    return solution.reshape(target.shape) * lengths


def _diagonal_blocks(matrix: Any, size: int) -> Floats:
    """Effects by effects by groups, made positive semi-definite."""
    width = matrix.shape[0] // size
    if size == 1:
        return matrix.toarray()[:, :, None]
    if width == 1:
        return np.maximum(matrix.diagonal(), 0)[None, None]
    blocks = [
        [matrix.diagonal((b - a) * size)[min(a, b) * size :][:size] for b in range(width)]
        for a in range(width)
    ]
    values, vectors = np.linalg.eigh(np.transpose(blocks))
    return np.ascontiguousarray(np.einsum("gik,gk,gjk->ijg", vectors, np.maximum(values, 0), vectors))


def _inverted(blocks: Floats) -> Floats:
    return 1 / blocks if len(blocks) == 1 else np.linalg.inv(blocks.T).T


def _as_sparse(blocks: Floats) -> Any:
    width, _, size = blocks.shape
    a, b, group = np.indices(blocks.shape).reshape(3, -1)
    return sparse.csr_array((blocks.ravel(), (a * size + group, b * size + group)), (width * size,) * 2)


def _both_ways(matrix: Any) -> tuple[Any, Any]:
    if matrix.shape[0] * matrix.shape[1] <= max(_DENSE_CELLS, 3 * matrix.nnz):
        dense = matrix.toarray()
        return dense, dense.T
    return matrix.tocsr(), matrix.T.tocsr()
