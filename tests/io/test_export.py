"""Exported text is run by the real programs, and compared with `predict`."""

import ctypes
import functools
import math
import re
import shutil
import sqlite3
import subprocess
import zipfile
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

import polytame as pt

RULES = ("polynomial", "linear", "constant", "raise")
AWKWARD = 'a"b\'c\n*/ /* --\r??/\n\\end{x} %$#&_^~\t°\u202e coding: hex """\\'
S = np.linspace(0, 1, 400)
MANY = np.linspace(0, 1, 5000)
CROWDED = 0.5 - 0.5 * np.cos(np.pi * S)
NOISE = np.random.default_rng(0).normal(size=400)


def wave(s):
    return np.sin(7 * s) - 0.3 + 0.05 * NOISE


def times(start, seconds):
    lapse = np.rint(S * seconds).astype("m8[s]")
    return lapse if start is None else np.datetime64(start, "s") + lapse


def clustered(count):
    return np.r_[np.linspace(0, 1e-3, count), -np.linspace(1, 1.001, count)]


CASES = {
    **{
        f"years {degree} {rule}": (1990 + 33.3 * CROWDED, wave(CROWDED), degree, rule, {})
        for degree in (0, 1, 4, 15, 60)
        for rule in RULES
    },
    **{
        f"{basis} {rule}": (S - 3.1, wave(S), 40, rule, {"basis": basis, "penalty": pt.Ridge(1e-3)})
        for basis in ("power", "chebyshev", "legendre", "bernstein")
        for rule in RULES[:2]
    },
    "plain": (4 * S - 3, -((4 * S - 3) ** 2) - S - 2, 2, None, {}),
    "terms": (4 * S - 3, wave(S), None, None, {"terms": [1, 3]}),
    "offset": (S, 300 + wave(S), 9, "linear", {}),
    "tiny": (S * 1e-30, wave(S) * 1e40, 3, "linear", {}),
    "timestamps": (1.7e9 + 0.1 + 77.7 * S, wave(S), 25, "linear", {}),
    "newton": (clustered(6), NOISE[:12], 9, None, {}),
    "newton 60": (np.geomspace(1e-3, 1, 400), wave(S), 60, "linear", {}),
    "automatic": (S, np.abs(S - 0.4) + 0.002 * NOISE, None, None, {}),
    "automatic long": (MANY, np.tanh(80 * (MANY - 0.5)), None, None, {}),
    "degree 257": (CROWDED, wave(CROWDED), 257, "linear", {}),
    "bounded": (S, S**2 + 0.01 * NOISE, 3, None, {"bounds": (-0.01, 1.05), "shape": "increasing"}),
    "bounded long": (S, wave(S), 24, "polynomial", {"bounds": (-1.2, None)}),
    "log": (np.geomspace(0.03, 7e3, 400), wave(S), 22, "linear", {"log_x": True}),
    "log raise": (np.geomspace(0.03, 7e3, 400), wave(S), 2, "raise", {"log_x": True}),
    "log 0": (np.geomspace(0.03, 7e3, 400), wave(S), 0, None, {"log_x": True}),
    "days": (times("2021-03-04T05:06:07", 9e7), wave(S), 12, "linear", {}),
    "hours": (times("1965-03-04T05:06:07", 8e4), wave(S), 3, "raise", {}),
    "long durations": (times(None, 9e6), wave(S), 3, "constant", {}),
    "short durations": (times(None, 900), wave(S), 3, None, {}),
    "awkward": (S, wave(S), 22, "linear", {"names": (AWKWARD, AWKWARD)}),
    **{
        f"column {name}": (S, wave(S), 22, "polynomial", {"names": (name, "y"), "bounds": (-2, 2)})
        for name in ("T", "y", "angle", "order")
    },
}
each_case = pytest.mark.parametrize("case", CASES)


@functools.cache
def prepared(case):
    """The fit, inputs (times in seconds), and the values there: NaN where `predict` refuses."""
    x, y, degree, rule, options = CASES[case]
    fit = pt.fit(x, y, degree, extrapolate=rule, **options)
    low, high = fit.domain
    beyond = (high - low) * np.array([1e-4, 0.01, 0.3])
    outside = fit.axis.values(np.r_[low - beyond, high + beyond]).astype(x.dtype)
    points = np.r_[x[:: len(x) // 12], x[1], x[-2:], outside]
    if fit.axis.log:
        points = np.r_[points, 0.0, -1.0]

    def predicted(point):
        try:
            return fit(point)
        except pt.InputError:
            return math.nan

    return fit, points.astype(float), np.array([predicted(point) for point in points])


def assert_reproduces(case, values, slack=0.0, rounding=2.3e-16):
    """To 1e-12 of the range over the data or, beyond the domain, out to the point itself."""
    fit, _, expected = prepared(case)
    inside = fit(CASES[case][0])
    extent = np.maximum(expected, inside.max()) - np.minimum(expected, inside.min())
    values, known = np.array(values, dtype=float), ~np.isnan(expected)
    assert (np.isnan(values) == ~known).all()
    allowed = (1e-12 + slack) * extent + rounding * np.abs(expected)
    assert (np.abs(values - expected) / allowed)[known].max() <= 1


def python_function(fit, name="curve"):
    names = {}
    exec(compile(fit.export("python", name=name).encode(), "export", "exec"), names)
    return names[name]


def test_the_cases_cover_every_basis_and_the_longest_automatic_fit():
    assert len({prepared(case)[0].polynomial.basis for case in CASES}) == 5
    assert prepared("newton 60")[0].polynomial.basis == "newton"
    assert prepared("automatic long")[0].degree > 180


@each_case
def test_python(case):
    fit, x, expected = prepared(case)
    curve, known = python_function(fit), ~np.isnan(expected)
    values = np.full(x.size, np.nan)
    values[known] = curve(x[known])
    assert_reproduces(case, values)
    assert curve(float(x[0])) == values[0]
    assert math.isnan(curve(math.nan))
    for point in x[~known].tolist():
        with pytest.raises(ValueError, match="outside the domain"):
            curve(point)


@pytest.mark.parametrize(("case", "unit"), [("days", "M8[ns]"), ("long durations", "m8[ns]")])
def test_python_takes_numpy_times(case, unit):
    fit, x = prepared(case)[0], CASES[case][0].astype(unit).reshape(20, 20)
    assert python_function(fit, "drift")(x) == pytest.approx(fit(x), abs=1e-12)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    folder = tmp_path_factory.mktemp("c")
    functions = [prepared(case)[0].export("c", name=f"f{k}") for k, case in enumerate(CASES)]
    (folder / "curves.c").write_text("".join(functions), encoding="utf-8")
    flags = "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wmissing-prototypes -Werror"
    command = f"gcc {flags} -O1 -shared -fPIC curves.c -o curves.so -lm"
    subprocess.run(command.split(), cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "curves.so"))


@each_case
def test_c(case, library):
    curve = library[f"f{list(CASES).index(case)}"]
    curve.argtypes, curve.restype = [ctypes.c_double], ctypes.c_double
    assert_reproduces(case, [curve(x) for x in prepared(case)[1]])
    assert math.isnan(curve(math.inf))


@pytest.fixture(scope="module", params=["sqlite", "duckdb"])
def query(request):
    if request.param == "duckdb":
        database = pytest.importorskip("duckdb").connect()
    else:
        database = sqlite3.connect(":memory:")
        if ("ENABLE_MATH_FUNCTIONS",) not in database.execute("PRAGMA compile_options"):
            pytest.skip("this SQLite has no mathematical functions")

    def query(fit, values, kind="DOUBLE"):
        column = fit.names[0].replace('"', '""')
        database.execute("DROP TABLE IF EXISTS data")
        database.execute(f'CREATE TABLE data (id INTEGER, "{column}" {kind})')
        cells = [cell for row in enumerate(values) for cell in row]
        database.execute("INSERT INTO data VALUES " + ",".join(["(?, ?)"] * len(values)), cells)
        rows = database.execute(f"SELECT {fit.export('sql')} FROM data ORDER BY id").fetchall()
        return [value for (value,) in rows]

    yield query
    database.close()


@each_case
def test_sql(case, query):
    fit, x, _ = prepared(case)
    *values, null, nan, infinite = query(fit, [*x.tolist(), None, math.nan, math.inf])
    assert_reproduces(case, values)
    assert null is nan is infinite is None


@pytest.mark.parametrize("kind", ["INTEGER", "DECIMAL(9, 2)", "REAL"])
def test_sql_columns_of_other_types(kind, query):
    fit, years = prepared("years 4 linear")[0], [1980, 1995, 2011, 2030]
    assert query(fit, years, kind) == pytest.approx(fit(years), abs=1e-12)


def test_sqlite_does_not_take_text_or_a_missing_column_for_zero():
    text = prepared("plain")[0].export("sql")
    for table in ("SELECT '' AS x", "SELECT 'n/a' AS x", "SELECT 1 AS other"):
        assert sqlite3.connect(":memory:").execute(f"SELECT {text} FROM ({table})").fetchone() == (
            None,
        )


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """Each case's column of results, the last two from a blank cell and from text."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("excel")
    with pytest.importorskip("xlsxwriter").Workbook(folder / "in.xlsx") as book:
        for case in CASES:
            (fit, x, _), sheet = prepared(case), book.add_worksheet()
            if fit.axis.is_time:
                x = x / 86400 + (25569 if fit.axis.kind == "dates" else 0)
            for row, value in enumerate([*x.tolist(), None, "text"]):
                if isinstance(value, float):  # the writer keeps only 16 digits of a number
                    head = float(f"{value:.15g}")
                    value = f"={head!r}+{value - head!r}"
                sheet.write(row, 0, value)
                sheet.write_formula(row, 1, fit.export("excel", name=f"A{row + 1}").strip())
    # LibreOffice recalculates only the cells that hold no stored result.
    with zipfile.ZipFile(folder / "in.xlsx") as old, zipfile.ZipFile(folder / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f>"))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "fods", "b.xlsx"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
    tables = ElementTree.parse(folder / "b.fods").findall(".//{*}table")

    def result(cell):
        text = cell.findtext("{*}p")
        value = cell.get("{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value")
        return math.nan if text == "#N/A" else text if text.startswith(("#", "Err")) else value

    rows = ([row[1] for row in table.findall("{*}table-row") if len(row) > 1] for table in tables)
    return {case: list(map(result, cells)) for case, cells in zip(CASES, rows, strict=True)}


@each_case
def test_excel(case, recalculated):
    *values, blank, text = recalculated[case]
    fit = prepared(case)[0]
    # A date cell is itself rounded, to 4e-12 days, and LibreOffice saves 15 digits of a result.
    days = np.ptp(CASES[case][0]) / np.timedelta64(1, "D") if fit.axis.kind == "dates" else math.inf
    assert_reproduces(case, values, slack=4e-11 / days, rounding=5e-15)
    assert math.isnan(blank) and math.isnan(text)


@each_case
def test_excel_limits(case):
    formula = prepared(case)[0].export("excel").strip()
    assert len(formula) <= 8192
    assert np.cumsum([(c == "(") - (c == ")") for c in formula]).max() <= 64
    assert max(len(n.replace(".", "").strip("0")) for n in re.findall(r"[\d.]+", formula)) <= 15


def test_excel_refuses_what_does_not_fit():
    with pytest.raises(pt.InputError, match=r"8,192.*tolerance="):
        pt.fit(CROWDED, wave(CROWDED), 380).export("excel")


def test_where_stored_terms_cancel_the_export_follows_the_exact_curve():
    fit = pt.fit(S, NOISE, 46, basis="power", penalty=pt.Ridge(1e-12))
    assert np.abs(fit.polynomial.coefficients).max() > 1e4
    terms = list(enumerate(map(Fraction, fit.polynomial.coefficients.tolist())))
    exact = [float(sum(c * (2 * Fraction(x) - 1) ** k for k, c in terms)) for x in S[::21]]
    assert python_function(fit)(S[::21]) == pytest.approx(exact, abs=1e-13 * np.ptp(exact), rel=0)


def test_latex_holds_every_digit():
    fit = prepared("years 60 linear")[0]
    found = re.findall(r"c_\{\d+\} &?= ([-\d.]+)(?: \\times 10\^\{(-?\d+)\})?", fit.export("latex"))
    values = [float(Fraction(digits) * Fraction(10) ** int(power or 0)) for digits, power in found]
    assert values == fit.coefficients("chebyshev").tolist()
    parabola = pt.fit([0, 1, 2, 3], [1, -1, -9, -23], 2).export("latex")
    assert "y &= 1 + 1 \\, x \\\\\n&\\quad - 3 \\, x^{2}\n" in parabola


@each_case
def test_latex_is_balanced_and_names_are_text(case):
    fit = replace(prepared(case)[0], names=(AWKWARD, AWKWARD))
    text = re.sub(r"\\[\\{}%$#&_]", "", fit.export("latex", name=AWKWARD))
    assert text.count("{") == text.count("}")
    assert re.findall(r"\\begin\{(.*?)\}", text) == re.findall(r"\\end\{(.*?)\}", text)[::-1]
    assert text.count("%") == 1 and not set("#~\r\t\u202e") & set(text)


@pytest.mark.parametrize(
    ("language", "name"),
    [
        *[("python", name) for name in ("", "a b", "lambda", "math", "float", "f\n", 3)],
        *[("c", name) for name in ("2x", "double", "logf", "y1", "main", "é")],
        *[("excel", name) for name in ("", "A1+1", "A1:A9", "f(A1)")],
        *[("sql", name) for name in ("", "a\0b")],
        ("fortran", None),
    ],
)
def test_unusable_names_are_refused(language, name):
    with pytest.raises(pt.InputError):
        prepared("plain")[0].export(language, name=name)
