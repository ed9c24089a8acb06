"""What every solver of a surface returns."""

from dataclasses import dataclass

from polytame.arrays import Array, Indices
from polytame.solve.solution import Candidate
from polytame.solve.surface.learning.noise import SurfaceNoise


@dataclass
class SurfaceSolution:
    """Coefficients of the Chebyshev products, with covariance noise_variance · spread · spreadᵀ.

    The units are the rows' standard ones, but the constant includes their offset. The first row of
    `orders` is the constant's, and with any term come all those of lower orders.
    """

    orders: Indices
    coefficients: Array
    spread: Array
    noise_variance: float  # NaN if no row is spare
    effective_degrees: float
    residual_sum: float
    total_sum: float  # about the mean
    low_parts: Array | None = None  # what refinement found beyond float64
    alpha: float | None = None  # the penalty's strength, in the user's units
    candidates: tuple[Candidate, ...] = ()
    noise: SurfaceNoise | None = None  # unless it is even and normal
