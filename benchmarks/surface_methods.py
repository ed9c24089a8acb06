"""Automatic surfaces, beside the recorded errors of mgcv's `te`.

--unseen  scores the unseen half in place of the tuning one.
--times   also times the fits beside mgcv, which needs R.
"""

import sys
import time

import numpy as np
from problems.surfaces import surface_suite
from scipy.stats import gmean
from surface_suites import KNOTS, fit_mgcv, scores
from targets import print_table, target, target_heading
from timing import heading, show

import polytame as pt


def main() -> None:
    half = "unseen" if "--unseen" in sys.argv else "tuning"
    found = scores(half)
    print_table(f"automatic surfaces: squared error over te's ({half})", found)
    target_heading(f"work ({half})")
    for peer in KNOTS:
        target(f"squared error over that of the {peer}", found[peer]["all"], 0.6)
    target("coverage of the band", found["coverage"]["all"], 0.97, least=0.93)
    if "--times" in sys.argv:
        _times(half)


def _times(half: str) -> None:
    """Geometric means of the processor's time for one fit."""
    heading("automatic surfaces")
    for width in (2, 3):
        problems = [each for each in surface_suite(half) if each.x.shape[1] == width]
        ours = gmean([_seconds(each.x, each.y) for each in problems])
        for peer, knots in KNOTS.items():
            theirs = gmean(fit_mgcv(problems, peer)[:, 0])
            show(f"{width} columns", f"`te`, k = {knots[width]}", ours, theirs, 10)


def _seconds(x: np.ndarray, y: np.ndarray) -> float:
    start = time.process_time()
    pt.fit(x, y)
    return time.process_time() - start
