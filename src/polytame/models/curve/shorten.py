"""The curve of lowest degree that stays within a tolerance of a fit."""

import bisect
import decimal
import functools
import math
from dataclasses import replace

import numpy as np

from polytame.errors import InputError, Option, PolytameError
from polytame.models.curve.fitting import fit
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_number
from polytame.polynomial.rounding import chebyshev_points
from polytame.solve.constraints.stated import CoefficientBounds
from polytame.solve.model import MINIMAX_DEGREE_LIMIT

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
    y, expected = original(x), original(checks)
    kept = [item for item in curve.model.constraints if not isinstance(item, CoefficientBounds)]

    @functools.cache
    def attempt(degree: int) -> tuple[Curve, float] | None:
        if degree >= top:
            return curve, 0.0
        terms = curve.model.terms and [power for power in curve.model.terms if power <= degree]
        loss = "minimax" if degree <= MINIMAX_DEGREE_LIMIT else "squared"
        try:
            short = fit(x, y, degree, domain=domain, terms=terms, constraints=kept, loss=loss)
        except PolytameError:  # so low a degree cannot meet the constraints
            return None
        error = float(np.abs(short.polynomial(checks) - expected).max()) * _BETWEEN_CHECKS
        if not error <= tolerance:
            return None
        result = replace(
            curve,
            polynomial=short.polynomial,
            low_parts=short.low_parts,
            model=short.model,
            rational=None,
        )
        return result, min(float(_ROUNDED_UP.create_decimal(error)), tolerance)

    # Doubling first keeps the search among low degrees, which are cheap.
    low, high = 0, 1
    while not attempt(high):
        low, high = high + 1, min(2 * high, top)
    degree = bisect.bisect_left(range(high), True, low, key=lambda degree: bool(attempt(degree)))
    return attempt(degree) or (curve, 0.0)
