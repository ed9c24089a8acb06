"""The bands of quantile curves hold the truth as often as they claim."""

import numpy as np
import pytest
from problems import random_curves
from problems.quantile_bands import HALVES, held
from problems.quantile_curves import coverage

import polytame as pt


def _fit(x, y, q, **options):
    return pt.fit(x, y, loss=pt.Quantile(q), **options)


@pytest.mark.parametrize(
    ("degree", "curves"), [(1, [random_curves.line]), (None, random_curves.SMOOTH_KINDS)]
)
def test_coverage(degree, curves):
    def fit(x, y, q):
        return pt.fit(x, y, degree, loss=pt.Quantile(q))

    kinds = ("normal", "heavy", "widening", "skewed and widening")
    assert 0.93 <= np.mean([coverage(fit, kind, 200, 28, curves) for kind in kinds]) <= 0.97


@pytest.mark.parametrize(("half", "name"), [("tuning", "line"), ("unseen", "automatic")])
def test_coverage_where_readings_tie_or_the_skew_changes(half, name):
    shares = [held(_fit, half, kind, name, 400, 21).mean() for kind in HALVES[half]]
    assert 0.93 <= np.mean(shares) <= 0.97 and min(shares) > 0.88
