"""The few special functions that a small fit needs, since SciPy's take longer to import than it.

Tails are integrals over (0, ∞), by Takahasi and Mori's double exponential rule. One set of nodes
serves every argument, so there are no cases to choose among.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from polytame.arrays import Array

_STEP = 1 / 16
_TIMES = np.arange(-4.5, 6.0, _STEP)
_NODES = np.exp(_TIMES - np.exp(-_TIMES))
_WEIGHTS = _STEP * _NODES * (1 + np.exp(-_TIMES))
_DECAYING_WEIGHTS = _WEIGHTS * np.exp(-_NODES)
_AS_GOOD_AS_NORMAL = 1e30  # degrees of freedom
_SHIFTS = np.arange(12.0)  # recurrences take an argument to where Stirling's series is accurate
_BERNOULLI = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730])
_ORDERS = 2.0 * np.arange(1, _BERNOULLI.size + 1)


def normal_quantile(chances: ArrayLike) -> Array:
    """What a standard normal stays below with each chance, which lies strictly between 0 and 1."""
    inverse, flat = NormalDist().inv_cdf, np.ravel(chances).tolist()
    return np.reshape(list(map(inverse, flat)), np.shape(chances))


def log_gamma(x: Array) -> Array:
    return np.reshape(list(map(math.lgamma, x.flat)), x.shape)


def digamma(x: Array) -> Array:
    far = x + _SHIFTS.size
    series = far[..., None] ** -_ORDERS @ (_BERNOULLI / _ORDERS)
    return np.asarray(np.log(far) - 0.5 / far - series - (1 / (x[..., None] + _SHIFTS)).sum(-1))


def trigamma(x: Array) -> Array:
    far = x + _SHIFTS.size
    series = 1 + 0.5 / far + far[..., None] ** -_ORDERS @ _BERNOULLI
    return np.asarray(series / far + ((x[..., None] + _SHIFTS) ** -2).sum(-1))


# With u = ν/2·ln(1 + t²/ν), the density of |t| is in proportion to e⁻ᵘ / √(1 − exp(−2u/ν)).


def _student_factor(u: Array, freedom: Array) -> Array:
    return np.asarray(1 / np.sqrt(-np.expm1(-2 * u / freedom)))


def _student_integral(u: Array, freedom: Array) -> Array:
    """From u on, times eᵘ."""
    return (_student_factor(u[..., None] + _NODES, freedom[..., None]) * _DECAYING_WEIGHTS).sum(-1)  # type: ignore[no-any-return]


def student_tail(t: Array, freedom: ArrayLike) -> Array:
    """The chance that Student's t exceeds each t ≥ 0."""
    freedom = np.asarray(np.minimum(freedom, _AS_GOOD_AS_NORMAL))
    u = np.asarray(freedom / 2 * np.log1p(t * t / freedom))
    whole = 2 * _student_integral(np.zeros(()), freedom)
    return np.asarray(np.exp(-u) * _student_integral(u, freedom) / whole)


def student_quantile(chances: ArrayLike, freedom: ArrayLike) -> Array:
    """What Student's t stays below with each chance, by Newton's method on √(2u).

    That is nearly normal (Wallace, 1959), so the normal quantile is a good start.
    """
    chances, freedom = np.asarray(chances), np.asarray(np.minimum(freedom, _AS_GOOD_AS_NORMAL))
    tails = np.minimum(chances, 1 - chances)
    wanted = np.log(2 * tails * _student_integral(np.zeros(()), freedom))
    root = -normal_quantile(tails)
    for _ in range(20):
        root = np.maximum(root, 1e-100)
        u = np.asarray(root * root / 2)
        integral = _student_integral(u, freedom)
        step = (np.log(integral) - u - wanted) * integral / (root * _student_factor(u, freedom))
        root = root + step
        if np.abs(step).max() < 1e-8:
            break
    with np.errstate(over="ignore"):
        return np.asarray(np.sign(chances - 0.5) * np.sqrt(freedom * np.expm1(root**2 / freedom)))


def chi_squared_tail(value: float, freedom: float) -> float:
    """The chance to exceed `value`. The integral runs away from the mode, in the logarithm."""
    x, a = value / 2, freedom / 2
    if x <= 0:
        return 1.0
    scale = math.copysign(1 / (abs(x - a) + math.sqrt(x)), x - a)
    with np.errstate(over="ignore"):
        density = np.exp(a * scale * _NODES - x * np.expm1(scale * _NODES))
    part = math.exp(a * math.log(x) - x - math.lgamma(a)) * abs(scale) * float(density @ _WEIGHTS)
    return part if scale > 0 else 1 - part


def f_tail(value: float, freedom: float, other_freedom: float) -> float:
    """The chance that a ratio of mean squares exceeds `value`, by the same method."""
    a, b = freedom / 2, other_freedom / 2
    if value <= 0:
        return 1.0
    x, rest = a * value / (a * value + b), b / (a * value + b)
    slope = b * x - a * rest
    scale = math.copysign(1 / (abs(slope) + math.sqrt((a + b) * x * rest)), slope)
    steps = scale * _NODES
    density = np.exp(a * steps - (a + b) * np.logaddexp(math.log(rest), math.log(x) + steps))
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    height = math.exp(a * math.log(x) + b * math.log(rest) - log_beta)
    part = height * abs(scale) * float(density @ _WEIGHTS)
    return part if scale > 0 else 1 - part
