"""The sizes that the automatic fit measures its priors against."""

from dataclasses import dataclass

import numpy as np

from polytame.rows.curve import CurveRows
from polytame.summary.passes import weight_sums_of
from polytame.summary.summary import CurveSummary
from polytame.summary.weights import MOST_ANCHORS


@dataclass(frozen=True)
class Scales:
    """Weights tell how precise the rows are, not how large the curve is, so these discount them.

    `total_weight` and `y_variance` are left out for rows of equal weight, whose summary tells them.
    """

    known_variance: float | None = None  # of the noise in a row of unit weight
    total_weight: float | None = None  # with the few heaviest rows, the anchors, cut down
    y_variance: float | None = None  # unweighted
    is_certain: bool = False  # the known variance cannot have been understated

    @classmethod
    def of(cls, rows: CurveRows, copies: float) -> "Scales":
        if rows.weighting == "equal":
            return cls(rows.known_variance)
        weights, light, first, second = weight_sums_of(rows)
        cap = weights[-1 - min(rows.count // 3, MOST_ANCHORS)]
        variance = max(second / rows.count - (first / rows.count) ** 2, 0.0)
        weight, known = (light + np.minimum(weights, cap).sum()) / copies, rows.known_variance
        if rows.weighting == "working":  # the variance is a dispersion, which is 1 at the least
            return cls(known or 1.0, weight, variance, is_certain=known is not None)
        return cls(known, weight, variance)

    def weight(self, summary: CurveSummary) -> float:
        return float(self.total_weight or summary.factor[0, 0] ** 2)

    def squares(self, summary: CurveSummary) -> float:
        """The sum of squares of y about its mean, were the weight shared evenly."""
        return self.weight(summary) * self.y_variance if self.y_variance else summary.total_sum
