"""The headline errors and coverage of curves for counts."""

import pytest
from count_coverage import plain_coverage
from count_suites import scores


@pytest.mark.parametrize("half", ["tuning", "unseen"])
def test_automatic_curves_err_less_than_mgcv_and_their_bands_cover(half):
    found = scores(half)
    assert found["error / mgcv"]["all"] <= 0.82
    assert found["error / mgcv"].max() < 1
    assert 0.93 <= found["coverage"]["all"] <= 0.97


def test_the_intervals_of_a_line_cover():
    rates = plain_coverage(150, seed=3)
    assert 0.935 <= rates.mean(axis=None) <= 0.965
    assert rates.min(axis=None) >= 0.91  # three standard errors of so few draws
