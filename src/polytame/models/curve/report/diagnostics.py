"""The figures that need rows: worked out from a fit's sample, or as they were saved."""

import math

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.piecewise import Piecewise
from polytame.kernels.blas import serial_blas
from polytame.models.curve.coefficients import converted, frame_for
from polytame.models.curve.counts.predictor import predictor_of
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.report.digits import trusted_digits
from polytame.models.curve.state import Curve, Diagnostics
from polytame.rows.curve import Sample

_SOLE_SUPPORT = 1e-9  # a row with leverage this near 1 is all that holds some coefficient


@serial_blas()  # on a sample of the rows, waking its threads costs more than they save
def diagnostics_of(curve: Curve, powers: Array | None = None) -> Diagnostics:
    """`powers` are the coefficients of x, which take long to find at a high degree."""
    if isinstance(sample := curve.evidence, Diagnostics):
        return sample
    if curve.has_link:
        digits = diagnostics_of(predictor_of(curve), powers).trusted_digits
        return Diagnostics(digits, common_weight(curve), None, False)
    rows = without_outliers(curve, sample) if sample.x.size else _stand_in(curve, sample)
    digits = None
    if not isinstance(curve.polynomial, Piecewise):
        if powers is None:
            powers = converted(curve, frame_for(curve, None))[0]
        digits = trusted_digits(curve, rows, powers)
    is_fitted_to_rows = sample.x.size and curve.simplification is None
    left_out = _leave_one_out(curve, rows) if is_fitted_to_rows else (None, False)
    return Diagnostics(digits, common_weight(curve), *left_out)


def common_weight(curve: Curve) -> float | None:
    """The standard weight that every row has, or None if they differ."""
    if isinstance(curve.evidence, Diagnostics):
        return curve.evidence.common_weight
    sample = curve.evidence
    weights = sample.weights if sample.y_weights is None else sample.y_weights
    if not weights.size:
        return 1.0
    return float(weights[0]) if weights.min() == weights.max() else None


def without_outliers(curve: Curve, sample: Sample) -> Sample:
    """They are the rows that lie farthest out, and a sample holds its share of them."""
    if curve.learned is None or not curve.outliers.size:
        return sample
    x, y, weights = sample.x, sample.y, sample.weights
    errors = np.abs(y - curve.polynomial(x)) / curve.learned.size(x)
    errors *= np.sqrt(weights) if weights.size else 1.0
    count = math.ceil(curve.outliers.size * x.size / curve.statistics.rows_used)
    kept = np.sort(np.argsort(errors)[:-count])
    return Sample(x[kept], y[kept], weights[kept] if weights.size else weights, sample.bits)


def _stand_in(curve: Curve, empty: Sample) -> Sample:
    """Even rows that scatter about the curve as the real ones do, for a fit that kept none."""
    statistics = curve.statistics
    # Slightly uneven, or round ends could give round x and y, which would pass for exact ones.
    shares = np.linspace(0, 1, min(statistics.rows_used, 500)) ** 1.001
    x = np.interp(shares, (0, 1), curve.polynomial.domain)
    weight = float(empty.weights.mean()) if empty.weights.size else 1.0
    scatter = statistics.residual_norm / math.sqrt(statistics.rows_used * weight)
    y = curve.polynomial(x) + np.resize([scatter, -scatter], x.size)
    return Sample(x, y, np.full(x.size if empty.weights.size else 0, weight), empty.bits)


def _leave_one_out(curve: Curve, sample: Sample) -> tuple[float | None, bool]:
    """The root mean square of each row's error when the others predict it, and whether it is exact.

    Where the fit is linear in y, that error is the residual over 1 − leverage.
    """
    model, statistics, part = curve.model, curve.statistics, Derivative.of(curve)
    if model.loss in ("minimax", "quantile"):  # a few rows settle these, whatever their leverage
        return None, False
    if model.correlated:  # the other rows would tell of a row's error as well as of the curve
        return None, False
    weights = sample.weights if sample.weights.size else 1.0
    with np.errstate(all="ignore"):
        residuals = (sample.y - part.values(sample.x)) * np.sqrt(weights)
        leverages = weights * part.variances(sample.x)
    is_linear = model.method != "automatic" and model.loss == "squared" and not model.constraints
    is_linear &= not model.uncertain_x
    if curve.learned is not None:
        is_linear, leverages = False, leverages / curve.learned.size(sample.x) ** 2
    if not is_linear:
        usual = statistics.effective_degrees / curve.rows_counted
        leverages *= usual / (leverages.mean() or 1.0)
        leverages[leverages > 1 - _SOLE_SUPPORT] = usual
    if not leverages.max() < 1 - _SOLE_SUPPORT:
        return None, False
    residuals /= np.abs(residuals).max() or 1.0
    growth = np.linalg.norm(residuals / (1 - leverages)) / (np.linalg.norm(residuals) or 1.0)
    error = statistics.residual_norm / math.sqrt(curve.rows_counted) * float(growth)
    if not math.isfinite(error):
        return None, False
    return error, is_linear and sample.x.size == statistics.rows_used
