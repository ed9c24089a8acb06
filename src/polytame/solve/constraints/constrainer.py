"""A curve's constraints, applied to its least-squares problem through the projection."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Phrase, PolytameError
from polytame.functions.factor import Factor
from polytame.functions.pieces.basis import CurveBasis
from polytame.kernels.solvers.exchange import Region
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate
from polytame.rows.curve import CurveRows
from polytame.solve.constraints import projection, stated
from polytame.solve.constraints.region import region_of, row_at
from polytame.solve.constraints.stated import Constraints, Through
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution
from polytame.summary.summary import CurveSummary

# A faint ridge settles whatever the rows leave open, in favour of low degrees. There is one for
# each of the projection's attempts.
_RIDGES = (1e-9, 1e-8, 1e-7, 1e-6)


class Contradiction(InputError):
    """No polynomial of this degree meets the constraints."""


@dataclass(frozen=True)
class Constrainer:
    """Applies one set of placed constraints to problems on one set of rows."""

    constraints: Constraints
    shape_method: str
    rows: CurveRows

    def solve(self, problem: Problem) -> Solution:
        return self.proved(self.optimum(problem), variation(problem.summary))

    def optimum(self, problem: Problem) -> Solution:
        """The optimum, which meets the constraints to rounding."""
        basis, size = problem.basis, variation(problem.summary)
        region = self._region(basis, self.constraints)

        def conflict(constraints: Constraints) -> bool:
            return projection.is_empty(self._region(basis, constraints), problem.subspace.T)

        for attempt, slack in enumerate(projection.SLACKS):
            distance = self.distance(problem, attempt)
            if found := distance.nearest(region, size, slack):
                point, free = found
                solution = problem.solution(
                    problem.parameters_of(point), problem.coordinates_of(free.T)
                )
                spread = self._pinned(basis, distance.directions.T)
                return replace(solution, coefficients=point, spread=spread)
            self.refuse_contradiction(conflict, f"polynomial of degree {basis.degree}")
        raise self.unconfirmed(f"at degree {basis.degree}", "Use a lower degree, or add a penalty.")

    def distance(self, problem: Problem, attempt: int) -> projection.Distance:
        """The problem's objective, with the ridge of one of the projection's attempts."""
        unit = min(abs(problem.summary.factor[0, 0]), self._typical_root_weight)
        return _distance(_damped(problem, _RIDGES[attempt] * unit))

    def unconfirmed(self, where: str, *way_out: Phrase) -> PolytameError:
        return PolytameError(
            f"No optimum could be confirmed {where} for {self.names()}. ", *way_out
        )

    def proved(self, solution: Solution, size: float) -> Solution:
        """The optimum, moved until it passes the proof. `size` is that of the variation in y."""
        basis, optimum = solution.single_basis, solution.coefficients
        flat = self.flattened(basis, optimum, size)
        if flat is not None and self._proof(basis, flat):
            return replace(solution, coefficients=flat)
        # Points are left out: one that lies on a bound must give way by a rounding error.
        others = self.but_points.constraints
        claims = stated.claims_of(others, basis.domain)
        region = region_of(basis, claims, others, self.shape_method, self.rows.y_scale)
        moves = (1.0 + np.arange(basis.degree + 1)) ** (0 if basis.name == "bernstein" else -2)
        prove = functools.partial(self._proof, basis)
        point = projection.proved(optimum, region, size, np.diag(moves), prove, basis.domain)
        if point is None:
            raise Contradiction(
                f"At degree {basis.degree}, {self.names()} leave the curve no room. "
                "Drop one of them."
            )
        return replace(solution, coefficients=point)

    def inequalities(self, basis: Basis) -> Region:
        return self._region(basis, self.but_points.constraints)

    @property
    def but_points(self) -> "Constrainer":
        others = tuple(item for item in self.constraints if not isinstance(item, Through))
        return replace(self, constraints=others)

    @functools.cached_property
    def _typical_root_weight(self) -> float:
        """√Σw if all rows had the median weight: a few heavy rows must not stiffen the ridge."""
        if self.rows.source.weights is None:
            return math.inf
        return math.sqrt(self.rows.count * np.median(self.rows.sample().weights)) or math.inf

    def _proof(self, basis: Basis, coefficients: Array) -> Certificate:
        factor, unscaled = Factor(basis, "polynomial"), coefficients / self.rows.y_scale
        return stated.function_of(factor, unscaled, self.constraints).certify()

    def flattened(self, basis: CurveBasis, optimum: Array, size: float) -> Array | None:
        """The exact constant, where the optimum is one but for rounding."""
        low, high = (end * self.rows.y_scale for end in stated.bounds_of(self.constraints))
        constant = min(max(float(optimum[0]), low), high) * basis.constant
        close = np.abs(optimum - constant).sum() <= 1e-10 * size + 1e-15 * abs(optimum[0])
        return constant if close else None

    def _region(self, basis: Basis, constraints: Constraints) -> Region:
        claims = stated.claims_of(constraints, basis.domain, junction=0.0)
        return region_of(basis, claims, constraints, self.shape_method, self.rows.y_scale)

    def _pinned(self, basis: Basis, spread: Array) -> Array:
        """The uncertainty that is left once the curve passes through its points."""
        points = [c for c in self.constraints if isinstance(c, Through)]
        rows = [row_at(basis, point.x, point.derivative) for point in points]
        return pinned(spread, np.reshape(rows, (-1, len(spread))))

    def refuse_contradiction(self, conflict: Callable[[Constraints], bool], subject: str) -> None:
        """If the constraints conflict, name a set of them from which none can be spared."""
        culprits = self.constraints
        if conflict(culprits):
            for item in self.constraints:
                others = tuple(other for other in culprits if other is not item)
                culprits = others if conflict(others) else culprits
            raise Contradiction(
                f"No {subject} can meet these contradictory constraints: "
                f"{replace(self, constraints=culprits).names()}. Drop or loosen one."
            )

    def names(self) -> str:
        axis, domain = self.rows.axis, self.rows.domain
        return " and ".join(stated.describe(item, axis, domain) for item in self.constraints)


def pinned(spread: Array, rows: Array) -> Array:
    """The uncertainty that is left once these rows times the coefficients are known."""
    if not len(rows):
        return spread
    normals = rows @ spread
    return np.asarray(spread - spread @ np.linalg.pinv(normals) @ normals)


def variation(summary: CurveSummary) -> float:
    """The root mean square of y about its mean; for constant y, a small part of y itself."""
    deviation = math.sqrt(summary.total_sum) / abs(float(summary.factor[0, 0]))
    return max(deviation, 1e-4 * abs(_mean(summary)))


def negligible_distance(summary: CurveSummary, remainder: float, penalty: float = 0.0) -> float:
    """A change in the sum of squares too small to matter. `penalty` is the norm of any."""
    # Rounding the coefficients alone costs this much, most of all under a very strong penalty.
    stiffness = 1e-12 * abs(summary.factor[0, 0]) + 1e-14 * penalty
    rounding = (stiffness * (abs(_mean(summary)) + variation(summary))) ** 2
    return float(1e-7 * remainder + 1e-13 * summary.total_sum + rounding)


def _mean(summary: CurveSummary) -> float:
    return summary.offset + float(summary.projection[0] / summary.factor[0, 0])


def _damped(problem: Problem, ridge: float) -> Problem:
    basis = problem.basis
    weights = (
        np.ones(basis.degree + 1) if basis.name == "bernstein" else np.arange(basis.degree + 1)
    )
    damping = (ridge * weights)[:, None] * problem.subspace
    return replace(problem, penalty=np.vstack([problem.penalty, damping]))


def _distance(problem: Problem) -> projection.Distance:
    """The problem's objective, as a function of the coefficients themselves."""
    summary, subspace = problem.summary, problem.subspace
    parameters, spread = problem.factorised()
    matrix, target = problem.stacked()
    matrix = matrix @ problem.coordinates_of(np.eye(len(subspace)))
    origin = summary.offset * problem.basis.constant
    return projection.Distance(
        matrix,
        target + matrix @ origin,
        subspace @ parameters + origin,
        (subspace @ spread).T,
        negligible_distance(summary, summary.remainder, float(np.linalg.norm(problem.penalty))),
    )
