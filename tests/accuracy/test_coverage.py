"""95% bands and intervals hold the truth as often as is published, and are no wider for it."""

import pytest
from coverage_rates import INVERSE_CASES, band_coverage, inverse_coverage
from suites import SUITES

import polytame as pt

INCREASING, ROUGHNESS = {"shape": "increasing"}, {"penalty": pt.Roughness(2)}

# As measured: the shares of points, curves and continuous curves held; the widening; the width.
BANDS = [
    ("standard_curves", "tuning", {}, (0.959, 0.998, 0.998, 2.70, 2.06)),
    ("other_curves", "tuning", {}, (0.953, 0.926, 0.991, 2.79, 1.90)),
    ("rising_curves", "tuning", INCREASING, (0.962, 0.946, 0.990, 2.52, 2.17)),
    ("standard_curves", "tuning", ROUGHNESS, (0.956, 0.965, 0.965, 3.25, 2.06)),
    ("random_curves", "unseen", {}, (0.942, 0.904, 0.948, 2.74, 1.88)),
    ("random_rising_curves", "unseen", INCREASING, (0.957, 0.906, 0.988, 2.54, 2.13)),
]


@pytest.mark.parametrize(("name", "half", "options", "measured"), BANDS)
def test_bands_hold_the_truth(name, half, options, measured):
    pointwise, whole, continuous, widening, width = measured
    found = band_coverage(SUITES[name].halves[half](), **options)
    assert found["pointwise"] >= pointwise - 0.005
    assert found["whole curve"] >= whole - 0.015
    assert found["without the jump"] >= continuous - 0.015
    assert found["widening"] <= 1.05 * widening
    assert found["width"] <= 1.05 * width


@pytest.mark.parametrize("seed", [0, 2], ids=["tuning", "unseen"])
@pytest.mark.parametrize("case", INVERSE_CASES)
def test_inverse_intervals_hold_the_truth(case, seed):
    # With 150 fits, chance moves the first two shares by about 0.004 and the third by 0.01.
    one_reading, mean_of_four, true_level = inverse_coverage(case, fits=150, seed=seed)
    assert 0.94 <= one_reading <= 0.97
    assert 0.94 <= mean_of_four <= 0.97
    assert 0.925 <= true_level <= 0.985
