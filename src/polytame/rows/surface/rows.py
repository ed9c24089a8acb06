"""A surface's checked rows, and the standard units that passes read them in."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polytame.arrays import Array, Domain, Indices, frozen
from polytame.functions.axis import Axis
from polytame.functions.design import Design
from polytame.functions.surface import exact_interval, surface_space
from polytame.rows.chunk import Chunk
from polytame.rows.curve import Scaling
from polytame.rows.rows import ChangedRows, Rows

_FIRST_LOOK = 1024  # rows, which show enough distinct values of most columns


@dataclass
class SurfaceRows:
    """Passes read `chunks`, whose columns are numbers in `domains`, and whose y is the user's.

    Standard y is y·y_scale − offset, and the other units are those of `CurveRows`. In `orders`,
    each row is a term and the first is the constant; each column is an input.
    """

    names: tuple[str, ...]
    axes: tuple[Axis, ...]
    domains: tuple[Domain, ...]
    roundings: tuple[float, ...]  # the error that each column's float type leaves in its values
    chunks: Rows
    weighting: str  # "equal", "weights" or "sigma"
    given: int
    y_scale: float
    root_scale: float
    offset: float
    known_variance: float | None
    weight_range: Domain  # of the standard weights
    doubted: set[int] = field(default_factory=set)  # columns warned of; shared by reweighted rows

    @property
    def count(self) -> int:
        return self.chunks.count

    @property
    def scaling(self) -> Scaling:
        from_sigma = self.known_variance is not None
        return self.y_scale, self.offset, 1.0 if from_sigma else self.root_scale**2

    @property
    def intervals(self) -> Array:
        """A row for each column: what is mapped onto [-1, 1]."""
        return frozen(list(map(exact_interval, self.domains)))

    def design(self, orders: Indices) -> Design:
        """The Chebyshev products, which take a chunk's `columns`."""
        return _design(np.asarray(orders, np.intp).tobytes(), self.domains, self.names)

    def distinct(self, most: int) -> tuple[int, ...]:
        """How many values each column takes, counting no further than `most`."""
        task, merge = functools.partial(_some_values, most), functools.partial(_united, most)
        return tuple(map(len, self.chunks.reduce(task, merge)))

    def changed(self, change: Callable[[Chunk], Chunk]) -> "SurfaceRows":
        """The same columns, with the y and weights that a function of each chunk gives."""
        return self.over(ChangedRows(self.chunks, change))

    def over(self, chunks: Rows) -> "SurfaceRows":
        """Other rows in the same units."""
        return replace(self, chunks=chunks)


@functools.lru_cache(maxsize=4)  # a fit reads its rows in the same terms several times
def _design(orders: bytes, domains: tuple[Domain, ...], names: tuple[str, ...]) -> Design:
    space = surface_space(np.frombuffer(orders, np.intp).reshape(-1, len(names)), domains, names)
    return Design(space.inputs, space.blocks or ())


def _some_values(most: int, chunk: Chunk) -> list[Array]:
    def of(column: Array) -> Array:
        values = np.unique(column[:_FIRST_LOOK])
        return (values if values.size >= most else np.unique(column))[:most]

    return list(map(of, chunk.columns))


def _united(most: int, parts: Sequence[list[Array]]) -> list[Array]:
    return [np.unique(np.concatenate(values))[:most] for values in zip(*parts, strict=True)]
