"""What the commands write, whatever the types, the names and the code page."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest

import polytame as pt
from polytame.cli import columns, main
from polytame.cli.columns import as_json, show_csv

EPOCH = 1_700_000_000_000_000_001
K = np.arange(6)


@pytest.mark.parametrize(
    "values, cells",
    [
        (np.ma.masked_equal([EPOCH, 0], 0), [EPOCH, None]),
        (np.array([EPOCH, np.nan], object), [EPOCH, None]),
        (np.array([90_000_500, -60_000, "NaT"], "m8[ms]"), ["25:00:00.5", "-0:01:00", None]),
        (np.array([EPOCH, "NaT"], "M8[ns]"), ["2023-11-14T22:13:20.000000001", None]),
    ],
)
def test_typed_columns_keep_every_digit(values, cells, capsys):
    assert as_json({"x": values}) == {"x": cells}
    show_csv(["x", "y"], [values, np.ones(values.size)])
    assert capsys.readouterr().out.split() == ["x,y", *(f"{cell or ''},1.0" for cell in cells)]


@pytest.mark.parametrize(
    "x, answer_for_5",
    [
        (EPOCH + K, EPOCH + 2),
        (np.datetime64(EPOCH, "ns") + K, "2023-11-14T22:13:20.000000003"),
        (np.timedelta64(13, "h") * K, "26:00:00"),
    ],
)
def test_invert_answers_in_the_kind_of_x(answer, command, x, answer_for_5):
    pt.fit(x, 1 + 2 * K, 1).save("model.json")
    assert answer("invert model.json 5")["x"] == [answer_for_5]
    assert command("invert model.json 5")[1].split()[1].startswith(f"5.0,{answer_for_5},")


def test_csv_is_utf8_under_any_code_page(command, monkeypatch):
    pt.fit(K, K, 1, names=("東京", "é")).save("model.json")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert main(["predict", "model.json", "1"]) == 0
    assert written.getvalue().decode().startswith("東京,é\n")


@pytest.mark.parametrize(
    "names, line, header",
    [
        (("a", "a"), "predict model.json 1", "a,a_2"),
        (
            ("lower_2", "Lower"),
            "predict model.json 1 --band confidence",
            "lower_2,Lower,lower_3,upper",
        ),
        (("status", "upper"), "invert model.json 1", "upper,status,lower,upper_2,status_2"),
    ],
)
def test_csv_never_repeats_a_name(command, names, line, header):
    pt.fit(K, K + K % 2 / 10, 1, names=names).save("model.json")
    assert command(line)[1].split()[0] == header


def test_a_read_only_file_is_kept(refusal):
    fit, kept = pt.fit(K, K, 1), Path("kept.png")
    fit.save("model.json")
    kept.write_text("mine")
    kept.chmod(0o444)
    for write in (fit.save, lambda path: fit.plot(path=path)):
        with pytest.raises(pt.InputError, match="read-only"):
            write(kept)
    assert "read-only" in refusal("export model.json --language c --output kept.png")
    assert "read-only" in refusal("fit - --save kept.png", "x,y\n0,1\n1,3\n2,5\n")
    assert kept.read_text() == "mine"


@pytest.mark.parametrize("place", ["label", "by", "x"])
def test_one_long_name_pads_no_report(command, place):
    names = {"label": "first", "by": "site", "x": "load"} | {place: "w" * 100_000}
    groups = [names["label"], *(f"g{k}" for k in range(50))]
    rows = "".join(f"{x},{x * x},{group}\n" for group in groups for x in range(4))
    Path("data.csv").write_text(f"{names['x']},y,{names['by']}\n{rows}")
    line = "fit data.csv --x 1 --y 2 --by 3 --degree 1"
    for arguments, most in ((line, 20_000), (f"{line} --json", 300_000)):
        status, out, _ = command(arguments)
        assert status == 0 and len(out) < most
    status, out, _ = command("fit data.csv --x 1 --x 3 --y 2")
    assert status == 0 and len(out) < 5_000


def test_few_rows_are_written_as_many_are(capsys, monkeypatch, rng):
    numbers = rng.normal(size=60) * 10.0 ** np.arange(-30, 30)
    numbers[:6] = np.nan, np.inf, -np.inf, -0.0, 1e-5, 1e16
    labels = np.resize(np.array(["", "a,b", 'q"x', " a", None, "=1", 10**30], object), 60)
    ticks = np.r_[np.iinfo(np.int64).min, rng.integers(0, 10**5, 59)]
    times = [ticks.view(kind) for kind in ("M8[D]", "M8[ms]", "M8[ns]", "m8[s]")]
    table = [numbers, labels, labels.astype(str), ticks, ticks > 500, *times]
    columns.show_csv("abcdefghi", table)
    few = capsys.readouterr().out
    monkeypatch.setattr(columns, "_MANY_CELLS", 0)
    columns.show_csv("abcdefghi", table)
    assert few == capsys.readouterr().out
