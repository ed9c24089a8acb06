"""The default bias-variance study, beside its published figures and a plain loop."""

import tracemalloc

import numpy as np
from numpy.polynomial import chebyshev, legendre, polynomial
from scipy.stats import binom
from timing import best_times, heading, show

from polytame.studies import bias_variance, kinked

DEGREE, POINTS, REPEATS, LOOP_REPEATS = 20, 40, 1_000, 20
ALPHAS = np.geomspace(1e-8, 1e2, 64)
VANDERS = {
    "power": lambda x: polynomial.polyvander(x, DEGREE),
    "chebyshev": lambda x: chebyshev.chebvander(x, DEGREE),
    "legendre": lambda x: legendre.legvander(x, DEGREE),
    "bernstein": lambda x: binom.pmf(np.arange(DEGREE + 1), DEGREE, (x[:, None] + 1) / 2),
}
PUBLISHED = {23.18: (0.594, 0.00029), 100: (0.648, 0.000018)}
LEAST_ERRORS = {"power": 0.0066, "chebyshev": 0.032, "legendre": 0.011, "bernstein": 0.0009}


def plain_loop(repeats, grid_each_time):
    """Each fit builds its basis on the sample and, if asked, on the grid that it predicts."""
    samples = np.random.default_rng(0).uniform(-1, 1, (repeats, POINTS))
    grid, results = np.linspace(-1, 1, 1_000), []
    for vander in VANDERS.values():
        on_grid = vander(grid)
        for alpha in ALPHAS:
            curves = []
            for x in samples:
                stacked = np.vstack([vander(x), np.sqrt(alpha) * np.eye(DEGREE + 1)])
                fitted = np.linalg.lstsq(stacked, np.r_[kinked(x), np.zeros(DEGREE + 1)])[0]
                curves.append((vander(grid) if grid_each_time else on_grid) @ fitted)
            bias2 = np.mean((np.mean(curves, axis=0) - kinked(grid)) ** 2)
            results.append((bias2, np.var(curves, axis=0).mean()))
    return np.array(results)


def peak_megabytes(repeats):
    tracemalloc.start()
    bias_variance(repeats=repeats)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    heading("bias-variance study")
    ours, *loops = best_times(
        bias_variance,
        lambda: plain_loop(LOOP_REPEATS, grid_each_time=True),
        lambda: plain_loop(LOOP_REPEATS, grid_each_time=False),
    )
    for grid, seconds in zip(("for each fit", "once"), loops, strict=True):
        peer = f"plain loop, grid's basis built {grid}"
        show("256,000 fits", peer, ours, seconds * REPEATS / LOOP_REPEATS, 200)
    print(f"\nThe loops are timed on {LOOP_REPEATS} of the {REPEATS:,} draws, and scaled up.")

    print("\n| figure | ours | target |\n|---|---|---|")
    table = bias_variance(bases="bernstein", alphas=list(PUBLISHED)).table
    for row, (alpha, targets) in enumerate(PUBLISHED.items()):
        for name, target in zip(("bias2", "variance"), targets, strict=True):
            figure = f"{table[name][row]:.4g} ± {table[f'{name}_se'][row]:.2g}"
            print(f"| Bernstein {name} at alpha {alpha} | {figure} | {target:g} |")
    best = bias_variance(repeats=20_000).summary
    for basis, error, spread in zip(best["basis"], best["error"], best["error_se"], strict=True):
        figure = f"{error:.3g} ± {spread:.1g}"
        print(f"| least error, {basis}, 20,000 repeats | {figure} | {LEAST_ERRORS[basis]} |")
    table = bias_variance(repeats=LOOP_REPEATS).table
    ratios = np.c_[table["bias2"], table["variance"]] / plain_loop(LOOP_REPEATS, False)
    print(f"| worst relative gap to the loop | {np.abs(ratios - 1).max():.1e} | 1e-8 |")
    peaks = f"{peak_megabytes(1_000):.1f} MB, {peak_megabytes(10_000):.1f} MB"
    print(f"| peak memory at 1,000 and 10,000 repeats | {peaks} | flat |")
