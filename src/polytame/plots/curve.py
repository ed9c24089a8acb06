"""A fitted curve and its bands over the data, with the residuals beneath."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, label_dates, new_figure
from polytame.plots.picture import CurvePicture

_MOST_POINTS = 20_000  # past this, points hide each other, so their density is drawn
_CELLS_ACROSS = 400
_DENSITY = LinearSegmentedColormap.from_list("density", ["#b4c0cc", INK])


def draw_curve(picture: CurvePicture, path: PathLike | None) -> Figure:
    figure = new_figure(path, (7.0, 5.0 if picture.x.size else 4.0))
    if picture.x.size:
        main, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    else:
        main = below = figure.subplots()
    if picture.log_x:
        main.set_xscale("log")
    for index, (name, limits) in enumerate(picture.bands.items()):
        alpha = 0.3 if index == len(picture.bands) - 1 else 0.12
        main.fill_between(picture.grid, *limits, color=ACCENT, alpha=alpha, lw=0, label=name)
        if picture.x.size > _MOST_POINTS:  # a tint is lost on the dark cloud of rows
            main.plot(picture.grid, np.transpose(limits), color=ACCENT, linewidth=0.7, alpha=0.8)
    main.plot(picture.grid, picture.curve, color=ACCENT, linewidth=1.6, label="fit", zorder=3)
    if picture.x.size:
        _keep_the_data_in_view(main, picture)
        _draw_rows(main, picture, picture.y, _CELLS_ACROSS // 2)
        _draw_rows(below, picture, picture.residuals, _CELLS_ACROSS // 6)
        below.axhline(0, color=ACCENT, linewidth=1)
        label(main, y=picture.names[1])
        label(below, picture.names[0], "residual")
    else:
        label(main, *picture.names)
    if picture.bands:
        main.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, reverse=True)
    if picture.grid.dtype.kind == "M":
        label_dates(main)
    return finish(figure, path)


def _keep_the_data_in_view(axes: Any, picture: CurvePicture) -> None:
    """A band or curve that soars in a gap must not squeeze the data into a line."""
    low, high = picture.y.min(), picture.y.max()
    bottom, top = axes.get_ylim()
    if 0 < 4 * (high - low) < top - bottom:
        axes.set_ylim(low - (high - low) / 2, high + (high - low) / 2)


def _draw_rows(axes: Any, picture: CurvePicture, y: Array, cells_up: int) -> None:
    x = picture.x
    if x.size <= _MOST_POINTS:
        size = float(np.clip(40 / np.sqrt(x.size), 1, 5))
        axes.plot(x, y, "o", color=INK, ms=size, mew=0, alpha=0.75, rasterized=x.size > 2000)
        return
    x = date2num(x) if x.dtype.kind == "M" else np.log(x) if picture.log_x else x  # type: ignore[no-untyped-call]
    (across, x_edges), (up, y_edges) = _cells(x, _CELLS_ACROSS), _cells(y, cells_up)
    counts = np.bincount(up * _CELLS_ACROSS + across, minlength=_CELLS_ACROSS * cells_up)
    shades = np.ma.masked_equal(counts.reshape(cells_up, _CELLS_ACROSS), 0)
    x_edges = np.exp(x_edges) if picture.log_x else x_edges
    axes.use_sticky_edges = False
    axes.pcolormesh(
        x_edges, y_edges, shades, cmap=_DENSITY, norm=LogNorm(), rasterized=True, zorder=0
    )


def _cells(values: Array, count: int) -> tuple[np.ndarray, Array]:
    low, width = values.min(), float(np.ptp(values)) or 1e-9
    cells = np.minimum(((values - low) * (count / width)).astype(np.intp), count - 1)
    return cells, low + np.linspace(0, width, count + 1)
