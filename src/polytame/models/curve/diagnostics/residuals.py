"""Each row's residual and leverage, and whether it is an outlier or has undue influence.

The usual cut-offs for Cook's distance flag some row of most small, clean tables. So a row is
influential only if it both disagrees with the others and moves the curve by a standard error.
"""

import functools
import math
from dataclasses import dataclass, fields

import numpy as np

from polytame.arrays import EPSILON, Array, Indices
from polytame.errors import InputError
from polytame.io.reports.text import text_table
from polytame.models.curve.checking import ROUNDING, check_of
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.intervals import count_sds
from polytame.models.curve.diagnostics.rows import PlacedRows, kept_rows
from polytame.models.curve.intervals import critical
from polytame.models.curve.intervals.readings import NewReading
from polytame.models.curve.intervals.scatter import Scatter
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.state import Curve
from polytame.rows.chunk import Chunk

FLAGS = ("", "outlier", "influential", "high leverage")
ORDINARY, OUTLIER, INFLUENTIAL, HIGH_LEVERAGE = range(len(FLAGS))
FALSE_ALARMS = 0.01  # the chance that any row of a clean table disagrees with the others
# Such a row all but decides the curve at its x, in a design whose other rows check each other.
_HIGH_LEVERAGE, _TIMES_THE_MEAN_LEVERAGE = 0.95, 3.0
_SOLE_SUPPORT = 1e-9  # a row with leverage this near 1 has no residual to judge
_SMOOTH_LOSSES = ("squared", "huber")  # a few rows settle the others, whatever their leverage
_LAST_DIGITS = 64 * EPSILON
_ROWS_PRINTED = 50


@dataclass(frozen=True, eq=False, repr=False)
class ResidualTable:
    """What `fit.residuals()` gives: arrays with an entry for each row that was used.

    Attributes
    ----------
    row
        Its position among the rows as they were given, from 0.
    x, y, fit, residual
        The residual is y − fit. For counts, the fit is the expected count.
    standardised
        The residual over its own standard deviation, which allows for weight and leverage.
    leverage
        The share of the fit at its x that comes from the row itself; 0 for a discounted outlier.
    flag
        "influential", "outlier", "high leverage" or "".
    """

    row: Indices
    x: np.ndarray
    y: Array
    fit: Array
    residual: Array
    standardised: Array
    leverage: Array
    flag: np.ndarray

    def as_dict(self) -> dict[str, np.ndarray]:
        """The columns by name, ready for a data frame."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __len__(self) -> int:
        return self.y.size

    def __repr__(self) -> str:
        columns = [
            [
                name,
                *(f"{v:.6g}" if isinstance(v, float) else str(v) for v in values[:_ROWS_PRINTED]),
            ]
            for name, values in self.as_dict().items()
        ]
        lines = text_table(list(zip(*columns, strict=True)), left=[len(columns) - 1])
        more = len(self) - _ROWS_PRINTED
        return "\n".join([*lines, f"and {more:,} more rows"] if more > 0 else lines)


@dataclass(frozen=True, eq=False)
class Judged:
    """`pulls` say how far each row moves the curve at its x. `codes` are positions in `FLAGS`."""

    fitted: Array
    standardised: Array
    leverages: Array
    pulls: Array
    codes: np.ndarray


class RowJudge:
    """Judges the rows of one curve, in any number of parts.

    Rows are flagged by the noise that bands rest on, so uneven or heavy noise raises no alarm.
    """

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        # The rows reach a simplified curve only through its original.
        self._original = curve = curve.simplification.original if curve.simplification else curve
        self._errors = Derivative.of(curve)
        self._reference = check_of(curve).refit or curve
        self._mean_leverage = curve.statistics.effective_degrees / curve.rows_counted
        self._tail = critical.tail_of(1 - FALSE_ALARMS, curve.statistics.rows_used)
        self._leverage_scale = 1.0
        if has_leverages(curve) and not is_linear(curve) and (kept := kept_rows(curve)):
            # A posterior's variance also holds the doubt about the prior, which no row causes.
            mean = self._leverages(kept.chunk).mean()
            self._leverage_scale = self._mean_leverage / (mean or 1.0)

    def table(self, rows: PlacedRows) -> ResidualTable:
        """The rows of a sample are numbered as they come."""
        judged, given = self.judged(rows), rows.as_given(self._curve)
        fitted = judged.fitted * rows.chunk.weights if self._curve.has_link else judged.fitted
        return ResidualTable(
            np.arange(fitted.size) if rows.positions is None else rows.positions.copy(),
            given["x"].copy(),
            given["y"].copy(),
            fitted,
            given["y"] - fitted,
            judged.standardised,
            judged.leverages,
            np.array(FLAGS, object)[judged.codes],
        )

    @np.errstate(all="ignore")
    def judged(self, rows: PlacedRows) -> Judged:
        curve, reference, chunk = self._curve, self._reference, rows.chunk
        fitted = self._fitted(chunk.x)
        residuals, unknown = chunk.y - fitted, np.full(fitted.size, np.nan)
        codes = np.full(fitted.size, ORDINARY, np.int8)
        if curve.model.loss not in _SMOOTH_LOSSES:
            return Judged(fitted, unknown, unknown, unknown, codes)
        is_listed = np.zeros(fitted.size, bool)
        if rows.positions is not None and reference.outliers.size:
            is_listed = np.isin(rows.positions, reference.outliers)
        leverages = np.minimum(self._leverages(chunk) * self._leverage_scale, 1.0)
        if curve.outliers.size:  # they are its own, and were discounted
            leverages[is_listed] = 0.0
        room = np.where(leverages < 1 - _SOLE_SUPPORT, 1 - leverages, np.nan)
        if is_automatic := self._original.model.method == "automatic":
            # A row that also sways the choice of prior keeps more of its residual than this says.
            room = np.fmax(room, 1 - self._mean_leverage)
        if not has_leverages(curve):  # though `room` is still the residual's share of the variance
            leverages = unknown
        pulls = residuals * leverages / room
        if not is_automatic:  # which gives a lone row its own freedom, and no say elsewhere
            high = max(_HIGH_LEVERAGE, _TIMES_THE_MEAN_LEVERAGE * self._mean_leverage)
            codes[leverages > high] = HIGH_LEVERAGE
        if not has_noise(curve):
            return Judged(fitted, unknown, leverages, pulls, codes)

        sds = sds_of(curve, chunk)
        scores = standardised = residuals / (sds * np.sqrt(room))
        if family := curve.model.count_family:  # small counts' deviances are far nearer to normal
            deviances = chunk.weights * np.maximum(family.deviances(chunk.y, fitted), 0.0)
            scores = np.copysign(np.sqrt(deviances / room), residuals) / noise_sd(curve)
        elif reference is not curve:
            sds = sds_of(reference, chunk)
            scores = (chunk.y - reference.polynomial(chunk.x)) / (sds * np.sqrt(room))
        low, high = self._usual_scores
        disagrees = is_listed | (scores < low) | (scores > high)
        codes[disagrees] = OUTLIER
        if not _resists_outliers(curve):
            if curve.learned is None and reference.learned is not None:
                # Long tails may explain a row, but a textbook curve follows it all the same.
                freedom = critical.freedom_of(reference, of_readings=True)
                disagrees |= np.abs(scores) > critical.quantile(self._tail, freedom)
            codes[disagrees & (np.abs(pulls) > sds * np.sqrt(leverages))] = INFLUENTIAL
        return Judged(fitted, standardised, leverages, pulls, codes)

    def _fitted(self, x: Array) -> Array:
        return self._curve.function.link.mean(self._curve.polynomial(x))

    def _leverages(self, chunk: Chunk) -> Array:
        variances = self._errors.variances(chunk.x)
        if family := self._curve.model.count_family:
            return variances * chunk.weights * family.variance(self._fitted(chunk.x))
        return variances / np.square(relative_sds(self._original, chunk))

    @functools.cached_property
    def _usual_scores(self) -> tuple[float, float]:
        """The range that all the standardised residuals keep to, but for `FALSE_ALARMS`."""
        curve, model = self._reference, self._reference.model
        is_textbook = model.loss == "squared" and not (model.family or model.uncertain_x)
        if curve.learned or curve.sigma_stands or model.method == "automatic" or not is_textbook:
            scatter = Scatter.of(NewReading(curve, np.ones(())), self._tail)
            return (scatter.median - scatter.below).item(), (scatter.median + scatter.above).item()
        freedom = curve.rows_counted - curve.statistics.effective_degrees
        if freedom < 2:
            return -math.inf, math.inf
        # The SD includes the row's own residual. Without it, the score would be Student's t.
        t = critical.quantile(self._tail, freedom - 1)
        limit = t * math.sqrt(freedom / (freedom - 1 + t * t))
        return -limit, limit


def residuals_of(curve: Curve, rows: PlacedRows | None) -> ResidualTable:
    if rows is None or rows.positions is None:
        kept = "none" if rows is None else "only a sample"
        raise InputError(
            f"The fit keeps {kept} of its {curve.statistics.rows_used:,} rows. "
            "Give them again, as in fit.residuals(x, y)."
        )
    return RowJudge(curve).table(rows)


def is_linear(curve: Curve) -> bool:
    """Whether the fit is linear in y, or in a working y, so that its leverages are exact."""
    model = curve.model
    is_textbook = model.loss == "squared" and curve.learned is None
    return is_textbook and model.method != "automatic" and not model.constraints


def has_noise(curve: Curve) -> bool:
    """Whether the noise's size is stated, or is estimated and is more than rounding."""
    return curve.sigma_stands or (curve.statistics.noise_sd or 0.0) > rounding_of(curve)


def rounding_of(curve: Curve) -> float:
    """A large constant in y costs only its own last digits."""
    statistics = curve.statistics
    variation = statistics.total_norm / math.sqrt(statistics.rows_used)
    size = float(np.abs(curve.polynomial.coefficients).max())
    return max(ROUNDING * variation, _LAST_DIGITS * size)


def relative_sds(curve: Curve, chunk: Chunk) -> Array:
    """Of each row, or of them all, in units of the curve's noise SD."""
    sizes = np.ones(()) if curve.learned is None else curve.learned.size(chunk.x)
    return sizes / chunk.weights ** (curve.weight_power / 2) if chunk.weights.size else sizes


def sds_of(curve: Curve, chunk: Chunk) -> Array:
    if curve.has_link:
        return count_sds(curve, curve.function.link.mean(curve.polynomial(chunk.x)), chunk.weights)
    return relative_sds(curve, chunk) * noise_sd(curve)


def has_leverages(curve: Curve) -> bool:
    """A correlated row's share in the fit at its x says nothing of its influence."""
    return curve.model.loss in _SMOOTH_LOSSES and not curve.model.correlated


def _resists_outliers(curve: Curve) -> bool:
    is_heavy = curve.learned is not None and curve.learned.tails == "heavy"
    return is_heavy or curve.model.loss != "squared"
