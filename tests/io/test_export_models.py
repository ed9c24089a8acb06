"""Exported additive models and calibrators are run by the real programs, against `predict`."""

import ctypes
import functools
import math

import databases
import numpy as np
import pandas as pd
import pytest
from exported import AWKWARD, compiled, python_function

import polytame as pt
from polytame.cli import main
from polytame.sklearn import AdditiveClassifier, AdditiveRegressor, Calibrator

LABELS = ["a", "A", "a ", "", "é", "e\u0301", "it's", "\\", "\\'; --", "/* 🙂", "1", "01", AWKWARD]
COLUMN = "kind `[" + AWKWARD[:22] + "]"
ROWS = 600


def rows(seed, count, new=False):
    """A table with gaps, and a signal. A `new` one has unseen levels, and values out of range."""
    random = np.random.default_rng(seed)
    u, size = random.uniform(-1, 1, count) * (1 + new), random.lognormal(0, 2 + new, count)
    kind, code = random.integers(len(LABELS), size=count), random.integers(1, 4 + new, size=count)
    flag = random.random(count) < 0.4
    signal = np.sin(3 * u) + np.tanh(np.log(size)) * (1 + u) + np.cos(kind) * (1 + u + code) + flag
    table = pd.DataFrame({"_u": u, "size": size, COLUMN: np.array(LABELS, object)[kind]})
    table = table.assign(code=code.astype(float), flag=flag, idle=1.5)
    for name in ("_u", COLUMN, "code", *["size"] * new):
        table.loc[random.random(count) < 0.1, name] = None
    if new:
        table.loc[:3, COLUMN] = ["unseen", "a  ", "É", "1.0"]
    return table, signal + 0.1 * random.normal(size=count)


PAIRS = [("_u", "size"), ("_u", COLUMN), (COLUMN, "code")]
MODELS = {
    "pairs": (AdditiveRegressor(interactions=PAIRS), lambda y: y),
    "convex": (AdditiveRegressor(interactions=None, shape={"_u": "convex"}), lambda y: y),
    "cubic": (AdditiveRegressor(interactions=PAIRS[:2], degree=3), lambda y: y),
    "poisson": (AdditiveRegressor(interactions=None, family="poisson"), lambda y: np.rint(y * y)),
    "ordered": (AdditiveRegressor(interactions=PAIRS, shape={"code": "increasing"}), lambda y: y),
    "two": (AdditiveClassifier(interactions=None), lambda y: np.where(y > 1, "yes\n*/", "no")),
    "three": (AdditiveClassifier(interactions=None), lambda y: np.digitize(y, [0, 2])),
}
each_model = pytest.mark.parametrize("case", MODELS)


@functools.cache
def prepared(case):
    """The model's `export`, a new table, and the predictions for it."""
    (model, target), (table, y) = MODELS[case], rows(0, ROWS)
    if case == "ordered":
        table["code"] = pd.Categorical(table["code"], [1, 4, 2, 3], ordered=True)
    model.set_params(categorical=["code"]).fit(table, target(y))
    new = rows(1, 80, new=True)[0]
    if not hasattr(model, "classes_"):
        return model.export, new, model.predict(new)
    options = {"label": 1} if case == "three" else {}
    return functools.partial(model.export, **options), new, model.predict_proba(new)[:, 1]


def near(values):
    return pytest.approx(values, rel=1e-10, abs=1e-10, nan_ok=True)


def cells(table):
    return {name: [None if pd.isna(c) else c for c in table[name].tolist()] for name in table}


def in_python(text):
    names = {}
    exec(compile(text.encode(), "export", "exec"), names)
    return names["curve"]


def run(database, export, table, kinds=None):
    if database.name == "mariadbd":
        pytest.skip("MariaDB's derived tables cannot see the row")
    text = export("sql", dialect=database.dialect)
    return np.array(database.over(text, table, kinds, mode=""), float)


@each_model
def test_python(case):
    export, table, expected = prepared(case)
    model = in_python(export("python"))
    assert model(*(table[name] for name in table)) == near(expected)
    assert list(map(model, *cells(table).values())) == near(expected)
    assert math.isnan(model(math.inf, *table.iloc[0, 1:]))


@each_model
def test_c(case, tmp_path):
    export, table, expected = prepared(case)
    model, number, text = compiled([export("c")], tmp_path).curve, ctypes.c_double, ctypes.c_char_p
    model.argtypes, model.restype = [number, number, text, text, number, number], number
    columns = {name: table[name].tolist() for name in table}
    columns[COLUMN] = [label if label is None else label.encode() for label in cells(table)[COLUMN]]
    columns["code"] = [code and b"%d" % code for code in cells(table)["code"]]
    assert list(map(model, *columns.values())) == near(expected)


@each_model
def test_sql(case, database):
    export, table, expected = prepared(case)
    assert run(database, export, cells(table), {"flag": "BOOLEAN"}) == near(expected)
    columns = cells(table) | {name: table[name].tolist() for name in ("_u", "code")}  # with NaN
    if database.is_mysql:
        with pytest.raises(databases.RefusedError):
            database.over(export("sql"), columns, {"flag": "BOOLEAN"})
    else:
        assert database.over(export("sql"), columns, {"flag": "BOOLEAN"}) == near(expected)
        if database.name != "sqlite":
            assert run(database, export, columns, {"flag": "BOOLEAN"}) == near(expected)


@pytest.mark.parametrize("dialect", databases.UNRUN)
@pytest.mark.parametrize("case", ["pairs", "two"])
def test_sql_for_the_databases_that_are_not_run(case, dialect):
    export, table, expected = prepared(case)
    columns = cells(table.astype({"flag": float}))
    assert databases.translated(export("sql", dialect=dialect), dialect, columns) == near(expected)


def test_labels_match_exactly_under_any_collation(database):
    kind = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE", "postgres": "TEXT"}
    model = AdditiveRegressor().fit(pd.DataFrame({"k": ["a", "A", "b"] * 9}), [1, 2, 4] * 9)
    table = {"k": ["a", "A", "b", "B", "a "]}
    found = run(database, model.export, table, {"k": kind.get(database.name, "VARCHAR(9)")})
    assert found == near(model.predict(pd.DataFrame(table)))


@pytest.mark.parametrize(
    ("levels", "held", "kind"),
    [
        ([1, 20, -3], [1, 20, -3, 2], "INTEGER"),
        ([1, 20, -3], [1, 20, -3, 2], "DECIMAL(9, 2)"),
        (["1", "20", "0"], ["1", "20", "0", "1-2", "x", ""], "VARCHAR(9)"),
        ([0.1, 0.25, 7], [0.1, 0.25, 7, 0.3], "FLOAT4"),
        (np.float32([0.1, 0.25, 7]), [0.1, 0.25, 7, 0.3], "FLOAT8"),
        ([2**60, 2**60 + 1, 5], [2**60, 2**60 + 1, 5, 2**60 + 2], "BIGINT"),
        ([True, False, True], [True, False], "BOOLEAN"),
    ],
)
def test_categories_held_in_other_types(levels, held, kind, database):
    model = AdditiveRegressor(categorical=["k"])
    model.fit(pd.DataFrame({"k": np.tile(levels, 9)}), [1, 2, 4] * 9)
    expected = near(model.predict(pd.DataFrame({"k": held})))
    assert run(database, model.export, {"k": held}, {"k": kind}) == expected
    assert list(map(python_function(model), held)) == expected
    if not database.is_mysql:
        assert database.over(model.export("sql"), {"k": held}, {"k": kind}) == expected


def test_sqlite_does_not_take_an_absent_column_for_an_unseen_level():
    model = AdditiveRegressor().fit(pd.DataFrame({"k": ["a", "b"] * 9}), [1, 2] * 9)
    with databases.opened("sqlite") as database:
        assert database.over(model.export("sql"), {"other": ["a"]}) == [None]
        with pytest.raises(Exception, match="no such column"):
            run(database, model.export, {"other": ["a"]})


def test_dates_and_long_integers(database, tmp_path):
    steps = np.arange(200)
    table = pd.DataFrame({"day": np.datetime64("2020-01-01", "s") + 86400 * steps})
    table["serial"] = pd.array(2**60 + steps * 37 % 200, "Int64")
    model = AdditiveRegressor(interactions=None).fit(table, np.sin(steps / 30) + steps * 37 % 200)
    table.loc[0, "day"], table.loc[1, "serial"] = None, None
    expected, serials = near(model.predict(table)), cells(table)["serial"]
    seconds = ((table["day"] - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).tolist()
    columns = {"day": [None, *seconds[1:]], "serial": serials}
    assert run(database, model.export, columns, {"serial": "BIGINT"}) == expected
    assert python_function(model)(table["day"], np.array(serials, object)) == expected
    curve = compiled([model.export("c")], tmp_path).curve
    curve.argtypes, curve.restype = [ctypes.c_double, ctypes.c_int64], ctypes.c_double
    assert list(map(curve, seconds, [each or -(2**63) for each in serials])) == expected


@functools.cache
def wide():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(1500, 70))).add_prefix("c")
    table["shop"] = [f"shop {k}" for k in random.integers(400, size=1500)]
    y = table.iloc[:, :70].sum(axis=1) + table["shop"].str[-1].astype(int)
    return AdditiveRegressor(degree=2).fit(table, y), table[:5]


def test_sql_grows_with_the_coefficients_alone(database):
    model, table = wide()
    assert len(model.export("sql", dialect=database.dialect)) < 150 * model.model_.means.size
    assert run(database, model.export, cells(table)) == near(model.predict(table))
    assert python_function(model)(*(table[name] for name in table)) == near(model.predict(table))


@functools.cache
def calibrator(case):
    random = np.random.default_rng(2)
    margins = 3 * random.normal(size=2000)
    y = random.random(2000) < 1 / (1 + np.exp(-margins - np.sin(margins)))
    chances = 1 / (1 + np.exp(-2 * margins))
    scores = {"margin": 50 * margins + 7, "rounded": chances.round(1)}.get(case, chances)
    model = Calibrator("probability" if case == "bounded" else "auto").fit(scores, y)
    x = np.r_[scores[:30], 0, 1, 1e-300, 1 - 1e-16, 0.5, -0.5, 1.5, -1e4, 1e4, -1e200, 1e200]
    usable = (case != "bounded") | ((x >= 0) & (x <= 1))
    return model, x, np.where(usable, model.predict(np.where(usable, x, 0)), np.nan)


each_calibrator = pytest.mark.parametrize("case", ["margin", "chances", "rounded", "bounded"])


@each_calibrator
def test_calibrators_in_python_and_c(case, tmp_path):
    model, x, expected = calibrator(case)
    known = ~np.isnan(expected)
    assert python_function(model)(x[known]) == pytest.approx(expected[known], rel=1e-10, abs=0)
    curve = compiled([model.export("c")], tmp_path).curve
    curve.argtypes, curve.restype = [ctypes.c_double], ctypes.c_double
    assert list(map(curve, x)) == near(expected)


@each_calibrator
def test_calibrators_in_sql(case, database):
    model, x, expected = calibrator(case)
    table, expected = {"score": [*x.tolist(), None, math.inf]}, near([*expected, np.nan, np.nan])
    assert run(database, model.export, table) == expected
    assert np.array(database.over(model.export("sql"), table), float) == expected


@pytest.mark.parametrize("dialect", databases.UNRUN)
def test_calibrators_for_the_databases_that_are_not_run(dialect):
    model, x, expected = calibrator("rounded")
    text = model.export("sql", dialect=dialect)
    assert databases.translated(text, dialect, {"score": x.tolist()}) == near(expected)


def test_python_takes_lists_and_masks():
    table = pd.DataFrame({"k": ["a", "b", None] * 9})
    model = AdditiveRegressor().fit(table, [1, 2, 4] * 9)
    expected = near(model.predict(table[:3]))
    assert python_function(model)(["a", "b", None]) == expected
    assert python_function(model)(np.ma.array(["a", "b", "a"], mask=[0, 0, 1])) == expected


def test_models_of_no_terms_and_of_one_level(database, tmp_path):
    table = pd.DataFrame({"k": ["a"] * 9, "u": 2.0})
    model = AdditiveRegressor().fit(table, np.arange(9))
    assert run(database, model.export, cells(table)) == near([4] * 9)
    assert python_function(model)("b", None) == near(4)
    compiled([model.export("c")], tmp_path)


def test_the_other_class_of_two():
    export, table, expected = prepared("two")
    model = in_python(export("python", label="no"))
    assert model(*(table[name] for name in table)) == near(1 - expected)


@pytest.mark.parametrize(
    ("case", "language", "options", "message"),
    [
        ("cubic", "excel", {}, "python, c, sql"),
        ("cubic", "c", {"dialect": "mysql"}, "is for SQL"),
        ("cubic", "sql", {"dialect": "oracle"}, "sqlite, duckdb, postgresql"),
        ("cubic", "sql", {"name": "x"}, "one column for each"),
        ("cubic", "sql", {"name": list("abcdeA")}, "for one column"),
        ("cubic", "c", {"name": ["f", "g"]}, "one word"),
        ("cubic", "sql", {"label": 1}, "no classifier"),
        ("three", "sql", {"label": None}, "The classes are 0, 1, 2"),
        ("two", "sql", {"label": "maybe"}, "The classes are 'no'"),
    ],
)
def test_refusals(case, language, options, message):
    with pytest.raises(pt.InputError, match=message):
        prepared(case)[0](language, **options)


def test_the_command_line(tmp_path, capsys):
    def exported(model, *options):
        model.save(tmp_path / "model.json")
        status = main(["export", str(tmp_path / "model.json"), "--language", "sql", *options])
        return "".join(capsys.readouterr()[status > 0])

    export, model = prepared("three")[0], MODELS["three"][0]
    names = [f"--name={name}" for name in "abcdef"]
    text = export("sql", dialect="mysql", name=list("abcdef"))
    assert exported(model, "--dialect=MySQL", "--label=1", *names) == text
    assert "--label 2" in exported(model)
    assert "cannot be used with an additive model" in exported(model, "--tolerance=1")
    for model in (calibrator("margin")[0], pt.fit([0, 1, 2], [1, 3, 5], 1)):
        text = model.export("sql", dialect="bigquery", name="p")
        assert exported(model, "--dialect=bigquery", "--name=p") == text
        assert "--label cannot be used" in exported(model, "--label=1")
