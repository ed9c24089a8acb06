from pathlib import Path

import pytest

import polytame as pt
from polytame.cli import main


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = pt.fit([0, 1, 2, 3, 4], [1, 3, 5.01, 7, 9], 3, names=("load\t(µN)", "output"))
    fit.save("model.json")
    return fit


@pytest.mark.parametrize("language", ["python", "C", "excel", "sql", "latex"])
def test_output_is_the_librarys_text(fit, language, capsys):
    assert main(["export", "model.json", "--language", language]) == 0
    assert capsys.readouterr().out == fit.export(language)
    options = ["--name", "B7", "--tolerance", "0.1", "--output", "out"]
    assert main(["export", "model.json", "--language", language, *options]) == 0
    assert Path("out").read_bytes().decode() == fit.export(language, name="B7", tolerance=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--language c --output model.json", "would replace the input file"),
        ("--language cobol --output out", "python, c, excel, sql, latex"),
        ("--language c --name 2x --output out", "--name calibration"),
        ("--language c --tolerance -1 --output out", "--tolerance -1 must be above 0"),
    ],
)
def test_a_refusal_leaves_files_as_they_were(fit, options, message, capsys):
    Path("out").write_text("kept")
    assert main(["export", "model.json", *options.split()]) == 1
    assert message in capsys.readouterr().err
    assert Path("out").read_text() == "kept"
    assert pt.load("model.json")(1.5) == fit(1.5)
