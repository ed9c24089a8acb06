"""Add a penalty to a problem, at the user's strength or the one that the data favour."""

import math
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError
from polytame.polynomial.convert import conversion_matrix
from polytame.solve.penalties import Penalty, Ridge, Roughness, log_unit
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
    rank = _checked_rank(problem.design, matrix, penalty)
    if not rank:
        return problem
    if rank < len(matrix):
        # Only with `terms`. Rounding would otherwise penalise the free curves, at great strength.
        _, sizes, directions = np.linalg.svd(matrix)
        matrix = sizes[:rank, None] * directions[:rank]

    to_standard = log_unit(penalty, basis) + 2 * math.log(root_scale)
    if penalty.alpha is None:
        log_strength = _likeliest_log_strength(problem, matrix)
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


def _checked_rank(design: Array, matrix: Array, penalty: Penalty) -> int:
    """The penalty's rank, once it is sure that the data determine every curve it leaves free."""
    rank, free = 0, np.eye(design.shape[1])
    if len(matrix):
        _, sizes, directions = np.linalg.svd(matrix)
        full = design.shape[0] == design.shape[1]  # with every term, no row of P is redundant
        rank = len(matrix) if full else int((sizes > 100 * EPSILON * sizes[0]).sum())
        free = directions[rank:].T
    if np.linalg.matrix_rank(design @ free, tol=1e-13 * np.abs(design).max()) < free.shape[1]:
        raise InputError(
            f"{penalty} leaves {free.shape[1]} coefficients free, more than the distinct x values "
            "can determine. Use a lower order."
        )
    return rank


def _likeliest_log_strength(problem: Problem, matrix: Array) -> float:
    """Maximise the restricted marginal likelihood (REML).

    One generalised SVD makes design and penalty diagonal, so each strength costs O(degree).
    """
    summary, design, rank = problem.summary, problem.design, len(matrix)
    sizes = np.linalg.svd(matrix, compute_uv=False)
    balance = np.abs(design).max() / math.sqrt(sizes[0] * max(sizes[-1], EPSILON * sizes[0]))
    q = np.linalg.qr(np.vstack([design, balance * matrix]))[0]
    left, cosines, right = np.linalg.svd(q[: len(design)], full_matrices=False)
    # The first directions are the free ones, where the cosine is 1.
    from_data = cosines[-rank:] ** 2
    from_penalty = np.square(q[len(design) :] @ right[-rank:].T).sum(axis=0)
    components = left.T @ summary.projection
    unreached = summary.remainder + np.square(summary.projection - left @ components).sum()
    unreached += np.square(EPSILON * summary.factor[0, 0])
    spare = max(summary.rows - (design.shape[1] - rank), 1)

    def deviance(log_strengths: Array) -> Array:
        pull = np.exp(log_strengths)[:, None] * from_penalty
        shrunk = pull / (pull + from_data)
        squares = unreached + shrunk @ components[-rank:] ** 2
        known = problem.known_variance
        fit = spare * np.log(squares) if known is None else squares / known
        return np.asarray(fit - np.log(shrunk).sum(axis=1))

    # Where the likelihood is flat, as with very few rows, the faint tilt picks the smoother end.
    best, reach = 0.0, 60.0
    for _ in range(5):
        grid = best + np.linspace(-reach, reach, 121)
        best, reach = float(grid[np.argmin(deviance(grid) - 1e-6 * grid)]), reach / 60
    return best + 2 * math.log(balance)
