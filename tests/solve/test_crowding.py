import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

U = np.linspace(0, 1, 50)
WAVE = np.sin(5 * U)
NOISE = 0.05 * np.random.default_rng(0).normal(size=50)


@pytest.mark.parametrize("far", [[1e3], [9999], [-1e8], [-999, 9999]])
def test_far_x_leave_the_fit_on_the_other_rows(far):
    with pytest.warns(pt.PolytameWarning, match="soars.*Drop"):
        fit = pt.fit(np.r_[U, far], np.r_[WAVE + NOISE, np.ones(len(far))])
    assert_allclose(fit(U), WAVE, atol=0.12)


def test_a_far_x_is_found_among_many_rows():
    x = np.random.default_rng(0).random(30_000)
    y = np.sin(5 * x) + 0.05 * np.random.default_rng(1).normal(size=x.size)
    with pytest.warns(pt.PolytameWarning, match="soars"):
        fit = pt.fit(np.r_[x, 9999], np.r_[y, 0])
    assert_allclose(fit(U), WAVE, atol=0.01)


@pytest.mark.parametrize("gap", [100, 1e6])
def test_two_distant_clusters_are_both_followed(gap):
    x, truth = np.r_[U, U + gap], np.r_[WAVE, -WAVE]
    with pytest.warns(pt.PolytameWarning, match="soars"):
        fit = pt.fit(x, truth + np.r_[NOISE, NOISE[::-1]])
    assert_allclose(fit(x), truth, atol=0.12)


@pytest.mark.parametrize("decades", [6, 9, 15])
def test_x_over_many_decades_gives_a_tame_curve_and_the_way_out(decades):
    x = 10 ** (decades * U)
    with pytest.warns(pt.PolytameWarning, match="misses.*log_x=True"):
        fit = pt.fit(x, WAVE + NOISE)
    assert np.abs(fit(np.linspace(1, x[-1], 999))).max() < 1.5
    assert_allclose(pt.fit(x, WAVE + NOISE, log_x=True)(x), WAVE, atol=0.12)


def test_a_shape_is_kept_beside_a_far_x():
    with pytest.warns(pt.PolytameWarning, match="misses"):
        fit = pt.fit(np.r_[U, 1e8], np.r_[U + NOISE, 2], shape="increasing")
    assert np.all(np.diff(fit(np.linspace(0, 1e8, 99))) >= 0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noise", [0, 1])
def test_a_far_x_on_the_trend_needs_no_warning(noise):
    x = np.r_[U, 1e4]
    fit = pt.fit(x, 2 * x + noise * np.r_[NOISE, 0])
    assert_allclose(fit(U), 2 * U, atol=0.1 * noise + 1e-9)
