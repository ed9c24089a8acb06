"""The curve of lowest degree that stays within a tolerance of a fit."""

import bisect
import decimal
import functools
import itertools
import operator
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, PolytameError
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.functions.pieces.truncation import Condition, truncated
from polytame.models.curve.state import Curve
from polytame.polynomial.checks import checked_number
from polytame.polynomial.rounding import BETWEEN_CHECKS, CHECKS_PER_DEGREE, chebyshev_points
from polytame.rows.checks import checked_rows
from polytame.solve.constraints.stated import CoefficientBounds, Through, function_of
from polytame.solve.dispatch import solve
from polytame.solve.model import MINIMAX_DEGREE_LIMIT, checked_model

_SAMPLES_PER_DEGREE = 16
_RETREAT = 8.0  # the factor by which a piece that fails its proof gets a lower tolerance
_NUDGE = 1e-8  # of the curve's size. A larger move would break its joins and points
_ROUNDED_UP = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)


def shortened(curve: Curve, tolerance: float) -> tuple[Curve, float]:
    """The shorter curve, fit only for evaluation, and a bound on its error over the domain."""
    tolerance = checked_number(tolerance, "tolerance")
    if tolerance <= 0:
        raise InputError(
            Option("tolerance", tolerance),
            " must be above 0. It is the largest error, in the units of y.",
        )
    is_in_pieces = isinstance(curve.polynomial.frame, PiecewiseBasis)
    short, error = (_truncated if is_in_pieces else _refitted)(curve, tolerance)
    short = replace(short, function=replace(short.function, trends=curve.function.trends))
    return short, min(float(_ROUNDED_UP.create_decimal(error)), tolerance)


def _truncated(curve: Curve, tolerance: float) -> tuple[Curve, float]:
    """Piece by piece, with the same joins. One that loses a shape gets some terms back."""
    frame, coefficients = PiecewiseBasis.of(curve.polynomial.frame), curve.polynomial.coefficients
    tolerances = np.full(len(frame.pieces), tolerance)

    @functools.cache
    def attempt(index: int, allowed: float) -> tuple[PieceBasis, Array, float]:
        own, kept = coefficients[frame.places[index]], _conditions(curve, frame, index)
        return truncated(frame.pieces[index], own, kept, allowed)

    while True:
        pieces, series, errors = zip(*map(attempt, itertools.count(), tolerances), strict=True)
        is_shorter = np.array(list(map(operator.ne, pieces, frame.pieces)))
        if not is_shorter.any():
            return curve, 0.0
        basis, cut = PiecewiseBasis(pieces, frame.joins), np.concatenate(series)
        proved = _proved(curve, basis, cut)
        moves = np.array([np.abs(each).sum() for _, each in basis.split(proved - cut)])
        failed = ~((moves <= _NUDGE * np.abs(cut).max()) & (errors + moves <= tolerance))
        if not failed.any():
            factor = replace(curve.function.space.factor, basis=basis)
            short = function_of(factor, proved, curve.model.constraints, curve.names[0], curve.axis)
            return replace(curve, function=short, low_parts=None), float((errors + moves).max())
        suspects = failed & is_shorter if (failed & is_shorter).any() else is_shorter
        # An error of 0 cannot be lowered, so such a piece is left whole.
        tolerances[suspects] = np.where(errors, np.divide(errors, _RETREAT), -1.0)[suspects]


def _proved(curve: Curve, basis: PiecewiseBasis, coefficients: Array) -> Array:
    """Moved until they pass the proof of the curve's shapes and bounds; or else NaN."""
    if not curve.function.claims:
        return coefficients
    from polytame.solve.constraints import welding  # which loads SciPy
    from polytame.solve.constraints.chain import Chain
    from polytame.solve.constraints.constrainer import Constrainer

    x = np.concatenate([chebyshev_points(piece.interval, 9) for piece in basis.pieces])
    y = curve.polynomial(x)
    rows = checked_rows(x, y, domain=basis.domain)
    chain = Chain(
        Constrainer(curve.model.constraints, "exact", rows), basis, np.ptp(y) * rows.y_scale
    )
    try:
        return welding.proved(chain, coefficients * rows.y_scale) / rows.y_scale
    except PolytameError:
        return np.full(coefficients.size, np.nan)


def _conditions(curve: Curve, frame: PiecewiseBasis, index: int) -> list[Condition]:
    """What this piece's joins keep, and its points."""
    low, high = frame.pieces[index].interval
    points = [item for item in curve.model.constraints if isinstance(item, Through)]
    kept = [(point.x, point.derivative) for point in points if low <= point.x <= high]
    for x, at in ((low, index - 1), (high, index)):
        if 0 <= at < len(frame.joins):
            kept += [(x, order) for order in (0, 1) if frame.joins[at].keeps(order)]
    return kept


def _refitted(curve: Curve, tolerance: float) -> tuple[Curve, float]:
    """Each candidate is a fit to samples of the curve, so that its shapes are proved afresh."""
    original, domain, top = curve.polynomial, curve.polynomial.domain, curve.polynomial.degree
    x = chebyshev_points(domain, _SAMPLES_PER_DEGREE * max(top, 32) + 1)
    checks = chebyshev_points(domain, CHECKS_PER_DEGREE * top + 1)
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
        error = float(np.abs(short.polynomial(checks) - expected).max()) * BETWEEN_CHECKS
        if not error <= tolerance:
            return None
        low_parts = None if solution.low_parts is None else solution.low_parts * unit
        result = replace(curve, function=short, low_parts=low_parts, model=model, rational=None)
        return result, error

    # Doubling first keeps the search among low degrees, which are cheap.
    low, high = 0, 1
    while not attempt(high):
        low, high = high + 1, min(2 * high, top)
    degree = bisect.bisect_left(range(high), True, low, key=lambda degree: bool(attempt(degree)))
    return attempt(degree) or (curve, 0.0)
