"""Fit a calibration: bin the scores once, then reweight the bins until the log-odds settle."""

import numpy as np

from polytame.arrays import Array
from polytame.errors import PolytameError, warn
from polytame.functions.factor import Factor
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.links import TAPERED_LOGIT
from polytame.functions.shapes import Shape
from polytame.functions.space import Space
from polytame.kernels.blas import serial_blas
from polytame.kernels.solvers.exchange import Region
from polytame.models.calibration.axis import BASIS, factor_suiting
from polytame.models.calibration.trends import trends_of
from polytame.noise.families import Bernoulli
from polytame.noise.likelihood import Expansion
from polytame.noise.reweighting import Reweighting, Step
from polytame.polynomial.claims import Claim
from polytame.solve.constraints.projection import projected, proved
from polytame.solve.constraints.region import region_of
from polytame.solve.evidence.posterior import Posterior, averaged
from polytame.summary.summary import NormalEquations

_BINS = 1024
_GROUPS = 32  # runs of bins, in each of which the Newton step is damped
_LONGEST_STEP = 3.0  # in log-odds, for any group
_LEAST_SLOPE = 2e-3  # of the log-odds in t: too little to cost accuracy, enough to keep order
_TAIL, _TAIL_SLOPE = 12.0, 3.0  # above these log-odds floats are scarce, and order needs more
_JITTER = 0.02  # added uncertainty, so that even a degenerate posterior can meet the constraint
_MOST_ROUNDS = 100
_SETTLED = 0.01  # squared standard errors that a last step may span
_LABELS = np.array([[0.0], [1.0]])
_RISING = Claim("increasing", 1, 1, _LEAST_SLOPE, BASIS.domain)
_DECAY = np.arange(1.0, BASIS.degree + 2) ** -3  # of each coefficient's share in a correction


def calibrate(scores: Array, positive: np.ndarray, weights: Array, kind: str) -> Function:
    """The calibration of finite scores, whose weights are positive and count as rows."""
    factor, t = factor_suiting(scores, weights, kind)
    space = Space((NumberInput("score", {"own": factor}, shapes=(Shape("increasing"),)),))
    with serial_blas():
        fit = _BinnedFit(factor, t, positive, weights)
        negatives, positives = fit.counts.sum(axis=1) + 0.5
        series, settled = fit.run(BASIS.constant * np.log(positives / negatives), _MOST_ROUNDS)
    if not settled:
        warn(f"The calibration had not settled after {_MOST_ROUNDS} rounds. Check its plot.")
    moves = np.diag(_DECAY)
    series = proved(
        series, _region(_RISING), 1.0, moves, lambda c: Function(space, c[None]).certify()
    )
    if series is None:
        raise PolytameError("No rising calibration could be proved for these scores.")
    return Function(space, series[None], TAPERED_LOGIT)


class _BinnedFit(Reweighting[NormalEquations]):
    """Logistic regression on the occupied bins, each at the mean t of its scores."""

    def __init__(self, factor: Factor, t: Array, positive: np.ndarray, weights: Array) -> None:
        cells = np.minimum(((t + 1) * (_BINS / 2)).astype(np.intp), _BINS - 1)
        counts = np.bincount(2 * cells + positive, weights, 2 * _BINS).reshape(-1, 2)
        used = np.flatnonzero(counts.any(axis=1))
        self.counts = np.asarray(counts[used].T, float)  # a row for each class
        means = np.bincount(cells, weights * t, _BINS)[used] / self.counts.sum(axis=0)
        self._design, self._groups = BASIS.rows(means), used * _GROUPS // _BINS
        self._trends, self._identity = trends_of(factor)

    def summarise(self, estimate: Array) -> NormalEquations:
        deviance, score, information = self._expanded(estimate)
        # A label against long odds has slope but no curvature, and would promise endless gain.
        parts = score, information, np.abs(score)
        gradient, curvature, total = (np.bincount(self._groups, part) for part in parts)
        damping = np.maximum(np.abs(gradient) / _LONGEST_STEP - curvature, 0) / (total + 1e-300)
        roots = np.sqrt(information + np.abs(score) * damping[self._groups] + 1e-300)
        sums = NormalEquations.empty(estimate)
        sums.include(self._design.T * roots, score / roots)
        sums.deviance = float(deviance.sum())
        return sums

    def solve(self, estimate: Array, sums: NormalEquations) -> Array:
        summary = sums.factorised(1e-12 * sums.gram[0, 0] + 1e-9)
        parts = [trend.condition(summary) for trend in self._trends]
        if (identity := self._identity) is not None:
            # It may be far from the estimate, so it is judged by its own deviance.
            change = self._expanded(identity).deviance.sum() - sums.deviance
            evidence = -(summary.residual_sum(estimate) + change) / 2
            parts.append(Posterior(identity, np.zeros((identity.size, 1)), 1.0, 0.0, evidence))
        return _rising(averaged(parts))

    def overlap(self, step: Step[NormalEquations], other: Step[NormalEquations]) -> float:
        return (
            float((step.end - step.start) @ step.sums.gram @ (other.end - other.start)) / _SETTLED
        )

    def _expanded(self, series: Array) -> Expansion:
        by_class = Bernoulli().expanded(_LABELS, self._design @ series, self.counts)
        return Expansion(*(part.sum(axis=0) for part in by_class))


def _rising(posterior: Posterior) -> Array:
    """The rising series nearest to the posterior mean, in posterior standard deviations."""
    root = np.hstack([posterior.root, np.diag(_JITTER * _DECAY)])
    series = projected(posterior.mean, root, _region(_RISING), 1.0)
    t = np.linspace(-1, 1, 200, endpoint=False)
    if (tail := t[BASIS.evaluate(series, t) > _TAIL]).size:
        steep = Claim("steep", 1, 1, _TAIL_SLOPE, (float(tail[0]), 1.0))
        return projected(posterior.mean, root, _region(_RISING, steep), 1.0)
    return series


def _region(*claims: Claim) -> Region:
    return region_of(BASIS, list(claims), (), "exact", 1.0)
