"""The pinball loss, whose least value leaves the share q of the rows below the curve."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.polynomial.checks import checked_number

_RAREST = 1e-6


@dataclass(frozen=True)
class Quantile:
    """The loss for a curve with the share `q` of the readings below it, at every x.

    Examples
    --------
    >>> import polytame as pt
    >>> round(pt.fit(range(5), [1, 2, 4, 8, 100], degree=0, loss=pt.Quantile(0.5))(2), 6)
    4.0
    """

    q: float

    def __post_init__(self) -> None:
        q = checked_number(self.q, "A quantile")
        if not _RAREST <= q <= 1 - _RAREST:
            hint = f" For {q:g}%, give {q / 100:g}." if 1 < q < 100 else ""
            raise InputError(
                f"A quantile must be between 0 and 1, and no nearer to either than {_RAREST:f}, "
                f"but it is {q:.12g}.{hint}"
            )
        object.__setattr__(self, "q", q)


class QuantileFacts(NamedTuple):
    """Of the rows about a quantile curve. Those on it count in part as below."""

    share_below: float
    mean_loss: float
    peaks: int  # that the curve passes by as a baseline


def pinball(residuals: Array, q: float) -> Array:
    return np.asarray(residuals * (q - (residuals < 0)))


def share_below(errors: Array, width: float) -> Array:
    """Of each row, once it is blurred by a logistic kernel."""
    return np.asarray(0.5 - 0.5 * np.tanh(errors / (2 * width)))


class SmoothedPinball(NamedTuple):
    """The loss convolved with a logistic kernel of this `width`, about the error `centre`.

    Smoothing would move the quantile. The loss is therefore that of the probability at which
    the errors' scores add up to zero.

    Attributes
    ----------
    influences
        Each row's score over the mean information: the residual that pulls least squares as much.
    curvatures
        Each row's own information, over the mean.
    lever
        How far the curve moves with the logarithm of the width.
    """

    centre: float
    width: float
    influences: Array
    curvatures: Array
    lever: float

    @classmethod
    def about(cls, errors: Array, weights: Array, centre: float, width: float) -> "SmoothedPinball":
        below = share_below(errors - centre, width)
        curvatures = below * (1 - below) / width
        information = np.average(curvatures, weights=weights)
        scores = np.average(below, weights=weights) - below
        lever = float(np.average(errors - centre, weights=weights * curvatures))
        return cls(centre, width, scores / information, curvatures / information, lever)
