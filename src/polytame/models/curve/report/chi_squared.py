"""Whether the residuals are as large as the stated uncertainties say."""

import math
from dataclasses import dataclass

from polytame.models.curve.state import Curve
from polytame.special import chi_squared_tail

_UNLIKELY = 1e-3  # in each tail


@dataclass(frozen=True)
class ChiSquared:
    """`p_value` is the chance of a larger value, if the model and the sigmas are both right."""

    value: float
    freedom: float
    p_value: float

    @classmethod
    def of(cls, norm: float, freedom: float) -> "ChiSquared":
        """From the norm of the residuals, each over its sigma."""
        value = min(norm, 1e154) ** 2
        return cls(value, freedom, chi_squared_tail(value, freedom))

    def __str__(self) -> str:
        return f"{self.value:.6g} on {self.freedom:.6g} degrees of freedom, p = {self.p_value:.3g}"

    def complaint(self, sigma_stands: bool, subject: str = "curve") -> str | None:
        if _UNLIKELY <= self.p_value <= 1 - _UNLIKELY:
            return None
        cause = (
            f"The {subject} misses structure in the data, or sigma is too small"
            if self.p_value < _UNLIKELY
            else "Probably sigma is too large"
        )
        outcome = (
            "Standard errors and bands rest on sigma; leave it out to estimate the noise"
            if sigma_stands
            else "Bands rest on the residuals instead"
        )
        return (
            f"The residuals are {math.sqrt(self.value / self.freedom):.3g} times what sigma "
            f"implies (chi-squared {self.value:.4g} on {self.freedom:.4g} degrees of freedom). "
            f"{cause}. {outcome}."
        )


def chi_squared_of(curve: Curve) -> ChiSquared | None:
    """The check of a fit by squared loss with known sigma, if a row is spare."""
    statistics = curve.statistics
    freedom = curve.rows_counted - statistics.effective_degrees
    if statistics.weighting != "sigma" or curve.model.loss != "squared" or freedom < 0.5:
        return None
    return ChiSquared.of(statistics.residual_norm / statistics.root_scale, freedom)
