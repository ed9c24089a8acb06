"""The scale on which a curve is drawn, and the points that it is drawn through."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.axis import NUMBERS
from polytame.functions.pieces.basis import PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.models.curve.state import Curve
from polytame.polynomial.rounding import chebyshev_points

_POINTS, _FEWEST_IN_A_PIECE, _POINTS_PER_DEGREE = 600, 40, 4
_DECADES = 2  # fewer than these can be seen on an even scale


def scale_of(curve: Curve) -> Logarithm | None:
    """A logarithm of the fit's own, if an even scale would crowd the rows into one end."""
    frame = PiecewiseBasis.of(curve.polynomial.frame)
    warps = {piece.warp: None for piece in frame.pieces if piece.warp is not None}
    if curve.axis != NUMBERS or not warps:
        return None
    warp = max(warps, key=lambda warp: _span(warp, frame.domain))
    span = _span(warp, frame.domain)
    if _span(Logarithm(), frame.domain) > span / 2 and warp.side > 0:
        warp = Logarithm()  # which is labelled in x itself
    if span < _DECADES * np.log(10):
        return None
    if curve.sample is None or not curve.sample.x.size:
        return warp
    x, ends = np.array(np.median(curve.sample.x)), np.array(frame.domain)
    even, warped = np.interp(x, ends, (-1, 1)), np.interp(warp(x), warp(ends), (-1, 1))
    return warp if abs(warped) < abs(even) else None


def grid_of(curve: Curve, order: int, scale: Logarithm | None) -> tuple[Array, np.ndarray]:
    """Rising points, and which of them are to be left blank, so that no line crosses a jump."""
    frame = PiecewiseBasis.of(curve.polynomial.frame)
    share = max(_POINTS // len(frame.pieces), _FEWEST_IN_A_PIECE)
    parts = [
        piece.points(
            chebyshev_points(piece.basis.domain, share + _POINTS_PER_DEGREE * piece.basis.degree)
        )
        for piece in frame.pieces
    ]
    if frame.joins or frame.pieces[0].warp:  # a piece's variable need not be the one that is drawn
        drawn = PieceBasis.chebyshev(frame.domain, 0, scale)
        parts.append(drawn.points(np.linspace(*drawn.basis.domain, _POINTS)))
    if curve.function.bridge and not order:
        parts.append(np.linspace(curve.function.extent[0], frame.domain[0], _FEWEST_IN_A_PIECE))
    for window in filter(None, (join.window for join in frame.joins)):
        parts.append(np.r_[window, np.nextafter(window, window[::-1])].clip(*frame.domain))
    jumps = frame.breakpoints[[not join.keeps(order) for join in frame.joins]]
    grid = np.unique(np.concatenate([*parts, np.nextafter(jumps, np.inf)]))
    after = grid.searchsorted(jumps, "right")
    return np.insert(grid, after, jumps), np.insert(np.zeros(grid.size, bool), after, True)


def _span(warp: Logarithm, domain: Domain) -> float:
    """0 if the logarithm ends within the domain."""
    low, high = warp(np.array(domain)).tolist()
    return high - low if np.isfinite([low, high]).all() else 0.0
