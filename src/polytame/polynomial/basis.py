"""A basis of the polynomials up to some degree, on a domain."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.polynomials import bases
from polytame.kernels.threads import map_chunks

BASES = ("power", "chebyshev", "legendre", "bernstein")


@dataclass(frozen=True)
class Basis:
    """The functions that a vector of coefficients multiplies.

    The power, Chebyshev and Legendre bases map the domain onto [-1, 1], and Bernstein onto [0, 1].
    A fifth, "newton", serves x so uneven that no fixed basis can tell its points apart: function k
    is (x − nodes[0])···(x − nodes[k−1]), times the power of two that brings it near 1 at nodes[k].
    """

    name: str
    degree: int
    domain: Domain
    nodes: tuple[float, ...] = ()

    @property
    def interval(self) -> Domain:
        """The interval that the recurrence maps onto [-1, 1]."""
        return (-1.0, 1.0) if self.nodes else self.domain

    @property
    def half_width(self) -> float:
        return 0.5 * self.domain[1] - 0.5 * self.domain[0]

    @property
    def size(self) -> int:
        return self.degree + 1

    @property
    def steps(self) -> Array:
        """The three-term recurrence, as `kernels.bases` reads it. Bernstein has none."""
        return _steps(self.name, self.degree, self.nodes)

    @property
    def constant(self) -> Array:
        """The coefficients of the constant 1."""
        size = self.degree + 1
        return np.ones(size) if self.name == "bernstein" else np.eye(1, size)[0]

    def truncated(self, degree: int) -> "Basis":
        return Basis(self.name, degree, self.domain, self.nodes[: degree + 1])

    def resized(self, degree: int) -> "Basis":
        """The same kind of basis at any degree. A Newton basis gains nodes between its own."""
        nodes = self.nodes
        while 0 < len(nodes) <= degree:
            known = np.unique([*nodes, *self.domain])
            candidates = np.r_[known, 0.5 * known[:-1] + 0.5 * known[1:]]
            with np.errstate(divide="ignore"):  # Leja's rule: far from the nodes so far
                distance = np.log(np.abs(candidates[:, None] - nodes)).sum(axis=1)
            nodes += (float(candidates[distance.argmax()]),)
        return Basis(self.name, degree, self.domain, nodes[: degree + 1])

    def rows(self, x: Array) -> Array:
        """The matrix of every basis function at every point of the flat array x."""
        x, out = frozen(x), np.empty((x.size, self.degree + 1))

        def fill(part: slice) -> None:
            if self.name == "bernstein":
                bases.bernstein_rows(x[part], self.domain, out[part])
            else:
                bases.recurrence_rows(x[part], self.interval, self.steps, out[part])

        map_chunks(fill, x.size)
        return out

    def evaluate_into(self, coefficients: Array, x: Array, out: Array) -> bases.Extent:
        """Evaluate at frozen x on this thread; return x's range, and whether all was finite."""
        if self.name == "bernstein":
            return bases.bernstein_values(x, self.domain, coefficients, out)
        return bases.recurrence_values(x, self.interval, self.steps, coefficients, out)

    def evaluate(self, coefficients: Array, x: Array) -> Array:
        """The polynomial with these coefficients at every point of the flat array x."""
        coefficients, out = frozen(coefficients), np.empty(x.size)
        map_chunks(
            lambda part: self.evaluate_into(coefficients, frozen(x[part]), out[part]), x.size
        )
        return out

    def combined(self, columns: Array, x: Array) -> Array:
        """The polynomials whose coefficients are these columns, with a row for each point."""
        return self.rows(x) @ columns


@functools.lru_cache(maxsize=256)
def _steps(name: str, degree: int, nodes: tuple[float, ...]) -> Array:
    k = np.arange(degree + 1.0)
    steps = np.zeros((degree + 1, 3))
    slope, node, back = steps.T
    slope[:] = 1.0
    if name == "chebyshev":
        slope[1:], back[1:] = 2.0, 1.0
    elif name == "legendre":
        slope[:], back[:] = (2 * k + 1) / (k + 1), k / (k + 1)
    elif name == "newton":
        node[:] = nodes
        values = np.ones(degree + 1)
        for index in range(degree):
            values *= node - node[index]
            slope[index] = math.ldexp(1.0, -math.frexp(values[index + 1])[1])
            values *= slope[index]
    return frozen(steps)
