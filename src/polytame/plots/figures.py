"""Make and write figures."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from polytame.errors import InputError
from polytame.io.atomic import PathLike, write_atomically

INK, ACCENT = "#33475b", "#d1495b"
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def new_figure(path: PathLike | None, size: tuple[float, float]) -> Figure:
    """A figure bound for a file needs no window, so it stays out of pyplot's global state."""
    if path is not None:
        return Figure(size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def label(axes: Any, x: str = "", y: str = "") -> None:
    # Column names are text: a dollar sign in one must not start a formula.
    axes.set_xlabel(x, parse_math=False)
    axes.set_ylabel(y, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)


def finish(figure: Figure, path: PathLike | None) -> Figure:
    if path is not None:
        kind = Path(path).suffix[1:].lower() or "png"
        if kind not in FORMATS:
            raise InputError(f"Cannot write a picture as .{kind}. Use one of {', '.join(FORMATS)}.")
        data = io.BytesIO()
        figure.savefig(data, format=kind, dpi=150)
        write_atomically(path, data.getvalue())
    return figure
