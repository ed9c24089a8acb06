"""Diagnostics: how often they raise an alarm, and times beside statsmodels."""

import functools
import tempfile
import warnings
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from timing import best_times, compare, heading

import polytame as pt

_DRAWS = 400
_LEVELS, _EVEN = np.repeat(np.arange(6.0), 4), np.linspace(0, 1, 60)
_RISING = {"shape": "increasing"}
# Each name's x, true curve, noise SD and options.
_TABLES = {
    "clean: line, 6 rows": (np.arange(6.0), np.arange(6.0), 1, {"degree": 1}),
    "clean: line, 6 × 4 rows": (_LEVELS, _LEVELS, 1, {"degree": 1}),
    "clean: the same, SD grows 26-fold": (_LEVELS, _LEVELS, 0.2 + _LEVELS, {"degree": 1}),
    "clean: automatic, 6 × 4 rows": (_LEVELS, np.sin(_LEVELS), 0.2, {}),
    "clean: flat, held to rise": (_EVEN, 0 * _EVEN, 1, {"degree": 4} | _RISING),
    "clean: straight, held convex": (_LEVELS, _LEVELS, 1, {"degree": 3, "shape": "convex"}),
    "last of 24 rows off by 8 SD": (_LEVELS, _LEVELS + 8 * (np.arange(24) == 23), 1, {"degree": 1}),
    "line for a bend of 2.5 SD": (_LEVELS, 0.4 * (_LEVELS - 2.5) ** 2, 1, {"degree": 1}),
    "held to rise, falls 4 SD at the end": (_EVEN, -25 * (_EVEN - 0.6) ** 2, 1, _RISING),
}


def _alarms(rng):
    print("\n| share of reports with a note | lack of fit | influence | shape |\n|---|---|---|---|")
    warnings.filterwarnings("ignore", "The rows contradict")
    for name, (x, truth, sd, options) in _TABLES.items():
        alarms = np.zeros(3)
        for _ in range(_DRAWS):
            report = pt.fit(x, truth + sd * rng.normal(size=x.size), **options).summary()
            lacks_fit = report.lack_of_fit and report.lack_of_fit.is_significant
            alarms += list(
                map(bool, [lacks_fit, report.influential_rows, report.contradicted_shapes])
            )
        shares = " | ".join(f"{share:.1%}" for share in alarms / _DRAWS)
        print(f"| {name} | {shares} |", flush=True)


def _ours(x, y):
    return pt.fit(x, y, 3, noise="even").residuals(x, y)


def _theirs(x, y):
    return sm.OLS(y, np.vander(x, 4)).fit().get_influence().resid_studentized_internal


def _page(fit, path, x, y):
    fit.report(path, x, y)


def main():
    rng = np.random.default_rng(5)
    _alarms(rng)
    heading("a cubic's residuals and leverages")
    for rows in (30, 10_000, 1_000_000):
        x, y = rng.normal(size=(2, rows))
        peers = {"statsmodels": functools.partial(_theirs, x, y)}
        compare(f"{rows:,} rows", functools.partial(_ours, x, y), peers)
    print("\n| the page, rows | seconds | kB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (30, 1_000, 1_000_000):
            (x, y), path = rng.normal(size=(2, rows)), Path(folder, "page.html")
            (seconds,) = best_times(functools.partial(_page, pt.fit(x, y, 3), path, x, y))
            print(f"| {rows:,} | {seconds:.2f} | {path.stat().st_size / 1e3:.0f} |")
