"""Classifiers' scores to calibrate: simulated, with known probabilities, and real."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from problems.problem import Problem
from problems.real_tables import TABLES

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
DISTORTIONS = {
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
UNSEEN_DISTORTIONS = {
    "mildly shifted": lambda z: (expit(1.7 * z), expit(1.6 * z + 0.3)),
    "common and sure": lambda z: (expit(5 * z + 2), expit(2.5 * z + 2)),
    "square root": lambda z: (ndtr(z), np.sqrt(ndtr(z))),
    "complementary log-log": lambda z: (expit(z), -np.expm1(-np.exp(1.2 * z - 0.5))),
    "votes": lambda z: (np.round(20 * ndtr(z)) / 20, expit(5 * np.round(20 * ndtr(z)) / 20 - 3)),
    "heavy-tailed margin": lambda z: (np.sinh(2 * z), expit(1.8 * z)),
    "straight margin": lambda z: (10 * z - 4, expit(1.3 * z - 1)),
    "stepped margin": lambda z: (z, 0.15 + 0.6 * expit(10 * z - 3)),
}


def simulated_suite(
    distortions=DISTORTIONS, seed: int = 0, draws: int = 8, sizes=(300, 3000, 30_000)
) -> list[Problem]:
    """Each distortion at each number of rows."""
    rng, problems = np.random.default_rng(seed), []
    for name, rows, _ in itertools.product(distortions, sizes, range(draws)):
        scores, chances = distortions[name](rng.normal(size=rows))
        new, truth = distortions[name](rng.normal(size=20_000))
        y = rng.random(rows) < chances
        problems.append(Problem(f"{name}/{rows} rows", scores, y, new, truth, "binomial"))
    return problems


def real_suite(classifiers=tuple(CLASSIFIERS)) -> list[Problem]:
    """Scores on rows that the classifier has not seen: each third is judged on the other two."""
    problems = []
    for table, target in TARGETS.items():
        frame = pd.read_csv(TABLES / f"{table}.csv").dropna().sample(frac=1, random_state=0)
        y = frame.pop(target)
        y = (y.str.contains(">") if table == "adult_train" else y > y.median()).to_numpy(bool)
        X = scale(pd.get_dummies(frame).to_numpy(float))
        new, labels = X[1500:12_000], y[1500:12_000]
        for name in classifiers:
            model = CLASSIFIERS[name].fit(X[:1500], y[:1500])
            margins = not hasattr(model, "predict_proba")
            scores = model.decision_function(new) if margins else model.predict_proba(new)[:, 1]
            for third in range(3):
                given = np.arange(len(labels)) % 3 == third
                parts = scores[given], labels[given], scores[~given], 1.0 * labels[~given]
                problems.append(Problem(f"{name}/{table}", *parts, "binomial"))
    return problems
