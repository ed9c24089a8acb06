"""How many independent rows a table's weights stand for."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Design
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.sketch import Quantiles, Sketch, bits_of
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.copies import RowWeight, repeats_of, weighing_of
from polytame.rows.rows import ChangedRows, added
from polytame.rows.table import TableRows

_FEW_NUMBERS = 10


def weight_of_one_row(table: TableRows, sketches: Sequence[Sketch], family: Family) -> RowWeight:
    # Where no column has many numbers, rows recur even if X settles y.
    coarse = all(s.values.size <= _FEW_NUMBERS for s in sketches if isinstance(s, Quantiles))
    classes = bool(family.classes)
    if table.is_weighted:
        return weighing_of(table.chunks, bits_of).weight_of_one_row(coarse, classes)
    repeats = repeats_of(table.chunks, bits_of)
    return RowWeight(
        repeats.weight_of_one_row(coarse, classes), repeats.unevenness(coarse, classes)
    )


def discounted(table: TableRows, unit: float) -> TableRows:
    if unit == 1:
        return table
    return table._replace(chunks=ChangedRows(table.chunks, functools.partial(_divided, unit)))


def design_effect_of(fitter: Fitter, start: State) -> float:
    """The variance of the score over its information, by the residuals of a first fit.

    It is 1 if the weights are precisions, and Kish's if the noise is unrelated to them.
    """
    state, design = fitter.fit(start, final=False), Design(fitter.columns, start.blocks)
    task = functools.partial(_pearson_sums, design, fitter.family, state.coefficients)
    plain, weighted = fitter.rows_at(state).reduce(task, added).tolist()
    usual = fitter.rows / fitter.table.chunks.count
    return float(max(weighted / plain / usual, 1.0)) if plain else 1.0


def with_fewer_rows(fitter: Fitter, factor: float) -> Fitter:
    table, unevenness = discounted(fitter.table, factor), fitter.unevenness / factor
    return replace(fitter, table=table, rows=fitter.rows / factor, unevenness=unevenness)


def _pearson_sums(design: Design, family: Family, coefficients: Array, chunk: Chunk) -> Array:
    """Of the squared Pearson residuals, which hold the weights, and of these weighted again."""
    expansions = passes.expansions(design, family, coefficients, chunk)
    squares = np.hstack([each.score**2 / each.information for _, each in expansions])[0]
    return np.array([squares.sum(), squares @ chunk.weights])


def _divided(unit: float, chunk: Chunk) -> Chunk:
    return chunk._replace(weights=chunk.weights / unit)
