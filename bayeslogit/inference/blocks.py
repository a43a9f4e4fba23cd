"""Turning a quadratic approximation of the likelihood into one block for each group term."""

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
    likelihood: Likelihood, weights: Floats, pulls: Floats, slopes: Floats, scales: Sequence[Floats]
) -> tuple[Block, ...]:
    """Blocks for a log likelihood of ``pulls * r - weights * r**2 / 2`` in each row's group effect ``r``.

    That form holds at ``slopes``. The largest term is conditioned on all others and then integrated out,
    and so on down, so that nested and crossed effects don't each try to explain the same thing.
    """
    terms = range(len(likelihood.groups))
    members, groups = likelihood.memberships, likelihood.groups
    order = sorted(terms, key=lambda term: groups[term].size)
    ends = np.cumsum([0, *(matrix.shape[1] for matrix in members)])
    where = [slice(ends[term], ends[term + 1]) for term in terms]
    weighted = [(matrix.T * weights).tocsr() for matrix in members]
    cross = {(a, b): weighted[a] @ members[b] for a in terms for b in terms}
    # Column 0 is the pull at the given slopes, and the rest say how it moves with each slope.
    targets = [np.column_stack([members[a].T @ pulls, -(weighted[a] @ likelihood.matrix.T)]) for a in terms]
    priors = [np.linalg.inv(np.atleast_2d(scale) @ np.atleast_2d(scale).T)[:, :, None] for scale in scales]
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
        couplings = tuple((where[other], *_both_ways(-cross[term, other])) for other in order)
        by_slope = np.ascontiguousarray(target[:, 1:].T)
        fading = _fading(likelihood, [term, *(block.term for block in blocks)], scales)
        blocks.append(
            Block(term, where[term], curvature, target[:, 0] - slopes @ by_slope, by_slope, couplings, fading)
        )
    return tuple(blocks[::-1])


def _fading(likelihood: Likelihood, terms: list[int], scales: Sequence[Floats]) -> Fading | None:
    """For the first of ``terms``, the rest being integrated out. None where it wouldn't pay for itself."""
    groups, counts = likelihood.groups, likelihood.counts
    if groups[terms[0]].values is not None:
        return None
    own, terms = groups[terms[0]], [term for term in terms if groups[term].values is None]
    shares = []
    for group in (groups[term] for term in terms):
        alike = np.abs(np.bincount(group.codes, likelihood.sign, group.size)) == np.bincount(
            group.codes, minlength=group.size
        )
        shares.append(
            np.bincount(own.codes, counts * alike[group.codes], own.size)
            / (np.bincount(own.codes, counts, own.size) + 1e-300)
        )
    if np.mean(shares, axis=1).max() < 0.3:
        return None
    noise = 0.7 / float(likelihood.link.information(np.zeros(1))[0])
    return Fading(
        terms,
        np.array(shares),
        noise,
        noise + np.array([scales[term][0] ** 2 for term in terms]) @ np.array(shares),
    )


def _joint_solution(
    cross: dict[Any, Any], priors: list[Floats], targets: list[Floats], sizes: list[int]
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
