"""The rows that a curve is checked against: those that it kept, or the user's once more."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Indices
from polytame.errors import InputError, Option, Phrase
from polytame.kernels.threads import map_chunks
from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.intervals.uncertainty import Derivative
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.rows.checks import checked_rows
from polytame.rows.chunk import Chunk
from polytame.rows.copies import repeats_of_points
from polytame.rows.points import Points
from polytame.rows.rows import MemoryRows
from polytame.solve.counts.checks import means_and_sizes
from polytame.solve.distance.stated import rows_with_errors


class PlacedRows(NamedTuple):
    """Rows as a `Sample` holds them. `positions`, among the user's, are None for a mere sample."""

    chunk: Chunk
    positions: Indices | None
    given_x: np.ndarray | None = None  # as the user wrote it, which the axis may have rounded
    x_sds: Array | None = None
    y_weights: Array | None = None

    def taking(self, rows: Any) -> "PlacedRows":
        # Equal weights are an empty array.
        others: list[Any] = [a if a is None or not a.size else a[rows] for a in self[1:]]
        return PlacedRows(self.chunk.taking(rows), *others)

    def as_given(self, curve: Curve) -> dict[str, np.ndarray]:
        """The columns in the user's own terms, under the keywords of `given_rows`."""
        axis, statistics, chunk, x = curve.axis, curve.statistics, self.chunk, self.given_x
        if x is None:
            x = axis.values(chunk.x)
            if axis.log:  # the way through the logarithm and back spoils the last digits
                x = np.array([float(f"{value:.14g}") for value in x.tolist()])
        columns = {"x": x, "y": np.rint(chunk.y * chunk.weights) if curve.has_link else chunk.y}
        weights = chunk.weights if self.y_weights is None else self.y_weights
        weights = weights if weights.size else np.ones(x.size)
        if statistics.weighting == "sigma":
            columns["sigma"] = statistics.root_scale / np.sqrt(weights)
        elif statistics.weighting == "weights":
            columns["weights"] = weights / statistics.root_scale / statistics.root_scale
        if (sds := self.x_sds) is not None:
            columns["sigma_x"] = axis.durations(sds) if axis.is_time else sds / axis.slopes(x)
        return columns


def copies_in(chunk: Chunk) -> float:
    """The rows to each independent one, where rows were repeated."""
    return repeats_of_points(MemoryRows(map_chunks(chunk.taking, chunk.y.size))).copies_of_a_point()


def kept_rows(curve: Curve) -> PlacedRows | None:
    if (sample := curve.sample) is None or not sample.x.size:
        return None
    chunk, places = Chunk((sample.x,), sample.y, sample.weights), sample.places
    return PlacedRows(
        chunk, places(curve.statistics.rows_given), None, sample.x_sds, sample.y_weights
    )


def rows_for(curve: Curve, **given: Any) -> PlacedRows | None:
    """All the rows of the fit, if the user gives them again, and otherwise those that it kept."""
    if all(each is None for each in given.values()):
        return kept_rows(curve)
    rows, statistics = given_rows(curve, **given), curve.statistics
    if rows.chunk.y.size != statistics.rows_used:
        raise InputError(
            f"The curve was fitted to {statistics.rows_used:,} rows, but {rows.chunk.y.size:,} "
            "were given now. Give the same rows, in the same order."
        )
    return rows


def given_rows(
    curve: Curve, x: Any, y: Any, weights: Any = None, sigma: Any = None, sigma_x: Any = None
) -> PlacedRows:
    """Some or all of the fit's rows. The `weights` of counts are their trials or exposure."""
    if x is None or y is None:
        raise InputError("Give both x and y, or neither.")
    rule = curve.model.rule
    if weights is None and sigma is None and not (rule or common_weight(curve)):
        raise _weighted_otherwise(curve)
    if curve.model.uncertain_x != (sigma_x is not None):
        raise _given_otherwise("" if curve.model.uncertain_x else "no ", Option("sigma_x"))
    source, x_sds = source_of(curve, x, y, rule or weights, sigma), None
    if sigma_x is not None:
        stated = rule or weights, sigma, sigma_x, None
        checked, errors = rows_with_errors(x, y, *stated, "drop", None, curve.axis.log)
        source, x_sds = checked.source, errors.x_sds
    if curve.statistics.controls:
        source = source.hiding(source.x == 0)
    rows = PlacedRows(standard_chunk(curve, source), np.arange(source.x.size), source.x)
    if source.has_gaps:
        positions = np.flatnonzero(source.usable(slice(None)))
        rows = PlacedRows(rows.chunk, positions, source.x[positions])
    return rows if x_sds is None else _with_effective_weights(curve, rows, x_sds)


def source_of(curve: Curve, x: Any, y: Any, weights: Any, sigma: Any) -> Points:
    """The user's arrays, checked and placed on the curve's axis."""
    stated = "sigma" if sigma is not None else "weights" if weights is not None else None
    if stated not in (None, curve.statistics.weighting):
        raise _weighted_otherwise(curve)
    curve.axis.checked(x)
    if family := curve.model.count_family:
        if (sizes := common_weight(curve) if weights is None else weights) is None:
            raise _weighted_otherwise(curve)
        y, weights = means_and_sizes(family, y, sizes, "drop")
    return replace(checked_rows(x, y, weights, sigma, "drop").source, axis=curve.axis)


def standard_chunk(curve: Curve, source: Points) -> Chunk:
    root_scale = curve.statistics.root_scale
    if source.sigma_unit is not None:
        source = replace(source, sigma_unit=root_scale)
    chunk = source.chunk()
    if source.sigma_unit is None and chunk.weights.size:
        return chunk._replace(weights=chunk.weights * root_scale * root_scale)
    if not chunk.weights.size and (common := common_weight(curve)) not in (None, 1.0):
        return chunk._replace(weights=np.full(chunk.y.size, common))
    return chunk


def _with_effective_weights(curve: Curve, rows: PlacedRows, x_sds: Array) -> PlacedRows:
    """Errors in x are carried into y along the curve's slope at each row."""
    slopes, chunk = Derivative.of(curve, 1), rows.chunk
    carried = slopes.values(chunk.x) * (x_sds / slopes.frame.half_width) / noise_sd(curve)
    weights = 1 / (1 / (chunk.weights if chunk.weights.size else 1.0) + np.square(carried))
    effective = chunk._replace(weights=weights)
    return rows._replace(chunk=effective, x_sds=x_sds, y_weights=chunk.weights)


def _weighted_otherwise(curve: Curve) -> InputError:
    if family := curve.model.count_family:
        return InputError(
            f"The curve is for counts. Give each row's {family.size_name} as weights."
        )
    weighting = curve.statistics.weighting
    return _given_otherwise("no weights or sigma" if weighting == "equal" else weighting)


def _given_otherwise(*columns: Phrase) -> InputError:
    return InputError("The curve was fitted with ", *columns, ". Give its rows in the same way.")
