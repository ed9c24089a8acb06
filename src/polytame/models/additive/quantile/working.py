"""The working rows of a smoothed pinball loss: their least-squares fit is a Fisher scoring step."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.spread import Predictions
from polytame.models.additive.sketch import Quantiles, Sketch, merge_sketches, sketch_columns
from polytame.noise.pinball import share_below
from polytame.rows.chunk import Chunk, by_blocks
from polytame.rows.rows import ChangedRows, Rows, added

RowValues = Callable[[Chunk], Array]

# The share of the rows within two widths of the fit is this, times its leverage to this power.
_NEAR_SHARE, _NARROWING, _MOST_NEAR = 1.5, 0.3, 0.7
_LEAST_WIDTH = 0.005  # of the noise about the mean; rows that tie would shrink it to nothing
_SCALE_RANGE = (1e-3, 1e3)
_LEFT_OUT_ROUNDS = 3


def distribution_of(values: RowValues, rows: Rows) -> Quantiles:
    (sketch,) = rows.reduce(functools.partial(_sketched, values), merge_sketches)
    assert isinstance(sketch, Quantiles)
    return sketch


def quantile_of(values: Array, masses: Array, q: float) -> float:
    """The least of the values with the share q at or below it."""
    order = np.argsort(values)
    below = np.cumsum(masses[order])
    return float(values[order[below.searchsorted(q * below[-1] * (1 - 1e-12))]])


class Kernel(NamedTuple):
    """The loss, smoothed over `width` about the error `centre`.

    Smoothing would move the quantile, so the loss is that of the `level` at which the scores add up
    to zero. `information` is its mean curvature.
    """

    centre: float
    width: float
    level: float
    information: float

    def influences(self, errors: Array) -> Array:
        """The residuals that would pull least squares as much."""
        return (self.level - share_below(errors - self.centre, self.width)) / self.information


@dataclass(frozen=True)
class QuantileNoise:
    """Errors whose quantile `q` is zero, and whose size is that which a model of the `mean` found.

    `unit` is the mean of 1/scale², so that working weights keep the rows' sum. The kernel is
    `narrowed` to this share of its usual width.
    """

    q: float
    mean: Effects
    unit: float = 1.0
    narrowed: float = 1.0

    @classmethod
    def on(cls, rows: Rows, q: float, mean: Effects) -> "QuantileNoise":
        noise = cls(q, mean)
        return replace(noise, unit=rows.reduce(noise._total_weight, added) / mean.rows)

    def weights(self, chunk: Chunk) -> Array:
        return chunk.weights / (self.unit * self._scales(chunk) ** 2)

    def kernel(self, rows: Rows, predictor: RowValues, leverage: float) -> Kernel:
        """Centred on the quantile of the errors as they would be had each row been left out."""
        sketch = distribution_of(functools.partial(self._errors, predictor), rows)
        errors, shares = sketch.values, sketch.masses / sketch.masses.sum()
        near, left_out = min(_NEAR_SHARE * leverage**_NARROWING, _MOST_NEAR), errors
        least = _LEAST_WIDTH * math.sqrt(self.mean.dispersion)
        for _ in range(_LEFT_OUT_ROUNDS):
            centre = quantile_of(left_out, shares, self.q)
            distances = np.abs(left_out - centre)
            width = max(quantile_of(distances, shares, self.narrowed * near) / 2, least, 1e-150)
            own, new = (share_below(each - centre, width) for each in (errors, left_out))
            information = float(shares @ (new * (1 - new))) / width
            kernel = Kernel(centre, width, float(shares @ own), information)
            left_out = errors + leverage / (1 - leverage) * kernel.influences(errors)
        return kernel

    def working_rows(self, rows: Rows, predictor: RowValues, kernel: Kernel) -> Rows:
        return ChangedRows(rows, functools.partial(self._working, predictor, kernel))

    def differences(self, rows: Rows, predictor: RowValues, first: Kernel, second: Kernel) -> Rows:
        """Rows whose y is how much further the second kernel pulls than the first."""
        return ChangedRows(rows, functools.partial(self._difference, predictor, first, second))

    def _working(self, predictor: RowValues, kernel: Kernel, chunk: Chunk) -> Chunk:
        fitted, scales = predictor(chunk), self._scales(chunk)
        moves = kernel.centre + kernel.influences((chunk.y - fitted) / scales)
        return chunk._replace(y=fitted + scales * moves, weights=self.weights(chunk))

    def _difference(
        self, predictor: RowValues, first: Kernel, second: Kernel, chunk: Chunk
    ) -> Chunk:
        errors = self._errors(predictor, chunk)
        moves = second.influences(errors) - first.influences(errors)
        return chunk._replace(y=self._scales(chunk) * moves, weights=self.weights(chunk))

    def _errors(self, predictor: RowValues, chunk: Chunk) -> Array:
        return (chunk.y - predictor(chunk)) / self._scales(chunk)

    def _total_weight(self, chunk: Chunk) -> float:
        return float(self.weights(chunk).sum())

    def _scales(self, chunk: Chunk) -> Array:
        """The size of each row's noise, over the usual."""
        cache = {} if chunk.cache is None else chunk.cache
        if "scales" not in cache:
            cache["scales"] = by_blocks(self._block_scales, chunk).clip(*_SCALE_RANGE)
        return cache["scales"]

    def _block_scales(self, chunk: Chunk) -> Array:
        model, even = self.mean, np.ones(chunk.y.size)
        if model.spread is None:
            return even
        # Each row's own leverage would cost as much as a Gram matrix, so all get the mean.
        leverage = sum(term.freedom for term in model.terms) / model.rows
        predictor = model.function.predictor(*chunk.columns)
        rows = Predictions(chunk.columns, predictor, chunk.offset, leverage * even)
        return model.spread.scales(model.columns, rows, even)


def _sketched(values: RowValues, chunk: Chunk) -> list[Sketch]:
    return sketch_columns(("y",), chunk._replace(columns=[values(chunk)]))
