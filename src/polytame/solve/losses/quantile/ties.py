"""Readings that tie, such as counts, scores and rounded values, spread over the step around them.

Their own quantile is a staircase, to which a fit would stick. That of the spread readings is the
quantile of grouped data, which moves smoothly and rounds to the staircase.
"""

import math

import numpy as np

from polytame.arrays import Array
from polytame.noise.quantiles import is_heap

Limits = tuple[float, float]

_GOLDEN = (math.sqrt(5) - 1) / 2
_LOGISTIC_SCALE = math.sqrt(3) / math.pi  # at an SD of 1
_WIDEST_STEP = 2.0  # times the wider of the gaps beside it
_ROUNDING = 1e-9  # of the range of y
_FARTHEST = 3.0  # SDs of the noise. A gap that noise never crosses is the curve's own.


def untied(y: Array, noise: float) -> Array:
    """y is in order of x. Each value's rows reach up to halfway to the next value on each side.

    None passes the least or the greatest value, so those stay heaped.
    """
    if np.diff(np.sort(y)).all() or not np.ptp(y):
        return y
    order = np.argsort(y, kind="stable")
    values, starts, counts = np.unique(y[order], return_index=True, return_counts=True)
    gaps = np.diff(values)
    if gaps.size > 1:
        beside = np.pad(gaps, 1)
        gaps = np.minimum(gaps, _WIDEST_STEP * np.maximum(beside[:-2], beside[2:]))
    reaches = np.pad(np.minimum(gaps / 2, _FARTHEST * noise), 1)

    places = np.arange(y.size) - np.repeat(starts + (counts - 1) / 2, counts)
    shares = 2 * _evenly(places) - 1
    # From an end, no more rows move in than the next value has: the rest are censored, not rounded.
    for end, inwards in ((0, 1), (-1, -1)):
        own = slice(starts[end], starts[end] + counts[end])
        stretch = max(counts[end] / (2 * counts[end + inwards]), 1.0)
        shares[own] = inwards + stretch * (shares[own] - inwards)
    spread = y.copy()
    spread[order] += shares * reaches[np.repeat(np.arange(values.size), counts) + (shares > 0)]
    return spread


def limits_of(y: Array, noise: float) -> Limits:
    """The floor and the cap that censor the readings. Without noise, a heap is the curve's own."""
    is_noisy = noise > _ROUNDING * np.ptp(y) > 0
    floor, cap = (is_noisy and is_heap(y == end, np.ones(y.size)) for end in (y.min(), y.max()))
    return y.min() if floor else -math.inf, y.max() if cap else math.inf


def uncensored(y: Array, limits: Limits, means: Array, sds: Array) -> Array:
    """The rows on a limit are drawn from beyond it, as logistic noise about these means would be.

    That moves no quantile within the limits.
    """
    y = y.copy()
    for side, limit in zip((-1, 1), limits, strict=True):
        (heap,) = np.nonzero(y == limit)
        scales, shares = _LOGISTIC_SCALE * sds[heap], _evenly(np.arange(heap.size))
        past = side * (means[heap] - limit) / scales
        y[heap] += side * scales * np.logaddexp(0, np.logaddexp(0, past) + np.log(1 / shares - 1))
    return y


def _evenly(places: np.ndarray) -> Array:
    """The golden ratio's sequence, any run of which is spread evenly between 0 and 1."""
    return np.asarray((0.5 + places * _GOLDEN) % 1)
