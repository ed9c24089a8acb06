"""The door for `sigma_x` and covariances: past it, they match the usable rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError, Message, Option, RowIndex
from polytame.functions.axis import Axis
from polytame.inputs.columns import as_column, with_gaps
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.rows.checks import checked_rows
from polytame.rows.chunk import spread
from polytame.rows.curve import CurveRows, Sample
from polytame.solve.distance.covariance import Covariance, first_singular_row

_LARGEST_RATIO = 1e30  # of an SD to the range of x


@dataclass(slots=True)
class StatedErrors:
    """For each usable row, the SD of x in the axis's numbers. Independent errors have no matrix.

    The SDs of y are those of the rows themselves.
    """

    x_sds: Array | None
    x_correlation: Array | None = None
    y_correlation: Array | None = None

    def taking(self, is_kept: np.ndarray) -> "StatedErrors":
        of_x, of_y = (
            None if each is None else each[is_kept][:, is_kept]
            for each in (self.x_correlation, self.y_correlation)
        )
        return StatedErrors(None if self.x_sds is None else frozen(self.x_sds[is_kept]), of_x, of_y)

    def sample_of(self, rows: CurveRows, effective_weights: Array | None) -> Sample:
        sample = rows.sample()
        if self.x_sds is None or effective_weights is None:
            return sample
        drawn: Any = slice(None)
        if sample.x.size < rows.count:
            drawn = spread(sample.x.size, rows.count)
            (x,), y, weights, *_ = rows.source.chunk().taking(drawn)
            sample = rows.with_controls(Sample(x, y, weights * rows.scaling[2], sample.bits))
        return sample._replace(
            weights=effective_weights[drawn], x_sds=self.x_sds[drawn], y_weights=sample.weights
        )


def rows_with_errors(
    x: Any, y: Any, weights: Any, sigma: Any, sigma_x: Any, noise: Any, *options: Any
) -> tuple[CurveRows, StatedErrors]:
    """`options` are the last of `checked_rows`, from `missing` on."""
    of_x, of_y = (each if isinstance(each, Covariance) else None for each in (sigma_x, noise))
    if of_x or of_y:
        count = as_column(y, "y")[0].size
        _check_size(of_x, "sigma_x", count)
        _check_size(of_y, "noise", count)
    if of_y:
        sigma = _sds_of_y(of_y, weights, sigma)
    rows = checked_rows(x, y, weights, sigma, *options)
    sds = None
    if sigma_x is not None:
        check_same_order(x=x, sigma_x=sigma_x)
        sds = checked_sds(of_x.sds if of_x else sigma_x, rows.axis, (rows.given,))
        if not np.isfinite(sds).all():
            y = _without_missing(sds, rows, options[0] == "drop", unwrapped(sigma_x, "sigma_x"))
            rows = checked_rows(x, y, weights, sigma, *options)
    kept = rows.source.usable(slice(None)) if rows.source.has_gaps else slice(None)
    if sds is not None:
        sds = frozen(sds[kept] * rows.axis.slopes(rows.source.x[kept]))
        if sds.max() > _LARGEST_RATIO * (rows.domain[1] - rows.domain[0]):
            raise InputError(Option("sigma_x"), " is out of all proportion to x. Check its units.")
    return rows, StatedErrors(sds, _correlation(of_x, kept), _correlation(of_y, kept))


def checked_sds(given: Any, axis: Axis, shape: tuple[int, ...]) -> Array:
    """`sigma_x` as one number for each x, in the unit that the axis counts; NaN if missing."""
    values = with_gaps(*as_column(given, "sigma_x"))
    if values.dtype.kind == "M" or axis.is_time != (values.dtype.kind == "m"):
        durations = 'durations, such as np.timedelta64(5, "s") or, on the command line, 00:00:05'
        kind = durations if axis.is_time else "numbers"
        raise InputError(f"x holds {axis.kind}, so ", Option("sigma_x"), f" must hold {kind}.")
    sds = np.asarray(values, float) if axis.unit is None else axis.lengths(values)
    if (sds < 0).any():
        row = int(np.argmax(sds < 0))
        place = RowIndex(row, remark="") if sds.ndim else "it"
        raise InputError(
            Option("sigma_x"), " cannot be negative, but ", place, f" is {sds.flat[row]:g}."
        )
    if sds.shape in (shape, (*shape, 1)):
        return sds.reshape(shape)
    if not sds.ndim:
        return np.full(shape, sds)
    hint = " A covariance matrix goes in pt.Covariance(matrix)." * (sds.shape == 2 * shape)
    raise InputError(
        Option("sigma_x"),
        f" has shape {sds.shape}. Give one number, or one for each x, of shape {shape}.{hint}",
    )


def _without_missing(sds: Array, rows: CurveRows, may_drop: bool, given: Any) -> Any:
    """y, masked where the SD of x is."""
    gaps, masked = ~np.isfinite(sds), np.ma.getmask(given)
    refused = gaps & rows.source.usable(slice(None)) & ~np.ravel(masked)
    if not may_drop and refused.any():
        raise InputError(
            Option("sigma_x"),
            " is missing or infinite in ",
            RowIndex(refused.argmax()),
            ". Mend it, or use ",
            Option("missing", "drop"),
            " to leave such rows out.",
        )
    hidden = rows.source.hidden
    return np.ma.masked_array(rows.source.y, gaps if hidden is None else gaps | hidden)


def _check_size(covariance: Covariance | None, name: str, count: int) -> None:
    if covariance and (size := covariance.sds.size) != count:
        raise InputError(
            f"The covariance matrix in {name} is {size:,} by {size:,}, but there are {count:,} "
            "rows. It needs a row and a column for each."
        )


def _sds_of_y(covariance: Covariance, weights: Any, sigma: Any) -> Array:
    if weights is not None or sigma is not None:
        raise InputError(
            "A covariance matrix of y already holds each row's variance. Leave out ",
            Option("sigma" if weights is None else "weights"),
            ".",
        )
    fault = "The covariance matrix of y is not positive definite: "
    if not covariance.sds.all():
        raise InputError(fault, "the variance in ", RowIndex(covariance.sds.argmin()), " is 0.")
    if (row := first_singular_row(covariance.correlation)) is not None:
        raise InputError(
            Message(fault, "it makes the error in ", RowIndex(row)),
            " follow exactly from those before it. Add each row's own variance to the diagonal.",
        )
    return covariance.sds


def _correlation(covariance: Covariance | None, kept: Any) -> Array | None:
    if covariance is None or not covariance.is_correlated:
        return None
    return np.asarray(covariance.correlation[kept][:, kept])
