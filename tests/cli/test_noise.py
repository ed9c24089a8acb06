from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polytame as pt


@pytest.fixture
def standards(command, rng):
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 4)
    y = (0.5 + 3 * x) * (1 + 0.03 * rng.normal(size=x.size))
    frame = pl.DataFrame({"conc": x, "area": y, "w": 1 / x**2, "day": ["a", "b"] * 14})
    frame.write_csv("csv")
    return frame


@pytest.mark.parametrize("way", ["", "--stream", "--exact", "--by day"])
def test_a_rule_gives_the_fit_of_its_column(standards, answer, way):
    found = [answer(f"fit csv --degree 1 --weights {weights} {way}") for weights in ("1/x^2", "w")]
    by_rule, by_column = (each.get("groups", [each])[0] for each in found)
    assert by_rule["coefficients"] == pytest.approx(by_column["coefficients"])
    assert by_rule["standard_errors"] == pytest.approx(by_column["standard_errors"])


@pytest.mark.parametrize("way", ["", "--stream"])
def test_a_column_of_that_name_wins(standards, answer, way):
    standards.rename({"w": "1/x"}).write_csv("named")
    found = answer(f"fit named --degree 1 --weights 1/x --save m {way}")["coefficients"]
    assert found == pytest.approx(answer("fit csv --degree 1 --weights w")["coefficients"])
    assert pt.load("m").model.weight_rule is None


@pytest.mark.parametrize("way", ["", "--stream"])
def test_refusals_of_rules(command, refusal, way):
    Path("csv").write_text("# run 7\nconc,area\n1,3\n2,\n0,0.1\n4,12\n5,14\n")
    message = refusal(f"fit csv --weights 1/x {way}")
    assert "--weights" in message and "x is 0 in line 5" in message
    assert "not one of the rules" in refusal(f"fit csv --weights 1/conc {way}")
    assert "no column 'inverse'" in refusal(f"fit csv --weights inverse {way}")


def test_the_choice_of_noise(standards, answer, refusal):
    x = np.linspace(1, 100, 9)
    for noise in ("even", "learned"):
        answer(f"fit csv --degree 1 --noise {noise} --save m")
        expected = pt.fit(standards["conc"], standards["area"], 1, noise=noise)
        assert pt.load("m")(x) == pytest.approx(expected(x))
    assert "--noise learned" in refusal("fit csv --noise learned --loss huber")
    assert "--noise cannot" in refusal("fit csv --x conc --x w --y area --noise even")
