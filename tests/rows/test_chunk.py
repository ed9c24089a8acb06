import numpy as np
import pytest

from polytame.rows.chunk import spread


@pytest.mark.parametrize(("count", "size"), [(1, 1), (1, 9), (5, 9), (500, 999), (2000, 10**9)])
def test_a_sample_has_one_row_from_each_stretch(count, size):
    positions = spread(count, size)
    edges = np.arange(count + 1) * size // count
    assert ((edges[:-1] <= positions) & (positions < edges[1:])).all()


@pytest.mark.parametrize("period", [2, 5, 10, 50])
def test_a_sample_does_not_fall_in_step_with_a_repeated_design(period):
    shares = np.bincount(spread(2000, 100_000) % period, minlength=period) / 2000
    np.testing.assert_allclose(shares, 1 / period, rtol=0.1)
