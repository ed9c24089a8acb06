"""The sizes that the automatic fit measures its priors against."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.kernels.survey import Scaling
from polytame.summary.rows import Rows
from polytame.summary.summary import Summary

_MOST_ANCHORS = 8


@dataclass(frozen=True)
class Scales:
    """Weights tell how precise the rows are, not how large the curve is, so these discount them.

    The last two are left out for rows of equal weight, whose summary tells them.
    """

    known_variance: float | None = None  # of the noise in a row of unit weight
    total_weight: float | None = None  # with the few heaviest rows, the anchors, cut down
    y_variance: float | None = None  # unweighted

    @classmethod
    def of(cls, rows: Rows) -> "Scales":
        if rows.weighting == "equal":
            return cls(rows.known_variance)
        heaviest, sums = zip(*rows.map(_tally), strict=True)
        light, first, second = np.sum(sums, axis=0)
        weights = np.sort(np.concatenate(heaviest))
        cap = weights[-1 - min(rows.count // 3, _MOST_ANCHORS)]
        variance = max(second / rows.count - (first / rows.count) ** 2, 0.0)
        return cls(rows.known_variance, light + np.minimum(weights, cap).sum(), variance)

    def weight(self, summary: Summary) -> float:
        return float(self.total_weight or summary.factor[0, 0] ** 2)

    def squares(self, summary: Summary) -> float:
        """The sum of squares of y about its mean, were the weight shared evenly."""
        return self.weight(summary) * self.y_variance if self.y_variance else summary.total_sum


def _tally(x: Array, y: Array, weights: Array, scaling: Scaling) -> tuple[Array, list[float]]:
    """A chunk's heaviest weights; the sums of its other weights, of y and of y²."""
    y_scale, offset, weight_scale = scaling
    y, split = y * y_scale - offset, max(x.size - _MOST_ANCHORS - 1, 0)
    weights = np.partition(weights * weight_scale if weights.size else np.ones(x.size), split)
    return weights[split:].copy(), [weights[:split].sum(), y.sum(), np.square(y).sum()]
