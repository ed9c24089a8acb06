"""The polynomials of one input, and how they go on outside their domain."""

import functools
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.functions.pieces.basis import CurveBasis
from polytame.functions.warps import Asinh, Warp
from polytame.kernels.polynomials.bases import Extent, ordered_values
from polytame.kernels.polynomials.tangents import follow_tangents
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative

Extrapolation = Literal["polynomial", "linear", "constant", "raise", "trend"]
# A trend is learned, so only an automatic fit has one.
EXTRAPOLATIONS: tuple[Extrapolation, ...] = get_args(Extrapolation)[:-1]
HIGHEST_DEGREE = 1000


class Tangents(NamedTuple):
    """The lines that continue some polynomials: a row for each end, and a column for each of them.

    Slopes are per `unit`, which is the half-width of the polynomials' domain. The `onward` lines
    take over outside a wider domain of their own.
    """

    domain: Domain
    values: Array
    slopes: Array
    unit: float
    onward: "Tangents | None" = None

    def follow(self, u: Array, out: Array) -> bool:
        """Overwrite `out`, polynomials by points, where u is outside. Say if all is finite."""
        finite = follow_tangents(frozen(u), self.domain, self.values, self.slopes, self.unit, out)
        return finite if self.onward is None else self.onward.follow(u, out)

    def stages(self) -> list["Tangents"]:
        """These lines, and each pair that takes over."""
        return [self] if self.onward is None else [self, *self.onward.stages()]

    def follow_rows(self, u: Array, rows: Array) -> None:
        """`follow` for a matrix of points by polynomials."""
        outside = np.flatnonzero((u < self.domain[0]) | (u > self.domain[1]))
        lines = np.empty((rows.shape[1], outside.size))
        self.follow(u[outside], lines)
        rows[outside] = lines.T

    def derivative(self, order: int) -> "Tangents":
        if not order:
            return self
        level, onward = np.zeros_like(self.slopes), self.onward and self.onward.derivative(order)
        return Tangents(self.domain, self.slopes if order == 1 else level, level, self.unit, onward)


@dataclass(frozen=True, eq=False)
class Factor:
    """The members of `basis`, as functions of the variable u that `warps` make of an input.

    With a `stretch` they are polynomials in stretch(u), and their tangents are still straight in u.
    An `ordered` factor has Chebyshev polynomials on [-1, 1], and sums them in double length, so
    that a rising sum never steps back in floats.
    """

    basis: CurveBasis
    extrapolate: Extrapolation
    warps: tuple[Warp, ...] = ()
    stretch: Asinh | None = None
    ordered: bool = False

    @property
    def domain(self) -> Domain:
        """The range of u outside which `extrapolate` rules."""
        return (self.stretch or self.basis).domain

    @property
    def single_basis(self) -> Basis:
        """Where there can be no pieces, as in a block of products."""
        assert isinstance(self.basis, Basis)
        return self.basis

    @property
    def has_tangents(self) -> bool:
        return self.extrapolate in ("linear", "constant", "trend")

    def variable(self, numbers: Array) -> Array:
        for warp in self.warps:
            numbers = frozen(warp(numbers))
        return numbers

    def argument(self, u: Array) -> Array:
        """What the basis takes."""
        return frozen(self.stretch(u)) if self.stretch else u

    def evaluate_into(self, coefficients: Array, u: Array, out: Array) -> Extent:
        """The polynomial itself at frozen u. Returns u's range, and whether all was finite."""
        if not (self.ordered or self.stretch):
            return self.basis.evaluate_into(coefficients, u, out)
        if self.ordered:
            ordered_values(self.argument(u), coefficients, out)
        else:
            self.basis.evaluate_into(coefficients, self.argument(u), out)
        low, high = u.min(initial=self.domain[0]), u.max(initial=self.domain[1])
        return low, high, bool(np.isfinite(high - low))

    def tangents(self, columns: Array) -> Tangents:
        """Of the polynomials whose coefficients are these columns.

        They are linear in the coefficients, so they also continue basis rows and standard errors.
        """
        basis, (low, high) = self.basis, self.domain
        ends = self.argument(frozen(self.domain))
        values = _values(basis, columns, ends)
        slopes, unit = np.zeros_like(values), 0.5 * high - 0.5 * low
        if self.extrapolate != "constant":
            slopes = slopes_at(basis, columns, ends)
            if self.stretch:
                slopes *= self.stretch.slope(np.array([[low], [high]])) * unit
        return Tangents(self.domain, values, slopes, unit)

    def member_tangents(self, degree: int) -> Tangents:
        """Of each member up to this degree."""
        return _member_tangents(self.single_basis.truncated(degree), self.extrapolate, self.stretch)

    def rows(self, u: Array) -> Array:
        """Every member at every point."""
        rows = self.single_basis.rows(self.argument(u))
        if self.has_tangents and self.is_outside(u).any():
            self.member_tangents(self.basis.degree).follow_rows(u, rows)
        return rows

    def is_outside(self, u: Array) -> np.ndarray:
        return (u < self.domain[0]) | (u > self.domain[1])


@functools.lru_cache(maxsize=256)
def _member_tangents(basis: Basis, extrapolate: Extrapolation, stretch: Asinh | None) -> Tangents:
    return Factor(basis, extrapolate, stretch=stretch).tangents(np.eye(basis.degree + 1))


def slopes_at(basis: CurveBasis, columns: Array, points: Array) -> Array:
    """Along x and per half-width of the whole domain, whatever the pieces' own variables."""
    if isinstance(basis, Basis):
        return _values(*derivative(basis, columns, mapped=True), points)
    slopes = np.empty((points.size, columns.shape[1]))
    for index, rows in basis.shared_out(points):
        piece, x = basis.pieces[index], points[rows]
        own = _values(*piece.derivative(columns[basis.places[index]], 1), piece.variable(x))
        slopes[rows] = own * piece.gain(x[:, None], basis.half_width)
    return slopes


def _values(basis: CurveBasis, columns: Array, points: Array) -> Array:
    if columns.shape[1] == 1:  # by recurrence, which unlike BLAS rounds alike on every machine
        return basis.evaluate(columns[:, 0], points)[:, None]
    return basis.combined(columns, points)
