"""Curves with known truth, and seeded noisy samples of them."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from problems.problem import Problem

Curve = Callable[[np.ndarray], np.ndarray]


def kinked(x):
    """A curve on [-1, 1] with two corners and two weaker singularities."""
    return 2 * np.minimum(
        np.sin(np.pi * (x + np.abs(x - 0.75) ** 1.5)),
        np.cos(0.8 * np.pi * (np.abs(x + 0.75) ** 1.5 - x)) + 0.5,
    )


STANDARD_CURVES: dict[str, Curve] = {
    "kinked": lambda u: kinked(2 * u - 1),
    "runge": lambda u: 1 / (1 + 25 * (2 * u - 1) ** 2),
    "sine": lambda u: np.sin(4 * np.pi * u),
    "exponential": lambda u: np.exp(3 * u),
    "two humps": lambda u: 0.2 * u**11 * (10 * (1 - u)) ** 6 + 10 * (10 * u) ** 3 * (1 - u) ** 10,
    "cubic": lambda u: (u - 0.2) * (u - 0.6) * (u - 0.9),
    "line": lambda u: u,
    "square root": np.sqrt,
    "logistic": lambda u: 1 / (1 + np.exp(-20 * (u - 0.4))),
    "saturation": lambda u: u / (u + 0.08),
    "damped wave": lambda u: np.exp(-4 * u) * np.cos(18 * u),
    "peak on a slope": lambda u: u + 2 * np.exp(-((16 * (u - 0.5)) ** 2)),
}

OTHER_CURVES: dict[str, Curve] = {
    "doppler": lambda u: np.sqrt(u * (1 - u)) * np.sin(2.7 * np.pi / (u + 0.35)),
    "hinge": lambda u: np.maximum(u - 0.63, 0),
    "step": lambda u: u / 2 + (u > 0.37),
    "two lines of a spectrum": lambda u: (
        1 / (1 + ((u - 0.3) / 0.04) ** 2) + 0.6 / (1 + ((u - 0.72) / 0.07) ** 2)
    ),
    "gompertz": lambda u: np.exp(-8 * np.exp(-9 * u)),
    "black body": lambda u: (u + 0.04) ** -5 / np.expm1(1 / (u + 0.04)),
    "absorption": lambda u: np.exp(-4 * u) - np.exp(-30 * u),
    "seasons": lambda u: 3 * u**2 + 0.4 * np.sin(31 * u) + 0.15 * np.cos(62 * u),
    "sinc": lambda u: np.sinc(9 * u - 4),
    "parabola": lambda u: u - 0.3 * u**2,
    "pole": lambda u: 1 / (1.1 - u),
    "arc": lambda u: np.sqrt(1 - (1.9 * u - 0.9) ** 2 + 1e-12),
}

RISING_CURVES: dict[str, Curve] = {
    **{
        name: (STANDARD_CURVES | OTHER_CURVES)[name]
        for name in (
            *("line", "parabola", "exponential", "pole", "square root", "saturation"),
            *("logistic", "gompertz", "hinge", "step"),
        )
    },
    "inflection": lambda u: (u - 0.3) ** 3,
    "ramp": lambda u: np.clip(u, 0.25, 0.7),
    "two rises": lambda u: np.tanh(18 * (u - 0.25)) + 0.6 * np.tanh(25 * (u - 0.75)),
    "wavy": lambda u: u + np.sin(14 * u) / 16,
}

# Each draws that many values, which are then mapped onto [0, 1].
DESIGNS = {
    "uniform": lambda rng, rows: np.r_[0, rng.random(rows - 2), 1],
    "normal": lambda rng, rows: rng.normal(size=rows),
    "lognormal": lambda rng, rows: rng.lognormal(0, 0.8, rows),
    "gap": lambda rng, rows: rng.random(rows) + 1.5 * (rng.random(rows) < 0.5),
    "repeats": lambda rng, rows: np.arange(rows) % 13.0,
    "grid": lambda rng, rows: np.arange(float(rows)),
}

# Rows, and the noise's standard deviation as a share of the curve's.
SETTINGS = ((40, 0.1), (200, 0.3), (200, 0.03), (2000, 0.3))


GRID = np.linspace(0, 1, 401)


def sample(name: str, curve: Curve, design: str, setting: tuple[int, float], rng) -> Problem:
    """Noisy rows of a curve, to be judged over the whole range."""
    rows, share = setting
    x = DESIGNS[design](rng, rows)
    x = (x - x.min()) / np.ptp(x)
    y = curve(x) + share * curve(GRID).std() * rng.normal(size=rows)
    return Problem(f"{name}/{design}/{rows}, {share}", x, y, GRID, curve(GRID))


def _problems(curves: dict[str, Curve], designs: list[str], draws: int) -> Iterator[Problem]:
    rng = np.random.default_rng(0)
    for name, design, setting, _ in itertools.product(curves, designs, SETTINGS, range(draws)):
        yield sample(name, curves[name], design, setting, rng)


def standard_suite() -> list[Problem]:
    """Twelve curves at uniform x: ten draws of each setting."""
    return list(_problems(STANDARD_CURVES, ["uniform"], 10))


def wider_suite() -> list[Problem]:
    """Twelve other curves on six designs, judged over the whole range, gaps and tails too."""
    return list(_problems(OTHER_CURVES, list(DESIGNS), 3))


def rising_suite() -> list[Problem]:
    """Fourteen curves that never fall, on four designs: three draws of each setting."""
    return list(_problems(RISING_CURVES, ["uniform", "normal", "lognormal", "repeats"], 3))
