"""`pt.load`."""

from typing import Any

from polytame.io.atomic import PathLike
from polytame.io.model_file import Fields, read_model


def load(path: PathLike, *, estimator: bool = True) -> Any:
    """Read a saved model of any kind. It predicts bit for bit what the original did.

    With ``estimator=False``, an additive estimator comes back as its `model_` alone, which needs
    no scikit-learn.

    Examples
    --------
    >>> import polytame as pt
    >>> pt.fit([0, 1, 2], [1, 3, 5], degree=1).save("line.json")
    >>> pt.load("line.json")(3)
    7.0
    """
    return read_model(path, _BUILDERS | {"additive": lambda fields: _additive(fields, estimator)})


# Each builder imports its own kind, so that loading a curve need not wait for scikit-learn.
def _curve(fields: Fields) -> Any:
    from polytame.models.curve.fit import Fit
    from polytame.models.curve.record import curve_from

    return curve_from(Fit, fields)


def _groups(fields: Fields) -> Any:
    from polytame.models.curve.many.groups import groups_from

    return groups_from(fields)


def _additive(fields: Fields, estimator: bool) -> Any:
    from polytame.models.additive.record import model_from

    model = model_from(fields)
    if not (estimator and fields.has("estimator")):
        return model
    from polytame.sklearn.additive import AdditiveClassifier, AdditiveRegressor
    from polytame.sklearn.additive_record import estimator_from

    kind = AdditiveClassifier if model.family.classes else AdditiveRegressor
    return estimator_from(kind, fields.part("estimator"), model)


def _calibrator(fields: Fields) -> Any:
    from polytame.sklearn.calibration import calibrator_from

    return calibrator_from(fields)


def _features(fields: Fields) -> Any:
    from polytame.sklearn.features import features_from

    return features_from(fields)


_BUILDERS = {"curve": _curve, "groups": _groups, "calibrator": _calibrator, "features": _features}
