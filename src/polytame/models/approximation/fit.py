"""The result of `pt.approximate`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from polytame.errors import InputError, Option, warn
from polytame.functions.function import Function
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.io.atomic import PathLike
from polytame.models.approximation.report import ApproximationReport, tolerable_loss
from polytame.models.approximation.state import Accuracy, ErrorTrace
from polytame.models.curve import coefficients
from polytame.models.curve.fit import Fit
from polytame.models.curve.state import Diagnostics, Statistics
from polytame.polynomial.rounding import TOLERABLE_LOSS
from polytame.solve.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polytame.io.export.approximated import Approximated


def _inapplicable(subject: str, remedy: str = "Its worst error is in its summary.") -> Any:
    """A method in the place of one of `Fit`'s that needs rows or noise."""

    def refuse(self: "Approximation", *_: Any, **__: Any) -> NoReturn:
        raise InputError(f"{subject} to an approximation, which has no rows and no noise. {remedy}")

    refuse.__doc__ = f"{subject} to an approximation."
    return refuse


@dataclass(frozen=True, eq=False, repr=False)
class Approximation(Fit):
    """A `Fit` to a function, made by `pt.approximate`. It has a worst error, and no statistics.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.approximate(abs, (-1, 1), degree=2)
    >>> fit.coefficients().round(9) + 0, round(fit.worst_error, 9)
    (array([0.125, 0.   , 1.   ]), 0.125)
    """

    accuracy: Accuracy = field(kw_only=True)
    trace: ErrorTrace | None = field(kw_only=True)  # a model file holds none

    @classmethod
    def of(
        cls,
        function: Function,
        name: str,
        terms: tuple[int, ...] | None,
        accuracy: Accuracy,
        trace: ErrorTrace | None = None,
    ) -> "Approximation":
        frame = PiecewiseBasis.of(function.polynomial.frame)
        breakpoints = tuple(frame.breakpoints.tolist())
        model = Model("plain", frame.degree, terms=terms, loss="minimax", breakpoints=breakpoints)
        size = len(terms) if terms else frame.size
        statistics = Statistics(
            0, 0, "equal", 1.0, size, 0.0, 0.0, None, None, (), accuracy.worst_error
        )
        spread, evidence = np.zeros((frame.size, 0)), Diagnostics(None, None, None, False)
        return cls(
            function, None, spread, model, statistics, name, None, evidence,
            accuracy=accuracy, trace=trace,
        )  # fmt: skip

    @property
    def worst_error(self) -> float:
        """Over the whole domain: absolute or, if that was asked for, relative."""
        return self.accuracy.worst_error

    @property
    def method(self) -> str:
        return "approximation"

    @property
    def approximated(self) -> "Approximated":
        from polytame.io.export.approximated import Approximated

        (low, high), relative, terms = self.domain, self.accuracy.relative, self.model.terms
        zero_order = terms[0] if terms and relative and low <= 0 <= high else 0
        return Approximated(self.worst_error, str(self.accuracy), relative, zero_order)

    band = _inapplicable("Bands do not apply")
    standard_error = standard_errors = _inapplicable("Standard errors do not apply")
    covariance = _inapplicable("A covariance does not apply")
    trusted_digits = _inapplicable("Trusted digits do not apply")
    residuals = _inapplicable("Residuals do not apply", "Its plot shows the error.")
    detection_limits = _inapplicable("Detection limits do not apply")
    noise = property(_inapplicable("A description of noise does not apply"))
    inverse = _inapplicable(
        "Inverse prediction does not apply",
        "Approximate the inverse function or, in Python, take (fit.polynomial - y).roots().",
    )
    simplified = _inapplicable(
        "Simplifying does not apply", "Approximate the function again, to a larger tolerance."
    )

    @property
    def single_polynomial(self) -> Any:
        if count := len(self.model.breakpoints or ()):
            raise InputError(
                f"This approximation has {count + 1:,} pieces, so it has no single set of "
                "coefficients. fit.pieces holds each piece's polynomial. For one polynomial, give ",
                Option("degree"), " or ", Option("tolerance"), " alone.",
            )  # fmt: skip
        return self.polynomial

    def coefficients(self, basis: str | None = None, digits: int | None = None) -> np.ndarray:
        """As `Fit.coefficients`. The warning comes as soon as rounding could add to the error."""
        values = super().coefficients(basis, digits)
        loss = coefficients.converted(self, coefficients.frame_for(self, basis))[1]
        if tolerable_loss(self, self.accuracy) < loss <= TOLERABLE_LOSS:
            warn(
                "In float64 these coefficients may not keep to the worst error of "
                f"{self.worst_error:.3g}. Use fit.polynomial, or export it."
            )
        return values

    def summary(self, digits: int | None = None) -> ApproximationReport:  # type: ignore[override]
        """The formula and its worst error: print it, or take ``as_dict()``."""
        coefficients.check_digits(self, digits)
        return ApproximationReport.of(self, self.accuracy)

    def report(self, path: PathLike, *rows: Any, title: str | None = None, **options: Any) -> None:
        """Write the summary and the plot as one self-contained HTML page."""
        from polytame.io.reports.page import write_pages
        from polytame.models.approximation.page import page_of

        _refuse_rows("report", rows, options)
        write_pages(path, [page_of(self.summary(), self._draw, title)])

    def plot(self, *rows: Any, path: PathLike | None = None, **options: Any) -> "Figure":
        """Draw the curve and its error; with `path`, write the picture there.

        A loaded approximation has no function to compare with, and draws the curve alone.
        """
        _refuse_rows("plot", rows, options)
        return self._draw(path)

    def save(self, path: PathLike) -> None:
        """Write the polynomial and its worst error, as JSON that `pt.load` reads back exactly."""
        from polytame.io.model_file.document import write_model
        from polytame.models.approximation.record import record_of

        write_model(path, "approximation", record_of(self, self.accuracy))

    def _draw(self, path: Any) -> "Figure":
        from polytame.plots.approximation import draw_approximation

        x, errors = self.trace or (np.linspace(*self.domain, 1025), None)
        worst, relative = self.accuracy.worst_error, self.accuracy.relative
        return draw_approximation(x, self(x), errors, worst, relative, self.names, path)

    def __repr__(self) -> str:
        count, (low, high) = len(self.model.breakpoints or ()) + 1, self.domain
        size = f"{count:,} pieces of " * (count > 1) + f"degree {self.degree}"
        kind = "relative " * self.accuracy.relative
        return (
            f"<Fit to {self.target!r} from {low:.16g} to {high:.16g}: {size}, "
            f"worst {kind}error {self.worst_error:.3g}>"
        )


def _refuse_rows(method: str, rows: tuple[Any, ...], options: dict[str, Any]) -> None:
    if rows or options:
        given = "rows, and its path goes by name" if rows else next(iter(options))
        raise InputError(f"An approximation's {method} shows its error. It takes no {given}.")
