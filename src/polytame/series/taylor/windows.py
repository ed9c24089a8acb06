"""One regression in float64: on an interval around the point, beside it, or on a circle."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from polytame.arrays import EPSILON, Array
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.series.taylor.function import SampledFunction

TINY = 5e-324
LEFT, BOTH, RIGHT = -1, 0, 1

# These are empirical. Chebyshev terms from _TAIL on measure the noise; those from _ROUGH on
# are noise too once the interval is narrow enough.
_POINTS, _TAIL, _ROUGH = 256, 176, 48
_NOISE_LIMIT = 1e-5
_ANGLES = np.pi * (np.arange(_POINTS) + 0.5) / _POINTS


@dataclass(frozen=True)
class Estimate:
    """Taylor coefficients with bounds on their errors."""

    coefficients: Array
    errors: Array
    noise_ratio: float = 0  # the noise of the fit behind them, in units of rounding

    def agrees_with(self, other: "Estimate", slack: float = 2) -> bool:
        gap = np.abs(self.coefficients - other.coefficients)
        return not (gap > slack * (self.errors + other.errors)).any()

    def improved_by(self, other: "Estimate") -> "Estimate":
        better = (other.errors < self.errors) | np.isinf(other.coefficients)
        return Estimate(
            np.where(better, other.coefficients, self.coefficients),
            np.where(better, other.errors, self.errors),
        )


@dataclass(frozen=True)
class Window:
    """What the values on one interval show."""

    radius: float
    estimate: Estimate | None  # None where no polynomial follows the values
    rounding: float  # the spacing of floats at the largest value
    noise: float  # the largest of the last Chebyshev coefficients
    roughness: float  # the largest beyond a moderate degree
    rough_at_point: bool  # whether the roughness sits at the point itself
    singular: bool = False  # whether what looks like noise is a faint singularity

    @property
    def resolved(self) -> bool:
        """Whether a moderate degree leaves nothing but noise."""
        white = self.roughness <= 5 * self.noise + self.rounding
        return white and self.estimate is not None and not self.singular


def on_interval(
    f: SampledFunction, at: float, radius: float, order: int, side: int
) -> Window | None:
    """Fit Chebyshev polynomials, or return None where f is not defined throughout."""
    cosines, slopes = _chebyshev_matrices()
    nodes = np.cos(_ANGLES) + side
    points = at + radius * nodes
    values = f.floats(points)
    if values is None:
        return None
    size = np.abs(values).max()
    unit = np.ldexp(1.0, np.frexp(size)[1] - 1)
    values = values / unit
    # The points were rounded, which matters far from zero. Move the values back along the slope.
    values -= (slopes @ _chebyshev_series(values)) * ((points - at) / radius - nodes)
    series = _chebyshev_series(values)
    rounding = EPSILON * size + TINY
    noise, roughness = np.abs(series[_TAIL:]).max(), np.abs(series[_ROUGH:]).max()
    rest = np.abs(cosines[:, _ROUGH:] @ series[_ROUGH:])
    rough_at_point = abs(nodes[rest.argmax()]) < 0.05 and rest.max() > 8 * np.median(rest)
    estimate = None
    if noise * unit <= _NOISE_LIMIT * size + TINY:
        # Noise at the middle nodes, as from cancellation, is weaker in the tail than elsewhere.
        level = max((3 if rough_at_point else 1.5) * noise, 0.25 * rounding / unit, TINY / unit)
        estimate = _unscaled(
            *_powers(series, level, order, side), radius, unit, noise * unit / rounding
        )
    return Window(radius, estimate, rounding, noise * unit, roughness * unit, bool(rough_at_point))


def on_circle(f: SampledFunction, at: float, radius: float, order: int) -> Estimate | None:
    """Cauchy's integral by the trapezoidal rule, or None where f is not analytic inside."""
    count = max(512, 1 << (4 * order).bit_length())
    powers = np.arange(count)
    nodes = np.exp(2j * np.pi * np.fft.fftfreq(count))
    points = at + radius * nodes
    values = f.floats(points)
    if values is None:
        return None
    slopes = np.fft.ifft(np.fft.fft(values) * powers * (powers < count // 2)) / nodes
    series = np.fft.fft(values - slopes * ((points - at) / radius - nodes)) / count
    # The second half holds the negative powers, which an analytic function lacks.
    noise, size = np.abs(series[count // 2 :]).max(), np.abs(values).mean()
    if not noise <= _NOISE_LIMIT * size + TINY:
        return None
    series, rounding = series[: order + 1], EPSILON * size + TINY
    errors = 3 * noise + 2 * rounding + np.abs(series.imag)
    return _unscaled(series.real, errors, radius, 1.0, noise / rounding)


def _chebyshev_series(values: Array) -> Array:
    """A DCT-II by NumPy's FFT, since SciPy's takes longer to import than a series to find."""
    mirrored: NDArray[Any] = np.fft.rfft(np.concatenate([values, values[::-1]]))[:_POINTS]
    series: Array = (mirrored * np.exp(-0.5j * np.pi * np.arange(_POINTS) / _POINTS)).real / _POINTS
    series[0] /= 2
    return series


def _powers(series: Array, level: float, order: int, side: int) -> tuple[Array, Array]:
    """Drop the terms below `level` and expand the others about the point."""
    count = min(order + 1, _TAIL)
    conversion = _conversion(side)[:count]
    sizes = np.abs(series)
    degree = int(np.flatnonzero(sizes > level).max(initial=0))
    # Each kept term is uncertain by `level`. The dropped ones are taken to fall from there, at
    # the rate of the last kept ones, and to start no earlier than the power in question.
    middle = degree * 2 // 3
    rate = np.clip((sizes[middle:].max() / level) ** (1 / (degree + 2 - middle)), 1.02, 4)
    last = np.maximum(degree, np.arange(count))[:, None] + 1
    uncertainties = level * rate ** -np.maximum(np.arange(_POINTS) - last, 0.0)
    coefficients, errors = np.zeros(order + 1), np.full(order + 1, np.inf)
    coefficients[:count] = conversion[:, : degree + 1] @ series[: degree + 1]
    errors[:count] = (np.abs(conversion) * (uncertainties + EPSILON * sizes)).sum(axis=1)
    return coefficients, errors


def _unscaled(
    coefficients: Array, errors: Array, radius: float, unit: float, noise_ratio: float
) -> Estimate:
    """Multiply by unit / radius**k, with no overflow on the way."""
    fraction, exponent = np.frexp(radius)
    powers = np.arange(len(errors))
    shifts, factors = np.frexp(unit)[1] - 1 - exponent * powers, fraction**-powers
    errors = errors + 4 * EPSILON * np.abs(coefficients)
    values = np.ldexp(coefficients * factors, shifts)
    values[np.isinf(values) & (np.abs(coefficients) <= errors)] = 0  # only noise overflowed
    return Estimate(values, np.ldexp(errors * factors, shifts) + TINY, noise_ratio)


@functools.cache
def _chebyshev_matrices() -> tuple[Array, Array]:
    """The values and the slopes of each Chebyshev polynomial at the nodes."""
    degrees = np.arange(_POINTS)
    angles = np.outer(_ANGLES, degrees)
    return np.cos(angles), degrees * np.sin(angles) / np.sin(_ANGLES)[:, None]


@functools.cache
def _conversion(side: int) -> Array:
    """Column j holds the coefficients of T_j(t - side) in powers of t."""
    chebyshev = Basis("chebyshev", _POINTS - 1, (side - 1.0, side + 1.0))
    return conversion_matrix(chebyshev, Basis("power", _POINTS - 1, (-1.0, 1.0)))
