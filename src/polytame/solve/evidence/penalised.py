"""Add a penalty to a problem, at the user's strength or the one that the data favour."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.penalties import Penalty, Ridge, Roughness, log_unit
from polytame.solve.evidence.spectrum import Spectrum
from polytame.solve.problem import Problem

LOG_STRENGTH_LIMIT = 450.0  # beyond e^±450 a strength acts as zero or infinity


def penalised(problem: Problem, penalty: Penalty, basis_name: str, root_scale: float) -> Problem:
    """`root_scale` is the factor on the roots of the user's weights."""
    term = PenaltyTerm.of(problem, penalty, basis_name, root_scale)
    if not term.sizes.size:
        return term.problem
    if (log_strength := term.given_log_strength) is None:
        summary = term.problem.summary
        target, remainder = summary.projection[:, None], np.array([summary.remainder])
        log_strength = float(term.likeliest_log_strengths(target, remainder, np.ones(1))[0])
    return term.at(log_strength)


@dataclass(frozen=True)
class PenaltyTerm:
    """strength·‖matrix·θ‖² beside a problem's design, whatever its target.

    `sizes` and `directions` are those of `_checked_directions`. A strength is the user's alpha
    times e^`to_standard`. Methods that take many targets take them as columns.
    """

    problem: Problem
    matrix: Array
    sizes: Array
    directions: Array
    to_standard: float
    alpha: float | None

    @classmethod
    def of(
        cls, problem: Problem, penalty: Penalty, basis_name: str, root_scale: float
    ) -> "PenaltyTerm":
        basis = problem.basis
        if not isinstance(penalty, Roughness):
            basis = replace(basis, name=basis_name)
        if not _leaves_constant_free(penalty, basis.name):
            problem = replace(problem, summary=problem.summary.unshifted())
        matrix = penalty.matrix(basis) @ conversion_matrix(problem.basis, basis) @ problem.subspace
        if not matrix.any():
            matrix = matrix[:0]
        sizes, directions = _checked_directions(problem.design, matrix, penalty)
        if sizes.size < len(matrix):
            # Only with `terms`. Rounding would otherwise penalise the free curves, greatly.
            matrix = sizes[:, None] * directions[: sizes.size]
        to_standard = log_unit(penalty, basis) + 2 * math.log(root_scale)
        return cls(problem, matrix, sizes, directions, to_standard, penalty.alpha)

    @property
    def given_log_strength(self) -> float | None:
        return None if self.alpha is None else math.log(self.alpha) + self.to_standard

    def at(self, log_strength: float) -> Problem:
        alpha = self.alpha or math.exp(min(log_strength - self.to_standard, 709.0))
        root = math.exp(0.5 * np.clip(log_strength, -LOG_STRENGTH_LIMIT, LOG_STRENGTH_LIMIT))
        return replace(self.problem, penalty=root * self.matrix, alpha=alpha)

    def likeliest_log_strengths(self, targets: Array, remainders: Array, units: Array) -> Array:
        """`units` are the sizes of each y, which set its rounding."""
        problem, (_, spectrum, balance) = self.problem, self._standard_form
        rounding = np.square(EPSILON * problem.summary.factor[0, 0] * units)
        sums = targets, remainders + rounding, problem.summary.rows, problem.known_variance
        return spectrum.likeliest_log_ridges(*sums) + 2 * math.log(balance)

    def solutions(self, targets: Array, log_strengths: Array) -> Array:
        standard, spectrum, _ = self._standard_form
        return standard @ spectrum.solutions(targets, self._ridges(log_strengths))

    def conditions(self, log_strengths: Array) -> Array:
        """The growth of rounding errors in `solutions`."""
        values = self._standard_form[1].singular_values
        own = values[0] / np.sqrt(values[-1] ** 2 + self._ridges(log_strengths))
        return np.asarray(np.maximum(own, self.sizes[0] / self.sizes[-1]))

    def roots(self, log_strengths: Array) -> tuple[Array, Array]:
        """S, and for each strength the scales of its columns that make it the solution's spread."""
        if (given := self.given_log_strength) is not None:
            return self.at(given).factorised()[1], np.ones((len(self.directions), 1))
        standard, spectrum, _ = self._standard_form
        return standard @ spectrum.root, spectrum.scales(self._ridges(log_strengths))

    def _ridges(self, log_strengths: Array) -> Array:
        return np.exp(log_strengths - 2 * math.log(self._standard_form[2]))

    @cached_property
    def _standard_form(self) -> tuple[Array, Spectrum, float]:
        """θ = standard·u makes the penalty a plain ridge, of the strength over balance²."""
        design, directions = self.problem.design, self.directions
        rank, sizes = self.sizes.size, np.maximum(self.sizes, EPSILON * self.sizes[0])
        balance = np.abs(design).max() / math.sqrt(sizes[0] * sizes[-1])
        standard = np.vstack([directions[rank:], directions[:rank] / (balance * sizes[:, None])]).T
        return standard, Spectrum.of(design @ standard, len(directions) - rank), float(balance)


def _leaves_constant_free(penalty: Penalty, basis_name: str) -> bool:
    if isinstance(penalty, Ridge):
        return not penalty.shrink_constant
    return penalty.order > 0 and (isinstance(penalty, Roughness) or basis_name == "bernstein")


def _checked_directions(design: Array, matrix: Array, penalty: Penalty) -> tuple[Array, Array]:
    """The penalty's positive singular values, and all its right singular vectors, in rows.

    The data must determine every curve that it leaves free.
    """
    sizes, directions = np.empty(0), np.eye(design.shape[1])
    if len(matrix):
        _, sizes, directions = np.linalg.svd(matrix)
        if design.shape[0] > design.shape[1]:  # with every term, no row of P is redundant
            sizes = sizes[sizes > 100 * EPSILON * sizes[0]]
    free = directions[sizes.size :].T
    if np.linalg.matrix_rank(design @ free, tol=1e-13 * np.abs(design).max()) < free.shape[1]:
        raise InputError(
            f"{penalty} leaves {free.shape[1]} coefficients free, more than the distinct x values "
            "can determine. Use a lower order."
        )
    return sizes, directions
