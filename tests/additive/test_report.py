import json

import numpy as np
import pytest

from polytame.models.additive.fitting import fit_additive
from polytame.sklearn import AdditiveClassifier


def test_the_facts_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(50, 2)), np.r_[0, 0, np.full(48, 2)]
    y = X @ [1, 5] + rng.normal(size=50)
    report = fit_additive(X, y, degree=1, penalty=None, weights=weights).summary()
    slopes, squares, *_ = np.linalg.lstsq(np.c_[X, np.ones(50)][2:], y[2:])
    facts = json.loads(json.dumps(report.as_dict(), allow_nan=False))
    assert (facts["rows_used"], facts["total_weight"], facts["family"]) == (48, 96, "gaussian")
    assert facts["residual_sd"] == pytest.approx(np.sqrt(2 * squares[0] / 93))
    assert facts["terms"] == [
        {
            "term": f"x{k}",
            "importance": pytest.approx(slopes[k] * X[2:, k].std()),
            "degrees_of_freedom": pytest.approx(1),
        }
        for k in (1, 0)
    ]
    assert "48 (counting as 96)" in str(report)


def test_names_and_classes_stay_text():
    import pandas as pd

    X = pd.DataFrame({"<script>\x1b[2J": np.arange(20.0)})
    model = AdditiveClassifier(shape={0: "increasing"}).fit(X, np.repeat(["<b>", "a\nb"], 10))
    text, page = str(model.summary()), model.summary()._repr_html_()
    assert "\x1b" not in text and "a\nb" not in text and "(proved)" in text
    assert "<script>" not in page and "<b>" not in page and "&lt;script&gt;" in page
