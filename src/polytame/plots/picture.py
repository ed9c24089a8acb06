"""What a plot of a curve shows."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array


@dataclass(frozen=True)
class CurvePicture:
    names: tuple[str, str]
    grid: np.ndarray
    curve: Array
    x: np.ndarray
    y: Array
    residuals: Array
