"""Public tables for additive models, read from the folder of reference data."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from problems.problem import Problem

TABLES = Path(__file__).parents[4] / "shared" / "data" / "tabular"
TARGETS = {
    "california_housing": "median_house_value",
    "concrete": "compressive_strength",
    "airfoil_self_noise": "sound_pressure_db",
    "power_plant": "PE",
    "abalone": "rings",
    "wine_quality_white": "quality",
}


def _split(name: str, table: pd.DataFrame, target: str, family: str = "gaussian") -> Problem:
    X, y = table.drop(columns=target), table[target].to_numpy(float)
    held = np.random.default_rng(0).permutation(len(y)) % 5 == 0
    return Problem(name, X[~held], y[~held], X[held], y[held], family)


def regression_suite() -> list[Problem]:
    """The numeric columns and complete rows of six tables."""
    return [
        _split(name, pd.read_csv(TABLES / f"{name}.csv").select_dtypes("number").dropna(), target)
        for name, target in TARGETS.items()
    ]


def classes_and_counts_suite() -> list[Problem]:
    adult = pd.read_csv(TABLES / "adult_train.csv").fillna("?")
    adult = adult.assign(income=adult.income.str.contains(">"))
    bike = pd.read_csv(TABLES / "bike_hour.csv")
    bike = bike.drop(columns=["instant", "dteday", "casual", "registered"])
    return [
        _split("adult", adult, "income", "binomial"),
        _split("bike_hour", bike, "cnt", "poisson"),
    ]


def thinned(problem: Problem, rows: int) -> Problem:
    """The problem with at most this many rows to fit."""
    kept = np.sort(np.random.default_rng(0).permutation(len(problem.y))[:rows])
    return replace(problem, x=problem.x.iloc[kept], y=problem.y[kept])
