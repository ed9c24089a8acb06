"""The roots and extrema of a curve in pieces: those of each piece, reconciled at the joins."""

import numpy as np

from polytame.arrays import EPSILON, Array, Indices, frozen
from polytame.errors import InputError
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.polynomial import roots as within_piece
from polytame.polynomial.roots import Extrema

_SAME_ROOT = 1e-6  # of a piece's half-width: as far as rounding moves a double root at a join
_SAME_VALUE = 1e-10  # of the pieces' size, since a derivative magnifies the rounding of a join
_CLEAR = 1.01
_LEVEL = 16 * EPSILON


def real_roots(frame: PiecewiseBasis, coefficients: Array) -> Array:
    sizes, starts = np.abs(coefficients), _starts(frame)
    totals = np.add.reduceat(sizes, starts)
    if not totals.all():
        low, high = frame.pieces[int(totals.argmin())].interval
        raise InputError(f"The curve is zero from {low:g} to {high:g}, so each x there is a root.")
    # No Chebyshev polynomial passes 1, so a large enough constant rules out a root.
    is_clear = sizes[starts] > _CLEAR * (totals - sizes[starts])
    is_clear &= [piece.basis.name == "chebyshev" for piece in frame.pieces]
    found = [
        np.empty(0) if has_none else within_piece.real_roots(piece.basis, own)
        for (piece, own), has_none in zip(frame.split(coefficients), is_clear, strict=True)
    ]
    ends, is_jump = _ends(frame, coefficients)
    crosses, at_joins = np.sign(ends[:-1, 1]) != np.sign(ends[1:, 0]), []
    for index in np.flatnonzero(~is_jump & (crosses | ~(is_clear[:-1] | is_clear[1:]))).tolist():
        left, right = (piece.basis for piece in frame.pieces[index : index + 2])
        is_before = left.domain[1] - found[index] <= _SAME_ROOT * left.half_width
        is_after = found[index + 1] - right.domain[0] <= _SAME_ROOT * right.half_width
        if is_before.any() and is_after.any():  # both pieces found it
            found[index + 1] = found[index + 1][1:]
        elif crosses[index] and not (is_before.any() or is_after.any()):  # hidden by rounding
            at_joins.append(frame.breakpoints[index])
    return np.union1d(np.concatenate(_points(frame, found, is_jump)), at_joins)


def extrema(frame: PiecewiseBasis, coefficients: Array) -> Extrema:
    """They lie where the path through the pieces' own extrema turns. A level stretch has no say."""
    own = [within_piece.extrema(piece.basis, each) for piece, each in frame.split(coefficients)]
    is_jump = _ends(frame, coefficients)[1]
    x = np.concatenate(_points(frame, [each.x for each in own], is_jump))
    y = np.concatenate([each.y for each in own])
    counts = [each.x.size for each in own]
    steps = np.diff(y)
    moves = np.abs(steps) > _LEVEL * _sizes(frame, coefficients).repeat(counts)[1:]
    moves[np.cumsum(counts)[:-1] - 1] = is_jump
    moving = np.flatnonzero(moves)
    rises = steps[moving] > 0 if moving.size else np.array([True])
    turns = np.flatnonzero(rises[:-1] != rises[1:])
    chosen = np.r_[0, moving[turns] + 1, x.size - 1]
    return Extrema(frozen(x[chosen]), frozen(y[chosen]), np.r_[~rises[0], rises[turns], rises[-1]])


def _starts(frame: PiecewiseBasis) -> Indices:
    return np.array([place.start for place in frame.places])


def _sizes(frame: PiecewiseBasis, coefficients: Array) -> Array:
    return np.maximum.reduceat(np.abs(coefficients), _starts(frame))


def _ends(frame: PiecewiseBasis, coefficients: Array) -> tuple[Array, np.ndarray]:
    """Each piece's values at its two ends, and whether the curve jumps at each join."""
    pieces = frame.split(coefficients)
    ends = np.array(
        [piece.basis.evaluate(own, frozen(piece.basis.domain)) for piece, own in pieces]
    )
    sizes = _sizes(frame, coefficients)
    sizes = np.maximum(sizes[:-1], sizes[1:])
    is_free = np.array([not join.keeps(0) for join in frame.joins], bool)
    return ends, is_free & (np.abs(ends[1:, 0] - ends[:-1, 1]) > _SAME_VALUE * sizes)


def _points(frame: PiecewiseBasis, variables: list[Array], is_jump: np.ndarray) -> list[Array]:
    """The x of values of each piece's variable. A piece starts just after a jump."""
    points = [piece.points(u) for piece, u in zip(frame.pieces, variables, strict=True)]
    for index in np.flatnonzero(is_jump).tolist():
        start = np.nextafter(frame.breakpoints[index], np.inf)
        points[index + 1] = np.maximum(points[index + 1], start)
    return points
