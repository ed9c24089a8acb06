"""`pt.fit_many`: one curve for each column."""

from contextlib import closing
from typing import Any, Literal

import numpy as np

from polytame.arrays import Domain
from polytame.errors import InputError, Option, PartIndex, PolytameError
from polytame.functions.axis import Axis, least_positive
from polytame.inputs.columns import as_column, cells_of, is_long
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.curve.fit import Fit
from polytame.models.curve.fitting import fit
from polytame.models.curve.many.fits import Fits
from polytame.models.curve.many.loop import each_result
from polytame.models.curve.many.penalised import fit_penalised
from polytame.models.curve.many.plain import fit_plain
from polytame.models.curve.many.together import Together
from polytame.models.curve.request import Request, names_of, request_for
from polytame.polynomial.checks import checked_choice, checked_domain
from polytame.progress import progress
from polytame.rows.checks import check_one_weighting


def fit_many(
    x: Any,
    Y: Any,
    degree: int | Literal["select"] | None = None,
    *,
    weights: Any = None,
    sigma: Any = None,
    exact: bool = False,
    failed: str = "raise",
    **options: Any,
) -> Fits:
    """Fit one curve to each column of Y, as a loop of `pt.fit` would.

    Parameters
    ----------
    x, weights, sigma : array_like
        One column that all curves share, or a table in the shape of Y. `weights` may be a rule.
    Y : array_like or data frame
        A row for each point and a column for each curve.
    failed : {"raise", "skip"}
        What to do with a curve that cannot be fitted. A skipped one is None, and its numbers NaN.
    **options
        Those of `pt.fit`. With ``missing="drop"``, each curve leaves out its own missing rows.

    Examples
    --------
    >>> fits = fit_many([0, 1, 2], [[1, 5], [3, 4], [5, 3]], degree=1)
    >>> fits.coefficients().round(9)
    array([[ 1.,  5.],
           [ 2., -1.]])
    >>> round(fits[1](10), 9)
    -5.0
    """
    checked_choice(failed, "failed", ("raise", "skip"))
    check_one_weighting(weights, sigma)
    request = request_for("fit_many", degree, options)
    if rule := request.model.choose_rule(weights):
        options, weights = options | {"weights": rule.name}, None
    check_same_order(x=x, Y=Y, weights=weights, sigma=sigma)
    tables = _tables({"y": Y, "x": x, "weights": weights, "sigma": sigma}, exact)
    if rule:
        rule.refuse_times(tables["x"])
    count, (x_name, y_name) = tables["y"].shape[1], request.names or names_of(x, None)
    labelled = request.names is None and hasattr(Y, "columns")
    y_names = [y_name] * count
    if labelled:
        y_names = list(map(str, Y.column_names if hasattr(type(Y), "column_names") else Y.columns))
    together = None if exact or request.states_errors else _together(request, tables)
    left = range(count) if together is None else np.flatnonzero(~together.fitted).tolist()

    def fit_apart(index: int) -> Fit | PolytameError:
        data: dict[str, Any] = {
            name: table[:, index % table.shape[1]] for name, table in tables.items()
        }
        named: dict[str, Any] = options | {"names": (x_name, y_names[index])}
        try:
            return fit(degree=degree, exact=exact, **data, **named)
        except PolytameError as error:
            return error

    apart: dict[int, Fit | None] = {}
    results = closing(each_result(fit_apart, left))
    with progress("Fitting curves", len(left)) as advance, results as each:
        for index, result in zip(left, each, strict=True):
            if isinstance(result, PolytameError) and failed == "raise":
                raise type(result)(
                    PartIndex("Column", index),
                    result.message,
                    " To go on without such curves, use ",
                    Option("failed", "skip"),
                    ".",
                )
            apart[index] = result if isinstance(result, Fit) else None
            advance(1)
    return Fits(x_name, y_names, together, apart)


def _together(request: Request, tables: dict[str, np.ndarray]) -> Together | None:
    scale, y = _scale(request, tables["x"]), tables["y"]
    if y.dtype.kind in "Mm" or (y.dtype.kind != "f" and is_long(y)):  # which `pt.fit` may refuse
        return None
    return fit_plain(request, tables, *scale) or fit_penalised(request, tables)


def _scale(request: Request, x: np.ndarray) -> tuple[Axis, Domain | None]:
    """The axis of all x, and the domain on it. A fault in these is no single curve's to skip."""
    hidden = np.ma.getmaskarray(x).ravel() if np.ma.is_masked(x) else None
    axis = Axis.suiting(np.asarray(x).ravel("K" if hidden is None else "C"), hidden, request.log_x)
    if request.domain is None:
        return axis, None
    ends = axis.checked(request.domain, "domain")[0]
    if ends.shape != (2,) or not ends[0] < ends[1]:
        raise InputError(f"domain must be a rising pair (low, high), not {request.domain!r:.60}.")
    if axis.log and ends[0] == 0:
        axis = Axis.with_control(least_positive(np.asarray(x)))
    return axis, checked_domain(axis.numbers(ends))


def _tables(given: dict[str, Any], exact: bool) -> dict[str, np.ndarray]:
    """Each input as a table with the rows of Y, and its columns or one."""
    tables: dict[str, np.ndarray] = {}
    for name, values in given.items():
        if values is None and name in ("weights", "sigma"):
            continue
        if exact and getattr(getattr(values, "dtype", None), "kind", "O") not in "Mm":
            table, mask = cells_of(unwrapped(values, name)), None
        else:
            table, mask = as_column(values, name, long_integers=name == "x")
        table = table if mask is None else np.ma.masked_array(table, mask)
        if not tables and (table.ndim != 2 or not table.size):
            raise InputError(
                f"Y needs a row for each point and a column for each curve, not {table.shape}."
            )
        rows, columns = tables["y"].shape if tables else table.shape
        if table.ndim == 0 and name != "x":
            table = np.broadcast_to(table, rows)
        if table.shape not in ((rows,), (rows, 1), (rows, columns)):
            raise InputError(
                f"Y has {rows} rows and {columns} curves, so {name} needs shape ({rows},) or "
                f"({rows}, {columns}), not {table.shape}. If each row of Y is a curve, give Y.T."
            )
        tables[name] = table.reshape(rows, -1)
    return tables
