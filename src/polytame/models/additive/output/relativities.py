"""The effect of each level, and of round values, against a base: the table that actuaries read."""

import math
from functools import partial
from itertools import count, pairwise
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.inputs import CategoryInput, Distribution, Input, NumberInput
from polytame.models.additive.column import checked_column, in_order, rank_scale
from polytame.models.additive.effects import Effects
from polytame.models.additive.output.labels import MISSING, level_label, number_label
from polytame.polynomial.checks import checked_level

_FEW_VALUES = 12  # are all listed
_RANK_WEIGHT = 1.5  # against that of the values, in the widths of the windows
_NEAR = 0.4 / _FEW_VALUES  # of all the windows, within which two values are listed as one
_CALENDAR = ("10Y", "Y", "6M", "3M", "M", "D", "h", "m", "s")


class _Levels(NamedTuple):
    """The rows of the table for one column. `shares` are None where the model has no record."""

    values: np.ndarray
    labels: list[str]
    shares: list[float] | list[None]
    base: int


def relativities_of(model: Effects, level: float) -> dict[str, list[Any]]:
    critical_value = -NormalDist().inv_cdf((1 - checked_level(level)) / 2)
    used = sorted({index for term in model.terms for index in term.columns})
    levels = {index: _levels(model.columns[index]) for index in used}
    values = {k: checked_column(model.columns[k], own.values) for k, own in levels.items()}
    bases = {k: values[k][[own.base]] for k, own in levels.items()}
    classes = model.class_labels if model.family.outputs > 1 else [None]
    keys = ("column", "level", "class", "relativity", "lower", "upper", "share", "is_base")
    table: dict[str, list[Any]] = {key: [] for key in keys}
    for index, own in levels.items():
        size = len(own.labels)
        differences, errors = model.contrast(index, values[index], bases)
        differences[own.base] = errors[own.base] = 0.0  # not merely to rounding
        limits = differences + critical_value * errors * np.array([0, -1, 1])[:, None, None]
        if model.family.link.name != "identity":
            with np.errstate(over="ignore"):
                limits = np.exp(limits)
        for output, label in enumerate(classes):
            columns = [model.columns[index].name] * size, own.labels, [label] * size
            is_base = (np.arange(size) == own.base).tolist()
            parts = (*columns, *limits[..., output].tolist(), own.shares, is_base)
            for key, part in zip(keys, parts, strict=True):
                table[key] += part
    if model.family.outputs == 1:
        del table["class"]
    return table


def _levels(column: Input) -> _Levels:
    if isinstance(column, CategoryInput):
        levels = in_order(column, column.levels)
        shares = column.shares[list(map(column.code_of, levels))]
        labels = list(map(level_label, levels))
        return _Levels(np.array(levels, object), labels, shares.tolist(), int(shares.argmax()))
    numbers = _round_numbers(column)
    values, labels = column.axis.values(numbers), [number_label(column, x) for x in numbers]
    if column.missing_share:
        values, labels = np.append(values, np.array(None, values.dtype)), [*labels, MISSING]
    base = int(np.abs(numbers - (column.filler or 0.0)).argmin())  # the nearest to the median
    if (known := column.distribution) is None:
        return _Levels(values, labels, [None] * len(labels), base)
    shares = known.shares_nearest(numbers) * (1 - column.missing_share)
    listed = np.append(shares, column.missing_share)[: len(labels)].tolist()
    is_complete = numbers.size == known.values.size
    return _Levels(values, labels, listed, int(shares.argmax()) if is_complete else base)


def _round_numbers(column: NumberInput) -> Array:
    """The roundest number in each of some windows, which are narrow where the rows are many."""
    ranks = rank_scale(column)
    known = column.distribution or Distribution(ranks.knots, ranks.ranks, ranks.ranks)
    if known.values.size <= _FEW_VALUES:
        return known.values
    values = known.values.repeat(2)
    scale = (0.5 * values - 0.5 * values[0]) / (0.5 * values[-1] - 0.5 * values[0])
    scale += _RANK_WEIGHT * np.c_[known.below, known.up_to].ravel()
    ends = np.interp(np.linspace(0, scale[-1], _FEW_VALUES), scale, values)
    ends = ends if (values % 1).any() else ends.round()
    windows = pairwise(ends.tolist())
    roundest = partial(_roundest_date, column) if column.axis.kind == "dates" else _roundest
    numbers: list[float] = []
    for number in (roundest(*window) for window in windows):
        if numbers and np.ptp(np.interp([numbers[-1], number], values, scale)) < _NEAR * scale[-1]:
            number = roundest(numbers.pop(), number)  # as 0.4 and 0.5 may be, across a window's end
        numbers.append(number)
    return np.unique(numbers)


def _roundest(low: float, high: float) -> float:
    """A multiple of the largest step, of 1, 2 or 5 times a power of ten, that has one here."""
    if low == high:
        return low
    top = math.floor(math.log10(max(abs(low), abs(high))))
    steps = ((digit, power) for power in count(top, -1) for digit in (5, 2, 1))
    for digit, power in steps:
        multiple = round((0.5 * low + 0.5 * high) / (digit * 10.0**power)) * digit
        if low <= (number := float(f"{multiple}e{power}")) <= high:
            return number
        if power < top - 17:
            break
    return low


def _roundest_date(column: NumberInput, low: float, high: float) -> float:
    """The start of a decade, or else of a year, a quarter, a day and so on."""
    last = column.axis.values(np.array([high]))
    starts = np.concatenate([last.astype(f"M8[{unit}]").astype(last.dtype) for unit in _CALENDAR])
    return next((float(start) for start in column.axis.numbers(starts) if start >= low), high)
