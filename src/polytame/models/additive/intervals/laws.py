"""Each family's own distribution of a new y, from its mean and variance, in normal scores."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.noise.families import Family
from polytame.noise.quantiles import is_heap

FARTHEST_SCORE = 8.0  # beyond which a probability rounds to 1
_LEAST_EXCESS = 1e-6  # of a count's variance over Poisson's
_HALVINGS = 80


@dataclass(frozen=True)
class NormalLaw:
    """The other laws override what differs."""

    mean: Array
    variance: Array

    def scores(self, y: Array) -> tuple[Array, Array]:
        """The normal scores of P(Y < y) and of P(Y ≤ y)."""
        scores = (y - self.mean) / np.sqrt(self.variance)
        return scores, scores

    def quantile(self, scores: Array) -> Array:
        return self.mean + np.sqrt(self.variance) * scores


@dataclass(frozen=True)
class AmountLaw(NormalLaw):
    """Tweedie's mass at zero, and above it the Gamma that gives the whole its mean and variance.

    Whole amounts are taken to have been rounded.
    """

    power: float
    is_whole: bool

    def scores(self, y: Array) -> tuple[Array, Array]:
        from scipy.special import gammainc

        nonzero, shape, scale = self._parts()
        ends = np.maximum(y + self.is_whole * np.array([[-0.5], [0.5]]), 0.0)
        below, through = 1 - nonzero + nonzero * gammainc(shape, ends / scale)
        return _scores_of(np.where(y > 0, below, 0.0)), _scores_of(through)

    def quantile(self, scores: Array) -> Array:
        from scipy.special import gammainccinv

        nonzero, shape, scale = self._parts()
        amounts = scale * gammainccinv(shape, np.minimum(_chances(-scores) / nonzero, 1.0))
        return np.asarray(np.rint(amounts) if self.is_whole else amounts)

    def _parts(self) -> tuple[Array, Array, Array]:
        relative = np.clip(self.variance / self.mean / self.mean, 1e-12, 1e12)
        with np.errstate(divide="ignore"):
            nonzero = -np.expm1(-1 / (relative * (2 - self.power)))
        shape = 1 / np.maximum((1 + relative) * nonzero - 1, 1e-12)
        return nonzero, shape, self.mean / nonzero / shape


@dataclass(frozen=True)
class CountLaw(NormalLaw):
    """The negative binomial, which is Poisson's where the variance is no more than the mean."""

    def scores(self, y: Array) -> tuple[Array, Array]:
        return _scores_of(np.where(y > 0, self._through(y - 1), 0.0)), _scores_of(self._through(y))

    def quantile(self, scores: Array) -> Array:
        """By bisection, between the limits of Cantelli's inequality."""
        chances, variance = _chances(scores), np.maximum(self.variance, self.mean)
        odds = chances / (1 - chances)
        below = np.maximum(np.floor(self.mean - np.sqrt(variance / odds)) - 1, -1.0)
        above = np.ceil(self.mean + np.sqrt(variance * odds))
        for _ in range(_HALVINGS):
            if (above - below <= 1).all():
                break
            middle = np.ceil((below + above) / 2)
            is_enough = self._through(middle) >= chances
            below, above = np.where(is_enough, below, middle), np.where(is_enough, middle, above)
        return np.asarray(above)

    def _through(self, counts: Array) -> Array:
        from scipy.special import betainc

        excess = np.maximum(self.variance / self.mean - 1, _LEAST_EXCESS)
        return np.asarray(betainc(self.mean / excess, counts + 1, 1 / (1 + excess)))


@dataclass(frozen=True)
class CensoredLaw:
    """A law whose values past a floor or a cap are heaped on it."""

    law: NormalLaw
    floor: float
    cap: float

    def scores(self, y: Array) -> tuple[Array, Array]:
        below, through = self.law.scores(y)
        below = np.where(y <= self.floor, np.minimum(through, -FARTHEST_SCORE), below)
        return below, np.where(y >= self.cap, np.maximum(below, FARTHEST_SCORE), through)

    def quantile(self, scores: Array) -> Array:
        return self.law.quantile(scores).clip(self.floor, self.cap)


@dataclass(frozen=True)
class Support:
    """The values that y takes. It is heaped on its `floor` and its `cap`, if it has them.

    Whole numbers and zeros count only under a log link.
    """

    is_whole: bool
    has_zeros: bool
    floor: float | None = None
    cap: float | None = None

    @classmethod
    def implied_by(cls, family: Family) -> "Support":
        return cls(family.power == 1, 0 < family.power < 2)

    @classmethod
    def of(cls, family: Family, y: Array, weights: Array) -> "Support":
        """From distinct rows."""
        is_whole, has_zeros = (y == np.rint(y)).all(), not y.all()
        floor, cap = (
            float(end) if is_heap(y == end, weights) else None for end in (y.min(), y.max())
        )
        is_log = family.has_log_link
        return cls(bool(is_log and is_whole), is_log and has_zeros, floor, cap)

    @property
    def is_continuous(self) -> bool:
        return self == Support(False, False)

    @property
    def bounds(self) -> tuple[float, float]:
        floor = -np.inf if self.floor is None else self.floor
        return floor, np.inf if self.cap is None else self.cap

    def law(self, family: Family, mean: Array, variance: Array) -> CensoredLaw:
        law = NormalLaw(mean, variance)
        if family.power == 1 and self.is_whole:
            law = CountLaw(mean, variance)
        elif family.has_log_link:
            law = AmountLaw(mean, variance, family.power if self.has_zeros else 2.0, self.is_whole)
        return CensoredLaw(law, *self.bounds)


def _chances(scores: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(ndtr(scores.clip(-FARTHEST_SCORE, FARTHEST_SCORE)))


def _scores_of(chances: Array) -> Array:
    from scipy.special import ndtri

    return np.asarray(ndtri(chances).clip(-FARTHEST_SCORE, FARTHEST_SCORE))
