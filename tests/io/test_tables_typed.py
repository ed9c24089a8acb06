"""Values that float64 or microseconds would spoil, and the limits of workbooks."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from polytame.errors import InputError
from polytame.io.tables import ReadOptions, Wanted, read_table, read_values
from polytame.io.tables.sources import chunks, text

START = 1_700_000_000_000_000_001


def x_in(path, **options):
    table = read_table(path, {"x": Wanted(dates=True), "y": Wanted()}, ReadOptions(**options))
    return table.complete_rows().columns["x"].values


def as_clock(ticks):
    seconds, fraction = divmod(int(ticks), 10**9)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:09}"


@pytest.mark.parametrize("rows", [6, 2600])
@pytest.mark.parametrize("dtype", ["i8", "M8[ns]", "m8[ns]"])
@pytest.mark.parametrize("form", ["text", "parquet"])
def test_every_digit_is_kept(tmp_path, monkeypatch, rows, dtype, form):
    monkeypatch.setattr(text, "LARGE_BYTES", 1000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 9000)
    start, path = START // 10**4 if dtype == "m8[ns]" else START, tmp_path / "table"
    x, is_gap = (start + 1_000_003 * np.arange(rows)).view(dtype), np.arange(rows) == rows // 2
    if form == "parquet":
        pq.write_table(pa.table({"x": pa.array(x, mask=is_gap), "y": np.arange(rows)}), path)
    else:
        cells = map(as_clock, x.view("i8")) if dtype == "m8[ns]" else map(str, x)
        path.write_text(
            "x,y\n" + "".join(f"{'' if is_gap[k] else c},{k}\n" for k, c in enumerate(cells))
        )
    found = x_in(path)
    assert (type(found), found.dtype, found.tolist()) == (np.ndarray, x.dtype, x[~is_gap].tolist())


@pytest.mark.parametrize(
    ("form", "late", "expected"),
    [
        (
            "2026-01-01 00:00:00.5",
            "2026-01-01 00:00:00.123456789",
            np.datetime64("2026-01-01T00:00:00.123456789"),
        ),
        (str(START), "0.5", 0.5),
    ],
)
def test_a_late_row_may_need_another_type(tmp_path, monkeypatch, form, late, expected):
    monkeypatch.setattr(text, "LARGE_BYTES", 1000)
    cells = [late if k == 2301 else form for k in range(2600)]
    (tmp_path / "table").write_text("".join(f"{cell},{k}\n" for k, cell in enumerate(cells)))
    assert x_in(tmp_path / "table")[2301] == expected


def test_typed_integers():
    assert read_values([str(START), "NA", "-3"]).tolist() == [START, None, -3]
    assert read_values(["12", str(2**53)]).dtype == read_values([str(2**63)]).dtype == float


@pytest.mark.parametrize("rows", [4, 2600])
@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_zones_and_durations(tmp_path, rows, unit):
    ticks, path = 100_001 * np.arange(-1, rows - 1), tmp_path / "table"
    zoned, elapsed = (
        pa.array(ticks, pa.timestamp(unit, "+05:30")),
        pa.array(ticks, pa.duration(unit)),
    )
    pq.write_table(pa.table({"t": zoned, "y": ticks}), path)
    assert (x_in(path) == ticks.view(f"M8[{unit}]")).all()
    pq.write_table(pa.table({"t": elapsed, "y": ticks, "unused": zoned}), path)
    assert (x_in(path) == ticks.view(f"m8[{unit}]")).all()


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm:ss", "d hh:mm"])
def test_durations_in_a_workbook(tmp_path, form):
    days = [0, 0.25, 1.5, 58.5, 61.5, 70.25, 400.5 if "[" in form else 300.5]
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, days, book.add_format({"num_format": form}))
        sheet.write_column(0, 1, days)
    assert (x_in(tmp_path / "table") / np.timedelta64(1, "D")).tolist() == days


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        old, new = book.add_worksheet("Old"), book.add_worksheet("New")
        for k in range(3):
            old.write_row(k, 0, [k, k])
            new.write_row(k, 0, [10 + k, k])
        new.activate()
        old.hide()
    assert x_in(tmp_path / "table").tolist() == [10, 11, 12]
    assert x_in(tmp_path / "table", sheet="Old").tolist() == [0, 1, 2]


def with_far_note(path, form, row, column):
    if form == "xlsx":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for k in range(3):
                sheet.write_row(k, 0, [k, k])
            sheet.write(row, column, "note")
        return
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = [number.format(k) * 2 for k in range(3)]
    content = (
        '<office:document-content><office:body><office:spreadsheet><table:table table:name="A">'
        + "".join(f"<table:table-row>{cells}</table:table-row>" for cells in rows)
        + f'<table:table-row table:number-rows-repeated="{row - 3}"><table:table-cell/>'
        "</table:table-row><table:table-row>"
        f'<table:table-cell table:number-columns-repeated="{column}"/>'
        '<table:table-cell office:value-type="string"><text:p>note</text:p></table:table-cell>'
        "</table:table-row></table:table></office:spreadsheet></office:body></office:document-content>"
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", content)


UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
from polytame.errors import InputError
from polytame.io.tables import Wanted, read_table
try:
    print(read_table(sys.argv[1], {"x": Wanted(), "y": Wanted()}).complete_rows().lines)
except InputError as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
@pytest.mark.parametrize("form", ["xlsx", "ods"])
@pytest.mark.parametrize(
    ("row", "column", "expected"),
    [
        (1_048_575, 16_383, "far from"),
        (1_048_575, 25, "far from"),
        (1_048_575, 1, "[1 2 3]"),
        (9, 16_383, "[1 2 3]"),
    ],
)
def test_a_far_cell_is_read_cheaply_or_refused(tmp_path, form, row, column, expected):
    with_far_note(tmp_path / "table", form, row, column)
    line = [sys.executable, "-c", UNDER_A_CAP, tmp_path / "table"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    said, kilobytes = subprocess.check_output(line, text=True, env=environment).splitlines()
    assert expected in said.replace("range(1, 4)", "[1 2 3]")
    assert int(kilobytes) < 450_000


@pytest.mark.parametrize(
    "cell",
    ["a" * 200_000, '"' + "a, " * 70_000 + '"', "1 " * 50_000, "9" * 100_000],
    ids=["word", "quoted", "spaced", "digits"],
)
def test_a_huge_cell(tmp_path, cell):
    path = tmp_path / "table"
    path.write_text(f"x,y,g\n1,2,a\n2,3,{cell}\n3,5,a\n")
    assert x_in(path).tolist() == [1, 2, 3]
    path.write_text(f"x,y\n1,2\n2,{cell}\n3,5\n")
    with pytest.raises(InputError, match="Line 3") as refusal:
        x_in(path)
    assert len(str(refusal.value)) < 400
