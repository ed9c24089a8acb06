"""`AdditiveClassifier`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array

from polytame.arrays import Array
from polytame.errors import InputError, RowIndex
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.inputs.orders import Order, common_order, declared_levels
from polytame.inputs.tables import label_of, name_of, order_of
from polytame.models.additive.classes import ClassWeights, lazy_classes
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.softmax.contrasts import ClassLabels
from polytame.noise.families import family_of_classes
from polytame.polynomial.checks import checked_number
from polytame.rows.cluster import is_dask
from polytame.rows.lazy import lazily
from polytame.sklearn.additive.base import AdditiveEstimator


class AdditiveClassifier(ClassifierMixin, AdditiveEstimator):  # type: ignore[misc]
    """An additive model of the log-odds or, for over two classes, of one joint softmax.

    The other parameters are those of `AdditiveRegressor`.

    Parameters
    ----------
    shape : dict, optional
        ``{"x": {"high": "increasing"}}`` gives the shape to that class's log-odds against each
        other class. ``{"x": "increasing"}`` gives it to each class's against the one before. Two
        classes come as in `classes_`; more must be numbers or an ordered categorical.
    class_weight : None, "balanced" or dict
        Multiplies the weight of each row by that of its label, 1 where the dict has none.
        "balanced" gives all classes the same total. The probabilities shift to match.

    Examples
    --------
    >>> model = AdditiveClassifier().fit([[1], [2], [3], [4], [5], [6]], list("aaabbb"))
    >>> model.predict([[1], [6]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        shape: Any = None,
        interactions: Any = "auto",
        categorical: Any = None,
        degree: int | None = None,
        penalty: str | None = "auto",
        class_weight: Any = None,
    ) -> None:
        self.shape = shape
        self.interactions = interactions
        self.categorical = categorical
        self.degree = degree
        self.penalty = penalty
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Weights are counts if they are small or those of a frequency table."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        declared = _declared_order(y)
        name, y = name_of(y), self._target(y)
        X = self._checked(X, reset=True)
        self.classes_, codes = _classes(y)
        if self.classes_.size < 2:
            raise InputError(f"y holds one class, {self.classes_[0]}, but two or more are needed.")
        family = family_of_classes(self.classes_.size)
        return self._fit(
            X,
            codes,
            name,
            weights=sample_weight,
            family=family,
            class_weight=_class_weights(self.class_weight, self.classes_),
            classes=ClassLabels.of(self.classes_.tolist(), declared),
        )

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class or, of over two, predictors that sum to zero."""
        X = self._checked(X)
        return self.model_.linear_predictor(X)

    def predict_proba(self, X: Any) -> Array:
        """Rows by classes, never exactly 0 or 1."""
        X = self._checked(X)
        return self.model_.predict(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper limits for each probability of `predict_proba`."""
        X = self._checked(X)
        return self.model_.prediction_interval(X, level)

    def predict(self, X: Any) -> Any:
        """The likeliest class."""
        X = self._checked(X)
        likeliest = partial(_likeliest, self.model_, self.classes_)
        return lazily(likeliest, X) if is_dask(X) else likeliest(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, unwrapped(y, "y"), sample_weight))


def _likeliest(model: AdditiveModel, classes: np.ndarray, X: Any) -> np.ndarray:
    odds = model.linear_predictor(X)
    return np.asarray(classes[odds.argmax(axis=1) if odds.ndim == 2 else 1 * (odds > 0)])


def _declared_order(y: Any) -> Order:
    return common_order(map(order_of, declared_levels(y)))


def _class_weights(given: Any, classes: np.ndarray) -> ClassWeights:
    if given is None or (isinstance(given, str) and given == "balanced"):
        return cast(ClassWeights, given)
    if not isinstance(given, Mapping):
        raise InputError(
            f'class_weight must be None, "balanced" or a dict by label, not {given!r:.60}.'
        )
    labels = classes.tolist()
    # A fold may lack a class, so a spare key is a mistake only if some class has none.
    if (spare := given.keys() - labels) and labels - given.keys():
        raise InputError(
            f"class_weight names {spare.pop()!r}, but the classes are {labels!r:.300}. Use these."
        )
    weights = tuple(checked_number(given.get(label, 1.0), "class_weight") for label in labels)
    if min(weights) <= 0:
        raise InputError("class_weight must be positive. To ignore a class, leave out its rows.")
    return weights


def _classes(y: Any) -> tuple[np.ndarray, Any]:
    """The sorted labels, and each row's index among them."""
    if is_dask(y):
        classes, codes = lazy_classes(y)
        check_classification_targets(classes.repeat(3))  # it warns unless labels recur
        return classes, codes
    if y.dtype.kind == "O" and None in (labels := list(map(label_of, y))):
        raise InputError("y is missing in ", RowIndex(labels.index(None)), ". Leave that row out.")
    y = check_array(y, dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)
