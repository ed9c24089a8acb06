"""Ridge-penalised generalised linear models, with the strength chosen by cross-validation."""

import numpy as np
from problems.problem import Problem
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def linear_model(problem: Problem):
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    folds = KFold(5, shuffle=True, random_state=0)
    if problem.family == "gaussian":
        model = RidgeCV(np.geomspace(1e-3, 1e4, 22))
    elif problem.family == "poisson":
        strengths = {"alpha": np.geomspace(1e-4, 10, 6)}
        model = GridSearchCV(PoissonRegressor(solver="newton-cholesky"), strengths, cv=folds)
    else:
        strengths = {"C": np.geomspace(1e-3, 100, 6)}
        classifier = LogisticRegression(solver="newton-cholesky")
        model = GridSearchCV(classifier, strengths, scoring="neg_log_loss", cv=folds)
    return make_pipeline(encoder, model)
