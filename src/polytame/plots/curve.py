"""A fitted curve and its bands over the data, with the residuals beneath."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.plots.doses import set_control_apart
from polytame.plots.figures import (
    ACCENT,
    INK,
    OUTLIER,
    Destination,
    finish,
    label,
    label_dates,
    new_figure,
)
from polytame.plots.formula import add_formula
from polytame.plots.picture import CurvePicture

_MOST_POINTS = 20_000  # past this, points hide each other, so their density is drawn
_CELLS_ACROSS = 400
_FARTHEST_SHOWN = 0.5  # beyond the view of the other rows, as a share of it
_DENSITY = LinearSegmentedColormap.from_list("density", ["#b4c0cc", INK])


def draw_curve(picture: CurvePicture, path: Destination) -> Figure:
    rows, outliers = picture.rows, picture.outliers
    has_rows = rows.x.size + outliers.x.size > 0
    figure = new_figure(path, (7.0, 5.0 if has_rows else 4.0))
    if has_rows:
        main, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    else:
        main = below = figure.subplots()
    if picture.least_dose is not None:
        set_control_apart([main, below], picture.least_dose, picture.grid[-1])
    elif picture.log_x:
        main.set_xscale("log")
    for index, (name, limits) in enumerate(picture.bands.items()):
        alpha = 0.3 if index == len(picture.bands) - 1 else 0.12
        main.fill_between(picture.grid, *limits, color=ACCENT, alpha=alpha, lw=0, label=name)
        if rows.x.size > _MOST_POINTS:  # a tint is lost on the dark cloud of rows
            main.plot(picture.grid, np.transpose(limits), color=ACCENT, linewidth=0.7, alpha=0.8)
    main.plot(picture.grid, picture.curve, color=ACCENT, linewidth=1.6, label="fit", zorder=3)
    if rows.x.size:
        _keep_the_data_in_view(main, rows.y)
        _draw_rows(main, picture, rows.y, _CELLS_ACROSS // 2)
        _draw_rows(below, picture, rows.residuals, _CELLS_ACROSS // 6)
    if has_rows:
        below.axhline(0, color=ACCENT, linewidth=1)
        if outliers.x.size:
            _mark_outliers(main, outliers.x, outliers.y)
            _mark_outliers(below, outliers.x, outliers.residuals)
        label(main, y=picture.names[1])
        label(below, picture.names[0], "residual / SD" if picture.is_standardised else "residual")
    else:
        label(main, *picture.names)
    if picture.bands or outliers.x.size:
        _add_legend(main)
    main.xaxis.set_inverted(picture.is_reversed)
    if picture.grid.dtype.kind == "M":
        label_dates(main)
    add_formula(figure, picture.formula)
    return finish(figure, path)


def _add_legend(axes: Any) -> None:
    handles = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    marks = [name for name in handles if name.startswith("outlier")]
    names = [name for name in reversed(handles) if name not in marks] + marks
    place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": 3 if len(names) > 4 else 4}
    spacing = {"columnspacing": 1.2, "handlelength": 1.4, "handletextpad": 0.5}
    axes.legend([handles[name] for name in names], names, frameon=False, **place, **spacing)


def _mark_outliers(axes: Any, x: np.ndarray, y: Array) -> None:
    """One that would squeeze the other rows flat is an arrowhead at the edge instead."""
    style = {"color": OUTLIER, "ms": 7 if x.size < 50 else 4, "zorder": 4, "clip_on": False}
    bottom, top = axes.get_ylim()
    reach = _FARTHEST_SHOWN * (top - bottom)
    is_above, is_below = y > top + reach, y < bottom - reach
    if (is_near := np.isfinite(y) & ~(is_above | is_below)).any():
        axes.plot(x[is_near], y[is_near], "o", mfc="none", mew=1.5, label="outlier", **style)
        margin = (top - bottom) / 20
        bottom, top = min(bottom, y[is_near].min() - margin), max(top, y[is_near].max() + margin)
    axes.set_ylim(bottom, top)
    for is_beyond, edge, marker in [(is_below, bottom, "v"), (is_above, top, "^")]:
        if is_beyond.any():
            heights = np.full(np.count_nonzero(is_beyond), edge)
            axes.plot(x[is_beyond], heights, marker, mew=0, label="outlier, off the scale", **style)


def _keep_the_data_in_view(axes: Any, y: Array) -> None:
    """A band or curve that soars in a gap must not squeeze the data into a line."""
    low, high = y.min(), y.max()
    bottom, top = axes.get_ylim()
    if 0 < 4 * (high - low) < top - bottom:
        axes.set_ylim(low - (high - low) / 2, high + (high - low) / 2)


def _draw_rows(axes: Any, picture: CurvePicture, y: Array, cells_up: int) -> None:
    x = picture.rows.x
    if not (is_finite := np.isfinite(y)).all():  # a rule gives no SD to a row at zero
        x, y = x[is_finite], y[is_finite]
    if x.size <= _MOST_POINTS:
        size = float(np.clip(40 / np.sqrt(max(x.size, 1)), 1, 5))
        axes.plot(x, y, "o", color=INK, ms=size, mew=0, alpha=0.75, rasterized=x.size > 2000)
        return
    scale = axes.xaxis.get_transform()
    x = scale.transform(date2num(x) if x.dtype.kind == "M" else x)  # type: ignore[no-untyped-call]
    (across, x_edges), (up, y_edges) = _cells(x, _CELLS_ACROSS), _cells(y, cells_up)
    counts = np.bincount(up * _CELLS_ACROSS + across, minlength=_CELLS_ACROSS * cells_up)
    shades = np.ma.masked_equal(counts.reshape(cells_up, _CELLS_ACROSS), 0)
    x_edges = scale.inverted().transform(x_edges)
    axes.use_sticky_edges = False
    axes.pcolormesh(
        x_edges, y_edges, shades, cmap=_DENSITY, norm=LogNorm(), rasterized=True, zorder=0
    )


def _cells(values: Array, count: int) -> tuple[np.ndarray, Array]:
    low, width = values.min(), float(np.ptp(values)) or 1e-9
    cells = np.minimum(((values - low) * (count / width)).astype(np.intp), count - 1)
    return cells, low + np.linspace(0, width, count + 1)
