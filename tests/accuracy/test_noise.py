"""The headline errors under real kinds of noise. `test_coverage.py` guards the bands."""

from functools import partial

import pytest
from noise_suites import NOISY_CURVES, REAL_BANDS, by_kind, by_table

import polytame as pt


@pytest.mark.parametrize("half", ["tuning", "unseen"])
def test_the_error_is_under_half_that_of_mgcv_told_the_noise(half):
    kinds = by_kind(NOISY_CURVES.score(pt.fit, half))
    assert kinds["error / mgcv"]["main kinds"] <= 0.45
    assert kinds["error / mgcv"].max() <= 0.8
    assert kinds["error / release"]["even"] <= 1.05


@pytest.mark.usefixtures("shared")
def test_learning_the_noise_costs_nothing_on_real_tables_that_are_not_series():
    fit = partial(pt.fit, extrapolate="linear")  # as the release does, for rows beyond the others
    ratios = by_table(REAL_BANDS.score(fit, only="^(?!series/)"))["error / release"]
    assert ratios["all"] <= 1.01
    assert ratios.max() <= 1.1
