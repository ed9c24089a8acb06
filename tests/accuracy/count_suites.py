"""Automatic curves for counts, beside mgcv's recorded errors. Run this file to record those anew.

mgcv is told the family, and whether the counts are overdispersed. Ratios are geometric means.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from peers.r import rscript
from problems.count_curves import TEST_X, CountProblem, count_suite

import polytame as pt

SEEDS = {"tuning": 1, "unseen": 2}
NOISES = {"binomial": pt.Binomial, "poisson": pt.Poisson}
_FOLDER = Path(__file__).parent
_RECORD = _FOLDER / "recorded" / "peers" / "count_curves.csv"


def problems_of(half: str) -> list[CountProblem]:
    return count_suite(SEEDS[half]) + count_suite(SEEDS[half] + 10, is_uneven=True)


def fit_mgcv(problems: list[CountProblem], repeats: int = 1) -> np.ndarray:
    """A row for each problem: the best seconds, and then the predictions."""
    numbers = [[len(problems)]]
    for each in problems:
        family = 1 + each.is_overdispersed + 2 * (each.family == "poisson")
        numbers += [[each.x.size, TEST_X.size, family, each.size], each.x, each.counts, TEST_X]
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "problems"), Path(folder, "results")
        np.concatenate(numbers, dtype=float).tofile(given)
        rscript(_FOLDER / "peers" / "counts.R", repeats, given, results)
        return np.fromfile(results).reshape(len(problems), -1)


def fit_to(problem: CountProblem) -> pt.Fit:
    return pt.fit(problem.x, problem.counts, noise=NOISES[problem.family](problem.size))


def scores(half: str) -> pd.DataFrame:
    """The squared error over mgcv's, and the band's coverage: by setting, by spacing, and "all"."""
    recorded, rows = pd.read_csv(_RECORD, index_col=["half", "case"]).loc[half], {}
    for problem in problems_of(half):
        total, theirs = recorded.loc[problem.name]
        assert total == problem.counts.sum(), "The data have changed. Record mgcv's errors anew."
        fit = fit_to(problem)
        lower, upper = fit.band(TEST_X)
        held = (lower <= problem.truth) & (problem.truth <= upper)
        rows[problem.name] = np.log(problem.error(fit(TEST_X)) / theirs), held.mean()
    table = pd.DataFrame(rows, ["error / mgcv", "coverage"]).T
    parts = table.index.str.split("/")
    means = pd.concat([table.groupby(parts.str[k], sort=False).mean() for k in (1, 0)])
    means.loc["all"] = table.mean()
    return means.assign(**{"error / mgcv": np.exp(means["error / mgcv"])})


def record() -> None:
    rows = []
    for half in SEEDS:
        problems = problems_of(half)
        for problem, found in zip(problems, fit_mgcv(problems), strict=True):
            rows.append((half, problem.name, problem.counts.sum(), problem.error(found[1:])))
    table = pd.DataFrame(rows, columns=["half", "case", "total count", "mgcv"])
    table.to_csv(_RECORD, index=False, float_format="%.6g")


if __name__ == "__main__":
    record()
