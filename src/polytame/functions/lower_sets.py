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
    return _orders(_distinct(_keys(orders)), orders.shape[1])


def closed(orders: Indices) -> Indices:
    """The least lower set that holds these, graded."""
    keys, width = _distinct(_keys(orders)), orders.shape[1]
    for shift, step in zip(_shifts(width), _steps(width), strict=True):
        counts = (-keys >> shift & HIGHEST_ORDER) + 1
        drops = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
        keys = _distinct(keys.repeat(counts) - drops * step)
    return _orders(keys, width)


def extended(orders: Indices, reach: int, tops: Indices) -> Indices:
    """A lower set, with up to `reach` more orders in any one column, within its top. Graded."""
    keys, width = _keys(orders), orders.shape[1]
    gains = np.minimum(np.arange(reach + 1)[:, None, None], tops - orders)
    return _orders(_distinct((keys[:, None] + gains * _steps(width)).ravel()), width)


def places_of(some: Indices, among: Indices) -> Indices:
    """Where each of some rows lies among graded ones that hold them all."""
    return _keys(among).searchsorted(_keys(some))


def product_matrix(matrices: Sequence[Array], rows: Indices, columns: Indices) -> Array:
    """These rows and columns of the Kronecker product of a matrix for each input."""
    parts = (each[rows[:, j]].take(columns[:, j], axis=1) for j, each in enumerate(matrices))
    return np.asarray(functools.reduce(np.multiply, parts))


def _keys(orders: Indices) -> Indices:
    """Linear in the orders, and rising in the graded order."""
    return np.asarray(orders @ _steps(orders.shape[1]))


def _distinct(keys: Indices) -> Indices:
    """`np.unique`, which hashes integers and so takes five times as long on a few hundred."""
    keys = np.sort(keys)
    return np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])


def _orders(keys: Indices, width: int) -> Indices:
    return np.asarray(-keys[:, None] >> _shifts(width) & HIGHEST_ORDER)


@functools.cache
def _steps(width: int) -> Indices:
    """What one order of each column adds to a key."""
    return (1 << _BITS * width) - (1 << _shifts(width))


@functools.cache
def _shifts(width: int) -> Indices:
    return _BITS * np.arange(width)[::-1]
