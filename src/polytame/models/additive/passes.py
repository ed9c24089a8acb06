"""Tasks that read a chunk of rows. Each gives sums, which `added` merges."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.design import Batch, Design
from polytame.models.additive.dispersion import noise_sums
from polytame.noise.families import Family
from polytame.noise.likelihood import Expansion
from polytame.rows.chunk import Chunk
from polytame.summary.summary import NormalEquations

_LENT_CURVATURE = 0.15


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


class Sums(NamedTuple):
    """The equations of each output, and the `noise_sums` if they are wanted."""

    outputs: list[NormalEquations]
    noise: Array


def normal_equations(
    design: Design,
    family: Family,
    coefficients: Array,
    chunk: Chunk,
    known: int = 0,
    unlikely: float = 0.0,
    event_information: float = 0.0,
) -> Sums:
    """The Gram matrix is left at zero among the first `known` functions.

    A row whose own class has a probability below `unlikely` pulls hard and has no curvature, which
    would send a Newton step far astray. So it is lent some.
    """
    outputs = [NormalEquations.empty(centre) for centre in coefficients]
    # A small batch stays in the cache, but a large Gram matrix is slow to add up often.
    length = 544 if design.size < 250 else 1056 if design.size < 400 else 2080
    noise, stop = np.zeros(2), 0
    for batch, expansion in expansions(design, family, coefficients, chunk, length):
        if event_information:
            weights = chunk.weights[stop : (stop := stop + batch.count)]
            noise += noise_sums(expansion, weights, event_information)
        for sums, deviances, score, information in zip(outputs, *expansion, strict=True):
            if unlikely:
                shortfall = np.maximum(np.abs(score) - information / unlikely, 0.0)
                information = information + _LENT_CURVATURE * shortfall
            roots = np.sqrt(information)
            sums.include(batch.matrix(roots), score / roots, known)
            sums.deviance += float(deviances.sum())
    for sums in outputs:
        sums.rows = float(chunk.weights.sum())
    return Sums(outputs, noise)


def deviance(design: Design, family: Family, coefficients: Array, chunk: Chunk) -> float:
    batches = expansions(design, family, coefficients, chunk)
    return float(sum(expansion.deviance.sum() for _, expansion in batches))


class Gradient(NamedTuple):
    """The deviance, and minus half its slope in the coefficients."""

    deviance: float
    score: Array


def gradient(design: Design, family: Family, coefficients: Array, chunk: Chunk) -> Gradient:
    total, score = 0.0, np.zeros_like(coefficients)
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache, 544):
        matrix, targets = batch.matrix(), family.targets(chunk.y[part])
        expansion = family.expanded(targets, coefficients @ matrix, chunk.weights[part])
        total += float(expansion.deviance.sum())
        score += expansion.score @ matrix.T
    return Gradient(total, score)


def predictors(
    design: Design, coefficients: Array, chunk: Chunk, length: int = 1024
) -> Iterator[tuple[slice, Batch, Array]]:
    for part, batch in design.batches(chunk.columns, chunk.y.size, chunk.cache, length):
        predictor = batch.combined(coefficients) + chunk.offset[part]
        if chunk.held is not None:
            predictor += chunk.held[:, part]
        yield part, batch, predictor


def expansions(
    design: Design, family: Family, coefficients: Array, chunk: Chunk, length: int = 1024
) -> Iterator[tuple[Batch, Expansion]]:
    for part, batch, predictor in predictors(design, coefficients, chunk, length):
        weights = family.precisions(chunk.weights[part], chunk.offset[part])
        if chunk.trust is not None:
            weights = weights * chunk.trust[part]
        yield batch, family.expanded(family.targets(chunk.y[part]), predictor, weights)


class Moments(NamedTuple):
    """Weighted sums of each function, and of the square of each term's effect."""

    functions: Array
    squares: Array


def moments(design: Design, coefficients: Array, terms: list[slice], chunk: Chunk) -> Moments:
    sums = Moments(np.zeros(design.size), np.zeros((len(terms), len(coefficients))))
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
    batches = expansions(design, family, coefficients, chunk)
    probed = probes.batches(chunk.columns, chunk.y.size, chunk.cache)
    for (_, (_, score, information)), (_, probe) in zip(batches, probed, strict=True):
        matrix = probe.matrix()
        for output in range(len(coefficients)):
            sums.score[output] += (matrix * score[output]) @ matrix.T
            squares = matrix**2 * np.sqrt(information[output])
            sums.information[output] += squares @ squares.T
    return sums
