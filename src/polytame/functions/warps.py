"""Rising maps of one input.

Each is a chain of monotone float operations, so rounding may tie two values but not swap them.
"""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.passes.tensor import interpolated

_HUGE = 1e300
_LARGEST_LOGIT = 750.0  # beyond the logit of any float between 0 and 1


class Warp:
    def __call__(self, x: Array) -> Array:
        raise NotImplementedError

    @property
    def rises(self) -> bool:
        """Whether its parameters do make a rising map, as those from a file may not."""
        raise NotImplementedError


@dataclass(frozen=True)
class Affine(Warp):
    """(x − centre) / width, kept finite."""

    centre: float
    width: float

    def __call__(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = (x - self.centre) / self.width
        return scaled.clip(-_HUGE, _HUGE, out=scaled)

    def inverse(self, scaled: Array) -> Array:
        return self.centre + self.width * scaled

    @property
    def rises(self) -> bool:
        return self.width > 0


@dataclass(frozen=True)
class Asinh(Warp):
    """Maps `domain` onto [-1, 1], magnifying the part within about `width` of `centre`.

    Outside the domain it stays level.
    """

    centre: float = 0.0
    width: float = 1.0
    domain: Domain = (-1.0, 1.0)

    def __call__(self, x: Array) -> Array:
        low, high = self._ends()
        unscaled = np.arcsinh((x - self.centre) / self.width)
        return np.asarray(np.clip((unscaled - low) * (2 / (high - low)) - 1, -1, 1))

    def inverse(self, t: Array) -> Array:
        low, high = self._ends()
        return np.asarray(self.centre + self.width * np.sinh(low + (t + 1) * ((high - low) / 2)))

    def slope(self, x: Array) -> Array:
        return np.asarray(2 / np.ptp(self._ends()) / np.hypot(self.width, x - self.centre))

    @property
    def rises(self) -> bool:
        return self.width > 0 and bool(0 < np.diff(self._ends())[0] < np.inf)

    def _ends(self) -> Array:
        return np.asarray(np.arcsinh((np.array(self.domain) - self.centre) / self.width))


@dataclass(frozen=True)
class Logarithm(Warp):
    """ln(x − origin), which magnifies the low end; with `side` −1, its mirror −ln(origin − x)."""

    origin: float = 0.0
    side: int = 1

    def __call__(self, x: Array) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.side * np.log(self.side * (x - self.origin)))

    def inverse(self, u: Array) -> Array:
        return np.asarray(self.origin + self.side * np.exp(self.side * u))

    def slope(self, x: Array) -> Array:
        return np.asarray(self.side / (x - self.origin))

    @property
    def rises(self) -> bool:
        return self.side in (-1, 1)


@dataclass(frozen=True)
class Logit(Warp):
    """The logit, with 0 and 1 brought to within one unit of the levels in `inner`.

    Forests and neighbours give 0 and 1 to rows that are hardly surer than those next to them.
    """

    inner: Domain = (-_LARGEST_LOGIT, _LARGEST_LOGIT)

    @classmethod
    def suiting(cls, scores: Array) -> "Logit":
        between = (scores > 0) & (scores < 1)
        if between.all():
            return cls()
        ends = scores[between] if between.any() else np.array([0.5])
        low, high = cls()(np.array([ends.min(), ends.max()])).tolist()
        return cls(
            (
                low if scores.min() == 0 else -_LARGEST_LOGIT,
                high if scores.max() == 1 else _LARGEST_LOGIT,
            )
        )

    def __call__(self, x: Array) -> Array:
        inside = np.clip(x, 0.0, 1.0)
        with np.errstate(divide="ignore"):
            logits = np.log(inside / (1 - inside))
        levels = np.clip(logits, *self.inner)
        at = np.flatnonzero(levels != logits)
        excess = np.clip(logits[at], -_LARGEST_LOGIT, _LARGEST_LOGIT) - levels[at]
        # Margins may have fallen within [0, 1] by chance, so scores past it keep their order.
        levels[at] += np.sign(excess) * (1 - 1 / (1 + np.abs(excess))) + (x[at] - inside[at])
        return levels

    @property
    def rises(self) -> bool:
        return self.inner[0] <= self.inner[1]


@dataclass(frozen=True, eq=False)
class Ranks(Warp):
    """−cos πu, where u runs from 0 to 1 through `ranks` as x runs through `knots`.

    Tₖ(−cos πu) = ±cos kπu, so Chebyshev polynomials then resolve all ranks alike.
    """

    knots: Array
    ranks: Array

    def __call__(self, x: Array) -> Array:
        ranks = interpolated(frozen(x), frozen(self.knots), frozen(self.ranks))
        return np.asarray(-np.cos(np.pi * ranks))

    def quantiles(self, count: int) -> Array:
        """The x at evenly spaced ranks."""
        ranks, knots = np.linspace(0, 1, count), self.knots
        unit = 2.0**64 if np.abs(knots).max() > 1e280 else 1.0  # or the slopes would overflow
        return np.asarray(unit * np.interp(ranks, self.ranks, knots / unit))

    @property
    def rises(self) -> bool:
        knots, ranks = self.knots, self.ranks
        if not knots.shape == ranks.shape == (knots.size,):
            return False
        return bool((knots[1:] > knots[:-1]).all() and (np.diff(np.r_[0, ranks, 1]) >= 0).all())
