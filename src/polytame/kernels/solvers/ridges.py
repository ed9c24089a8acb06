"""Many small ridge problems, min ‖z − A u‖² + λ‖u‖², each for many λ, by singular values."""

import itertools

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred


class Spectra:
    """The problems with A = design·featuresᵀ, for each run `starts[p]:starts[p + 1]` of rows."""

    def __init__(self, design: Array, target: Array, features: Array, starts: Indices) -> None:
        self._features, self._starts = features, starts
        self._columns, self._target = features @ design.T, target
        # Squared singular values and parts of z, padded with zeros, and what no u can reach.
        shape = len(starts) - 1, np.diff(starts).max()
        self._values, self._parts, self._beyond = (
            np.zeros(shape),
            np.zeros(shape),
            np.zeros(shape[0]),
        )
        self._rotations = []
        for problem, (start, stop) in enumerate(itertools.pairwise(starts)):
            columns = self._columns[start:stop]
            left, values, right = np.linalg.svd(columns.T, full_matrices=stop - start > len(target))
            parts = target @ left
            self._values[problem, : values.size], self._parts[problem, : values.size] = (
                values,
                parts,
            )
            self._beyond[problem] = np.sum((target - left @ parts) ** 2)
            self._rotations.append(right)

    def sweep(self, ridges: Array) -> tuple[Array, Array]:
        """The least value and log det(I + AᵀA/λ), with a row per problem and a column per λ."""
        signals = self._values[:, None] ** 2 / ridges[:, None]
        least = (self._parts[:, None] ** 2 / (1 + signals)).sum(axis=2) + self._beyond[:, None]
        return least, np.log1p(signals).sum(axis=2)

    def average(
        self, ridges: Array, weights: Array, variances: Array
    ) -> tuple[Array, Array, Indices, Array]:
        """Average each problem's posteriors of featuresᵀu over `ridges`, with `weights[problem]`.

        Returns the means; rows whose Gram matrix is a problem's covariance, with the problem that
        each belongs to; and the effective numbers of unknowns. A covariance is that at the typical
        λ, plus the scatter of the means. Problems with no weight are skipped.
        """
        means, effective = np.zeros((len(weights), self._features.shape[1])), np.zeros(len(weights))
        roots, owners = [means[:0]], []
        for problem in np.flatnonzero(weights.any(axis=1)):
            used = np.flatnonzero(weights[problem])
            shares = weights[problem, used] / weights[problem].sum()
            rows = self._rotations[problem] @ self._features[slice(*self._starts[problem:][:2])]
            values, parts = self._values[problem, : len(rows)], self._parts[problem, : len(rows)]
            each = (values * parts / (values**2 + ridges[used, None])) @ rows
            means[problem] = shares @ each
            precisions = values**2 + np.exp(shares @ np.log(ridges[used]))
            effective[problem] = np.sum(values**2 / precisions)
            roots.append(np.sqrt(shares)[:, None] * (each - means[problem]))
            roots.append(np.sqrt(shares @ variances[problem, used] / precisions)[:, None] * rows)
            owners += [problem] * (used.size + len(rows))
        return means, np.concatenate(roots), np.array(owners, np.intp), effective


def _seconds(design: Array, target: Array, features: Array, starts: Indices) -> float:
    return 2e-4 + 2e-5 * len(starts) + 4e-8 * features.size


ridge_problems = deferred(
    _seconds, "polytame.kernels.solvers.bidiagonal:Chains", compile_seconds=10.0
)(Spectra)


@deferred(
    lambda designs, *_: 5e-5 + 2e-5 * len(designs) + 1e-7 * designs.size,
    "polytame.kernels.solvers.paths:ridge_paths",
    compile_seconds=5.0,
)
def ridge_paths(designs: Array, targets: Array, ridges: Array) -> Array:
    """u for stacks of A and z, indexed by λ, problem and unknown. Every λ is positive."""
    left, values, right = np.linalg.svd(designs, full_matrices=False)
    gains = values[:, None] / (values[:, None] ** 2 + ridges[:, None])
    return np.asarray((targets[:, None] @ left * gains) @ right).swapaxes(0, 1)
