"""Find the steps and spikes that the rows show at heaped values, and give them room."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.design import Design
from polytame.functions.inputs import Input, NumberInput
from polytame.functions.space import Block, FactorKey
from polytame.kernels.passes.tensor import interpolated
from polytame.models.additive import passes
from polytame.models.additive.column import POLYNOMIAL_SCALES, extends, factors_over
from polytame.models.additive.newton import Fitter, State
from polytame.models.additive.scales.ranks import Spacing
from polytame.models.additive.search.planner import Planner
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.rows import added

_WINDOWS = np.array([[0.003], [0.015], [0.06]])  # shares of the mass on each side of a gap
_SHOWN = (6.0, 12.0)  # score statistics over which belief in a step goes from none to full


def with_steps(
    fitter: Fitter, planner: Planner, state: State, spacings: Mapping[int, Spacing]
) -> tuple[Fitter, Planner, State]:
    """Fit on the smooth scales, and widen each steep gap across which the residuals jump."""
    heaped = {
        index: spacing
        for index, spacing in spacings.items()
        if spacing.steep_gaps.size and not extends(fitter.columns[index])
    }
    if not heaped:
        return fitter, planner, state
    state = fitter.fit(state, final=False)
    values = {k: (fitter.columns[k], spacing.values) for k, spacing in heaped.items()}
    design = Design(fitter.columns, state.blocks)
    task = functools.partial(_sums, design, fitter.family, state.coefficients, values)
    columns, stepped = list(fitter.columns), set[int]()
    for index, sums in zip(heaped, fitter.rows_at(state).reduce(task, added), strict=True):
        statistics = _jumps(heaped[index], sums) / state.posteriors[0].noise_variance
        if (steps := np.interp(statistics, _SHOWN, (0.0, 1.0))).any():
            column = columns[index]
            assert isinstance(column, NumberInput)
            factors = factors_over(*heaped[index].scale(steps), extends=False)
            columns[index] = replace(column, factors=factors)
            stepped.add(index)
    if not stepped:
        return fitter, planner, state
    planner = replace(planner, columns=columns, stepped=frozenset(stepped))
    return replace(fitter, columns=columns), planner, _restarted(state, planner)


def _restarted(state: State, planner: Planner) -> State:
    """A warm start on the new scales, where no product of functions is known."""

    def factor(index: int, scale: str) -> FactorKey:
        is_only_scale = planner.columns[index].shapes and scale in POLYNOMIAL_SCALES
        return planner.factor(index) if is_only_scale else (index, scale)

    blocks = [Block(tuple(starmap(factor, b.factors)), b.orders) for b in state.blocks]
    return state.for_other_weights().moved_to(blocks)


def _sums(
    design: Design,
    family: Family,
    coefficients: Array,
    values: dict[int, tuple[Input, Array]],
    chunk: Chunk,
) -> list[Array]:
    """For each column, the score and the information at or just below each value, by output."""
    expansions = passes.expansions(design, family, coefficients, chunk)
    rows = np.concatenate([[each.score, each.information] for _, each in expansions], axis=-1)
    sums = []
    for index, (column, own) in values.items():
        assert isinstance(column, NumberInput)
        x = column.axis.numbers(chunk.columns[index])
        known = ~np.isnan(x)
        places = interpolated(frozen(x[known]), frozen(own), frozen(np.arange(own.size)))
        cells = np.ceil(places).astype(np.intp)
        sums.append(np.array([[np.bincount(cells, r[known], own.size) for r in p] for p in rows]))
    return sums


def _jumps(spacing: Spacing, sums: Array) -> Array:
    """At each steep gap, the largest score statistic for a difference between its two sides."""
    below, gaps = np.cumsum(spacing.masses), spacing.steep_gaps
    first = below.searchsorted(below[gaps] - _WINDOWS * below[-1], "right")
    last = np.minimum(below.searchsorted(below[gaps] + _WINDOWS * below[-1]), below.size - 1)
    totals = np.cumsum(np.insert(sums, 0, 0.0, axis=-1), axis=-1)
    middle = totals[..., None, gaps + 1]
    sides = np.array([middle - totals[..., first], totals[..., last + 1] - middle])
    scores, information = sides[:, 0], np.maximum(sides[:, 1], 1e-12 * totals[1, :, -1:, None])
    jumps = np.diff(scores / information, axis=0)[0]
    return np.asarray((jumps**2 / (1 / information).sum(axis=0)).max(axis=(0, 1)))
