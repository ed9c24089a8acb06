"""`CalibratedClassifier`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d, has_fit_parameter

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError, warn
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.models.calibration.checks import checked_scores, checked_weights
from polytame.rows.copies import as_counts
from polytame.sklearn.calibration import Calibrator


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

    def __init__(self, estimator: Any, cv: Any = 5, n_jobs: int | None = None) -> None:
        self.estimator = estimator
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the classifier and its calibrators. `groups` goes to the splitter."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        X, y = indexable(X, column_or_1d(unwrapped(y, "y"), warn=True))
        weights = None if sample_weight is None else checked_weights(sample_weight, len(y))
        frozen = isinstance(self.estimator, FrozenEstimator)
        passed = weights if has_fit_parameter(self.estimator, "sample_weight") else None
        if weights is not None and passed is None and not frozen:
            warn(
                f"{type(self.estimator).__name__} takes no weights; only its calibrators use them."
            )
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
            splits = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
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


def _fitted(estimator: Any, X: Any, y: np.ndarray, weights: Array | None) -> Any:
    return clone(estimator).fit(X, y, **({} if weights is None else {"sample_weight": weights}))


def _fold_scores(
    estimator: Any, X: Any, y: np.ndarray, weights: Array | None, train: Any, test: Any
) -> Array:
    if absent := set(y.tolist()) - set(y[train].tolist()):
        raise InputError(
            f"A training fold has no row of class {absent.pop()!r}. Give each class two rows or "
            "more, and use a stratified cv."
        )
    seen, unseen = _safe_indexing(X, train), _safe_indexing(X, test)
    if get_tags(estimator).input_tags.pairwise:
        seen, unseen = (_safe_indexing(part, train, axis=1) for part in (seen, unseen))
    model = _fitted(estimator, seen, y[train], None if weights is None else weights[train])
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
