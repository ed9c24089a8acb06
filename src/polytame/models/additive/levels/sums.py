"""The pass that sums the rows of each level."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array, Indices, frozen
from polytame.functions.design import Design
from polytame.kernels.passes.tensor import add_by_level
from polytame.models.additive import passes
from polytame.models.additive.levels.columns import LevelColumns
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added

_BATCH_ROWS, _ROOT_ROWS = 544, 4096


class LevelSums(NamedTuple):
    """With indicators Z, functions X and information W, for one output.

    `gram` is ZᵀWZ, which is sparse, and `cross` is ZᵀWX. `own_squares` and `own_information` are
    what each row's product with itself adds to the squares of a level's score, were its effect
    zero, and of its information.

    If the columns are factored, `gram` pairs the later ones only with the first. Their products
    with each other are those of the `roots`, which are runs of the rows of √W·Z.
    """

    gram: Any
    score: Array
    own_squares: Array
    own_information: Array
    cross: Array
    roots: list[Any]


class Present(NamedTuple):
    """Each output's `cross` has a row only for these levels, so that small chunks stay small."""

    levels: Indices
    outputs: list[LevelSums]

    def at_every_level(self) -> list[LevelSums]:
        """An ordered column can have levels without rows."""
        size = self.outputs[0].score.size
        return self.outputs if self.levels.size == size else _merged([self], np.arange(size))


def level_sums(
    columns: LevelColumns,
    design: Design,
    family: Family,
    coefficients: Array,
    effects: Array,
    chunk: Chunk,
) -> Present:
    from scipy.sparse import csr_array, diags_array

    codes, size = columns.codes(chunk), effects.shape[1]
    is_present = np.bincount(codes.ravel(), minlength=size) > 0
    places = np.ascontiguousarray((np.cumsum(is_present) - 1)[codes.T])
    crosses = np.zeros((len(effects), is_present.sum(), design.size))
    scores, informations = np.empty((2, len(effects), chunk.y.size))
    held, stop = columns.holding(effects, chunk), 0
    for batch, expansion in passes.expansions(design, family, coefficients, held, _BATCH_ROWS):
        part = slice(stop, stop := stop + batch.count)
        scores[:, part], informations[:, part] = expansion.score, expansion.information
        matrix = batch.matrix()
        for cross, information in zip(crosses, informations, strict=True):
            add_by_level(matrix, frozen(information[part]), places[part], cross)

    def by_level(values: Array) -> Array:
        each = np.broadcast_to(values, codes.shape)
        return np.asarray(np.bincount(codes.ravel(), each.ravel(), size), float)

    def indicators(values: Array) -> Any:
        starts = np.arange(0, codes.size + 1, len(codes))
        return csr_array((values.repeat(len(codes)), codes.T.ravel(), starts), (values.size, size))

    transposed = indicators(np.ones(chunk.y.size)).T.tocsr()
    first = columns.sizes[0]

    def gram(information: Array) -> Any:
        if not columns.is_factored:
            return transposed @ indicators(information)
        with_first = transposed @ indicators(information)[:, :first]
        with_first.resize(size, size)
        return with_first + diags_array(by_level(information) * (np.arange(size) >= first))

    def roots(information: Array) -> list[Any]:
        if not columns.is_factored:
            return []
        root = indicators(np.sqrt(information))[:, first:]
        return [root[start : start + _ROOT_ROWS] for start in range(0, chunk.y.size, _ROOT_ROWS)]

    outputs = [
        LevelSums(
            gram(information),
            by_level(score),
            by_level((score + information * own[codes]) ** 2 / chunk.weights),
            by_level(information**2 / chunk.weights),
            cross,
            roots(information),
        )
        for score, information, own, cross in zip(
            scores, informations, effects, crosses, strict=True
        )
    ]
    return Present(np.flatnonzero(is_present), outputs)


def merge_level_sums(parts: Sequence[Present]) -> Present:
    levels = np.flatnonzero(np.bincount(np.concatenate([part.levels for part in parts])))
    return Present(levels, _merged(parts, levels))


def _merged(parts: Sequence[Present], levels: Indices) -> list[LevelSums]:
    outputs = []
    for each in zip(*(part.outputs for part in parts), strict=True):
        cross = np.zeros((levels.size, each[0].cross.shape[1]))
        for part, sums in zip(parts, each, strict=True):
            places = levels.searchsorted(part.levels).reshape(-1, 1)
            add_by_level(sums.cross.T, frozen(np.ones(len(places))), places, cross)
        gram, score, squares, information = added([sums[:4] for sums in each])
        roots = [root for sums in each for root in sums.roots]
        outputs.append(LevelSums(gram, score, squares, information, cross, roots))
    return outputs


def level_gradient(
    columns: LevelColumns,
    design: Design,
    family: Family,
    coefficients: Array,
    effects: Array,
    chunk: Chunk,
) -> tuple[passes.Gradient, Array]:
    """The functions' gradient, and the levels' scores."""
    deviance, dense, scores = 0.0, np.zeros_like(coefficients), []
    held = columns.holding(effects, chunk)
    for batch, expansion in passes.expansions(design, family, coefficients, held, _BATCH_ROWS):
        deviance += float(expansion.deviance.sum())
        dense += expansion.score @ batch.matrix().T
        scores.append(expansion.score)
    codes, size = columns.codes(chunk), effects.shape[1]
    by_level = [sum(np.bincount(own, row, size) for own in codes) for row in np.hstack(scores)]
    return passes.Gradient(deviance, dense), np.array(by_level)
