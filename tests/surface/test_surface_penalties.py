"""Penalised surfaces, against dense normal equations whose penalties are worked out afresh."""

import math

import numpy as np
import pytest
from numpy.polynomial import chebyshev, legendre
from numpy.testing import assert_allclose
from problems.surfaces import franke

import polytame as pt

RNG = np.random.default_rng(0)
T = np.vstack([RNG.uniform(-1, 1, (58, 2)), [[-1, -1], [1, 1]]])
X, WEIGHTS = T * [3, 0.5] + [10, 0], RNG.uniform(1, 40, 60)
Y = 100 + franke(*(T.T + 1) / 2) + RNG.normal(0, 0.2, 60) / np.sqrt(WEIGHTS)
DEGREE = 5


def penalty_matrix(penalty, exponents):
    if isinstance(penalty, pt.Ridge):
        return np.eye(len(exponents))[1 - penalty.shrink_constant :]
    nodes, weights = legendre.leggauss(DEGREE + 1)
    u, k = (nodes[:, None] + 1) / 2, np.arange(DEGREE + 1)
    bernstein = [math.comb(DEGREE, each) for each in k] * u**k * (1 - u) ** (DEGREE - k)

    def along(order):
        if isinstance(penalty, pt.Difference):
            return np.diff(
                np.linalg.solve(bernstein, chebyshev.chebvander(nodes, DEGREE)), order, 0
            )
        values = chebyshev.chebval(nodes, chebyshev.chebder(np.eye(DEGREE + 1), order))
        return np.sqrt(weights)[:, None] * values.T

    order, places = penalty.order, exponents @ [DEGREE + 1, 1]
    parts = [
        math.sqrt(math.comb(order, k)) * np.kron(along(k), along(order - k))
        for k in range(order + 1)
    ]
    return np.vstack(parts)[:, places]


def dense(penalty, exponents, alpha):
    """The fitted values, and the restricted log likelihood."""
    design = chebyshev.chebvander2d(*T.T, [DEGREE] * 2)[:, exponents @ [DEGREE + 1, 1]]
    matrix = penalty_matrix(penalty, exponents)
    precision = design.T * WEIGHTS @ design + alpha * matrix.T @ matrix
    coefficients = np.linalg.solve(precision, design.T @ (WEIGHTS * Y))
    fitted, rank = design @ coefficients, np.linalg.matrix_rank(matrix)
    misfit = WEIGHTS @ (Y - fitted) ** 2 + alpha * np.square(matrix @ coefficients).sum()
    deviance = (Y.size - len(exponents) + rank) * np.log(misfit) - rank * np.log(alpha)
    return fitted, -(deviance + np.linalg.slogdet(precision)[1]) / 2


@pytest.mark.parametrize(
    "penalty",
    [
        pt.Ridge(3.0),
        pt.Ridge(3.0, shrink_constant=True),
        *(kind(order, 0.3) for kind in (pt.Roughness, pt.Difference) for order in (0, 1, 2, 3)),
    ],
    ids=str,
)
def test_a_given_strength_means_what_the_manual_says(penalty):
    fit = pt.fit(X, Y, DEGREE, penalty=penalty, weights=WEIGHTS)
    assert_allclose(fit(X), dense(penalty, fit.exponents, penalty.alpha)[0], rtol=1e-9)


@pytest.mark.parametrize("penalty", [pt.Ridge(), pt.Roughness(), pt.Difference()], ids=str)
def test_a_chosen_strength_maximises_the_restricted_likelihood(penalty):
    fit = pt.fit(X, Y, DEGREE, penalty=penalty, weights=WEIGHTS)
    heights = [dense(penalty, fit.exponents, fit.alpha * k)[1] for k in (0.97, 1, 1.03)]
    assert np.argmax(heights) == 1


def test_great_roughness_leaves_the_plane_whatever_the_degree():
    assert_allclose(pt.fit(X, Y, penalty=pt.Roughness(2, 1e14))(X), pt.fit(X, Y, 1)(X), rtol=1e-9)


def test_what_cannot_be_determined_is_refused():
    with pytest.raises(pt.InputError, match="leaves 10 coefficients free"):
        pt.fit(X[:8], Y[:8], 6, penalty=pt.Roughness(4))
    with pytest.raises(pt.InputError, match="takes no penalty"):
        pt.fit(X, Y, "select", penalty=pt.Ridge())
