"""A fitted curve over its data, with the residuals beneath."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, label_dates, new_figure
from polytame.plots.picture import CurvePicture


def draw_curve(picture: CurvePicture, path: PathLike | None) -> Figure:
    figure = new_figure(path, (7.0, 5.0))
    if picture.x.size:
        main, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
        _draw_points(main, picture.x, picture.y)
        _draw_points(below, picture.x, picture.residuals)
        below.axhline(0, color=ACCENT, linewidth=1)
        label(main, y=picture.names[1])
        label(below, picture.names[0], "residual")
    else:
        main = figure.subplots()
        label(main, *picture.names)
    main.plot(picture.grid, picture.curve, color=ACCENT, linewidth=1.8)
    if picture.grid.dtype.kind == "M":
        label_dates(main)
    return finish(figure, path)


def _draw_points(axes: Any, x: np.ndarray, y: np.ndarray) -> None:
    size = float(np.clip(40 / np.sqrt(x.size), 1, 5))
    axes.plot(x, y, "o", color=INK, markersize=size, markeredgewidth=0, alpha=0.7, rasterized=True)
