"""An array that xarray reads as it would one on disk."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from bayeslogit import limits
from bayeslogit.arrays import Floats
from bayeslogit.errors import BayesLogitError

_ROWS_IN_BLOCK = 256


def lazy(compute: Callable[[slice], Floats], shape: tuple[int, ...]) -> Any:
    """Chains by draws, and maybe by rows. ``compute`` gives a block of rows by all draws."""
    return indexing.LazilyIndexedArray(_Computed(compute, shape))


@dataclass(eq=False)
class _Computed(BackendArray):
    compute: Callable[[slice], Floats]
    shape: tuple[int, ...]
    dtype = np.dtype(float)

    def __getitem__(self, key: Any) -> Floats:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def __deepcopy__(self, _: object) -> _Computed:
        return self

    def _read(self, key: tuple[Any, ...]) -> Floats:
        """Blocks start at fixed rows, so a simulated value doesn't depend on what is read with it."""
        picked = [np.arange(size)[own] for size, own in zip(self.shape, key, strict=True)]
        chains, draws, rows = [*map(np.atleast_1d, picked), np.zeros(1, int)][:3]
        if (cells := math.prod(map(len, (chains, draws, rows)))) > limits.ARRAY_CELLS:
            raise BayesLogitError(
                f"That needs {cells / 2**27:.1f} GiB of draws by rows, which is past the limit. "
                f"bayeslogit's own "
                "loo(), pp_check() and calibration() work through the rows in turn."
            )
        result, blocks = np.empty((len(chains), len(draws), len(rows))), rows // _ROWS_IN_BLOCK
        for block in np.unique(blocks).tolist():
            start, mine = block * _ROWS_IN_BLOCK, np.flatnonzero(blocks == block)
            values = self.compute(slice(start, start + _ROWS_IN_BLOCK)).T.reshape(*self.shape[:2], -1)
            result[:, :, mine] = values[np.ix_(chains, draws, rows[mine] - start)]
        return result.reshape([own.size for own in picked if own.ndim])
