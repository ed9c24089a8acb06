"""Least squares in rational arithmetic, where the normal equations lose nothing."""

import functools
import math
from dataclasses import dataclass
from operator import mul
from typing import Any

from polytame.errors import InputError
from polytame.polynomial import exact
from polytame.polynomial.exact import Rational

# The solution has about (terms × bits of a sum) bits. These limits keep a fit to about a minute.
_MOST_SOLVING_WORK = 2e8  # terms³ × bits
_MOST_SOLUTION_BITS = 4e6
_MOST_DENOMINATOR_BITS = 150_000
_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class RationalFit:
    """`moments[k]` is Σ w·xᵏ, and `coefficients` has an entry for each power up to the degree."""

    terms: tuple[int, ...]
    moments: tuple[Rational, ...]
    coefficients: tuple[Rational, ...]
    noise_variance: Rational | None
    r_squared: float | None

    @functools.cached_property
    def inverse_gram(self) -> list[list[Rational]]:
        """(VᵀWV)⁻¹, with zeros for the powers that were left out."""
        inverse, size = _gram(self.moments, self.terms).inv(), len(self.coefficients)
        table = [[exact.ratio(0, 1)] * size for _ in range(size)]
        for i, row in enumerate(self.terms):
            for j, column in enumerate(self.terms):
                table[row][column] = inverse[i, j]
        return table


def solve_rational(
    x: list[Rational],
    y: list[Rational],
    weights: list[Rational] | None,
    degree: int,
    terms: tuple[int, ...],
    sigma_is_known: bool,
) -> tuple[RationalFit, Rational, Rational]:
    """The fit, its residual sum of squares, and the total sum that R² compares that with."""
    import flint

    moments, products, squares = _sums(x, y, weights, terms)
    right = flint.fmpq_mat([[products[power]] for power in terms])
    solved = dict(zip(terms, _gram(moments, terms).solve(right).entries(), strict=True))
    residual_sum = squares - sum(solved[power] * products[power] for power in terms)
    spare = len(x) - len(terms)
    variance = exact.ratio(1, 1) if sigma_is_known else residual_sum / spare if spare else None
    coefficients = tuple(solved.get(power, exact.ratio(0, 1)) for power in range(degree + 1))
    total_sum = squares - products[0] ** 2 / moments[0] if 0 in terms else squares
    r_squared = float(exact.rounded([1 - residual_sum / total_sum])[0]) if total_sum else None
    fit = RationalFit(terms, tuple(moments), coefficients, variance, r_squared)
    return fit, residual_sum, total_sum


def _check_size(terms: int, bits: int) -> None:
    if terms**3 * bits > _MOST_SOLVING_WORK or terms * bits > _MOST_SOLUTION_BITS:
        raise InputError(
            f"An exact fit of {terms} terms to these numbers needs fractions of about "
            f"{terms * bits * 0.3:,.0f} digits, which is past the limit. Use a lower degree or "
            "shorter numbers, or leave exact out."
        )


def _gram(moments: Any, terms: tuple[int, ...]) -> Any:
    import flint

    return flint.fmpq_mat([[moments[i + j] for j in terms] for i in terms])


def _sums(
    x: list[Rational], y: list[Rational], weights: list[Rational] | None, terms: tuple[int, ...]
) -> tuple[list[Rational], list[Rational], Rational]:
    """Σ w·xᵏ, Σ w·y·xᵏ and Σ w·y², added as integers over common denominators."""
    (xs, x_unit), (ys, y_unit) = _as_integers(x, "x"), _as_integers(y, "y")
    ws, w_unit = _as_integers(weights, "the weights") if weights else ([1] * len(x), 1)
    x_bits, y_bits, w_bits = (max(map(int.bit_length, column)) for column in (xs, ys, ws))
    _check_size(len(terms), 2 * terms[-1] * x_bits + 2 * y_bits + w_bits)
    moments, products, squares = [0] * (2 * terms[-1] + 1), [0] * (terms[-1] + 1), 0
    for start in range(0, len(xs), _CHUNK_ROWS):
        points, values, powers = (column[start : start + _CHUNK_ROWS] for column in (xs, ys, ws))
        squares += sum(map(mul, powers, map(mul, values, values)))
        for k in range(len(moments)):
            powers = list(map(mul, powers, points)) if k else powers
            moments[k] += sum(powers)
            if k < len(products):
                products[k] += sum(map(mul, powers, values))
    return (
        [exact.ratio(total, w_unit * x_unit**k) for k, total in enumerate(moments)],
        [exact.ratio(total, w_unit * x_unit**k * y_unit) for k, total in enumerate(products)],
        exact.ratio(squares, w_unit * y_unit**2),
    )


def _as_integers(values: list[Rational], name: str) -> tuple[list[int], int]:
    denominators, common = [int(value.q) for value in values], 1
    for denominator in set(denominators):
        common = math.lcm(common, denominator)
        if common.bit_length() > _MOST_DENOMINATOR_BITS:
            raise InputError(
                f"The common denominator of {name} is too long for an exact fit. Round them to "
                "fewer digits (for sigma, give weights instead), or leave exact out."
            )
    factors = {denominator: common // denominator for denominator in set(denominators)}
    return [int(v.p) * factors[q] for v, q in zip(values, denominators, strict=True)], common
