"""How often the positive class turns up, against the scores and against their calibration."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, new_figure

_Z = 1.959964  # for 95% intervals


def draw_reliability(
    scores: Array,
    positive: np.ndarray,
    counts: Array,
    calibrated: Callable[[Array], Array],
    probabilities: bool,
    path: PathLike | None,
) -> Figure:
    order = np.argsort(scores)
    order = order[counts[order] > 0]
    scores, positive, counts = scores[order], positive[order], counts[order]
    starts = _group_starts(scores, counts)
    sizes = np.add.reduceat(counts, starts)
    centres, promised, observed = (
        np.add.reduceat(counts * values, starts) / sizes
        for values in (scores, calibrated(scores), positive)
    )
    figure = new_figure(path, (9.0, 4.4))
    before, after = figure.subplots(1, 2, sharey=True)
    grid = np.union1d(np.linspace(scores[0], scores[-1], 400), scores[:: 1 + scores.size // 400])
    before.plot(grid, calibrated(grid), color=ACCENT, linewidth=1.6, label="calibration")
    top = max(promised.max(), observed.max())
    for axes, x in ((before, centres), (after, promised)):
        _draw_groups(axes, x, observed, sizes)
    if probabilities:
        before.axline((0, 0), slope=1, color="grey", linewidth=0.8, linestyle="--")
    after.plot([0, top], [0, top], color="grey", linewidth=0.8, linestyle="--", label="perfect")
    label(before, "score", "share of positives")
    label(after, "calibrated probability")
    for axes in (before, after):
        axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    return finish(figure, path)


def _group_starts(scores: Array, counts: Array) -> np.ndarray:
    """Split sorted rows into groups of about equal weight, with tied scores kept together."""
    totals = np.cumsum(counts)
    groups = int(np.clip(totals[-1] ** (1 / 3), 2, 20))
    edges = scores[np.searchsorted(totals, totals[-1] * np.arange(groups) / groups)]
    heavy = edges[1:][edges[1:] == edges[:-1]]  # a score that fills a group has it to itself
    starts = np.union1d(np.searchsorted(scores, edges), np.searchsorted(scores, heavy, "right"))
    return starts[starts < scores.size]


def _draw_groups(axes: Any, x: Array, shares: Array, sizes: Array) -> None:
    """Each group's share, with Wilson's interval."""
    middle = (sizes * shares + _Z**2 / 2) / (sizes + _Z**2)
    half = _Z * np.sqrt(sizes * np.abs(shares * (1 - shares)) + _Z**2 / 4) / (sizes + _Z**2)
    axes.vlines(x, middle - half, middle + half, color=INK, linewidth=1, alpha=0.6)
    axes.plot(x, shares, "o", color=INK, ms=4, label="observed, with 95% interval")
