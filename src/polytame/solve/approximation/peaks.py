"""Where a polynomial's error is largest, over a whole interval."""

from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.polynomial.basis import Basis
from polytame.solve.approximation.target import Target

_MOST_PEAKS = 1024
_RIVAL = 0.9  # of the worst error on the grid. No lower peak could pass it between two points
_ZOOMS, _OFFSETS = 3, np.linspace(-1.0, 1.0, 33)


class Errors(NamedTuple):
    """At the points x, where the function is y: its weighted excess over a polynomial."""

    x: Array
    y: Array
    errors: Array

    @classmethod
    def of(cls, target: Target, basis: Basis, coefficients: Array, x: Array, y: Array) -> "Errors":
        return cls(x, y, (y - basis.evaluate(coefficients, x)) * target.weights(y))

    def at(self, places: np.ndarray) -> "Errors":
        return Errors(self.x[places], self.y[places], self.errors[places])


def peaks_of(
    target: Target, basis: Basis, coefficients: Array, grid: Errors, span: Domain, step: float
) -> Errors:
    """The error's peaks in order of x, each found between the points of the grid.

    `step` is the widest of the grid's. It is searched as well as the step to a peak's neighbours,
    since rounding makes false peaks where points crowd.
    """
    rounding = 4 * EPSILON * (1.0 if target.relative else float(np.abs(grid.y).max()))
    places = _grid_peaks(grid.errors, rounding, 2 * basis.size + 8)
    x, signs = grid.x[places], np.sign(grid.errors[places])[:, None]
    before, after = (grid.x.take(places + side, mode="clip") for side in (-1, 1))
    radii = np.column_stack([np.maximum(x - before, after - x), np.full(x.size, step)])
    rows = np.arange(x.size)
    centres = np.column_stack([x, x])
    for _ in range(_ZOOMS):
        points = (centres[..., None] + radii[..., None] * _OFFSETS).clip(*span)
        near = Errors.of(target, basis, coefficients, *target.sampled(points.ravel()))
        heights = near.errors.reshape(points.shape) * signs[..., None]
        centres = np.take_along_axis(points, heights.argmax(axis=2)[..., None], axis=2)[..., 0]
        radii = radii * (_OFFSETS[1] - _OFFSETS[0])
    highest = heights.reshape(x.size, -1).argmax(axis=1) + rows * points[0].size
    return near.at(highest[np.argsort(near.x[highest])])


def _grid_peaks(errors: Array, rounding: float, fewest: int) -> np.ndarray:
    """The highest of each run of one sign, and any other that might be the highest of all.

    Of those that stand out only by `rounding`, no more than the `fewest` highest are kept.
    """
    sizes, leaders = np.abs(errors), highest_of_runs(errors)
    leaders = leaders[np.argsort(-sizes[leaders])[:_MOST_PEAKS]]
    leaders = leaders[: max(fewest, int(np.count_nonzero(sizes[leaders] > rounding)))]
    rivals = np.flatnonzero(sizes >= _RIVAL * sizes.max())
    rises = sizes[rivals] - sizes.take([rivals - 1, rivals + 1], mode="clip")
    rivals = rivals[(rises.min(axis=0) >= 0) & (rises.max(axis=0) > rounding)]
    return np.union1d(leaders, rivals[np.argsort(-sizes[rivals])[:_MOST_PEAKS]])


def highest_of_runs(errors: Array) -> np.ndarray:
    """The place of the largest error in each run of one sign."""
    sizes, is_negative = np.abs(errors), errors < 0
    starts = np.flatnonzero(np.concatenate([[True], is_negative[1:] != is_negative[:-1]]))
    lengths = np.diff(starts, append=errors.size)
    places = np.flatnonzero(sizes == np.maximum.reduceat(sizes, starts).repeat(lengths))
    return np.asarray(places[places.searchsorted(starts)])
