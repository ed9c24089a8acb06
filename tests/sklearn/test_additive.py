import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from polytame.sklearn import AdditiveClassifier, AdditiveRegressor


@parametrize_with_checks([AdditiveRegressor(), AdditiveClassifier()])
def test_the_estimator_contract(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_in_two_processes(rng):
    X = rng.uniform(-1, 1, (300, 2))
    y = X[:, 0] * X[:, 1] + 0.05 * rng.normal(size=300)
    grid = {"additiveregressor__interactions": [None, "auto"]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), AdditiveRegressor()), grid, n_jobs=2, cv=2
    )
    assert search.fit(X, y).best_params_ == {"additiveregressor__interactions": "auto"}
    assert search.best_score_ > 0.95


def test_shapes_survive_cloning_and_pickling(rng):
    X = pd.DataFrame({"a": rng.uniform(0, 6, 200), "b": rng.normal(size=200)})
    model = clone(AdditiveRegressor(shape={"a": "increasing"})).fit(X, np.sin(X.a) + X.a / 2)
    model = pickle.loads(pickle.dumps(model))
    assert [claim.name for claim in model.certify().claims] == ["increasing in a"]
    assert np.diff(model.effect("a").values).min() >= 0


def test_reordered_columns_are_refused(rng):
    X = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])
    with pytest.raises(ValueError, match="same order"):
        AdditiveRegressor().fit(X, X.a).predict(X[["b", "a"]])


@pytest.mark.parametrize("degree", [None, 1])
@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_and_the_intercept_sum_to_the_log_odds(rng, degree, classes):
    X = rng.normal(5, 1, (300, 3))
    y = (X[:, :classes] + rng.gumbel(size=(300, classes))).argmax(axis=1)
    model = AdditiveClassifier(degree=degree).fit(X, y)
    total = model.contributions(X).sum(axis=1) + model.intercept_
    np.testing.assert_allclose(total, model.decision_function(X), atol=1e-11)


@pytest.mark.parametrize("options", [{}, {"degree": 1, "penalty": None}])
def test_separated_classes_give_finite_probabilities(options):
    X = np.array([[1], [2], [3], [3], [4], [5]])
    chance = AdditiveClassifier(**options).fit(X, [0, 0, 0, 1, 1, 1]).predict_proba(X)
    assert ((chance > 0) & (chance < 1)).all()
    assert chance[0, 1] < 0.4 < chance[2, 1] < 0.6 < chance[-1, 1]


def test_longley_has_eleven_digits(shared):
    table = pd.read_csv(shared / "data" / "nist" / "Longley.csv")
    certified = json.loads((shared / "data" / "nist" / "certified.json").read_text())["Longley"]
    model = AdditiveRegressor(degree=1, penalty=None).fit(table.drop(columns="y"), table.y)
    truth = np.array(certified["coefficients"], float)
    np.testing.assert_allclose(np.r_[model.intercept_, model.coef_], truth, rtol=1e-12)


@pytest.mark.parametrize("mask", [[False, False, True], np.array([False, False, True])])
def test_a_mask_marks_the_categorical_columns(rng, mask):
    X = rng.integers(3, size=(60, 3))
    model = AdditiveRegressor(categorical=mask).fit(X, X[:, 2])
    assert [hasattr(column, "levels") for column in model.model_.columns] == list(mask)


def test_a_missing_class_and_an_overflowing_weight_are_named():
    with pytest.raises(ValueError, match="y is missing in row 1"):
        AdditiveClassifier().fit([[1], [2], [3]], ["a", None, "b"])
    with pytest.raises(ValueError, match="Scale them down"):
        AdditiveRegressor().fit([[1], [2], [3]], [1, 2, 3], np.full(3, 1e308))
