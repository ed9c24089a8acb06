"""A curve's working rows: those whose least-squares fit is a Newton step under some noise."""

import functools
from collections.abc import Callable

import numpy as np

from polytame.arrays import Array, frozen
from polytame.noise.likelihood import Noise
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows, Scaling, in_standard_units

Predictor = Callable[[Array], Array]  # of x, in standard units


def working_rows(rows: CurveRows, noise: Noise, predictor: Predictor) -> CurveRows:
    """They are worked out in each pass, a chunk at a time, so they take no memory."""
    return rows.changed(functools.partial(_working, noise, predictor, rows.scaling))


def _working(noise: Noise, predictor: Predictor, scaling: Scaling, chunk: Chunk) -> Chunk:
    x, y, weights = in_standard_units(chunk, scaling)
    fitted = predictor(x)
    _, score, information = noise.expanded(y, fitted, weights)
    response = fitted + score / np.maximum(information, 5e-324)
    return Chunk(chunk.columns, frozen(response / scaling[0]), frozen(information / scaling[2]))
