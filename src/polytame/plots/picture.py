"""What a plot of a curve shows, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array


@dataclass(frozen=True)
class CurvePicture:
    """`grid` and `x` hold numbers or dates. With no rows, there is no panel of residuals."""

    names: tuple[str, str]
    log_x: bool
    grid: np.ndarray
    curve: Array
    bands: dict[str, tuple[Array, Array]]  # by their legend entries, the widest first
    x: np.ndarray
    y: Array
    residuals: Array
