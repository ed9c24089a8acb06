"""The curve of lowest degree that stays within a tolerance of a fit."""

import bisect
import decimal
import functools
import math
from dataclasses import replace

import numpy as np

from polytame.errors import InputError, Option, PolytameError
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_number
from polytame.polynomial.rounding import chebyshev_points
from polytame.rows.checks import checked_rows
from polytame.solve.constraints.stated import CoefficientBounds, function_of
from polytame.solve.dispatch import solve
from polytame.solve.model import MINIMAX_DEGREE_LIMIT, checked_model

_SAMPLES_PER_DEGREE = 16
_CHECKS_PER_DEGREE = 64
# A polynomial of degree n exceeds its values at m + 1 Chebyshev points by at most the factor
# 1 / cos(πn / 2m) (Ehlich and Zeller).
_BETWEEN_CHECKS = 1 / math.cos(math.pi / (2 * _CHECKS_PER_DEGREE))
_ROUNDED_UP = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)


def shortened(curve: Curve, tolerance: float) -> tuple[Curve, float]:
    """The shorter curve, fit only for evaluation, and a bound on its error over the domain.

    Each candidate is a fit to samples of the curve, so its shapes and bounds are proved afresh.
    """
    tolerance = checked_number(tolerance, "tolerance")
    if tolerance <= 0:
        raise InputError(
            Option("tolerance", tolerance),
            " must be above 0. It is the largest error, in the units of y.",
        )
    original, domain, top = curve.polynomial, curve.polynomial.domain, curve.polynomial.degree
    x = chebyshev_points(domain, _SAMPLES_PER_DEGREE * max(top, 32) + 1)
    checks = chebyshev_points(domain, _CHECKS_PER_DEGREE * top + 1)
    rows, expected = checked_rows(x, original(x), domain=domain), original(checks)
    kept = tuple(c for c in curve.model.constraints if not isinstance(c, CoefficientBounds))

    @functools.cache
    def attempt(degree: int) -> tuple[Curve, float] | None:
        if degree >= top:
            return curve, 0.0
        terms = curve.model.terms and [power for power in curve.model.terms if power <= degree]
        try:
            model = checked_model(degree, None, None, terms)
            model.choose_loss("minimax" if degree <= MINIMAX_DEGREE_LIMIT else "squared")
            model.constrain(kept, "exact")
            solution = solve(model, rows)
        except PolytameError:  # so low a degree cannot meet the constraints
            return None
        factor, unit = replace(curve.function.space.factor, basis=solution.basis), 1 / rows.y_scale
        short = function_of(factor, solution.coefficients * unit, kept, curve.names[0], curve.axis)
        error = float(np.abs(short.polynomial(checks) - expected).max()) * _BETWEEN_CHECKS
        if not error <= tolerance:
            return None
        low_parts = None if solution.low_parts is None else solution.low_parts * unit
        result = replace(curve, function=short, low_parts=low_parts, model=model, rational=None)
        return result, min(float(_ROUNDED_UP.create_decimal(error)), tolerance)

    # Doubling first keeps the search among low degrees, which are cheap.
    low, high = 0, 1
    while not attempt(high):
        low, high = high + 1, min(2 * high, top)
    degree = bisect.bisect_left(range(high), True, low, key=lambda degree: bool(attempt(degree)))
    return attempt(degree) or (curve, 0.0)
