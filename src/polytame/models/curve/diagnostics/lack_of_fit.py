"""The F test of a curve against the pure error of replicates."""

import numpy as np

from polytame.models.curve.checking import check_of
from polytame.models.curve.diagnostics.findings import LackOfFit
from polytame.models.curve.diagnostics.residuals import (
    FALSE_ALARMS,
    has_noise,
    relative_sds,
    rounding_of,
)
from polytame.models.curve.diagnostics.rows import copies_in
from polytame.models.curve.state import Curve
from polytame.rows.chunk import Chunk
from polytame.special import f_tail


def lack_of_fit(curve: Curve, rows: Chunk, is_sample: bool) -> LackOfFit | None:
    """None without replicates that differ, or if the curve has a parameter for each x."""
    model = curve.model
    if model.loss != "squared" or model.family or model.correlated:
        return None  # counts and covariances have their chi-squared instead
    if (test := _f_test(curve, rows)) is None:
        return None
    p_values = [f_tail(*test)]
    # The textbook's test errs too often where the noise is uneven.
    refit = check_of(curve).refit if curve.model.noise is None else None
    if refit and (weighted := _f_test(refit, rows)):
        p_values.append(f_tail(*weighted))
    sample = rows.y.size if is_sample else None
    return LackOfFit(*test, p_values[0], max(p_values) < FALSE_ALARMS, sample)


def _f_test(curve: Curve, rows: Chunk) -> tuple[float, float, int] | None:
    """F, and its two degrees of freedom."""
    if not has_noise(curve):
        return None
    levels, count = np.unique(rows.x), rows.y.size
    # A sample has used up only its share of the parameters.
    freedom = levels.size - curve.statistics.effective_degrees * min(count / curve.rows_counted, 1)
    if levels.size == count or freedom < 0.5:
        return None
    level, unit = levels.searchsorted(rows.x), curve.statistics.noise_sd
    weights = np.broadcast_to(relative_sds(curve, rows) ** -2.0, count)
    residuals = (rows.y - curve.polynomial(levels)[level]) / unit
    totals = np.bincount(level, weights)
    means = np.bincount(level, weights * residuals) / totals
    # A textbook fit takes every row for a reading, but the others take a copy for none.
    discounts = curve.model.method == "automatic" or curve.model.noise == "learned"
    pure_freedom = round(count / (copies_in(rows) if discounts else 1.0)) - levels.size
    if pure_freedom < 1:
        return None
    pure_error = float(weights @ np.square(residuals - means[level])) / pure_freedom
    if not pure_error > (rounding_of(curve) / (unit or 1.0)) ** 2:
        return None
    return float(totals @ np.square(means)) / freedom / pure_error, freedom, pure_freedom
