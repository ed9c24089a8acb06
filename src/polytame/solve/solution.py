"""What every solver returns."""

from dataclasses import dataclass

from polytame.arrays import Array
from polytame.polynomial.basis import Basis


@dataclass(frozen=True)
class Solution:
    """Coefficients in `basis`, with covariance noise_variance · spread · spreadᵀ."""

    basis: Basis
    coefficients: Array
    spread: Array
    noise_variance: float
    effective_degrees: float
    residual_sum: float
