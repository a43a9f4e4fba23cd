"""Whether every set of terms in four factors and two numbers spans what patsy's does, with no spare column.

python -m benchmarks.spans

Terms that multiply different numbers are coded apart. So it tries all 65,536 sets of factor terms, with and
without an intercept, up to renaming the factors: alone, and times one number and two.
"""

import itertools
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import patsy

import bayeslogit as bl
from bayeslogit.model.building import build_model

FACTORS = [set(names) for size in range(5) for names in itertools.combinations("fghk", size)]
DATA = bl.expand_grid(copy=range(5), f=list("abc"), g=list("ab"), h=list("abc"), k=list("ab"))
DATA[["x", "z"]] = np.random.default_rng(0).normal(size=(len(DATA), 2))


def agrees(terms, intercept):
    """Whether our design has full rank and patsy's span."""
    right = " + ".join([str(int(intercept)), *terms])
    ours = build_model(f"y ~ {right}", DATA, "bernoulli", with_outcome=False).predictors.matrix.T
    theirs = np.asarray(patsy.dmatrix(right, DATA))
    return {*map(np.linalg.matrix_rank, (ours, theirs, np.hstack([ours, theirs])))} == {ours.shape[1]}


def distinct_sets():
    """One of each set of subsets of the factors, whatever they are called."""
    renamings = [
        [FACTORS.index({order["fghk".index(name)] for name in names}) for names in FACTORS]
        for order in itertools.permutations("fghk")
    ]
    chosen = np.arange(1, 2**16)[:, None] >> np.arange(16) & 1
    for code in np.unique((chosen @ 2 ** np.transpose(renamings)).min(axis=1)):
        yield [sorted(names) for place, names in enumerate(FACTORS) if code >> place & 1]


def in_each_family(subsets):
    """Alone, and then beside the same terms times ``x`` and times ``x:z``."""
    alone = [":".join(names) for names in subsets if names]
    crossed = [":".join([*names, numbers]) for numbers in ("x", "x:z") for names in subsets]
    return agrees(alone, [] in subsets) and agrees(crossed, True)


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(in_each_family, distinct_sets(), chunksize=20))
    print(f"{sum(found):,} of {len(found):,} sets of terms agree with patsy.")
