"""Quantiles whose bands are hard to get right: the noise changes its shape, or the readings tie.

Each kind takes a trend, in SDs of the noise, and gives readings at x and the true quantile at `AT`.
"""

import functools

import numpy as np
from scipy import special, stats

from problems import random_curves
from problems.curves import GRID
from problems.quantile_curves import PROBABILITIES

AT = GRID[::10]
_RISING = (random_curves.line, random_curves.saturation, random_curves.winding_rise)
# Each fit's options, and the curves that suit it.
FITS = {
    "line": ({"degree": 1}, [random_curves.line]),
    "automatic": ({}, random_curves.SMOOTH_KINDS),
    "rising automatic": ({"shape": "increasing"}, _RISING),
}


def _continuous(noise, trend, x, q, rng, is_free):
    """`noise` is the quantile function at each x. Unless it is free, the quantile is the trend."""
    y = 5 * trend(x) + noise(x, rng.random(x.size))
    return (y, 5 * trend(AT) + noise(AT, q)) if is_free else (y - noise(x, q), 5 * trend(AT))


def _tied(below, values, trend, x, q, rng, is_free):
    """`below` is the chance of each of the values or less. Each stands for the step around it."""
    y = values[(below(trend(x)[:, None], values) < rng.random((x.size, 1))).sum(axis=1)]
    edges = np.r_[values[0] - 0.5, values + 0.5]
    truth = [np.interp(q, np.r_[0, each], edges) for each in below(trend(AT)[:, None], values)]
    return y, np.clip(truth, y.min(), y.max())


def _censored(side, trend, x, q, rng, is_free):
    """A free curve runs along the limit for a while. Any other just clears it."""
    truth = 3 * trend(AT) + special.ndtri(q)
    limit = np.quantile(side * truth, 0.25) if is_free else (side * truth).min() - 0.5
    y = 3 * trend(x) + rng.normal(size=x.size)
    return tuple(side * np.maximum(side * each, limit) for each in (y, truth))


def _skewed(skew, u):
    return np.expm1(skew * special.ndtri(u)) / skew


def _flipping(x, u):
    return np.where(
        x < 0.5, 2 - special.gammaincinv(4, 1 - u) / 2, special.gammaincinv(4, u) / 2 - 2
    )


def _two_piece(x, u):
    z = special.ndtri(u)
    return z * (1 + 0.5 * np.sign(z) * np.cos(5 * x))


def _rounded(gain, sd, law=special.ndtr):
    return lambda trend, values: law((values + 0.5 - gain * trend) / sd)


def _scores(gain, top):
    def below(trend, values):
        return np.where(values < top, special.ndtr(values - top / 2 - gain * trend), 1.0)

    return functools.partial(_tied, below, np.arange(1.0, top + 1))


def _counts(law):
    return functools.partial(_tied, lambda trend, values: law(trend).cdf(values), np.arange(90.0))


_WHOLE = np.arange(-40.0, 41)
HALVES = {
    "tuning": {
        "skew turns": functools.partial(_continuous, lambda x, u: _skewed(0.8 * x - 0.40001, u)),
        "skew flips": functools.partial(_continuous, _flipping),
        "rounded": functools.partial(_tied, _rounded(3, 1.0), _WHOLE),
        "counts": _counts(lambda trend: stats.poisson(np.maximum(5 + 1.5 * trend, 0.2))),
        "scores": _scores(0.5, 7),
        "floor": functools.partial(_censored, 1),
    },
    "unseen": {
        "skew fades": functools.partial(_continuous, lambda x, u: _skewed(0.5 - 0.7001 * x, u)),
        "skew waves": functools.partial(_continuous, _two_piece),
        "rounded": functools.partial(_tied, _rounded(2, 0.45, special.expit), _WHOLE),
        "counts": _counts(lambda trend: stats.nbinom(8, 8 / (8 + np.maximum(4 + trend, 0.2)))),
        "scores": _scores(0.35, 5),
        "cap": functools.partial(_censored, -1),
    },
}


def held(fit, half: str, kind: str, name: str, rows: int, draws: int) -> np.ndarray:
    """For each draw, the share of the truth within the 95% band of `fit(x, y, q, **options)`."""
    rng, shares = np.random.default_rng([rows, *f"{half}{kind}{name}".encode()]), []
    options, curves = FITS[name]
    for index in range(draws):
        curve, q = curves[index % len(curves)](rng), PROBABILITIES[index % len(PROBABILITIES)]
        x, trend = rng.random(rows), functools.partial(_standardised, curve)
        y, truth = HALVES[half][kind](trend, x, q, rng, is_free=not options)
        lower, upper = fit(x, y, q, **options).band(AT)
        shares.append(np.mean((lower <= truth) & (truth <= upper)))
    return np.array(shares)


def _standardised(curve, x):
    return (curve(x) - curve(GRID).mean()) / curve(GRID).std()
