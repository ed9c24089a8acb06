"""Cuts that are worth weighing, found together with a rough account of the noise."""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, running_median
from polytame.kernels.solvers.segments import divided_differences
from polytame.noise.autoregression import are_white, innovations, lag_one
from polytame.noise.colour import Colour, colour_of
from polytame.noise.huber import NORMAL_MAD
from polytame.noise.waves import strongest_wave
from polytame.solve.learning.correlation import longest_correlation
from polytame.solve.learning.spikes import lone_spikes, peaks, window_to_outvote
from polytame.solve.pieces.search.segments import TERM_PRICE, Segmentation, Segmenter, cut_price
from polytame.solve.pieces.search.series import Series, least_noise
from polytame.solve.pieces.search.spacing import clusters_of

_ORDER = 3  # of the differences that show the noise
_FINEST = 1e-9  # of the range of y: segments of low degree resolve no more
_BLOCK_CELLS, _MOST_BLOCKS = 24, 24
_WIDEST_RATIO = 30.0  # of a block's noise to the usual, either way
_WINSOR = 4.0
_DOUBT = 8.0
_BURST_ORDER, _BURST_CELLS = 5, 15
_BURST = 1.5
_BUSY_TERMS, _BUSY_CORRELATION = 12, 2.5  # the second in standard errors
_HEAVY, _HELD = 0.003, 0.08  # shares of cells that are spikes
_MEDIAN_CELLS, _LIGHT = 7, 2.0
_FEW_SEGMENTS, _MOST_SEGMENTS, _MEAN_LENGTH = 30, 2_000, 10
_MANY_LEVELS, _MANY_FLICKERS, _BRIEF = 20, 3, 2  # the last in cells
_LAGS = (1, 2, 4, 8, 16, 32)
_MOST_WAVES, _CYCLES_A_PIECE = 3, 5.0


class Proposal(NamedTuple):
    """The series lacks its lone spikes, and its weights are precisions. `edges` index its cells,
    `u` spaces them evenly within each cluster, and `cost` is as in a `Segmentation`."""

    series: Series
    u: Array
    clusters: list[int]
    correlation: float
    edges: list[int]
    cost: float
    slip_share: float
    is_peak: np.ndarray  # these cells are never slips, since the final fit will follow them
    waves: tuple[float, ...] = ()  # in cycles to a unit of x


def proposal_for(series: Series, step: float, is_skewed: bool, is_correlated: bool) -> Proposal:
    """y is read to the nearest `step`. If it `is_skewed`, its far values count in the mean.

    The noise may already be known to be correlated.
    """
    clusters = clusters_of(series.x)
    u, fixed = np.concatenate(clusters), [0, *itertools.accumulate(map(len, clusters))]
    runs = [slice(*run) for run in itertools.pairwise(fixed)]
    is_spike = np.concatenate([_lone_spikes(u[run], series.taking(run), step) for run in runs])
    # Held readings have an autoregression's variances, but each change stands out as a spike.
    if len(clusters) == 1 and (colour := colour_of(series.y, bool(is_spike.mean() < _HELD))):
        return _under_colour(series, u, colour)
    if is_spike.any() and not is_skewed:
        series, u = series.without(is_spike), u[~is_spike]
        fixed = np.append(0, np.cumsum(~is_spike))[fixed].tolist()
    least = np.hypot(
        _FINEST * max(np.ptp(series.y), 1.0) * np.sqrt(series.weights.min() / series.weights),
        least_noise(series) / series.weights**0.5,
    )
    search = _Search(u, series.y, series.weights, fixed, np.hypot(least, _rounding(series.y, step)))
    if is_skewed or is_spike.sum() > 1 + _HEAVY * is_spike.size:
        window = window_to_outvote(is_spike) if is_skewed else _MEDIAN_CELLS
        search = search.with_light_tails(math.inf if is_skewed else _WINSOR, window)
    found, roots, correlation, cycles = search.best(is_correlated)
    is_plain = len(clusters) == 1 and np.array_equal(u, series.x / 2)
    waves = tuple(each / np.ptp(u) / 2 for each in cycles if is_plain)
    is_peak = peaks(series.y, np.sqrt(series.weights), step)
    series = series._replace(y=series.y if is_skewed else search.y, weights=roots**2)
    share = float(is_spike.mean())
    return Proposal(series, u, fixed, correlation, found.edges, found.cost, share, is_peak, waves)


def _under_colour(series: Series, u: Array, colour: Colour) -> Proposal:
    """Cells count as independent, with the SD that gives their long means the right variance."""
    roots = np.sqrt(series.weights / series.weights.mean()) / _sizes(colour.errors, u.size, 4.0)
    y, fixed = colour.y, [0, u.size]
    found = Segmenter(u, y, roots, 0.0).segmented(fixed)
    series = series._replace(y=y, weights=roots**2)
    return Proposal(series, u, fixed, 0.0, found.edges, found.cost, 0.0, np.zeros(u.size, bool))


def _rounding(y: Array, step: float) -> Array:
    """The SD that makes each run of one reading count once, unless the runs may be true steps.

    They are not if they have many levels, or flicker between two.
    """
    if not step or np.median(np.diff(np.unique(y))) > 1.5 * step:
        return np.array([_last_digit(y) / 2])
    starts = np.flatnonzero(np.diff(y, prepend=np.inf))
    lengths, levels = np.diff(starts, append=y.size), y[starts]
    flickers = np.count_nonzero((levels[:-2] == levels[2:]) & (lengths[1:-1] <= _BRIEF))
    if np.ptp(y) < _MANY_LEVELS * step and flickers < _MANY_FLICKERS:
        return np.zeros(1)
    return np.asarray(step * np.sqrt(np.repeat(lengths, lengths) / 12))


def _last_digit(y: Array) -> float:
    """The step to which a table was rounded, if its many values lie on a lattice; otherwise 0.

    Rounding errors drift slowly wherever the slope is near a whole number of steps.
    """
    bends = np.abs(np.diff(y, 2))
    step = float(bends[bends > _FINEST * np.ptp(y)].min(initial=np.inf))
    if np.ptp(y) < _MANY_LEVELS * step:
        return 0.0
    rises = np.diff(y) / step
    return step if np.abs(rises - np.rint(rises)).max() < 0.01 else 0.0


def _lone_spikes(u: Array, series: Series, step: float) -> np.ndarray:
    return lone_spikes(u, series.y, np.sqrt(series.weights), step)


class _Explanation(NamedTuple):
    """A segmentation under some noise: each cell's 1 / SD, and their correlation."""

    found: Segmentation
    roots: Array
    correlation: float
    cycles: tuple[float, ...] = ()  # of each wave that was taken out first

    @property
    def deviance(self) -> float:
        """With the prices of terms and cuts, at the noise's most likely size."""
        count, residuals = self.roots.size, self.found.residuals
        squares = float(np.square(innovations(residuals, self.correlation)).sum())
        spare = max(count - self.found.terms, 1)
        spread = count * math.log(squares / spare * (1 - self.correlation**2) + 1e-300) + spare
        price = self.found.cost - squares + (cut_price(count) if self.correlation else 0.0)
        return spread - 2 * float(np.log(self.roots).sum()) + price

    @property
    def is_curve(self) -> bool:
        """Segments that are many and short have followed noise, such as readings that are held."""
        count = len(self.found.edges) - 1
        return count <= min(max(self.roots.size / _MEAN_LENGTH, _FEW_SEGMENTS), _MOST_SEGMENTS)

    def has_white_innovations(self) -> bool:
        """Whether their sums over any length of window have about the variance of white noise."""
        sums = np.cumsum(innovations(self.found.residuals, self.correlation))
        lags = (lag for lag in _LAGS if lag < sums.size)
        return are_white(np.square(sums[lag:] - sums[:-lag]).mean() / lag for lag in lags)


@dataclass(frozen=True, eq=False)
class _Search:
    """`fixed` are the edges of clusters, and no SD is taken to be below `least`."""

    u: Array
    y: Array
    weights: Array
    fixed: list[int]
    least: Array

    def with_light_tails(self, winsor: float, window: int) -> "_Search":
        """y is drawn in towards a running median, so that no chance pair of rows makes a peak."""
        y, reach = self.y.copy(), _LIGHT * self._first_sds(winsor)
        for run in self._runs:
            if (count := run.stop - run.start) > 2 * window:
                inner = slice(window // 2, count - window // 2)
                medians, limit = running_median(y[run], window)[inner], reach[run][inner]
                y[run][inner] = y[run][inner].clip(medians - limit, medians + limit)
        return replace(self, y=y, least=np.maximum(self.least, reach / _LIGHT / 1.2))

    def best(self, is_correlated: bool) -> _Explanation:
        """Segments that follow correlated noise are slow to find, so they may be passed over."""
        explanations = [self._correlated()] if is_correlated else []
        if not (explanations and len(self.fixed) == 2 and explanations[0].has_white_innovations()):
            explanations.append(self._independent())
            if not is_correlated:
                if not self._is_busy(explanations[0].found):
                    return explanations[0]
                explanations.append(self._correlated())
        calm, cuts, cycles = self._without_waves()
        if cycles:
            # Beside its waves, a curve may have jumps, and noise of either kind.
            for each in (calm._independent(), calm._correlated()):
                cost = each.found.cost + 3 * len(cycles) * TERM_PRICE
                found = each.found._replace(edges=_among(each.found.edges, cuts), cost=cost)
                explanations.append(each._replace(found=found, cycles=cycles))
        best = min(explanations, key=lambda each: (not each.is_curve, each.deviance))
        return (
            best
            if best.is_curve
            else best._replace(found=best.found._replace(edges=self.fixed), cycles=())
        )

    def _independent(self) -> _Explanation:
        """Differences show the noise whatever the curve, and residuals then show it better."""
        return self._resized(self._under(self._first_sds(), 0.0))

    def _first_sds(self, winsor: float = _WINSOR) -> Array:
        sizes = _sizes(self._differences(_ORDER), self.y.size, 3.0, winsor)
        return np.asarray(np.maximum(sizes, self._bursts) / np.sqrt(self.weights))

    @property
    def _runs(self) -> list[slice]:
        return list(itertools.starmap(slice, itertools.pairwise(self.fixed)))

    def _differences(self, order: int) -> Array:
        """At weight 1. Where the cells are too few for that order, they are first differences."""
        sds = self.weights**-0.5
        found = [
            divided_differences(self.u[run], self.y[run], sds[run], order) for run in self._runs
        ]
        if sum(map(len, found)) < order:
            return np.asarray(np.diff(self.y) / np.hypot(sds[1:], sds[:-1]))
        return np.concatenate(found)

    @functools.cached_property
    def _bursts(self) -> Array:
        """A floor for the SD, where a few cells scatter as no smooth peak or lone jump does."""
        if self.y.size < _BLOCK_CELLS:
            return np.zeros(1)
        sizes = running_median(np.abs(self._differences(_BURST_ORDER)), _BURST_CELLS) / NORMAL_MAD
        places = np.arange(self.y.size) - (self.y.size - sizes.size) / 2
        return np.asarray(np.interp(places, np.arange(sizes.size), sizes) / _BURST)

    def _correlated(self) -> _Explanation:
        """The strongest correlation leaves to the curve only what no correlation explains."""
        longest = longest_correlation(self.y.size)
        steps = _sizes(self._differences(1), self.y.size, 1.5) * np.sqrt(2 / self.weights)
        explanation = self._under(steps / math.sqrt(1 - longest**2), longest)
        residuals = explanation.found.residuals
        correlation = min(
            max(lag_one(residuals) + explanation.found.terms / residuals.size, 0), longest
        )
        return self._resized(explanation._replace(correlation=correlation), is_stale=True)

    def _resized(self, explanation: _Explanation, is_stale: bool = False) -> _Explanation:
        found, count = explanation.found, self.y.size
        spare = count - found.terms - len(found.edges) + 2
        if spare < count / 3:
            return explanation
        errors = innovations(found.residuals, explanation.correlation) / explanation.roots
        sds = 1 / np.sqrt(self.weights)
        errors *= math.sqrt(count / spare * (1 + _DOUBT / spare)) / sds
        sds *= np.maximum(_sizes(errors, count, 1.0), self._bursts)
        changes = np.log(np.maximum(sds, self.least) * explanation.roots)
        if is_stale or np.abs(changes).max() > 0.25:
            return self._under(sds, explanation.correlation)
        return explanation

    def _under(self, sds: Array, correlation: float) -> _Explanation:
        roots = 1 / np.maximum(sds, self.least)
        found = Segmenter(self.u, self.y, roots, correlation).segmented(self.fixed)
        return _Explanation(found, roots, correlation)

    def _is_busy(self, found: Segmentation) -> bool:
        """Whether correlated noise or a wave could be behind the segments, or their residuals."""
        significance = lag_one(found.residuals) * math.sqrt(self.y.size)
        return self.y.size >= _BLOCK_CELLS and (
            found.terms > _BUSY_TERMS or significance > _BUSY_CORRELATION
        )

    def _without_waves(self) -> tuple["_Search", list[int], tuple[float, ...]]:
        """With cuts that leave each piece a few cycles, and the cycles of each wave."""
        y, cuts, found = self.y.copy(), [], []
        for start, stop in itertools.pairwise(self.fixed):
            u, own, cycles = self.u[start:stop], y[start:stop], 0.0
            for _ in range(_MOST_WAVES if u.size > 1 else 0):
                wave = strongest_wave(u, own, self.weights[start:stop])
                if wave is None or np.abs(wave[1]).max() < self.least.min():
                    break
                own -= wave[1]
                cycles = max(cycles, wave[0])
                found.append(wave[0])
            places = np.linspace(u[0], u[-1], math.ceil(cycles / _CYCLES_A_PIECE) + 1)[1:-1]
            cuts += (start + u.searchsorted(places)).tolist()
        return replace(self, y=y), cuts, tuple(found)


def _among(edges: list[int], cuts: list[int]) -> list[int]:
    """The edges, and those of the cuts that leave no segment very short."""
    joined = np.array(edges)
    kept = [cut for cut in sorted(set(cuts)) if np.abs(joined - cut).min() > 4]
    spaced = [cut for cut, last in zip(kept, [-9, *kept], strict=False) if cut - last > 4]
    return sorted(edges + spaced)


def _sizes(errors: Array, count: int, dependence: float, winsor: float = _WINSOR) -> Array:
    """The errors' SD at `count` even places along them, from blocks shrunk towards their mean.

    It takes `dependence` of them to tell as much as one independent error.
    """
    number = min(max(errors.size // _BLOCK_CELLS, 1), _MOST_BLOCKS)
    length = errors.size // number
    starts = np.rint(np.linspace(0, errors.size - length, number)).astype(np.intp)
    blocks = np.sort(np.abs(errors)[starts[:, None] + np.arange(length)])
    # Where most errors are zero, as in rare counts, the few others are the noise.
    usual = blocks[:, [length // 2]] / NORMAL_MAD
    clipped = np.minimum(blocks, winsor * np.where(usual > 0, usual, np.inf))
    sizes = np.sqrt(np.square(clipped).mean(axis=1))
    middle = float(np.median(sizes) or np.sqrt(np.square(sizes).mean()))
    if number < 3 or not middle:
        return np.full(count, middle)
    logs = np.log(np.clip(sizes / middle, 1 / _WIDEST_RATIO, _WIDEST_RATIO))
    share = max(1 - dependence / length / (logs.var() + 1e-300), 0.0)
    logs = logs.mean() + share * (logs - logs.mean())
    places = (starts + length / 2) / errors.size
    return np.asarray(middle * np.exp(np.interp((np.arange(count) + 0.5) / count, places, logs)))
