"""What the pictures of studies share."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, new_figure

Columns = Mapping[str, NDArray[Any]]

COLOURS = {
    "power": "#e69f00",
    "chebyshev": "#0072b2",
    "legendre": "#009e73",
    "bernstein": ACCENT,
    "automatic": INK,
}


def groups(table: Columns, name: str) -> Iterator[tuple[Any, Columns]]:
    """Each value of a column, in order of appearance, with its rows."""
    for value in dict.fromkeys(table[name].tolist()):
        yield value, {key: column[table[name] == value] for key, column in table.items()}


def positive(values: Any) -> Any:
    """With gaps for what a logarithmic axis cannot show."""
    return np.where(np.isfinite(values) & (values > 0), values, np.nan)


def log_scale(axes: Any, which: str) -> None:
    """Matplotlib fails on a logarithmic axis with nothing to show, so that one stays linear."""
    if 0 < getattr(axes.dataLim, f"{which}1") < math.inf:
        axes.set(**{f"{which}scale": "log"})


def panels(count: int, path: PathLike | None) -> tuple[Figure, list[Any]]:
    """Axes with shared limits, two to a row."""
    across = min(count, 2)
    down = math.ceil(count / across)
    figure = new_figure(path, (7.0, 1.0 + 2.1 * down))
    first = figure.add_subplot(down, across, 1)
    others = [
        figure.add_subplot(down, across, k, sharex=first, sharey=first) for k in range(2, count + 1)
    ]
    return figure, [first, *others]


def legend_above(figure: Figure, axes: Any) -> None:
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=5, frameon=False)
