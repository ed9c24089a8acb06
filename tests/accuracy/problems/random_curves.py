"""Curves drawn at random, a kind for each thing that a group of priors is there to find."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.special import expit

from problems.curves import DESIGNS, SETTINGS, Curve, sample
from problems.problem import Problem


def log_uniform(rng, low: float, high: float) -> float:
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _sines(rng, frequencies: np.ndarray, sizes) -> Curve:
    amplitudes = sizes * rng.normal(size=len(frequencies))
    phases = rng.uniform(0, 2 * np.pi, len(frequencies))
    return lambda u: np.sin(np.outer(u, frequencies) + phases) @ amplitudes


def line(rng) -> Curve:
    return Chebyshev([rng.normal(), rng.uniform(0.5, 2)], domain=(0, 1))


def polynomial(rng) -> Curve:
    return Chebyshev(rng.normal(size=rng.integers(3, 6)), domain=(0, 1))


def analytic(rng) -> Curve:
    return Chebyshev(rng.normal(size=30) * rng.uniform(0.1, 0.5) ** np.arange(30), domain=(0, 1))


def smooth(rng) -> Curve:
    return _sines(rng, rng.normal(0, rng.uniform(3, 8), 20), 1)


def rough(rng) -> Curve:
    k = np.arange(1.0, 120)
    return _sines(rng, 2 * k, k ** -rng.uniform(1.2, 2))


def band_limited(rng) -> Curve:
    return _sines(rng, rng.uniform(0, rng.uniform(14, 34), 20), 1)


def wave(rng) -> Curve:
    frequency, phase, slope = rng.uniform(12, 36), rng.uniform(0, 7), rng.normal()
    return lambda u: np.sin(frequency * u + phase) + slope * u


def damped_wave(rng) -> Curve:
    frequency, phase, rate = rng.uniform(12, 24), rng.uniform(0, 7), rng.uniform(2.5, 5)
    return lambda u: np.exp(-rate * u) * np.sin(frequency * u + phase)


def chirp(rng) -> Curve:
    turns, offset = rng.uniform(4, 9), rng.uniform(0.15, 0.5)
    return lambda u: np.sin(turns * np.log(u + offset))


def root(rng) -> Curve:
    power, offset = rng.uniform(0.1, 0.6), log_uniform(rng, 1e-4, 0.03)
    return lambda u: (u + offset) ** power


def saturation(rng) -> Curve:
    rate = log_uniform(rng, 3, 20)
    return lambda u: -np.expm1(-rate * u)


def sigmoid(rng) -> Curve:
    centre, width = rng.uniform(0.2, 0.8), log_uniform(rng, 0.015, 0.08)
    return lambda u: expit((u - centre) / width)


def peak(rng) -> Curve:
    centre, width, slope = rng.uniform(0.15, 0.85), rng.uniform(0.03, 0.08), rng.normal(0, 0.5)
    return lambda u: np.exp(-(((u - centre) / width) ** 2)) + slope * u


def cusp(rng) -> Curve:
    centre, power = rng.uniform(0.15, 0.85), rng.uniform(0.4, 0.8)
    return lambda u: np.abs(u - centre) ** power


def corner(rng) -> Curve:
    centre, slope = rng.uniform(0.15, 0.85), rng.normal()
    return lambda u: np.abs(u - centre) + slope * u


def corner_on_a_wave(rng) -> Curve:
    centre, background = rng.uniform(0.15, 0.85), _sines(rng, rng.uniform(4, 10, 3), 0.07)
    return lambda u: np.abs(u - centre) + background(u)


def jump(rng) -> Curve:
    centre, slope = rng.uniform(0.15, 0.85), rng.uniform(0, 2)
    return lambda u: (u > centre) + slope * u


def threshold(rng) -> Curve:
    centre, power = rng.uniform(0.15, 0.8), rng.choice([1, 2])
    return lambda u: np.maximum(u - centre, 0) ** power


def staircase(rng) -> Curve:
    centres, widths = rng.uniform(0.1, 0.9, 3), rng.uniform(0.01, 0.04, 3)
    return lambda u: expit((u[:, None] - centres) / widths).sum(axis=1)


def winding_rise(rng) -> Curve:
    frequency, depth = rng.uniform(6, 20), rng.uniform(0.5, 1)
    return lambda u: u + depth * np.sin(frequency * u) / frequency


FREE_KINDS = (
    *(line, polynomial, analytic, smooth, rough, band_limited, wave, damped_wave, chirp),
    *(root, saturation, sigmoid, peak, cusp, corner, corner_on_a_wave, jump),
)
SMOOTH_KINDS = (line, polynomial, analytic, smooth, wave, saturation, sigmoid, peak)
RISING_KINDS = (line, root, saturation, sigmoid, threshold, jump, staircase, winding_rise)


def _problems(kinds, designs, settings, seed: int) -> list[Problem]:
    problems = []
    for kind in kinds:
        # A stream for each kind, so that a new kind leaves the others' rows as they are.
        rng = np.random.default_rng([seed, *kind.__name__.encode()])
        for design, setting in itertools.product(designs, settings):
            problem = sample(kind.__name__.replace("_", " "), kind(rng), design, setting, rng)
            problems.append(_turned(problem) if rng.random() < 0.5 else problem)
    return problems


def _turned(problem: Problem) -> Problem:
    """Half a turn swaps the ends, and a rising curve still rises."""
    return replace(
        problem, x=-problem.x, y=-problem.y, test_x=-problem.test_x, test_y=-problem.test_y
    )


def free_suite(seed: int) -> list[Problem]:
    """A fresh curve of each kind for every design and setting."""
    return _problems(FREE_KINDS, DESIGNS, SETTINGS, seed)


def smooth_suite(seed: int) -> list[Problem]:
    """Those of the free suite that one polynomial holds well."""
    return _problems(SMOOTH_KINDS, DESIGNS, SETTINGS, seed)


def rising_suite(seed: int) -> list[Problem]:
    return _problems(RISING_KINDS, DESIGNS, SETTINGS, seed)


def precise_suite(seed: int) -> list[Problem]:
    """Curves with almost no noise, as in a table of a computed function."""
    kinds = (analytic, smooth, wave, sigmoid, peak)
    return _problems(kinds, ("uniform", "grid"), ((150, 1e-4), (150, 1e-8), (600, 1e-6)), seed)
