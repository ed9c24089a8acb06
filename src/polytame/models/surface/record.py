"""A surface as plain JSON values, and back."""

import math
from typing import Annotated, Literal, TypeVar, get_args

import numpy as np
from msgspec import Meta, Struct

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.inputs import NumberInput
from polytame.functions.surface import MOST_INPUTS, SCALE, orders_in, surface_space
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.noise import noise_from, noise_record, size_from
from polytame.io.model_file.packing import packed
from polytame.io.model_file.schema import (
    NonNegative,
    Record,
    one_of,
    parsed,
    plain,
    require,
    tagged,
)
from polytame.models.curve.record import Degree, StatisticsRecord, statistics_from
from polytame.models.surface.residuals import leave_one_out_error
from polytame.models.surface.state import SurfaceState
from polytame.noise.learned import LearnedNoise
from polytame.polynomial.checks import checked_domain
from polytame.priors.penalties import Penalty
from polytame.solve.surface.learning.noise import SurfaceNoise, SurfaceSize
from polytame.solve.surface.model import SurfaceModel

Kind = TypeVar("Kind", bound=SurfaceState)


class _SurfaceRecord(Struct):
    function: Record
    low_parts: Array | None
    spread: Array
    degree: tuple[Degree, ...] | Literal["select"] | None
    penalty: Record | None
    noise: Literal["learned", "even"]
    statistics: StatisticsRecord
    target: str
    domain: Annotated[tuple[tuple[float, float], ...], Meta(min_length=2, max_length=MOST_INPUTS)]
    labels: tuple[str, ...] | None
    weight_range: tuple[NonNegative, NonNegative]
    learned: Record | None  # as a curve's, with the size along y
    column_sizes: tuple[tuple[Array, Array], ...]  # the knots and sizes along each column
    leave_one_out_error: NonNegative | None


def record_of(surface: SurfaceState) -> Record:
    model = surface.model
    return {
        "function": function_record(surface.function),
        "low_parts": plain(surface.low_parts),
        "spread": packed(surface.spread),
        "degree": plain(model.degree),
        "penalty": model.penalty and tagged(model.penalty),
        "noise": model.noise,
        "statistics": plain(surface.statistics),
        "target": surface.target,
        "domain": plain(surface.domain),
        "labels": plain(surface.labels),
        "weight_range": plain(surface.weight_range),
        **_noise_record(surface.learned),
        "leave_one_out_error": leave_one_out_error(surface),
    }


def surface_from(kind: type[Kind], values: Record) -> Kind:
    record = parsed(values, _SurfaceRecord)
    function, domain = function_from(record.function), tuple(map(checked_domain, record.domain))
    _check_function(function, domain)
    size, inputs = function.space.size, function.space.inputs
    require(record.low_parts is None or record.low_parts.shape == (size,), "low_parts")
    require(record.spread.ndim == 2 and len(record.spread) == size, "spread")
    require(record.labels is None or len(record.labels) == len(inputs), "labels")
    require(record.weight_range[0] <= record.weight_range[1] > 0, "weight_range")
    penalty = None if record.penalty is None else one_of(record.penalty, get_args(Penalty))
    return kind(
        function,
        record.low_parts,
        record.spread,
        SurfaceModel(record.degree, penalty, tuple(own.shapes for own in inputs), record.noise),
        statistics_from(record.statistics),
        record.target,
        domain,
        record.labels,
        record.weight_range,
        None,
        _noise_from(record),
        record.leave_one_out_error,
    )


def _noise_record(noise: SurfaceNoise | None) -> Record:
    if noise is None:
        return {"learned": None, "column_sizes": []}
    *columns, last = noise.size.factors
    facts = last, noise.freedom, noise.tails, noise.quantiles, 0.0, noise.outliers, -math.inf
    sizes = [[packed(size.knots), packed(size.values)] for size in columns]
    return {"learned": noise_record(LearnedNoise(*facts)), "column_sizes": sizes}


def _noise_from(record: _SurfaceRecord) -> SurfaceNoise | None:
    if record.learned is None:
        return None
    require(len(record.column_sizes) == len(record.domain), "column_sizes")
    own = noise_from(record.learned, record.statistics.rows_given, record.statistics.rows_used)
    size = SurfaceSize((*(size_from(*pair) for pair in record.column_sizes), own.size))
    return SurfaceNoise(size, own.freedom, own.tails, own.quantiles, own.outliers)


def _check_function(function: Function, domain: tuple[tuple[float, float], ...]) -> None:
    """It must be just what `surface_space` makes of its terms, which include all lower ones."""
    space = function.space
    inputs = [own for own in space.inputs if isinstance(own, NumberInput) and SCALE in own.factors]
    require(len(inputs) == len(space.inputs) == len(domain), "inputs")
    widths = [len(block.factors) for block in space.blocks or ()]
    require(widths in ([], [len(inputs)]), "blocks")
    orders = orders_in(space)
    terms = set(map(tuple, orders.tolist()))
    lower = np.maximum(orders[:, None] - np.eye(len(inputs), dtype=int), 0).reshape(-1, len(inputs))
    require(len(terms) == len(orders) and terms >= set(map(tuple, lower.tolist())), "orders")
    names, axes = [own.name for own in inputs], [own.axis for own in inputs]
    options = inputs[0].factors[SCALE].extrapolate, inputs[0].missing
    expected = surface_space(orders, domain, names, axes, *options, [own.shapes for own in inputs])
    rebuilt = Function(expected, function.coefficients[:1])
    require(function_record(rebuilt) == function_record(function), "function")
    require(not any(axis.log for axis in axes), "axis")
