"""The arrays behind a plot of a fit."""

from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.links import IDENTITY
from polytame.functions.warps import Logarithm
from polytame.io.reports.layout import abridged
from polytame.models.curve.checking import check_of
from polytame.models.curve.counts.picture import label_of, pearson_residuals
from polytame.models.curve.diagnostics.rows import source_of, standard_chunk
from polytame.models.curve.intervals.bands import band
from polytame.models.curve.noise import FittedNoise
from polytame.models.curve.picture.grid import grid_of, scale_of
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.report.short import caption_of
from polytame.models.curve.state import Curve
from polytame.plots.picture import CurvePicture, DrawnRows
from polytame.rows.chunk import NO_VALUES, Chunk, joined
from polytame.rows.points import Points

_BRIEFEST_DATES = 0.01  # seconds
_FAR_OUT = 2.5  # standard deviations, which every outlier exceeds
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_NO_ROWS = Chunk((NO_VALUES,), NO_VALUES, NO_VALUES)


def picture_of(
    curve: Curve,
    noise: FittedNoise,
    x: Any,
    y: Any,
    derivative: int,
    level: float | None,
    weights: Any = None,
    sigma: Any = None,
) -> CurvePicture:
    axis, link = curve.axis, IDENTITY if derivative else curve.function.link
    drawn = curve.polynomial.derivative(derivative) if derivative else curve.function.bridged
    scale = scale_of(curve)
    grid, is_blank = grid_of(curve, derivative, scale)
    # The user's own x may be coarser than the grid, and its ends may round outside the domain.
    points = axis.values(grid)
    points = points[_is_inside(curve, axis.numbers(points))]
    knots = axis.numbers(points)
    rows, outliers = (
        (_NO_ROWS, _NO_ROWS) if derivative else _rows(curve, noise, x, y, weights, sigma)
    )
    sizes = _sizes(curve, noise, points) if rows.y.size else None
    has_weights = rows.weights.size > 0 and (curve.model.uncertain_x or not common_weight(curve))
    is_uneven = sizes is not None and (has_weights or (np.ptp(sizes) > 0 and _is_known(curve)))

    def shown(numbers: Array) -> np.ndarray:
        if scale is not None:
            return scale.side * (numbers - scale.origin)
        return numbers if _is_drawn_as_counted(curve) else axis.values(numbers)

    def with_residuals(chunk: Chunk) -> DrawnRows:
        places = shown(chunk.x)
        if curve.has_link:
            return DrawnRows(places, chunk.y, pearson_residuals(curve, chunk))
        residuals = chunk.y - curve.function.bridged(chunk.x)
        if sizes is not None and is_uneven:
            standard = chunk.weights if chunk.weights.size else common_weight(curve) or 1
            residuals *= standard ** (_weight_power(curve) / 2)
            residuals /= np.interp(chunk.x, knots, sizes)
        return DrawnRows(places, chunk.y, residuals)

    bands = {
        name: (np.interp(grid, knots, lower), np.interp(grid, knots, upper))
        for name, (lower, upper) in _bands(curve, points, derivative, level).items()
    }
    return CurvePicture(
        _labels(curve, derivative, scale),
        axis.log or scale is not None,
        shown(grid),
        np.where(is_blank, np.nan, link.mean(drawn(grid))),
        bands,
        with_residuals(rows),
        with_residuals(outliers),
        bool(is_uneven) or curve.has_link,
        scale is not None and scale.side < 0,
        axis.least_dose,
        formula=() if derivative else tuple(caption_of(curve)),
    )


def _is_drawn_as_counted(curve: Curve) -> bool:
    """Matplotlib has no durations or long integers, and rounds dates to about a microsecond."""
    axis, (low, high) = curve.axis, curve.polynomial.domain
    if axis.kind == "dates":
        return axis.unit == "seconds" and high - low < _BRIEFEST_DATES
    return axis.kind == "durations" or axis.has_integer_origin


def _is_inside(curve: Curve, numbers: Array) -> np.ndarray:
    low, high = curve.function.extent
    return (numbers >= low) & (numbers <= high)


def _is_known(curve: Curve) -> bool:
    """Whether the fit can tell the weight of a row that it has not seen."""
    return curve.model.rule is not None or common_weight(curve) is not None


def _sizes(curve: Curve, noise: FittedNoise, points: np.ndarray) -> Array | None:
    """The SD of a row of standard weight 1; None if there is no noise."""
    weighting, root_scale = curve.statistics.weighting, curve.statistics.root_scale
    if not curve.statistics.noise_sd:
        return None
    if weighting == "sigma":
        return np.asarray(noise.sd(points, sigma=root_scale))
    return np.asarray(noise.sd(points, weight=1.0) * root_scale ** _weight_power(curve))


def _weight_power(curve: Curve) -> float:
    return (check_of(curve).refit or curve).weight_power


def _rows(
    curve: Curve, noise: FittedNoise, x: Any, y: Any, weights: Any, sigma: Any
) -> tuple[Chunk, Chunk]:
    """The ordinary rows and the outliers, with their standard weights where those are known."""
    if (x is None) != (y is None):
        raise InputError('plot needs both x and y, or neither. A file goes in path="curve.png".')
    kept, outliers = _kept_rows(curve, noise)
    if x is None:
        kept = kept.taking(~_is_among(kept, outliers))
        controls = curve.sample and curve.sample.controls
        return joined([controls, kept]) if controls else kept, outliers
    rule = curve.model.rule
    source = source_of(curve, x, y, None if rule else weights, sigma)
    rows = standard_chunk(curve, source)
    if curve.model.uncertain_x:  # the SD of such a residual needs that of x
        rows, rule = rows._replace(weights=NO_VALUES), None
    if rule:
        values = rule.column(source.x, source.y)[source.usable(slice(None))]
        weights = np.abs(rule.weights(values)) * curve.statistics.root_scale**2
        rows = rows._replace(weights=np.where(weights < np.inf, weights, np.nan))
    if outliers.y.size < noise.outliers.size and source.x.size == curve.statistics.rows_given:
        outliers = joined([outliers, _far_out(curve, noise, source)])
    rows = rows.taking(_is_inside(curve, rows.x))
    is_outlier = _is_among(rows, outliers)
    return rows.taking(~is_outlier), rows.taking(is_outlier)


def _kept_rows(curve: Curve, noise: FittedNoise) -> tuple[Chunk, Chunk]:
    """The fit's sample, and the outliers whose values it holds."""
    if (sample := curve.sample) is None or not sample.x.size:
        return _NO_ROWS, _NO_ROWS
    kept = Chunk((sample.x,), sample.y, sample.weights)
    if (places := sample.places(curve.statistics.rows_given)) is not None:
        return kept, kept.taking(np.isin(places, noise.outliers))
    return kept, sample.outliers or _NO_ROWS


def _far_out(curve: Curve, noise: FittedNoise, source: Points) -> Chunk:
    """The rows at the outliers' positions, unless the user gave other rows or another order."""
    positions = noise.outliers[source.usable(noise.outliers)]
    positions = positions[_is_inside(curve, source.chunk(positions).x)]
    rows = source.chunk(positions)
    if not _is_known(curve):
        return rows
    errors = np.abs(rows.y - curve.polynomial(rows.x))
    return rows.taking(errors > _FAR_OUT * noise.sd(source.x[positions]))


def _is_among(rows: Chunk, others: Chunk) -> np.ndarray:
    found = np.isin(rows.y, others.y)  # few are left for the slower test of both
    found[found] = np.isin(rows.x[found] + 1j * rows.y[found], others.x + 1j * others.y)
    return found


def _bands(
    curve: Curve, points: np.ndarray, derivative: int, level: float | None
) -> dict[str, tuple[Array, Array]]:
    if level is None or curve.statistics.noise_sd is None or curve.model.loss == "minimax":
        return {}
    is_binary = curve.model.family == "binomial" and common_weight(curve) == 1
    shows_readings = _is_known(curve) and not (derivative or is_binary or curve.model.quantile)
    kinds = ["prediction", "confidence"] if shows_readings else ["confidence"]
    limits = [band(curve, points, kind, level, False, derivative, None, None) for kind in kinds]
    return {f"{100 * level:g}% {kind}": pair for kind, pair in zip(kinds, limits, strict=True)}


def _labels(curve: Curve, derivative: int, scale: Logarithm | None) -> tuple[str, str]:
    (x, y), axis = map(abridged, curve.names), curve.axis
    y = label_of(curve, y, derivative) if curve.has_link else y
    if derivative:
        power = str(derivative).translate(_SUPERSCRIPTS) if derivative > 1 else ""
        variable = f"ln {x}" if axis.log else axis.unit or x
        y = f"d{power}({y}) / d({variable}){power}"
    if scale is not None and scale.side < 0:
        x = f"{scale.origin:.12g} − {x}" if scale.origin else f"−{x}"
    elif scale is not None and scale.origin:
        x = f"{x} {'−' if scale.origin > 0 else '+'} {abs(scale.origin):.12g}"
    return f"{x} ({axis.meaning})" if _is_drawn_as_counted(curve) else x, y
