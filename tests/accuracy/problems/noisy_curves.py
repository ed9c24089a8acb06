"""Known curves under noise that is uneven, heavy-tailed, skewed, correlated or full of slips."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from problems import random_curves
from problems.curves import GRID, OTHER_CURVES, STANDARD_CURVES, Curve
from problems.problem import Problem
from problems.random_curves import log_uniform


@dataclass(frozen=True, kw_only=True)
class NoisyProblem(Problem):
    """Rows in order of x, and the truth about their noise.

    `sd(x)` is the standard deviation of a reading that did not slip. `correlation` is that of
    neighbouring rows. `slips` are positions in the rows.
    """

    kind: str
    curve: Curve
    sd: Curve
    correlation: float
    slips: np.ndarray


def _even(rng) -> Curve:
    return np.ones_like


def _exponential_growth(rng) -> Curve:
    quiet_end = rng.integers(2)
    return lambda u: 20 ** np.abs(u - quiet_end)


def _linear_growth(rng) -> Curve:
    quiet_end = rng.integers(2)
    return lambda u: 1 + 19 * np.abs(u - quiet_end)


def _growth(rng) -> Curve:
    return rng.choice([_exponential_growth, _linear_growth])(rng)


def _burst(rng) -> Curve:
    centre, width, height = rng.uniform(0.15, 0.85), rng.uniform(0.05, 0.15), rng.uniform(4, 12)
    return lambda u: 1 + height * np.exp(-(((u - centre) / width) ** 2))


def _normal(rng, rows: int) -> np.ndarray:
    return rng.normal(size=rows)


def _student(rng, rows: int) -> np.ndarray:
    return rng.standard_t(3, rows) / np.sqrt(3)


def _skewed(rng, rows: int) -> np.ndarray:
    if rng.random() < 0.5:
        return rng.exponential(size=rows) - 1
    spread = rng.uniform(0.5, 1)
    return (rng.lognormal(-(spread**2) / 2, spread, rows) - 1) / np.sqrt(np.expm1(spread**2))


@dataclass(frozen=True)
class Noise:
    """A kind of noise, and the `model` in mgcv.R that someone who knew the kind would choose.

    `profile` draws the size along x, up to a factor; None makes it proportional to the curve.
    `errors` have mean 0 and variance 1. Slips fall on `slip_sides` of the curve: 0, 1 or 2.
    """

    model: str
    profile: Callable[..., Curve] | None = _even
    errors: Callable[..., np.ndarray] = _normal
    correlation: float = 0.0
    slip_sides: int = 0


MAIN_KINDS = {
    "growing": Noise("gaulss", _growth),
    "burst": Noise("gaulss", _burst),
    "t(3)": Noise("scat", errors=_student),
    "slips": Noise("scat", slip_sides=2),
    "one-sided slips": Noise("scat", slip_sides=1),
    "AR(1) 0.5": Noise("gamm", correlation=0.5),
    "AR(1) 0.8": Noise("gamm", correlation=0.8),
}
KINDS = MAIN_KINDS | {
    "even": Noise("gam"),
    "proportional": Noise("gaulss", profile=None),
    "skewed": Noise("gam", errors=_skewed),
    # No family of mgcv's has both Student's tails and a varying scale.
    "growing with slips": Noise("scat", _growth, slip_sides=2),
    "growing with AR(1) 0.5": Noise("gamm_growing", _exponential_growth, correlation=0.5),
}

DESIGNS = {
    "grid": lambda rng, rows: np.linspace(0, 1, rows),
    "uniform": lambda rng, rows: np.r_[0, np.sort(rng.random(rows - 2)), 1],
    "replicates": lambda rng, rows: np.repeat(np.linspace(0, 1, rows // 4), 4),
}
SIZES = (60, 60, 120, 120, *(200, 300, 400) * 6, 600, 1000)
SHARES = (0.05, 0.15, 0.4)  # the noise's root mean square over the curve's standard deviation

# A jump would measure the peer's basis, not its noise model. A rough curve is correlated noise.
_RANDOM_KINDS = [
    kind for kind in random_curves.FREE_KINDS if kind.__name__ not in ("line", "jump", "rough")
]
UNSEEN_CURVES = {"line": STANDARD_CURVES["line"]} | {
    name: curve for name, curve in OTHER_CURVES.items() if name != "step"
}


def _curves(named: dict[str, Curve], rng) -> dict[str, Curve]:
    """The named curves, a random line, and other random curves: one curve for each size."""
    others = rng.choice(_RANDOM_KINDS, len(SIZES) - len(named) - 1, replace=False)
    kinds = [random_curves.line, *others]
    return named | {f"random {kind.__name__.replace('_', ' ')}": kind(rng) for kind in kinds}


def _lifted(curve: Curve, rng) -> Curve:
    """The curve made positive, with its top 5 to 30 times its bottom."""
    values = curve(GRID)
    lift = np.ptp(values) / (log_uniform(rng, 5, 30) - 1) - values.min()
    return lambda u: curve(u) + lift


def _autoregressive(errors: np.ndarray, correlation: float) -> np.ndarray:
    series, innovations = errors.copy(), np.sqrt(1 - correlation**2) * errors
    for row in range(1, len(series)):
        series[row] = correlation * series[row - 1] + innovations[row]
    return series


def _slips(rows: int, sides: int, rng) -> tuple[np.ndarray, np.ndarray]:
    """The positions of 3% of the rows, and their errors: 8 to 80 standard deviations."""
    count = round(0.03 * rows) if sides else 0
    signs = rng.choice([-1, 1], count if sides == 2 else 1)
    positions = np.sort(rng.choice(rows, count, replace=False))
    return positions, signs * 8 * 10 ** rng.random(count)


def _sample(kind: str, name: str, curve: Curve, design: str, rows: int, share: float, rng):
    noise = KINDS[kind]
    if noise.profile is None:
        curve = profile = _lifted(curve, rng)
    else:
        profile = noise.profile(rng)
    size = share * curve(GRID).std() / np.sqrt(np.mean(profile(GRID) ** 2))
    x = DESIGNS[design](rng, rows)
    errors = _autoregressive(noise.errors(rng, rows), noise.correlation)
    slips, gross_errors = _slips(rows, noise.slip_sides, rng)
    errors[slips] = gross_errors
    return NoisyProblem(
        f"{kind}/{name}/{design}/{rows} rows/noise {share}",
        x,
        curve(x) + size * profile(x) * errors,
        GRID,
        curve(GRID),
        kind=kind,
        curve=curve,
        sd=lambda u: size * profile(u),
        correlation=noise.correlation,
        slips=slips,
    )


def noisy_suite(named: dict[str, Curve] = STANDARD_CURVES, seed: int = 1) -> list[NoisyProblem]:
    """For each kind of noise, 24 curves, with designs, sizes and shares dealt out at random."""
    problems = []
    for kind, noise in KINDS.items():
        # A stream for each kind, so that a new kind leaves the others' rows as they are.
        rng = np.random.default_rng([seed, *kind.encode()])
        designs, sizes = list(DESIGNS), SIZES
        if noise.correlation:
            # Replicates have no order along x, and over few rows the correlation would be curve.
            designs, sizes = ["grid", "uniform"], np.maximum(SIZES, 150)
        dealt = [rng.permutation(np.resize(each, len(SIZES))) for each in (designs, sizes, SHARES)]
        for (name, curve), *setting in zip(_curves(named, rng).items(), *dealt, strict=True):
            problems.append(_sample(kind, name, curve, *setting, rng))
    return problems
