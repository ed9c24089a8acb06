"""What each database spells in its own way. In a template, {0} is a quoted column."""

import re

_NUMERAL = "'^-?[0-9]*[.]?[0-9]+(e[-+]?[0-9]+)?$'"
_IS_DECIMAL = """\
LTRIM(LTRIM(CAST({0} AS TEXT), '-'), '0123456789.') = ''
  AND LTRIM(CAST({0} AS TEXT), '-.') <> ''"""
_TEXT_TO_FLOAT = "CAST(CAST({0} AS TEXT) AS FLOAT8)"
_FLAG = "CASE CAST({{0}} AS {}) WHEN 'true' THEN 1 WHEN 'false' THEN 0\n  ELSE {} END"


class Dialect:
    """What SQLite, DuckDB, PostgreSQL and MySQL read alike or refuse."""

    to_float = "CAST({0} AS FLOAT8)"  # the one name for float64 that they all know
    # Whether a column holds a finite number. Unless MySQL reads "name" as a name, it stops at
    # "abs", and its message quotes the remedy. SQLite and MySQL cast any text to a number: SQLite
    # orders such text after all numbers, and MySQL alone runs the /*! comment.
    is_number = """\
"abs"(/* MySQL needs ANSI_QUOTES in its sql_mode */ CAST({0} AS FLOAT8)) < 1e308
  AND {0} /*! REGEXP '^-*[.0-9]+(e[-+]*[0-9]+)*$' AND 0 */ < CAST(1e308 AS FLOAT8)"""
    # Where there is a NaN, it is greater than any number.
    is_missing = "({0} IS NULL OR CAST({0} AS FLOAT8) > 0 AND -CAST({0} AS FLOAT8) > 0)"
    # A column of any type as text that equals only the very same text, whatever its collation.
    to_text = "CAST({0} AS TEXT) || ''"
    # A column of any type as a number, or NULL.
    to_code = f"CASE WHEN {_IS_DECIMAL} THEN {to_float} END"
    # A column of zeros and ones, which may be a Boolean one, as a number.
    flag = _FLAG.format("TEXT", f"CASE WHEN {_IS_DECIMAL} THEN {_TEXT_TO_FLOAT} END")
    logarithm = "LN"
    # A derived table that the planner may not merge, which would repeat its work at each use.
    fenced = "SELECT {} LIMIT 1 OFFSET 0"
    tells_case = False  # of the names of columns
    longest: int | None = None  # characters in a query

    def identifier(self, name: str) -> str:
        return _enclosed(name, '"')

    def literal(self, label: str) -> str:
        """Backslashes are doubled, and halved again unless the server has read them as escapes."""
        text = _enclosed(label.replace("\\", "\\\\"), "'")
        return rf"REPLACE({text}, '\\', SUBSTR('\\', 1, 1))" if "\\" in label else text


class _Sqlite(Dialect):
    to_float = "CAST({0} AS REAL)"
    is_number = "ABS(CAST({0} AS REAL)) < 1e308 AND {0} < CAST(1e308 AS REAL)"
    is_missing = "{0} IS NULL"
    flag = "{0}"
    to_text = "CAST({0} AS TEXT) COLLATE BINARY"
    to_code = "CASE WHEN {0} < CAST(1e308 AS REAL) THEN CAST({0} AS REAL) END"

    def identifier(self, name: str) -> str:
        """In double quotes, the name of a column that is not there would be taken for text."""
        return _enclosed(name, "`")

    def literal(self, label: str) -> str:
        return _with_character_codes(label, "CHAR")


class _DuckDb(Dialect):
    to_float = "TRY_CAST({0} AS DOUBLE)"
    is_number = f"ISFINITE({to_float})"
    is_missing = f"({{0}} IS NULL OR ISNAN({to_float}))"
    flag = "{0}"
    to_text = 'CAST({0} AS VARCHAR) COLLATE "C"'
    to_code = to_float
    fenced = "SELECT {}"

    def literal(self, label: str) -> str:
        return _with_character_codes(label, "CHR")


class _Postgres(Dialect):
    is_number = "ABS(CAST({0} AS FLOAT8)) < 1e308"
    is_missing = "({0} IS NULL OR CAST({0} AS FLOAT8) = 'NaN')"
    to_text = 'CAST({0} AS TEXT) COLLATE "C"'
    to_code = f"CASE WHEN {to_text} ~ {_NUMERAL} THEN {_TEXT_TO_FLOAT} END"
    flag = _FLAG.format("TEXT", _TEXT_TO_FLOAT)
    fenced = "SELECT {} OFFSET 0"
    tells_case = True

    def literal(self, label: str) -> str:
        return _with_character_codes(label, "CHR")


class _MySql(Dialect):
    """It needs nothing of `sql_mode`, and labels need nothing of the connection's character set."""

    to_float = "CAST({0} AS DOUBLE)"
    is_number = f"{{0}} REGEXP {_NUMERAL}"
    is_missing = "{0} IS NULL"
    flag = "{0}"
    to_text = "CAST(CONVERT({0} USING utf8mb4) AS BINARY)"
    to_code = f"CASE WHEN {is_number} THEN CAST(CAST({{0}} AS CHAR) AS DOUBLE) END"
    fenced = "SELECT {} LIMIT 1"

    def identifier(self, name: str) -> str:
        return _enclosed(name, "`")

    def literal(self, label: str) -> str:
        is_plain = label.isascii() and label.isprintable() and "\\" not in label
        return _enclosed(label, "'") if is_plain and label else f"X'{label.encode().hex()}'"


class _SqlServer(Dialect):
    to_float = "CAST({0} AS FLOAT)"
    is_number = "ISNUMERIC({0}) = 1"
    is_missing = "{0} IS NULL"
    flag = "{0}"
    # Under every collation, text equals itself with spaces at its end. Its bytes do not.
    to_text = "CAST(CAST({0} AS NVARCHAR(MAX)) AS VARBINARY(MAX))"
    to_code = f"CASE WHEN {is_number} THEN TRY_CAST({{0}} AS FLOAT) END"
    logarithm = "LOG"
    fenced = "SELECT TOP 1 {}"

    def identifier(self, name: str) -> str:
        return f"[{name.replace(']', ']]')}]"

    def literal(self, label: str) -> str:
        return f"0x{label.encode('utf-16-le').hex()}" if label else "CAST(N'' AS VARBINARY(MAX))"


class _BigQuery(Dialect):
    to_float = "SAFE_CAST({0} AS FLOAT64)"
    is_number = f"ABS({to_float}) < 1e308"
    is_missing = f"({{0}} IS NULL OR IS_NAN({to_float}))"
    to_text = "COLLATE(CAST({0} AS STRING), '')"
    to_code = "SAFE_CAST(CAST({0} AS STRING) AS FLOAT64)"
    flag = _FLAG.format("STRING", to_code)
    fenced = "SELECT {}"
    longest = 1_000_000

    def identifier(self, name: str) -> str:
        return _escaped(name, "`")

    def literal(self, label: str) -> str:
        return _escaped(label, "'")


PORTABLE = Dialect()
DIALECTS = {
    "sqlite": _Sqlite(),
    "duckdb": _DuckDb(),
    "postgresql": _Postgres(),
    "mysql": _MySql(),
    "sqlserver": _SqlServer(),
    "bigquery": _BigQuery(),
}
OTHER_NAMES = {"postgres": "postgresql", "mssql": "sqlserver", "tsql": "sqlserver"}


def _enclosed(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def _with_character_codes(label: str, function: str) -> str:
    """Editors change the ends of lines, and some settings make a backslash an escape."""
    runs = re.split(r"([\x00-\x1f\\])", label)
    parts = [
        f"{function}({ord(run)})" if k % 2 else _enclosed(run, "'")
        for k, run in enumerate(runs)
        if run
    ]
    return " || ".join(parts) or "''"


def _escaped(text: str, mark: str) -> str:
    def escape(character: str) -> str:
        if character in (mark, "\\"):
            return "\\" + character
        return character if character.isprintable() else f"\\U{ord(character):08x}"

    return mark + "".join(map(escape, text)) + mark
