import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, xlogy
from sklearn.datasets import load_iris, make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import polytame as pt
from polytame.sklearn import BasisFeatures, CalibratedClassifier, Calibrator


def excess_loss(truth, answer):
    return np.mean(xlogy(truth, truth / answer) + xlogy(1 - truth, (1 - truth) / (1 - answer)))


def assert_proper(calibrator, scores):
    chances = calibrator.predict(np.sort(scores))
    assert 0 < chances[0] < chances[-1] < 1
    assert (np.diff(chances) > 0).all()


@pytest.mark.parametrize(
    "problem",
    [
        lambda z: (expit(4 * z), expit(1.5 * z)),
        lambda z: (expit(3 * z), 0.1 + 0.8 * expit(3 * z)),
        lambda z: (np.exp(z) - 1, expit(2 * z)),
    ],
)
def test_it_is_far_nearer_the_truth_than_isotonic_regression(problem, rng):
    (scores, chances), (new, truth) = problem(rng.normal(size=5000)), problem(rng.normal(size=5000))
    y = rng.random(5000) < chances
    calibrator = Calibrator().fit(scores, y)
    peer = IsotonicRegression(out_of_bounds="clip").fit(scores, y).predict(new).clip(1e-6, 1 - 1e-6)
    assert excess_loss(truth, calibrator.predict(new)) < 0.3 * excess_loss(truth, peer)
    assert_proper(calibrator, new)


def test_calibrated_scores_stay_as_they_are_in_the_tails_too(rng):
    scores = expit(2.5 * rng.normal(size=20_000))
    calibrator = Calibrator().fit(scores, rng.random(20_000) < scores)
    new = np.array([1e-6, 1e-3, 0.1, 0.5, 0.9])
    assert_allclose(calibrator.predict(new), new, rtol=0.15)
    assert_proper(calibrator, [0, 1e-300, 1e-30, 0.5, 1 - 1e-15, 1])


@pytest.mark.parametrize(
    "y", [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0], [0] * 6, [1] * 6, list("aabbab")], ids=str
)
def test_order_is_kept_whatever_the_labels(y):
    calibrator = Calibrator().fit([1, 2, 3, 3, 4, 5], y)
    assert_proper(calibrator, [-1e9, -50, *np.linspace(0, 6, 500), 50, 1e9])


def test_constant_scores_give_the_share_of_positives():
    calibrator = Calibrator().fit(np.full(400, 7.0), np.arange(400) < 100)
    assert calibrator.predict(7.0) == pytest.approx(0.25, abs=0.01)


def test_the_units_of_margins_do_not_matter():
    y, scores = [0, 0, 1, 0, 1, 0, 1, 1], np.arange(8.0)
    small, large = (Calibrator().fit(scores * s, y).predict(scores * s) for s in (1e-9, 1e9))
    assert_allclose(small, large, rtol=1e-8)
    assert (np.diff(small) > 0).all()


def test_the_map_is_proved_to_rise_even_where_the_labels_fall(rng):
    scores = rng.normal(size=500)
    calibrator = Calibrator().fit(scores, rng.random(500) < 0.5 + 0.4 * np.sin(3 * scores))
    assert calibrator.certify()
    assert (np.diff(calibrator.predict(np.linspace(-9, 9, 10_000))) > 0).all()


def test_weights_count_rows(rng):
    scores, counts = rng.normal(size=300), rng.integers(0, 4, 300)
    y = rng.random(300) < expit(2 * scores)
    repeated = Calibrator().fit(np.repeat(scores, counts), np.repeat(y, counts))
    assert_allclose(Calibrator().fit(scores, y, counts).predict(scores), repeated.predict(scores))


def test_random_problems_settle():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        z = rng.standard_t(rng.choice([1, 3, 30]), int(10 ** rng.uniform(0.5, 4)))
        y = rng.random(z.size) < expit(rng.normal(0, 5) * z + rng.normal(0, 3))
        scores = [z, expit(z), expit(20 * z), expit(z).round(1)][seed % 4]
        chances = Calibrator().fit(scores, y).predict(np.sort(scores))
        assert 0 < chances[0] <= chances[-1] < 1, seed
        assert (np.diff(chances) >= 0).all(), seed


def test_saving_pickling_and_plotting(tmp_path, rng):
    scores = rng.random(500)
    y = np.where(rng.random(500) < scores**2, "yes", "no")
    calibrator = Calibrator().fit(scores, y)
    calibrator.save(tmp_path / "model.json")
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(calibrator))):
        assert copy.predict(scores).tobytes() == calibrator.predict(scores).tobytes()
        assert copy.score(scores, y) == calibrator.score(scores, y)
    grid, drawn = calibrator.plot(scores, y, path=tmp_path / "plot.png").axes[0].lines[0].get_data()
    assert_allclose(drawn, calibrator.predict(grid))


@pytest.mark.parametrize(
    ("scores", "y", "message"),
    [
        ([0.1, np.nan], [0, 1], "finite"),
        ([1, 2, 3], [0, 1, 2], "two classes"),
        ([1, 2], [0, np.nan], "missing labels"),
        ([1, 2], [0], "one label for each"),
        (np.ones((2, 2)), [0, 1], "one column"),
    ],
)
def test_refusals(scores, y, message):
    with pytest.raises(pt.InputError, match=message):
        Calibrator().fit(scores, y)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("frozen", [False, True])
def test_a_wrapped_classifier_gains(classes, frozen):
    X, y = make_classification(
        4000, n_informative=5, n_redundant=12, n_classes=classes, random_state=0
    )
    raw = GaussianNB().fit(X[:1000], y[:1000])
    model = CalibratedClassifier(FrozenEstimator(raw) if frozen else GaussianNB())
    chances = model.fit(X[1000:2000], y[1000:2000]).predict_proba(X[2000:])
    assert_allclose(chances.sum(axis=1), 1)
    assert log_loss(y[2000:], chances) < 0.9 * log_loss(y[2000:], raw.predict_proba(X[2000:]))


def test_a_search_over_a_pipeline_in_two_processes():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(BasisFeatures(), CalibratedClassifier(LinearSVC(), cv=3))
    search = GridSearchCV(pipeline, {"basisfeatures__degree": [1, 2]}, cv=2, n_jobs=2).fit(X, y)
    assert search.best_score_ > 0.85


# scikit-learn runs only its cloning check on an estimator of one column, as it does for isotonic.
@pytest.mark.filterwarnings("ignore:Can't test estimator Calibrator")
@parametrize_with_checks(
    [CalibratedClassifier(LogisticRegression(), cv=2), Calibrator(), BasisFeatures()]
)
def test_the_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weighted", [False, True])
def test_repeating_the_folds_adds_no_evidence(weighted, rng):
    X, y = make_classification(300, random_state=0)
    weights, rows = rng.uniform(0.5, 2, 300) if weighted else None, np.arange(300)
    folds = [(rows[rows % 3 != fold], rows[fold::3]) for fold in range(3)]
    once, often = (
        CalibratedClassifier(LinearSVC(), cv).fit(X, y, weights).predict_proba(X)
        for cv in (folds, folds * 10)
    )
    assert_allclose(often, once, atol=1e-6)


def test_margins_near_the_largest_float_keep_their_meaning(rng):
    scores = rng.normal(size=500)
    y = rng.random(500) < expit(2 * scores)
    plain, huge = (Calibrator().fit(scores * unit, y).predict(scores * unit) for unit in (1, 1e305))
    assert_allclose(huge, plain, atol=1e-6)


def test_survey_weights_are_relative_but_a_table_of_counts_is_not(rng):
    scores = rng.random(2000)
    y = rng.random(2000) < scores
    surveyed = Calibrator().fit(scores, y, np.full(2000, 1000))
    assert_allclose(surveyed.predict(scores), Calibrator().fit(scores, y).predict(scores))
    counted = Calibrator().fit([1, 1, 2, 2, 3, 3], [0, 1] * 3, [9000, 1000, 8500, 1500, 1000, 9000])
    assert_allclose(counted.predict([1, 2, 3]), [0.1, 0.15, 0.9], atol=0.005)


def test_survey_weights_are_relative_where_scores_tie(rng):
    scores = rng.random(1000).round(2)
    y = rng.random(1000) < scores
    surveyed = Calibrator().fit(scores, y, np.full(1000, 700))
    assert_allclose(surveyed.predict(scores), Calibrator().fit(scores, y).predict(scores))
