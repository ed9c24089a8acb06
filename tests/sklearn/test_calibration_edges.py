"""Order, tails, labels and wrapped classifiers on awkward input."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import polytame as pt
from polytame.sklearn import CalibratedClassifier, Calibrator

FAR = np.geomspace(10, 1e200, 200)
MARGINS = np.r_[-FAR[::-1], np.linspace(-9, 9, 20_001), FAR]
NEAR = np.geomspace(1e-12, 1e-3, 50)
CHANCES = np.r_[0, 1e-300, 1e-30, NEAR, np.linspace(0.01, 0.99, 9999), 1 - NEAR[::-1], 1]
LABELS = {
    "rising": lambda z, u: u < expit(2 * z),
    "falling": lambda z, u: u < expit(-3 * z),
    "valley": lambda z, u: u < expit(2 * z**2 - 2),
    "noise": lambda z, u: u < 0.3,
    "separated": lambda z, u: z > 0,
    "one stray": lambda z, u: (z > 0) | (z == z.min()),
    "none": lambda z, u: u < 0,
    "all": lambda z, u: u >= 0,
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("rows", [8, 5000])
@pytest.mark.parametrize("form", ["margin", "probability", "votes"])
def test_order_is_kept_everywhere(labels, rows, form, rng):
    z = rng.normal(size=rows)
    scores = {"margin": z, "probability": expit(3 * z), "votes": expit(3 * z).round(1)}[form]
    calibrator = Calibrator().fit(scores, LABELS[labels](z, rng.random(rows)))
    chances = calibrator.predict(MARGINS if form == "margin" else CHANCES)
    assert (np.diff(np.r_[0, chances, 1]) > 0).all()


def test_neighbouring_floats_are_never_swapped(rng):
    z = rng.normal(size=3000)
    calibrator = Calibrator().fit(z, rng.random(3000) < 0.1 + 0.8 * expit(5 * z))
    starts = np.linspace(-4, 4, 200)[:, None]
    runs = starts + np.abs(np.spacing(starts)) * np.arange(300)
    assert (np.diff(calibrator.predict(runs.ravel())) >= 0).all()


def test_a_known_distortion_is_undone(rng):
    z, grid = rng.normal(size=200_000), np.linspace(-2, 2, 50)
    calibrator = Calibrator().fit(z, rng.random(z.size) < 0.1 + 0.7 * expit(4 * z))
    assert calibrator.predict(grid) == pytest.approx(0.1 + 0.7 * expit(4 * grid), abs=0.012)


def test_falling_labels_give_the_base_rate(rng):
    z = rng.normal(size=5000)
    y = rng.random(5000) < expit(-2 * z - 1)
    assert Calibrator().fit(z, y).predict(z) == pytest.approx(y.mean(), abs=0.03)


def test_separation_with_a_tie():
    chances = Calibrator().fit([1, 2, 3, 3, 4, 5], [0, 0, 0, 1, 1, 1]).predict([1, 3, 5])
    assert 0.001 < chances[0] < 0.2
    assert chances[1:] == pytest.approx([0.5, 1 - chances[0]], abs=0.01)


def test_labels_files_and_pickles(rng, tmp_path):
    scores = rng.random(300).round(1)
    y = rng.random(300) < scores
    expected = Calibrator().fit(scores, y).predict(CHANCES)
    calibrator = Calibrator(pos_label="bad").fit(scores, pd.Series(np.where(y, "bad", "good")))
    calibrator.save(tmp_path / "model.json")
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(calibrator))):
        assert copy.get_params() == calibrator.get_params()
        assert np.array_equal(copy.predict(CHANCES), expected)


def test_loading_a_curve_leaves_scikit_learn_alone(tmp_path):
    pt.fit([0, 1, 2], [1, 3, 5], degree=1).save(tmp_path / "line.json")
    code = "import sys, polytame; polytame.load('line.json'); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_plot_shows_the_share_at_each_tied_score(tmp_path):
    scores, y = np.repeat([0.2, 0.7], 50), np.r_[np.arange(50) < 5, np.arange(50) < 45]
    figure = Calibrator().fit(scores, y).plot(scores, y, path=tmp_path / "plot.png")
    assert figure.axes[0].lines[1].get_xydata() == pytest.approx(np.array([[0.2, 0.1], [0.7, 0.9]]))


def test_many_classes_from_margins():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map({0: "c", 1: "a", 2: "b"})
    model = CalibratedClassifier(SVC()).fit(X, y)
    assert model.score(X, y) > 0.93
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="order"):
        model.predict(X.iloc[:, ::-1])
    with pytest.raises(pt.InputError, match="ovr"):
        CalibratedClassifier(SVC(decision_function_shape="ovo")).fit(X, y)
