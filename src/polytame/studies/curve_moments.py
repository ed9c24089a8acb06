"""Running sums over fitted curves, from which bias, variance and their errors follow."""

import numpy as np

from polytame.arrays import Array

CURVES_KEPT = 100


class CurveMoments:
    """How the curves of several settings scatter, in memory that does not grow with the draws.

    A curve is a vector of coordinates on the orthonormal columns of `frame`, or of values on the
    grid if there is none. With d its distance from the first draw, which keeps the sums from
    cancelling, the Gram matrix of (1, d, ‖d‖²) holds all that is needed.
    """

    def __init__(self, frame: Array | None, truth: Array, settings: int) -> None:
        self._frame, self._truth = frame, truth
        size = len(truth) if frame is None else frame.shape[1]
        self._gram = np.zeros((settings, size + 2, size + 2))
        self._kept = np.empty((settings, 0, size))

    def add(self, curves: Array) -> None:
        """Take in coordinates, indexed by setting and draw."""
        if room := CURVES_KEPT - self._kept.shape[1]:
            self._kept = np.concatenate([self._kept, curves[:, :room]], axis=1)
        terms = np.ones((*curves.shape[:2], curves.shape[2] + 2))
        distances = np.subtract(curves, self._kept[:, :1], out=terms[..., 1:-1])
        terms[..., -1] = np.einsum("sdk,sdk->sd", distances, distances)
        self._gram += terms.swapaxes(1, 2) @ terms

    def measures(self) -> Array:
        """Columns of bias², variance and their sum, then of the standard error of each."""
        means, covariances = self._moments(slice(None))
        shift = means[:, :-1]
        biases = self._on_grid(self._kept[:, 0] + shift) - self._truth
        bias2 = np.square(biases).sum(axis=1)
        variance = np.einsum("skk->s", covariances[:, :-1, :-1])
        # The delta method: to first order, a draw moves each measure by a linear form in (d, ‖d‖²).
        slopes = 2 * (biases if self._frame is None else biases @ self._frame)
        on_bias = np.column_stack([slopes, np.zeros(len(shift))])
        on_variance = np.column_stack([-2 * shift, np.ones(len(shift))])
        forms = np.stack([on_bias, on_variance, on_bias + on_variance], axis=1)
        squares = (forms @ covariances * forms).sum(axis=2) / (self._gram[0, 0, 0] - 1)
        columns = [bias2, variance, bias2 + variance, np.sqrt(np.maximum(squares, 0))]
        return np.asarray(np.column_stack(columns) / len(self._truth))

    def along_x(self, setting: int) -> tuple[Array, Array, Array]:
        """On the grid: the first curves, the mean of all, and their variance."""
        means, covariances = self._moments([setting])
        kept, covariance = self._kept[setting], covariances[0, :-1, :-1]
        variance = self._on_grid(self._on_grid(covariance).T).diagonal()
        return self._on_grid(kept), self._on_grid(kept[0] + means[0, :-1]), np.maximum(variance, 0)

    def _moments(self, settings: slice | list[int]) -> tuple[Array, Array]:
        averages = self._gram[settings] / self._gram[0, 0, 0]
        means = averages[:, 0, 1:]
        return means, averages[:, 1:, 1:] - means[:, :, None] * means[:, None, :]

    def _on_grid(self, coordinates: Array) -> Array:
        return coordinates if self._frame is None else coordinates @ self._frame.T
