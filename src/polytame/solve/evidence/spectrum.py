"""A ridge problem made diagonal, so that any target at any strength costs a few products."""

from dataclasses import dataclass

import numpy as np

from polytame.arrays import Array
from polytame.solve.evidence.posterior import log_marginal_likelihood

_LOG_RIDGES = np.arange(-61.0, 62.0)
_TILT = 5e-7  # where the likelihood is flat, as with very few rows, this picks the smoother end
_MOST_STEPS, _SETTLED = 50, 1e-9


@dataclass(frozen=True)
class Spectrum:
    """min ‖z − design·u‖² + λ·‖u[free:]‖², by the SVD of what the free unknowns leave.

    `rotation` takes z to the parts that the free unknowns fit, those along each singular vector,
    and those that nothing fits. `root` takes the first two kinds of part to the unknowns.
    Targets are columns, each with its own λ.
    """

    free: int
    singular_values: Array  # a column
    rotation: Array
    root: Array

    @classmethod
    def of(cls, design: Array, free: int) -> "Spectrum":
        size = design.shape[1]
        q, r = np.linalg.qr(design, mode="complete")
        left, values, right = np.linalg.svd(r[free:size, free:])
        rotation, root = np.array(q.T, float), np.zeros((size, size))
        rotation[free:size] = left.T @ rotation[free:size]
        root[:free, :free], root[free:, free:] = np.linalg.inv(r[:free, :free]), right.T
        root[:free, free:] = -root[:free, :free] @ r[:free, free:] @ right.T
        return cls(free, np.asarray(values, float)[:, None], rotation, root)

    def scales(self, ridges: Array) -> Array:
        """Of the columns of `root`, to make it a root of each target's covariance."""
        shrunk = 1 / np.sqrt(np.square(self.singular_values) + ridges)
        return np.vstack([np.ones((self.free, ridges.size)), shrunk])

    def solutions(self, targets: Array, ridges: Array) -> Array:
        parts = self.rotation[: len(self.root)] @ targets
        parts[self.free :] *= self.singular_values / (np.square(self.singular_values) + ridges)
        return np.asarray(self.root @ parts)

    def likeliest_log_ridges(
        self, targets: Array, remainders: Array, rows: float, known_variance: float | None
    ) -> Array:
        """Maximise the restricted likelihood (REML): on a grid, and then by Newton's method."""
        squares, size = np.square(self.rotation @ targets), len(self.root)
        likelihood = _RidgeLikelihood(
            np.square(self.singular_values), max(rows - self.free, 1), known_variance
        )
        squares, remainders = squares[self.free : size], remainders + squares[size:].sum(axis=0)
        best = _LOG_RIDGES[likelihood.on_grid(squares, remainders).argmax(axis=1)]
        low, high = np.maximum(best - 1, _LOG_RIDGES[0]), np.minimum(best + 1, _LOG_RIDGES[-1])
        moving = np.arange(best.size)
        for _ in range(_MOST_STEPS):
            now = best[moving]
            slope, bend = likelihood.derivatives(squares[:, moving], remainders[moving], now)
            low, high = np.where(slope > 0, now, low), np.where(slope > 0, high, now)
            with np.errstate(divide="ignore", invalid="ignore"):
                aim = now - slope / bend
            best[moving] = np.where((low <= aim) & (aim <= high), aim, (low + high) / 2)
            goes_on = np.abs(best[moving] - now) > _SETTLED
            moving, low, high = moving[goes_on], low[goes_on], high[goes_on]
            if not moving.size:
                break
        return np.asarray(best)


@dataclass(frozen=True)
class _RidgeLikelihood:
    """Each part leaves the share λ/(s² + λ) of its square in the misfit."""

    eigenvalues: Array
    freedom: float
    known_variance: float | None

    def on_grid(self, squares: Array, remainders: Array) -> Array:
        """A row for each target."""
        shares = 1 / (1 + self.eigenvalues * np.exp(-_LOG_RIDGES))
        misfits, log_determinants = squares.T @ shares + remainders[:, None], -np.log(shares).sum(0)
        variances = self.known_variance or misfits / self.freedom
        values = log_marginal_likelihood(misfits, log_determinants, self.freedom, variances)
        return values + _TILT * _LOG_RIDGES

    def derivatives(
        self, squares: Array, remainders: Array, log_ridges: Array
    ) -> tuple[Array, Array]:
        """The first and second, with respect to log λ."""
        ratios = self.eigenvalues * np.exp(-log_ridges)
        shares = 1 / (1 + ratios)
        fitted, left = ratios * shares, squares * shares
        variances = self.known_variance or (left.sum(axis=0) + remainders) / self.freedom
        left *= fitted
        rise = left.sum(axis=0) / variances
        bend = (left * (fitted - shares)).sum(axis=0) / variances + (fitted * shares).sum(axis=0)
        if not self.known_variance:
            bend -= rise**2 / self.freedom
        return (fitted.sum(axis=0) - rise) / 2 + _TILT, -bend / 2
