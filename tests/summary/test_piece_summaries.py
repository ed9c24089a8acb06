import itertools

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from numpy.testing import assert_allclose

from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.rows.checks import checked_rows
from polytame.rows.rows import ChangedRows
from polytame.summary.pieces import summarise_pieces

INTERVALS = list(itertools.pairwise([1.0, 4.0, 5.0, 6.0, 10.0]))
PIECES = map(PieceBasis.chebyshev, INTERVALS, [9, 3, 1, 12], [Logarithm(0.5), None, None, None])
BASIS = PiecewiseBasis(tuple(PIECES), (Join("smooth"),) * 3)


@pytest.mark.parametrize("count", [12, 300, 200_000])
@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_each_summary_gives_the_sum_of_squares_of_its_own_rows(rng, count, noise):
    x = np.r_[1.0, 4.0, 5.0, 10.0, rng.uniform(1, 5, count), rng.uniform(6.1, 10, count)]
    y, weights = 7 + np.sin(x) + noise * rng.normal(size=x.size), rng.uniform(1, 3, x.size)
    rows = checked_rows(x, y, weights)
    owners = np.searchsorted(BASIS.breakpoints, x)
    for index, summary in enumerate(summarise_pieces(rows, BASIS)):
        piece, own = BASIS.pieces[index], owners == index
        t = np.interp(piece.variable(x[own]), piece.basis.domain, [-1, 1])
        coefficients = rng.normal(size=piece.basis.degree + 1)
        fitted = chebvander(t, piece.basis.degree) @ coefficients + rows.offset
        squares = (weights[own] * rows.root_scale**2) @ (y[own] * rows.y_scale - fitted) ** 2
        assert (summary.rows, summary.basis) == (own.sum(), piece.basis)
        assert_allclose(summary.residual_sum(coefficients), squares, rtol=1e-11)


def test_all_the_pieces_share_one_pass(rng):
    x, seen = np.linspace(1, 10, 60_000), []
    rows = checked_rows(x, rng.normal(size=x.size))
    counted = ChangedRows(rows.chunks, lambda chunk: seen.append(chunk.y.size) or chunk)
    summarise_pieces(rows.over(counted), BASIS)
    assert sum(seen) == x.size
