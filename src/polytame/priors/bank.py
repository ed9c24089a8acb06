"""A set of Gaussian priors that compete by evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Indices, frozen

Families = Iterator[tuple[float, Array]]  # prior odds, and features in rows


@dataclass(frozen=True)
class Bank:
    """Family f is a sum of the rows `starts[f]:starts[f + 1]` of `features`, with independent
    normal amplitudes.

    The columns of `features` are the highest coefficients; those below are left free.
    Each family's squares add up to 1, so its size does not depend on where the rows happen to lie.
    """

    features: Array
    starts: Indices
    log_odds: Array

    @classmethod
    def of(cls, families: Iterable[tuple[float, Array]]) -> "Bank":
        odds, features = zip(*families, strict=True)
        starts = np.cumsum([0, *map(len, features)], dtype=np.intp)
        scaled = [rows / np.linalg.norm(rows) for rows in features]
        return cls(frozen(np.concatenate(scaled)), starts, np.log(odds))

    def keeping(self, is_kept: np.ndarray) -> "Bank":
        sizes = np.diff(self.starts)
        features, starts = (
            self.features[is_kept.repeat(sizes)],
            np.zeros(is_kept.sum() + 1, np.intp),
        )
        starts[1:] = sizes[is_kept].cumsum()
        return Bank(frozen(features), starts, self.log_odds[is_kept])
