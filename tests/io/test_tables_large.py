"""A large file, which Polars converts, must read as a small one does."""

import pytest

from polytame.errors import InputError
from polytame.io.tables import Reader, ReadOptions, Wanted, read_table
from polytame.io.tables.sources import chunks, text

ROWS = 2600
FORMS = {
    "commas": "{k}.5,{y!r},a",
    "windows": "{k}.5,{y!r},a\r",
    "padded": "{k}.5 , {y!r} , a",
    "decimal commas": "{k},5;{comma};a",
    "aligned": "{k:8}.5 {y!r:>25}   a",
    "dates": "{year}-01-13,{y!r},a",
    "day first": "13/01/{year} 10:30,{y!r},a",
    "zoned": "{year}-01-13T10:30:00.25+02:00,{y!r},a",
}


def lines_of(form, rng):
    cells = enumerate(rng.normal(size=ROWS).tolist())
    rows = [form.format(k=k, y=y, comma=str(y).replace(".", ","), year=1900 + k) for k, y in cells]
    separator = ";" if ";" in form else "," if "," in form else " "
    return ["Title", separator.join(["x", "y", "note"]), *rows], separator


def in_bulk_only(reader, in_bulk, texts=False, tables=Reader.tables):
    assert in_bulk
    return tables(reader, in_bulk, texts)


def outcome(path, note=False, **options):
    wanted = {"x": Wanted(dates=True), "y": Wanted()}
    wanted |= {"note": Wanted("note", text=None)} if note else {}
    try:
        table = read_table(path, wanted, ReadOptions(**options))
    except InputError as error:
        return str(error)
    table = table.complete_rows()
    columns = [column.cells().tolist() for column in table.columns.values()]
    return columns, list(table.lines), [rows.as_dict() for rows in table.left_out]


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    def read(lines, *, in_bulk=True, encoding="utf-8", **options):
        path = tmp_path / "table [1].csv"
        path.write_bytes("\n".join(lines).encode(encoding))
        monkeypatch.setattr(text, "LARGE_BYTES", 10**9)
        small = outcome(path, **options)
        monkeypatch.setattr(text, "LARGE_BYTES", 1000)
        monkeypatch.setattr(chunks, "CHUNK_BYTES", 4000)
        if in_bulk:
            monkeypatch.setattr(Reader, "tables", in_bulk_only)
        assert outcome(path, **options) == small
        return small

    return read


@pytest.mark.parametrize("form", FORMS)
def test_gaps_comments_and_footers(both_ways, rng, form):
    lines, separator = lines_of(FORMS[form], rng)
    for index in (5, 2300):
        lines[index] = separator.join([lines[index].strip().split(separator)[0], "NA", "a"])
    lines[2200], lines[2250] = "# pause", ""
    columns, _, left_out = both_ways([*lines, "", "End of run"], skip="2400-2401")
    assert len(columns[0]) == ROWS - 6
    assert left_out[-1]["lines"] == [6, 2301]


@pytest.mark.parametrize(
    "row",
    [
        "1,1O.5,a",
        "3..2,1,a",
        "1,inf,a",
        "1,2,a,4",
        "1,2,a,,7",
        "1,2%,a",
        "1,1_0,a",
        "1,1 2,a",
        "1,1e,a",
        "1,2x,a",
    ],
)
@pytest.mark.parametrize("index", [2300, ROWS + 1])
def test_a_late_slip_is_refused(both_ways, rng, row, index):
    lines, _ = lines_of(FORMS["commas"], rng)
    lines[index] = row
    assert f"Line {index + 1}" in both_ways(lines)


@pytest.mark.parametrize(
    ("late", "y"),
    [("1;0.1;a", 0.1), ("1;0,1;a", 0.1), ('1;2;"two\nlines"', 2), ("1;2;a\r1;3;a", 2)],
)
def test_the_head_does_not_decide_for_later_rows(both_ways, late, y):
    lines = ["x;y;note", *(f"{k};{k};a" for k in range(ROWS))]
    lines[2301] = late
    assert both_ways(lines, in_bulk=False)[0][1][2300] == y


def test_late_gaps(both_ways, rng):
    lines, _ = lines_of(FORMS["commas"], rng)
    lines[2300:2303] = ["1,,a", "NA,1,a", "1,nan,a"]
    assert both_ways(lines)[2][-1]["lines"] == [2301, 2302, 2303]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_text_columns(both_ways, rng, encoding):
    notes = rng.choice(["café", '"a, b"', " pad ", "NA", "", '"say ""hi"""'], ROWS)
    lines = ["note,x,y", *(f"{note},{k},{k % 7}" for k, note in enumerate(notes))]
    lines[2100:2103] = ["note,x,y", "# a,1,2", '"two\nlines",1,2']
    columns = both_ways([*lines, "Total,5,5", *[",,"] * 9000], encoding=encoding, note=True)[0]
    assert set(columns[2]) == {"café", "a, b", "pad", "NA", 'say "hi"', "two lines"}


def test_later_rows_settle_the_order_of_dates(both_ways):
    lines = ["day,y", *(f"{1 + k // 200:02}/02/2026,{k}" for k in range(ROWS + 999))]
    assert str(both_ways(lines)[0][0][0]) == "2026-02-01 00:00:00"


def test_old_mac_line_ends(both_ways, rng):
    assert len(both_ways(["\r".join(lines_of(FORMS["commas"], rng)[0])])[1]) == ROWS


def test_utf16(both_ways, rng):
    lines, _ = lines_of(FORMS["commas"], rng)
    assert len(both_ways(lines, encoding="utf-16")[1]) == ROWS


@pytest.mark.parametrize(
    "row",
    ["1,5,2", "1,5,,2", "1,5,2O", "1,5,", "1,5,fine", "1,5,,,7", "# a, b, c", "1", "1,2O", ""],
)
def test_a_late_odd_row_in_a_table_of_just_x_and_y(both_ways, row):
    lines = ["x,y", *(f"{k}.5,{k % 7}" for k in range(ROWS))]
    lines[2300] = row
    result = both_ways(lines)
    assert isinstance(result, str) == (row[-1:] in ("2", "O"))
