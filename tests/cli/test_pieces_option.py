import numpy as np
import pytest

import polytame as pt

X = np.linspace(0, 9, 46)
Y = np.sin(X) + 2 * (X > 4.1) + 0.01 * np.cos(1000 * X * X)
TABLE = "x,y\n" + "".join(f"{x!r},{y!r}\n" for x, y in zip(X.tolist(), Y.tolist(), strict=True))


@pytest.mark.parametrize(
    ("line", "pieces"),
    [
        ("--pieces 2.5,7", [2.5, 7]),
        ("--pieces 2.5;7", [2.5, 7]),
        ("--pieces 7 --pieces 2.5", [2.5, 7]),
        ("--pieces 2.5,7 --stream", [2.5, 7]),
        ("--pieces 1.0", [1.0]),
        ("--pieces 1", 1),
    ],
)
def test_a_spline(answer, line, pieces):
    answer(f"fit - --degree 2 --save model.json {line}", TABLE)
    assert pt.load("model.json")(X) == pytest.approx(pt.fit(X, Y, 2, pieces=pieces)(X))


def test_chosen_pieces(answer):
    assert [b["kind"] for b in answer("fit - --pieces auto", TABLE)["breakpoints"]] == ["jump"]
    assert not answer("fit - --pieces 1", TABLE)["breakpoints"]


def test_dates_and_decimal_commas(answer):
    days = "day,y\n" + "".join(f"2024-01-{k + 1:02},{abs(k - 9)}\n" for k in range(25))
    report = answer("fit - --degree 1 --pieces 2024-01-10", days)
    assert report["breakpoints"][0]["x"] == "2024-01-10" and report["residual_sd"] < 1e-12
    commas = TABLE.replace(",", ";").replace(".", ",")
    report = answer("fit - --degree 1 --decimal , --pieces 2,5", commas)
    assert [each["x"] for each in report["breakpoints"]] == [2.5]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--pieces many", "--pieces must be auto, 1 or breakpoints"),
        ("--pieces 12", "--pieces has a breakpoint at 12, outside"),
        ("--pieces auto --degree 3", "--pieces auto is for the automatic fit"),
        ("--pieces 3 --degree select", "--degree select is for one polynomial"),
        ("--pieces 3 --family gaussian --x x --y y", "--pieces cannot be used"),
    ],
)
def test_refusals(refusal, line, message):
    assert message in refusal(f"fit - {line}", TABLE)
