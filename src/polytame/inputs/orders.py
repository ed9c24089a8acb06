"""The order that a categorical column declares for its levels."""

import graphlib
import itertools
from collections.abc import Iterable
from typing import Any

from polytame.inputs.containers import arrow_dictionary, is_dictionary

Order = tuple[str, ...]


def declared_levels(column: Any) -> list[list[Any]]:
    """Those of each part of an ordered pandas Categorical, Polars Enum or Arrow dictionary."""
    dtype: Any = getattr(column, "dtype", None)
    kind = type(dtype).__name__
    if kind == "Enum" or (kind == "CategoricalDtype" and dtype.ordered):
        return [dtype.categories.to_list()]
    if not is_dictionary(column) or not (arrow := arrow_dictionary(column)).type.ordered:
        return []
    return [chunk.dictionary.to_pylist() for chunk in getattr(arrow, "chunks", [arrow])]


def common_order(orders: Iterable[Order]) -> Order:
    """The one order that agrees with all of these, or none if they clash or leave it open."""
    if len(distinct := set(orders) - {()}) < 2:
        return min(distinct, default=())
    sorter = graphlib.TopologicalSorter[str]({order[0]: () for order in distinct})
    neighbours = {pair for order in distinct for pair in itertools.pairwise(order)}
    for lower, higher in neighbours:
        sorter.add(higher, lower)
    try:
        merged = tuple(sorter.static_order())
    except graphlib.CycleError:
        return ()
    return merged if neighbours.issuperset(itertools.pairwise(merged)) else ()
