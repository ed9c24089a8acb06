"""How often 95% bands and inverse intervals hold the truth."""

import numpy as np
import pandas as pd
from problems.curves import RISING_CURVES
from problems.problem import Problem

import polytame as pt

# The curve, and the options of its fit.
INVERSE_CASES = {
    "parabola, degree 2": ("parabola", {"degree": 2}),
    "exponential, automatic": ("exponential", {}),
    "saturation, increasing": ("saturation", {"shape": "increasing"}),
    "square root, increasing": ("square root", {"shape": "increasing"}),
}
# Curves with a jump, a corner or an infinite slope.
NOT_SMOOTH = {
    *("step", "jump", "kinked", "hinge", "ramp", "threshold", "corner", "corner on a wave"),
    *("cusp", "rough", "square root", "root", "arc"),
}


def holds(limits, truth):
    return (limits[0] <= truth) & (truth <= limits[1])


def band_coverage(problems: list[Problem], **options) -> dict[str, float]:
    """Shares of points, of curves and of smooth curves that are held, and the bands' widths.

    "widening" is the simultaneous band's width over the pointwise one's. "width" is the pointwise
    band's half-width over the fit's root mean square error.
    """
    scores = pd.DataFrame([_band_scores(each, options) for each in problems])
    smooth = [each.name.split("/")[0] not in NOT_SMOOTH for each in problems]
    return {
        "pointwise": scores["pointwise"].mean(),
        "whole curve": scores["whole curve"].mean(),
        "smooth curves": scores["whole curve"][smooth].mean(),
        "widening": scores["widening"].median(),
        "width": scores["width"].median(),
    }


def _band_scores(problem: Problem, options: dict) -> dict[str, float]:
    fit = pt.fit(problem.x, problem.y, **options)
    narrow, wide = (fit.band(problem.test_x, simultaneous=whole) for whole in (False, True))
    width = np.mean(narrow.upper - narrow.lower)
    return {
        "pointwise": holds(narrow, problem.test_y).mean(),
        "whole curve": holds(wide, problem.test_y).all(),
        "widening": np.mean(wide.upper - wide.lower) / width,
        "width": width / 2 / np.sqrt(problem.loss(fit(problem.test_x))),
    }


def inverse_coverage(case: str, fits: int, seed: int = 0) -> np.ndarray:
    """For one reading, a mean of four and the true level. No root, or several, is a miss."""
    curve, options = INVERSE_CASES[case]
    rng, truth = np.random.default_rng(seed), RISING_CURVES[curve]
    x, held = np.linspace(0, 1, 40), []
    noise = 0.03 * truth(x).std()
    for _ in range(fits):
        fit = pt.fit(x, truth(x) + noise * rng.normal(size=x.size), **options)
        unknown = rng.uniform(0, 1, 50)
        for share, kind in [(1, {}), (0.5, {"replicates": 4}), (0, {"kind": "confidence"})]:
            readings = truth(unknown) + share * noise * rng.normal(size=unknown.size)
            found = fit.inverse(readings, unsolved="mark", **kind)
            held.append(holds((found.lower, found.upper), unknown).mean())
    return np.reshape(held, (-1, 3)).mean(axis=0)
