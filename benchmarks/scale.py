"""Many curves at once, and rows in batches."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from fitting import noisy_curve
from timing import best_times, compare, heading, peak_megabytes, show

import polytame as pt

# Linux's own count, since `resource` would include the peak of the parent process.
STREAM = """
import numpy as np, polytame as pt
rng = np.random.default_rng(0)
pt.fit_batches((tuple(rng.random((2, 10**6))) for _ in range(1000)), 20, domain=(0, 1))
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def polyfit_each(x, table, degree):
    return [
        np.polyfit(x[kept], y[kept], degree)
        for y, kept in zip(table.T, np.isfinite(table.T), strict=True)
    ]


def many_curves():
    heading("10⁴ curves × 200 rows, degree 5")
    rng = np.random.default_rng(0)
    x, table = rng.random(200), rng.normal(size=(200, 10**4))
    ours = partial(pt.fit_many, x, degree=5, missing="drop")
    peer = {"`np.polyfit`, 2-D y": partial(np.polyfit, x, table, 5)}
    compare("shared x", partial(ours, table), peer, 5)
    compare("the same, with coefficients", lambda: ours(table).coefficients(), peer)
    gappy = np.where(rng.random(table.shape) < 0.05, np.nan, table)
    peer = {"a loop of `np.polyfit`": partial(polyfit_each, x, gappy, 5)}
    compare("5% missing", partial(ours, gappy), peer, 20)


def curves_on_one_x():
    heading("8,000 curves × 240 rows on one x, degree 6")
    x, table = waves(8000)
    design = np.vander(2 * x / x.max() - 1, 7)

    def ridge():
        gain = np.linalg.solve(design.T @ design + 0.1 * np.eye(7), design.T)
        return design @ (gain @ table)

    for name, y in {"with coefficients": table, "the same, column-major": table.T.copy().T}.items():
        peer = {"`pinv(V) @ Y`": lambda y=y: np.linalg.pinv(design) @ y}
        compare(name, lambda y=y: pt.fit_many(x, y, 6).coefficients(), peer, 0.67)
    ours, peer = partial(pt.fit_many, x, table, 6), {"one solve and product": ridge}
    compare("a ridge, with predictions", lambda: ours(penalty=pt.Ridge(0.1))(x), peer, 0.5)
    compare("the same, each with its own strength", lambda: ours(penalty=pt.Ridge())(x), peer)


def automatic_curves():
    heading("1,000 automatic curves × 240 rows on one x")
    x, table = waves(1000)
    plainest = {"noise": "even", "pieces": 1}
    for name, options in {"the default": {}, '`noise="even", pieces=1`': plainest}.items():
        peer = {"a loop of `pt.fit`": lambda o=options: [pt.fit(x, y, **o) for y in table.T]}
        compare(name, partial(pt.fit_many, x, table, **options), peer, None if options else 5)
    with tempfile.TemporaryDirectory() as folder:
        path, sizes = Path(folder, "model.json"), []
        for fit in pt.fit_many(x, table):
            fit.save(path)
            sizes.append(path.stat().st_size / 1000)
    print(
        f"\nTheir model files: {np.median(sizes):.1f} kB at the median (target 12 kB), "
        f"{np.mean(np.greater(sizes, 12)):.1%} over 12 kB, and {max(sizes):.1f} kB at most"
    )


def waves(count):
    rng = np.random.default_rng(0)
    x = np.sort(rng.uniform(0, 10, 240))
    return x, np.sin(np.outer(x, rng.uniform(0.2, 1, count))) + rng.normal(0, 0.1, (240, count))


def batches():
    """The batches are made beforehand and shown in turn, so that only fitting is timed."""
    heading("batches, degree 20")
    x, y = noisy_curve(10**7)
    parts = list(zip(np.split(x, 10), np.split(y, 10), strict=True))
    start = time.perf_counter()
    for _ in range(100):
        pt.fit(x, y, 20)
    middle = time.perf_counter()
    pt.fit_batches(islice(cycle(parts), 1000), 20, domain=(-1, 1))
    ours = time.perf_counter() - middle
    show("10⁹ rows in batches of 10⁶", "100 fits of 10⁷ in memory", ours, middle - start, 1 / 1.5)
    peak = subprocess.check_output([sys.executable, "-c", STREAM], text=True)
    print(f"\nResident memory for 10⁹ generated rows: {int(peak) / 1e3:.0f} MB (target 500 MB)")


def growth():
    print("\n| from 10⁶ to 10⁷ rows | time | peak memory at 10⁷ |\n|---|---|---|")
    for name, options in {
        "degree 20": {"degree": 20},
        "select": {"degree": "select"},
        "automatic": {},
        "automatic, increasing": {"shape": "increasing"},
        "Huber, degree 8": {"degree": 8, "loss": "huber"},
    }.items():
        tasks = [partial(pt.fit, *noisy_curve(rows), **options) for rows in (10**6, 10**7)]
        small, large = best_times(*tasks, seconds=0.5)
        print(f"| {name} | {large / small:.0f}× | {peak_megabytes(tasks[1]):.1f} MB |")


def main():
    many_curves()
    curves_on_one_x()
    automatic_curves()
    batches()
    growth()
