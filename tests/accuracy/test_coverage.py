"""95% bands and intervals hold the truth as often as is published, and are no wider for it."""

import pytest
from coverage_rates import INVERSE_CASES, band_coverage, inverse_coverage
from noise_suites import NOISY_CURVES, REAL_BANDS, by_kind, by_table
from suites import SUITES

import polytame as pt

INCREASING, ROUGHNESS = {"shape": "increasing"}, {"penalty": pt.Roughness(2)}

# As measured: the shares of points and of curves held; the widening; the width.
BANDS = [
    ("standard_curves", {}, (0.959, 0.963, 1.70, 2.06)),
    ("other_curves", {}, (0.953, 0.856, 1.73, 1.91)),
    ("rising_curves", INCREASING, (0.961, 0.872, 1.61, 2.10)),
    ("standard_curves", ROUGHNESS, (0.956, 0.906, 1.87, 2.07)),
    ("random_curves", {}, (0.951, 0.836, 1.72, 1.91)),
    ("random_rising_curves", INCREASING, (0.957, 0.844, 1.62, 1.94)),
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
    assert coverage.between(0.92, 0.985).all(), coverage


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
