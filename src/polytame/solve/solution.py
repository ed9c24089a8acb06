"""What every solver returns."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import CurveBasis
from polytame.noise.learned import LearnedNoise
from polytame.noise.pinball import QuantileFacts
from polytame.polynomial.basis import Basis
from polytame.solve.counts.dispersion import CountFacts
from polytame.solve.rational import RationalFit


class Candidate(NamedTuple):
    """One degree that ``degree="select"`` weighed."""

    degree: int
    residual_sd: float
    p_value: float  # of the strongest evidence that a higher degree fits better


def selection_threshold(rows: int) -> float:
    """The p-value below which a higher degree counts as better.

    A few rows cannot give strong evidence of anything, so they are asked for less.
    """
    return max(0.01, 2 / rows**2)


@dataclass(slots=True)
class Solution:
    """Coefficients in `basis`, with covariance noise_variance · spread · spreadᵀ.

    Everything is in the standard units of the rows. `noise_variance` is NaN if no row is spare.
    """

    basis: CurveBasis
    coefficients: Array
    spread: Array
    noise_variance: float
    effective_degrees: float
    residual_sum: float
    total_sum: float
    low_parts: Array | None = None  # what refinement found beyond float64
    alpha: float | None = None  # the penalty's strength, in the user's units
    candidates: tuple[Candidate, ...] = ()
    worst_error: float | None = None  # of a minimax fit, times the root of the row's weight
    rational: RationalFit | None = None  # with exact=True, in the user's units
    mean_sum: float = 0.0  # what `total_sum` lacks of the sum of squares about zero
    log_evidence: float | None = None  # of an automatic fit; comparable between weightings
    unresolved: float = 0.0  # detail that the highest degree could not follow, over the SD of y
    noise: LearnedNoise | None = None  # unless it is even, independent and normal
    counts: CountFacts | None = None  # the sums of squares are then deviances
    estimated_share: float = 1.0  # of the rows' variance, where `sigma_x` alone is stated
    quantile: QuantileFacts | None = None

    @property
    def single_basis(self) -> Basis:
        """Where the solver was one that makes no pieces."""
        assert isinstance(self.basis, Basis)
        return self.basis

    def variances(self, x: Array) -> Array:
        """Of the curve's values."""
        return np.asarray(
            self.noise_variance * np.square(self.basis.combined(self.spread, x)).sum(axis=1)
        )

    def shifted(self, offset: float) -> "Solution":
        return replace(self, coefficients=self.coefficients + offset * self.basis.constant)


def noise_variance(residual_sum: float, spare_rows: float, known: float | None) -> float:
    if known is not None:
        return known
    return residual_sum / spare_rows if spare_rows >= 0.5 else math.nan
