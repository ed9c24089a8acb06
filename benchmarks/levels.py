"""The time, memory and accuracy of additive models as a column's levels grow."""

import multiprocessing
import resource
import time

import numpy as np

import polytame as pt
from polytame.sklearn import AdditiveRegressor

ROWS_PER_LEVEL = 5


def main() -> None:
    print("\n| levels | family | columns | seconds | peak MB | R² |\n|---|---|---|---|---|---|")
    for family, is_crossed in (("gaussian", False), ("poisson", True)):
        _measured(500, family, is_crossed)  # loads the kernels
        for levels in (2_000, 20_000, 100_000):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                seconds, peak, score = pool.apply(_measured, (levels, family, is_crossed))
            layout = "two, crossed" if is_crossed else "one"
            row = f"{levels:,} | {family} | {layout} | {seconds:.2g} | {peak} | {score:.3f}"
            print(f"| {row} |", flush=True)


def _measured(levels: int, family: str, is_crossed: bool) -> tuple[float, int, float]:
    """R² is of the true predictor, on as many new rows."""
    rng, rows = np.random.default_rng(0), ROWS_PER_LEVEL * levels
    user, item = rng.integers(0, levels, 2 * rows), rng.integers(0, levels // 5, 2 * rows)
    x = rng.normal(size=levels)[user] + rng.normal(size=2 * rows)
    X = np.c_[x, rng.uniform(size=2 * rows), user, item][:, : 3 + is_crossed]
    effects = rng.normal(0, 0.7, (2, levels))
    truth = np.sin(x) + X[:, 1] + effects[0, user] + is_crossed * effects[1, item]
    y = rng.normal(truth) if family == "gaussian" else rng.poisson(np.exp(truth))
    model = AdditiveRegressor(family=family, categorical=[2, 3][: 1 + is_crossed])
    with pt.threads(1):
        start = time.process_time()
        model.fit(X[:rows], y[:rows])
        seconds = time.process_time() - start
    errors = model.model_.linear_predictor(X[rows:]) - truth[rows:]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return seconds, peak, 1 - errors.var() / truth[rows:].var()
