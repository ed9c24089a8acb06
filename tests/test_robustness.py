"""Seeded properties, and bounded fuzzing in which every outcome is a result or a clear error."""

import contextlib
import io
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import mpmath
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.io.tables import Wanted, read_table
from polytame.series.expression.parser import parse

OPTIONS = [
    {"degree": 5},
    {"terms": [0, 1, 4]},
    {"degree": 12, "penalty": pt.Ridge(0.1)},
    {"degree": 12, "penalty": pt.Roughness(2, 0.01)},
    {"degree": 8, "shape": "increasing"},
    {"degree": 8, "shape": "concave", "bounds": (None, 0.5)},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("seed", range(5))
def test_weights_equal_repeated_rows_in_any_order(options, seed):
    rng = np.random.default_rng(seed)
    x, counts = rng.normal(size=40), rng.integers(0, 5, 40)
    y, order = np.tanh(x) + 0.2 * rng.normal(size=40), rng.permutation(counts.sum())
    repeated = pt.fit(np.repeat(x, counts)[order], np.repeat(y, counts)[order], **options)
    assert_allclose(pt.fit(x, y, weights=counts, **options)(x), repeated(x), atol=1e-6)


def mutated(data, rng, alphabet):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at, length = rng.randrange(len(data) + 1), rng.choice([0, 0, 1, 1, 5, 40])
        copied = data[(start := rng.randrange(len(data) + 1)) : start + 12]
        data[at : at + length] = rng.choice([b"", rng.choice(alphabet), rng.randbytes(1), copied])
    return bytes(data)


def stored(writer):
    data = io.BytesIO()
    getattr(pl.DataFrame({"x": [1.5, 2, 3], "y": [4, 5, None]}), writer)(data)
    return data.getvalue()


@pytest.mark.parametrize(
    "sample",
    [
        b"Run 7\n# note\nx,y\nV,mm\n0.5,2\n1,n/a\n2.5,1e3\n4,-7\nTotal,12\n",
        b'"day";"level"\r\n31.01.2024;"1.234,5"\r\n01.02.2024;7,25\r\n02.02.2024;8\r\n',
        "t   y\n2024-01-01T10:00Z  1\n2024-01-02T11:30Z  2\n".encode("utf-16"),
        "write_parquet",
        "write_excel",
    ],
    ids=["csv", "semicolons", "aligned", "parquet", "xlsx"],
)
def test_fuzzed_tables(sample, tmp_path):
    rng, path = random.Random(0), tmp_path / "table"
    sample = stored(sample) if isinstance(sample, str) else sample
    alphabet = [bytes([mark]) for mark in b'",;\t\n\r .-e#0\0'] + [b"1e999", b"nan", b"9" * 400]
    for _ in range(150):
        path.write_bytes(mutated(sample, rng, alphabet))
        with contextlib.suppress(pt.InputError):
            table = read_table(path, {"x": Wanted(dates=True), "y": Wanted()}).complete_rows()
            for column in table.columns.values():
                assert np.isfinite(column.values).all()
                assert len(column.values) == len(table.lines)


def test_fuzzed_expressions():
    rng = random.Random(0)
    alphabet = [*map(str.encode, "()^*/-+.,ex9"), b"**", b"^9^9", b"1e999999", b"gamma(", b"__"]
    for _ in range(1500):
        text = mutated(b"exp(sin(x))/(1+25*x^2) - sqrt(pi)*0.5e-3", rng, alphabet).decode("latin-1")
        try:
            function = parse(text)
        except pt.InputError:
            continue
        # As for any function, these mean that the point is outside its domain.
        with contextlib.suppress(ArithmeticError, ValueError):
            assert isinstance(function(mpmath.mpf("0.3")), mpmath.mpf | mpmath.mpc)


PAST_THE_LIMITS = """
import resource, numpy as np, polytame as pt
from polytame.series.expression.parser import parse
x = np.linspace(0, 1, 2000)
pt.fit(x, x, 1)
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 2**30, -1))
for task in [
    lambda: pt.fit(x, x, 10**9),
    lambda: pt.fit(x, x, 900, shape="convex"),
    lambda: pt.fit(x, x, 900, exact=True),
    lambda: pt.fit(x, x, terms=[10**9]),
    lambda: pt.fit(["1e999999999", "1"], [1, 2], 1, exact=True),
    lambda: pt.fit_many(x, x[:, None], 10**9),
    lambda: pt.vander(np.broadcast_to(0.5, 10**7), 5000, domain=(0, 1)),
    lambda: pt.Polynomial([1, 1]) ** 10**9,
    lambda: pt.stepwise(x, x, 10**6),
    lambda: pt.taylor(np.exp, 0, 10**9),
    lambda: pt.taylor(np.exp, 0, 5, digits=10**9),
    lambda: parse("(" * 10**6),
    lambda: pt.studies.bias_variance(n=10**9),
    lambda: pt.load("/dev/zero"),
]:
    try:
        task()
    except pt.InputError:
        continue
    raise SystemExit(f"accepted line {task.__code__.co_firstlineno}")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory cap")
def test_input_past_a_limit_is_refused_under_a_memory_cap():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, timeout=200)
    assert (run.returncode, run.stderr) == (0, b"")


def test_it_runs_where_nothing_can_be_written(tmp_path):
    # A file where each cache folder would go stops even root from writing one.
    package = tmp_path / "polytame"
    shutil.copytree(Path(pt.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    blocked = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(package / "__pycache__")
    )
    script = "import polytame as pt; print(pt.__file__, pt.fit([0, 1], [1, 3], 1)([2] * 2**18)[0])"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert printed.strip() == f"{package / '__init__.py'} 5.0"
    assert not list(tmp_path.rglob("*.nbc"))
