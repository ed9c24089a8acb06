"""Many small ridge problems, min ‖z − A u‖² + λ‖u‖², each for many λ at once.

Reflections (Golub and Kahan) turn [z A] into a chain: z becomes β₀e₀, and unknown i appears only
in equation i, times αᵢ, and in equation i + 1, times βᵢ₊₁. Each λ then costs one sweep along the
chain, in which nothing cancels. This is several times cheaper than an SVD and, unlike AᵀA, keeps
the small singular values that noiseless data need.

Problems are stacked: problem p owns rows `starts[p]:starts[p + 1]`, one for each column of its A.
"""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, fma, load, repeat, store, total


class Chains:
    """The compiled form of `ridges.Spectra`."""

    def __init__(self, design: Array, target: Array, features: Array, starts: Indices) -> None:
        # The loops take rows of whole lanes, with more equations than any problem has unknowns.
        size = len(target)
        width = -(-max(size, np.diff(starts).max() + 1) // WIDTH) * WIDTH
        self._target, padded = np.zeros(width), np.zeros((size, width))
        self._target[:size], padded[:, :size] = target, design.T
        self._features, self._reflectors = features, features @ padded
        self._chains = *reduce_to_chains(self._reflectors, starts, self._target), starts

    def sweep(self, ridges: Array) -> tuple[Array, Array]:
        shares, log_determinants = _sweep_chains(*self._chains, ridges)
        return shares * (self._target @ self._target), log_determinants

    def average(
        self, ridges: Array, weights: Array, variances: Array
    ) -> tuple[Array, Array, Indices, Array]:
        problems = self._reflectors, self._target, self._features
        means, roots, owners, effective = _average_chains(
            *self._chains, *problems, ridges, weights, variances
        )
        size = self._features.shape[1]
        return means[:, :size], roots[:, :size], owners, effective


@inline
def _dot(rows: Array, row: int, vector: Array) -> float:
    products = repeat(0.0)
    for i in range(0, len(vector), WIDTH):
        products = fma(load(rows, row * len(vector) + i), load(vector, i), products)
    return float(total(products))


@inline
def _make_reflector(vector: Array, pivot: int) -> float:
    """Replace `vector` by h such that I − hhᵀ maps it onto axis `pivot`; return where it lands."""
    square = _dot(vector, 0, vector)
    length: float = np.copysign(np.sqrt(square), vector[pivot])
    vector[pivot] += length
    scale = 1.0 / np.sqrt(length * vector[pivot]) if square > 1e-200 else 0.0
    for i in range(0, len(vector), WIDTH):
        store(vector, i, scale * load(vector, i))
    return -length


@inline
def _reflect_each_row(rows: Array, start: int, stop: int, reflector: Array) -> None:
    width = len(reflector)
    for row in range(start, stop):
        overlap = _dot(rows, row, reflector)
        for i in range(0, width, WIDTH):
            at = row * width + i
            store(rows, at, fma(-overlap, load(reflector, i), load(rows, at)))


@inline
def _reflect_each_column(rows: Array, start: int, stop: int, reflector: Array) -> None:
    width = len(reflector)
    for i in range(start * width, (start + 1) * width, WIDTH):
        overlaps = repeat(0.0)
        for j in range(stop - start):
            overlaps = fma(reflector[j], load(rows, i + j * width), overlaps)
        for j in range(stop - start):
            store(rows, i + j * width, fma(-reflector[j], overlaps, load(rows, i + j * width)))


@kernel
def reduce_to_chains(columns: Array, starts: Indices, target: Array) -> tuple[Array, Array]:
    """Return αᵢ and βᵢ₊₁ for each row of `columns`.

    `columns` is overwritten with the reflectors that take the unknowns to those of the chain.
    """
    alpha, beta = np.empty(len(columns)), np.empty(len(columns))
    for problem in range(len(starts) - 1):
        start, stop = starts[problem], starts[problem + 1]
        of_equations, of_unknowns = target.copy(), np.zeros(len(target))
        _make_reflector(of_equations, 0)
        for row in range(start, stop):
            step = row - start
            _reflect_each_row(columns, row, stop, of_equations)
            for j in range(stop - row):
                of_unknowns[j] = columns[row + j, step]
            of_unknowns[stop - row] = 0.0
            alpha[row] = _make_reflector(of_unknowns, 0)
            _reflect_each_column(columns, row, stop, of_unknowns)
            for i in range(len(target)):
                of_equations[i] = columns[row, i] if i > step else 0.0
                columns[row, i] = of_unknowns[i]
            beta[row] = _make_reflector(of_equations, step + 1)
    return alpha, beta


@kernel
def _sweep_chains(alpha: Array, beta: Array, starts: Indices, ridges: Array) -> tuple[Array, Array]:
    """Return min / ‖z‖² and log det(I + AᵀA/λ) for each λ in `ridges`, a row per problem."""
    shape = len(starts) - 1, len(ridges)
    shares, log_determinants = np.ones(shape), np.zeros(shape)
    product, variance = np.ones(len(ridges)), 1.0 / ridges
    for problem in range(len(shares)):
        share = shares[problem]
        for row in range(starts[problem + 1] - 1, starts[problem] - 1, -1):
            alpha_squared, beta_squared = alpha[row] ** 2, beta[row] ** 2
            for i in range(len(share)):
                later = 1.0 + variance[i] * beta_squared * share[i]
                pivot = later + variance[i] * alpha_squared
                share[i] = later / pivot
                product[i] *= pivot
            if (row - starts[problem]) % 7 == 0:  # logarithms are slow; seven pivots stay finite
                for i in range(len(share)):
                    log_determinants[problem, i] += np.log(product[i])
                    product[i] = 1.0
    return shares, log_determinants


@inline
def _eliminate(alpha: Array, beta: Array, ridge: float, pivots: Array) -> None:
    """Given those before it, unknown i has variance 1 / pivots[i]."""
    share = 1.0
    for i in range(len(alpha) - 1, -1, -1):
        later = ridge + beta[i] ** 2 * share
        pivots[i] = later + alpha[i] ** 2
        share = later / pivots[i]


@inline
def _rotated(features: Array, reflectors: Array) -> Array:
    """Turn the rows that multiply the unknowns u into those that multiply the chain's."""
    rows = np.zeros(reflectors.shape)
    for row in range(len(rows)):
        for i in range(features.shape[1]):
            rows[row, i] = features[row, i]
    for row in range(len(rows)):
        _reflect_each_column(rows, row, len(rows), reflectors[row])
    return rows


@inline
def _mean(alpha: Array, beta: Array, pivots: Array, features: Array, out: Array) -> None:
    """The features times the best unknowns, for β₀ = 1."""
    for j in range(0, len(out), WIDTH):
        pull, values = 1.0, repeat(0.0)
        for i in range(len(alpha)):
            unknown = alpha[i] / pivots[i] * pull
            pull = -beta[i] * unknown
            values = fma(unknown, load(features, i * len(out) + j), values)
        store(out, j, values)


@inline
def _root(
    alpha: Array, beta: Array, pivots: Array, features: Array, variance: float, out: Array
) -> float:
    """Write a root of the covariance of features·unknowns; return trace (AᵀA + λI)⁻¹."""
    width, trace = features.shape[1], 0.0
    for j in range(0, width, WIDTH):
        # A change in unknown i carries on down the chain, and so does its effect.
        effect, gain, square, trace = repeat(0.0), 0.0, 0.0, 0.0
        for i in range(len(alpha) - 1, -1, -1):
            carry, gain = -beta[i] * gain, alpha[i] / pivots[i]
            effect = fma(carry, effect, load(features, i * width + j))
            store(out, i * width + j, np.sqrt(variance / pivots[i]) * effect)
            square = 1.0 + carry**2 * square
            trace += square / pivots[i]
    return trace


@kernel
def _average_chains(
    alpha: Array,
    beta: Array,
    starts: Indices,
    reflectors: Array,
    target: Array,
    features: Array,
    ridges: Array,
    weights: Array,
    variances: Array,
) -> tuple[Array, Array, Indices, Array]:
    width, most = len(target), len(features) + np.count_nonzero(weights)
    means, effective = np.zeros((len(weights), width)), np.zeros(len(weights))
    roots, owners = np.empty((most, width)), np.empty(most, np.intp)
    pivots, filled = np.empty(width), 0
    first_beta = _make_reflector(target.copy(), 0)
    for problem in range(len(weights)):
        whole = weights[problem].sum()
        if whole == 0.0:
            continue
        own, used = slice(starts[problem], starts[problem + 1]), np.nonzero(weights[problem])[0]
        a, b, mean = alpha[own], beta[own], means[problem]
        rows = _rotated(features[own], reflectors[own])
        log_ridge, variance = 0.0, 0.0
        for k, index in enumerate(used):
            weight = weights[problem, index] / whole
            log_ridge += weight * np.log(ridges[index])
            variance += weight * variances[problem, index]
            _eliminate(a, b, ridges[index], pivots)
            _mean(a, b, pivots, rows, roots[filled + k])
            for j in range(width):
                mean[j] += weight * first_beta * roots[filled + k, j]
        for index in used:
            scale = np.sqrt(weights[problem, index] / whole)
            for j in range(width):
                roots[filled, j] = scale * (first_beta * roots[filled, j] - mean[j])
            filled += 1
        ridge = np.exp(log_ridge)
        _eliminate(a, b, ridge, pivots)
        effective[problem] = len(a) - ridge * _root(a, b, pivots, rows, variance, roots[filled:])
        owners[filled - len(used) : filled + len(a)] = problem
        filled += len(a)
    return means, roots[:filled], owners[:filled], effective
