"""`pt.Covariance`, and the checks that make a matrix one."""

import bisect
from typing import Any

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.errors import InputError, Message, RowIndex
from polytame.inputs.columns import as_column, with_gaps

MOST_CORRELATED_ROWS = 4_000
_ASYMMETRY = 1e-6  # of a correlation, as float32 or the printing of a matrix may leave
_ROUNDING = 1e-10  # of a correlation matrix's eigenvalues


class Covariance:
    """The known covariance matrix of the errors in y, as `noise=`, or in x, as `sigma_x=`.

    It has a row and a column for each row of the data, and the variances on its diagonal. That of
    y must be positive definite. That of x may be singular, as when all x share one error.

    Examples
    --------
    >>> import numpy as np, polytame as pt
    >>> shared_offset = Covariance(0.1**2 * np.eye(3) + 0.5**2)
    >>> pt.fit([-1, 0, 1], [1, 3, 5], degree=1, noise=shared_offset).standard_errors().round(4)
    array([0.5033, 0.0707])
    """

    __slots__ = ("correlation", "matrix", "sds")

    def __init__(self, matrix: Any) -> None:
        given = _checked_entries(matrix)
        self.sds = frozen(np.sqrt(given.diagonal()))
        units = np.where(self.sds > 0, self.sds, 1.0)
        correlation = given / units / units[:, None]
        _check_pairs(given, correlation, self.sds)
        np.fill_diagonal(correlation, 1.0)
        self.matrix = frozen(given / 2 + given.T / 2)
        self.correlation = frozen(correlation / 2 + correlation.T / 2)
        if (row := _first_indefinite_row(self.correlation, -_ROUNDING)) is not None:
            raise InputError(
                "The covariance matrix is not positive definite: no errors could have the "
                "covariances of ",
                RowIndex(row),
                " with the rows before it. Check those entries, and give them more digits.",
            )

    @property
    def is_correlated(self) -> bool:
        return not _is_diagonal(self.correlation)

    def __repr__(self) -> str:
        return f"<Covariance of {self.sds.size:,} rows>"


def _is_diagonal(correlation: Array) -> bool:
    return bool(np.count_nonzero(correlation) == len(correlation))


def first_singular_row(correlation: Array) -> int | None:
    """The first whose error is, to rounding, a combination of those before it."""
    return _first_indefinite_row(correlation, 16 * EPSILON * len(correlation))


def _first_indefinite_row(correlation: Array, least: float) -> int | None:
    """The row that ends the first leading block with an eigenvalue below `least`."""

    def fails(last: int) -> bool:
        try:
            np.linalg.cholesky(correlation[: last + 1, : last + 1] - least * np.eye(last + 1))
        except np.linalg.LinAlgError:
            return True
        return False

    if _is_diagonal(correlation) or not fails(len(correlation) - 1):
        return None
    return bisect.bisect_left(range(len(correlation)), True, key=fails)


def _checked_entries(matrix: Any) -> Array:
    values = with_gaps(*as_column(matrix, "A covariance matrix"))
    if values.dtype.kind in "Mm":
        raise InputError("A covariance matrix must hold numbers, not dates or durations.")
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
        raise InputError(
            "A covariance matrix must be square, with a row and a column for each row of the data, "
            f"but its shape is {values.shape}."
        )
    if len(values) > MOST_CORRELATED_ROWS:
        raise InputError(
            f"A covariance matrix may have up to {MOST_CORRELATED_ROWS:,} rows, and this one has "
            f"{len(values):,}. Average neighbouring rows, or give standard deviations alone."
        )
    given = np.asarray(values, float)
    if not np.isfinite(given).all():
        row, column = np.argwhere(~np.isfinite(given))[0]
        raise InputError(
            "The covariance matrix is missing or infinite at ", _entry(row, column), "."
        )
    if (negative := np.flatnonzero(given.diagonal() < 0)).size:
        row = negative[0]
        raise InputError(
            "The covariance matrix is not positive definite: the variance in ",
            RowIndex(row),
            f" is negative, {given[row, row]:g}.",
        )
    return given


def _check_pairs(given: Array, correlation: Array, sds: Array) -> None:
    if (uneven := np.abs(correlation - correlation.T) > _ASYMMETRY).any():
        row, column = np.argwhere(uneven)[0]
        raise InputError(
            "The covariance matrix is not symmetric: it has ",
            f"{given[row, column]:.9g} at ",
            _entry(row, column),
            f", but {given[column, row]:.9g} across the diagonal from there.",
        )
    if (excessive := np.abs(given) > np.outer(sds, sds) * (1 + _ROUNDING)).any():
        row, column = np.argwhere(excessive)[0]
        raise InputError(
            f"The covariance matrix is not positive definite: {given[row, column]:.9g} at ",
            _entry(row, column),
            f" exceeds {sds[row] * sds[column]:.9g}, the product of the two standard deviations. "
            "The diagonal must hold their squares.",
        )


def _entry(row: int, column: int) -> Message:
    return Message(RowIndex(row, remark=""), ", ", RowIndex(column, "column"))
