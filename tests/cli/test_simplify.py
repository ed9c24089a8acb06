from pathlib import Path

import numpy as np
import pytest

import polytame as pt

THERMISTOR = (Path(__file__).parents[2] / "examples" / "thermistor.csv").read_text()
VOLTS, CELSIUS = np.loadtxt(THERMISTOR.splitlines()[2:], delimiter=",").T


def test_the_readme_s_command_prints_a_formula_that_gives_the_table(command, answer):
    formula = command("fit -", THERMISTOR)[1].split("\n\n")[1].removeprefix("y = ")
    values = eval(formula.replace("\n", "").replace("^", "**"), {"x": VOLTS})
    assert formula.count("x") <= 10 and np.abs(values - CELSIUS).max() < 0.2
    coefficients = answer("fit -", THERMISTOR)["simplified"]["coefficients"]
    assert coefficients == pytest.approx(pt.fit(VOLTS, CELSIUS).simplified().coefficients(), 1e-9)


@pytest.mark.parametrize(("option", "degree", "error"), [("", 10, 0.1), ("0.5", 6, 0.5)])
def test_simplify_reports_and_saves_the_short_fit(answer, option, degree, error):
    report = answer(f"fit - --shape increasing --simplify {option} --save m.json", THERMISTOR)
    assert report["method"] == "simplified" and report["certified"]
    assert report["degree"] == pt.load("m.json").degree == degree
    assert report["simplification_error"] <= error


def test_each_group_is_simplified(answer):
    rows = "g,x,y\n" + "".join(f"{g},{x},{g * x * x / 100}\n" for g in (1, 9) for x in range(11))
    groups = answer("fit - --by g --x x --y y --degree 4 --simplify 0.2", rows)["groups"]
    assert [group["degree"] for group in groups] == [1, 2]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--simplify 0", "--simplify 0 must be above 0"),
        ("--simplify nan", "--simplify"),
        ("--degree 2 --simplify", "Give --simplify a tolerance"),
        ("--x x --x z --y y --simplify", "--simplify cannot be used with an additive model"),
    ],
)
def test_refusals(refusal, options, expected):
    assert expected in refusal(f"fit - {options}", "x,y,z\n0,1,1\n1,3,0\n2,4,2\n")
