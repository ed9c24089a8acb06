import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import polytame as pt
from polytame.sklearn import AdditiveClassifier


@pytest.mark.parametrize("weights", ["balanced", {"yes": 7}, {"no": 0.3, "yes": 2.5, "absent": 9}])
def test_a_linear_fit_is_that_of_scikit_learn(rng, weights, tmp_path):
    X = rng.normal(size=(500, 2))
    y = np.where(rng.logistic(X[:, 0] ** 2 + X[:, 1] - 3) > 0, "yes", "no")
    peer = LogisticRegression(C=1e12, class_weight=weights, tol=1e-10).fit(X, y)
    AdditiveClassifier(degree=1, penalty=None, class_weight=weights).fit(X, y).save(tmp_path / "m")
    model = pt.load(tmp_path / "m")
    assert model.class_weight == weights
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-6)
    assert model.deviance(X, y) == pytest.approx(1000 * log_loss(y, model.predict_proba(X)))


def test_class_weights_are_neither_copies_nor_evidence(rng):
    X = rng.normal(size=(4000, 4))
    y = rng.uniform(size=4000) < expit(X[:, 0] - 4)
    model = AdditiveClassifier(class_weight={True: 40}).fit(X, y)
    assert np.std(model.decision_function(X) - X[:, 0]) < 0.3
    assert np.mean(model.decision_function(X)) == pytest.approx(np.log(40) - 4, abs=0.3)
    even = AdditiveClassifier(class_weight={True: 40, False: 40}).fit(X[:800], y[:800])
    assert_allclose(
        even.predict_proba(X), AdditiveClassifier().fit(X[:800], y[:800]).predict_proba(X)
    )


def test_a_table_of_counts_keeps_its_counts():
    X, y, counts = [["a"], ["a"], ["b"], ["b"]], [0, 1, 0, 1], [900, 100, 700, 300]
    model = AdditiveClassifier(class_weight="balanced").fit(X, y, counts)
    assert_allclose(model.predict_proba([["a"], ["b"]])[:, 1], [4 / 13, 12 / 19], atol=0.005)


@pytest.mark.parametrize(
    ("weights", "message"),
    [("even", "balanced"), ({"c": 2}, "names 'c'"), ({"a": 0}, "positive"), ({"a": "x"}, "number")],
)
def test_bad_class_weights_are_refused(weights, message):
    with pytest.raises(pt.InputError, match=message):
        AdditiveClassifier(class_weight=weights).fit([[1], [2], [3]], list("aab"))
