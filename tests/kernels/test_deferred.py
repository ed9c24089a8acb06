"""Which jobs wait for Numba. Each runs in a process of its own, with an empty cache."""

import os
import subprocess
import sys

import pytest
from small_tables import KINDS, small_table, write_table

SLOW_IMPORTS = {"numba", "scipy", "polars", "matplotlib"}
START = """
import sys, numpy as np, polytame as pt
from numpy.testing import assert_allclose
from polytame.kernels.deferred import Loop, deferred
rng = np.random.default_rng(1)
x = np.sort(rng.uniform(0, 10, 2000))
y = np.log1p(x) + rng.normal(0, 0.03, x.size)
"""
SMALL_JOBS = {
    "polynomials": """
for basis in ("power", "chebyshev", "legendre", "bernstein"):
    p = pt.random_polynomial("increasing", 7, (2, 5), seed=1).convert(basis)
    assert_allclose(pt.vander([2, 3, 5], 7, basis) @ p.coefficients, p([2, 3, 5]), atol=1e-9)
    assert_allclose((p * p).integral().derivative()(3), p(3) ** 2)
    assert_allclose((p - p(3)).roots(), [3])
    assert p.extrema().maximum == (5, p(5))
    assert p.certify("increasing") and not p.certify("decreasing")
""",
    "plain": """
fit = pt.fit(x, y, 2, sigma=0.0665)
assert_allclose(fit.coefficients()[::-1], np.polyfit(x, y, 2))
str(fit.summary()), fit.band(x, simultaneous=True), pt.fit(np.exp(3 * x), y, 9)
""",
    "penalised": "pt.fit(x, y, 12, penalty=pt.Roughness()).band(x)",
    "spline": "pt.fit(x, y, 3, pieces=[3, 6], shape='increasing').band(x)",
    "other losses": "pt.fit(x, y, 4, loss='huber'), pt.fit(x, y, 4, loss='minimax')",
    "a jump": "fit = pt.fit(x, y + (x > 6)); assert len(fit.pieces) == 2; str(fit.summary())",
    "a short formula": """
for shape in (None, "convex"):
    fit = pt.fit(x[::20], np.exp(x[::20] / 5) + rng.normal(0, 0.03, 100), shape=shape)
    assert fit.summary().simplified.degree < 6 and fit.simplified(0.1).certify()
""",
    "slips": "y[::50] += 3; assert len(pt.fit(x, y).noise.outliers) == 40",
    "many curves": """
table = y[::20, None] + rng.normal(0, 0.03, (100, 20))
expected = np.polyfit(x[::20], table, 2)[::-1]
assert_allclose(pt.fit_many(x[::20], table, 2).coefficients(), expected)
for options in ({}, {"penalty": pt.Roughness()}):
    assert_allclose(pt.fit_many(x[::20], table, **options)(5), np.log(6), atol=0.1)
""",
    "a hundred thousand rows": "x = rng.random(100_000); pt.fit(x, np.exp(x), 12)(x), pt.fit(x, x)",
    "a long wait with an empty cache": "Loop.seconds_spent = 1.0; pt.fit(x, y)",
}
COMMANDS = """
from polytame.cli import main
assert not main(["fit", "rows.csv", "--save", "model.json"])
assert not main(["predict", "model.json", "rows.csv", "--band", "prediction"])
pt.load("model.json").band([5, 12])
assert not main(["fit", "rows.csv", "--shape", "increasing", "--save", "rising.json"])
assert not main(["invert", "rising.json", "1.5"])
"""


@pytest.fixture
def run(tmp_path):
    """Run some work, and give the slow imports that it made."""

    def slow_imports(work, is_jit_disabled=False):
        script = f"{START}\n{work}\nprint('\\nloaded', *sys.modules)"
        settings = {
            "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
            "NUMBA_DISABLE_JIT": str(int(is_jit_disabled)),
        }
        command = [sys.executable, "-W", "error", "-c", script]
        output = subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | settings, text=True
        )
        return SLOW_IMPORTS.intersection(output.splitlines()[-1].split())

    return slow_imports


@pytest.mark.parametrize("name", SMALL_JOBS)
def test_small_jobs_load_nothing_slow(run, name):
    assert not run(SMALL_JOBS[name])


@pytest.mark.parametrize("kind", KINDS)
def test_commands_on_small_tables_load_nothing_slow(run, kind, tmp_path):
    write_table(tmp_path / "rows.csv", *small_table(kind, 2000))
    assert not run(COMMANDS)


@pytest.mark.parametrize(
    "work",
    [
        "pt.fit(x, y, 'select')",
        "from polytame.sklearn import AdditiveRegressor as Model\n"
        "Model().fit(np.c_[x, rng.random(x.size)][::5], y[::5]).predict([[1, 2]])",
    ],
    ids=["a selected degree", "an additive model"],
)
def test_other_small_jobs_need_no_numba(run, work):
    assert "numba" not in run(work)


@pytest.mark.parametrize(
    "work",
    [
        "pt.Polynomial(np.ones(10), 'chebyshev')(np.zeros(2**18))",
        "p, x = pt.Polynomial([0.3, 0.1, 0.7], 'chebyshev', (0, 3)), 1.1\n"
        "assert len({p(x) for _ in range(200_000)}) == 1",
    ],
    ids=["one large job", "many small ones"],
)
def test_enough_work_loads_numba(run, work):
    assert "numba" in run(work)


def test_a_loop_that_repays_its_own_cost_waits_for_no_other(run):
    work = "from polytame.kernels.solvers.dense import pivoted_qr\n"
    assert run(work + "for _ in range(1200): pivoted_qr(np.eye(10))") == {"scipy"}


def test_a_kernel_takes_over_sooner_from_the_cache(run):
    calls = """
from polytame.kernels.solvers.dense import invert
Loop.seconds_spent = {spent}
for _ in range({count}):
    invert(np.eye(2))
assert ("compiled" in vars(invert)) == {is_compiled}
"""
    run(calls.format(spent=1, count=2000, is_compiled=False))
    run(calls.format(spent=100, count=1, is_compiled=False))  # other loops did that work
    run(calls.format(spent=100, count=2000, is_compiled=True))
    run(calls.format(spent=1, count=1, is_compiled=True))
    assert not run(calls.format(spent=0, count=1, is_compiled=False))


def test_a_cached_kernel_does_not_set_its_neighbours_compiling(run):
    work = """
from polytame.kernels.solvers.dense import factorise, invert
invert.compiled(np.eye(2)), invert(np.eye(2)), factorise(np.ones((2, 3)), 0.0)
assert "compiled" not in vars(factorise)
"""
    run(work)


def test_a_compile_shows_a_line_on_a_terminal_and_wipes_it(run):
    work = """
import contextlib, io
from polytame.kernels.solvers.dense import invert
stream = type("Stream", (io.StringIO,), {{"isatty": lambda _: {is_terminal}}})()
with contextlib.redirect_stderr(stream):
    invert.compiled(np.eye(2, order="{order}"))
assert [line[:9] for line in stream.getvalue().split("\\r")] == {lines}
"""
    run(work.format(is_terminal=True, order="C", lines=["", "Compiling", " " * 9, ""]))
    run(work.format(is_terminal=True, order="C", lines=[""]))  # from the cache
    run(work.format(is_terminal=False, order="F", lines=[""]))


def test_large_fits_work_with_the_compiler_disabled(run):
    work = """
x = np.linspace(0, 1, 300_000)
assert_allclose(pt.fit(x, 1 + 2 * x, 1).coefficients(), [1, 2])
assert_allclose(pt.fit(x, x**2 + rng.normal(0, 0.01, x.size), shape="convex")(0.5), 0.25, 0.01)
"""
    assert not run(work, is_jit_disabled=True)
