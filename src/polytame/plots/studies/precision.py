"""Pictures of the digits that survive a regression."""

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, new_figure
from polytame.plots.studies.common import (
    COLOURS,
    Columns,
    groups,
    legend_above,
    log_scale,
    positive,
)

_LINES = {"orthogonal": "-", "one-pass": "--"}
_MARKERS = {"joint": "o", "nested": "x"}


def draw_digits(table: Columns, path: PathLike | None) -> Figure:
    """A column for each precision. Methods that choose their own widths stand at its right."""
    precisions, order = dict(groups(table, "digits")), table["power"].max()
    figure = new_figure(path, (max(6.5, 1.2 + 2.5 * len(precisions)), 5.2))
    grid = figure.subplots(2, len(precisions), sharex=True, squeeze=False, height_ratios=(3, 2))
    shades = ScalarMappable(BoundaryNorm(np.arange(order + 2) - 0.5, 230), colormaps["viridis"])
    for (above, below), (digits, rows) in zip(grid.T, precisions.items(), strict=True):
        for method, of_method in groups(rows, "method"):
            if method in _MARKERS:
                place = np.full(order + 1, 1.04 if method == "joint" else 1.1)
                style = {"marker": _MARKERS[method], "transform": above.get_yaxis_transform()}
                colours = shades.to_rgba(of_method["power"])
                above.scatter(
                    place, of_method["correct_digits"], 14, colours, clip_on=False, **style
                )
                below.plot([], [], _MARKERS[method], color=INK, ms=4, label=method)
                continue
            for power, part in groups(of_method, "power"):
                along = np.argsort(part["width"])
                widths, counts = part["width"][along], part["correct_digits"][along]
                line = f".{_LINES[method]}"
                above.semilogx(widths, counts, line, color=shades.to_rgba(power), lw=1, ms=2)
            colour = INK if method == "orthogonal" else ACCENT
            errors = positive(part["prediction_error"][along])
            below.plot(widths, errors, line, color=colour, ms=2, label=method)
        above.set_title("float64" if digits == 16 else f"{digits} digits", fontsize="medium")
        above.set_ylim(-0.03 * digits, 1.05 * digits)
        log_scale(below, "y")
        first = above is grid[0, 0]
        label(above, y="correct digits" if first else "")
        label(below, "interval width", "prediction error" if first else "")
    ticks = MaxNLocator(integer=True, min_n_ticks=1)
    figure.colorbar(shades, ax=grid[0], label="power", ticks=ticks).minorticks_off()
    legend_above(figure, grid[1, 0])
    return finish(figure, path)


def draw_conditioning(table: Columns, path: PathLike | None) -> Figure:
    figure = new_figure(path, (7.0, 3.8))
    axes = figure.subplots()
    for basis, rows in groups(table, "basis"):
        axes.plot(
            rows["degree"], positive(rows["condition"]), ".-", color=COLOURS[basis], label=basis
        )
    log_scale(axes, "y")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    label(axes, "degree", "condition number")
    legend_above(figure, axes)
    return finish(figure, path)
