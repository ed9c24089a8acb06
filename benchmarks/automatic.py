"""The automatic fit's speed beside mgcv's and scam's, which R times itself."""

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
NOISES = {
    "even": lambda rng, x: rng.normal(size=x.size),
    "growing": lambda rng, x: 20**x / 8 * rng.normal(size=x.size),
    "t(3)": lambda rng, x: rng.standard_t(3, x.size) / np.sqrt(3),
}
DRAWS = 20  # of a small table, since chance sends some on a search for pieces or correlation


def mean_times(curve, noise, rows, peer, shape=None):
    """Ours and the peer's, over draws of the noise."""
    rng, problems = np.random.default_rng(0), []
    for draw in range(DRAWS if rows <= 1000 else 1):
        x = rng.random(rows)
        truth = curve(x)
        y = truth + 0.3 * truth.std() * noise(rng, x)
        problems.append(Problem(str(draw), x, y, x[:1], truth[:1]))
    theirs = np.mean([each.seconds for each in fit_curves(problems, peer, repeats=3)])
    (ours,) = best_times(lambda: [pt.fit(each.x, each.y, shape=shape) for each in problems])
    return ours / len(problems), theirs


def main():
    heading("automatic fit")
    for rows, peer, shape, target, names in CASES:
        for name in names:
            times = mean_times(CURVES[name], NOISES["even"], rows, peer, shape)
            show(f"{rows:,} rows, {name}", f"`{peer}`", *times, target)
