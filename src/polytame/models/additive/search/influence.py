"""Bound the influence of single rows, so that no effect or pair is built for their sake.

Two kinds of row are noisier than their family says. A row far from what all the others predict is
discounted, the more readily the higher its leverage. So as rows grow, the tail of a skewed y keeps
its full weight. And where counts are overdispersed, the large ones get the negative binomial's
variance.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.sketch import bits_of
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.copies import row_hashes
from polytame.rows.rows import ChangedRows, added
from polytame.solve.evidence.posterior import sketched

# A left-out residual may be this many noise SDs, and below this leverage it may be more.
_FARTHEST, _HIGH_LEVERAGE = 4.0, 0.05
_LEAST_TRUST, _MOST_LEVERAGE = 0.01, 0.98
_DRAWS, _SKETCH_ERROR = 16, 3.0  # leverages are sketched, and worked out only where they may matter
_LOG_MEANS = np.linspace(-6, 6, 49)  # of the bins of counts, about the mean count
_OVERDISPERSIONS = np.r_[0.0, np.geomspace(0.02, 20, 13)]  # the added variance at the mean count
_LARGEST_SQUARE = 400.0  # of a standardised residual, in judging the variance
_CLEAR_LOG_ODDS = 4.0


@dataclass(frozen=True, eq=False)
class _FirstFit:
    """A fit by which rows are judged. `usual` is the mean of y."""

    design: Design
    family: Family
    coefficients: Array
    usual: float

    def relative_means(self, chunk: Chunk) -> Array:
        found = passes.predictors(self.design, self.coefficients, chunk)
        return self.family.link.mean(np.hstack([each[0] for _, _, each in found])) / self.usual


@dataclass(frozen=True, eq=False)
class _Trust:
    """A factor on each row's precision. Outliers have the rising `hashes`, and these `factors`."""

    hashes: np.ndarray
    factors: Array
    overdispersion: float
    pilot: _FirstFit

    def __call__(self, chunk: Chunk) -> Chunk:
        cache = {} if chunk.cache is None else chunk.cache
        if self not in cache:
            cache[self] = self._of(chunk)
        return chunk._replace(trust=cache[self])

    def _of(self, chunk: Chunk) -> Array:
        trust = np.ones(chunk.y.size)
        if self.overdispersion:
            trust /= _variance_ratios(self.overdispersion, self.pilot.relative_means(chunk))
        if self.hashes.size:
            hashes = row_hashes(bits_of, chunk)
            places = self.hashes.searchsorted(hashes).clip(max=self.hashes.size - 1)
            trust *= np.where(self.hashes[places] == hashes, self.factors[places], 1.0)
        return trust


class _Influences(NamedTuple):
    """`bins` has the weight and the squared residuals at each of the `_LOG_MEANS`.

    The other fields are of the rows that may be outliers. Their `excesses` are squared residuals
    over the largest allowed.
    """

    bins: Array
    hashes: np.ndarray
    excesses: Array
    relative_means: Array


def with_bounded_influence(fitter: Fitter, state: State) -> tuple[Fitter, State]:
    """The fitter of the same rows, each trusted as this fit of them suggests."""
    family, (posterior,) = fitter.family, state.posteriors
    design = Design(fitter.columns, state.blocks)
    pilot = _FirstFit(design, family, state.coefficients, fitter.mean_target)
    root = posterior.root / np.sqrt(posterior.noise_variance)
    scales = posterior.noise_variance, fitter.copies, float(fitter.event_shares[0])
    task = functools.partial(_influences, pilot, root, sketched(root, 1, _DRAWS), *scales)
    found = fitter.rows_at(state).reduce(task, _merged)
    # Absorbed levels take up overdispersion themselves, and their leverages are not known here.
    is_counted = family.power == 1 and not state.levels
    overdispersion = _overdispersion(found.bins) if is_counted else 0.0
    ratios = np.maximum(_variance_ratios(overdispersion, found.relative_means), 1.0)
    factors = np.maximum(ratios / found.excesses, _LEAST_TRUST)
    hashes, first = np.unique(found.hashes[factors < 1], return_index=True)
    if not (hashes.size or overdispersion):
        return fitter, state
    trust = _Trust(hashes, factors[factors < 1][first], overdispersion, pilot)
    table = fitter.table._replace(chunks=ChangedRows(fitter.table.chunks, trust))
    return replace(fitter, table=table, has_trust=True), state.for_other_weights()


def _variance_ratios(overdispersion: Array | float, relative_means: Array) -> Array:
    """The negative binomial's variance over Poisson's, scaled to a mean of 1."""
    return np.asarray((1 + overdispersion * relative_means) / (1 + overdispersion))


def _overdispersion(bins: Array) -> float:
    """By a normal pseudo-likelihood."""
    weights, squares = bins
    ratios = _variance_ratios(_OVERDISPERSIONS[:, None], np.exp(_LOG_MEANS))
    misfits = (squares / ratios).sum(axis=1)
    dispersions = misfits / weights.sum() + 1e-300
    log_odds = -0.5 * (misfits / dispersions + np.log(dispersions[:, None] * ratios) @ weights)
    log_odds[0] += _CLEAR_LOG_ODDS
    return float(_OVERDISPERSIONS[log_odds.argmax()])


def _influences(
    pilot: _FirstFit,
    root: Array,
    sketch: Array,
    dispersion: float,
    copies: float,
    event_share: float,
    chunk: Chunk,
) -> _Influences:
    """`root` is of the covariance over the dispersion."""
    family, bins, found = pilot.family, np.zeros((2, _LOG_MEANS.size)), []
    # A weight above 1/copies stands for repeats, and each is judged as one row.
    own = family.precisions(np.minimum(chunk.weights * copies, 1.0), chunk.offset)
    for part, batch, predictor in passes.predictors(pilot.design, pilot.coefficients, chunk):
        y, matrix = chunk.y[part], batch.matrix()
        deviances, scores, information = family.expanded(y, predictor[0], own[part])
        deviances = (deviances - own[part] * family.saturated_deviance(y)) / dispersion
        leverages = _leverages(sketch, matrix, information)
        means = np.ones(y.size)
        if family.power == 1:
            means = family.link.mean(predictor[0]) / pilot.usual
            residuals = scores / (1 - np.minimum(leverages, 0.5))
            says = means / (means + 1 / event_share - 1)  # as in the dispersion's own sums
            squares = np.minimum(says * residuals**2 / (information * dispersion), _LARGEST_SQUARE)
            places = _LOG_MEANS[1:].searchsorted(np.log(means) + np.diff(_LOG_MEANS[:2]) / 2)
            for sums, amounts in zip(
                bins, (says * (1 + scores / information), squares), strict=True
            ):
                sums += np.bincount(places, chunk.weights[part] * amounts, sums.size)
        rows = np.flatnonzero(_excesses(deviances, _SKETCH_ERROR * leverages) > 1)
        excesses = _excesses(deviances[rows], _leverages(root, matrix[:, rows], information[rows]))
        rows = rows[excesses > 1]
        found.append((part.start + rows, excesses[excesses > 1], means[rows]))
    rows, excesses, means = map(np.concatenate, zip(*found, strict=True))
    hashes = row_hashes(bits_of, chunk.taking(rows)) if rows.size else np.empty(0, np.uint64)
    return _Influences(bins, hashes, excesses, means)


def _merged(parts: Sequence[_Influences]) -> _Influences:
    bins, *listed = zip(*parts, strict=True)
    return _Influences(added(bins), *map(np.concatenate, listed))


def _leverages(root: Array, matrix: Array, information: Array) -> Array:
    draws = root.T @ matrix
    return np.asarray(np.einsum("ij,ij->j", draws, draws) * information)


def _excesses(deviances: Array, leverages: Array) -> Array:
    left_out = deviances / (1 - np.minimum(leverages, _MOST_LEVERAGE)) ** 2
    return np.asarray(left_out * np.minimum(leverages / _HIGH_LEVERAGE, 1.0) / _FARTHEST**2)
