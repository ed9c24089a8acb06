"""The inputs of an additive model: the scales of a column of numbers, and checks of new values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.factor import HIGHEST_DEGREE, Factor
from polytame.functions.inputs import CategoryInput, Input, OrderedInput
from polytame.functions.warps import Affine, Ranks
from polytame.inputs.tables import Values, column_values
from polytame.polynomial.basis import Basis

POLYNOMIAL_SCALES = ("own", "rank")
_BASIS = Basis("chebyshev", HIGHEST_DEGREE, (-1.0, 1.0))  # blocks take members from it


def factors_over(knots: Array, ranks: Array, extends: bool) -> dict[str, Factor]:
    """`knots` rise over the training range, and `ranks` rise with them from 0 to 1.

    Outside the range, effects follow their tangents if the column `extends`, or else stay level.
    """
    low, high = (0.5 * knots[[0, -1]]).tolist()
    own = Factor(_BASIS, "constant", (Affine(low + high, (high - low) or 1.0),))
    return {
        "own": replace(own, extrapolate="linear") if extends else own,
        "rank": Factor(_BASIS, "constant", (Ranks(knots, ranks),)),
    }


def is_column(column: Input) -> bool:
    """Whether an input has all that an additive model expects of it."""
    if isinstance(column, CategoryInput):
        return not isinstance(column, OrderedInput) or is_column(column.positions)
    warps = {scale: [*map(type, factor.warps)] for scale, factor in column.factors.items()}
    if warps != {"own": [Affine], "rank": [Ranks]} or column.axis.log or column.filler is None:
        return False
    knots = rank_scale(column).knots
    return bool(knots[0] <= column.filler <= knots[-1])


def own_scale(column: Input) -> Affine:
    (warp,) = column.factors["own"].warps
    assert isinstance(warp, Affine)
    return warp


def rank_scale(column: Input) -> Ranks:
    (warp,) = column.factors["rank"].warps
    assert isinstance(warp, Ranks)
    return warp


def extends(column: Input) -> bool:
    """Whether its effects go on without limit."""
    return any(factor.extrapolate == "linear" for factor in column.factors.values())


def grid_of(column: Input, count: int) -> np.ndarray:
    """Every level, or points over the training range that are closer where the rows were."""
    if isinstance(column, CategoryInput):
        return np.array(in_order(column, column.levels), object)
    return column.axis.values(np.unique(rank_scale(column).quantiles(count)))


def in_order(column: CategoryInput, levels: Sequence[str | None]) -> list[str | None]:
    """These levels along the column's order if it has one, and then the missing level."""
    order = column.order if isinstance(column, OrderedInput) else ()
    places: dict[str | None, int] = {level: place for place, level in enumerate(order)}
    return sorted(levels, key=lambda level: places.get(level, len(places)))


def checked_column(column: Input, given: Any) -> Values:
    if isinstance(column, CategoryInput):
        return column_values(given, column.name, categorical=True)
    if column.axis.kind == "dates" and not np.ma.isMaskedArray(given):
        given = column.axis.checked(given, f"Column {column.name!r}")[0]  # which may be text
    values = column_values(given, column.name, categorical=False)
    values = column.axis.checked(values, f"column {column.name!r}")[0]
    refuse_infinity(values, column.name)
    return values


def refuse_infinity(values: np.ndarray, name: str) -> None:
    if values.dtype.kind in "fO" and np.isinf(values.astype(float, copy=False)).any():
        raise InputError(f"Column {name!r} holds infinity. Replace it with a number, or with NaN.")
