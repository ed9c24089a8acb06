"""The bands of quantile curves hold the truth as often as they claim."""

import numpy as np
import pytest
from problems import random_curves
from problems.quantile_curves import coverage

import polytame as pt


@pytest.mark.parametrize(
    ("degree", "curves"), [(1, [random_curves.line]), (None, random_curves.SMOOTH_KINDS)]
)
def test_coverage(degree, curves):
    def fit(x, y, q):
        return pt.fit(x, y, degree, loss=pt.Quantile(q))

    kinds = ("normal", "heavy", "widening", "skewed and widening")
    assert 0.93 <= np.mean([coverage(fit, kind, 200, 28, curves) for kind in kinds]) <= 0.97
