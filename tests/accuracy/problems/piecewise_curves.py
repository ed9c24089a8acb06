"""Random curves and designs that one polynomial in x cannot hold, judged at the rows."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from problems.curves import Curve
from problems.problem import Problem
from problems.random_curves import analytic, line, log_uniform, polynomial, smooth

ROWS = (100, 300, 1000, 3000)
NOISES = (0.01, 0.05, 0.2)  # over the curve's standard deviation


@dataclass(frozen=True, kw_only=True)
class ToldProblem(Problem):
    """`axis` is what a peer is told to fit against, and `cluster` which rows to fit apart."""

    axis: np.ndarray
    cluster: np.ndarray


def _positions(rng, rows: int, design: str) -> np.ndarray:
    return np.linspace(0, 1, rows) if design == "grid" else np.sort(rng.random(rows))


def _places(rng, count: int) -> np.ndarray:
    """Points inside the unit interval, none close to another."""
    return (np.arange(count) + rng.uniform(0.2, 0.8, count)) / count


def _signed(rng, low: float, high: float, count: int) -> np.ndarray:
    return rng.uniform(low, high, count) * rng.choice([-1, 1], count)


def _gentle(rng, u: np.ndarray, kinds=(line, polynomial, analytic, smooth)) -> np.ndarray:
    """A smooth curve with unit standard deviation."""
    values = kinds[rng.integers(len(kinds))](rng)(u)
    return values / values.std()


def _background(rng, u: np.ndarray, size: float) -> np.ndarray:
    """Flat in a third of the draws."""
    return size * _gentle(rng, u) * (rng.random() > 1 / 3)


def jumps(rng, u: np.ndarray) -> np.ndarray:
    count = rng.integers(1, 4 if len(u) < 300 else 7)
    beyond = u[:, None] - _places(rng, count)
    tilts = np.maximum(beyond, 0) @ rng.normal(size=count) * (rng.random() < 0.3)
    return (beyond > 0) @ _signed(rng, 0.5, 2, count) + tilts + _background(rng, u, 0.4)


def corners(rng, u: np.ndarray) -> np.ndarray:
    count = rng.integers(1, 3 if len(u) < 300 else 6)
    beyond = np.maximum(u[:, None] - _places(rng, count), 0)
    turns = rng.uniform(2, 6, count) * (-1.0) ** np.arange(count)
    if rng.random() < 0.3:  # each corner starts a saturation, as in a yield curve
        rate = rng.uniform(2, 8)
        beyond = -np.expm1(-rate * beyond) / rate
    return beyond @ turns - rng.uniform(0, 0.6) * turns[0] * u + _background(rng, u, 0.1)


def peaks(rng, u: np.ndarray) -> np.ndarray:
    """Gaussian or Lorentzian lines, at least four rows wide at half their height."""
    count = rng.integers(1, 2 + int(np.sqrt(len(u)) / 5))
    narrowest = max(2 / len(u), 0.001)
    widths = [log_uniform(rng, narrowest, max(1.5 * narrowest, 0.008)) for _ in range(count)]
    away = (u[:, None] - _places(rng, count)) / widths
    lines = np.exp(-(away**2) / 2) if rng.random() < 0.5 else 1 / (1 + away**2)
    return lines @ rng.uniform(0.2, 1, count) + _background(rng, u, 0.05)


def chirps(rng, u: np.ndarray) -> np.ndarray:
    """Linear, exponential or Doppler sweeps, with 10 to 30 rows in the shortest cycle."""
    fastest, sweep = len(u) / log_uniform(rng, 10, 30), log_uniform(rng, 5, 50)
    phase, fade = rng.uniform(0, 2 * np.pi), rng.uniform(-1, 1)
    kind = rng.integers(3)
    if kind == 0:
        cycles, size = fastest * u**2 / 2, np.exp(fade * u)
    elif kind == 1:
        cycles, size = fastest * sweep ** (u - 1) / np.log(sweep), np.exp(fade * u)
    else:
        offset = 1 / np.sqrt(sweep)
        cycles, size = fastest * offset**2 / (u + offset), np.sqrt(u * (1 - u))
    return size * np.sin(2 * np.pi * cycles + phase)


def _over_decades(rng, u: np.ndarray, decades: float) -> np.ndarray:
    """A dose response, a Bode plot, a relaxation, or any smooth curve in ln x."""
    ratios = 10 ** (decades * (u[:, None] - _places(rng, rng.integers(1, 4))))
    sizes = rng.uniform(0.5, 1.5, ratios.shape[1])
    kind = rng.integers(4)
    if kind == 0:
        return expit(rng.uniform(0.6, 2) * np.log(ratios)) @ sizes
    if kind == 1:
        return np.log1p(ratios**2) @ (sizes * (-1.0) ** np.arange(len(sizes)))
    return np.exp(-ratios) @ sizes if kind == 2 else _gentle(rng, u)


def _plain(curve: Curve):
    def draw(rng, rows: int, design: str):
        u = _positions(rng, rows, design)
        x = log_uniform(rng, 0.1, 1000) * (u + rng.choice([0, -0.5, 3]))
        return x, curve(rng, u), x, np.zeros(rows, int)

    return draw


def _decades(rng, rows: int, design: str):
    u, decades = _positions(rng, rows, design), rng.uniform(4, 12)
    x = 10 ** (decades * (u - rng.random()))
    return x, _over_decades(rng, u, decades), np.log(x), np.zeros(rows, int)


def _clusters(rng, rows: int, design: str):
    """Two to four clusters, 10 to 10,000 times as far apart as they are wide."""
    count = rng.integers(2, 4 if rows < 300 else 5)
    shares = rng.uniform(1, 3, count)
    sizes = np.diff(np.round(rows * np.cumsum([0, *shares]) / shares.sum())).astype(int)
    starts = np.cumsum(log_uniform(rng, 30, 3000) * rng.uniform(1, 3, count))
    x, truth = [], []
    for start, size in zip(starts - starts[0], sizes, strict=True):
        u = _positions(rng, size, design)
        x.append(start + rng.uniform(0.5, 3) * u)
        curve = _gentle(rng, u)
        truth.append(rng.normal() + rng.uniform(0.5, 1) * (curve - curve.mean()))
    x = np.concatenate(x)
    return x, np.concatenate(truth), x, np.repeat(np.arange(count), sizes)


GROUPS = {
    "jumps": _plain(jumps),
    "corners": _plain(corners),
    "peaks": _plain(peaks),
    "chirps": _plain(chirps),
    "decades": _decades,
    "clusters": _clusters,
}


def piecewise_suite(seed: int) -> list[ToldProblem]:
    """For each group, a fresh curve at every size and noise. Grids and random x take turns."""
    problems = []
    for group, draw in GROUPS.items():
        rng = np.random.default_rng([seed, *group.encode()])
        for index, (rows, noise) in enumerate(itertools.product(ROWS, NOISES)):
            design = ("grid", "uniform")[(index + seed) % 2]
            x, truth, axis, cluster = draw(rng, rows, design)
            truth = (truth - truth.mean()) / truth.std()
            y = truth + noise * rng.normal(size=rows)
            name = f"{group}/{design}/{rows} rows/noise {noise}"
            problems.append(ToldProblem(name, x, y, x, truth, axis=axis, cluster=cluster))
    return problems
