"""Standardised residuals against normal quantiles and against leverage."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.plots.figures import ACCENT, INK, OUTLIER, Destination, finish, label, new_figure
from polytame.rows.chunk import spread
from polytame.special import normal_quantile

_MOST_POINTS, _TAIL_POINTS = 2_000, 200
_LABEL_SIZE = np.array([0.2, 0.07])  # as shares of the width and height


def draw_residuals(
    standardised: Array, leverages: Array | None, marks: Mapping[int, str], path: Destination
) -> Figure:
    """`marks` hold the labels of some rows, by their positions. Of many rows, only some show."""
    figure = new_figure(path, (7.0, 2.6))
    left, right = figure.subplots(1, 2, sharey=True)
    order, count = np.argsort(standardised), standardised.size
    tail = np.arange(min(_TAIL_POINTS, count))
    ranks = np.unique(np.concatenate([tail, spread(_MOST_POINTS, count), count - 1 - tail]))
    scores = normal_quantile((ranks + 0.625) / (count + 0.25))  # Blom's plotting positions
    size = float(np.clip(40 / np.sqrt(ranks.size), 2, 5))
    style = {"color": INK, "ms": size, "mew": 0, "alpha": 0.75, "rasterized": ranks.size > 500}
    left.plot(scores[[0, -1]], scores[[0, -1]], color=ACCENT, linewidth=1)
    left.plot(scores, standardised[order[ranks]], "o", **style)
    across = np.arange(1.0, count + 1) if leverages is None else leverages
    shown = np.union1d(order[ranks], [*marks, across.argmax()])
    right.axhline(0, color=ACCENT, linewidth=1)
    right.plot(across[shown], standardised[shown], "o", **style)
    labelled: list[Array] = []
    room = _LABEL_SIZE * [across.max(), np.ptp(standardised)]
    for row, text in marks.items():
        point = np.array([across[row], standardised[row]])
        right.plot(*point, "o", color=OUTLIER, mfc="none", mew=1.5, ms=8, clip_on=False)
        if not any((np.abs(point - other) < room).all() for other in labelled):
            labelled.append(point)
            right.annotate(text, point, (7, 0), textcoords="offset points", va="center", size=8)
    right.set_xlim(left=0)
    right.locator_params(axis="x", nbins=5)
    label(left, "normal quantile", "standardised residual")
    label(right, "order in the table" if leverages is None else "leverage")
    return finish(figure, path)
