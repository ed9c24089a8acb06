"""Additive models beside mgcv and pyGAM, on the reference tables at their full size."""

import contextlib
import io
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from peers.r import PeerFit, fit_tables
from problems.problem import Problem
from problems.real_tables import TABLES, TARGETS, classes_and_counts_suite, regression_suite
from scipy.stats import gmean
from suites import additive_estimator, predicted_means
from targets import target, target_heading
from timing import heading, show

from polytame.sklearn import AdditiveRegressor


def loss(rows, fit):
    """RMSE, log-loss or Poisson deviance."""
    value = rows.loss(fit.predictions)
    return np.sqrt(value) if rows.family == "gaussian" else value


def timed(fit, patience=2.0):
    """The model and its best time, in up to five fits."""
    times = []
    while len(times) < 5 and sum(times) < patience:
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    return model, min(times)


def estimated(model, rows):
    model, seconds = timed(lambda: model.fit(rows.x, rows.y))
    return PeerFit(predicted_means(model, rows), seconds)


def ours(rows, interactions="auto"):
    return estimated(additive_estimator(rows, interactions=interactions), rows)


def mgcv(rows):
    return fit_tables([rows], repeats=5)[0]


def pygam(rows):
    from pygam import LinearGAM, LogisticGAM, PoissonGAM, f, s
    from pygam.terms import TermList

    both = pd.concat([rows.x, rows.test_x])
    text = [not pd.api.types.is_numeric_dtype(kind) for kind in both.dtypes]
    coded = [pd.factorize(c)[0] if t else c for (_, c), t in zip(both.items(), text, strict=True)]
    X, test_X = np.split(np.column_stack(coded).astype(float), [len(rows.y)])
    terms = TermList(*(f(k) if is_text else s(k) for k, is_text in enumerate(text)))
    kind = {"gaussian": LinearGAM, "binomial": LogisticGAM, "poisson": PoissonGAM}[rows.family]
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        model, seconds = timed(lambda: kind(terms).gridsearch(X, rows.y, progress=False))
    return PeerFit(model.predict_mu(test_X), seconds)


def million_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(10**6, 10))).add_prefix("x")
    y = np.sin(X * np.linspace(0.2, 2, 10)).sum(axis=1) + rng.normal(size=len(X))
    return Problem("a million rows", X, y.to_numpy(), X[:100], y[:100].to_numpy())


def main():
    if not TABLES.is_dir():
        print("\nThe additive suite needs the tables in ../shared/data/tabular.")
        return
    print("\n| test loss (seconds) | no pairs | mgcv | pyGAM | default |\n" + "|---" * 5 + "|")
    ratios, results = [], {}
    for rows in regression_suite() + classes_and_counts_suite():
        name = rows.name
        fits = [ours(rows, None), mgcv(rows), pygam(rows), ours(rows)]
        results[name] = fits
        if name in TARGETS:
            ratios.append(loss(rows, fits[0]) / loss(rows, fits[1]))
        cells = " | ".join(f"{loss(rows, fit):.5g} ({fit.seconds:.2g})" for fit in fits)
        print(f"| {name} | {cells} |", flush=True)
    target_heading("work")
    target("RMSE without pairs over mgcv's", gmean(ratios), 0.98)

    heading("without pairs")
    plain, gam, searched = (fit.seconds for fit in results["california_housing"][:3])
    show("california_housing", "pyGAM grid search", plain, searched, 30)
    show("california_housing", "mgcv bam", plain, gam, 2)
    rows = million_rows()
    show("10⁶ rows × 10 columns", "mgcv bam", ours(rows, None).seconds, mgcv(rows).seconds)
    tracemalloc.start()
    AdditiveRegressor(interactions=None).fit(rows.x, rows.y)
    print(
        f"\nPeak memory at 10⁶ rows: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB (target 500)"
    )
    tracemalloc.stop()
