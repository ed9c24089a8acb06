"""Cuts that are worth weighing, found together with a rough account of the noise."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.kernels.solvers.segments import divided_differences
from polytame.noise.huber import NORMAL_MAD
from polytame.solve.learning.correlation import longest_correlation
from polytame.solve.learning.spikes import isolated, peaks, spikes
from polytame.solve.pieces.search.segments import TERM_PRICE, Segmentation, Segmenter, cut_price
from polytame.solve.pieces.search.series import Series
from polytame.solve.pieces.search.spacing import clusters_of
from polytame.solve.pieces.search.waves import strongest_wave

_ORDER = 3  # of the differences that show the noise
_FINEST = 1e-9  # of the range of y: segments of low degree resolve no more
_BLOCK_CELLS, _MOST_BLOCKS = 24, 24
_WIDEST_RATIO = 30.0  # of a block's noise to the usual, either way
_WINSOR = 4.0
_BUSY_TERMS, _BUSY_CORRELATION = 12, 2.5  # the second in standard errors
_STRONG_CORRELATION = 0.9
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


def proposal_for(series: Series, step: float) -> Proposal:
    """y is read to the nearest `step`."""
    clusters = clusters_of(series.x)
    u, fixed = np.concatenate(clusters), [0, *itertools.accumulate(map(len, clusters))]
    runs = [slice(*run) for run in itertools.pairwise(fixed)]
    kept = ~np.concatenate([_lone_spikes(u[run], series.taking(run), step) for run in runs])
    if not kept.all():
        series, u, fixed = series.taking(kept), u[kept], np.append(0, kept.cumsum())[fixed].tolist()
    search = _Search(u, series.y, series.weights, fixed, _FINEST * float(np.ptp(series.y)) + 1e-200)
    best = search.best()
    series = series._replace(
        weights=best.roots**2, within=series.within * best.roots**2 / series.weights
    )
    return Proposal(series, u, fixed, best.correlation, best.found.edges, best.found.cost)


def _lone_spikes(u: Array, series: Series, step: float) -> np.ndarray:
    roots = np.sqrt(series.weights)
    if not (found := spikes(series.y, roots, step)).any():
        return found
    return np.asarray(found & ~peaks(series.y, roots, step) & ~isolated(u, u.size))


class _Account(NamedTuple):
    """A segmentation under some noise: each cell's 1 / SD, and their correlation."""

    found: Segmentation
    roots: Array
    correlation: float

    @property
    def deviance(self) -> float:
        """With the prices of terms and cuts, at the noise's most likely size."""
        count, residuals = self.roots.size, self.found.residuals
        innovations = _innovations(residuals, self.correlation)
        squares = float(innovations @ innovations)
        spare = max(count - self.found.terms, 1)
        spread = count * math.log(squares / spare * (1 - self.correlation**2) + 1e-300) + spare
        price = self.found.cost - squares + (cut_price(count) if self.correlation else 0.0)
        return spread - 2 * float(np.log(self.roots).sum()) + price


@dataclass(frozen=True, eq=False)
class _Search:
    """`fixed` are the edges of clusters, and no SD is taken to be below `least`."""

    u: Array
    y: Array
    weights: Array
    fixed: list[int]
    least: float

    def best(self) -> _Account:
        plain = self._independent()
        if not self._is_busy(plain.found):
            return plain
        accounts = [plain, self._correlated(plain)]
        calm, cuts, count = self._without_waves()
        if count:
            # Beside its waves, a curve may have jumps, and noise of either kind.
            calm_plain = calm._independent()
            for each in (calm_plain, calm._correlated(calm_plain)):
                cost = each.found.cost + 3 * count * TERM_PRICE
                found = each.found._replace(edges=_among(each.found.edges, cuts), cost=cost)
                accounts.append(each._replace(found=found))
        return min(accounts, key=lambda each: each.deviance)

    def _independent(self) -> _Account:
        """Differences show the noise whatever the curve, and residuals then show it better."""
        sds = 1 / np.sqrt(self.weights)
        differences = np.concatenate(
            [
                divided_differences(self.u[run], self.y[run], sds[run], _ORDER)
                for run in itertools.starmap(slice, itertools.pairwise(self.fixed))
            ]
        )
        if differences.size < _ORDER:
            differences = np.diff(self.y) / np.hypot(sds[1:], sds[:-1])
        first = self._under(sds * _sizes(differences, sds.size, 3.0), 0.0)
        return self._resized(first)

    def _correlated(self, plain: _Account) -> _Account:
        """A strong correlation leaves to the curve only what no correlation explains."""
        longest = longest_correlation(self.y.size)
        account = self._correlated_at(min(_STRONG_CORRELATION, longest), 1 / plain.roots)
        residuals = account.found.residuals
        correlation = np.clip(
            _lag_one(residuals) + account.found.terms / residuals.size, 0, longest
        )
        return self._resized(account._replace(correlation=float(correlation)), is_stale=True)

    def _correlated_at(self, correlation: float, sds: Array) -> _Account:
        """Differences see about the innovations' size."""
        return self._under(1.5 * sds / math.sqrt(1 - correlation**2), correlation)

    def _resized(self, account: _Account, is_stale: bool = False) -> _Account:
        found, count = account.found, self.y.size
        spare = count - found.terms - len(found.edges) + 2
        if spare < count / 3:
            return account
        innovations = _innovations(found.residuals, account.correlation) * math.sqrt(count / spare)
        sds = 1 / np.sqrt(self.weights)
        sds *= _sizes(innovations / account.roots / sds, count, 1.0)
        changes = np.log(np.maximum(sds, self.least) * account.roots)
        if is_stale or np.abs(changes).max() > 0.25:
            return self._under(sds, account.correlation)
        return account

    def _under(self, sds: Array, correlation: float) -> _Account:
        roots = 1 / np.maximum(sds, self.least)
        found = Segmenter(self.u, self.y, roots, correlation).segmented(self.fixed)
        return _Account(found, roots, correlation)

    def _is_busy(self, found: Segmentation) -> bool:
        """Whether correlated noise or a wave could be behind the segments, or their residuals."""
        significance = _lag_one(found.residuals) * math.sqrt(self.y.size)
        return self.y.size >= _BLOCK_CELLS and (
            found.terms > _BUSY_TERMS or significance > _BUSY_CORRELATION
        )

    def _without_waves(self) -> tuple["_Search", list[int], int]:
        """With cuts that leave each piece a few cycles, and the number of waves."""
        y, cuts, count = self.y.copy(), [], 0
        for start, stop in itertools.pairwise(self.fixed):
            u, own, cycles = self.u[start:stop], y[start:stop], 0.0
            for _ in range(_MOST_WAVES if u.size > 1 else 0):
                if (wave := strongest_wave(u, own, self.weights[start:stop])) is None:
                    break
                own -= wave[1]
                cycles, count = max(cycles, wave[0]), count + 1
            places = np.linspace(u[0], u[-1], math.ceil(cycles / _CYCLES_A_PIECE) + 1)[1:-1]
            cuts += (start + u.searchsorted(places)).tolist()
        return replace(self, y=y), cuts, count


def _among(edges: list[int], cuts: list[int]) -> list[int]:
    """The edges, and those of the cuts that leave no segment very short."""
    joined = np.array(edges)
    kept = [cut for cut in sorted(set(cuts)) if np.abs(joined - cut).min() > 4]
    spaced = [cut for cut, last in zip(kept, [-9, *kept], strict=False) if cut - last > 4]
    return sorted(edges + spaced)


def _innovations(residuals: Array, correlation: float) -> Array:
    if not correlation:
        return residuals
    later = (residuals[1:] - correlation * residuals[:-1]) / math.sqrt(1 - correlation**2)
    return np.append(residuals[0], later)


def _lag_one(residuals: Array) -> float:
    return float(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300))


def _sizes(errors: Array, count: int, dependence: float) -> Array:
    """The errors' SD at `count` even places along them, from blocks shrunk towards their mean.

    It takes `dependence` of them to tell as much as one independent error.
    """
    number = min(max(errors.size // _BLOCK_CELLS, 1), _MOST_BLOCKS)
    length = errors.size // number
    starts = np.rint(np.linspace(0, errors.size - length, number)).astype(np.intp)
    blocks = np.sort(np.abs(errors)[starts[:, None] + np.arange(length)])
    # Where most errors are zero, as in rare counts, the few others are the noise.
    usual = blocks[:, [length // 2]] / NORMAL_MAD
    clipped = np.minimum(blocks, np.where(usual > 0, _WINSOR * usual, np.inf))
    sizes = np.sqrt(np.square(clipped).mean(axis=1))
    middle = float(np.median(sizes) or np.sqrt(np.square(sizes).mean()))
    if number < 3 or not middle:
        return np.full(count, middle)
    logs = np.log(np.clip(sizes / middle, 1 / _WIDEST_RATIO, _WIDEST_RATIO))
    share = max(1 - dependence / length / (logs.var() + 1e-300), 0.0)
    logs = logs.mean() + share * (logs - logs.mean())
    places = (starts + length / 2) / errors.size
    return np.asarray(middle * np.exp(np.interp((np.arange(count) + 0.5) / count, places, logs)))
