import itertools
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import flint
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import PolynomialFeatures

import polytame as pt


def powers(table, exponents):
    return np.prod(np.asarray(table, float)[:, None] ** exponents, axis=2)


def noisy(rng, rows, width=2, noise=0.01):
    table = rng.uniform(-1, 2, (rows, width))
    return table, 1 + table[:, 0] * table[:, -1] ** 2 + noise * rng.normal(size=rows)


def grid(*counts):
    return np.array(list(itertools.product(*map(range, counts))), float)


@pytest.mark.parametrize(
    ("rows", "width", "degree"),
    [(40, 2, 3), (5001, 2, 6), (5001, 3, (3, 0, 2)), (4200, 8, 2), (300, 4, 0), (4100, 2, 0)],
)
@pytest.mark.usefixtures("each_form")
def test_weighted_least_squares_agrees_with_numpy(rng, rows, width, degree):
    (table, y), weights = noisy(rng, rows, width), rng.uniform(0.1, 9, rows)
    fit = pt.fit(table, y, degree, weights=weights)
    design = powers(table, fit.exponents) * np.sqrt(weights)[:, None]
    expected, (squares,), *_ = np.linalg.lstsq(design, y * np.sqrt(weights))
    inverse = np.linalg.pinv(design)
    covariance = inverse @ inverse.T * squares / (rows - len(expected))
    assert_allclose(fit.coefficients(), expected, atol=1e-11)
    assert_allclose(fit.covariance(), covariance, atol=1e-9 * covariance.max())
    assert_allclose(fit.standard_errors(), np.sqrt(covariance.diagonal()), rtol=1e-9)
    assert_allclose(fit(table), powers(table, fit.exponents) @ expected, atol=1e-11)


def test_terms_come_in_scikit_learns_order_and_caps_cut_them(rng):
    table, y = noisy(rng, 60, 3)
    assert_array_equal(pt.fit(table, y, 3).exponents, PolynomialFeatures(3).fit(table).powers_)
    capped = pt.fit(table[:, :2], y, (2, 3)).exponents.tolist()
    assert capped == [[0, 0], [1, 0], [0, 1], [2, 0], [1, 1], [0, 2], [2, 1], [1, 2], [0, 3]]


@pytest.mark.parametrize("noise", [0.0, 0.01])
@pytest.mark.usefixtures("each_form")
def test_coefficients_keep_their_digits_far_from_the_origin(rng, noise):
    near, y = noisy(rng, 50, noise=noise)
    table = near + np.array([1e6, -3e4])
    fit = pt.fit(table, y, 3)
    cells = [[flint.fmpq(*Fraction(v).as_integer_ratio()) for v in r] for r in np.c_[table, y]]
    design = flint.fmpq_mat([[a**i * b**j for i, j in fit.exponents.tolist()] for a, b, _ in cells])
    target = design.transpose() * flint.fmpq_mat([row[2:] for row in cells])
    exact = [int(v.p) / int(v.q) for v in (design.transpose() * design).solve(target).entries()]
    with pytest.warns(pt.PolytameWarning, match="digits"):
        assert_allclose(fit.coefficients(), exact, rtol=1e-13)
    names = dict(zip(["x0", "x1"], table.T, strict=True))
    for line in reversed(fit.summary().formula):
        exec(line.replace("^", "**"), names)
    assert_allclose(names["y"], fit(table), atol=1e-12)


@pytest.mark.parametrize("counts", [(7, 5), (80, 70)])
def test_an_exact_polynomial_comes_back_exactly(counts):
    a, b = (grid(*counts) + np.array([100, -3])).T
    fit = pt.fit(np.c_[a, b], 5 - 2 * a + a * b * b, "select")
    assert fit.coefficients().tolist() == [5, -2, 0, 0, 0, 0, 0, 0, 1, 0]


def test_many_normal_rows_are_corrected_to_the_accuracy_of_qr(rng):
    table = rng.normal(size=(120_000, 2))
    y = np.sin(table).sum(axis=1) + rng.normal(size=len(table))
    fit = pt.fit(table, y, 5)
    expected = np.linalg.lstsq(PolynomialFeatures(5).fit_transform(table), y)[0]
    assert_allclose(fit.coefficients(), expected, atol=1e-13)


def test_selection_finds_the_degree_and_caps_a_column_of_few_values(rng):
    assert [pt.fit(*noisy(rng, rows), "select").degree for rows in (40, 6000)] == [3, 3]
    table = grid(30, 2)
    y = (table[:, 0] / 30) ** 3 * table[:, 1] + 1e-3 * rng.normal(size=60)
    assert pt.fit(table, y, "select").degrees == (4, 1)


def test_containers_give_the_same_surface(rng):
    table, y = noisy(rng, 30)
    columns, expected = {"a": table[:, 0], "b": table[:, 1]}, pt.fit(table, y, 2)(table)
    frames = columns, pd.DataFrame(columns), pl.DataFrame(columns)
    for given in table.tolist(), np.asfortranarray(table), *frames:
        assert_allclose(pt.fit(given, y, 2)(given), expected, rtol=1e-14)
    fit = pt.fit(frames[1], pd.Series(y, name="v"), 2)
    assert fit.names == ("a", "b", "v")
    assert_array_equal(fit(frames[1].assign(other="text")[["other", "b", "a"]]), fit(table))
    assert fit(table[0]) == fit(*table[0]) == fit(frames[1].iloc[0][::-1]) == fit(table)[0]
    assert fit(table[:3, :1], table[:4, 1]).shape == (3, 4)
    assert fit(table[:0]).shape == (0,)


def test_dates_and_long_integers_are_counted_from_their_first(rng):
    table, y = grid(6, 5), rng.normal(size=30)
    days, stamps = table.T.astype(int)
    frame = pd.DataFrame({"day": np.datetime64("2024-01-01") + days, "stamp": 2**60 + stamps})
    assert_allclose(pt.fit(frame, y, 2)(frame), pt.fit(table, y, 2)(table), atol=1e-14)


def test_missing_masked_and_weightless_rows_are_left_out(rng):
    table, y = noisy(rng, 30)
    expected, weights = pt.fit(table[3:], y[3:], 2), np.r_[0.0, np.ones(29)]
    table[0, 0], table[1, 1], y = 99.0, np.nan, np.ma.masked_array(y, np.arange(30) == 2)
    with pytest.raises(pt.InputError, match="Column 'x1' is NaN in row 1"):
        pt.fit(table, y, 2, weights=weights)
    fit = pt.fit(table, y, 2, weights=weights, missing="drop")
    assert (fit.domain, fit.rows_used) == (expected.domain, 27)
    assert_allclose(fit.coefficients(), expected.coefficients(), rtol=1e-13)
    assert np.isnan(fit(table)).tolist() == [k == 1 for k in range(30)]
    with pytest.raises(pt.InputError, match="'x1' is missing or infinite in row 1"):
        expected(table)


@pytest.mark.parametrize("degree", [3, "select"])
def test_batches_and_dask_agree_with_memory(rng, degree):
    (table, y), sigma = noisy(rng, 500), rng.uniform(0.01, 0.02, 500)
    expected = pt.fit(table, y, degree, sigma=sigma)
    batches = [(table[k : k + 99], y[k : k + 99], sigma[k : k + 99]) for k in range(0, 500, 99)]
    frame = dd.from_pandas(pd.DataFrame(np.c_[table, y, sigma], columns=list("abys")), 3)
    for fit in (
        pt.fit_batches(batches, degree, third="sigma"),
        pt.fit_batches(lambda: iter(batches), degree, third="sigma"),
        pt.fit_batches(iter(batches), degree, third="sigma", domain=[(-1, 2), (-1, 2)]),
        pt.fit(da.from_array(table, (120, 1)), da.from_array(y, 77), degree, sigma=sigma),
        pt.fit(frame[["a", "b"]], frame.y, degree, sigma=frame.s),
    ):
        assert_allclose(fit.coefficients(), expected.coefficients(), atol=1e-13)
        assert_allclose(fit.standard_errors(), expected.standard_errors(), rtol=1e-10)


def test_noise_is_learned_from_partitions(rng):
    table, y = noisy(rng, 300)
    y[200] += 5
    fit = pt.fit(da.from_array(table, 120), y, 3, noise="learned")
    assert fit.noise.outliers.tolist() == [200]
    assert_allclose(fit(table), pt.fit(table, y, 3, noise="learned")(table), atol=1e-10)


@pytest.mark.parametrize(
    ("change", "degree", "message"),
    [
        (lambda t: np.c_[t, 1.8 * t[:, 1] + 1e6], 2, "'x1' and 'x2' are collinear"),
        (lambda t: np.c_[t, t.sum(axis=1)], "select", "'x0', 'x1' and 'x2' are collinear"),
        (lambda t: np.c_[t, t[:, 0] / 3].astype("f4"), 1, "'x0' and 'x2' are collinear"),
        (lambda t: np.c_[t, t[:, 0] / 3], None, "'x0' and 'x2' are collinear"),
        (lambda t: np.c_[t, np.full(len(t), 7.0)], 2, "'x2' has the same value"),
        (lambda t: t, 5, r"6 distinct values of 'x1', but there are 5. Use degree=\[5, 4\]"),
        (lambda t: t, 7, "36 terms, but there are only 35 rows"),
        (lambda t: np.c_[np.cos(t @ [5, 1]), np.sin(t @ [5, 1])], 2, r"x1\^2 is a combination"),
        (lambda t: np.tile(t, 5), 1, "2 to 8 columns, but X has 10"),
        (lambda t: t, (1, 2, 3), "each of its 2 columns"),
        (lambda t: [[0, 1], [2]], 1, "rows are uneven"),
        (lambda t: t, {0: 2}, "no entry for the column 'x1'"),
        (lambda t: t, 99, "above the limit"),
        (lambda t: t[1:], 1, "X has 34 rows but y has 35"),
    ],
)
def test_the_message_says_what_cannot_be_determined(rng, change, degree, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(change(grid(7, 5)), rng.normal(size=35), degree)


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "huber"},
        {"exact": True},
        {"bounds": (0, 1)},
        {"weights": "1/x"},
        {"noise": pt.Poisson()},
        {"shape": "increasing"},
        {"domain": (0, 9)},
    ],
    ids=str,
)
def test_no_option_is_ignored(option):
    with pytest.raises(pt.InputError, match=next(iter(option))):
        pt.fit(grid(3, 3), range(9), 1, **option)
