"""What the additive estimators share."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.inputs.tables import needs_objects
from polytame.io.atomic import PathLike
from polytame.models.additive.effects import Effect
from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.model import AdditiveModel
from polytame.models.additive.output.deviance import Deviance
from polytame.models.additive.output.explanations import explanation_of
from polytame.models.additive.output.report import AdditiveReport
from polytame.models.additive.record import save_model
from polytame.polynomial.certificate import Certificate
from polytame.rows.cluster import is_dask
from polytame.rows.lazy import without_rows
from polytame.sklearn.additive.record import parameters_record


class AdditiveEstimator(BaseEstimator):  # type: ignore[misc]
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

    def explain(self, X: Any) -> Any:
        """`contributions` with a column named for each term (and class, if over two).

        A data frame gives one of its own kind, with its index. An array gives a dict of arrays.
        """
        check_is_fitted(self)
        return explanation_of(self.model_, self.contributions, X)

    def reasons(self, X: Any, top: int = 3) -> Any:
        """The `top` terms that move each row furthest from the mean, ready for a data frame.

        Its columns are "row", "rank", "term", "value" and "contribution". With over two classes,
        the reasons are for the predicted "class".
        """
        X = self._checked(X)
        return self.model_.reasons(X, top)

    def relativities(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Each level or round value against its column's commonest, ready for a data frame.

        Its columns are "column", "level", "relativity", "lower", "upper", "share" and "is_base".
        A relativity is a ratio of means or of odds, or under the identity link a difference.
        """
        check_is_fitted(self)
        return self.model_.relativities(level)

    def effect(self, term: Any, *grid: Any, points: int = 100) -> Effect:
        """A column's or a pair's effect and its standard error, on a grid."""
        check_is_fitted(self)
        return self.model_.effect(term, *grid, points=points)

    def term_table(self) -> dict[str, list[Any]]:
        """Each term's importance and degrees of freedom, ready for a data frame."""
        check_is_fitted(self)
        return self.model_.term_table()

    def deviance(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """The weighted sum of the rows' deviances, as statsmodels and R give it."""
        return self._deviance(X, y, sample_weight, exposure).total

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
    def feature_importances_(self) -> Array:
        """Each column's share of the terms' importances, of which a pair gives half to each."""
        check_is_fitted(self)
        return self.model_.column_importances()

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

    def _deviance(self, X: Any, y: Any, sample_weight: Any, exposure: Any) -> Deviance:
        check_same_order(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        X = self._checked(X)
        return self.model_.deviance_sums(X, self._target(y), sample_weight, exposure)

    def _target(self, y: Any) -> Any:
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = unwrapped(y, "y")
        return y if is_dask(y) or np.ma.isMaskedArray(y) else column_or_1d(y, warn=True)

    def _fit(self, X: Any, y: Any, name: str | None, **given: Any) -> Self:
        """What is `given` takes the place of any parameter of its name."""
        model = fit_additive(X, y, **self.get_params() | given)
        target = name or model.target
        self.model_ = replace(model, target=target, classes=getattr(self, "classes_", None))
        return self
