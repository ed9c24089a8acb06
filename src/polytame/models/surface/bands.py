"""The uncertainty of a surface's values, and of new readings."""

import math
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.models.curve.intervals import critical
from polytame.models.curve.intervals.bands import Band
from polytame.models.curve.intervals.readings import check_reading, positive, unknown_noise_error
from polytame.models.curve.intervals.scatter import quantiles_of_means
from polytame.models.surface.state import NewPoints, SurfaceState
from polytame.polynomial import brackets
from polytame.polynomial.checks import checked_level
from polytame.solve.surface.values import relative_variances
from polytame.special import chi_squared_tail, f_tail


def band(
    surface: SurfaceState,
    points: NewPoints,
    kind: str,
    level: float,
    simultaneous: bool,
    weight: Any,
    sigma: Any,
) -> Band:
    level, freedom = checked_level(level), _freedom_of(surface)
    sds = reading_sds(surface, points, kind, weight, sigma)
    centre, errors = surface.values_at(points), _errors_at(surface, points)
    count = max(centre.size, 1) if simultaneous and kind == "prediction" else 1
    tail = critical.tail_of(level, count)
    width = critical.quantile(tail, freedom)
    if simultaneous and kind == "confidence":
        width = _scheffe(level, math.ceil(surface.statistics.effective_degrees), freedom)
    low, median, high = _scatter(surface, tail)
    centre = centre + median * sds
    below, above = (
        np.hypot(width * errors, reach * sds) for reach in (median - low, high - median)
    )
    return Band(points.shaped(centre - below), points.shaped(centre + above))


def _scatter(surface: SurfaceState, tail: float) -> tuple[float, float, float]:
    """A reading's lower limit, median and upper limit about the true surface, over its SD."""
    width = critical.quantile(tail, _freedom_of(surface, of_readings=True))
    if surface.learned is None or surface.learned.quantiles is None:
        return -width, 0.0, width
    score = critical.quantile(tail)
    low, median, high = map(
        float, quantiles_of_means(surface.learned.quantiles, score, np.ones(()))
    )
    stretch = width / score if score else 1.0  # for the doubt in the SD itself
    return median - stretch * (median - low), median, median + stretch * (high - median)


def standard_error(
    surface: SurfaceState, points: NewPoints, kind: str, weight: Any, sigma: Any
) -> Any:
    readings = reading_sds(surface, points, kind, weight, sigma)
    return points.shaped(np.hypot(_errors_at(surface, points), readings))


def _errors_at(surface: SurfaceState, points: NewPoints) -> Array:
    variances = relative_variances(surface.function.design, surface.spread, points.columns)
    return np.asarray(surface.known_noise_sd * np.sqrt(variances))


def reading_sds(
    surface: SurfaceState, points: NewPoints, kind: str, weight: Any, sigma: Any
) -> Any:
    """For a confidence band the surface itself is read, with no noise."""
    statistics = surface.statistics
    check_reading(kind, weight, sigma, statistics.weighting)
    if kind == "confidence":
        return 0.0
    if sigma is not None:
        return np.full(points.shape, positive(sigma, "sigma", points.shape)).ravel()
    if weight is not None:
        root = np.sqrt(np.ravel(positive(weight, "weight", points.shape))) * statistics.root_scale
    elif (least := surface.weight_range[0]) == surface.weight_range[1]:
        root = np.sqrt(least)
    else:
        raise unknown_noise_error(statistics.weighting)
    sizes = np.ones(points.columns[0].size)
    if surface.learned is not None:
        pairs = zip(surface.inputs, points.columns, strict=True)
        numbers = [own.numbers(column) for own, column in pairs]
        sizes = surface.learned.size(numbers, surface.values_at(points))
    return surface.known_noise_sd / root * sizes


def _freedom_of(surface: SurfaceState, of_readings: bool = False) -> float:
    """The degrees of freedom of the noise's size: infinite for a known sigma."""
    statistics = surface.statistics
    if statistics.weighting == "sigma":
        return math.inf
    spare = max(surface.spare_rows, 1.0)
    if surface.model.method == "automatic":
        spare = max(spare, min(statistics.rows_used - 2, critical.FREEDOM_OF_THE_PRIOR))
    if surface.learned is None:
        return spare
    # The surface at one point draws on rows all round, over which errors in the size partly cancel.
    return min(spare, surface.learned.freedom * (1 if of_readings else 2))


def _scheffe(level: float, terms: int, freedom: float) -> float:
    """The width, in standard errors, that holds every combination of so many terms at once."""

    def excess(widths: Array, _: object = None) -> Array:
        squared = float(widths[0]) ** 2
        if math.isinf(freedom):
            return np.array([chi_squared_tail(squared, terms) - (1 - level)])
        return np.array([f_tail(squared / terms, terms, freedom) - (1 - level)])

    low = high = np.array([critical.quantile(critical.tail_of(level), freedom) / 2])
    while excess(high)[0] > 0:
        low, high = high, 2 * high + 1
    return float(brackets.solve(excess, low, high)[0])
