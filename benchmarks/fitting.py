"""Speed and memory of fitting and predicting."""

import warnings
from functools import partial

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev
from scipy.stats import binom
from timing import compare, heading, peak_megabytes

import polytame as pt


def noisy_curve(rows, draw="uniform", noise=0.1):
    rng = np.random.default_rng(rows)
    x = rng.uniform(-1, 1, rows) if draw == "uniform" else getattr(rng, draw)(size=rows)
    return x, np.sin(3 * x) + noise * rng.standard_normal(rows)


def chunked_normal_equations(x, y, degree):
    low, high = x.min(), x.max()
    gram, right = 0.0, 0.0
    for start in range(0, x.size, 4096):
        part = slice(start, start + 4096)
        matrix = chebyshev.chebvander((2 * x[part] - low - high) / (high - low), degree)
        gram, right = gram + matrix.T @ matrix, right + matrix.T @ y[part]
    return np.linalg.solve(gram, right)


def centred_line(x, y):
    middle = x.mean()
    centred = x - middle
    slope = (centred @ y) / (centred @ centred)
    return y.mean() - slope * middle, slope


def against_numpy(work, x, y, degree, target=None, polyfit=False, **options):
    roots = np.sqrt(options["weights"]) if options else None
    peers = {"`Chebyshev.fit`": partial(Chebyshev.fit, x, y, degree, w=roots)}
    if polyfit:
        peers["`np.polyfit`"] = partial(np.polyfit, x, y, degree)
    compare(work, partial(pt.fit, x, y, degree, **options), peers, target)


def targets():
    heading("fitting")
    x, y = noisy_curve(10**6)
    against_numpy("10⁶ rows, degree 21", x, y, 21, 300)
    chunked = {"chunked normal equations": partial(chunked_normal_equations, x, y, 21)}
    compare("the same", partial(pt.fit, x, y, 21), chunked, 8)
    against_numpy("10⁶ normal x, degree 10", *noisy_curve(10**6, "normal"), 10, 60)
    dots = {"centring and two dot products": partial(centred_line, x, y)}
    compare("10⁶ rows, degree 1", partial(pt.fit, x, y, 1), dots, 1)
    against_numpy("10⁶ rows, degree 3", x, y, 3, 40, polyfit=True)
    against_numpy("10⁴ rows, degree 10", *noisy_curve(10**4), 10, 10, polyfit=True)
    against_numpy("100 rows, degree 5", *noisy_curve(100), 5, 1)
    fit = pt.fit(x, y, 20)
    chebval = {"`chebval`": partial(chebyshev.chebval, x, fit.polynomial.coefficients)}
    compare("predict 10⁶ points, degree 20", partial(fit, x), chebval, 15)
    u = np.linspace(0, 1, 10**5)
    pmf = {"`binom.pmf`": partial(binom.pmf, np.arange(21), 20, u[:, None])}
    compare("`vander`, Bernstein, 10⁵ × 21", partial(pt.vander, u, 20, "bernstein"), pmf, 20)


def harder_inputs():
    heading("10⁶ rows, degree 20")
    x, y = noisy_curve(10**6)
    against_numpy("weights", x, y, 20, weights=1 + x**2)
    against_numpy("float32", x.astype("f4"), y.astype("f4"), 20)
    against_numpy("strided columns", *np.column_stack([x, y]).T, 20)
    against_numpy("noiseless y", *noisy_curve(10**6, noise=0), 20)
    against_numpy("normal x", *noisy_curve(10**6, "normal"), 20)
    with warnings.catch_warnings(action="ignore"):  # NumPy says that it lost rank
        against_numpy("lognormal x", *noisy_curve(10**6, "lognormal"), 20)
    dates = np.datetime64("2020-01-01", "ns") + (x * 1e17).astype("m8[ns]")
    peer = {"`Chebyshev.fit`": lambda: Chebyshev.fit(dates.astype(float), y, 20)}
    compare("dates", partial(pt.fit, dates, y, 20), peer)


def memory():
    x, y = noisy_curve(10**7)
    print("\n| 10⁷ rows | memory beyond the inputs (target 50 MB) |\n|---|---|")
    for work, task in {
        "degree 20": partial(pt.fit, x, y, 20),
        "automatic": partial(pt.fit, x, y),
        "float32, sigma": partial(pt.fit, x.astype("f4"), y.astype("f4"), 20, sigma=2 + x),
    }.items():
        task()
        print(f"| {work} | {peak_megabytes(task):.1f} MB |")


def main():
    targets()
    harder_inputs()
    memory()
