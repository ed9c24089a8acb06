from pathlib import Path

import numpy as np
import pytest
from saved_models import TABLE
from scipy.special import logit, softmax
from sklearn.linear_model import LogisticRegression

import polytame as pt
from polytame.sklearn import AdditiveClassifier


def drawn(rng, scores):
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def linear_problem(rng, rows, columns, classes, strength=1.0):
    X = rng.normal(size=(rows, columns))
    scores = strength * X @ rng.normal(size=(columns, classes)) + rng.normal(size=classes) / 2
    return X, drawn(rng, scores), softmax(scores, axis=1)


@pytest.mark.parametrize("classes", [3, 8])
def test_a_plain_linear_fit_is_the_multinomial_logit(rng, classes):
    X, y, _ = linear_problem(rng, 1000, 4, classes)
    X, weights = X * [1, 10, 0.1, 1] + [0, 50, 0, -3], rng.uniform(0.5, 2, len(y))
    model = AdditiveClassifier(degree=1, penalty=None).fit(X, y, weights)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13).fit(X, y, weights)
    assert np.abs(model.predict_proba(X) - peer.predict_proba(X)).max() < 1e-8
    assert np.allclose(model.coef_, peer.coef_ - peer.coef_.mean(axis=0), atol=1e-6)
    assert np.allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)
    assert abs(model.intercept_.sum()) < 1e-10


def test_probabilities_are_the_softmax_of_terms_that_sum_to_zero(rng):
    X, y, _ = linear_problem(rng, 400, 2, 4)
    model = AdditiveClassifier().fit(X, y)
    parts = model.contributions(X)
    assert np.abs(parts.sum(axis=2)).max() < 1e-12
    assert np.allclose(model.predict_proba(X), softmax(parts.sum(axis=1) + model.intercept_, 1))
    # At the joint optimum, free intercepts match each class's share.
    assert np.allclose(model.predict_proba(X).mean(axis=0), np.bincount(y) / 400, atol=1e-3)
    assert "multinomial family, softmax link" in str(model.summary())


def test_the_order_of_the_labels_does_not_matter(rng):
    X, y, _ = linear_problem(rng, 400, 3, 4)
    renamed = np.array([2, 0, 3, 1])
    first, second = (AdditiveClassifier().fit(X, each).predict_proba(X) for each in (y, renamed[y]))
    assert np.abs(first - second[:, renamed]).max() < 1e-8


def test_linear_classes_seldom_get_a_pair(rng):
    models = [AdditiveClassifier().fit(*linear_problem(rng, 2000, 6, 3, 1.5)[:2]) for _ in range(6)]
    assert sum(len(model.term_names_) - 6 for model in models) <= 3


def test_separated_and_tiny_classes_converge(rng):
    X = rng.uniform(0, 1, (300, 2))
    y = np.r_[4, 5, 5, (4 * X[3:, 0]).astype(int)]
    model = AdditiveClassifier().fit(X, y)
    chances = model.predict_proba(np.r_[X, [[1e6, -1e6]]])
    assert 0 < chances.min() <= chances.max() < 1
    assert model.score(X, y) > 0.96


def test_a_plain_fit_separates_classes_that_have_no_optimum(rng):
    X = rng.uniform(0, 3, (90, 1))
    model = AdditiveClassifier(degree=1, penalty=None).fit(X, X[:, 0].astype(int))
    assert np.allclose(model.predict_proba(X), np.eye(3)[X[:, 0].astype(int)], atol=1e-8)


def test_26_classes_get_near_their_true_probabilities(rng):
    X, y, truth = linear_problem(rng, 3000, 3, 26, 1.5)
    chances = AdditiveClassifier(interactions=None).fit(X, y).predict_proba(X)
    assert np.mean(np.sum(truth * np.log(truth / chances), axis=1)) < 0.04


def test_an_export_gives_each_probability_far_outside_the_rows(rng):
    X, y, _ = linear_problem(rng, 200, 2, 3)
    model, far = AdditiveClassifier(degree=1).fit(X, y), np.r_[X[:5], 20 * X[:5], 1e6 * X[:5]]
    for label, chances in enumerate(model.predict_proba(far).T):
        exec(model.export("python", label=label), names := {})
        assert np.allclose([names["curve"](*row) for row in far], chances, rtol=1e-11, atol=0)


def test_a_format_1_classifier_still_sets_each_class_against_the_rest(tmp_path):
    pt.load(Path(__file__).parents[1] / "models" / "classifier.json").save(tmp_path / "again.json")
    model = pt.load(tmp_path / "again.json")
    alone = 1 / (1 + np.exp(-model.decision_function(TABLE)))
    assert np.allclose(model.predict_proba(TABLE), alone / alone.sum(axis=1, keepdims=True))
    assert "binomial family, logit link" in str(model.summary())


@pytest.mark.parametrize("slopes", [[0, 1, 2], [0, 4, 8, 12, 16]], ids=["mixed", "chained"])
def test_errors_and_limits_are_those_of_the_full_hessian(rng, slopes):
    x, classes = rng.uniform(-2, 2, 2000), len(slopes)
    y = drawn(rng, np.outer(x, slopes) - np.square(np.array(slopes) - np.mean(slopes)) / 12)
    model = AdditiveClassifier(degree=1, penalty=None).fit(x[:, None], y)
    p, design = model.predict_proba(x[:, None]), np.c_[np.ones(x.size), x]
    curvature = p[:, :, None] * (np.eye(classes) - p[:, None])
    hessian = np.einsum("ijk,ia,ib->jakb", curvature, design, design).reshape(2 * classes, -1)
    covariance = np.linalg.pinv(hessian, 1e-12)
    errors = model.effect(0, [x.mean() + 1]).standard_errors[0]
    assert np.allclose(errors, np.sqrt(covariance.diagonal()[1::2]), rtol=1e-4)

    gradients = np.kron((np.eye(classes) - p[0]) / (1 - p[0, :, None]), design[0])
    widths = 2 * 1.959964 * np.sqrt(np.diag(gradients @ covariance @ gradients.T))
    lower, upper = logit(model.predict_interval(x[:1, None]))
    assert np.allclose((upper - lower)[0], widths, rtol=1e-3)


def test_few_joint_functions_give_nearly_the_errors_of_all(rng, monkeypatch):
    X, y, _ = linear_problem(rng, 1500, 4, 6, 2.0)

    def errors(most_joint):
        monkeypatch.setattr("polytame.models.additive.softmax.covariance._MOST_JOINT", most_joint)
        return AdditiveClassifier(interactions=None).fit(X, y).effect(0).standard_errors

    assert 0.9 < np.mean(errors(150) / errors(10**6)) < 1.05


def test_with_no_terms_limits_are_those_of_a_proportion():
    y, X = np.repeat([0, 1, 2], [20, 80, 300]), np.ones((400, 1))
    lower, upper = logit(AdditiveClassifier().fit(X, y).predict_interval(X[:1]))
    counts = np.bincount(y)
    assert np.allclose(upper - lower, 2 * 1.959964 * np.sqrt(1 / counts + 1 / (400 - counts)))
