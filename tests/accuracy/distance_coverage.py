"""How often 95% intervals hold the truth, where x is uncertain or errors are correlated."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import polytame as pt


class Design(NamedTuple):
    """Rows on [0, 1]. `shared` gives the SD of a common error in x and in y, over each row's."""

    curve: Callable
    rows: int
    x_sd: float
    y_sd: float
    options: dict
    shared: tuple[float, float] = (0.0, 0.0)
    tells_y: bool = True


def line(x):
    return 1 + 2 * x


def bowed(x):
    return 1 + 2 * x - 0.6 * x**2


def saturating(x):
    return 2 * x / (0.5 + x)


def sigmoid(x):
    return np.tanh(3 * (x - 0.5)) + 0.5 * x


def growth(x):
    return np.exp(1.3 * x)


def cubic(x):
    return 5 - 3 * x + 1.5 * x**2 - x**3


TUNING = {
    "line, 6 rows": Design(line, 6, 0.02, 0.03, {"degree": 1}),
    "quadratic, 200 rows": Design(bowed, 200, 0.02, 0.02, {"degree": 2}),
    "line, y's noise unknown": Design(line, 12, 0.02, 0.05, {"degree": 1}, tells_y=False),
    "quadratic, y's noise slight and unknown": Design(
        bowed, 30, 0.02, 0.005, {"degree": 2}, tells_y=False
    ),
    "covariance of y": Design(bowed, 10, 0.0, 0.02, {"degree": 2}, (0.0, 1.5)),
    "covariances of x and y": Design(bowed, 12, 0.01, 0.02, {"degree": 2}, (1.0, 1.0)),
    "selected": Design(bowed, 20, 0.01, 0.01, {"degree": "select"}),
    "increasing quadratic": Design(bowed, 15, 0.02, 0.02, {"degree": 2, "shape": "increasing"}),
    "automatic": Design(saturating, 40, 0.01, 0.01, {}),
    "automatic, y's noise unknown": Design(sigmoid, 60, 0.01, 0.02, {}, tells_y=False),
    "automatic, covariances": Design(sigmoid, 25, 0.01, 0.02, {}, (1.0, 1.0)),
}
UNSEEN = {
    "line, 50 rows": Design(line, 50, 0.04, 0.01, {"degree": 1}),
    "cubic, 15 rows": Design(cubic, 15, 0.01, 0.03, {"degree": 3}),
    "cubic, y's noise unknown": Design(cubic, 40, 0.015, 0.03, {"degree": 3}, tells_y=False),
    "covariance of x": Design(cubic, 20, 0.01, 0.01, {"degree": 3}, (2.0, 0.0)),
    "covariance of x, y's noise unknown": Design(
        line, 16, 0.01, 0.03, {"degree": 1}, (1.0, 0.0), tells_y=False
    ),
    "selected cubic": Design(cubic, 40, 0.003, 0.005, {"degree": "select"}),
    "automatic growth": Design(growth, 100, 0.015, 0.02, {}),
    "automatic, increasing": Design(growth, 30, 0.01, 0.02, {"shape": "increasing"}),
    "automatic, covariance of y": Design(saturating, 30, 0.0, 0.02, {}, (0.0, 1.0)),
}
KINDS = ("curve", "prediction", "inverse")


def rates(design, trials, seed=0):
    """Of the band, of a prediction from a noisy x, and of the inverse of a noisy y."""
    rng, held = np.random.default_rng(seed), np.zeros(len(KINDS))
    x, at = np.linspace(0, 1, design.rows), np.linspace(0.1, 0.9, 9)
    sizes = np.linspace(0.7, 1.3, design.rows)
    sds = design.x_sd * sizes, design.y_sd * (sizes[::-1] if design.tells_y else sizes**0)
    common = np.multiply(design.shared, (design.x_sd, design.y_sd))
    stated_x, stated_y = (
        pt.Covariance(np.diag(own**2) + each**2) if each else own
        for own, each in zip(sds, common, strict=True)
    )
    stated = {"sigma_x": stated_x} if design.x_sd else {}
    reading = {"sigma": design.y_sd} if design.tells_y else {}
    if design.tells_y:
        stated["noise" if common[1] else "sigma"] = stated_y
    truth = design.curve(at)
    for _ in range(trials):
        errors = rng.normal(0, sds) + rng.normal(0, common)[:, None]
        fit = pt.fit(x + errors[0], design.curve(x) + errors[1], **stated, **design.options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pt.PolytameWarning)
            found = fit.inverse(rng.normal(truth, design.y_sd), unsolved="mark", **reading)
        bands = fit.band(at), fit.band(rng.normal(at, design.x_sd), sigma_x=design.x_sd)
        intervals = [(*band, truth) for band in bands] + [(found.lower, found.upper, at)]
        held += [np.mean((lower <= true) & (true <= upper)) for lower, upper, true in intervals]
    return dict(zip(KINDS, held / trials, strict=True))
