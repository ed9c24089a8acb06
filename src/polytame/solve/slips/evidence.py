"""The evidence of a few neighbouring rows for a smooth function, with or without a sharp feature.

The prior is a free plane plus a Gaussian process, on a grid of its reach and strength. The noise's
size is integrated out. A feature is a rank-one update, so hundreds cost little more than one.
"""

import math
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array

_REACHES = np.array([0.5, 1.0, 2.0, 5.0])  # in half-widths of the neighbourhood
_STRENGTHS = np.exp(np.arange(-3.0, 30.0, 1.5))  # the process's variance over the noise's
_LOG_PRIOR = np.tile(-0.1 * np.log(_STRENGTHS), _REACHES.size)[:, None]
_FINEST = 1e-12  # of a sum of squares: what is left of it below this is rounding


class Explanations(NamedTuple):
    """A row for each prior, and a column for each feature. `squares` are the misfits."""

    log_evidence: Array
    squares: Array
    amplitudes: Array
    informations: Array  # the noise's variance over that of an amplitude


class Neighbourhood:
    """Rows at `points`, which have a column for each input, with the roots of their weights."""

    def __init__(self, points: Array, roots: Array) -> None:
        spans = np.ptp(points, axis=0)
        points = 2 * (points - points[0])[:, spans > 0] / spans[spans > 0]
        plane = np.column_stack([roots, roots[:, None] * points])
        axes, factor = np.linalg.qr(plane, "complete")
        contrasts = axes[:, plane.shape[1] :] * roots[:, None]
        distances = np.square(points[:, None] - points).sum(axis=2)
        kernels = contrasts.T @ np.expm1(-distances / (2 * _REACHES**2)[:, None, None]) @ contrasts
        variances, vectors = np.linalg.eigh(kernels)
        variances = np.maximum(variances, 0.0) / (variances[:, -1:] + 1e-300)
        self._axes = (contrasts @ vectors).transpose(0, 2, 1)
        self._precisions = 1 / (1 + _STRENGTHS[:, None] * variances[:, None])
        self._log_weights = _LOG_PRIOR + np.log(self._precisions).sum(axis=2).reshape(-1, 1) / 2
        self.freedom, self._roots, self._pivots = contrasts.shape[1], roots, factor.diagonal()

    def log_evidence(self, y: Array, feature: Array) -> float:
        """With the constants that let it be compared with the evidence of other rows."""
        volume = np.log(self._roots).sum() - np.log(np.abs(self._pivots)).sum()
        constant = math.lgamma(self.freedom / 2) - self.freedom / 2 * math.log(math.pi)
        return float(log_total(self.explained(y, feature).log_evidence) + volume + constant)

    def products(self, first: Array, second: Array) -> Array:
        """Of columns, in the metric of each prior's inverse covariance."""
        products = self._precisions @ ((self._axes @ first) * (self._axes @ second))
        return np.asarray(products.reshape(-1, products.shape[2]))

    def explained(self, y: Array, features: Array, left_out: Array | None = None) -> Explanations:
        """Each feature is about as large as it is given, or absent if that is 0.

        `left_out` is the indicator of a row whose y is not to be used.
        """
        pairs = (y, y), (y, features), (features, features)
        squares, scores, informations = (self.products(*pair) for pair in pairs)
        least, log_weights, freedom = _FINEST * squares, self._log_weights, self.freedom
        if left_out is not None:
            own, of_y, of_features = (self.products(left_out, v) for v in (left_out, y, features))
            squares, scores = squares - of_y**2 / own, scores - of_y * of_features / own
            informations = np.maximum(informations - of_features**2 / own, 0.0)
            log_weights, freedom = log_weights - np.log(own) / 2, freedom - 1
        least = least + 1e-200
        ridges = (np.maximum(squares - scores**2 / (informations + 1e-200), 0.0) + least) / freedom
        amplitudes = scores / (informations + ridges)
        squares = np.maximum(squares - scores * amplitudes, 0.0) + least
        occam = np.log1p(informations / ridges)
        log_evidence = log_weights - (freedom * np.log(squares) + occam) / 2
        return Explanations(log_evidence, squares, amplitudes, informations + ridges)


def log_total(logs: Array) -> float:
    """Of the sum of the numbers with these logarithms."""
    top = logs.max()
    return float(top + math.log(np.exp(logs - top).sum()))
