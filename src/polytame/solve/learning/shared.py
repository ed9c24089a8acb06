"""An error that all the replicates at one x share: a random effect of the level.

A flexible curve passes through the levels' means, and pure error then makes it seem precise.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.chebyshev import chebpts1

from polytame.arrays import Array
from polytame.functions.pieces.basis import CurveBasis, PiecewiseBasis
from polytame.kernels.passes import cells as sum_of
from polytame.noise.learned import TEXTBOOK, SharedError
from polytame.solve.evidence.posterior import stacked_roots
from polytame.solve.learning.cells import Cells, WeightedCells
from polytame.solve.learning.correlation import Neighbours
from polytame.solve.learning.trials import Trial, TrialFitter
from polytame.solve.solution import Solution

_FEWEST_LEVELS, _MOST_LEVELS = 4, 1_000  # more may be the bins of many rows
_LOG_ODDS = -1.3
# At a few levels, any curve could be all shared error. So the prior falls as a power of the means'
# variance over what pure error gives them, and of the share of their spread that it would explain.
# The constants are empirical.
_FALL_WITH_EXCESS, _FALL_WITH_SHARE, _USUAL_SHARE = 0.7, 1.0, 0.04
_FEW_SPARE = 0.25  # of the levels: a curve that leaves fewer has all but followed their means
_MOST_BIAS = 0.25  # of a correlation of residuals
_DECISIVE = math.log(1_000)


@dataclass(frozen=True, eq=False)
class SharedCells(WeightedCells):
    """Cells whose means have an error of their own, with `ratio` times the variance of a row's."""

    correlation: float | None = 0.0
    ratio: float = 0.0

    @cached_property
    def weights(self) -> Array:
        """They keep their geometric mean, so that the evidence needs no Jacobian."""
        inflations = 1 + self.ratio * self.cells.rows
        typical = math.exp(np.log(inflations[self.chain]).mean())
        return np.asarray(self.cells.weights * self.precisions * (typical / inflations))


def shared_trial(
    fitter: TrialFitter, rival: Trial, cells: WeightedCells
) -> tuple[Trial, float] | None:
    """The trial with a shared error and its log odds, if they are better than the rival's."""
    trial, rows = fitter.fitted(SharedCells(cells.cells, cells.size)), cells.cells.rows[cells.chain]
    if _is_clear(trial) and rows.max() > 1.5 * rows.min():
        trial = fitter.fitted(SharedCells(cells.cells, cells.size, ratio=_ratio(trial)))
    if not _is_clear(trial):
        return None
    log_odds = trial.log_evidence - rival.log_evidence
    # An autoregression of the means has such a variance already, and one parameter more.
    log_odds += 1.0 if rival.correlation is not None else _log_prior_odds(trial, rival)
    return (trial, log_odds) if log_odds > 0 else None


def may_be_curve(rival: Trial, log_odds: float) -> bool:
    """If so, the curve keeps to the levels' means, and only its band allows for their error."""
    is_free = rival.solution.log_evidence is not None and rival.correlation is None
    return is_free and log_odds < _DECISIVE


def widened(solution: Solution, rival: Trial, trial: Trial) -> Solution:
    """A fit to independent rows, with the error that it has if the shared error is real.

    That is its step from the trial's curve, and the trial's own error. A sandwich would not do: the
    rival nearly interpolates, so between levels its covariance magnifies their errors many times.
    """
    ratio, noise, other = _ratio(trial), solution.noise or TEXTBOOK, trial.solution
    basis, variance = PiecewiseBasis.of(solution.basis), solution.noise_variance * (1 + ratio)
    rivals, own, errors = (
        _restated(columns, each.basis, basis)
        for columns, each in (
            (rival.solution.coefficients[:, None], rival.solution),
            (other.coefficients[:, None], other),
            (other.spread * math.sqrt(other.noise_variance), other),
        )
    )
    root = np.hstack([solution.spread * math.sqrt(solution.noise_variance), rivals - own, errors])
    return replace(
        solution,
        spread=stacked_roots([root[place] for place in basis.places]) / math.sqrt(variance),
        noise_variance=variance,
        noise=replace(noise, shared=shared_error(trial)),
    )


def _restated(columns: Array, basis: CurveBasis, onto: PiecewiseBasis) -> Array:
    """Series that take the same values at the Chebyshev points of each piece of `onto`."""
    parts = []
    for piece in onto.pieces:
        (low, high), size = piece.basis.domain, piece.basis.size
        u = low + (high / 2 - low / 2) * (chebpts1(size) + 1)
        parts.append(np.linalg.solve(piece.basis.rows(u), basis.combined(columns, piece.points(u))))
    return np.vstack(parts)


def with_pure_error(cells: Cells) -> Cells:
    """The same cells, in which only the scatter about each mean tells the size of the noise."""
    sums = cells.sums.copy()
    sums[sum_of.FREEDOM], sums[sum_of.ROBUST_SQUARES] = np.maximum(cells.rows - 1, 0), cells.within
    return replace(cells, sums=sums)


def shared_error(trial: Trial) -> SharedError | None:
    if not isinstance(trial.cells, SharedCells):
        return None
    ratio = _ratio(trial)
    return SharedError(ratio / (1 + ratio), _spare_levels(trial))


def may_share(rival: Trial, cells: WeightedCells) -> bool:
    """Whether there are replicates, whose means stray from the curve or may have bent it."""
    levels, degrees = cells.chain.size, rival.solution.effective_degrees
    is_replicated = cells.cells.rows.sum() > 1.5 * levels and cells.within > 0
    if not (is_replicated and _FEWEST_LEVELS <= levels <= _MOST_LEVELS):
        return False
    if rival.solution.log_evidence is None and levels - degrees < 0.5:
        return False
    is_wavy = rival.solution.log_evidence is not None and degrees > max(levels / 5, 2.5)
    return is_wavy or Neighbours(rival, cells).excess > 1 + math.sqrt(2 / levels)


def _log_prior_odds(trial: Trial, rival: Trial) -> float:
    solution, excess = trial.solution, _excess(trial)
    if solution.log_evidence is None:
        # Schwarz's price of a coefficient counts observations, but it is their precision that pays.
        precisions = rival.count / trial.count * rival.variance / trial.variance
        return _LOG_ODDS - solution.effective_degrees * math.log(precisions) / 2
    share = (
        solution.noise_variance * (1 - 1 / excess) * (trial.count - 1) / (solution.total_sum or 1)
    )
    by_share = _FALL_WITH_SHARE * math.log1p(share / _USUAL_SHARE)
    by_spare = max(math.log(_FEW_SPARE * trial.count / _spare_levels(trial)), 0.0)
    price = _FALL_WITH_EXCESS * math.log(excess) + by_share + by_spare + _pattern(trial)
    return _LOG_ODDS - price


def _pattern(trial: Trial) -> float:
    """The log likelihood ratio of an AR(1) of the residuals. If they run together, they are curve.

    Fitting lowers their correlation by about the effective degrees over the levels.
    """
    assert trial.cells is not None
    residuals = trial.cells.residuals(trial.curve(trial.cells.cells.x))
    bias = min(trial.solution.effective_degrees / trial.count, _MOST_BIAS)
    correlation = residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300) + bias
    return -trial.count / 2 * math.log1p(-(np.clip(correlation, 0.0, 0.99) ** 2))


def _is_clear(trial: Trial) -> bool:
    """Whether the excess passes two standard errors."""
    return _excess(trial) > 1 + 2 * math.sqrt(2 / _spare_levels(trial))


def _spare_levels(trial: Trial) -> float:
    return max(trial.count - trial.solution.effective_degrees, 1.0)


def _excess(trial: Trial) -> float:
    """The variance of the levels' means, over what pure error would give them."""
    assert trial.cells is not None
    pure = trial.cells.within / (trial.cells.cells.rows.sum() - trial.count)
    return float(trial.solution.noise_variance / pure)


def _ratio(trial: Trial) -> float:
    assert trial.cells is not None
    rows = trial.cells.cells.rows[trial.cells.chain]
    return min((_excess(trial) - 1) / math.exp(np.log(rows).mean()), 1e12)
