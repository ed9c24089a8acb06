"""What a surface learns of its noise, against what was put in."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems.surfaces import franke, grid

import polytame as pt
from polytame.cli import main


def hill(a, b):
    return np.exp(-3 * (a - 0.4) ** 2 - 2 * (b - a) ** 2)


def drawn(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((count, 2)), rng.standard_normal(count)


def squared_error(fit):
    points = grid(20, 20) * 0.9 + 0.05
    return np.square(fit(points) - hill(*points.T)).mean()


@pytest.mark.parametrize("options", [{}, {"degree": 8}, {"penalty": pt.Roughness(3)}], ids=str)
@pytest.mark.parametrize("slip", [0.5, 9.9e37])
def test_slips_are_listed_by_row_and_do_no_harm(options, slip):
    x, errors = drawn(300)
    clean, slips = hill(*x.T) + 0.02 * errors, [7, 100, 101, 250]
    clean[3] = np.nan
    y = clean + slip * np.isin(np.arange(300), slips)
    fit, without = (pt.fit(x, v, noise="learned", missing="drop", **options) for v in (y, clean))
    assert_array_equal(fit.noise.outliers, slips)
    assert without.noise.outliers.size == 0
    assert squared_error(fit) < 1.3 * squared_error(without)
    assert fit.noise.sd([0.5, 0.5]) == pytest.approx(0.02, rel=0.15)


@pytest.mark.parametrize("row", [0, 12, 17, 31])
def test_a_slip_in_a_small_grid_is_not_fitted(row):
    x = grid(7, 5)
    truth = 1 + x[:, 0] * (2 + x[:, 1] + x[:, 0] ** 2)
    y = truth + 0.005 * drawn(35)[1] + 0.3 * (np.arange(35) == row)
    fit = pt.fit(x, y)
    assert fit.noise.outliers.tolist() == [row]
    assert_allclose(fit(x), truth, atol=0.015)


def test_a_slip_is_found_where_the_surface_leaves_few_rows_spare():
    x = grid(7, 5)
    y = np.sin(5 * x[:, 0] + 3 * x[:, 1] ** 2) + 0.003 * drawn(35)[1]
    y[17] += 1.5
    assert pt.fit(x, y).noise.outliers.tolist() == [17]


@pytest.mark.parametrize("levels", [(5, 5), (7, 5), (8, 6)])
@pytest.mark.parametrize("slip", [1, -3])
def test_a_slip_that_flattens_the_fit_or_leaves_few_spare_rows_is_found(levels, slip):
    a, b = (x := grid(*levels)).T
    for truth in (6 * a + a * b + a**2 + b**2, np.exp(1.5 * a) * (1 + 0.3 * b) + np.sin(1.7 * b)):
        for row in (0, 7, 13, 17):
            y = truth + 0.005 * drawn(len(x), row)[1] + slip * (np.arange(len(x)) == row)
            assert pt.fit(x, y).noise.outliers.tolist() == [row]


@pytest.mark.parametrize("levels", [(7, 5), (9, 9), (11, 11), (15, 15)])
def test_detail_is_not_taken_for_slips(levels):
    x = grid(*levels)
    for y in (franke(*x.T), np.exp(9 * x.prod(axis=1)), 1.0 * (x.sum(axis=1) > 1.01)):
        assert pt.fit(x, y + 0.003 * drawn(len(x))[1]).noise.outliers.size == 0


def test_heavy_tails_are_discounted():
    ratios = []
    for seed in range(5):
        x, _ = drawn(400, seed)
        y = hill(*x.T) + 0.02 * np.random.default_rng(seed).standard_t(2.5, 400)
        fit = pt.fit(x, y)
        ratios.append(squared_error(fit) / squared_error(pt.fit(x, y, noise="even")))
    assert fit.noise.tails == "heavy"
    assert np.exp(np.log(ratios).mean()) < 0.7


@pytest.mark.parametrize("size", [lambda a, b: 0.005 * 20**b, lambda a, b: 0.05 * hill(a, b)])
def test_a_size_that_varies_is_followed_by_prediction_bands(size, tmp_path):
    (x, errors), (points, new) = drawn(600), drawn(4000, seed=1)
    fit = pt.fit(x, hill(*x.T) + size(*x.T) * errors)
    sizes = size(*points.T)
    assert np.abs(np.log(fit.noise.sd(points) / sizes)).mean() < 0.15
    lower, upper = fit.band(points, "prediction")
    held = np.abs(hill(*points.T) + sizes * new - (lower + upper) / 2) < (upper - lower) / 2
    for half in (sizes < np.median(sizes), sizes > np.median(sizes)):
        assert 0.92 < held[half].mean() < 0.98
    fit.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert_allclose(loaded.band(points, "prediction"), (lower, upper), rtol=1e-6)
    assert str(loaded.noise) == str(fit.noise)


def test_many_rows_in_batches_give_the_same_slips_and_surface():
    x, errors = drawn(30_000)
    slips = np.arange(5, 30_000, 2999)
    y = hill(*x.T) + 0.01 * 5 ** x[:, 0] * errors + np.isin(np.arange(30_000), slips)
    whole = pt.fit(x, y)
    parted = pt.fit_batches(zip(np.split(x, 3), np.split(y, 3), strict=True))
    for fit in (whole, parted):
        assert_array_equal(fit.noise.outliers, slips)
        assert squared_error(fit) < 2e-6
        assert_allclose(fit.noise.sd([[0.1, 0.5], [0.9, 0.5]]), 0.01 * 5 ** np.r_[0.1, 0.9], 0.1)


def test_the_command_line_names_a_slip_by_its_line(tmp_path, capsys):
    x, errors = drawn(100)
    y = x[:, 0] + x.prod(axis=1) + 0.01 * errors + (np.arange(100) == 40)
    np.savetxt(path := tmp_path / "rows.csv", np.c_[x, y], "%.6f", ",", header="a,b,y", comments="")
    command = ["fit", str(path), "--surface", "--x=a", "--x=b", "--y=y", "--shape=a=increasing"]
    main(command)
    assert "line 42" in capsys.readouterr().out
    main([*command, "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["outliers"], report["certified"]) == ([42], True)
