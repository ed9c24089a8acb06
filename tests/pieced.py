"""Fits in pieces with a known make-up: each piece by least squares on its own rows."""

import itertools

import numpy as np

from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.models.curve.request import checked_request
from polytame.rows.checks import checked_rows
from polytame.solve.solution import Solution


def pieced(x, y, breakpoints, degree, kinds="smooth", warps=None, **options):
    """`degree`, `kinds` and `warps` are one for all, or a list. Breakpoints are on the axis."""
    request, rows = checked_request(noise="even", **options), checked_rows(x, y)
    request = request.placed_on(rows)
    x, y = rows.axis.numbers(np.asarray(x)), np.asarray(y) * rows.y_scale
    intervals = list(itertools.pairwise([rows.domain[0], *map(float, breakpoints), rows.domain[1]]))

    def each(given, count):
        return given if isinstance(given, list) else [given] * count

    count = len(intervals)
    pieces = tuple(map(PieceBasis.chebyshev, intervals, each(degree, count), each(warps, count)))
    joins = tuple(
        Join(kind, (float(x[x <= at].max()), float(x[x > at].min())) if kind == "jump" else None)
        for at, kind in zip(breakpoints, each(kinds, count - 1), strict=True)
    )
    basis = PiecewiseBasis(pieces, joins)
    coefficients, spread = np.zeros(basis.size), np.zeros((basis.size, basis.degree + 1))
    for index, own in basis.shared_out(x):
        piece, place = pieces[index], basis.places[index]
        q, r = np.linalg.qr(piece.basis.rows(piece.variable(x[own])))
        spread[place, : len(r)] = np.linalg.inv(r)
        coefficients[place] = np.linalg.solve(r, q.T @ y[own])
    residual = float(np.square(y - basis.evaluate(coefficients, x)).sum())
    variance, total = residual / (x.size - basis.size), float(y.var() * y.size)
    solution = Solution(basis, coefficients, spread, variance, basis.size, residual, total)
    return request.result(solution, rows, rows.sample())


def noise(count, sd, seed=0):
    return np.random.default_rng(seed).normal(0, sd, count)


def step(sd=0.0, seed=0, **options):
    """x on [0, 1], then 4 + x² on (1, 2]. The rows next to the jump are at 0.98 and 1.02."""
    x = np.r_[np.linspace(0, 0.98, 50), np.linspace(1.02, 2, 50)]
    y = np.where(x <= 1, x, 4 + x * x) + noise(100, sd, seed)
    return pieced(x, y, [1.0], [1, 2], "jump", **options)


def decades(sd=0.0, side=1, **options):
    """ln(x)² + 40 ln(x) from 1e-6 to 1e6, or its mirror image in x = 0."""
    x = np.geomspace(1e-6, 1e6, 200)
    y = np.log(x) ** 2 + 40 * np.log(x) + noise(200, sd)
    return pieced(side * x, y, [], 2, warps=Logarithm(0.0, side), **options)


def mixed(sd=0.0, **options):
    """ln x from 1e-9 to 1, its tangent x − 1 up to 3, and after a corner 2 − (x − 3)² up to 5."""
    x = np.r_[np.geomspace(1e-9, 1, 60), np.linspace(1.05, 5, 80)]
    y = np.select([x <= 1, x <= 3], [np.log(x), x - 1], 2 - (x - 3) ** 2) + noise(140, sd)
    warps = [Logarithm(), None, None]
    return pieced(x, y, [1.0, 3.0], [1, 1, 2], ["smooth", "corner"], warps, **options)


def waves(count=40, degree=30, sd=0.0, **options):
    """sin(2πx), with two cycles in each of `count` pieces."""
    x = np.linspace(0, 2 * count, 8 * degree * count + 1)
    y = np.sin(2 * np.pi * x) + noise(x.size, sd)
    return pieced(x, y, 2.0 * np.arange(1, count), degree, **options)
