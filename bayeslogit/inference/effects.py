"""Group effects as a function of standard normal noise: centred for big groups, non-centred for small.

Near the fit, a group's log likelihood is ``pull * u - curvature * u**2 / 2``. Write ``u = scale * e``,
where ``e`` is standard normal in the prior. Then ``e`` is nearly normal with precision
``t = 1 + scale**2 * curvature``, and the samplers move ``v`` in ``e = scale * pull / t + v / sqrt(t)``.
This is only a change of variables, so a poor curvature or pull costs speed and never accuracy.

Points run along the first axis of every argument and result.
"""

from typing import Any

import numpy as np

from bayeslogit.arrays import Floats


class ScalarEffects:
    """One effect for each group. ``fade`` is `Fading`'s factor, or None."""

    def __init__(
        self, curvature: Floats, scale: Floats, pull: Floats, noise: Floats, fade: Any = None
    ) -> None:
        self.curvature, self.scale, self.noise, self.fade = curvature[0, 0], scale, noise, fade
        self.felt = felt = scale if fade is None else scale * fade
        self.shrink = 1 / np.sqrt(1 + felt * felt * self.curvature)
        self.shrunk_pull = pull * self.shrink
        self.shift = felt * self.shrunk_pull
        self.standard = (self.shift + noise) * self.shrink
        self.values = scale * self.standard

    def log_density(self) -> Floats:
        """The log prior of the effects, with the Jacobian of the change of variables."""
        return np.log(self.shrink).sum(axis=1) - 0.5 * np.vecdot(self.standard, self.standard)

    def gradients(self, by_value: Floats) -> tuple[Floats, Floats, Floats]:
        """From the likelihood's gradient, the whole gradient for the scale, the pull and the noise."""
        by_noise = (self.scale * by_value - self.standard) * self.shrink
        scaled = self.felt * self.shrink
        by_precision = (1 + by_noise * (self.noise + 2 * self.shift)) * scaled * self.shrink
        by_scale = np.vecdot(by_value, self.standard)
        if self.fade is None:
            by_scale += np.vecdot(self.shrunk_pull, by_noise) - by_precision @ self.curvature
        else:
            by_felt = self.shrunk_pull * by_noise - by_precision * self.curvature
            by_scale += np.vecdot(by_felt, self.fade)
            self.by_fade = by_felt * self.scale
        return by_scale[:, None], by_noise * scaled, by_noise


class CorrelatedEffects:
    """Several effects for each group: the same, with ``scale`` a root of their covariance.

    Inside, arrays are effects (by effects) by points by groups, so that each step runs over all groups.
    """

    def __init__(self, curvature: Floats, scale: Floats, pull: Floats, noise: Floats) -> None:
        self.width = width = len(curvature)
        self.scale = scale.transpose(1, 2, 0)[..., None]
        self.pull, self.noise = self._split(pull), self._split(noise)
        self.curved = _product(curvature[:, :, None], self.scale)
        precision = _product(self.scale.swapaxes(0, 1), self.curved)
        for index in range(width):
            precision[index, index] += 1
        self.shrink = _inverse_root(precision)
        self.shift = _apply(self.shrink, _apply(self.scale.swapaxes(0, 1), self.pull))
        self.standard = _apply(self.shrink.swapaxes(0, 1), self.shift + self.noise)
        self.values = self._join(_apply(self.scale, self.standard))

    def log_density(self) -> Floats:
        """The log prior of the effects, with the Jacobian of the change of variables."""
        return (np.log(np.einsum("iibg->ibg", self.shrink)) - 0.5 * self.standard**2).sum(axis=(0, 2))

    def gradients(self, by_value: Floats) -> tuple[Floats, Floats, Floats]:
        """From the likelihood's gradient, the whole gradient for the scale, the pull and the noise."""
        by_value = self._split(by_value)
        by_noise = _apply(self.shrink, _apply(self.scale.swapaxes(0, 1), by_value) - self.standard)
        by_scaled_pull = _apply(self.shrink.swapaxes(0, 1), by_noise)
        # Minus the gradient for the precision, before the inverse root goes on each side.
        inner = by_noise[:, None] * self.shift
        for row in range(self.width):
            inner[row, :row] += self.noise[row] * by_noise[:row]
            inner[row, row] += 0.5 * (1 + self.noise[row] * by_noise[row])
        by_precision = _product(
            _product(self.shrink.swapaxes(0, 1), inner + inner.swapaxes(0, 1)), self.shrink
        )
        by_scale = (
            np.vecdot(by_value[:, None], self.standard)
            + np.vecdot(self.pull[:, None], by_scaled_pull)
            - np.vecdot(self.curved[:, :, None], by_precision).sum(axis=1)
        )
        return (
            by_scale.transpose(2, 0, 1),
            self._join(_apply(self.scale, by_scaled_pull)),
            self._join(by_noise),
        )

    def _split(self, flat: Floats) -> Floats:
        return flat.reshape(len(flat), self.width, -1).swapaxes(0, 1)

    def _join(self, split: Floats) -> Floats:
        return split.swapaxes(0, 1).reshape(split.shape[1], -1)


def _apply(matrix: Floats, vector: Floats) -> Floats:
    return np.einsum("ij...,j...->i...", matrix, vector)


def _product(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij...,jk...->ik...", left, right)


def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of each lower Cholesky factor. LAPACK would be called once for every small matrix."""
    inverse = np.zeros(matrix.shape)
    inverse[0, 0] = 1 / np.sqrt(matrix[0, 0])
    for row in range(1, len(matrix)):
        known = inverse[:row, :row]
        below: Any = _apply(known, matrix[row, :row])
        inverse[row, row] = diagonal = 1 / np.sqrt(matrix[row, row] - (below * below).sum(axis=0))
        inverse[row, :row] = -diagonal * _apply(known.swapaxes(0, 1), below)
    return inverse
