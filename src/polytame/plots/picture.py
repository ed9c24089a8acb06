"""What a plot of a curve or of an effect shows, as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array


class DrawnRows(NamedTuple):
    x: np.ndarray
    y: Array
    residuals: Array


@dataclass(frozen=True)
class CurvePicture:
    """`grid` and the rows' x hold numbers or dates. No rows means no panel of residuals.

    `curve` is NaN where its line breaks, at a jump.
    """

    names: tuple[str, str]
    log_x: bool
    grid: np.ndarray
    curve: Array
    bands: dict[str, tuple[Array, Array]]  # by their legend entries, the widest first
    rows: DrawnRows  # all but the outliers
    outliers: DrawnRows
    is_standardised: bool  # each residual is divided by its SD
    is_reversed: bool = False  # the grid holds distances from a point above x
    least_dose: float | None = None  # on a log scale that has a control at 0
    formula: tuple[str, ...] = ()  # its lines, as a report prints them


class Side(NamedTuple):
    """One column of a term. `grid` holds rising numbers or dates, or the names of categories.

    `shares` are those of the rows nearest to each, if they are known.
    """

    name: str
    grid: np.ndarray
    has_missing: bool = False
    shares: Array | None = None

    @property
    def is_categorical(self) -> bool:
        return self.grid.dtype.kind == "O"


class EffectPicture(NamedTuple):
    """`values` and their bands' half-widths have an axis for classes, then one for each side.

    Along a side that `has_missing`, one more entry follows the grid: that of a missing value.
    `classes` is empty where the model has one output.
    """

    sides: tuple[Side, ...]
    classes: tuple[str, ...]
    values: Array
    margins: Array
    importance: float
