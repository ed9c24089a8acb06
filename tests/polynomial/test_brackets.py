import numpy as np
import pytest

from polytame.polynomial.brackets import solve
from polytame.polynomial.polynomial import Polynomial


def test_each_equation_has_its_own_bracket_in_either_order(rng):
    targets, ends = rng.uniform(1, 900, 200), rng.permuted(np.tile([[0.0], [10.0]], 200), axis=0)
    roots = solve(lambda x, rows: x**3 - targets[rows], *ends)
    assert roots == pytest.approx(np.cbrt(targets), rel=1e-15, abs=0)


def test_a_flat_gap_does_not_pass_for_convergence():
    roots = solve(lambda x, _: x**100 - 1e-200, np.array([0.0, 1.0]), np.array([1.0, 0.0]))
    assert roots == pytest.approx([0.01, 0.01], rel=1e-13, abs=0)


def test_a_jump_is_closed_in_on():
    assert solve(lambda x, _: np.where(x < 0.3, -1e-9, 1.0), np.zeros(1), np.ones(1)) == (
        pytest.approx([0.3], abs=2e-15)
    )


def test_without_a_change_of_sign_the_nearer_end_is_the_answer():
    roots = solve(lambda x, _: x, np.array([1.0, -3.0, 0.0]), np.array([2.0, -2.0, 1.0]))
    assert roots.tolist() == [1, -2, 0]


@pytest.mark.parametrize(("power", "root"), [(1, 1e-200), (2, 1e-40), (3, 1e-90), (100, 0.01)])
def test_roots_far_smaller_than_their_brackets_keep_their_digits(power, root):
    p = Polynomial([-(root**power), *[0] * (power - 1), 1])
    assert p.roots()[-1] == pytest.approx(root, rel=1e-15, abs=0)
