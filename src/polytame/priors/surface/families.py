"""The kinds of surface that the automatic fit considers. The constant is free in each.

A surface is a polynomial of low total degree, or a series whose terms fade with their orders at
rates that the rows settle. The constants are empirical.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from polytame.arrays import Array, Indices
from polytame.functions.lower_sets import HIGHEST_ORDER, places_of, product_matrix
from polytame.priors.bank import Bank

_DEGREE_ODDS = (3.0, 3.0, 2.0, 0.5, 0.2, 0.2)  # of the total degrees from 1, against 1 for a series
_DEGREE_RATIO = 0.5  # of the terms of one degree to those of the last


@dataclass(frozen=True)
class ProductSeries:
    """Products of Tₖ(sin(a·t) / sin a), for the `angle` a: the map of Kosloff and Tal-Ezer.

    At 0 they are Chebyshev's own, which resolve most at the edges and suit gentle physical laws.
    A larger angle spreads the resolution more evenly, for hills and waves.
    """

    angle: float

    @property
    def stretch(self) -> float:
        """The Chebyshev orders that it takes to follow one order of the series."""
        return 1 / float(np.sinc(self.angle / np.pi))

    def in_chebyshev(self, own: Indices, orders: Indices) -> Array:
        """A column of coefficients, of the products of `orders`, for each of its `own`."""
        if not self.angle:
            return np.eye(len(orders))[:, places_of(own, orders)]
        return product_matrix([_expansions(self.angle)] * own.shape[1], orders, own)


SERIES = (ProductSeries(0.0), ProductSeries(1.22))


def polynomial_bank(orders: Indices) -> Bank:
    """Each total degree, among graded products."""
    degrees = orders[1:].sum(axis=1)
    terms = np.diag(_DEGREE_RATIO**degrees)
    families = enumerate(_DEGREE_ODDS[: degrees.max()], 1)
    return Bank.of((odds, terms[degrees <= degree]) for degree, odds in families)


def fading_features(orders: Array | Indices) -> Array:
    """A term's log variance is its row of these times the settings. The first is the level.

    Terms fade with their total and Euclidean degrees, geometrically, faster or as a power. Each
    column has a size and rates of its own. The last features let it be even or odd.
    """
    k = np.ascontiguousarray(orders.T, float)  # NumPy is slow along short rows
    is_present, linear, quadratic = np.sign(k), k / -4, k * k / -30
    length, parity = np.sqrt((k * k).sum(axis=0)), k - 2 * np.floor(k / 2) - 0.5
    shared = [np.ones(len(orders)), 1 - is_present.sum(axis=0), linear.sum(axis=0)]
    shared += [length / -4, quadratic.sum(axis=0), -np.log(length)]
    return np.concatenate([shared, is_present, linear, quadratic, parity]).T


def settings_prior(width: int, level: float) -> tuple[Array, Array]:
    """The centre and precision of the settings."""
    centre = np.concatenate([[level, math.log(width), 2, 1, 1, 1], np.zeros(4 * width)])
    deviations = np.concatenate([[4, 2, 2, 2, 1.5, 2], np.repeat([2, 1.5, 1.5, 1.5], width)])
    return centre, np.diag(deviations**-2.0)


@functools.cache
def _expansions(angle: float) -> Array:
    count = 2 * (HIGHEST_ORDER + 1)
    t = np.cos((np.arange(count) + 0.5) * np.pi / count)
    mapped = t * np.sinc(angle * t / np.pi) / np.sinc(angle / np.pi)
    matrix = chebvander(t, HIGHEST_ORDER).T @ chebvander(mapped, HIGHEST_ORDER) * (2 / count)
    matrix[0] /= 2
    return np.asarray(matrix)
