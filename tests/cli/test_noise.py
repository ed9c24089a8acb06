import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polytame as pt
from polytame.io.tables import Reader
from polytame.io.tables.sources import chunks, parquet, text
from polytame.rows import spool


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


def test_predictions_and_inversions_need_no_weight(standards, answer):
    answer("fit csv --degree 1 --weights 1/y^2 --save m")
    band, fit = answer("predict m 10 --band prediction"), pt.load("m")
    expected = fit.band(10, "prediction", weight=fit(10) ** -2)
    assert [*band["lower"], *band["upper"]] == pytest.approx(expected)
    found, expected = answer("invert m 50"), fit.inverse(50, weight=50**-2)
    assert [*found["lower"], *found["upper"]] == pytest.approx([expected.lower, expected.upper])


@pytest.fixture
def slips(command, rng, monkeypatch):
    """Write a table with rows to leave out, and give the places of its slips in each file."""
    monkeypatch.setattr(text, "LARGE_BYTES", 1000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(parquet, "CHUNK_ROWS", 300)
    x, w = rng.uniform(1, 2, 1000), np.ones(1000)
    y, rows = 3 * x + 0.1 * rng.normal(size=x.size), np.array([40, 455, 998])
    y[rows], y[1:300:7], w[400:420] = 777, np.nan, 0
    frame = pl.DataFrame({"x": x, "y": y, "w": w, "day": ["a", "b"] * 500}, nan_to_null=True)
    frame.write_parquet("parquet")
    lines = ["Run 7", *frame.write_csv().splitlines()]
    lines[100:100] = ["# paused", ""]
    Path("csv").write_text("\n".join(lines))
    in_text = [number for number, line in enumerate(lines, 1) if ",777" in line]
    return {"csv": ("line", in_text), "parquet": ("row", (rows + 1).tolist())}


@pytest.mark.parametrize("file", ["csv", "parquet"])
@pytest.mark.parametrize("way", ["", "--stream", "--by day", "--degree 1", "--degree 1 --stream"])
def test_outliers_are_listed_by_their_place_in_the_file(slips, command, answer, file, way):
    (unit, places), line = slips[file], f"fit {file} --weights w {way}"
    found = answer(line)
    reports = found.get("groups", [found])
    assert sorted(place for report in reports for place in report["outliers"]) == places
    for told in (command(line)[1], " ".join(note for each in reports for note in each["notes"])):
        told = " ".join(told.split())
        assert all(f"{unit} {place}" in told for place in places) and "from 0" not in told


def test_a_stream_is_read_once(slips, answer, monkeypatch):
    readings, read = [], Reader.chunks
    monkeypatch.setattr(Reader, "chunks", lambda self: readings.append(self) or read(self))
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 100)
    assert answer("fit csv --stream --plot p.png")["outliers"] == slips["csv"][1]
    assert len(readings) == 1


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk(slips, refusal, monkeypatch):
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", 5000)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("w+b"))  # noqa: SIM115
    message = refusal("fit csv --stream")
    assert all(part in message for part in ("No space left", "TMPDIR", "--noise even"))
