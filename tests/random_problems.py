"""Seeded shape-constrained problems, of every kind that has broken a solver."""

import numpy as np

import polytame as pt

SHAPES = [
    {"shape": "increasing"},
    {"shape": "decreasing"},
    {"shape": "convex"},
    {"shape": "concave"},
    {"shape": ("increasing", "concave")},
    {"shape": ("decreasing", "convex"), "bounds": (0, None)},
    {"bounds": (-0.5, 0.5)},
    {"shape": "increasing", "bounds": (0, 1)},
]


def random_problem(seed, most_rows=100_000, highest_degree=60):
    """x, y and the options for `pt.fit`."""
    rng = np.random.default_rng(seed)
    rows = round(np.exp(rng.uniform(np.log(5), np.log(most_rows))))
    u = rng.random(rows) ** rng.choice([1, 1, 4]) if rng.random() < 0.8 else np.linspace(0, 1, rows)
    truth = [
        pt.random_polynomial("increasing", int(rng.integers(1, 12)), (0, 1), seed=rng)(u),
        1 / (1 + np.exp(-30 * (u - 0.4))),
        np.full(rows, rng.normal()),
        1 - u,
        np.sin(9 * u),
        np.maximum(u - 0.5, 0),
        (u > 0.6) * 1.0,
    ][rng.integers(7)]
    y = truth + rng.choice([0, 1e-6, 0.01, 0.3]) * rng.normal(size=rows)
    options = {"degree": int(rng.integers(1, highest_degree + 1)), **SHAPES[rng.integers(8)]}
    if rng.random() < 0.2:
        options["weights"] = rng.lognormal(0, 2, rows)
    return rng.normal(0, 100) + u * rng.lognormal(0, 3), y, options
