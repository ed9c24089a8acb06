"""`pt.fit`: from the user's data and options to a `Fit`."""

from collections.abc import Sequence
from typing import Any, Literal

from polytame.errors import InputError, Option
from polytame.inputs.containers import check_same_order, is_table
from polytame.models.curve.cluster import fit_on_a_cluster
from polytame.models.curve.controls import errors_of_doses, with_controls_apart
from polytame.models.curve.exactness import ExactRows
from polytame.models.curve.fit import Fit
from polytame.models.curve.request import checked_request, names_of
from polytame.noise.pinball import Quantile
from polytame.priors.penalties import Penalty
from polytame.rows.checks import check_one_weighting, checked_rows
from polytame.rows.cluster import is_dask
from polytame.solve.constraints.stated import Constraint
from polytame.solve.counts.checks import means_and_sizes, refuse_weighting
from polytame.solve.counts.families import Counts
from polytame.solve.dispatch import solve, solve_with_errors
from polytame.solve.distance.covariance import Covariance
from polytame.solve.distance.stated import rows_with_errors


def fit(
    x: Any,
    y: Any,
    degree: int | Sequence[int] | Literal["select"] | None = None,
    *,
    pieces: Literal["auto", 1] | Sequence[Any] | None = None,
    basis: str | None = None,
    domain: Any = None,
    penalty: Penalty | None = None,
    terms: Sequence[int] | None = None,
    shape: str | Sequence[str] | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    constraints: Sequence[Constraint] | None = None,
    shape_method: str = "exact",
    weights: Any = None,
    sigma: Any = None,
    sigma_x: Any = None,
    noise: Literal["learned", "even"] | Covariance | Counts | None = None,
    loss: str | Quantile = "squared",
    log_x: bool = False,
    exact: bool = False,
    missing: str = "raise",
    extrapolate: str | None = None,
    names: Sequence[str] | None = None,
) -> Fit:
    """Fit a polynomial to the points (x, y): a curve or, if x has 2 to 8 columns, a `Surface`.

    Parameters
    ----------
    x, y : array_like
        Lists, arrays, masked arrays, pandas or Polars series, or Dask arrays or series.
        x may hold dates or times. For a surface it is a table, and `degree`, `domain` and `shape`
        may have an entry for each column.
    degree : int or "select", optional
        A number gives least squares at that degree, and "select" the lowest adequate degree.
        By default the smoothness is chosen from the data.
    pieces : "auto", 1 or sequence of x values, optional
        "auto" lets the automatic fit choose breakpoints, and 1 keeps to one polynomial in x. A list
        gives the breakpoints. With a degree d, the fit is then the least-squares spline with d − 1
        continuous derivatives.
    basis : {"bernstein", "chebyshev", "legendre", "power"}, optional
        The coordinates that a penalty or bounds on coefficients act on. Bernstein by default.
    domain : (low, high), optional
        The interval that the basis spans. It must hold every x, and defaults to their range.
    penalty : Ridge, Difference or Roughness, optional
        Added to the weighted sum of squares. The degree then defaults to 30.
    terms : sequence of int, optional
        Use only these powers of x.
    shape : str or tuple of str, optional
        Among "increasing", "decreasing", "convex" and "concave".
    bounds : (low, high), optional
        Limits on the curve's values. None leaves a side open.
    constraints : list of Through, Shape or CoefficientBounds, optional
    shape_method : {"exact", "coefficients"}
        The best of all polynomials of the shape, or of those whose Bernstein coefficients have it.
    weights, sigma : array_like or float, optional
        Relative weights on squared residuals, or known standard deviations of y. `weights` may be
        a rule, "1/x", "1/x^2", "1/y" or "1/y^2", which the model keeps for new readings.
    sigma_x : array_like, float or Covariance, optional
        Known standard deviations of x, or its covariance. The curve is then the one of least
        generalised distance. Unless `sigma` or a covariance gives y's noise, that is estimated.
    noise : {"learned", "even"}, Covariance, Binomial or Poisson, optional
        "learned" finds the noise's size along x, tails, outliers and serial correlation from the
        rows, and is the automatic fit's default. "even" is the textbook's assumption.
        A `Covariance` is the known covariance of y.
        With `Binomial` or `Poisson`, y holds counts, and the curve is their probability or rate.
    loss : {"squared", "huber", "minimax"} or Quantile
        "huber" resists outliers in y. "minimax" gives the least worst error, and needs a degree.
        ``Quantile(q)`` gives the curve with the share q of the readings below it.
    log_x : bool
        Fit a polynomial in ln x. The model keeps the scale, so it still predicts from x.
    exact : bool
        Do plain least squares in rational arithmetic, on the numbers or decimal text as given.
    missing : {"raise", "drop"}
        What to do with rows that hold NaN or infinity. Masked rows and zero weights are left out.
    extrapolate : {"trend", "polynomial", "linear", "constant", "raise"}, optional
        What predictions do outside the domain: by default "trend" for an automatic fit, which
        alone has one, "polynomial" for plain least squares, and otherwise "linear".
    names : (str, str), optional
        What reports and plots call x and y. By default the names of the series.

    Examples
    --------
    >>> fit([0, 1, 2, 3], [1, 2, 5, 10], degree=2).coefficients()
    array([1., 0., 1.])
    >>> round(fit([0, 1, 2, 3], [1, 3, 5, 7])(1.5), 9)
    4.0
    """
    if is_table(x):
        from polytame.models.surface.fitting import fit_surface

        return fit_surface(  # type: ignore[return-value]
            x, y, weights, sigma, degree=degree, pieces=pieces, basis=basis, domain=domain,
            penalty=penalty, terms=terms, shape=shape, bounds=bounds, constraints=constraints,
            shape_method=shape_method, sigma_x=sigma_x, noise=noise, loss=loss, log_x=log_x,
            exact=exact, missing=missing, extrapolate=extrapolate, names=names,
        )  # fmt: skip
    request = checked_request(
        degree, basis, domain, penalty, terms, shape, bounds, constraints, shape_method,
        loss, log_x, missing, extrapolate, names, noise, pieces, sigma_x,
    )  # fmt: skip
    check_one_weighting(weights, sigma)
    if isinstance(sigma, Covariance):
        raise InputError(
            "The covariance of y goes in ", Option("noise"), ", and not in ", Option("sigma"), "."
        )
    labels, rule = names_of(x, y), request.model.choose_rule(weights)
    weights = None if rule else weights
    if isinstance(noise, Counts):
        refuse_weighting(noise, weights=rule or weights, sigma=sigma, exact=exact or None)
        if is_dask(x) or is_dask(y):
            return fit_on_a_cluster(request, x, y, noise.size, None, exact, noise)
        check_same_order(**{"x": x, "y": y, noise.size_name: noise.size})
        y, weights = means_and_sizes(type(noise), y, noise.size, missing)
    if is_dask(x) or is_dask(y):
        return fit_on_a_cluster(request, x, y, weights, sigma, exact)
    if request.states_errors:
        if exact:
            request.model.refuse_with_errors(Option("exact", True), "is plain least squares")
        given_errors = rule or weights, sigma, sigma_x, noise
        every_row, errors = rows_with_errors(x, y, *given_errors, missing, domain, log_x)
        request, rows = with_controls_apart(request, every_row)
        request, errors = request.placed_on(rows), errors_of_doses(errors, every_row, rows)
        solution, sample = solve_with_errors(request.model, rows, errors)
        return request.result(solution, rows, sample, labels)
    if exact and log_x:
        raise InputError(
            "Logarithms are not rational, so ", Option("exact", True), " cannot have a log scale."
        )
    if exact:
        given = ExactRows.of(request.model, x=x, y=y, weights=weights, sigma=sigma)
        x, y, weights, sigma = given.floats.values()
    rows = checked_rows(x, y, rule or weights, sigma, missing, domain, log_x)
    request, rows = with_controls_apart(request, rows)
    request = request.placed_on(rows)
    solution, sample = solve(request.model, rows), rows.sample()
    if solution.noise is not None:
        sample = rows.with_outliers(sample, solution.noise.outliers)
    if exact:
        solution, sample = given.solve(request.model, rows, solution), given.describe(sample)
    return request.result(solution, rows, sample, labels)
