"""The shapes of an additive model, as constraints on its coefficients."""

import numpy as np

from polytame.arrays import Array
from polytame.functions.sections import sections_along
from polytame.functions.space import Space
from polytame.kernels.solvers.exchange import Region
from polytame.solve.constraints.region import region_of

_MARGIN = 1e-9  # of the effects' size, by which each shape holds, so that rounding cannot undo it


def shape_region(space: Space, near: Array, least_size: float) -> tuple[Region, float] | None:
    """The constraints, and the size of the effects that they act on, judged by the coefficients
    `near`."""
    maps = [
        series @ matrix
        for index, column in enumerate(space.inputs)
        if column.shapes
        for basis, matrix, claims in sections_along(space, index)
        for series in region_of(basis, claims, (), "exact", 1.0).maps
    ]
    if not maps:
        return None
    stacked = np.zeros((len(maps), max(map(len, maps)), space.size))
    for padded, series in zip(stacked, maps, strict=True):
        padded[: len(series)] = series
    size = float(np.abs(near[stacked.any(axis=(0, 1))]).sum()) + least_size
    levels, whole = np.full(len(maps), _MARGIN * size), np.tile((-1.0, 1.0), (len(maps), 1))
    return Region(np.zeros((0, space.size)), np.zeros(0), stacked, levels, whole), size
