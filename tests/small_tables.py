"""Small tables of the kinds that send the automatic fit down each of its paths."""

import numpy as np

KINDS = {
    "smooth": lambda x, noise, rng: (x, np.log1p(x) + noise),
    "a jump": lambda x, noise, rng: (x, np.log1p(x) + (x > 6) + noise),
    "seven steps": lambda x, noise, rng: (x, 0.4 * np.floor(x / 1.3) + noise),
    "a corner": lambda x, noise, rng: (x, 1 + np.maximum(x - 4, 0) / 2 + noise),
    "a peak": lambda x, noise, rng: (x, np.log1p(x) + 2 * np.exp(-150 * (x - 6) ** 2) + noise),
    "six decades": lambda x, noise, rng: (4**x, 3 / (1 + 500 / 4**x) + noise),
    "outliers": lambda x, noise, rng: (x, np.log1p(x) + 3 * (rng.random(x.size) < 0.04) + noise),
    "growing noise": lambda x, noise, rng: (x, np.log1p(x) + noise * (0.2 + x)),
    "correlated noise": lambda x, noise, rng: (
        x,
        np.log1p(x) + np.convolve(noise, 0.8 ** np.arange(60))[: x.size],
    ),
}


def small_table(kind, rows, seed=1):
    """x and y. Every curve passes 1.5, and all but the peak never fall."""
    rng = np.random.default_rng(seed)
    return KINDS[kind](np.sort(rng.uniform(0, 10, rows)), rng.normal(0, 0.03, rows), rng)


def write_table(path, x, y):
    np.savetxt(path, np.c_[x, y], "%.8g", ",", header="x,y", comments="")
