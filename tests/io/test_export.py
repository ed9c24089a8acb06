"""Exported text is run by the real programs, and compared with `predict`."""

import contextlib
import ctypes
import functools
import math
import re
import shutil
import subprocess
import zipfile
from fractions import Fraction
from xml.etree import ElementTree

import databases
import numpy as np
import pieced
import pytest
from exported import AWKWARD, compiled, python_function

import polytame as pt
from polytame.io.export import tree, writer_for

RULES = ("polynomial", "linear", "constant", "raise")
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
    "terms far out": (
        1990 + 30 * S,
        2 + S,
        None,
        None,
        {"terms": [0, 2, 7], "shape": "increasing"},
    ),
    "terms bounded": (
        10 + 5 * S,
        2 + wave(S),
        None,
        None,
        {"terms": [2, 12], "bounds": (1.2, None)},
    ),
    "terms ridge": (100 + 10 * S, 2 + S, None, None, {"terms": [2, 12], "penalty": pt.Ridge(1e-3)}),
    "negative powers of 2": (-(2.0**-24) * (1 + S), wave(S), 3, "linear", {}),
    "bound at a power of 2": (S, wave(S) * 2.0**-23, 5, None, {"bounds": (-(2.0**-24), None)}),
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
    "control": (np.r_[0, np.geomspace(0.03, 7e3, 399)], wave(S), 22, "linear", {"log_x": True}),
    "control raise": (np.r_[0, np.geomspace(30, 70, 399)], wave(S), 2, "raise", {"log_x": True}),
    "binomial": (S, np.rint(10 + 9 * np.sin(7 * S)), None, None, {"noise": pt.Binomial(20)}),
    "binomial raise": (S, np.rint(20 * S), 2, "raise", {"noise": pt.Binomial(20), "log_x": True}),
    "poisson": (S, np.rint(90 * S), 2, "linear", {"noise": pt.Poisson(3), "bounds": (2, 28)}),
    "days": (times("2021-03-04T05:06:07", 9e7), wave(S), 12, "linear", {}),
    "hours": (times("1965-03-04T05:06:07", 8e4), wave(S), 3, "raise", {}),
    "long durations": (times(None, 9e6), wave(S), 3, "constant", {}),
    "short durations": (times(None, 900), wave(S), 3, None, {}),
    "column user": (S, wave(S), 2, None, {"names": ("user", "y")}),
    "awkward": (S, wave(S), 22, "linear", {"names": (AWKWARD, AWKWARD)}),
    **{
        f"column {name}": (S, wave(S), 22, "polynomial", {"names": (name, "y"), "bounds": (-2, 2)})
        for name in ("T", "y", "order", "_t", "_angle", "_uncut", "_mapped", "a b`°?")
    },
}
DAYS = np.datetime64("2020-01-01") + np.arange(400)
IN_PIECES = {
    **{
        f"{make.__name__} {rule}": functools.partial(make, 0.01, extrapolate=rule)
        for make in (pieced.step, pieced.decades, pieced.mixed)
        for rule in RULES
    },
    "mirrored": functools.partial(pieced.decades, 0.01, -1, extrapolate="polynomial"),
    "waves": functools.partial(pieced.waves, 7, 25, 0.01, extrapolate="polynomial"),
    "bounded step": functools.partial(pieced.step, bounds=(-0.1, 8.2)),
    "dated jump": functools.partial(pieced.pieced, DAYS, wave(S) + (S > 0.5), [199.0], 3, "jump"),
}
each_case = pytest.mark.parametrize("case", [*CASES, *IN_PIECES])


@functools.cache
def prepared(case):
    """The fit, inputs (times in seconds), and the values there: NaN where `predict` refuses."""
    if case in IN_PIECES:
        fit = IN_PIECES[case]()
        x = fit.axis.values(fit.sample.x).astype("M8[s]" if fit.axis.is_time else float)
    else:
        x, y, degree, rule, options = CASES[case]
        fit = pt.fit(x, y, degree, extrapolate=rule, pieces=1, **options)
    low, high = fit.domain
    beyond = (high - low) * np.array([1e-4, 0.01, 0.3])
    outside = fit.axis.values(np.r_[low - beyond, high + beyond]).astype(x.dtype)
    points = np.r_[x[:: len(x) // 12], x[1], x[-2:], outside]
    if fit.axis.log:
        points = np.r_[points, 0.0, -1.0]
    if case in IN_PIECES:
        ends = np.array([piece.interval[1] for piece in fit.pieces]).astype(x.dtype)
        points = np.r_[points, ends, x[x.searchsorted(ends[:-1], "right")]]

    def predicted(point):
        try:
            return fit(point)
        except pt.InputError:
            return math.nan

    return fit, points.astype(float), np.array([predicted(point) for point in points])


def assert_reproduces(case, values, slack=0.0, rounding=2.3e-16):
    """To 1e-12 of the range over the data or, beyond the domain, out to the point itself."""
    fit, _, expected = prepared(case)
    inside = fit(CASES[case][0]) if case in CASES else fit.polynomial(fit.sample.x)
    extent = np.maximum(expected, inside.max()) - np.minimum(expected, inside.min())
    values, known = np.array(values, dtype=float), ~np.isnan(expected)
    assert (np.isnan(values) == ~known).all()
    allowed = (1e-12 + slack) * extent + rounding * np.abs(expected)
    assert (np.abs(values - expected) / allowed)[known].max() <= 1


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


def test_a_python_function_outlives_another_of_its_name():
    names, fit = {}, prepared("plain")[0]
    exec(fit.export("python"), names)
    first = names["curve"]
    exec(prepared("offset")[0].export("python"), names)
    assert first(S) == pytest.approx(fit(S), abs=1e-12)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    cases = enumerate(CASES | IN_PIECES)
    functions = [prepared(case)[0].export("c", name=f"f{k}") for k, case in cases]
    return compiled(functions, tmp_path_factory.mktemp("c"))


def test_c_names_that_are_accepted_clash_with_nothing_in_the_standard_headers(tmp_path):
    def words(headers):
        source = "".join(f"#include <{header}.h>\n" for header in headers.split())
        text = subprocess.check_output(["gcc", "-E", "-P", "-dD", "-"], input=source, text=True)
        return source, text

    if not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    included = words("math stdint")[1]
    source, others = words("complex ctype fenv locale signal stdio stdlib string time unistd wchar")
    names = set(re.findall(r"\b[a-zA-Z]\w*", included))
    names |= set(re.findall(r"^extern [^(;]*?\b([a-z]\w*) ?\(", others, re.MULTILINE))
    assert {"time", "read", "div", "signal", "erf"} < names
    for name in names:
        with contextlib.suppress(pt.InputError):
            source += prepared("plain")[0].export("c", name=name)
    done = subprocess.run(["gcc", "-fsyntax-only", "-Werror", "-xc", "-"], input=source, text=True)
    assert done.returncode == 0


@each_case
def test_c(case, library):
    curve = library[f"f{list(CASES | IN_PIECES).index(case)}"]
    curve.argtypes, curve.restype = [ctypes.c_double], ctypes.c_double
    assert_reproduces(case, [curve(x) for x in prepared(case)[1]])
    assert math.isnan(curve(math.inf))


def query(database, fit, values, kind="FLOAT8", **options):
    return database.evaluate(fit.export("sql"), fit.names[0], values, kind, **options)


@each_case
def test_sql(case, database):
    fit, x, _ = prepared(case)
    points = [*x.tolist(), None, math.nan, math.inf]
    if database.name == "mariadbd" and "SELECT" in fit.export("sql"):
        with pytest.raises(databases.RefusedError):  # its derived tables cannot see the row
            query(database, fit, points)
        return
    *values, null, nan, infinite = query(database, fit, points)
    assert_reproduces(case, values)
    assert null is nan is infinite is None


@each_case
def test_sql_in_the_databases_own_dialect(case, database):
    fit, x, _ = prepared(case)
    text = fit.export("sql", dialect=database.dialect)
    if database.name == "mariadbd" and "SELECT" in text:
        pytest.skip("MariaDB's derived tables cannot see the row")
    points = [*x.tolist(), None, math.nan, math.inf]
    *values, null, nan, infinite = database.evaluate(text, fit.names[0], points, mode="")
    assert_reproduces(case, values)
    assert null is nan is infinite is None


@pytest.mark.parametrize("dialect", databases.UNRUN)
@pytest.mark.parametrize("case", ["awkward", "control", "binomial raise", "days", *IN_PIECES])
def test_sql_for_the_databases_that_are_not_run(case, dialect):
    fit, x, _ = prepared(case)
    text = fit.export("sql", dialect=dialect)
    assert_reproduces(case, databases.translated(text, dialect, {fit.names[0]: x.tolist()}))


@pytest.mark.parametrize("kind", ["SMALLINT", "INTEGER", "DECIMAL(9, 2)", "FLOAT4"])
def test_sql_columns_of_other_types(kind, database):
    fit, years = prepared("years 4 linear")[0], [1980, 1995, 2011, 2030]
    *values, null = query(database, fit, [*years, None], kind)
    assert values == pytest.approx(fit(years), abs=1e-12) and null is None


def test_sql_takes_integers_that_float64_rounds(database):
    fit, x = pt.fit(S * 4e18, wave(S), 3), [2**53 + 1, 1_700_000_000_000_000_001, -(2**60) - 1]
    expected = fit(np.array(x, float))
    assert query(database, fit, x, "BIGINT") == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("text", ["", "n/a", "12 kg", "2021-03-04"])
def test_sql_does_not_take_text_for_a_number(text, database):
    if database.name in ("duckdb", "postgres"):
        with pytest.raises(Exception, match=r"VARCHAR|character varying"):
            query(database, prepared("plain")[0], [text], "VARCHAR(20)")
    else:
        values = query(database, prepared("plain")[0], [text, "-1.50"], "VARCHAR(20)")
        assert values == [None, pytest.approx(prepared("plain")[0](-1.5))]


def test_sql_does_not_take_the_name_of_a_column_for_text(database):
    fit = prepared("plain")[0]
    if database.name == "sqlite":
        assert database.evaluate(fit.export("sql"), "other", [1]) == [None]
    elif database.is_mysql:
        with pytest.raises(databases.RefusedError, match="MySQL needs ANSI_QUOTES"):
            query(database, fit, [1], mode="")
    else:
        with pytest.raises(Exception, match='column "x"'):
            database.evaluate(fit.export("sql"), "other", [1])


ORIGINS = [1_700_000_000_000_000_001, -(2**62) - 77, 2**63 - 1300, -(2**63) + 30]


def fit_from(origin, kind=np.int64):
    """A fit over long integers, some of them, and its values there."""
    x = np.array([origin + 3 * k for k in range(400)], kind)
    fit, points = pt.fit(x, wave(S), 3, extrapolate="linear"), [origin - 30, *x[::37].tolist()]
    assert fit.axis.origin == origin
    return fit, points, pytest.approx(fit(np.array(points, kind)), abs=1e-12)


@pytest.mark.parametrize("origin", ORIGINS)
def test_sql_subtracts_an_integer_origin_exactly(origin, database):
    fit, x, expected = fit_from(origin)
    assert query(database, fit, x, "BIGINT") == expected
    assert query(database, fit, x, "DECIMAL(30, 2)") == expected
    rounded = float(x[6])
    assert query(database, fit, [rounded]) == pytest.approx([fit(int(rounded))], abs=1e-12)


@pytest.mark.parametrize("origin", [*ORIGINS, 2**63 - 99, 2**64 - 1300])
def test_other_languages_subtract_an_integer_origin_exactly(origin, tmp_path):
    kind = np.int64 if origin + 1200 < 2**63 else np.uint64
    fit, x, expected = fit_from(origin, kind)
    assert python_function(fit)(np.array(x, kind)) == expected
    assert list(map(python_function(fit), x)) == expected
    parts = re.search(r"u &= x(.*)", fit.export("latex"))[1]
    assert sum(map(int, re.findall(r"[-+]\d+", parts.replace(" ", "")))) == -origin
    with pytest.raises(pt.InputError, match="only 15 digits"):
        fit.export("excel")
    curve = compiled([fit.export("c")], tmp_path).curve
    curve.argtypes, curve.restype = [np.ctypeslib.as_ctypes_type(kind)], ctypes.c_double
    assert list(map(curve, x)) == expected


def test_dates_that_float64_cannot_tell_apart_are_refused():
    x = np.datetime64("2024-01-01T00:00:00.5", "ns") + np.arange(400)
    with pytest.raises(pt.InputError, match="fit the durations"):
        pt.fit(x, wave(S), 3).export("python")
    fit = pt.fit(x - x[0], wave(S), 3)
    assert python_function(fit)(x - x[0]) == pytest.approx(fit(x - x[0]), abs=1e-12)


def test_the_writers_take_pieces_links_and_several_inputs(tmp_path):
    x, z = inputs = tree.Variable("x", "load"), tree.Variable("z", "heat")
    numbers = tuple(map(tree.Number, (0.5, -2.0, 0.25)))
    inner = tree.Chebyshev(numbers, tree.Named("t", tree.over(z, 4.0)), confined=False)
    left, right = tree.Horner((inner, inner), ((x,),)), tree.Horner(numbers, ((z,), (z,)))
    pieces = tree.apply("if", tree.apply("<", x, tree.Number(0.0)), left, right)
    formula = tree.Formula(inputs, tree.apply("exp", tree.apply("-", x, pieces)), "y", ())
    series = np.polynomial.Chebyshev([0.5, -2, 0.25])(5 / 4)
    expected = pytest.approx([math.exp(-3 + 2 * series), math.exp(1 + 3.25)], rel=1e-13)

    names, text = {}, {key: writer_for(key, None)(formula) for key in ("python", "c", "sql")}
    exec(text["python"], names)
    assert names["curve"](np.array([-3, 1]), 5) == expected
    with databases.opened("sqlite") as database:
        table = "(SELECT -3 AS load, 5 AS heat UNION ALL SELECT 1, 5)"
        assert database.run(f"SELECT {text['sql']} FROM {table}") == expected
    curve = compiled([text["c"]], tmp_path).curve
    curve.argtypes, curve.restype = [ctypes.c_double] * 2, ctypes.c_double
    assert [curve(-3, 5), curve(1, 5)] == expected
    assert "ISNUMBER(B2)" in writer_for("excel", None)(formula)
    assert r"\exp(x - \begin{cases}" in writer_for("latex", None)(formula)


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """Each case's column of results, the last two from a blank cell and from text."""
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    folder = tmp_path_factory.mktemp("excel")
    with pytest.importorskip("xlsxwriter").Workbook(folder / "in.xlsx") as book:
        for case in CASES | IN_PIECES:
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
    return {
        case: list(map(result, cells)) for case, cells in zip(CASES | IN_PIECES, rows, strict=True)
    }


@each_case
def test_excel(case, recalculated):
    *values, blank, text = recalculated[case]
    fit = prepared(case)[0]
    # A date cell is itself rounded, to 4e-12 days, and LibreOffice saves 15 digits of a result.
    days = np.ptp(prepared(case)[1]) / 86400 / 1.6 if fit.axis.kind == "dates" else math.inf
    assert_reproduces(case, values, slack=4e-11 / days, rounding=5e-15)
    assert math.isnan(blank) and math.isnan(text)


@each_case
def test_excel_limits(case):
    formula = prepared(case)[0].export("excel").strip()
    assert len(formula) <= 8192
    assert not re.search(r"[-+*/(,<>=]-\d+\^", formula)  # the sign would bind before the power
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


@pytest.mark.parametrize("case", ["terms far out", "terms bounded", "terms ridge"])
def test_the_coefficients_of_chosen_terms_give_the_curve(case):
    fit, x = prepared(case)[0], CASES[case][0]
    values = np.polynomial.polynomial.polyval(x, fit.coefficients())
    assert values == pytest.approx(fit.polynomial(x), rel=1e-11)


def test_latex_holds_every_digit():
    fit = prepared("years 60 linear")[0]
    found = re.findall(r"c_\{\d+\} &?= ([-\d.]+)(?: \\times 10\^\{(-?\d+)\})?", fit.export("latex"))
    values = [float(Fraction(digits) * Fraction(10) ** int(power or 0)) for digits, power in found]
    assert values == fit.coefficients("chebyshev").tolist()
    parabola = pt.fit([0, 1, 2, 3], [1, -1, -9, -23], 2).export("latex")
    assert "y &= 1 + 1 \\, x \\\\\n&\\quad - 3 \\, x^{2}\n" in parabola


@each_case
def test_latex_is_balanced_and_names_are_text(case):
    if case in IN_PIECES:
        fit = IN_PIECES[case](names=(AWKWARD, AWKWARD))
    else:
        x, y, degree, rule, options = CASES[case]
        fit = pt.fit(x, y, degree, extrapolate=rule, **options | {"names": (AWKWARD, AWKWARD)})
    text = re.sub(r"\\[\\{}%$#&_]", "", fit.export("latex", name=AWKWARD))
    assert text.count("{") == text.count("}")
    assert re.findall(r"\\begin\{(.*?)\}", text) == re.findall(r"\\end\{(.*?)\}", text)[::-1]
    assert text.count("%") == 1 and not set("#~\r\t\u202e") & set(text)


@pytest.mark.parametrize(
    ("language", "name"),
    [
        *[("python", name) for name in ("", "a b", "lambda", "math", "float", "f\n", 3, "__all__")],
        *[("c", name) for name in ("2x", "double", "logf", "y1", "main", "é", "time", "int64_t")],
        *[("excel", name) for name in ("", "A1+1", "A1:A9", "f(A1)")],
        *[("sql", name) for name in ("", "a\0b")],
        ("fortran", None),
    ],
)
def test_unusable_names_are_refused(language, name):
    with pytest.raises(pt.InputError):
        prepared("plain")[0].export(language, name=name)
