"""Each plain form against its kernel."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg

from polytame.arrays import frozen
from polytame.kernels.passes import bins, cells, rows
from polytame.kernels.polynomials.tangents import follow_tangents
from polytame.kernels.solvers import crossings, dense, exchange, refinement, segments
from polytame.polynomial.basis import Basis

SCALING, DOMAIN = (0.25, 0.1, 0.5), (1e6, 1e6 + 3.0)


def both(loop, *arguments):
    """Each form has its own copy of what it may write to."""

    def copied():
        return [
            a.copy() if isinstance(a, np.ndarray) and a.flags.writeable else a for a in arguments
        ]

    with np.errstate(all="ignore"):
        return loop.plain(*copied()), loop.compiled(*copied())


def assert_agree(loop, *arguments, tolerance=1e-12):
    results = [each if isinstance(each, tuple) else [each] for each in both(loop, *arguments)]
    for plain, compiled in zip(*results, strict=True):
        assert np.shape(plain) == np.shape(compiled)
        size = np.abs(compiled).max(initial=0.0)
        assert_allclose(plain, compiled, rtol=0, atol=tolerance * size)


@pytest.fixture(params=[(1, False), (33, True), (700, False), (700, True), (20_000, True)], ids=str)
def columns(request, rng):
    count, is_weighted = request.param
    x = rng.uniform(*DOMAIN, count)
    y = np.sin(x) + rng.normal(0, 0.01, count)
    return frozen(x), frozen(y), frozen(rng.random(count * is_weighted))


def test_survey(columns):
    x, y, weights = columns
    for spoilt in (0.0, np.nan, np.inf):
        plain, compiled = both(rows.survey, frozen([*x, 1.0]), frozen([*y, spoilt]), weights)
        assert plain == compiled
        assert plain[2] == (spoilt == 0)


@pytest.mark.parametrize("degree", [0, 1, 12])
def test_moments_and_their_factor(columns, degree):
    assert_agree(rows.chebyshev_sums, *columns, SCALING, DOMAIN, degree)
    sums = rows.chebyshev_sums(*columns, SCALING, DOMAIN, degree)
    assert_agree(dense.factorise, sums, 1e-3, tolerance=1e-9)
    assert_agree(dense.invert, dense.factorise(sums, 1e-3)[0])


def test_a_singular_factor_amplifies_without_limit():
    for factor, *_ in both(dense.factorise, np.zeros((3, 3)), 0.0):
        assert [found[1] for found in both(dense.invert, factor)] == [np.inf, np.inf]
    assert [found[1] for found in both(dense.invert, np.diag([1.0, 0.0]))] == [np.inf, np.inf]


@pytest.mark.parametrize("name", ["chebyshev", "newton"])
def test_qr_and_refinement(columns, name, rng):
    nodes, _ = rows.leja_points(columns[0], columns[2], 8)
    assert_array_equal(*both(rows.leja_points, columns[0], columns[2], 8))
    basis = Basis(name, nodes.size - 1, DOMAIN, tuple(nodes) if name == "newton" else ())
    arguments = *columns, SCALING, basis.interval, basis.steps
    plain, compiled = both(rows.triangularise, *arguments)
    assert_allclose(plain.T @ plain, compiled.T @ compiled, atol=1e-13 * np.sum(plain**2))

    coefficients = rng.normal(size=(2, nodes.size)) * [[1], [1e-17]]
    plain, compiled = both(rows.residual_sums, *arguments, coefficients)
    assert np.abs((plain - compiled).sum(axis=0)).max() < 1e-29 * np.abs(plain).max()
    inverse = np.triu(rng.normal(size=(nodes.size, nodes.size)))
    assert_agree(refinement.correct, coefficients, inverse, plain[0], tolerance=0)


@pytest.mark.parametrize("weight_count", [1, 500])
def test_cells_and_bins(rng, weight_count):
    x, residuals = frozen(rng.random(500)), frozen(rng.standard_cauchy(500))
    weights, freedom = map(frozen, rng.uniform(0.1, 2, (2, weight_count)))
    places, compiled = both(cells.cells_along, x, (0.1, 0.9), 300)
    assert_array_equal(places, compiled)
    assert_array_equal(*both(bins.sums_in_bins, places, x, residuals, weights, 300))

    given = places, x, weights, residuals, freedom, frozen(3 * residuals), rng.random(500) < 0.1
    influence, found = frozen(rng.random((cells.BIN_CENTRES.size, 3))), []
    for form in (cells.add_to_cells.plain, cells.add_to_cells.compiled):
        sums, histogram = np.ones((300, cells.COLUMNS)), np.ones(len(influence))
        found.append((form(*given, 0.1, influence, sums, histogram), sums, histogram))
    for plain, compiled in zip(*found, strict=True):
        assert_allclose(plain, compiled, rtol=1e-14)


@pytest.mark.parametrize("count", [1, 2, 5, 9, 400])
@pytest.mark.parametrize("correlation", [0.0, 0.6])
def test_segments(rng, count, correlation):
    u, roots = frozen(np.sort(rng.random(count))), frozen(rng.uniform(10, 100, count))
    y = frozen(np.sin(5 * u) + (u > 0.7) + rng.normal(size=count) / roots)
    assert_agree(segments.leading_costs, u, y, roots, correlation, 6.0, tolerance=1e-8)
    assert_agree(segments.residuals_about, u, y, roots, rng.normal(size=4))
    assert_agree(segments.scan_statistic, rng.normal(size=count), correlation)
    for order in (1, 4):
        assert_agree(segments.divided_differences, u, y, roots, order)


@pytest.mark.parametrize("last", [5.0, np.inf, np.nan])
def test_tangents_have_the_same_bits(rng, last):
    given = frozen([*rng.normal(size=40), last]), (-0.5, 0.7), *rng.normal(size=(2, 2, 3)), 0.3
    plain, compiled = np.ones((2, 3, 64))
    assert follow_tangents.plain(*given, plain) == (last == 5)
    assert follow_tangents.compiled(*given, compiled) == (last == 5)
    assert_array_equal(plain, compiled)


def test_crossings(rng):
    band = frozen([np.arange(50.0), *rng.uniform(1, 3, (3, 50))])
    readings = frozen([rng.uniform(0, 50, 20), *rng.random((3, 20))])
    ends = np.zeros(20, np.intp), np.full(20, 50)
    assert_array_equal(*both(crossings.last_outside, band, readings, *ends))


@pytest.mark.parametrize("size", [2, 7, 25, 70])
def test_projection(rng, size):
    start, directions = rng.normal(size=size), np.diag(1 / np.arange(1.0, size + 1))
    region = exchange.Region(
        -np.eye(1, size), np.array([-0.3]), np.eye(size)[None], np.zeros(1), np.array([[-1, 0.8]])
    )
    (plain, count), (compiled, _) = both(exchange.project, start, directions, region, 1.0, 1.0, 0.0)
    assert count > 0
    distances = [
        np.sum(((s.point - start) / directions.diagonal()) ** 2) for s in (plain, compiled)
    ]
    assert distances[0] == pytest.approx(distances[1], rel=1e-9)
    assert_allclose(plain.point, compiled.point, atol=1e-5)


def test_dense_algebra_agrees_with_scipy(rng):
    matrix = rng.normal(size=(20, 7)) * 10.0 ** -np.arange(20)[:, None]
    assert_agree(dense.pivoted_qr, matrix)
    assert_agree(dense.upper_triangle, matrix)
    for sides in (rng.normal(size=9), rng.normal(size=(9, 2))):
        assert_agree(dense.solve_upper_banded, rng.uniform(1, 2, (3, 9)), sides)
    gram = np.eye(7) + matrix.T @ matrix
    lower = np.linalg.cholesky(gram)
    assert_agree(dense.lower_factor, gram)
    assert_agree(dense.cholesky_solve, lower, matrix[0])
    assert_agree(dense.lower_inverse, lower)
    blocks = [matrix, np.empty((0, 2)), matrix[:3]]
    assert_array_equal(dense.block_diagonal(blocks), linalg.block_diag(*blocks))
    assert_allclose(dense.null_space(matrix[:3]), linalg.null_space(matrix[:3]).T)
