"""The record of a `Function`, whatever model holds it."""

import math
import sys
from dataclasses import replace
from fractions import Fraction

import msgspec
import numpy as np
from msgspec.structs import asdict

from polytame.arrays import Array, Domain
from polytame.functions.axis import NUMBERS, UNIT_SECONDS, Axis
from polytame.functions.factor import Extrapolation, Factor
from polytame.functions.function import Function
from polytame.functions.inputs import (
    CategoryInput,
    Distribution,
    Input,
    Missing,
    NumberInput,
    OrderedInput,
)
from polytame.functions.links import Link
from polytame.functions.pieces.basis import CurveBasis
from polytame.functions.sections import has_sections
from polytame.functions.shapes import EVERYWHERE, Contrast, Shape
from polytame.functions.space import Block, Space
from polytame.functions.surface import MOST_INPUTS, is_surface
from polytame.functions.trend import MOST_BENDS, Ramp, TrendLines
from polytame.functions.warps import Asinh, Warp
from polytame.io.model_file.basis import basis_from
from polytame.io.model_file.schema import Ratio, Record, one_of, parsed, plain, require, tagged
from polytame.polynomial.basis import Basis
from polytame.polynomial.checks import checked_domain

Limits = tuple[float | None, float | None]  # JSON has no infinity, so null leaves a side open

_FARTHEST_INTEGER, _FARTHEST_SECOND = 1e300, 2**62


class _FactorRecord(msgspec.Struct):
    basis: Record
    extrapolate: Extrapolation
    warps: tuple[Warp, ...] = ()
    stretch: Asinh | None = None
    ordered: bool = False


class _NumberInputRecord(msgspec.Struct):
    name: str
    factors: dict[str, _FactorRecord]
    axis: Axis = NUMBERS
    shapes: tuple[Shape, ...] = ()
    missing: Missing = "raise"
    filler: float | None = None
    missing_share: float = 0.0
    distribution: Distribution | None = None


class _OrderRecord(msgspec.Struct):
    order: tuple[str, ...]
    positions: Record


class _FunctionRecord(msgspec.Struct):
    inputs: tuple[Record, ...]
    blocks: tuple[Block, ...] | None
    coefficients: Array
    link: Link
    bounds: Limits
    coefficient_bounds: Limits
    trends: tuple[TrendLines, ...] = ()
    ramps: tuple[Ramp, ...] = ()
    contrasts: tuple[Contrast, ...] = ()
    control: float | None = None


def function_record(function: Function) -> Record:
    return {
        "inputs": [_input_record(own) for own in function.space.inputs],
        "blocks": plain(function.space.blocks),
        "coefficients": plain(function.coefficients),
        "link": plain(function.link),
        "bounds": limits_record(function.bounds),
        "coefficient_bounds": limits_record(function.coefficient_bounds),
        "trends": plain(tuple(function.trends)),
        "ramps": plain(function.ramps),
        "contrasts": plain(function.contrasts),
    } | ({} if function.control is None else {"control": function.control})


def function_from(values: Record) -> Function:
    """A function that is safe to evaluate: kernels trust its sizes and indices."""
    record = parsed(values, _FunctionRecord)
    inputs = tuple(map(_input_from, record.inputs))
    require(0 < len(inputs) == len({own.name for own in inputs}), "inputs")
    if record.blocks is None:
        require([len(own.factors) for own in inputs] == [1], "inputs")
        require(len(record.coefficients) == 1, "coefficients")
    space = Space(inputs, record.blocks)
    check_blocks(space)
    _check_shapes(space)
    require(record.coefficients.shape[1:] == (space.size,), "coefficients")
    _check_trends(record.trends, space)
    for ramp in record.ramps:
        require(
            (ramp.column,) in space.terms and isinstance(inputs[ramp.column], NumberInput), "ramps"
        )
        require(ramp.slopes.shape == record.coefficients.shape[:1], "ramps")
    _check_contrasts(record.contrasts, space, len(record.coefficients))
    bounds, coefficient_bounds = map(limits_from, (record.bounds, record.coefficient_bounds))
    if record.control is not None:
        is_dosed = record.blocks is None and space.input.axis.least_dose is not None
        require(is_dosed and math.isfinite(record.control), "control")
    others = record.trends, record.ramps, record.contrasts, record.control
    return Function(space, record.coefficients, record.link, bounds, coefficient_bounds, *others)


def limits_record(limits: Domain) -> list[float | None]:
    return [end if math.isfinite(end) else None for end in limits]


def limits_from(limits: Limits) -> Domain:
    low, high = limits
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    require(low <= high, "bounds")
    return low, high


def _input_record(own: Input) -> Record:
    record = tagged(own)
    if isinstance(own, OrderedInput):
        record["positions"] = _input_record(own.positions)
    if "axis" in record:  # as text, since JSON tools and the checksum round long numbers
        record["axis"]["origin"] = str(record["axis"]["origin"])
    return record


def _input_from(values: Record) -> Input:
    if values.get("type") == OrderedInput.__name__:
        return _ordered_from(values)
    if values.get("type") != NumberInput.__name__:
        own: CategoryInput = one_of(values, [CategoryInput])
        require(own.shares.ndim == 1 and 0 <= own.shares.min() <= own.shares.max() <= 1, "shares")
        require(len(own.levels) == len(set(own.levels)) == own.shares.size, "levels")
        return own
    return _number_from(values)


def _ordered_from(values: Record) -> OrderedInput:
    own = _input_from(values | {"type": CategoryInput.__name__})
    assert isinstance(own, CategoryInput)
    record = parsed(values, _OrderRecord)
    positions = _number_from(record.positions)
    require(len(record.order) == len(set(record.order)), "order")
    require(
        positions.filler is not None and own.indicator_scale not in positions.factors, "factors"
    )
    return OrderedInput(own.name, own.levels, own.shares, record.order, positions)


def _number_from(values: Record) -> NumberInput:
    record = parsed(values, _NumberInputRecord)
    require(0 <= record.missing_share <= 1, "missing_share")
    require(record.distribution is None or record.distribution.rises, "distribution")
    require(NumberInput.indicator_scale not in record.factors, "factors")
    factors = {scale: _factor_from(factor) for scale, factor in record.factors.items()}
    shapes = tuple(
        shape if shape.on == EVERYWHERE else Shape(shape.kind, checked_domain(shape.on))
        for shape in record.shapes
    )
    checked: Record = {"factors": factors, "axis": _checked_axis(record.axis), "shapes": shapes}
    return NumberInput(**asdict(record) | checked)


def _checked_axis(axis: Axis) -> Axis:
    require(len(text := parsed(axis.origin, Ratio)) < 400, "origin")
    origin = Fraction(text)
    require(axis.least_dose is None or (axis.log and 0 < axis.least_dose < math.inf), "least_dose")
    require(0 < axis.control_gap < math.log(sys.float_info.max), "control_gap")
    if axis.kind == "numbers":
        require(axis.unit is None and not (axis.log and origin), "axis")
        require(origin.denominator == 1 and abs(origin) < _FARTHEST_INTEGER, "origin")
    else:
        require(axis.kind in ("dates", "durations"), "kind")
        require(axis.unit in UNIT_SECONDS and not axis.log, "axis")
        require(abs(origin) <= _FARTHEST_SECOND, "origin")
    return replace(axis, origin=origin if origin % 1 else int(origin))


def _factor_from(record: _FactorRecord) -> Factor:
    factor = replace(Factor(**asdict(record)), basis=basis_from(record.basis))
    require(all(warp.rises for warp in factor.warps), "warps")
    require(factor.stretch is None or factor.stretch.rises, "stretch")
    require(_is_standard(factor.basis) or not (factor.stretch or factor.ordered), "basis")
    return factor


def _is_standard(basis: CurveBasis) -> bool:
    return isinstance(basis, Basis) and basis.name == "chebyshev" and basis.domain == (-1.0, 1.0)


def _check_trends(trends: tuple[TrendLines, ...], space: Space) -> None:
    rules = [factor.extrapolate for own in space.inputs for factor in own.factors.values()]
    require(len(trends) == 2 * rules.count("trend"), "trends")
    require(not trends or space.blocks is None, "trends")
    for trend in trends:
        require(len(trend.slopes) - 1 == len(trend.bends) <= MOST_BENDS, "trends")
        require(np.isfinite([*trend.slopes, *trend.bends]).all(), "trends")
        require((np.diff([0.0, *trend.bends]) > 0).all(), "trends")


def _check_contrasts(contrasts: tuple[Contrast, ...], space: Space, outputs: int) -> None:
    """Of several outputs, each shape is that of some contrast."""
    shapes = {(index, shape.kind) for index, own in enumerate(space.inputs) for shape in own.shapes}
    held = {(contrast.input, contrast.kind) for contrast in contrasts if contrast.pairs}
    require(held == (shapes if outputs > 1 else set()) and len(held) == len(contrasts), "contrasts")
    pairs = [pair for contrast in contrasts for pair in contrast.pairs]
    require(all(0 <= min(pair) < max(pair) < outputs for pair in pairs), "contrasts")


def check_blocks(space: Space) -> None:
    if space.blocks is None:
        return
    require(all(block.orders.ndim == 2 for block in space.blocks), "orders")
    lowest, widest = (0, MOST_INPUTS) if is_surface(space) else (1, 2)
    for block in space.blocks:
        columns = block.columns
        require(0 < len(columns) <= widest and list(columns) == sorted(set(columns)), "factors")
        require(columns[0] >= 0 and columns[-1] < len(space.inputs), "factors")
        require(block.orders.shape[1:] == (len(columns),), "orders")
        for (index, scale), orders in zip(block.factors, block.orders.T, strict=True):
            own = space.inputs[index]
            if factor := own.factors.get(scale):
                require(
                    _is_standard(factor.basis) and (factor.has_tangents or not lowest), "factors"
                )
                require(not factor.stretch, "stretch")
            else:
                require(scale == own.indicator_scale, "factors")
            highest = factor.basis.degree if factor else own.shares.size
            require(np.all((orders >= lowest) & (orders <= highest)), "orders")
    in_terms = sum(place.stop - place.start for place in space.terms.values())
    require(in_terms == space.size - 1, "blocks")


def _check_shapes(space: Space) -> None:
    for index, own in enumerate(space.inputs if space.blocks is not None else ()):
        require(all(shape.on == EVERYWHERE for shape in own.shapes), "shapes")
        require(not own.shapes or is_surface(space) or has_sections(space, index), "blocks")
