"""L1 trend filtering (Kim et al. 2009; Tibshirani 2014), tuned knowing the truth."""

import numpy as np
from problems.problem import Problem
from scipy import sparse
from scipy.linalg.lapack import dgbtrf, dgbtrs

ORDERS = (0, 1, 2)


def differences(x: np.ndarray, order: int) -> sparse.csr_array:
    """The changes in the `order`th derivative of a curve known at rising, distinct x."""
    matrix = sparse.eye_array(len(x), format="csr")
    for k in range(1, order + 1):
        matrix = sparse.diags_array(k / (x[k:] - x[:-k])) @ (matrix[1:] - matrix[:-1])
    return sparse.csr_array(matrix[1:] - matrix[:-1])


class TrendFilter:
    """Minimises ½‖y − β‖² + strength·‖Dβ‖₁ by Mehrotra's primal-dual interior point method.

    The dual variables ν have β = y − Dᵀν and |ν| ≤ strength. Steps solve the augmented system,
    which is banded when β and ν are interleaved. DDᵀ would square a condition number of 10¹⁰.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, order: int):
        matrix = differences(x, order)
        self.y, self.row_norms = y, np.sqrt((matrix**2).sum(axis=1))
        self.matrix = sparse.csr_array(sparse.diags_array(1 / self.row_norms) @ matrix)
        self.transpose = sparse.csr_array(self.matrix.T)
        keys = np.r_[np.arange(len(x)), np.arange(matrix.shape[0]) + (order + 1.1) / 2]
        self.primal, self.dual = np.split(np.argsort(np.argsort(keys)), [len(x)])
        entries = self.matrix.tocoo()
        rows, columns = self.dual[entries.row], self.primal[entries.col]
        self.width = width = int(np.abs(rows - columns).max())
        self.band = np.zeros((3 * width + 1, len(keys)), order="F")
        self.band[2 * width, self.primal] = 1
        self.band[2 * width + rows - columns, columns] = entries.data
        self.band[2 * width + columns - rows, rows] = entries.data

    def _solver(self, diagonal):
        """Solves [[I, Dᵀ], [D, −diagonal]] for the two parts of a right side."""
        self.band[2 * self.width, self.dual] = -diagonal
        factors, pivots, _ = dgbtrf(self.band, self.width, self.width)

        def solve(primal, dual):
            side = np.empty(self.band.shape[1])
            side[self.primal], side[self.dual] = primal, dual
            found, _ = dgbtrs(factors, self.width, self.width, side, pivots)
            return found[self.primal], found[self.dual]

        return solve

    def greatest_strength(self) -> float:
        """The strength from which the fit is one polynomial."""
        _, dual = self._solver(0.0)(self.y, 0.0)
        return np.abs(dual / self.row_norms).max()

    def fit(self, strength: float) -> np.ndarray:
        bound, signs = strength * self.row_norms, np.array([[1.0], [-1.0]])
        curve, dual = self.y.copy(), np.zeros(len(bound))
        slack = np.array([bound, bound])
        multipliers = np.maximum(signs * (self.matrix @ curve), 0) + self.y.var() / bound
        for _ in range(100):
            products = slack * multipliers
            if products.sum() < 1e-7 * np.sum((self.y - curve) ** 2):
                break
            solve = self._solver((multipliers / slack).sum(axis=0))
            residual, bends = self.y - curve - self.transpose @ dual, self.matrix @ curve
            goal = np.zeros_like(slack)
            for _predictor_then_corrector in range(2):
                pull = goal / slack
                curve_step, dual_step = solve(residual, pull[0] - pull[1] - bends)
                slack_step = -signs * dual_step
                multiplier_step = pull - multipliers * (1 + slack_step / slack)
                fall = max(np.max(-slack_step / slack), np.max(-multiplier_step / multipliers))
                length = 0.99 / max(fall, 0.99)
                reached = (slack + length * slack_step) * (multipliers + length * multiplier_step)
                centre = reached.mean() ** 3 / products.mean() ** 2
                goal = centre - length * slack_step * multiplier_step
            curve, dual = curve + length * curve_step, dual + length * dual_step
            slack, multipliers = slack + length * slack_step, multipliers + length * multiplier_step
        return curve


def _best_of_order(problem: Problem, order: int) -> np.ndarray:
    """Weaken the penalty by decades until the fit follows the noise, then bisect about the best."""
    smoother = TrendFilter(problem.x, problem.y, order)
    greatest, noise = smoother.greatest_strength(), problem.loss(problem.y)
    fits = {}
    for decades in range(40):
        fits[decades] = smoother.fit(greatest / 10.0**decades)
        if np.mean((fits[decades] - problem.y) ** 2) < noise / 2:
            break
    for step in (1 / 2, 1 / 4, 1 / 8):
        best = min(fits, key=lambda decades: problem.loss(fits[decades]))
        fits |= {near: smoother.fit(greatest / 10**near) for near in (best - step, best + step)}
    return min(fits.values(), key=problem.loss)


def tuned_trend_filter(problem: Problem) -> np.ndarray:
    """The fit at the rows, of the order and strength that come nearest to the truth."""
    return min((_best_of_order(problem, order) for order in ORDERS), key=problem.loss)
