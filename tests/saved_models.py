"""The models in `models/`, one of each kind and format, which every later release must open.

Run this file only to add a kind to today's format: it leaves the saved files as they are.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import polytame as pt
from polytame.models.additive.model import AdditiveModel
from polytame.models.approximation.fit import Approximation
from polytame.models.curve.many.groups import Groups
from polytame.models.surface.surface import Surface
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor, BasisFeatures, Calibrator
from polytame.sklearn.additive.base import AdditiveEstimator

FOLDER = Path(__file__).with_name("models")
X = np.linspace(1, 9, 12)
Y = np.sqrt(X) + 0.05 * np.cos(7 * X)
DAYS = np.datetime64("2024-01-01") + np.arange(12)
TABLE = pd.DataFrame({"x": np.where(X > 8, np.nan, X), "kind": list("abc") * 4, "day": DAYS})

MAKERS = {
    "plain": lambda: pt.fit(X, Y, "select", sigma=0.04),
    "newton": lambda: pt.fit(X**9, Y, 5, weights=X),
    "exact": lambda: pt.fit(range(1, 5), ["1.1", "4", "9.2", "16"], terms=[0, 2], exact=True),
    "dates": lambda: pt.fit(DAYS, Y, 6, penalty=pt.Difference(2), loss="huber"),
    "automatic": lambda: pt.fit(X, Y),
    "constrained": lambda: pt.fit(
        X, Y, 4, shape="increasing", bounds=(0, 3), constraints=[pt.Through(1, 1)], log_x=True
    ),
    "groups": lambda: Groups("kind", {"a": pt.fit(X, Y, 1), "b": pt.fit(X, -Y, 2)}),
    "regressor": lambda: AdditiveRegressor(
        degree=2, shape={"x": "increasing"}, interactions=[("x", "kind")]
    ).fit(TABLE, Y),
    "classifier": lambda: AdditiveClassifier(degree=1).fit(TABLE, list("uuuuvvvvwwww")),
    "calibrator": lambda: Calibrator().fit(X / 10, np.cos(7 * X) + X > 5),
    "features": lambda: BasisFeatures(2, "bernstein", interactions="all").fit(np.c_[X, Y]),
}

_rng = np.random.default_rng(0)
MANY_X = np.linspace(1, 9, 120)
NOISE = _rng.normal(size=120)
GRID = np.array([(a, b) for a in np.linspace(1, 9, 7) for b in np.linspace(0, 3, 6)])
GRADES = ["poor", "fair", "good"]
BOOK = pd.DataFrame(
    {
        "x": _rng.uniform(1, 9, 600).round(1),
        "grade": pd.Categorical(_rng.choice(GRADES, 600), GRADES, ordered=True),
        "years": _rng.uniform(0.2, 1, 600),
    }
)
SIGNAL = 0.3 * BOOK["x"] + 0.5 * BOOK["grade"].cat.codes + 0.3 * _rng.normal(size=600)
CLAIMS = _rng.poisson(BOOK["years"] * np.exp(SIGNAL - 1))
SHOPS = pd.DataFrame({"x": BOOK["x"], "shop": [f"s{k % 300}" for k in range(600)]})
NEW_ROWS = pd.DataFrame(
    {
        "x": [0.0, 2.5, np.nan, 12.0],
        "grade": ["good", "poor", "fair", "unheard of"],
        "years": [1.0, 0.5, 0.25, 1.0],
        "shop": ["s1", "s299", "s17", "new"],
    }
)

# Format 2 has the same kinds, and these. Its files are in `models/2/`.
MORE_MAKERS = {
    "pieces": lambda: pt.fit(MANY_X, (MANY_X > 4) + 0.1 * MANY_X + 0.02 * NOISE),
    "spline": lambda: pt.fit(MANY_X, np.sin(MANY_X) + 0.1 * NOISE, 3, pieces=[3, 6]),
    "learned": lambda: pt.fit(MANY_X, MANY_X + 0.01 * MANY_X**2 * NOISE + 20 * (NOISE > 1.9)),
    "checked": lambda: pt.fit(MANY_X, MANY_X + 0.01 * MANY_X**2 * NOISE, 1),
    "weight_rule": lambda: pt.fit(X, Y, 2, weights="1/x^2"),
    "counts": lambda: pt.fit(X, np.rint(20 * (Y - 1) / 2.1), noise=pt.Binomial(20)),
    "quantile": lambda: pt.fit(MANY_X, MANY_X + NOISE, loss=pt.Quantile(0.8)),
    "uncertain_x": lambda: pt.fit(X, Y, 2, sigma=0.05, sigma_x=0.1),
    "control": lambda: pt.fit(X - 1, Y, 3, log_x=True, shape="increasing"),
    "simplified": lambda: pt.fit(X, Y).simplified(),
    "approximation": lambda: pt.approximate(np.log, (1, 10), degree=6),
    "surface": lambda: pt.fit(GRID, np.sqrt(GRID).prod(axis=1), (3, 2)),
    "automatic_surface": lambda: pt.fit(GRID, GRID.prod(axis=1) + 0.1 * NOISE[:42]),
    "exposure": lambda: AdditiveRegressor(
        family="tweedie", exposure="years", shape={"grade": "increasing"}
    ).fit(BOOK, CLAIMS),
    "additive_quantile": lambda: AdditiveRegressor(loss=pt.Quantile(0.9)).fit(BOOK, SIGNAL),
    "levels": lambda: AdditiveRegressor().fit(SHOPS, SIGNAL + np.cos(np.arange(600) % 300)),
    "softmax": lambda: AdditiveClassifier(
        shape={"x": "increasing"}, interactions=0, class_weight="balanced"
    ).fit(BOOK[["x", "grade"]], np.digitize(SIGNAL, [1.5, 2.5])),
}
SAVED = [*MAKERS, *(f"2/{name}" for name in MAKERS | MORE_MAKERS)]


def answers(model):
    """Numbers that depend on every part of a model."""
    if isinstance(model, Groups):
        parts = [answers(fit) for fit in model.values()]
    elif isinstance(model, Surface):
        parts = [model(GRID + 0.5), *model.band(GRID + 0.5), model.coefficients()]
    elif isinstance(model, Approximation):
        parts = [model(X), model.coefficients()]
    elif isinstance(model, pt.Fit) and len(model.pieces) > 1:
        parts = [model(X + 1), *model.band(X + 1)]
    elif isinstance(model, AdditiveEstimator) and "day" not in model.feature_names_in_:
        rows = NEW_ROWS[model.feature_names_in_]
        parts = [
            model.model_.predict(rows),
            model.contributions(rows),
            model.effect("x").standard_errors,
        ]
        if not model.model_.family.quantile:
            parts += model.predict_interval(rows)
    elif isinstance(model, pt.Fit):
        x = DAYS + 3 if model.axis.is_time else X + 1
        x = np.append([0, 0.3], x) if model.axis.least_dose else x
        report = model.summary()
        parts = [model(x), *model.band(x), model.trusted_digits(), [report.effective_degrees]]
    elif isinstance(model, AdditiveRegressor):
        parts = [model.contributions(TABLE), *model.predict_interval(TABLE)]
    elif isinstance(model, AdditiveClassifier):
        parts = [model.predict_proba(TABLE)]
    elif isinstance(model, Calibrator):
        parts = [model.predict(X / 9)]
    elif isinstance(model, AdditiveModel):
        parts = [model.predict(TABLE)]
    else:
        parts = [model.transform(np.c_[Y, X])]
    return np.concatenate([np.ravel(part) for part in parts])


if __name__ == "__main__":
    for name, make in (MAKERS | MORE_MAKERS).items():
        if not (path := FOLDER / "2" / f"{name}.json").exists():
            (model := make()).save(path)
            path.with_suffix(".expected").write_text(json.dumps(answers(model).tolist()) + "\n")
