import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt


@pytest.fixture
def plot(tmp_path):
    return lambda fit, *rows: fit.plot(*rows, path=tmp_path / "plot.svg").axes


def marked(axes):
    lines = [line for line in axes.lines if line.get_label().startswith("outlier")]
    return sorted(x for line in lines for x in line.get_xdata())


def dots(axes):
    return next(line for line in axes.lines if line.get_marker() == "o").get_xydata().T


def with_slips(rng, rows):
    x = np.linspace(1, 9, rows)
    y = x + 0.1 * rng.normal(size=rows)
    y[2], y[[11, 37]] = np.nan, [9.9e37, -40]
    return x, y, x[[11, 37]].tolist()


@pytest.mark.parametrize("rows", [80, 30_000])
@pytest.mark.parametrize("door", ["arrays", "batches"])
def test_outliers_are_marked_at_the_edge(plot, rng, rows, door):
    x, y, slips = with_slips(rng, rows)
    batches = iter([(x[:20], y[:20]), (x[20:], y[20:])])
    fit = (
        pt.fit(x, y, missing="drop")
        if door == "arrays"
        else pt.fit_batches(batches, missing="drop")
    )
    for given in [(), (x, y), (x[::-1], y[::-1]), (x[:60], y[:60])]:
        main, below = plot(fit, *given)
        assert marked(main) == marked(below) == slips
        assert np.abs(main.get_ylim()).max() < 11 and np.abs(below.get_ylim()).max() < 1


def test_a_fit_without_rows_marks_only_those_that_it_was_fitted_to(plot, rng, tmp_path):
    x, y, slips = with_slips(rng, 80)
    pt.fit(x, y, missing="drop").save(tmp_path / "model")
    for fit in (pt.load(tmp_path / "model"), pt.fit(da.from_array(x, 30), y, missing="drop")):
        assert marked(plot(fit, x, y)[0]) == slips
        assert not marked(plot(fit, x, x + 0.01)[0])


@pytest.mark.parametrize("how", ["learned", "rule", "rule on a log scale", "sigma"])
def test_uneven_noise_gives_standardised_residuals(plot, rng, how):
    x = rng.uniform(1, 30, 3000)
    y = 5 + 0.02 * x * rng.normal(size=x.size)
    options = {"weights": "1/x^2", "log_x": "log" in how} if "rule" in how else {}
    fit = pt.fit(x, y, sigma=0.02 * x if how == "sigma" else None, **options)
    for given in [()] if how == "sigma" else [(), (x, y)]:
        main, below = plot(fit, *given)
        across, residuals = dots(below)
        assert below.get_ylabel() == "residual / SD"
        assert_allclose([residuals[across < 4].std(), residuals[across > 26].std()], 1, atol=0.15)
    if how != "sigma":
        (band,) = (each for each in main.collections if "prediction" in each.get_label())
        across, limits = band.get_paths()[0].vertices.T
        assert_allclose(np.abs(limits - 5)[across > 3], 0.0392 * across[across > 3], rtol=0.2)


def test_a_rule_that_meets_zero(plot):
    x = np.array([-3.0, -2, -1, 1, 2, 3])
    fit = pt.fit(x, x + 0.1 * np.sin(5 * x), 1, weights="1/x^2")
    assert dots(plot(fit, [-1, 0, 1], [-1, 0.1, 1])[0]).shape == (2, 3)
