from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from numpy.testing import assert_allclose

import polytame as pt
from polytame.models.additive.fitting import fit_additive
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor


@pytest.fixture
def path(tmp_path):
    return tmp_path / "effects.svg"


def names(labels):
    return [text.get_text() for text in labels]


def test_a_line_has_the_band_of_least_squares(rng, path):
    x = rng.uniform(size=60)
    y = 2 * x + rng.normal(size=60)
    (slope, _), covariance = np.polyfit(x, y, 1, cov=True)
    model = AdditiveRegressor(degree=1, penalty=None).fit(x[:, None], y)
    axes = model.plot(0, path=path, level=0.9).axes[0]
    grid, curve = axes.lines[0].get_data()
    assert_allclose(curve, slope * (grid - x.mean()), atol=1e-9)
    at, edge = axes.collections[0].get_paths()[0].vertices.T
    reach = 1.644854 * np.sqrt(covariance[0, 0]) * abs(at - x.mean())
    assert_allclose(abs(edge - slope * (at - x.mean())), reach, rtol=1e-5)


@pytest.mark.parametrize("unit", [1.0, np.timedelta64(1, "D"), "date"])
def test_a_missing_value_is_drawn_at_its_effect(rng, path, unit):
    steps = np.arange(200)
    x = pd.Series(np.datetime64("2024-01-01") + steps if unit == "date" else steps * unit)
    y = 5 * (steps % 4 == 0) + 0.01 * rng.normal(size=200)
    strip = fit_additive({"x": x.mask(y > 2)}, y).plot("x", path=path).axes[0].child_axes[0]
    assert names(strip.get_xticklabels()) == ["missing"]
    assert strip.lines[0].get_ydata()[0] == pytest.approx(5 - 5 / 4, abs=0.01)


def test_a_heat_map_puts_each_value_in_its_cell(rng, path):
    X = {"kind": rng.choice(["a", "b", None], 400), "x": rng.uniform(-1, 1, 400)}
    y = X["x"] * (X["kind"] == "b") + 0.01 * rng.normal(size=400)
    axes = fit_additive(X, y, interactions=[(0, 1)]).plot(("x", "kind"), path=path).axes[0]
    assert (axes.get_xlabel(), names(axes.get_yticklabels())) == ("x", ["a", "b", "(missing)"])
    a, b, missing = axes.collections[0].get_array()
    assert_allclose((b - a)[[0, -1]] - (b - a).mean(), [-1, 1], atol=0.1)
    assert np.ptp(missing - a) < 0.05


def test_each_class_has_a_line_and_a_heat_map(rng, path):
    X = rng.normal(size=(300, 2))
    y = np.array(["_a", "$\\b$", "c"])[np.digitize(X[:, 0] * (1 + X[:, 1]), [-0.3, 0.3])]
    figure = AdditiveClassifier(interactions=[(0, 1)]).fit(X, y).plot(0, (0, 1), path=path)
    assert names(figure.legends[0].get_texts()) == ["$\\b$", "_a", "c"]
    bars = [axes.get_ylabel() for axes in figure.axes if axes.get_ylabel().startswith("effect on")]
    assert bars == ["effect on $\\b$", "effect on _a", "effect on c"]
    assert sum(isinstance(c, QuadMesh) for a in figure.axes for c in a.collections) >= 3


def test_the_overview_ranks_terms_and_keeps_names_as_text(rng, path):
    X = pd.DataFrame(
        {
            "$\\flag$": rng.choice([0, 1, np.nan], 600),
            "$\\code$": [f"$\\{k}$\n" for k in rng.integers(0, 30, 600)],
            "tail": rng.lognormal(0, 2, 600),
        }
    )
    y = pd.Series(9 * (X["$\\flag$"] == 1) + np.log(X["tail"]), name="$\\y$")
    figure = AdditiveRegressor(interactions=None).fit(X, y).plot(path=path)
    bars, flag, tail, code = figure.axes
    assert names(bars.get_yticklabels()) == ["$\\flag$", "tail", "$\\code$"]
    assert names(flag.get_yticklabels()) == ["0", "1", "(missing)"]
    assert tail.get_xscale() == "symlog" and code.get_ylabel().endswith("(20 commonest of 30)")
    assert figure.get_suptitle() == "Effect on $\\y$" and path.stat().st_size


def test_bad_requests_are_refused(path):
    model = fit_additive({"a": [0, 1, 2, 3]}, [1, 3, 5, 8])
    for call, message in [
        (lambda: model.plot("b", path=path), "the columns are a"),
        (lambda: model.plot(level=95, path=path), "between 0 and 1"),
        (lambda: model.plot(*["a"] * 37, path=path), "37 panels"),
        (lambda: fit_additive({"a": [1, 1]}, [1, 2]).plot(path=path), "no effects"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            call()
    assert not path.exists()


def density(axes):
    """The corners of each bar."""
    (bars,) = [each for each in axes.collections if each.get_gid() == "density"]
    return np.array([each.vertices[:4] for each in bars.get_paths()])


def test_bars_under_the_effects_follow_the_rows(rng, path):
    X = {"x": rng.gamma(4, size=4000), "n": rng.poisson(2, 4000)}
    X["kind"] = rng.choice(["b", "a", "c"], 4000, p=[0.6, 0.1, 0.3])
    figure = fit_additive(X, X["x"] + rng.normal(size=4000), degree=1).plot(*X, path=path)
    curve, counts, kinds = map(density, figure.axes)
    truth = np.histogram(X["x"], np.r_[curve[:, 0, 0], np.inf])[0]
    assert_allclose(curve[:, 1, 1] / curve[:, 1, 1].sum(), truth / 4000, atol=0.004)
    assert_allclose(counts[:, 1, 1] / counts[:, 1, 1].sum(), np.bincount(X["n"]) / 4000)
    truth = np.unique(X["kind"], return_counts=True)[1]
    assert_allclose(kinds[:, 1, 0] / kinds[:, 1, 0].sum(), truth / 4000)


def tick_labels(figure):
    for axes in figure.axes:
        for each in (axes, *axes.child_axes):
            for axis in (each.xaxis, each.yaxis):
                low, high = sorted(axis.get_view_interval())
                ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
                yield from (text for at, text in ticks if low <= at <= high and text.get_text())
                yield from (text for text in (axis.label, axis.offsetText) if text.get_text())


def awkward_table(rng, rows=500):
    return pd.DataFrame(
        {
            "job": [f"WAREHOUSE MANAGEMENT AND WHOLESALE {k}" for k in rng.integers(0, 40, rows)],
            "county": [f"{k} Upper Westmorland and Furness" for k in rng.integers(0, 20, rows)],
            "code": rng.integers(10, 30, rows).astype(str),
            "day": np.datetime64("2023-11-20") + rng.integers(0, 200, rows),
            "turnover": np.where(rng.uniform(size=rows) < 0.1, np.nan, rng.lognormal(12, 4, rows)),
            "price": rng.uniform(-950_000, -100_000, rows),
            "serial": 1e9 + rng.uniform(0, 0.01, rows),
        }
    )


@pytest.mark.parametrize(
    "terms",
    [
        [],
        [("job", "county")],
        [("job", "code"), ("job", "day"), ("county", "turnover"), ("day", "price"), "serial"],
    ],
)
def test_tick_labels_never_collide(rng, path, terms):
    X, pairs = awkward_table(rng), [term for term in terms if isinstance(term, tuple)]
    y = X.price + 1e5 * rng.normal(size=len(X))
    figure = fit_additive(X, y, degree=1, interactions=pairs).plot(*terms, path=path)
    figure.draw_without_rendering()
    texts = [text for text in tick_labels(figure) if text.get_visible()]
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts]
    assert len(boxes) > 40
    assert not [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)]
    assert all(figure.bbox.contains(*corner) for _, box in boxes for corner in box.corners())


def test_a_heat_map_has_the_rows_along_both_sides(rng, path):
    X = {"kind": rng.choice(["a", "b"], 900, p=[0.8, 0.2]), "x": rng.lognormal(0, 2, 900)}
    model = fit_additive(X, rng.normal(size=900), interactions=[(0, 1)])
    axes = model.plot(("x", "kind"), path=path).axes[0]
    below, beside = (each for each in axes.collections if each.get_gid() == "density")
    many, few = (each.vertices[1, 0] for each in beside.get_paths())
    assert few / (many + few) == pytest.approx(np.mean(X["kind"] == "b"))
    corner = axes.transAxes.inverted().transform(axes.transData.transform((X["x"].min(), 1.5)))
    tops = [many, max(each.vertices[1, 1] for each in below.get_paths())]
    assert_allclose(0.9 * corner, tops)


def test_a_column_that_spans_all_floats(rng, path):
    x = rng.uniform(-1, 1, 200)
    figure = fit_additive({"x": 1.7e308 * x}, x).plot("x", path=path)
    assert figure.axes[0].get_xlabel() == "x / 1e+300"
