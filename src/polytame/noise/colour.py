"""Noise that was filtered, interpolated or held, which is as smooth from row to row as a curve.

It shows only from afar. The variance of a long mean settles, as in the method of batch means, at
the same length all along x, and the rows scatter about their trend as normal noise does. A rough
curve never settles, and peaks, chirps and switching levels are far from normal.
"""

from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, running_median
from polytame.noise.autoregression import COLOURED, are_white
from polytame.noise.huber import NORMAL_MAD
from polytame.noise.waves import strongest_wave

_FEWEST_BATCHES = 100
_TREND_BLOCKS, _STRETCHES = 24, 4
_RESTLESS, _CALM_SHARE = 3.0, 0.85  # a ratio of variances, and the least share that is kept
_SWING = -0.4  # a correlation
_SPIKE_WINDOW = 7
_CLIP = 3.0  # standard deviations
_SETTLED = 3.0  # a ratio of variances
_UNLIKE = 5.0  # standard errors
# Of the range of the middle 90% to that of the middle half, which is 2.44 if normal and 1.4 for a
# wave; and of its longer side to its shorter.
_NORMAL_TAILS, _SKEWED = (2.1, 2.9), 1.3


class Colour(NamedTuple):
    """Batches of `reach` rows have means that are nearly independent.

    `errors` run along x, with the SD that independent rows would need to give such means.
    `y` has a running median in place of each lone spike.
    """

    reach: int
    errors: Array
    y: Array


def colour_of(y: Array, may_be_autoregression: bool = True) -> Colour | None:
    """Of rows in order of x. None if the noise is white, a first-order autoregression, or curve."""
    longest = y.size // _FEWEST_BATCHES
    if longest < 4 or _batch_variance(y, longest) <= COLOURED * _batch_variance(y, 1):
        return None
    trend = _block_medians(y)
    limit = _CLIP * np.sqrt(_variance(y - trend))
    medians = running_median(y, _SPIKE_WINDOW)
    despiked = np.where(np.abs(y - medians) > limit, medians, y)
    residuals = np.clip(despiked - trend, -limit, limit)
    y, calm = trend + residuals, _in_calm_stretches(residuals)
    if not _is_normal(calm, y.size):
        return None
    reach = _settled_length(y)
    if reach is None or (may_be_autoregression and _is_autoregression(y, residuals, reach)):
        return None
    if not _is_stationary(calm, reach) or _swings(calm, reach):
        return None
    if not _is_normal(np.convolve(calm, np.ones(reach), "valid"), y.size / reach):
        return None
    if strongest_wave(np.arange(float(y.size)), residuals, np.ones(y.size)) is not None:
        return None
    return Colour(reach, _contrasts(y, 2 * reach)[::reach], despiked)


def _is_autoregression(y: Array, residuals: Array, reach: int) -> bool:
    """Whether the innovations have one batch variance at every length, as white noise does."""
    correlation = 1 - _variance(np.diff(residuals)) / _variance(residuals) / 2
    innovations = y[1:] - correlation * y[:-1]
    return are_white(_batch_variance(innovations, 2**k) for k in range(reach.bit_length() + 1))


def _settled_length(y: Array) -> int | None:
    """The shortest batch whose variance is near that of batches four times as long."""
    lengths = [1 << k for k in range((y.size // _FEWEST_BATCHES).bit_length() + 2)]
    variances = np.array([_batch_variance(y, length) for length in lengths])
    for index, length in enumerate(lengths[:-2]):
        near = variances[index : index + 3]
        if near[0] > _SETTLED * variances[0] and near.max() < _SETTLED * near.min():
            return length
    return None


def _is_stationary(y: Array, reach: int) -> bool:
    """Whether the rows are about as smooth, beside their size, in every stretch."""
    longest = min(4 * reach, max(y.size // _FEWEST_BATCHES, reach))
    lengths = [2**k for k in range(max(reach.bit_length() - 4, 0), longest.bit_length())]
    parts = np.array_split(y, _STRETCHES)
    squares = np.array([[np.square(_contrasts(p, k)).mean() for p in parts] for k in lengths])
    shares = squares / (squares[lengths.index(reach)] + 1e-300)
    errors = np.sqrt(2 * _STRETCHES * np.maximum(lengths, reach) / y.size)  # of their logarithms
    return bool((np.ptp(np.log(shares + 1e-300), axis=1) < _UNLIKE * errors + 0.5).all())


def _swings(residuals: Array, reach: int) -> bool:
    """Whether any stretch is as anticorrelated as part of a chirp is."""
    parts = np.array_split(residuals, _STRETCHES)
    return any(part[reach:] @ part[:-reach] < _SWING * (part @ part) for part in parts)


def _is_normal(values: Array, count: float) -> bool:
    """By their quantiles. So many of them are independent."""
    low, first, middle, third, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    shorter, longer = sorted([middle - low, high - middle])
    slack = 1 + 2 / np.sqrt(count)
    least, most = np.multiply(_NORMAL_TAILS, third - first)
    return bool(least / slack < high - low < most * slack and longer < _SKEWED * slack * shorter)


def _contrasts(y: Array, length: int) -> Array:
    """Third differences of the sums of adjacent batches. White noise gives them its own SD."""
    contrasts = np.cumsum(np.append(0.0, y - y[y.size // 2]))
    for _ in range(4):
        contrasts = contrasts[length:] - contrasts[:-length]
    return np.asarray(contrasts / np.sqrt(20 * length))


def _batch_variance(y: Array, length: int) -> float:
    return _variance(_contrasts(y, length))


def _variance(errors: Array) -> float:
    return float(np.median(np.abs(errors)) / NORMAL_MAD) ** 2


def _in_calm_stretches(residuals: Array) -> Array:
    """Without the few stretches where the trend is far off, as it is beside a jump."""
    length = residuals.size // (2 * _TREND_BLOCKS)
    stretches = residuals[: residuals.size // length * length].reshape(-1, length)
    squares = np.square(stretches).mean(axis=1)
    limit = max(_RESTLESS * np.median(squares), np.quantile(squares, _CALM_SHARE))
    return np.ravel(stretches[squares <= limit])


def _block_medians(y: Array) -> Array:
    """Joined by lines, which go on past the middles of the end blocks."""
    length = y.size // _TREND_BLOCKS
    starts = np.rint(np.linspace(0, y.size - length, _TREND_BLOCKS)).astype(np.intp)
    medians = np.median(y[starts[:, None] + np.arange(length)], axis=1)
    places = starts + (length - 1) / 2
    places, medians = (np.pad(each, 1, "reflect", reflect_type="odd") for each in (places, medians))
    return np.asarray(np.interp(np.arange(y.size), places, medians))
