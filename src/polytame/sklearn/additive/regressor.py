"""`AdditiveRegressor`."""

import traceback
from functools import partial
from typing import Any, ClassVar, Self

from sklearn.base import RegressorMixin
from sklearn.metrics import d2_pinball_score, r2_score

from polytame.arrays import Array
from polytame.errors import warn
from polytame.inputs.containers import check_same_order, unwrapped
from polytame.inputs.tables import name_of
from polytame.noise.pinball import Quantile
from polytame.sklearn.additive.base import AdditiveEstimator


class AdditiveRegressor(RegressorMixin, AdditiveEstimator):  # type: ignore[misc]
    """A sum of smooth effects of columns and of pairs, with the smoothness of each learned.

    Parameters
    ----------
    shape : dict, optional
        Maps a column's name or position to "increasing", "decreasing", "convex", "concave" or
        several. Shapes hold for the linear predictor at all inputs.
    interactions : "auto", int, None or list of pairs
        "auto" finds the pairs that matter, unless `degree` is given. A number keeps at most so
        many of them.
    family : {"gaussian", "poisson", "gamma", "tweedie"}
        All but the first have a log link and take an exposure.
    power : float
        The Tweedie variance's power of the mean, from 1 to 2.
    loss : "squared", "quantile" or Quantile
        ``pt.Quantile(0.9)`` fits that quantile of y in place of its mean, in the Gaussian family.
    quantile : float, optional
        The one that ``loss="quantile"`` fits, as in scikit-learn. By default, the median.
    exposure : str or int, optional
        The column of X that holds the exposure, and so gets no effect. `predict` then gives
        totals, and every scorer is right with no metadata routing.
    categorical : list, optional
        Columns whose numbers are category codes. Text and categorical types need no listing.
    degree : int, optional
        Make each effect a polynomial of this degree in the column itself.
    penalty : "auto" or None
        None fits the given degree by plain maximum likelihood.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(size=(300, 2))
    >>> model = AdditiveRegressor(shape={0: "increasing"}).fit(X, X[:, 0] ** 2 + np.sin(X[:, 1]))
    >>> model.predict([[0.5, 0.5]]).round(2), bool(model.certify())
    (array([0.73]), True)
    """

    # An exposure has one meaning, so routing need not be told to pass it on.
    __metadata_request__fit: ClassVar = {"exposure": True}
    __metadata_request__predict: ClassVar = {"exposure": True}
    __metadata_request__score: ClassVar = {"exposure": True}

    def __init__(
        self,
        *,
        shape: Any = None,
        interactions: Any = "auto",
        family: str = "gaussian",
        power: float = 1.5,
        loss: str | Quantile = "squared",
        quantile: float | None = None,
        exposure: str | int | None = None,
        categorical: Any = None,
        degree: int | None = None,
        penalty: str | None = "auto",
    ) -> None:
        self.shape = shape
        self.interactions = interactions
        self.family = family
        self.power = power
        self.loss = loss
        self.quantile = quantile
        self.exposure = exposure
        self.categorical = categorical
        self.degree = degree
        self.penalty = penalty

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Weights are counts if small, or in a frequency table. y is a total over its exposure."""
        check_same_order(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        name, y = name_of(y), self._target(y)
        X = self._checked(X, reset=True)
        exposures = {"exposure": exposure, "exposure_column": self.exposure}
        return self._fit(X, y, name, weights=sample_weight, **exposures)

    def predict(self, X: Any, exposure: Any = None) -> Array:
        """The mean of y or its quantile, for an exposure of 1 unless one is given or X holds it."""
        X = self._checked(X)
        if self.model_.lacks_exposure(exposure) and _is_called_by_a_scorer():
            warn(
                "scikit-learn's scorers pass no exposure, so this one judges rates, though y holds "
                "totals. Score by deviance_scorer under metadata routing, or keep the exposure in "
                "X and name it, as in AdditiveRegressor(exposure='years')."
            )
        return self.model_.predict(X, exposure)

    def predict_interval(
        self, X: Any, level: float = 0.95, exposure: Any = None
    ) -> tuple[Array, Array]:
        """The lower and upper limits for a new y, which follow the size and skew of the noise."""
        X = self._checked(X)
        return self.model_.prediction_interval(X, level, exposure)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R² of the predictions or, of a quantile, D² of the pinball loss.

        A model that was fitted with an exposure needs one.
        """
        check_same_order(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        X = self._checked(X)
        self.model_.require_exposure(exposure)
        predicted = self.model_.predict(X, exposure)
        q = self.model_.family.quantile
        metric = partial(d2_pinball_score, alpha=q) if q else r2_score
        return float(metric(unwrapped(y, "y"), predicted, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags


def _is_called_by_a_scorer() -> bool:
    """Nothing but the stack tells a scorer's call of `predict` from a request for rates."""
    modules = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "sklearn.metrics._scorer" in modules
