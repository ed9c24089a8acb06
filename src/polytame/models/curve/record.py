"""A curve as plain JSON values, and back."""

import dataclasses
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeVar

from polytame.functions.axis import UNIT_SECONDS, Axis
from polytame.io.model_file import Fields
from polytame.models.curve.report.diagnostics import diagnostics_of
from polytame.models.curve.state import EXTRAPOLATIONS, Curve, Diagnostics, Statistics
from polytame.polynomial.basis import BASES, Basis
from polytame.polynomial.checks import checked_degree, checked_domain
from polytame.polynomial.claims import UNBOUNDED, checked_range
from polytame.polynomial.polynomial import Polynomial
from polytame.priors.penalties import Difference, Penalty, Ridge, Roughness
from polytame.rows.checks import LARGEST
from polytame.solve.constraints.stated import (
    SHAPE_METHODS,
    Bounds,
    CoefficientBounds,
    Constraint,
    Shape,
    Through,
)
from polytame.solve.model import DEGREE_LIMIT, LOSSES, METHODS, Model
from polytame.solve.rational import RationalFit
from polytame.solve.solution import Candidate

Kind = TypeVar("Kind", bound=Curve)


def record_of(curve: Curve) -> dict[str, Any]:
    statistics, diagnostics = curve.statistics, diagnostics_of(curve)
    return {
        "names": dict(zip("xy", curve.names, strict=True)),
        "axis": axis_record(curve.axis),
        "polynomial": polynomial_record(curve.polynomial),
        "extrapolate": curve.extrapolate,
        "missing": curve.missing,
        "options": _model_record(curve.model),
        "statistics": statistics._asdict()
        | {"candidates": [candidate._asdict() for candidate in statistics.candidates]},
        "low_parts": None if curve.low_parts is None else curve.low_parts.tolist(),
        "spread": curve.spread.tolist(),
        "rational": None if curve.rational is None else _rational_record(curve.rational),
        **diagnostics._asdict(),
        "trusted_digits": diagnostics.trusted_digits.tolist(),
    }


def curve_from(kind: type[Kind], record: Fields) -> Kind:
    polynomial, names = polynomial_from(record.part("polynomial")), record.part("names")
    size, model = polynomial.degree + 1, _model_from(record.part("options"))
    return kind(
        polynomial,
        record.array("low_parts", size) if record.has("low_parts") else None,
        record.array("spread", size, None),
        model,
        _statistics_from(record.part("statistics"), model),
        axis_from(record.part("axis")),
        (names.text("x"), names.text("y")),
        record.choice("extrapolate", EXTRAPOLATIONS),
        record.choice("missing", ("raise", "drop")),
        _rational_from(record.part("rational"), size, record.part("statistics").has("noise_sd"))
        if record.has("rational")
        else None,
        Diagnostics(
            record.array("trusted_digits", size),
            record.optional_number("common_weight", 5e-324),
            record.optional_number("leave_one_out_error", 0),
            record.flag("leave_one_out_exact"),
        ),
    )


def _rational_record(fit: RationalFit) -> dict[str, Any]:
    variance = [] if fit.noise_variance is None else [fit.noise_variance]
    parts = {"moments": fit.moments, "coefficients": fit.coefficients, "noise_variance": variance}
    texts = {name: list(map(str, values)) for name, values in parts.items()}
    return {"terms": list(fit.terms), "r_squared": fit.r_squared} | texts


def _rational_from(record: Fields, size: int, has_noise: bool) -> RationalFit:
    terms = tuple(map(int, record.array("terms", None)))
    moments, values, variance = map(record.fractions, ("moments", "coefficients", "noise_variance"))
    record.require(terms == tuple(sorted(set(terms) & set(range(size)))), "terms")
    record.require(len(moments) == 2 * terms[-1] + 1, "moments")
    record.require(len(values) == size, "coefficients")
    record.require(len(variance) <= 1 and all(value >= 0 for value in variance), "noise_variance")
    record.require(bool(variance) == has_noise, "noise_variance")
    r_squared = record.optional_number("r_squared")
    return RationalFit(terms, moments, values, variance[0] if variance else None, r_squared)


def polynomial_record(polynomial: Polynomial) -> dict[str, Any]:
    nodes = polynomial.frame.nodes
    return {
        "basis": polynomial.basis,
        "domain": list(polynomial.domain),
        "coefficients": polynomial.coefficients.tolist(),
    } | ({"nodes": list(nodes)} if nodes else {})


def polynomial_from(record: Fields) -> Polynomial:
    name, values = record.choice("basis", (*BASES, "newton")), record.array("coefficients", None)
    nodes = tuple(record.array("nodes", values.size).tolist()) if name == "newton" else ()
    record.require(len(set(nodes)) == len(nodes), "nodes")
    degree = checked_degree(values.size - 1, DEGREE_LIMIT)
    domain = checked_domain(record.array("domain", 2))
    return Polynomial.over(Basis(name, degree, domain, nodes), values)


def _model_record(model: Model) -> dict[str, Any]:
    record = dataclasses.asdict(model)
    if model.penalty is not None:
        record["penalty"]["kind"] = type(model.penalty).__name__.lower()
    record["constraints"] = [_constraint_record(item) for item in model.constraints]
    return record


def _model_from(record: Fields) -> Model:
    return Model(
        record.choice("method", METHODS),
        record.integer("degree", 0, DEGREE_LIMIT),
        record.choice("basis", BASES),
        _penalty_from(record.part("penalty")) if record.has("penalty") else None,
        tuple(map(int, record.array("terms", None))) if record.has("terms") else None,
        tuple(map(_constraint_from, record.parts("constraints"))),
        record.choice("shape_method", SHAPE_METHODS),
        record.choice("loss", LOSSES),
    )


def _constraint_record(item: Constraint) -> dict[str, Any]:
    finite = {name: value for name, value in vars(item).items() if value not in UNBOUNDED}
    return {"type": type(item).__name__} | finite


def _constraint_from(record: Fields) -> Constraint:
    kind = record.choice("type", ("Through", "Shape", "Bounds", "CoefficientBounds"))
    if kind == "Through":
        return Through(record.number("x"), record.number("y"), record.integer("derivative"))
    if kind == "Shape":
        return Shape(record.text("kind"), checked_domain(record.array("on", 2)))
    limits = checked_range([record.optional_number(end) for end in ("low", "high")], kind)
    return Bounds(*limits) if kind == "Bounds" else CoefficientBounds(*limits)


def _penalty_from(record: Fields) -> Penalty:
    kind = record.choice("kind", ("ridge", "difference", "roughness"))
    alpha = record.optional_number("alpha")
    if kind == "ridge":
        return Ridge(alpha, record.flag("shrink_constant"))
    return (Difference if kind == "difference" else Roughness)(record.integer("order"), alpha)


def _statistics_from(record: Fields, model: Model) -> Statistics:
    lacks_constant = model.terms is not None and 0 not in model.terms
    return Statistics(
        record.integer("rows_given", 1),
        record.integer("rows_used", 1),
        record.choice("weighting", ("equal", "weights", "sigma")),
        record.number("root_scale", 5e-324),
        record.number("effective_degrees", 0),
        record.number("residual_norm", 0),
        record.number("total_norm", 0),
        record.optional_number("noise_sd", 0),
        record.optional_number("alpha", 0),
        tuple(
            Candidate(row.integer("degree"), row.number("residual_sd"), row.number("p_value"))
            for row in record.parts("candidates")
        ),
        record.optional_number("worst_error", 0),
        record.flag("uncentred") if record.has("uncentred") else lacks_constant,
    )


def format_for(axes: Iterable[Axis]) -> int:
    """The oldest format that holds these axes. Format 1 would pass over an origin given as text."""
    return 2 if any(axis.has_exact_origin for axis in axes) else 1


def axis_record(axis: Axis) -> dict[str, Any]:
    record = {"kind": axis.kind, "unit": axis.unit, "origin": axis.origin, "log": axis.log}
    if axis.has_exact_origin:
        # As text, since JSON tools and the checksum round long numbers.
        record |= {"origin": None, "exact_origin": [str(axis.origin)]}
    return record | ({"nanoseconds": True} if axis.nanoseconds else {})


def axis_from(record: Fields) -> Axis:
    kind = record.choice("kind", ("numbers", "dates", "durations"))
    origin: int | Fraction
    if record.has("exact_origin"):
        ratios = record.fractions("exact_origin")
        record.require(len(ratios) == 1 and not record.flag("log"), "exact_origin")
        origin = Fraction(int(ratios[0].p), int(ratios[0].q))
        is_possible = origin.denominator == 1 if kind == "numbers" else abs(origin) < 2**62
        record.require(is_possible and abs(origin) < LARGEST, "exact_origin")
    else:
        origin = 0 if kind == "numbers" else record.integer("origin", -(2**62))
    if kind == "numbers":
        return Axis(origin=int(origin), log=record.flag("log"))
    fine = record.has("nanoseconds") and record.flag("nanoseconds")
    return Axis(kind, record.choice("unit", UNIT_SECONDS), origin, nanoseconds=fine)
