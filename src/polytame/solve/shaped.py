"""The automatic fit under constraints: the most probable curve that meets them."""

from dataclasses import replace

import numpy as np

from polytame.polynomial.basis import Basis
from polytame.solve.automatic import DEGREES
from polytame.solve.constrained import Constrainer
from polytame.solve.problem import Problem
from polytame.solve.solution import Solution
from polytame.summary.summary import Summary


def constrain_automatic(free: Solution, constrainer: Constrainer, basis_name: str) -> Solution:
    """Project the unconstrained automatic fit in the metric of its posterior."""
    rows = constrainer.rows
    posterior = _as_summary(free, rows.count, rows.offset)
    problem = Problem.of(posterior, replace(posterior.basis, name=basis_name), free.noise_variance)
    solution = constrainer.solve(problem)
    return replace(solution, effective_degrees=free.effective_degrees, total_sum=free.total_sum)


def _as_summary(free: Solution, rows: int, offset: float) -> Summary:
    """Imagined rows whose likelihood is the posterior, with some room at every degree."""
    size = max(free.basis.degree, DEGREES[0]) + 1
    padding = size - len(free.coefficients)
    room = 1e-4 / np.sqrt(rows) * np.arange(1.0, size + 1) ** -3
    spread = np.hstack([np.pad(free.spread, ((0, padding), (0, 0))), np.diag(room)])
    factor = np.linalg.inv(np.asarray(np.linalg.qr(spread[::-1].T, mode="r")).T[::-1, ::-1])
    projection = factor @ np.pad(free.coefficients, (0, padding))
    basis = Basis("chebyshev", size - 1, free.basis.domain)
    return Summary(basis, np.triu(factor), projection, free.residual_sum, rows, offset)
