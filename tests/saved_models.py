"""The models in `models/`, one of each kind, which every later release must open.

Run this file only to add a kind: it leaves the saved files as they are.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import polytame as pt
from polytame.models.additive.model import AdditiveModel
from polytame.models.curve.many.groups import Groups
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor, BasisFeatures, Calibrator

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


def answers(model):
    """Numbers that depend on every part of a model."""
    if isinstance(model, Groups):
        parts = [answers(fit) for fit in model.values()]
    elif isinstance(model, pt.Fit):
        x = DAYS + 3 if model.axis.is_time else X + 1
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
    for name, make in MAKERS.items():
        if not (path := FOLDER / f"{name}.json").exists():
            (model := make()).save(path)
            path.with_suffix(".expected").write_text(json.dumps(answers(model).tolist()) + "\n")
