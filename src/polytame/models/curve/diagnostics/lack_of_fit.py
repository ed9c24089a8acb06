"""The F test of a curve against the pure error of replicates."""

import numpy as np

from polytame.arrays import Array, frozen
from polytame.kernels.passes import bins as sum_of
from polytame.kernels.tables.lookup import cells_of
from polytame.kernels.threads import map_chunks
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
from polytame.rows.copies import at_some_x
from polytame.special import f_tail

_MOST_LEVELS = 2**16  # distinct x, whose sums stay in the cache


def lack_of_fit(curve: Curve, rows: Chunk, is_sample: bool) -> LackOfFit | None:
    """None without replicates that differ, or if the curve has a parameter for each x."""
    model = curve.model
    if model.loss != "squared" or model.family or model.correlated:
        return None  # counts and covariances have their chi-squared instead
    tested = _replicated_rows(rows)
    if tested is None or (test := _f_test(curve, tested)) is None:
        return None
    p_values = [f_tail(*test)]
    # The textbook's test errs too often where the noise is uneven.
    refit = check_of(curve).refit if curve.model.noise is None else None
    if refit and (weighted := _f_test(refit, tested)):
        p_values.append(f_tail(*weighted))
    sample = tested.y.size if is_sample or tested.y.size < rows.y.size else None
    return LackOfFit(*test, p_values[0], max(p_values) < FALSE_ALARMS, sample)


def _replicated_rows(rows: Chunk) -> Chunk | None:
    """All the rows at up to about `_MOST_LEVELS` of the x; None if no x is seen to repeat."""
    share = min(_MOST_LEVELS / rows.y.size, 1.0)
    probes = at_some_x(rows, share)
    if 0 < (levels := np.unique(probes.x).size) == probes.y.size:
        return None
    return at_some_x(rows, share * _MOST_LEVELS / (levels or share))


def _f_test(curve: Curve, rows: Chunk) -> tuple[float, float, int] | None:
    """F, and its two degrees of freedom."""
    if not has_noise(curve):
        return None
    levels, count = np.unique(rows.x), rows.y.size
    # A sample has used up only its share of the parameters.
    freedom = levels.size - curve.statistics.effective_degrees * min(count / curve.rows_counted, 1)
    if levels.size == count or freedom < 0.5:
        return None
    sums, unit = _sums_at(frozen(levels), curve, rows), curve.statistics.noise_sd
    totals = sums[:, sum_of.WEIGHT]
    means = sums[:, sum_of.FIRST_Y] + sums[:, sum_of.Y] / totals
    # A textbook fit takes every row for a reading, but the others take a copy for none.
    discounts = curve.model.method == "automatic" or curve.model.noise == "learned"
    pure_freedom = round(count / (copies_in(rows) if discounts else 1.0)) - levels.size
    if pure_freedom < 1:
        return None
    pure_error = float(sum_of.within(sums).sum()) / pure_freedom
    if not pure_error > (rounding_of(curve) / (unit or 1.0)) ** 2:
        return None
    return float(totals @ np.square(means)) / freedom / pure_error, freedom, pure_freedom


def _sums_at(levels: Array, curve: Curve, rows: Chunk) -> Array:
    """Of the residuals over the noise's SD, with a bin for each level of x."""
    fitted, span = curve.polynomial(levels), (float(levels[0]), float(levels[-1]))

    def sums(part: slice) -> Array:
        chunk = rows.taking(part)
        x, weights = frozen(chunk.x), frozen(relative_sds(curve, chunk) ** -2.0)
        level = cells_of(levels, x, span)
        residuals = frozen((chunk.y - fitted[level]) / curve.statistics.noise_sd)
        return sum_of.sums_in_bins(level, x, residuals, weights, levels.size)

    return sum_of.merged(map_chunks(sums, rows.y.size))
