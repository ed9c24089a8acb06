import copy
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import polytame as pt
from polytame.io.model_file.document import write_model
from polytame.models.additive.fitting import fit_additive
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor


def table(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "dose": rng.random(rows),
            "größe": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
            "site": rng.choice(["007", "None", "1e3", None, f"new {seed}"], rows),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 400, rows).astype("m8[D]"),
            "code": rng.integers(0, 3, rows),
        }
    )
    return X, (X.dose * (2 + X.code) + (X.site == "007") + rng.random(rows)).to_numpy()


def reloaded(model, folder):
    model.save(folder / "model.json")
    return pt.load(folder / "model.json")


def assert_same_explanations(first, second, X):
    assert np.array_equal(first.contributions(X), second.contributions(X))
    assert first.summary() == second.summary()
    for name in first.term_table()["term"]:
        np.testing.assert_equal(first.effect(name, points=9), second.effect(name, points=9))


@pytest.mark.parametrize(
    "options",
    [
        {"shape": {"dose": ("increasing", "concave"), 1: "decreasing"}, "categorical": ["code"]},
        {"family": "tweedie", "power": 1.3, "interactions": [("dose", "site"), [0, 3]]},
        {"degree": np.int64(2), "penalty": None},
    ],
)
def test_a_regressor_comes_back_whole(options, tmp_path):
    model, new = AdditiveRegressor(**options).fit(*table()), table(seed=1)[0]
    again = reloaded(model, tmp_path)
    assert type(again) is AdditiveRegressor and again.get_params() == model.get_params()
    np.testing.assert_equal(again.feature_names_in_, model.feature_names_in_)
    assert vars(again).keys() == vars(model).keys()
    assert np.array_equal(again.predict(new), model.predict(new))
    assert np.array_equal(clone(again).fit(*table()).predict(new), model.predict(new))
    assert_same_explanations(model, again, new)
    if "family" not in options:
        assert np.array_equal(again.predict_interval(new), model.predict_interval(new))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([1, 2**62 + 1, 2**62 + 2]),
        np.array([0, 1], np.float32),
        np.array(["01", "1", "b"]),
        np.array(["no", "yes"], object),
    ],
)
def test_a_classifier_keeps_its_classes(labels, tmp_path):
    X, y = table()
    model = AdditiveClassifier().fit(X, labels[y.astype(int) % labels.size])
    again = reloaded(model, tmp_path)
    np.testing.assert_array_equal(again.predict(X), model.predict(X), strict=True)
    assert np.array_equal(again.predict_proba(X), model.predict_proba(X))
    assert_same_explanations(model, again, X)


@pytest.mark.parametrize("X", [np.ones((5, 2)), np.arange(10.0).reshape(5, 2) ** 2])
def test_a_bare_model_stays_bare(X, tmp_path):
    model = fit_additive(X, [1, 2, 4, 8, 3])
    again = reloaded(model, tmp_path)
    assert type(again) is type(model)
    assert np.array_equal(again.prediction_interval(X), model.prediction_interval(X))


def test_an_estimators_file_predicts_without_scikit_learn(tmp_path):
    model = AdditiveClassifier().fit([[1], [2], [3], [4], [5], [6]], list("aaabbb"))
    model.save(tmp_path / "model.json")
    script = (
        "import sys, polytame as pt; model = pt.load('model.json', estimator=False);"
        "print(model.predict([[2]])[0, 1], *model.summary().classes, 'sklearn' in sys.modules)"
    )
    words = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert words.split() == [str(model.predict_proba([[2]])[0, 1]), "a", "b", "False"]


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    X, path = np.arange(6.0)[:, None], tmp_path / "model.json"
    with pytest.raises(NotFittedError):
        AdditiveRegressor().save(path)
    with pytest.raises(pt.PolytameError, match="degree must"):
        AdditiveRegressor().fit(X, X[:, 0]).set_params(degree=-1).save(path)
    with pytest.raises(pt.PolytameError, match="cannot hold the class"):
        AdditiveClassifier().fit(X, np.array([0, 0, 0, 1, 1, 1], "M8[D]")).save(path)
    assert not path.exists()


def places(value, path=()):
    """Every field, and the first item of every list of numbers."""
    if isinstance(value, list):
        value = dict(enumerate(value if value and isinstance(value[0], dict) else value[:1]))
    for key, item in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from places(item, (*path, key))


def test_any_spoilt_field_gives_a_clear_error_or_a_model_that_works(tmp_path, monkeypatch):
    X, y = table(40)
    X, path = X[["dose", "site"]], tmp_path / "model.json"
    options = {"shape": {"dose": "increasing"}, "interactions": [(0, 1)], "degree": 1}
    AdditiveClassifier(**options).fit(X, y > 2).save(path)
    record, outcomes = json.loads(path.read_text())["model"], []
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    for *parents, key in places(record):
        for wrong in (None, -1, 10**6, "AAAA", [], {}):
            holder = spoilt = copy.deepcopy(record)
            for parent in parents:
                holder = holder[parent]
            holder[key] = wrong
            write_model(path, "additive", spoilt)  # with a checksum to match
            try:
                again = pt.load(path)
            except pt.PolytameError as error:
                outcomes.append("is damaged" in str(error))
                continue
            model = getattr(again, "model_", again)
            assert np.isfinite(model.predict(X.to_numpy())).all() and str(model.summary())
    assert all(outcomes) and len(outcomes) > 400
