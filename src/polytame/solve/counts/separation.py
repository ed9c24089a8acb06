"""Where trials go from all failing to all succeeding, or the reverse, with no row between."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.rows.chunk import Chunk
from polytame.rows.rows import Rows


def leap_in(rows: Rows) -> Domain | None:
    """The x of the rows on either side of it. Any curve that leaps there fits them as well."""
    lowest, negated_highest = rows.reduce(_extremes, np.minimum.reduce)
    low, high = -float(negated_highest.max()), float(lowest.max())
    return (low, high) if -np.inf < low < high else None


def _extremes(chunk: Chunk) -> Array:
    """The least x, and the least −x, of the rows with a failure and of those with a success."""
    kinds = chunk.x[chunk.y < 1], chunk.x[chunk.y > 0]
    return np.array([[(sign * x).min(initial=np.inf) for x in kinds] for sign in (1, -1)])
