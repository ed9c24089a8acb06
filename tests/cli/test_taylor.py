import json
import math
from fractions import Fraction

import pytest

from polytame.cli import main


def run(capsys, *line):
    assert main(["taylor", *line, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_exp_of_sine_to_50_digits(capsys):
    # g = exp(sin x) solves g' = g·cos x, which gives each coefficient from the earlier ones.
    cosine = [0 if k % 2 else Fraction((-1) ** (k // 2), math.factorial(k)) for k in range(21)]
    truth = [Fraction(1)]
    for k in range(20):
        truth.append(sum(truth[j] * cosine[k - j] for j in range(k + 1)) / (k + 1))
    result = run(capsys, "exp(sin(x))", "--order", "20", "--digits", "50")
    for text, error, true in zip(result["coefficients"], result["errors"], truth, strict=True):
        assert abs(Fraction(text) - true) <= min(Fraction(error), abs(true) / 10**49)


@pytest.mark.parametrize(
    ("expression", "at", "truth"),
    [
        ("-x^2", "-3", [-9, 6, -1]),
        ("2^3**2 - 8/4/2*x - 1 - 1", "0", [510, -1, 0]),
        ("2^-1 × x − ln(e)", "0", [-1, 0.5, 0]),
        ("cos(x)", "-pi/2", [0, 1, 0]),
        ("(1 + cos(x))/sin(x)^2", "pi", [0.5, 0, 0.125]),
        ("cbrt(x)", "-1", [-1, 1 / 3, 1 / 9]),
        ("arccos(x)^2", "1", [0, -2, 1 / 3]),
        ("+".join("x" * 900), "0", [0, 900, 0]),
    ],
    ids=range(8),
)
def test_grammar(capsys, expression, at, truth):
    assert run(capsys, expression, "--at", at, "--order", "2")["coefficients"] == truth


def test_decimals_are_exact(capsys):
    result = run(capsys, "0.3/x", "--at", "0.1", "--order", "1", "--digits", "60")
    assert result["coefficients"] == ["3.0", "-30.0"]


def test_table(capsys):
    assert main(["taylor", "1/(3-x)", "--order", "1", "--digits", "20", "--method", "nested"]) == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[:2] == ["1", "0." + "1" * 20]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (["__import__('os')"], "not known"),
        (["x.real"], "an operator"),
        (["2x"], "2*x"),
        (["sin x"], "needs '('"),
        (["(x"], "ends"),
        ([""], "ends"),
        (["x²"], "an operator"),
        (["9^9^9^9"], "limit"),
        (["exp(exp(exp(exp(9+x))))"], "limit"),
        (["sin(10^99999*x)", "--at", "1"], "limit"),
        (["1e999999999"], "limit"),
        (["(" * 60 + "x" + ")" * 60], "50 deep"),
        (["x+" * 1001], "2,000"),
        (["x", "--at", "x"], "not known"),
        (["x", "--at", "9^9^9^9"], "at must be"),
        (["x", "--at", "1/0"], "at must be"),
        (["x", "--order", "9999"], "limit"),
        (["x", "--digits", "9999"], "limit of 2,000"),
        (["1/0"], "no real, finite values"),
        (["abs(x - 0.1)", "--at", "0.1"], "No Taylor series"),
        (["tan(x)", "--at", "pi/2"], "No Taylor series"),
        (["log(x)"], "No Taylor series"),
    ],
)
def test_refusals(capsys, line, message):
    assert main(["taylor", *line]) == 1
    output = capsys.readouterr()
    assert not output.out
    assert message in output.err
    assert output.err.count("\n") == 1
