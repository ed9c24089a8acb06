import math

import numpy as np
import pytest

from polytame.kernels.polynomials.halving import BITS, stays_nonnegative


@pytest.mark.parametrize("form", ["plain", "compiled"])
def test_no_quadratic_that_dips_is_proved_and_those_with_room_are(form, rng):
    """a(1-u)² + 2bu(1-u) + cu² with b < 0 is non-negative just where b² ≤ ac."""
    proves = getattr(stays_nonnegative, form)
    for _ in range(500):
        a, c = (int(each) for each in rng.integers(2 ** (BITS - 8), 2**BITS, 2))
        b = -math.isqrt(a * c) - 1
        assert not proves(np.array([a, b, c]))
        assert proves(np.array([a, b + 2**12, c]))
