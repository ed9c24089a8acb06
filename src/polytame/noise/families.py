"""The exponential families of generalised linear models."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option
from polytame.functions.links import IDENTITY, LOG, LOGIT, SOFTMAX, Link, log_softmax
from polytame.noise.likelihood import Expansion
from polytame.noise.pinball import pinball

POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0}


@dataclass(frozen=True)
class Family:
    """Normal noise. The other families override what differs."""

    link: ClassVar[Link] = IDENTITY

    name: str = "gaussian"
    power: float = 0.0
    classes: int = 0
    quantile: float | None = None

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1

    @property
    def free_outputs(self) -> int:
        return self.outputs

    @property
    def known_dispersion(self) -> float | None:
        return None

    @property
    def has_log_link(self) -> bool:
        return self.link is LOG

    def targets(self, y: Array) -> Array:
        """What each output's mean should match: outputs by rows."""
        return y[None]

    def precisions(self, weights: Array, offset: Array) -> Array:
        """The weights that `expanded` needs for rows whose log exposure is `offset`."""
        return weights

    def saturated_deviance(self, y: Array) -> Array | float:
        """What `expanded` gives a row of unit weight whose mean is y itself."""
        return 0.0

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        score = weights * (y - predictor)
        return Expansion(score * (y - predictor), score, np.broadcast_to(weights, score.shape))


@dataclass(frozen=True)
class Pinball(Family):
    """A `quantile`, whose deviance is twice the pinball loss. That has no curvature, so it only
    judges a fit, which is made on the working rows of a smoothed loss."""

    name: str = "quantile"
    quantile: float = 0.5

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        deviance = 2 * weights * pinball(y - predictor, self.quantile)
        return super().expanded(y, predictor, weights)._replace(deviance=deviance)


@dataclass(frozen=True)
class Tweedie(Family):
    """A log link, and a variance that goes as mean^`power`: 1 is Poisson's, and 2 the Gamma's."""

    link = LOG

    def targets(self, y: Array) -> Array:
        if y.min() < 0 or (y.min() == 0 and self.name == "gamma"):
            needed = "positive" if self.name == "gamma" else "zero or more"
            raise InputError(
                Option("family", self.name, quote="'"),
                f" needs y to be {needed}, but it holds {y.min():g}. Use another family.",
            )
        return y[None]

    def precisions(self, weights: Array, offset: Array) -> Array:
        """y sums independent amounts, so its variance is exposure·rate^power.

        That is mean^power / exposure^(power − 1): the rate y/exposure has the weight exposure.
        """
        return np.asarray(weights * np.exp((self.power - 1) * offset))

    def saturated_deviance(self, y: Array) -> Array:
        if self.power == 1:
            return np.asarray(2 * y * (1 - np.log(np.where(y > 0, y, 1.0))))
        if self.power == 2:
            with np.errstate(divide="ignore"):
                return np.asarray(2 * (np.log(y) + 1))
        return np.asarray(2 * y ** (2 - self.power) / ((2 - self.power) * (self.power - 1)))

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        mean = self.link.mean(predictor)
        slope = mean ** (1 - self.power)
        first = predictor if self.power == 1 else slope / (1 - self.power)
        second = predictor if self.power == 2 else mean * slope / (2 - self.power)
        deviance = 2 * (second - y * first)
        return Expansion(weights * deviance, weights * (y - mean) * slope, weights * mean * slope)


@dataclass(frozen=True)
class Bernoulli(Family):
    """y is the index of one of two classes, and the output is the log-odds of the second.

    A model file of format 1 can hold more classes, each with its log-odds against the rest.
    """

    link = LOGIT

    name: str = "binomial"
    classes: int = 2

    @property
    def known_dispersion(self) -> float:
        return 1.0

    def targets(self, y: Array) -> Array:
        return np.asarray(y == np.arange(self.classes)[-self.outputs :, None], float)

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        mean = self.link.mean(predictor)
        deviance = 2 * np.logaddexp(0, predictor * (1 - 2 * y))
        information = np.maximum(mean * (1 - mean), 1e-12)
        return Expansion(weights * deviance, weights * (y - mean), weights * information)


@dataclass(frozen=True)
class Multinomial(Bernoulli):
    """y is the index of one of K classes, whose probabilities are the softmax of K outputs.

    Only K − 1 of these are free. So the information is K/(K − 1) times the Hessian's diagonal, and
    the dispersion (K − 1)/K. Where the classes are equally likely, each output alone then has the
    exact Newton step, posterior and evidence of its distance from the mean of all.
    """

    link = SOFTMAX

    name: str = "multinomial"
    classes: int = 3

    @property
    def free_outputs(self) -> int:
        return self.classes - 1

    @property
    def known_dispersion(self) -> float:
        return self.free_outputs / self.classes

    def expanded(self, y: Array, predictor: Array, weights: Array) -> Expansion:
        logs = log_softmax(predictor.T).T
        mean = LOG.mean(logs)
        information = np.maximum(mean * (1 - mean), 1e-12) * (weights / self.known_dispersion)
        return Expansion(-2 * weights * y * logs, weights * (y - mean), information)


def family_of(name: str, power: float, classes: int) -> Family:
    if name == "multinomial":
        return Multinomial(name, power, classes)
    return (Bernoulli if classes else Tweedie if power else Family)(name, power, classes)


def family_of_classes(count: int) -> Family:
    return Multinomial(classes=count) if count > 2 else Bernoulli()
