"""Rows that are heaped on a floor or a cap of y, such as the zeros among counts.

Their ties leave the loss no smooth curvature, so they are strewn past the limit. That moves no
quantile within it: each quantile of y is that of the strewn rows, clipped.
"""

import functools

import numpy as np

from polytame.models.additive.column import extends
from polytame.models.additive.intervals.laws import Support
from polytame.models.additive.intervals.sample import sample_of
from polytame.models.additive.newton import Fitter
from polytame.models.additive.sketch import bits_of
from polytame.polynomial.claims import UNBOUNDED
from polytame.rows.chunk import Chunk
from polytame.rows.copies import row_hashes
from polytame.rows.rows import ChangedRows, Rows

Bounds = tuple[float, float]

_DEPTH = 3.0  # in SDs of the noise


def bounds_of(fitter: Fitter) -> Bounds:
    """A polynomial, or a convex or concave effect, would not be one if it were clipped."""
    if any(map(extends, fitter.columns)):
        return UNBOUNDED
    sample = sample_of(fitter.table.chunks)
    return Support.of(fitter.family, sample.y, sample.weights).bounds


def strewn(rows: Rows, bounds: Bounds, noise_variance: float) -> Rows:
    return ChangedRows(rows, functools.partial(_strewn, bounds, _DEPTH * noise_variance**0.5))


def _strewn(bounds: Bounds, depth: float, chunk: Chunk) -> Chunk:
    """By each row's hash, so that neither the order of the rows nor their repeats matter."""
    cache = {} if chunk.cache is None else chunk.cache
    if "outwards" not in cache:
        sides = np.subtract(chunk.y >= bounds[1], chunk.y <= bounds[0], dtype=float)
        cache["outwards"] = sides * (row_hashes(bits_of, chunk) / 2.0**64)
    return chunk._replace(y=chunk.y + depth * cache["outwards"])
