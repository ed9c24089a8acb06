"""Additive models beside mgcv, pyGAM and the Explainable Boosting Machine, on public tables."""

import contextlib
import io
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from r_peers import PeerFit, find_rscript
from scipy.stats import gmean
from sklearn.metrics import log_loss, mean_poisson_deviance, root_mean_squared_error
from timing import heading, show

from polytame.sklearn import AdditiveClassifier, AdditiveRegressor

TABLES = Path(__file__).parents[2] / "shared" / "data" / "tabular"
TARGETS = {
    "california_housing": "median_house_value",
    "concrete": "compressive_strength",
    "airfoil_self_noise": "sound_pressure_db",
    "power_plant": "PE",
    "abalone": "rings",
    "wine_quality_white": "quality",
}
LOSSES = {
    "gaussian": root_mean_squared_error,
    "binomial": log_loss,
    "poisson": mean_poisson_deviance,
}


@dataclass(frozen=True)
class Split:
    family: str
    X: pd.DataFrame
    y: np.ndarray
    test_X: pd.DataFrame
    test_y: np.ndarray

    def loss(self, fit):
        return LOSSES[self.family](self.test_y, fit.predictions)


def split(table, target, family="gaussian"):
    X, y = table.drop(columns=target), table[target].to_numpy(float)
    held = np.random.default_rng(0).permutation(len(y)) % 5 == 0
    return Split(family, X[~held], y[~held], X[held], y[held])


def splits():
    """The six regression tables (numeric columns, complete rows), then adult and bike_hour."""
    for name, target in TARGETS.items():
        table = pd.read_csv(TABLES / f"{name}.csv").select_dtypes("number").dropna()
        yield name, split(table, target)
    adult = pd.read_csv(TABLES / "adult_train.csv").fillna("?")
    yield "adult", split(adult.assign(income=adult.income.str.contains(">")), "income", "binomial")
    bike = pd.read_csv(TABLES / "bike_hour.csv")
    bike = bike.drop(columns=["instant", "dteday", "casual", "registered"])
    yield "bike_hour", split(bike, "cnt", "poisson")


def timed(fit, patience=2.0):
    """The model and its best time, in up to five fits."""
    times = []
    while len(times) < 5 and sum(times) < patience:
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    return model, min(times)


def estimated(model, rows):
    model, seconds = timed(lambda: model.fit(rows.X, rows.y))
    if rows.family == "binomial":
        return PeerFit(model.predict_proba(rows.test_X)[:, 1], seconds)
    return PeerFit(model.predict(rows.test_X), seconds)


def ours(rows, interactions="auto"):
    if rows.family == "binomial":
        return estimated(AdditiveClassifier(interactions=interactions), rows)
    return estimated(AdditiveRegressor(family=rows.family, interactions=interactions), rows)


def boosting(rows):
    from interpret.glassbox import ExplainableBoostingRegressor

    return estimated(ExplainableBoostingRegressor(outer_bags=2), rows)


def mgcv(rows):
    if (rscript := find_rscript()) is None:
        raise SystemExit("This needs R and mgcv. Put Rscript on the PATH, or in RSCRIPT.")
    family = "quasipoisson" if rows.family == "poisson" else rows.family
    with tempfile.TemporaryDirectory() as folder:
        train, test, results = (Path(folder, name) for name in ("train", "test", "results"))
        rows.X.assign(y=rows.y).to_csv(train, index=False)
        rows.test_X.to_csv(test, index=False)
        script = Path(__file__).with_suffix(".R")
        subprocess.run([rscript, script, family, train, test, results], check=True)
        numbers = np.fromfile(results)
    return PeerFit(numbers[1:], numbers[0])


def pygam(rows):
    from pygam import LinearGAM, LogisticGAM, PoissonGAM, f, s
    from pygam.terms import TermList

    both = pd.concat([rows.X, rows.test_X])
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
    return Split("gaussian", X, y.to_numpy(), X[:100], y[:100].to_numpy())


def main():
    if not TABLES.is_dir():
        print("\nThe additive suite needs the tables in ../shared/data/tabular.")
        return
    print(
        "\n| test loss (seconds) | no pairs | mgcv | pyGAM | default | EBM |"
        + "\n"
        + "|---" * 6
        + "|"
    )
    ratios, results = [], {}
    for name, rows in splits():
        fits = [ours(rows, None), mgcv(rows), pygam(rows), ours(rows)]
        results[name] = fits
        if name in TARGETS:
            fits.append(boosting(rows))
            plain, gam, _, full, boosted = map(rows.loss, fits)
            ratios.append((plain / gam, full / boosted, fits[3].seconds / fits[4].seconds))
        cells = " | ".join(f"{rows.loss(fit):.5g} ({fit.seconds:.2g})" for fit in fits)
        print(f"| {name} | {cells} |", flush=True)
    claims = "RMSE without pairs over mgcv's", "default RMSE over EBM's", "default time over EBM's"
    print()
    for claim, ratio, target in zip(claims, gmean(ratios), (0.98, 1.02, 0.1), strict=True):
        print(f"{claim}: {ratio:.3f} (target {target}{', missed' * bool(ratio > target)})")

    heading("without pairs")
    plain, gam, searched = (fit.seconds for fit in results["california_housing"][:3])
    show("california_housing", "pyGAM grid search", plain, searched, 30)
    show("california_housing", "mgcv bam", plain, gam, 2)
    rows = million_rows()
    show("10⁶ rows × 10 columns", "mgcv bam", ours(rows, None).seconds, mgcv(rows).seconds)
    tracemalloc.start()
    AdditiveRegressor(interactions=None).fit(rows.X, rows.y)
    print(
        f"\nPeak memory at 10⁶ rows: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB (target 500)"
    )
    tracemalloc.stop()
