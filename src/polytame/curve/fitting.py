"""`pt.fit`: from the user's data and options to a `Fit`."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from polytame.curve.exactness import ExactRows
from polytame.curve.fit import Fit
from polytame.curve.state import EXTRAPOLATIONS, Statistics
from polytame.errors import InputError
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import require_finite
from polytame.solve.constraints import Constraint, checked_constraints, placed
from polytame.solve.dispatch import solve
from polytame.solve.model import Model, checked_model
from polytame.solve.penalties import Penalty
from polytame.solve.solution import Solution
from polytame.summary.checks import checked_rows
from polytame.summary.rows import Rows, Sample


def fit(
    x: Any,
    y: Any,
    degree: int | Literal["select"] | None = None,
    *,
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
    loss: str = "squared",
    log_x: bool = False,
    exact: bool = False,
    missing: str = "raise",
    extrapolate: str | None = None,
    names: tuple[str, str] | None = None,
) -> Fit:
    """Fit a polynomial to the points (x, y).

    Parameters
    ----------
    x, y : array_like
        Lists, arrays, masked arrays, or pandas or Polars series. x may hold dates or times.
    degree : int or "select", optional
        A number gives least squares at that degree, and "select" the lowest adequate degree.
        By default the smoothness is chosen from the data.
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
        Relative weights on squared residuals, or known standard deviations of y.
    loss : {"squared", "huber", "minimax"}
        "huber" resists outliers in y. "minimax" gives the least worst error, and needs a degree.
    log_x : bool
        Fit a polynomial in ln x. The model keeps the scale, so it still predicts from x.
    exact : bool
        Do plain least squares in rational arithmetic, on the numbers or decimal text as given.
    missing : {"raise", "drop"}
        What to do with rows that hold NaN or infinity. Masked rows and zero weights are left out.
    extrapolate : {"polynomial", "linear", "constant", "raise"}, optional
        What predictions do outside the domain: by default "polynomial" for plain least squares,
        and otherwise "linear".
    names : (str, str), optional
        What reports and plots call x and y. By default the names of the series.

    Examples
    --------
    >>> fit([0, 1, 2, 3], [1, 2, 5, 10], degree=2).coefficients()
    array([1., 0., 1.])
    >>> round(fit([0, 1, 2, 3], [1, 3, 5, 7])(1.5), 9)
    4.0
    """
    model = checked_model(degree, basis, penalty, terms)
    model.choose_loss(loss)
    model.constrain(checked_constraints(shape, bounds, constraints), shape_method)
    if extrapolate is None:
        extrapolate = "polynomial" if model.is_unrestricted else "linear"
    elif extrapolate not in EXTRAPOLATIONS:
        raise InputError(f"extrapolate must be one of {EXTRAPOLATIONS}, not {extrapolate!r}.")
    if names is None:
        names = _name_of(x, "x"), _name_of(y, "y")
    elif not isinstance(names, tuple | list) or [isinstance(n, str) for n in names] != [True] * 2:
        raise InputError(f"names must be two strings, for x and y, not {names!r}.")
    if exact and log_x:
        raise InputError("Logarithms are not rational, so exact=True cannot have a log scale.")
    if exact:
        given = ExactRows.of(model, x=x, y=y, weights=weights, sigma=sigma)
        x, y, weights, sigma = given.floats.values()
    rows = checked_rows(x, y, weights, sigma, missing, domain, log_x)
    if model.constraints:
        model.constraints, rows.domain = placed(
            model.constraints, rows.source.axis, rows.domain, domain is None, extrapolate
        )
    solution, sample = solve(model, rows), rows.sample()
    if exact:
        solution, sample = given.solve(model, rows, solution), given.describe(sample)
    return _in_users_units(solution, model, rows, sample, names, extrapolate, missing)


def _name_of(column: Any, default: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else default


def _in_users_units(
    solution: Solution,
    model: Model,
    rows: Rows,
    sample: Sample,
    names: tuple[str, str],
    extrapolate: str,
    missing: str,
) -> Fit:
    unit, source = 1 / rows.y_scale, rows.source
    noise_sd = math.sqrt(solution.noise_variance) * unit
    statistics = Statistics(
        source.x.size,
        rows.count,
        rows.weighting,
        rows.root_scale,
        solution.effective_degrees,
        math.sqrt(solution.residual_sum) * unit,
        math.sqrt(solution.total_sum) * unit,
        None if math.isnan(noise_sd) else noise_sd,
        solution.alpha,
        tuple([c._replace(residual_sd=c.residual_sd * unit) for c in solution.candidates]),
        None if solution.worst_error is None else solution.worst_error * unit,
    )
    if unit > 1e100:
        with np.errstate(over="ignore"):
            require_finite(solution.coefficients * unit)
    return Fit(
        Polynomial.over(solution.basis, solution.coefficients * unit),
        None if solution.low_parts is None else solution.low_parts * unit,
        solution.spread,
        model,
        statistics,
        source.axis,
        (names[0], names[1]),
        extrapolate,
        missing,
        solution.rational,
        sample,
    )
