"""What a surface has learned of its noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Indices
from polytame.noise.learned import EVEN, Size, TailKind


@dataclass(frozen=True, eq=False)
class SurfaceSize:
    """A product of one size along each column, and a last one along the surface's own value."""

    factors: tuple[Size, ...]

    @classmethod
    def even(cls, width: int) -> "SurfaceSize":
        return cls((EVEN,) * (width + 1))

    def __call__(self, columns: Sequence[Array], values: Array) -> Array:
        sizes = np.ones(values.size)
        for factor, along in zip(self.factors, [*columns, values], strict=True):
            sizes *= factor(along) if factor.varies else factor.values[0]
        return sizes

    def times(self, factor: float) -> "SurfaceSize":
        return SurfaceSize((self.factors[0].times(factor), *self.factors[1:]))

    @property
    def varies(self) -> bool:
        return any(factor.varies for factor in self.factors)


@dataclass(frozen=True, eq=False)
class SurfaceNoise:
    """As `LearnedNoise`. The knots of `size` are in the columns' numbers and the user's y."""

    size: SurfaceSize
    freedom: float
    tails: TailKind
    quantiles: Array | None
    outliers: Indices
