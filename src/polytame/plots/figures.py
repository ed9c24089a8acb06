"""Make and write figures."""

import io
from pathlib import Path
from typing import Any
from warnings import catch_warnings, filterwarnings

from matplotlib import rc_context
from matplotlib.dates import DAILY, AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from polytame.errors import InputError
from polytame.io.atomic import PathLike, checked_path, write_atomically

INK, ACCENT, OUTLIER = "#33475b", "#d1495b", "#e08e0b"
FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")

Destination = PathLike | io.StringIO | None  # a file, a buffer for SVG, or a window


def new_figure(path: Destination, size: tuple[float, float]) -> Figure:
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


def label_dates(axes: Any) -> None:
    """Short labels, and few: the default ones run into each other at the end of a month."""
    locator = AutoDateLocator(minticks=3, maxticks={DAILY: 6})  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def finish(figure: Figure, path: Destination) -> Figure:
    if isinstance(path, io.StringIO):
        # The browser sets the text, with its own fonts for any script. The salt fixes the ids.
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "polytame"}), catch_warnings():
            filterwarnings("ignore", "Glyph .* missing from")
            figure.savefig(path, format="svg", dpi=150, metadata={"Date": None})
    elif path is not None:
        kind = Path(checked_path(path)).suffix[1:].lower() or "png"
        if kind not in FORMATS:
            raise InputError(f"Cannot write a picture as .{kind}. Use one of {', '.join(FORMATS)}.")
        data = io.BytesIO()
        figure.savefig(data, format=kind, dpi=150)
        write_atomically(path, data.getvalue())
    return figure
