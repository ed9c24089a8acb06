"""The covariance of the effects of many levels, in room that is linear in them."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.space import Block, Space, spans


@dataclass(frozen=True, eq=False)
class LevelCovariance:
    """Of one column's table of levels, which has no rows in the model's root.

    Arrays start with outputs. `loadings` (levels by draws) are the levels' rows in the first few
    columns of that root, and `own` is the rest of each level's variance. Beside a level that is
    nested in it, much of that cancels, and leaves the `conditional` variance. `unseen` is the
    variance of a new level.
    """

    column: int
    loadings: Array
    own: Array
    conditional: Array
    unseen: Array

    def added_to(self, draws: Array, codes: Indices, alone: np.ndarray | bool) -> Array:
        """Add these levels to `draws` (outputs by rows by draws), and give their further variance,
        `alone` or beside known levels of other columns. An unseen level (−1) adds nothing."""
        is_seen = codes >= 0
        draws[..., : self.loadings.shape[2]] += self.loadings[:, codes] * is_seen[:, None]
        return np.asarray(np.where(alone, self.own[:, codes], self.conditional[:, codes]) * is_seen)

    def add_difference(self, draws: Array, codes: Indices, base: int) -> Array:
        """Add the draws of these levels less those of `base`, and give the further variances."""
        draws[..., : self.loadings.shape[2]] += self.loadings[:, codes] - self.loadings[:, [base]]
        return np.asarray((self.own[:, codes] + self.own[:, [base]]) * (codes != base))


def rooted(space: Space, covariances: tuple[LevelCovariance, ...]) -> dict[Block, slice]:
    """The blocks that have rows in the root, and where those are."""
    absorbed = {(each.column,) for each in covariances}
    blocks = [
        block for block in space.blocks or () if not (block.is_table and block.columns in absorbed)
    ]
    return dict(zip(blocks, spans(blocks, 1), strict=True))
