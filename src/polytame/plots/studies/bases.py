"""Pictures that compare bases and strengths."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from polytame.arrays import Array
from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, new_figure
from polytame.plots.studies.common import (
    COLOURS,
    Columns,
    groups,
    legend_above,
    log_scale,
    panels,
    positive,
)


class Panel(NamedTuple):
    """One basis at one strength, on the grid."""

    basis: str
    alpha: float
    curves: Array
    mean: Array
    variance: Array

    @property
    def title(self) -> str:
        if self.basis == "automatic":
            return self.basis
        return f"{self.basis}, alpha {'chosen' if math.isnan(self.alpha) else f'{self.alpha:.3g}'}"


def draw_trade_off(table: Columns, path: PathLike | None) -> Figure:
    figure = new_figure(path, (7.0, 4.6))
    axes = figure.subplots()
    strengths = np.unique(table["alpha"][table["alpha"] >= 0])
    for basis, rows in groups(table, "basis"):
        order = np.argsort(rows["alpha"])
        alpha, colour = rows["alpha"][order], COLOURS[basis]
        bias2, variance = positive(rows["bias2"][order]), positive(rows["variance"][order])
        fixed = alpha >= 0
        sizes = 4 + 60 * (np.searchsorted(strengths, alpha[fixed]) / max(len(strengths), 1)) ** 2
        style = {"marker": "o" if fixed.any() else "*", "markevery": [], "label": basis}
        axes.plot(bias2[fixed], variance[fixed], color=colour, lw=0.8, **style)
        axes.scatter(bias2[fixed], variance[fixed], sizes, color=colour, alpha=0.6, lw=0)
        axes.plot(bias2[~fixed], variance[~fixed], "*", color=colour, ms=12)
    log_scale(axes, "x")
    log_scale(axes, "y")
    label(axes, "bias² (larger markers: larger alpha)", "variance")
    legend_above(figure, axes)
    return finish(figure, path)


def draw_fits(grid: Array, truth: Array, shown: list[Panel], path: PathLike | None) -> Figure:
    figure, every = panels(len(shown), path)
    for axes, panel in zip(every, shown, strict=True):
        fits = axes.plot(grid, panel.curves.T, color=COLOURS["chebyshev"], alpha=0.1, lw=0.8)
        fits[0].set(label=f"{len(fits)} fits", alpha=0.3)
        axes.plot(grid, panel.mean, color=ACCENT, lw=1.5, label="mean of all fits")
        axes.plot(grid, truth, "--", color="black", lw=1.1, label="truth")
        axes.set_title(panel.title, fontsize="medium")
        label(axes, "x")
    if margin := 0.3 * np.ptp(truth):  # a wild fit must not squeeze the truth into a line
        every[0].set_ylim(truth.min() - margin, truth.max() + margin)
    legend_above(figure, every[0])
    return finish(figure, path)


def draw_along_x(grid: Array, truth: Array, shown: list[Panel], path: PathLike | None) -> Figure:
    figure, every = panels(len(shown), path)
    for axes, panel in zip(every, shown, strict=True):
        axes.plot(grid, positive((panel.mean - truth) ** 2), color=ACCENT, lw=1, label="bias²")
        axes.plot(grid, positive(panel.variance), color=INK, lw=1.4, label="variance")
        axes.set_title(panel.title, fontsize="medium")
        label(axes, "x")
    log_scale(every[0], "y")
    # Bias passes through zero, and the axis need not follow it down.
    totals = np.array([(panel.mean - truth) ** 2 + panel.variance for panel in shown])
    if totals.min() > 0:
        every[0].set_ylim(totals.min() / 100, totals.max() * 3)
    legend_above(figure, every[0])
    return finish(figure, path)


def draw_validation(table: Columns, path: PathLike | None) -> Figure:
    figure = new_figure(path, (7.0, 4.2))
    axes = figure.subplots()
    for basis, rows in groups(table, "basis"):
        order = np.argsort(rows["alpha"])
        alpha, error, spread = (rows[name][order] for name in ("alpha", "error", "error_se"))
        colour, placed = COLOURS[basis], alpha > 0
        for value, level in zip(alpha[~placed], positive(error[~placed]), strict=True):
            name = basis if basis == "automatic" else f"{basis}, {'chosen' if value else 'plain'}"
            axes.axhline(level, color=colour, lw=1, ls="--" if value else ":", label=name)
        if placed.any():
            alpha, error, spread = alpha[placed], error[placed], spread[placed]
            axes.plot(alpha, positive(error), ".-", color=colour, ms=4, lw=1, label=basis)
            limits = positive(np.maximum(error - spread, error / 3)), positive(error + spread)
            axes.fill_between(alpha, *limits, color=colour, alpha=0.12, lw=0)
    if (table["alpha"] > 0).any():
        axes.set_xscale("log")
    log_scale(axes, "y")
    label(axes, "alpha", "cross-validated squared error")
    legend_above(figure, axes)
    return finish(figure, path)
