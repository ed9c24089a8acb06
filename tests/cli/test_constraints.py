import json

import numpy as np
import pytest

import polytame as pt
from polytame.cli import main

X = np.linspace(1, 9, 30)
Y = np.sin(X / 2)


@pytest.fixture
def table(tmp_path):
    np.savetxt(tmp_path / "table.csv", np.column_stack([X, Y]), delimiter=",")
    return str(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("--shape decreasing,concave", {"shape": ("decreasing", "concave")}),
        (
            "--bounds -0.5 none --through 0 0",
            {"bounds": (-0.5, None), "constraints": [pt.Through(0, 0)]},
        ),
        (
            "--shape-on increasing 4 none --derivative 1 2 -1e-1",
            {"constraints": [pt.Shape("increasing", (4, None)), pt.Through(2, -0.1, 1)]},
        ),
        (
            "--coefficient-bounds -1 0.5 --shape concave --shape-method coefficients",
            {
                "constraints": [pt.CoefficientBounds(-1, 0.5)],
                "shape": "concave",
                "shape_method": "coefficients",
            },
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:The rows contradict")
def test_options_mean_what_the_keywords_do(line, options, table, capsys):
    assert main(["fit", table, "--degree", "6", "--json", *line.split()]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["certified"]
    assert report["polynomial"] == pt.fit(X, Y, 6, **options).summary().polynomial


def test_a_contradiction_is_one_message(table, capsys):
    assert main(["fit", table, "--bounds", "0", "1", "--through", "3", "2"]) == 1
    assert "bounds(0, 1) and Through(3, 2)" in capsys.readouterr().err
