"""Whole ridge paths: the solution of min ‖z − A u‖² + λ‖u‖² for every λ, of many problems.

Each problem is reduced once to a chain (see `bidiagonal`), and the λ then run side by side.
"""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, Lanes, fma, load, read, repeat, store
from polytame.kernels.solvers.bidiagonal import reduce_to_chain


@inline
def _solve_chain(alpha: Array, beta: Array, first_beta: float, ridges: Lanes, out: Array) -> None:
    share = repeat(1.0)
    for i in range(len(alpha) - 1, -1, -1):
        later = fma(beta[i] ** 2, share, ridges)
        inverse_pivot = 1.0 / (later + alpha[i] ** 2)
        store(out, i * WIDTH, alpha[i] * inverse_pivot)
        share = later * inverse_pivot
    pull = repeat(first_beta)
    for i in range(len(alpha)):
        unknown = load(out, i * WIDTH) * pull
        store(out, i * WIDTH, unknown)
        pull = -beta[i] * unknown


@inline
def _reflect_back(reflectors: Array, unknowns: Array) -> None:
    """Turn the chain's unknowns into the problem's."""
    for first in range(len(unknowns) - 1, -1, -1):
        overlap = repeat(0.0)
        for i in range(first, len(unknowns)):
            overlap = fma(reflectors[first, i - first], load(unknowns, i * WIDTH), overlap)
        for i in range(first, len(unknowns)):
            moved = fma(-reflectors[first, i - first], overlap, load(unknowns, i * WIDTH))
            store(unknowns, i * WIDTH, moved)


@kernel
def ridge_paths(designs: Array, targets: Array, ridges: Array) -> Array:
    problems, rows, size = designs.shape
    width = -(-max(rows, size + 1) // WIDTH) * WIDTH
    columns, target = np.empty((size, width)), np.zeros(width)
    alpha, beta, reflectors = np.empty(size), np.empty(size), np.empty((size, size))
    unknowns = np.empty((size, WIDTH))
    paths = np.empty((len(ridges), problems, size))
    for problem in range(problems):
        columns[:] = 0.0
        square = 0.0
        for row in range(rows):
            target[row] = targets[problem, row]
            square += target[row] ** 2
            for i in range(size):
                columns[i, row] = designs[problem, row, i]
        reduce_to_chain(columns, target, alpha, beta, reflectors)
        first_beta = -np.copysign(np.sqrt(square), target[0])
        for start in range(0, len(ridges), WIDTH):
            _solve_chain(alpha, beta, first_beta, read(ridges, start, 1.0), unknowns)
            _reflect_back(reflectors, unknowns)
            for k in range(min(WIDTH, len(ridges) - start)):
                for i in range(size):
                    paths[start + k, problem, i] = unknowns[i, k]
    return paths
