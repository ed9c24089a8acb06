"""The covariance of the effects of many levels, in room that is linear in them."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.space import Block, Space, spans


@dataclass(frozen=True, eq=False)
class LevelCovariance:
    """Of one column's own term, which has no rows in the model's root. Arrays start with outputs.

    `loadings` (levels by draws) are the levels' rows in the first few columns of that root, and
    `own` is the rest of each level's variance. Where columns are nested, much of that cancels in a
    prediction, which takes the `conditional` variance, given all other effects. `unseen` is the
    variance of a new level.
    """

    column: int
    loadings: Array
    own: Array
    conditional: Array
    unseen: Array

    def effect_variances(self, codes: Indices) -> Array:
        """Rows by outputs. An unseen level, of code −1, has the mean effect by definition."""
        variances = self.own + np.square(self.loadings).sum(axis=2)
        return np.asarray(variances[:, codes] * (codes >= 0)).T

    def add_to(self, draws: Array, variances: Array, codes: Indices) -> None:
        """Add to a predictor's `draws` (outputs by rows by draws) and its further `variances`."""
        is_seen = codes >= 0
        draws[..., : self.loadings.shape[2]] += self.loadings[:, codes] * is_seen[:, None]
        variances += self.conditional[:, codes] * is_seen

    def add_difference(self, draws: Array, codes: Indices, base: int) -> Array:
        """Add the draws of these levels less those of `base`, and give the further variances."""
        draws[..., : self.loadings.shape[2]] += self.loadings[:, codes] - self.loadings[:, [base]]
        return np.asarray((self.own[:, codes] + self.own[:, [base]]) * (codes != base))


def rooted(space: Space, covariances: tuple[LevelCovariance, ...]) -> dict[Block, slice]:
    """The blocks that have rows in the root, and where those are."""
    absorbed = {(each.column,) for each in covariances}
    blocks = [block for block in space.blocks or () if block.columns not in absorbed]
    return dict(zip(blocks, spans(blocks, 1), strict=True))
