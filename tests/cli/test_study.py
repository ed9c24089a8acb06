import io
import json

import numpy as np
import pandas as pd
import pytest

from polytame import studies
from polytame.cli import main

X = np.arange(30.0)
Y = np.sqrt(X) + 0.1 * np.sin(7 * X)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{x};{y}\n".replace(".", ",") for x, y in zip(X, Y, strict=True))
    (tmp_path / "run.csv").write_text(f"t;v\n{rows}31;\n")
    return tmp_path


def run(capsys, line):
    assert main(["study", *line.split()]) == 0
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "study", "column"),
    [
        (
            "bias-variance -sin(3*x) --repeats 5 --alphas 0,1,chosen --degree 4 --domain 0 2",
            lambda: studies.bias_variance(
                lambda x: -np.sin(3 * x), 4, alphas=[0, 1, None], repeats=5, domain=(0, 2)
            ),
            "bias2",
        ),
        ("bias-variance run.csv", lambda: studies.cross_validation(X, Y), "error"),
        (
            "representation-gap run.csv --degrees 2,5",
            lambda: studies.representation_gap(degrees=[2, 5], data=(X, Y)),
            "error",
        ),
        (
            "precision exp(x) --at 1/2 --order 3 --widths 1,0.1 --digits 30",
            lambda: studies.precision(None, 0.5, 3, [1, 0.1], digits=30),
            "correct_digits",
        ),
        ("precision run.csv --degree 9", lambda: studies.conditioning([*X, 31], 9), "condition"),
    ],
)
def test_every_output_holds_the_librarys_result(capsys, folder, line, study, column):
    table = json.loads(run(capsys, f"{line} --json --csv out.csv --plot out.png"))["table"]
    expected = study().table[column]
    for found in (
        table,
        pd.read_csv("out.csv"),
        pd.read_csv(io.StringIO(run(capsys, f"{line} --csv -"))),
    ):
        np.testing.assert_allclose(found[column], expected, rtol=1e-6)
    assert (folder / "out.png").read_bytes().startswith(b"\x89PNG")


def test_rows_left_out_are_reported(capsys):
    assert "missing value: line 32" in run(capsys, "bias-variance run.csv --alphas 1")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("bias-variance lost.csv", 1, "lost.csv"),
        ("bias-variance log(x)", 1, "--domain low high"),
        ("bias-variance run.csv --noise 1", 2, "--noise does not apply"),
        ("bias-variance run.csv --csv run.csv", 1, "would replace the input file"),
        ("bias-variance --plot a.png --picture gallery", 2, "trade-off, fits"),
        ("bias-variance --penalty lasso", 2, "not textbook"),
        ("precision abs(x)", 1, "No Taylor series"),
        ("precision --digits many", 2, "whole numbers"),
    ],
)
def test_refusals(capsys, line, status, message):
    assert main(["study", *line.split()]) == status
    assert message in capsys.readouterr().err
