"""A solution's values at rows, and the sums of squares about them."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.rows.chunk import Chunk
from polytame.rows.curve import Scaling
from polytame.rows.rows import added
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.surface.solution import SurfaceSolution


@dataclass(frozen=True)
class Values:
    """Everything is in standard units, with no offset."""

    design: Design
    coefficients: Array
    scaling: Scaling

    @classmethod
    def of(cls, rows: SurfaceRows, solution: SurfaceSolution) -> "Values":
        return cls(rows.design(solution.orders), solution.coefficients, rows.scaling)

    def __call__(self, chunk: Chunk) -> Array:
        batches = self.design.batches(chunk.columns, chunk.y.size)
        return np.concatenate([batch.combined(self.coefficients[None])[0] for _, batch in batches])


def standard_weights(chunk: Chunk, scaling: Scaling) -> Array:
    return chunk.weights * scaling[2] if chunk.weights.size else np.ones(chunk.y.size)


def relative_variances(design: Design, spread: Array, columns: Any) -> Array:
    """Of the surface's values, in units of the noise's."""
    out = np.empty(len(columns[0]))
    with np.errstate(over="ignore", invalid="ignore"):
        for part, batch in design.batches(columns, out.size) if out.size else ():
            responses = spread.T @ batch.matrix()
            out[part] = np.einsum("ij,ij->j", responses, responses)
    return out


def with_sums(rows: SurfaceRows, solution: SurfaceSolution) -> SurfaceSolution:
    """With the residual and total sums of squares of these rows."""
    task = functools.partial(_sums, Values.of(rows, solution))
    weight, first, second, residual_sum = rows.chunks.reduce(task, added).tolist()
    total_sum = max(second - first**2 / weight, 0.0)
    return replace(solution, residual_sum=residual_sum, total_sum=total_sum, low_parts=None)


def _sums(values: Values, chunk: Chunk) -> Array:
    y, weights = chunk.y * values.scaling[0], standard_weights(chunk, values.scaling)
    varying, residuals = y - values.coefficients[0], y - values(chunk)
    return np.array([weights.sum(), *(np.array([varying, varying**2, residuals**2]) @ weights)])
