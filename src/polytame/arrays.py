"""The array type that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Domain = tuple[float, float]

WIDTH = 32  # of `Lanes`. Four AVX-512 registers are enough work to hide a multiply-add's latency
EPSILON = float(np.finfo(np.float64).eps)


def frozen(values: Any) -> Array:
    """A read-only, contiguous float64 view, copied only where it must be.

    Numba compiles anew for each layout and for read-only data, so kernels are given just this one.
    """
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.setflags(write=False)
    return view


def running_median(values: Array, window: int) -> Array:
    """The first and last windows serve the rows near the ends."""
    window = min(window, values.size - 1 + values.size % 2)
    shape, values = (values.size - window + 1, window), frozen(values)
    # `sliding_window_view` would take longer than sorting a few hundred windows.
    windows = np.ndarray(shape, float, values, strides=2 * values.strides)
    inner = np.sort(windows)[:, window // 2]
    ends = window // 2, window - 1 - window // 2
    return np.concatenate([inner[:1].repeat(ends[0]), inner, inner[-1:].repeat(ends[1])])
