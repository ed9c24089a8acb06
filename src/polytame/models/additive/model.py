"""The additive model that users hold."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.inputs.containers import check_same_order
from polytame.inputs.tables import (
    Labels,
    Values,
    column_values,
    common_length,
    label_of,
    row_numbers,
    split_columns,
)
from polytame.io.atomic import PathLike
from polytame.models.additive.column import checked_column
from polytame.models.additive.effects import Effects
from polytame.models.additive.intervals.ceiling import lowered_to
from polytame.models.additive.intervals.limits import prediction_limits, probability_limits
from polytame.models.additive.options import check_exposure
from polytame.models.additive.output.deviance import Deviance, deviance_of, predictor_at
from polytame.models.additive.output.explanations import explanation_of, lazy_reasons, reasons_of
from polytame.models.additive.output.relativities import relativities_of
from polytame.models.additive.output.report import AdditiveReport, report_of
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.checks import checked_level
from polytame.rows.chunk import Chunk
from polytame.rows.cluster import Partitions, is_dask
from polytame.rows.lazy import lazily
from polytame.rows.rows import added
from polytame.rows.table import offset_of, row_weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class AdditiveModel(Effects):
    """A fitted additive model, which predicts from tables."""

    def __repr__(self) -> str:
        return f"<AdditiveModel: {self.family.name}, {len(self.terms)} terms, {self.rows:g} rows>"

    def linear_predictor(self, X: Any) -> Array:
        """The prediction on the link's scale, for unit exposure: rows, by classes if over two."""
        if is_dask(X):
            return cast(Array, lazily(self.linear_predictor, X))
        return self.function.predictor(*self._checked(X))

    def contributions(self, X: Any) -> Array:
        """Rows by terms (by classes if over two). With `intercept` they sum to the predictor."""
        if is_dask(X):
            return cast(Array, lazily(self.contributions, X))
        places = list(self.function.space.terms.values())
        sums = self.function.sums(self._checked(X), places)
        for index, place in enumerate(places):
            sums[:, index] -= self.function.coefficients[:, place] @ self.means[place]
        if self.family.has_log_link:
            sums = lowered_to(self.function.bounds[1] - self.intercept[0], sums)
        return self._squeezed(sums)

    def explain(self, X: Any) -> Any:
        """`contributions` by the names of the terms: a data frame like X, or else a dict."""
        return explanation_of(self, self.contributions, X)

    def reasons(self, X: Any, top: int = 3) -> Any:
        """The `top` terms that move each row furthest from the mean, ready for a data frame."""
        if is_dask(X):
            return lazy_reasons(partial(self.reasons, top=top), X)
        return reasons_of(self, self._checked(X), self.contributions(X), top, X)

    def relativities(self, level: float = 0.95) -> dict[str, list[Any]]:
        """Each level or round value against its column's base, ready for a data frame."""
        return relativities_of(self, level)

    def predict(self, X: Any, exposure: Any = None) -> Array:
        """The mean of y, or for classes their probabilities, rows by classes."""
        check_exposure(exposure, self.family)
        check_same_order(X=X, exposure=exposure)
        if is_dask(X):
            return cast(Array, lazily(self.predict, X, exposure=exposure))
        predictor = self.linear_predictor(X)
        if not self.family.classes:
            offset = offset_of(self.exposure_in(X, exposure), len(predictor))
            return self.function.link.mean(predictor + offset)
        odds = self.function.link.mean(
            predictor if predictor.ndim == 2 else np.c_[-predictor, predictor]
        )
        return np.asarray(np.minimum(odds / odds.sum(axis=1, keepdims=True), np.nextafter(1, 0)))

    def prediction_interval(
        self, X: Any, level: float = 0.95, exposure: Any = None
    ) -> tuple[Array, Array]:
        """The lower and upper limits for a new y or, for classes, for each probability."""
        level = checked_level(level)
        if self.family.quantile:
            raise InputError(
                "A model of one quantile has no interval for a new y. Fit two quantiles, such as "
                f"{(1 - level) / 2:g} and {(1 + level) / 2:g}, or fit the mean."
            )
        check_exposure(exposure, self.family)
        check_same_order(X=X, exposure=exposure)
        if is_dask(X):
            lower, upper = lazily(partial(self._limits, level), X, exposure=exposure)
            return lower, upper
        return self._limits(level, X, exposure)

    def _limits(self, level: float, X: Any, exposure: Any = None) -> tuple[Array, Array]:
        values = self._checked(X)
        if self.family.classes:
            return probability_limits(self, values, self.predict(X), level)
        offset = offset_of(self.exposure_in(X, exposure), len(values[0]))
        return prediction_limits(self, values, offset, level)

    def exposure_in(self, X: Any, given: Any = None) -> Any:
        """The exposure that is given, or else the column of X that the model takes it from."""
        if given is not None or self.exposure is None or self.exposure.column is None:
            return given
        return self._given_columns(X)[self.exposure.column]

    def deviance(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """The weighted sum of the rows' deviances. For classes, y holds their labels."""
        return self.deviance_sums(X, y, sample_weight, exposure).total

    def deviance_sums(self, X: Any, y: Any, weights: Any, exposure: Any) -> Deviance:
        self.require_exposure(exposure)
        check_same_order(X=X, y=y, sample_weight=weights, exposure=exposure)
        if not is_dask(X):
            return self._deviance_in((X, y, weights, exposure))
        partitions = Partitions.of(X=X, y=y, weights=weights, exposure=exposure)
        return cast(Deviance, partitions.reduce(self._deviance_in, added))

    def lacks_exposure(self, given: Any) -> bool:
        """Whether it was fitted with one that is neither given nor a column of X."""
        return given is None and self.exposure is not None and self.exposure.column is None

    def require_exposure(self, exposure: Any) -> None:
        """Totals that are judged against rates would make any model look bad."""
        check_exposure(exposure, self.family)
        if self.exposure and self.lacks_exposure(exposure):
            raise InputError(
                "The model was fitted with an exposure, so it needs one to be scored. Give it, or ",
                Option("exposure", 1),
                " if y is a rate. In cross-validation or a search, call "
                "sklearn.set_config(enable_metadata_routing=True) and score by deviance_scorer, "
                "or keep the exposure in X and give the estimator its name, as in ",
                Option("exposure", self.exposure.name or "years"),
                ".",
            )

    def certify(self) -> Certificate:
        """True if every shape is proved for the linear predictor, whatever the inputs are."""
        return self.function.certify()

    def summary(self) -> AdditiveReport:
        """A report to print, with `as_dict()` for its plain values."""
        return report_of(self)

    def plot(
        self, *terms: Any, path: PathLike | None = None, level: float | None = 0.95
    ) -> "Figure":
        """Draw these terms, or else the most important; with `path`, write the picture there.

        A term is a column, or a tuple of two. ``level=None`` leaves out the bands.
        """
        from polytame.models.additive.output.picture import plot_of

        return plot_of(self, terms, path, level)

    def export(
        self,
        language: str,
        *,
        name: str | Sequence[str] | None = None,
        dialect: str | None = None,
        label: Any = None,
    ) -> str:
        """Source text in Python, C or SQL: the mean, or the probability of the class `label`."""
        from polytame.models.additive.output.export import export

        return export(self, language, name, dialect, label)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON that `pt.load` reads back exactly."""
        from polytame.models.additive.record import save_model

        save_model(self, path)

    def _deviance_in(self, partition: tuple[Any, ...]) -> Deviance:
        X, y, weights, exposure = partition
        values = self._checked(X)
        if not (rows := len(values[0])):
            return Deviance(0.0, 0.0)
        y = row_numbers(self._class_indices(y) if self.family.classes else y, "y", rows)
        offset = offset_of(self.exposure_in(X, exposure), rows)
        chunk = Chunk(values, y, row_weights(weights, rows), offset)
        return deviance_of(self.family, predictor_at(self.function, chunk), chunk)

    def _class_indices(self, y: Any) -> np.ndarray:
        labels = column_values(y, "y", categorical=True)
        assert isinstance(labels, Labels)
        known = {label_of(label): index for index, label in enumerate(self.class_labels)}
        if new := [label for label in labels.levels if label not in known]:
            raise InputError(f"y holds {new[0]!r}, a class that the model lacks. Drop those rows.")
        return np.array([known[label] for label in labels.levels]).take(labels.codes)

    def _checked(self, X: Any) -> list[Values]:
        pairs = zip(self.columns, self._given_columns(X), strict=True)
        values = [checked_column(*pair) for pair in pairs]
        common_length(values)
        return values

    def _given_columns(self, X: Any) -> list[Any]:
        """The model's columns, as the user holds them."""
        names, given = split_columns(X)
        if self.named and names is not None:
            if absent := [column.name for column in self.columns if column.name not in names]:
                raise InputError(f"X lacks the columns {', '.join(absent)}, which the model needs.")
            given = [given[names.index(column.name)] for column in self.columns]
        if len(given) != len(self.columns):
            raise InputError(f"X has {len(given)} columns, but the model has {len(self.columns)}.")
        return given
