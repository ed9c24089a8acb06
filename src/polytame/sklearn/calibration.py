"""`Calibrator`."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from msgspec import Struct
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.axis import NUMBERS
from polytame.functions.links import TAPERED_LOGIT
from polytame.functions.warps import Logit
from polytame.inputs.containers import check_same_order
from polytame.io.atomic import PathLike
from polytame.io.model_file.document import write_model
from polytame.io.model_file.function import function_from, function_record
from polytame.io.model_file.schema import Record, parsed, require
from polytame.models.calibration.axis import KINDS, kind_of
from polytame.models.calibration.checks import (
    checked_labels,
    checked_scores,
    checked_weights,
    tabulation_of,
)
from polytame.models.calibration.fitting import calibrate
from polytame.polynomial.certificate import Certificate
from polytame.polynomial.checks import checked_choice
from polytame.rows.copies import as_counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Calibrator(BaseEstimator):  # type: ignore[misc]
    """Turn a classifier's scores into probabilities, by a smooth and strictly increasing map.

    Parameters
    ----------
    kind : {"auto", "probability", "margin"}
        What the scores are. Probabilities stay as they are unless the labels show a need. Margins
        may be in any units. "auto" takes scores within [0, 1] for probabilities.
    pos_label : optional
        The class whose probability is wanted. By default, the greater of the two labels.

    Attributes
    ----------
    kind_ : str
        What the scores were taken for.
    pos_label_
        The class whose probability is predicted.

    Examples
    --------
    >>> calibrator = Calibrator().fit([-3, -2, -1, 0, 1, 2, 3, 4], [0, 0, 1, 0, 1, 0, 1, 1])
    >>> low, high = calibrator.predict([-3, 4])
    >>> bool(0 < low < 0.5 < high < 1)
    True
    """

    # The scores are its X, and no metadata.
    __metadata_request__fit: ClassVar = {"scores": UNUSED}
    __metadata_request__predict: ClassVar = {"scores": UNUSED}
    __metadata_request__score: ClassVar = {"scores": UNUSED}

    def __init__(self, kind: str = "auto", pos_label: Any = None) -> None:
        self.kind = kind
        self.pos_label = pos_label

    def fit(self, scores: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from scores of rows that the classifier was not trained on.

        Whole-number weights count rows if they are small, or if many scores come with both labels.
        Any others are relative.
        """
        checked_choice(self.kind, "kind", ("auto", *KINDS))
        check_same_order(scores=scores, y=y, sample_weight=sample_weight)
        values = checked_scores(scores, self.kind == "probability").ravel()
        positive, label = checked_labels(y, values.size, self.pos_label)
        weights = checked_weights(sample_weight, values.size)
        counts = (
            weights
            if sample_weight is None
            else as_counts(weights, tabulation_of(values, positive))
        )
        return self._fit_counts(values, positive, counts, label)

    def _fit_counts(self, values: Array, positive: np.ndarray, counts: Array, label: Any) -> Self:
        """Fit checked rows. Each counts for as many as it says, even if that is part of one."""
        if not counts.all():
            values, positive, counts = (each[counts > 0] for each in (values, positive, counts))
        share = counts.sum(where=positive) / counts.sum()
        self.pos_label_ = label
        self.kind_ = kind_of(values, share) if self.kind == "auto" else self.kind
        self.calibration_ = calibrate(values, positive, counts, self.kind_)
        return self

    def predict(self, scores: Any) -> Array:
        """The probability of the positive class for each score, strictly between 0 and 1."""
        check_is_fitted(self, "calibration_")
        values = checked_scores(scores, self.kind == "probability")
        return self.calibration_(values.ravel()).reshape(values.shape)[()]

    def score(self, scores: Any, y: Any, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the labels: the log-loss, negated so that more is better."""
        chances, positive, weights = self._judged(scores, y, sample_weight)
        return float(np.average(np.log(np.where(positive, chances, 1 - chances)), weights=weights))

    def certify(self) -> Certificate:
        """True if the stored map is proved, in rational arithmetic, to rise at every score."""
        check_is_fitted(self, "calibration_")
        return self.calibration_.certify()

    def plot(
        self, scores: Any, y: Any, sample_weight: Any = None, *, path: PathLike | None = None
    ) -> "Figure":
        """Draw the map and its reliability on these rows; with `path`, write the picture there."""
        from polytame.plots.reliability import draw_reliability

        _, positive, weights = self._judged(scores, y, sample_weight)
        values = checked_scores(scores).ravel()
        rows = values, positive, as_counts(weights, tabulation_of(values, positive))
        return draw_reliability(*rows, self.calibration_, self.kind_ == "probability", path)

    def export(self, language: str, *, name: str | None = None, dialect: str | None = None) -> str:
        """Source text that gives the values of `predict`, and needs no polytame.

        Parameters
        ----------
        language : {"python", "c", "sql"}
        name : str, optional
            The function's name ("curve" by default), or in SQL the column of scores ("score").
        dialect : {"sqlite", "duckdb", "postgresql", "mysql", "sqlserver", "bigquery"}, optional
        """
        from polytame.models.calibration.export import export

        check_is_fitted(self, "calibration_")
        return export(self.calibration_, self.kind == "probability", language, name, dialect)

    def save(self, path: PathLike) -> None:
        """Write the calibrator as JSON that `pt.load` reads back exactly."""
        check_is_fitted(self, "calibration_")
        label = np.asarray(self.pos_label_).item()
        if not isinstance(label, str | int | float):
            raise InputError(f"A model file cannot hold the label {label!r}. Use text or numbers.")
        options = {"kind": self.kind, "pos_label": label, "label_given": self.pos_label is not None}
        write_model(path, "calibrator", options | {"function": function_record(self.calibration_)})

    def _judged(self, scores: Any, y: Any, sample_weight: Any) -> tuple[Array, np.ndarray, Array]:
        check_same_order(scores=scores, y=y, sample_weight=sample_weight)
        chances = self.predict(scores).ravel()
        positive, _ = checked_labels(y, chances.size, self.pos_label_)
        return chances, positive, checked_weights(sample_weight, chances.size)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags


class _CalibratorRecord(Struct):
    function: Record
    kind: Literal["auto", "probability", "margin"]
    pos_label: str | bool | int | float
    label_given: bool


def calibrator_from(values: Record) -> Calibrator:
    record = parsed(values, _CalibratorRecord)
    function = function_from(record.function)
    require(function.space.blocks is None and function.space.input.axis == NUMBERS, "function")
    require(function.link == TAPERED_LOGIT, "link")
    calibrator = Calibrator(record.kind, record.pos_label if record.label_given else None)
    calibrator.pos_label_, calibrator.calibration_ = record.pos_label, function
    has_logit = Logit in map(type, function.space.factor.warps)
    calibrator.kind_ = "probability" if has_logit else "margin"
    return calibrator
