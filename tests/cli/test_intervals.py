import json
from pathlib import Path

import numpy as np
import pytest

import polytame as pt
from polytame.cli import main

X = np.linspace(-1, 3, 9)


def run(line):
    return main(line.split())


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = pt.fit(X, X**2, 2, sigma=0.1 + X / 100, names=("load", "output"))
    fit.save("model.json")
    Path("new.csv").write_text("load,output,sd\n1,4,0.1\n2,,0.2\n3,6,0.3\n")
    return fit


def test_predict_adds_a_band(fit, capsys):
    assert not run("predict model.json new.csv --band prediction --sigma sd --json")
    band = fit.band([1, 2, 3], "prediction", sigma=[0.1, 0.2, 0.3])
    assert json.loads(capsys.readouterr().out)["upper"] == band.upper.tolist()
    assert run("predict model.json 1 --level 0.9") == 2


def test_invert_keeps_every_row(fit, capsys):
    assert not run("invert model.json new.csv --sigma sd --replicates 2")
    header, first, gap, _ = (line.split(",") for line in capsys.readouterr().out.splitlines())
    found = fit.inverse(4, sigma=0.1, replicates=2)
    assert header == ["output", "load", "lower", "upper", "status"]
    assert list(map(float, first[1:4])) == pytest.approx([2, found.lower, found.upper])
    assert gap == ["", "", "", "", "missing"]


def test_invert_names_the_way_out(fit, capsys):
    line = "invert model.json 0.25 -5 --kind confidence --json"
    assert run(line) == 1
    assert "--within LOW HIGH" in capsys.readouterr().err
    assert not run(f"{line} --within -1 0 --unsolved mark")
    result = json.loads(capsys.readouterr().out)
    assert (result["x"], result["status"]) == ([pytest.approx(-0.5), None], ["ok", "no root"])


def test_invert_answers_with_dates(fit, capsys):
    pt.fit(np.datetime64("2024-01-01") + np.arange(9), range(9), 1, sigma=0.1).save("dates.json")
    assert not run("invert dates.json 2 --within 2024-01-01 2024-01-08")
    assert "2.0,2024-01-03,2024-01-02T" in capsys.readouterr().out


def test_the_librarys_refusals_name_the_line(fit, capsys):
    Path("doses.csv").write_text("Run 7\ndose,y\n1,2\n2,\n-1,3\n4,5\n8,6\n")
    pt.fit([1, 2, 4], [1, 2, 3], 1, log_x=True, names=("dose", "y")).save("log.json")
    for line, place in [
        ("fit doses.csv --log-x", "is -1 in line 5."),
        ("predict log.json doses.csv", "is -1 in line 5."),
        ("predict log.json 1 NA 0", "is 0 in value 3."),
        ("invert model.json doses.csv --y y --sigma dose", "is -1 at line 5."),
    ]:
        assert run(line) == 1
        assert place in capsys.readouterr().err
