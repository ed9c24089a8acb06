"""The size of exported SQL, and its speed beside fetching the rows and calling `predict`."""

import contextlib
import sqlite3

import duckdb
import numpy as np
import pandas as pd
from timing import compare, heading

from polytame.sklearn import AdditiveRegressor

_ROWS = 20_000


def main():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(_ROWS, 8))).add_prefix("c")
    table["shop"] = [f"shop {k}" for k in random.integers(200, size=_ROWS)]
    y = np.sin(2 * table.iloc[:, :8]).sum(axis=1) + table["c0"] * table["c1"]
    y += table["shop"].str[-1].astype(int) + random.normal(size=_ROWS)
    model = AdditiveRegressor(interactions=[("c0", "c1")]).fit(table, y)
    size = len(model.export("sql", dialect="sqlite"))
    print(f"\n{model.model_.means.size} coefficients take {size:,} characters of SQL.")
    heading(f"an additive model in SQL, {_ROWS:,} rows")
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        table.to_sql("data", connection, index=False)
        _speed(model, connection, "sqlite", lambda: pd.read_sql("SELECT * FROM data", connection))
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.from_df(table).create("data")
        _speed(model, connection, "duckdb", connection.table("data").df)


def _speed(model, connection, dialect, fetch):
    query = f"SELECT SUM({model.export('sql', dialect=dialect)}) FROM data"
    peer = {"fetch, then predict": lambda: model.predict(fetch())}
    compare(dialect, lambda: connection.execute(query).fetchall(), peer)
