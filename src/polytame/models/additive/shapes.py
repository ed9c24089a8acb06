"""The shapes of an additive model, as constraints on its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array, Indices
from polytame.errors import InputError, PolytameError
from polytame.functions.function import Function
from polytame.functions.inputs import Input
from polytame.functions.sections import ShapedSum
from polytame.functions.space import Block
from polytame.kernels.solvers.exchange import Region
from polytame.models.additive.column import POLYNOMIAL_SCALES
from polytame.solve.constraints.projection import nearest_move, proved
from polytame.solve.constraints.region import region_of
from polytame.solve.evidence.posterior import Posterior

_MARGIN = 1e-9  # of the effects' size, by which each shape holds, so that rounding cannot undo it
_MOST_AMONG_CLASSES = 3000  # coefficients under shapes, which are projected together


@dataclass(frozen=True)
class ShapeRegion:
    """Constraints on the coefficients of some `functions`, for each output in turn.

    `size` is that of the effects that they act on.
    """

    region: Region
    functions: Indices
    size: float

    def nearest(self, mean: Array, root: Array) -> tuple[Array, Array]:
        """The most probable values, outputs by `functions`, and the whitened move to them.

        `mean` holds all coefficients, but `root` has rows only for the constrained ones.
        """
        point, move = nearest_move(mean[:, self.functions].ravel(), root, self.region, self.size)
        return point.reshape(len(mean), -1), move

    def projected(self, posterior: Posterior) -> Array:
        """The most probable coefficients of a single output."""
        (values,), move = self.nearest(posterior.mean[None], posterior.root[self.functions])
        point = posterior.mean + posterior.root @ move
        point[self.functions] = values
        return np.asarray(point)

    def proved(self, function: Function) -> Array:
        """Its coefficients, nudged until they pass the proof."""

        def placed(point: Array) -> Array:
            coefficients = function.coefficients.copy()
            coefficients[:, self.functions] = point.reshape(len(coefficients), -1)
            return coefficients

        start = function.coefficients[:, self.functions].ravel()
        point = proved(
            start,
            self.region,
            self.size,
            np.eye(start.size),
            lambda point: replace(function, coefficients=placed(point)).certify(),
        )
        if point is None:
            raise PolytameError("The shapes could not be proved. Use fewer pairs, or a low degree.")
        return placed(point)


def shape_region(function: Function, least_size: float) -> ShapeRegion | None:
    """For a function whose coefficients are of about the right size."""
    maps = [
        (each.signs, series) for each in function.shaped_sums() for series in _series_maps(each)
    ]
    if not maps:
        return None
    functions = np.flatnonzero(np.any([series.any(axis=0) for _, series in maps], axis=0))
    near = function.coefficients[:, functions]
    stacked = np.zeros((len(maps), max(len(series) for _, series in maps), near.size))
    for padded, (signs, series) in zip(stacked, maps, strict=True):
        padded[: len(series)] = np.kron(signs, series[:, functions])
    size = float(np.abs(near).sum()) + least_size
    levels, whole = np.full(len(maps), _MARGIN * size), np.tile((-1.0, 1.0), (len(maps), 1))
    region = Region(np.zeros((0, near.size)), np.zeros(0), stacked, levels, whole)
    return ShapeRegion(region, functions, size)


def can_be_shaped(columns: Sequence[Input], blocks: Sequence[Block], outputs: int) -> bool:
    return outputs == 1 or outputs * _bound(columns, blocks) <= _MOST_AMONG_CLASSES


def refuse_too_many_shaped(columns: Sequence[Input], blocks: Sequence[Block], outputs: int) -> None:
    if not can_be_shaped(columns, blocks, outputs):
        raise InputError(
            f"The shapes bind {outputs * _bound(columns, blocks)} coefficients of all classes, but "
            f"the limit is {_MOST_AMONG_CLASSES}. Use fewer shapes, classes or pairs, or a low "
            "degree."
        )


def _bound(columns: Sequence[Input], blocks: Sequence[Block]) -> int:
    """The functions that hold a polynomial of a shaped column."""
    return sum(
        block.size
        for block in blocks
        if any(columns[k].shapes and scale in POLYNOMIAL_SCALES for k, scale in block.factors)
    )


def _series_maps(shaped: ShapedSum) -> Sequence[Array]:
    """From one output's coefficients to each Chebyshev series that must not be negative."""
    return [
        series @ matrix
        for basis, matrix, claims in shaped.sections
        for series in region_of(basis, claims, (), "exact", 1.0).maps
    ]
