"""Small files, as people save them."""

import datetime
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from polytame.errors import InputError
from polytame.io.tables import ReadOptions, Wanted, read_table, read_values

X, Y = [0.5, 1.0, 30.0], [2.125, -3.75, 1809.0]
ROWS = "0.5,2.125\n1,-3.75\n30,1809\n"


@pytest.fixture
def read(tmp_path):
    def read(content, x=None, y=None, **options):
        path = tmp_path / "table"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = {"x": Wanted(x, dates=True), "y": Wanted(y)}
        return read_table(path, wanted, ReadOptions(**options)).complete_rows()

    return read


def values(table):
    return [column.values.tolist() for column in table.columns.values()]


def names(table):
    return [column.name for column in table.columns.values()]


def left_out(table):
    return {rows.reason: rows.lines.tolist() for rows in table.left_out}


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + ROWS,
        ("x,y\n" + ROWS).replace("\n", "\r"),
        ("x,y\n" + ROWS).replace("\n", "\r\r\n"),
        ("x,y\n" + ROWS).replace("\n", ",\n"),
        ("x,y\n" + ROWS).replace(",", "\t"),
        ("x,y\n" + ROWS).replace(",", " , "),
        ("x,y\n" + ROWS).replace(",", " "),
        "sep=;\nx;y\n0,5;2,125\n1;-3,75\n30;1.809,0\n",
        "x;y\n0,5;2,125\n1;−3,75\n30;1\u00a0809\n",
        "x y\n0,5 2,125\n1 -3,75\n30 1809\n",
        'x,y\n"0,5","2,125"\n1,"-3,75"\n30,1809\n',
        'x,y\n.5,2.125\n１,(3.75)\n3D1,"1,809.0"\n',
        "x\ty\n50e-2\t$2.125\n+1\t-$3.75\n30.\t$1'809\n",
        "| x | y |\n|---|---|\n| 0.5 | 2.125 |\n| 1 | -3.75 |\n| 30 | 1809 |\n",
        "Run 7, 2026\nDate:,2026-01-01\nGain,2\n\nx,y\nkN,mV\n" + ROWS + "\nTotal,1807.375\n",
        "Operator,Ann\nx,y\n" + ROWS + "Exported by logger 3\n",
        "Inputs,Outputs\nx,y\n" + ROWS,
        "# x,y\n" + ROWS,
        "Gain 3 dB\n" * 20 + "x,y\n" + ROWS,
        "x\t\ty\n0.5\t\t2.125\n1.00000000\t-3.75\n30\t\t1809\n",
        "x,y\n" + ROWS + "\x1a",
        ",x,y\n0,0.5,2.125\n1,1,-3.75\n2,30,1809\n",
        '"x" "y"\n"1" 0.5 2.125\n"2" 1 -3.75\n"3" 30 1809\n',
        'id,x,y,note\na,0.5,2.125,"two\nlines, 3"\nb,1,-3.75,5" pipe\nc,30,1809,\nTotal,31.5,9\n',
        "x,y\n0.5,2.125\nx,y\n1,-3.75,check this\n# pause\n30,1809\n",
        "  x      y  z\n0.5  2.125  1\n0.7         2\n  1  -3.75\n 30   1809  4\n",
    ],
)
def test_each_form_gives_the_clean_result(read, text):
    table = read(text)
    assert values(table) == [X, Y]
    assert names(table) == ["x", "y"]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]
)
def test_encodings(read, encoding):
    table = read("T [°C];Größe\n0,5;2,125\n1;–3,75\n30;1809\n".encode(encoding))
    assert (names(table), values(table)) == (["T [°C]", "Größe"], [X, Y])


def test_short_utf8_is_not_taken_for_windows_text(read):
    assert values(read("x,y\n1,−0.25\n2,3\n"))[1] == [-0.25, 3]


def test_named_encoding(read):
    assert names(read(("Сила,y\n" + ROWS).encode("cp1251"), encoding="cp1251"))[0] == "Сила"


def test_every_row_left_out_is_located(read):
    table = read(
        "Title\n# note\nx,y\ns,m\n0,NA\n1,2\n\n#N/A,3\n2,-999.0\n3,4\n4,5\nEnd\n",
        na=("-999",),
        skip="11",
    )
    assert values(table) == [[1, 3], [2, 4]]
    assert left_out(table) == {
        "title": [1], "comment": [2], "units": [4], "missing value": [5, 8, 9],
        "blank": [7], "skipped": [11], "footer": [12],
    }  # fmt: skip
    assert table.left_out[-1].describe("line") == "3 rows, missing value: lines 5, 8-9"


@pytest.mark.parametrize(
    "slip", ["1O.5", "3..2", "O.5", "1 2", "12a", "x12", "1e999", "inf", "<0.1"]
)
@pytest.mark.parametrize("header", ["", "x,y\n"])
@pytest.mark.parametrize("row", [0, 2, 4])
@pytest.mark.parametrize("column", [0, 1])
def test_a_slip_is_refused_wherever_it_stands(read, slip, header, row, column):
    cells = [[f"{k}.5", f"{k * k}.25"] for k in range(5)]
    cells[row][column] = slip
    with pytest.raises(InputError) as error:
        read(header + "\n".join(map(",".join, cells)))
    assert f"Line {row + 1 + bool(header)}" in str(error.value)
    assert slip in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1O.5,2O.5\n1,2\n3,4\n", "Line 1.*'1O.5'"),
        ("x,y\n1,2\n3,4\n1O.5,\n", "Line 4.*'1O.5'"),
        ("x,y\n1,2\n2,3\n3,1,809\n", "Line 4 has more cells"),
        ("x,y\n0,5,2,125\n1,5,3,75\n", "Line 2 has more cells"),
        ("x,y\n1,2\n3,4\na,b\n5,6\n", "Line 4.*skip=4"),
        ("x;y\n1;2.5\n2;3,5\n3;4.5\n", "Line 3.*decimal mark"),
        ("x\ty\n1\t2.125\n2\t3,75\n3\t4.125\n", "ambiguous"),
        ("x,y\n1,5%\n2,0.06\n", "Line 3.*unit"),
        ("x,y\n2026-01-01,1\n2026-02-30,2\n", "Line 3.*not a valid date"),
        ("x,y\n2026-01-01 10:00Z,1\n2026-01-01 11:00,2\n", "Line 3.*zone"),
        ('x,y,z\n1,2,"a\n3,4,b\n5,6,"c"\n', "Line 2 opens a quote"),
        ("x,y\n1,2\n3,4\n5;6\n", "Line 4.*'5;6'"),
        ("x,y,z\n1,2 kg,5\n3,4 kg,6\n", "Line 2.*'2 kg'"),
        ("x,y,z\n1,2,5\n3,ERR,6\n4,ERR,7\n", "Line 3.*na=MARK"),
        ("x,y\n", "No rows of numbers"),
        ("x\n1\n2\n", "No column of numbers is left for y"),
        ("", "empty"),
        (bytes(range(256)), "not a table"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"PAR1\x15junk", "damaged"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "option", "setting", "y"),
    [
        ("x\ty\n1\t1,234\n2\t2,500\n", "decimal", ",", [1.234, 2.5]),
        ('x,y\n1,"1,234"\n2,950\n', "decimal", ".", [1234, 950]),
        ("x;y\n1;1.234\n2;950\n", "decimal", ",", [1234, 950]),
        ("x,y\n01/02/2026,1\n02/03/2026,2\n", "date_order", "dmy", [1, 2]),
        ("nm,2020\n1,5\n2,6\n", "header", 1, [5, 6]),
    ],
)
def test_the_option_that_a_message_names_settles_it(read, text, option, setting, y):
    with pytest.raises(InputError, match=f"{option}="):
        read(text)
    assert values(read(text, **{option: setting}))[1] == y


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31/01/2026", "01/02/2026"], "2026-02-01"),
        (["1/31/2026", "1/2/2026 1:05 PM"], "2026-01-02T13:05"),
        (["31.01.2026 12:00:01,5"], "2026-01-31T12:00:01.5"),
        (["2026-01-31T05:30+05:30"], "2026-01-31"),
        (["31-Jan-26"], "2026-01-31"),
        (["September 3, 2026"], "2026-09-03"),
        (["2026-03"], "2026-03-01"),
    ],
)
def test_dates(cells, expected):
    assert read_values(cells)[-1] == np.datetime64(expected)


@pytest.mark.parametrize(
    "text", ["day,time,y\n{0},{1},1\n{0},{2},2", "day y\n{0} {1} 1\n{0} {2} 2"]
)
def test_a_time_column_joins_its_date(read, text):
    table = read(text.format("2026-01-31", "10:00", "11:30:15"))
    assert values(table)[0][1] == datetime.datetime(2026, 1, 31, 11, 30, 15)
    assert names(table) == ["day", "y"]


def test_columns_by_name_or_position(read):
    text = "a,Load (kN),b,b\n1,2,3,4\n5,6,7,8\n"
    assert values(read(text, "LOAD", "4")) == [[2, 6], [4, 8]]
    assert values(read(text, y="a")) == [[2, 6], [1, 5]]
    with pytest.raises(InputError, match="y=3 or y=4"):
        read(text, y="b")
    with pytest.raises(InputError, match=r"no column 'c'.*'Load \(kN\)'"):
        read(text, "c")


def test_numbers_are_correctly_rounded(read, rng):
    texts = [f"{rng.integers(10**18)}.{rng.integers(10**18)}" for _ in range(200)]
    text = "".join(f"{k};{number.replace('.', ',')}\n" for k, number in enumerate(texts))
    assert values(read(text))[1] == [float(Fraction(number)) for number in texts]


def test_workbook(read, tmp_path):
    y = [1.2345678901234e-12, 0.1234567890123456, 1e21]
    days = [datetime.datetime(2026, 1, day, 6) for day in (1, 2, 3)]
    with xlsxwriter.Workbook(tmp_path / "table", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write_row(0, 0, ["Run", 7])
        sheet = book.add_worksheet("Data")
        for index, row in enumerate([("day", "y"), *zip(days, y, strict=True), (days[0], None)]):
            sheet.write_row(index + 2, 1, row)
    table = read(None)
    assert (values(table), table.sheet) == ([days, y], "Data")
    assert left_out(table) == {"missing value": [7]}
    with pytest.raises(InputError, match="'Cover', 'Data'"):
        read(None, sheet="Other")


@pytest.mark.parametrize("rows", [5, 5000])
def test_parquet(read, tmp_path, rng, rows):
    x = np.datetime64("2026-01-01", "us") + np.arange(rows) * np.timedelta64(1500, "ms")
    y = rng.normal(size=rows).astype(np.float32)
    y[-2] = np.nan
    zoned = pl.Series(x).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    pl.DataFrame({"id": ["#a"] * rows, "t": zoned, "y": y}).write_parquet(tmp_path / "table")
    table = read(None)
    assert values(table) == [np.delete(x, -2).tolist(), np.delete(y, -2).tolist()]
    assert left_out(table) == {"missing value": [rows - 1]}


def test_damaged_text_gives_a_table_or_a_refusal(read, rng):
    text = "Title\nx,y,z\ns,m,m\n" + "2026-01-13,1.5,2\n" * 3
    pieces = [*',;\t "#\n\r.-1e(%', "\n\n", "NA", "²"]
    tables = 0
    for _ in range(300):
        letters = list(text[rng.integers(30) :])
        for _ in range(rng.integers(1, 12)):
            letters[rng.integers(len(letters))] = rng.choice(pieces)
        try:
            table = read("".join(letters))
        except InputError:
            continue
        tables += 1
        assert all(len(column) == len(table.lines) for column in values(table))
    assert tables > 10


def test_reference_files(shared):
    for path in (shared / "inputs/files").iterdir():
        if path.name != "ambiguous_dates.csv":
            x, y = values(read_table(path, {"x": Wanted(), "y": Wanted()}).complete_rows())
            assert (len(x), y) == (6, [1.5 + 0.25 * v + 2 * v * v for v in x]), path.name


@pytest.mark.parametrize(
    ("name", "x", "y", "rows"),
    [
        ("gistemp_global.csv", "year", "J-D", 137),
        ("co2_daily_dates.csv", None, None, 18304),
        ("battery_pocv.txt", "Capacity/mA.h", "Ewe-Ece/V", 9740),
    ],
)
def test_files_from_the_wild(shared, name, x, y, rows):
    table = read_table(shared / "data/wild" / name, {"x": Wanted(x, dates=True), "y": Wanted(y)})
    assert len(table.complete_rows().lines) == rows


@pytest.mark.parametrize("slip", ["lO,", ",lO", "l0,2O", "1O,l", "O,2.O"])
@pytest.mark.parametrize("form", ["{slip}\n{rows}", "x,y\n{slip}\n{rows}", "x,y\n{rows}{slip}\n"])
def test_letters_typed_for_digits_are_refused_or_quoted(read, form, slip):
    try:
        table = read(form.format(slip=slip, rows=ROWS))
    except InputError as error:
        assert "is not a number" in str(error)
    else:
        assert "" in slip.split(",") and not form.endswith("{slip}\n")
        shown = [*names(table), *(rows.describe("line") for rows in table.left_out)]
        assert "lO" in "".join(shown)


@pytest.mark.parametrize("header", ["I0,I1", "O2,l", "2θ,I"])
def test_names_may_look_like_digits(read, header):
    assert names(read(f"{header}\n{ROWS}")) == header.split(",")


def test_rows_judged_by_their_look_are_quoted(read):
    table = read(f"Run 7\nx,y\ns,V\n{ROWS}a\nb\n\nc\nd\nten,five\n")
    assert [rows.describe("line") for rows in table.left_out] == [
        "1 row, title: line 1 ('Run 7')",
        "1 row, units: line 3 ('s,V')",
        "5 rows, footer: lines 7-8, 10-12 ('a', 'b', ..., 'd', 'ten,five')",
    ]


@pytest.mark.parametrize("text", [f"x,y\n<0.5,<LOD\n{ROWS}", f"x,y\n{ROWS}> ULOQ,> ULOQ\n"])
def test_a_row_past_the_limit_of_detection_is_no_header_or_footer(read, text):
    with pytest.raises(InputError, match="is not a number"):
        read(text)
