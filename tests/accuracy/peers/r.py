"""Fit many problems with mgcv or scam in one R process."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class PeerFit:
    """Predictions at the test points, and the best time of the fit alone."""

    predictions: np.ndarray
    seconds: float


def find_rscript() -> str | None:
    """The program that RSCRIPT names, else Rscript on the PATH, else None."""
    return shutil.which(os.environ.get("RSCRIPT", "Rscript"))


def mgcv(
    problems: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
    function: str = "gam",
    repeats: int = 1,
) -> list[PeerFit]:
    """Fit `s(x, bs="cr", k=35)` to each (x, y, test_x), with k lowered to the distinct x.

    `function` is "gam" (REML) or "bam" (`discrete=TRUE`); "scam" fits the rising
    `s(x, bs="mpi", k=20)` instead. Each fit is timed `repeats` times.
    """
    rscript = find_rscript()
    if rscript is None:
        raise SystemExit("This needs R, mgcv and scam. Put Rscript on the PATH, or in RSCRIPT.")
    numbers = [[len(problems)]]
    for x, y, test_x in problems:
        numbers += [[len(x), len(test_x)], x, y, test_x]
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "problems"), Path(folder, "results")
        np.concatenate(numbers, dtype=float).tofile(given)
        script = Path(__file__).with_name("mgcv.R")
        subprocess.run([rscript, script, function, str(repeats), given, results], check=True)
        ends = np.cumsum([1 + len(test_x) for _, _, test_x in problems])
        return [PeerFit(part[1:], part[0]) for part in np.split(np.fromfile(results), ends[:-1])]
