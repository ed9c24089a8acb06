"""95% bands and intervals hold the truth as often as is published, and are no wider for it."""

import pytest
from coverage_rates import INVERSE_CASES, band_coverage, inverse_coverage
from noise_suites import NOISY_CURVES, REAL_BANDS, by_kind, by_table
from suites import SUITES

import polytame as pt

INCREASING, ROUGHNESS = {"shape": "increasing"}, {"penalty": pt.Roughness(2)}

# As measured: the shares of points and of curves held; the widening; the width.
BANDS = [
    ("standard_curves", {}, (0.955, 0.963, 1.76, 2.02)),
    ("other_curves", {}, (0.947, 0.911, 1.79, 1.92)),
    ("rising_curves", INCREASING, (0.959, 0.936, 1.65, 2.11)),
    ("standard_curves", ROUGHNESS, (0.956, 0.910, 1.96, 2.07)),
    ("random_curves", {}, (0.944, 0.870, 1.78, 1.88)),
    ("random_rising_curves", INCREASING, (0.950, 0.896, 1.66, 1.93)),
]


@pytest.mark.parametrize(("name", "options", "measured"), BANDS)
def test_bands_hold_the_truth(name, options, measured):
    pointwise, whole, widening, width = measured
    found = band_coverage(SUITES[name].halves["tuning"](), **options)
    assert found["pointwise"] >= pointwise - 0.005
    assert found["whole curve"] >= whole - 0.015
    assert 0.93 <= found["smooth curves"] <= 0.985
    assert found["widening"] <= 1.05 * widening
    assert found["width"] <= 1.05 * width


def test_bands_hold_the_truth_under_each_kind_of_noise():
    # With 24 curves of a kind, chance moves its share by about 0.015.
    coverage = by_kind(NOISY_CURVES.score(pt.fit))["coverage"]
    assert coverage.between(0.92, 0.98).all(), coverage


@pytest.mark.usefixtures("shared")
def test_prediction_bands_match_the_best_peer_on_real_tables():
    ratios = by_table(REAL_BANDS.score(pt.fit))["pinball / best"]
    assert ratios["all"] <= 1.0
    assert ratios.max() <= 1.16


@pytest.mark.parametrize("seed", [0, 2], ids=["tuning", "unseen"])
@pytest.mark.parametrize("case", INVERSE_CASES)
def test_inverse_intervals_hold_the_truth(case, seed):
    # With 150 fits, chance moves the first two shares by about 0.004 and the third by 0.01.
    one_reading, mean_of_four, true_level = inverse_coverage(case, fits=150, seed=seed)
    assert 0.94 <= one_reading <= 0.97
    assert 0.94 <= mean_of_four <= 0.97
    assert 0.925 <= true_level <= 0.985
