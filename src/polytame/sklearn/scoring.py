"""A scorer that takes exposure."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest

from polytame.errors import InputError
from polytame.sklearn.additive.base import AdditiveEstimator


class DevianceScorer:
    """Minus the deviance for each unit of weight and exposure, so that greater is better.

    It scores an additive estimator, or a pipeline or a search that ends in one. Under metadata
    routing it requests `exposure` and `sample_weight`.

    Examples
    --------
    >>> import numpy as np, sklearn
    >>> from sklearn.model_selection import cross_val_score
    >>> from polytame.sklearn import AdditiveRegressor, deviance_scorer
    >>> rng = np.random.default_rng(0)
    >>> X, years = rng.normal(size=(500, 1)), rng.uniform(0.1, 2, 500)
    >>> claims, model = rng.poisson(years * np.exp(X[:, 0])), AdditiveRegressor(family="poisson")
    >>> with sklearn.config_context(enable_metadata_routing=True):
    ...     scores = cross_val_score(
    ...         model, X, claims, scoring=deviance_scorer, params={"exposure": years}
    ...     )
    >>> round(float(scores.mean()))
    -1
    """

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None
    ) -> float:
        last, X = _last_step(estimator, X)
        deviance = last._deviance(X, y, sample_weight, exposure)
        return -deviance.total / deviance.exposure

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=repr(self))
        for name in ("sample_weight", "exposure"):
            request.score.add_request(param=name, alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """What a search asks each of several scorers, where routing is off."""
        return True

    def __repr__(self) -> str:
        return "deviance_scorer"


deviance_scorer = DevianceScorer()


def _last_step(estimator: Any, X: Any) -> tuple[AdditiveEstimator, Any]:
    """The additive estimator, and X as it reaches it."""
    if isinstance(estimator, AdditiveEstimator):
        return estimator, X
    if isinstance(estimator, Pipeline):
        return _last_step(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    if hasattr(estimator, "best_estimator_"):
        return _last_step(estimator.best_estimator_, X)
    raise InputError(
        "deviance_scorer needs an additive estimator, or a pipeline or a search that ends in one, "
        f"not {type(estimator).__name__}. Use one of scikit-learn's scorers."
    )
