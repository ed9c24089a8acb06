import math
import re
from decimal import Decimal

import numpy as np
import pytest

from polytame.io.reports.numbers import with_uncertainty


@pytest.mark.parametrize(
    ("value", "uncertainty", "text"),
    [
        (-0.17120379, 0.00287760, "-0.1712(29)"),
        (100.02147, 0.00035, "100.02147(35)"),
        (1234.4, 56.0, "1234(56)"),
        (1.23456, 0.0996, "1.23(10)"),
        (0.99996, 0.005, "1.0000(50)"),
        (-1e-9, 0.5, "0.00(50)"),
        (0.0, 3e-7, "0.0(30)e-07"),
        (-4.0865e-13, 1.8952e-13, "-4.1(19)e-13"),
        (3.0, 1500.0, "0.0(15)e+03"),
        (1.5e300, 2e298, "1.500(20)e+300"),
        (0.1, 0.0, "0.1"),
        (0.1, 1e-30, "0.1"),
        (0.1, math.nan, "0.1"),
        (math.inf, 1.0, "inf"),
    ],
)
def test_known_values(value, uncertainty, text):
    assert with_uncertainty(value, uncertainty) == text


def test_the_text_reads_back_as_the_value_and_its_uncertainty():
    rng = np.random.default_rng(0)
    for value, share in zip(rng.normal(size=300), 10 ** rng.uniform(-12, 2, 300), strict=True):
        value *= 10.0 ** rng.integers(-20, 20)
        text = with_uncertainty(value, abs(value) * share)
        mantissa, brackets, power = re.fullmatch(r"(.*)\((\d\d)\)(e.*|)", text).groups()
        read = Decimal(mantissa + power)
        unit = 10.0 ** read.as_tuple().exponent
        assert abs(float(read) - value) <= 0.51 * unit
        assert abs(int(brackets) * unit - abs(value) * share) <= 0.51 * unit
