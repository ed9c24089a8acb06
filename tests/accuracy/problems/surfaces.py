"""Smooth test functions on the unit square or cube, seen on grids and at scattered rows.

Most are from Franke (1979), Renka and Brown (1999) and the literature on computer experiments.
The two halves share no function.
"""

import inspect

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt, tanh

from problems.problem import Problem

NOISES = (0.02, 0.15)  # over the function's SD
GRIDS = {2: [(13, 11), (20, 20)], 3: [(7, 7, 7)]}
SCATTERS = {2: [150, 500], 3: [400]}
TEST_ROWS = 1000


def franke(x, y):
    x, y = 9 * x, 9 * y
    return (
        0.75 * exp(-((x - 2) ** 2 + (y - 2) ** 2) / 4)
        + 0.75 * exp(-((x + 1) ** 2) / 49 - (y + 1) / 10)
        + 0.5 * exp(-((x - 7) ** 2 + (y - 3) ** 2) / 4)
        - 0.2 * exp(-((x - 4) ** 2) - (y - 7) ** 2)
    )


def _radius(x, y, centre=(0.5, 0.5)):
    return np.hypot(x - centre[0], y - centre[1])


def _branin(x, y):
    x, y = 15 * x - 5, 15 * y
    return (y - 5.1 / (4 * pi**2) * x**2 + 5 / pi * x - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x)


def _two_hills(x, y):
    return 1.2 * exp(-(((x - 0.2) / 0.3) ** 2) - ((y - 0.3) / 0.4) ** 2) + 0.8 * exp(
        -(((x - 0.7) / 0.3) ** 2) - ((y - 0.8) / 0.4) ** 2
    )


def _peaks(x, y):
    x, y = 5 * x - 2.5, 5 * y - 2.5
    return (
        3 * (1 - x) ** 2 * exp(-(x**2) - (y + 1) ** 2)
        - 10 * (x / 5 - x**3 - y**5) * exp(-(x**2) - y**2)
        - exp(-((x + 1) ** 2) - y**2) / 3
    )


def _currin(x, y):
    rational = np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x)
    return (1 - exp(-1 / (2 * y + 1e-9))) * rational


def _camel(x, y):
    x, y = 4 * x - 2, 2 * y - 1
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + 4 * (y**2 - 1) * y**2


def _ishigami(x, y, z):
    x, y, z = (2 * pi * each - pi for each in (x, y, z))
    return sin(x) * (1 + 0.1 * z**4) + 7 * sin(y) ** 2


def _dette(x, y, z):
    bowl = 4 * (x - 2 + 8 * y - 8 * y**2) ** 2 + (3 - 4 * y) ** 2
    return bowl + 16 * sqrt(z + 1) * (2 * z - 1) ** 2


FUNCTIONS = {
    "tuning": {
        "Franke": franke,
        "cliff": lambda x, y: tanh(9 * (y - x)),
        "saddle": lambda x, y: (1.25 + cos(5.4 * y)) / (1 + (3 * x - 1) ** 2),
        "steep hill": lambda x, y: exp(-81 / 4 * _radius(x, y) ** 2),
        "sphere": lambda x, y: sqrt(64 - 81 * _radius(x, y) ** 2),
        "Branin": _branin,
        "two hills": _two_hills,
        "peaks": _peaks,
        "rate law": lambda x, y: exp(2 * y) * x / (0.15 + x + 0.3 * y),
        "twisted wave": lambda x, y: sin(5 * x + 3 * y**2) + x * y,
        "Ishigami": _ishigami,
        "ball": lambda x, y, z: exp(-4 * _radius(x, y, (0.3, 0.6)) ** 2 - 2 * (z - x) ** 2),
    },
    "unseen": {
        "gentle hill": lambda x, y: exp(-81 / 16 * _radius(x, y) ** 2),
        "Renka 7": lambda x, y: 2 * cos(10 * x) * sin(10 * y) + sin(10 * x * y),
        "Lim": lambda x, y: (30 + 5 * x * sin(5 * x)) * (4 + exp(-5 * y)),
        "Currin": _currin,
        "camel": _camel,
        "Runge": lambda x, y: 1 / (1 + 20 * _radius(x, y, (0.4, 0.65)) ** 2),
        "corner peak": lambda x, y: (1 + 1.5 * x + 0.7 * y) ** -3,
        "ripple": lambda x, y: cos(9 * _radius(x, y, (0.2, 0.3))),
        "bent step": lambda x, y: tanh(5 * (y - 0.3 - 0.6 * x**2)),
        "logarithm": lambda x, y: log(0.1 + x + 2 * y**2) * (1 + x),
        "Dette": _dette,
        "oscillation": lambda x, y, z: cos(1 + 4 * x + 2.5 * y + 1.5 * z),
    },
}


def grid(*levels: int) -> np.ndarray:
    axes = np.meshgrid(*(np.linspace(0, 1, count) for count in levels), indexing="ij")
    return np.column_stack([axis.ravel() for axis in axes])


def surface_suite(half: str) -> list[Problem]:
    """Test points are uniform within the rows' ranges."""
    rng, problems = np.random.default_rng(list(FUNCTIONS).index(half)), []
    for name, function in FUNCTIONS[half].items():
        width = len(inspect.signature(function).parameters)
        designs = [("grid", grid(*levels)) for levels in GRIDS[width]]
        designs += [("scattered", rng.random((rows, width))) for rows in SCATTERS[width]]
        for kind, x in designs:
            for noise in NOISES:
                test_x = rng.uniform(x.min(axis=0), x.max(axis=0), (TEST_ROWS, width))
                truth = function(*test_x.T)
                y = function(*x.T) + noise * truth.std() * rng.standard_normal(len(x))
                label = f"{name}/{kind}/{len(x)} rows/noise {noise}"
                problems.append(Problem(label, x, y, test_x, truth))
    return problems
