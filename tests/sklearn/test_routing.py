import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import polytame as pt
from polytame.sklearn import AdditiveClassifier, CalibratedClassifier, Calibrator

_rng = np.random.default_rng(0)
X = _rng.normal(size=(200, 2))
Y = _rng.logistic(X[:, 0]) > 0
WEIGHTS, GROUPS = np.where(Y & (X[:, 1] > 0), 4, 1), np.arange(200) % 7
REPEATED = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
REPEATED.fit(X.repeat(WEIGHTS, axis=0), Y.repeat(WEIGHTS))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def requesting(name=True):
    steps = sklearn.clone(REPEATED)
    return make_pipeline(*(step.set_fit_request(sample_weight=name) for step in steps))


def assert_weighted(fitted):
    assert_allclose(fitted.predict_proba(X), REPEATED.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    "wrapped",
    [
        REPEATED,
        make_pipeline("passthrough", make_pipeline(REPEATED[0]), REPEATED[1]),
        GridSearchCV(REPEATED, {}, cv=2),
    ],
)
def test_without_routing_the_weights_reach_every_step(wrapped):
    assert_weighted(CalibratedClassifier(wrapped, cv=2).fit(X, Y, WEIGHTS).estimator_)


def test_a_classifier_that_takes_no_weights_is_named():
    with pytest.warns(pt.PolytameWarning, match="KNeighborsClassifier takes no weights"):
        CalibratedClassifier(make_pipeline(Normalizer(), KNeighborsClassifier())).fit(X, Y, WEIGHTS)


def test_routing_gives_the_folds_the_same_weights_and_groups():
    plain = CalibratedClassifier(REPEATED, cv=GroupKFold(3)).fit(X, Y, WEIGHTS, GROUPS)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = CalibratedClassifier(requesting(), cv=GroupKFold(3)).fit(X, Y, WEIGHTS, GROUPS)
    assert_weighted(routed.estimator_)
    assert_allclose(routed.predict_proba(X), plain.predict_proba(X))


def test_routing_follows_aliases_and_refuses_what_is_unsaid(routing):
    assert_weighted(CalibratedClassifier(requesting("cost")).fit(X, Y, cost=WEIGHTS).estimator_)
    with pytest.raises(UnsetMetadataPassedError):
        CalibratedClassifier(REPEATED).fit(X, Y, WEIGHTS)
    frozen = CalibratedClassifier(FrozenEstimator(REPEATED))
    assert (
        frozen.fit(X, Y, WEIGHTS).predict_proba(X).tolist()
        != frozen.fit(X, Y).predict_proba(X).tolist()
    )


def test_an_outer_router_reaches_the_classifier_and_the_splitter(routing):
    model = CalibratedClassifier(requesting(), cv=GroupKFold(2)).set_fit_request(sample_weight=True)
    model.set_score_request(sample_weight=True)
    params, everything = {"sample_weight": WEIGHTS, "groups": GROUPS}, [(np.arange(200),) * 2]
    found = cross_validate(model, X, Y, cv=everything, params=params, return_estimator=True)
    assert_weighted(found["estimator"][0].estimator_)


@pytest.mark.parametrize(("model", "x"), [(Calibrator(), X[:, 0]), (AdditiveClassifier(), X)])
def test_our_other_estimators_take_routed_weights(routing, model, x):
    piped = make_pipeline(sklearn.clone(model).set_fit_request(sample_weight=True))
    piped.fit(x, Y, sample_weight=WEIGHTS)
    assert_allclose(piped.predict(x), model.fit(x, Y, WEIGHTS).predict(x))
