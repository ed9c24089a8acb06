"""The distribution of standardised residuals: normal, heavy-tailed or skewed, with gross slips.

The candidates are two-piece Student's t (Fernández and Steel), each mixed with a share of slips.
They are fitted by the EM algorithm to a histogram, and averaged by their likelihoods.
"""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.passes.cells import BIN_CENTRES
from polytame.noise.learned import TailKind
from polytame.special import log_gamma, student_quantile

# Degrees of freedom, the ratio of the right side's scale to the whole's, and log prior odds.
# Skewed candidates all have heavy tails, so that a long tail is not taken for slips.
_SYMMETRIC = [(1000, 1, 1.5), (10, 1, -1.0), (5, 1, -0.7), (3, 1, -0.7), (2, 1, -1.2)]
_RIGHT = [(10, 1.3), (4, 1.3), (8, 1.8), (3, 1.8), (6, 3.0), (2.5, 3.0)]
_SKEWED = [(freedom, skew**side, -2.0) for side in (1, -1) for freedom, skew in _RIGHT]
_FREEDOM, _SKEW, _LOG_PRIOR = np.array([*_SYMMETRIC, *_SKEWED]).T[:, :, None]
_IS_SYMMETRIC = _SKEW == 1

_GROSS, _USUAL_SLIP = 6.0, 15.0  # in standard deviations
_MOST_SLIPS = 0.1
_GAP = 3.0  # the factor that parts slips from the farthest row of a long tail
_HILL_ROWS = 8
# One Pareto tail in 100 ends in this factor to its index, where that is estimated from so few rows.
_RARE_GAP = math.exp((_HILL_ROWS - 1) * (100 ** (1 / (_HILL_ROWS - 1)) - 1))
_LOPSIDED = 3.5  # standard errors
_SIDES: dict[int, TailKind] = {1: "skewed right", -1: "skewed left"}
_NO_CHANCE = 0.05
_EM_STEPS = 3
_QUINTILES = np.array([0.2, 0.5, 0.8])
_NORMAL_SPAN = 1.683  # between the outer quintiles


@dataclass(frozen=True, eq=False)
class Tails:
    """`influence` has a row for each bin of the histogram, as `add_to_cells` reads it.

    `heaviness` is the mean of 1 / degrees of freedom, and `log_odds` are against normal noise.
    """

    kind: TailKind
    influence: Array
    heaviness: float = 0.0
    log_odds: float = -np.inf

    def discounts(self, histogram: Array) -> bool:
        """Whether they change the influence of any of these rows by enough to matter."""
        if self is NORMAL:
            return False
        kept, gain, _ = self.influence.T
        squares = histogram * BIN_CENTRES**2
        has_slips = histogram[kept < 0.5].any()
        return bool(has_slips or squares @ (kept * gain - 1) ** 2 > 0.01 * squares.sum())

    def keeping_the_mean(self) -> "Tails":
        """With no scoring step, so that each row but a slip has its full influence."""
        if (self.influence[:, 1] == 1).all():
            return self
        influence = self.influence.copy()
        influence[:, 1] = 1.0
        return replace(self, influence=frozen(influence))


NORMAL = Tails("normal", frozen(np.ones((BIN_CENTRES.size, 3))))
ONLY_GROSS = Tails(
    "normal", frozen(np.where(np.abs(BIN_CENTRES)[:, None] > _USUAL_SLIP, [0.0, 1, 1], 1))
)


def tails_of(histogram: Array, may_discount: bool, dependence: float = 1.0) -> Tails:
    """Without `may_discount` the kind is still told, but every row keeps its full influence.

    It takes `dependence` rows to tell as much of the tails as one independent row.
    """
    occupied = np.flatnonzero(histogram)
    z, counts = BIN_CENTRES[occupied], histogram[occupied]
    if occupied.size < 5 or _looks_normal(z, counts / dependence):
        return NORMAL
    low, median, high = np.interp(_QUINTILES * counts.sum(), np.cumsum(counts) - counts / 2, z)
    fit = _Mixtures((z - median) * (_NORMAL_SPAN / (high - low)), counts)
    for _ in range(_EM_STEPS):
        fit.maximise()

    # Each slip has a price, so that a row is one only if nothing else explains it.
    independent = counts / dependence
    log_weights = np.log(fit.densities) @ independent + _LOG_PRIOR[:, 0] - np.log1p(fit.slips[:, 0])
    shares = np.exp(log_weights - log_weights.max())
    log_odds = log_weights.max() + np.log(shares.sum()) - _normal_log_weight(fit.z, independent)
    shares /= shares.sum()
    kinds: dict[TailKind, float] = {
        "normal": shares[0],
        "heavy": shares[1 : len(_SYMMETRIC)].sum(),
        "skewed right": shares[_SKEW[:, 0] > 1].sum(),
        "skewed left": shares[_SKEW[:, 0] < 1].sum(),
    }
    kind, influence = max(kinds, key=kinds.__getitem__), np.ones(NORMAL.influence.shape)
    if may_discount:
        kept = shares @ fit.kept
        second_mode = _second_mode(fit.z, counts * (1 - kept), counts.sum())
        for side, name in _SIDES.items():
            is_mode = side * second_mode > 0
            chance, reach = (1.0, abs(second_mode)) if is_mode else (kinds[name], 0.0)
            in_tail = _in_a_long_tail(side * fit.z[::side], counts[::side], reach)
            kept[::side] += chance * in_tail * (1 - kept[::side])
        kept[kept < _NO_CHANCE] = 0.0  # however small, a share of 9.9e37 would be too much
        kept[np.abs(fit.z) < _GROSS - 1] = 1.0
        gains = _gains(fit, shares, kept * counts)
        if side := int(np.sign(second_mode)) or _leaning(fit.z, gains, kept * independent):
            kind, gains = kind if kind in _SIDES.values() else _SIDES[side], np.ones(gains.size)
        influence[occupied] = np.column_stack([kept, gains, shares @ fit.weights])
    if kind in _SIDES.values():
        kind = _SIDES[_long_side(fit.z, counts * influence[occupied, 0])]
    heaviness = float(shares @ (1 / _FREEDOM[:, 0]))
    return Tails(kind, frozen(influence), heaviness, float(log_odds))


def usual_size(histogram: Array) -> float:
    """The standard deviation that the middle of the residuals suggests."""
    low, _, high = BIN_CENTRES[np.cumsum(histogram).searchsorted(_QUINTILES * histogram.sum())]
    return float(high - low) / _NORMAL_SPAN


def slip_density(z: Array) -> Array:
    """Cauchy's, fading out among the sizes that ordinary noise reaches."""
    size = np.clip(np.abs(z), 0.1, 1e100)
    return np.asarray(
        _USUAL_SLIP / np.pi / (_USUAL_SLIP**2 + size**2) / (1 + (_GROSS / size) ** 16)
    )


class _Mixtures:
    """Every candidate's fit, a row for each, after an E step."""

    def __init__(self, z: Array, counts: Array) -> None:
        self.z, self._counts, self._slip_density = z, counts, slip_density(z)
        quintiles, self._log_constant = _standard_candidates()
        self._scale = _NORMAL_SPAN / (quintiles[:, 2:] - quintiles[:, :1])
        self._mode = -self._scale * quintiles[:, 1:2]
        self._expect(np.full(self._scale.shape, 0.01))

    def maximise(self) -> None:
        weights = self.kept * self.weights * self._counts
        variance = (weights * self.squares).sum(axis=1) / weights.sum(axis=1)
        self._scale = self._scale * np.sqrt(np.maximum(variance, 0.01))[:, None]
        weights *= self._stretch**2
        self._mode = (weights @ self.z / weights.sum(axis=1))[:, None]
        self._expect(np.minimum((self.slips + 0.1) / (self._counts.sum() + 20), _MOST_SLIPS))

    def _expect(self, slip_share: Array) -> None:
        deviations = (self.z - self._mode) / self._scale
        self._stretch = np.where(deviations < 0, _SKEW, 1 / _SKEW)
        self.squares = np.square(deviations * self._stretch)
        self.weights = (_FREEDOM + 1) / (_FREEDOM + self.squares)
        logs = self._log_constant - (_FREEDOM + 1) / 2 * np.log1p(self.squares / _FREEDOM)
        ordinary = (1 - slip_share) / self._scale * np.exp(np.maximum(logs, -600))
        self.densities = ordinary + slip_share * self._slip_density
        self.kept = ordinary / self.densities
        self.slips = ((1 - self.kept) @ self._counts)[:, None]


@functools.cache
def _standard_candidates() -> tuple[Array, Array]:
    """Each candidate's quintiles, and the logarithm of its density at the mode."""
    left = 1 / (1 + _SKEW**2)
    below = student_quantile(np.minimum(_QUINTILES / left / 2, 0.5), _FREEDOM) / _SKEW
    above = (
        student_quantile(np.maximum(0.5 + (_QUINTILES - left) / (1 - left) / 2, 0.5), _FREEDOM)
        * _SKEW
    )
    constant = (
        log_gamma((_FREEDOM + 1) / 2) - log_gamma(_FREEDOM / 2) - np.log(_FREEDOM * np.pi) / 2
    )
    return below + above, constant - np.log((_SKEW + 1 / _SKEW) / 2)


def _gains(fit: _Mixtures, shares: Array, counts: Array) -> Array:
    """A Fisher scoring step on symmetric tails. Under skew that would not give the mean."""
    slopes = fit.weights * (_FREEDOM - fit.squares) / (_FREEDOM + fit.squares)
    gains, slope = (shares @ np.where(_IS_SYMMETRIC, each, 1.0) for each in (fit.weights, slopes))
    return np.asarray(gains / max(np.average(slope, weights=counts), 0.3))


def _leaning(z: Array, gains: Array, counts: Array) -> int:
    """Hausman's test: the side to which the mean lies from where these gains lead, if clearly.

    Noise that is like none of the candidates may fit a symmetric one best, and yet be lopsided.
    """
    moves = np.where(counts > 0, z * (1 - gains), 0.0)
    total = counts @ moves
    return int(np.sign(total)) if total**2 > _LOPSIDED**2 * (counts @ moves**2) else 0


def _long_side(z: Array, counts: Array) -> int:
    """By the third moment. The likeliest candidate follows the core, which may lean either way."""
    deviations = z - np.average(z, weights=counts)
    return 1 if counts @ deviations**3 >= 0 else -1


def _second_mode(z: Array, slips: Array, rows: float) -> float:
    """Where one side has more far rows of about one size than can be slips; otherwise 0."""
    most = _MOST_SLIPS * rows + 1 + math.sqrt(_MOST_SLIPS * rows)
    if slips.sum() <= most:
        return 0.0
    sizes = np.abs(z)
    alike = (sizes <= sizes[:, None] * _GAP**0.5) & (sizes * _GAP**0.5 >= sizes[:, None])
    excess = np.sign(z) * (alike @ (np.sign(z) * slips))
    return float(z[excess.argmax()]) if excess.max() > most else 0.0


def _in_a_long_tail(z: Array, counts: Array, reach: float) -> np.ndarray:
    """The positive ones of these rising values, up to the first gap past `reach`.

    The mean needs them all. The heavier the tail is below a gap, the wider that must be.
    """
    below = np.append(0.0, z[:-1])
    is_gap = z > np.maximum(_GAP * below, max(_GROSS, reach))
    for place in np.flatnonzero(is_gap):
        is_gap[place] = z[place] > below[place] * _RARE_GAP ** _tail_index(
            z[:place], counts[:place]
        )
    return np.asarray((z > 0) & ~np.logical_or.accumulate(is_gap))


def _tail_index(z: Array, counts: Array) -> float:
    """Hill's estimate, from the greatest of these rising values."""
    rows = np.repeat(z, np.ceil(np.minimum(counts, _HILL_ROWS)).astype(int))
    logs = np.log(np.maximum(rows[-_HILL_ROWS:], 1.0))
    return float((logs[1:] - logs[0]).mean()) if logs.size > 1 else 0.0


def _looks_normal(z: Array, counts: Array) -> bool:
    """Whether skewness, kurtosis and extremes are so usual that the normal takes all weight."""
    rows = counts.sum()
    z = z - counts @ z / rows
    z /= np.sqrt(counts @ z**2 / rows)
    cubes = counts * z * z * z
    skewness = cubes.sum() / np.sqrt(6 * rows)
    kurtosis = (cubes @ z - 3 * rows) / np.sqrt(24 * rows)
    return bool(abs(skewness) < 2 and kurtosis < 1.5 and max(-z[0], z[-1]) < _GROSS - 1)


def _normal_log_weight(z: Array, counts: Array) -> float:
    rows = counts.sum()
    variance = counts @ (z - counts @ z / rows) ** 2 / rows
    return float(-rows / 2 * (np.log(2 * np.pi * variance) + 1) + _LOG_PRIOR[0, 0])
