"""The automatic fit's speed beside mgcv's and scam's, which R times itself."""

from functools import partial

import numpy as np
from peers.r import fit_curves
from problems.problem import Problem
from timing import best_times, heading, show

import polytame as pt

CURVES = {
    "smooth": lambda u: np.sin(4 * np.pi * u),
    "kinked": lambda u: pt.studies.kinked(2 * u - 1),
    "sigmoid": lambda u: 1 / (1 + np.exp(-20 * (u - 0.4))),
    "root": np.sqrt,
    "line": lambda u: u,
}
CASES = [
    (200, "gam", None, 5, ["smooth", "kinked"]),
    (10**6, "bam", None, 50, ["smooth", "kinked"]),
    (200, "scam", "increasing", 5, ["sigmoid", "root", "line"]),
]


def main():
    heading("automatic fit")
    rng = np.random.default_rng(0)
    for rows, peer, shape, target, names in CASES:
        for name in names:
            x = rng.random(rows)
            truth = CURVES[name](x)
            y = truth + 0.3 * truth.std() * rng.normal(size=rows)
            problem = Problem(name, x, y, x[:1], truth[:1])
            (theirs,) = fit_curves([problem], peer, repeats=2 if rows > 1000 else 9)
            (ours,) = best_times(partial(pt.fit, x, y, shape=shape))
            show(f"{rows:,} rows, {name}", f"`{peer}`", ours, theirs.seconds, target)
