"""The curve with the fewest terms that stays within an allowance of a fit."""

import bisect
import functools
import itertools
import operator
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import PolytameError
from polytame.functions.pieces.basis import CurveBasis, PieceBasis, PiecewiseBasis
from polytame.functions.pieces.truncation import Condition, truncated
from polytame.kernels.blas import serial_blas
from polytame.models.curve.simplify.allowance import Allowance, points_over
from polytame.models.curve.state import Curve
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import chebyshev_points, rounded_up
from polytame.rows.checks import checked_rows
from polytame.rows.curve import CurveRows
from polytame.solve.constraints.stated import (
    CoefficientBounds,
    Constraints,
    Through,
    function_of,
)
from polytame.solve.dispatch import solve
from polytame.solve.model import DEGREE_LIMIT, MINIMAX_DEGREE_LIMIT, checked_model
from polytame.summary.passes import summarise

_SAMPLES_PER_DEGREE, _LEAST_SAMPLED_DEGREE = 16, 32
_RETREAT = 8.0  # the factor by which a piece that fails its proof gets a lower tolerance
_NUDGE = 1e-8  # of the curve's size. A larger move would break its joins and points

Shortened = tuple[Curve, float]


@serial_blas()  # waking its threads costs many times what products of this size do
def shortened(curve: Curve, tolerance: float | None, highest: int = DEGREE_LIMIT) -> Shortened:
    """The shorter curve, fit only for evaluation, and a bound on its error over the domain.

    Where there is none, it is the curve itself. No single polynomial past `highest` is tried.
    """
    allowance, frame = Allowance.of(curve, tolerance), curve.polynomial.frame
    short, error, highest = curve, 0.0, min(highest, frame.size - 2)
    if isinstance(frame, PiecewiseBasis):
        short, error = _truncated(allowance) or (curve, 0.0)
        # One polynomial in x is the simpler where it takes no more numbers, breakpoints included.
        numbers = short.polynomial.frame.size + len(frame.joins)
        highest = min(highest, numbers - 1, _LEAST_SAMPLED_DEGREE)
    short, error = _refitted(allowance, highest) or (short, error)
    return short, min(rounded_up(error), allowance.tolerance or np.inf)


def _with_series(curve: Curve, basis: CurveBasis, coefficients: Array) -> Curve:
    factor, kept = replace(curve.function.space.factor, basis=basis), _kept_constraints(curve)
    function = function_of(factor, coefficients, kept, curve.names[0], curve.axis, curve.missing)
    whole = curve.function
    function = replace(function, link=whole.link, trends=whole.trends, control=whole.control)
    terms = curve.model.terms and tuple(k for k in curve.model.terms if k <= basis.degree)
    model = replace(
        curve.model,
        method="plain",
        degree=basis.degree,
        penalty=None,
        terms=terms if terms and len(terms) < basis.size else None,
        constraints=kept,
        shape_method="exact",
        breakpoints=tuple(PiecewiseBasis.of(basis).breakpoints.tolist()),
    )
    return replace(curve, function=function, model=model, low_parts=None, rational=None)


def _kept_constraints(curve: Curve) -> Constraints:
    return tuple(c for c in curve.model.constraints if not isinstance(c, CoefficientBounds))


def _truncated(allowance: Allowance) -> Shortened | None:
    """Piece by piece, with the same joins. One that loses a shape gets some terms back."""
    curve = allowance.curve
    frame, coefficients = PiecewiseBasis.of(curve.polynomial.frame), curve.polynomial.coefficients
    shares = np.ones(len(frame.pieces))

    @functools.cache
    def attempt(index: int, share: float) -> tuple[PieceBasis, Array, float]:
        own, kept = coefficients[frame.places[index]], _conditions(curve, frame, index)
        return truncated(frame.pieces[index], own, kept, allowance, share)

    while True:
        pieces, series, errors = zip(*map(attempt, itertools.count(), shares), strict=True)
        is_shorter = np.array(list(map(operator.ne, pieces, frame.pieces)))
        if not is_shorter.any():
            return None
        basis, cut = PiecewiseBasis(pieces, frame.joins), np.concatenate(series)
        proved = _proved(curve, basis, cut)
        moves = np.array([np.abs(each).sum() for _, each in basis.split(proved - cut)])
        if not (failed := ~(moves <= _NUDGE * np.abs(cut).max())).any():
            short = _with_series(curve, basis, proved)
            if (error := allowance.error_of(short.polynomial)) is not None:
                return short, error
        suspects = failed & is_shorter if (failed & is_shorter).any() else is_shorter
        # An error of 0 cannot be lowered, so such a piece is left whole.
        shares[suspects] = np.where(errors, np.divide(errors, _RETREAT), -1.0)[suspects]


def _proved(curve: Curve, basis: PiecewiseBasis, coefficients: Array) -> Array:
    """Moved until they pass the proof of the curve's shapes and bounds; or else NaN."""
    if not curve.function.claims:
        return coefficients
    from polytame.solve.constraints import welding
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


def _refitted(allowance: Allowance, highest: int) -> Shortened | None:
    """Each candidate is a fit to samples of the curve, so that its shapes are proved afresh.

    A tolerance calls for the least worst error. Against the curve's uncertainty, least squares
    is nearer to the truth: it is close to what the rows themselves give at that degree.
    """
    curve = allowance.curve
    if highest < 0:
        return None
    x = samples_of(curve.polynomial.frame)
    allowed, domain = allowance(x), curve.polynomial.domain
    least = float(allowed.min())
    rows = checked_rows(x, curve.polynomial(x), (least / allowed) ** 2, domain=domain)

    @functools.cache
    def attempt(degree: int) -> Shortened | None:
        terms = curve.model.terms and [power for power in curve.model.terms if power <= degree]
        is_minimax = allowance.tolerance is not None and degree <= MINIMAX_DEGREE_LIMIT
        try:
            model = checked_model(degree, None, None, terms)
            model.choose_loss("minimax" if is_minimax else "squared")
            model.constrain(_kept_constraints(curve), "exact")
            solution = solve(model, rows)
        except PolytameError:  # so low a degree cannot meet the constraints
            return None
        short = _with_series(curve, solution.basis, solution.coefficients / rows.y_scale)
        if (error := allowance.error_of(short.polynomial)) is None:
            return None
        low_parts = None if solution.low_parts is None else solution.low_parts / rows.y_scale
        return replace(short, low_parts=low_parts), error

    # Doubling the step first keeps the search among low degrees, which are cheap.
    low = high = first = _lowest_possible(rows, least, min(highest, _LEAST_SAMPLED_DEGREE))
    while low <= highest and not attempt(high):
        low, high = high + 1, min(max(2 * high - first, high + 1), highest)
    if low > highest:
        return None
    return attempt(bisect.bisect_left(range(high), True, low, key=lambda k: bool(attempt(k))))


def samples_of(frame: CurveBasis) -> Array:
    """Enough for one polynomial, and among them some from every narrow piece and logarithm."""
    if isinstance(frame, Basis):
        return points_over(frame, _SAMPLES_PER_DEGREE, _LEAST_SAMPLED_DEGREE)
    count, own = _SAMPLES_PER_DEGREE * _LEAST_SAMPLED_DEGREE + 1, points_over(frame, 1)
    return np.append(chebyshev_points(frame.domain, count), own[:: 1 + own.size // count])


def _lowest_possible(rows: CurveRows, allowed: float, highest: int) -> int:
    """No polynomial's worst error is below the root mean square error of least squares.

    The error is `allowed` at a weight of 1.
    """
    summary = summarise(rows, highest)
    limit = rows.count * min(allowed * rows.y_scale * rows.root_scale, 1e100) ** 2
    degrees = range(summary.basis.degree + 1)
    return bisect.bisect_left(degrees, True, key=lambda k: summary.truncated(k).remainder <= limit)
