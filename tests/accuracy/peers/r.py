"""Fit many problems with mgcv, scam or qgam, in one R process."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from problems.problem import Problem


@dataclass(frozen=True)
class PeerFit:
    """Predictions at the test points, and the best time of the fit alone."""

    predictions: np.ndarray
    seconds: float
    standard_errors: np.ndarray | None = None
    quantiles: np.ndarray | None = None  # of a new reading: a row for each probability


def rscript(*arguments) -> str:
    """The output of the program that RSCRIPT names, else of Rscript on the PATH."""
    program = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if program is None:
        raise SystemExit("This needs R and its packages. Put Rscript on the PATH, or in RSCRIPT.")
    command = [program, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def fit_curves(
    problems: Sequence[Problem],
    model: str,
    repeats: int = 1,
    basis_sizes: Sequence[int] | None = None,
    probabilities: Sequence[float] = (),
) -> list[PeerFit]:
    """Fit `s(x, bs="cr", k=35)`, or k from `basis_sizes`, with k lowered to the distinct x.

    `model` is one of those in mgcv.R, such as "gam" (REML) or "bam" (`discrete=TRUE`); "scam" fits
    the rising `s(x, bs="mpi", k=20)` instead. Each fit is timed `repeats` times. "gam", "gaulss"
    and "qgam" can give a new reading's quantiles at `probabilities`. A fit that fails is all NaN.
    """
    numbers = [[len(problems)]]
    for problem, k in zip(problems, basis_sizes or [35] * len(problems), strict=True):
        numbers += [[len(problem.x), len(problem.test_x), k], problem.x, problem.y, problem.test_x]
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "problems"), Path(folder, "results")
        np.concatenate(numbers, dtype=float).tofile(given)
        rscript(Path(__file__).with_name("mgcv.R"), model, repeats, given, results, *probabilities)
        found = np.fromfile(results)
    outputs = 2 + len(probabilities)
    ends = np.cumsum([1 + outputs * len(problem.test_x) for problem in problems])
    fits = []
    for part in np.split(found, ends[:-1]):
        answers = part[1:].reshape(outputs, -1)
        fits.append(PeerFit(answers[0], part[0], answers[1], answers[2:]))
    return fits


def fit_tables(problems: Sequence[Problem], repeats: int = 1) -> list[PeerFit]:
    """Fit a smooth of each column with `bam`, or with `scam` where some columns rise."""
    with tempfile.TemporaryDirectory() as parent:
        folders = [Path(parent, str(index)) for index in range(len(problems))]
        for problem, folder in zip(problems, folders, strict=True):
            folder.mkdir()
            family = "quasipoisson" if problem.family == "poisson" else problem.family
            (folder / "model").write_text("\n".join([family, *problem.rising, ""]))
            problem.x.assign(y=problem.y).to_csv(folder / "train", index=False)
            problem.test_x.to_csv(folder / "test", index=False)
        rscript(Path(__file__).with_name("additive.R"), repeats, *folders)
        results = [np.fromfile(folder / "results") for folder in folders]
    return [PeerFit(numbers[1:], numbers[0]) for numbers in results]
