import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import polytame as pt
from polytame.cli import main
from polytame.errors import Option, warn

TABLE = "Run 7\nload,output\n0.5,2.125\n1,3.75\n2,\n2.5,14.625\n4,34.5\n10,204\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("run.csv").write_text(TABLE)

    def run(line, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        return main(line.split()), *capsys.readouterr()

    return run


def result_of(outcome):
    assert outcome[0] == 0, outcome[2]
    return json.loads(outcome[1], parse_constant=pytest.fail)


def test_fit_reports_the_curve_and_what_was_left_out(run):
    result = result_of(run("fit - --degree 2 --json", TABLE))
    assert result["coefficients"] == pytest.approx([1.5, 0.25, 2])
    assert (result["rows_used"], result["rows_dropped"]) == (5, 1)
    assert result["left_out"][1] == {"reason": "missing value", "count": 1, "lines": [5]}
    assert "missing value: line 5" in run("fit run.csv")[1]


def test_sigma_is_a_column_or_a_number(run):
    table = "x,y,s\n0,0,1\n1,1,1\n2,1,0.5\n3,4,2\n"
    result = result_of(run("fit - --degree 1 --sigma S --json", table))
    assert result["coefficients"] == pytest.approx([-6 / 101, 66 / 101])
    result = result_of(run("fit - --degree 1 --sigma 0.5 --json", table))
    assert result["standard_errors"][1] == pytest.approx(20**-0.5)


def test_weights_are_located(run):
    table = "x,y,w\n0,1,1\n1,9,0\n2,5,2\n"
    result = result_of(run("fit - --degree 1 --weights w --json", table))
    assert result["coefficients"] == pytest.approx([1, 2])
    assert result["left_out"] == [{"reason": "zero weight", "count": 1, "lines": [3]}]
    assert "Line 4" in run("fit - --weights w", table.replace("5,2", "5,-2"))[2]


def test_model_options_reach_the_library(run):
    options = "--penalty difference --order 1 --alpha 0.5 --basis legendre --domain -1e1 20"
    assert (
        run(f"fit run.csv --degree 3 {options} --extrapolate constant --save m --plot p.png")[0]
        == 0
    )
    x = np.array([0.5, 1, 2.5, 4, 10])
    settings = {"basis": "legendre", "domain": (-10, 20), "extrapolate": "constant"}
    expected = pt.fit(x, 1.5 + 0.25 * x + 2 * x**2, 3, penalty=pt.Difference(1, 0.5), **settings)
    assert pt.load("m")([3, 99]).tolist() == expected([3, 99]).tolist()
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_predict_values_and_files(run):
    run("fit run.csv --degree 2 --save m")
    result = result_of(run("predict m -2 --json -1e-3"))
    assert result["predictions"] == pytest.approx([9, 1.499752])
    status, out, err = run("predict m", "other,LOAD\n7,2\n8,\n9,0\n")
    rows = [line.split(",") for line in out.splitlines()]
    assert (status, rows[0], rows[2]) == (0, ["LOAD", "output"], ["", ""])
    assert [float(rows[k][1]) for k in (1, 3)] == pytest.approx([10, 1.5])
    assert "line 3" in err
    assert result_of(run("predict m --json", "1\n\n2\n"))["x"] == [1, None, 2]
    assert "--x COLUMN" in run("predict m", "a,b\n1,2\n")[2]
    assert "one number or two" in run("predict m", "load\n0,5\n1,5\n")[2]


def test_a_constant_x_is_named(run):
    assert "x is column 'speed'" in run("fit -", "speed,p\n900,1\n900,3\n")[2]
    assert run("fit - --degree 0", "speed,p\n900,1\n900,3\n")[0] == 0


def test_dates(run):
    table = "day,y\n" + "".join(f"2026-01-{k + 1:02},{(k - 4) ** 2}\n" for k in range(10))
    run("fit - --degree 2 --save m", table)
    day, y = run("predict m 2026-01-12")[1].splitlines()[1].split(",")
    assert (day, float(y)) == ("2026-01-12", pytest.approx(49))
    assert "dates" in run("predict m 3")[2]


def test_column_names_stay_text(run):
    out = run("fit - --save m", "=1+A1,@y\x1b[2J\n" + "1,2\n2,3\n3,5\n" * 20)[1]
    assert "\x1b" not in out
    assert run("predict m 1")[1].splitlines()[0] == "'=1+A1,'@y\\x1b[2J"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv", "No such file"),
        ("fit .", "folder"),
        ("fit run.csv --degree 7", "Use --degree 4"),
        ("fit run.csv --degree two", "whole number"),
        ("fit run.csv --alpha 1", "--penalty"),
        ("fit run.csv --skip a", "--skip"),
        ("fit run.csv --encoding hex", "encoding"),
        ("fit run.csv --save ./run.csv", "input file"),
        ("fit run.csv --save a.png --plot a.png", "would replace"),
        ("fit run.csv --save absent/m", "no folder"),
        ("predict run.csv 1", "run.csv"),
        ("mend", "invalid choice"),
    ],
)
def test_a_refusal_is_one_line(run, line, message):
    status, out, err = run(line)
    assert status and not out
    assert message in err and err.count("\n") == 1
    assert Path("run.csv").read_text() == TABLE


def test_warnings_and_interruptions_are_one_line(run, monkeypatch):
    def interrupted(*_, **__):
        warn("Try ", Option("degree", 2), ".")
        raise KeyboardInterrupt

    monkeypatch.setattr(pt, "fit", interrupted)
    expected = "polytame: warning: Try --degree 2.\npolytame: Interrupted.\n"
    assert run("fit run.csv") == (130, "", expected)


def test_help_loads_no_heavy_library():
    code = "import sys, polytame.cli as c; c.main(['fit', '-h']); sys.exit('numpy' in sys.modules)"
    assert b"--degree" in subprocess.check_output([sys.executable, "-c", code])


def test_a_plain_console_and_a_closed_pipe():
    command = [sys.executable, "-m", "polytame", "fit", "-", "--degree", "1"]
    settings = {
        "input": "°C,y\n1,2\n2,3\n".encode(),
        "env": os.environ | {"PYTHONIOENCODING": "ascii"},
    }
    assert b"\\xb0C" in subprocess.check_output(command, **settings)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, **settings)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
