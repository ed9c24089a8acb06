"""`pt.fit` and `pt.fit_batches` for several columns: from the user's data to a `Surface`."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import frozen
from polytame.errors import InputError, Option
from polytame.functions.function import Function
from polytame.functions.surface import surface_space
from polytame.inputs.containers import check_same_order
from polytame.inputs.tables import split_columns
from polytame.models.curve.state import Statistics
from polytame.models.surface.request import SurfaceRequest, surface_request
from polytame.models.surface.surface import Surface
from polytame.polynomial.rounding import require_finite
from polytame.rows.checks import check_one_weighting
from polytame.rows.chunk import Chunk, joined
from polytame.rows.cluster import Partitions, SampledClusterRows, is_dask, is_frame
from polytame.rows.curve import MOST_ROWS_KEPT, SAMPLE_ROWS
from polytame.rows.rows import Batches
from polytame.rows.spool import is_worth_spooling, spooled
from polytame.rows.surface.checks import check_width
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.surface.dispatch import solve_surface


def fit_surface(table: Any, y: Any, weights: Any, sigma: Any, **options: Any) -> Surface:
    """The options are those of `pt.fit`."""
    _check_weighting(weights, sigma)
    request = _request_for(table, y, options)
    name, third = ("weights", weights) if sigma is None else ("sigma", sigma)
    reader = request.reader(name)
    if is_dask(table):
        check_same_order(X=table, y=y, weights=weights, sigma=sigma)
        partitions = Partitions.of(X=table, y=y, **{name: third})
        return _fitted(
            request, reader.parted(partitions, request.domains, SampledClusterRows), None
        )
    if is_dask(y) or is_dask(third):
        raise InputError(f"X is in memory, so y and {name} must be too. Compute them first.")
    rows = reader.whole((table, y, third), request.domains)
    return _fitted(request, rows, _sample_of(rows))


def fit_surface_batches(
    batches: Batches, first: Any, third: str, weights: Any, sigma: float | None, **options: Any
) -> Surface:
    """`first` is the first of the batches, which have yet to be read."""
    _check_weighting(weights, sigma)
    request = _request_for(first[0], first[1], options)
    reader = request.reader(third, sigma)
    is_reread = not request.model.is_plain and is_worth_spooling(batches.given)
    if batches.is_repeatable and not is_reread:
        rows = reader.parted(batches, request.domains)
        return _fitted(request, rows, _sample_of(rows))
    with spooled(batches, reader.columns) as kept:
        tables = Batches(functools.partial(_as_tables, kept, len(request.names)))
        rows = replace(reader, labels=None).parted(tables, request.domains)
        return _fitted(request, rows, _sample_of(rows))


def _as_tables(kept: Batches, width: int) -> Iterator[tuple[Any, ...]]:
    return ((dict(enumerate(batch[:width])), *batch[width:]) for batch in kept.given)


def _check_weighting(weights: Any, sigma: Any) -> None:
    check_one_weighting(weights, sigma)
    if isinstance(weights, str):
        raise InputError(
            Option("weights", weights),
            " is a rule for curves of one x. Give a surface its weights as numbers.",
        )


def _request_for(table: Any, y: Any, options: Mapping[str, Any]) -> SurfaceRequest:
    if is_dask(table):
        is_named = is_frame(table) and any(isinstance(name, str) for name in table.columns)
        labels = tuple(map(str, table.columns)) if is_named else None
        check_width(width := len(table.columns) if is_frame(table) else table.shape[1])
    else:
        labels, columns = split_columns(table)
        check_width(width := len(columns), len(columns[0]))
    name = None if is_dask(y) and not is_frame(y) else getattr(y, "name", None)
    return surface_request(width, labels, name if isinstance(name, str) and name else "y", options)


def _sample_of(rows: SurfaceRows) -> Chunk:
    """Every row while they are few, and otherwise some spread among them; with standard weights."""
    share = 1.0 if rows.count <= MOST_ROWS_KEPT else SAMPLE_ROWS / rows.count
    sample = joined([rows.chunks.sample(share)])
    return sample._replace(weights=frozen(sample.weights * rows.scaling[2]))


def _fitted(request: SurfaceRequest, rows: SurfaceRows, sample: Chunk | None) -> Surface:
    """The solution, in the user's units."""
    model, unit = request.model, 1 / rows.y_scale
    solution = solve_surface(model, rows)
    facts = rows.domains, rows.names, rows.axes, request.extrapolate, request.missing, model.shapes
    with np.errstate(over="ignore"):
        coefficients = require_finite(solution.coefficients * unit)
    noise_sd = math.sqrt(solution.noise_variance) * unit
    statistics = Statistics(
        rows.given,
        rows.count,
        rows.weighting,
        rows.root_scale,
        solution.effective_degrees,
        math.sqrt(solution.residual_sum) * unit,
        math.sqrt(solution.total_sum) * unit,
        None if math.isnan(noise_sd) else noise_sd,
        solution.alpha,
        tuple(each._replace(residual_sd=each.residual_sd * unit) for each in solution.candidates),
    )
    return Surface(
        Function(surface_space(solution.orders, *facts), coefficients[None]),
        None if solution.low_parts is None else solution.low_parts * unit,
        solution.spread,
        model,
        statistics,
        request.target,
        rows.domains,
        request.labels,
        rows.weight_range,
        sample,
        solution.noise,
    )
