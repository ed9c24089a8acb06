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
from polytame.kernels.lanes import WIDTH, aligned_zeros, fma, load, repeat, store, total

_FRACTION_BITS, _BIAS = 52, 1023  # of a float


class Chains:
    """The compiled form of `ridges.Spectra`."""

    def __init__(self, design: Array, target: Array, features: Array, starts: Indices) -> None:
        # The loops take rows of whole lanes, with more equations than any problem has unknowns.
        size = len(target)
        width = -(-max(size, (starts[1:] - starts[:-1]).max() + 1) // WIDTH) * WIDTH
        self._target, padded = np.zeros(width), np.zeros((size, width))
        self._target[:size], padded[:, :size] = target, design.T
        alpha, beta, self._reflectors = _reduce_to_chains(padded, self._target, features, starts)
        self._features, self._chains = features, (alpha, beta, starts)

    def sweep(self, ridges: Array) -> tuple[Array, Array]:
        shares, products, octaves = _sweep_chains(*self._chains, ridges)
        return shares * (self._target @ self._target), np.log(products) + np.log(2.0) * octaves

    def average(
        self, ridges: Array, weights: Array, variances: Array
    ) -> tuple[Array, Array, Array]:
        problems = self._reflectors, self._target, self._features
        means, covariance, effective = _average_chains(
            *self._chains, *problems, ridges, weights, variances
        )
        size = self._features.shape[1]
        return means[:, :size], covariance[:size, :size], effective


@inline
def _aligned_rows(count: int, width: int) -> Array:
    return aligned_zeros(count * width).reshape(count, width)


@inline
def _add_product(out: Array, left: Array, right: Array, start: int) -> None:
    """Add left·right to `out`, in the lanes of columns from `start`.

    Problems are multiplied one by one, so that each stays in the cache. Two rows share each load.
    """
    width = right.shape[1]
    for row in range(0, len(left), 2):
        other = min(row + 1, len(left) - 1)
        upper, lower = load(out, row * width + start), load(out, other * width + start)
        for k in range(len(right)):
            shared = load(right, k * width + start)
            upper, lower = fma(left[row, k], shared, upper), fma(left[other, k], shared, lower)
        store(out, row * width + start, upper)
        store(out, other * width + start, lower)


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
    width = rows.shape[1]
    for i in range(start * width, (start + 1) * width, WIDTH):
        overlaps = repeat(0.0)
        for j in range(stop - start):
            overlaps = fma(reflector[j], load(rows, i + j * width), overlaps)
        for j in range(stop - start):
            store(rows, i + j * width, fma(-reflector[j], overlaps, load(rows, i + j * width)))


@kernel
def reduce_to_chain(
    columns: Array, target: Array, alpha: Array, beta: Array, reflectors: Array
) -> None:
    """Write αᵢ and βᵢ₊₁ for each row of `columns`, which are overwritten.

    Row i of `reflectors` acts on the unknowns from i. In turn, they give those of the chain.
    """
    size, width = columns.shape
    scratch = _aligned_rows(2, width)
    of_equations, of_unknowns = scratch[0], scratch[1]
    for i in range(width):
        of_equations[i] = target[i]
    _make_reflector(of_equations, 0)
    for row in range(size):
        _reflect_each_row(columns, row, size, of_equations)
        for j in range(size - row):
            of_unknowns[j] = columns[row + j, row]
        of_unknowns[size - row] = 0.0
        alpha[row] = _make_reflector(of_unknowns, 0)
        _reflect_each_column(columns, row, size, of_unknowns)
        for j in range(size - row):
            reflectors[row, j] = of_unknowns[j]
        for i in range(width):
            of_equations[i] = columns[row, i] if i > row else 0.0
        beta[row] = _make_reflector(of_equations, row + 1)


@inline
def _squares(starts: Indices) -> tuple[Indices, int]:
    """Where each problem's square of reflectors starts, and the most unknowns of any problem."""
    places, most = np.zeros(len(starts), np.intp), 0
    for problem in range(len(starts) - 1):
        size = starts[problem + 1] - starts[problem]
        places[problem + 1], most = places[problem] + size * size, max(most, size)
    return places, most


@kernel
def _reduce_to_chains(
    transposed: Array, target: Array, features: Array, starts: Indices
) -> tuple[Array, Array, Array]:
    """α, β and the reflectors of all problems. The design is given `transposed`."""
    width, (places, most) = len(target), _squares(starts)
    alpha, beta, reflectors = np.empty(len(features)), np.empty(len(features)), np.empty(places[-1])
    scratch = _aligned_rows(most, width)
    for problem in range(len(starts) - 1):
        own, size = (
            slice(starts[problem], starts[problem + 1]),
            starts[problem + 1] - starts[problem],
        )
        columns, square = scratch[:size], reflectors[places[problem] : places[problem + 1]]
        for i in range(0, size * width, WIDTH):
            store(columns, i, repeat(0.0))
        for i in range(0, width, WIDTH):  # earlier rows of the triangle are zero in these lanes
            _add_product(columns, features[own, i:], transposed[i:], i)
        reduce_to_chain(columns, target, alpha[own], beta[own], square.reshape(size, size))
    return alpha, beta, reflectors


@kernel
def _sweep_chains(
    alpha: Array, beta: Array, starts: Indices, ridges: Array
) -> tuple[Array, Array, Array]:
    """Return min / ‖z‖² and det(I + AᵀA/λ) for each λ in `ridges`, a row per problem.

    A determinant is a product times a power of two, since logarithms are slow here.
    """
    shape = len(starts) - 1, len(ridges)
    shares, products, octaves = np.ones(shape), np.ones(shape), np.zeros(shape)
    variance, bits = 1.0 / ridges, products.view(np.int64)
    for problem in range(len(shares)):
        share, product = shares[problem], products[problem]
        for row in range(starts[problem + 1] - 1, starts[problem] - 1, -1):
            alpha_squared, beta_squared = alpha[row] ** 2, beta[row] ** 2
            for i in range(len(share)):
                later = 1.0 + variance[i] * beta_squared * share[i]
                pivot = later + variance[i] * alpha_squared
                share[i] = later / pivot
                product[i] *= pivot
            if (row - starts[problem]) % 7 == 0:  # seven pivots stay finite
                for i in range(len(share)):
                    exponent = (bits[problem, i] >> _FRACTION_BITS) - _BIAS
                    octaves[problem, i] += exponent
                    bits[problem, i] -= exponent << _FRACTION_BITS
    return shares, products, octaves


@inline
def _eliminate(alpha: Array, beta: Array, ridge: float, pivots: Array) -> None:
    """Given those before it, unknown i has variance 1 / pivots[i]."""
    share = 1.0
    for i in range(len(alpha) - 1, -1, -1):
        later = ridge + beta[i] ** 2 * share
        pivots[i] = later + alpha[i] ** 2
        share = later / pivots[i]


@inline
def _rotate(features: Array, reflectors: Array, rows: Array) -> None:
    """Turn the rows that multiply the unknowns u into those that multiply the chain's."""
    size = len(features)
    for row in range(size):
        for i in range(features.shape[1]):
            rows[row, i] = features[row, i]
    for row in range(size):
        _reflect_each_column(rows, row, size, reflectors[row * size :])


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
) -> tuple[Array, Array, Array]:
    width, (places, most) = len(target), _squares(starts)
    means, effective = np.zeros((len(weights), width)), np.zeros(len(weights))
    rows, roots = _aligned_rows(most, width), _aligned_rows(len(ridges) + most, width)
    covariance, pivots = _aligned_rows(width, width), np.empty(width)
    first_beta = _make_reflector(target.copy(), 0)
    for problem in range(len(weights)):
        whole = weights[problem].sum()
        if whole == 0.0:
            continue
        own, used = slice(starts[problem], starts[problem + 1]), np.nonzero(weights[problem])[0]
        a, b, mean = alpha[own], beta[own], means[problem]
        _rotate(features[own], reflectors[places[problem] :], rows)
        log_ridge, variance = 0.0, 0.0
        for k, index in enumerate(used):
            share = weights[problem, index] / whole
            log_ridge += share * np.log(ridges[index])
            variance += weights[problem, index] * variances[problem, index]
            _eliminate(a, b, ridges[index], pivots)
            _mean(a, b, pivots, rows, roots[k])
            for j in range(width):
                mean[j] += share * first_beta * roots[k, j]
        for k, index in enumerate(used):
            scale = np.sqrt(weights[problem, index])
            for j in range(width):
                roots[k, j] = scale * (first_beta * roots[k, j] - mean[j])
        ridge, root = np.exp(log_ridge), roots[: len(used) + len(a)]
        _eliminate(a, b, ridge, pivots)
        effective[problem] = len(a) - ridge * _root(a, b, pivots, rows, variance, root[len(used) :])
        for j in range(0, width, WIDTH):  # the lower triangle is enough
            _add_product(covariance[j:], root.T[j:], root, j)
    for i in range(width):
        for j in range(i):
            covariance[j, i] = covariance[i, j]
    return means, covariance, effective
