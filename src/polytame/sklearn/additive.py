"""Additive models as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from polytame.arrays import Array
from polytame.errors import InputError, RowIndex
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.inputs.tables import label_of, needs_objects
from polytame.io.atomic import PathLike
from polytame.models.additive.classes import lazy_classes
from polytame.models.additive.effects import Effect
from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.output.report import AdditiveReport
from polytame.models.additive.record import save_model
from polytame.noise.families import Bernoulli
from polytame.polynomial.certificate import Certificate
from polytame.rows.cluster import is_dask
from polytame.rows.lazy import lazily, without_rows
from polytame.sklearn.additive_record import parameters_record


class _Additive(BaseEstimator):  # type: ignore[misc]
    """What both estimators share. The fitted `model_` does the work."""

    model_: AdditiveModel

    def contributions(self, X: Any) -> Array:
        """Rows by `term_names_` (by classes if over two), on the scale of the link.

        Their sum over the terms, plus `intercept_`, is the linear predictor.
        """
        X = self._checked(X)
        contributions = self.model_.contributions(X)
        if self.model_.linear_coefficients() is not None:
            # A linear model's intercept is its value at zero, so its terms are slope times x.
            origin = np.zeros((1, self.n_features_in_))
            contributions -= self.model_.contributions(origin)
        return contributions

    def effect(self, term: Any, *grid: Any, points: int = 100) -> Effect:
        """A column's or a pair's effect and its standard error, on a grid."""
        check_is_fitted(self)
        return self.model_.effect(term, *grid, points=points)

    def term_table(self) -> dict[str, list[Any]]:
        """Each term's importance and degrees of freedom, ready for a data frame."""
        check_is_fitted(self)
        return self.model_.term_table()

    def certify(self) -> Certificate:
        """True if every shape is proved for the whole model, at all inputs."""
        check_is_fitted(self)
        return self.model_.certify()

    def summary(self) -> AdditiveReport:
        """A report to print, with `as_dict()` for its plain values."""
        check_is_fitted(self)
        return self.model_.summary()

    def plot(self, *terms: Any, path: PathLike | None = None, level: float | None = 0.95) -> Any:
        """Draw these terms, or else the most important; with `path`, write the picture there.

        A term is a column, or a tuple of two. ``level=None`` leaves out the bands.
        """
        check_is_fitted(self)
        return self.model_.plot(*terms, path=path, level=level)

    def export(
        self,
        language: str,
        *,
        name: str | Sequence[str] | None = None,
        dialect: str | None = None,
        label: Any = None,
    ) -> str:
        """Source text that gives the values of `predict`, and needs no polytame.

        Parameters
        ----------
        language : {"python", "c", "sql"}
        name : str or list of str, optional
            The function's name ("curve" by default). In SQL, the column of each input, in order.
        dialect : {"sqlite", "duckdb", "postgresql", "mysql", "sqlserver", "bigquery"}, optional
        label : optional
            A classifier gives the probability of this class: of two, by default the second.
        """
        check_is_fitted(self)
        return self.model_.export(language, name=name, dialect=dialect, label=label)

    def save(self, path: PathLike) -> None:
        """Write the estimator as JSON that `pt.load` reads back exactly."""
        check_is_fitted(self)
        save_model(self.model_, path, parameters_record(self.get_params(), self.model_))

    @property
    def term_names_(self) -> list[str]:
        return [term.name for term in self.model_.terms]

    @property
    def intercept_(self) -> Any:
        """The mean linear predictor of the training rows; in a linear model, its value at zero."""
        linear = self.model_.linear_coefficients()
        intercept = self.model_.intercept if linear is None else linear[0]
        return intercept if intercept.size > 1 else float(intercept[0])

    @property
    def coef_(self) -> Array:
        """The slopes of a linear model, in the columns' own units."""
        if (linear := self.model_.linear_coefficients()) is None:
            raise AttributeError("coef_ needs degree=1, no pairs, and complete numeric columns.")
        return linear[1] if len(linear[1]) > 1 else linear[1][0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        if is_dask(X):
            validate_data(self, without_rows(X), reset=reset, skip_check_array=True)
            return X
        X = X if hasattr(X, "columns") else unwrapped(X, "X")
        if not hasattr(X, "columns") and not np.ma.isMaskedArray(X):
            X = check_array(X, dtype=object if needs_objects(X) else None, ensure_all_finite=False)
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _target(self, y: Any) -> Any:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = unwrapped(y, "y")
        return y if is_dask(y) or np.ma.isMaskedArray(y) else column_or_1d(y, warn=True)

    def _fit(self, X: Any, y: Any, name: Any, **given: Any) -> Self:
        model = fit_additive(X, y, **self.get_params(), **given)
        target = name if isinstance(name, str) else model.target
        self.model_ = replace(model, target=target, classes=getattr(self, "classes_", None))
        return self


class AdditiveRegressor(RegressorMixin, _Additive):  # type: ignore[misc]
    """A sum of smooth effects of columns and of pairs, with the smoothness of each learned.

    Parameters
    ----------
    shape : dict, optional
        Maps a column's name or position to "increasing", "decreasing", "convex", "concave" or
        several. Shapes hold for the linear predictor at all inputs.
    interactions : "auto", None or list of pairs
        "auto" finds the pairs that matter, unless `degree` is given.
    family : {"gaussian", "poisson", "gamma", "tweedie"}
        All but the first have a log link and take an exposure.
    power : float
        The Tweedie variance's power of the mean, from 1 to 2.
    categorical : list, optional
        Columns whose numbers are category codes. Text and categorical types need no listing.
    degree : int, optional
        Make each effect a polynomial of this degree in the column itself.
    penalty : "auto" or None
        None fits the given degree by plain maximum likelihood.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(size=(300, 2))
    >>> model = AdditiveRegressor(shape={0: "increasing"}).fit(X, X[:, 0] ** 2 + np.sin(X[:, 1]))
    >>> model.predict([[0.5, 0.5]]).round(2), bool(model.certify())
    (array([0.73]), True)
    """

    def __init__(
        self,
        *,
        shape: Any = None,
        interactions: Any = "auto",
        family: str = "gaussian",
        power: float = 1.5,
        categorical: Any = None,
        degree: int | None = None,
        penalty: str | None = "auto",
    ) -> None:
        self.shape = shape
        self.interactions = interactions
        self.family = family
        self.power = power
        self.categorical = categorical
        self.degree = degree
        self.penalty = penalty

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Whole weights stand for repeated rows. The mean of y is proportional to exposure."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        name, y = _name_of(y), self._target(y)
        X = self._checked(X, reset=True)
        return self._fit(X, y, name, weights=sample_weight, exposure=exposure)

    def predict(self, X: Any, exposure: Any = None) -> Array:
        """The mean of y, for an exposure of 1 unless one is given."""
        X = self._checked(X)
        return self.model_.predict(X, exposure)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """The lower and upper limits for a new y, in a Gaussian model."""
        X = self._checked(X)
        return self.model_.prediction_interval(X, level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        return float(super().score(X, unwrapped(y, "y"), sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


class AdditiveClassifier(ClassifierMixin, _Additive):  # type: ignore[misc]
    """An additive model of the log-odds. Over two classes, each is set against the rest.

    The parameters are those of `AdditiveRegressor`. A shape needs two classes, and is that of the
    log-odds of `classes_[1]`.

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
    ) -> None:
        self.shape = shape
        self.interactions = interactions
        self.categorical = categorical
        self.degree = degree
        self.penalty = penalty

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Whole-number weights stand for repeated rows."""
        check_same_order(X=X, y=y, sample_weight=sample_weight)
        name, y = _name_of(y), self._target(y)
        X = self._checked(X, reset=True)
        self.classes_, codes = _classes(y)
        if self.classes_.size < 2:
            raise InputError(f"y holds one class, {self.classes_[0]}, but two or more are needed.")
        family = Bernoulli(classes=self.classes_.size)
        return self._fit(X, codes, name, weights=sample_weight, family=family)

    def decision_function(self, X: Any) -> Array:
        """The log-odds of the second class, or of each class if there are over two."""
        X = self._checked(X)
        return self.model_.linear_predictor(X)

    def predict_proba(self, X: Any) -> Array:
        """Rows by classes, never exactly 0 or 1."""
        X = self._checked(X)
        return self.model_.predict(X)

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


def _name_of(y: Any) -> Any:
    """A series' name. That of a Dask array is only its key."""
    return None if hasattr(y, "map_blocks") else getattr(y, "name", None)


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
