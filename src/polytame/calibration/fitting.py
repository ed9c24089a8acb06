"""Fit a calibration: bin the scores once, then reweight the bins until the log-odds settle."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from polytame.arrays import Array
from polytame.calibration.axis import ScoreAxis
from polytame.calibration.mapping import Calibration
from polytame.calibration.trends import BASIS, identity_of, trends_of, weigh_trend
from polytame.errors import PolytameError, warn
from polytame.kernels.exchange import project
from polytame.polynomial.claims import Claim
from polytame.solve.mixture import Posterior
from polytame.solve.region import region_of
from polytame.solve.slopes import pooled
from polytame.summary.summary import Summary

_BINS = 1024
_STRETCHES = 32  # runs of bins in which surprises are counted
_SURPRISE = 3.0  # the longest Newton step, in log-odds, that a stretch may ask for
_LEAST_SLOPE = 2e-3  # of the log-odds in t: too little to cost accuracy, enough to keep order
_SURE, _SURE_SLOPE = 12.0, 3.0  # above these log-odds floats are scarce, and order needs more
_ROOM = 0.02  # a doubt in every term, so that even a sure trend can bend to the constraint
_MOST_ROUNDS = 100
_SETTLED = 0.01  # squared standard errors that a last step may span


@dataclass(frozen=True)
class Bins:
    """The occupied bins: their basis rows at the mean t, and their weights of each class."""

    rows: Array
    positives: Array
    negatives: Array
    stretches: np.ndarray

    @classmethod
    def of(cls, t: Array, positive: np.ndarray, weights: Array) -> "Bins":
        cells = np.minimum(((t + 1) * (_BINS / 2)).astype(np.intp), _BINS - 1)
        counts = np.bincount(2 * cells + positive, weights, 2 * _BINS).reshape(-1, 2)
        used = np.flatnonzero(counts.any(axis=1))
        negatives, positives = counts[used].T
        means = np.bincount(cells, weights * t, _BINS)[used] / (negatives + positives)
        return cls(BASIS.rows(means), positives, negatives, used * _STRETCHES // _BINS)

    def loss(self, series: Array) -> float:
        odds = self.rows @ series
        return float(
            self.positives @ np.logaddexp(0, -odds) + self.negatives @ np.logaddexp(0, odds)
        )

    def summary(self, series: Array) -> Summary:
        """The least-squares problem, of unit noise, that matches the likelihood near a series."""
        odds = self.rows @ series
        up, down = expit(odds), expit(-odds)
        residuals = self.positives * down - self.negatives * up
        curvature = (self.positives + self.negatives) * up * down
        # A label against long odds has slope but no curvature, and would promise endless gain.
        pull, held = (np.bincount(self.stretches, part) for part in (residuals, curvature))
        lacking = np.maximum(np.abs(pull) / _SURPRISE - held, 0)
        spread = np.bincount(self.stretches, np.abs(residuals)) + 1e-300
        curvature += np.abs(residuals) * (lacking / spread)[self.stretches]
        gram = (self.rows.T * curvature) @ self.rows
        factor = np.linalg.cholesky(gram + (1e-12 * gram[0, 0] + 1e-9) * np.eye(len(gram))).T
        step = solve_triangular(factor, residuals @ self.rows, trans="T")
        return Summary(BASIS, factor, factor @ series + step, 0.0, len(odds))


def calibrate(scores: Array, positive: np.ndarray, weights: Array, kind: str) -> Calibration:
    """The calibration of finite scores, whose weights are positive and count as rows."""
    axis, standard = ScoreAxis.suiting(scores, weights, kind)
    bins = Bins.of(axis.position(standard), positive, weights)
    trends, identity = trends_of(axis), identity_of(axis)
    series = BASIS.constant * np.log((bins.positives.sum() + 0.5) / (bins.negatives.sum() + 0.5))
    stride, last = 1.0, 0 * series
    for _ in range(_MOST_ROUNDS):
        summary = bins.summary(series)
        weighed = [weigh_trend(summary, trend) for trend in trends]
        if identity is not None:
            misfit = summary.projection - summary.factor @ series
            gain = bins.loss(series) - bins.loss(identity) - misfit @ misfit / 2
            certain = Posterior(identity, np.zeros((len(series), 1)), 1.0, 0.0)
            weighed.append((certain, gain))
        parts, evidence = zip(*weighed, strict=True)
        shares = np.exp(np.array(evidence) - max(evidence))
        rising = _rising(pooled(list(parts), shares / shares.sum()))
        step = summary.factor @ (rising - series)
        if stride**2 * (step @ step) < _SETTLED:
            break
        # The weights of the families move with the fit, which can set the steps swinging.
        stride = stride / 2 if step @ (summary.factor @ last) < -0.5 * step @ step else stride
        last = rising - series
        series = series + stride * last
    else:
        warn(f"The calibration had not settled after {_MOST_ROUNDS} rounds. Check its plot.")
    return Calibration(axis, series + stride * (rising - series))


def _rising(posterior: Posterior) -> Array:
    """The rising series nearest to the posterior mean, in posterior standard deviations."""
    room = np.diag(_ROOM * np.arange(1.0, BASIS.degree + 2) ** -3)
    ways = np.ascontiguousarray(np.linalg.qr(np.vstack([posterior.root.T, room]), mode="r"))
    claims = [Claim("increasing", 1, 1, _LEAST_SLOPE, BASIS.domain)]
    series, t = _nearest(posterior.mean, ways, claims), np.linspace(-1, 1, 200, endpoint=False)
    if (sure := t[BASIS.evaluate(series, t) > _SURE]).size:
        claims.append(Claim("steep", 1, 1, _SURE_SLOPE, (float(sure[0]), 1.0)))
        return _nearest(posterior.mean, ways, claims)
    return series


def _nearest(start: Array, ways: Array, claims: list[Claim]) -> Array:
    region = region_of(BASIS, claims, (), "exact", 1.0)
    state, count = project(start, ways, region, 1.0, 1e3, 1e3)
    if count < 0:
        raise PolytameError("No rising calibration could be confirmed for these scores.")
    return state.point
