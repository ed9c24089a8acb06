"""The variance of y, where only the uncertainty of x is stated."""

import numpy as np

from polytame.arrays import Array
from polytame.polynomial import brackets

LEAST_VARIANCE = 1e-30  # of standard y: its rounding
_WIDEST_RATIO = 60.0  # in logarithms, by which the variance may fall short of the residuals'


def variance_of_y(residuals: Array, added: Array, freedom: float) -> tuple[float, float]:
    """Mandel and Paule's estimate, at which chi-squared equals its degrees of freedom, and
    the mean share that it has of each residual's variance.

    `added` is the variance that x gives each residual. Theirs is 0 whenever x happens to explain
    all the scatter, which would make a new reading exact. So chi-squared is charged the odds that
    variance comes from x, as in an adjusted likelihood. With exact x, that charge is nothing.
    """
    squares = np.square(residuals)

    def excess(logs: Array, _: object) -> Array:
        variance = np.exp(logs[0])
        shares = variance / (variance + added)
        return np.log([(squares @ shares / variance + 1 / shares.mean() - 1) / freedom + 1e-300])

    most = np.log([(squares.sum() + added.mean()) / freedom + LEAST_VARIANCE])
    found = brackets.solve(excess, most - _WIDEST_RATIO, most, lambda _: np.array(1e-12))
    variance = max(float(np.exp(found[0])), LEAST_VARIANCE)
    return variance, float(np.mean(variance / (variance + added)))
