"""The result of `pt.fit`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.io.atomic import PathLike
from polytame.models.curve import coefficients, exactness
from polytame.models.curve.intervals import bands, standard
from polytame.models.curve.intervals.inverse import Inverse, inverse
from polytame.models.curve.noise import FittedNoise
from polytame.models.curve.pieces import Piece, pieces_of
from polytame.models.curve.report.diagnostics import diagnostics_of
from polytame.models.curve.state import Curve
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.rounding import require_finite, warn_of_loss

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polytame.models.curve.diagnostics.limits import DetectionLimits
    from polytame.models.curve.diagnostics.residuals import ResidualTable
    from polytame.models.curve.report.layout import Report


class Fit(Curve):
    """A fitted curve, made by `pt.fit` or `pt.load`. Call it to predict.

    Attributes
    ----------
    polynomial : Polynomial or Piecewise
        The curve, in a basis that holds it to full precision.
    axis : Axis
        For dates, times and long integers, the origin and unit that the polynomial's x counts in.
    names : (str, str)
        What reports call x and y.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1, sigma=0.5)
    >>> fit([4, 5])
    array([ 9., 11.])
    >>> fit.standard_errors().round(4)
    array([0.4183, 0.2236])
    """

    @property
    def degree(self) -> int:
        """The highest of any piece."""
        return self.polynomial.degree

    @property
    def domain(self) -> Domain:
        return self.polynomial.domain

    @property
    def pieces(self) -> tuple[Piece, ...]:
        """One or more, in order of x, each with its `interval`, `variable` and `polynomial`."""
        return pieces_of(self)

    @property
    def rows_used(self) -> int:
        return self.statistics.rows_used

    @property
    def alpha(self) -> float | None:
        """The strength of the penalty, given or chosen; None without one."""
        return self.statistics.alpha

    @property
    def noise(self) -> FittedNoise:
        """What was found of the noise: its `sd(x)`, `correlation`, `tails` and `outliers`."""
        return FittedNoise.of(self)

    def band(
        self,
        x: Any,
        kind: str = "confidence",
        level: float = 0.95,
        simultaneous: bool = False,
        derivative: int = 0,
        *,
        weight: Any = None,
        sigma: Any = None,
        sigma_x: Any = None,
    ) -> bands.Band:
        """The `(lower, upper)` limits of the curve, or of a new reading, in the shape of x.

        Parameters
        ----------
        kind : {"confidence", "prediction"}
            For the true curve, or for a new reading.
        simultaneous : bool
            Hold the whole curve over its domain at once, or a new reading at every one of x.
        derivative : int
            Of this order, with respect to the polynomial's variable: ln x on a log scale.
        weight, sigma : array_like or float, optional
            Of the new reading. A prediction band needs one after a fit whose rows' were unequal,
            unless they came from a rule such as "1/x". A new count's weight is its trials or
            exposure, and its limits are divided by that.
        sigma_x : array_like or float, optional
            The standard deviation of each x, where that is itself a reading.

        Examples
        --------
        >>> import polytame as pt
        >>> fit = pt.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1, sigma=0.5)
        >>> [round(limit, 2) for limit in fit.band(1.5)]
        [3.51, 4.49]
        """
        return bands.band(self, x, kind, level, simultaneous, derivative, weight, sigma, sigma_x)

    def standard_error(
        self,
        x: Any,
        sigma_x: Any = None,
        *,
        kind: str = "confidence",
        weight: Any = None,
        sigma: Any = None,
    ) -> Any:
        """The standard uncertainty of each prediction, in the shape of x.

        It is that of the curve, with that of x itself if `sigma_x` is given. With
        ``kind="prediction"`` it is that of a new reading of y. The options are those of `band`.

        Examples
        --------
        >>> import polytame as pt
        >>> fit = pt.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1, sigma=0.6)
        >>> round(fit.standard_error(1.5), 9), round(fit.standard_error(1.5, sigma_x=0.2), 9)
        (0.3, 0.5)
        """
        return standard.standard_error(self, x, sigma_x, kind, weight, sigma)

    def inverse(
        self,
        y: Any,
        level: float = 0.95,
        *,
        kind: str | None = None,
        replicates: Any = 1,
        weight: Any = None,
        sigma: Any = None,
        within: Any = None,
        unsolved: str = "raise",
    ) -> Inverse:
        """The x at which the curve equals each y, and the interval in which the band holds y.

        Parameters
        ----------
        kind : {"prediction", "confidence"}
            y is a noisy reading, or a true level such as that of an ED50. By default it is a
            reading; but a quantile is a true level, as is a probability or rate with no `weight`.
        replicates : array_like or int
            Each y is the mean of this many readings.
        weight, sigma : array_like or float, optional
            Of a single reading, as in `band`.
        within : (low, high), optional
            The range that x is known to lie in, which chooses among several roots.
        unsolved : {"raise", "mark"}
            Refuse a y with no x or several, and warn of doubtful ones; or only set their `status`.

        Examples
        --------
        >>> import polytame as pt
        >>> found = pt.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1, sigma=0.1).inverse(4)
        >>> [round(value, 2) for value in (found.x, found.lower, found.upper)]
        [1.5, 1.39, 1.61]
        """
        return inverse(self, y, level, kind, replicates, weight, sigma, within, unsolved)

    def coefficients(self, basis: str | None = None, digits: int | None = None) -> np.ndarray:
        """The `degree + 1` coefficients of 1, x, x², … in the user's own x.

        With `basis`, they multiply the columns of ``pt.vander(x, degree, basis, fit.domain)``
        instead. A `PolytameWarning` says when float64 coefficients cannot hold the curve.
        An exact fit gives Fractions or, with `digits`, Decimals. A curve in pieces, or in a
        logarithm that the fit chose, has no such set: see `pieces`, or fit with ``pieces=1``.
        """
        target = coefficients.frame_for(self, basis)
        coefficients.check_digits(self, digits)
        if self.rational is not None:
            ratios = exactness.in_basis(self.rational.coefficients, target)
            return (
                exactness.fractions(ratios)
                if digits is None
                else exactness.decimals(ratios, digits)
            )
        values, loss = coefficients.converted(self, target)
        require_finite(values)
        holder = f"fit.polynomial holds it, in the {self.single_polynomial.basis.title()} basis."
        warn_of_loss(loss, target, holder)
        return values

    def standard_errors(self, basis: str | None = None, digits: int | None = None) -> np.ndarray:
        """The standard error of each of `coefficients(basis, digits)`.

        A known `sigma` is taken as it is; otherwise the noise is estimated from the residuals.
        For penalised and automatic fits these are posterior standard deviations.
        """
        coefficients.check_digits(self, digits)
        errors = coefficients.standard_errors(self, coefficients.frame_for(self, basis), digits)
        return errors if digits else require_finite(errors)

    def covariance(self, basis: str | None = None) -> np.ndarray:
        """The covariance matrix of `coefficients(basis)`."""
        return coefficients.covariance(self, coefficients.frame_for(self, basis))

    def trusted_digits(self) -> Array:
        """How many digits of each coefficient survive the rounding of inputs and arithmetic.

        This leaves out statistical error, which `standard_errors` gives.
        """
        coefficients.frame_for(self, None)  # which refuses a curve in pieces
        return np.array(diagnostics_of(self).trusted_digits)

    def certify(self) -> Certificate:
        """Prove, in rational arithmetic, that the stored curve has every shape that was asked for.

        The result is true, or else names a shape and a point where it fails.
        """
        return self.function.certify()

    def simplified(self, tolerance: float | None = None) -> "Fit":
        """The fit with the fewest terms that stays near this one over the domain.

        It keeps the shapes and bounds, which are proved again, and this fit's bands. Its report
        states the error. Where nothing shorter will do, it is this fit itself.

        Parameters
        ----------
        tolerance : float, optional
            The largest error, in the units of y. By default it is this fit's standard error at
            each x, which costs little accuracy.

        Examples
        --------
        >>> import polytame as pt
        >>> fit = pt.fit(range(8), [0.1, 0.9, 4.1, 9.0, 15.9, 25.1, 36.0, 48.9])
        >>> fit.simplified().coefficients().round(1) + 0
        array([0., 0., 1.])
        >>> fit.simplified(tolerance=7).degree
        1
        """
        from polytame.models.curve.simplify.simplified import simplified

        return simplified(self, tolerance)

    def summary(self, digits: int | None = None) -> "Report":
        """The formula and statistics: print it, or take ``as_dict()``.

        A `PolytameWarning` says when the rows disagree with `sigma` or with a requested shape.
        An exact fit shows fractions or, with `digits`, decimals of that length.
        """
        from polytame.models.curve.report.facts import report_of

        return report_of(self, digits)

    def residuals(
        self,
        x: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        sigma: Any = None,
        sigma_x: Any = None,
    ) -> "ResidualTable":
        """Each row's fit, residual, standardised residual, leverage and flag.

        A fit keeps up to 10,000 rows, and a loaded one none. Otherwise, give its rows again,
        as they were fitted. The `weights` of counts are their trials or exposure.

        Examples
        --------
        >>> import polytame as pt
        >>> table = pt.fit(range(7), [0.1, 0.9, 2.1, 2.9, 4.1, 4.9, 9.0], degree=1).residuals()
        >>> table.row[table.flag == "influential"]
        array([6])
        """
        from polytame.models.curve.diagnostics.residuals import residuals_of
        from polytame.models.curve.diagnostics.rows import rows_for

        rows = rows_for(self, x=x, y=y, weights=weights, sigma=sigma, sigma_x=sigma_x)
        return residuals_of(self, rows)

    def detection_limits(
        self,
        alpha: float = 0.01,
        beta: float | None = None,
        k: float = 3.0,
        *,
        replicates: int = 1,
        weight: float | None = None,
        sigma: float | None = None,
    ) -> "DetectionLimits":
        """The `decision`, `detection` and `quantification` limits of x, after DIN 32645.

        Parameters
        ----------
        alpha, beta : float
            The risks of a false positive and of a false negative. `beta` defaults to `alpha`.
        k : float
            At the quantification limit, the interval of x reaches x/k to each side.
        replicates : int
            A result is the mean of this many readings.
        weight, sigma : float, optional
            Of a single reading near the blank. By default, that of the lowest standard.

        Examples
        --------
        >>> import polytame as pt
        >>> fit = pt.fit([0, 1, 2, 3], [1, 3, 5, 7], degree=1, sigma=0.1)
        >>> round(fit.detection_limits().decision, 3)
        0.152
        """
        from polytame.models.curve.diagnostics.limits import limits_of

        return limits_of(self, alpha, beta, k, replicates, weight, sigma)

    def report(
        self,
        path: PathLike,
        x: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        sigma: Any = None,
        sigma_x: Any = None,
        at: Any = None,
        title: str | None = None,
        limits: "DetectionLimits | None" = None,
    ) -> None:
        """Write one self-contained HTML page, to print or to file.

        Parameters
        ----------
        x, y, weights, sigma, sigma_x : array_like, optional
            The fit's rows once more, if it has not kept them all: see `residuals`.
        at : array_like, optional
            The x of the table of values. By default, round numbers across the domain.
        limits : DetectionLimits, optional
            From `detection_limits`, to show in place of the usual ones.
        """
        from polytame.io.reports.page import write_pages
        from polytame.models.curve.diagnostics.rows import rows_for
        from polytame.models.curve.page.content import page_of
        from polytame.models.curve.report.facts import report_of

        rows = rows_for(self, x=x, y=y, weights=weights, sigma=sigma, sigma_x=sigma_x)
        report = report_of(self, rows=rows, limits=limits)
        write_pages(path, [page_of(self, report, rows, at, title)])

    def plot(
        self,
        x: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        sigma: Any = None,
        path: PathLike | None = None,
        derivative: int = 0,
        level: float | None = 0.95,
    ) -> "Figure":
        """Draw the data, curve, bands and residuals; with `path`, write the picture there.

        Outliers are marked, and where the noise is uneven each residual is divided by its SD.
        `derivative` draws that derivative instead, and ``level=None`` leaves out the bands.
        A fit keeps up to 10,000 rows, or a sample of more, and a loaded one keeps none.
        Give `x` and `y`, with any `weights` or `sigma`, to draw their rows in the domain instead.
        """
        from polytame.models.curve.picture.arrays import picture_of
        from polytame.plots.curve import draw_curve

        picture = picture_of(self, self.noise, x, y, derivative, level, weights, sigma)
        return draw_curve(picture, path)

    def export(
        self,
        language: str,
        *,
        name: str | None = None,
        tolerance: float | None = None,
        number: str = "float64",
        scale: float | None = None,
        dialect: str | None = None,
    ) -> str:
        """Source text that gives the values of `predict`, inside and outside the domain.

        Parameters
        ----------
        language : {"python", "c", "excel", "sql", "latex"}
        name : str, optional
            The function's name ("curve" by default), or what holds x: the column in SQL (x's own
            name) and the cell in Excel ("A2").
        tolerance : float, optional
            Shorten the curve to the lowest degree that keeps its shapes and bounds and stays this
            close to it over the domain, in the units of y. The text states the error. A curve in
            pieces is shortened piece by piece.
        number : {"float64", "float32", "int32"}
            C's arithmetic. The last two give a table of short polynomials for a microcontroller,
            which meets `tolerance` with its rounding included, and holds its end values outside
            the domain. "int32" takes and gives integers, and uses no floating point.
        scale : float, optional
            With "int32", the function gives y times this (1 by default).
        dialect : {"sqlite", "duckdb", "postgresql", "mysql", "sqlserver", "bigquery"}, optional
            The database that the SQL is for. By default it suits the first four.

        Examples
        --------
        >>> import polytame as pt
        >>> print(pt.fit([0, 1, 2], [1, 3, 5], degree=1).export("excel", name="B7"), end="")
        =IF(ISNUMBER(B7),2*B7+1,NA())
        """
        from polytame.models.curve.export import export

        return export(self, language, name, tolerance, number, scale, dialect)

    def save(self, path: PathLike) -> None:
        """Write the model, without any rows, as JSON that `pt.load` reads back exactly."""
        from polytame.io.model_file.document import write_model
        from polytame.models.curve.record import record_of

        write_model(path, "curve", record_of(self))

    def __repr__(self) -> str:
        (x, y), method = self.names, self.method
        count = len(PiecewiseBasis.of(self.polynomial.frame).pieces)
        size = f"{count:,} pieces" if count > 1 else f"degree {self.degree}"
        return f"<Fit of {y!r} on {x!r}: {method}, {size}, {self.rows_used:,} rows>"
