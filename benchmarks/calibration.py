"""The calibrator against isotonic regression and Platt scaling, and the speed of BasisFeatures."""

from functools import partial

import numpy as np
import pandas as pd
from problems.real_tables import TABLES
from problems.scores import CLASSIFIERS, DISTORTIONS, real_suite, simulated_suite
from ratios import errors
from scipy.stats import gmean
from sklearn.isotonic import IsotonicRegression
from sklearn.preprocessing import SplineTransformer
from suites import SUITES
from timing import compare, heading

from polytame.sklearn import BasisFeatures, Calibrator


def loss_ratios(problems):
    """Our loss over isotonic regression's and Platt's, for each case, under its first label."""
    suite = SUITES["scores"]
    ours = errors(problems, [suite.predict(problem) for problem in problems])
    ratios = {name: ours / errors(problems, peer(problems)) for name, peer in suite.peers.items()}
    return pd.DataFrame(ratios).rename(lambda case: case.split("/")[0])


def simulated():
    print("\n| excess log-loss, 300 to 30,000 rows | of isotonic's | of Platt's |\n|---|---|---|")
    ratios = loss_ratios(simulated_suite())
    rows = {name: ratios.loc[name] for name in DISTORTIONS}
    rows["geometric mean (targets 0.07 and 0.2)"] = ratios
    # On scores that need no calibration our loss is almost nil, which dominates that mean.
    rows["the same without the first"] = ratios.drop("calibrated")
    for name, cases in rows.items():
        print("| {} | {:.3f} | {:.3f} |".format(name, *gmean(cases)))


def real():
    print("\n| log-loss on real scores | of isotonic's | of Platt's | worst |\n|---|---|---|---|")
    ratios = loss_ratios(real_suite())
    for name, cases in ({name: ratios.loc[name] for name in CLASSIFIERS} | {"all": ratios}).items():
        print("| {} | {:.4f} | {:.4f} | {:.4f} |".format(name, *gmean(cases), cases.max(axis=None)))


def speed():
    heading("scikit-learn fronts")
    rng = np.random.default_rng(0)
    for name in ("noisy labels", "skewed margin"):
        scores, chances = DISTORTIONS[name](rng.normal(size=10**6))
        y = (rng.random(10**6) < chances).astype(int)
        peer = {"IsotonicRegression": partial(IsotonicRegression().fit, scores, y)}
        compare(f"calibrate 10⁶ scores, {name}", partial(Calibrator().fit, scores, y), peer, 2)
    X = rng.normal(size=(100_000, 10))
    peer = {"SplineTransformer": partial(SplineTransformer(n_knots=6).fit_transform, X)}
    for basis in ("chebyshev", "bernstein"):
        ours = partial(BasisFeatures(8, basis).fit_transform, X)
        compare(f"10⁵ × 10 columns to 80 features, {basis}", ours, peer, 3)


def main():
    speed()
    simulated()
    if TABLES.is_dir():
        real()
