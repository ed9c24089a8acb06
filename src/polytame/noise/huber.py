"""Huber's loss: squares for residuals up to 1.345 robust SDs, and absolute values beyond."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.noise.likelihood import Expansion

THRESHOLD = 1.345  # 95% as efficient as least squares on normal noise
EFFICIENCY = 0.95
NORMAL_MAD = 0.6744897501960817


@dataclass(frozen=True)
class Huber:
    """`scale` is the noise's SD at weight 1.

    Discounting an outlier's weight converges from anywhere, but its weighted square stays large,
    and a flexible fit would bend to it. If it `winsorises`, the outlier is pulled in at its full
    weight instead, which has the same fixed point and no such fault.
    """

    scale: float
    winsorises: bool

    def limits(self, weights: Array) -> Array:
        """The residual at which each row starts to count for less."""
        return np.asarray(THRESHOLD * self.scale / np.sqrt(weights + 5e-324))

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        residuals, limits = y - predictor, self.limits(weights)
        clipped = np.minimum(np.maximum(residuals, -limits), limits)
        score, information = weights * clipped, weights
        if not self.winsorises:
            information = weights / np.maximum(np.abs(residuals) / limits, 1.0)
        return Expansion(score * (2 * residuals - clipped), score, information)
