import numpy as np
import pytest
from numpy.polynomial import Chebyshev, Legendre
from numpy.testing import assert_allclose

from polytame.functions.factor import Factor
from polytame.functions.warps import Asinh
from polytame.polynomial.basis import Basis

U = np.linspace(-4, 9, 53)


@pytest.mark.parametrize("rule", ["linear", "constant", "polynomial"])
@pytest.mark.parametrize(("name", "kind"), [("chebyshev", Chebyshev), ("legendre", Legendre)])
def test_rows_follow_the_rule_outside_the_domain(name, kind, rule):
    rows = Factor(Basis(name, 5, (1.0, 4.0)), rule).rows(U)
    near = U if rule == "polynomial" else np.clip(U, 1, 4)
    for k, column in enumerate(rows.T):
        member = kind.basis(k, (1, 4))
        truth = member(near) + (rule == "linear") * member.deriv()(near) * (U - near)
        assert_allclose(column, truth, rtol=1e-12, atol=1e-12)


def test_stretched_members_are_straight_in_the_variable_itself():
    low, high = np.arcsinh((np.array([-2, 5]) - 1) / 0.5)
    factor = Factor(Basis("chebyshev", 4, (-1.0, 1.0)), "linear", stretch=Asinh(1, 0.5, (-2, 5)))
    near = np.clip(U, -2, 5)
    for k, column in enumerate(factor.rows(U).T):
        stepped = Chebyshev.basis(k, (low, high))(np.arcsinh((near + 1e-30j - 1) / 0.5))
        assert_allclose(column, stepped.real + 1e30 * stepped.imag * (U - near), atol=1e-12)


@pytest.mark.parametrize(("order", "truth"), [(0, [-3, 10]), (1, [1, 5]), (2, [0, 0])])
def test_tangents_have_derivatives(order, truth):
    """With t = u − 1, t² + 3t + 1 ends at −1 and 5, with slopes 1 and 5."""
    factor = Factor(Basis("power", 2, (0.0, 2.0)), "linear")
    tangents = factor.tangents(np.array([[1.0], [3.0], [1.0]])).derivative(order)
    out = np.full((1, 3), 7.0)
    assert tangents.follow(np.array([-2.0, 1.0, 3.0]), out)
    assert out[0].tolist() == [truth[0], 7, truth[1]]
