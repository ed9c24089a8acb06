"""The door for data: everything past it is finite, real and of one length."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Option, RowIndex
from polytame.functions.axis import Axis, least_positive
from polytame.inputs.columns import EXACT_INTEGERS, as_column, refuse_rounded
from polytame.inputs.containers import check_same_order
from polytame.inputs.weight_rules import WeightRule
from polytame.kernels.passes.rows import survey
from polytame.kernels.threads import CHUNK_ROWS
from polytame.polynomial.checks import checked_choice, checked_domain
from polytame.rows.curve import CurveRows
from polytame.rows.points import Points

LARGEST = 1e300  # past these, differences and reciprocals overflow
SMALLEST = 1e-300
_NARROWEST_LOG_SPAN = 2e-7  # below it, rounding long integers moves them by 1e-9 of their span

_Survey = tuple[list[float], list[float], bool, int]


def checked_rows(
    x: Any,
    y: Any,
    weights: Any = None,
    sigma: Any = None,
    missing: str = "raise",
    domain: Any = None,
    log_x: bool = False,
    least_dose: float | None = None,
) -> CurveRows:
    """Check the user's data in one quick pass, and choose its standard units.

    `least_dose` is the least positive x, where these rows only stand for others.
    """
    check_missing(missing)
    check_one_weighting(weights, sigma)
    third = "weights" if sigma is None else "sigma"
    values = weights if sigma is None else sigma
    source, lows, highs = surveyed_source(x, y, values, third, missing, log_x)
    if not source.count:
        cause = (
            "each is masked, missing or of zero weight" if source.x.size else "x and y are empty"
        )
        raise InputError(f"There are no rows to fit: {cause}.")
    if log_x and (starts_at_zero(domain) or (least_dose and source.axis.least_dose)):
        source.axis = Axis.with_control(least_dose or least_dose_of(source))
        lows, highs, *_ = _surveyed(source)
    _check_sizes(lows, highs)
    if log_x and highs[0] - lows[0] < _NARROWEST_LOG_SPAN:
        Axis.suiting(source.x, source.hidden).require_no_origin("A log scale")

    y_scale = _unit_scale(max(-lows[1], highs[1]))
    offset = min(max(0.0, lows[1]), highs[1]) * y_scale
    root_scale, known_variance = 1.0, None
    if sigma is not None:
        root_scale = source.sigma_unit = lows[2]
        if not 1e-150 < root_scale * y_scale < 1e150:
            raise InputError(
                Option("sigma", root_scale), " is out of all proportion to y. Check its units."
            )
        known_variance = (root_scale * y_scale) ** 2
    elif weights is not None:
        root_scale = _unit_scale(math.sqrt(highs[2]))
    if sigma is not None and lows[2] == highs[2] and not source.has_gaps:
        source.weights = None
    span = _domain(domain, source.axis, lows[0], highs[0])
    weighting = "equal" if weights is None and sigma is None else third
    facts = source.axis, weighting, source.x.size, source.count, y_scale, root_scale
    return CurveRows(*facts, source, source, span, lows[0] < highs[0], offset, known_variance)


def starts_at_zero(domain: Any) -> bool:
    """On a log scale, such a domain makes room for a control."""
    if domain is None:
        return False
    ends = as_column(domain, "domain")[0]
    return ends.shape == (2,) and ends.dtype.kind in "fiu" and bool(ends[0] == 0)


def least_dose_of(source: Points) -> float:
    return least_positive(source.x[source.usable(slice(None))] if source.has_gaps else source.x)


def check_missing(missing: Any) -> None:
    checked_choice(missing, "missing", ("raise", "drop"))


def check_one_weighting(weights: Any, sigma: Any) -> None:
    if weights is not None and sigma is not None:
        raise InputError("Give weights (relative) or sigma (known standard deviations), not both.")


def surveyed_source(
    x: Any, y: Any, weights: Any, third: str, missing: str, log_x: bool
) -> tuple[Points, list[float], list[float]]:
    """The points, and the least and greatest usable value in each column.

    `third` says whether `weights` holds "weights" or "sigma". It may also be a `WeightRule`.
    """
    source = _source(x, y, weights, third, log_x)
    lows, highs, finite, source.count = _surveyed(source)
    if source.has_gaps or not finite or lows[2] <= 0:
        _refuse_bad_rows(source, third, missing)
        source.has_gaps = True
        source.axis = _axis_of_usable_rows(source)
        lows, highs, _, source.count = _surveyed(source)
    return source, lows, highs


def _source(x: Any, y: Any, weights: Any, third: str, log_x: bool) -> Points:
    if isinstance(weights, WeightRule):
        source = _source(x, y, None, third, log_x)
        weights.refuse_times(source.x)
        return replace(source, weights=weights.column(source.x, source.y), rule=weights)
    given = {"x": x, "y": y} if weights is None else {"x": x, "y": y, third: weights}
    if weights is not None or type(y) is not np.ndarray:
        check_same_order(**given)
    columns: list[np.ndarray] = []
    hidden = None
    for name, values in given.items():
        column, mask = as_column(values, name, long_integers=name != third)
        if name == "y":
            refuse_rounded(column, mask, name)
        column = flattened(column, name, columns[0].size if name == third else None)
        if columns and column.size != columns[0].size:
            raise InputError(f"x has {columns[0].size} values but {name} has {column.size}.")
        if columns and column.dtype.kind in "Mm":
            raise InputError(f"{name} must hold numbers; only x may hold dates or times.")
        if mask is not None:
            mask = np.broadcast_to(mask.ravel(), column.size)
            hidden = mask if hidden is None else hidden | mask
        columns.append(column)
    axis = Axis.suiting(columns[0], hidden, log_x)
    weighting = columns[2] if weights is not None else None
    return Points(columns[0], columns[1], weighting, axis, hidden, hidden is not None)


def _axis_of_usable_rows(source: Points) -> Axis:
    """A row that is left out, such as one with x = 0, must not cost the others their digits."""
    x = source.x
    if source.axis.least_dose is not None:
        return Axis.suiting(x, ~source.usable(slice(None)), log=True)
    if not (x.dtype == "M8[ns]" or (x.dtype.kind in "iuO" and _reaches_long(x))):
        return source.axis
    axis = Axis.suiting(x, ~source.usable(slice(None)), source.axis.log)
    return axis if not axis.is_time or axis.origin % 1 else source.axis


def _reaches_long(x: np.ndarray) -> bool:
    return x.dtype.kind == "O" or max(-int(x.min(initial=0)), x.max(initial=0)) > EXACT_INTEGERS


def flattened(column: np.ndarray, name: str, repeats: int | None) -> np.ndarray:
    if column.ndim == 1:
        return column
    if column.ndim == 0 and repeats is not None:
        return np.broadcast_to(column, repeats)
    if column.ndim == 2 and column.shape[1] == 1:
        return column[:, 0]
    raise InputError(f"{name} must be one column of values, but its shape is {column.shape}.")


def _surveyed(source: Points) -> _Survey:
    parts = source.map(lambda chunk: (*survey(chunk.x, chunk.y, chunk.weights), chunk.y.size))
    if len(parts) == 1:
        return parts[0]  # type: ignore[return-value]
    lows = [min((part[0][k] for part in parts), default=0.0) for k in range(3)]
    highs = [max((part[1][k] for part in parts), default=0.0) for k in range(3)]
    return lows, highs, all(part[2] for part in parts), sum(part[3] for part in parts)


def _refuse_bad_rows(source: Points, third: str, missing: str) -> None:
    """Name the first row that may not simply be left out."""
    for start in range(0, source.x.size, CHUNK_ROWS):
        part = slice(start, start + CHUNK_ROWS)
        x, y, weights = source.raw(part)
        counted = np.ones(x.size, bool) if source.hidden is None else ~source.hidden[part]
        columns = {"x": x, "y": y}
        if source.rule is not None:
            values = source.rule.column(source.x[part], y)
            source.rule.refuse_unsuited(values, counted & np.isfinite(x) & np.isfinite(y), start)
        elif weights.size:
            columns[third] = weights
            refuse_bad_weights(weights, counted, third, start)
            counted &= weights != 0
        source.axis.refuse_outside(source.x[part], counted, start)
        bad = counted & ~np.isfinite(list(columns.values()))
        if missing == "raise" and bad.any():
            row, which = np.argwhere(bad.T)[0]
            name = list(columns)[which]
            value = source.x[start + row] if name == "x" else columns[name][row]
            raise missing_value_error(name, value, start + row)


def refuse_bad_weights(weights: Array, counted: np.ndarray, third: str, start: int) -> None:
    wrong = counted & (weights <= 0 if third == "sigma" else weights < 0)
    if wrong.any():
        row = int(wrong.argmax())
        need = "must be positive" if third == "sigma" else "cannot be negative"
        place = RowIndex(start + row, remark="")
        raise InputError(Option(third), f" {need}, but ", place, f" is {weights[row]:g}.")


def missing_value_error(subject: str, value: Any, row: int) -> InputError:
    return InputError(
        f"{subject} is {'NaN' if str(value) == 'nan' else value} in ",
        RowIndex(row),
        ". Mend it, or use ",
        Option("missing", "drop"),
        " to leave such rows out.",
    )


def _check_sizes(lows: list[float], highs: list[float]) -> None:
    largest_x, width = max(-lows[0], highs[0]), highs[0] - lows[0]
    if max(largest_x, -lows[1], highs[1], highs[2]) > LARGEST:
        raise InputError(f"Values must be at most {LARGEST:g} in size. Use larger units.")
    if 0 < width < SMALLEST or 0 < highs[2] < SMALLEST:
        raise InputError(f"The span of x and the weights must exceed {SMALLEST:g}. Rescale them.")


def _unit_scale(size: float) -> float:
    """The power of two that brings `size` into [1/2, 1)."""
    return math.ldexp(1.0, min(-math.frexp(size)[1], 1000))


def _domain(given: Any, axis: Axis, low: float, high: float) -> Domain:
    if given is None:
        # With one x value the width is arbitrary; callers refuse whatever would depend on it.
        margin = 0.0 if low < high else abs(low) / 2 or 1.0
        return low - margin, high + margin
    ends = axis.checked(given, "domain")[0]
    if ends.shape != (2,):
        raise InputError(Option("domain"), f" must be a pair (low, high), not {given!r:.60}.")
    if axis.is_time and not ends[0] < ends[1]:
        raise InputError(
            Option("domain"), f" needs two {axis.kind} in rising order, not {given!r}."
        )
    domain = checked_domain(axis.numbers(ends))
    if low < domain[0] or high > domain[1]:
        raise InputError(
            f"x runs from {axis.show(low)} to {axis.show(high)}, outside the domain from "
            f"{axis.show(domain[0])} to {axis.show(domain[1])}. Widen it, or leave it out."
        )
    return domain
