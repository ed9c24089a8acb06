"""What a plot of an additive model shows."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from polytame.errors import InputError
from polytame.functions.inputs import CategoryInput, Input
from polytame.io.atomic import PathLike
from polytame.models.additive.column import grid_of, in_order, rank_scale
from polytame.models.additive.effects import Effects, Term
from polytame.models.additive.output.labels import MISSING, level_label
from polytame.plots.effects import draw_effects
from polytame.plots.picture import EffectPicture, Side
from polytame.polynomial.checks import checked_level

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OVERVIEW_PANELS, _OVERVIEW_BARS, _MOST_PANELS = 8, 15, 36
_MOST_CLASSES, _MOST_LEVELS = 10, 20
_CURVE_POINTS, _MAP_POINTS = 400, 90
_LARGEST = 1e300  # near the end of the floats, Matplotlib's margins and ticks overflow


def plot_of(
    model: Effects, keys: Sequence[Any], path: PathLike | None, level: float | None
) -> "Figure":
    level = None if level is None else checked_level(level)
    ranked = sorted(model.terms, key=lambda term: -term.importance)
    terms = [model.term(key) for key in keys] or ranked[:_OVERVIEW_PANELS]
    if not terms:
        raise InputError("No column varies, so the model has no effects to plot.")
    critical_value = 0.0 if level is None else -NormalDist().inv_cdf((1 - level) / 2)
    whole = [_picture(model, term, critical_value) for term in terms]
    pictures = [part for picture in whole for part in _panels(picture, every_class=bool(keys))]
    if len(pictures) > _MOST_PANELS:
        raise InputError(f"That takes {len(pictures)} panels. Plot up to {_MOST_PANELS} at a time.")
    bars = [] if keys else [(term.name, term.importance) for term in ranked[:_OVERVIEW_BARS]]
    return draw_effects(pictures, bars, f"effect on {_scale(model)}", path)


def _scale(model: Effects) -> str:
    if model.family.classes == 2:
        return f"the log-odds of {model.class_labels[1]}"
    if model.family.classes:
        return "each class's log-odds"
    if model.family.quantile:
        return f"the {model.family.quantile:g} quantile of {model.target}"
    return f"log {model.target}" if model.family.has_log_link else model.target


def _picture(model: Effects, term: Term, critical_value: float) -> EffectPicture:
    columns = [model.columns[index] for index in term.columns]
    points = _CURVE_POINTS if len(columns) == 1 else _MAP_POINTS
    sides, grids = zip(*(_side(column, points) for column in columns), strict=True)
    effect, outputs = model.effect(term, *grids), model.family.outputs
    shape = (*map(len, grids), outputs)
    shown = _shown_classes(model)
    values = np.moveaxis(effect.values.reshape(shape), -1, 0)[shown]
    errors = np.moveaxis(effect.standard_errors.reshape(shape), -1, 0)[shown]
    classes = tuple(str(model.class_labels[k]) for k in shown) if outputs > 1 else ()
    return EffectPicture(sides, classes, values, critical_value * errors, term.importance)


def _shown_classes(model: Effects) -> list[int]:
    """Those of the highest mean log-odds: more than a few cannot be told apart by colour."""
    return sorted(np.argsort(-model.intercept)[:_MOST_CLASSES].tolist())


def _side(column: Input, points: int) -> tuple[Side, np.ndarray]:
    """An axis of the plot, and the values at which the model is asked along it."""
    if isinstance(column, CategoryInput):
        levels = in_order(column, sorted(column.levels[:_MOST_LEVELS], key=_natural_order))
        note = f" ({len(levels)} commonest of {len(column.levels)})"
        name = column.name + note * (len(levels) < len(column.levels))
        labels = np.array(list(map(level_label, levels)), object)
        shares = column.shares[list(map(column.code_of, levels))]
        return Side(name, labels, shares=shares), np.array(levels, object)
    grid, knots = grid_of(column, points), rank_scale(column).knots
    if column.axis.origin:
        grid = np.unique(grid)  # each was rounded to a whole number or a tick
    elif not column.axis.is_time and not (knots % 1).any():
        grid = np.unique(grid.round())  # between whole numbers there are no rows to speak for
    if is_flag := knots.size <= 2:
        grid = column.axis.values(knots)
    missing = bool(column.missing_share)
    asked = np.append(grid, np.array(None, grid.dtype)) if missing else grid
    side = Side(column.name, grid, missing)
    if column.distribution is not None:
        side = side._replace(shares=column.distribution.shares_nearest(column.axis.numbers(grid)))
    if is_flag:
        labels = np.array([*map(column.axis.show, knots), *[MISSING] * missing], object)
        if side.shares is not None and missing:
            absent = column.missing_share
            side = side._replace(shares=np.append((1 - absent) * side.shares, absent))
        return side._replace(grid=labels, has_missing=False), asked
    if column.axis.origin:  # Matplotlib would round these
        counted = replace(column.axis, unit=column.axis.unit and "seconds")
        name = f"{column.name} ({counted.meaning})"
        return side._replace(name=name, grid=counted.numbers(grid)), asked
    if column.axis.kind == "durations":
        days = grid / np.timedelta64(1, "D")
        return side._replace(name=f"{column.name} (days)", grid=days), asked
    if np.abs(knots).max() > _LARGEST:
        return side._replace(name=f"{column.name} / {_LARGEST:g}", grid=grid / _LARGEST), asked
    return side, asked


def _natural_order(level: str | None) -> tuple[bool, int, str]:
    """Codes by their value, then words, then the missing level."""
    return level is None, len(level) if level and level.isdecimal() else 2**31, level or ""


def _panels(picture: EffectPicture, every_class: bool) -> list[EffectPicture]:
    """A heat map holds one class. The overview takes that on which the pair acts most."""
    if len(picture.sides) == 1 or not picture.classes:
        return [picture]
    strongest = np.abs(picture.values).mean(axis=(1, 2)).argmax()
    return [
        picture._replace(classes=(label,), values=picture.values[[k]], margins=picture.margins[[k]])
        for k, label in enumerate(picture.classes)
        if every_class or k == strongest
    ]
