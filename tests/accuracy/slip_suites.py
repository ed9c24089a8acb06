"""Tables with true rows that look like slips, and tables with slips that look like the curve.

A table is right if the fit lists its slips and no other row. Each half has its own seeds, and the
unseen one has functions of its own too.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from problems.surfaces import franke, grid


class Table(NamedTuple):
    name: str
    x: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    slips: list[int]


# Of t in [0, 1]. A singularity lies `d` beyond the end, from a thousandth of a step to one step.
LEAPS = {
    "tuning": {
        "ln": lambda t, d: np.log(t + d),
        "1/x": lambda t, d: 1 / (t + d),
        "sqrt": lambda t, d: np.sqrt(t),
        "growth": lambda t, d: np.exp(min(0.6 * t.size, 30) * t),
        "titration": lambda t, d: 4.8 + np.log10((t + 0.1) / (1 - t + d)),
    },
    "unseen": {
        "ln on a slope": lambda t, d: np.log(t + d) - 3 * t,
        "1/x²": lambda t, d: (t + d) ** -2,
        "cube root": lambda t, d: np.cbrt(t),
        "decay": lambda t, d: 1 + t + 20 * np.exp(-0.9 * t.size * t),
        "tan": lambda t, d: np.tan(np.pi / 2 * t / (1 + d)),
        "logit": lambda t, d: np.log((t + d) / (1 - t + d)),
        "saturation": lambda t, d: t / (t + 1 / t.size),
    },
}
GENTLE = {
    "tuning": {
        "line": lambda t: 2 + 3 * t,
        "parabola": lambda t: 1 + 4 * t**2,
        "wave": lambda t: 3 + np.sin(6 * t),
        "exp": lambda t: np.exp(2 * t),
    },
    "unseen": {
        "falling line": lambda t: 9 - 2 * t,
        "hill": lambda t: 1 + 3 * np.exp(-8 * (t - 0.4) ** 2),
        "ln": lambda t: 3 + np.log(t + 0.2),
        "sigmoid": lambda t: 3 + np.tanh(5 * t - 2),
    },
}
CORNERS = {
    "tuning": {
        "franke": franke,
        "corner peak": lambda a, b: (1 + 3 * a + 2 * b) ** -3,
        "1/(a+b+c)": lambda a, b: 1 / (a + b + 0.1),
        "exp": lambda a, b: np.exp(6 * a * b),
    },
    "unseen": {
        "franke, turned": lambda a, b: franke(1 - b, a),
        "cone": lambda a, b: np.hypot(a, b) ** 0.5,
        "ln": lambda a, b: np.log(a + 2 * b + 0.03),
        "1/(a+b+c)": lambda a, b: 1 / (2.2 - a - b),
    },
}
SMOOTH = {
    "tuning": {
        "cubic": lambda a, b: 1 + a * (2 + b + a**2),
        "hill": lambda a, b: np.exp(-3 * (a - 0.4) ** 2 - 2 * (b - a) ** 2),
    },
    "unseen": {
        "sensor": lambda a, b: np.exp(a) * (1 + 0.4 * b) + 0.3 * b**2,
        "swell": lambda a, b: np.sin(3 * a + b) + b,
    },
}
COUNTS, GRIDS = (10, 14, 20, 30, 50, 100, 200), ((7, 5), (8, 6), (8, 8), (10, 10))


def _places(rng, count):
    """Even, or jittered by up to a third of a step."""
    t = np.arange(count) + rng.choice([0, 1 / 3]) * rng.uniform(-1, 1, count)
    return (t - t[0]) / (t[-1] - t[0])


def _noisy(rng, truth, shares):
    """The noise is a share of the spread of the middle four fifths of the values."""
    sd = rng.choice(shares) * np.ptp(np.quantile(truth, [0.1, 0.9]))
    return truth + sd * rng.normal(size=truth.size), sd


def _gentle(rng, half, counts, shares=(0.001, 0.01, 0.03)):
    for name, curve in GENTLE[half].items():
        for count in counts:
            truth = curve(t := _places(rng, count))
            yield f"{name}, {count}", t, truth, *_noisy(rng, truth, shares)


def _run(rng, count, longest=0.1):
    length = rng.integers(3, max(int(longest * count), 4) + 1)
    return rng.integers(4, count - length - 3) + np.arange(length)


def leaping_ends(rng, half):
    for name, curve in LEAPS[half].items():
        for count in COUNTS * 2:
            t = _places(rng, count)
            truth = curve(t, 10 ** rng.uniform(-3, 0) / count)
            y, _ = _noisy(rng, truth, (0, 1e-4, 1e-3, 0.01))
            yield Table(f"{name}, {count}", t, y, truth, [])


def slips_at_an_end(rng, half):
    for name, t, truth, y, sd in _gentle(rng, half, COUNTS * 2):
        row, added = rng.choice([0, t.size - 1]), rng.choice([-1, 1]) * rng.uniform(30, 100) * sd
        y[row] = rng.choice([10 * y[row], y[row] / 10, y[row] + added])
        yield Table(name, t, y, truth, [row])


def slips_by_a_leap(rng, half):
    """In the end row, against the leap; or in one of the next three."""
    for name, curve in LEAPS[half].items():
        for count in COUNTS[2:]:
            t = _places(rng, count)
            truth = curve(t, 10 ** rng.uniform(-1, 0) / count)
            y, _ = _noisy(rng, truth, (1e-3, 0.01))
            row = rng.integers(4)
            end, inner = (0, 4) if np.ptp(truth[:2]) > np.ptp(truth[-2:]) else (count - 1, -5)
            y[row := abs(end - row)] -= 3 * (truth[end] - truth[inner])
            yield Table(f"{name}, {count}", t, y, truth, [row])


def runs_in_another_unit(rng, half):
    for name, t, truth, y, _ in _gentle(rng, half, (20, 30, 60, 200, 1000)):
        y[rows := _run(rng, t.size)] *= rng.choice([10, 0.1, 100, 1000, 0.001])
        yield Table(name, t, y, truth, rows.tolist())


def stuck_runs(rng, half):
    for name, t, truth, y, _ in _gentle(rng, half, (20, 30, 60, 200, 1000)):
        y[rows := _run(rng, t.size)] = rng.choice([0, truth.max() + 2 * np.ptp(truth)])
        yield Table(name, t, y, truth, rows.tolist())


def pulses_and_peaks(rng, half):
    for name, t, truth, y, _ in _gentle(rng, half, (30, 60, 200, 1000) * 2):
        rows, added = _run(rng, t.size, 0.15), np.zeros(t.size)
        shape = rng.choice([np.ones(rows.size), np.hanning(rows.size + 2)[1:-1]])
        added[rows] = shape * np.ptp(truth) * 10 ** rng.uniform(0, 1.5)
        yield Table(name, t, y + added, truth + added, [])


def sharp_corners(rng, half):
    for name, surface in CORNERS[half].items():
        for levels in GRIDS * 2:
            truth = surface(*(x := grid(*levels)).T)
            yield Table(f"{name}, {levels}", x, _noisy(rng, truth, (0.001, 0.005))[0], truth, [])


def slips_on_a_grid(rng, half):
    """Half of them are in a corner."""
    for name, surface in SMOOTH[half].items():
        for levels in GRIDS:
            truth = surface(*(x := grid(*levels)).T)
            corners = np.flatnonzero(np.isin(x, [0, 1]).all(axis=1))
            for row in (*rng.choice(corners, 2), *rng.choice(len(x), 2)):
                y, sd = _noisy(rng, truth, (0.001, 0.005))
                y[row] += rng.choice([-1, 1]) * sd * 10 ** rng.uniform(1.5, 2.7)
                yield Table(f"{name}, {levels}", x, y, truth, [row])


def held_readings(rng, half):
    """The sensor repeats its last reading, and then catches up."""
    for name, t, truth, y, _ in _gentle(rng, half, (40, 60, 200, 1000, 20_000), (0.001, 0.003)):
        rows = rng.integers(t.size // 10, t.size // 2) + np.arange(t.size // rng.integers(11, 14))
        y[rows] = y[rows[0] - 1]
        yield Table(name, t, y, truth, rows.tolist())


def plateaus(rng, half):
    """Readings that are clipped, rounded, or switched off time and again."""
    for name, t, truth, y, sd in _gentle(rng, half, (30, 200, 1000)):
        top, is_on = np.quantile(truth, rng.uniform(0.75, 0.95)), (4 * t + 0.5) % 1 > 0.2
        yield Table(f"clipped {name}", t, np.minimum(y, top), np.minimum(truth, top), [])
        yield Table(f"rounded {name}", t, 3 * sd * np.round(y / (3 * sd)), truth, [])
        yield Table(f"switched {name}", t, y * is_on, truth * is_on, [])


def jumps(rng, half):
    for name, t, truth, y, sd in _gentle(rng, half, (14, 20, 30, 60, 200) * 2):
        added = (np.arange(t.size) >= rng.integers(3, t.size - 2)) * sd * 10 ** rng.uniform(1, 3)
        yield Table(name, t, y + added, truth + added, [])


def narrow_peaks(rng, half):
    """Normal or Lorentzian, and two to four rows wide at half their height."""
    for name, t, truth, y, sd in _gentle(rng, half, (30, 60, 200, 1000) * 3):
        u = np.square((t - rng.uniform(0.1, 0.9)) * t.size / rng.uniform(1, 2))
        added = rng.choice([2**-u, 1 / (1 + u)]) * sd * 10 ** rng.uniform(1, 3)
        yield Table(name, t, y + added, truth + added, [])


def sparse_tails(rng, half):
    for name, curve in GENTLE[half].items():
        for count in (15, 30, 60, 200) * 2:
            t = np.sort(rng.lognormal(0, 1.2, count))
            truth = curve(t := t / t[-1])
            yield Table(f"{name}, {count}", t, _noisy(rng, truth, (0.003, 0.03))[0], truth, [])


def inner_slips(rng, half):
    """One, or two side by side; and in half of the tables a jump elsewhere."""
    for name, t, truth, y, sd in _gentle(rng, half, COUNTS[1:] * 3):
        rows = rng.integers(2, t.size - 3) + np.arange(rng.choice([1, 1, 2]))
        y[rows] += rng.choice([-1, 1]) * sd * 10 ** rng.uniform(1.5, 3, rows.size)
        added = (t > 0.5) * rng.choice([0, 2.0]) * (t.size > 20)
        yield Table(name, t, y + added, truth + added, rows.tolist())


def many_slips(rng, half):
    """To one side: 3% of the rows by one amount, or 8% by any amount or by a decimal place."""
    for name, t, truth, y, sd in _gentle(rng, half, (100, 200, 400, 1000), (0.01, 0.03)):
        for share, sizes in (
            (0.03, 40 * sd),
            (0.08, sd * 15 * 10 ** rng.random(t.size)),
            (0.08, 9 * y),
        ):
            is_slip = rng.permutation(t.size) < share * t.size
            slips = np.flatnonzero(is_slip).tolist()
            yield Table(f"{name}, {share}", t, y + is_slip * sizes, truth, slips)


KINDS = (
    leaping_ends,
    slips_at_an_end,
    slips_by_a_leap,
    runs_in_another_unit,
    stuck_runs,
    pulses_and_peaks,
    sharp_corners,
    slips_on_a_grid,
    held_readings,
    plateaus,
    jumps,
    narrow_peaks,
    sparse_tails,
    inner_slips,
    many_slips,
)


def tables(kind: Callable, half: str, seed: int = 0) -> Iterator[Table]:
    return kind(np.random.default_rng([KINDS.index(kind), half == "unseen", seed]), half)


def score(fit: Callable, half: str, only: str = "") -> dict[str, tuple[int, int]]:
    """For each kind, how many tables are right, and of how many."""
    scores = {}
    for kind in (each for each in KINDS if re.search(only, each.__name__)):
        right = [fit(t.x, t.y).noise.outliers.tolist() == t.slips for t in tables(kind, half)]
        scores[kind.__name__] = sum(right), len(right)
    return scores
