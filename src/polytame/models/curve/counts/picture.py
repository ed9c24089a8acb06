"""What a plot shows of counts: each over its size, with its Pearson residual."""

import numpy as np

from polytame.arrays import Array
from polytame.models.curve.counts.intervals import count_sds
from polytame.models.curve.counts.predictor import family_of
from polytame.models.curve.report.diagnostics import common_weight
from polytame.models.curve.state import Curve
from polytame.rows.chunk import Chunk


def pearson_residuals(curve: Curve, rows: Chunk) -> Array:
    means = family_of(curve).link.mean(curve.function.bridged(rows.x))
    return np.asarray((rows.y - means) / count_sds(curve, means, rows.weights))


def label_of(curve: Curve, name: str, derivative: int) -> str:
    family = family_of(curve)
    if derivative:
        return f"{family.predictor_name} of {name}"
    return name if common_weight(curve) == 1 else f"{name} / {family.size_name}"
