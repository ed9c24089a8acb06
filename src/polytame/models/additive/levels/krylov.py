"""Solve with a positive definite matrix, or draw from its inverse, by products with it alone."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array

_MOST_STEPS, _MOST_KEPT_STEPS = 500, 100
_DRAW_TOLERANCE = 1e-5
_TINY = 1e-300


class _Iterate(NamedTuple):
    """`energy` is each residual's square under the preconditioner, and `stride` led here."""

    solution: Array
    residual: Array
    energy: Array
    stride: Array


@dataclass(frozen=True)
class Krylov:
    """The matrix is known by its product with some columns, and by its diagonal, as a column."""

    times: Callable[[Array], Array]
    diagonal: Array

    def solve(self, targets: Array, tolerance: float) -> Array:
        """Until each residual's energy has fallen to this share."""
        iterates = self._iterates(targets)
        last = first = next(iterates)
        while (last.energy > tolerance * first.energy).any() and (step := next(iterates, None)):
            last = step
        return last.solution

    def eliminated(self, gram: Array, targets: Array, tolerance: float) -> Array:
        """The Schur complement gram − targetsᵀ·matrix⁻¹·targets, to this share of its diagonal.

        The error is of second order, and positive semidefinite.
        """
        for solution, residual, energy, _ in self._iterates(targets):
            left = gram.diagonal() - _dots(solution, targets) - _dots(solution, residual)
            if (energy <= tolerance * np.abs(left)).all():
                break
        explained = solution.T @ (targets + residual)
        return np.asarray(gram - (explained + explained.T) / 2)

    def draws(self, signs: Array) -> Array:
        """From random signs, columns whose covariance is the inverse, by Lanczos's method.

        Their squares are exact for a diagonal matrix.
        """
        residuals, energies, strides = [], [], []
        iterates = self._iterates(signs * np.sqrt(self.diagonal))
        for _, residual, energy, stride in itertools.islice(iterates, _MOST_KEPT_STEPS):
            energies.append(energy + _TINY)
            strides.append(stride)
            if (energy <= _DRAW_TOLERANCE * energies[0]).all():
                break
            residuals.append(residual / np.sqrt(energies[-1]))
        # The coefficients of conjugate gradients give a bidiagonal root of Lanczos's matrix.
        sizes, steps = np.transpose(energies), np.transpose(strides[1:])
        k = np.arange(steps.shape[1])
        root = np.zeros((len(steps), k.size, k.size))
        root[:, k, k] = steps**-0.5
        root[:, k[1:], k[:-1]] = -np.sqrt(sizes[:, 1:] / sizes[:, :-1] / steps)[:, :-1]
        vectors, values, _ = np.linalg.svd(root)
        shares = np.einsum("dij,dj->id", vectors, vectors[:, 0] / values) * np.sqrt(energies[0])
        return np.asarray(sum(map(np.multiply, residuals, shares)) / self.diagonal)

    def _iterates(self, targets: Array) -> Iterator[_Iterate]:
        """Conjugate gradients with Jacobi's preconditioner. Each step overwrites the last."""
        solution, residual = np.zeros(targets.shape), targets.copy()
        direction = residual / self.diagonal
        energy, stride = _dots(residual, direction), np.zeros(targets.shape[1])
        for _ in range(_MOST_STEPS):
            yield _Iterate(solution, residual, energy, stride)
            product = self.times(direction)
            stride = (energy + _TINY) / (_dots(direction, product) + _TINY)
            solution += stride * direction
            residual -= stride * product
            scaled = np.divide(residual, self.diagonal, out=product)
            before, energy = energy, _dots(residual, scaled)
            direction *= energy / (before + _TINY)
            direction += scaled


def _dots(a: Array, b: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", a, b))
