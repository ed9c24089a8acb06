"""qgam as a peer."""

import tempfile
from pathlib import Path

import numpy as np
from problems.quantile_curves import QuantileProblem

from peers.r import PeerFit, rscript


def fit_quantiles(problems: list[QuantileProblem], k: int = 20) -> list[PeerFit]:
    """It is told where the noise is uneven, and then has a smooth of its size too."""
    numbers = [[len(problems)]]
    for each in problems:
        settings = [each.x.size, each.test_x.size, k, each.probability, each.is_even]
        numbers += [settings, each.x, (each.y - each.y.mean()) / each.y.std(), each.test_x]
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "problems"), Path(folder, "results")
        np.concatenate(numbers, dtype=float).tofile(given)
        rscript(Path(__file__).with_name("qgam.R"), given, results)
        parts = np.split(np.fromfile(results), len(problems))
    return [
        PeerFit(each.y.mean() + each.y.std() * part[1:], part[0])
        for each, part in zip(problems, parts, strict=True)
    ]
