"""An approximation in a model file."""

from msgspec import Struct
from msgspec.structs import asdict

from polytame.functions.function import Function
from polytame.functions.links import IDENTITY
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.schema import NonNegative, Positive, Record, parsed, plain, require
from polytame.models.approximation.state import Accuracy
from polytame.models.curve.state import Curve
from polytame.polynomial.polynomial import Polynomial


class _AccuracyRecord(Struct):
    worst_error: NonNegative
    worst_x: float
    relative: bool
    tolerance: Positive | None
    is_rounding: bool
    least_share: NonNegative


class _ApproximationRecord(Struct):
    function: Record
    name: str
    terms: tuple[int, ...] | None
    accuracy: _AccuracyRecord


def record_of(curve: Curve, accuracy: Accuracy) -> Record:
    return {
        "function": function_record(curve.function),
        "name": curve.target,
        "terms": plain(curve.model.terms),
        "accuracy": plain(accuracy),
    }


def parts_from(values: Record) -> tuple[Function, str, tuple[int, ...] | None, Accuracy]:
    record = parsed(values, _ApproximationRecord)
    function, terms = function_from(record.function), record.terms
    require(function.space.blocks is None and function.link == IDENTITY, "function")
    require(not (function.space.factor.warps or function.space.factor.stretch), "function")
    if terms is not None:
        require(bool(terms) and isinstance(function.polynomial, Polynomial), "terms")
        require(terms == tuple(sorted(set(terms) & set(range(function.space.size)))), "terms")
    return function, record.name, terms, Accuracy(**asdict(record.accuracy))
