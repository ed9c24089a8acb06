"""Rows and results in float64."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Message, Option
from polytame.functions.axis import Axis
from polytame.functions.inputs import missing_x_error
from polytame.polynomial import exact, rounding
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import real_array
from polytame.rows.curve import CurveRows, in_standard_units
from polytame.series.stepwise.system import (
    FLOAT_DIGITS,
    ZERO,
    CrossProducts,
    Decimals,
    from_floats,
    from_rationals,
)
from polytame.solve.plain import solve_plain
from polytame.summary import passes

Functions = Sequence[Callable[[Any], Any]]

_BLOCK_ROWS = 2**14
_DEPENDENT_DIGITS = 14  # QR's own rounding reaches this far


@dataclass(frozen=True)
class Floats:
    """Turns working numbers into float64 results. `terms` is a working basis or the functions."""

    terms: Basis | Functions
    axis: Axis
    missing: str

    def numbers(self, values: Decimals) -> Array:
        return values.astype(np.float64)

    def check(self, coefficients: Decimals) -> None:
        """Say so, as `Fit.coefficients` does, if float64 coefficients cannot hold the curve."""
        shown = rounding.require_finite(self.numbers(coefficients))
        if isinstance(self.terms, Basis):
            powers = exact.users_powers(len(shown) - 1)
            loss = rounding.rounding_loss(*_series(self.terms, coefficients), powers, shown)
            digits = Option("digits", "", quote="")
            remedy = Message("Calling the result is accurate; so is ", digits, ".")
            rounding.warn_of_loss(loss, powers, remedy)

    def values(self, x: Any, columns: Decimals) -> np.ndarray:
        """Σ cₖ·gₖ(x) for each column c, along a last axis."""
        points, hidden = self.axis.checked(x)
        flat = self.axis.numbers(points.ravel())
        shown = np.ones(flat.size, bool) if hidden is None else ~hidden.ravel()
        known = shown & np.isfinite(flat)
        check_missing(self.missing, shown & ~known)
        out, flat = np.full((flat.size, columns.shape[1]), np.nan), flat[known]
        if isinstance(self.terms, Basis):
            for index, column in enumerate(columns.T):
                basis, coefficients = _series(self.terms, column)
                out[known, index] = basis.evaluate(coefficients, flat)
        elif flat.size:
            out[known] = _matrix(self.terms[: len(columns)], flat) @ self.numbers(columns)
        return out.reshape(*points.shape, columns.shape[1])


def in_floats(
    rows: CurveRows, missing: str, size: int, functions: Functions | None
) -> tuple[CrossProducts, Floats]:
    if functions is not None:
        rows.axis.require_no_origin("A function")
        return _of_functions(rows, functions), Floats(functions, rows.axis, missing)
    cross_products, basis = _of_powers(rows, size - 1)
    return cross_products, Floats(basis, rows.axis, missing)


def check_missing(missing: str, absent: np.ndarray) -> None:
    """Refuse new x that are marked absent, unless the fit was told to drop such rows."""
    if missing == "raise" and absent.any():
        raise missing_x_error(absent.argmax())


def _series(basis: Basis, powers: Decimals) -> tuple[Basis, Array]:
    import flint

    basis = basis.truncated(len(powers) - 1)
    poly = flint.fmpq_poly([exact.rational(value) for value in powers])
    return basis, exact.rounded(exact.from_powers(basis, poly))


def _of_powers(rows: CurveRows, degree: int) -> tuple[CrossProducts, Basis]:
    """Sums in double length, over the joint fit's working basis P and its residual r."""
    import flint

    joint = solve_plain(rows, degree)
    basis, size = joint.single_basis, degree + 1
    low_parts = np.zeros(size) if joint.low_parts is None else joint.low_parts
    fitted = np.array([joint.coefficients, low_parts])
    inner_products, products = passes.residual_sums(rows, basis, fitted), _products(rows, basis)
    powers = [exact.from_powers(basis, flint.fmpq_poly([0] * k + [1])) for k in range(size)]

    def sums() -> tuple[Decimals, Decimal]:
        inner, mixing = np.full((2, size + 1, size + 1), ZERO)
        inner[:-1, :-1] = from_floats(products).sum(axis=0)
        inner[-1] = inner[:, -1] = from_floats(inner_products).sum(axis=0)
        mixing[:-1, :-1] = np.transpose([from_rationals(power) for power in powers])
        mixing[:, -1] = [*from_floats(fitted).sum(axis=0), Decimal(1)]  # y = Σ cₖ·Pₖ + r
        return _in_users_units(rows, mixing.T @ inner @ mixing, inner[0, 0])

    offset = max(map(abs, rows.domain)) / basis.half_width
    lost = 5 + math.ceil(degree * math.log10(4 * offset))
    return CrossProducts(
        sums, rows.count, FLOAT_DIGITS, lost, True, rows.weighting == "sigma"
    ), basis


def _products(rows: CurveRows, basis: Basis) -> Array:
    """The Gram matrix, as layers that are still to be added up."""
    blank = replace(rows, y_scale=0.0)  # with y = 0, the residual of −Pⱼ is Pⱼ

    def against(basis: Basis, j: int) -> Array:
        coefficients = np.zeros((2, basis.degree + 1))
        coefficients[0, j] = -1.0
        return passes.residual_sums(blank, basis, coefficients)[:, :-1]

    k = np.arange(basis.degree + 1)
    if basis.nodes:
        halves = 0.5 * np.stack([against(basis, j) for j in k.tolist()], axis=1)
        # The change to powers would magnify the least asymmetry by its condition number squared.
        return np.vstack([halves, halves.transpose(0, 2, 1)])
    halves = 0.5 * against(basis.resized(2 * basis.degree), 0)  # 2·Tⱼ·Tₖ = Tⱼ₊ₖ + T₍ⱼ₋ₖ₎
    return np.vstack([halves[:, k + k[:, None]], halves[:, abs(k - k[:, None])]])


def _of_functions(rows: CurveRows, functions: Functions) -> CrossProducts:
    """QR, a block of rows at a time. The user's functions are called on this thread only."""
    triangle: Any = np.zeros((0, len(functions) + 1))
    total_weight = 0.0
    for start in range(0, rows.source.x.size, _BLOCK_ROWS):
        chunk = rows.source.chunk(slice(start, start + _BLOCK_ROWS))
        x, y, weights = np.broadcast_arrays(*in_standard_units(chunk, rows.scaling))
        if x.size:
            block = np.c_[_matrix(functions, x), y] * np.sqrt(weights)[:, None]
            triangle = np.linalg.qr(np.vstack([triangle, block]), mode="r")
            total_weight += weights.sum()

    def sums() -> tuple[Decimals, Decimal]:
        factor = from_floats(triangle)
        return _in_users_units(rows, factor.T @ factor, Decimal(total_weight))

    known_noise = rows.weighting == "sigma"
    return CrossProducts(sums, rows.count, FLOAT_DIGITS, _DEPENDENT_DIGITS, False, known_noise)


def _in_users_units(
    rows: CurveRows, gram: Decimals, total_weight: Decimal
) -> tuple[Decimals, Decimal]:
    gram[-1] /= Decimal(rows.y_scale)
    gram[:, -1] /= Decimal(rows.y_scale)
    weight_scale = Decimal(rows.root_scale) ** 2
    return gram / weight_scale, total_weight / weight_scale


def _matrix(functions: Functions, x: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.transpose([_column(g, f"functions[{k}]", x) for k, g in enumerate(functions)])


def _column(function: Callable[[Any], Any], name: str, x: Array) -> Array:
    try:
        given, alone = function(x.copy()), function(x[:1].copy())
    except (TypeError, ValueError):  # such as math.sin, which takes one number
        given = [at_point(function, name, point) for point in x.tolist()]
        alone = given[0]
    column = real_array(given, name)
    if column.shape not in ((), x.shape):
        raise InputError(f"{name} must give one value for each x, not the shape {column.shape}.")
    column = np.broadcast_to(column, x.shape)
    if (bad := ~np.isfinite(column)).any():
        raise InputError(
            f"{name} is {column[bad][0]} at x = {x[bad][0]:.12g}. It must be finite at every x."
        )
    if not abs(real_array(alone, name).flat[0] - column[0]) <= 1e-5 * abs(column).max():
        raise InputError(
            f"{name} gives one x a value that depends on the others, as x - x.mean() would. "
            "Work out such constants beforehand."
        )
    return column


def at_point(function: Callable[[Any], Any], name: str, point: Any) -> Any:
    try:
        return function(point)
    except (ArithmeticError, ValueError) as error:
        raise InputError(
            f"{name} fails at x = {float(point):.12g} ({error!r}). It must be finite at every x."
        ) from error
