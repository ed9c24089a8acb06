"""The arrays that a surface's plot is drawn from."""

from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.inputs.tables import index_of
from polytame.io.reports.layout import shown_name
from polytame.models.surface.residuals import over_numbers, residuals_of
from polytame.models.surface.state import SurfaceState
from polytame.plots.surface import SurfacePicture
from polytame.rows.chunk import spread

_GRID = 121
_MOST_POINTS = 10_000


def picture_of(surface: SurfaceState, table: Any, y: Any, columns: Any) -> SurfacePicture:
    """Columns that are not shown are held at the middles of their domains."""
    names, inputs = surface.names[:-1], surface.inputs
    listed = columns if isinstance(columns, list | tuple) else ()
    shown = [index_of(column, names, "columns") for column in listed]
    if len(shown) != 2 or shown[0] == shown[1]:
        raise InputError(f"columns must be two different columns, not {columns!r:.60}.")
    middles = [low / 2 + high / 2 for low, high in surface.domain]
    grids = [np.linspace(*surface.domain[k], _GRID) for k in shown]
    places = dict(zip(shown, map(np.ravel, np.meshgrid(*grids)), strict=True))
    points = [places.get(k, np.full(_GRID**2, middle)) for k, middle in enumerate(middles)]
    heights = over_numbers(surface)(*points).reshape(_GRID, _GRID)
    held = [
        f"{shown_name(own.name)} = {own.axis.show(middles[k], 4)}"
        for k, own in enumerate(inputs)
        if k not in shown
    ]
    rows = np.empty((4, 0))
    if (found := residuals_of(surface, table, y)) is not None:
        rows = np.array([*(found.rows.columns[k] for k in shown), found.fitted, found.residuals])
        rows = rows[:, spread(_MOST_POINTS, rows.shape[1])]
    meanings = [inputs[k].axis.meaning for k in shown]
    across, up = (
        shown_name(names[k]) + (f" ({meaning})" if meaning else "")
        for k, meaning in zip(shown, meanings, strict=True)
    )
    labels = across, up, shown_name(surface.target)
    return SurfacePicture(labels, ", ".join(held), grids[0], grids[1], heights, *rows)
