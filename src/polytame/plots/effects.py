"""The terms of an additive model: curves and categories with bands, and heat maps of pairs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from polytame.arrays import Array
from polytame.io.atomic import PathLike
from polytame.plots.figures import ACCENT, INK, finish, label, label_dates, new_figure
from polytame.plots.picture import EffectPicture, Side
from polytame.plots.ticks import text_room, thin_ticks

_LONGEST_LABEL, _LONGEST_TERM, _LONGEST_NAME = 24, 32, 44
_LEAST_AXIS, _MARGIN, _COLOUR_BAR, _HEADING = 2.0, 0.7, 1.2, 0.3  # inches
_DENSITY_SHARE, _DENSITY_BARS = 0.15, 40  # of a panel, and along a curve
_DENSITY_FILL = 0.9  # of that share, so that the bars keep clear of a heat map
_DENSITY_STYLE: dict[str, Any] = {"color": INK, "alpha": 0.25, "linewidth": 0, "gid": "density"}


def draw_effects(
    pictures: Sequence[EffectPicture],
    importances: Sequence[tuple[str, float]],
    title: str,
    path: PathLike | None,
) -> Figure:
    """A panel for each picture, after one of the importances if there are any."""
    count = len(pictures) + bool(importances)
    across = 2 if count == 4 else min(count, 3)
    down = math.ceil(count / across)
    sizes = np.zeros((down * across, 2))
    bars = [_room(None, _labels([name for name, _ in importances], _LONGEST_TERM))]
    sizes[:count] = bars * bool(importances) + list(map(_room_for, pictures))
    grid = np.maximum(sizes, (6.4, 4.2) if count == 1 else (4.0, 3.2)).reshape(down, across, 2)
    widths, heights = grid[..., 0].max(axis=0), grid[..., 1].max(axis=1)
    legend = next((p for p in pictures if len(p.sides) == 1 and p.classes), None)
    figure = new_figure(path, (widths.sum(), heights.sum() + _HEADING))
    # Each panel is laid out alone, so that long labels in one do not squeeze its neighbours.
    cells = figure.subfigures(down, across, False, width_ratios=widths, height_ratios=heights).flat
    panels = [cell.subplots() for cell in cells[:count]]
    if importances:
        _draw_importances(panels.pop(0), importances)
    for axes, picture in zip(panels, pictures, strict=True):
        if len(picture.sides) == 2:
            _draw_map(axes, picture)
        elif picture.sides[0].is_categorical:
            _draw_levels(axes, picture)
        else:
            _draw_curves(axes, picture)
    heading = _short(title[0].upper() + title[1:], 70)
    if legend is not None:
        _add_legend(figure, legend)
    figure.suptitle(heading, parse_math=False)
    scales = [axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    # Every category keeps its name, for which its panel has room.
    thin_ticks(figure, [a for a in scales if not isinstance(a.get_major_locator(), FixedLocator)])
    return finish(figure, path)


def _room_for(picture: EffectPicture) -> tuple[float, float]:
    sides = sorted(picture.sides, key=_fitness_across, reverse=True)
    *across, down = (_labels(s.grid.tolist()) if s.is_categorical else [] for s in sides)
    return _room(across[0] if across else None, down)


def _room(across: list[str] | None, down: list[str]) -> tuple[float, float]:
    """The inches that a panel needs for the names along its axes. Only a map has any `across`."""
    (width, line), (height, _) = text_room(down), text_room(across or [])
    width += (
        max(len(across or []) * line, _LEAST_AXIS) + _MARGIN + _COLOUR_BAR * (across is not None)
    )
    return width, height + max(len(down) * line, _LEAST_AXIS) + _MARGIN


def _draw_importances(axes: Any, importances: Sequence[tuple[str, float]]) -> None:
    names, sizes = zip(*importances, strict=True)
    axes.barh(range(len(sizes)), sizes, color=INK)
    _name_ticks(axes.yaxis, names, _LONGEST_TERM)
    axes.invert_yaxis()
    label(axes, "importance")


def _draw_curves(axes: Any, picture: EffectPicture) -> None:
    side, size = picture.sides[0], picture.sides[0].grid.size
    lines = zip(picture.values, picture.margins, _colours(picture), strict=True)
    for values, margins, colour in lines:
        low, high = (values - margins)[:size], (values + margins)[:size]
        axes.fill_between(side.grid, low, high, color=colour, alpha=0.2, lw=0)
        axes.plot(side.grid, values[:size], color=colour, linewidth=1.6)
    axes.axhline(0, color=INK, linewidth=0.6)
    label(axes, _short(side.name, _LONGEST_NAME), "effect")
    _set_scale(axes, "x", side)
    if side.has_missing:
        _draw_missing(axes, picture)
    _draw_density(axes, "x", side)


def _histogram(axis: Any, side: Side, shares: Array) -> tuple[Array, Array]:
    """The ends of bars that look equally wide on this axis, and the share of the rows in each."""
    if side.is_categorical:
        return np.arange(side.grid.size) + np.c_[[-0.4, 0.4]], shares
    scale = axis.get_transform()
    if shares.size <= _DENSITY_BARS:
        places = scale.transform(axis.convert_units(side.grid))
        half = 0.4 * np.diff(places).min()
        ends = np.array([places - half, places + half])
    else:
        cells = scale.transform(axis.convert_units(_edges(side)))
        edges = np.linspace(cells[0], cells[-1], _DENSITY_BARS + 1)
        shares = np.diff(np.interp(edges, cells, np.r_[0.0, np.cumsum(shares)]))
        ends = np.array([edges[:-1], edges[1:]])
    return scale.inverted().transform(ends.ravel()).reshape(ends.shape), shares


def _draw_density(axes: Any, along: str, side: Side) -> None:
    """Bars that stand on one axis, in room that is made for them clear of the effects."""
    if side.shares is None:
        return
    ends, shares = _histogram(getattr(axes, f"{along}axis"), side, side.shares)
    other = "y" if along == "x" else "x"
    scale = getattr(axes, f"{other}axis").get_transform()
    low, high = scale.transform(np.array(getattr(axes, f"get_{other}lim")()))
    low -= (high - low) * _DENSITY_SHARE / (1 - _DENSITY_SHARE)
    axes.set(**{f"{other}lim": scale.inverted().transform(np.array([low, high]))})
    heights = _DENSITY_FILL * _DENSITY_SHARE * shares / shares.max()
    corners = np.stack([ends[[0, 0, 1, 1]].T, np.outer(heights, [0, 1, 1, 0])], axis=-1)
    bars = PolyCollection(list(corners if along == "x" else corners[..., ::-1]), **_DENSITY_STYLE)
    bars.set_transform(getattr(axes, f"get_{along}axis_transform")())
    axes.add_collection(bars, autolim=False)


def _draw_missing(axes: Any, picture: EffectPicture) -> None:
    """A strip beside the curve, on its scale."""
    strip = axes.inset_axes((1.02, 0, 0.16, 1), sharey=axes)
    for k, (shift, colour) in enumerate(zip(_shifts(picture), _colours(picture), strict=True)):
        value, margin = picture.values[k, -1], picture.margins[k, -1]
        strip.errorbar(shift, value, margin, fmt="o", color=colour, ms=4)
    strip.axhline(0, color=INK, linewidth=0.6)
    strip.set(xlim=(-0.5, 0.5), xticks=[0], xticklabels=["missing"])
    strip.xaxis.tick_top()  # clear of the curve's last number
    strip.tick_params(top=False)
    strip.tick_params(left=False, labelleft=False)
    label(strip)
    strip.spines["left"].set_visible(False)


def _draw_levels(axes: Any, picture: EffectPicture) -> None:
    side = picture.sides[0]
    for k, (shift, colour) in enumerate(zip(_shifts(picture), _colours(picture), strict=True)):
        places = np.arange(side.grid.size) + shift
        axes.errorbar(picture.values[k], places, None, picture.margins[k], "o", color=colour, ms=4)
    axes.axvline(0, color=INK, linewidth=0.6)
    _name_ticks(axes.yaxis, side.grid.tolist())
    axes.set_ylim(side.grid.size - 0.5, -0.5)
    label(axes, "effect", _short(side.name, _LONGEST_NAME))
    _draw_density(axes, "y", side)


def _draw_map(axes: Any, picture: EffectPicture) -> None:
    x, y = picture.sides
    values, margins = (
        a[0, : x.grid.size, : y.grid.size] for a in (picture.values, picture.margins)
    )
    if _fitness_across(x) < _fitness_across(y):
        x, y, values, margins = y, x, values.T, margins.T
    # Corners that no row reaches must not set the colours.
    top = float(np.abs(values).max())
    limit = min(top, 4 * picture.importance) or 1.0
    style = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit, "rasterized": True}
    mesh = axes.pcolormesh(_edges(x), _edges(y), values.T, **style)
    vague = np.ma.masked_where(margins <= limit, np.ones_like(values)).T
    axes.pcolormesh(_edges(x), _edges(y), vague, cmap="gray", vmin=-3, vmax=2, rasterized=True)
    bar = axes.figure.colorbar(mesh, ax=axes, extend="both" if top > limit else "neither")
    bar.set_label(_short(" on ".join(("effect", *picture.classes)), 36), parse_math=False)
    label(axes, _short(x.name, _LONGEST_NAME), _short(y.name, _LONGEST_NAME))
    axes.grid(False)
    _set_scale(axes, "x", x)
    _set_scale(axes, "y", y)
    _draw_density(axes, "x", x)
    _draw_density(axes, "y", y)


def _fitness_across(side: Side) -> int:
    """Dates read best across, and the names of categories down."""
    return -1 if side.is_categorical else int(side.grid.dtype.kind == "M")


def _edges(side: Side) -> np.ndarray:
    grid = side.grid
    if side.is_categorical:
        return np.arange(grid.size + 1) - 0.5
    return np.concatenate([grid[:1], grid[:-1] + np.diff(grid) / 2, grid[-1:]])


def _set_scale(axes: Any, which: str, side: Side) -> None:
    axis, grid = getattr(axes, f"{which}axis"), side.grid
    if side.is_categorical:
        _name_ticks(axis, grid.tolist())
        if which == "y":
            axes.invert_yaxis()
        elif max(map(len, grid)) > 1:
            axes.tick_params("x", labelrotation=90)
    elif grid.dtype.kind == "M":
        if which == "x":
            label_dates(axes)
    elif grid[0] >= 0 and grid[-1] > 8 * (middle := grid[grid.size // 2]):
        # A long tail would squeeze most of the rows into a sliver.
        width = 10.0 ** math.floor(math.log10(middle))
        getattr(axes, f"set_{which}scale")("symlog", linthresh=width, linscale=0.5)
        axes.set(**{f"{which}lim": (grid[0], grid[-1])})
        axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.set_minor_locator(NullLocator())
    else:
        axis.get_major_locator().set_params(nbins=4 if which == "x" else 5)


def _name_ticks(axis: Any, names: Sequence[str], longest: int = _LONGEST_LABEL) -> None:
    axis.set_ticks(range(len(names)), _labels(names, longest), parse_math=False, fontsize="small")


def _labels(names: Sequence[str], longest: int = _LONGEST_LABEL) -> list[str]:
    return [_short(name, longest) for name in names]


def _add_legend(figure: Figure, picture: EffectPicture) -> None:
    """Below the panels, which it takes no room from."""
    width, line = text_room(_labels(picture.classes), "medium")
    across = max(int(figure.get_figwidth() / (width + 4 * line)), 1)
    figure.set_figheight(
        figure.get_figheight() + 1.2 * line * math.ceil(len(picture.classes) / across)
    )
    handles = [Line2D([], [], color=colour) for colour in _colours(picture)]
    legend = figure.legend(
        handles, [""] * len(handles), loc="outside lower center", ncols=across, frameon=False
    )
    for text, name in zip(legend.get_texts(), picture.classes, strict=True):
        text.set(text=_short(name, _LONGEST_LABEL), parse_math=False)


def _colours(picture: EffectPicture) -> list[str]:
    return [f"C{k}" for k in range(len(picture.classes))] or [ACCENT]


def _shifts(picture: EffectPicture) -> Array:
    """Classes stand side by side, so that their bars do not hide each other."""
    return np.linspace(-0.45, 0.45, len(picture.values) + 2)[1:-1]


def _short(text: str, longest: int) -> str:
    text = text if text.isprintable() else repr(text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
