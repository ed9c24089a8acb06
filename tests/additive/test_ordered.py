"""Ordered categories keep their order, borrow strength along it, and take shapes."""

import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.inputs.orders import common_order
from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.output.picture import _side
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor

GRADES = ["poor", "fair", "good", "very good", "excellent"]


def ordered(codes, levels=GRADES):
    return pd.Categorical.from_codes(codes, levels, ordered=True)


def arrow(codes):
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), GRADES, ordered=True)


CONTAINERS = {
    "pandas": lambda codes: pd.DataFrame({"grade": ordered(codes)}),
    "polars": lambda codes: pl.DataFrame(
        {"grade": pl.Series([[*GRADES, None][k] for k in codes], dtype=pl.Enum(GRADES))}
    ),
    "arrow": lambda codes: pa.table({"grade": pa.chunked_array(map(arrow, np.split(codes, 2)))}),
    "arrow in pandas": lambda codes: pd.DataFrame(
        {"grade": pd.arrays.ArrowExtensionArray(arrow(codes))}
    ),
    "dask": lambda codes: dd.from_pandas(pd.DataFrame({"grade": ordered(codes)}), npartitions=3),
}


@pytest.mark.parametrize("shape", [None, {"grade": "increasing"}])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_keeps_its_order(container, shape):
    rng = np.random.default_rng(0)
    codes, truth = rng.choice([-1, 0, 1, 3, 4], 1000), np.array([0, 1, 1.1, 1.2, 5, -2])
    y = truth[codes] + rng.normal(0, 0.3, codes.size)
    with dask.config.set(scheduler="synchronous"):
        model = AdditiveRegressor(shape=shape).fit(CONTAINERS[container](codes), y)
    assert model.effect("grade").grid[0].tolist() == [*GRADES, None]
    assert _side(model.model_.columns[0], 9)[1].tolist() == [*GRADES, None]
    assert model.relativities()["level"][:5] == GRADES
    *found, unseen = model.predict(pd.DataFrame({"grade": [*GRADES, None, "superb"]}))
    assert_allclose(found, truth, atol=0.15)
    assert found[1] - 1e-12 <= found[2] <= found[3] + 1e-12
    assert 0 < unseen < 2


def excess_loss(effects, declared, seed):
    rng, levels = np.random.default_rng(seed), [f"L{k}" for k in range(30)]
    codes, truth = rng.integers(30, size=300), effects(rng)
    column = pd.Categorical.from_codes(codes, levels, ordered=declared)
    model = fit_additive({"c": column}, truth[codes] + rng.normal(size=300))
    return np.mean((model.predict({"c": levels}) - truth) ** 2)


@pytest.mark.parametrize(
    ("effects", "most"),
    [(lambda _: np.sin(np.arange(30) / 6), 0.35), (lambda rng: rng.normal(0, 0.7, 30), 1.04)],
)
def test_an_order_helps_where_it_means_something_and_costs_nothing_elsewhere(effects, most):
    along, apart = (sum(excess_loss(effects, each, s) for s in range(12)) for each in (True, False))
    assert along < most * apart


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", ["increasing", "decreasing", ("increasing", "convex")])
def test_shapes_hold_in_pairs(shape, seed):
    rng = np.random.default_rng(seed)
    codes, x, kind = rng.integers(-1, 5, 400), rng.normal(size=400), rng.choice(list("abc"), 400)
    table = pd.DataFrame({"grade": ordered(codes), "x": x, "kind": kind})
    y = np.sin(codes * x) + codes * (kind == "a") + rng.normal(size=400) > 0.5
    pairs = [("grade", "x"), ("grade", "kind")]
    model = AdditiveClassifier(shape={"grade": shape}, interactions=pairs).fit(table, y)
    assert model.certify()
    grid = itertools.product([-9, *np.linspace(-3, 3, 20), np.nan], [*"abcz", None], GRADES)
    new = pd.DataFrame(grid, columns=["x", "kind", "grade"])[table.columns]
    values = model.decision_function(new).reshape(-1, 5)
    assert (np.diff(-values if shape == "decreasing" else values) >= 0).all()
    assert "convex" not in shape or (np.diff(values, 2) >= -1e-12).all()


def test_a_shaped_effect_is_the_isotonic_fit_of_many_rows():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=20_000)
    y = np.array([0, 0, 1.2, 0.8, 3])[codes] + rng.normal(0, 0.2, codes.size)
    model = fit_additive({"grade": ordered(codes)}, y, shape={"grade": "increasing"})
    assert_allclose(model.predict({"grade": GRADES}), [0, 0, 1, 1, 3], atol=0.03)


@pytest.mark.parametrize("options", [{}, {"degree": 1, "penalty": None}])
@pytest.mark.parametrize("shape", [None, {"grade": "increasing"}])
@pytest.mark.parametrize("held", [[-1], [2], [2, -1], [1, 3], [0, 1, 4, -1]])
def test_few_levels_are_saved_and_exported(held, shape, options, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"grade": ordered(rng.choice(held, 200)), "x": rng.normal(size=200)})
    y = table.grade.cat.codes * (2 + table.x) + rng.normal(size=200)
    model = AdditiveRegressor(shape=shape, interactions=[("grade", "x")], **options)
    if shape and options:
        model.set_params(interactions=None)
    model.fit(table, y).save(tmp_path / "model.json")
    new = pd.DataFrame({"grade": [*GRADES, None, "superb"], "x": 0.3})
    loaded, names = pt.load(tmp_path / "model.json"), {}
    assert (loaded.predict(new) == model.predict(new)).all()
    exec(loaded.export("python"), names)
    assert_allclose(names["curve"](new.grade, new.x), model.predict(new), atol=1e-9)


def test_unordered_categories_refuse_a_shape():
    with pytest.raises(pt.InputError, match="ordered=True"):
        fit_additive({"c": pd.Categorical(GRADES)}, range(5), shape={"c": "increasing"})


@pytest.mark.parametrize(
    ("parts", "whole"), [(["ab", "bc", ""], "abc"), (["ab", "ac"], ""), (["ab", "ba"], "")]
)
def test_parts_share_an_order_only_if_they_settle_it(parts, whole):
    assert common_order(map(tuple, parts)) == tuple(whole)


@pytest.mark.parametrize(("declared", "used"), [(900, 300), (20_000, 8)])
def test_many_declared_levels_without_rows_lie_between_their_neighbours(rng, declared, used):
    seen = np.sort(rng.choice(declared, used, replace=False))
    codes = rng.choice(seen, 10 * used)
    X = pd.DataFrame({"grade": pd.Categorical(codes, range(declared), ordered=True)})
    y = rng.normal(3 * codes / declared + rng.normal(size=declared)[codes], 0.3)
    effects = AdditiveRegressor().fit(X, y).effect("grade").values
    seen = np.unique(codes)
    for low, high in itertools.pairwise(seen):
        least, most = np.sort(effects[[low, high]])
        assert least - 1e-9 <= effects[low:high].min() <= effects[low:high].max() <= most + 1e-9


@pytest.mark.parametrize("shape", [None, {"grade": "increasing"}])
@pytest.mark.parametrize("rows", [100, 400])
def test_an_order_with_a_level_for_each_row_is_no_identifier(rng, shape, rows):
    grade, x = np.arange(rows), rng.normal(size=rows)
    X = pd.DataFrame({"grade": pd.Categorical(grade, ordered=True), "x": x})
    truth = 4 * grade / rows + x
    model = AdditiveRegressor(shape=shape).fit(X, rng.normal(truth, 0.5))
    assert np.std(model.predict(X) - truth) < 0.3
