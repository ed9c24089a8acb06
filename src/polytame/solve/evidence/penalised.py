"""Add a penalty to a problem, at the user's strength or the one that the data favour."""

import math
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.errors import InputError
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.bank import Bank
from polytame.priors.penalties import Penalty, Ridge, Roughness, log_unit
from polytame.solve.evidence.grid import GridSearch
from polytame.solve.evidence.posterior import log_marginal_likelihood
from polytame.solve.problem import Problem

_LOG_STRENGTH_LIMIT = 450.0  # beyond e^±450 a strength acts as zero or infinity


def penalised(problem: Problem, penalty: Penalty, basis_name: str, root_scale: float) -> Problem:
    """`root_scale` is the factor on the roots of the user's weights."""
    basis = problem.basis
    if not isinstance(penalty, Roughness):
        basis = replace(basis, name=basis_name)
    if not _leaves_constant_free(penalty, basis.name):
        problem = replace(problem, summary=problem.summary.unshifted())
    matrix = penalty.matrix(basis) @ conversion_matrix(problem.basis, basis) @ problem.subspace
    if not matrix.any():
        matrix = matrix[:0]
    sizes, directions = _checked_directions(problem.design, matrix, penalty)
    if not sizes.size:
        return problem
    if sizes.size < len(matrix):
        # Only with `terms`. Rounding would otherwise penalise the free curves, at great strength.
        matrix = sizes[:, None] * directions[: sizes.size]

    to_standard = log_unit(penalty, basis) + 2 * math.log(root_scale)
    if penalty.alpha is None:
        log_strength = _likeliest_log_strength(problem, sizes, directions)
        alpha = math.exp(min(log_strength - to_standard, 709.0))
    else:
        alpha = penalty.alpha
        log_strength = math.log(alpha) + to_standard
    root = math.exp(0.5 * np.clip(log_strength, -_LOG_STRENGTH_LIMIT, _LOG_STRENGTH_LIMIT))
    return replace(problem, penalty=root * matrix, alpha=alpha)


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


def _likeliest_log_strength(problem: Problem, sizes: Array, directions: Array) -> float:
    """Maximise the restricted marginal likelihood (REML).

    In standard form the penalty is a plain ridge: a bank of one family.
    """
    rank, sizes = sizes.size, np.maximum(sizes, EPSILON * sizes[0])
    balance = np.abs(problem.design).max() / math.sqrt(sizes[0] * sizes[-1])
    standard = np.vstack([directions[rank:], directions[:rank] / (balance * sizes[:, None])]).T
    summary = problem.summary.with_design(problem.design @ standard)
    grid = GridSearch(
        summary, Bank(frozen(np.eye(rank)), np.array([0, rank], np.intp), np.zeros(1))
    )
    rounding = np.square(EPSILON * problem.summary.factor[0, 0])
    freedom = max(summary.rows - grid.free, 1)

    best, reach = 0.0, 60.0
    for _ in range(5):
        log_ridges = best + np.linspace(-reach, reach, 121)
        misfits, log_determinants = grid.at(np.exp(log_ridges))
        misfits += rounding
        variances = problem.known_variance or misfits / freedom
        likelihoods = log_marginal_likelihood(misfits, log_determinants, freedom, variances)
        # Where the likelihood is flat, as with very few rows, a faint tilt picks the smoother end.
        best, reach = float(log_ridges[np.argmax(likelihoods + 5e-7 * log_ridges)]), reach / 60
    return best + 2 * math.log(balance)
