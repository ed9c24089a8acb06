import builtins

import mpmath
import numpy as np
import pytest

import polytame as pt
from polytame.series.expression.arithmetic import FUNCTIONS
from polytame.series.expression.parser import parse, parse_for_arrays
from polytame.studies.functions import values_of

OTHERS = ["pi", "-x^2 / e", "exp(1000*x) / exp(999*x)", "exp(-2000*x)^0.001", "abs(sqrt(-x))"]


@pytest.mark.parametrize("text", [*(f"{name}(x)" for name in FUNCTIONS), *OTHERS])
def test_arrays_give_what_single_numbers_do(text):
    x = np.array([0.2, 0.9]) + ("cosh" in text)
    expected = [float(parse(text)(point)) for point in x]
    np.testing.assert_allclose(values_of(parse_for_arrays(text), x), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("007 + 1. + .5 + 1E+01", 18.5),
        (" x\n+\t1", 3),
        ("-x^2^-1^2 * 2^.5", -2),
        ("(x^3)^2 - --x", 62),
        ("+".join("x" * 1000), 2000),
        ("(1+1*" * 50 + "x" + ")" * 50, 52),
        ("abs(" * 50 + "x" + ")" * 50, 2),
    ],
    ids=range(7),
)
def test_mathematics_that_python_would_read_otherwise(text, value):
    assert float(parse(text)(2)) == pytest.approx(value, rel=1e-15)


def test_decimals_are_read_at_the_precision_of_each_call():
    function = parse("0.1 * 1e400 * x")
    with mpmath.workdps(60):
        assert abs(function(1) / 10**399 - 1) < 1e-58


PYTHON_ONLY = "1_000|0x10|1j|x # note|x // 2|x % 2|x < 1|x, x|sin(x,)|sin(*x)|(sin)(x)|x(2)|sin|()"


@pytest.mark.parametrize("text", [*PYTHON_ONLY.split("|"), "x if x else 1", "True", "x[0]", "'x'"])
def test_python_that_is_not_mathematics_is_refused(text):
    with pytest.raises(pt.InputError, match=r"where it needs|not known"):
        parse(text)


@pytest.mark.parametrize("count", [51, 999])
@pytest.mark.parametrize("opening", ["-", "--", "x^", "("])
def test_deep_nesting_is_refused(opening, count):
    with pytest.raises(pt.InputError, match="50 deep"):
        parse(opening * count + "x" + ")" * count * (opening == "("))


def test_nothing_is_run_as_python(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(builtins, "eval")
        patch.delattr(builtins, "exec")
        value = parse("sqrt(x) + 1")(4)
    assert value == 3
