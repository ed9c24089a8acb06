"""The result of `pt.fit` for several columns."""

import math
from typing import TYPE_CHECKING, Any

from polytame.arrays import Array
from polytame.errors import InputError, Option, warn
from polytame.io.atomic import PathLike
from polytame.models.curve.intervals.bands import Band
from polytame.models.surface import bands, coefficients
from polytame.models.surface.noise import FittedSurfaceNoise
from polytame.models.surface.report import SurfaceReport, layout_of, report_of
from polytame.models.surface.state import SurfaceState
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.rounding import TOLERABLE_LOSS, require_finite

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from polytame.io.export import Name


class Surface(SurfaceState):
    """A fitted polynomial in 2 to 8 inputs, made by `pt.fit` or `pt.load`. Call it to predict.

    Attributes
    ----------
    exponents : ndarray
        Terms by columns: the power of each column in each of `coefficients()`.
    domain : tuple of (low, high)
        The range of each column.
    names : tuple of str
        What reports call the columns, and then y.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([[0, 0], [1, 0], [0, 1], [1, 1]], [1, 3, 4, 6], degree=1)
    >>> fit.exponents.tolist(), fit.coefficients()
    ([[0, 0], [1, 0], [0, 1]], array([1., 2., 3.]))
    >>> fit([2, 2]), fit([[2, 2], [3, 0]])
    (11.0, array([11.,  7.]))
    """

    @property
    def rows_used(self) -> int:
        return self.statistics.rows_used

    @property
    def alpha(self) -> float | None:
        """The strength of the penalty, given or chosen; None without one."""
        return self.statistics.alpha

    @property
    def noise(self) -> FittedSurfaceNoise:
        """What was found of the noise: its `sd(X)`, `tails` and `outliers`."""
        return FittedSurfaceNoise(self)

    def coefficients(self, basis: str | None = None) -> Array:
        """One for each row of `exponents`, in powers of the user's own columns.

        With `basis` ("power", "chebyshev" or "legendre") they multiply products of its members, on
        each column's domain. A `PolytameWarning` says when float64 ones cannot hold the surface.
        """
        changes = coefficients.changes_to(self, basis)
        values = require_finite(coefficients.converted(self, changes))
        if (loss := coefficients.rounding_loss(self, changes, values)) > TOLERABLE_LOSS:
            warn(
                f"Summed in float64, these terms hold only about "
                f"{math.floor(-math.log10(min(loss, 1.0)))} digits of the surface. Its export "
                'holds it, as do coefficients("chebyshev").'
            )
        return values

    def standard_errors(self, basis: str | None = None) -> Array:
        """The standard error of each of `coefficients(basis)`.

        A known `sigma` is taken as it is; otherwise the noise is estimated from the residuals.
        For penalised and automatic fits these are posterior standard deviations.
        """
        changes = coefficients.changes_to(self, basis)
        return require_finite(coefficients.standard_errors(self, changes))

    def covariance(self, basis: str | None = None) -> Array:
        """The covariance matrix of `coefficients(basis)`."""
        root = coefficients.covariance_root(self, coefficients.changes_to(self, basis))
        return require_finite(root @ root.T)

    def band(
        self,
        X: Any,
        kind: str = "confidence",
        level: float = 0.95,
        simultaneous: bool = False,
        *,
        weight: Any = None,
        sigma: Any = None,
    ) -> Band:
        """The `(lower, upper)` limits of the surface, or of a new reading, at each row of X.

        The options are those of `Fit.band`. A simultaneous confidence band is Scheffé's.

        Examples
        --------
        >>> import polytame as pt
        >>> fit = pt.fit([[0, 0], [1, 0], [0, 1], [1, 1]], [1, 3, 4, 6], degree=1, sigma=0.5)
        >>> [round(limit, 2) for limit in fit.band([0.5, 0.5])]
        [3.01, 3.99]
        """
        return bands.band(self, self.points(X), kind, level, simultaneous, weight, sigma)

    def standard_error(
        self, X: Any, *, kind: str = "confidence", weight: Any = None, sigma: Any = None
    ) -> Any:
        """The standard uncertainty of each prediction or, by `kind`, of a new reading there."""
        return bands.standard_error(self, self.points(X), kind, weight, sigma)

    def certify(self) -> Certificate:
        """Prove, with all rounding bounded, that the surface has every shape that was asked for."""
        return self.function.certify()

    def summary(self) -> SurfaceReport:
        """The formula and statistics: print it, or take ``as_dict()``."""
        return report_of(self)

    def plot(
        self, X: Any = None, y: Any = None, *, columns: Any = (0, 1), path: PathLike | None = None
    ) -> "Figure":
        """Draw the contours over two `columns`, and the residuals; with `path`, write it there.

        Any other columns are held at the middles of their domains. A fit keeps up to 10,000 rows,
        or a sample of more, and a loaded one keeps none. Give X and y to draw those rows instead.
        """
        from polytame.models.surface.picture import picture_of
        from polytame.plots.surface import draw_surface

        return draw_surface(picture_of(self, X, y, columns), path)

    def report(
        self,
        path: PathLike,
        X: Any = None,
        y: Any = None,
        *,
        columns: Any = (0, 1),
        title: str | None = None,
    ) -> None:
        """Write the summary and the plot as one HTML page. X and y are as in `plot`."""
        from polytame.io.reports.page import write_pages
        from polytame.models.surface.page import page_of

        write_pages(path, [page_of(self, layout_of(report_of(self)), X, y, columns, title)])

    def export(
        self,
        language: str,
        *,
        name: "Name" = None,
        dialect: str | None = None,
        number: str = "float64",
        tolerance: float | None = None,
        scale: float | None = None,
    ) -> str:
        """Source text that gives the values of `predict`, inside and outside the domain.

        `name` is the function's, or a list of the SQL columns or Excel cells that hold the inputs.
        `number="float32"` gives C for a microcontroller, with the fewest terms that meet
        `tolerance`, rounding included. Fixed point and its `scale` are only for curves.
        """
        from polytame.io.export import writer_for
        from polytame.io.export.device import device_source, is_for_device
        from polytame.io.export.function import formula_of

        write = writer_for(language, name, dialect)
        if is_for_device(language, number, scale):
            return device_source(self.function, self.target, name, number, scale, tolerance)
        if tolerance is not None:
            raise InputError(
                Option("tolerance"),
                " shortens a surface only with ",
                Option("number", "float32"),
                ". Leave it out, or fit a lower degree.",
            )
        return write(formula_of(self.function, self.target))

    def save(self, path: PathLike) -> None:
        """Write the model, without any rows, as JSON that `pt.load` reads back exactly."""
        from polytame.io.model_file.document import write_model
        from polytame.models.surface.record import record_of

        write_model(path, "surface", record_of(self))

    def __repr__(self) -> str:
        columns = ", ".join(map(repr, self.names[:-1]))
        facts = f"{self.model.method}, {len(self.exponents):,} terms, {self.rows_used:,} rows"
        return f"<Surface of {self.target!r} on {columns}: {facts}>"
