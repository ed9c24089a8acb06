"""Errors with a full covariance, in x, in y or in both. The rows are whitened in memory."""

import functools
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.piecewise import CurveValue, Piecewise
from polytame.kernels.distance.feet import (
    MOST_FOOT_STEPS,
    SETTLED_STEP,
    TRUSTED_STEP,
    with_two_derivatives,
)
from polytame.kernels.solvers.dense import upper_inverse, upper_triangle
from polytame.polynomial.basis import Basis
from polytame.rows.curve import CurveRows
from polytame.solve.distance.independent import EVERYWHERE, IndependentErrors, series_of
from polytame.solve.distance.linearised import Linearised
from polytame.solve.distance.stated import StatedErrors
from polytame.summary.streamed import SummarisedRows
from polytame.summary.summary import CurveSummary


@dataclass(slots=True)
class CorrelatedRows(Linearised):
    whitener: Array
    y_whitener: Array
    added_root: Array  # of the covariance that comes from x

    def whitened(self, errors: Array) -> Array:
        return self.whitener @ errors

    def components(self) -> tuple[Array, Array]:
        root = self.y_whitener @ self.added_root
        added, directions = np.linalg.eigh(root @ root.T)
        return self.y_whitener @ (self.carried - self.fitted) @ directions, np.maximum(added, 0.0)


class CorrelatedErrors:
    """The true x are x + root·z, where the z are independent and standard."""

    def __init__(self, apart: IndependentErrors, stated: StatedErrors) -> None:
        """`apart` has the same errors, but for their correlations."""
        self._apart, self._stated, count = apart, stated, apart.x.size
        sds = np.ones(count) / np.sqrt(apart.y_weights)
        correlation = np.eye(count) if stated.y_correlation is None else stated.y_correlation
        self._y_root = np.linalg.cholesky(correlation) * sds[:, None]
        self._y_whitener = upper_inverse(self._y_root.T).T
        self._z = np.zeros(count)  # the last feet, from which the next are sought

    def with_exact_x(self) -> CurveRows:
        apart = self._apart
        return self._summarised(apart.rows, apart.x, apart.y, self._y_whitener)

    def linearised(self, curve: CurveValue, variance: float, is_flexible: bool) -> CorrelatedRows:
        feet, fitted, carried, added_root = self._at_feet(curve, variance, is_flexible)
        # By QR, since the sum of the two covariances could round the smaller one away.
        both = np.vstack([added_root.T / np.sqrt(variance), self._y_root.T])
        whitener = upper_inverse(upper_triangle(np.asfortranarray(both))).T
        weights = 1 / np.square(both).sum(axis=0)
        rows = self._apart.working_rows(feet, carried, weights)
        rows = self._summarised(rows, feet, carried, whitener)
        return CorrelatedRows(
            rows, variance, feet, fitted, carried, weights, whitener, self._y_whitener, added_root
        )

    @functools.cached_property
    def _x_root(self) -> Array:
        sds, correlation = self._apart.x_sds, self._stated.x_correlation
        if correlation is None:
            return np.diag(sds)
        variances, directions = np.linalg.eigh(correlation)  # which may be singular
        return np.asarray(sds[:, None] * directions * np.sqrt(np.maximum(variances, 0.0)))

    def _at_feet(
        self, curve: CurveValue, variance: float, is_confined: bool
    ) -> tuple[Array, Array, Array, Array]:
        """As `linearised_at_feet`, with one distance for all the rows."""
        assert not isinstance(curve, Piecewise)
        series, x, y = series_of(curve.frame, curve.coefficients), self._apart.x, self._apart.y
        half_width, limits = np.ptp(series[2]) / 2, curve.domain if is_confined else EVERYWHERE
        root, whitener = self._x_root / half_width, self._y_whitener / np.sqrt(variance)
        step, least = np.zeros(x.size), np.inf
        for _ in range(MOST_FOOT_STEPS):
            trial = self._z + step
            unconfined = x + self._x_root @ trial
            feet = frozen(unconfined.clip(*limits))
            value, slope, bend = with_two_derivatives(series, feet)
            carried, rises = y - slope * (x - feet) / half_width, slope[:, None] * root
            gaps = whitener @ (rises @ trial + value - carried)
            distance = trial @ trial + gaps @ gaps
            if distance <= least or np.abs(step).max() < TRUSTED_STEP:
                self._z, least, jacobian = trial, distance, whitener @ rises
                bends = gaps @ whitener * bend * (feet == unconfined)
                plain = np.eye(x.size) + jacobian.T @ jacobian
                curvature = _if_definite(plain + root.T * bends @ root, plain)
                step = -np.linalg.solve(curvature, trial + gaps @ jacobian)
            else:
                step = step / 2
            if not np.abs(step).max() > SETTLED_STEP:
                break
        return feet, value, carried, rises

    def _summarised(self, rows: CurveRows, x: Array, y: Array, whitener: Array) -> SummarisedRows:
        def summary(degree: int) -> CurveSummary:
            basis = Basis("chebyshev", degree, rows.domain)
            table = np.zeros((max(x.size, degree + 2), degree + 2), order="F")
            table[: x.size] = whitener @ np.column_stack([basis.rows(x), y - rows.offset])
            return CurveSummary.of_triangle(upper_triangle(table), x.size, basis, rows.offset)

        facts = rows.field_values()
        return SummarisedRows(**facts, summary=summary, weight_sums=None, can_reread=False)


def _if_definite(matrix: Array, otherwise: Array) -> Array:
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return otherwise
    return matrix
