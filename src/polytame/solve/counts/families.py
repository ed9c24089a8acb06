"""`pt.Binomial` and `pt.Poisson`: what users say of their counts, and the laws that they name.

Rows hold y = count / size with the weight `size`, which is the trials or the exposure.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from polytame.arrays import Array
from polytame.functions.links import LOG, LOGIT, Link

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Binomial:
    """y counts successes out of `trials`: one number, or one for each row.

    The fit gives the probability of a success, and its coefficients are those of the log-odds.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([1, 2, 4, 8], [2, 6, 14, 18], 1, noise=pt.Binomial(20), log_x=True)
    >>> round(fit.inverse(0.5).x, 3)
    2.828
    """

    trials: Any = 1

    name: ClassVar[str] = "binomial"
    link: ClassVar[Link] = LOGIT
    size_name: ClassVar[str] = "trials"
    mean_name: ClassVar[str] = "probability"
    predictor_name: ClassVar[str] = "log-odds"
    highest_mean: ClassVar[float] = 1.0

    @property
    def size(self) -> Any:
        return self.trials

    @staticmethod
    def variance(mean: Array) -> Array:
        """Of one trial. Under a canonical link, it is also the mean's slope in the predictor."""
        return mean * (1 - mean)

    @staticmethod
    def variance_slope(mean: Array) -> Array:
        return 1 - 2 * mean

    @staticmethod
    def shrunk(y: Array, sizes: Array) -> Array:
        """With half a count added to each outcome, so that every predictor is finite."""
        return (y * sizes + 0.5) / (sizes + 1)

    @staticmethod
    def deviances(y: Array, mean: Array) -> Array:
        """For each unit of size."""
        return 2 * (_divergence(y, mean) + _divergence(1 - y, 1 - mean))

    @staticmethod
    def can_be_overdispersed(sizes: Array) -> Any:
        """The variance of a single trial follows from its mean."""
        return sizes > 1


@dataclass(frozen=True, eq=False)
class Poisson:
    """y counts events over an `exposure`, such as a time: one number, or one for each row.

    The fit gives the rate for each unit of exposure, and its coefficients are those of its log.

    Examples
    --------
    >>> import polytame as pt
    >>> fit = pt.fit([0, 1, 2], [800, 400, 200], 1, noise=pt.Poisson(exposure=10))
    >>> round(fit(3), 6)
    10.0
    """

    exposure: Any = 1

    name: ClassVar[str] = "poisson"
    link: ClassVar[Link] = LOG
    size_name: ClassVar[str] = "exposure"
    mean_name: ClassVar[str] = "rate"
    predictor_name: ClassVar[str] = "log rate"
    highest_mean: ClassVar[float] = np.inf

    @property
    def size(self) -> Any:
        return self.exposure

    @staticmethod
    def variance(mean: Array) -> Array:
        return mean

    @staticmethod
    def variance_slope(mean: Array) -> Array:
        return np.ones(mean.shape)

    @staticmethod
    def shrunk(y: Array, sizes: Array) -> Array:
        return y + 0.5 / sizes

    @staticmethod
    def deviances(y: Array, mean: Array) -> Array:
        return 2 * (_divergence(y, mean) + mean - y)

    @staticmethod
    def can_be_overdispersed(sizes: Array) -> Any:
        return True


Counts = Binomial | Poisson
CountFamily = type[Binomial] | type[Poisson]
FAMILIES: dict[str, CountFamily] = {"binomial": Binomial, "poisson": Poisson}


def _divergence(y: Array, mean: Array) -> Array:
    """y·ln(y / mean), which is 0 at y = 0."""
    return np.asarray(y * np.log(y / mean + _TINY))
