"""Automatic surfaces, beside the recorded errors of mgcv's `te`. Run this file to record those.

`te` has its default of 5 knots a column, or an ample number. Ratios are geometric means.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from peers.r import rscript
from problems.problem import Problem
from problems.surfaces import FUNCTIONS, surface_suite
from ratios import RECORDED, errors, fingerprints, ratios_by_kind, read

import polytame as pt

KNOTS = {"default te": {2: 5, 3: 5}, "ample te": {2: 10, 3: 6}}  # by the number of columns


def fit_mgcv(problems: list[Problem], peer: str) -> np.ndarray:
    """A row for each problem: the processor's seconds, and then the predictions."""
    numbers = [[len(problems)]]
    for each in problems:
        rows, width = each.x.shape
        facts = [rows, len(each.test_x), width, KNOTS[peer][width]]
        numbers += [facts, each.x.T.ravel(), each.y, each.test_x.T.ravel()]
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "problems"), Path(folder, "results")
        np.concatenate(numbers, dtype=float).tofile(given)
        rscript(Path(__file__).parent / "peers" / "surfaces.R", given, results)
        return np.fromfile(results).reshape(len(problems), -1)


def scores(half: str) -> pd.DataFrame:
    """The squared error over each peer's, and the 95% band's coverage, for each kind of problem."""
    problems, recorded = surface_suite(half), read("peers", "surfaces").loc[half]
    assert np.allclose(fingerprints(problems), recorded["fingerprint"]), "Record mgcv's anew."
    predictions, held = [], {}
    for problem in problems:
        fit = pt.fit(problem.x, problem.y)
        lower, upper = fit.band(problem.test_x)
        predictions.append(fit(problem.test_x))
        held[problem.name] = np.mean((lower <= problem.test_y) & (problem.test_y <= upper))
    ours = errors(problems, predictions)
    table = pd.DataFrame({peer: ratios_by_kind(ours, recorded[peer]) for peer in KNOTS})
    table["coverage"] = [
        np.mean([share for name, share in held.items() if kind in ("all", *name.split("/"))])
        for kind in table.index
    ]
    return table


def record() -> None:
    halves = {}
    for half in FUNCTIONS:
        problems = surface_suite(half)
        found = {peer: errors(problems, fit_mgcv(problems, peer)[:, 1:]) for peer in KNOTS}
        halves[half] = pd.DataFrame({"fingerprint": fingerprints(problems), **found})
    table = pd.concat(halves, names=["half"])
    table.to_csv(RECORDED / "peers" / "surfaces.csv", float_format="%.8g", lineterminator="\n")


if __name__ == "__main__":
    record()
