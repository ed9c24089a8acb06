import csv
from pathlib import Path

import numpy as np
import pytest
from pages import ReadPage

import polytame as pt

X, Y = np.arange(8.0), np.array([0.1, 0.9, 2.05, 3.08, 3.88, 5.02, 5.94, 9.0])
ROWS = [f"{x},{y}" for x, y in zip(X, Y, strict=True)]
TABLE = "\n".join(["# a title", "dose µg,=1+1", *ROWS[:2], "1.5,", *ROWS[2:]])


def columns_in(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {column[0]: list(column[1:]) for column in zip(*csv.reader(file), strict=True)}


@pytest.mark.parametrize("way", ["", "--stream"])
def test_rows_are_named_by_their_lines(command, answer, way):
    line = f"fit - --degree 1 {way}"
    assert "line 11 by +" in command(f"{line} --residuals r.csv --report r.html", TABLE)[1].replace(
        "\n", " "
    )
    assert [each["row"] for each in answer(line, TABLE)["influential_rows"]] == [11]
    written, page = columns_in("r.csv"), ReadPage("r.html")
    assert list(written)[:3] == ["line", "dose µg", "'=1+1"]
    assert Path("r.csv").read_bytes().startswith("\ufeff".encode())
    for table in (written, page.table("flag")):
        assert table["line"] == ["3", "4", "6", "7", "8", "9", "10", "11"]
        assert table["flag"] == [""] * 7 + ["influential"]
    expected = pt.fit(X, Y, 1).residuals()
    for name in ("fit", "residual", "standardised", "leverage"):
        assert np.array(written[name], float) == pytest.approx(getattr(expected, name))
    assert "missing value: line 5" in page.text and "line 11 by +" in page.text


@pytest.mark.parametrize("way", ["", "--stream"])
def test_every_row_of_a_large_weighted_file_is_written(command, rng, way):
    x, sigma = rng.normal(size=12_000), rng.uniform(1, 3, 12_000)
    y = sigma * rng.normal(size=x.size)
    x[9_000], y[9_000] = 50, 90
    np.savetxt("t.csv", np.c_[x, y, sigma], delimiter=",", header="x,y,s", comments="")
    out = command(f"fit t.csv --degree 1 --sigma s --residuals r.csv {way}")[1]
    assert ("not checked" if way else "line 9002") in out.replace("\n", " ")
    written = columns_in("r.csv")
    assert written["flag"][9_000] == "influential"
    assert np.array(written["leverage"], float).sum() == pytest.approx(2)
    assert np.array(written["standardised"], float).std() == pytest.approx(1, abs=0.1)


def test_groups_share_one_file_in_the_order_of_the_lines(command):
    table = "x,y,g\n" + "".join(f"{row},{group}\n" for row in ROWS[:7] for group in ("@a", "b"))
    out = command("fit - --degree 1 --by g --residuals r.csv --limits --report r.html", table)[1]
    written = columns_in("r.csv")
    assert written["g"] == ["'@a", "b"] * 7 and written["line"] == list(map(str, range(2, 16)))
    assert np.array(written["fit"][::2], float) == pytest.approx(pt.fit(X[:7], Y[:7], 1)(X[:7]))
    assert out.count("DIN 32645") == 2
    page = ReadPage("r.html")
    assert "y against x, for g = @a" in page.text and "y against x, for g = b" in page.text
    assert page.table("leverage")["line"] == written["line"][::2] and len(page.pictures) == 4


def test_counts_are_set_beside_their_expected_values(command):
    command(
        "fit - --degree 1 --trials n --residuals r.csv", "x,k,n\n0,2,20\n1,0,0\n1,9,18\n2,18,20"
    )
    written = columns_in("r.csv")
    assert written["line"] == ["2", "4", "5"]
    assert np.array(written["fit"], float) == pytest.approx([2, 9, 18])


def test_limits_take_their_settings(answer):
    table = "\n".join(["x,y", *ROWS[:7]])
    limits = answer("fit - --degree 2 --risk 0.05 --limit-factor 2 --replicates 4", table)["limits"]
    assert limits == vars(pt.fit(X[:7], Y[:7], 2).detection_limits(0.05, k=2, replicates=4))


def test_a_contradicted_shape_is_a_warning_and_stands_in_the_page(command):
    status, out, err = command("fit - --shape decreasing --report r.html --report-at 1,2.5", TABLE)
    page = ReadPage("r.html")
    assert not status and all("contradict the request" in text for text in (out, err, page.text))
    assert page.table("expanded uncertainty U")["dose µg"] == ["1", "2.5"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--report r.pdf", ".html"),
        ("--residuals r.xlsx", ".csv"),
        ("--residuals t.csv", "would replace the input"),
        ("--report-at 1", "without --report"),
        ("--report r.html --report-at one", "--report-at must be"),
        ("--log-x --limits", "no meaning"),
        ("--risk 5", "between"),
        ("--limit-factor 0", "--limit-factor must be positive"),
        ("--x 1 --x 2 --residuals r.csv", "additive"),
    ],
)
def test_refusals(refusal, options, message):
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    assert message in refusal(f"fit t.csv --degree 1 {options}")
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
