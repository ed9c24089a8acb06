"""`pt.load`."""

from typing import Any

from polytame.io.atomic import PathLike
from polytame.io.model_file.document import read_model
from polytame.io.model_file.schema import Record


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
    return read_model(path, _BUILDERS | {"additive": lambda record: _additive(record, estimator)})


# Each builder imports its own kind, so that loading a curve need not wait for scikit-learn.
def _curve(record: Record) -> Any:
    from polytame.models.curve.fit import Fit
    from polytame.models.curve.record import curve_from

    return curve_from(Fit, record)


def _approximation(record: Record) -> Any:
    from polytame.models.approximation.fit import Approximation
    from polytame.models.approximation.record import parts_from

    return Approximation.of(*parts_from(record))


def _groups(record: Record) -> Any:
    from polytame.models.curve.many.groups import groups_from

    return groups_from(record)


def _surface(record: Record) -> Any:
    from polytame.models.surface.record import surface_from
    from polytame.models.surface.surface import Surface

    return surface_from(Surface, record)


def _additive(record: Record, estimator: bool) -> Any:
    from polytame.models.additive.model import AdditiveModel
    from polytame.models.additive.record import model_from

    model = model_from(AdditiveModel, record)
    if not estimator or record.get("estimator") is None:
        return model
    from polytame.sklearn.additive import AdditiveClassifier, AdditiveRegressor
    from polytame.sklearn.additive.record import estimator_from

    kind = AdditiveClassifier if model.family.classes else AdditiveRegressor
    return estimator_from(kind, record["estimator"], model)


def _calibrator(record: Record) -> Any:
    from polytame.sklearn.calibration import calibrator_from

    return calibrator_from(record)


def _features(record: Record) -> Any:
    from polytame.sklearn.features import features_from

    return features_from(record)


_BUILDERS = {
    "curve": _curve,
    "approximation": _approximation,
    "surface": _surface,
    "groups": _groups,
    "calibrator": _calibrator,
    "features": _features,
}
