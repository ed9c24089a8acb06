"""Many small ridge problems, min ‖z − A u‖² + λ‖u‖², each for many λ at once.

Reflections (Golub and Kahan) turn [z A] into a chain: z becomes β₀e₀, and unknown i appears only
in equation i, times αᵢ, and in equation i + 1, times βᵢ₊₁. Each λ then costs one sweep along the
chain, in which nothing cancels. This is several times cheaper than an SVD and, unlike AᵀA, keeps
the small singular values that noiseless data need.

Problems are stacked: problem p owns rows `starts[p]:starts[p + 1]`, one for each column of its A.
The rows' length is a multiple of `lanes.WIDTH`, and more than any problem's number of unknowns.
"""

import numpy as np
from numpy.typing import NDArray

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, fma, load, repeat, store, total

Indices = NDArray[np.intp]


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
    """Return αᵢ and βᵢ₊₁ for each row of `columns`. β₀ is −copysign(‖target‖, target[0]).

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
def sweep_chains(alpha: Array, beta: Array, starts: Indices, ridges: Array) -> tuple[Array, Array]:
    """Return min / ‖z‖² and log det(I + AᵀA/λ) for each λ in `ridges[problem]`."""
    shares, log_determinants = np.ones_like(ridges), np.zeros_like(ridges)
    product = np.ones(ridges.shape[1])
    for problem in range(len(ridges)):
        share, variance = shares[problem], 1.0 / ridges[problem]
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


@kernel
def average_chain(
    alpha: Array,
    beta: Array,
    reflectors: Array,
    features: Array,
    first_beta: float,
    ridges: Array,
    weights: Array,
    noise_variance: float,
) -> tuple[Array, Array, float]:
    """Average one problem's posteriors over `ridges`, with relative `weights` that may be zero.

    Returns the mean of featuresᵀu, rows whose Gram matrix is its covariance, and the effective
    number of unknowns. The covariance is that at the typical λ, plus the scatter of the means.
    """
    rank, width = features.shape
    used = np.nonzero(weights)[0]
    root, mean = np.zeros((rank + len(used), width)), np.zeros(width)
    for i in range(rank):
        for j in range(width):
            root[i, j] = features[i, j]
    for i in range(rank):
        _reflect_each_column(root, i, rank, reflectors[i])

    pivots, whole, log_ridge = np.empty(rank), weights.sum(), 0.0
    for k in range(len(used)):
        ridge, weight = ridges[used[k]], weights[used[k]] / whole
        log_ridge += weight * np.log(ridge)
        _eliminate(alpha, beta, ridge, pivots)
        for j in range(0, width, WIDTH):
            pull, values = first_beta, repeat(0.0)
            for i in range(rank):
                unknown = alpha[i] / pivots[i] * pull
                pull = -beta[i] * unknown
                values = fma(unknown, load(root, i * width + j), values)
            store(root, (rank + k) * width + j, values)
            store(mean, j, fma(weight, values, load(mean, j)))
    for k in range(len(used)):
        scale = np.sqrt(weights[used[k]] / whole)
        for j in range(width):
            root[rank + k, j] = scale * (root[rank + k, j] - mean[j])

    # A change in unknown i carries on down the chain, and so does its effect.
    ridge = np.exp(log_ridge)
    _eliminate(alpha, beta, ridge, pivots)
    effect, gain, square, effective = np.zeros(width), 0.0, 0.0, float(rank)
    for i in range(rank - 1, -1, -1):
        carry, scale = -beta[i] * gain, np.sqrt(noise_variance / pivots[i])
        for j in range(0, width, WIDTH):
            values = fma(carry, load(effect, j), load(root, i * width + j))
            store(effect, j, values)
            store(root, i * width + j, scale * values)
        square = 1.0 + carry**2 * square
        effective -= ridge * square / pivots[i]
        gain = alpha[i] / pivots[i]
    return mean, root, effective
