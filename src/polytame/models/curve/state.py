"""The numbers that make up a fitted curve. `Fit` adds the methods that users call."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Indices
from polytame.errors import InputError, Message, Option
from polytame.functions.axis import LOGARITHMS, Axis
from polytame.functions.function import Function
from polytame.functions.inputs import Missing
from polytame.functions.pieces.piecewise import CurveValue
from polytame.noise.learned import LearnedNoise
from polytame.noise.pinball import QuantileFacts
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.curve import Controls, RowFacts, Sample
from polytame.solve.counts.dispersion import CountFacts
from polytame.solve.model import Model
from polytame.solve.rational import RationalFit
from polytame.solve.solution import Candidate, Solution
from polytame.special import f_tail

if TYPE_CHECKING:
    from polytame.io.export.approximated import Approximated
    from polytame.models.curve.diagnostics.findings import Findings

_WORTH_TELLING = 0.005  # of the SD of y
_DECISIVE = 1e-3  # a p-value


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
    unresolved: bool = False  # the rows show detail that is too fine for the curve
    estimated_share: float = 1.0  # of the rows' variance, where `sigma_x` alone is stated
    quantile: QuantileFacts | None = None
    controls: int = 0  # rows at x = 0 that gave only the level there; not among `rows_used`
    control_error: float = 0.0  # of their level, in units of `noise_sd`

    @classmethod
    def of(cls, solution: Solution, rows: RowFacts, uncentred: bool) -> "Statistics":
        unit, controls = 1 / rows.y_scale, rows.controls
        noise_sd = math.sqrt(solution.noise_variance) * unit
        total_sum = solution.total_sum + (solution.mean_sum if uncentred else 0.0)
        return cls(
            rows.given,
            rows.count,
            rows.weighting,
            rows.root_scale,
            solution.effective_degrees,
            math.sqrt(solution.residual_sum) * unit,
            math.sqrt(total_sum) * unit,
            None if math.isnan(noise_sd) else noise_sd,
            solution.alpha,
            tuple([c._replace(residual_sd=c.residual_sd * unit) for c in solution.candidates]),
            None if solution.worst_error is None else solution.worst_error * unit,
            uncentred,
            bool(solution.unresolved >= _WORTH_TELLING),
            solution.estimated_share,
            solution.quantile,
            controls.size if controls else 0,
            _error_of(controls, solution, rows.count) if controls else 0.0,
        )


def _error_of(controls: Controls, solution: Solution, doses: int) -> float:
    """Controls are as noisy as the least dose, unless their own scatter decisively denies that."""
    learned, start = solution.noise, np.array(solution.basis.domain[:1])
    variance = solution.noise_variance * (learned.size(start)[0] ** 2 if learned else 1.0)
    if not controls.variance > variance > 0 or controls.size < 2:
        return controls.error
    ratio, spare = controls.variance / variance, max(doses - solution.effective_degrees, 1.0)
    is_denied = f_tail(ratio, controls.size - 1, spare) < _DECISIVE
    return controls.error * (math.sqrt(ratio) if is_denied else 1.0)


def unresolved_detail(model: Model) -> Message:
    return Message(
        "The rows show detail that is too fine for the curve to follow. Fit less of the range",
        "" if model.breakpoints is None else Message(", or use ", Option("pieces", "auto")),
        ".",
    )


class Diagnostics(NamedTuple):
    """Figures that need the rows."""

    trusted_digits: Array | None  # None without a single set of coefficients
    common_weight: float | None  # the standard weight of every row, if they are all alike
    leave_one_out_error: float | None  # on the scale of `Statistics`
    leave_one_out_exact: bool
    findings: "Findings | None" = None  # of a loaded curve; read them through `findings_of`


class NoiseCheck(NamedTuple):
    """What some `rows` of a textbook fit showed. If they reject its assumptions, there is a `refit`
    to take intervals from, and the textbook coefficients' `spread` in units of that one's noise SD.
    """

    rows: int
    refit: "Curve | None" = None
    spread: Array | None = None
    unplaced_outliers: int = 0  # whose positions among the user's rows are unknown
    lacks_fit: bool = False  # the residuals look like other noise only about this curve


class Simplification(NamedTuple):
    """The fit that a curve was shortened from, and a bound on their distance in the units of y."""

    original: "Curve"
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """The covariance of the polynomial's coefficients is noise_sd² · spread · spreadᵀ."""

    function: Function
    low_parts: Array | None  # the coefficients' digits beyond float64, where they are known
    spread: Array
    model: Model
    statistics: Statistics
    target: str  # the name of y
    rational: RationalFit | None
    # A model file holds no rows, so a loaded curve has what was worked out from them instead.
    evidence: Sample | Diagnostics
    learned: LearnedNoise | None = None  # what the curve was fitted under, unless that was even
    check: NoiseCheck | None = None  # read it through `check_of`, which fills it in
    simplification: Simplification | None = None
    counts: CountFacts | None = None  # `polynomial` and `spread` are then on the link's scale

    @property
    def polynomial(self) -> CurveValue:
        return self.function.polynomial

    @property
    def single_polynomial(self) -> Polynomial:
        """For what needs one set of coefficients."""
        if isinstance(polynomial := self.polynomial, Polynomial):
            return polynomial
        count = len(polynomial.frame.pieces)
        form = f"has {count:,} pieces" if count > 1 else "is a polynomial in a logarithm of x"
        raise InputError(
            f"This curve {form}, so it has no single set of coefficients in x. fit.pieces holds "
            "each piece's polynomial. For one polynomial in x, fit with ",
            Option("pieces", 1),
            ".",
        )

    @property
    def method(self) -> str:
        return self.model.method if self.simplification is None else "simplified"

    @property
    def approximated(self) -> "Approximated | None":
        """How near it is to the function that it stands for, if it was not fitted to rows."""
        return None

    @property
    def has_link(self) -> bool:
        """Whether the curve's values are not the polynomial's own, as for counts."""
        return self.function.link.name != "identity"

    @property
    def axis(self) -> Axis:
        return self.function.space.input.axis

    @property
    def polynomial_axis(self) -> Axis:
        """For formulas. A polynomial that has a bridge to its controls takes plain logarithms."""
        return self.axis if self.function.control is None else LOGARITHMS

    @property
    def names(self) -> tuple[str, str]:
        return self.function.space.input.name, self.target

    @property
    def extrapolate(self) -> str:
        return self.function.space.factor.extrapolate

    @property
    def missing(self) -> Missing:
        return self.function.space.input.missing

    @property
    def sample(self) -> Sample | None:
        return self.evidence if isinstance(self.evidence, Sample) else None

    @property
    def outliers(self) -> Indices:
        """The positions in the user's rows of those that were discounted."""
        return np.empty(0, np.intp) if self.learned is None else self.learned.outliers

    @property
    def weight_power(self) -> float:
        """The power of a reading's weight that its precision follows."""
        return 1.0 if self.learned is None else self.learned.weight_power

    @property
    def rows_counted(self) -> int:
        """Those that the sums of squares are over."""
        return self.statistics.rows_used - self.outliers.size

    @property
    def sigma_stands(self) -> bool:
        """Whether the noise's size is a stated sigma, which learned noise has not overruled."""
        statistics = self.statistics
        if statistics.quantile is not None:  # which takes sigma as relative
            return False
        is_stated = math.isclose(statistics.noise_sd or 0.0, statistics.root_scale)
        return statistics.weighting == "sigma" and (is_stated or self.model.noise != "learned")

    def predict(self, x: Any) -> Any:
        """The curve's values, in the shape of x."""
        points, hidden = self.axis.checked(x)
        shown = None if hidden is None else ~hidden.reshape(-1)
        values = self.function.along(points.reshape(-1), shown).reshape(points.shape)
        if hidden is not None or isinstance(x, np.ma.MaskedArray):
            return np.ma.masked_array(values, False if hidden is None else hidden, copy=True)
        return values if points.ndim else float(values)

    __call__ = predict
