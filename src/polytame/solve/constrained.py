"""The best curve that meets the constraints: solved, checked for optimality, then proved."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, PolytameError
from polytame.kernels.active_set import ActiveSet
from polytame.kernels.exchange import Region, project
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate, certify
from polytame.polynomial.claims import Claim
from polytame.solve import constraints as stated
from polytame.solve.constraints import CoefficientBounds, Constraints, Through
from polytame.solve.problem import Problem
from polytame.solve.region import region_of, row_at
from polytame.solve.solution import Solution
from polytame.summary.rows import Rows

# A faint ridge settles whatever the rows leave open, in favour of low degrees. Each attempt pairs
# one with the tolerances that the solver may use.
_ATTEMPTS = ((1e-9, 1.0), (1e-8, 4.0), (1e-7, 30.0), (1e-6, 1e3))
_NUDGES = tuple(3.0**k for k in range(14))  # in tolerances
_LONGEST_NUDGE = 1e-4  # of the curve's size


class Contradiction(InputError):
    """No polynomial of this degree meets the constraints."""


def certificate_of(basis: Basis, coefficients: Array, constraints: Constraints) -> Certificate:
    """The proof of every shape and bound, for coefficients in the user's units."""
    proof = certify(basis, coefficients, stated.claims_of(constraints, basis.domain))
    for item in constraints:
        if isinstance(item, CoefficientBounds) and (
            coefficients.min() < item.low or coefficients.max() > item.high
        ):
            return Certificate(proof.claims, "within the coefficient bounds")
    return proof


@dataclass(frozen=True)
class Constrainer:
    """Applies one set of placed constraints to problems on one set of rows."""

    constraints: Constraints
    shape_method: str
    rows: Rows

    def solve(self, problem: Problem) -> Solution:
        return self.proved(self.optimum(problem), variation(problem))

    def optimum(self, problem: Problem) -> Solution:
        """The optimum, which meets the constraints to rounding."""
        basis, size = problem.basis, variation(problem)
        region = self._region(basis, self.constraints)
        unit = min(abs(problem.summary.factor[0, 0]), self._typical_root_weight())
        for ridge, slack in _ATTEMPTS:
            damped = _damped(problem, ridge * unit)
            parameters, spread = damped.factorised()
            start = problem.subspace @ parameters + problem.summary.offset * basis.constant
            directions = np.ascontiguousarray((problem.subspace @ spread).T)
            state, count = project(start, directions, region, size, slack, 0.0)
            if count < 0:
                self._refuse_contradiction(problem)
                continue
            parameters = damped.parameters_of(state.point)
            if _is_optimal(damped, parameters, spread, state, count):
                free = problem.coordinates_of(state.directions[count:].T)
                solution = problem.solution(parameters, free)
                return replace(
                    solution, coefficients=state.point, spread=self._pinned(basis, directions.T)
                )
        raise PolytameError(
            f"No optimum could be confirmed at degree {basis.degree} for {self._names()}. "
            "Use a lower degree, or add a penalty."
        )

    def proved(self, solution: Solution, size: float) -> Solution:
        """Nudge an optimum inside its inequalities, until its stored numbers pass the proof.

        `size` is that of the variation in y.
        """
        basis, optimum = solution.basis, solution.coefficients
        flat = self._flattened(basis, optimum, size)
        if flat is not None and self._proof(basis, flat):
            return replace(solution, coefficients=flat)
        # Points are left out: one that lies on a bound must give way by a rounding error.
        claims = stated.claims_of(self.constraints, basis.domain)
        reach = _LONGEST_NUDGE * (size + np.abs(optimum).max())
        for slack in _NUDGES:
            region = region_of(
                basis, claims, self._but_points, self.shape_method, self.rows.y_scale
            )
            state, count = project(optimum, _gentle_moves(basis), region, size, slack, 2 * slack)
            if count < 0 or np.abs(state.point - optimum).max() > reach:
                break
            if proof := self._proof(basis, state.point):
                return replace(solution, coefficients=state.point)
            claims += _closer_look(proof, basis)
        raise Contradiction(
            f"At degree {basis.degree}, {self._names()} leave the curve no room. Drop one of them."
        )

    def inequalities(self, basis: Basis) -> Region:
        return self._region(basis, self._but_points)

    @property
    def _but_points(self) -> Constraints:
        return tuple(item for item in self.constraints if not isinstance(item, Through))

    def _typical_root_weight(self) -> float:
        """√Σw if all rows had the median weight: a few heavy rows must not stiffen the ridge."""
        if self.rows.source.weights is None or not (weights := self.rows.sample().weights).size:
            return math.inf
        return math.sqrt(self.rows.count * np.median(weights)) or math.inf

    def _proof(self, basis: Basis, coefficients: Array) -> Certificate:
        return certificate_of(basis, coefficients / self.rows.y_scale, self.constraints)

    def _flattened(self, basis: Basis, optimum: Array, size: float) -> Array | None:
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
        if not points:
            return spread
        normals = np.vstack([row_at(basis, point.x, point.derivative) for point in points]) @ spread
        return np.asarray(spread - spread @ np.linalg.pinv(normals) @ normals)

    def _refuse_contradiction(self, problem: Problem) -> None:
        """If the constraints conflict, name a set of them from which none can be spared."""
        basis = problem.basis
        moves = np.ascontiguousarray(problem.subspace.T)

        def conflict(constraints: Constraints) -> bool:
            region = self._region(basis, constraints)
            levels = np.abs(np.concatenate([region.floors, region.levels, [0.0]]))
            state, count = project(0 * basis.constant, moves, region, 0.0, 1e3, 0.0)
            return bool(count < 0 or np.abs(state.point).max() > 1e9 * levels.max())

        culprits = self.constraints
        if conflict(culprits):
            for item in self.constraints:
                others = tuple(other for other in culprits if other is not item)
                culprits = others if conflict(others) else culprits
            raise Contradiction(
                f"No polynomial of degree {basis.degree} can meet these contradictory constraints: "
                f"{replace(self, constraints=culprits)._names()}. Drop or loosen one."
            )

    def _names(self) -> str:
        axis, domain = self.rows.source.axis, self.rows.domain
        return " and ".join(stated.describe(item, axis, domain) for item in self.constraints)


def variation(problem: Problem) -> float:
    """The root mean square of y about its mean; for constant y, a small part of y itself."""
    summary = problem.summary
    unit = float(summary.factor[0, 0])
    mean = summary.offset + float(summary.projection[0]) / unit
    return max(math.sqrt(summary.total_sum) / abs(unit), 1e-4 * abs(mean))


def _damped(problem: Problem, ridge: float) -> Problem:
    basis = problem.basis
    weights = (
        np.ones(basis.degree + 1) if basis.name == "bernstein" else np.arange(basis.degree + 1)
    )
    damping = (ridge * weights)[:, None] * problem.subspace
    return replace(problem, penalty=np.vstack([problem.penalty, damping]))


def _closer_look(failed: Certificate, basis: Basis) -> list[Claim]:
    """The failed claim on short intervals beside its bad point, where the search is then finer."""
    if (x := failed.point) is None:
        return []
    step = basis.half_width / (8 * basis.degree + 8)
    return [
        claim._replace(interval=(low, high))
        for claim in failed.claims
        if claim.name == failed.failure
        for low, high in [
            (max(x - step, claim.interval[0]), x),
            (x, min(x + step, claim.interval[1])),
        ]
        if claim.interval[0] <= low < high <= claim.interval[1]
    ]


def _gentle_moves(basis: Basis) -> Array:
    decay = 0 if basis.name == "bernstein" else 2
    return np.diag((1.0 + np.arange(basis.degree + 1)) ** -decay)


def _is_optimal(
    problem: Problem, parameters: Array, spread: Array, state: ActiveSet, count: int
) -> bool:
    """Whether the duality gap, worked afresh from the problem's own matrices, is negligible."""
    misfit = problem.design @ parameters - problem.summary.projection
    cost = problem.penalty @ parameters
    multipliers, normals = np.maximum(state.multipliers[:count], 0.0), state.normals[:count]
    pull = misfit @ problem.design + cost @ problem.penalty
    imbalance = (pull - multipliers @ normals @ problem.subspace) @ spread
    gap = imbalance @ imbalance + 2 * multipliers @ (normals @ state.point - state.floors[:count])
    objective = problem.summary.remainder + misfit @ misfit + cost @ cost
    # Rounding the coefficients alone costs this much, most of all under a very strong penalty.
    stiffness = 1e-12 * abs(problem.summary.factor[0, 0]) + 1e-14 * np.linalg.norm(problem.penalty)
    rounding = (stiffness * max(np.abs(state.point).max(), variation(problem))) ** 2
    return bool(gap <= 1e-7 * objective + 1e-13 * problem.summary.total_sum + rounding)
