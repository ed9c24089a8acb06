"""The headline errors and coverage of automatic surfaces."""

import pytest
from surface_suites import scores


@pytest.mark.parametrize("half", ["tuning", "unseen"])
def test_automatic_surfaces_err_less_than_mgcv_and_their_bands_cover(half):
    found = scores(half)
    assert found["ample te"]["all"] <= 0.45
    assert found["ample te"][["grid", "scattered"]].max() <= 0.6
    assert 0.93 <= found["coverage"]["all"] <= 0.97
