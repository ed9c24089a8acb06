"""Files in the forms that instruments export, and files that hold several tables."""

import datetime
import re

import numpy as np
import pytest
import xlsxwriter

from polytame.errors import InputError
from polytame.io.tables import ReadOptions, Wanted, read_table, read_values
from polytame.io.tables.sources import chunks, text

X = [0.5, 1.5, 2.5, 4.0, 7.0]
Y = [2.0, 4.0, 6.0, 9.0, 15.0]


def rows(form, x=X, y=Y):
    pairs = enumerate(zip(x, y, strict=True), 1)
    return "".join(form.format(k=k, x=a, y=b) + "\n" for k, (a, b) in pairs)


def with_commas(form):
    return rows(form).replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, by=None, **options):
        path = tmp_path / "table"
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = {"x": Wanted(dates=True), "y": Wanted()}
        wanted |= {"by": Wanted(by, text=True)} if by else {}
        return read_table(path, wanted, ReadOptions(**options)).complete_rows()

    return read


def values(table):
    return [column.cells().tolist() for column in table.columns.values()]


def names(table):
    return [column.name for column in table.columns.values()]


LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nDate\t2026/03/21\n"
    "Time\t10:15:02,25\n***End_of_Header***\t\n\t\n"
)
SEGMENT = (
    "Channels\t2\t\t\nSamples\t5\t5\t\nDate\t2026/03/21\t2026/03/21\t\n"
    "Time\t10:15:02,25\t10:15:02,25\t\nY_Unit_Label\tN\tV\t\nX0\t0,0E+0\t0,0E+0\t\n"
    "Delta_X\t1,0E-3\t1,0E-3\t\n***End_of_Header***\t\t\t\nX_Value\tForce\tOutput\tComment\n"
)
CERTIFIED = (
    "Dataset Name:  Demo\n\nData:          1 Response Variable (y)\n               5 Observations\n"
    "\n     Parameter     Estimate      of Estimate\n"
    + "".join(f"        B{k}       -1.2{k}E+02      0.{k}5\n" for k in range(11))
    + "\n     R-Squared     0.9999\n\nRegression   1    42.5    42.5    543.7\n"
    "Residual     3    26.6    0.78\n\n\nData:       y          x\n"
)
SETTINGS = ["Record Length,5", "Sample Interval,0.01", "Source,CH1", *[","] * 2]
UNNAMED = ["column 1", "column 2"]
FORMS = {
    "labview": (LABVIEW + SEGMENT + with_commas("\t{x}\t{y}"), ["Force", "Output"]),
    "labview with x": (LABVIEW + SEGMENT + with_commas("{x}\t{y}\t{k}"), ["X_Value", "Force"]),
    "nist": (CERTIFIED + rows("{y:14}{x:11}"), ["x", "y"]),
    "jcamp": (
        "##TITLE= a\n##NPOINTS= 5\n##XYPOINTS= (XY..XY)\n" + rows("{x} {y}") + "##END=",
        UNNAMED,
    ),
    "commas twice": (with_commas("{x}, {y}"), UNNAMED),
    "commas twice, named": ("nm, A\n" + with_commas("{x}, {y}"), ["nm", "A"]),
    "commas twice, tabbed": ("nm,A\n" + with_commas("{x},\t{y}"), ["nm", "A"]),
    "form feeds": ("a b\n" + rows("{x} {y}").replace("\n2.5", "\n\f\na b\n2.5"), ["a", "b"]),
    "lone numbers above": ("%T\n9.0\n0.0\n#DATA\n" + rows("{x}\t{y}"), UNNAMED),
    "padded last column": ("a,b,c\n" + rows("{x},{y:.0f},  {k}"), ["a", "b"]),
    "counter": ('"Plot Title: 7"\n"#","a","b","End"\n' + rows("{k},{x},{y},"), ["a", "b"]),
    "named counter": ("Sample No.;a;b\n" + with_commas("{k};{x};{y}"), ["a", "b"]),
    "campbell": (
        '"TOA5","site","CR1000","1234"\n"a","RECORD","b"\n"TS","RN","degC"\n"","Smp","Avg"\n'
        + rows("{x},{k},{y}"),
        ["a", "b"],
    ),
    "constants": ("rpm,a,gain,b\n" + rows("900,{x},2.5,{y}"), ["a", "b"]),
    "settings beside": (
        "".join(map("{},,{},{},\n".format, SETTINGS, X, Y)),
        ["column 4", "column 5"],
    ),
    "settings above": (
        "Points,5,5\nXInc,0.1,0.1\nXOrg,0,0\nTime,CH1,CH2\n" + rows("{x},{y},{k}"),
        ["Time", "CH1"],
    ),
    "settings, no names": ("Gain,2\nOffset,0.5\n\n" + rows("{x},{y}"), UNNAMED),
    "settings in the units": (
        "X,CH1,Start,Increment,\nSecond,Volt,-6e-3,1e-5\n" + rows("{x},{y},"),
        ["X", "CH1"],
    ),
    "settings below": (
        "XUNITS,NM\nNPOINTS,5\nXYDATA\n" + rows("{x},{y}") + "\n[Details]\nSlit,2 nm\nScans,3\n",
        UNNAMED,
    ),
    "spectrometer": (
        "Integration Time (sec): 1.0E-1\nPixels: 5\n>>>>>Begin Spectral Data<<<<<\n"
        + rows("{x}\t{y}")
        + ">>>>>End Spectral Data<<<<<\n",
        UNNAMED,
    ),
    "time stamp": ("2026-03-21 10:15:02\nload output\n" + rows("{x} {y}"), ["load", "output"]),
    "side by side": (
        "Run A,,,Run B,\na,b,,a2,b2\n" + rows("{x},{y},,{k},7") + ",,,6,8\n",
        ["a", "b"],
    ),
    "placeholders": (
        "Year, Day, Area\nYYYY, DD, 10^6 sq km\n" + rows("{x}, {y}, {k}"),
        ["Year", "Day"],
    ),
    "padding": (
        "SPEC01" + "\0" * 13 + "\r\nT °C;b\r\n" + rows("{x};{y}") + "\0" * 500,
        ["T °C", "b"],
    ),
    "pages": ("a,b\n" + rows("{x},{y}").replace("\n2.5", "\n\n# page 2\na,b\n2.5"), ["a", "b"]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_exports(read, form, encoding):
    content, expected = FORMS[form]
    table = read(content.encode(encoding))
    assert (values(table), names(table)) == ([X, Y], expected)


@pytest.mark.parametrize(
    ("name", "expected", "first", "count"),
    [
        ("comma-comma.txt", UNNAMED, [400.25, 10.5], 5),
        ("nist-style.dat", ["x", "y"], [1, 3], 5),
        ("hash-header.csv", ["Date Time", "Temp"], [datetime.datetime(2026, 3, 21, 13), 20], 4),
        ("labview-no-x.lvm", ["Force", "Output"], [0.5, 2], 5),
        ("units-as-names.csv", ["Year", "Month"], [2000, 1], 6),
        ("nul-padded-title.txt", ["Wave", "Counts"], [1, 3], 5),
        ("elapsed-time.txt", ["Time", "A1"], [0, 0.1], 6),
        ("constant-first-column.csv", ["flow", "pressure"], [0, 20], 5),
    ],
)
def test_reference_files(read, shared, name, expected, first, count):
    table = read((shared / "inputs/instruments" / name).read_bytes())
    assert (names(table), [c[0] for c in values(table)], len(table.lines)) == (
        expected,
        first,
        count,
    )


def test_columns_passed_over_are_named(read):
    table = read("id,rpm,a,b,c,note\n" + rows("{k},900,{x},{y},{k},ok"))
    assert (names(table), table.other_columns) == (["a", "b"], ["id", "rpm", "c"])


@pytest.mark.parametrize("header", ["dose,response,sd", "id,response"])
def test_an_x_that_happens_to_count_is_kept(read, header):
    table = read(f"{header}\n" + rows("{k},{y}" + ",{x}" * (header.count(",") - 1)))
    assert values(table) == [[1, 2, 3, 4, 5], Y]


def advice(read, content, **options):
    """What each way out of a refusal gives: the first block, the second, and all."""
    with pytest.raises(InputError, match="--pool") as refusal:
        read(content, **options)
    skips = re.findall(r"skip=(\S+)", str(refusal.value))
    return [*(read(content, skip=skip) for skip in skips), read(content, pool=True)]


DARK = [0.25, 0.5, 0.25, 0.75, 0.5]
BREAKS = ["\n", "\n\n", "# dark\n", "##END=\n##TITLE= dark\n", "Dark\n", "Scan{0}2\n", "a{0}b\n",
          "\nDark\na{0}b\ns{0}V\n", "----------\n", "2\n", "NaN{0}NaN\n"]  # fmt: skip


@pytest.mark.parametrize("sign", [",", "\t", " "])
@pytest.mark.parametrize("between", BREAKS)
@pytest.mark.parametrize("again", [X, X[::-1], [0.1, 0.4, 1.0, 3.0, 9.0]])
def test_blocks_are_chosen_or_pooled_on_purpose(read, sign, between, again):
    form = sign.join(["{x}", "{y}"])
    content = f"a{sign}b\n" + rows(form) + between.format(sign) + rows(form, again, DARK)
    first, second, pooled = advice(read, content)
    assert (values(first), names(first)) == ([X, Y], ["a", "b"])
    assert (values(second), names(second)) == ([again, DARK], ["a", "b"])
    assert values(pooled) == [X + again, Y + DARK]


@pytest.mark.parametrize("other", ["\nmA\n{0}", "mA,mV\n{0}", "\nmA,mV,T\n{1}"])
def test_another_heading_parts_tables_though_x_goes_on(read, other):
    far = [10.0 * k for k in range(1, 9)]
    second = other.format(rows("{x},{y}", far, far), rows("{x},{y},{k}", far, far))
    with pytest.raises(InputError, match="skip=7- for the first block, skip=1-6 for the second"):
        read("a,b\n" + rows("{x},{y}") + second)
    assert values(read(None, skip="7-")) == [X, Y]
    assert values(read(None, skip="1-6")) == [far, far]


def test_titled_comments_part_blocks_whatever_x_does(read):
    far = [30, 10, 50, 20, 40]
    content = "a,b\n# Run 1\n" + rows("{x},{y}") + "# Run 2\n" + rows("{x},{y}", far)
    first, second, _ = advice(read, content)
    assert (values(first), values(second), names(second)) == ([X, Y], [far, Y], ["a", "b"])


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("name,a,b\n" + rows("s{k},{x},{y}"), "c,d\n" + rows("{k},{y}")),
        ("a,b\n" + rows("{x},{y}"), "day,d\n" + rows("2026-01-0{k},{y}") * 2),
        ("a,b,,\n" + rows("{x},{y},,"), ",,c,d\n" + rows(",,{k},{y}")),
        ("a,b\n" + rows("{x},{y}\n"), "# dark\n" + rows("{k},{y}\n")),
    ],
)
def test_tables_of_different_forms(read, above, below):
    with pytest.raises(InputError, match="--pool") as refusal:
        read(f"{above}\n{below}")
    first, second = (
        read(None, skip=skip) for skip in re.findall(r"skip=(\S+)", str(refusal.value))
    )
    assert (values(first), values(second)[1][:5]) == ([X, Y], Y)


@pytest.mark.parametrize("content", ["a,b\nblank,1\n\n{}", "a,b\n{}\nERR,5\n"])
def test_a_row_beside_a_blank_line_is_not_lost(read, content):
    with pytest.raises(InputError, match="is not a number"):
        read(content.format(rows("{x},{y}")))


def test_whole_numbers_before_a_remark_stay_apart(read):
    assert values(read(rows("{k},{y:.0f}, ok"))) == [[1, 2, 3, 4, 5], Y]


def test_segments_with_their_own_settings(read):
    content = LABVIEW + SEGMENT + with_commas("\t{x}\t{y}") + "\n" + SEGMENT
    first, second, pooled = advice(read, content + rows("\t{x}\t{y}", y=DARK).replace(".", ","))
    assert [values(t)[1] for t in (first, second, pooled)] == [Y, DARK, Y + DARK]


def test_the_second_of_three_unsorted_blocks(read):
    x = [3, 1, 5, 2, 4]
    content = "\n".join(rows("{x},{y}", x, y) for y in (Y, DARK, X))
    assert [values(table)[1] for table in advice(read, content)] == [Y, DARK, Y + DARK + X]


@pytest.mark.parametrize("every", [1, 2, 3, 7, 20])
@pytest.mark.parametrize("order", [np.sort, np.asarray, lambda x: np.sort(x // 10)])
def test_blank_lines_do_not_part_one_table(read, rng, every, order):
    x = order(rng.uniform(0, 100, 40)).tolist()
    lines = (f"{v},{v / 20 + rng.normal()}\n" for v in x)
    content = "".join(line + "\n" * (k % every == 0) for k, line in enumerate(lines, 1))
    assert values(read(content))[0] == x


@pytest.mark.parametrize("between", ["\n", "\n\n", "# second\n", "a,b\n"])
def test_blocks_whose_x_has_no_order(read, between):
    x, other = [5.5, 1.5, 9.75, 4.0, 2.25, 8.0], [3.5, 7.5, 0.5, 9.0, 6.0, 2.5]
    rising, falling = [1 + 2 * v for v in x], [9 - v for v in other]
    content = "a,b\n" + rows("{x},{y}", x, rising) + between + rows("{x},{y}", other, falling)
    assert list(map(values, advice(read, content))) == [
        [x, rising],
        [other, falling],
        [x + other, rising + falling],
    ]


def test_a_gap_in_a_table_sorted_by_y_parts_nothing(read, rng):
    x = rng.uniform(size=40).tolist()
    table = read(rows("{x},{y}", [*x[:20], "NA", *x[20:]], [1] * 21 + [9] * 20))
    assert values(table)[0] == x


@pytest.mark.parametrize("header", ["", "nm,A\n"])
@pytest.mark.parametrize("form", ["{x},{y}", "{x:.2f},{y:.3f}", "{x:.3e},{y:.3e},{x}"])
def test_decimal_commas_between_commas(read, header, form):
    if "e" in form:
        header = header.replace("A", "A,B")
    with pytest.raises(InputError, match='separator=", "'):
        read(header + with_commas(form))
    assert values(read(None, separator=", ")) == [X, Y]


@pytest.mark.parametrize(
    "content",
    [
        "1,3,7,12\n2,5,9,4\n3,7,1,8\n",
        "4,30,7,1\n2,5,9,4\n3,7,1,8\n",
        "4, 3, 7, 1\n2, 5, 9, 4\n3, 1, 1, 8\n",
    ],
)
def test_four_columns_of_integers_stay_four(read, content):
    cells = [[int(cell) for cell in line.split(",")] for line in content.splitlines()]
    assert values(read(content)) == [[row[k] for row in cells] for k in (0, 1)]


@pytest.mark.parametrize(
    ("name", "form"),
    [("SampleID", "{k}"), ("Messung", "{k}"), ("Index", "{k}.000")],
)
def test_more_counters(read, name, form):
    assert values(read(f"{name},a,b\n" + rows(form + ",{x},{y}"))) == [X, Y]


def test_a_counter_before_dates_needs_no_name(read):
    assert values(read(rows("{k},2026-01-1{k},{y}")))[1] == Y


def test_a_constant_may_be_written_in_several_ways(read):
    assert names(read("gain,a,b\n1.0e3,1,3\n1000,2,5\n1000.0,3,7\n")) == ["a", "b"]


def test_a_number_far_beside_the_table_is_a_note(read):
    assert values(read("a,b\n" + rows("{x},{y}").replace("4.0\n", "4.0,,,0.98\n"))) == [X, Y]


def test_a_sheet_of_settings_is_passed_over(read, tmp_path):
    sheets = [("Serial", 12, "Rev", 3), ("Gain", 2, "Offset", 1)], zip(X, Y, strict=True)
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for index, row in enumerate(cells):
                sheet.write_row(index, 0, row)
    assert values(read(None)) == [X, Y]


def test_groups_may_each_start_again(read):
    content = "g,a,b\n" + rows("one,{x},{y}") + "\n" + rows("two,{x},{y}")
    assert values(read(content, by="g"))[0] == X + X


def test_blocks_of_a_large_file(read, monkeypatch):
    monkeypatch.setattr(text, "LARGE_BYTES", 1000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 9000)
    x = list(range(2500))
    content = "a,b\n" + "# next\n".join(rows("{x},{y}", x, [v + k for v in x]) for k in range(3))
    first, second, pooled = advice(read, content)
    assert (values(first), values(second)) == ([x, x], [x, [v + 1 for v in x]])
    assert (names(second), len(pooled.lines)) == (["a", "b"], 7500)


def test_stacked_tables_in_a_sheet(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "table") as book:
        sheet = book.add_worksheet()
        cells = [("V", "out"), *zip(X, Y, strict=True), (), (), ("mA",), (10, 1), (20, 2), (30, 4)]
        for index, row in enumerate(cells):
            sheet.write_row(index, 0, row)
    first, second, _ = advice(read, None)
    assert (values(first), values(second)) == ([X, Y], [[10, 20, 30], [1, 2, 4]])


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["#1", "#1", "#2", "#2", "#3"], ["#1", "#1", "#2", "#2", "#3"]),
        (["A", "#2", "A", "# note", "#A"], ["A", "#2", "A"]),
        (["#A", "#A", "#B", "#B", "C"], ["#A", "#A", "#B", "#B", "C"]),
        (["a\u00a0b", "a b", "a  b", "a b\u200b", "A b"], ["a b"] * 4 + ["A b"]),
        (["e\u0301", "é", "é", "e", "e"], ["é", "é", "é", "e", "e"]),
    ],
)
def test_group_names(read, labels, expected):
    content = "g,a,b\n" + "".join(map("{},{},{}\n".format, labels, X, Y))
    assert values(read(content, by="g"))[2] == expected


def test_a_row_of_numbers_may_be_commented_out(read):
    assert values(read("a,b\n#0,9\n" + rows("{x},{y}") + "#9,9\n")) == [X, Y]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["0:30:00", "25:00:00", "1500:00:00.25"], [1800, 90_000, 5_400_000.25]),
        (["-0:00:01,5", "1:30"], [-1.5, 5400]),
        (["12:30.5", "59:59", "1:00:00"], [750.5, 3599, 3600]),
        (["2 days 01:00:00", "1 day, 0:00:01", "-1 day, 23:00:00"], [176_400, 86_401, -3600]),
        (["1.02:00:00", "1:02:00:00", "1:05 PM"], [93_600, 93_600, 47_100]),
    ],
)
def test_durations(cells, seconds):
    assert (read_values(cells) / np.timedelta64(1, "s")).tolist() == seconds


def test_a_name_can_say_that_times_are_in_minutes(read):
    x = read("t (mm:ss),b\n0:30,1\n12:00,2\n").columns["x"].values
    assert (x / np.timedelta64(1, "s")).tolist() == [30, 720]


def test_times_of_day_do_not_wrap_silently(read):
    with pytest.raises(InputError, match="pass midnight near line 4"):
        read("t,b\n23:00:00,1\n23:30:00,2\n00:00:00,3\n00:30:00,4\n")


def test_a_constant_y_is_preferred_to_a_row_counter(read):
    assert names(read("id,a,b\n" + rows("{k},{x},7"))) == ["a", "b"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    content = "g,a,b\n" + "plain,1,2\n" * 60_000 + "café,2,3\ncafè,3,4\n"
    assert values(read(content.encode(encoding), by="g"))[2][-2:] == ["café", "cafè"]


def test_rows_of_the_callers_marks_are_no_heading(read):
    gaps = "p,ERR,OVER\nq,ERR,OVER\n"
    table = read(f"g,a,b\n{gaps}" + rows("s,{x},{y}\n" + gaps), na=("ERR", "OVER"))
    assert (values(table), names(table)) == ([X, Y], ["a", "b"])


def test_a_decimal_comma_beside_whole_numbers_is_not_a_column(read):
    content = "0,1,00\n1,2,50\n2,4,10\n3,5,90\n"
    with pytest.raises(InputError, match="'1,00' may be one number or two"):
        read(content)
    with pytest.raises(InputError, match="'0,05' may be one number or two"):
        read("0,05,3\n0,50,7\n1,25,9\n")
    assert values(read(content, separator=",")) == [[0, 1, 2, 3], [1, 2, 4, 5]]
    assert values(read(content.replace(",00", ",20"))) == [[0, 1, 2, 3], [1, 2, 4, 5]]


def test_the_size_of_a_table_is_not_its_first_point(read):
    content = "5 2\n" + rows("{x} {y}")
    with pytest.raises(InputError, match="Line 1 may give the table's size, 5 rows of 2 columns"):
        read(content)
    assert values(read(content, skip="1")) == [X, Y]
    assert values(read(content, header=0)) == [[5, *X], [2, *Y]]
    assert values(read("5 2\n" + rows("{x} {y}", x=range(6, 11))))[0] == [5, 6, 7, 8, 9, 10]


def test_durations_in_units_are_read(read):
    times = ["1h 30m", "2h05min", "5m 7.5s", "1d 2h", "-1 hour 2 minutes"]
    table = read("t,a,b\n" + rows("{x},{y},{k}", x=times))
    seconds = table.columns["x"].values / np.timedelta64(1, "s")
    assert seconds.tolist() == [5400, 7500, 307.5, 93600, -3720]
