import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from polytame.arrays import frozen
from polytame.kernels.tables.lookup import cells_of, clip_reaches, grouped, interpolated


@pytest.mark.parametrize("count", [0, 1, 20000])
def test_both_forms_of_each_look_up_agree(rng, count):
    knots, heights = frozen(np.sort(rng.standard_cauchy(300))), frozen(rng.normal(size=300))
    x = frozen(np.r_[rng.standard_cauchy(count), knots[:count], -np.inf, np.inf])
    cells = cells_of.compiled(knots, x, (-1.0, 1.0))
    assert_array_equal(cells, cells_of.plain(knots, x, (-1.0, 1.0)))
    assert cells_of.compiled(knots, frozen([np.nan]), (-1.0, 1.0)) == 0

    for own in (cells, np.sort(cells)):
        for ours, plain in zip(grouped.compiled(own, 302), grouped.plain(own, 302), strict=True):
            assert_array_equal(ours, plain)

    values = interpolated.compiled(knots, heights, x, cells)
    assert_allclose(values, np.interp(x, knots, heights), atol=1e-12)
    with np.errstate(all="ignore"):
        assert_array_equal(values, interpolated.plain(knots, heights, x, cells))

    ranges, reaches = frozen(np.sort(rng.normal(size=(301, 4)))), rng.random((2, x.size))
    plain = reaches.copy()
    clip_reaches.plain(ranges, cells, values, plain)
    clip_reaches.compiled(ranges, cells, frozen(values), reaches)
    assert_array_equal(reaches, plain)
