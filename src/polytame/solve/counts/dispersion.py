"""How far counts scatter about a curve, beside what their family allows."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain
from polytame.noise.working import Predictor
from polytame.rows.chunk import Chunk, blocks
from polytame.rows.rows import Rows, added
from polytame.solve.counts.families import CountFamily
from polytame.special import chi_squared_tail

HETEROGENEITY_LEVEL = 0.05  # Finney's
_SPARSE = 0.5  # the variance of a count, below which its row counts only in proportion


class Heterogeneity(NamedTuple):
    """Pearson's chi-squared, over the rows that can show overdispersion."""

    value: float
    freedom: float

    @property
    def p_value(self) -> float | None:
        return chi_squared_tail(self.value, self.freedom) if self.freedom >= 1 else None

    @property
    def is_significant(self) -> bool:
        if not 1 <= self.freedom < self.value - math.sqrt(2 * self.freedom):  # which is quicker
            return False
        return chi_squared_tail(self.value, self.freedom) < HETEROGENEITY_LEVEL

    @property
    def dispersion(self) -> float:
        """The counts' variance over their family's: 1 unless the rows show more."""
        return self.value / self.freedom if self.is_significant else 1.0


@dataclass(frozen=True)
class CountFacts:
    """What a fit to counts found. `skewness` is filled in when it is first needed."""

    heterogeneity: Heterogeneity
    is_separated: bool = False
    leap: Domain | None = None
    skewness: Array | None = None
    is_settled: bool = True

    @property
    def freedom(self) -> float:
        """Of the estimate of the dispersion."""
        return self.heterogeneity.freedom if self.heterogeneity.is_significant else math.inf


def heterogeneity_of(
    family: CountFamily, rows: Rows, predictor: Predictor, parameters: float
) -> Heterogeneity:
    """Sparse rows count for less, as their residuals are nearly always 0 and now and then huge."""
    squares, shares, able = rows.reduce(functools.partial(_pearson, family, predictor), added)
    return Heterogeneity(float(squares), max(float(shares - parameters * able / rows.count), 0.0))


def _pearson(family: CountFamily, predictor: Predictor, chunk: Chunk) -> Array:
    sums = np.zeros(3)
    for block in blocks(chunk) if chunk.y.size > 2**15 else [chunk]:
        mean, sizes = family.link.mean(predictor(block.x)), block.weights
        variances = sizes * family.variance(mean)
        is_able = family.can_be_overdispersed(sizes) & (variances > 0)
        shares, errors = np.minimum(variances / _SPARSE, 1.0) * is_able, sizes * (block.y - mean)
        sums += (errors * shares / variances).dot(errors), shares.sum(), np.count_nonzero(is_able)
    return sums


def deviances_of(family: CountFamily, rows: Rows, predictor: Predictor) -> tuple[float, float]:
    """The curve's deviance, and that of a constant."""
    events, sizes = rows.reduce(_totals, added)
    overall = family.link.mean(family.link.predictor(np.array(events / sizes + 1e-300)))
    own, null = rows.reduce(functools.partial(_deviances, family, predictor, overall), added)
    return max(float(own), 0.0), max(float(null), 0.0)


def _totals(chunk: Chunk) -> Array:
    return np.array([chunk.weights.dot(chunk.y), chunk.weights.sum()])


def _deviances(family: CountFamily, predictor: Predictor, overall: Array, chunk: Chunk) -> Array:
    means = np.empty((2, chunk.y.size))
    means[0], means[1] = family.link.mean(predictor(chunk.x)), overall
    return np.asarray(family.deviances(chunk.y, means).dot(chunk.weights))
