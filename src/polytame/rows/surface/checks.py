"""The door for a surface's data, whether it is whole or comes in parts."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.surface import MOST_INPUTS
from polytame.inputs.columns import as_column, refuse_rounded
from polytame.inputs.containers import check_same_order
from polytame.inputs.tables import common_length, split_columns
from polytame.kernels.surfaces.loops import extents
from polytame.kernels.threads import CHUNK_ROWS
from polytame.rows.checks import checked_rows, flattened, missing_value_error, refuse_bad_weights
from polytame.rows.curve import CurveRows, mantissa_bits
from polytame.rows.outline import Outline, ends_of, merge_outlines
from polytame.rows.rows import PartedRows, Parts, Rows
from polytame.rows.surface.points import TablePoints
from polytame.rows.surface.rows import SurfaceRows


def columns_of(table: Any, labels: Sequence[str] | None = None) -> list[Any]:
    """The columns as the user holds them. A data frame's are found by `labels`, if given."""
    own, columns = split_columns(table)
    if own is None or labels is None:
        return columns
    if absent := [label for label in labels if label not in own]:
        raise InputError(
            f"X has no column {absent[0]!r}. The surface needs {', '.join(labels)}, "
            f"but X has {', '.join(own):.300}."
        )
    return [columns[own.index(label)] for label in labels]


def check_width(width: int, rows: Any = None) -> None:
    if width > MOST_INPUTS:
        advice = (
            "If each of its rows is an input, give its transpose."
            if isinstance(rows, int) and rows <= MOST_INPUTS
            else "Leave some out, or fit an additive model."
        )
        raise InputError(f"A surface has 2 to {MOST_INPUTS} columns, but X has {width}. {advice}")


@dataclass(frozen=True)
class SurfaceReader:
    """How to check a part, which is (X, y) or has weights or sigma as a third member.

    `labels` are the names that the columns have in a data frame, and `names` those in messages.
    """

    names: tuple[str, ...]
    labels: tuple[str, ...] | None
    third: str
    missing: str
    sigma: float | None = None  # one for every row

    def whole(self, part: Any, domains: Sequence[Any]) -> SurfaceRows:
        points, outline = self.outlined(part)
        rows, sigma_unit = self._rows_of(outline, domains)
        return rows.over(_in_units(points, rows.axes, sigma_unit))

    def parted(
        self, parts: Parts, domains: Sequence[Any], kind: type[PartedRows] = PartedRows
    ) -> SurfaceRows:
        outline = parts.reduce(self.outline, merge_outlines) or Outline((), 0, 0)
        rows, sigma_unit = self._rows_of(outline, domains)
        opened = functools.partial(self.open, rows.axes, sigma_unit)
        return rows.over(kind(parts, opened, outline.used))

    def outline(self, part: Any) -> Outline:
        return self.outlined(part)[1]

    def outlined(self, part: Any) -> tuple[TablePoints, Outline]:
        points = self._points(part)
        extremes, is_clean = _surveyed(points)
        if points.has_gaps or not is_clean:
            self._refuse_bad_rows(points)
            points.has_gaps = True
            extremes, _ = _surveyed(points)
        if not points.count:
            return points, Outline((), points.x.size, 0)
        given = zip(
            _given_columns(points), extremes, [*points.axes, NUMBERS, NUMBERS], strict=False
        )
        ends = tuple(
            ends_of(points, column, low, high, axis) for column, (low, high), axis in given
        )
        return points, Outline(ends, points.x.size, points.count)

    def columns(self, part: Any) -> tuple[np.ndarray, ...]:
        """The part as checked flat arrays: those of X, y and any third."""
        points = self.outlined(part)[0]
        columns = _given_columns(points)
        if points.hidden is not None:
            columns[len(self.names)] = np.ma.masked_array(points.y, points.hidden)
        return tuple(columns)

    def open(self, axes: tuple[Axis, ...], sigma_unit: float | None, part: Any) -> Rows:
        return _in_units(self.outlined(part)[0], axes, sigma_unit)

    def _points(self, part: Any) -> TablePoints:
        if not isinstance(part, tuple | list) or len(part) not in (2, 3):
            raise InputError(f"it must be a pair (X, y) or a triple, not {part!r:.60}.")
        table: Any
        table, y, third = part if len(part) == 3 else (*part, None)
        if third is not None and self.sigma is not None:
            raise InputError("give a third column or one sigma for all rows, not both.")
        check_same_order(**{"X": table, "y": y, self.third: third})
        given = columns_of(table, self.labels)
        if len(given) != len(self.names):
            raise InputError(f"X has {len(given)} columns, but {len(self.names)} are needed.")
        found = [
            as_column(column, f"Column {name!r}", long_integers=True)
            for name, column in zip(self.names, given, strict=True)
        ]
        columns = [
            flattened(column, f"Column {name!r}", None)
            for name, (column, _) in zip(self.names, found, strict=True)
        ]
        count = common_length(columns)
        others = {"y": y} if third is None else {"y": y, self.third: third}
        found += [_beside(values, name, count) for name, values in others.items()]
        masks = [np.broadcast_to(mask.ravel(), count) for _, mask in found if mask is not None]
        hidden = np.logical_or.reduce(masks) if masks else None
        axes = [Axis.suiting(column, hidden) for column in columns]
        y, weights = found[len(columns)][0], None if third is None else found[-1][0]
        is_floats = type(table) is np.ndarray and table.dtype.kind == "f"
        return TablePoints(
            columns[0], y, weights, axes[0], hidden, hidden is not None,
            columns=table.T if is_floats else columns, axes=axes,
        )  # fmt: skip

    def _refuse_bad_rows(self, points: TablePoints) -> None:
        """Name the first row that may not simply be left out."""
        subjects = [*(f"Column {name!r}" for name in self.names), "y", self.third]
        for start in range(0, points.x.size, CHUNK_ROWS):
            part = slice(start, start + CHUNK_ROWS)
            table, y, weights = points.raw(part)
            counted = np.ones(y.size, bool) if points.hidden is None else ~points.hidden[part]
            if weights.size:
                refuse_bad_weights(weights, counted, self.third, start)
                counted &= weights != 0
            bad = counted & ~np.isfinite([*table, y, weights] if weights.size else [*table, y])
            if self.missing == "raise" and bad.any():
                row, which = np.argwhere(bad.T)[0]
                value = _given_columns(points)[which][start + row]
                raise missing_value_error(subjects[which], value, start + row)

    def _rows_of(
        self, outline: Outline, domains: Sequence[Any]
    ) -> tuple[SurfaceRows, float | None]:
        """The units of all the rows, and the sigma that has weight 1."""
        if not outline.used:
            cause = "each is masked, missing or of zero weight" if outline.given else "X is empty"
            raise InputError(f"There are no rows to fit: {cause}.")
        width = len(self.names)
        y, *third = outline.ends[width:]
        weighting = {self.third: third[0]} if third else {"sigma": self.sigma}
        curves = [
            _as_curve(name, x, y, domain, weighting)
            for name, x, domain in zip(self.names, outline.ends, domains, strict=False)
        ]
        first = curves[0]
        weights = first.sample().weights
        rows = SurfaceRows(
            self.names,
            tuple(curve.axis for curve in curves),
            tuple(curve.domain for curve in curves),
            tuple(map(_rounding_of, curves)),
            first.chunks,
            first.weighting,
            outline.given,
            first.y_scale,
            first.root_scale,
            first.offset,
            first.known_variance,
            (float(weights.min()), float(weights.max())) if weights.size else (1.0, 1.0),
        )
        return rows, first.source.sigma_unit


def _as_curve(name: str, x: np.ndarray, y: np.ndarray, domain: Any, weighting: Any) -> CurveRows:
    """The least and greatest of one column and of y, which set the same units as a curve's do."""
    try:
        return checked_rows(x, y, domain=domain, **weighting)
    except InputError as error:
        if error.option == "sigma":
            raise
        raise InputError(f"In column {name!r}: ", error.message) from None


def _rounding_of(curve: CurveRows) -> float:
    return max(-curve.domain[0], curve.domain[1]) * 2.0 ** -mantissa_bits(curve.source.x)


def _beside(values: Any, name: str, count: int) -> tuple[np.ndarray, np.ndarray | None]:
    """y, weights or sigma, and its mask."""
    column, mask = as_column(values, name, long_integers=name == "y")
    if name == "y":
        refuse_rounded(column, mask, name)
    column = flattened(column, name, None if name == "y" else count)
    if column.size != count:
        raise InputError(f"X has {count} rows but {name} has {column.size} values.")
    if column.dtype.kind in "Mm":
        raise InputError(f"{name} must hold numbers; only X may hold dates or times.")
    return column, mask


def _given_columns(points: TablePoints) -> list[np.ndarray]:
    return [*points.columns, points.y, *([] if points.weights is None else [points.weights])]


def _surveyed(points: TablePoints) -> tuple[Array, bool]:
    """Count the points, and find their `extents`, and whether all are finite and have weight."""
    parts = points.map(lambda chunk: (*extents(*chunk[:3]), chunk.y.size))  # type: ignore[arg-type]
    points.count = sum(count for *_, count in parts)
    if not parts:
        return np.empty((0, 2)), True
    ends = np.array([each for each, *_ in parts])
    extremes = np.column_stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)])
    return extremes, all(finite for _, finite, _ in parts) and bool(extremes[-1, 0] > 0)


def _in_units(points: TablePoints, axes: Sequence[Axis], sigma_unit: float | None) -> TablePoints:
    return replace(points, axis=axes[0], axes=axes, sigma_unit=sigma_unit)
