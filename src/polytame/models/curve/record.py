"""A curve as plain JSON values, and back."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar, get_args

from msgspec import Meta, Struct
from msgspec.structs import asdict

from polytame.arrays import Array
from polytame.functions.links import IDENTITY
from polytame.functions.shapes import Shape
from polytame.inputs.weight_rules import WEIGHT_RULES
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.noise import noise_from, noise_record
from polytame.io.model_file.schema import (
    Count,
    NonNegative,
    Positive,
    Ratio,
    Record,
    one_of,
    packed,
    parsed,
    plain,
    require,
    tagged,
)
from polytame.models.curve.report.diagnostics import diagnostics_of
from polytame.models.curve.state import Curve, Diagnostics, Statistics
from polytame.polynomial.basis import BASES
from polytame.polynomial.checks import checked_domain, checked_number
from polytame.polynomial.claims import UNBOUNDED
from polytame.priors.penalties import Penalty
from polytame.solve.constraints.stated import SHAPE_METHODS, Constraint, Through
from polytame.solve.model import DEGREE_LIMIT, LOSSES, METHODS, NOISES, Model
from polytame.solve.rational import RationalFit
from polytame.solve.solution import Candidate

Kind = TypeVar("Kind", bound=Curve)
Degree = Annotated[int, Meta(ge=0, le=DEGREE_LIMIT)]
Powers = Annotated[tuple[Degree, ...], Meta(min_length=1)]


class _OptionsRecord(Struct):
    method: Literal[METHODS]  # type: ignore[valid-type]
    degree: Degree
    basis: Literal[BASES]  # type: ignore[valid-type]
    penalty: Record | None
    terms: Powers | None
    constraints: tuple[Record, ...]
    shape_method: Literal[SHAPE_METHODS]  # type: ignore[valid-type]
    loss: Literal[LOSSES]  # type: ignore[valid-type]
    noise: Literal[NOISES] | None  # type: ignore[valid-type]
    weight_rule: Literal[WEIGHT_RULES] | None = None  # type: ignore[valid-type]


class _CandidateRecord(Struct):
    degree: Degree
    residual_sd: float
    p_value: float


class _StatisticsRecord(Struct):
    rows_given: Count
    rows_used: Count
    weighting: Literal["equal", "weights", "sigma"]
    root_scale: Positive
    effective_degrees: NonNegative
    residual_norm: NonNegative
    total_norm: NonNegative
    noise_sd: NonNegative | None
    alpha: NonNegative | None
    candidates: tuple[_CandidateRecord, ...]
    worst_error: NonNegative | None
    uncentred: bool


class _DiagnosticsRecord(Struct):
    trusted_digits: Array
    common_weight: Positive | None
    leave_one_out_error: NonNegative | None
    leave_one_out_exact: bool


class _RationalRecord(Struct):
    terms: Powers
    moments: tuple[Ratio, ...]
    coefficients: tuple[Ratio, ...]
    noise_variance: tuple[Ratio, ...]  # one, or none
    r_squared: float | None


class _CurveRecord(Struct):
    function: Record
    target: str
    options: _OptionsRecord
    statistics: _StatisticsRecord
    diagnostics: _DiagnosticsRecord
    low_parts: Array | None
    spread: Array
    rational: _RationalRecord | None
    learned: Record | None


def record_of(curve: Curve) -> Record:
    model = curve.model
    return {
        "function": function_record(curve.function),
        "target": curve.target,
        "options": plain(model)
        | {
            "penalty": model.penalty and tagged(model.penalty),
            "constraints": [_constraint_record(item) for item in model.constraints],
        },
        "statistics": plain(curve.statistics),
        "diagnostics": plain(diagnostics_of(curve)),
        "low_parts": plain(curve.low_parts),
        "spread": packed(curve.spread),
        "rational": curve.rational and _rational_record(curve.rational),
        "learned": curve.learned and noise_record(curve.learned),
    }


def curve_from(kind: type[Kind], values: Record) -> Kind:
    record = parsed(values, _CurveRecord)
    function, size = function_from(record.function), len(record.spread)
    require(function.space.blocks is None and function.link == IDENTITY, "function")
    require(not (function.space.factor.warps or function.space.factor.stretch), "function")
    require(record.spread.ndim == 2 and size == function.space.size, "spread")
    require(record.low_parts is None or record.low_parts.shape == (size,), "low_parts")
    require(record.diagnostics.trusted_digits.shape == (size,), "trusted_digits")
    require(abs(record.diagnostics.trusted_digits).max() < 1e9, "trusted_digits")
    candidates = tuple(Candidate(**asdict(each)) for each in record.statistics.candidates)
    statistics = Statistics(**asdict(record.statistics))._replace(candidates=candidates)
    has_noise, learned = statistics.noise_sd is not None, None
    if record.learned is not None:
        require(has_noise and record.options.noise == "learned", "learned")
        learned = noise_from(record.learned, statistics.rows_given, statistics.rows_used)
    return kind(
        function,
        record.low_parts,
        record.spread,
        _model_from(record.options),
        statistics,
        record.target,
        None if record.rational is None else _rational_from(record.rational, size, has_noise),
        Diagnostics(**asdict(record.diagnostics)),
        learned,
    )


def _model_from(options: _OptionsRecord) -> Model:
    return replace(
        Model(**asdict(options)),
        penalty=None if options.penalty is None else one_of(options.penalty, get_args(Penalty)),
        constraints=tuple(map(_constraint_from, options.constraints)),
    )


def _constraint_record(item: Constraint) -> Record:
    """An open side of bounds is left out."""
    return {name: value for name, value in tagged(item).items() if value not in UNBOUNDED}


def _constraint_from(values: Record) -> Any:
    item = one_of({"low": -math.inf, "high": math.inf} | values, get_args(Constraint))
    if isinstance(item, Through):
        return replace(item, x=checked_number(item.x, "x"))
    return replace(item, on=checked_domain(item.on)) if isinstance(item, Shape) else item


def _rational_record(fit: RationalFit) -> Record:
    variance = [] if fit.noise_variance is None else [fit.noise_variance]
    parts = {"moments": fit.moments, "coefficients": fit.coefficients, "noise_variance": variance}
    texts = {name: list(map(str, values)) for name, values in parts.items()}
    return {"terms": list(fit.terms), "r_squared": fit.r_squared} | texts


def _rational_from(record: _RationalRecord, size: int, has_noise: bool) -> RationalFit:
    import flint

    terms, texts = record.terms, (record.moments, record.coefficients, record.noise_variance)
    moments, values, variance = (tuple(map(flint.fmpq, each)) for each in texts)
    require(terms == tuple(sorted(set(terms) & set(range(size)))), "terms")
    require(len(moments) == 2 * terms[-1] + 1, "moments")
    require(len(values) == size, "coefficients")
    require(len(variance) == has_noise and all(value >= 0 for value in variance), "noise_variance")
    return RationalFit(terms, moments, values, variance[0] if variance else None, record.r_squared)
