"""Columns of many levels, against mixed-model algebra and simulated truth."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import polytame as pt
from polytame.models.additive import sketch
from polytame.models.additive.column import checked_column
from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.intervals.limits import predictions_at
from polytame.models.additive.levels import columns
from polytame.models.additive.levels.system import LevelGram, LevelSystem
from polytame.noise.families import family_of_classes
from polytame.rows.table import table_rows


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def two_columns(rng, layout, rows=3000):
    """With x, which varies both within the first column's levels and between them."""
    first = rng.integers(0, 400, rows)
    second = rng.integers(0, 80, rows) if layout == "crossed" else first // 5
    x = rng.normal(size=400)[first] + 0.3 * rng.normal(size=rows)
    mean = x + 1.5 * rng.normal(size=400)[first] + rng.normal(size=80)[second]
    return {"x": x, "a": first.astype(str), "b": second.astype(str)}, mean


@pytest.fixture
def absorbing_all(monkeypatch):
    monkeypatch.setattr(columns, "_MOST_INDICATORS", 0)


@pytest.mark.parametrize("layout", ["crossed", "nested", "thrice nested"])
def test_the_levels_equations_agree_with_dense_algebra(rng, layout):
    first = np.r_[:120, rng.integers(0, 120, 480)]
    codes = [first, rng.integers(0, 30, 600) if layout == "crossed" else first // 4]
    codes += [first // 24] * (layout == "thrice nested")
    Z = np.hstack([np.eye(own.max() + 1)[own] for own in codes])
    X = np.c_[np.ones(600), rng.normal(size=600), np.sin(first), np.sin(codes[-1])]
    ridge = np.full(Z.shape[1], 0.1)
    system = LevelSystem(LevelGram(sparse.csr_array(Z.T @ Z), 120), ridge)
    inverse, cross = np.linalg.inv(Z.T @ Z + np.diag(ridge)), Z.T @ X
    assert_allclose(system.solve(cross), inverse @ cross, atol=1e-4)
    left = X.T @ X - cross.T @ inverse @ cross
    assert_allclose(
        np.linalg.eigvals(np.linalg.solve(left, system.eliminated(X.T @ X, cross))), 1, 1e-2
    )
    variances = system.undrawn_variances + sum((d**2).sum(axis=1) for d in system.draws(2000))
    assert_allclose(variances, inverse.diagonal(), 1e-9 if layout == "nested" else 0.1)


@pytest.mark.parametrize("layout", ["crossed", "nested"])
def test_a_fit_is_the_mixed_model_of_greatest_restricted_likelihood(rng, absorbing_all, layout):
    X, mean = two_columns(rng, layout)
    y = rng.normal(mean, 0.7)
    model = fit_additive(X, y, degree=1)
    indicators = [X[own.name][:, None] == np.array(own.levels) for own in model.columns[1:]]
    design = np.column_stack([np.ones(y.size), X["x"], *indicators])
    sizes, gram = [each.shape[1] for each in indicators], design.T @ design

    def solved(log_ratios):
        precision = gram + np.diag(np.r_[0, 0, np.repeat(np.exp(-log_ratios), sizes)])
        best = np.linalg.solve(precision, design.T @ y)
        return precision, best, (y @ y - y @ design @ best) / (y.size - 2)

    def criterion(log_ratios):
        precision, _, noise = solved(log_ratios)
        return (y.size - 2) * np.log(noise) + np.linalg.slogdet(precision)[1] + log_ratios @ sizes

    found = np.log([each.unseen[0] / model.dispersion for each in model.absorbed])
    best = optimize.minimize(
        criterion, found, method="L-BFGS-B", options={"eps": 1e-5, "ftol": 1e-7}
    )
    assert criterion(found) < best.fun + 0.5
    precision, coefficients, noise = solved(found)
    covariance = noise * np.linalg.inv(precision)
    assert model.dispersion == pytest.approx(noise, rel=0.005)
    assert_allclose(model.predict(X), design @ coefficients, atol=0.02)
    assert model.effect("x", [1 + X["x"].mean()]).standard_errors == pytest.approx(
        np.sqrt(covariance[1, 1]), rel=0.01
    )
    freedom = np.diagonal(covariance @ gram) / noise
    for column, span in zip(
        model.columns[1:], np.split(np.arange(2, len(gram)), sizes[:1]), strict=True
    ):
        centring, effect = np.eye(span.size) - column.shares, model.effect(column.name)
        assert_allclose(effect.values, centring @ coefficients[span], atol=0.02)
        variances = np.diagonal(centring @ covariance[np.ix_(span, span)] @ centring.T)
        assert_allclose(effect.standard_errors, np.sqrt(variances), rtol=0.05)
        assert model.term(column.name).freedom == pytest.approx(freedom[span].sum(), abs=2)
    values = [checked_column(column, X[column.name]) for column in model.columns]
    variances = predictions_at(model, values, np.zeros(y.size)).variance
    assert_allclose(variances, np.einsum("ij,ij->i", design @ covariance, design), rtol=0.12)


def drawn(rng, family, mean):
    """y, and the options that fit it."""
    if family == "gaussian":
        return rng.normal(mean), {}
    if isinstance(family, int):
        scores = np.outer(mean, np.linspace(-0.5, 0.5, family))
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        return y, {"family": family_of_classes(family)}
    exposure = rng.uniform(0.5, 2, mean.size)
    events = rng.poisson(exposure * np.exp(mean / 2))
    y = events if family == "poisson" else rng.gamma(events)
    return y, {"family": family, "exposure": exposure}


@pytest.mark.parametrize("family", ["gaussian", "poisson", 2, 3])
def test_nothing_changes_where_indicators_give_way(rng, monkeypatch, family):
    X, mean = two_columns(rng, "crossed")
    y, options = drawn(rng, family, mean)
    fits = []
    for most in (0, 1000):
        monkeypatch.setattr(columns, "_MOST_INDICATORS", most)
        fits.append(fit_additive(X, y, interactions=None, **options))
    truth = mean if family == "gaussian" else mean / 2
    predictors = (model.linear_predictor(X).reshape(mean.size, -1)[:, -1] for model in fits)
    absorbed, dense = (np.std(each - (mean if family == 2 else truth)) for each in predictors)
    assert [len(model.absorbed) for model in fits] == [2, 0]
    assert 0.85 * dense < absorbed < 1.03 * dense


@pytest.mark.parametrize(("family", "dispersion"), [("poisson", 1), ("tweedie", 2), ("gamma", 0.5)])
def test_rare_levels_leave_the_dispersion_and_the_total_right(rng, family, dispersion):
    codes = rng.integers(0, 4000, 16_000)
    mean = 0.5 * np.exp(rng.normal(0, 0.5, 4000))[codes]
    y = {
        "poisson": rng.poisson(mean),
        "tweedie": rng.gamma(rng.poisson(mean**0.5), mean**0.5),
        "gamma": rng.gamma(2, mean / 2),
    }[family]
    model = fit_additive({"a": codes}, y, family=family, categorical=["a"])
    assert model.dispersion == pytest.approx(dispersion, rel=0.06)
    assert 0.15 < model.absorbed[0].unseen[0] < 0.28  # sparse rows err on the side of shrinking
    assert model.predict({"a": codes}).sum() == pytest.approx(y.sum(), rel=0.02)


def test_rare_events_are_not_taken_for_effects(rng):
    X = {"id": rng.integers(0, 5000, 15_000).astype(str), "x": rng.normal(size=15_000)}
    model = fit_additive(X, rng.poisson(0.01 * np.exp(X["x"] / 2)), family="poisson")
    assert model.term("id").importance < 0.05 and model.dispersion > 0.85


def test_every_one_of_2000_levels_gets_its_effect(rng):
    codes, effects = rng.integers(0, 2000, 40_000), rng.normal(size=2000)
    model = fit_additive({"a": codes}, rng.normal(effects[codes], 0.1), categorical=["a"])
    assert 1 - np.var(model.predict({"a": np.arange(2000)}) - effects) / effects.var() > 0.999


@pytest.mark.parametrize(
    "kind", ["plain", "survey weights", "bootstrap", "overdispersed", "classes"]
)
def test_a_useless_column_of_rare_levels_costs_nothing(rng, kind):
    ids = np.repeat(np.arange(3000), rng.integers(1, 4, 3000))
    x = rng.normal(size=ids.size)
    y, options = drawn(rng, 2 if kind == "classes" else "gaussian", x)
    if kind == "overdispersed":
        y, options = rng.poisson(np.exp(1 + x) * rng.gamma(2, 0.5, x.size)), {"family": "poisson"}
    elif kind == "survey weights":
        options["weights"] = rng.lognormal(0, 0.8, x.size)
    elif kind == "bootstrap":
        options["weights"] = rng.poisson(1, x.size)
    X = {"x": x, "id": ids.astype(str)}
    model, without = (fit_additive(each, y, **options) for each in (X, {"x": x}))
    assert model.term("id").importance < 0.06
    assert model.dispersion > 0.94 * without.dispersion


def test_many_columns_together_agree_with_their_indicators(rng, monkeypatch):
    codes = rng.integers(0, 60, (8, 2500))
    y = rng.normal(np.take_along_axis(rng.normal(size=(8, 60)), codes, 1).sum(axis=0))
    X, fits = codes.T.astype(str), []
    for most in (0, 1000):
        monkeypatch.setattr(columns, "_MOST_INDICATORS", most)
        fits.append(fit_additive(X, y, interactions=None))
    assert_allclose(fits[0].predict(X), fits[1].predict(X), atol=0.03)
    assert_allclose(*(model.effect(7).standard_errors for model in fits), rtol=0.05)


def test_whole_weights_are_repeated_rows(rng, absorbing_all):
    X, mean = two_columns(rng, "crossed")
    y, weights = rng.normal(mean), rng.integers(1, 4, mean.size)
    repeated = {name: column.repeat(weights) for name, column in X.items()}
    model = fit_additive(repeated, y.repeat(weights), interactions=None)
    weighted = fit_additive(X, y, weights=weights, interactions=None)
    assert_allclose(weighted.predict(X), model.predict(X), atol=1e-5)


def test_dask_gives_the_model_in_memory(rng, absorbing_all):
    X, mean = two_columns(rng, "crossed")
    table = pd.DataFrame(X).assign(y=rng.poisson(np.exp(mean / 2)))
    frame, options = dd.from_pandas(table, npartitions=3), {"family": "poisson", "degree": 1}
    with dask.config.set(scheduler="synchronous"):
        model = fit_additive(frame[list(X)], frame.y, **options)
    assert_allclose(model.predict(X), fit_additive(X, table.y, **options).predict(X), rtol=1e-5)


def test_shapes_hold_and_the_commonest_levels_enter_pairs(rng):
    codes = np.where(rng.random(6000) < 0.4, rng.integers(0, 3, 6000), rng.integers(0, 600, 6000))
    x = rng.uniform(size=6000)
    mean = rng.normal(size=600)[codes] + x * (1 + 3 * (codes == 1))
    X = {"a": codes.astype(str), "x": x}
    model = fit_additive(X, rng.normal(mean, 0.3), shape={"x": "increasing"})
    assert [term.name for term in model.terms] == ["a", "x", "a × x"] and model.certify()
    assert rms(model.predict(X) - mean) < 0.11
    assert_allclose(model.contributions(X).sum(axis=1) + model.intercept, model.predict(X))


def test_an_order_is_followed_beside_each_levels_own_effect(rng):
    codes = rng.integers(0, 1000, 3000)
    effects = np.sin(np.arange(1000) / 100) + rng.normal(0, 0.2, 1000)
    X = pd.DataFrame({"a": pd.Categorical(codes, np.arange(1000), ordered=True)})
    model = fit_additive(X, rng.normal(effects[codes], 0.5))
    effect = model.effect("a", np.arange(1000))
    errors = effect.values + model.intercept - effects
    assert model.absorbed and rms(errors) < 0.19
    assert rms(errors / effect.standard_errors) == pytest.approx(1, abs=0.15)


def test_intervals_cover_seen_and_unseen_levels(rng):
    effects, codes = rng.normal(0, 1, 4000), rng.integers(0, 2000, 4000)
    model = fit_additive({"a": codes}, rng.normal(effects[codes]), categorical=["a"])
    lower, upper = model.prediction_interval({"a": np.arange(4000)}, 0.9)
    y = rng.normal(effects)
    assert_allclose(((lower < y) & (y < upper)).reshape(2, -1).mean(axis=1), 0.9, atol=0.025)


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_table_without_noise_is_followed(rng, repeats):
    X, y = {"a": np.arange(400).astype(str).repeat(repeats)}, rng.normal(size=400).repeat(repeats)
    assert_allclose(fit_additive(X, y).predict(X), y, atol=1e-6)
    assert_allclose(fit_additive(X, 0 * y + 5).predict(X), 5)


def test_too_many_levels_are_refused_but_an_identifier_is_dropped(rng, monkeypatch):
    monkeypatch.setattr(sketch, "_MOST_LEVELS", 1000)
    x = rng.normal(size=3000)
    with pytest.raises(pt.InputError, match="'a' has over 1,000 categories"):
        fit_additive({"a": (np.arange(3000) // 2).astype(str), "x": x}, x)
    with pytest.warns(UserWarning, match="different category in every row"):
        model = fit_additive({"a": np.arange(3000).astype(str), "x": x}, x)
    assert [term.name for term in model.terms] == ["x"]


def test_a_saved_model_is_small_and_whole(rng, tmp_path):
    codes, x = rng.integers(0, 5000, 15_000), rng.normal(size=15_000)
    X = {"a": codes.astype(str), "x": x}
    model = fit_additive(X, rng.normal(np.sin(codes) + np.sin(2 * x)), interactions=None)
    model.save(path := tmp_path / "model.json")
    loaded = pt.load(path)
    assert path.stat().st_size < 200 * 5000
    assert np.array_equal(loaded.prediction_interval(X), model.prediction_interval(X))
    assert np.array_equal(loaded.effect("a").standard_errors, model.effect("a").standard_errors)
    exec(model.export("python", name="predict"), names := {})
    asked = {"a": np.r_[X["a"][:99], ["new"]], "x": x[:100]}
    assert_allclose(names["predict"](*asked.values()), model.predict(asked), atol=1e-9)


def test_sql_refuses_more_levels_than_it_can_search(rng):
    model = fit_additive({"a": np.arange(20_002) // 2}, rng.normal(size=20_002), categorical=["a"])
    with pytest.raises(pt.InputError, match="10,001 categories, and SQL takes 10,000"):
        model.export("sql")


def test_classes_keep_their_shapes_beside_many_levels(rng):
    X, mean = two_columns(rng, "nested")
    y, options = drawn(rng, 3, mean)
    model = fit_additive(X, y, shape={"x": "increasing"}, interactions=None, **options)
    assert model.absorbed and model.certify()
    assert np.corrcoef(model.linear_predictor(X)[:, 2], mean)[0, 1] > 0.8


def test_sparse_claims_on_crossed_levels_keep_their_total(rng):
    codes, effects = rng.integers(0, 2000, (2, 10_000)), rng.normal(0, 0.9, (2, 2000))
    root = np.exp((effects[0, codes[0]] + effects[1, codes[1] // 2] - 2) / 2)
    y, X = rng.gamma(rng.poisson(0.4 * root), 2.5 * root), np.c_[codes[0], codes[1] // 2]
    model = fit_additive(X, y, family="tweedie", categorical=[0, 1])
    assert_allclose(model.predict(X).sum(), y.sum(), rtol=0.01)


def test_each_of_many_levels_is_summed_in_one_piece_and_keeps_its_rows(rng):
    ids = rng.integers(0, 6000, 20_000)
    effects = rng.normal(size=6000)
    X, y = {"x": rng.random(ids.size), "id": ids}, effects[ids] + 0.1 * rng.normal(size=ids.size)
    pieces = table_rows(X, y, None, None, ["id"]).chunks.chunks
    held = sum(np.unique(piece.columns[1].codes).size for piece in pieces)
    assert len(pieces) > 1 and held < np.unique(ids).size + len(pieces)
    model = fit_additive(X, y, categorical=["id"])
    assert rms(model.predict(X) - effects[ids]) < 0.07
    assert model.term("id").importance == pytest.approx(model.effect("id", ids).values.std())
