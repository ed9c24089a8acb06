"""Find where a function is not smooth, down to neighbouring floats."""

from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array, Domain

CELLS = 2**15
_ORDER = 4  # of the differences, which at so fine a step are only rounding where all is smooth
_ROUNDING = 1e3 * EPSILON
_MOST_SUSPECTS, _ZOOM_CELLS, _MOST_ZOOMS = 256, 64, 40
_POLE_STEP, _LEAST_POLE_STEP, _LEAST_POLE_RISE = 2.0**10, 8.0, 1e-4

ArrayFunction = Callable[[Array], Array]


def evenly(low: Array, high: Array, cells: int) -> Array:
    """A row of points for each interval, with exact ends."""
    low, high, share = low[:, None], high[:, None], np.linspace(0.0, 1.0, cells + 1)
    return np.where(share < 1, np.minimum(low + (high - low) * share, high), high)


def survey(function: ArrayFunction, domain: Domain) -> tuple[Array, Array]:
    """A sorted grid that is finer about each rough place, and those that stay rough to the end."""
    low, high = domain
    x = evenly(np.array([low]), np.array([high]), CELLS)[0]
    about_zero = np.array([0.0, *np.nextafter(0.0, [-1.0, 1.0])] if low < 0 < high else [])
    function(about_zero[:1])  # so that a fault at 0 is named exactly
    roughness = _roughness(function(x)[None])[0]
    padded = np.pad(roughness, 1)
    peaks = np.flatnonzero((roughness > padded[:-2]) & (roughness >= padded[2:]))
    peaks = peaks[np.argsort(-roughness[peaks])[:_MOST_SUSPECTS]]
    windows = x[_stencils(peaks, CELLS)]
    found, suspects = [x, about_zero], [np.empty(0)]
    for _ in range(_MOST_ZOOMS):
        if not windows.size:
            break
        points = evenly(windows[:, 0], windows[:, 1], _ZOOM_CELLS)
        values = function(points.ravel()).reshape(points.shape)
        roughness = _roughness(values)
        is_rough = roughness.any(axis=1)
        is_finest = np.ptp(windows, axis=1) <= _ZOOM_CELLS * np.spacing(np.abs(windows).min(axis=1))
        largest = np.take_along_axis(points, np.abs(values).argmax(axis=1)[:, None], axis=1)
        found += [points[is_rough, ::4].ravel(), points[is_rough & is_finest].ravel()]
        suspects.append(largest[is_rough & is_finest, 0])
        windows = np.take_along_axis(points, _stencils(roughness.argmax(axis=1), _ZOOM_CELLS), 1)
        windows = windows[is_rough & ~is_finest]
    return np.unique(np.concatenate(found)), np.concatenate(suspects)


def _roughness(values: Array) -> Array:
    """The sizes of each row's differences, as shares of its largest value; 0 for rounding."""
    largest = np.abs(values).max(axis=1, keepdims=True)
    sizes = np.abs(np.diff(values / np.where(largest, largest, 1.0), _ORDER))
    return np.where(sizes > _ROUNDING, sizes, 0.0)


def _stencils(differences: np.ndarray, cells: int) -> np.ndarray:
    """The ends of the points behind each difference, with one to spare on each side."""
    return np.asarray((differences[:, None] + [-1, _ORDER + 1]).clip(0, cells))


def find_pole(function: ArrayFunction, domain: Domain, suspects: Array) -> float | None:
    """The first suspect towards which the function grows without bound, though no float hits it.

    Over distances that shrink by a fixed factor, the rises shrink too at a cusp or a jump. They
    stay level at a logarithm's pole, and grow at any other.
    """
    low, high = domain
    for x in np.unique(suspects).tolist():
        nearest = 4 * float(np.spacing(abs(x)))
        step = min(_POLE_STEP, ((high / CELLS - low / CELLS) / nearest) ** 0.5)
        for side in (-1.0, 1.0):
            points = x + side * nearest * step ** np.arange(3.0)
            if step < _LEAST_POLE_STEP or not low <= points[-1] <= high:
                continue
            near, middle, far = np.abs(function(points)).tolist()
            if near - middle > 0.9 * (middle - far) > 0 and near - middle > _LEAST_POLE_RISE * near:
                return float(x)
    return None
