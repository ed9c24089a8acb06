"""`CalibratedClassifier`."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import (
    _check_method_params,
    check_is_fitted,
    column_or_1d,
    has_fit_parameter,
)

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError, warn
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.calibration.checks import checked_scores, checked_weights
from polytame.rows.copies import as_counts
from polytame.sklearn.calibration import Calibrator

Params = dict[str, Any]


class CalibratedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose scores pass through a `Calibrator`.

    The calibrator learns from out-of-fold scores, and the classifier is then fitted to all rows.
    With more than two classes, each is calibrated against the rest and the results are normalised.

    Parameters
    ----------
    estimator : classifier
        With `predict_proba` or else `decision_function`. A `FrozenEstimator` is not refitted, and
        all the rows calibrate it.
    cv : int, splitter or iterable of splits
    n_jobs : int, optional
        How many folds are fitted at once.

    Attributes
    ----------
    estimator_ : classifier
    calibrators_ : list of Calibrator
        One for two classes, or else one for each of `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> CalibratedClassifier(GaussianNB()).fit(X, y).predict_proba(X[:1]).round(1)
    array([[1., 0., 0.]])
    """

    __metadata_request__fit: ClassVar = {"groups": UNUSED}  # they are the splitter's to request

    def __init__(self, estimator: Any, cv: Any = 5, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the classifier and its calibrators.

        `groups` go to the splitter, `params` to the classifier, and weights to the calibrators and
        to each step that takes them. Under metadata routing, each gets what it requests.
        """
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        X, y = indexable(X, column_or_1d(unwrapped(y, "y"), warn=True))
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        frozen = isinstance(self.estimator, FrozenEstimator)
        passed, for_splitter = self._routed(weights, groups, params)
        self.estimator_ = self.estimator if frozen else _fitted(self.estimator, X, y, passed)
        check_classification_targets(y)
        self.classes_ = np.asarray(self.estimator_.classes_)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, and a classifier needs two or more.")
        if unknown := set(y.tolist()) - set(self.classes_.tolist()):
            raise InputError(f"y holds {unknown.pop()!r}, a class that the estimator lacks.")
        if frozen:
            rows, scores = np.arange(len(y)), _scores(self.estimator_, X)
        else:
            splits = list(check_cv(self.cv, y, classifier=True).split(X, y, **for_splitter))
            folds = Parallel(self.n_jobs)(
                delayed(_fold_scores)(self.estimator, X, y, passed, *split) for split in splits
            )
            rows = np.concatenate([np.arange(len(y))[test] for _, test in splits])
            scores = np.vstack(folds)
        # A splitter may test a row many times, but its label is still one piece of evidence.
        counts = np.ones(len(y)) if weights is None else as_counts(weights)
        counts = checked_weights(counts[rows] / np.bincount(rows)[rows], len(rows))
        kind = "auto" if hasattr(self.estimator_, "predict_proba") else "margin"
        self.calibrators_ = [
            Calibrator(kind)._fit_counts(checked_scores(column), y[rows] == label, counts, True)
            for column, label in zip(scores.T, self.classes_[-scores.shape[1] :], strict=True)
        ]
        return self

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`, strictly between 0 and 1."""
        check_is_fitted(self, "calibrators_")
        pairs = zip(self.calibrators_, _scores(self.estimator_, X).T, strict=True)
        chances = np.column_stack([calibrator.predict(column) for calibrator, column in pairs])
        if len(self.classes_) == 2:
            chances = np.column_stack([1 - chances, chances])
        else:
            chances /= chances.sum(axis=1, keepdims=True)
        return np.minimum(chances, 1 - EPSILON / 2)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def get_metadata_routing(self) -> Any:
        """What `fit` takes for its calibrators, its classifier and its splitter."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if not isinstance(self.estimator, FrozenEstimator):
            to_fit = MethodMapping().add(caller="fit", callee="fit")
            router.add(estimator=self.estimator, method_mapping=to_fit)
        to_split = MethodMapping().add(caller="fit", callee="split")
        return router.add(splitter=self.cv, method_mapping=to_split)

    def _routed(self, weights: Array | None, groups: Any, params: Params) -> tuple[Params, Params]:
        """The arguments of the classifier's `fit`, and of the splitter's `split`."""
        if get_config()["enable_metadata_routing"]:
            given = {"sample_weight": weights, "groups": groups} | params
            routed = process_routing(
                self, "fit", **{k: v for k, v in given.items() if v is not None}
            )
            frozen = isinstance(self.estimator, FrozenEstimator)
            return {} if frozen else dict(routed.estimator.fit), dict(routed.splitter.split)
        names = [] if weights is None else _weight_names(self.estimator)
        return dict.fromkeys(names, weights) | params, {"groups": groups}

    @property
    def n_features_in_(self) -> Any:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        return tags


def _weight_names(estimator: Any, is_classifier: bool = True) -> list[str]:
    """The arguments of `fit` that bring weights to each step that takes them, without routing."""
    if isinstance(estimator, Pipeline):
        last, _ = estimator.steps[-1]
        return [
            f"{step}__{name}"
            for step, part in estimator.steps
            for name in _weight_names(part, is_classifier and step == last)
        ]
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return _weight_names(estimator.estimator, is_classifier)
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    if is_classifier and not isinstance(estimator, FrozenEstimator):
        warn(
            f"{type(estimator).__name__} takes no weights; only its calibrators use them. If it "
            "wraps a classifier that does, turn on scikit-learn's metadata routing."
        )
    return []


def _fitted(estimator: Any, X: Any, y: np.ndarray, params: Params) -> Any:
    return clone(estimator).fit(X, y, **params)


def _fold_scores(
    estimator: Any, X: Any, y: np.ndarray, params: Params, train: Any, test: Any
) -> Array:
    if absent := set(y.tolist()) - set(y[train].tolist()):
        raise InputError(
            f"A training fold has no row of class {absent.pop()!r}. Give each class two rows or "
            "more, and use a stratified cv."
        )
    seen, unseen = _safe_indexing(X, train), _safe_indexing(X, test)
    if get_tags(estimator).input_tags.pairwise:
        seen, unseen = (_safe_indexing(part, train, axis=1) for part in (seen, unseen))
    model = _fitted(estimator, seen, y[train], _check_method_params(X, params, train))
    return _scores(model, unseen)


def _scores(model: Any, X: Any) -> Array:
    """A column for each class; of two classes, only that of the second."""
    name, count = type(model).__name__, len(model.classes_)
    method = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
    if method is None:
        raise InputError(f"{name} has no predict_proba or decision_function to calibrate.")
    scores = np.asarray(method(X), np.float64)
    if count == 2:
        return scores.reshape(len(scores), -1)[:, -1:]
    options = model.get_params().items()
    paired = any(key.endswith("decision_function_shape") and v == "ovo" for key, v in options)
    if scores.shape[1:] != (count,) or (paired and not hasattr(model, "predict_proba")):
        raise InputError(f'{name} must give one score a class. Use decision_function_shape="ovr".')
    return scores
