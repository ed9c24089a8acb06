"""The numbers that make up a fitted curve. `Fit` adds the methods that users call."""

from dataclasses import dataclass
from typing import NamedTuple

from polytame.arrays import Array
from polytame.functions.axis import Axis
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.curve import Sample
from polytame.solve.model import Model
from polytame.solve.rational import RationalFit
from polytame.solve.solution import Candidate

EXTRAPOLATIONS = ("polynomial", "linear", "constant", "raise")


class Statistics(NamedTuple):
    """Sizes are in the units of y, for a row whose weight (or 1/sigma²) is 1/root_scale².

    Roots of sums are kept because the sums themselves can overflow.
    """

    rows_given: int
    rows_used: int
    weighting: str  # "equal", "weights" or "sigma"
    root_scale: float
    effective_degrees: float
    residual_norm: float
    total_norm: float
    noise_sd: float | None  # None where no row is spare to estimate it
    alpha: float | None
    candidates: tuple[Candidate, ...]
    worst_error: float | None = None  # of a minimax fit
    uncentred: bool = False  # `total_norm` is about zero, as the curve must pass through (0, 0)


class Diagnostics(NamedTuple):
    """Figures that need the rows."""

    trusted_digits: Array
    common_weight: float | None  # the standard weight of every row, if they are all alike
    leave_one_out_error: float | None  # on the scale of `Statistics`
    leave_one_out_exact: bool


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """The covariance of the polynomial's coefficients is noise_sd² · spread · spreadᵀ."""

    polynomial: Polynomial
    low_parts: Array | None  # the coefficients' digits beyond float64, where they are known
    spread: Array
    model: Model
    statistics: Statistics
    axis: Axis
    names: tuple[str, str]
    extrapolate: str
    missing: str
    rational: RationalFit | None
    # A model file holds no rows, so a loaded curve has what was worked out from them instead.
    evidence: Sample | Diagnostics

    @property
    def sample(self) -> Sample | None:
        return self.evidence if isinstance(self.evidence, Sample) else None
