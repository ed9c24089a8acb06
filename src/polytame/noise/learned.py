"""What a fit has learned of its noise."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from polytame.arrays import Array, Indices

TailKind = Literal["normal", "heavy", "skewed right", "skewed left"]

# Normal scores of the probabilities at which quantiles are tabulated.
SCORES = np.linspace(-4.0, 4.0, 33)


@dataclass(frozen=True, eq=False)
class Size:
    """An SD along the polynomial's variable: straight between knots, and level beyond them."""

    knots: Array
    values: Array

    def __call__(self, x: Array) -> Array:
        return np.asarray(np.interp(x, self.knots, self.values))

    def times(self, factor: float) -> "Size":
        return Size(self.knots, self.values * factor)

    @property
    def varies(self) -> bool:
        return bool(self.values.min() < self.values.max())


EVEN = Size(np.zeros(1), np.ones(1))


class SharedError(NamedTuple):
    """The `share` of a reading's variance that all replicates at its x have in common, and the
    degrees of freedom that the levels leave to estimate it."""

    share: float
    freedom: float


@dataclass(frozen=True, eq=False)
class LearnedNoise:
    """A reading of weight w at x has the SD size(x)/√w, in units of the fit's own noise SD.

    Attributes
    ----------
    freedom
        The degrees of freedom that the size at one x is worth.
    quantiles
        Of a reading's error over its SD, at the normal `SCORES`; None where the noise is normal.
    correlation
        Between neighbouring rows along x, in an autoregression that gives a long mean its variance.
    outliers
        The positions in the user's rows of the slips that were discounted, rising.
    log_odds
        Against even, independent, normal noise.
    weight_power
        The power of w that stands for w in that SD: below 1 where the weights are no precisions.
    tied_correlation
        What neighbouring rows really have, where x is tied: less, but among many rows. Otherwise 0.
    """

    size: Size
    freedom: float
    tails: TailKind
    quantiles: Array | None
    correlation: float
    outliers: Indices
    log_odds: float
    shared: SharedError | None = None
    weight_power: float = 1.0
    tied_correlation: float = 0.0


TEXTBOOK = LearnedNoise(EVEN, np.inf, "normal", None, 0.0, np.empty(0, np.intp), -np.inf)
