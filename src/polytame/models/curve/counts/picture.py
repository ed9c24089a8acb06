"""What a plot shows of counts: each over its size, with its Pearson residual."""

from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.models.curve.counts.intervals import count_sds
from polytame.models.curve.counts.predictor import family_of
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.rows.chunk import Chunk
from polytame.solve.counts.checks import means_and_sizes


def sizes_for_plot(curve: Curve, y: Any) -> tuple[Any, Array]:
    """The user's counts over their sizes, and those sizes."""
    family = family_of(curve)
    if (size := common_weight(curve)) is None:
        raise InputError(
            f"The fitted rows differ in {family.size_name}, so counts alone cannot be drawn. "
            "Leave out x and y."
        )
    return means_and_sizes(family, y, size, "drop")


def pearson_residuals(curve: Curve, rows: Chunk) -> Array:
    means = family_of(curve).link.mean(curve.polynomial(rows.x))
    return np.asarray((rows.y - means) / count_sds(curve, means, rows.weights))


def label_of(curve: Curve, name: str, derivative: int) -> str:
    family = family_of(curve)
    if derivative:
        return f"{family.predictor_name} of {name}"
    return name if common_weight(curve) == 1 else f"{name} / {family.size_name}"
