"""Binomial and Poisson curves, beside mgcv's recorded errors and statsmodels' times.

--unseen  scores the unseen half in place of the tuning one.
--times   also times the automatic fit beside mgcv, which needs R.
"""

import sys
from functools import partial

import numpy as np
import statsmodels.api as sm
from count_coverage import plain_coverage
from count_suites import NOISES, fit_mgcv, fit_to, problems_of, scores
from problems.count_curves import draw_counts
from targets import print_table, target, target_heading
from timing import best_times, compare, heading, show

import polytame as pt

GLM_FAMILIES = {"binomial": sm.families.Binomial, "poisson": sm.families.Poisson}
SIZE = 10  # trials or exposure


def main() -> None:
    half = "unseen" if "--unseen" in sys.argv else "tuning"
    automatic, plain = scores(half), plain_coverage(1000, seed=1 + (half == "unseen"))
    print_table(f"automatic curves for counts ({half})", automatic)
    print_table("coverage of 95% intervals, degree 1", plain)
    target_heading(f"work ({half})")
    target("squared error over mgcv's", automatic["error / mgcv"]["all"], 0.6)
    target("coverage of the automatic fit's band", automatic["coverage"]["all"], 0.97, least=0.93)
    target("lowest coverage at degree 1", plain.min(axis=None), 0.97, least=0.93)
    target("highest coverage at degree 1", plain.max(axis=None), 0.97, least=0.93)
    _growth()
    heading("counts")
    _plain_times()
    if "--times" in sys.argv:
        _automatic_times(half)


def _counts(family: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.random(rows)
    return x, draw_counts(rng, family, NOISES[family].link.mean(np.sin(4 * x - 2)), SIZE)


def _growth() -> None:
    for name, degree in {"degree 3": 3, "automatic": None}.items():
        sizes = (_counts("binomial", rows) for rows in (10**6, 4 * 10**6))
        fits = [partial(pt.fit, *each, degree, noise=pt.Binomial(SIZE)) for each in sizes]
        fewer, more = best_times(*fits, seconds=0.5)
        target(f"time for 4·10⁶ rows ({more:.2g} s) over that for 10⁶, {name}", more / fewer, 5)


def _plain_times() -> None:
    for family, noise in NOISES.items():
        for degree in (1, 3):
            x, counts = _counts(family, 200)
            design = np.vander(x, degree + 1)
            y = np.c_[counts, SIZE - counts] if family == "binomial" else counts
            ours = partial(pt.fit, x, counts, degree, noise=noise(SIZE))
            peers = {"statsmodels' GLM": partial(_glm, y, design, GLM_FAMILIES[family]())}
            compare(f"200 rows, {family}, degree {degree}", ours, peers, 2)


def _glm(y: np.ndarray, design: np.ndarray, family) -> None:
    sm.GLM(y, design, family).fit()


def _automatic_times(half: str) -> None:
    """Geometric means, over the problems of 200 rows at uniform x."""
    for family in NOISES:
        problems = [each for each in problems_of(half) if each.name.startswith("uniform")]
        problems = [each for each in problems if (each.family, each.x.size) == (family, 200)]
        theirs = fit_mgcv(problems, repeats=3)[:, 0]
        ours = best_times(*(partial(fit_to, each) for each in problems), seconds=1.0)
        means = np.exp(np.log([ours, theirs]).mean(axis=1))
        show(f"200 rows, {family}, automatic", "`gam`", *means, 5)
