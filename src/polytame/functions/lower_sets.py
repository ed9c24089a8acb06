"""Sets of products of polynomials, as a row of orders for each product.

A lower set holds, with each product, all those of lower orders. It therefore spans the same
surfaces in every basis and about every origin.
"""

import functools
from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, Indices

HIGHEST_ORDER = 63  # that a key can hold
_BITS = 6


def graded(orders: Indices) -> Indices:
    """The distinct rows, by total degree, and then with the first column's highest order first."""
    return _orders(np.unique(_keys(orders)), orders.shape[1])


def closed(orders: Indices) -> Indices:
    """The least lower set that holds these, graded."""
    keys, width = np.unique(_keys(orders)), orders.shape[1]
    for column, step in enumerate(_keys(np.eye(width, dtype=np.intp))):
        counts = _orders(keys, width)[:, column] + 1
        drops = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        keys = np.unique(keys.repeat(counts) - drops * step)
    return _orders(keys, width)


def places_of(some: Indices, among: Indices) -> Indices:
    """Where each of some rows lies among graded ones that hold them all."""
    return _keys(among).searchsorted(_keys(some))


def product_matrix(matrices: Sequence[Array], rows: Indices, columns: Indices) -> Array:
    """These rows and columns of the Kronecker product of a matrix for each input."""
    parts = (each[rows[:, j]].take(columns[:, j], axis=1) for j, each in enumerate(matrices))
    return np.asarray(functools.reduce(np.multiply, parts))


def _keys(orders: Indices) -> Indices:
    """Linear in the orders, and rising in the graded order."""
    width = orders.shape[1]
    return np.asarray(orders @ ((1 << _BITS * width) - (1 << _shifts(width))))


def _orders(keys: Indices, width: int) -> Indices:
    return np.asarray(-keys[:, None] >> _shifts(width) & HIGHEST_ORDER)


def _shifts(width: int) -> Indices:
    return _BITS * np.arange(width)[::-1]
