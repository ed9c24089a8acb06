"""Statistical linearisation, for a curve that is free to bend within the uncertainty of x.

Ripples that fine bring a curve nearer to every row, so the distance along its own tangents would
reward them. Its mean slope over the error in x has no such ripples, and is the tangent's wherever
the curve is straight on that scale.
"""

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.piecewise import CurveValue

_SCORES = np.linspace(-3.0, 3.0, 13)
_CHANCES = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


def blurred(
    curve: CurveValue, feet: Array, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    """As `linearised_at_feet`, along the curve's regression lines about these feet."""
    sds = np.where(x_sds > 0, x_sds, 1.0)
    points = (feet + np.outer(_SCORES, x_sds)).clip(*curve.domain)
    scores, values = (points - feet) / sds, curve(points)
    mean_score, mean_value = _CHANCES @ scores, _CHANCES @ values
    scores -= mean_score
    values -= mean_value
    spreads = _CHANCES @ np.square(scores)
    rises = _CHANCES @ (scores * values) / np.where(spreads > 0, spreads, 1.0)
    added = np.square(rises) + _CHANCES @ np.square(values - rises * scores)
    residuals = y - values[_SCORES.size // 2] - mean_value - rises * (x - feet) / sds
    feet = (x + x_sds * rises * residuals / (y_variances + added)).clip(*curve.domain)
    return np.array([feet, curve(feet), y - rises * (x - feet) / sds, added])
