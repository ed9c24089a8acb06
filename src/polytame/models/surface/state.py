"""The numbers that make up a fitted surface. `Surface` adds the methods that users call."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.errors import InputError, Option, RowIndex
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.surface import SCALE, orders_in
from polytame.inputs.columns import with_gaps
from polytame.inputs.containers import check_same_order, is_table
from polytame.models.curve.state import Statistics
from polytame.rows.chunk import Chunk
from polytame.rows.cluster import is_dask
from polytame.rows.surface.checks import columns_of
from polytame.solve.surface.learning.noise import SurfaceNoise
from polytame.solve.surface.model import SurfaceModel


class NewPoints(NamedTuple):
    """Flat, checked columns, and the shape and mask of the results at them."""

    columns: list[np.ndarray]
    shape: tuple[int, ...]
    hidden: np.ndarray | None
    known: np.ndarray | None  # where no value is missing, if one is anywhere

    def shaped(self, values: Array) -> Any:
        if self.known is not None:
            values[~self.known] = np.nan
        values = values.reshape(self.shape)
        if self.hidden is not None:
            return np.ma.masked_array(values, self.hidden.reshape(self.shape))
        return values if self.shape else float(values)


@dataclass(frozen=True, eq=False, repr=False)
class SurfaceState:
    """The covariance of the function's coefficients is noise_sd² · spread · spreadᵀ."""

    function: Function
    low_parts: Array | None  # the coefficients' digits beyond float64, where they are known
    spread: Array
    model: SurfaceModel
    statistics: Statistics
    target: str  # the name of y
    domain: tuple[Domain, ...]
    labels: tuple[str, ...] | None  # what the data frame called the columns
    weight_range: Domain  # of the rows' standard weights
    sample: Chunk | None  # with standard weights or none; a model file and Dask give no rows
    learned: SurfaceNoise | None = None  # unless the noise is even and normal
    saved_leave_one_out_error: float | None = None  # what a model file has in their place

    @property
    def inputs(self) -> list[NumberInput]:
        return [own for own in self.function.space.inputs if isinstance(own, NumberInput)]

    @property
    def names(self) -> tuple[str, ...]:
        """Those of the columns, and then that of y."""
        return (*(own.name for own in self.inputs), self.target)

    @cached_property
    def exponents(self) -> Indices:
        """Terms by columns: `coefficients()[j]` multiplies Πₖ xₖ ** exponents[j, k]."""
        exponents = orders_in(self.function.space)
        exponents.setflags(write=False)
        return exponents

    @property
    def degree(self) -> int:
        """The total degree."""
        return int(self.exponents.sum(axis=1).max())

    @property
    def degrees(self) -> tuple[int, ...]:
        """The highest power of each column."""
        return tuple(self.exponents.max(axis=0).tolist())

    @property
    def extrapolate(self) -> str:
        return self.inputs[0].factors[SCALE].extrapolate

    @property
    def missing(self) -> str:
        return self.inputs[0].missing

    @property
    def outliers(self) -> Indices:
        """The positions in the user's rows of those that were discounted."""
        return np.empty(0, np.intp) if self.learned is None else self.learned.outliers

    @property
    def spare_rows(self) -> float:
        """Those that the sums of squares are over, less the parameters."""
        return self.statistics.rows_used - self.outliers.size - self.statistics.effective_degrees

    @property
    def known_noise_sd(self) -> float:
        if self.statistics.noise_sd is None:
            raise InputError(
                f"The surface passes through all {self.statistics.rows_used} rows, which leaves "
                "none to estimate the noise from. Give sigma, or use a lower degree."
            )
        return self.statistics.noise_sd

    def predict(self, X: Any, *more: Any) -> Any:
        """The surface's values at the rows of a table, or at one point.

        A data frame's columns are found by name. The columns may also come one by one, as numbers
        or arrays that broadcast together: ``fit(a[:, None], b)`` is a grid.
        """
        points = self.points(X, *more)
        return points.shaped(self.values_at(points))

    __call__ = predict

    def values_at(self, points: NewPoints) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            values = self.function(*points.columns)
        is_bad = ~np.isfinite(values)
        if (is_bad if points.known is None else is_bad & points.known).any():
            raise InputError("The surface overflows float64 so far outside its domain.")
        return values

    def points(self, table: Any, *more: Any) -> NewPoints:
        """The door for new rows."""
        given = [table, *more] if more else self._columns_of(table)
        if len(given) != len(self.inputs):
            raise InputError(
                f"The surface needs {len(self.inputs)} columns ({', '.join(self.names[:-1])}), "
                f"but was given {len(given)}."
            )
        check_same_order(**dict(zip(self.names, given, strict=False)))
        found = [
            own.axis.checked(column, f"Column {own.name!r}")
            for own, column in zip(self.inputs, given, strict=True)
        ]
        try:
            arrays = np.broadcast_arrays(*(with_gaps(*each) for each in found))
        except ValueError:
            shapes = ", ".join(str(column.shape) for column, _ in found)
            raise InputError(f"The columns' shapes do not go together: {shapes}.") from None
        shape, columns = arrays[0].shape, [array.reshape(-1) for array in arrays]
        masks = [np.broadcast_to(mask, shape).ravel() for _, mask in found if mask is not None]
        hidden = np.logical_or.reduce(masks) if masks else None
        return NewPoints(columns, shape, hidden, self._known(columns, hidden))

    def labels_in(self, table: Any) -> tuple[str, ...] | None:
        """What to find a data frame's columns by: their labels in the fit, or else their names."""
        own = getattr(table, "column_names", getattr(table, "columns", table))
        held = set(map(str, own)) if own is not table or isinstance(table, dict) else set()
        known = [each for each in (self.labels, self.names[:-1]) if each and held >= set(each)]
        return known[0] if known else self.labels

    def _columns_of(self, table: Any) -> list[Any]:
        if is_dask(table):
            raise InputError("Predict a Dask collection part by part, with its map_partitions.")
        if hasattr(table, "iloc") and table.ndim == 1 and table.index.inferred_type == "string":
            table = table.to_dict()  # one row of a data frame
        if hasattr(table, "columns") or isinstance(table, dict):
            return columns_of(table, self.labels_in(table))
        if getattr(table, "ndim", 0) > 2:
            return list(np.moveaxis(table, -1, 0))
        if is_table(table) or np.ndim(table) == 2:
            return columns_of(table)
        return list(table) if np.ndim(table) else [table]

    def _known(self, columns: list[np.ndarray], hidden: np.ndarray | None) -> np.ndarray | None:
        known = None
        for own, column, (low, high) in zip(self.inputs, columns, self.domain, strict=True):
            numbers = column if column.dtype.kind == "f" else own.numbers(column)
            if not (is_finite := np.isfinite(numbers)).all():
                known = is_finite if known is None else known & is_finite
                is_bad = ~is_finite if hidden is None else ~is_finite & ~hidden
                if self.missing == "raise" and is_bad.any():
                    raise InputError(
                        f"Column {own.name!r} is missing or infinite in ",
                        RowIndex(is_bad.argmax()),
                        ". Mend it, or fit with ",
                        Option("missing", "drop"),
                        " to get NaN there.",
                    )
            if self.extrapolate == "raise":
                numbers, show = own.numbers(column), own.axis.show
                if (is_outside := is_finite & ((numbers < low) | (numbers > high))).any():
                    raise InputError(
                        f"{own.name} = {show(numbers[is_outside.argmax()])} is outside the domain, "
                        f"{show(low)} to {show(high)}. The model was fitted to refuse that; fit "
                        "again with another extrapolation rule."
                    )
        return known
