"""An additive model as plain JSON values, and back."""

from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import Struct

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.io.atomic import PathLike
from polytame.io.model_file.document import write_model
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.packing import packed
from polytame.io.model_file.schema import (
    Count,
    NonNegative,
    Positive,
    Record,
    parsed,
    plain,
    require,
)
from polytame.models.additive.column import is_column
from polytame.models.additive.effects import Effects, Term
from polytame.models.additive.intervals.spread import Spread
from polytame.models.additive.levels.covariance import LevelCovariance
from polytame.models.additive.levels.record import check_covariance, covariance_record
from polytame.models.additive.options import Exposure
from polytame.models.additive.output.deviance import Training
from polytame.noise.families import POWERS, Family, Pinball, family_of
from polytame.noise.pinball import Quantile

Kind = TypeVar("Kind", bound=Effects)

_CLASS_TYPES = ("str", "object", "bool", *(np.dtype(code).name for code in "bhiqBHIQefd"))


class _Classes(Struct):
    type: Literal[_CLASS_TYPES]  # type: ignore[valid-type]
    labels: list[str | bool | int | float]


class _AdditiveRecord(Struct):
    function: Record
    target: str
    family: Family
    classes: _Classes | None
    named: bool
    rows_used: Count
    weight: Positive
    dispersion: NonNegative
    terms: tuple[Term, ...]
    means: Array
    root: Array
    exposure: Exposure | None = None
    training: Training | None = None
    absorbed: tuple[LevelCovariance, ...] = ()
    spread: Spread | None = None


def save_model(model: Effects, path: PathLike, estimator: Any = None) -> None:
    """`estimator` holds the parameters of the scikit-learn estimator that made the model."""
    record = {
        "estimator": estimator,
        "function": function_record(model.function),
        "target": model.target,
        "family": plain(model.family),
        "classes": None if model.classes is None else _classes_record(model.classes),
        "named": model.named,
        "rows_used": model.rows_used,
        "weight": model.rows,
        "dispersion": model.dispersion,
        "terms": plain(model.terms),
        "means": plain(model.means),
        "root": packed(model.root),
        "exposure": plain(model.exposure),
        "training": plain(model.training),
        "absorbed": list(map(covariance_record, model.absorbed)),
        "spread": plain(model.spread),
    }
    write_model(path, "additive", record)


def model_from(kind: type[Kind], values: Record) -> Kind:
    record = parsed(values, _AdditiveRecord)
    function, family = function_from(record.function), _checked_family(record.family)
    space, shape = function.space, (family.outputs, function.space.size)
    require(space.blocks is not None and all(map(is_column, space.inputs)), "function")
    require(function.coefficients.shape == shape and function.link == family.link, "function")
    require([term.columns for term in record.terms] == list(space.terms), "terms")
    require(all(term.importance >= 0 for term in record.terms), "importance")
    require(record.means.shape == shape[1:], "means")
    if record.exposure is not None:
        require(family.has_log_link, "exposure")
        require(record.exposure.column in (None, *range(len(space.inputs))), "exposure")
    fifths = record.training.fifths if record.training else ()
    require(all(part.exposure > 0 and part.expected >= 0 for part in fifths), "fifths")
    check_covariance(function, record.root, record.absorbed)
    if record.spread is not None:
        record.spread.check(space.inputs)
    return kind(
        function,
        record.named,
        family,
        record.terms,
        record.means,
        record.root,
        record.dispersion,
        record.weight,
        record.rows_used,
        record.target,
        None if record.classes is None else _classes_from(record.classes, family),
        exposure=record.exposure,
        training=record.training,
        absorbed=record.absorbed,
        spread=record.spread,
    )


def _checked_family(family: Family) -> Family:
    name, power, classes = family.name, family.power, family.classes
    if family.quantile is not None:
        require(family.name == "quantile" and not (power or classes), "family")
        return Pinball(quantile=Quantile(family.quantile).q)
    require(name in (*POWERS, "tweedie", "binomial", "multinomial"), "family")
    require(1 <= power <= 2 if name == "tweedie" else power == POWERS.get(name, 0), "power")
    fewest = {"binomial": 2, "multinomial": 3}.get(name)
    require(classes >= fewest if fewest else classes == 0, "classes")
    return family_of(name, power, classes)


def _classes_record(classes: np.ndarray) -> Record:
    kind = "str" if classes.dtype.kind in "UT" else classes.dtype.name
    labels = [item.item() if isinstance(item, np.generic) else item for item in classes.tolist()]
    if kind not in _CLASS_TYPES or not all(isinstance(item, str | int | float) for item in labels):
        raise InputError(f"A model file cannot hold the class {classes[0]!r}. Use text or numbers.")
    return {"type": kind, "labels": labels}


def _classes_from(record: _Classes, family: Family) -> np.ndarray:
    require(len(record.labels) == len(set(record.labels)) == family.classes, "labels")
    try:
        with np.errstate(over="ignore"):
            classes = np.array(record.labels, record.type)
    except (ValueError, OverflowError):
        classes = np.array([])
    require(classes.tolist() == record.labels, "labels")
    return classes
