"""An approximation and its error."""

from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.plots.figures import ACCENT, INK, Destination, finish, label, new_figure


def draw_approximation(
    x: Array,
    values: Array,
    errors: Array | None,
    worst_error: float,
    relative: bool,
    names: tuple[str, str],
    path: Destination,
) -> Figure:
    figure, kind = new_figure(path, (7.0, 5.0)), "relative error" if relative else "error"
    if errors is None:
        top = figure.subplots()
        label(top, *names)
    else:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[1, 1.5])
        bottom.plot(x, errors, color=INK, linewidth=1)
        for level in (-worst_error, worst_error):
            bottom.axhline(level, color=ACCENT, linewidth=1, linestyle="--")
        label(top, y=names[1])
        label(bottom, names[0], kind)
    top.plot(x, values, color=ACCENT)
    top.set_title(f"worst {kind} {worst_error:.4g}", loc="left")
    return finish(figure, path)
