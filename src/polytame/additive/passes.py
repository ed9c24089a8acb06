"""Tasks that read a chunk of rows. Each gives sums; `added` merges tuples of them."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from polytame.additive.design import Design
from polytame.additive.families import Family
from polytame.additive.table import Chunk
from polytame.arrays import Array

Sums = TypeVar("Sums", bound=tuple[Any, ...])


def added(first: Sums, second: Sums) -> Sums:
    return type(first)(*(a + b for a, b in zip(first, second, strict=True)))


class Totals(NamedTuple):
    weight: float
    nonzero: float
    exposure: float
    targets: Array


def totals(family: Family, chunk: Chunk) -> Totals:
    weights = chunk.weights
    exposure = float((weights * np.exp(chunk.offset)).sum())
    targets = (family.targets(chunk.y) * weights).sum(axis=1)
    return Totals(float(weights.sum()), float(weights[chunk.y != 0].sum()), exposure, targets)


def smallest_event(family: Family, chunk: Chunk) -> float:
    """The dispersion at which the least y above zero would be one event."""
    sizes = np.minimum(chunk.weights, 1.0) * chunk.y ** (2 - family.power)
    return float(sizes.min(initial=np.inf, where=chunk.y > 0))


class Expansion(NamedTuple):
    """For each output, the deviance after a step δ is about deviance − 2·scoreᵀδ + δᵀ·gram·δ.

    `pearson` is the sum of squared standardised residuals.
    """

    deviance: Array
    pearson: Array
    score: Array
    gram: Array


def expansion(
    design: Design, family: Family, coefficients: Array, chunk: Chunk, known: int = 0
) -> Expansion:
    """The Gram matrix is left at zero among the first `known` functions."""
    outputs, size = coefficients.shape
    sums = Expansion(*(np.zeros((outputs, *[size] * axes)) for axes in (0, 0, 1, 2)))
    # A small batch stays in the cache, but a large Gram matrix is slow to add up often.
    length = 544 if size < 250 else 1056 if size < 400 else 2080
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache, length):
        predictor = batch.combined(coefficients) + chunk.offset[part]
        local = family.local(family.targets(chunk.y[part]), predictor)
        deviance, score, information = (values * chunk.weights[part] for values in local)
        sums.deviance[:] += deviance.sum(axis=1)
        for output, root in enumerate(np.sqrt(information)):
            matrix, residuals = batch.matrix(root), score[output] / root
            sums.pearson[output] += residuals @ residuals
            sums.score[output] += matrix @ residuals
            fresh = matrix[known:]
            sums.gram[output, known:, known:] += fresh @ fresh.T
            sums.gram[output, known:, :known] += fresh @ matrix[:known].T
    sums.gram[:, :known, known:] = sums.gram[:, known:, :known].transpose(0, 2, 1)
    return sums


def deviance(design: Design, family: Family, coefficients: Array, chunk: Chunk) -> Array:
    total = np.zeros(len(coefficients))
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache):
        predictor = batch.combined(coefficients) + chunk.offset[part]
        total += family.local(family.targets(chunk.y[part]), predictor)[0] @ chunk.weights[part]
    return total


class Spread(NamedTuple):
    """Weighted sums of each function, and of the square of each term's effect."""

    functions: Array
    squares: Array


def spread(design: Design, coefficients: Array, terms: list[slice], chunk: Chunk) -> Spread:
    sums = Spread(np.zeros(design.size), np.zeros((len(terms), len(coefficients))))
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache):
        weights = np.ascontiguousarray(chunk.weights[part])
        sums.functions[:] += batch.matrix() @ weights
        for index, span in enumerate(terms):
            sums.squares[index] += batch.combined(coefficients[:, span], span) ** 2 @ weights
    return sums


class Screen(NamedTuple):
    """The score and the information of the product of every two functions, for each output."""

    score: Array
    information: Array


def screen(
    design: Design, family: Family, coefficients: Array, probes: Design, chunk: Chunk
) -> Screen:
    sums = Screen(*np.zeros((2, len(coefficients), probes.size, probes.size)))
    walks = (d.batches(chunk.columns, chunk.y.size, chunk.cache) for d in (design, probes))
    for (part, batch), (_, probe) in zip(*walks, strict=True):
        predictor = batch.combined(coefficients) + chunk.offset[part]
        _, score, information = family.local(family.targets(chunk.y[part]), predictor)
        matrix, weights = probe.matrix(), chunk.weights[part]
        for output in range(len(coefficients)):
            sums.score[output] += (matrix * (weights * score[output])) @ matrix.T
            squares = matrix**2 * np.sqrt(weights * information[output])
            sums.information[output] += squares @ squares.T
    return sums
