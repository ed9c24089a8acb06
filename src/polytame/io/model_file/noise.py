"""What a fit learned of its noise, as plain JSON values, and back."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from polytame.arrays import Array
from polytame.io.model_file.packing import packed
from polytame.io.model_file.schema import Count, Positive, Record, parsed, plain, require
from polytame.noise.learned import SCORES, LearnedNoise, SharedError, Size, TailKind


class _LearnedRecord(Struct):
    knots: Array
    sizes: Array
    freedom: Positive | None  # None is infinite
    tails: TailKind
    quantiles: Array | None
    correlation: Annotated[float, Meta(gt=-1, lt=1)]
    outlier_steps: tuple[Count, ...]  # each position less the one before, starting from −1
    log_odds: float | None  # None is −∞
    shared: tuple[Annotated[float, Meta(ge=0, le=1)], Positive] | None = None
    weight_power: Annotated[float, Meta(ge=0, le=1)] = 1.0
    tied_correlation: Annotated[float, Meta(ge=0, le=1)] = 0.0


def noise_record(noise: LearnedNoise) -> Record:
    record: Record = plain(
        {
            "knots": packed(noise.size.knots),
            "sizes": packed(noise.size.values),
            "freedom": None if math.isinf(noise.freedom) else noise.freedom,
            "tails": noise.tails,
            "quantiles": None if noise.quantiles is None else packed(noise.quantiles),
            "correlation": noise.correlation,
            "outlier_steps": np.diff(noise.outliers, prepend=-1),
            "log_odds": None if math.isinf(noise.log_odds) else noise.log_odds,
            "shared": noise.shared and tuple(noise.shared),
            "weight_power": noise.weight_power,
            "tied_correlation": noise.tied_correlation,
        }
    )
    return record


def noise_from(values: Record, rows_given: int, rows_used: int) -> LearnedNoise:
    record = parsed(values, _LearnedRecord)
    quantiles, steps = record.quantiles, record.outlier_steps
    if quantiles is not None:
        rises = quantiles.shape == SCORES.shape and (quantiles[1:] >= quantiles[:-1]).all()
        require(rises, "quantiles")
    require(sum(steps) <= rows_given and len(steps) < rows_used, "outlier_steps")
    return LearnedNoise(
        size_from(record.knots, record.sizes),
        math.inf if record.freedom is None else record.freedom,
        record.tails,
        quantiles,
        record.correlation,
        np.cumsum(steps, dtype=np.intp) - 1,
        -math.inf if record.log_odds is None else record.log_odds,
        record.shared and SharedError(*record.shared),
        record.weight_power,
        record.tied_correlation,
    )


def size_from(knots: Array, sizes: Array) -> Size:
    require(knots.ndim == 1 and (knots[1:] > knots[:-1]).all(), "knots")
    require(sizes.shape == knots.shape and sizes.min() > 0, "sizes")
    return Size(knots, sizes)
