from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from numpy.polynomial import chebyshev

from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import certify
from polytame.polynomial.claims import shape_claim
from polytame.solve.constraints.projection import Distance, projected, proved
from polytame.solve.constraints.region import region_of

BASIS = Basis("chebyshev", 7, (-1.0, 1.0))
CLAIMS = [shape_claim("increasing", BASIS.domain)]
REGION = region_of(BASIS, CLAIMS, (), "exact", 1.0)


@pytest.mark.parametrize("seed", range(5))
def test_the_projection_is_the_convex_optimum_and_can_be_proved(seed):
    rng = np.random.default_rng(seed)
    mean, root = rng.normal(size=8), rng.normal(size=(8, 12))
    slopes = chebyshev.chebval(np.linspace(-1, 1, 4001), chebyshev.chebder(np.eye(8))).T
    moves = cp.Variable(12)
    cp.Problem(cp.Minimize(cp.sum_squares(moves)), [slopes @ (mean + root @ moves) >= 0]).solve()
    optimum = projected(mean, root, REGION, 1.0)
    np.testing.assert_allclose(optimum, mean + root @ moves.value, atol=2e-3)

    point = proved(optimum, REGION, 1.0, np.eye(8), lambda c: certify(BASIS, c, CLAIMS))
    assert certify(BASIS, point, CLAIMS)
    np.testing.assert_allclose(point, optimum, atol=1e-8)


def test_a_point_that_is_not_optimal_is_not_confirmed(rng):
    centre = rng.normal(size=8)
    distance = Distance(np.eye(8), centre, centre, np.eye(8), 0.0)
    assert distance.nearest(REGION, 1.0, 1.0)
    wrong_metric = replace(distance, directions=np.diag(np.arange(1.0, 9)))
    assert wrong_metric.nearest(REGION, 1.0, 1.0) is None
