import math
from pathlib import Path

import pytest

import polytame as pt


def test_a_tolerance_gives_a_model_a_plot_and_source(command, answer, refusal):
    line = "approximate exp(x) --domain 0 1 --tolerance 1e-7"
    status, out, _ = command(f"{line} --save m.json --plot e.svg --export c --output e.c")
    assert status == 0 and "degree 6" in out and "4.0284" in out and Path("e.svg").exists()
    source = command("export m.json --language c")[1]
    assert source == Path("e.c").read_text() == command(f"{line} --export c")[1]
    assert answer("predict m.json 1")["predictions"] == pytest.approx([math.e], abs=1e-7)
    assert "not apply" in refusal("predict m.json 1 --band confidence")


def test_formulas_as_ends_and_a_zero_that_cancels(answer):
    report = answer("approximate 1-cos(x) --domain -pi/4 pi/4 --terms 2,4,6 --relative")
    ends = -math.pi / 4, math.pi / 4
    fit = pt.approximate(lambda x: 2 * math.sin(x / 2) ** 2, ends, terms=[2, 4, 6], relative=True)
    assert report["worst_error"] == pytest.approx(fit.worst_error)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tan(x) --domain 0 2 --degree 3", "pole at x = 1.5707963"),
        ("1/x --domain -1 2 --degree 3", "at x = 0 (division by zero)"),
        ("sqrt(x) --domain -1 0 --degree 3", "not real at x = -1"),
        ("sin(x) --domain 0 1 --degree 3 --relative", "give --terms"),
        ("x --domain 0 1", "Give a --degree, or a --tolerance"),
        ("x --domain 0 1/0 --degree 1", "--domain needs real numbers"),
        ("x --domain 0 1 --degree 1 --name f", "without --export"),
    ],
)
def test_refusals(refusal, line, message):
    assert message in refusal(f"approximate {line}")
