from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import polytame as pt
from polytame.sklearn import AdditiveClassifier

LABELS = np.array(["low", "mid", "high"])
NAMED = {"x": {"high": "increasing", "low": "decreasing"}}


@pytest.fixture
def table(rng):
    """Higher x favours later classes, but for a dip, and more steeply where z is high."""
    x, z = rng.uniform(-2, 2, (2, 700))
    trend = x * (1 + 0.45 * z) - 1.5 * np.exp(-8 * x**2) * np.sin(4 * x)
    scores = np.c_[-trend, 0.5 + 0.3 * z, trend]
    return pd.DataFrame({"x": x, "z": z}), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def slopes_along_x(model, labels):
    """Of these classes' probabilities, on a grid that goes past the rows: x by z by class."""
    x, z = np.meshgrid(np.linspace(-3, 3, 401), [*np.linspace(-3, 3, 13), np.nan], indexing="ij")
    chances = model.predict_proba(pd.DataFrame({"x": x.ravel(), "z": z.ravel()}))
    places = [model.classes_.tolist().index(label) for label in labels]
    return np.diff(chances[:, places].reshape(*x.shape, -1), axis=0)


def test_named_classes_rise_and_fall_at_all_inputs(table, tmp_path):
    X, y = table
    free = AdditiveClassifier(interactions=[("x", "z")]).fit(X, LABELS[y])
    assert slopes_along_x(free, ["high"]).min() < -1e-4
    AdditiveClassifier(shape=NAMED, interactions=[("x", "z")]).fit(X, LABELS[y]).save(
        tmp_path / "m"
    )
    model = pt.load(tmp_path / "m")
    assert (slopes_along_x(model, ["high", "low"]) * [1, -1]).min() > -1e-14
    assert model.certify()
    assert model.summary().constraints == [
        "increasing in x for class high",
        "decreasing in x for class low",
    ]
    assert np.abs(model.predict_proba(X) - free.predict_proba(X)).mean() < 0.04


@pytest.mark.parametrize(
    "declared",
    [
        lambda y: y,
        lambda y: pd.Series(pd.Categorical(LABELS[y], ["none", *LABELS], ordered=True)),
        lambda y: pl.Series(LABELS[y].tolist(), dtype=pl.Enum(LABELS.tolist())),
    ],
)
def test_ordered_classes_have_monotone_cumulative_probabilities(table, declared):
    X, y = table
    model = AdditiveClassifier(shape={"x": "increasing"}).fit(X, declared(y))
    order = LABELS.tolist() if "low" in model.classes_.tolist() else [0, 1, 2]
    assert slopes_along_x(model, order).cumsum(axis=2).max() < 1e-14
    assert model.certify()
    assert model.score(X, np.array(order)[y]) > 0.55


def test_a_plain_shaped_fit_is_the_constrained_optimum(rng):
    X = rng.normal(size=(600, 2))
    scores = X @ [[0, 1, 0.4, 2], [1, 0, -1, 0]]
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)

    def predictors(values):
        intercepts, rises, others = np.c_[np.zeros(3), values.reshape(3, 3)]
        return intercepts + X @ [rises.cumsum(), others]

    best = minimize(
        lambda values: -log_softmax(predictors(values), axis=1)[np.arange(600), y].sum(),
        np.zeros(9),
        bounds=[(None, None)] * 3 + [(0, None)] * 3 + [(None, None)] * 3,
        tol=1e-15,
    )
    model = AdditiveClassifier(shape={0: "increasing"}, degree=1, penalty=None).fit(X, y)
    assert best.x[4] == 0
    assert np.abs(model.predict_proba(X) - softmax(predictors(best.x), axis=1)).max() < 1e-5


def test_a_class_can_be_concave_against_the_others(table):
    X, y = table
    model = AdditiveClassifier(shape={"x": {1: "concave"}}, interactions=None).fit(X, y)
    predictors = model.decision_function(pd.DataFrame({"x": np.linspace(-4, 4, 201), "z": 0.0}))
    assert np.diff(predictors[:, [1]] - predictors, 2, axis=0).max() < 1e-12
    assert model.certify()


def test_the_proof_fails_where_a_contrast_has_lost_its_shape(table):
    X, y = table
    function = AdditiveClassifier(shape=NAMED, degree=1).fit(X, LABELS[y]).model_.function
    swapped = replace(function, coefficients=function.coefficients[[2, 1, 0]])
    assert swapped.certify().failure == "increasing in x for class high"


def test_of_two_classes_either_can_be_named(table):
    X, y = table
    fits = [
        AdditiveClassifier(shape={"x": shape}, degree=3).fit(X, np.where(y == 2, "yes", "no"))
        for shape in ("increasing", {"yes": "increasing"}, {"no": "decreasing"})
    ]
    assert all((fit.predict_proba(X) == fits[0].predict_proba(X)).all() for fit in fits)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ("increasing", "no order.*shape={'x': {'high': 'increasing'}}"),
        ({"top": "increasing"}, "names the class 'top'"),
        ({"high": "increasing", "mid": "increasing"}, "'high' and 'mid' cannot both be"),
        ({"high": ["increasing", "decreasing"]}, "'high' cannot be increasing and decreasing"),
        ({"high": "up"}, "must be among"),
    ],
)
def test_unclear_or_contradictory_shapes_are_refused(table, shape, message):
    X, y = table
    with pytest.raises(pt.InputError, match=message):
        AdditiveClassifier(shape={"x": shape}).fit(X, LABELS[y])


def test_too_many_shapes_are_refused_before_any_fit(rng, monkeypatch):
    monkeypatch.delattr("polytame.models.additive.newton.Fitter.fit")
    model = AdditiveClassifier(shape=dict.fromkeys(range(12), "increasing"))
    with pytest.raises(pt.InputError, match="bind 3240 coefficients"):
        model.fit(rng.normal(size=(600, 12)), np.arange(600) % 30)


def test_the_search_skips_pairs_that_shapes_have_no_room_for(rng, monkeypatch):
    X = rng.uniform(0, 2, (1500, 2))
    y = np.digitize(rng.logistic(8 * X[:, 0] * (X[:, 1] > 1)), [2, 6])
    model = AdditiveClassifier(shape={0: "increasing"})
    assert len(model.fit(X, y).term_names_) == 3
    monkeypatch.setattr("polytame.models.additive.shapes._MOST_AMONG_CLASSES", 80)
    assert len(model.fit(X, y).term_names_) == 2 and model.certify()
