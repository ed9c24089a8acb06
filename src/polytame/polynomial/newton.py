"""New nodes for a result that is worked from Newton forms.

A curve fitted to clusters of x can be moderate at every node while its derivative, integral or
square differs by many orders of magnitude from one place to the next. In the old basis the large
values would drown the small. Leja's rule, weighted by the result's size, is Gaussian elimination
with scaled pivots: it keeps the terms at each point near the result's own size there.
"""

from collections.abc import Sequence

import numpy as np

from polytame.arrays import Array, Domain
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import chebyshev_points

_SMALLEST = float(np.finfo(np.float64).tiny)


def candidate_nodes(nodes: Sequence[float], domain: Domain, degree: int) -> Array:
    """The old nodes and the domain's ends, with enough points in each gap to choose from."""
    known = np.unique([*nodes, *domain])
    shares = chebyshev_points((0.0, 1.0), 3 + 2 * degree // (known.size - 1))
    return np.unique(known[:-1, None] * (1 - shares) + known[1:, None] * shares)


def choose_nodes(candidates: Array, sizes: Array, domain: Domain, degree: int) -> list[int]:
    """The indices of degree + 1 nodes, for a result of these sizes at the candidates."""
    scores, chosen = -np.log(np.clip(sizes, _SMALLEST, 1 / _SMALLEST)), []
    with np.errstate(divide="ignore"):
        for _ in range(degree + 1):
            chosen.append(int(scores.argmax()))
            scores += np.log(np.abs(candidates - candidates[chosen[-1]]) / (domain[1] - domain[0]))
    return chosen


def basis_on(nodes: Array, domain: Domain) -> Basis:
    return Basis("newton", nodes.size - 1, domain, tuple(nodes.tolist()))


def mapped_derivative(basis: Basis, coefficients: Array) -> tuple[Basis, Array]:
    """The derivative of a vector, or of a matrix's columns, with respect to the mapped variable."""
    x = candidate_nodes(basis.nodes, basis.domain, basis.degree)
    functions, slopes = basis.rows(x).T, np.zeros((basis.degree + 1, x.size))
    for k, (slope, node, _) in enumerate(basis.steps[:-1]):
        slopes[k + 1] = slope * (basis.half_width * functions[k] + (x - node) * slopes[k])
    sizes = np.abs(coefficients).reshape(len(slopes), -1).max(axis=1) @ np.abs(slopes)
    chosen = choose_nodes(x, sizes, basis.domain, basis.degree - 1)
    new_basis = basis_on(x[chosen], basis.domain)
    triangle, result = new_basis.rows(x[chosen]), slopes.T[chosen] @ coefficients
    for k, row in enumerate(triangle):  # a general solver's pivots would undo the choice of nodes
        result[k] = (result[k] - row[:k] @ result[:k]) / row[k]
    return new_basis, result
