"""With few groups, the intercept is known only as well as their mean is, so its spread grows with their SD.

One more change of variables takes that funnel out.
"""

from typing import NamedTuple

import numpy as np

from bayeslogit.arrays import Floats


class Swelling(NamedTuple):
    """The intercept, which comes first, has its distance from ``anchor`` multiplied by a width.

    That is the root of ``rest`` plus ``shares`` of the squares of the scalars at ``sds``.
    """

    sds: list[int]
    shares: Floats
    rest: float
    anchor: float

    def apply(self, free: Floats, scalars: Floats) -> Floats:
        """Change ``free`` in place, and give the width, which is also the Jacobian."""
        width = np.sqrt(self.rest + np.square(scalars[:, self.sds]) @ self.shares)
        free[:, 0] = self.anchor + (free[:, 0] - self.anchor) * width
        return width

    def pull_back(self, scalars: Floats, width: Floats, gradient: Floats) -> Floats:
        """Turn the intercept's gradient, in place, into that from before the change. Gives the SDs' part."""
        by_square = (gradient[:, 0] * (scalars[:, 0] - self.anchor) + 1) / width**2
        gradient[:, 0] *= width
        return scalars[:, self.sds] * self.shares * by_square[:, None]
