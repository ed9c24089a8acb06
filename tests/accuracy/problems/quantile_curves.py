"""Known quantiles of noise that is even or widening, symmetric or skewed."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import stats

from problems import random_curves
from problems.curves import GRID
from problems.noisy_curves import DESIGNS
from problems.problem import Problem

PROBABILITIES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97)
SIZES = (100, 200, 200, 400, 1000)
SHARES = (0.1, 0.25, 0.5)  # the noise's interquartile range over the curve's standard deviation
_DRAWS = 2


def _even(u):
    return np.ones_like(u)


def _widening(u):
    return 0.3 + 1.4 * u


# The noise's distribution at each x, and its size. The last changes its shape too.
KINDS = {
    "normal": (lambda u: stats.norm(), _even),
    "heavy": (lambda u: stats.t(3), _even),
    "widening": (lambda u: stats.norm(), _widening),
    "skewed and widening": (lambda u: stats.lognorm(0.5), _widening),
    "skewing": (lambda u: stats.skewnorm(12 * u - 6), lambda u: 1 + 0.5 * np.sin(5 * u)),
}


@dataclass(frozen=True, kw_only=True)
class QuantileProblem(Problem):
    probability: float
    is_even: bool


def draw(kind, curve, design, rows, share, probability, rng, name="") -> QuantileProblem:
    law, size = KINDS[kind]
    unit = share * curve(GRID).std() / np.ptp(law(0.5).ppf([0.25, 0.75]))
    x = DESIGNS[design](rng, rows)
    y = curve(x) + unit * size(x) * law(x).rvs(x.size, random_state=rng)
    truth = curve(GRID) + unit * size(GRID) * law(GRID).ppf(probability)
    name = f"{kind}/q {probability}/{name}/{design}/{rows} rows/noise {share}"
    return QuantileProblem(name, x, y, GRID, truth, probability=probability, is_even=size is _even)


def coverage(fit, kind: str, rows: int, draws: int, curves=random_curves.SMOOTH_KINDS) -> float:
    """The share of the true quantile curves within the 95% band of `fit(x, y, probability)`."""
    rng, shares = np.random.default_rng([rows, *kind.encode()]), []
    for index in range(draws):
        curve, q = curves[index % len(curves)](rng), PROBABILITIES[index % len(PROBABILITIES)]
        problem = draw(kind, curve, "uniform", rows, 0.25, q, rng)
        lower, upper = fit(problem.x, problem.y, q).band(GRID[::10])
        shares.append(np.mean((lower <= problem.test_y[::10]) & (problem.test_y[::10] <= upper)))
    return float(np.mean(shares))


def quantile_suite(seed: int) -> list[QuantileProblem]:
    """Each kind of noise at each probability, with the rest dealt out at random."""
    rng, problems = np.random.default_rng(seed), []
    cases = list(itertools.product(KINDS, PROBABILITIES, range(_DRAWS)))
    settings = (random_curves.SMOOTH_KINDS, list(DESIGNS), SIZES, SHARES)
    dealt = [rng.permutation(np.resize(np.array(each, object), len(cases))) for each in settings]
    for (kind, probability, _), make, *setting in zip(cases, *dealt, strict=True):
        problems.append(draw(kind, make(rng), *setting, probability, rng, make.__name__))
    return problems
