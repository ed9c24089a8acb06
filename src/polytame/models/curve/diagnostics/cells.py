"""What the rows in each stretch of x say of the true curve there, with no form assumed for it."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from polytame.arrays import Array, Indices
from polytame.models.curve.checking import free_counts, free_curve
from polytame.models.curve.diagnostics.residuals import relative_sds, rounding_of
from polytame.models.curve.diagnostics.rows import copies_in
from polytame.models.curve.intervals import critical
from polytame.models.curve.state import Curve
from polytame.noise.learned import LearnedNoise
from polytame.rows.chunk import Chunk
from polytame.rows.curve import Sample
from polytame.solve.counts.dispersion import CountFacts
from polytame.solve.counts.families import CountFamily

_SPANNED = 2.0  # standard errors, to each side of a quantile
_FREEDOM_OF_SPANS = 20.0  # empirical: for the doubt in an error that is found so


class CellValues(NamedTuple):
    """Each cell's x, its value on the polynomial's scale, and that one's standard error."""

    x: Array
    y: Array
    errors: Array
    freedom: float


class CellEstimator(Protocol):
    @property
    def is_linear(self) -> bool:
        """Whether the values are means of the curve, so that even wide cells keep it convex."""

    def __call__(self, rows: Chunk, starts: Indices) -> CellValues:
        """The rows rise in x, and each cell begins at one of the `starts`."""


def estimator_for(curve: Curve, sample: Sample) -> tuple[CellEstimator, Indices] | None:
    """With the rows of the sample that are outliers, which it must not be given.

    The noise is a free curve's, since that of a curve held against its rows would hide the cause.
    """
    none = np.empty(0, np.intp)
    if family := curve.model.count_family:
        facts = free_counts(curve, sample)
        return None if facts is None else (_PooledCounts(family, facts), none)
    copies = copies_in(Chunk((sample.x,), sample.y, sample.weights))
    if curve.model.quantile is not None:
        return _SampleQuantiles(curve.model.quantile, curve.learned, copies), none
    free = free_curve(curve, sample)
    return None if free is None else (_WeightedMeans(free, copies), free.outliers)


@dataclass(frozen=True)
class _WeightedMeans:
    free: Curve
    copies: float
    is_linear = True

    def __call__(self, rows: Chunk, starts: Indices) -> CellValues:
        free = self.free
        weights = np.broadcast_to(relative_sds(free, rows) ** -2.0, rows.y.size)
        x, y, totals = _means(rows, weights, starts)
        noise = max(free.statistics.noise_sd or 0.0, rounding_of(free), np.finfo(float).tiny)
        errors = noise * np.sqrt(self.copies * _inflations(free.learned, rows.x, starts) / totals)
        return CellValues(x, y, errors, critical.freedom_of(free))


@dataclass(frozen=True)
class _PooledCounts:
    family: CountFamily
    facts: CountFacts
    is_linear = False

    def __call__(self, rows: Chunk, starts: Indices) -> CellValues:
        x, shares, sizes = _means(rows, rows.weights, starts)
        means = self.family.shrunk(shares, sizes)
        variances = self.facts.heterogeneity.dispersion / (sizes * self.family.variance(means))
        predictors = self.family.link.predictor(means)
        return CellValues(x, predictors, np.sqrt(variances), self.facts.freedom)


@dataclass(frozen=True)
class _SampleQuantiles:
    """The error comes from the order statistics about each, so a cell with few rows has none."""

    q: float
    learned: LearnedNoise | None
    copies: float
    is_linear = False

    def __call__(self, rows: Chunk, starts: Indices) -> CellValues:
        x, _, sizes = _means(rows, np.ones(rows.y.size), starts)
        variances = self.q * (1 - self.q) * _inflations(self.learned, rows.x, starts) / sizes
        reaches = _SPANNED * np.sqrt(self.copies * variances)
        y, errors = np.zeros(starts.size), np.full(starts.size, np.inf)
        resolution = np.diff(np.unique(rows.y)).min(initial=np.inf)
        for index, cell in enumerate(np.split(rows.y, starts[1:])):
            if reaches[index] < min(self.q, 1 - self.q):
                low, y[index], high = np.quantile(cell, self.q + reaches[index] * np.arange(-1, 2))
                errors[index] = max(max(high - y[index], y[index] - low) / _SPANNED, resolution)
        return CellValues(x, y, errors, _FREEDOM_OF_SPANS)


def _means(rows: Chunk, weights: Array, starts: Indices) -> tuple[Array, Array, Array]:
    """Of x and of y in each cell, and the sum of its weights."""
    totals = np.add.reduceat(weights, starts)
    x, y = (np.add.reduceat(weights * each, starts) / totals for each in (rows.x, rows.y))
    return x, y, totals


def _inflations(learned: LearnedNoise | None, x: Array, starts: Indices) -> Array:
    """The variance of each cell's mean, over that of independent rows."""
    if learned is None:
        return np.ones(starts.size)
    sizes, correlation = np.diff(starts, append=x.size), max(learned.correlation, 0.0)
    inflations = np.minimum((1 + correlation) / (1 - correlation), sizes)
    if learned.shared:
        replicates = sizes / np.add.reduceat(np.diff(x, prepend=-np.inf) > 0, starts, dtype=float)
        inflations *= 1 + learned.shared.share * (replicates - 1)
    return np.asarray(inflations)
