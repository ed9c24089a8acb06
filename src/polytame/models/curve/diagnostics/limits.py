"""Decision, detection and quantification limits by the calibration method of DIN 32645.

The standard's formulas are for a line under even noise. They are stated here by the curve's and a
reading's standard errors, which gives the same numbers, and also serves curves and weights.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.models.curve.checking import check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.diagnostics.residuals import has_noise
from polytame.models.curve.intervals import critical
from polytame.models.curve.intervals.readings import reading_of
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.polynomial import brackets
from polytame.polynomial.checks import checked_number

_SEARCHED = np.append(0.0, np.geomspace(1e-9, 1.0, 120))  # as shares of the highest x
_NEAR_THE_BLANK = 0.25  # the lowest x over the highest, up to which a report gives limits unasked


@dataclass(frozen=True)
class DetectionLimits:
    """The limits are values of x. One that lies above the highest standard is None.

    Attributes
    ----------
    critical_y
        The reading that a blank passes with chance `alpha`.
    decision
        The x of that reading (Nachweisgrenze).
    detection
        The x whose readings fall short of it with chance `beta` (Erfassungsgrenze).
    quantification
        The x whose two-sided interval at 1 − `alpha` reaches x/`k` (Bestimmungsgrenze).
    learned_noise
        Whether they allow for noise other than the even, normal kind that the standard assumes.
    """

    critical_y: float
    decision: float | None
    detection: float | None
    quantification: float | None
    alpha: float
    beta: float
    k: float
    replicates: int
    learned_noise: bool


def limits_of(
    curve: Curve,
    alpha: Any = 0.01,
    beta: Any = None,
    k: Any = 3.0,
    replicates: Any = 1,
    weight: Any = None,
    sigma: Any = None,
) -> DetectionLimits:
    alpha = _checked_risk(alpha, "alpha")
    beta = alpha if beta is None else _checked_risk(beta, "beta")
    if not (k := checked_number(k, "k")) > 0:
        raise InputError(Option("k"), f" must be positive, such as 3, not {k:g}.")
    if (replicates := checked_number(replicates, "replicates")) < 1 or replicates % 1:
        raise InputError(
            Option("replicates"), f" must be a whole number from 1, not {replicates:g}."
        )
    if obstacle := _obstacle(curve):
        raise InputError(f"Detection limits have no meaning here: {obstacle}.")
    reference = check_of(curve).refit or curve
    if weight is None and sigma is None:
        weight, sigma = _weighting_of_a_blank(curve)
    reading = reading_of(reference, "prediction", weight, sigma, ())
    values, slopes = Derivative.of(curve), Derivative.of(curve, 1)
    errors, freedom = Derivative.of(reference), critical.freedom_of(reference)
    blank, highest = np.zeros(1), curve.polynomial.domain[1]
    at_blank, at_highest = values.values(np.array([0.0, highest]))
    sign = math.copysign(1.0, at_highest - at_blank)

    def uncertainty(x: Array, curve_at: Array) -> Array:
        """Of the mean of the readings at x, less the curve at some point."""
        sd = reading.sd_of_means(np.array(replicates)) * reading.size(x, values.values(x))
        return np.asarray(np.hypot(sd, noise_sd(reference) * np.sqrt(errors.variances(curve_at))))

    def signal(x: Array) -> Array:
        return np.asarray(sign * (values.values(x) - at_blank))

    def resolution(x: Array) -> Array:
        """The change of y that goes with x/k."""
        return np.asarray(sign * slopes.values(x) * (x / slopes.frame.half_width) / k)

    t_alpha, t_beta, t_both = (critical.quantile(p, freedom) for p in (alpha, beta, alpha / 2))
    threshold = t_alpha * uncertainty(blank, blank).item()
    return DetectionLimits(
        float(at_blank + sign * threshold),
        _least_x(lambda x: signal(x) - threshold, highest),
        _least_x(lambda x: signal(x) - threshold - t_beta * uncertainty(x, blank), highest),
        _least_x(lambda x: resolution(x) - t_both * uncertainty(x, x), highest),
        alpha,
        beta,
        k,
        int(replicates),
        reference.learned is not None,
    )


def usual_limits(curve: Curve) -> DetectionLimits | None:
    """Those of the standard's own case: an unweighted straight line that starts near the blank."""
    (low, high), model = curve.polynomial.domain, curve.model
    is_line = model.is_plain and curve.polynomial.degree == 1
    if not (is_line and common_weight(curve)) or low > _NEAR_THE_BLANK * high or _obstacle(curve):
        return None
    limits = limits_of(curve)
    return None if limits.detection is None else limits


def _weighting_of_a_blank(curve: Curve) -> tuple[float | None, float | None]:
    """The weight or sigma of the lowest standard, where the rows differ in that."""
    sample, statistics = curve.sample, curve.statistics
    if curve.model.rule or common_weight(curve) or sample is None or not sample.x.size:
        return None, None
    weights = sample.weights if sample.y_weights is None else sample.y_weights
    root_weight = math.sqrt(weights[sample.x == sample.x.min()].mean()) / statistics.root_scale
    return (None, 1 / root_weight) if statistics.weighting == "sigma" else (root_weight**2, None)


def _obstacle(curve: Curve) -> str | None:
    axis, rule = curve.axis, curve.model.rule
    if axis.log:
        return "a log scale has no true place for the blank. Fit x itself"
    if axis.is_time or axis.has_integer_origin or curve.polynomial.domain[0] < 0:
        return "x must be an amount, which is 0 in a blank and never negative"
    if curve.has_link:
        return "they are for readings, and not for counts"
    if curve.model.loss not in ("squared", "huber"):
        return "they need the mean and the noise of the readings. Fit by least squares"
    if rule is not None and rule.variable == "x":
        return f"weights of {rule.name} give a blank no noise. Leave them out"
    if not has_noise(curve):
        return "the rows show no noise. Give sigma"
    if curve.polynomial.degree == 0:
        return "the curve is constant"
    return None


def _checked_risk(risk: Any, name: str) -> float:
    if not 1e-12 <= (number := checked_number(risk, name)) <= 0.5:
        raise InputError(f"The risk {name} must lie between 1e-12 and 0.5, not {number:g}.")
    return number


def _least_x(margin: Callable[[Array], Array], highest: float) -> float | None:
    """Where the margin first turns positive."""
    x = highest * _SEARCHED
    if not (is_reached := margin(x[1:]) > 0).any():
        return None
    first = int(is_reached.argmax())
    return float(brackets.solve(lambda x, _: margin(x), x[[first]], x[[first + 1]])[0])
