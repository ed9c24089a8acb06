"""Independent errors in x and y, for which each row has a foot point of its own."""

import math
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.functions.pieces.piecewise import CurveValue, Piecewise
from polytame.kernels.distance.feet import Series, linearised_at_feet, quick_start
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows, in_standard_units
from polytame.rows.rows import MemoryRows
from polytame.solve.distance.blurring import blurred
from polytame.solve.distance.linearised import Linearised

EVERYWHERE = (-math.inf, math.inf)
_BLOCK_ROWS = 2**12  # whose working arrays stay in the cache
_CHUNK_ROWS = 2**17


@dataclass(slots=True)
class IndependentRows(Linearised):
    y_weights: Array
    added: Array  # the variance that comes from x

    def whitened(self, errors: Array) -> Array:
        return np.asarray(errors * np.sqrt(self.weights))

    def components(self) -> tuple[Array, Array]:
        return (self.carried - self.fitted) * np.sqrt(self.y_weights), self.added * self.y_weights


class IndependentErrors:
    def __init__(self, rows: CurveRows, x_sds: Array) -> None:
        self.rows, self.x_sds = rows, x_sds
        self.x, y, self.y_weights = in_standard_units(rows.source.chunk(), rows.scaling)
        self.y, self._y_variances = frozen(y), np.ones(y.size) / self.y_weights
        weighting = "weights" if rows.weighting == "equal" else rows.weighting
        self._facts = tuple(rows.field_values(weighting=weighting).values())

    def linearised(self, curve: CurveValue, variance: float, is_flexible: bool) -> IndependentRows:
        columns = self.x, self.y, self.x_sds, frozen(variance * self._y_variances)
        found = _at_feet(curve, is_flexible, *columns)
        if is_flexible:
            for part in _runs(self.x.size, _BLOCK_ROWS):
                found[:, part] = blurred(curve, found[0, part], *(each[part] for each in columns))
        found.setflags(write=False)
        feet, fitted, carried, added = found[0], found[1], found[2], found[3]
        weights = variance / (columns[3] + added)
        rows = self.working_rows(feet, carried, weights)
        return IndependentRows(
            rows, variance, feet, fitted, carried, weights, self.y_weights, added
        )

    def start(self, degree: int, variance: float, goal: float) -> Polynomial | None:
        """A polynomial that is all but settled, unless the way to it takes care."""
        basis = Basis("chebyshev", degree, self.rows.domain)
        columns = self.x, self.y, self.x_sds, frozen(variance * self._y_variances)
        coefficients = quick_start(basis.steps, basis.domain, *columns, goal)
        return Polynomial.over(basis, coefficients) if coefficients.size else None

    def along_the_diagonal(self, variance: float) -> CurveRows:
        """The rows as they would weigh for a line from corner to corner, before any is fitted."""
        slope = np.ptp(self.y) / (self.rows.domain[1] - self.rows.domain[0])
        weights = 1 / (self._y_variances + np.square(slope * self.x_sds) / variance)
        return self.working_rows(self.x, self.y, weights)

    def working_rows(self, x: Array, y: Array, weights: Array) -> CurveRows:
        """From standard y and weights."""
        y_scale, _, weight_scale = self.rows.scaling
        whole = Chunk((x,), frozen(y / y_scale), frozen(weights / weight_scale))
        chunks = [whole]
        if x.size > _CHUNK_ROWS:
            chunks = [whole.taking(part) for part in _runs(x.size, _CHUNK_ROWS)]
        rows = CurveRows(*self._facts)
        rows.chunks = MemoryRows(chunks)
        return rows


def _at_feet(curve: CurveValue, is_confined: bool, *columns: Array) -> Array:
    """`linearised_at_feet` for any curve and any number of rows."""
    if isinstance(curve, Piecewise):
        return _on_pieces(curve, is_confined, *columns)
    limits = curve.domain if is_confined else EVERYWHERE
    return _on_one(series_of(curve.frame, curve.coefficients), limits, *columns)


def series_of(basis: Basis, coefficients: Array) -> Series:
    if basis.name == "bernstein":  # which has no recurrence
        own, basis = basis, Basis("chebyshev", basis.degree, basis.domain)
        coefficients = conversion_matrix(own, basis) @ coefficients
    return frozen(coefficients), basis.steps, basis.interval


def _runs(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def _on_one(series: Series, limits: Domain, *columns: Array) -> Array:
    if (count := columns[0].size) <= _BLOCK_ROWS:
        return linearised_at_feet(series, limits, *columns)
    found = np.empty((4, count))
    for part in _runs(count, _BLOCK_ROWS):
        found[:, part] = linearised_at_feet(series, limits, *(each[part] for each in columns))
    return found


def _on_pieces(
    curve: Piecewise, is_confined: bool, x: Array, y: Array, x_sds: Array, y_variances: Array
) -> Array:
    """A foot is sought on the piece that holds x, and then on the next if it stops at a join."""
    frame, found, places = curve.frame, np.empty((4, x.size)), x
    open_joins = frame.breakpoints[[join.keeps(0) for join in frame.joins]]
    for _ in range(2):
        for index, rows in frame.shared_out(places):
            piece = frame.pieces[index]
            low, high = piece.basis.domain
            if not is_confined:
                low, high = low if index else -np.inf, high if index < len(frame.joins) else np.inf
            # A logarithm is taken to be straight over the error in x.
            anchors = x[rows].clip(*piece.interval)
            slopes = 1.0 if piece.warp is None else piece.warp.slope(anchors)
            u = piece.variable(anchors) + slopes * (x[rows] - anchors)
            series = series_of(piece.basis, curve.coefficients[frame.places[index]])
            columns = u, y[rows], x_sds[rows] * slopes, y_variances[rows]
            own = _on_one(series, (low, high), *map(frozen, columns))
            own[0] = piece.points(own[0])
            if index:  # a breakpoint belongs to the piece on its left
                own[0] = np.maximum(own[0], np.nextafter(piece.interval[0], np.inf))
            found[:, rows] = own
        just_below = np.nextafter(found[0], -np.inf)
        stops = [np.isin(found[0], open_joins), np.isin(just_below, open_joins)]
        places = np.select(stops, [np.nextafter(found[0], np.inf), just_below], found[0])
    return found
