"""A surface's contours, with the residuals over the same plane and against the fit."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.plots.figures import ACCENT, INK, Destination, finish, label, new_figure

_LEVELS = 12


class SurfacePicture(NamedTuple):
    """`heights` have a row for each of `grid_up`. There may be no rows."""

    names: tuple[str, str, str]  # across, up and y
    held: str  # the values of the other columns
    grid_across: Array
    grid_up: Array
    heights: Array
    across: Array
    up: Array
    fitted: Array
    residuals: Array


def draw_surface(picture: SurfacePicture, path: Destination) -> Figure:
    has_rows, (across, up, target) = picture.residuals.size > 0, picture.names
    figure = new_figure(path, (11.0, 6.0) if has_rows else (7.0, 5.5))
    mosaic = [["contours", "map"], ["contours", "fitted"]] if has_rows else [["contours"]]
    panels = figure.subplot_mosaic(mosaic, width_ratios=(3, 2)[: len(mosaic[0])])  # type: ignore[arg-type]
    main, grid = panels["contours"], (picture.grid_across, picture.grid_up, picture.heights)
    filled = main.contourf(*grid, levels=_LEVELS, cmap="viridis")
    if np.ptp(picture.heights):
        main.contour(*grid, levels=filled.levels, colors="white", linewidths=0.5, linestyles="-")
    figure.colorbar(filled, ax=main).set_label(target, parse_math=False)
    label(main, across, up)
    main.set_title(picture.held and f"at {picture.held}", parse_math=False, size=10, wrap=True)
    if has_rows:
        size = float(np.clip(4000 / picture.residuals.size, 3, 40))
        reach = float(np.abs(picture.residuals).max()) or 1.0
        main.scatter(picture.across, picture.up, size / 4, "black", lw=0, alpha=0.5)
        dots = panels["map"].scatter(
            picture.across, picture.up, size, picture.residuals,
            cmap="RdBu_r", vmin=-reach, vmax=reach, edgecolors=INK, linewidths=size / 150,
        )  # fmt: skip
        figure.colorbar(dots, ax=panels["map"], label="residual")
        label(panels["map"], across, up)
        panels["fitted"].scatter(picture.fitted, picture.residuals, size / 2, INK, lw=0)
        panels["fitted"].axhline(0, color=ACCENT, linewidth=1)
        label(panels["fitted"], f"fitted {target}", "residual")
    return finish(figure, path)
