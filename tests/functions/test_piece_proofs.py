"""Proofs on pieces and across joins, on curves whose shape is known in closed form."""

import numpy as np
import pytest

from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis
from polytame.functions.pieces.claims import certify_pieces
from polytame.functions.warps import Logarithm
from polytame.polynomial.basis import Basis
from polytame.polynomial.claims import bound_claims, shape_claim

LINES = PiecewiseBasis(
    (PieceBasis.chebyshev((0.0, 2.0), 1, None), PieceBasis.chebyshev((2.0, 6.0), 1, None)),
    (Join("corner"),),
)
TINY = 2.0**-51


def proof(basis, coefficients, kind, on=None):
    return certify_pieces(
        basis, np.array(coefficients, float), [shape_claim(kind, on or basis.domain)]
    )


def test_a_rising_curve_may_not_step_down_by_one_bit():
    assert proof(LINES, [1, 1, 3, 1], "increasing") and proof(LINES, [1, 1, 9, 1], "increasing")
    failed = proof(LINES, [1, 1, 3 - TINY, 1], "increasing")
    assert (failed.failure, failed.point) == ("increasing", 2.0)


def test_a_breakpoint_is_a_point_of_the_piece_on_its_left():
    sawtooth = [1, 1, 1, 1]
    assert proof(LINES, sawtooth, "increasing", (0, 2))
    assert not proof(LINES, sawtooth, "increasing", (2, 6))
    assert proof(LINES, sawtooth, "increasing", (2.001, 6))


def test_a_convex_curve_has_no_step_and_ordered_slopes():
    assert proof(LINES, [1, 1, 4, 2], "convex") and proof(LINES, [1, 1, 4, 2], "concave")
    assert not proof(LINES, [1, 1, 4 + 2 * TINY, 2], "convex")
    assert not proof(LINES, [1, 1, 4 - TINY, 2 - TINY], "convex")
    assert proof(LINES, [1, 1, 4 - TINY, 2 - TINY], "concave")


def test_bounds_hold_on_each_piece():
    failed = certify_pieces(LINES, np.array([1.0, 1, 0, 3]), bound_claims((-2, 9), LINES.domain))
    assert (failed.failure, failed.point) == ("at least -2", 2.0)


@pytest.mark.parametrize("side", [1, -1])
def test_convexity_refers_to_x_through_a_logarithm(side):
    """(ln z)² has the second derivative 2·(1 − ln z)/z², so it turns concave at z = e."""
    warp, turn = Logarithm(0.0, side), side * np.e
    interval = tuple(sorted([side * 0.5, side * 9.0]))
    piece = PieceBasis(
        interval, Basis("newton", 2, tuple(warp(np.array(interval))), (0, 1, 2)), warp
    )
    u = np.array([0.0, 1.0, 2.0])
    basis, square = PiecewiseBasis((piece,), ()), np.linalg.solve(piece.basis.rows(u), u**2)
    for kind, end in (("convex", side * 0.5), ("concave", side * 9.0)):
        past = 1e-9 * np.sign(turn - end)
        assert proof(basis, square, kind, sorted([end, turn - past]))
        failed = proof(basis, square, kind, sorted([end, turn + past]))
        assert not failed and failed.point == pytest.approx(turn)


def test_slopes_at_a_corner_are_those_in_x():
    """Left of x = 2 the curve is −u for a logarithm u, so its slope there is −1/2."""
    log = PieceBasis((1.0, 2.0), Basis("chebyshev", 1, (0.0, 1.0)), Logarithm())
    basis = PiecewiseBasis((log, LINES.pieces[1]), LINES.joins)
    assert proof(basis, [-0.5, -0.5, -2, -1], "convex")
    assert not proof(basis, [-0.5, -0.5, -2 - TINY, -1 - TINY], "convex")
