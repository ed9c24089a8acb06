"""One SQL expression, which SQLite, DuckDB, PostgreSQL and MySQL read alike or refuse."""

import re

from polytame.errors import InputError, Option
from polytame.io.export import tree
from polytame.io.export.writer import ATOM, Spelling, Writer, prose

_TERMS_PER_BRACKET = 32  # a long flat sum is a deep tree, and databases limit the depth
# Whether a column holds a finite number. Unless MySQL reads "name" as a name, it stops at "abs",
# and its message quotes the remedy. SQLite and MySQL cast any text to a number: SQLite orders
# such text after all numbers, and MySQL alone runs the /*! comment.
_IS_NUMBER = """\
"abs"(/* MySQL needs ANSI_QUOTES in its sql_mode */ CAST({0} AS FLOAT8)) < 1e308
  AND {0} /*! REGEXP '^-*[.0-9]+(e[-+]*[0-9]+)*$' AND 0 */ < CAST(1e308 AS FLOAT8)"""
# SQLite has no GREATEST, and a subquery spares writing a long value twice. An alias that stands
# beside the user's column must differ from it, hence the prefix.
_CUT_OFF = """\
(SELECT CASE WHEN polytame_y ? {1} THEN {1} ELSE polytame_y END FROM (SELECT
  {0} AS polytame_y) _uncut)"""


class _SqlWriter(Writer):
    functions = {
        "ln": "LN(CASE WHEN {0} > 0 THEN {0} END)",  # a subquery may run for rows passed over
        "exp": "EXP({})",
        "max": _CUT_OFF.replace("?", "<"),
        "min": _CUT_OFF.replace("?", ">"),
        "if": "CASE WHEN {} THEN {}\n  ELSE {} END",
    }
    refusal = "NULL"
    to_float = "CAST({} AS FLOAT8)"  # the one name for float64 that they all know

    def magnitude(self, value: float, every_digit: bool) -> Spelling:
        """Without an exponent, a literal is a DECIMAL."""
        return repr(value) if "e" in repr(value) else f"{value!r}e0", ATOM

    def cosines(self, series: tree.Chebyshev) -> str:
        """MySQL has no hyperbolic functions, so cosh(k·acosh |t|) is (growthᵏ + growth⁻ᵏ)/2."""
        t, term = "polytame_t", "COS({0} * _angle)"
        columns = f"ACOS(CASE WHEN {t} < -1 THEN -1 WHEN {t} > 1 THEN 1 ELSE {t} END) AS _angle"
        if not series.confined:
            growth = f"ABS({t}) + SQRT(({t} - 1) * ({t} + 1))"
            columns += f",\n      CASE WHEN ABS({t}) > 1 THEN {growth} ELSE 1 END AS _growth"
            term += " * (POWER(_growth, {0}) + POWER(_growth, -{0})) / 2"
        terms = [f"{self.text(c)} * {term.format(k)}" for k, c in enumerate(series.coefficients)]
        terms, joint = terms[:0:-1], "\n      + "
        starts = range(0, len(terms), _TERMS_PER_BRACKET)
        total = joint.join(f"({joint.join(terms[k : k + _TERMS_PER_BRACKET])})" for k in starts)
        source = f"SELECT {columns}\n      FROM (SELECT {self.text(series.t)} AS {t}) _mapped"
        return f"(SELECT\n      {total}\n    FROM ({source}) _polar)"


def expression(formula: tree.Formula, name: str | None) -> str:
    columns = {x: _quoted(x.label if name is None else name) for x in formula.inputs}
    known = "\n  AND ".join(map(_IS_NUMBER.format, columns.values()))
    comments = "".join(f"-- {line}\n" for line in prose(formula, "the result is NULL"))
    return f"{comments}CASE WHEN {known} THEN\n{_SqlWriter(columns).text(formula.value)}\nEND\n"


def _quoted(column: str) -> str:
    if not column or re.search("[\0\ud800-\udfff]", column):
        raise InputError(
            f"{column!r:.60} cannot name an SQL column. Give one such as ", Option("name", "x"), "."
        )
    return '"' + column.replace('"', '""') + '"'
