import math

import mpmath
import numpy as np
import pytest

import polytame as pt
from polytame.studies import conditioning, precision


def test_one_pass_finds_four_ninths_and_still_predicts():
    table = precision(order=2, widths=1e-4, methods="one-pass", digits=60).table
    assert table["correct_digits"][2] == pytest.approx(-math.log10(5 / 9), abs=1e-3)
    assert table["prediction_error"][2] < 1e-9


def test_digits_against_a_closed_form():
    x = 0.5 * np.linspace(-0.5, 0.5, 101)
    found = np.polynomial.Polynomial.fit(x, np.log(2 + x), 4).convert().coef
    truth = [math.log(2), 1 / 2, -1 / 8, 1 / 24, -1 / 64]
    table = precision(mpmath.log, 2, 4, [0.5, 10], "orthogonal", [16, 30]).table
    assert set(table["width"]) == {0.5}  # the logarithm is not real all over the other
    expected = -np.log10(abs(found / truth - 1))
    np.testing.assert_allclose(table["correct_digits"], np.tile(expected, 2), atol=1e-3)


def test_narrow_intervals_need_more_digits():
    table = precision(widths=1e-4, methods="orthogonal").table
    last = table.where(table["power"] == 8)
    assert last["correct_digits"][0] == 0 < 8 < last["correct_digits"][2]
    assert last["prediction_error"].max() < 1e-14


@pytest.mark.parametrize("f", [np.sin, math.sin])
def test_a_float_function_is_studied_in_float64(f):
    table = precision(f, order=3, widths=0.01, methods=["orthogonal", "joint"]).table
    assert set(table["digits"]) == {16}
    assert table["correct_digits"].min() > 4
    with pytest.raises(pt.InputError):
        precision(f, digits=30)


def test_condition_numbers_against_the_whole_matrix():
    x = np.random.default_rng(0).exponential(size=12)
    table = conditioning(x, 14).table
    for basis, degree, condition in zip(*table.values(), strict=True):
        if degree < 9:
            assert condition == pytest.approx(np.linalg.cond(pt.vander(x, degree, basis)), 1e-5)
        elif degree > 11:
            assert condition == math.inf


def test_float64_rows_draw_no_digits_from_mpmath():
    table = precision(methods="nested", digits=16).table
    assert table["correct_digits"][-1] < 14 < table["correct_digits"][0]
