"""Products and integrals of Chebyshev series in double length, which is rounded once.

Their plain equivalents, in `polynomial.arithmetic`, are exact.
"""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import double_double as dd
from polytame.kernels.compiled import kernel


@kernel
def product(a: Array, b: Array) -> Array:
    """By 2·Tᵢ·Tⱼ = Tᵢ₊ⱼ + T|ᵢ₋ⱼ|."""
    high, low = np.zeros(a.size + b.size - 1), np.zeros(a.size + b.size - 1)
    for i in range(a.size):
        for j in range(b.size):
            term = dd.multiply((0.5 * a[i], 0.0), (b[j], 0.0))
            for k in (i + j, abs(i - j)):
                high[k], low[k] = dd.add((high[k], low[k]), term)
    return high + low


@kernel
def integral(a: Array, domain: Domain) -> Array:
    """From the low end of the domain, by 2·∫Tₖ = Tₖ₊₁/(k + 1) − Tₖ₋₁/(k − 1)."""
    half_width, out = dd.two_sum(0.5 * domain[1], -0.5 * domain[0]), np.empty(a.size + 1)
    constant = 0.0, 0.0
    for k in range(1, out.size):
        gap = dd.two_sum(a[k - 1] * (2.0 if k == 1 else 1.0), -a[k + 1] if k + 1 < a.size else 0.0)
        term = dd.multiply(dd.multiply(gap, dd.reciprocal((2.0 * k, 0.0))), half_width)
        out[k], constant = (
            term[0] + term[1],
            dd.add(constant, dd.scale(term, 1.0 if k % 2 else -1.0)),
        )
    out[0] = constant[0] + constant[1]
    return out
