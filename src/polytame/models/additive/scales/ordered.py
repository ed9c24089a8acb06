"""Ordered categories: an effect that is smooth along the order, and each level's own departure.

The evidence sizes the two parts, so an order that means nothing costs next to nothing. A shaped
column has the smooth part alone, and a departure only for its missing values.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from polytame.functions.axis import NUMBERS
from polytame.functions.function import Function
from polytame.functions.inputs import CategoryInput, NumberInput, OrderedInput
from polytame.functions.space import spans
from polytame.inputs.orders import Order
from polytame.models.additive.effects import Effects
from polytame.models.additive.sketch import Quantiles, Sketch, column_of


def ordered_column(
    sketch: Sketch, order: Order, name: str, shapes: tuple[str, ...], straight: bool, unit: float
) -> OrderedInput:
    """The arguments are those of `column_of`."""
    plain = column_of(sketch, name, (), straight, unit)
    assert isinstance(sketch, Counter) and isinstance(plain, CategoryInput)
    masses = np.array([sketch[level] for level in order], float)
    seen = np.flatnonzero(masses)
    spread = Quantiles(NUMBERS, seen.astype(float), masses[seen], sketch[None])
    positions = column_of(spread, name, shapes, straight and bool(shapes), unit)
    assert isinstance(positions, NumberInput)
    # With a degree and no shape nothing is smooth, so nothing is known of a level without rows.
    others = [] if straight and not shapes else order
    levels = tuple(dict.fromkeys([*plain.levels, *others]))
    shares = np.pad(plain.shares, (0, len(levels) - len(plain.levels)))
    return OrderedInput(name, levels, shares, order, positions)


def between_neighbours(model: Effects) -> Function:
    """Bring each level without rows between its neighbours, by a departure that no row sees."""
    coefficients, blocks = model.function.coefficients.copy(), model.function.space.blocks or ()
    for block, place in zip(blocks, spans(blocks, 1), strict=True):
        column = model.columns[index := block.columns[0]]
        if block.factors != ((index, "levels"),) or not isinstance(column, OrderedInput):
            continue
        if column.shapes or block.size < len(column.levels) or column.shares.all():
            continue
        codes = np.array([column.code_of(level) for level in column.order])
        effects = model.effect(index, np.array(column.order, object)).values
        effects = effects.reshape(codes.size, -1).T
        seen = np.flatnonzero(column.shares[codes])
        empty = np.setdiff1d(np.arange(seen[0], seen[-1]), seen)
        above = seen.searchsorted(empty)
        limits = np.sort([effects[:, seen[above - 1]], effects[:, seen[above]]], axis=0)
        moves = effects[:, empty].clip(*limits) - effects[:, empty]
        coefficients[:, place.start + codes[empty]] += moves
    return replace(model.function, coefficients=coefficients)
