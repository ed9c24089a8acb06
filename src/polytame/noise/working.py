"""A curve's working rows: those whose least-squares fit is a Newton step under some noise."""

import functools
from collections.abc import Callable

import numpy as np

from polytame.arrays import Array, frozen
from polytame.noise.likelihood import Noise
from polytame.rows.chunk import Chunk, by_blocks
from polytame.rows.curve import CurveRows, Scaling, in_standard_units

Predictor = Callable[[Array], Array]  # of x, in standard units


def working_rows(rows: CurveRows, noise: Noise, predictor: Predictor) -> CurveRows:
    """They are worked out in each pass, a chunk at a time, so they take no memory."""
    return rows.changed(functools.partial(_working, noise, predictor, rows.scaling))


def _working(noise: Noise, predictor: Predictor, scaling: Scaling, chunk: Chunk) -> Chunk:
    def responses_and_weights(block: Chunk) -> Array:
        x, y, weights = in_standard_units(block, scaling)
        fitted, working = predictor(x), np.empty((2, y.size))
        _, score, information = noise.expanded(y, fitted, weights)
        np.divide(fitted + score / np.maximum(information, 5e-324), scaling[0], working[0])
        np.divide(information, scaling[2], working[1])
        return working

    y, weights = frozen(by_blocks(responses_and_weights, chunk))
    return Chunk(chunk.columns, y, weights)
