"""Point out values of y that are out of scale and that X does not explain, such as −9999.

They stay in the total of y. In a table, a rare fee, gift or claim looks just the same.
"""

import functools

import numpy as np

from polytame.arrays import Array
from polytame.errors import warn
from polytame.functions.design import Design
from polytame.models.additive import passes
from polytame.models.additive.newton import Fitter, State
from polytame.noise.families import Family
from polytame.rows.chunk import Chunk
from polytame.rows.extremes import Extremes, extremes_of, merge_extremes
from polytame.rows.rows import added
from polytame.solve.slips.codes import Cut, cuts_among

_FAR_IF_SINGLE = 30.0  # in spans of the other values
_EXPLAINED = 0.5  # of the way from the other values


def warn_of_codes(fitter: Fitter, state: State) -> None:
    """Zero is never taken for a code, since many outcomes are either nothing or much."""
    rows, design = fitter.rows_at(state), Design(fitter.columns, state.blocks)
    extremes = fitter.table.chunks.reduce(_extremes, merge_extremes)
    for cut in cuts_among(extremes, rows.count, fitter.copies, True, _FAR_IF_SINGLE):
        values = [y for y in extremes.values if not cut.low <= y <= cut.high]
        task = functools.partial(_explained_sums, cut, design, fitter.family, state.coefficients)
        count, explained = rows.reduce(task, added)
        if all(values) and explained < _EXPLAINED * count:
            warn(
                f"y is {' or '.join(f'{y:g}' for y in values)} in {count:,.0f} of the rows, which "
                f"X does not explain. All others lie from {cut.low:g} to {cut.high:g}. If that is "
                "a slip or a code for a missing value, leave it out: it shifts every prediction."
            )
            return


def _extremes(chunk: Chunk) -> Extremes:
    return extremes_of(chunk.y)


def _explained_sums(
    cut: Cut, design: Design, family: Family, coefficients: Array, chunk: Chunk
) -> Array:
    """The rows outside the cut, and the shares of their distances that the fit goes."""
    far, sums = chunk.taking(cut.is_outside(chunk)), np.zeros(2)
    for part, _, predictor in passes.predictors(design, coefficients, far):
        y = far.y[part]
        nearest = y.clip(cut.low, cut.high)
        shares = (family.link.mean(predictor[0]) - nearest) / (y - nearest)
        sums += y.size, shares.sum()
    return sums
