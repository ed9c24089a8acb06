"""The calibrator against isotonic regression and Platt scaling, and the speed of BasisFeatures."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, xlogy
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import SplineTransformer, scale
from sklearn.svm import LinearSVC
from timing import compare, heading

from polytame.sklearn import BasisFeatures, Calibrator

TABLES = Path(__file__).parents[2] / "shared" / "data" / "tabular"
TARGETS = {
    "abalone": "rings",
    "adult_train": "income",
    "california_housing": "median_house_value",
    "power_plant": "PE",
    "wine_quality_white": "quality",
}
CLASSIFIERS = {
    "naive Bayes": GaussianNB(),
    "logistic": LogisticRegression(),
    "linear SVM": LinearSVC(),
    "neighbours": KNeighborsClassifier(15),
    "forest": RandomForestClassifier(50, random_state=0),
    "boosting": HistGradientBoostingClassifier(max_iter=60, learning_rate=0.3, random_state=0),
}
# Each turns standard normal numbers into scores and their true probabilities.
PROBLEMS = {
    "calibrated": lambda z: (expit(2 * z), expit(2 * z)),
    "overconfident": lambda z: (expit(4 * z), expit(1.5 * z)),
    "rare and shifted": lambda z: (expit(1.5 * z), expit(1.5 * z - 3.5)),
    "squared": lambda z: (ndtr(z), ndtr(z) ** 2),
    "noisy labels": lambda z: (expit(3 * z), 0.1 + 0.8 * expit(3 * z)),
    "timid": lambda z: (ndtr(z), expit(12 * (ndtr(z) - 0.5))),
    "two rises": lambda z: (ndtr(z), 0.02 + 0.48 * (expit(6 * z + 5) + expit(6 * z - 5))),
    "cubed logit": lambda z: (expit(z + z**3 / 2), expit(2 * z)),
    "probit margin": lambda z: (3 * z + 1, ndtr(1.5 * z)),
    "skewed margin": lambda z: (np.exp(z) - 1, expit(2 * z)),
    "hinged margin": lambda z: (z, expit(3 * np.maximum(z, 0) - 2)),
    "capped margin": lambda z: (z, 0.7 * expit(3 * z)),
}
CLIP = 1e-6  # spares the peers an infinite loss where they answer 0 or 1


def isotonic(scores, y, new):
    return IsotonicRegression(out_of_bounds="clip").fit(scores, y).predict(new)


def platt(scores, y, new):
    if scores.min() >= 0 and scores.max() <= 1:
        scores, new = (logit(np.clip(each, CLIP, 1 - CLIP)) for each in (scores, new))
    return LogisticRegression(C=1e6).fit(scores[:, None], y).predict_proba(new[:, None])[:, 1]


def losses(scores, y, new, truth):
    """Our log-loss, isotonic regression's and Platt's."""
    peers = [np.clip(peer(scores, y, new), CLIP, 1 - CLIP) for peer in (isotonic, platt)]
    answers = [Calibrator().fit(scores, y).predict(new), *peers]
    return np.array([log_loss(truth, answer) for answer in answers])


def log_loss(truth, answer):
    return -np.mean(xlogy(truth, answer) + xlogy(1 - truth, 1 - answer))


def excess(problem, rows, rng):
    scores, chances = problem(rng.normal(size=rows))
    new, truth = problem(rng.normal(size=20_000))
    return losses(scores, rng.random(rows) < chances, new, truth) - log_loss(truth, truth)


def simulated(draws=8):
    print("\n| excess log-loss, 300 to 30,000 rows | of isotonic's | of Platt's |\n|---|---|---|")
    rng, ratios = np.random.default_rng(0), []
    for name, problem in PROBLEMS.items():
        cells = np.array(
            [
                np.mean([excess(problem, rows, rng) for _ in range(draws)], axis=0)
                for rows in (300, 3000, 30_000)
            ]
        )
        ratios.append(geometric_mean(cells[:, :1] / cells[:, 1:]))
        print("| {} | {:.3f} | {:.3f} |".format(name, *ratios[-1]), flush=True)
    overall = geometric_mean(ratios)
    print("| geometric mean (targets 0.07 and 0.2) | {:.3f} | {:.3f} |".format(*overall))
    # On scores that need no calibration our loss is almost nil, which dominates that mean.
    print("| the same without the first | {:.3f} | {:.3f} |".format(*geometric_mean(ratios[1:])))


def real_scores():
    """Each classifier's scores on rows that it has not seen, with their labels."""
    for (table, target), name in itertools.product(TARGETS.items(), CLASSIFIERS):
        frame = pd.read_csv(TABLES / f"{table}.csv").dropna().sample(frac=1, random_state=0)
        y = frame.pop(target)
        y = (y.str.contains(">") if table == "adult_train" else y > y.median()).to_numpy(bool)
        X = scale(pd.get_dummies(frame).to_numpy(float))
        model = CLASSIFIERS[name].fit(X[:1500], y[:1500])
        X, y = X[1500:12_000], y[1500:12_000]
        margins = not hasattr(model, "predict_proba")
        yield name, model.decision_function(X) if margins else model.predict_proba(X)[:, 1], y


def real():
    print("\n| log-loss on real scores | of isotonic's | of Platt's | worst |\n|---|---|---|---|")
    ratios = {name: [] for name in CLASSIFIERS}
    for name, scores, y in real_scores():
        thirds = [np.arange(len(y)) % 3 == third for third in range(3)]
        ours, *peers = sum(losses(scores[at], y[at], scores[~at], 1.0 * y[~at]) for at in thirds)
        ratios[name].append(ours / np.array(peers))
    for name, each in (ratios | {"all": np.vstack(list(ratios.values()))}).items():
        print("| {} | {:.4f} | {:.4f} | {:.4f} |".format(name, *geometric_mean(each), np.max(each)))


def geometric_mean(ratios):
    return np.exp(np.log(ratios).mean(axis=0))


def speed():
    heading("scikit-learn fronts")
    rng = np.random.default_rng(0)
    for name in ("noisy labels", "skewed margin"):
        scores, chances = PROBLEMS[name](rng.normal(size=10**6))
        y = (rng.random(10**6) < chances).astype(int)
        peer = {"IsotonicRegression": partial(IsotonicRegression().fit, scores, y)}
        compare(f"calibrate 10⁶ scores, {name}", partial(Calibrator().fit, scores, y), peer, 2)
    X = rng.normal(size=(100_000, 10))
    peer = {"SplineTransformer": partial(SplineTransformer(n_knots=6).fit_transform, X)}
    for basis in ("chebyshev", "bernstein"):
        ours = partial(BasisFeatures(8, basis).fit_transform, X)
        compare(f"10⁵ × 10 columns to 80 features, {basis}", ours, peer, 3)


def main():
    speed()
    simulated()
    if TABLES.is_dir():
        real()
