"""The parameters of an additive estimator as JSON values, and the estimator from its file."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.io.model_file.schema import require
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.options import checked_family, checked_options, checked_quantile
from polytame.models.additive.softmax.contrasts import ClassLabels
from polytame.noise.pinball import Quantile
from polytame.rows.table import coded_columns


def parameters_record(parameters: dict[str, Any], model: AdditiveModel) -> dict[str, Any]:
    _check(parameters, model)  # `set_params` may have spoilt them since the fit
    return {name: _encoded(value) for name, value in parameters.items()}


def estimator_from(kind: type[Any], record: Any, model: AdditiveModel) -> Any:
    require(isinstance(record, dict), "estimator")
    defaults = kind().get_params()  # for the parameters that are newer than the file
    require(set(record) <= set(defaults), "estimator")
    parameters = defaults | {name: _decoded(value, name) for name, value in record.items()}
    require(model.classes is not None or not model.family.classes, "classes")
    _check(parameters, model)
    estimator = kind(**parameters)
    estimator.model_, estimator.n_features_in_ = model, len(model.columns)
    if model.named:
        estimator.feature_names_in_ = np.array([column.name for column in model.columns], object)
    if model.classes is not None:
        estimator.classes_ = model.classes
    return estimator


def _check(given: dict[str, Any], model: AdditiveModel) -> None:
    names = tuple(column.name for column in model.columns)
    if "family" in given:
        family = checked_family(given["family"], given["power"])
        checked_quantile(given["loss"], given["quantile"], family)
    coded_columns(given["categorical"], names)
    shape, pairs, degree, penalty = map(given.get, ("shape", "interactions", "degree", "penalty"))
    classes = ClassLabels(model.class_labels, range(model.family.classes))  # any order will do
    checked_options(names, model.family, shape, pairs, degree, penalty, classes)


def _encoded(value: Any) -> Any:
    """JSON has no tuples, and only text for keys."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Quantile):
        return {"quantile": value.q}
    if isinstance(value, Mapping):
        return {"dict": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if not isinstance(value, Iterable):
        raise InputError(f"A model file cannot hold the parameter {value!r}. Use text or numbers.")
    items = [_encoded(item) for item in value]
    return {"tuple": items} if isinstance(value, tuple) else items


def _decoded(value: Any, name: str) -> Any:
    match value:
        case list():
            return [_decoded(item, name) for item in value]
        case {"quantile": float(q)}:
            return Quantile(q)
        case {"tuple": list(items)}:
            return tuple(_decoded(items, name))
        case {"dict": list(pairs)}:
            require(all(isinstance(pair, list) and len(pair) == 2 for pair in pairs), name)
            require(all(isinstance(key, str | int | float) for key, _ in pairs), name)
            return dict(_decoded(pairs, name))
    require(not isinstance(value, dict), name)
    return value
