"""`pt.approximate`."""

import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polytame.errors import InputError, Option, warn
from polytame.functions.factor import Factor
from polytame.functions.pieces.basis import CurveBasis, Join, PieceBasis, PiecewiseBasis
from polytame.kernels.blas import serial_blas
from polytame.models.approximation.fit import Approximation
from polytame.models.approximation.state import Accuracy, ErrorTrace
from polytame.polynomial.checks import checked_degree, checked_domain, checked_number
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.solve.approximation.degree import (
    HIGHEST_APPROXIMATION,
    beyond_float64,
    lowest_degree,
)
from polytame.solve.approximation.exchange import BestPolynomial, best_polynomial
from polytame.solve.approximation.pieces import fewest_pieces
from polytame.solve.approximation.target import Target
from polytame.solve.constraints.stated import function_of
from polytame.solve.model import checked_model, checked_terms


def approximate(
    f: Callable[[Any], Any],
    domain: Any,
    degree: int | None = None,
    tolerance: float | None = None,
    relative: bool = False,
    *,
    terms: Sequence[int] | None = None,
    name: str = "f(x)",
) -> Approximation:
    """The polynomial whose worst error from a function, over a whole interval, is least.

    Parameters
    ----------
    f : callable
        It takes an array or one float, and is finite all over the domain.
    domain : (low, high)
    degree : int, optional
    tolerance : float, optional
        The largest error. Alone, it gives the lowest degree that meets it. With `degree`, it gives
        the fewest pieces of that degree.
    relative : bool
        Measure the error as a share of the function's value.
    terms : sequence of int, optional
        Use only these powers of x; with a tolerance, as few of them as will do.
    name : str
        What reports and plots call the function.

    Examples
    --------
    >>> fit = approximate(np.exp, (0, 1), tolerance=1e-7)
    >>> fit.degree, f"{fit.worst_error:.3e}"
    (6, '4.028e-08')
    >>> len(approximate(np.exp, (0, 1), degree=3, tolerance=1e-7).pieces)
    9
    """
    if not callable(f):
        raise InputError(
            f"f must be a function of x, such as np.exp or lambda x: x**3, not {reprlib.repr(f)}. "
            "For a table of values, use pt.fit with ",
            Option("loss", "minimax"),
            ".",
        )
    if not isinstance(relative, bool | np.bool_):
        raise InputError(Option("relative"), f" must be True or False, not {relative!r}.")
    low, high = checked_domain(domain)
    if math.isinf(high - low):
        raise InputError(f"The domain ({low}, {high}) is too wide for float64. Rescale x.")
    degree, tolerance, powers = _checked_size(degree, tolerance, terms)
    with serial_blas():
        target = Target.of(f, (low, high), bool(relative), powers[0] if powers else 0)
        pieces = _solved(target, degree, tolerance, powers)
    return _result(target, pieces, tolerance, powers, str(name))


def _checked_size(
    degree: Any, tolerance: Any, terms: Any
) -> tuple[int | None, float | None, tuple[int, ...] | None]:
    if degree is None and tolerance is None and terms is None:
        raise InputError(
            "Give a ", Option("degree"), ", or a ", Option("tolerance"), " to find the lowest one "
            "that meets it, or both for the fewest pieces.",
        )  # fmt: skip
    if degree is not None:
        degree = checked_degree(degree, HIGHEST_APPROXIMATION)
    if tolerance is not None and (tolerance := checked_number(tolerance, "tolerance")) <= 0:
        raise InputError(Option("tolerance"), f" must be above 0, not {tolerance:g}.")
    if terms is None:
        return degree, tolerance, None
    if degree is not None and tolerance is not None:
        raise InputError(
            Option("terms"), " is for one polynomial, but ", Option("degree"), " with ",
            Option("tolerance"), " asks for pieces. Leave one of the three out.",
        )  # fmt: skip
    checked_model(degree, None, None, terms)  # which refuses terms past the degree
    powers = checked_terms(terms)
    return powers[-1] if tolerance is None else None, tolerance, powers


def _solved(
    target: Target, degree: int | None, tolerance: float | None, terms: tuple[int, ...] | None
) -> list[BestPolynomial]:
    if tolerance is None:
        assert degree is not None
        return [best_polynomial(target, degree, terms=terms)]
    if tolerance < target.rounding:
        raise beyond_float64(target, tolerance, 4 * target.rounding)
    if degree is None:
        return [lowest_degree(target, tolerance, terms)]
    return fewest_pieces(target, degree, tolerance)


def _result(
    target: Target,
    pieces: list[BestPolynomial],
    tolerance: float | None,
    terms: tuple[int, ...] | None,
    name: str,
) -> Approximation:
    basis: CurveBasis = pieces[0].basis
    if pieces[1:]:
        frames = tuple(PieceBasis(piece.basis.domain, piece.basis) for piece in pieces)
        basis = PiecewiseBasis(frames, (Join("jump"),) * (len(pieces) - 1))
    coefficients = np.concatenate([piece.coefficients for piece in pieces])
    worst = max(pieces, key=lambda piece: piece.error)
    sizes = np.abs(target.y)
    if target.relative and worst.is_rounding and worst.error > TOLERABLE_LOSS and tolerance is None:
        warn(
            "The function's size varies so widely that rounding in float64 leaves one polynomial "
            f"a relative error of {worst.error:.2g}. Give a ", Option("tolerance"),
            " as well, for a curve in pieces.",
        )  # fmt: skip
    accuracy = Accuracy(
        worst.error,
        worst.worst_x,
        target.relative,
        tolerance,
        worst.is_rounding,
        float(sizes.min() / sizes.max()) if target.relative and not target.hole else 1.0,
    )
    used = terms and tuple(power for power in terms if power <= basis.degree)
    function = function_of(Factor(basis, "polynomial"), coefficients, ())
    return Approximation.of(function, name, used, accuracy, ErrorTrace.of(target, function))
