"""The levels' own equations, M = ZᵀWZ + ridge.

The largest column's block is diagonal, so it is eliminated exactly. The others are left to
conjugate gradients, which take one step for a column that the first is nested in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.kernels.passes.sparse import add_gram_product
from polytame.models.additive.levels.krylov import Krylov

_SOLVE_TOLERANCE, _SCHUR_TOLERANCE = 1e-14, 1e-5
_ROUNDING = 1e-13  # of a Gram matrix's diagonal, which keeps its Schur complement definite
_DENSE_SHARE = 0.4  # of entries, from which on dense products are the quicker
_CACHED_LEVELS = 1024
_DRAWN_NUMBERS, _FEWEST_AT_ONCE = 2**18, 8


class LevelGram:
    """ZᵀWZ in blocks: the `first` levels, the rest, and the `coupling` of the rest to them."""

    def __init__(self, gram: Any, first: int, roots: Sequence[Any] = ()) -> None:
        self.first, self.diagonal, self._roots = first, gram.diagonal(), roots
        coupling = gram[first:, :first]
        self.squared_coupling = coupling.power(2)
        self.coupling, self._rest = map(_quickest, (coupling, gram[first:, first:]))
        self._is_sparse = self.coupling is coupling
        if self._is_sparse:  # a row for each of the first levels, which are then read in order
            self.coupling = coupling.tocsc()

    def rest_times(self, vectors: Array) -> Array:
        if self._roots:
            return np.asarray(sum(root.T @ (root @ vectors) for root in self._roots))
        return np.asarray(self._rest @ vectors)

    def add_coupled(self, weights: Array, vectors: Array, out: Array) -> None:
        """Add coupling·diag(weights)·couplingᵀ·vectors to `out`."""
        coupling = self.coupling
        if self._is_sparse:
            add_gram_product(
                coupling.indptr, coupling.indices, coupling.data, weights, vectors, out
            )
        else:
            out += coupling @ (weights[:, None] * (coupling.T @ vectors))


@dataclass(frozen=True)
class LevelSystem:
    """`ridge` is each level's prior precision, in units of the noise's."""

    gram: LevelGram
    ridge: Array

    @cached_property
    def diagonal(self) -> Array:
        return np.asarray(self.gram.diagonal + self.ridge)

    def solve(self, targets: Array, tolerance: float = _SOLVE_TOLERANCE) -> Array:
        """M⁻¹·targets, for one vector or for columns."""
        columns, first = targets.reshape(len(targets), -1), self.gram.first
        solution = columns / self.diagonal[:, None]
        if first < len(columns):
            alone = solution[:first]
            rest = self._rest.solve(columns[first:] - self.gram.coupling @ alone, tolerance)
            alone -= self._following(rest)
            solution[first:] = rest
        return np.asarray(solution.reshape(targets.shape))

    def eliminated(self, gram: Array, cross: Array) -> Array:
        """What the levels leave of the functions' Gram matrix: gram − crossᵀ·M⁻¹·cross."""
        first, roots = self.gram.first, np.sqrt(self._pivots)
        left = gram + _ROUNDING * np.diag(gram.diagonal())
        for start in range(0, first, _CACHED_LEVELS):
            run = slice(start, min(start + _CACHED_LEVELS, first))
            whitened = cross[run] / roots[run]
            left -= whitened.T @ whitened
        targets = cross[first:] - self.gram.coupling * (1 / self._pivots.T) @ cross[:first]
        return self._rest.eliminated(left, targets, _SCHUR_TOLERANCE)

    def draws(self, count: int) -> Iterator[Array]:
        """A few at a time, `count` fixed draws from M⁻¹, less the first column's own variance."""
        rng, size = np.random.default_rng(0), len(self.ridge) - self.gram.first
        width = max(_DRAWN_NUMBERS // len(self.ridge), _FEWEST_AT_ONCE)
        for start in range(0, count if size else 0, width):
            rest = self._rest.draws(rng.choice([-1.0, 1.0], (size, min(width, count - start))))
            yield np.vstack([-self._following(rest), rest]) / np.sqrt(count)

    @property
    def undrawn_variances(self) -> Array:
        """What the squares of the draws leave out of the diagonal of M⁻¹."""
        return np.pad(1 / self._pivots[:, 0], (0, len(self.ridge) - self.gram.first))

    @property
    def row_variances(self) -> Array:
        """What each level adds to the variance of the predictor, on average over its rows.

        The first column takes up what it can of the others' errors: where it is nested in them,
        nearly all. Covariances among those others are left out.
        """
        gram, first = self.gram, self.gram.first
        pivots, information = self._rest.diagonal[:, 0], gram.diagonal[first:]
        taken = gram.squared_coupling @ (self.ridge / self.diagonal**2)[:first]
        left = np.maximum(pivots - self.ridge[first:] - taken, 0.0)
        shares = np.divide(left, information, out=np.ones_like(left), where=information > 0)
        return np.concatenate([1 / self.diagonal[:first], shares / pivots])

    @property
    def _pivots(self) -> Array:
        return self.diagonal[: self.gram.first, None]

    def _following(self, rest: Array) -> Array:
        """How far the first column's effects fall if the others rise by this."""
        return np.asarray(self.gram.coupling.T @ rest / self._pivots)

    @cached_property
    def _rest(self) -> Krylov:
        gram, ridge = self.gram, self.ridge[self.gram.first :, None]
        weights = -1 / self._pivots[:, 0]

        def times(rest: Array) -> Array:
            product = gram.rest_times(rest) + ridge * rest
            gram.add_coupled(weights, rest, product)
            return np.asarray(product)

        taken = gram.squared_coupling @ (1 / self._pivots)
        return Krylov(times, np.maximum(self.diagonal[gram.first :, None] - taken, ridge))


def _quickest(matrix: Any) -> Any:
    return matrix.toarray() if matrix.nnz >= _DENSE_SHARE * np.prod(matrix.shape) else matrix
