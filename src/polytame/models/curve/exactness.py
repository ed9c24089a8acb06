"""`exact=True`: rational least squares beside the float64 fit that predicts."""

import decimal
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from polytame.errors import InputError, Option
from polytame.inputs.columns import as_column, is_long
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_degree
from polytame.polynomial.exact import Rational
from polytame.rows.curve import CurveRows, Sample
from polytame.rows.rationals import exact_column, nearest_floats
from polytame.solve.model import Model
from polytame.solve.rational import RationalFit, solve_rational
from polytame.solve.solution import Solution, noise_variance

DIGITS_LIMIT = 100_000


@dataclass(frozen=True)
class ExactRows:
    """x, y and any weights or sigma as rationals, and as floats for the usual checks."""

    rationals: dict[str, list[Rational | None]]
    floats: dict[str, Any]
    rounded: set[str]  # the columns that came as floats

    @classmethod
    def of(cls, model: Model, **columns: Any) -> "ExactRows":
        if not model.is_plain:
            raise InputError(
                Option("exact", True),
                " is for plain least squares. Give a degree, ",
                Option("degree", "select"),
                " or terms, and no pieces, penalty, constraint or other loss.",
            )
        if model.noise == "learned":
            raise InputError(
                Option("exact", True),
                " is for plain least squares, and learned noise would reweight the rows by rounded "
                "numbers. Leave out ",
                Option("noise", "learned"),
                ".",
            )
        check_same_order(**columns)
        given = {name: unwrapped(each, name) for name, each in columns.items() if each is not None}
        if (kind := _kind_of(given["x"])) in "Mm":
            del given["x"]  # counted exactly once the axis is known
        rationals = {name: exact_column(values, name) for name, values in given.items()}
        floats = {name: nearest_floats(given[name], rationals[name]) for name in given}
        rounded = {name for name in given if np.asarray(given[name]).dtype.kind == "f"}
        if (
            kind not in "fMm"
            and (integers := _long_integers(rationals["x"], floats["x"])) is not None
        ):
            floats["x"] = integers
            rounded.discard("x")
        return cls(rationals, columns | floats, rounded)

    def describe(self, sample: Sample) -> Sample:
        x, y = (bits * (name in self.rounded) for name, bits in zip("xy", sample.bits, strict=True))
        return sample._replace(bits=(x, y))

    def solve(self, model: Model, rows: CurveRows, rounded: Solution) -> Solution:
        """`rounded`, the fit of the nearest floats, with the exact answer put in its place."""
        source, degree = rows.source, rounded.basis.degree
        columns = dict(self.rationals)
        if rule := model.rule:
            values = columns[rule.variable]
            columns["weights"] = [1 / value**rule.power if value else None for value in values]
        if "x" not in columns:
            columns = {"x": source.axis.exact_numbers(source.x)} | columns
        elif origin := source.axis.origin:
            columns["x"] = [None if value is None else value - origin for value in columns["x"]]
        table = [
            values * source.x.size if len(values) == 1 else values for values in columns.values()
        ]
        hidden = [False] * source.x.size if source.hidden is None else source.hidden.tolist()
        usable = [
            row
            for row, masked in zip(zip(*table, strict=True), hidden, strict=True)
            if not source.has_gaps or not (masked or None in row or row[2:] == (0,))
        ]
        x, y, *third = map(list, zip(*usable, strict=True))
        weights = third[0] if third else None
        if weights and "sigma" in columns:
            weights = [1 / sigma**2 for sigma in weights]
        terms = model.terms or tuple(range(degree + 1))
        fit, residual_sum, total_sum = solve_rational(
            x, y, weights, degree, terms, "sigma" in columns
        )

        y_scale = exact.rational(rows.y_scale)
        to_standard = (y_scale * exact.rational(rows.root_scale)) ** 2
        sums = exact.rounded([residual_sum * to_standard, total_sum * to_standard]).tolist()
        return replace(
            rounded,
            coefficients=exact.rounded(
                c * y_scale for c in in_basis(fit.coefficients, rounded.single_basis)
            ),
            low_parts=None,
            residual_sum=sums[0],
            total_sum=sums[1],
            noise_variance=noise_variance(sums[0], len(x) - len(terms), rows.known_variance),
            rational=fit,
        )


def _kind_of(x: Any) -> str:
    try:
        return as_column(x, "x", long_integers=True)[0].dtype.kind
    except InputError:
        return "U"  # decimal text, or a fault that `exact_column` will name


def _long_integers(column: list[Rational | None], floats: Any) -> np.ndarray | None:
    """In the shape of `floats`, if those are integers that it may have rounded."""
    if not is_long(as_column(floats, "x")[0]) or any(value and value.q != 1 for value in column):
        return None
    cells = np.array([None if value is None else int(value.p) for value in column], object)
    return np.ma.masked_array(cells.reshape(np.shape(floats)), np.ma.getmask(floats))


def in_basis(powers: Any, target: Basis) -> list[Rational]:
    import flint

    return exact.from_powers(target, flint.fmpq_poly(list(powers)))


def covariance(fit: RationalFit, target: Basis) -> list[list[Rational]]:
    table = fit.inverse_gram
    if target != exact.users_powers(target.degree):
        for _ in range(2):
            table = list(map(list, zip(*(in_basis(row, target) for row in table), strict=True)))
    return [[entry * fit.noise_variance for entry in row] for row in table]


def fractions(values: list[Rational]) -> np.ndarray:
    return np.array([Fraction(int(value.p), int(value.q)) for value in values], dtype=object)


def decimals(values: list[Rational], digits: int, root: bool = False) -> np.ndarray:
    """The values, or their square roots, to this many significant digits."""
    if not checked_degree(digits, DIGITS_LIMIT, "digits"):
        raise InputError(Option("digits"), " must be at least 1.")
    final, guarded = decimal.Context(digits), decimal.Context(2 * digits + 20)

    def rounded(value: Rational) -> decimal.Decimal:
        quotient = (guarded if root else final).divide(int(value.p), int(value.q))
        return final.sqrt(quotient) if root else quotient

    return np.array([rounded(value) for value in values], dtype=object)
