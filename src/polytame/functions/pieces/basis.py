"""The basis of a piecewise polynomial: each piece's own basis, and how the pieces meet."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices, frozen
from polytame.functions.warps import Logarithm
from polytame.kernels.polynomials.bases import Extent
from polytame.kernels.tables.lookup import cells_of, grouped
from polytame.kernels.threads import map_chunks
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix, derivative
from polytame.polynomial.rounding import chebyshev_points

JoinKind = Literal["smooth", "corner", "jump", "gap"]
MOST_PIECES = 2**16


class Join(NamedTuple):
    """A smooth join keeps the value and slope, and a corner the value. So does a "gap", which is
    either end of a straight piece that bridges a stretch with no rows.

    The rows place a jump only somewhere within `window`.
    """

    kind: JoinKind
    window: Domain | None = None

    def keeps(self, order: int) -> bool:
        """Whether the derivative of this order is known to be continuous here."""
        return order < {"smooth": 2, "jump": 0}.get(self.kind, 1)


@dataclass(frozen=True)
class PieceBasis:
    """Polynomials on an interval of x. With a `warp`, they and their domain are in warp(x)."""

    interval: Domain
    basis: Basis
    warp: Logarithm | None = None
    is_bridge: bool = field(default=False, compare=False)  # over a stretch with no rows
    waves: tuple[float, ...] = field(default=(), compare=False)  # expected, in cycles to a unit

    @classmethod
    def chebyshev(cls, interval: Domain, degree: int, warp: Logarithm | None) -> "PieceBasis":
        low, high = interval if warp is None else warp(np.array(interval)).tolist()
        return cls(interval, Basis("chebyshev", degree, (low, high)), warp)

    def variable(self, x: Array) -> Array:
        return frozen(x if self.warp is None else self.warp(x))

    def points(self, u: Array) -> Array:
        """The x in the interval at which the variable has these values. The ends are exact."""
        if self.warp is None:
            return u
        first, last = self.variable(np.array(self.interval))
        inside = self.warp.inverse(u).clip(*self.interval)
        return np.select([u <= first, u >= last], self.interval, inside)

    def chebyshev_points(self, count: int) -> Array:
        """The x at the Chebyshev points of the variable."""
        low, high = self.variable(np.array(self.interval)).tolist()
        return self.points(chebyshev_points((low, high), count))

    def gain(self, x: Array, unit: float) -> Array:
        """How far the variable moves in its half-widths, as x moves by one `unit`."""
        slope = np.ones(()) if self.warp is None else self.warp.slope(x)
        return np.asarray(slope * (unit / self.basis.half_width))

    def derivative(self, columns: Array, order: int) -> tuple[Basis, Array]:
        """Series in the variable which, times `gain` to this order, are derivatives along x.

        A logarithm's gain g has dg/du = −side·g, so gⁿ·q has the derivative gⁿ⁺¹·(q′ − n·side·q).
        """
        if self.warp is None or order < 2:
            return derivative(self.basis, columns, order, mapped=True)
        basis = Basis("chebyshev", self.basis.degree, self.basis.domain)
        columns = conversion_matrix(self.basis, basis) @ columns
        for done in range(order):
            slopes = derivative(basis, columns, mapped=True)[1]
            columns = -done * self.warp.side * basis.half_width * columns
            columns[: len(slopes)] += slopes
        return basis, columns


@dataclass(frozen=True)
class PiecewiseBasis:
    """The pieces' intervals abut, and a breakpoint belongs to the piece on its left.

    Coefficients are those of each piece in turn, and so are the rows of a covariance root. Each
    piece's rows are a root of its own covariance. That between pieces is not kept, since it would
    grow as their square.
    """

    pieces: tuple[PieceBasis, ...]
    joins: tuple[Join, ...]

    @classmethod
    def of(cls, basis: "Basis | PiecewiseBasis") -> "PiecewiseBasis":
        """One polynomial is the case of one piece."""
        return cls((PieceBasis(basis.domain, basis),), ()) if isinstance(basis, Basis) else basis

    @property
    def domain(self) -> Domain:
        return self.pieces[0].interval[0], self.pieces[-1].interval[1]

    @property
    def half_width(self) -> float:
        return 0.5 * self.domain[1] - 0.5 * self.domain[0]

    @property
    def size(self) -> int:
        return int(self.places[-1].stop)

    @property
    def degree(self) -> int:
        """The highest of any piece."""
        return max(piece.basis.degree for piece in self.pieces)

    @cached_property
    def breakpoints(self) -> Array:
        return frozen([piece.interval[0] for piece in self.pieces[1:]])

    @cached_property
    def places(self) -> list[slice]:
        """Where each piece lies among the coefficients."""
        ends = itertools.accumulate((piece.basis.degree + 1 for piece in self.pieces), initial=0)
        return [slice(*pair) for pair in itertools.pairwise(ends)]

    @property
    def constant(self) -> Array:
        """The coefficients of the constant 1."""
        return np.concatenate([piece.basis.constant for piece in self.pieces])

    def split(self, columns: Array) -> Iterator[tuple[PieceBasis, Array]]:
        """Each piece, with its own rows of coefficients."""
        return zip(self.pieces, (columns[place] for place in self.places), strict=True)

    def trimmed(self, coefficients: Array, tolerance: float) -> tuple["PiecewiseBasis", Array]:
        """Without the last terms of each Chebyshev series that add up to under the tolerance."""
        pieces, kept = [], []
        for piece, own in self.split(coefficients):
            tails = np.abs(own[:0:-1]).cumsum()
            dropped = np.count_nonzero(tails < tolerance) * (piece.basis.name == "chebyshev")
            pieces.append(replace(piece, basis=piece.basis.truncated(int(tails.size - dropped))))
            kept.append(own[: own.size - dropped])
        return PiecewiseBasis(tuple(pieces), self.joins), np.concatenate(kept)

    def shared_out(self, x: Array) -> Iterator[tuple[int, Indices | slice]]:
        """Each piece that holds some of these points, and their positions.

        The end pieces take the points beyond them.
        """
        if not self.joins:
            yield 0, slice(None)
            return
        owners = cells_of(self.breakpoints, frozen(x), self.domain)
        order, ends = grouped(owners, len(self.pieces))
        for index, (start, stop) in enumerate(itertools.pairwise([0, *ends.tolist()])):
            if start < stop:
                yield index, order[start:stop] if order.size else slice(start, stop)

    def evaluate_into(self, coefficients: Array, x: Array, out: Array) -> Extent:
        """As `Basis.evaluate_into`. Beyond the origin of a logarithm, values are not finite."""
        is_finite, coefficients = True, frozen(coefficients)
        for index, rows in self.shared_out(x):
            piece = self.pieces[index]
            u = piece.variable(x[rows])
            values, own = np.empty(u.size), coefficients[self.places[index]]
            is_finite &= piece.basis.evaluate_into(own, u, values)[2]
            out[rows] = values
        low, high = self.domain
        return np.fmin.reduce(x, initial=low), np.fmax.reduce(x, initial=high), is_finite

    def evaluate(self, coefficients: Array, x: Array) -> Array:
        out = np.empty(x.size)
        map_chunks(lambda part: self.evaluate_into(coefficients, x[part], out[part]), x.size)
        return out

    def combined(self, columns: Array, x: Array) -> Array:
        """The functions whose coefficients are these columns, with a row for each point."""
        out = np.empty((x.size, columns.shape[1]))
        for index, rows in self.shared_out(x):
            piece = self.pieces[index]
            out[rows] = piece.basis.rows(piece.variable(x[rows])) @ columns[self.places[index]]
        return out


CurveBasis = Basis | PiecewiseBasis
