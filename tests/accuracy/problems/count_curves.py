"""Counts about random curves: outcomes of 0 or 1, successes of n trials, and events."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from problems.curves import DESIGNS
from problems.random_curves import FREE_KINDS

TEST_X = np.linspace(0.01, 0.99, 99)
# The family, rows, trials or exposure, the predictor's middle and range, and the dispersion.
SETTINGS = {
    "0 or 1": ("binomial", 500, 1, 0.0, 5.0, 1.0),
    "of 20": ("binomial", 60, 20, 0.0, 5.0, 1.0),
    "of 20, overdispersed": ("binomial", 200, 20, -0.5, 4.0, 3.0),
    "few events": ("poisson", 200, 1, 0.5, 3.0, 1.0),
    "many events": ("poisson", 100, 1, 4.0, 2.5, 1.0),
    "events, overdispersed": ("poisson", 200, 1, 2.5, 2.5, 4.0),
}
_UNEVEN = ("normal", "lognormal", "gap", "repeats", "normal", "lognormal", "gap")


@dataclass(frozen=True)
class CountProblem:
    name: str
    family: str
    x: np.ndarray
    counts: np.ndarray
    size: int
    is_overdispersed: bool
    truth: np.ndarray  # the probability or rate at `TEST_X`

    def error(self, predictions) -> float:
        return float(np.mean((predictions - self.truth) ** 2))


def draw_counts(rng, family: str, mean, size, dispersion: float = 1.0):
    """Beta-binomial or negative binomial, with `dispersion` times the family's variance."""
    if family == "poisson":
        extra = dispersion - 1
        return rng.poisson(rng.gamma(size * mean / extra, extra) if extra else size * mean)
    if dispersion > 1:
        concentration = (size - dispersion) / (dispersion - 1)
        mean = rng.beta(mean * concentration, (1 - mean) * concentration)
    return rng.binomial(size, mean)


def count_suite(seed: int, is_uneven: bool = False) -> list[CountProblem]:
    """A fresh curve of each kind in each setting, at uniform x or on uneven designs in turn."""
    problems, designs = [], itertools.cycle(_UNEVEN if is_uneven else ["uniform"])
    spacing = "uneven x" if is_uneven else "uniform x"
    for kind in FREE_KINDS:
        rng = np.random.default_rng([seed, *kind.__name__.encode()])
        for setting, (family, rows, size, middle, swing, dispersion) in SETTINGS.items():
            curve, x = kind(rng), DESIGNS[next(designs)](rng, rows)
            x = (x - x.min()) / np.ptp(x)
            values = curve(np.r_[TEST_X, x])
            predictor = middle + swing * ((values - values.min()) / np.ptp(values) - 0.5)
            truth, mean = np.split((np.exp if family == "poisson" else expit)(predictor), [99])
            counts = draw_counts(rng, family, mean, size, dispersion)
            name = f"{spacing}/{setting}/{kind.__name__.replace('_', ' ')}"
            problems.append(CountProblem(name, family, x, counts, size, dispersion > 1, truth))
    return problems
