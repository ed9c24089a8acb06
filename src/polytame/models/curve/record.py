"""A curve as plain JSON values, and back."""

import math
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar, get_args

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict

from polytame.arrays import Array
from polytame.functions.function import Function
from polytame.functions.links import IDENTITY
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.functions.pieces.piecewise import Piecewise
from polytame.functions.shapes import Shape
from polytame.inputs.weight_rules import WEIGHT_RULES
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.noise import noise_from, noise_record
from polytame.io.model_file.packing import deflated, packed
from polytame.io.model_file.schema import (
    Count,
    NonNegative,
    Positive,
    Ratio,
    Record,
    one_of,
    parsed,
    plain,
    require,
    tagged,
)
from polytame.models.curve.checking import check_of
from polytame.models.curve.counts.predictor import predictor_of
from polytame.models.curve.diagnostics.examination import findings_of
from polytame.models.curve.diagnostics.findings import Findings
from polytame.models.curve.report.diagnostics import diagnostics_of
from polytame.models.curve.state import Curve, Diagnostics, NoiseCheck, Simplification, Statistics
from polytame.noise.learned import LearnedNoise
from polytame.noise.pinball import QuantileFacts
from polytame.polynomial.basis import BASES
from polytame.polynomial.checks import checked_domain, checked_number
from polytame.polynomial.claims import UNBOUNDED
from polytame.polynomial.polynomial import Polynomial
from polytame.priors.penalties import Penalty
from polytame.solve.constraints.stated import SHAPE_METHODS, Constraint, Through
from polytame.solve.counts.dispersion import CountFacts, Heterogeneity
from polytame.solve.counts.families import FAMILIES
from polytame.solve.model import DEGREE_LIMIT, LOSSES, METHODS, NOISES, Model
from polytame.solve.rational import RationalFit
from polytame.solve.solution import Candidate

Kind = TypeVar("Kind", bound=Curve)
Degree = Annotated[int, Meta(ge=0, le=DEGREE_LIMIT)]
CountFromZero = Annotated[int, Meta(ge=0, le=2**62)]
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
    quantile: Annotated[float, Meta(gt=0, lt=1)] | None = None
    weight_rule: Literal[WEIGHT_RULES] | None = None  # type: ignore[valid-type]
    breakpoints: tuple[float, ...] | None = ()
    uncertain_x: bool = False
    correlated: tuple[Literal["x", "y"], ...] = ()
    family: Literal[tuple(FAMILIES)] | None = None  # type: ignore[valid-type]


class _CandidateRecord(Struct):
    degree: Degree
    residual_sd: float
    p_value: float


class _QuantileRecord(Struct):
    share_below: NonNegative
    mean_loss: NonNegative
    peaks: CountFromZero


class StatisticsRecord(Struct):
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
    unresolved: bool = False
    estimated_share: Annotated[float, Meta(gt=0, le=1)] = 1.0
    quantile: _QuantileRecord | None = None
    controls: Annotated[int, Meta(ge=0)] = 0
    control_error: NonNegative = 0.0


class _DiagnosticsRecord(Struct):
    trusted_digits: Array | None
    common_weight: Positive | None
    leave_one_out_error: NonNegative | None
    leave_one_out_exact: bool
    findings: Findings | None = None


class _RationalRecord(Struct):
    terms: Powers
    moments: tuple[Ratio, ...]
    coefficients: tuple[Ratio, ...]
    noise_variance: tuple[Ratio, ...]  # one, or none
    r_squared: float | None


class _EstimateRecord(Struct):
    """What a curve and its refit each have."""

    function: Record
    spread: Array
    statistics: StatisticsRecord
    learned: Record | None


class _CheckRecord(Struct):
    rows: CountFromZero
    refit: _EstimateRecord | None
    spread: Array | None
    unplaced_outliers: CountFromZero
    lacks_fit: bool


class _SimplificationRecord(Struct):
    original: Record
    error: NonNegative


class _CountsRecord(Struct):
    pearson: NonNegative
    freedom: NonNegative
    is_separated: bool
    skewness: Array
    leap: tuple[float, float] | None = None


class _CurveRecord(_EstimateRecord):
    target: str
    options: _OptionsRecord
    diagnostics: _DiagnosticsRecord
    low_parts: Array | None
    rational: _RationalRecord | None
    check: _CheckRecord | None
    simplification: _SimplificationRecord | None = None
    counts: _CountsRecord | None = None


def record_of(curve: Curve) -> Record:
    model = curve.model
    return _estimate_record(curve) | {
        "target": curve.target,
        "options": plain(model)
        | {
            "penalty": model.penalty and tagged(model.penalty),
            "constraints": [_constraint_record(item) for item in model.constraints],
        },
        "diagnostics": plain(diagnostics_of(curve)._replace(findings=findings_of(curve))),
        "low_parts": plain(curve.low_parts),
        "rational": curve.rational and _rational_record(curve.rational),
        "check": _check_record(curve) if model.noise is None else None,
        **_simplification_record(curve),
        "counts": curve.counts and _counts_record(curve),
    }


def curve_from(kind: type[Kind], values: Record) -> Kind:
    record = parsed(values, _CurveRecord)
    (function, statistics, learned), size = _estimate_from(record), len(record.spread)
    require(record.low_parts is None or record.low_parts.shape == (size,), "low_parts")
    if isinstance(function.polynomial, Piecewise):
        require(record.diagnostics.trusted_digits is None, "trusted_digits")
        require(record.rational is None, "rational")
    else:
        digits = record.diagnostics.trusted_digits
        is_whole = digits is not None and digits.shape == (size,) and abs(digits).max() < 1e9
        require(is_whole, "trusted_digits")
    is_quantile = record.options.loss == "quantile"
    require(is_quantile == bool(record.options.quantile) == bool(statistics.quantile), "quantile")
    require(learned is None or record.options.noise == "learned" or is_quantile, "learned")
    require((record.check is None) != (record.options.noise is None), "check")
    has_noise = statistics.noise_sd is not None
    curve = kind(
        function,
        record.low_parts,
        record.spread,
        _model_from(record.options),
        statistics,
        record.target,
        None if record.rational is None else _rational_from(record.rational, size, has_noise),
        Diagnostics(**asdict(record.diagnostics)),
        learned,
        counts=None if record.counts is None else _counts_from(record.counts),
    )
    family = curve.model.count_family
    require(function.link == (family.link if family else IDENTITY), "link")
    require((family is None) == (curve.counts is None), "counts")
    require(family is None or (has_noise and curve.model.noise == "even"), "counts")
    if record.simplification is not None:
        return _with_original(curve, record.simplification)
    return curve if record.check is None else replace(curve, check=_check_from(record.check, curve))


def _estimate_record(curve: Curve) -> Record:
    return {
        "function": function_record(curve.function),
        "spread": _spread_record(curve, curve.spread),
        "statistics": plain(curve.statistics),
        "learned": curve.learned and noise_record(curve.learned),
    }


def _estimate_from(record: _EstimateRecord) -> tuple[Function, Statistics, LearnedNoise | None]:
    function = function_from(record.function)
    require(function.space.blocks is None, "function")
    require(not (function.space.factor.warps or function.space.factor.stretch), "function")
    require(record.spread.ndim == 2 and len(record.spread) == function.space.size, "spread")
    statistics = statistics_from(record.statistics)
    if record.learned is None:
        return function, statistics, None
    require(statistics.noise_sd is not None, "noise_sd")
    learned = noise_from(record.learned, statistics.rows_given, statistics.rows_used)
    return function, statistics, learned


def statistics_from(record: StatisticsRecord) -> Statistics:
    candidates = tuple(Candidate(**asdict(each)) for each in record.candidates)
    statistics = Statistics(**asdict(record))._replace(candidates=candidates)
    if (facts := record.quantile) is not None:
        statistics = statistics._replace(quantile=QuantileFacts(**asdict(facts)))
    return statistics


def _spread_record(curve: Curve, spread: Array) -> Record:
    is_sparse = curve.model.method == "automatic" or isinstance(curve.polynomial, Piecewise)
    return deflated(spread) if is_sparse else packed(spread)


def _check_record(curve: Curve) -> Record:
    check = check_of(curve)
    return check._asdict() | {
        "refit": check.refit and _estimate_record(check.refit),
        "spread": None if check.spread is None else _spread_record(curve, check.spread),
    }


def _check_from(record: _CheckRecord, curve: Curve) -> NoiseCheck:
    require(record.unplaced_outliers <= record.rows <= curve.statistics.rows_used, "rows")
    if record.refit is None:
        return NoiseCheck(record.rows, lacks_fit=record.lacks_fit)
    function, statistics, learned = _estimate_from(record.refit)
    refit = replace(
        curve,
        function=function,
        low_parts=None,
        spread=record.refit.spread,
        model=replace(curve.model, noise="learned"),
        statistics=statistics,
        rational=None,
        learned=learned,
    )
    require(
        refit.axis == curve.axis and refit.polynomial.domain == curve.polynomial.domain, "refit"
    )
    require(statistics.noise_sd is not None, "noise_sd")
    require(function.link == IDENTITY, "link")
    require(record.spread is not None and record.spread.shape == curve.spread.shape, "spread")
    return NoiseCheck(record.rows, refit, record.spread, record.unplaced_outliers, record.lacks_fit)


def _simplification_record(curve: Curve) -> Record:
    if curve.simplification is None:
        return {}
    original, error = curve.simplification
    return {"simplification": {"original": record_of(original), "error": error}}


def _with_original(curve: Kind, record: _SimplificationRecord) -> Kind:
    from polytame.models.curve.simplify.simplified import with_original  # which loads the solvers

    require("simplification" not in record.original and bool(curve.model.noise), "simplification")
    original = curve_from(Curve, record.original)
    own, whole = (PiecewiseBasis.of(each.polynomial.frame) for each in (curve, original))
    is_alike = curve.axis == original.axis and own.domain == whole.domain
    has_its_pieces = np.array_equal(own.breakpoints, whole.breakpoints)
    require(is_alike and (has_its_pieces or isinstance(curve.polynomial, Polynomial)), "original")
    return with_original(curve, Simplification(original, record.error))


def _counts_record(curve: Curve) -> Record:
    counts = predictor_of(curve).counts
    assert counts is not None
    pearson, freedom = counts.heterogeneity
    return {"pearson": pearson, "freedom": freedom, "is_separated": counts.is_separated} | {
        "skewness": plain(counts.skewness),
        "leap": counts.leap and list(counts.leap),
    }


def _counts_from(record: _CountsRecord) -> CountFacts:
    require(record.skewness.ndim == 1, "skewness")
    require(record.leap is None or record.leap[0] < record.leap[1], "leap")
    heterogeneity = Heterogeneity(record.pearson, record.freedom)
    return CountFacts(heterogeneity, record.is_separated, record.leap, record.skewness)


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
