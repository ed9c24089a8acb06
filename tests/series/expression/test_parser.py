import numpy as np
import pytest

from polytame.series.expression.arithmetic import FUNCTIONS
from polytame.series.expression.parser import parse, parse_for_arrays
from polytame.studies.functions import values_of

OTHERS = ["pi", "-x^2 / e", "exp(1000*x) / exp(999*x)", "exp(-2000*x)^0.001", "abs(sqrt(-x))"]


@pytest.mark.parametrize("text", [*(f"{name}(x)" for name in FUNCTIONS), *OTHERS])
def test_arrays_give_what_single_numbers_do(text):
    x = np.array([0.2, 0.9]) + ("cosh" in text)
    expected = [float(parse(text)(point)) for point in x]
    np.testing.assert_allclose(values_of(parse_for_arrays(text), x), expected, rtol=1e-14)
