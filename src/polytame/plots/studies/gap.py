"""Pictures of the gap between rising coefficients and rising curves."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from polytame.arrays import Array
from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, new_figure
from polytame.plots.studies.common import Columns, groups, legend_above

_FLOOR = 1e-9  # errors below this are rounding


def draw_gap(table: Columns, search_limit: int, path: PathLike | None) -> Figure:
    figure = new_figure(path, (8.0, 3.9))
    left, right = figure.subplots(1, 2)
    names = [
        "exact at d" if method == "exact" else f"coefficients at {times if times > 1 else ''}d"
        for method, times in zip(
            table["method"], table["fit_degree"] // table["degree"], strict=True
        )
    ]
    for name, rows in groups({**table, "name": np.array(names)}, "name"):
        errors = {d: np.maximum(part["error"], _FLOOR) for d, part in groups(rows, "degree")}
        low, middle, high = np.quantile(list(errors.values()), [0.25, 0.5, 0.75], axis=1)
        colour = INK if name.startswith("exact") else None
        (line,) = left.semilogy(list(errors), middle, "o-", ms=3, color=colour, label=name)
        left.fill_between(list(errors), low, high, color=line.get_color(), alpha=0.15, lw=0)
    label(left, "degree d", "RMS error / SD (median, quartiles)")

    exact = table["method"] == "exact"
    degrees, needed = table["degree"][exact], table["rising_degree"][exact]
    draws, found = table["draw"][exact], np.isfinite(needed)
    places = degrees + 0.5 * (draws - draws.mean()) / (draws.max() + 1)
    right.semilogy(places[found], np.maximum(needed[found], 1), "o", color=INK, ms=3, mew=0)
    if not found.all():
        beyond = np.full((~found).sum(), search_limit)
        right.plot(places[~found], beyond, "^", color=ACCENT, ms=4, label=f"over {search_limit:,}")
    right.plot(np.unique(degrees), 2 * np.unique(degrees), "_--", color=ACCENT, lw=1, label="2d")
    right.legend(frameon=False, loc="lower right")
    label(right, "degree d", "lowest degree whose coefficients rise")
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend_above(figure, left)
    return finish(figure, path)


def draw_gallery(x: Array, gallery: dict[str, dict[int, Array]], path: PathLike | None) -> Figure:
    """Each curve is scaled to [0, 1]; a non-negative one keeps its zero."""
    figure = new_figure(path, (8.0, 4.0))
    across = len(gallery["increasing"])
    grid = figure.subplots(len(gallery), across, sharex=True, sharey=True, squeeze=False)
    for row, (shape, by_degree) in zip(grid, gallery.items(), strict=True):
        for axes, (degree, curves) in zip(row, by_degree.items(), strict=True):
            curves = curves - curves[:, :1] if shape == "increasing" else curves
            axes.plot(x, curves.T / curves.max(axis=1), lw=1)
            axes.set_title(f"degree {degree}", fontsize="medium")
            label(axes, y=shape if axes is row[0] else "")
    return finish(figure, path)
