"""With uncertain x or correlated errors, 95% intervals hold the truth 93% to 97% of the time."""

import pytest
from distance_coverage import TUNING, rates


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("line, 6 rows", 600),
        ("line, y's noise unknown", 600),
        ("covariances of x and y", 400),
        ("automatic, covariances", 100),
    ],
)
def test_intervals_hold_the_truth(name, trials):
    assert all(0.93 <= rate <= 0.97 for rate in rates(TUNING[name], trials).values())
