"""A problem, and the losses by which predictions are judged."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import kl_div


def squared_error(truth, predictions):
    return np.mean((predictions - truth) ** 2)


def poisson_deviance(truth, predictions):
    return 2 * np.mean(kl_div(truth, predictions))


def excess_log_loss(truth, predictions):
    """The log-loss less that of the true probabilities. Of observed labels, the log-loss itself."""
    if np.ndim(truth) == 2:
        return np.mean(kl_div(truth, predictions).sum(axis=1))
    return np.mean(kl_div(truth, predictions) + kl_div(1 - truth, 1 - predictions))


LOSSES: dict[str, Callable] = {
    "gaussian": squared_error,
    "poisson": poisson_deviance,
    "binomial": excess_log_loss,
    "multinomial": excess_log_loss,
}


@dataclass(frozen=True)
class Problem:
    """Rows to fit, and the values that predictions at `test_x` are compared with.

    `name` is a list of labels with "/" between them, such as the curve, the design and the noise.
    Problems that share a name are draws of one case. `rising` names columns whose effect rises.
    """

    name: str
    x: np.ndarray | pd.DataFrame
    y: np.ndarray
    test_x: np.ndarray | pd.DataFrame
    test_y: np.ndarray
    family: str = "gaussian"
    rising: tuple[str, ...] = ()

    def loss(self, predictions: np.ndarray) -> float:
        return float(LOSSES[self.family](self.test_y, predictions))

    def fingerprint(self) -> float:
        """A sum that moves with any value or its position. A hash would move with the last bit."""
        parts = [_numbers(part) for part in (self.x, self.y, self.test_x, self.test_y)]
        return float(sum(np.mean(np.arcsinh(v) * (2 + np.cos(np.arange(v.size)))) for v in parts))


def _numbers(values) -> np.ndarray:
    if isinstance(values, pd.DataFrame):
        text = values.select_dtypes(exclude="number")
        values = values.assign(**{name: pd.factorize(text[name], sort=True)[0] for name in text})
    return np.nan_to_num(np.asarray(values, dtype=float).ravel())
