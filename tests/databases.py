"""Real databases for the tests of exported SQL.

Servers are slow to start, so they run only if POLYTAME_TEST_SERVERS is set and their programs are
on the PATH. Each keeps its data in a temporary folder, and listens only on a Unix socket there.
"""

import contextlib
import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time

import pytest

NAMES = ["sqlite", "duckdb", "postgres", "mysqld", "mariadbd"]
UNRUN = {"sqlserver": "tsql", "bigquery": "bigquery"}  # and their names in sqlglot
_SERVED = "--no-defaults --datadir={0}/data --socket={0}/socket --skip-networking"
_CLIENT = "--no-defaults --socket={0}/socket -u root -N --comments --default-character-set=utf8mb4"
_COMMANDS = {  # to make the data folder, to serve it, and to run a script
    "postgres": (
        "initdb -D data -A trust -U test -E UTF8 --no-sync",
        "postgres -D data -F -k {0} -c listen_addresses=",
        "psql -X -h {0} -U test -d postgres -Atq -P null=NULL -v ON_ERROR_STOP=1",
    ),
    "mysqld": (
        "mysqld --no-defaults --datadir={0}/data --initialize-insecure",
        f"mysqld {_SERVED} --mysqlx=OFF",
        f"mysql {_CLIENT} --binary-mode",
    ),
    "mariadbd": (
        "mkdir data",
        f"mariadbd {_SERVED} --skip-grant-tables --character-set-server=utf8mb4",
        f"mariadb {_CLIENT} --binary-mode",
    ),
}


class RefusedError(Exception):
    pass


class Database:
    def __init__(self, name, run):
        self.name, self.run = name, run
        self.is_mysql = name in ("mysqld", "mariadbd")
        self.dialect = "mysql" if self.is_mysql else name

    def evaluate(self, expression, column, values, kind="FLOAT8", mode="ANSI_QUOTES"):
        """The expression's value in each row of a table that holds these values."""
        return self.over(expression, {column: values}, {column: kind}, mode)

    def over(self, expression, table, kinds=None, mode="ANSI_QUOTES"):
        """The same for several columns, which hold text or floats unless `kinds` says otherwise."""
        mark, columns = "`" if self.is_mysql else '"', ["id INTEGER"]
        for name, values in table.items():
            usual = "TEXT" if any(isinstance(value, str) for value in values) else "FLOAT8"
            kind = (kinds or {}).get(name, usual)
            columns.append(f"{mark}{name.replace(mark, 2 * mark)}{mark} {kind}")
        cells = (", ".join(map(self._literal, row)) for row in zip(*table.values(), strict=True))
        session = ["CREATE DATABASE IF NOT EXISTS test", "USE test", f"SET sql_mode = '{mode}'"]
        return self.run(
            *(session if self.is_mysql else []),
            "DROP TABLE IF EXISTS data",
            f"CREATE TABLE data ({', '.join(columns)})",
            "INSERT INTO data VALUES " + ", ".join(f"({k}, {row})" for k, row in enumerate(cells)),
            f"SELECT {expression} AS result FROM data ORDER BY id",
        )

    def _literal(self, value):
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str) and self.is_mysql:
            return f"_utf8mb4 X'{value.encode().hex()}'"
        if isinstance(value, float) and not math.isfinite(value):
            if self.name == "sqlite" and value == math.inf:
                return "9e999"
            if self.is_mysql or self.name == "sqlite":  # they hold no NaN, nor MySQL infinity
                value = None
        return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"


def translated(expression, dialect, table):
    """The values in DuckDB, once sqlglot has parsed the expression as that dialect's."""
    sqlglot = pytest.importorskip("sqlglot")
    exp, query = sqlglot.exp, sqlglot.parse_one(f"SELECT {expression}", UNRUN[dialect])

    def nesting(node):
        return node is not None and isinstance(node, exp.Case) + nesting(node.parent)

    def in_duckdb(node):
        """What sqlglot leaves untranslated, by the meaning that each manual gives it."""
        if isinstance(node, exp.Anonymous) and node.name == "ISNUMERIC":
            number = exp.TryCast(this=node.expressions[0], to=exp.DataType.build("DOUBLE"))
            return exp.cast(exp.func("ISFINITE", number), "INT")
        if isinstance(node, exp.DataType) and node.is_type("float"):
            return exp.DataType.build("DOUBLE")
        if isinstance(node, exp.HexString):
            return exp.Literal.string(bytes.fromhex(node.this).decode("utf-16-le"))
        if isinstance(node, exp.Collate) or (
            isinstance(node, exp.Cast) and node.is_type("varbinary")
        ):
            return exp.cast(
                node.this.this if isinstance(node.this, exp.Cast) else node.this, "TEXT"
            )
        return node

    assert dialect != "sqlserver" or max(map(nesting, query.find_all(exp.Case))) <= 10
    for node in reversed(list(query.walk())):
        node.replace(in_duckdb(node))
    with opened("duckdb") as database:
        return database.over(query.expressions[0].sql("duckdb", comments=False), table)


@contextlib.contextmanager
def opened(name):
    with (_server if name in _COMMANDS else _library)(name) as run:
        yield Database(name, run)


@contextlib.contextmanager
def _library(name):
    module = sqlite3 if name == "sqlite" else pytest.importorskip(name)

    def run(*statements):
        results = [connection.execute(statement).fetchall() for statement in statements]
        return [value for (value,) in results[-1]]

    with contextlib.closing(module.connect(":memory:")) as connection:
        if name == "sqlite" and "ENABLE_MATH_FUNCTIONS" not in run("PRAGMA compile_options"):
            pytest.skip("this SQLite has no mathematical functions")
        yield run


@contextlib.contextmanager
def _server(name):
    programs = [command.split()[0] for command in _COMMANDS[name]]
    if not (os.environ.get("POLYTAME_TEST_SERVERS") and all(map(shutil.which, programs))):
        pytest.skip(f"needs POLYTAME_TEST_SERVERS=1, and {name} with its client")

    def run(*statements):
        script = "".join(f"{statement};\n" for statement in statements)
        done = subprocess.run(client, input=script.encode(), capture_output=True, env=settings)
        if done.returncode:
            raise RefusedError(done.stderr.decode(errors="replace"))
        return [None if word == b"NULL" else float(word) for word in done.stdout.split()]

    with tempfile.TemporaryDirectory() as folder:
        prepare, serve, client = (command.format(folder).split() for command in _COMMANDS[name])
        settings = {"PATH": os.environ["PATH"], "PGCLIENTENCODING": "UTF8"}
        options = {"cwd": folder, "env": settings, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # they refuse to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        subprocess.run(prepare, check=True, **options)
        with subprocess.Popen(serve, **options) as server:
            try:
                for _ in range(300):
                    with contextlib.suppress(RefusedError):
                        run("SELECT 1")
                        break
                    time.sleep(0.1)
                yield run
            finally:
                server.terminate()
