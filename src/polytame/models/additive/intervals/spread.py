"""What a fit has learned of the size and the shape of its errors. It holds none of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.functions.inputs import Input
from polytame.functions.space import Block, Space, size_of
from polytame.inputs.tables import Values
from polytame.io.model_file.function import check_blocks
from polytame.io.model_file.schema import require
from polytame.models.additive.intervals.laws import Support
from polytame.noise.families import Family
from polytame.noise.learned import SCORES

PREDICTOR_DEGREE = 8
OWN_FEATURES = PREDICTOR_DEGREE + 2  # then the leverage and the log exposure


class Predictions(NamedTuple):
    """Checked rows, their `predictor` with its `offset` in it, and that predictor's variance."""

    columns: Sequence[Values]
    predictor: Array
    offset: Array
    variance: Array

    def taking(self, rows: slice) -> "Predictions":
        numbers = (self.predictor[rows], self.offset[rows], self.variance[rows])
        return Predictions([column[rows] for column in self.columns], *numbers)

    def noise_variance(self, family: Family, dispersion: float) -> Array:
        """The family's own, on the scale of the link."""
        precisions = family.precisions(np.ones(self.offset.size), self.offset)
        if family.has_log_link:
            precisions = precisions * family.link.mean(self.predictor) ** (2 - family.power)
        return np.asarray(max(dispersion, 1e-300) / precisions)


@dataclass(frozen=True, eq=False)
class ScaleFeatures:
    """The functions of a row in which the logarithm of the errors' size is linear.

    The predictor's rank runs evenly from 0 to 1 through `knots`. `blocks` are of single columns.
    The log exposure counts within `offsets`.
    """

    knots: Array
    blocks: tuple[Block, ...]
    offsets: tuple[float, float]

    def ranks(self, predictor: Array) -> Array:
        return np.asarray(np.interp(predictor, self.knots, np.linspace(0, 1, self.knots.size)))

    def matrix(self, columns: Sequence[Input], rows: Predictions, noise: Array) -> Array:
        """Rows by the constant, the functions of `blocks`, and the `OWN_FEATURES`."""
        orders = np.arange(1, PREDICTOR_DEGREE + 1)
        waves = np.cos(np.pi * self.ranks(rows.predictor)[:, None] * orders)
        leverages = rows.variance / (rows.variance + noise)
        offsets = rows.offset.clip(*self.offsets) - np.mean(self.offsets)
        functions = Design(columns, self.blocks).matrix(rows.columns)
        return np.column_stack([functions, waves, leverages, offsets])


@dataclass(frozen=True, eq=False)
class Spread:
    """The errors' SD is the family's own times exp(features·`coefficients`).

    A new y has a normal score in the family's law of that SD. `quantiles` are those of this score
    at the normal `SCORES`, with a row for each of some evenly spaced ranks of the predictor.
    """

    features: ScaleFeatures
    coefficients: Array
    quantiles: Array
    support: Support

    def scales(self, columns: Sequence[Input], rows: Predictions, noise: Array) -> Array:
        log_scales = np.einsum(
            "ij,j->i", self.features.matrix(columns, rows, noise), self.coefficients
        )
        return np.asarray(np.exp(log_scales.clip(-50, 50)))

    def quantiles_at(self, predictor: Array) -> Array:
        """Rows by `SCORES`."""
        places = self.features.ranks(predictor) * (len(self.quantiles) - 1)
        below = np.minimum(np.nan_to_num(places).astype(np.intp), len(self.quantiles) - 2)
        rises = np.diff(self.quantiles, axis=0)[below]
        return np.asarray(self.quantiles[below] + (places - below)[:, None] * rises)

    def check(self, columns: tuple[Input, ...]) -> None:
        """For one from a file."""
        check_blocks(Space(columns, self.features.blocks))
        knots, quantiles = self.features.knots, self.quantiles
        require(knots.ndim == 1 and (np.diff(knots) >= 0).all(), "knots")
        size = 1 + size_of(self.features.blocks) + OWN_FEATURES
        require(self.coefficients.shape == (size,), "coefficients")
        require(quantiles.shape[1:] == SCORES.shape and len(quantiles) > 1, "quantiles")
        require((np.diff(quantiles) >= 0).all(), "quantiles")
