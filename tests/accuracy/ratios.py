"""Our error over a peer's, and the recorded numbers that it is measured against."""

from pathlib import Path

import numpy as np
import pandas as pd
from problems.problem import Problem
from scipy.stats import gmean

RECORDED = Path(__file__).with_name("recorded")


def _by_case(problems: list[Problem], values: list[float]) -> pd.Series:
    """Sums over the problems that share a name."""
    cases = pd.Index([problem.name for problem in problems], name="case")
    return pd.Series(values, cases).groupby("case", sort=False).sum(skipna=False)


def errors(problems: list[Problem], predictions: list[np.ndarray]) -> pd.Series:
    return _by_case(problems, [p.loss(own) for p, own in zip(problems, predictions, strict=True)])


def fingerprints(problems: list[Problem]) -> pd.Series:
    return _by_case(problems, [problem.fingerprint() for problem in problems])


def ratios_by_kind(ours: pd.Series, theirs: pd.Series, floor: float = 0.0) -> pd.Series:
    """Geometric means over the cases: of "all", then of those that bear each label."""
    ratios = np.maximum((ours / theirs[ours.index]).to_numpy(), floor)
    means = {"all": gmean(ratios)}
    for labels in np.array([case.split("/") for case in ours.index]).T:
        means |= {str(label): gmean(ratios[labels == label]) for label in dict.fromkeys(labels)}
    return pd.Series(means).rename_axis("kind")


def read(folder: str, suite: str) -> pd.DataFrame:
    """A recorded table of "peers" or "release" (by half and case), or "ratios" (half and kind)."""
    return pd.read_csv(RECORDED / folder / f"{suite}.csv", index_col=[0, 1], comment="#")


def table_ratios(ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """For each public table: of RMSE in a regression, and otherwise of deviance or log-loss."""
    return (ours / theirs) ** np.where(ours.index.str.startswith("gaussian"), 0.5, 1.0)


def best_peer(suite: str, half: str) -> pd.Series:
    """The least error that any peer is recorded to have made on each case."""
    return read("peers", suite).loc[half].drop(columns="fingerprint").min(axis=1)
