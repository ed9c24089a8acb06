"""A quantile curve whose smoothness comes from the rows, by Fisher scoring of a smoothed loss."""

from typing import NamedTuple

import numpy as np

from polytame.arrays import EPSILON, Array, running_median
from polytame.noise.pinball import SmoothedPinball
from polytame.noise.reweighting import Reweighting, Step
from polytame.rows.curve import CurveRows
from polytame.solve.learning.trials import Solver
from polytame.solve.losses.quantile.errors import inflation_of, quantiles_at
from polytame.solve.losses.quantile.ordered import QuantileRows
from polytame.solve.losses.quantile.ties import Limits
from polytame.solve.losses.quantile.trends import Trends
from polytame.solve.solution import Solution

_MOST_ROUNDS, _MOST_REVISIONS = 40, 3
_SHARPER = 0.25  # of the kernel's width
_SETTLED = 0.1  # squared standard errors that a last step may span, for each effective degree
# The share of the rows within two widths of the curve is this, over the rows to this power.
# The bias of smoothing goes as the square of the width, so it falls faster than the noise.
_NEAR_SHARE, _NARROWING = 1.7, 0.3
_FEWEST_NEAR = 10
_BULK, _LEAST_WIDTH = 0.8, 1e-3  # a share of the rows, and of their distance from the curve
_LEAST_OF_THE_FIRST, _LEAST_OF_THE_UNTIED = 0.5, 0.01  # of the first width, and of their distance
_TIED = 1e6  # roundings
_FOOT_OF_A_PEAK = 12.0  # widths


class Scores(NamedTuple):
    """The loss at the errors of one curve. Rows within a peak are not `kept`."""

    errors: Array
    loss: SmoothedPinball
    kept: np.ndarray
    inflation: float  # what serial correlation does to the variance of a long mean

    @property
    def variance(self) -> float:
        """Of a working row at a scale of 1."""
        return float(np.square(self.loss.influences[self.kept]).mean())

    def sharpened(self, counts: Array) -> SmoothedPinball:
        """Nearly the bare loss, at the same errors."""
        loss, kept = self.loss, self.kept
        width = _SHARPER * loss.width
        return SmoothedPinball.about(self.errors[kept], counts[kept], loss.centre, width)


class SmoothedFit(Reweighting[Scores]):
    """Estimates are the curve's values at the rows, whose errors are in proportion to `scales`.

    `scores` and `solution` are those of the latest round.
    """

    scores: Scores
    solution: Solution
    depths: Array  # how far the curve would lie beyond a limit, if it were not clipped
    _response: Array

    def __init__(
        self, solve: Solver, rows: QuantileRows, scales: Array, is_correlated: bool, has_peaks: bool
    ) -> None:
        self._solve, self._rows, self.scales = solve, rows, scales
        self._is_correlated, self._has_peaks = is_correlated, has_peaks
        self._degrees, self.depths = 0.0, np.zeros(scales.size)
        self._influences: Array | None = None
        self._least_width = 0.0
        self._bias = np.zeros(scales.size)  # in units of the scales

    @property
    def weights(self) -> Array:
        weights = self._rows.local_counts / self.scales**2
        return np.asarray(weights / weights.mean())

    def settle(self, start: Array, degrees: float) -> None:
        """From a curve that has these values and effective degrees."""
        self._degrees = degrees
        estimate = self.run(start, _MOST_ROUNDS)[0]
        for _ in range(0 if self._has_peaks else _MOST_REVISIONS):
            if not self._revise(estimate):
                break
            estimate = self.run(estimate, _MOST_ROUNDS)[0]

    def clip(self, limits: Limits, solve: Solver) -> Array:
        """Fit the part of the curve within the limits. Returns how far the fit departs from it."""
        values = self._rows.values_of(self.solution)
        within = values.clip(*limits)
        self.depths = np.abs(values - within)
        # Rows along a limit keep their scatter, or they would pass for a curve with no noise.
        self.solution = solve(self._working(within + self._response - values))
        return np.asarray(self._rows.values_of(self.solution) - within)

    def _revise(self, estimate: Array) -> bool:
        """Smoothing is unbiased only if the errors near the quantile are alike all along x.

        Its bias is how much further a sharp loss would pull the curve, over the local density.
        Says if that has changed enough to matter.
        """
        scores, counts = self.summarise(estimate), self._rows.local_counts
        trends = Trends(self._rows.x, scores.errors, counts, scores.inflation)
        sharp = scores.sharpened(counts)
        densities = trends.factors(sharp.curvatures)
        pulls = sharp.influences - scores.loss.influences + densities * self._bias
        bias = trends.of(pulls).change / densities
        if np.square(bias - self._bias).sum() < self._negligible(scores):
            return False
        self._bias = bias
        return True

    def summarise(self, estimate: Array) -> Scores:
        q, counts, errors = self._rows.q, self._rows.local_counts, self._left_out_errors(estimate)
        centre = float(quantiles_at(errors, counts, np.array([q]))[0])
        width = self._width(np.abs(errors - centre), estimate)
        kept = np.ones(errors.size, bool)
        if self._has_peaks:
            kept = np.sign(0.5 - q) * running_median(errors - centre, 5) < _FOOT_OF_A_PEAK * width
            kept |= np.abs(errors - centre) <= 2 * width
        loss = SmoothedPinball.about(errors + self._bias, counts * kept, centre, width)
        self._influences = loss.influences
        inflation = inflation_of(loss.influences[kept]) if self._is_correlated else 1.0
        self.scores = Scores(errors, loss, kept, inflation)
        return self.scores

    def solve(self, estimate: Array, sums: Scores) -> Array:
        self._response = estimate + self.scales * (sums.loss.centre + sums.loss.influences)
        self.solution = self._solve(self._working(self._response))
        self._degrees = self.solution.effective_degrees
        # Bounded scores would be slow to bring back a curve that has gone far past every reading.
        y, margin = self._rows.y, np.ptp(self._rows.y) / 2
        return self._rows.values_of(self.solution).clip(y.min() - margin, y.max() + margin)

    def overlap(self, step: Step[Scores], other: Step[Scores]) -> float:
        first, second = ((each.end - each.start) / self.scales for each in (step, other))
        return float((first * step.sums.kept) @ second / self._negligible(step.sums))

    def _working(self, y: Array) -> CurveRows:
        return self._rows.working(y, self.weights * self.scores.kept, self.scores.inflation)

    def _negligible(self, scores: Scores) -> float:
        """The sum of squares of a move that is too small to matter."""
        return _SETTLED * self._degrees * max(scores.variance, (1e-3 * scores.loss.width) ** 2)

    def _width(self, distances: Array, estimate: Array) -> float:
        share = min(_NEAR_SHARE * distances.size**-_NARROWING, 0.5) / (1 + self._has_peaks)
        fewest = min(_FEWEST_NEAR / distances.size, share)
        nearest, near, bulk = np.quantile(distances, [fewest, share, _BULK])
        width = max(near / 2, self._least_width, _LEAST_WIDTH * bulk)
        rounding = EPSILON * np.abs(estimate / self.scales).max() + 1e-100
        if not (self._least_width or self._has_peaks):
            # Rows that tie, as at a detection limit, would shrink it until the curve stuck fast.
            untied = distances[distances > _TIED * rounding]
            width = max(width, _LEAST_OF_THE_UNTIED * np.median(untied) if untied.size else 0.0)
            self._least_width = _LEAST_OF_THE_FIRST * width
        return float(max(width, nearest / 2, rounding))

    def _left_out_errors(self, estimate: Array) -> Array:
        """As they would be had each row been left out, since the curve leans towards it."""
        errors = (self._rows.y - estimate) / self.scales
        leverage = min(self._degrees / errors.size, 0.5)
        if self._influences is None:
            return np.asarray(errors / np.sqrt(1 - leverage))
        return errors + leverage * self._influences
