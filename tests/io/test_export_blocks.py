"""Sums of Chebyshev products in every language, against NumPy's own series."""

import ctypes
import itertools
import re

import databases
import numpy as np
import pytest
from exported import compiled

from polytame.functions.factor import Factor
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.space import Block, Space
from polytame.functions.warps import Affine
from polytame.io.export import tree, writer_for
from polytame.io.export.function import formula_of
from polytame.polynomial.basis import Basis

each_surface = pytest.mark.parametrize(
    ("count", "degree", "rule"),
    [
        *itertools.product([2], [1, 3, 9], ["polynomial", "linear", "constant", "raise"]),
        (3, 3, "linear"),
        (8, 2, "polynomial"),
    ],
)


def surface(count, degree, rule):
    """The formula, columns of inputs, and the values there."""
    random = np.random.default_rng(degree)
    every = itertools.product(range(degree + 1), repeat=count)
    orders = np.array([each for each in every if sum(each) <= degree])
    coefficients, t = random.normal(size=len(orders)), random.uniform(-1.1, 1.1, (count, 30))
    factor = Factor(Basis("chebyshev", degree, (-1.0, 1.0)), rule, (Affine(2000.0, 16.0),))
    inputs = tuple(NumberInput(f"_t{k}", {"own": factor}) for k in range(count))
    block = Block(tuple((k, "own") for k in range(count)), orders[1:])
    formula = formula_of(Function(Space(inputs, (block,)), coefficients[None]), "y")
    t = ((x := 2000 + 16 * t) - 2000) / 16

    def member(order, t):
        series, inside = np.polynomial.Chebyshev.basis(order), t.clip(-1, 1)
        if rule in ("polynomial", "raise"):
            return np.where((t == inside) | (rule == "polynomial"), series(t), np.nan)
        return series(inside) + (rule == "linear") * series.deriv()(inside) * (t - inside)

    values = coefficients @ [np.prod([*map(member, each, t)], axis=0) for each in orders]
    return formula, x, values


def near(values):
    return pytest.approx(values, abs=1e-12 * np.nanmax(np.abs(values)), nan_ok=True)


@each_surface
def test_python_and_c(count, degree, rule, tmp_path):
    formula, x, values = surface(count, degree, rule)
    names, known = {}, ~np.isnan(values)
    exec(writer_for("python", None)(formula), names)
    assert names["curve"](*x[:, known]) == near(values[known])
    for row in x.T[~known]:
        with pytest.raises(ValueError, match="outside the domain"):
            names["curve"](*row)
    curve = compiled([writer_for("c", None)(formula)], tmp_path).curve
    curve.argtypes, curve.restype = [ctypes.c_double] * count, ctypes.c_double
    assert list(map(curve, *x)) == near(values)


@each_surface
def test_sql(count, degree, rule, database):
    if database.name == "mariadbd":
        pytest.skip("MariaDB's derived tables cannot see the row")
    formula, x, values = surface(count, degree, rule)
    table = {f"_t{k}": column for k, column in enumerate(x.tolist())}
    for dialect in (None, database.dialect):
        found = database.over(writer_for("sql", None, dialect)(formula), table)
        assert np.array(found, float) == near(values)


def test_sqlite_reads_every_number_to_the_last_bit():
    numbers = (1.7e9 + np.random.default_rng(0).normal(size=20_000)).tolist()
    write = writer_for("sql", None, "sqlite")
    texts = (write(tree.Formula((), tree.Number(each), "y", ())) for each in numbers)
    with databases.opened("sqlite") as database:
        assert [database.run(f"SELECT {text}")[0] for text in texts] == numbers


@each_surface
def test_excel_read_as_python(count, degree, rule):
    formula, x, values = surface(count, degree, rule)
    text = writer_for("excel", [f"cell{k}" for k in range(count)])(formula)[1:]
    text = re.sub(r"\{(.*?)\}", r"ARRAY([\1])", text).replace("^", "**")
    names = {"IF": np.where, "ISNUMBER": np.isfinite, "NA": lambda: np.nan, "ARRAY": np.array}
    names |= {"COS": np.cos, "ACOS": np.arccos, "COSH": np.cosh, "ACOSH": np.arccosh}
    names |= {"MIN": min, "MAX": max, "ABS": abs, "SUMPRODUCT": np.sum}
    cells = ({f"cell{k}": cell for k, cell in enumerate(row)} for row in x.T)
    assert np.array([eval(text, names | row) for row in cells]) == near(values)


@each_surface
def test_latex_defines_each_symbol(count, degree, rule):
    text = writer_for("latex", None)(surface(count, degree, rule)[0])
    assert text.count("{") == text.count("}")
    for symbol in set(re.findall(r"\{[ptu]\^\{\(\d+\)\}\}", text)):
        assert f"\n{symbol} &=" in text
